import math
import re
from dataclasses import replace

import ifcopenshell.guid
import ifcopenshell.validate
import numpy as np
import pytest
from alignment_files import EAST, NORTH, US_FOOT, ifc_project
from ifcopenshell.api.alignment import evaluate_representation
from ifcopenshell.api.unit import add_conversion_based_unit, add_si_unit, assign_unit
from numpy.testing import assert_allclose

from infra_gis.errors import InputError
from infra_gis.io.alignments import read_alignment
from infra_gis.io.ifc_alignment_writer import add_alignment
from infra_gis.model.alignment import Alignment
from infra_gis.model.frame import Frame
from infra_gis.model.plan import Plan, PlanSegment
from infra_gis.model.profile import Profile, Pvi
from infra_gis.model.stationing import StationEquation, Stationing


def chain(*radii, kink=0.0):
    """60 m for each pair of radii, where 0 is straight."""
    segments, start, heading = [], (0.25, -0.5), 2.5
    for pair in radii:
        segments.append(PlanSegment(*start, heading, 60.0, *(1 / each if each else 0.0 for each in pair)))
        start, heading = segments[-1].end.tolist(), segments[-1].end_heading + kink
    return Plan(tuple(segments))


WINDING = Alignment(
    "Winding",
    Frame(),
    chain((0, 0), (0, 90), (90, 90), (90, 300), (300, -200), (-200, -200), (-200, 0), (500, 500.001)),
    Profile.through(
        [
            Pvi(-40, 100),
            Pvi(10, 104, 30, 30),
            Pvi(120, 99, radius=600),
            Pvi(200, 104, 20, 45),
            Pvi(300, 100),
            Pvi(400, 106, radius=400),
            Pvi(470, 103, 40, 40),
            Pvi(600, 110),
        ]
    ),
    Stationing(1000, (StationEquation(100, 1300), StationEquation(300, 9000, False)), US_FOOT),
)
KINKED = Alignment("Kinked", Frame(), chain((0, 0), (0, 0), (0, 0), kink=0.4))
SHORT_PROFILE = replace(KINKED, profile=Profile.through([Pvi(50, 5), Pvi(90, 7), Pvi(150, 6)]))


def model_of(alignment, prefix=None):
    model = ifc_project(prefix)
    add_alignment(model, alignment)
    return model


def read(tmp_path, model, edit=str, **options):
    path = tmp_path / "road.ifc"
    path.write_text(edit(model.to_string()))
    return read_alignment(path, **options)


def points(alignment, distances):
    heights = alignment.elevation(distances) if alignment.profile else np.zeros(len(distances))
    return alignment.frame.to_source(np.column_stack([alignment.position(distances), heights]))


def georeference(model, *values, crs="EPSG:25832", unit=None, kind="IfcMapConversion"):
    target = model.createIfcProjectedCRS(crs, VerticalDatum="DHHN2016", MapUnit=unit)
    model.create_entity(kind, model.by_type("IfcGeometricRepresentationContext")[0], target, *values)


def test_written_alignments_pass_the_schema_rules():
    model = model_of(WINDING)
    add_alignment(model, KINKED)
    log = ifcopenshell.validate.json_logger()
    ifcopenshell.validate.validate(model, log, express_rules=True)
    assert log.statements == []


@pytest.mark.parametrize("alignment", [WINDING, KINKED, SHORT_PROFILE, Alignment.straight(30)])
def test_both_readers_agree_with_what_was_written(tmp_path, alignment):
    model = model_of(alignment)
    distances = np.linspace(*alignment.profile_range or (0, alignment.length), 41)
    expected = points(alignment, distances)
    again = read(tmp_path, model)
    assert_allclose(points(again, distances), expected, atol=1e-5)
    for distance in distances:
        assert again.station_at(distance) == pytest.approx(
            alignment.station_at(distance) * alignment.station_unit
        )
    curve = model.by_type("IfcAlignment")[0].Representation.Representations[-1].Items[0]
    assert_allclose([evaluate_representation(curve, each)[3, :3] for each in distances], expected, atol=1e-3)


@pytest.mark.parametrize("schema", ["IFC4X3", "IFC4X3_ADD1", "IFC4X3_RC3"])
def test_earlier_headers(tmp_path, schema):
    assert read(tmp_path, model_of(KINKED), lambda text: text.replace("IFC4X3_ADD2", schema)).length == 180


def test_a_release_candidate_gives_its_start_station(tmp_path):
    def as_draft(text):
        text = text.replace("Pset_Stationing", "Other").replace("IFC4X3_ADD2", "IFC4X3_RC3")
        return re.sub(r"(IFCALIGNMENTHORIZONTAL\(.*)\);", r"\1,250.5);", text)

    assert read(tmp_path, model_of(KINKED), as_draft).station_at(10) == 260.5


