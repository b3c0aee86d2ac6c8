"""From a drawing to sections.json and to IFC, with the shipped network."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import ifcopenshell
import numpy as np
import pytest
from PIL import Image

import infra_gis
from infra_gis.errors import InputError, UsageError
from infra_gis.geometry.templates import build_shape
from infra_gis.synth.drawings import DPI, make_drawing

PX = 50 * 0.0254 / DPI
TIPS = {"cantilever_left": 1.8, "cantilever_right": 1.8, "flange_thickness": 0.25}
DOUBLE_T = build_shape(
    "t", TIPS | {"girders": 2, "girder_spacing": 5, "slab_thickness": 0.25, "depth": 1.2, "web_width": 0.4}
)
SINGLE_T = build_shape("t", TIPS | {"depth": 1.5, "web_width": 0.6})
EXAMPLE = Path(__file__).parents[1] / "examples" / "double_t"


@pytest.fixture(scope="module")
def drawing():
    return make_drawing(900_001, pixel_size=PX, shapes=[DOUBLE_T], worn=False)


@pytest.fixture
def png(drawing, tmp_path):
    Image.fromarray(drawing.image).save(tmp_path / "deck.png")
    return tmp_path / "deck.png"


def sections_of(path, **options):
    return infra_gis.extract_sections(path, path.parent / "out", overwrite=True, **options).sections


@pytest.mark.parametrize(
    ("change", "zoom"),
    [
        (lambda image: image, 1),
        (lambda image: 255 - image, 1),
        (np.fliplr, 1),
        (lambda image: cv2.resize(image, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC), 3),
        (lambda image: cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 0.5),
        (lambda image: np.pad(image, ((2500, 900), (400, 3000)), constant_values=255), 1),
    ],
    ids=["plain", "negative", "mirrored", "fine", "coarse", "on a large sheet"],
)
def test_the_same_section_however_it_is_saved(drawing, change, zoom, tmp_path):
    Image.fromarray(change(drawing.image)).save(tmp_path / "a.png")
    (section,) = sections_of(tmp_path / "a.png", pixel_size=PX / zoom)
    assert (section.shape.template, section.status) == ("t", "ok")
    for name, value in DOUBLE_T.parameters.items():
        assert section.shape.parameters[name] == pytest.approx(value, abs=0.01)


def test_a_vector_pdf_is_exact_and_is_sized_by_scale_alone(drawing, tmp_path):
    (tmp_path / "a.pdf").write_bytes(drawing.pdf)
    (section,) = sections_of(tmp_path / "a.pdf", scale="1:50")
    assert (section.shape.width, section.shape.depth) == pytest.approx((9, 1.2), abs=0.001)
    assert section.box == pytest.approx(drawing.sections[0].box, abs=0.001)
    with pytest.raises(UsageError, match="no pixels of its own"):
        sections_of(tmp_path / "a.pdf", pixel_size=PX)


def test_several_sections_in_reading_order_and_one_by_box(tmp_path):
    drawing = make_drawing(900_001, pixel_size=PX, shapes=[DOUBLE_T, SINGLE_T], worn=False)
    Image.fromarray(drawing.image).save(tmp_path / "a.png")
    true = sorted(drawing.sections, key=lambda section: section.box[0] + section.box[1])
    found = sections_of(tmp_path / "a.png", pixel_size=PX)
    assert [one.shape.width for one in found] == pytest.approx([one.shape.width for one in true], abs=0.02)
    (chosen,) = sections_of(tmp_path / "a.png", box=true[1].box)
    assert chosen.box == pytest.approx(true[1].box, abs=0.003)


@pytest.mark.parametrize("size", [(1, 1), (3, 5000), (900, 600)])
def test_a_blank_page_is_a_result(size, cli, tmp_path):
    Image.new("L", size, 255).save(tmp_path / "a.png")
    assert cli("sections", "a.png", "-o", "out").returncode == 0
    assert json.loads((tmp_path / "out" / "sections.json").read_text())["sections"] == []


def test_a_section_that_the_page_cuts_off_is_not_ok(drawing, tmp_path):
    Image.fromarray(drawing.image[:, : int(drawing.sections[0].origin[0] + 3.5 / PX)]).save(
        tmp_path / "a.png"
    )
    (section,) = sections_of(tmp_path / "a.png")
    assert any("cut off" in reason for reason in section.reasons)


def test_a_scale_in_the_wrong_unit_is_not_ok(png):
    (section,) = sections_of(png, pixel_size=PX * 1000)
    assert "check the scale" in section.reasons[0]


def test_a_scale_given_later_is_checked_afresh(png, tmp_path):
    saved, route = tmp_path / "out" / "sections.json", infra_gis.Route(length=10)
    sections_of(png)
    with pytest.raises(InputError, match="check the scale"):
        infra_gis.build_bridge(saved, tmp_path / "a", route, reading=infra_gis.Reading(pixel_size=9))
    sections_of(png, pixel_size=9)
    result = infra_gis.build_bridge(saved, tmp_path / "a", route, reading=infra_gis.Reading(pixel_size=PX))
    assert result.volume == pytest.approx(10 * DOUBLE_T.area, rel=0.01)


def test_overwrite_keeps_a_copy_of_edits(png, tmp_path):
    saved = tmp_path / "out" / "sections.json"
    for _ in range(2):
        sections_of(png, pixel_size=PX)
    content = json.loads(saved.read_text())
    content["sections"][0]["parameters"]["depth"] = 1.4
    saved.write_text(json.dumps(content))
    sections_of(png, pixel_size=PX)
    assert [json.loads(copy.read_text()) for copy in saved.parent.glob("sections.edited*")] == [content]


@pytest.mark.parametrize(
    "arguments", [["--page", "x"], ["--unknown"], ["--pixel-size", "1e300"], ["--page", 2]]
)
def test_bad_usage_is_one_line(arguments, png, cli):
    result = cli("sections", png, "-o", "out", *arguments)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)


def test_scale_needs_a_scan_resolution(png):
    with pytest.raises(UsageError, match="give --pixel-size"):
        sections_of(png, scale="1:50")


def test_a_file_that_is_no_model(png):
    with pytest.raises(InputError, match="not a readable ONNX model"):
        sections_of(png, model=png)


def test_without_a_scale_metres_are_null_and_bridge_says_so(png, cli, tmp_path):
    (record,) = json.loads(cli("sections", png, "-o", "out", "--json").stdout)["sections"]
    assert [record["width"], record["parameters"]["web_width"], record["webs"]] == [None, None, 2]
    refused = cli("bridge", png, "--length", 20, "-o", "bridge")
    assert (refused.returncode, refused.stderr.count("error:")) == (2, 1)
    assert "--pixel-size" in refused.stderr
    assert not (tmp_path / "bridge").exists()


def test_a_bad_file_in_a_batch_fails_alone(png, cli, tmp_path):
    (tmp_path / "bad.pdf").write_bytes(b"%PDF-1.4 and no more")
    result = cli("sections", "bad.pdf", png, png, "-o", "out")
    assert result.returncode == 1
    assert "bad.pdf" in result.stderr
    assert len(json.loads((tmp_path / "out" / "sections.json").read_text())["sections"]) == 2
    assert len(list((tmp_path / "out").glob("*.png"))) == 2
    assert cli("sections", png, "-o", "out").returncode == 2


def test_a_files_name_stays_text_in_the_report(png):
    sections_of(png.rename(png.with_name("a&lt;b.png")))
    assert "a&amp;lt;b.png" in (png.parent / "out" / "report.html").read_text(encoding="utf-8")


def test_the_papers_method_fits_each_girder_apart(png):
    sections = sections_of(png, pixel_size=PX, method="paper")
    assert [section.method for section in sections] == ["paper"] * 2
    assert sections[0].box[0] < 0.5 * (sections[0].box[0] + sections[1].box[2]) < sections[1].box[2]


def test_the_example_becomes_a_georeferenced_bridge(cli, tmp_path):
    subprocess.run([sys.executable, EXAMPLE / "draw.py", tmp_path / "drawing.pdf"], check=True)
    route = ("--alignment", EXAMPLE / "alignment.xml", "--start", 40, "--end", 100)
    summary = json.loads(
        cli("bridge", "drawing.pdf", "--scale", "1:50", *route, "-o", "out", "--json").stdout
    )
    # Cantilevers, the slab over the webs, the bay with its haunches, and the webs below.
    area = 2 * 2.15 * 0.35 + 2 * 1.3 * 0.45 + 4.1 * 0.3 + 0.9 * 0.15 + 2 * 1.15 * 0.85
    assert summary["volume"] == pytest.approx(60 * area, rel=0.002)
    model = ifcopenshell.open(tmp_path / "out" / "bridge.ifc")
    assert (len(model.by_type("IfcBeam")), model.by_type("IfcProjectedCRS")[0].Name) == (2, "EPSG:25832")


def test_help_and_the_default_path_stay_light():
    code = "import sys, {}; print(sorted({{'numpy', 'torch'}} & set(sys.modules)))"
    loaded = [
        subprocess.check_output([sys.executable, "-c", code.format(module)], text=True).strip()
        for module in ("infra_gis.cli", "infra_gis.jobs.evaluate, infra_gis.jobs.bridge")
    ]
    assert loaded == ["[]", "['numpy']"]


def test_public_names_resolve():
    assert all(callable(getattr(infra_gis, name)) for name in infra_gis.__all__)
