"""The table of faults that leave the files of sound_files.py unusable."""

import os
import pickle
import re
import struct
from fnmatch import fnmatch

import numpy as np
from project_cases import EAST, NORTH
from sound_files import LINES, SCANS
from spoiling import (
    BILLION,
    MARKER,
    PAGE,
    Code,
    a_folder,
    changed,
    checkpoint,
    entities,
    fix_size,
    gigabytes,
    graph,
    holding,
    huge_array,
    huge_e57,
    in_laz,
    in_workbook,
    nan_weights,
    packed,
    raster,
    rename_input,
    replaced,
    resized_png,
    scan,
    shape,
    sql,
    zipped,
)

LAUGHS = b'<!ENTITY e0 "ha">' + b"".join(b'<!ENTITY e%d "%s">' % (n + 1, b"&e%d;" % n * 10) for n in range(9))
ALIASES = b"a0: &a0 {x: 1}\n" + b"".join(
    b"a%d: &a%d {%s}\n" % (n + 1, n + 1, b", ".join(b"k%d: *a%d" % (k, n) for k in range(10)))
    for n in range(9)
)
TIFF_SIDE = rb"(?s)(\x00\x01|\x01\x01)[\x03\x04]\0\x01\0\0\0...."
DECIMAL, HERE = rb"\d+\.\d+(?=[\s,<\]])", (EAST + 5, NORTH, 90)
CLOUDS, XML, LAS = f"{SCANS} after.laz deck.laz", "road.xml track.gpx lens.xml", "*.las *.laz"
NUMBERS = "road.xml lens.json lens.yaml lens.xml lens.txt coco.json boxes/plan.txt polygons/*.json scales.csv"
NUMBERS += " walk.csv field.csv sections.json project.toml"
SURVEYS = "distress.gpkg survey.gpkg"

