"""One small, sound file of each kind that a command reads, and the commands that read them."""

import csv
import json
from pathlib import Path

import alignment_files
import change_scenes
import footage
import image_files
import numpy as np
import openpyxl
import project_cases
import pyogrio.raw
import scan_files
import shapely
from PIL import Image, ImageDraw
from project_cases import CRS, EAST, HEAD, NORTH
from reportlab.pdfgen.canvas import Canvas

import infra_gis

DRAWINGS = "plan.pdf plan.png plan.tif plan.jpg"
LINES = "axis.geojson axis.gpkg axis.shp"
SCANS = "road.las road.laz road.ply text.ply road.e57"
VIDEO = "reconstruct drive.mp4 --camera-height 1.5"

READERS = {
    "sections {}": DRAWINGS,
    "bridge {} --length 20": "sections.json",
    "bridge sections.json --alignment {} --elevation 90": f"road.xml bridge.ifc {LINES}",
    "attach {} distress.gpkg": "bridge.ifc",
    "attach bridge.ifc {}": "distress.gpkg",
    "as-built {} deck.laz": "bridge.ifc",
    "as-built bridge.ifc {}": "deck.laz",
    "defects {}": "deck.tif photo.jpg",
    "defects photo.jpg --scales {}": "scales.csv",
    "defects photo.jpg --model {}": "colours.onnx",
    "change road.laz {}": "after.laz road.ply",
    "change road.laz after.laz --stable {}": "units.geojson",
    "pavement {}": f"{SCANS} deck.tif surface.tif",
    "pavement road.laz --centerline {}": "axis.gpkg",
    "pavement road.laz --sample-units {}": "units.geojson",
    "pci {}": "walk.csv walk.xlsx survey.gpkg",
    "run {}": "project.toml",
    "run project.toml -o results": "results/review.gpkg",
    "reconstruct {} --camera-height 1.5": "drive.mp4",
    f"{VIDEO} --track {{}}": "track.gpx track.srt",
    f"{VIDEO} --calibration {{}}": "lens.json lens.yaml lens.xml lens.txt lens.npz",
    "evaluate field distress.gpkg {}": "field.csv",
    "evaluate sections {}": "coco.json data.yaml",
    "evaluate sections data.yaml": "boxes/plan.txt",
    "evaluate defects photos": "photos/images/a.jpg photos/masks/a.crack.png photos/SOURCE.json",
    "evaluate defects polygons": "polygons/annotations/a.json",
    "evaluate pavement {}": "labelled.txt",
    "sections plan.png --model {}": "sections.onnx",
    "sections plan.png --method paper --sam weights.pt --model {}": "weights.pt",
    "pavement road.laz --method paper --model {}": "weights.safetensors",
    "info {}": "plan.pdf deck.tif sections.json road.xml bridge.ifc axis.gpkg road.laz distress.gpkg",
}
"""Each command, and the files that take the place of its ``{}`` or that it finds by itself."""

GPX = '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{}</trkseg></trk></gpx>'
FIX = '\n<trkpt lat="48.00{0}" lon="11.5"><time>2026-05-18T10:00:0{0}Z</time></trkpt>'
SUBTITLE = "{0}\n00:00:0{0},000 --> 00:00:0{0},900\n[latitude: 48.00{0}] [longitude: 11.5]\n\n"
MATRIX = [580.5, 0, 319.5, 0, 580.5, 319.5, 0, 0, 1]

TEXTS = {
    "sections.json": json.dumps(project_cases.SLAB, indent=1),
    "scales.csv": "photo,pixel_size_mm\nphoto.jpg,0.5\nBrücke.jpg,1.25\n",
    "walk.csv": f"{HEAD}Straße,1,230,m2,1,M,12.5,m2\nStraße,2,230,m2,10,L,8.25,m\n",
    "field.csv": "distress_id,kind,width_mm,length_m\n1,crack,3.5,0.55\n",
    "project.toml": 'name = "Town"\n[[assets]]\nid = "R"\nkind = "road"\n[[assets.surveys]]\n'
    'date = 2026-05-18\ntables = "walk.csv"\nposition_error = 0.5\n',
    "track.gpx": GPX.format("".join(map(FIX.format, range(1, 6)))),
    "track.srt": "".join(map(SUBTITLE.format, range(1, 6))),
    "lens.json": '{"width": 640, "height": 640, "fx": 580.5, "fy": 580.5, "cx": 319.5, "cy": 319.5}',
    "lens.yaml": f"image_width: 640\nimage_height: 640\ncamera_matrix:\n  data: {MATRIX}\n",
    "lens.xml": f"<opencv_storage><K><data>{' '.join(map(str, MATRIX))}</data></K></opencv_storage>",
    "lens.txt": "1 PINHOLE 640 640 580.5 580.5 319.5 319.5\n",
    "data.yaml": "val: boxes\nnames: [slab, t, tapered_t]\n",
    "boxes/plan.txt": "0 0.5 0.5 0.8 0.2\n",
    "coco.json": '{"images": [{"id": 1, "file_name": "plan.png", "width": 500, "height": 200}], "categories":'
    ' [{"id": 1, "name": "slab"}], "annotations": [{"image_id": 1, "category_id": 1, "bbox": [50.5, 80, 400,'
    " 40]}]}",
    "photos/SOURCE.json": '{"classes": ["crack"]}',
    "polygons/annotations/a.json": '{"imageWidth": 300, "imageHeight": 200, "shapes": [{"label": "Crack",'
    ' "points": [[50.5, 50], [250, 50], [250, 54]]}]}',
}


