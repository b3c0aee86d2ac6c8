"""Sample bridges and independent readers, for the bridge tests and benchmarks/ifc.py."""

import json
import shutil
import subprocess
from functools import cache
from pathlib import Path

import ifcopenshell
import ifcopenshell.geom
import ifcopenshell.validate
import numpy as np
import pytest
import shapely
from ifcopenshell.util.geolocation import get_helmert_transformation_parameters, xyz2enh
from ifctester import ids
from scipy.spatial import KDTree

from infra_gis.geometry.templates import build_shape, profile_of
from infra_gis.model.alignment import Alignment
from infra_gis.model.bridge import Bridge, PlacedSection, Support
from infra_gis.model.frame import Frame
from infra_gis.model.plan import Plan, PlanSegment
from infra_gis.model.profile import Profile, Pvi
from infra_gis.model.section import Section

WEB_IFC = Path(__file__).parent / "web_ifc"
IDS = Path(__file__).parents[1] / "schemas" / "bridge.ids"

_WINGS = {"cantilever_left": 1.5, "cantilever_right": 2.0, "flange_thickness": 0.2}
_BAYS = {"girders": 2, "girder_spacing": 5.0, "slab_thickness": 0.25}
_FALL = {"crossfall_left": 2.5, "crossfall_right": 1.5, "crown_offset": 0.4}
_BULB = {"bottom_flange_width": 0.7, "bottom_flange_thickness": 0.15, "bottom_flange_taper": 0.1}
_TOP = {"top_flange_width": 1.0, "top_flange_thickness": 0.1, "top_flange_taper": 0.08}
_CELL = {"web_width": 0.3, "top_slab_thickness": 0.25, "bottom_slab_thickness": 0.2}
PARAMETERS = {
    "slab": {"depth": 0.6, "bottom_width": 8.0},
    "t": {"depth": 1.0, "web_width": 0.5, **_WINGS, **_BAYS},
    "tapered_t": {
        "depth": 1.4,
        "web_width": 2,
        "web_taper": 0.3,
        "flange_root_thickness": 0.4,
        **_WINGS,
        **_FALL,
    },
    "bulb_t": {"depth": 1.5, "web_width": 0.2, **_BULB, **_WINGS, **_BAYS, **_FALL},
    "i_girder": {"depth": 1.5, "web_width": 0.2, **_BULB, **_WINGS},
    "i_girder_deck": {"depth": 1.8, "web_width": 0.2, **_BULB, **_TOP, **_WINGS, **_BAYS, **_FALL},
    "box": {"depth": 2.4, "bottom_width": 5.0, "web_taper": 0.6, **_CELL, **_WINGS, **_FALL},
    "multi_cell_box": {"cells": 2, "depth": 2.0, "bottom_width": 8.0, **_CELL},
    "u_girder": {"depth": 1.5, "bottom_width": 3.0, "web_width": 0.3, "bottom_slab_thickness": 0.3},
    "u_girder_deck": {"depth": 1.8, "bottom_width": 1.5, "web_taper": 0.3, **_CELL, **_WINGS, **_BAYS},
    "voided_slab": {
        "voids": 3,
        "depth": 1.1,
        "bottom_width": 5,
        "void_width": 0.6,
        "void_cover": 0.2,
        "void_spacing": 1.3,
    },
    "box_beams": {"girders": 3, "girder_width": 1.2, "depth": 0.9, **_CELL, **_FALL},
    "steel_girder_deck": {
        "depth": 2.0,
        "web_width": 0.02,
        "top_flange_width": 0.5,
        "top_flange_thickness": 0.04,
        "bottom_flange_width": 0.7,
        "bottom_flange_thickness": 0.05,
        **_WINGS,
        **_BAYS,
        **_FALL,
    },
    "steel_box_deck": {
        "depth": 2.0,
        "bottom_width": 2.0,
        "web_taper": 0.4,
        "web_width": 0.02,
        "top_slab_thickness": 0.25,
        "bottom_slab_thickness": 0.03,
        **_WINGS,
        **_BAYS,
    },
}

HILL = Profile.through([Pvi(0, 10), Pvi(50, 12, 30, 30), Pvi(100, 11)])


def curve(radius=120.0, frame=None, profile=HILL):
    """100 m of an arc to the left, over a hill. Its centre is at (0, radius)."""
    return Alignment(
        "Arc", frame or Frame(), Plan((PlanSegment(0, 0, 0, 100, 1 / radius, 1 / radius),)), profile
    )


