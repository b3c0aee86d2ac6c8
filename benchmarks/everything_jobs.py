"""The jobs of everything.py: their sizes, commands, Python calls and floors, run in the input's folder."""

import csv
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import infra_gis as gis


def files(*patterns):
    return sorted(str(path) for pattern in patterns for path in Path().glob(pattern))


def read_scans():
    for path in files("*.laz"):
        with import_module("laspy").open(path) as file:
            for chunk in file.chunk_iterator(1_000_000):
                chunk.x.scaled_array(), chunk.y.scaled_array(), chunk.z.scaled_array()


def read_drawings():
    for path in files("*.pdf"):
        import_module("pypdfium2").PdfDocument(path)[0].render(scale=200 / 72)
    for path in files("*.png"):
        import_module("cv2").imread(path)


def read_rasters():
    for path in files("*.tif", "B*/*/*.tif"):
        with import_module("rasterio").open(path) as file:
            file.read()


def read_table():
    with Path("walked.csv").open(newline="") as file:
        list(csv.reader(file))


def read_video():
    with import_module("av").open("drive.mp4") as file:
        for frame in file.decode(video=0):
            frame.to_ndarray(format="rgb24")


class Job(NamedTuple):
    generator: str
    amounts: tuple[int, int, int]
    unit: str
    arguments: str
    call: Callable[[Path], object]
    floor_name: str
    floor: Callable[[Path], object]


SCANS = "laspy reads", lambda _: read_scans()
MODEL = "IfcOpenShell reads the result", lambda out: import_module("ifcopenshell").open(out / "bridge.ifc")
RASTERS = "rasterio reads", lambda _: read_rasters()
BRIDGE_POINTS = "scanned_bridge", (200_000, 1_000_000, 10_000_000), "points"

JOBS = {
    "info": Job(*BRIDGE_POINTS, "scan.laz", lambda _: gis.read_info("scan.laz"), *SCANS),
    "sections": Job(
        *("drawings", (1, 2, 20), "drawing(s)", "*.p??"),
        lambda out: gis.extract_sections(files("*.p??"), out),
        *("PDFium and OpenCV read", lambda _: read_drawings()),
    ),
    "bridge": Job(
        *("route", (20, 200, 2000), "m", "sections.json --alignment axis.geojson"),
        lambda out: gis.build_bridge("sections.json", out, gis.Route(alignment="axis.geojson")),
        *MODEL,
    ),
    "defects": Job(
        *("orthophoto", (1, 4, 40), "megapixels", "deck.tif"),
        lambda out: gis.detect_defects("deck.tif", out),
        *RASTERS,
    ),
    "change": Job(
        *("epochs", (100_000, 500_000, 5_000_000), "points, twice", "before.laz after.laz"),
        lambda out: gis.detect_change("before.laz", "after.laz", out),
        *SCANS,
    ),
    "pavement": Job(
        *("lane", (3, 10, 100), "m", "road.laz --centerline centerline.gpkg"),
        lambda out: gis.assess_pavement("road.laz", out, streets=gis.Streets(centerline="centerline.gpkg")),
        *SCANS,
    ),
    "pci": Job(
        *("table", (100, 10_000, 100_000), "rows", "walked.csv"),
        lambda out: gis.score_pci("walked.csv", out),
        *("csv reads", lambda _: read_table()),
    ),
    "reconstruct": Job(
        *("drive", (2, 4, 40), "m", "drive.mp4 --camera-height 1.5 --fov 155d"),
        lambda out: gis.reconstruct_road("drive.mp4", out, camera=gis.Camera(height=1.5, fov="155d")),
        *("PyAV decodes", lambda _: read_video()),
    ),
    "attach": Job(
        *("survey", (20, 300, 3000), "distresses", "bridge.ifc distress.gpkg --element Deck=12"),
        lambda out: gis.attach_defects("bridge.ifc", "distress.gpkg", out, elements={"Deck": 12}),
        *MODEL,
    ),
    "as-built": Job(
        *(*BRIDGE_POINTS, "bridge.ifc scan.laz"),
        lambda out: gis.compare_as_built("bridge.ifc", "scan.laz", out),
        *SCANS,
    ),
    "init": Job("network", (2, 4, 40), "assets", ".", lambda out: gis.draft_project(".", out), *RASTERS),
    "run": Job(
        *("network", (2, 4, 40), "assets", "project.toml"),
        lambda out: gis.run_project("project.toml", out),
        *RASTERS,
    ),
}
