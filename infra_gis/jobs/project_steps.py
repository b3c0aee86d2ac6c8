"""The jobs that an asset's files call for, each with a folder of its own."""

from __future__ import annotations

import datetime
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import infra_gis
from infra_gis.io import remote
from infra_gis.io.folders import expanded
from infra_gis.jobs.project_cache import Facts, cached
from infra_gis.model.departures import DEPARTURE, STATUSES
from infra_gis.model.project import LAYOUT, READING, ROUTE, Asset, Road, Visit

DOWNLOADS = ".inputs"

Options = dict[str, Any]
Made = tuple[Iterable[Path], Facts]

_SEVERAL = ("before", "after", "images", "inputs", "scan")
"""The roles that take a list of files."""

_CAMERA = ("fov", "fisheye", "clock_offset")


@dataclass(frozen=True)
class Step:
    """One job. ``inputs`` names its files by role, and ``needs`` is the step that makes one of them."""

    job: str
    folder: Path
    inputs: Mapping[str, Sequence[str]]
    options: Options = field(default_factory=dict)
    date: datetime.date | None = None
    needs: Step | None = None

    @property
    def label(self) -> str:
        return f"{self.date or ''} {self.job}".strip()

    @property
    def piped(self) -> bool:
        """A PDAL pipeline names further files, so it is never known to be unchanged."""
        return any(name.lower().endswith(".json") for role in _SEVERAL for name in self.inputs.get(role, ()))

    def run(self) -> tuple[Facts, bool]:
        """The job's facts, and whether it had to run."""
        recipe = [self.job, self.options, self.piped and uuid.uuid4()]
        return cached(self.folder, recipe, self.inputs, self._work)

    def _work(self) -> Made:
        remote.keep_only(chain(*self.inputs.values()), self.folder / DOWNLOADS)
        paths = {role: local_files(names, self.folder) for role, names in self.inputs.items()}
        files = {role: found if role in _SEVERAL else found[0] for role, found in paths.items()}
        return _JOBS[self.job](self.folder, {**self.options, **files})


def local_files(names: Iterable[str], folder: Path) -> list[Path]:
    """With wildcards expanded, and what lies at a URL copied to under ``folder``."""
    return [
        path
        for name in names
        for path in ([remote.fetch(name, folder / DOWNLOADS)] if remote.is_url(name) else expanded(name))
    ]


def _take(options: Options, *names: str) -> Options:
    return {name: options.pop(name) for name in names if name in options}


def _surveyed(result: Any) -> Made:
    crs = result.survey.frame.crs
    return result.files, {"crs": crs and crs.to_wkt(), "failures": getattr(result, "failures", [])}


def _model(folder: Path, options: Options) -> Made:
    reading = infra_gis.Reading(**_take(options, *READING))
    route = infra_gis.Route(**_take(options, *ROUTE, "crs"))
    drawing, layout = options.pop("drawing"), infra_gis.Layout(**options)
    result = infra_gis.build_bridge(drawing, folder, route, reading=reading, layout=layout, overwrite=True)
    crs = result.bridge.alignment.frame.crs
    return result.files, {"crs": crs and crs.to_wkt()}


def _imagery(folder: Path, options: Options) -> Made:
    return _surveyed(infra_gis.detect_defects(output=folder, overwrite=True, **options))


def _change(folder: Path, options: Options) -> Made:
    earlier = infra_gis.Placement(**options.pop("earlier"))
    placement = infra_gis.Placement(
        **_take(options, "crs", "unit", "height_offset", "scanners"), earlier=earlier
    )
    return _surveyed(infra_gis.detect_change(output=folder, placement=placement, overwrite=True, **options))


def _video(folder: Path, options: Options) -> Made:
    from infra_gis.jobs.reconstruct import RESULTS

    camera = infra_gis.Camera(height=options.pop("camera_height"), **_take(options, *_CAMERA, "calibration"))
    infra_gis.reconstruct_road(output=folder, camera=camera, overwrite=True, **options)
    return [folder / name for name in RESULTS], {}


def _road(folder: Path, options: Options) -> Made:
    streets = infra_gis.Streets(**_take(options, *Road.model_fields))
    sensor = infra_gis.Sensor(**_take(options, "crs", "unit", "up", "pixel_size"))
    return _surveyed(
        infra_gis.assess_pavement(output=folder, streets=streets, sensor=sensor, overwrite=True, **options)
    )


