import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import ifcopenshell
import pytest
import typer
from alignment_files import alignment, landxml, profile
from bridge_checks import PARAMETERS
from ifcopenshell.util.element import get_psets
from typer.testing import CliRunner

from infra_gis.cli.bridge import bridge as bridge_command
from infra_gis.errors import InfraGisError, OutputError
from infra_gis.geometry.templates import build_shape, scale_shape
from infra_gis.io.sections_json import write_sections_json
from infra_gis.jobs.bridge import Layout, Reading, Route, build_bridge
from infra_gis.model.section import Scale, Section

SLOPE = profile("<PVI>200 10</PVI><PVI>300 12</PVI>")


def section(template="t", box=(0.1, 0.1, 0.9, 0.5), **changes):
    shape = build_shape(template, PARAMETERS[template] | changes)
    return Section(
        "deck.png", 1, box, (500, 100), scale_shape(shape, 100), shape, Scale(0.01, "--pixel-size")
    )


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    """A straight road from station 200 to 300, and files of sections, in the working folder."""
    monkeypatch.chdir(tmp_path)
    landxml(tmp_path, alignment(start=200)).rename("flat.xml")
    landxml(tmp_path, alignment(extra=SLOPE, start=200))
    write_sections_json("one.json", [section()])
    write_sections_json("two.json", [section("slab"), section("slab", (0.1, 0.6, 0.9, 0.9), depth=1.0)])
    write_sections_json("none.json", [])
    write_sections_json("unscaled.json", [replace(section(), shape=None, scale=None)])
    write_sections_json("review.json", [replace(section(), reasons=("poor fit",))])
    write_sections_json("own.json", [section(depth_2=1.2)])