def write_texts(folder):
    for name, text in TEXTS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    heights = alignment_files.profile(
        '<PVI>0 90</PVI><ParaCurve length="20">50 91.5</ParaCurve><PVI>180 90</PVI>'
    )
    plan = alignment_files.LINE + alignment_files.QUARTER_LEFT
    alignment_files.landxml(folder, alignment_files.alignment(plan, heights))
    book = openpyxl.Workbook()
    for row in csv.reader(TEXTS["walk.csv"].splitlines()):
        book.active.append(row)
    book.save(folder / "walk.xlsx")


def write_shape(path, shape):
    path.unlink(missing_ok=True)
    kind = shape.geom_type + " Z" * shape.has_z
    pyogrio.raw.write(path, shapely.to_wkb([shape]), [], [], geometry_type=kind, crs=CRS.to_string())


def write_scan(path, xyz):
    if path.suffix == ".ply":
        scan_files.ply(path, xyz, "ascii" if path.stem == "text" else "binary_little_endian")
    elif path.suffix == ".e57":
        scan_files.e57(path, (scan_files.cartesian(xyz), {}))
    else:
        scan_files.las(path, xyz, CRS.to_string(), red=30_000, green=30_000, blue=30_000)


def _pictures(folder):
    canvas = Canvas(str(folder / "plan.pdf"), (180, 72))
    canvas.rect(18, 29, 144, 14, fill=1)
    canvas.save()
    plan = Image.new("L", (500, 200), 255)
    ImageDraw.Draw(plan).rectangle((50, 80, 450, 120), 0)
    for name in (*DRAWINGS.split()[1:], "boxes/plan.png"):
        plan.save(folder / name)
    for name in ("photo.jpg", "photos/images/a.jpg", "polygons/images/a.jpg"):
        image_files.photo(folder / name)
    image_files.photo(folder / "photos/masks/a.crack.png", image_files.wall()[..., 0] < 99)
    project_cases.photograph(folder / "deck.tif", 3, [3.0, 0.0])
    footage.video(folder / "drive.mp4", side=640)
    np.savez(folder / "lens.npz", mtx=np.reshape(MATRIX, (3, 3)))


def _scans(folder):
    corner = (EAST + 4, NORTH - 1, 90)
    for seed, names in enumerate((SCANS.split(), ["after.laz"])):
        xyz = change_scenes.floor(*change_scenes.bricks(seed, 3, 2, density=8000)).xyz + corner
        for name in names:
            write_scan(folder / name, xyz)
    np.savetxt(
        folder / "labelled.txt", np.c_[xyz, np.arange(len(xyz)) % 50 == 0], "%.3f", header="x y z label"
    )
    deck = np.random.default_rng(0).random((30_000, 3)) * (20, 8, 0.004) + (EAST, NORTH - 4, 90)
    write_scan(folder / "deck.laz", deck)


def _models(folder):
    import safetensors.torch
    import torch

    from infra_gis.inference.segmenter import SECTION_WEIGHTS

    image_files.colour_model(folder / "colours.onnx")
    (folder / "sections.onnx").write_bytes(SECTION_WEIGHTS.read_bytes())
    torch.save({"weight": torch.zeros(999)}, folder / "weights.pt")
    safetensors.torch.save_file({"weight": torch.zeros(999)}, folder / "weights.safetensors")


def write_small(folder):
    """Files of a few points and lines, for calling readers directly."""
    write_texts(folder)
    xyz = scan_files.cloud(8) + scan_files.UTM
    scan_files.ply(folder / "binary.ply", xyz, faces="before", red=("uchar", range(8)))
    scan_files.ply(folder / "text.ply", xyz, "ascii", faces="after")
    scan_files.las(folder / "keys.las", xyz, keys={1024: 1, 3072: 25832})
    scan_files.las(folder / "packed.laz", xyz)
    np.savetxt(folder / "labelled.txt", np.c_[xyz, np.arange(8) == 0], "%.3f", header="x y z label")
    footage.video(folder / "gopro.mp4", 2, samples=[footage.gpmf(11.5, 48 + step) for step in (0, 1e-4)])
    line = shapely.LineString([(alignment_files.EAST + along, alignment_files.NORTH, 9) for along in (0, 20)])
    write_shape(folder / "axis.geojson", line)
    infra_gis.build_bridge(
        folder / "sections.json", folder, infra_gis.Route(alignment=folder / "axis.geojson")
    )
    (folder / "elements.ifc").write_bytes((folder / "bridge.ifc").read_bytes())
    for name in ("plan.png", "boxes/plan.png"):
        (folder / name).touch()
    return folder


def write_all(folder=Path()):
    write_texts(folder)
    _pictures(folder)
    _scans(folder)
    _models(folder)
    for name in LINES.split():
        write_shape(folder / name, shapely.LineString([(EAST + along, NORTH, 90) for along in (0, 10, 20)]))
    write_shape(folder / "units.geojson", shapely.box(EAST + 4, NORTH - 1, EAST + 7, NORTH + 1))
    made = folder / "made"
    infra_gis.build_bridge(
        folder / "sections.json", made / "bridge", infra_gis.Route(alignment=folder / "axis.gpkg")
    )
    infra_gis.detect_defects([folder / "deck.tif"], made / "defects")
    infra_gis.assess_pavement([folder / "road.laz"], made / "road")
    infra_gis.run_project(folder / "project.toml")
    (made / "bridge/bridge.ifc").replace(folder / "bridge.ifc")
    (made / "defects/distress.gpkg").replace(folder / "distress.gpkg")
    (made / "road/surface.tif").replace(folder / "surface.tif")
    (made / "road/distress.gpkg").replace(folder / "survey.gpkg")
