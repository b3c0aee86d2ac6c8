"""Small alignment files with answers that can be derived by hand."""

import json
import math

import ifcopenshell
import ifcopenshell.api.context
import ifcopenshell.api.root
import ifcopenshell.api.unit
import pyogrio.raw
import shapely
from scipy.special import fresnel

EAST, NORTH = 500_000.0, 5_400_000.0
US_FOOT = 1200 / 3937


def point(tag, x, y):
    return f"<{tag}>{NORTH + y} {EAST + x}</{tag}>"


def clothoid_end(length, radius):
    """Where a clothoid that leaves the origin along +x ends, from the Fresnel integrals."""
    scale = math.sqrt(math.pi * length * radius)
    sine, cosine = fresnel(length / scale)
    return float(scale * cosine), float(scale * sine)


LINE = f"<Line>{point('Start', 0, 0)}{point('End', 100, 0)}</Line>"
QUARTER_LEFT = (
    f'<Curve rot="ccw" radius="50" length="{25 * math.pi}">'
    f"{point('Start', 100, 0)}{point('Center', 100, 50)}{point('End', 150, 50)}</Curve>"
)


def profile(body, name="Design"):
    return f'<Profile><ProfAlign name="{name}">{body}</ProfAlign></Profile>'


def alignment(plan=LINE, extra="", name="Road", start=0):
    return f'<Alignment name="{name}" staStart="{start}"><CoordGeom>{plan}</CoordGeom>{extra}</Alignment>'


def landxml(
    folder, *alignments, unit="meter", head="", namespace="http://www.landxml.org/schema/LandXML-1.2"
):
    path = folder / "road.xml"
    path.write_text(
        f'<LandXML xmlns="{namespace}"><Units><Metric linearUnit="{unit}" directionUnit="grads"/></Units>'
        f"{head}<Alignments>{''.join(alignments or [alignment()])}</Alignments></LandXML>",
        encoding="utf-8",
    )
    return path


def geojson(folder, *lines, names=None):
    features = [
        {
            "type": "Feature",
            "properties": {"Name": name},
            "geometry": shapely.from_wkt(line).__geo_interface__,
        }
        for line, name in zip(lines, names or [None] * len(lines), strict=True)
    ]
    path = folder / "road.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def gis_file(path, line, crs, geometry_type="LineString"):
    pyogrio.raw.write(path, shapely.to_wkb([line]), [], [], geometry_type=geometry_type, crs=crs)
    return path


def ifc_project(prefix=None):
    model = ifcopenshell.file(schema="IFC4X3_ADD2")
    ifcopenshell.api.root.create_entity(model, "IfcProject", name="Test")
    length = ifcopenshell.api.unit.add_si_unit(model, "LENGTHUNIT", prefix)
    ifcopenshell.api.unit.assign_unit(
        model, [length, ifcopenshell.api.unit.add_si_unit(model, "PLANEANGLEUNIT")]
    )
    parent = ifcopenshell.api.context.add_context(model, "Model")
    ifcopenshell.api.context.add_context(model, "Model", "Axis", "MODEL_VIEW", parent=parent)
    return model
