"""Ways to spoil the files of sound_files.py. Each takes the path of a copy, and leaves it unusable."""

import io
import os
import pickle
import re
import sqlite3
import struct
import zipfile
import zlib
from contextlib import closing
from fnmatch import fnmatch

import numpy as np
import onnx
import rasterio
import shapely
from project_cases import EAST, NORTH
from sound_files import LINES, SCANS, write_scan, write_shape

BILLION = 1_000_000_000
MARKER = "marker"
"""The folder that a file makes in the working folder, if its code is run."""

PAGE = (
    b"<!DOCTYPE html>\n<html><head><title>Sign in</title></head><body><p>Sign in to download</body></html>\n"
)


def holding(data):
    return lambda path: path.write_bytes(data)


def changed(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def replaced(pattern, new, count=0):
    def spoil(path):
        data, found = re.subn(pattern, new, path.read_bytes(), count=count)
        assert found, (path, pattern)
        path.write_bytes(data)

    return spoil


def packed(offset, layout, *values):
    new = struct.pack(layout, *values)
    return changed(lambda data: data[:offset] + new + data[offset + len(new) :])


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def in_workbook(change):
    def spoil(path):
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        name = "xl/worksheets/sheet1.xml"
        path.write_bytes(zipped(**members | {name: change(members[name])}))

    return spoil


def sql(*statements):
    def spoil(path):
        with closing(sqlite3.connect(path)) as database, database:
            for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type='trigger'").fetchall():
                database.execute(f'DROP TRIGGER "{name}"')
            for statement in statements:
                database.execute(statement)

    return spoil


def raster(value=None, side=64, pixel=0.001, **options):
    """With no value, no block is written."""

    def spoil(path):
        grid = rasterio.Affine(pixel, 0, EAST, 0, -pixel, NORTH)
        profile = {"count": 3, "dtype": "uint8", "crs": "EPSG:25832", "transform": grid, "sparse_ok": True}
        with rasterio.open(path, "w", "GTiff", side, side, **profile | options) as file:
            if value is not None:
                file.write(np.full((file.count, side, side), value, file.dtypes[0]))

    return spoil


def entities(declarations, used):
    def spoil(path):
        root, rest = path.read_bytes().split(b">", 1)
        name = root[1:].split()[0]
        path.write_bytes(b"<!DOCTYPE %s [%s]>%s><name>%s</name>%s" % (name, declarations, root, used, rest))

    return spoil


def _a_folder(path):
    path.unlink()
    path.mkdir()


def _gigabytes(path):
    """It takes no room on disk."""
    with path.open("wb") as file:
        file.truncate(3 * BILLION)


def resized_png(data, width=40_000, height=40_000):
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def _huge_e57(data):
    """As many digits, and the checksum of each page of 1024 bytes put right."""
    pages = b"".join(data[at : at + 1020] for at in range(0, len(data), 1024))
    old = re.search(rb'recordCount="\d+">\s{6}', pages)[0]
    at = pages.index(old)
    pages = pages.replace(old, b'recordCount="1000000000">'.ljust(len(old)))
    spoilt = bytearray(data)
    for page in {at // 1020, (at + len(old)) // 1020}:
        check, content = 0xFFFFFFFF, pages[page * 1020 : page * 1020 + 1020]
        for byte in content:
            check ^= byte
            for _ in range(8):
                check = check >> 1 ^ 0x82F63B78 * (check & 1)
        spoilt[page * 1024 : page * 1024 + 1024] = content + struct.pack(">I", check ^ 0xFFFFFFFF)
    return bytes(spoilt)


def _in_laz(data, table=None, block=None):
    """A vast number so many bytes into the table of blocks, or into the first block."""
    (start,) = struct.unpack_from("<I", data, 96)
    at = start + 8 + block if block else struct.unpack_from("<q", data, start)[0] + table
    return data[:at] + struct.pack("<I", 4 * BILLION) + data[at + 4 :]


def _huge_array(path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (BILLION,)}
    np.lib.format.write_array_header_1_0(data := io.BytesIO(), header)
    path.write_bytes(zipped(**{"mtx.npy": data.getvalue()}))


class _Code:
    def __reduce__(self):
        return os.mkdir, (MARKER,)


def _checkpoint(path):
    import torch

    torch.save({"model": _Code()}, path)


def _graph(change):
    def spoil(path):
        model = onnx.load(path)
        change(model)
        onnx.save(model, path)

    return spoil


def _rename_input(model):
    for node in model.graph.node:
        node.input[:] = [name.replace("image", "pixels") for name in node.input]
    model.graph.input[0].name = "pixels"


def _nan_weights(model):
    for tensor in model.graph.initializer:
        if (values := onnx.numpy_helper.to_array(tensor)).dtype.kind == "f" and values.ndim == 4:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values * np.nan, tensor.name))


def _fix_size(model):
    for side in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        side.dim_value = 33


def scan(xyz):
    return lambda path: write_scan(path, np.array(xyz, float).reshape(-1, 3))


def shape(wkt):
    return lambda path: write_shape(path, shapely.from_wkt(wkt))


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
    ("3 GB of zeros", "*", _gigabytes),
    ("a folder", "*", _a_folder),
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
    ("a billion blocks", "*.laz", changed(lambda data: _in_laz(data, table=4))),
    ("a layer of 4 GB", "*.laz", changed(lambda data: _in_laz(data, block=40))),
    ("points 4 GB in", LAS, packed(96, "<I", 4 * BILLION)),
    ("a billion points", "*.ply", replaced(rb"vertex \d+", b"vertex 1000000000")),
    (
        "a billion faces first",
        "*.ply",
        replaced(b"element", b"element f 1000000000\nproperty list int int v\nelement"),
    ),
    ("a billion points", "*.e57", changed(_huge_e57)),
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
    ("a billion numbers", "*.npz", _huge_array),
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
    ("a pickle that runs code", "*.onnx *.pt *.safetensors *.npz", holding(pickle.dumps(_Code()))),
    ("a checkpoint that runs code", "*.pt *.safetensors", _checkpoint),
    ("an array that runs code", "*.npz", lambda path: np.savez(path, mtx=np.array([_Code()]))),
    (
        "a tag that runs code",
        "*.yaml",
        holding(b"names: !!python/object/apply:os.mkdir [%s]" % MARKER.encode()),
    ),
    ("a billion bytes of header", "*.safetensors", packed(0, "<Q", BILLION)),
    ("an unknown operator", "*.onnx", _graph(lambda model: setattr(model.graph.node[-1], "op_type", "Run"))),
    ("another input", "sections.onnx", _graph(_rename_input)),
    ("a fixed size", "sections.onnx", _graph(_fix_size)),
    ("NaN weights", "*.onnx", _graph(_nan_weights)),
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


def _is_for(patterns, name):
    return any(fnmatch(name, pattern) for pattern in patterns.split())


def faults_of(name):
    sound = {fault for fault, patterns in STILL_SOUND if _is_for(patterns, name)}
    return {
        fault: spoil for fault, patterns, spoil in FAULTS if _is_for(patterns, name) and fault not in sound
    }
