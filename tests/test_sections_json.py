import json
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
import shapely

from infra_gis.errors import GeometryError, InputError
from infra_gis.geometry.templates import build_shape, scale_shape
from infra_gis.io.sections_json import read_sections_json, section_record, write_sections_json
from infra_gis.io.sections_schema import json_schema
from infra_gis.model.section import TRACED, Scale, Section, Shape

SCHEMA = Path(__file__).parents[1] / "schemas" / "sections.schema.json"
TEE = build_shape(
    "tapered_t",
    {
        "depth": 150.0,
        "web_width": 100.0,
        "web_taper": 25.0,
        "cantilever_left": 200.0,
        "cantilever_right": 250.0,
        "flange_thickness": 20.0,
        "flange_root_thickness": 35.0,
        "crossfall_left": 0.0,
    },
)
BLOCK = Shape(TRACED, {}, shapely.box(-300, -100, 300, 0).difference(shapely.box(-50, -70, 50, -30)))


def section(drawn=TEE, pixel_size=0.01, **fields):
    scale = Scale(pixel_size, "--pixel-size") if pixel_size else None
    shape = scale_shape(drawn, pixel_size) if pixel_size else None
    return Section("Brücke.png", 2, (0.1, 0.2, 0.8, 0.6), (400.0, 120.0), drawn, shape, scale, **fields)


def read_edited(folder, record, changes, scale=None):
    """Read a record back after setting fields, each named by its dotted path."""
    for name, value in changes.items():
        group, _, field = name.rpartition(".")
        (record[group] if group else record)[field] = value
    path = folder / "sections.json"
    path.write_text(json.dumps({"schema_version": 1, "sections": [record]}))
    return read_sections_json(path, scale=scale)[0]


def geojson(polygon):
    return json.loads(shapely.to_geojson(polygon))


def test_published_schema_is_current():
    assert json.loads(SCHEMA.read_text()) == json.loads(json_schema())


@pytest.mark.parametrize("drawn", [TEE, BLOCK])
@pytest.mark.parametrize("pixel_size", [0.0123456789, None])
def test_round_trip_changes_nothing(tmp_path, drawn, pixel_size):
    original = section(drawn, pixel_size, reasons=("faint ink",))
    write_sections_json(tmp_path / "s.json", [original])
    jsonschema.validate(json.loads((tmp_path / "s.json").read_bytes()), json.loads(SCHEMA.read_text()))
    [read] = read_sections_json(tmp_path / "s.json")
    assert section_record(read) == section_record(original)


def test_record_holds_the_sizes_and_the_papers_parameters():
    record = section_record(section())
    assert (record["width"], record["depth"], record["webs"]) == (6.0, 1.5, 1)
    assert list(record["paper_parameters"].values()) == [1.0, 1.2, 0.2, 0.15, 1.15, 2.25, 1.0, 0.25]


def test_without_a_scale_there_are_no_metres():
    record = section_record(section(pixel_size=None))
    assert [record[name] for name in ("width", "depth", "area", "outline", "paper_parameters")] == [None] * 5
    assert record["scale"]["metres_per_pixel"] is None
    assert {name for name, value in record["parameters"].items() if value is not None} == {"crossfall_left"}


def test_edited_parameters_rebuild_the_outline_again_and_again(tmp_path):
    once = read_edited(tmp_path, section_record(section()), {"parameters.depth": 2})
    twice = read_edited(tmp_path, section_record(once), {"parameters.web_width": 2})
    assert (once.edited, once.shape.depth) == (("depth",), 2)
    assert (twice.edited, twice.shape.depth, twice.shape.width) == (("depth", "web_width"), 2, 7)


def test_template_can_be_changed(tmp_path):
    changes = {"template": "slab", "parameters": {"depth": 1.5, "bottom_width": 4}}
    read = read_edited(tmp_path, section_record(section(BLOCK)), changes)
    assert (read.shape.area, read.edited) == (6, ("template", "depth", "bottom_width"))


@pytest.mark.parametrize("written_at", [0.01, None])
@pytest.mark.parametrize("in_file", [True, False])
def test_a_new_scale_moves_all_but_the_edited_lengths(tmp_path, written_at, in_file):
    changes = {"parameters.depth": 2.5} | ({"scale.metres_per_pixel": 0.02} if in_file else {})
    option = None if in_file else Scale(0.02, "--pixel-size")
    read = read_edited(tmp_path, section_record(section(pixel_size=written_at)), changes, option)
    assert (read.shape.width, read.shape.depth, read.edited) == (12, 2.5, ("depth",))
    assert read.scale == (option or Scale(0.02, "entered in sections.json"))


