from dataclasses import replace

import ifcopenshell
import numpy as np
import pytest
from bridge_checks import (
    bridge_of,
    curve,
    faults,
    in_frame,
    pappus,
    position_error,
    probes,
    read_with_ifcopenshell,
    read_with_web_ifc,
    volume,
)
from ifcopenshell.util.element import get_container, get_material, get_psets
from pyproj import CRS

from infra_gis.geometry.sweep import sweep
from infra_gis.geometry.templates import TEMPLATES
from infra_gis.io.alignments import read_alignment
from infra_gis.io.ifc import write_ifc
from infra_gis.model.alignment import Alignment
from infra_gis.model.frame import Frame

US_FOOT = 1200 / 3937
LOCAL_GRID = "+proj=tmerc +lon_0=9.25 +x_0=123456 +ellps=GRS80 +units=m"
FRAMES = {
    "metres": Frame(CRS("EPSG:3878"), "EPSG:3900", (24_500_123.4, 6_700_567.8, 0)),
    "feet": Frame(CRS("EPSG:2965"), None, (400_000, 1_600_000, 700), US_FOOT, US_FOOT),
    "feet, heights in metres": Frame(CRS("EPSG:2965"), None, (400_000, 1_600_000, 200), US_FOOT, 1),
    "grid factor": Frame(CRS("EPSG:25832"), None, (500_000, 5_400_000, 0), 1 / 0.9996),
    "no code": Frame(CRS(LOCAL_GRID), None, (123_000, 5_400_000, 0)),
    "no CRS": Frame(None, None, (1_320_681.4, 627_930.5, 700), US_FOOT, US_FOOT),
}
READERS = [read_with_ifcopenshell, read_with_web_ifc]


def written(folder, bridge):
    write_ifc(folder / "bridge.ifc", bridge, sweep(bridge))
    return folder / "bridge.ifc"


def assert_read_true(path, bridge, read):
    meshes = read(path).values()
    points = in_frame(path, bridge.alignment.frame, probes(np.concatenate(list(meshes))))
    assert sum(map(volume, meshes)) == pytest.approx(pappus(bridge), rel=0.001)
    assert position_error(bridge, points) < 0.001


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("template", TEMPLATES)
def test_every_template_reads_back(tmp_path, template, read):
    bridge = bridge_of(template, curve(frame=FRAMES["metres"]), 30, 33, offset=(2, 0))
    assert_read_true(written(tmp_path, bridge), bridge, read)


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("frame", FRAMES)
def test_the_bridge_lands_on_the_alignments_coordinates(tmp_path, frame, read):
    bridge = bridge_of("slab", curve(frame=FRAMES[frame]), 60, 70)
    assert_read_true(written(tmp_path, bridge), bridge, read)


@pytest.mark.parametrize("frame", ["metres", "no CRS"])
def test_the_written_alignment_lies_where_the_source_does(tmp_path, frame):
    source = curve(frame=replace(FRAMES[frame], horizontal_unit=1, vertical_unit=1))
    copy = read_alignment(written(tmp_path, bridge_of("slab", source, 60, 70)))
    first, second = (
        one.frame.to_source(np.c_[one.position([0, 65]), one.elevation([0, 65])]) for one in (source, copy)
    )
    np.testing.assert_allclose(first, second, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("frame", "name", "unit", "scale"),
    [("metres", "EPSG:3878", "METRE", 1), ("feet", "EPSG:2965", "US survey foot", 3937 / 1200)],
)
def test_map_conversion(tmp_path, frame, name, unit, scale):
    model = ifcopenshell.open(written(tmp_path, bridge_of("slab", curve(frame=FRAMES[frame]), 60, 70)))
    [conversion] = model.by_type("IfcMapConversion", include_subtypes=False)
    assert (conversion.TargetCRS.Name, conversion.TargetCRS.MapUnit.Name) == (name, unit)
    assert conversion.Scale == pytest.approx(scale, rel=1e-12)
    assert (
        np.abs(model.by_type("IfcSlab")[0].ObjectPlacement.RelativePlacement.Location.Coordinates[:2]).max()
        < 2
    )


def test_no_crs_is_invented(tmp_path):
    model = ifcopenshell.open(written(tmp_path, bridge_of("slab", curve(frame=FRAMES["no CRS"]), 60, 70)))
    assert not model.by_type("IfcCoordinateReferenceSystem")


@pytest.mark.parametrize(
    "bridge",
    [
        bridge_of("t", curve(frame=FRAMES["feet"]), (20, 10), 22, 24, tables={"depth": ((20, 1), (24, 1.2))}),
        bridge_of("box_beams", curve(frame=replace(FRAMES["no code"], horizontal_unit=1.0004)), 20, 21),
        replace(bridge_of("slab", Alignment.straight(10), 0, 10), name="Brücke 'Süd' \\ 橋"),
    ],
)
def test_schema_rules_and_ids_hold(tmp_path, bridge):
    path = written(tmp_path, bridge)
    assert faults(path) == []
    assert ifcopenshell.open(path).by_type("IfcBridge")[0].Name == bridge.name


def test_ids_notices_a_missing_material_and_a_false_claim(tmp_path):
    path = written(tmp_path, bridge_of("slab", Alignment.straight(10), 0, 10))
    model = ifcopenshell.open(path)
    model.remove(model.by_type("IfcRelAssociatesMaterial")[0])
    [claim] = [one for one in model.by_type("IfcProperty") if one.Name == "VerifiedAsBuilt"]
    claim.NominalValue = model.create_entity("IfcBoolean", True)
    model.write(path)
    assert len(faults(path)) == 2


def test_structure_quantities_and_supports(tmp_path):
    model = ifcopenshell.open(written(tmp_path, bridge_of("t", Alignment.straight(50), 0, 20, 50)))
    assert model.schema_identifier == "IFC4X3_ADD2"
    assert [slab.Name for slab in model.by_type("IfcSlab")] == ["Span 1 Deck", "Span 2 Deck"]
    [girder] = [beam for beam in model.by_type("IfcBeam") if beam.Name == "Span 2 Girder 1"]
    assert (get_container(girder).PredefinedType, get_material(girder).Name) == ("SUPERSTRUCTURE", "Concrete")
    sets = get_psets(girder)
    quantities = [
        sets["Qto_BeamBaseQuantities"][name] for name in ("Length", "CrossSectionArea", "NetVolume")
    ]
    assert quantities == pytest.approx([30, 0.5 * 0.775, 30 * 0.5 * 0.775])
    assert (sets["InfraGIS_Parameters"]["depth"], sets["InfraGIS_Parameters"]["girders"]) == (1, 2)
    assert get_psets(model.by_type("IfcSlab")[0])["Qto_SlabBaseQuantities"]["NetArea"] == 9 * 20
    supports = [one for one in model.by_type("IfcReferent") if one.PredefinedType == "POSITION"]
    assert [get_psets(one)["Pset_Stationing"]["Station"] for one in supports] == [0, 20, 50]


def test_steel_girders_are_steel_under_a_concrete_deck(tmp_path):
    model = ifcopenshell.open(written(tmp_path, bridge_of("steel_girder_deck", curve(), 30, 33)))
    materials = {element.Name: get_material(element).Name for element in model.by_type("IfcElement")}
    assert materials == {"Deck": "Concrete", "Girder 1": "Steel", "Girder 2": "Steel"}
