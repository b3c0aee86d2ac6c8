"""Reading the elements of any IFC model as meshes on the map, with the line that stations follow."""

from __future__ import annotations

import math
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ifcopenshell
import ifcopenshell.geom
import numpy as np
import shapely
from ifcopenshell.util.unit import calculate_unit_scale
from pyproj import CRS
from shapely.ops import substring

from infra_gis.errors import InputError
from infra_gis.geometry.rigid import move
from infra_gis.geometry.solids import long_axis
from infra_gis.io.crs import parse_crs
from infra_gis.io.files import naming
from infra_gis.io.ifc_alignment import alignments_in
from infra_gis.io.ifc_alignment_frame import Entity, read_placement
from infra_gis.io.ifc_defects import is_defect
from infra_gis.io.ifc_text import IfcText
from infra_gis.model.alignment import Alignment
from infra_gis.model.bridge import Mesh
from infra_gis.model.elements import Element, Structure
from infra_gis.model.frame import FARTHEST, Floats, Frame
from infra_gis.model.road import STEP_M, Road
from infra_gis.model.stationing import Stationing

NO_SURFACE = (
    "IfcFeatureElement",
    "IfcVirtualElement",
    "IfcReinforcingElement",
    "IfcGeographicElement",
    "IfcGeotechnicalElement",
    "IfcEarthworksElement",
)
"""Classes that are holes, ground or cast into concrete, and so show no surface of the structure."""

CHORD_M = 0.002
"""How far a mesh may stray from a curved face: a tenth of the usual tolerance for building."""

BESIDE_M = 50.0
"""An alignment that passes no nearer than this to a structure is another road's."""

_MESHING = threading.Lock()


def read_elements(path: str | os.PathLike[str], crs: str | None = None) -> Structure:
    """Read a model in IFC2X3, IFC4 or IFC4X3. ``crs`` is that of a model that states none."""
    return open_structure(Path(path), crs)[1]


def open_structure(path: Path, crs: str | None) -> tuple[IfcText, Structure]:
    given = None if crs is None else parse_crs(crs)
    try:
        with naming(path):
            text = IfcText.read(path)
            return text, _structure(path, text, given)
    except (AttributeError, TypeError, ValueError, IndexError, RuntimeError) as error:
        raise InputError(f"{path}: it lacks a value that IFC requires of a model; export it again") from error


def _structure(path: Path, text: IfcText, given: CRS | None) -> Structure:
    model = text.model
    products = [
        each
        for each in sorted(model.by_type("IfcElement"), key=lambda each: each.id())
        if each.Representation and not is_defect(each) and not any(map(each.is_a, NO_SURFACE))
    ]
    with _MESHING, _without_stdout():
        meshes = dict(_meshes(products))
    if not meshes or not model.by_type("IfcProject"):
        raise InputError("it holds no project with a solid element; export the model with its 3D geometry")
    first = next(iter(meshes.values())).points[0]
    scale = calculate_unit_scale(model)
    placement = read_placement(model, None, tuple(first[:2] / scale), given)
    cos, sin = math.cos(placement.rotation), math.sin(placement.rotation)
    to_frame = np.eye(4)
    to_frame[:3] = np.c_[
        np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) * placement.unit, placement.shift
    ]

    uses = Counter((each.Name or "").strip().casefold() for each in meshes)
    elements = []
    for product, mesh in meshes.items():
        name = (product.Name or "").strip()
        name = (
            name if name and uses[name.casefold()] == 1 else f"{name or product.is_a()} ({product.GlobalId})"
        )
        placed = Mesh(move(to_frame, mesh.points / scale), mesh.triangles)
        elements.append(Element(product.GlobalId, name, product.is_a(), placed, product.id()))
    notes = [note.replace("The alignment", "The model") for note in placement.notes]
    if lost := [each.Name or each.GlobalId for each in products if each not in meshes]:
        notes.append(f"{len(lost)} of the model's elements have no usable body, such as {lost[0]}.")
    if model.schema == "IFC4X3" and model.by_type("IfcSectionedSolidHorizontal"):
        notes.append(
            "Readers mesh an IfcSectionedSolidHorizontal differently: check its shape in the 3D view."
        )

    xy = np.concatenate([element.mesh.points[:, :2] for element in elements])
    along = _alignment(text, given, placement.frame, xy, notes)
    if not along:
        notes.append(
            "The model has no usable alignment, so stations run along its long axis, from 0 at its western "
            "or southern end."
        )
    axis, stationing = along or (long_axis(xy), Stationing())
    name = next((each.Name for each in model.by_type("IfcProject") if each.Name), path.stem)
    to_model = np.linalg.inv(to_frame)
    return Structure(
        name, placement.frame, tuple(elements), axis, stationing, bool(along), to_model, (*notes,)
    )