@pytest.mark.parametrize(("drawn", "changes"), [(BLOCK, {}), (TEE, {"template": TRACED})])
def test_traced_outline_is_the_users(tmp_path, drawn, changes):
    changes = changes | {"outline": geojson(shapely.box(-2, -1, 2, 0))}
    read = read_edited(tmp_path, section_record(section(drawn)), changes)
    assert read.shape.area == 4
    assert "outline" in read.edited


@pytest.mark.parametrize(
    ("drawn", "changes", "message"),
    [
        (TEE, {"width": 6.001}, "width does not follow from the parameters"),
        (TEE, {"depth": 2.0}, "edit the parameters and restore or remove depth"),
        (TEE, {"area": 9.0}, "area does not follow"),
        (TEE, {"webs": 2}, "webs does not follow"),
        (TEE, {"paper_parameters.P7": 2.0}, "paper_parameters does not follow"),
        (TEE, {"outline": geojson(shapely.box(0, 0, 1, 1))}, 'set template to "traced"'),
        (TEE, {"web_width": 2.0}, "web_width is not a field"),
        (TEE, {"parameters.web_widht": 2.0}, "did you mean web_width"),
        (TEE, {"parameters.depth": "1,5"}, "parameters.depth is wrong"),
        (TEE, {"parameters.depth": float("nan")}, "parameters.depth is wrong"),
        (TEE, {"parameters.haunch_height": None}, "haunch_height is null"),
        (TEE, {"parameters.depth": 2, "parameters.depth_1": 1.5}, "depth has no effect beside depth_1"),
        (TEE, {"scale.metres_per_pixel": -1}, "metres_per_pixel is wrong"),
        (BLOCK, {"width": 7.0}, "width does not follow from the outline"),
        (BLOCK, {"parameters.depth": 2.0}, "a traced section has no parameter depth"),
        (BLOCK, {"outline": geojson(shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)]))}, "crosses itself"),
    ],
)
def test_no_edit_is_ignored(tmp_path, drawn, changes, message):
    with pytest.raises(InputError, match=f"sections.json: section 1: .*{message}"):
        read_edited(tmp_path, section_record(section(drawn)), changes)


def test_parameters_that_cross_the_outline(tmp_path):
    with pytest.raises(GeometryError, match="crosses itself"):
        read_edited(tmp_path, section_record(section()), {"parameters.flange_root_thickness": 3})


def test_hand_written_sections(tmp_path):
    least = read_edited(tmp_path, {"template": "slab", "parameters": {"depth": 1, "bottom_width": 8}}, {})
    assert (least.shape.area, least.status, least.scale, least.method) == (8, "ok", None, "hand-written")
    assert read_edited(tmp_path, section_record(least), {}) == least
    fields = "source page box template parameters outline width depth area scale status reasons"
    record = {name: section_record(section())[name] for name in fields.split()}
    assert read_edited(tmp_path, record, {}).shape.width == 6
    with pytest.raises(InputError, match="no drawn shape to scale"):
        read_edited(tmp_path, record, {}, Scale(0.02, "--pixel-size"))


@pytest.mark.parametrize(
    ("changes", "status"),
    [({"parameters.depth": 2}, "review"), ({"reasons": []}, "review"), ({"status": "ok"}, "ok")],
)
def test_only_the_status_ends_a_review(tmp_path, changes, status):
    record = section_record(replace(section(), reasons=("poor fit",)))
    assert read_edited(tmp_path, record, changes).status == status


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(tmp_path, encoding):
    path = tmp_path / "s.json"
    write_sections_json(path, [section()])
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert read_sections_json(path)[0].source == "Brücke.png"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"schema_version": 2, "sections": [{"new": 1}]}', "upgrade infra-gis"),
        ('{"sections": [],}', "not valid JSON"),
        ('{"sections": [], "sections": []}', "given twice"),
        ("[]", "no list of sections"),
        ('{"sections": [{}]}', "section 1: template is wrong"),
    ],
)
def test_malformed_files(tmp_path, text, message):
    (tmp_path / "s.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_sections_json(tmp_path / "s.json")


def test_a_file_of_release_0_1_opens_whole_and_takes_edits(tmp_path):
    stored = Path(__file__).with_name("data") / "sections-0.1.0.json"
    content = json.loads(stored.read_text(encoding="utf-8"))
    (section,) = read_sections_json(stored)
    assert content["sections"][0].items() <= section_record(section).items()
    content["sections"][0]["parameters"]["depth"] = 1.6
    (tmp_path / "edited.json").write_text(json.dumps(content), encoding="utf-8")
    (edited,) = read_sections_json(tmp_path / "edited.json")
    assert (edited.shape.depth, edited.edited) == (pytest.approx(1.6), ("depth",))
