"""What `sections` leaves undone or does side by side, with the same results."""

import subprocess
import sys

import cv2
import numpy as np
import pypdf
import pytest
from dimensioned import Plan, numbers, write_pdf
from PIL import Image
from test_sections import DOUBLE_T, PX, SINGLE_T

import infra_gis
from infra_gis.inference import ocr
from infra_gis.inference.segmenter import SECTION_WEIGHTS, load_predictor
from infra_gis.io.drawings import read_sheets
from infra_gis.sections import CLASSES
from infra_gis.sections.locate import LOOKS, settle, wedges
from infra_gis.sections.printed import glyphs
from infra_gis.sections.printed.lettering import Lettering, rectangle
from infra_gis.sections.printed.marks import _joined
from infra_gis.sections.printed.view import View
from infra_gis.synth.drawings import make_drawing


def test_pages_side_by_side_keep_their_order_and_their_results(tmp_path, monkeypatch):
    shapes = DOUBLE_T, SINGLE_T, DOUBLE_T
    first, *rest = (
        Image.fromarray(make_drawing(900_001, pixel_size=PX, shapes=[one], worn=False).image)
        for one in shapes
    )
    first.save(tmp_path / "set.tif", save_all=True, append_images=rest)
    for cores in (1, 2):
        monkeypatch.setattr("os.cpu_count", lambda cores=cores: cores)
        found = infra_gis.extract_sections(tmp_path / "set.tif", tmp_path / str(cores), pixel_size=PX)
        assert [one.page for one in found.sections] == [1, 2, 3]
        assert [round(one.shape.width) for one in found.sections] == [9, 4, 9]
    assert (tmp_path / "1" / "sections.json").read_text() == (tmp_path / "2" / "sections.json").read_text()


def test_a_missing_page_and_a_blank_one_are_named_and_the_rest_is_written(cli, tmp_path):
    (tmp_path / "a.pdf").write_bytes(make_drawing(900_001, pixel_size=PX, shapes=[SINGLE_T]).pdf)
    writer = pypdf.PdfWriter(clone_from=tmp_path / "a.pdf")
    for _ in range(2):
        writer.insert_blank_page(200, 200, 0)
    writer.root_object["/Pages"]["/Kids"][1] = pypdf.generic.IndirectObject(9999, 0, writer)
    writer.write(tmp_path / "set.pdf")
    result = cli("sections", "set.pdf", "-o", "out")
    assert result.returncode == 1
    assert "page 2 is broken" in result.stderr
    assert "page 1 is blank" in result.stdout
    assert "page 1 is blank" in (tmp_path / "out" / "report.html").read_text()
    assert [one.page for one in infra_gis.read_sections_json(tmp_path / "out" / "sections.json")] == [3]


def test_an_interruption_is_answered_and_begins_no_more_pages(tmp_path, monkeypatch, capsys):
    page, begun = Image.new("L", (50, 50), 255), []
    page.save(tmp_path / "set.tif", save_all=True, append_images=[page] * 5)

    def interrupted(_, sheet, scale):
        begun.append(sheet.page)
        raise KeyboardInterrupt

    monkeypatch.setattr("infra_gis.jobs.sections.cores", lambda: 2)
    monkeypatch.setattr("infra_gis.jobs.sections.DrawingReader.sections_on", interrupted)
    with pytest.raises(KeyboardInterrupt):
        infra_gis.extract_sections(tmp_path / "set.tif", tmp_path / "out")
    assert "stopping" in capsys.readouterr().err
    assert max(begun) <= 2


def test_a_seed_that_leads_into_a_known_section_is_not_traced_again():
    drawing = make_drawing(900_001, pixel_size=PX, shapes=[DOUBLE_T], worn=False)
    box = tuple(np.multiply(drawing.sections[0].box, 2 * drawing.image.shape[::-1]))
    network, looks = load_predictor(SECTION_WEIGHTS, CLASSES), []

    def predict(ink):
        looks.append(ink)
        return network(ink)

    assert settle(drawing.image, box, predict, lambda _: True) is None
    assert len(looks) == 1
    assert settle(drawing.image, box, predict).bounds == pytest.approx(box, abs=3)
    assert len(looks) == 2 + len(LOOKS)


def test_an_upright_place_across_read_lines_is_skipped_but_a_number_is_not(tmp_path, monkeypatch):
    plan = Plan(numbers())
    section = plan.section(next(read_sheets(write_pdf(tmp_path / "a.pdf", plan))[1]))
    image = np.full((300, 300), 255, np.uint8)
    cv2.putText(image, "1400", (100, 260), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 0, 2)
    image = np.rot90(image).copy()
    for row, text in enumerate(("DECK", "BARS", "HERE")):
        cv2.putText(image, text, (20, 40 + 30 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 0, 2)
    lines = [rectangle(18, 18 + 30 * row, 105, 44 + 30 * row) for row in range(3)]
    upright = [np.roll(rectangle(*box), 1, axis=0) for box in ((18, 18, 40, 104), (237, 120, 263, 202))]
    pictures = []
    monkeypatch.setattr(
        glyphs, "read_line", lambda picture: pictures.append(picture) or ocr.read_line(picture)
    )
    view = View(section, image, np.zeros(2), 1.0, np.empty((0, 2, 2)), ())
    words = Lettering(view).read_nearest(lines + upright, [])
    assert sorted(word.text for word in words) == ["1400", "BARS", "DECK", "HERE"]
    assert len(pictures) == 4


def test_marks_join_along_a_chain_in_any_order():
    order = np.random.default_rng(0).permutation(50)
    boxes = np.array([(x, 0, x + 1, 1) for x in np.argsort(order)], float)
    pairs = np.delete(np.c_[order[:-1], order[1:]], 19, axis=0)
    assert sorted(_joined(boxes, pairs).tolist()) == [[0, 0, 20, 1], [20, 0, 50, 1]]


def test_a_tapering_face_is_a_wedge_and_a_cell_is_not():
    ink = np.zeros((200, 400), np.float32)
    ink[[20, 50], 30:331] = ink[20:51, [30, 330]] = 1
    cv2.polylines(ink, [np.array([(30, 130), (180, 120), (330, 130), (330, 150), (30, 150)])], True, 1)
    assert wedges(ink) == [(31, 121, 330, 150)]


def test_a_picture_needs_neither_scipy_nor_a_pdf_reader():
    code = "import sys, infra_gis.jobs.sections; print({'scipy', 'pypdf'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
