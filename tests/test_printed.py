"""Scale, unit, title and dimensions, read from a page."""

import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
from dimensioned import DECK, LINES, Plan, numbers, write_pdf
from reportlab.pdfgen.canvas import Canvas

import infra_gis
from infra_gis.errors import InputError, UsageError
from infra_gis.geometry.templates import build_shape
from infra_gis.io.drawings import read_sheets
from infra_gis.io.sections_json import read_sections_json, write_sections_json
from infra_gis.jobs.bridge_choice import typical_section
from infra_gis.model.section import TRACED, Scale, Section, Shape
from infra_gis.model.sheet import Sheet
from infra_gis.sections.printed import read_printed

METRES_A_PIXEL = 50 * 0.0254 / 200


@pytest.fixture
def read(tmp_path):
    def run(plan, *, scanned=False, scale=None, unit=None):
        sheet = next(read_sheets(write_pdf(tmp_path / "a.pdf", plan))[1])
        sheet = Sheet(sheet.source, 1, sheet.image) if scanned else sheet
        return read_printed(sheet, [plan.section(sheet, scale)], unit=unit)[0]

    return run


def assert_is_the_deck(section, within=1e-9):
    assert section.shape.parameters == pytest.approx(DECK.parameters, abs=within)


@pytest.mark.parametrize("scanned", [False, True])
@pytest.mark.parametrize(
    ("texts", "unit"),
    [(numbers(), "mm"), (numbers(factor=100), "cm"), (numbers("{:.2f}", 1, web="60", tip="25"), "m")],
)
def test_the_unit_follows_from_the_size_of_a_bridge(read, texts, unit, scanned):
    section = read(Plan(texts), scanned=scanned)
    assert_is_the_deck(section, 0.001)
    assert (section.scale.unit, section.status, section.title) == (unit, "ok", "TYPICAL SECTION")
    assert section.scale.metres_per_pixel == pytest.approx(METRES_A_PIXEL, rel=0.01)
    assert section.shape.depth == pytest.approx(1.4)
    assert section.provenance["depth"].source == "printed"


def test_stroked_text_is_taken_from_its_annotations(read):
    section = read(Plan(numbers(), as_annotations=True))
    assert_is_the_deck(section, 0.001)
    assert section.provenance["web_width"].source == "printed"


def test_feet_and_inches(read):
    texts = {"width": "29'-6 5/16", "bay": "14'-5 1/4", "depth": "4'-7 1/8", "web": "23 5/8"}
    assert_is_the_deck(read(Plan(texts)), 0.001)


def test_a_length_that_is_not_printed_is_measured_with_its_uncertainty(read):
    section = read(Plan({name: numbers()[name] for name in ("width", "bay", "depth")}), scanned=True)
    source, uncertainty = (
        section.provenance["flange_thickness"].source,
        section.provenance["flange_thickness"].uncertainty,
    )
    assert source == "measured"
    assert 0.001 < uncertainty < METRES_A_PIXEL
    assert section.shape.parameters["flange_thickness"] == pytest.approx(0.25, abs=uncertainty)


@pytest.mark.parametrize("scanned", [False, True])
def test_a_skew_cut_has_a_scale_for_each_axis(read, scanned):
    section = read(Plan(numbers(), stretch=(1.15, 0.95)), scanned=scanned)
    assert_is_the_deck(section, 0.001)
    assert section.scale.vertical / section.scale.metres_per_pixel == pytest.approx(1.15 / 0.95, rel=0.01)
    assert section.status == "ok"


def test_a_number_that_is_not_drawn_to_scale_governs_and_is_a_conflict(read):
    section = read(Plan(numbers(tip="320", stem="1080")))
    assert (section.shape.parameters["flange_thickness"], section.shape.parameters["depth"]) == (0.32, 1.4)
    assert "the printed 320 (0.320 m) is drawn 0.250 m long" in section.reasons
    assert {one.text for one in section.dimensions if one.role == "conflict"} == {"320", "1080"}


def test_a_number_that_would_make_a_length_negative_does_not_bend_the_rest(read):
    shape = build_shape("tapered_t", {**DECK.parameters, "web_taper": 0.1})
    lines = {"width": (0, -4.6, 4.6, -2.4), "bay": (0, -2.2, 2.2, -1.9), "web": (0, -2.8, -2.2, -1.9)}
    lines |= {"depth": LINES["depth"], "left": (0, -4.6, -2.9, 0.5), "foot": (0, -4.6, -2.8, -2.9)}
    texts = {"width": "9200", "bay": "4400", "web": "600", "depth": "1400", "left": "1700", "foot": "1200"}
    section = read(Plan(texts, shape=shape, lines=lines))
    assert section.shape.parameters == pytest.approx(shape.parameters, abs=0.002)
    assert "the printed 1200 (1.200 m) is drawn 1.800 m long" in section.reasons


