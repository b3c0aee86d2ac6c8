"""Adds to what `synth` and `bridge` made in this folder: a deck's photo and scan, and a project."""

import math
import shutil
from pathlib import Path

import numpy as np
import pye57

from infra_gis import Points, read_alignment, write_laz
from infra_gis.synth.orthophotos import Look, make_orthophoto, write_orthophoto

PROJECT = """\
name = "Łódź"
[[assets]]
id = "Pont é"
kind = "bridge"
bridge = { ifc = "bridge/bridge.ifc" }
surveys = [{ date = 2026-05-18, imagery = "tablier é.tif" }]
[[assets]]
id = "CON"
kind = "road"
surveys = [{ date = 2026-04-21, tables = "walked.csv" }]
"""

road = read_alignment("alignment.xml")
random = np.random.default_rng(0)
(x, y), (ahead_x, ahead_y) = road.frame.to_source(road.position([70.0, 71.0]))
heading = math.atan2(ahead_y - y, ahead_x - x)
cos, sin = 0.001 * math.cos(heading), 0.001 * math.sin(heading)
photo = make_orthophoto(3, (400, 600), [3.0], Look(blur=0.6, darkness=0.8, texture=0.04))
write_orthophoto(Path("tablier é.tif"), photo.image, (cos, sin, x, sin, -cos, y), road.frame.crs)

along = random.uniform(62, 72, 20_000)
xy = road.position(along) + random.uniform(-1, 1, (len(along), 2))
xyz = np.c_[xy, road.elevation(along)]
write_laz("tablier é.laz", road.frame, [(Points(xyz), {})])
with pye57.E57("tablier é.e57", "w") as file:
    file.write_scan_raw({f"cartesian{axis}": xyz[:, at].copy() for at, axis in enumerate("XYZ")})

Path("project.toml").write_text(PROJECT, "utf-8")
Path("pipeline.json").write_text('["tablier é.laz", {"type": "filters.head"}]', "utf-8")
Path("Pont é").mkdir(exist_ok=True)
shutil.copy("tablier é.tif", "Pont é")