def bridge_of(shape, alignment, *supports, **fields):
    """A bridge of a template's sample or a Shape, on supports given as distances or (distance, skew)."""
    shape = build_shape(shape, PARAMETERS[shape]) if isinstance(shape, str) else shape
    placed = PlacedSection(0.0, Section("a.png", 1, (0, 0, 1, 1), (0, 0), shape, shape), shape)
    ends = tuple(Support(*np.atleast_1d(support).astype(float).tolist()) for support in supports)
    fields = {"sections": (placed,), "assumptions": {"orientation": "Square."}} | fields
    return Bridge("Test", "test", alignment, ends, **fields)


def pappus(bridge):
    """The volume of a constant section between square ends: its area times its centroid's path in plan."""
    outline, alignment = bridge.sections[0].shape.outline, bridge.alignment
    right = outline.centroid.x * (-1 if bridge.mirror else 1) + bridge.offset[0]
    turn = alignment.heading(bridge.end, before=True)[0] - alignment.heading(bridge.start)[0]
    return outline.area * (bridge.end - bridge.start + right * turn)


def volume(corners):
    """Of triangles (n, 3, 3)."""
    return np.linalg.det(corners - corners.mean(axis=(0, 1))).sum() / 6


def in_section(alignment, points):
    """For points (n, 3): the distance along the alignment, metres to its right, and metres above it."""
    first, last = alignment.profile_range
    samples = np.linspace(first, last, int(last - first) + 2)
    along = samples[KDTree(alignment.position(samples)).query(points[:, :2])[1]]
    for _ in range(8):
        gap = (points[:, :2] - alignment.position(along)) @ [1, 1j] * np.exp(-1j * alignment.heading(along))
        along = (along + gap.real).clip(first, last)
    return along, -gap.imag, points[:, 2] - alignment.elevation(along)


def probes(corners):
    """The corners of triangles (n, 3, 3) and the middles of their edges, where flat faces stray most."""
    return np.unique(np.r_[corners, (corners + np.roll(corners, 1, axis=1)) / 2].reshape(-1, 3), axis=0)


def position_error(bridge, points):
    """How far points (n, 3) lie from the true faces of a constant section between square supports."""
    along, right, up = in_section(bridge.alignment, points)
    spots = shapely.points((right - bridge.offset[0]) * (-1 if bridge.mirror else 1), up - bridge.offset[1])
    shape = bridge.sections[0].shape
    faces = shapely.MultiLineString(
        [[*ring, ring[0]] for part in profile_of(shape).parts for ring in part.rings]
    )
    to_support = np.min([abs(along - support.distance) for support in bridge.supports], axis=0)
    to_cap = np.hypot(to_support, shapely.distance(spots, shape.outline))
    overrun = max(abs(along.min() - bridge.start), abs(along.max() - bridge.end))
    return max(np.minimum(shapely.distance(spots, faces), to_cap).max(), overrun)


def need(tool, *paths):
    """Skip the test without an outside tool."""
    if not (shutil.which(tool) and all(path.exists() for path in paths)):
        pytest.skip(f"needs {' and '.join(map(str, (tool, *paths)))}")


def read_with_ifcopenshell(path):
    """Each element's triangles (n, 3, 3) by name."""
    model, settings, meshes = ifcopenshell.open(path), ifcopenshell.geom.settings(), {}
    settings.set("use-world-coords", True)
    for element in model.by_type("IfcElement"):
        shape = ifcopenshell.geom.create_shape(settings, element)
        points = np.reshape(shape.geometry.verts, (-1, 3))
        meshes[element.Name] = points[np.reshape(shape.geometry.faces, (-1, 3))]
    return meshes


def read_with_web_ifc(path):
    """Each element's triangles (n, 3, 3) by name."""
    need("node", WEB_IFC / "node_modules" / "web-ifc")
    run = subprocess.run(["node", WEB_IFC / "measure.mjs", path], capture_output=True, check=True)
    return {name: np.reshape(corners, (-1, 3, 3)) for name, corners in json.loads(run.stdout).items()}


def in_frame(path, frame, points):
    """A model's points (n, 3), through its map conversion and the source's coordinates, in the frame."""
    if frame.crs is None:
        return frame.from_source(points / [frame.horizontal_unit, frame.horizontal_unit, frame.vertical_unit])
    east, north, height = xyz2enh(*points.T, *get_helmert_transformation_parameters(ifcopenshell.open(path)))
    height = height * frame.crs.axis_info[0].unit_conversion_factor / frame.vertical_unit
    return frame.from_source(np.c_[east, north, height])


@cache
def _requirements():
    return ids.open(str(IDS), validate=True)


def faults(path):
    """What the schema, its EXPRESS rules and the project's IDS find wrong with a file."""
    model, logger = ifcopenshell.open(path), ifcopenshell.validate.json_logger()
    ifcopenshell.validate.validate(model, logger, express_rules=True)
    _requirements().validate(model)
    failed = [
        specification.name for specification in _requirements().specifications if not specification.status
    ]
    return [statement["message"] for statement in logger.statements] + failed
