"""Bridges, users' own IFC files and surveys with known answers, for the tests and benchmarks/condition.py."""

import datetime

import ifcopenshell
import ifcopenshell.api as api
import numpy as np
import shapely
from bridge_checks import PARAMETERS, bridge_of
from pyproj import CRS

from infra_gis.geometry.sweep import sweep
from infra_gis.geometry.templates import build_shape
from infra_gis.io.ifc import write_ifc
from infra_gis.model.frame import Frame
from infra_gis.model.survey import Coverage, Distress, Survey

FOOT = 0.3048
UTM = Frame(CRS("EPSG:25832"), "EPSG:7837", (500_000.0, 5_400_000.0, 0.0))
DAY = datetime.date(2025, 5, 1)
KINDS = ("crack", "spalling", "exposed_rebar", "rust")

BOXES = {
    "Deck": ("IfcSlab", (0, -10, -1), (100, 10, 0)),
    "Girder 1": ("IfcBeam", (0, 4, -4), (100, 6, -1)),
    "Girder 2": ("IfcBeam", (0, -6, -4), (100, -4, -1)),
    "Parapet": ("IfcWall", (0, 9, 0), (100, 10, 3)),
    "Column": ("IfcColumn", (49, 4, -20), (51, 6, -4)),
}
"""A user's bridge, in feet: each element's class and two corners."""


def own_ifc(path, template, alignment, *supports, **fields):
    bridge = bridge_of(template, alignment, *supports, **fields)
    write_ifc(path, bridge, sweep(bridge))
    return path


def users_ifc(path, schema="IFC4", unit="METRE", turn=None, header=None):
    """BOXES as extrusions. With `turn`, in degrees, the origin lies at UTM's, 100 m up."""
    model = ifcopenshell.file(schema=schema)

    def run(action, **settings):
        return api.run(action, model, **settings)

    if schema == "IFC2X3":
        person, firm = run("owner.add_person"), run("owner.add_organisation")
        run("owner.add_person_and_organisation", person=person, organisation=firm)
        run("owner.add_application")
    project = run("root.create_entity", ifc_class="IfcProject", name="Mill Lane")
    length = (
        run("unit.add_conversion_based_unit", name="foot")
        if unit == "foot"
        else run("unit.add_si_unit", unit_type="LENGTHUNIT", prefix="MILLI" if unit == "mm" else None)
    )
    run("unit.assign_unit", units=[length])
    whole = run("context.add_context", context_type="Model")
    body = run(
        "context.add_context",
        context_type="Model",
        context_identifier="Body",
        target_view="MODEL_VIEW",
        parent=whole,
    )
    site = run("root.create_entity", ifc_class="IfcSite", name="Site")
    run("aggregate.assign_object", products=[site], relating_object=project)
    for name, (kind, low, high) in BOXES.items():
        element, matrix = run("root.create_entity", ifc_class=kind, name=name), np.eye(4)
        matrix[:3, 3], (x, y, z) = np.multiply(low, FOOT), (np.subtract(high, low) * FOOT).tolist()
        shape = run("geometry.add_wall_representation", context=body, length=x, thickness=y, height=z)
        run("geometry.assign_representation", product=element, representation=shape)
        run("spatial.assign_container", products=[element], relating_structure=site)
        run("geometry.edit_object_placement", product=element, matrix=matrix)
    if turn is not None:
        values = {"Eastings": UTM.origin[0], "Northings": UTM.origin[1], "OrthogonalHeight": 100.0}
        values |= {
            "XAxisAbscissa": np.cos(np.radians(turn)).item(),
            "XAxisOrdinate": np.sin(np.radians(turn)).item(),
        }
        values["Scale"] = {"METRE": 1.0, "mm": 0.001, "foot": FOOT}[unit]
        crs = {"Name": "EPSG:25832", "VerticalDatum": "EPSG:7837"}
        if schema == "IFC2X3":
            for name, properties in (("ePSet_MapConversion", values), ("ePSet_ProjectedCRS", crs)):
                run(
                    "pset.edit_pset",
                    pset=run("pset.add_pset", product=site, name=name),
                    properties=properties,
                )
        else:
            metre = model.create_entity("IfcSIUnit", UnitType="LENGTHUNIT", Name="METRE")
            target = model.create_entity("IfcProjectedCRS", MapUnit=metre, **crs)
            model.create_entity("IfcMapConversion", whole, target, **values)
    text = model.to_string().replace("DATA;", "DATA;\n/* the user's; #1=remark */")
    path.write_text(text.replace(f"'{model.schema_identifier}'", f"'{header or model.schema_identifier}'"))
    return path


