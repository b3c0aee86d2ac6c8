"""LAS 1.0 to 1.4, LAZ and COPC in; LAZ out."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import laspy
import lazrs
import numpy as np
from numpy.typing import NDArray

from infra_gis.errors import InputError, OutputError
from infra_gis.io.files import naming
from infra_gis.io.las_checks import check_count, check_points, check_records
from infra_gis.io.las_crs import read_crs, to_wkt
from infra_gis.io.las_fields import STANDARD, other_fields, says_nothing
from infra_gis.io.scan_part import REMEDY, SAMPLE, Batch, Part, columns, gps_date
from infra_gis.io.scan_units import METRE
from infra_gis.model.frame import EARTH_RADIUS, Frame
from infra_gis.model.scan import FromVideo, Points

BLOCK = 50_000
"""Points that LAZ usually packs together. A reader can skip only to the start of a block."""

SAMPLE_PLACES = 8

ADJUSTED_GPS = 1e9
"""Seconds that LAS takes off GPS time."""

WEEK = 604_800
"""Seconds. A time below this is one within a week, whatever the header says."""

RESOLUTION = 1e-4
"""Metres to which points are written: a tenth of the finest scanner's noise."""

HEADROOM = 2
"""How many times further than the first chunk's furthest point the others may lie without a coarser step."""

FEW_LEVELS = 32
"""Intensity below this loses too much if its fractions are rounded away."""

Layers = laspy.DecompressionSelection
NEEDED = Layers.base() | Layers.Z | Layers.FLAGS | Layers.INTENSITY | Layers.RGB

Chunk = tuple[Points, Mapping[str, NDArray[np.generic]]]


@contextmanager
def _opened(path: Path, **options: Any) -> Iterator[laspy.LasReader]:
    try:
        check_records(path)
        with laspy.open(path, **options) as reader:
            yield reader
    except BaseException as error:
        faults = (
            laspy.LaspyException,
            lazrs.LazrsError,
            ValueError,
            struct.error,
            OverflowError,
            MemoryError,
            IndexError,
        )
        if not isinstance(error, faults) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"it is cut off, damaged or not a LAS file ({str(error)[:80]}); {REMEDY}") from None


def open_parts(path: Path) -> list[Part]:
    with _opened(path, laz_backend=laspy.LazBackend.Lazrs) as reader:
        header = reader.header
        check_count(path, header)
        records = _sample(reader)
        stated = read_crs(header)
        video = FromVideo.from_tags({one.user_id: getattr(one, "record_data", b"") for one in header.vlrs})
    surveyed_on = video.filmed_on if video else None
    if video and not (stated.crs or stated.unit):
        stated = replace(stated, unit=METRE)
    if len(records) and header.global_encoding.gps_time_type and "gps_time" in records.array.dtype.names:
        time = float(np.median(records.array["gps_time"]))
        if not 0 <= time <= WEEK:
            surveyed_on = gps_date(time + ADJUSTED_GPS) or gps_date(time)
    copc = any(record.user_id == "copc" for record in header.vlrs)
    kind = "COPC" if copc else "LAZ" if header.are_points_compressed else "LAS"
    batches, sample = partial(_batches, path), _batch(records, header)
    part = Part(path, kind, header.point_count, batches, stated, sample, surveyed_on=surveyed_on, video=video)
    others = other_fields(
        laspy.ScaleAwarePointRecord(records.array, header.point_format, header.scales, header.offsets)
    )
    if says_nothing(others):
        return [part]
    return [replace(part, with_others=partial(_batches, path, others=True), others=others.dtype)]