def test_numbers_that_do_not_add_up_are_a_conflict(read):
    section = read(Plan(numbers(stem="1300")))
    assert section.status == "review"
    assert section.shape.depth == pytest.approx(1.4)


def test_a_chain_that_leaves_the_section_adds_up(read):
    lines = {"a": (0, -4.5, -3.5, 0.6), "b": (0, -3.5, 3.9, 0.6), "c": (0, 3.9, 4.5, 0.6)}
    section = read(Plan({"a": "1010", "b": "7420", "c": "600"}, lines=lines))
    assert section.shape.width == pytest.approx(9.03, abs=2e-4)


def test_a_half_size_print_contradicts_the_scale_that_was_given(read):
    section = read(Plan(numbers()), scale=Scale(METRES_A_PIXEL / 2, "--scale 1:25"))
    assert_is_the_deck(section)
    assert re.search(r"(1.99|2) times the size that --scale 1:25 does", section.reasons[0])


def test_a_given_scale_that_agrees_is_kept(read):
    section = read(Plan(numbers()), scale=Scale(METRES_A_PIXEL, "--scale 1:50"))
    assert (section.scale.source, section.status) == ("--scale 1:50", "ok")


def test_a_view_without_numbers_has_no_scale(read):
    section = read(Plan(dict.fromkeys(LINES, "VARIES")), scanned=True)
    assert (section.scale, section.shape, section.dimensions) == (None, None, ())


def test_a_title_s_scale_alone_needs_review(read):
    section = read(Plan({}, title="SECTION A-A 1:50"))
    assert_is_the_deck(section, 0.002)
    assert "a print may be reduced" in section.reasons[0]


SLAB = Plan(
    {"width": "2000", "half": "1000", "depth": "160"},
    shape=build_shape("slab", {"bottom_width": 8.0, "depth": 0.64}),
    lines={"width": (0, -4, 4, -1.7), "half": (0, -4, 0, -1.2), "depth": (1, -0.64, 0, -4.6)},
)


def test_two_plausible_units_ask_for_one(read):
    section = read(SLAB)
    assert section.shape is None
    assert section.reasons == ("the printed numbers make it 2 m wide in mm or 20 m wide in cm; give --unit",)
    assert read(SLAB, unit="cm").shape.width == pytest.approx(20)


@pytest.mark.parametrize("scanned", [False, True])
def test_the_notes_settle_the_unit(read, scanned):
    section = read(replace(SLAB, note="ALL DIMENSIONS ARE IN CENTIMETRES"), scanned=scanned)
    assert (section.shape.width, section.scale.unit) == (pytest.approx(20), "cm")


@pytest.mark.parametrize("degrees", [90, 181.5])
def test_a_turned_page_reads_the_same(tmp_path, degrees):
    plan = Plan(numbers())
    sheet = next(read_sheets(write_pdf(tmp_path / "a.pdf", plan))[1])
    section, side = plan.section(sheet), sheet.image.shape[1] + 100
    matrix = cv2.getRotationMatrix2D(section.origin, -degrees, 1)
    matrix[:, 2] += np.subtract(side / 2, section.origin)
    turned = Sheet("a.png", 1, cv2.warpAffine(sheet.image, matrix, (side, side), borderValue=255))
    (found,) = read_printed(turned, [replace(section, origin=(side / 2, side / 2), rotation=degrees)])
    assert_is_the_deck(found, 0.001)


def test_what_was_read_survives_the_file_and_gives_way_to_edits(read, tmp_path):
    section, path = read(Plan(numbers(), stretch=(1.15, 0.95))), tmp_path / "sections.json"
    write_sections_json(path, [section])
    (same,) = read_sections_json(path)
    for field in ("title", "scale", "provenance", "dimensions", "edited"):
        assert getattr(same, field) == getattr(section, field)
    content = json.loads(path.read_text(encoding="utf-8"))
    content["sections"][0]["parameters"]["depth"] = 1.6
    path.write_text(json.dumps(content), encoding="utf-8")
    (edited,) = read_sections_json(path)
    assert edited.shape.parameters == section.shape.parameters | {"depth": 1.6}
    assert [edited.provenance[name].source for name in ("depth", "web_width")] == ["edited", "printed"]
    (rescaled,) = read_sections_json(path, scale=Scale(0.01, "--pixel-size"))
    assert (rescaled.provenance["web_width"].source, rescaled.dimensions) == ("measured", ())


