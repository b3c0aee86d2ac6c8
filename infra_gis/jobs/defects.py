"""The defects job: photos and orthophotos become measured distress layers, overlays and a report."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from infra_gis.defects.findings import Findings
from infra_gis.defects.origin import was_jpeg
from infra_gis.defects.placing import Placer, common_frame
from infra_gis.defects.plan import CRACK, make_plan
from infra_gis.errors import InputError, UsageError
from infra_gis.inference.photos import PhotoModel, load_photo_model
from infra_gis.io.crs import parse_crs
from infra_gis.io.files import naming
from infra_gis.io.folders import as_paths
from infra_gis.io.image_files import ImageFile, list_images
from infra_gis.io.rasters import read_raster
from infra_gis.io.scale_table import match_scales, read_scales
from infra_gis.io.survey_tables import text
from infra_gis.jobs import defects_notes as words
from infra_gis.jobs import survey as surveys
from infra_gis.jobs.defects_image import Shot, Surveyed, survey_image
from infra_gis.jobs.output import LISTED, PathLike, drop_stale, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.units import parse_length
from infra_gis.jobs.workers import mapped, use_scheduler
from infra_gis.model.lists import first_of
from infra_gis.model.survey import Input, Survey
from infra_gis.report.defects import Overlay, small_jpeg
from infra_gis.report.html import write_report
from infra_gis.report.parts import Map, Table
from infra_gis.report.summaries import survey_findings, survey_gaps

METHOD, REPORT = "segmentation", "report.html"

PICTURES = 12
"""Overlays in the report, which must stay small enough to send by mail."""

LARGE = 50e6
"""Pixels. A larger image spreads its tiles over a cluster. A smaller one, such as any photo, goes whole."""

Looked = tuple[Input, Findings, Overlay | None]

_PIXELS = ("source", "placed", "width_is_bound", "length_px", "width_px", "width_error_px", "area_px")


@dataclass(frozen=True)
class DefectsResult:
    """The survey, what each image showed, a line for each input that failed, and the files written."""

    survey: Survey
    images: list[Surveyed]
    failures: list[str]
    notes: list[str]
    files: list[Path]

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        pairs = zip(surveys.distress_records(self.survey), self.survey.distresses, strict=True)
        return {
            "method": self.survey.method,
            "looked_for": list(self.survey.looked_for),
            "images": [words.image_record(image) for image in self.images],
            "distresses": [
                record | {name: getattr(each, name) for name in _PIXELS} for record, each in pairs
            ],
            "failures": self.failures,
            "notes": self.notes,
            "files": [str(file) for file in self.files],
        }


@dataclass
class _Batch:
    """What has been done so far. ``pictures`` are for the report, by the image's name."""

    failures: list[str]
    images: list[Surveyed] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    pictures: dict[str, bytes] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)

    def add(self, shot: Shot, looked: Looked, folder: Path, masks: bool) -> None:
        hashed, findings, overlay = looked
        first_id = self.images[-1].first_id + len(self.images[-1].distresses) if self.images else 1
        self.images.append(Surveyed(shot, findings, first_id))
        self.inputs.append(replace(hashed, name=shot.file.name))
        if overlay:
            picture = overlay.draw(findings.found, first_id, findings.scenery)
            (folder / shot.overlay).parent.mkdir(exist_ok=True)
            picture.save(folder / shot.overlay, quality=90, subsampling=0)
            self.files += _results(shot, masks)
            if len(self.pictures) < PICTURES and (findings.found or first_id == len(self.images) == 1):
                self.pictures[shot.file.name] = small_jpeg(picture)

    def check(self) -> None:
        """A batch of which nothing could be read, or only rasters of nodata, is bad input."""
        if all(image.shot.raster.transform and image.is_blank for image in self.images):
            blank = "holds nothing but nodata; check the export, and its alpha band or nodata value"
            faults = [*self.failures, *(f"{image.shot.file.path}: {blank}" for image in self.images)]
            raise InputError(" | ".join(first_of(faults, LISTED)))


def _look(model: PhotoModel, masks: Path | None, shot: Shot) -> Looked | InputError:
    try:
        with naming(shot.file.path):
            (hashed,) = surveys.hash_inputs("image", [shot.file.path])
        return hashed, *survey_image(shot, model, masks)
    except InputError as error:
        return error


def _look_at_all(
    shots: Sequence[Shot], model: PhotoModel, masks: Path | None
) -> Iterator[tuple[Shot, Looked | InputError]]:
    look = partial(_look, model, masks)
    for large, run in groupby(shots, lambda shot: shot.raster.width * shot.raster.height > LARGE):
        some = list(run)
        yield from zip(some, map(look, some), strict=True) if large else mapped(look, some)


def _results(shot: Shot, masks: bool) -> list[str]:
    return [shot.overlay, *(shot.masks.values() if masks else ())] if shot.plan.looked_for else []


def _pixel_sizes(files: Sequence[ImageFile], table: Path, notes: list[str]) -> dict[Path, float]:
    rows = read_scales(table)
    matched = match_scales(table, rows, [file.path for file in files])
    if files and not matched:
        raise InputError(f"{table}: gives a size for none of the images; use their file names")
    if unused := sorted({row.photo for row in rows} - {row.photo for row in matched.values()}):
        notes.append(
            f"{table.name}: {len(unused)} of its rows name no image that was given, such as {unused[0]}."
        )
    return {path: parse_length(row.size, f"{table}: line {row.line}:") for path, row in matched.items()}


