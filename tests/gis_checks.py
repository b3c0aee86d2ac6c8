"""Checks of a GeoPackage by real QGIS and by GDAL's validator, both under the system's Python."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyogrio.raw
import pyproj
import pytest
import shapely
from PIL import Image
from pyproj.crs import ProjectedCRS
from pyproj.crs.coordinate_operation import LambertAzimuthalEqualAreaConversion

from infra_gis.io.geopackage_schema import DISTRESS_LAYERS, LAYERS
from infra_gis.io.qgis_styles import COLOURS, OTHER_COLOUR
from infra_gis.model.survey import KINDS

PYTHON = "/usr/bin/python3"
PACKAGES = Path("/usr/lib/python3/dist-packages")
SIZE = 700
"""Pixels along each side of a picture."""

REACH = 7
"""Pixels that the largest symbol extends beyond its geometry, at 96 dpi."""


def _system_python(package, *arguments, home=None, request=None):
    if not (PACKAGES / package).is_dir():
        pytest.skip("needs Debian's python3-qgis, qgis-providers and python3-gdal")
    # A clean environment: OpenCV and rasterio point Qt, GDAL and PROJ at their own copies.
    environment = {"PATH": os.defpath, "LANG": "C.UTF-8", "QT_QPA_PLATFORM": "offscreen"}
    environment["OGR_SQLITE_SYNCHRONOUS"] = "OFF"
    environment |= dict.fromkeys(["HOME", "XDG_RUNTIME_DIR"], str(home)) if home else {}
    command = [PYTHON, *map(str, arguments)]
    run = subprocess.run(command, input=request, env=environment, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    return run


def validate(path):
    """GDAL's validator passes the file, with its extra checks, and with warnings as errors."""
    module = "osgeo_utils.samples.validate_gpkg"
    _system_python("osgeo_utils", "-m", module, "--extra", "--warning-as-error", path)


@dataclass
class Map:
    """What QGIS drew: RGB pictures by layer name and as ``"all"``, and their edges in the map's CRS."""

    pictures: dict
    extent: list
    own_crs: pyproj.CRS | None
    crs: pyproj.CRS | None

    def pixels(self, points, crs=None):
        """Columns and rows of points (n, 2) in ``crs``, or in the file's CRS. QGIS has no part in this."""
        x, y = np.reshape(points, (-1, 2)).T
        if (crs or self.own_crs) != self.crs:
            transformer = pyproj.Transformer.from_crs(crs or self.own_crs, self.crs, always_xy=True)
            x, y = transformer.transform(x.tolist(), y.tolist())
        west, south, east, north = self.extent
        return np.c_[np.subtract(x, west) / (east - west), np.subtract(north, y) / (north - south)] * SIZE

    def shows(self, kind, points, *, crs=None, layer="all", within=2):
        """Whether the kind's colour lies within so many pixels of any of the points."""
        colour = list(bytes.fromhex(COLOURS.get(kind, OTHER_COLOUR)[1:]))
        for column, row in np.floor(self.pixels(points, crs)).astype(int):
            rows, columns = (slice(max(at - within, 0), max(at + within + 1, 0)) for at in (row, column))
            if (np.abs(self.pictures[layer][rows, columns].astype(int) - colour).max(axis=-1) < 24).any():
                return True
        return False


@dataclass
class View:
    """What QGIS made of a file: each layer's state, each map, and what it logged or GDAL warned of."""

    layers: dict
    maps: list
    messages: list


def open_in_qgis(path, *, maps=(), edits=None):
    """Open every layer, apply and save ``edits``, and draw a map in each CRS. None is the file's own.

    ``edits`` is ``{layer: {"set": {id: {field: value}}, "delete": [id], "add": [(kind, wkt)]}}``.
    The field ``geometry`` takes WKT, and an added feature may end with a dict of values.
    """
    own = file_crs(path)
    systems = [crs and pyproj.CRS(crs) for crs in maps]
    with tempfile.TemporaryDirectory() as folder:
        request = {"path": str(Path(path).resolve()), "folder": folder, "size": SIZE, "edits": edits or {}}
        request["maps"] = [crs and crs.to_wkt() for crs in systems]
        script = Path(__file__).with_name("qgis_script.py")
        run = _system_python("qgis", "-I", script, home=folder, request=json.dumps(request))
        reply = json.loads(Path(folder, "reply.json").read_text())
        drawn = []
        for index, (crs, extent) in enumerate(zip(systems, reply["extents"], strict=True)):
            files = Path(folder).glob(f"{index}.*.png")
            pictures = {file.suffixes[0][1:]: np.array(Image.open(file).convert("RGB")) for file in files}
            drawn.append(Map(pictures, extent, own, crs or own))
    warnings = [line for line in run.stderr.splitlines() if line.startswith(("Warning ", "ERROR "))]
    return View(reply["layers"], drawn, reply["messages"] + warnings)


