"""The inputs of everything.py. Each function fills an empty folder from a seed and an amount."""

import json
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import bridge_checks
import condition
import condition_scenes
import numpy as np
import pci
import project_cases

from infra_gis import Points, RoadSetting, Setting, generate_drive, generate_roads, generate_scans, write_laz
from infra_gis.geometry.templates import build_shape
from infra_gis.io.geopackage import write_survey
from infra_gis.jobs.synth import generate_drawings
from infra_gis.model.alignment import Alignment
from infra_gis.model.plan import Plan, PlanSegment
from infra_gis.synth.drives import DEFAULT, LANE
from infra_gis.synth.orthophotos import make_orthophoto, write_orthophoto

CRS = "EPSG:25832"
GIRDERS = "i_girder_deck"


def flatten(made):
    for path in list(made.iterdir()):
        path.rename(made.parent / path.name)
    made.rmdir()


def drawings(folder, seed, count):
    """Vector PDFs and worn scans in turn."""
    generate_drawings(folder / "set", count=count, seed=seed, test=True)
    for number in range(seed, seed + count):
        name = ("pdf/{:07d}.pdf", "images/{:07d}.png")[(number - seed) % 2].format(number)
        (folder / "set" / name).rename(folder / Path(name).name)


def route(folder, seed, metres):
    section = {"template": GIRDERS, "parameters": bridge_checks.PARAMETERS[GIRDERS]}
    (folder / "sections.json").write_text(json.dumps({"sections": [section]}))
    radius, along = np.random.default_rng(seed).uniform(800, 1200), np.linspace(0, metres, metres // 5 + 1)
    line = np.c_[radius * np.sin(along / radius), radius * np.cos(along / radius), along / 100]
    geometry = {"type": "LineString", "coordinates": (line + np.array([5e5, 54e5, 90])).tolist()}
    axis = {"type": "FeatureCollection", "crs": {"type": "name", "properties": {"name": CRS}}}
    features = [{"type": "Feature", "properties": {}, "geometry": geometry}]
    (folder / "axis.geojson").write_text(json.dumps(axis | {"features": features}))


def orthophoto(folder, seed, megapixels):
    blocks = [make_orthophoto(seed + n, (1000, 1000), [1.5, 4]).image for n in range(min(megapixels, 3))]
    rows = min(megapixels, 4)
    grid = [[blocks[(row + n) % len(blocks)] for n in range(megapixels // rows)] for row in range(rows)]
    image = np.vstack([np.hstack(row) for row in grid])
    write_orthophoto(folder / "deck.tif", image, (0.001, 0, 5e5, 0, -0.001, 54e5), project_cases.CRS)


def epochs(folder, seed, points):
    flatten(*generate_scans(folder, Setting(points=points, structure="tunnel"), seed=seed, crs=CRS))


def lane(folder, seed, metres):
    setting = RoadSetting(length=metres, width=3.6, spacing=0.006, sides="none")
    flatten(*generate_roads(folder, setting, seed=seed, crs=CRS))


def table(folder, seed, rows):
    pci.save(folder / "walked.csv", pci.rows(5, seed, rows))


def drive(folder, seed, metres):
    generate_drive(folder, replace(DEFAULT, road=replace(LANE, length=metres), pixels=640), seed=seed)


def bridge(folder, metres):
    plan = Plan((PlanSegment(0, 0, 0, metres, 0.001, 0.001),))
    road = Alignment("Arc", condition_scenes.UTM, plan, None).with_elevation(0)
    condition_scenes.own_ifc(folder / "bridge.ifc", GIRDERS, road, *np.linspace(0, metres, metres // 30 + 2))
    return road, (0, metres), build_shape(GIRDERS, bridge_checks.PARAMETERS[GIRDERS]).outline


def survey(folder, seed, count):
    found = condition.defects(np.random.default_rng(seed), *bridge(folder, max(20, count // 10)), count)[0]
    write_survey(folder / "distress.gpkg", condition_scenes.survey_of(found, frame=condition_scenes.UTM))


def scanned_bridge(folder, seed, points):
    """With 50,000 points to a metre of its length."""
    road, ends, outline = bridge(folder, points // 50_000)
    spans = np.linspace(*ends, points // 100_000 + 1)
    parts = (
        condition_scenes.scan_of(GIRDERS, spans[n : n + 2], seed + n, 50_000 / outline.length)[0]
        for n in range(len(spans) - 1)
    )
    chunks = ((Points(condition_scenes.on_the_map(road, part)), {}) for part in parts)
    write_laz(folder / "scan.laz", condition_scenes.UTM, chunks)


def network(folder, seed, assets):
    """Bridges with two orthophotos each, and as many roads that were walked twice."""
    project_cases.write_project(folder, assets // 2, assets // 2)
    for place in range(assets // 2):
        for day, widths in zip(project_cases.DAYS, ([3.0, 0.0], [3.0, 3.0]), strict=True):
            project_cases.photograph(folder / f"B{place}" / day / "deck.tif", seed + place, widths, place)


if __name__ == "__main__":
    name, folder, seed, amount = sys.argv[1:]
    globals()[name](Path(folder), int(seed), int(amount))