def command(line):
    app = typer.Typer()
    app.command()(bridge_command)
    result = CliRunner().invoke(app, [*line.split(), "-o", "out"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def bridge_sets(folder="out"):
    model = ifcopenshell.open(f"{folder}/bridge.ifc")
    return get_psets(model.by_type("IfcBridge")[0])


def guids(source="one.json", folder="out", route=None, **options):
    build_bridge(source, folder, route or Route(alignment="road.xml"), overwrite=True, **options)
    model = ifcopenshell.open(f"{folder}/bridge.ifc")
    found = [(entity.GlobalId, entity.is_a(), entity.Name) for entity in model.by_type("IfcRoot")]
    assert len({guid for guid, _, _ in found}) == len(found)
    return set(found)


def edit(path, **parameters):
    content = json.loads(path.read_text())
    content["sections"][0]["parameters"] |= parameters
    path.write_text(json.dumps(content))


def test_assumptions_reach_the_summary_the_report_and_the_ifc(tmp_path):
    text = command("one.json --alignment road.xml --start 0+230 --end 290")
    assert "double T, 9.00 m wide and 1.00 m deep" in text
    assert "Wrote allplan/bridge.tcl, bridge.ifc, report.html in out" in text
    assumed = bridge_sets()["InfraGIS_Assumptions"]
    assert assumed.keys() >= {
        "Material",
        "ViewingDirection",
        "Offset",
        "Skew",
        "Members",
        "Section",
        "Coordinates",
    }
    report = (tmp_path / "out" / "report.html").read_text("utf-8").replace("&#39;", "'")
    assert all(note in text and note in report for name, note in assumed.items() if name != "id")


def test_given_values_are_not_reported_as_assumed():
    options = "--offset -2,80mm --supports 250,270 --skew 10,-20 --mirror --material C35/45 --crs EPSG:25832"
    summary = json.loads(command(f"one.json --alignment road.xml --start 230 --end 290 {options} --json"))
    assert [tuple(one.values()) for one in summary["supports"]] == [
        (230, 10),
        (250, 0),
        (270, -10),
        (290, -20),
    ]
    assert (summary["crs"], len(summary["members"])) == ("EPSG:25832", 9)
    assert not summary["assumptions"].keys() & {"offset", "supports", "material", "viewing direction"}
    assert (
        bridge_sets()["InfraGIS_Layout"]["OffsetRight"],
        bridge_sets()["InfraGIS_Layout"]["OffsetUp"],
    ) == (-2, 0.08)


@pytest.mark.parametrize(
    ("line", "volume"),
    [
        ("two.json --section 2 --length 10", 80),
        ("two.json --section 2 --length 100ft", 243.84),
        ("two.json --section 2 --length 10 --pixel-size 5mm", 20),
        ("two.json --section 2 --alignment flat.xml --elevation -3", 800),
        ("two.json --section-at 0:1 --section-at 10:2 --length 10", 64),
        ("two.json --section 1 --length 10 --vary 0:depth=1 --vary 10:depth=2,bottom_width=4", 60),
        ("two.json --section 2 --length 10 --crossfall 5,5", 80 - 10 * 4 * 0.2),
        ("two.json --section 2 --length 10 --crossfall 0:0,0 --crossfall 10:5,5", 80 - 5 * 4 * 0.2),
        ("unscaled.json --pixel-size 0,01 --length 10", 10 * section().shape.area),
        ("review.json --accept-review --length 10", 10 * section().shape.area),
    ],
)
def test_volumes(line, volume):
    assert json.loads(command(f"{line} --json"))["volume"] == pytest.approx(volume, rel=1e-4)


@pytest.mark.parametrize("mirror", [False, True])
def test_crossfall_is_seen_from_the_start_also_when_mirrored(mirror):
    layout = Layout(crossfall={0: (2, -2)}, vary={0: {"depth": 1.5}}, mirror=mirror)
    points = build_bridge("one.json", "out", Route(length=10), layout=layout).members[0].mesh.points
    assert points[points[:, 2].argmax(), 1:] == pytest.approx([-4.5, 0.09])
    assert bridge_sets()["InfraGIS_ParametersByStation"]["depth"] == "1.5 throughout"
    assert "depth" not in bridge_sets()["InfraGIS_Parameters"]


def test_edits_are_built_and_named_and_keep_the_guids(tmp_path):
    before = guids()
    edit(tmp_path / "one.json", depth=1.3)
    assert guids(folder="elsewhere") == before
    sets = bridge_sets("elsewhere")
    assert (sets["InfraGIS_Parameters"]["depth"], sets["InfraGIS_Source"]["ScaleSource"]) == (
        1.3,
        "--pixel-size",
    )
    sources = sets["InfraGIS_ParameterSources"]
    assert (sources["depth"], sources["web_width"]) == ("edited in sections.json", "measured on the drawing")


@pytest.mark.parametrize(
    "other",
    [
        {"reading": Reading(section=2)},
        {"route": Route(alignment="road.xml", start=210)},
        {"layout": Layout(offset=(12, 0))},
        {"layout": Layout(name="North")},
    ],
)
def test_another_bridge_shares_no_guid(other):
    first = {"source": "two.json", "reading": Reading(section=1)}
    assert not {one[0] for one in guids(**first)} & {one[0] for one in guids(**first | other)}


def test_a_drawing_gives_the_same_bridge_as_its_sections(tmp_path, monkeypatch):
    page = SimpleNamespace(sections=[section()], overlay=b"PNG", overlay_name="deck.png")
    job = SimpleNamespace(
        DrawingReader=lambda options: SimpleNamespace(read=lambda path: [page]),
        write_sections=lambda folder, pages: write_sections_json(folder / "sections.json", pages[0].sections),
    )
    monkeypatch.setitem(sys.modules, "infra_gis.jobs.sections", job)
    from_drawing = guids("deck.png")
    saved = (tmp_path / "out" / "sections.json").read_bytes() + b"\n"
    (tmp_path / "out" / "sections.json").write_bytes(saved)
    assert guids("out/sections.json") == from_drawing
    assert (tmp_path / "out" / "sections.json").read_bytes() == saved


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("one.json", "either --alignment FILE or --length"),
        ("one.json --length 9 --alignment road.xml", "either --alignment FILE or --length"),
        ("one.json --length 9 --crs EPSG:25832", "--crs has no effect"),
        ("one.json --length 60000", "60 km long"),
        ("absent.json --length 9", "absent.json: cannot be read"),
        ("none.json --length 9", "holds no section"),
        ("unscaled.json --length 9", "no scale.*--pixel-size"),
        ("unscaled.json --length 9 --scale 1:50", "--scale applies only to a drawing"),
        ("review.json --length 9", "poor fit.*--accept-review"),
        ("two.json --length 9", "--section .1: slab, 8.00 m wide, page 1, ok; 2: slab"),
        ("two.json --length 9 --section 0", "has no section 0"),
        ("two.json --length 9 --section 1 --section-at 0:1", "only one of them"),
        ("absent.png --alignment road.xml --end 301", "road.xml: --end: .*off the alignment"),
        ("absent.png --alignment flat.xml", "flat.xml: .*no profile.*--elevation"),
        ("one.json --alignment road.xml --start 260 --end 230", "beyond --start"),
        ("one.json --alignment road.xml --end 250 --supports 260", "off the bridge"),
        ("one.json --length 9 --skew 90", "degrees from square"),
        ("one.json --length 9 --skew nan", "not a number"),
        ("one.json --length 9 --skew 1,2,3", "3 angles for 2 supports"),
        ("one.json --length 8 --skew 45,-45", "cross within the deck"),
        ("one.json --length 9 --offset 3", "right and up"),
        ("one.json --length 9 --vary depth=2", "needs a station"),
        ("one.json --length 9 --vary 3:depth", "malformed"),
        ("one.json --length 9 --vary 3:height=2", "no parameter height"),
        ("one.json --length 9 --vary 3:girders=3", "cannot change"),
        ("one.json --length 9 --vary 3:depth=1 --vary 3:depth=2", "twice for one station"),
        (
            "one.json --length 9 --vary 0:depth=1 --vary 3:depth=0.1",
            "one.json: at station 3: the outline crosses itself",
        ),
        ("own.json --length 9 --vary 3:depth=2", "depth_2 overrides depth"),
        ("one.json --length 9 --crossfall 2.5", "both sides"),
    ],
)
def test_one_error_and_nothing_written(tmp_path, line, message):
    with pytest.raises(InfraGisError, match=message) as caught:
        command(line)
    assert "\n" not in str(caught.value)
    assert not (tmp_path / "out").exists()


def test_results_and_inputs_are_not_replaced():
    command("one.json --length 9")
    with pytest.raises(OutputError, match="--overwrite"):
        command("one.json --length 9")
    with pytest.raises(OutputError, match="is an input"):
        command("one.json --alignment out/bridge.ifc --overwrite")