FAULTS = [
    ("empty", "*", holding(b"")),
    ("cut off after 20 bytes", "*", changed(lambda data: data[: min(20, len(data) // 2)])),
    ("cut off halfway", "*", changed(lambda data: data[: len(data) // 2])),
    ("zeros", "*", changed(lambda data: bytes(len(data)))),
    ("noise", "*", holding(np.random.default_rng(0).bytes(5000))),
    ("noise after its start", "*", changed(lambda data: data[:8] + np.random.default_rng(1).bytes(5000))),
    ("a misnamed web page", "*", holding(PAGE)),
    ("a misnamed archive", "*", holding(zipped(note="text"))),
    ("3 GB of zeros", "*", gigabytes),
    ("a folder", "*", a_folder),
    ("missing", "*", os.remove),
    ("nested lists", "*.json *.geojson *.yaml", holding(b"[" * 100_000)),
    ("nested lists", "*.toml", holding(b"a = " + b"[" * 100_000)),
    ("nested elements", XML, holding(b"<a>" * 100_000 + b"</a>" * 100_000)),
    ("other JSON", "*.json *.geojson *.yaml", holding(b"[1, null, {}]")),
    ("expanding entities", XML, entities(LAUGHS, b"&e9;")),
    ("an entity that names a file", XML, entities(b'<!ENTITY e SYSTEM "walk.csv">', b"&e;")),
    ("expanding aliases", "*.yaml", holding(ALIASES)),
    ("an alias of itself", "*.yaml", holding(b"names: &a {k: *a}\n")),
    ("NaN numbers", f"{NUMBERS} labelled.txt *.geojson", replaced(DECIMAL, b"NaN")),
    ("infinite numbers", f"{NUMBERS} labelled.txt *.geojson", replaced(DECIMAL, b"1e999")),
    ("vast numbers", f"{NUMBERS} labelled.txt *.geojson", replaced(DECIMAL, b"1e300")),
    ("5,000 digits", f"{NUMBERS}", replaced(DECIMAL, b"9" * 5000)),
    ("NaN coordinates", "track.*", replaced(rb"48\.00\d", b"NaN")),
    ("NaN coordinates", "road.ply text.ply road.e57", scan(np.full((5000, 3), np.nan))),
    ("NaN coordinates", LAS, packed(155, "<d", np.nan)),
    ("NaN coordinates", "axis.gpkg", shape("LINESTRING Z (NaN NaN 0, NaN 5 0)")),
    ("NaN coordinates", "*.ifc", replaced(rb"(IFCCARTESIANPOINT(LIST3D)?\(+)[^,]+", rb"\1NaN")),
    ("vast coordinates", "*.ifc", replaced(rb"(IFCCARTESIANPOINT(LIST3D)?\(+)[^,]+", rb"\g<1>1.E300")),
    ("vast coordinates", "road.ply road.e57", scan(np.random.default_rng(0).random((5000, 3)) * 1e300)),
    ("vast coordinates", LAS, packed(131, "<3d", 1e30, 1e30, 1e30)),
    ("vast coordinates", LINES, shape("LINESTRING Z (0 0 0, 1e15 1e15 0)")),
    ("no points", CLOUDS, scan([])),
    ("one point", CLOUDS, scan(HERE)),
    ("one point, repeated", CLOUDS, scan([HERE] * 5000)),
    ("points on one line", CLOUDS, scan(np.linspace(HERE, np.add(HERE, (3, 0, 0)), 5000))),
    ("points far apart", CLOUDS, scan(np.random.default_rng(0).random((5000, 3)) * (1e5, 1e5, 1) + HERE)),
    ("one point", f"{LINES} units.geojson", shape(f"POINT ({EAST} {NORTH})")),
    ("one point, repeated", LINES, shape(f"LINESTRING ({EAST} {NORTH}, {EAST} {NORTH})")),
    ("one point", "track.*", replaced(rb"48\.00\d", b"48.001")),
    ("one point", "labelled.txt", holding(b"1 2 3 0\n")),
    ("a billion points", LAS, packed(247, "<Q", BILLION)),
    ("a billion records", LAS, packed(100, "<I", BILLION)),
    ("a billion extended records", LAS, packed(235, "<QI", 400, BILLION)),
    ("a billion blocks", "*.laz", changed(lambda data: in_laz(data, table=4))),
    ("a layer of 4 GB", "*.laz", changed(lambda data: in_laz(data, block=40))),
    ("points 4 GB in", LAS, packed(96, "<I", 4 * BILLION)),
    ("a billion points", "*.ply", replaced(rb"vertex \d+", b"vertex 1000000000")),
    (
        "a billion faces first",
        "*.ply",
        replaced(b"element", b"element f 1000000000\nproperty list int int v\nelement"),
    ),
    ("a billion points", "*.e57", changed(huge_e57)),
    ("a billion pixels", "*.png", changed(resized_png)),
    (
        "a billion pixels",
        "*.jpg",
        replaced(rb"(?s)(\xff\xc0...)....", rb"\1" + struct.pack(">HH", 40_000, 40_000), 1),
    ),
    (
        "a billion pixels",
        "*.tif",
        replaced(
            TIFF_SIDE,
            rb"\1" + struct.pack("<HII", 4, 1, 40_000),
            2,
        ),
    ),
    ("a billion pixels in one strip", "*.tif", raster(side=40_000, blockysize=40_000, compress="lzw")),
    ("a trillion pixels", "*.tif", raster(side=10**6, tiled=True, blockxsize=8192, blockysize=8192)),
    (
        "a billion pixels",
        "*.mp4",
        replaced(rb"(?s)(mp4v.{24})....", rb"\1" + struct.pack(">HH", 40_000, 40_000)),
    ),
    ("a billion numbers", "*.npz", huge_array),
    ("a cell in the last corner", "*.xlsx", in_workbook(lambda xml: xml.replace(b'"H3"', b'"XFD1048576"'))),
    ("expanding entities", "*.xlsx", in_workbook(lambda xml: b"<!DOCTYPE w [%s]><w>&e9;</w>" % LAUGHS)),
    ("a line of a million cells", "*.csv", changed(lambda data: data + b"a\n" * 5000 + b"a," * 10**6)),
    ("only headings", "*.csv", changed(lambda data: data.splitlines()[0])),
    ("all nodata", "deck.tif", raster(0, nodata=0)),
    ("all nodata", "surface.tif", raster(-9999, count=1, dtype="float32", nodata=-9999)),
    ("a trillion heights", "surface.tif", raster(side=10**6, count=1, dtype="float32", blockysize=10**4)),
    (
        "a billion heights in one strip",
        "surface.tif",
        raster(side=40_000, count=1, dtype="float32", blockysize=40_000, compress="lzw"),
    ),
    ("all NaN", "*.tif", raster(np.nan, dtype="float32")),
    ("NaN coordinates", "deck.tif surface.tif", raster(99, pixel=np.nan)),
    ("vast coordinates", "deck.tif", raster(99, pixel=1e300)),
    ("a reference to itself", "*.ifc", replaced(rb"(#\d+)(=IFCLOCALPLACEMENT\()[^,]+", rb"\1\2\1")),
    ("no points", "*.ifc", replaced(rb"#\d+=IFCCARTESIANPOINT.*\n", b"")),
    ("no entities", "*.ifc", replaced(rb"#\d+=.*\n", b"")),
    ("a layer less", SURVEYS, sql("DROP TABLE surveyed")),
    ("no provenance", SURVEYS, sql("DELETE FROM provenance")),
    ("other provenance", SURVEYS, sql("UPDATE provenance SET value = '['")),
    ("broken shapes", SURVEYS, sql("UPDATE surveyed SET geom = substr(geom, 1, 70)")),
    (
        "a broken CRS",
        SURVEYS,
        sql("UPDATE gpkg_spatial_ref_sys SET definition = 'PROJCS[', organization = 'x'"),
    ),
    ("no layers", "*.gpkg", sql("DROP TABLE gpkg_geometry_columns")),
    ("a pickle that runs code", "*.onnx *.pt *.safetensors *.npz", holding(pickle.dumps(Code()))),
    ("a checkpoint that runs code", "*.pt *.safetensors", checkpoint),
    ("an array that runs code", "*.npz", lambda path: np.savez(path, mtx=np.array([Code()]))),
    (
        "a tag that runs code",
        "*.yaml",
        holding(b"names: !!python/object/apply:os.mkdir [%s]" % MARKER.encode()),
    ),
    ("a billion bytes of header", "*.safetensors", packed(0, "<Q", BILLION)),
    ("an unknown operator", "*.onnx", graph(lambda model: setattr(model.graph.node[-1], "op_type", "Run"))),
    ("another input", "sections.onnx", graph(rename_input)),
    ("a fixed size", "sections.onnx", graph(fix_size)),
    ("NaN weights", "*.onnx", graph(nan_weights)),
]
"""Each fault's name, the files that it is for, and what makes it."""

STILL_SOUND = [
    ("cut off halfway", "*.srt"),
    ("points on one line", "deck.laz"),
    ("empty", "boxes/plan.txt"),
    ("missing", "*/*"),
    ("a folder", "boxes/plan.txt"),
]
"""Half of the subtitles are a shorter track, and a profile can lie on a model. The rest are optional."""

DESCRIBED = [
    ("(all|points|no points|one point)", "deck.tif road.laz"),
    ("(NaN|infinite|vast|5,000|no points|one point)", "road.xml bridge.ifc axis.gpkg"),
]
"""How the faults start that ``info`` describes: a file with too little in it, or an alignment's error."""


def _is_for(patterns, name):
    return any(fnmatch(name, pattern) for pattern in patterns.split())


def is_described(name, fault):
    return any(re.match(start, fault) and _is_for(patterns, name) for start, patterns in DESCRIBED)


def faults_of(name):
    sound = {fault for fault, patterns in STILL_SOUND if _is_for(patterns, name)}
    return {
        fault: spoil for fault, patterns, spoil in FAULTS if _is_for(patterns, name) and fault not in sound
    }