@contextmanager
def _without_stdout() -> Iterator[None]:
    """IfcOpenShell's mesher prints remarks on sweeps past Python, which would spoil a summary in JSON."""
    saved = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def _kernel(product: Entity) -> ifcopenshell.geom.main.GEOMETRY_LIBRARY:
    """CGAL reads flat faces twenty times as fast, but draws every circle with the same few sides."""
    items = [item for shape in product.Representation.Representations for item in shape.Items]
    flat = all(item.is_a("IfcTessellatedFaceSet") or item.is_a("IfcFacetedBrep") for item in items)
    return "hybrid-cgal-simple-opencascade" if flat and not product.HasOpenings else "opencascade"


def _meshes(products: list[Entity]) -> Iterator[tuple[Entity, Mesh]]:
    """In metres along the model's axes, with their faces turned outward."""
    settings = ifcopenshell.geom.settings()
    settings.set("use-world-coords", True)
    settings.set("mesher-linear-deflection", CHORD_M)
    for product in products:
        try:
            shape: Entity = ifcopenshell.geom.create_shape(
                settings, product, geometry_library=_kernel(product)
            )
        except RuntimeError:
            continue
        mesh = Mesh(np.reshape(shape.geometry.verts, (-1, 3)), np.reshape(shape.geometry.faces, (-1, 3)))
        if len(mesh.triangles) and np.abs(mesh.points).max() < FARTHEST and mesh.area > 0:
            yield product, mesh if mesh.volume >= 0 else Mesh(mesh.points, mesh.triangles[:, ::-1])


def _alignment(
    text: IfcText, given: CRS | None, frame: Frame, xy: Floats, notes: list[str]
) -> tuple[Road, Stationing] | None:
    """Of the model's alignments, the one that its points lie nearest to."""
    if text.model.schema != "IFC4X3":
        return None
    try:
        alignments = [each.read(each.names[0] or "Alignment", given) for each in alignments_in(text)]
    except InputError as error:
        notes.append(f"The model's alignment is not used: {error}.")
        return None
    roads = [_road(each, frame) for each in alignments]
    some = shapely.points(xy[:: len(xy) // 200 + 1])
    gaps = [shapely.distance(some, road.centre) for road in roads]
    best = int(np.argmin([each.mean() for each in gaps])) if roads else 0
    if not roads or gaps[best].min() > BESIDE_M:
        return None
    if roads[1:]:
        notes.append(f"Stations follow the nearest of the model's alignments, {alignments[best].name}.")
    along = roads[best].locate(xy)[0]
    start, end = np.clip([along.min() - BESIDE_M, along.max() + BESIDE_M], 0, roads[best].end_m).tolist()
    stretch = Road(roads[best].id, substring(roads[best].centre, start, end), start_m=start)
    return stretch, alignments[best].stationing


def _road(alignment: Alignment, frame: Frame) -> Road:
    steps = np.linspace(0, alignment.length, int(alignment.length / STEP_M) + 2)
    xy = alignment.position(np.union1d(steps, alignment.plan.breaks))
    return Road(alignment.name, shapely.LineString(frame.from_source(alignment.frame.to_source(xy))))