def _sample(reader: laspy.LasReader) -> laspy.PackedPointRecord:
    """Points from all over the file, the last block included."""
    count, form = reader.header.point_count, reader.header.point_format
    blocks = np.unique(np.linspace(0, (count - 1) // BLOCK, SAMPLE_PLACES if count else 0).astype(int))
    arrays = [np.empty(0, form.dtype())]
    for block in blocks:
        if block:
            reader.seek(int(block) * BLOCK)
        arrays.append(reader.read_points(SAMPLE // len(blocks)).array)
    return laspy.PackedPointRecord(np.concatenate(arrays), form)


def _batches(path: Path, size: int, *, others: bool = False) -> Iterator[Batch]:
    layers = Layers.all() ^ Layers.RGB ^ Layers.INTENSITY if others else NEEDED
    with _opened(path, read_evlrs=False, decompression_selection=layers) as reader:
        for records in reader.chunk_iterator(size):
            batch = _batch(records, reader.header)
            check_points(records.array, batch.xyz, reader.header)
            yield replace(batch, others=other_fields(records)) if others else batch


def _batch(records: laspy.PackedPointRecord, header: laspy.LasHeader) -> Batch:
    fields = records.array
    xyz = np.empty((len(fields), 3))
    for axis, name in enumerate("XYZ"):
        xyz[:, axis] = fields[name] * header.scales[axis] + header.offsets[axis]
    colour = (
        columns(fields, ["red", "green", "blue"])
        if "red" in header.point_format.standard_dimension_names
        else None
    )
    return Batch(xyz, fields["intensity"], colour, np.asarray(records["withheld"]).astype(bool))


def label_fields(path: Path) -> list[str]:
    """The dimensions in which programs keep labels."""
    with naming(path), _opened(path) as reader:
        return [*reader.header.point_format.extra_dimension_names, "classification", "user_data"]


def read_dimension(path: Path, name: str) -> NDArray[np.generic]:
    """One extra dimension of every point."""
    with naming(path), _opened(path) as reader:
        if name not in reader.header.point_format.dimension_names:
            raise InputError(f"its points have no `{name}`; add it as an extra dimension")
        return np.concatenate([np.array(chunk[name]) for chunk in reader.chunk_iterator(1_000_000)])


def write_laz(
    path: str | Path, frame: Frame, chunks: Iterable[Chunk], *, video: FromVideo | None = None
) -> None:
    """Write points as LAS 1.4 in the source's CRS and units, compressed unless `path` ends in .las.

    Parameters
    ----------
    chunks
        Points, each with other dimensions, standard or extra. All have the same attributes.
        Intensity that 16 bits cannot hold, such as fractions of 1 or decibels, is stretched to fit.
    """
    path = Path(path)
    filled = (chunk for chunk in chunks if len(chunk[0]))
    first = next(filled, (Points(np.empty((0, 3))), {}))
    header = _header(frame, *first)
    for name, text in video.tags().items() if video else ():
        header.vlrs.append(laspy.VLR(name, 1, "Reconstructed from video", text.encode()))
    gain, shift = _intensity_scale(first[0].intensity)
    try:
        with laspy.open(path, "w", header=header, do_compress=path.suffix.lower() != ".las") as writer:
            for points, extra in itertools.chain([first], filled):
                records = laspy.PackedPointRecord.zeros(len(points), header.point_format)
                fields = records.array
                steps = np.rint((frame.to_source(points.xyz) - header.offsets) / header.scales)
                if len(steps) and not np.abs(steps).max() < 2**31:
                    raise OutputError(f"{path}: the points lie too far apart for one LAS file; crop the scan")
                fields["X"], fields["Y"], fields["Z"] = steps.T
                fields["bit_fields"] = 0x11  # the first of one return
                if points.intensity is not None:
                    fields["intensity"] = np.clip(np.rint((points.intensity + shift) * gain), 0, 65535)
                if points.colour is not None:
                    fields["red"], fields["green"], fields["blue"] = points.colour.T.astype(np.uint16) * 257
                for name, values in extra.items():
                    records[name] = values
                writer.write_points(records)
    except (OSError, lazrs.LazrsError) as error:
        raise OutputError(
            f"{path}: cannot be written ({error}); check the folder and its free space"
        ) from None


def _header(frame: Frame, points: Points, extra: Mapping[str, NDArray[np.generic]]) -> laspy.LasHeader:
    header = laspy.LasHeader(
        version="1.4", point_format=8 if "nir" in extra else 6 if points.colour is None else 7
    )
    header.generating_software = "infra-gis"
    types = {
        name: np.uint8 if values.dtype == bool else np.dtype((values.dtype, values.shape[1:]))
        for name, values in extra.items()
        if name not in STANDARD
    }
    header.add_extra_dims([laspy.ExtraBytesParams(name, kind) for name, kind in types.items()])
    if "gps_time" in extra and not 0 <= np.median(extra["gps_time"].astype(float)) <= WEEK:
        header.global_encoding.gps_time_type = laspy.header.GpsTimeType.STANDARD
    header.global_encoding.wkt = True
    if wkt := to_wkt(frame):
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(wkt))
    horizontal = frame.horizontal_unit
    if frame.crs and frame.crs.is_geographic:
        horizontal = EARTH_RADIUS * frame.crs.axis_info[0].unit_conversion_factor
    some = frame.to_source(points.xyz[:: len(points) // SAMPLE + 1] if len(points) else np.zeros((1, 3)))
    header.offsets = np.round(np.median(some, axis=0), 3 if horizontal > 1000 else 0)
    reach = np.abs(some - header.offsets).max(axis=0) * HEADROOM / 2**31
    finest = [
        10.0 ** round(math.log10(RESOLUTION / unit) - 0.25)
        for unit in (horizontal, horizontal, frame.vertical_unit)
    ]
    header.scales = np.maximum(finest, 10 ** np.ceil(np.log10(np.maximum(reach, 1e-30))))
    return header


def _intensity_scale(intensity: NDArray[np.float32] | None) -> tuple[float, float]:
    """The gain and the shift that fit intensities like these into 16 bits."""
    if intensity is None:
        return 1.0, 0.0
    low, high = float(intensity.min()), float(intensity.max())
    if low >= 0 and high <= 65535 and (high >= FEW_LEVELS or not (intensity % 1).any()):
        return 1.0, 0.0
    span = 2.0 ** math.ceil(math.log2(max(-low, high, 1)))
    return (65535 / span, 0.0) if low >= 0 else (65535 / (2 * span), span)