def _survey(batch: _Batch, day: datetime.date | None, facts: Mapping[str, object]) -> Survey:
    images = batch.images
    frame = common_frame(
        [image.shot.raster for image in sorted(images, key=lambda image: not image.looked_for)]
    )
    kinds = tuple(dict.fromkeys(kind for image in images for kind in image.looked_for))
    distresses, coverage, components = [], [], []
    for image in images:
        placer = Placer.of(image.shot.raster, frame, image.shot.file.name)
        fewer = None if set(image.looked_for) == set(kinds) else image.looked_for
        distresses += placer.distresses(image.findings)
        components += placer.components(image.findings)
        coverage += placer.coverage(image.findings, fewer, words.coverage_note(image))
    days = {image.shot.raster.taken_on for image in images}
    day = day or (days.pop() if len(days) == 1 else None)
    rasters = {image.shot.file.name: image.shot.raster for image in images}
    facts = {
        **facts,
        "pixel_size_m": {name: raster.pixel_size for name, raster in rasters.items()},
        "through_a_lens": [name for name, raster in rasters.items() if raster.in_light],
    }
    return Survey(frame, METHOD, distresses, coverage, kinds, False, day, batch.inputs, facts, components)


def _write_report(path: Path, batch: _Batch, survey: Survey, notes: Sequence[str]) -> None:
    rows = [{"Image": image.shot.file.name, "Result": words.describe_image(image)} for image in batch.images]
    write_report(
        path,
        title="Defects in photos and orthophotos",
        findings=survey_findings(survey, add_up=words.TWICE not in notes),
        not_assessed=[*(f"Not read: {failure}" for failure in batch.failures), *survey_gaps(survey)],
        figures=[Map(survey)],
        pictures=batch.pictures,
        tables=[Table("Images", rows)],
        notes=[
            *notes,
            "Numbers on a picture are IDs. The folder overlays holds every surveyed image's picture.",
        ],
    )


def detect_defects(
    images: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    pixel_size: str | float | None = None,
    scales: PathLike | None = None,
    crs: str | None = None,
    model: PathLike | None = None,
    masks: bool = False,
    lens: bool = False,
    everywhere: bool = False,
    date: str | datetime.date | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> DefectsResult:
    """Find and measure defects, as ``infra-gis defects`` does.

    An image that cannot be read is named in the result's ``failures``. If none can be, it raises InputError.

    Parameters
    ----------
    images
        Photos, georeferenced rasters, and folders of them.
    pixel_size
        Metres, or a length with its unit, for images that have no other scale.
    scales
        A CSV table with the columns ``photo`` and ``pixel_size``.
    crs
        Of rasters that have a georeference but state no CRS.
    model
        An ONNX model in place of the shipped one.
    lens
        Measure widths as for a camera's images, although the files' tags do not say that they are.
    everywhere
        Also survey what a photo seems to show of scenery, as is always done in a georeferenced raster.
    scheduler
        The address of a Dask cluster to work on.
    """
    folder, day, notes = Path(output), surveys.parse_date(date), list[str]()
    size = None if pixel_size is None else parse_length(pixel_size, "--pixel-size")
    given = None if crs is None else parse_crs(crs)
    paths = as_paths(images)
    if not paths:
        raise UsageError("no image was given; name a photo, a GeoTIFF or a folder")
    surveys.check_survey_output(folder, [REPORT], overwrite=overwrite)
    files, failures = list_images(paths)
    sizes = {} if scales is None else _pixel_sizes(files, Path(scales), notes)
    network, batch, shots = load_photo_model(model), _Batch(failures), []
    for file in tracked(files, "opening", len(files)):
        try:
            raster = read_raster(file.path, crs=given, pixel_size=sizes.get(file.path, size))
            plan = make_plan(raster, network.kinds)
            in_light = lens or raster.in_light or (CRACK in plan.looked_for and was_jpeg(raster))
            shots.append(
                Shot(file, replace(raster, in_light=in_light), plan, everywhere or bool(raster.transform))
            )
        except (InputError, UsageError) as error:
            failures.append(str(error))
    planned = [name for shot in shots for name in _results(shot, masks)]
    surveys.check_inputs_kept([(folder / name).resolve() for name in planned], [file.path for file in files])
    surveys.check_survey_output(folder, planned, overwrite=overwrite)
    with staged_output(folder, overwrite=overwrite) as scratch:
        reads = [shot.file.path for shot in shots] + (network.files if model else [])
        with use_scheduler(scheduler, scratch, reads):
            seen = _look_at_all(shots, network, scratch if masks else None)
            for shot, looked in tracked(seen, "image", len(shots)):
                if isinstance(looked, InputError):
                    path = shot.file.path  # A worker knows it by its whole path.
                    failures.append(str(looked).replace(str(path.absolute()), str(path)))
                else:
                    batch.add(shot, looked, scratch, masks)
        failures[:] = [str(text(failure)) for failure in failures]
        batch.check()
        batch.inputs += surveys.hash_inputs("weights", network.files)
        batch.inputs += surveys.hash_inputs("scales", [Path(scales)] if scales else [])
        survey = _survey(batch, day, {"weights": network.path.name, "not_read": failures})
        notes += words.survey_notes(batch.images, survey)
        names = [*surveys.write_layers(scratch, survey), REPORT]
        _write_report(scratch / REPORT, batch, survey, notes)
    drop_stale(folder, [surveys.GEOJSON], names)
    return DefectsResult(
        survey, batch.images, failures, notes, [folder / name for name in names + batch.files]
    )
