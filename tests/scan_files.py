"""Small scans with known points, written by other code than ours."""

import struct

import laspy
import numpy as np
import pyproj
from pye57 import libe57

UTM = np.array([500_000.0, 5_700_000.0, 100.0])
US_FOOT = 1200 / 3937


def cloud(count=200, seed=0):
    """Points in a box of 10 by 10 by 3 m, to the millimetre."""
    return np.random.default_rng(seed).uniform(0, [10, 10, 3], (count, 3)).round(3)


def las(path, xyz, crs=None, *, keys=None, version=None, form=None, scale=1e-4, adjusted=False, **fields):
    """`keys` are GeoTIFF keys, of which floats go among the doubles."""
    old = keys is not None
    header = laspy.LasHeader(
        version=version or ("1.2" if old else "1.4"), point_format=(3 if old else 7) if form is None else form
    )
    header.scales, header.offsets = np.broadcast_to(scale, 3), xyz[0].round() if len(xyz) else np.zeros(3)
    header.global_encoding.gps_time_type = int(adjusted)
    if crs is not None:
        text = crs if "[" in crs or not crs.startswith("EPSG") else pyproj.CRS(crs).to_wkt()
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(text))
    if keys:
        doubles = [key for key, value in keys.items() if isinstance(value, float)]
        rows = [
            (key, 34736, 1, doubles.index(key)) if key in doubles else (key, 0, 1, keys[key]) for key in keys
        ]
        directory = np.array([(1, 1, 0, len(rows)), *rows], "<u2").tobytes()
        header.vlrs.append(laspy.VLR("LASF_Projection", 34735, record_data=directory))
        header.vlrs.append(
            laspy.VLR(
                "LASF_Projection", 34736, record_data=np.array([keys[key] for key in doubles]).tobytes()
            )
        )
    data = laspy.LasData(header)
    data.x, data.y, data.z = xyz.T
    for name, values in fields.items():
        data[name] = np.broadcast_to(values, len(xyz))
    data.write(path)
    return path


def ply(path, xyz, form="binary_little_endian", *, kind="double", faces=None, newline="\n", **fields):
    """`faces` is "before" or "after" the vertices. Each field is its type and its values."""
    codes = {"double": "d", "float": "f", "uchar": "B", "ushort": "H", "int": "i"}
    table = {name: (kind, axis) for name, axis in zip("xyz", xyz.T, strict=True)} | fields
    rows = list(zip(*(np.asarray(values).tolist() for _, values in table.values()), strict=True))

    def pack(layout, row):
        if form == "ascii":
            return (" ".join(map(repr, row)) + newline).encode()
        return struct.pack((">" if "big" in form else "<") + layout, *row)

    lines = [f"element vertex {len(xyz)}", *(f"property {kind} {name}" for name, (kind, _) in table.items())]
    layout = "".join(codes[kind] for kind, _ in table.values())
    parts = [(lines, b"".join(pack(layout, row) for row in rows))]
    if faces:
        data = pack("B3i", (3, 0, 1, 2)) + pack("B4i", (4, 0, 1, 2, 3))
        parts.insert(faces == "after", (["element face 2", "property list uchar int vertex_indices"], data))
    head = [
        "ply",
        f"format {form} 1.0",
        "comment Brücke",
        *(line for own, _ in parts for line in own),
        "end_header",
        "",
    ]
    path.write_bytes(newline.join(head).encode() + b"".join(data for _, data in parts))
    return path


def cartesian(xyz, **fields):
    return dict(zip(("cartesianX", "cartesianY", "cartesianZ"), xyz.T, strict=True)) | fields


def e57(path, *scans, crs=""):
    """Each scan is its fields, and its numbers by their path, such as "pose/rotation/w"."""
    file = libe57.ImageFile(str(path), "w")
    file.extensionsAdd("", libe57.E57_V1_0_URI)
    file.root().set("coordinateMetadata", libe57.StringNode(file, crs))
    listed = libe57.VectorNode(file, True)
    file.root().set("data3D", listed)
    for fields, numbers in scans:
        scan, prototype = libe57.StructureNode(file), libe57.StructureNode(file)
        listed.append(scan)
        for place, number in numbers.items():
            node, (*folders, name) = scan, place.split("/")
            for folder in folders:
                if not node.isDefined(folder):
                    node.set(folder, libe57.StructureNode(file))
                node = node[folder]
            node.set(name, libe57.FloatNode(file, float(number)))
        arrays = {name: np.array(values, float) for name, values in fields.items()}
        buffers = libe57.VectorSourceDestBuffer()
        for name, array in arrays.items():
            prototype.set(name, libe57.FloatNode(file, 0.0))
            buffers.append(libe57.SourceDestBuffer(file, name, array, len(array), True, True))
        points = libe57.CompressedVectorNode(file, prototype, libe57.VectorNode(file, True))
        scan.set("points", points)
        writer = points.writer(buffers)
        writer.write(len(array))
        writer.close()
    file.close()
    return path


def moved(xyz, source, target):
    return np.column_stack(pyproj.Transformer.from_crs(source, target, always_xy=True).transform(*xyz.T))


def in_source(scan):
    return scan.frame.to_source(scan.read().xyz)
