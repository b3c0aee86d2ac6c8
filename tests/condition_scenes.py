"""Bridges, users' own IFC files and surveys with known answers, for the tests and benchmarks/condition.py."""

import datetime

import ifcopenshell
import ifcopenshell.api as api
import numpy as np
import shapely
from bridge_checks import bridge_of
from pyproj import CRS

from infra_gis.geometry.sweep import sweep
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
