"""A PDAL pipeline as a scan. It runs once, into a scratch file, so that every pass sees the same points."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from infra_gis.errors import InputError, MissingExtraError
from infra_gis.io import las
from infra_gis.io.files import naming, read_json
from infra_gis.io.scan_crs import Stated, same_crs
from infra_gis.io.scan_part import CHUNK, Batch, Part, columns
from infra_gis.io.scan_units import METRE

RUNS_CODE = (
    "filters.python",
    "filters.shell",
    "filters.matlab",
    "filters.julia",
    "readers.numpy",
    "readers.matlab",
)
"""Stages that would let a file that looks like data run a program."""

KEPT = ("X", "Y", "Z", "Intensity", "Red", "Green", "Blue", "Withheld")

Stage = dict[str, Any]


def open_parts(path: Path) -> list[Part]:
    stages = _stages(path)
    try:
        import pdal
    except ModuleNotFoundError:
        raise MissingExtraError(
            "PDAL is not installed; run conda install -c conda-forge python-pdal, and install infra_gis "
            "in that conda environment"
        ) from None
    except ImportError as error:
        raise MissingExtraError(f"PDAL does not load ({error}); update its conda environment") from None
    dates = [part.surveyed_on for stage in stages for part in _checked(stage) if part.surveyed_on]
    scratch = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the Scan
    try:
        pipeline = pdal.Pipeline(json.dumps(stages))
        if pipeline.streamable:
            run = arrays = pipeline.iterator(chunk_size=CHUNK)
        else:
            pipeline.execute()
            run, arrays = pipeline, pipeline.arrays
        count, dtype = 0, np.dtype([])
        for rows in arrays:
            dtype = np.dtype([(name, rows.dtype[name]) for name in KEPT if name in rows.dtype.names])
            scratch.write(rows[list(dtype.names or ())].astype(dtype).data)
            count += len(rows)
        stated = _stated([stage.type for stage in pipeline.stages], run.metadata["metadata"])
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"PDAL stopped ({' '.join(str(error).split())[:200]}); correct the pipeline"
        ) from None
    batches = partial(_batches, scratch, dtype, count)
    return [Part(path, "PDAL pipeline", count, batches, stated, surveyed_on=min(dates, default=None))]


def _stages(path: Path) -> list[Stage]:
    """The stages, with a file that is not in the working folder looked for beside the pipeline."""
    content = read_json(path)
    listed = content.get("pipeline") if isinstance(content, dict) else content
    if not (isinstance(listed, list) and listed and all(isinstance(stage, str | dict) for stage in listed)):
        raise InputError("it is not a PDAL pipeline, which is a list of stages; give a scan or a pipeline")
    stages = [{"filename": stage} if isinstance(stage, str) else stage for stage in listed]
    for at, stage in enumerate(stages):
        kind = str(stage.get("type", "")).lower()
        if kind.startswith("writers.") or (not kind and 0 < at == len(stages) - 1):
            raise InputError(
                f"its stage {at + 1} would write a file, as does any bare file name at the end; remove that "
                'stage, or end with {"type": "filters.merge"} if it is an input'
            )
        if kind in RUNS_CODE or (
            not kind and str(stage.get("filename")).lower().endswith((".py", ".npy", ".npz", ".mat"))
        ):
            raise InputError(
                f"its stage {at + 1} can run code; run the pipeline with pdal, and give the result"
            )
        name = stage.get("filename")
        if isinstance(name, str) and not Path(name).exists() and (path.parent / name).exists():
            stage["filename"] = str(path.parent / name)
    return stages


def _stated(kinds: list[str], metadata: dict[str, Any]) -> Stated:
    """The CRS of the last filter that sets one, or else of the readers.

    The pipeline's own `srswkt2` is no use: it is empty when streaming, and the input's after a reprojection.
    """
    filtered, read = list[str](), list[str]()
    for kind in dict.fromkeys(reversed(kinds)):
        records = metadata.get(kind, [])
        for record in reversed(records) if isinstance(records, list) else [records]:
            if wkt := record.get("comp_spatialreference"):
                (read if kind.startswith("readers.") else filtered).append(wkt)
    if filtered:
        return Stated.written(filtered[0])
    if not read:
        all_e57 = {kind for kind in kinds if kind.startswith("readers.")} == {"readers.e57"}
        return Stated(unit=METRE, vertical_unit=METRE) if all_e57 else Stated()
    first, *others = map(Stated.written, dict.fromkeys(read))
    if any(first.crs and other.crs and not same_crs(first.crs, other.crs) for other in others):
        raise InputError("its inputs are in different CRSs; add a filters.reprojection stage")
    return first


def _checked(stage: Stage) -> list[Part]:
    """Open a LAS input ourselves, for its date, and so that a cut-off one is refused."""
    path = Path(str(stage.get("filename")))
    with naming(path):
        return las.open_parts(path) if path.suffix.lower() in (".las", ".laz") and path.is_file() else []


def _batches(scratch: IO[bytes], dtype: np.dtype[np.void], count: int, size: int) -> Iterator[Batch]:
    for start in range(0, count, size):
        scratch.seek(start * dtype.itemsize)
        rows: NDArray[np.void] = np.frombuffer(scratch.read(size * dtype.itemsize), dtype)
        names = dtype.names or ()
        yield Batch(
            columns(rows, "XYZ").astype(np.float64),
            rows["Intensity"] if "Intensity" in names else None,
            columns(rows, ("Red", "Green", "Blue")) if {"Red", "Green", "Blue"} <= set(names) else None,
            rows["Withheld"] != 0 if "Withheld" in names else None,
        )