def test_bridge_builds_the_typical_section_with_no_options(tmp_path):
    pier = Plan(
        numbers(depth="1800", stem="1550"),
        title="SECTION AT PIER",
        shape=build_shape("t", DECK.parameters | {"depth": 1.8}),
    )
    pier.lines = LINES | {"depth": (1, -1.8, 0, -5.5), "stem": (1, -1.8, -0.25, -5.0)}
    path = write_pdf(tmp_path / "plans.pdf", pier, Plan(numbers()))
    result = infra_gis.build_bridge(path, tmp_path / "out", infra_gis.Route(length=10))
    assert result.volume == pytest.approx(10 * DECK.area, rel=1e-3)
    assert "printed on the drawing" in (tmp_path / "out" / "bridge.ifc").read_text(encoding="utf-8")
    assert result.bridge.assumptions["choice"].startswith('Section 2 of 2, on page 2, "TYPICAL SECTION"')


def test_unit_is_checked(tmp_path):
    with pytest.raises(UsageError, match="--unit yards: give one of mm, cm, m, in, ft"):
        infra_gis.extract_sections("a.pdf", tmp_path, unit="yards")


def test_bridge_passes_on_the_question_of_the_unit(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "infra_gis.jobs.sections.find_sections", lambda sheet, *_, **__: [SLAB.section(sheet)]
    )
    path, route = write_pdf(tmp_path / "slab.pdf", SLAB), infra_gis.Route(length=10)
    with pytest.raises(InputError, match=r"no scale.*give --unit"):
        infra_gis.build_bridge(path, tmp_path / "out", route)
    reading = infra_gis.Reading(unit="cm", accept_review=True)
    assert infra_gis.build_bridge(path, tmp_path / "out", route, reading=reading).volume == pytest.approx(320)


def titled(title, width=9.0, reasons=()):
    shape = build_shape("slab", {"bottom_width": width, "depth": 0.6})
    return Section("a.pdf", 1, (0, 0, 1, 1), (0, 0), shape, shape, reasons=reasons, title=title)


@pytest.mark.parametrize(
    ("sections", "number", "ground"),
    [
        ([titled("TYPICAL BEAM", 1.2), titled(None)], 2, "only whole deck"),
        ([titled("SECTION AT PIER", 12), titled("SECTION B-B")], 2, "its title"),
        ([titled("Regelquerschnitt", reasons=("unclear",)), titled("Schnitt A-A", 12)], 1, "its title"),
        ([titled(None, 12, ("unclear",)), titled(None)], 2, "needs no review"),
        ([titled(None), titled(None, 12)], 2, "widest"),
    ],
)
def test_the_typical_section(sections, number, ground):
    chosen, why = typical_section(sections, must=True)
    assert chosen == number
    assert ground in why


def test_text_that_is_not_what_is_drawn_is_read_from_the_picture(tmp_path):
    plan = Plan(numbers())
    sheet = next(read_sheets(write_pdf(tmp_path / "a.pdf", plan))[1])
    garbled = [replace(word, text="".join(chr(ord(c) + 29) for c in word.text)) for word in sheet.words]
    (section,) = read_printed(replace(sheet, words=tuple(garbled)), [plan.section(sheet)])
    assert_is_the_deck(section, 0.001)


def test_a_pdf_s_raised_digits_and_stacked_fractions(tmp_path):
    canvas = Canvas(str(tmp_path / "a.pdf"), pagesize=(200, 100))
    for text, x, y, size in [
        ("3.80", 10, 50, 10),
        ("9", 30, 54, 6),
        ("6", 90, 50, 10),
        ("13", 97, 55, 6),
        ("16", 97, 48, 6),
    ]:
        canvas.setFont("Helvetica", size)
        canvas.drawString(x, y, text)
    canvas.save()
    assert [word.text for word in next(read_sheets(tmp_path / "a.pdf")[1]).words] == ["3.80⁹", "6 13/16"]


def test_points_that_set_off_thousands(read):
    texts = {name: f"{int(text):,}".replace(",", ".") for name, text in numbers().items() if len(text) > 3}
    assert_is_the_deck(read(Plan(texts), unit="mm"), 0.001)


