"""The pavement job: a road's scans or orthophotos become distress layers, a labelled cloud and a PCI."""

from __future__ import annotations

import datetime
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from infra_gis.errors import InputError, UsageError
from infra_gis.geometry.rigid import turn_degrees
from infra_gis.inference.photos import PhotoModel, load_photo_model
from infra_gis.io.crs import parse_crs
from infra_gis.io.folders import Paths, as_paths
from infra_gis.io.height_raster import write_heights
from infra_gis.io.las import write_laz
from infra_gis.io.rasters import SUFFIXES
from infra_gis.io.scan_crs import Stated
from infra_gis.io.scan_units import parse_unit
from infra_gis.io.scans import read_scan
from infra_gis.jobs import pavement_notes as words
from infra_gis.jobs import pci_report as pci
from infra_gis.jobs import survey as surveys
from infra_gis.jobs.output import PathLike, drop_stale, staged_output
from infra_gis.jobs.pavement_paper import paper_finder, require_colour
from infra_gis.jobs.pavement_scan import Finder, ScanSurvey, survey_scan
from infra_gis.jobs.pci_scores import RESULTS, gaps
from infra_gis.jobs.road_streets import Streets, check_streets, lay_out
from infra_gis.jobs.road_units import Rated, write_rated
from infra_gis.jobs.units import parse_length
from infra_gis.jobs.workers import use_scheduler
from infra_gis.model.frame import Floats
from infra_gis.model.labelled import Photo
from infra_gis.model.scan import Scan
from infra_gis.model.survey import Survey
from infra_gis.pavement.creases import CrackModel
from infra_gis.pavement.grading import grade
from infra_gis.pavement.level import Tilt
from infra_gis.pavement.orthophoto import within_units
from infra_gis.report.html import write_report
from infra_gis.report.parts import Map, Strips
from infra_gis.report.summaries import survey_findings, survey_gaps

CLOUD, SURFACE, REPORT = "labelled.laz", "surface.tif", "report.html"

TRACED = Streets()


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """What the files do not say about their data.

    Attributes
    ----------
    crs, unit
        Of files that state none.
    up
        The axis of a scan that points from the road into the air, as in ``-z`` or ``y``, or ``X,Y,Z``.
        By default it is found from the scan.
    pixel_size
        Of a photo that has no place on a map.
    """

    crs: str | None = None
    unit: str | None = None
    up: str | None = None
    pixel_size: str | float | None = None


AS_STATED = Sensor()


@dataclass(frozen=True)
class PavementResult:
    """The rated road, what was assumed, and the files written. ``survey`` is in the levelled frame."""

    rated: Rated
    notes: list[str]
    files: list[Path]

    @property
    def survey(self) -> Survey:
        return self.rated.survey

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        survey = self.survey
        return {
            "method": survey.method,
            "distresses": words.road_records(survey),
            "looked_for": list(survey.looked_for),
            "surveyed_m2": words.seen_area(survey),
            **survey.facts,
            **self.rated.summary(),
            "notes": self.notes,
            "files": [str(file) for file in self.files],
        }


def parse_up(typed: str | None) -> Floats | None:
    """A unit vector.

    >>> parse_up("-Z").tolist(), parse_up("0,3,4").tolist()
    ([0.0, 0.0, -1.0], [0.0, 0.6, 0.8])
    """
    if typed is None:
        return None
    text = typed.strip().lower()
    axes = {
        sign + name: axis * (-1 if sign == "-" else 1) + 0.0
        for name, axis in zip("xyz", np.eye(3), strict=True)
        for sign in ("", "+", "-")
    }
    try:
        up = axes[text] if text in axes else np.array(text.split(","), float)
    except ValueError:
        up = np.zeros(3)
    if up.shape != (3,) or not 0 < np.linalg.norm(up) < np.inf:
        raise UsageError(
            f"--up {typed}: give the axis that points into the air, such as z, -z or y, or X,Y,Z"
        )
    return up / np.linalg.norm(up)


def _crack_chances(network: PhotoModel, photo: Photo) -> np.ndarray:
    return network.predict(photo)[network.kinds.index("crack")]


def crack_model(weights: PathLike | None) -> CrackModel:
    network = load_photo_model(weights, threads=1)
    if "crack" not in network.kinds:
        raise InputError(f"{network.path}: does not mark cracks; give a model that does")
    return partial(_crack_chances, network)


def _open(inputs: Paths | Scan, sensor: Sensor) -> Scan | list[Path]:
    """A scan, or the paths of orthophotos and surface models."""
    if isinstance(inputs, Scan):
        return inputs
    paths = as_paths(inputs)
    images = [path for path in paths if path.suffix.lower() in SUFFIXES]
    if images and len(images) < len(paths):
        raise UsageError(f"{images[0]}: is an image, and other inputs are scans; give one kind or the other")
    if sensor.up is not None if images else sensor.pixel_size is not None:
        option, kind = ("--up", "scans") if images else ("--pixel-size", "photos")
        raise UsageError(f"{option} is for {kind}, and none was given; leave it out")
    return images or read_scan(paths, crs=sensor.crs, unit=sensor.unit)


def _check_for_paper(source: Scan | list[Path], scheduler: str | None) -> None:
    if not isinstance(source, Scan):
        raise UsageError(f"{source[0]}: is an image, and --method paper labels points; give a scan")
    if scheduler is not None:
        raise UsageError("--method paper runs on this machine; leave out --scheduler")
    require_colour(source)


