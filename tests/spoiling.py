"""Ways to spoil a file. Each takes or gives a function of its path."""

import io
import os
import re
import sqlite3
import struct
import zipfile
import zlib
from contextlib import closing

import numpy as np
import onnx
import rasterio
import shapely
from project_cases import EAST, NORTH
from sound_files import write_scan, write_shape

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


def a_folder(path):
    path.unlink()
    path.mkdir()


def gigabytes(path):
    """It takes no room on disk."""
    with path.open("wb") as file:
        file.truncate(3 * BILLION)


def resized_png(data, width=40_000, height=40_000):
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def huge_e57(data):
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


def in_laz(data, table=None, block=None):
    """A vast number so many bytes into the table of blocks, or into the first block."""
    (start,) = struct.unpack_from("<I", data, 96)
    at = start + 8 + block if block else struct.unpack_from("<q", data, start)[0] + table
    return data[:at] + struct.pack("<I", 4 * BILLION) + data[at + 4 :]


def huge_array(path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (BILLION,)}
    np.lib.format.write_array_header_1_0(data := io.BytesIO(), header)
    path.write_bytes(zipped(**{"mtx.npy": data.getvalue()}))


class Code:
    def __reduce__(self):
        return os.mkdir, (MARKER,)


def checkpoint(path):
    import torch

    torch.save({"model": Code()}, path)


def graph(change):
    def spoil(path):
        model = onnx.load(path)
        change(model)
        onnx.save(model, path)

    return spoil


def rename_input(model):
    for node in model.graph.node:
        node.input[:] = [name.replace("image", "pixels") for name in node.input]
    model.graph.input[0].name = "pixels"


def nan_weights(model):
    for tensor in model.graph.initializer:
        if (values := onnx.numpy_helper.to_array(tensor)).dtype.kind == "f" and values.ndim == 4:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values * np.nan, tensor.name))


def fix_size(model):
    for side in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        side.dim_value = 33


def scan(xyz):
    return lambda path: write_scan(path, np.array(xyz, float).reshape(-1, 3))


def shape(wkt):
    return lambda path: write_shape(path, shapely.from_wkt(wkt))