def test_widths_that_end_just_inside_both_tips_are_the_deck_s(read):
    lines = {"a": (0, -4.43, 1, -1.9), "b": (0, 1, 4.43, -1.9)}
    section = read(Plan({"a": "5430", "b": "3430"}, lines=lines), scanned=True)
    assert section.shape.width == pytest.approx(8.86, abs=2e-4)
    assert "inside both tips" in section.reasons[0]


def test_a_height_that_ends_just_above_the_soffit_is_the_depth(read):
    texts = {"width": "9000", "bay": "4400", "depth": "1300"}
    section = read(Plan(texts, lines=LINES | {"depth": (1, -1.3, 0, -5.5)}))
    assert section.shape.depth == pytest.approx(1.3)
    assert "may be that of a bearing" in section.reasons[0]


@pytest.mark.parametrize(("right", "width"), [(1.0, 9.0), (0.8, None)])
def test_a_trace_is_sized_only_if_it_is_as_wide_as_printed(tmp_path, right, width):
    plan = Plan(numbers())
    sheet = next(read_sheets(write_pdf(tmp_path / "a.pdf", plan))[1])
    section = plan.section(sheet)
    part = section.drawn.outline & shapely.box(-1e4, -1e4, right * section.drawn.width / 2, 1e4)
    (found,) = read_printed(sheet, [replace(section, drawn=Shape(TRACED, {}, part))])
    assert (found.shape and round(found.shape.width, 3)) == width


def narrower(plan, sheet, reasons, **values):
    """The section with an outline that has other values than are drawn, in metres."""
    fitted = replace(plan, shape=build_shape("t", {**plan.shape.parameters, **values}))
    return replace(fitted.section(sheet), reasons=reasons)


@pytest.mark.parametrize(("reasons", "width"), [(("unclear",), 9.0), ((), 8.76)])
def test_a_doubtful_outline_is_widened_along_its_soffit_to_the_printed_width(tmp_path, reasons, width):
    plan = Plan({name: numbers()[name] for name in ("width", "bay", "depth")})
    sheet = Sheet("a", 1, next(read_sheets(write_pdf(tmp_path / "a.pdf", plan))[1]).image)
    (section,) = read_printed(
        sheet, [narrower(plan, sheet, reasons, cantilever_left=1.58, cantilever_right=1.58)]
    )
    assert section.shape.width == pytest.approx(width, abs=0.01)
    assert section.shape.parameters["web_width"] == pytest.approx(0.6, abs=0.04)


def test_a_tip_with_no_thickness_takes_the_printed_one(tmp_path):
    shape = build_shape("t", {**DECK.parameters, "depth": 1.6, "flange_thickness": 0.38})
    lines = LINES | {"depth": (1, -1.6, 0, -5.5), "tip": (1, -0.38, 0, 5.0)}
    plan = Plan({"width": "9000", "bay": "4400", "depth": "1600", "tip": "380"}, shape=shape, lines=lines)
    sheet = Sheet("a", 1, next(read_sheets(write_pdf(tmp_path / "a.pdf", plan))[1]).image)
    thin = narrower(plan, sheet, (), flange_thickness=0.001, flange_root_thickness=0.3)
    (section,) = read_printed(sheet, [thin])
    assert (section.shape.parameters["flange_thickness"], section.status) == (0.38, "review")


def test_a_chain_that_is_nearly_to_scale_governs(read):
    lines = LINES | {"a": (0, -4.5, -1, 0.6), "b": (0, -1, 4.5, 0.6)}
    section = read(
        Plan({"a": "3590", "b": "5500", "bay": "4400", "depth": "1400"}, lines=lines), scanned=True
    )
    assert section.shape.width == pytest.approx(9.09, abs=2e-4)


def test_a_scanned_number_that_is_not_to_scale_is_still_a_conflict(read):
    section = read(Plan(numbers(bay="4900")), scanned=True)
    assert "4900" in {one.text for one in section.dimensions if one.role == "conflict"}


def test_one_number_a_little_off_does_not_overrule_a_given_scale(read):
    section = read(Plan({"depth": "1350"}), scanned=True, scale=Scale(METRES_A_PIXEL, "--scale 1:50"))
    assert section.shape.depth == pytest.approx(1.4, abs=0.015)


def test_the_rounding_of_eighths_does_not_add_up_on_vector_paths(read):
    texts = {
        "left": "5'-6 7/8",
        "web": "23 5/8",
        "bay": "14'-5 1/4",
        "right": "5'-6 7/8",
        "width": "29'-6 3/8",
    }
    assert_is_the_deck(read(Plan(texts)), 0.0007)