def _as_built(folder: Path, options: Options) -> Made:
    result = infra_gis.compare_as_built(output=folder, overwrite=True, **options)
    said = {"findings": list(result.findings), "not_assessed": list(result.not_assessed)}
    departing = sum(one.area_m2 for one in result.regions if one.kind == STATUSES[DEPARTURE])
    return result.files, said | {"departing_m2": departing}


_JOBS: dict[str, Callable[[Path, Options], Made]] = {
    "model": _model,
    "imagery": _imagery,
    "change": _change,
    "video": _video,
    "road": _road,
    "as_built": _as_built,
}


def _step(
    job: str, home: Path, day: datetime.date | None, files: Options, options: Options, **more: Any
) -> Step:
    inputs = {role: [names] if isinstance(names, str) else names for role, names in files.items() if names}
    options = {name: value for name, value in options.items() if value is not None}
    return Step(job, home / str(day or "") / job, inputs, options, day, **more)


def model_of(asset: Asset, home: Path) -> str | None:
    """The IFC file of the bridge as it was drawn."""
    return (asset.bridge.ifc or str(home / "model" / "bridge.ifc")) if asset.bridge else None


def _road_steps(asset: Asset, home: Path, visit: Visit, stated: Options) -> Iterator[Step]:
    road, video = asset.road or Road(), None
    if visit.video:
        files = {"source": visit.video, **visit.given("calibration", "track")}
        yield (
            video := _step("video", home, visit.date, files, visit.given("date", "camera_height", *_CAMERA))
        )
    if inputs := [str(video.folder / "road.laz")] if video else visit.scans or visit.imagery:
        files = {"inputs": inputs, "model": visit.photo_model, **road.given("centerline", "sample_units")}
        # A video with no track is on no map, whatever the CRS of the asset's other files.
        sensor = {"crs": None} if video else visit.given("unit", "up" if visit.scans else "pixel_size")
        streets = road.given(*Road.model_fields.keys() - files.keys())
        yield _step("road", home, visit.date, files, stated | sensor | streets, needs=video)


def plan(asset: Asset, home: Path) -> list[Step]:
    """The steps of an asset whose results go into ``home``, each after those that it needs."""
    steps, bridge, model, scanned = list[Step](), asset.bridge, None, None
    if bridge and bridge.drawing:
        files = bridge.given("drawing", "alignment")
        options = bridge.given(*{*READING, *ROUTE, *LAYOUT} - files.keys())
        options |= {"name": asset.id, "crs": asset.crs if bridge.alignment else None}
        steps.append(model := _step("model", home, None, files, options))
    for visit in asset.visits:
        stated = {"crs": visit.crs or asset.crs, "date": visit.date}
        rated = asset.kind == "road" and not visit.scans and not visit.video
        if images := [*visit.photos, *([] if rated else visit.imagery)]:
            files = {"images": images, "model": visit.photo_model, "scales": visit.scales}
            options = stated | visit.given("pixel_size", "everywhere")
            steps.append(_step("imagery", home, visit.date, files, options))
        if asset.kind == "road":
            steps += _road_steps(asset, home, visit, stated)
        elif visit.scans:
            if scanned:
                files = {"before": scanned.scans, "after": visit.scans, "stable": visit.stable}
                options = stated | visit.given("unit", "height_offset", "scanners")
                options["earlier"] = {"crs": scanned.crs or asset.crs, "unit": scanned.unit}
                steps.append(_step("change", home, visit.date, files, options))
            scanned = visit
    if bridge and scanned:
        offsets = [bridge.height_offset, *(visit.height_offset for visit in asset.surveys)]
        options = {
            "crs": scanned.crs or asset.crs,
            "unit": scanned.unit,
            "tolerance": bridge.as_built_tolerance,
            "bare_deck": bridge.bare_deck,
            "height_offset": sum(filter(None, offsets)) if set(offsets) != {None} else None,
        }
        files = {"model": model_of(asset, home), "scan": scanned.scans}
        steps.append(_step("as_built", home, scanned.date, files, options, needs=model))
    return steps
