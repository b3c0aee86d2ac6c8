"""Small projects whose jobs take a fraction of a second, for the tests and for benchmarks/project.py."""

import csv
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import ifcopenshell
import numpy as np
import pyogrio.raw
import pyproj
import shapely

from infra_gis.synth.orthophotos import Look, make_orthophoto, write_orthophoto

CRS = pyproj.CRS("EPSG:25832")
EAST, NORTH = 412_000.0, 5_703_000.0
DAYS = ("2025-05-12", "2026-05-18")
HEAD = "section_id,sample_id,sample_size,sample_size_unit,distress_code,severity,quantity,quantity_unit\n"
SLAB = {"sections": [{"template": "slab", "parameters": {"bottom_width": 8, "depth": 0.5}}]}


def road(folder, name):
    """Walked twice, with more alligator cracking the second time."""
    text = f'[[assets]]\nid = "{name}"\nkind = "road"\n'
    for day, area in zip(DAYS, (5, 20), strict=True):
        (folder / name / day).mkdir(parents=True)
        (folder / name / day / "walk.csv").write_text(f"{HEAD}{name},1,230,m2,1,M,{area},m2\n")
        text += f'[[assets.surveys]]\ndate = {day}\ntables = "{name}/{day}/walk.csv"\n'
    return text


def photograph(path, seed, widths, place=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    photo = make_orthophoto(seed, (600, 600), widths, Look(blur=0.6, darkness=0.8, texture=0.04))
    write_orthophoto(path, photo.image, (0.001, 0, EAST + 5, 0, -0.001, NORTH + 100 * place + 1), CRS)


def bridge(folder, name, place=0):
    """A slab of 20 m whose deck shows one crack, and a year later a second."""
    (folder / name).mkdir(parents=True)
    (folder / name / "sections.json").write_text(json.dumps(SLAB))
    line = [[EAST + along, NORTH + 100 * place, 90] for along in (0, 20)]
    feature = {"type": "Feature", "properties": {}, "geometry": {"type": "LineString", "coordinates": line}}
    crs = {"type": "name", "properties": {"name": "EPSG:25832"}}
    axis = {"type": "FeatureCollection", "crs": crs, "features": [feature]}
    (folder / name / "axis.geojson").write_text(json.dumps(axis))
    text = f'[[assets]]\nid = "{name}"\nkind = "bridge"\n[assets.bridge]\ndrawing = "{name}/sections.json"\n'
    text += f'alignment = "{name}/axis.geojson"\nelements = {{ "*" = 38 }}\n'
    for day, widths in zip(DAYS, ([3.0, 0.0], [3.0, 3.0]), strict=True):
        photograph(folder / name / day / "deck.tif", 3, widths, place)
        text += (
            f'[[assets.surveys]]\ndate = {day}\nimagery = "{name}/{day}/deck.tif"\nposition_error = 0.01\n'
        )
    return text


def write_project(folder, bridges, roads):
    assets = [bridge(folder, f"B{number}", number) for number in range(bridges)]
    assets += [road(folder, f"R{number}") for number in range(roads)]
    (folder / "project.toml").write_text('name = "Trial"\n' + "".join(assets))
    return folder / "project.toml"


def rows(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def table(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def cracks(results):
    query = "SELECT asset, surveyed_on, trend, element, round(length_m, 3) FROM distress_lines"
    return sorted(rows(results / "distress.gpkg", query), key=str)


def reject(results, asset):
    """Drop a point on an asset's newest crack, as a user does in QGIS."""
    where = f"asset = '{asset}' AND trend = 'new'"
    shape = pyogrio.raw.read(results / "distress.gpkg", layer="distress_lines", where=where)[2][0]
    point = shapely.from_wkb(shape).interpolate(0.5, normalized=True)
    pyogrio.raw.write(
        results / "review.gpkg",
        np.array([point.wkb], object),
        [np.array(["reject"], object)],
        ["action"],
        layer="review_points",
        geometry_type="Point",
        crs=CRS.to_wkt(),
        append=True,
    )


def check_whole(results):
    """Open every result that a user can see. Returns how many there are."""
    paths = [path for path in results.rglob("[!.]*.*") if "/." not in path.relative_to(results).as_posix()]
    paths = [path for path in paths if not path.relative_to(results).parts[0].startswith(".")]
    for path in paths:
        if path.suffix == ".gpkg":
            assert rows(path, "PRAGMA integrity_check") == [("ok",)] and len(pyogrio.list_layers(path)) >= 3
        elif path.suffix == ".ifc":
            assert path.read_text().rstrip().endswith("END-ISO-10303-21;")
            assert ifcopenshell.open(path).by_type("IfcBridge")
        elif path.suffix == ".html":
            assert path.read_text(encoding="utf-8").rstrip().endswith("</html>")
        elif path.suffix == ".csv":
            assert path.read_bytes().endswith(b"\n")
        elif path.suffix == ".geojson":
            assert json.loads(path.read_bytes())["type"] == "FeatureCollection"
    return len(paths)


def start(project, *options):
    command = [sys.executable, "-m", "infra_gis", "run", str(project), *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
