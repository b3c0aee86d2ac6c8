"""The synth job for pavement: generated roads, with their truth."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import numpy as np
import shapely

from infra_gis.errors import UsageError
from infra_gis.io.geopackage import write_survey
from infra_gis.io.las import write_laz
from infra_gis.io.road_set import BLOCK, write_inventory, write_views
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.survey import distress_records
from infra_gis.jobs.synth_scans import on_the_map
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.raster import Rgb, Window
from infra_gis.synth.roads import DEFAULT, PARTS, GeneratedRoad, make_road
from infra_gis.synth.roads import Setting as RoadSetting

SCAN, INVENTORY, LAYERS, TRUTH = FILES = ("road.laz", "centerline.gpkg", "truth.gpkg", "truth.json")
VIEWS = ("ortho.tif", "surface.tif")


def generate_roads(
    output: PathLike,
    setting: RoadSetting = DEFAULT,
    *,
    count: int = 1,
    seed: int = 0,
    crs: str | None = None,
    orthophoto: bool = False,
    overwrite: bool = False,
) -> list[Path]:
    """Write roads with the seeds from ``seed`` on, as ``infra-gis synth roads`` does.

    Each folder returned holds ``road.laz`` with a ``label`` and a ``part`` a point, ``centerline.gpkg``,
    ``truth.gpkg`` and ``truth.json``. ``orthophoto`` adds ``ortho.tif`` and ``surface.tif``, whose pixels are
    as large as the scan's spacing. With ``crs`` the road lies in the middle of the area that it is meant for.
    """
    if count < 1 or seed < 0:
        raise UsageError("--count must be at least 1 and --seed at least 0")
    if crs and setting.tilt:
        raise UsageError("--tilt gives a sensor's own frame, which has no CRS; leave out --crs or --tilt")
    frame = Frame() if crs is None else on_the_map(crs)
    folder, stems = Path(output), {number: f"{number:07d}" for number in range(seed, seed + count)}
    names = [f"{stem}/{name}" for stem in stems.values() for name in FILES + VIEWS]
    check_output(folder, names, overwrite=overwrite)
    with staged_output(folder, overwrite=overwrite) as scratch:
        for number, stem in tracked(stems.items(), "road", count):
            (scratch / stem).mkdir()
            road = make_road(number, setting)
            _write_road(scratch / stem, road, frame)
            if orthophoto:
                write_orthophoto(scratch / stem, road, frame)
    for stem, name in () if orthophoto else product(stems.values(), VIEWS):
        (folder / stem / name).unlink(missing_ok=True)  # it would show the road that this one replaces
    return [folder / stem for stem in stems.values()]


def _write_road(folder: Path, road: GeneratedRoad, frame: Frame) -> None:
    sweeps = tracked(road.sweeps(), "strip", road.sweep_count)
    write_laz(folder / SCAN, frame, ((it.points, {"label": it.labels, "part": it.parts}) for it in sweeps))
    write_truth(folder, road, frame, {})


def write_truth(folder: Path, road: GeneratedRoad, frame: Frame, more: dict[str, object]) -> None:
    write_inventory(folder / INVENTORY, frame, road.inventory)
    survey = replace(road.survey, frame=frame)
    write_survey(folder / LAYERS, survey)
    pairs = zip(distress_records(survey), survey.distresses, strict=True)
    facts = {
        "seed": road.seed,
        "setting": asdict(replace(road.setting, radius=road.layout.radius)),
        "crs": frame.crs.to_string() if frame.crs else None,
        "origin": frame.origin,
        "unit_m": frame.horizontal_unit,
        "level_to_scan": road.turn.tolist(),
        "parts": PARTS,
        "profile_iri": road.layout.iri,
        "wheel_paths": [{"offset_m": -path, "iri": road.iri(path)} for path in road.layout.wheel_paths],
        "distresses": [row | {"pci_code": it.pci_code, "severity": it.severity} for row, it in pairs],
    }
    (folder / TRUTH).write_text(json.dumps(facts | more, indent=2) + "\n", encoding="utf-8")


def write_orthophoto(folder: Path, road: GeneratedRoad, frame: Frame) -> None:
    """The surface model has the noise of the scan."""
    pixel, (right, left) = road.setting.spacing, road.layout.scanned
    outline = road.layout.placed(shapely.box(0, right, road.layout.length, left))
    shapely.prepare(outline)
    west, south, east, north = outline.bounds
    whole = Window(0, 0, math.ceil((east - west) / pixel), math.ceil((north - south) / pixel))
    lefts, tops = np.mgrid[: whole.right : BLOCK, : whole.bottom : BLOCK].reshape(2, -1)
    x, y, side = west + lefts * pixel, north - tops * pixel, BLOCK * pixel
    touched = np.flatnonzero(shapely.intersects(outline, shapely.box(x, y - side, x + side, y)))
    random = np.random.default_rng([road.seed, 2])

    def views() -> Iterator[tuple[Window, Rgb, Floats]]:
        for at in tracked(touched, "tile", len(touched)):
            window = Window(lefts[at], tops[at], lefts[at] + BLOCK, tops[at] + BLOCK).grown(0, whole)
            view = road.from_above(x[at], y[at], pixel, window.shape)
            yield window, view.colour, view.height + random.normal(0, road.setting.noise, window.shape)

    write_views((folder / VIEWS[0], folder / VIEWS[1]), frame, (west, north), pixel, whole, views())