def _look(
    source: Scan | list[Path], sensor: Sensor, weights: PathLike | None, find: Finder | None, scratch: Path
) -> tuple[Survey, ScanSurvey | None, list[str]]:
    if isinstance(source, Scan):
        model = None if find else crack_model(weights)
        scanned = survey_scan(source, scratch, up=parse_up(sensor.up), model=model, find=find)
        return scanned.survey, scanned, [*source.notes, *scanned.notes]
    from infra_gis.jobs.pavement_orthophoto import survey_orthophotos

    given = Stated.of(None if sensor.crs is None else parse_crs(sensor.crs))
    given = replace(given, unit=None if sensor.unit is None else parse_unit(sensor.unit))
    size = None if sensor.pixel_size is None else parse_length(sensor.pixel_size, "--pixel-size")
    seen = survey_orthophotos(
        source, scratch, given, pixel_size=size, weights=weights, model=crack_model(weights)
    )
    return seen.survey, seen.scanned, list(seen.notes)


def _rate(scratch: Path, survey: Survey, scanned: ScanSurvey | None, streets: Streets, paver: bool) -> Rated:
    """A levelled scan's layers go back to its own frame, unless they would stand on edge there."""
    tilt = None if scanned is None or scanned.matrix is None else Tilt(scanned.matrix, scanned.heights)
    back = tilt if tilt and not tilt.on_edge else None
    network = lay_out(streets, survey, back.levelled if back else None)
    survey = survey if scanned else within_units(survey, network.units)
    graded = grade(survey, network.roads, scanned.heights if scanned else None)
    if tilt:
        graded = replace(graded, facts={**graded.facts, "levelling": tilt.matrix[:3, :3].tolist()})
    rated = write_rated(scratch, graded, network, paver=paver, place=back.unlevelled if back else None)
    if not (scanned or streets.sample_units or streets.centerline):
        rated.notes.append("Verges may count as road. So give --centerline with widths, or --sample-units.")
    if tilt:
        rated.notes.append(
            f"The scan was levelled by {turn_degrees(tilt.matrix):.0f}°; give --up if that is wrong. "
            f"{SURFACE}{' is' if back else ' and the layers are'} in the levelled frame."
        )
    return rated


def assess_pavement(
    inputs: Paths | Scan,
    output: PathLike,
    *,
    streets: Streets = TRACED,
    sensor: Sensor = AS_STATED,
    method: str = "default",
    model: PathLike | None = None,
    date: str | datetime.date | None = None,
    paver: bool = False,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> PavementResult:
    """Find, measure and rate the distress of one road, as ``infra-gis pavement`` does.

    Parameters
    ----------
    inputs
        Scans (a file, a folder, a wildcard, a list of these, or a Scan), or orthophotos and surface models.
    method, model
        ``default``, with an ONNX photo model in place of the shipped one if one is given; or ``paper``,
        with PointPaveSeg as ``train_pavement`` wrote it.
    paver
        Write PAVER's XML although the PCI is an upper bound.
    scheduler
        The address of a Dask cluster to work on.
    """
    folder, day = Path(output), surveys.parse_date(date)
    surveys.check_survey_output(folder, [CLOUD, SURFACE, REPORT, *RESULTS], overwrite=overwrite)
    check_streets(streets)
    source = _open(inputs, sensor)
    if method == "paper":
        _check_for_paper(source, scheduler)
    find = paper_finder(method, model)
    files = list(source.files) if isinstance(source, Scan) else source
    surveys.check_inputs_kept([folder / CLOUD, folder / SURFACE], files)
    with (
        staged_output(folder, overwrite=overwrite) as scratch,
        tempfile.TemporaryDirectory(dir=scratch) as points,
        ThreadPoolExecutor(2) as pool,
    ):
        with use_scheduler(scheduler, Path(points)):
            survey, scanned, notes = _look(source, sensor, model, find, Path(points))
        hashed = pool.submit(surveys.hash_inputs, "scan" if isinstance(source, Scan) else "image", files)
        cloud = scanned and pool.submit(write_laz, scratch / CLOUD, survey.frame, scanned.labelled())
        if scanned:
            write_heights(scratch / SURFACE, survey.frame, scanned.heights.cell, scanned.heights.blocks)
        inputs_used = [
            *hashed.result(),
            *surveys.hash_inputs("weights", [Path(model)] if find and model else []),
        ]
        survey = replace(survey, inputs=inputs_used, surveyed_on=day or survey.surveyed_on)
        rated = _rate(scratch, survey, scanned, streets, paver)
        notes = [*notes, *words.limits_of_road(rated.survey), *rated.notes]
        name = source.name if isinstance(source, Scan) else ", ".join(path.name for path in source)
        write_report(
            scratch / REPORT,
            title="Pavement condition",
            findings=[*pci.pci_findings(rated), *survey_findings(rated.survey)],
            not_assessed=[
                *words.limits_of_road(rated.survey),
                *gaps(rated.rated_units),
                *survey_gaps(rated.survey),
            ],
            figures=[Map(rated.survey, shapes=pci.pci_shapes(rated)), Strips(pci.pci_spans(rated))],
            pictures=words.road_pictures(rated.survey, scanned.heights) if scanned else {},
            tables=pci.pci_tables(rated),
            facts={"Input": name} | words.describe_road(rated.survey) | pci.FACTS,
            notes=notes,
        )
        if cloud:
            cloud.result()
    names = [*rated.files, *[CLOUD, SURFACE] * bool(scanned), REPORT]
    drop_stale(folder, [surveys.GEOJSON, *RESULTS, CLOUD, SURFACE], names)
    return PavementResult(rated, notes, [folder / name for name in names])