def file_crs(path):
    stated = pyogrio.read_info(path, layer="surveyed")["crs"]
    return stated and pyproj.CRS(stated)


def _corner(path):
    infos = (pyogrio.read_info(path, layer=layer.name) for layer in LAYERS if layer.geometry)
    return next(info["total_bounds"][:2] for info in infos if info["features"])


def other_crs(path):
    """A projection that is turned against the file's. It shares the datum, so no grid file has a say."""
    own = file_crs(path)
    if own is None or own.geodetic_crs is None:
        return None
    to_degrees = pyproj.Transformer.from_crs(own, "EPSG:4326", always_xy=True)
    longitude, latitude = to_degrees.transform(*_corner(path))
    centre = LambertAzimuthalEqualAreaConversion(round(latitude * 0.9), (round(longitude) + 200) % 360 - 180)
    return ProjectedCRS(centre, geodetic_crs=own.geodetic_crs)


def check_in_qgis(path, *, maps=None, picture=None):
    """QGIS opens the file cleanly, applies its styles and aliases, and draws each distress in its place.

    The maps are in the file's CRS and, where it has one, reprojected. The first is saved as ``picture``.
    Returns the View, whose ``maps[0].shows(kind, points)`` compares a map with a known answer.
    """
    view = open_in_qgis(path, maps=maps or [None, *filter(None, [other_crs(path)])])
    if picture:
        Image.fromarray(view.maps[0].pictures["all"]).save(picture)
    own = file_crs(path)
    # QGIS remarks on a datum's grid file that is not installed, and on coordinates with no CRS.
    harmless = "Using non-preferred coordinate operation" if own else "Cannot create transform"
    faults = [message for message in view.messages if harmless not in message]
    assert not faults, faults
    for layer in LAYERS:
        seen = view.layers[layer.name]
        assert seen["valid"], layer.name
        assert seen["count"] == pyogrio.read_info(path, layer=layer.name)["features"]
        assert seen["aliases"] == {"fid": ""} | {field.name: field.alias for field in layer.fields}
        if layer.geometry and own:
            # Two releases of PROJ may word one CRS differently, so compare what it does to a point.
            corner = _corner(path)
            moved = pyproj.Transformer.from_crs(own, seen["crs"], always_xy=True).transform(*corner)
            assert np.allclose(moved, corner, rtol=1e-9, atol=1e-9), seen["crs"]
        elif layer.geometry:
            assert not seen["crs"] or pyproj.CRS(seen["crs"]).is_engineering, seen["crs"]
    for layer in DISTRESS_LAYERS:
        _, _, wkb, (kinds,) = pyogrio.raw.read(path, layer=layer.name, columns=["kind"])
        legend = {kind: [KINDS[kind], COLOURS[kind]] for kind in kinds if kind in KINDS}
        assert view.layers[layer.name]["legend"] == legend | {"": ["Other", OTHER_COLOUR]}
        for drawn in view.maps:
            _check_drawn(drawn, layer.name, kinds, shapely.from_wkb(wkb))
    return view


def _check_drawn(drawn, layer, kinds, shapes):
    """Each feature shows in its colour, unless another kind lies over it, and nothing else is drawn."""
    on_page = shapely.transform(shapes, drawn.pixels) if len(shapes) else shapes
    tree = shapely.STRtree(on_page)
    for kind, shape, placed in zip(kinds, shapes, on_page, strict=True):
        if shape is not None:
            near = {kind, *kinds[tree.query(placed, "dwithin", REACH)]}
            vertices = shapely.get_coordinates(shape)
            assert any(drawn.shows(one, vertices, layer=layer) for one in near), f"{kind} is not at {shape}"
    rows, columns = np.nonzero((drawn.pictures[layer] < 255).any(axis=-1))
    inked = shapely.points(columns + 0.5, rows + 0.5)[:: len(rows) // 2000 + 1]
    _, distances = tree.query_nearest(inked, return_distance=True, all_matches=False)
    assert len(distances) == len(inked) and (distances <= REACH).all(), f"{layer} is drawn out of place"