def test_degrees_placement_and_map_conversion(tmp_path):
    model = model_of(Alignment.straight(100))
    assign_unit(model, [add_conversion_based_unit(model, "degree")])
    model.by_type("IfcAlignmentHorizontalSegment")[0].StartDirection = 90.0
    axes = model.by_type("IfcAlignment")[0].ObjectPlacement.RelativePlacement
    axes.Location.Coordinates, axes.RefDirection = (10.0, 0.0, 5.0), model.createIfcDirection((0.0, 1.0, 0.0))
    georeference(model, EAST, NORTH, 100.0, 0.0, 1.0, 0.9996)
    road = read(tmp_path, model)
    assert (road.frame.crs.to_epsg(), road.frame.height_system, road.length) == (25832, "DHHN2016", 100)
    # Three quarter turns point the line south; the conversion's alone turns the placement's offset north.
    expected = [[EAST, NORTH + 9.996, 104.998], [EAST, NORTH - 90 * 0.9996, 104.998]]
    assert_allclose(points(road, [0, 100]), expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("scale", [0.001, None, 1.0, 1000.0])
def test_millimetres_on_a_map_in_metres(tmp_path, scale):
    model = model_of(Alignment.straight(100_000).with_elevation(2000), "MILLI")
    georeference(model, EAST, NORTH, 100.0, None, None, scale, unit=add_si_unit(model, "LENGTHUNIT"))
    assert_allclose(points(read(tmp_path, model), [100]), [[EAST + 100, NORTH, 102]], atol=1e-6, rtol=0)


@pytest.mark.parametrize("per_metre", [1, 1000])
def test_an_offset_with_no_unit_is_read_in_the_one_that_fits_its_crs(tmp_path, per_metre):
    model = model_of(Alignment.straight(100_000).with_elevation(2000), "MILLI")
    georeference(model, EAST * per_metre, NORTH * per_metre, 100.0 * per_metre)
    road = read(tmp_path, model)
    assert_allclose(road.frame.to_source(road.position(100)), [[EAST + 100, NORTH]], atol=1e-6, rtol=0)
    assert_allclose(road.elevation(0), 102)


def test_a_model_in_millimetres_has_stations_and_levels_in_metres(tmp_path):
    stationing = Stationing(5000, (StationEquation(50_000, 200_000),))
    road = read(tmp_path, model_of(replace(Alignment.straight(100_000), stationing=stationing), "MILLI"))
    assert_allclose([road.distance_at(15), road.distance_at(210)], [10, 60])
    assert_allclose(road.with_elevation(12).elevation(0), 12)


def test_metres_on_a_map_in_feet(tmp_path):
    model = model_of(Alignment.straight(100 * US_FOOT).with_elevation(7 * US_FOOT))
    georeference(model, 300_000.0, 1_600_000.0, 0.0, None, None, 1 / US_FOOT, crs="EPSG:2965")
    road = read(tmp_path, model)
    assert_allclose(points(road, [road.length]), [[300_100, 1_600_000, 7]], atol=1e-6, rtol=0)


def test_a_child_alignment_uses_the_plan_of_its_parent(tmp_path):
    model = model_of(SHORT_PROFILE)
    parent, vertical = model.by_type("IfcAlignment")[0], model.by_type("IfcAlignmentVertical")[0]
    vertical.Nests[0].RelatedObjects = model.by_type("IfcAlignmentHorizontal")
    child = model.createIfcAlignment(ifcopenshell.guid.new(), Name="Child")
    model.createIfcRelNests(ifcopenshell.guid.new(), RelatingObject=child, RelatedObjects=[vertical])
    model.createIfcRelAggregates(ifcopenshell.guid.new(), RelatingObject=parent, RelatedObjects=[child])
    road = read(tmp_path, model)
    assert (road.name, road.length, road.elevation(90)) == ("Child", 180, 7)


def test_a_profile_written_in_stations(tmp_path):
    model = model_of(replace(Alignment.straight(100), stationing=Stationing(40)))
    model.by_type("IfcAlignmentVerticalSegment")[0].StartDistAlong = 40.0
    assert read(tmp_path, model).profile_range == (0, 100)


def test_transitions_say_how_smooth_each_joint_is():
    model = model_of(replace(KINKED, plan=chain((0, 0), (0, 90), (50, 50), (50, 50), kink=math.tau)))
    smooth = "CONTSAMEGRADIENTSAMECURVATURE"
    transitions = [each.Transition for each in model.by_type("IfcCurveSegment")]
    assert transitions == [smooth, "CONTSAMEGRADIENT", smooth, "CONTSAMEGRADIENT", "DISCONTINUOUS"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (".CLOTHOID.", ".BLOSSCURVE.", "BLOSSCURVE transitions are not supported"),
        (",90.,90.,", ",-90.,-90.,", "jumps by"),
        (",90.,90.,60.", ",90.,90.,$", "lacks a value"),
        ("((0.,0.,0.))", "((0.,0.))", "lacks a value"),
        ("IFC4X3_ADD2", "IFC4", "its schema is IFC4"),
        ("END-ISO-10303-21;", "", "cut short"),
        ("IFCALIGNMENTHORIZONTAL(", "IFCALIGNMENTVERTICAL(", "no horizontal layout"),
    ],
)
def test_faults(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=rf"road\.ifc: .*{cause}"):
        read(tmp_path, model_of(WINDING), lambda text: text.replace(old, new))
