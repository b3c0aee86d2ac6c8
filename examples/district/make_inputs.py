"""Generate the files that project.toml lists: python make_inputs.py [FOLDER]"""

import math
import runpy
import sys
from pathlib import Path

import pyproj

from infra_gis import Frame, RoadSetting, Setting, read_alignment, write_laz
from infra_gis.io.road_set import write_inventory
from infra_gis.synth.orthophotos import Look, make_orthophoto, write_orthophoto
from infra_gis.synth.roads import make_road
from infra_gis.synth.scans import make_pair

HERE = Path(__file__).parent
BRIDGE = HERE.parent / "double_t"
CRS = pyproj.CRS("EPSG:25832")

CRACKS = {"2025-05-12": [2.0, 2.0, 0.0], "2026-05-18": [2.0, 4.0, 2.0]}
"""Their widths in millimetres: one stays, one grows and one is new."""

PIXEL, PATCH = 0.001, (1500, 2400)

ROADS = {
    "2025-04-22": ("longitudinal", "transverse"),
    "2026-04-21": ("longitudinal", "transverse", "pothole"),
}


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def bridge(folder):
    runpy.run_path(str(BRIDGE / "draw.py"))["draw"](folder / "section.pdf")
    road = read_alignment(BRIDGE / "alignment.xml")
    (x, y), (ahead_x, ahead_y) = road.frame.to_source(road.position([70.0, 71.0]))
    heading = math.atan2(ahead_y - y, ahead_x - x)
    cos, sin = PIXEL * math.cos(heading), PIXEL * math.sin(heading)
    for day, widths in CRACKS.items():
        photo = make_orthophoto(3, PATCH, widths, Look(blur=0.6, darkness=0.8, texture=0.04))
        write_orthophoto(made(folder / day / "deck.tif"), photo.image, (cos, sin, x, sin, -cos, y), CRS)


def arch(folder):
    pair = make_pair(2, Setting(points=300_000, length=4.0))
    frame = Frame(CRS, None, (412_095.0, 5_703_020.0, 88.0))
    for day, points in (("2025-06-03", pair.before), ("2026-06-02", pair.after)):
        write_laz(made(folder / day / "arch.laz"), frame, [(points, {})])


def road(folder):
    frame = Frame(CRS, None, (412_060.0, 5_703_010.0, 95.0))
    for day, kinds in ROADS.items():
        setting = RoadSetting(16, 4, spacing=0.007, distresses=kinds, clutter=(), sides="none", every=True)
        paved = make_road(1, setting)
        write_laz(made(folder / day / "road.laz"), frame, ((sweep.points, {}) for sweep in paved.sweeps()))
    (folder / "centerline.gpkg").unlink(missing_ok=True)
    write_inventory(folder / "centerline.gpkg", frame, paved.inventory)


if __name__ == "__main__":
    inputs = Path(sys.argv[1]) if sys.argv[1:] else HERE / "inputs"
    bridge(inputs / "B-1")
    arch(inputs / "A-2")
    road(inputs / "R-3")