def in_feet(points, turn=None):
    """Points of BOXES in the metres of the frame that `users_ifc` puts them in."""
    points = np.array(points, float) * FOOT
    if turn is not None:
        flat = (points[:, :2] @ [1, 1j]) * np.exp(1j * np.radians(turn))
        points[:, :2] = np.c_[flat.real, flat.imag]
        points[:, 2:] += 100
    return points


def crack(points, width_mm, error_mm=0.005, **fields):
    length = float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())
    sizes = {"length_m": length, "width_m": width_mm / 1e3, "width_error_m": error_mm / 1e3}
    return Distress("crack", shapely.LineString(points), **sizes, **fields)


def patch(kind, corners, **fields):
    """A rectangle, from its four corners."""
    width, length = sorted(np.linalg.norm(np.diff(corners[:3], axis=0), axis=1).tolist())
    return Distress(
        kind, shapely.Polygon(corners), length_m=length, width_m=width, area_m2=length * width, **fields
    )


def survey_of(distresses, seen=None, frame=None, pixel=0.0002, kinds=KINDS, day=DAY, **fields):
    """Imagery of the polygon with the corners `seen`."""
    coverage = [] if seen is None else [Coverage(shapely.Polygon(seen), source="deck.tif")]
    facts = {"pixel_size_m": {"deck.tif": pixel}}
    return Survey(
        frame or Frame(), "test", distresses, coverage, kinds, surveyed_on=day, facts=facts, **fields
    )


def scan_of(template, supports, seed=0, density=600, noise=0.003, **changes):
    """Points on the outside of a bridge whose parameters differ by `changes`: distance, right and up.

    They come from the section itself, and not from the model's meshes. Also the section's outward normals.
    """
    random = np.random.default_rng(seed)
    values = PARAMETERS[template] | {
        name: PARAMETERS[template][name] + change for name, change in changes.items()
    }
    parts = shapely.get_parts(build_shape(template, values).outline)
    rings = [np.array(shapely.orient_polygons(part).exterior.coords) for part in parts]
    starts, steps = (
        np.concatenate([ring[:-1] for ring in rings]),
        np.concatenate([np.diff(ring, axis=0) for ring in rings]),
    )
    lengths = np.hypot(*steps.T)
    count = int(density * lengths.sum() * (supports[-1] - supports[0]))
    side = random.choice(len(steps), count, p=lengths / lengths.sum())
    normals = steps[side, ::-1] * (1, -1) / lengths[side, None]
    across = (
        starts[side] + random.random((count, 1)) * steps[side] + random.normal(0, noise, (count, 1)) * normals
    )
    return np.c_[random.uniform(supports[0], supports[-1], count), across], normals


def slab_of(low, high, seed=0, density=600):
    """Points on the six faces of a box in distance, right and up."""
    random, size = np.random.default_rng(seed), np.subtract(high, low)
    areas = size.prod() / size
    points = random.uniform(low, high, (int(2 * density * areas.sum()), 3))
    axis = random.choice(3, len(points), p=areas / areas.sum())
    points[np.arange(len(points)), axis] = np.array([low, high])[random.integers(2, size=len(points)), axis]
    return points


def on_the_map(alignment, points):
    """From distance, right and up to the alignment's frame."""
    along, right, up = points.T
    heading = alignment.heading(along)
    xy = alignment.position(along) + right[:, None] * np.c_[np.sin(heading), -np.cos(heading)]
    return np.c_[xy, alignment.elevation(along) + up]
