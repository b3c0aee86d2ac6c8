"""The paper's pipeline and scores for sections, as far as they need no network."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import shapely
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import infra_gis
from infra_gis.errors import UsageError
from infra_gis.geometry.girders import PaperGirder, paper_girders
from infra_gis.geometry.templates import build_shape, scale_shape
from infra_gis.geometry.templates.paper import PAPER_TEMPLATES
from infra_gis.io.box_labels import write_yolo_labels
from infra_gis.io.mask_set import MaskSet
from infra_gis.learn.girder_scores import Page, box_of, coco_scores, parameter_scores
from infra_gis.model.section import Scale, Section
from infra_gis.model.sheet import Sheet
from infra_gis.sections.paper import LOSSES, paper_polygon, paper_shape
from infra_gis.sections.paper_pipeline import PaperPipeline, detected_girders, mask_outline
from infra_gis.synth.drawings import make_drawing

DOUBLE_T = {"depth": 100, "web_width": 30, "girders": 2, "girder_spacing": 400, "slab_thickness": 30}
DOUBLE_T |= {
    "cantilever_left": 135,
    "cantilever_right": 135,
    "flange_thickness": 20,
    "flange_root_thickness": 40,
}


def girder(box, template="t", confidence=1.0, parameters=None):
    return PaperGirder(template, tuple(box), shapely.box(*box), confidence, parameters)


def test_each_loss_adds_its_term():
    # Three quarters overlap, and the centres are 1/2 apart in a box with a diagonal of the root of 20.
    mask, template = shapely.box(0, 0, 4, 2), shapely.box(0, 0, 3, 2)
    aspect = 4 / np.pi**2 * (np.arctan(2) - np.arctan(1.5)) ** 2
    expected = np.cumsum([1 / 4, 1 / 80, aspect**2 / (1 / 4 + aspect)])
    assert [LOSSES[name](mask, template) for name in ("iou", "diou", "ciou")] == pytest.approx(expected)


def test_a_deck_is_divided_into_girders_with_the_mean_of_their_sides():
    left, right = paper_girders([Section("a", 1, (0, 0, 1, 1), (500, 50), build_shape("t", DOUBLE_T))])
    assert (left.box, right.box) == ((150, 50, 500, 150), (500, 50, 850, 150))
    assert right.parameters == pytest.approx((500, 50, 25, 10, 65, 160, 30, 0))


@pytest.mark.parametrize("template", PAPER_TEMPLATES)
def test_any_end_of_the_search_gives_a_shape_in_metres(template):
    rng = np.random.default_rng(0)
    for p in np.where(rng.random((150, 8)) < 0.4, 0.01, rng.uniform(0, 400, (150, 8))):
        p[7] *= template == "tapered_t"
        shape = scale_shape(paper_shape(p, template)[0], rng.choice([1e-4, 0.002, 0.05]))
        assert shape.area > 0


def test_a_mask_gives_its_largest_piece_and_an_empty_one_nothing():
    mask = np.zeros((50, 100), bool)
    assert mask_outline(mask, (200, 100)).is_empty
    mask[2:5, 2:5] = mask[10:30, 20:80] = True
    assert mask_outline(mask, (200, 100)).bounds == (41, 21, 159, 59)


def test_a_box_and_its_mask_become_a_section_on_the_page():
    slab = paper_polygon(np.array([150, 140, 30, 60, 0, 150, 300, 0]))
    sheet = Sheet("a.png", 1, np.full((400, 900), 255, np.uint8))
    sheet.image[shapely.contains_xy(slab, *np.meshgrid(np.arange(900) + 0.5, np.arange(400) + 0.5))] = 0

    def detect(image):
        rows, columns = np.nonzero(image == 0)
        return [("slab", (columns.min(), rows.min(), columns.max(), rows.max()), 0.9)]

    find = partial(detected_girders, detect, lambda image, boxes: [image == 0])
    [section] = PaperPipeline(find, "iou")(sheet, scale=Scale(0.01, "test"), box=(0.15, 0.3, 0.85, 0.6))
    assert (section.shape.width, section.shape.depth) == pytest.approx((6, 0.9), abs=0.08)
    assert section.origin == pytest.approx((450, 140), abs=2)


def test_coco_scores_are_those_of_pycocotools():
    rng, pages = np.random.default_rng(0), []
    for _ in range(12):
        corners = rng.uniform(0, 200, (rng.integers(5), 2))
        true = [girder(np.r_[xy, xy + 100], rng.choice(PAPER_TEMPLATES)) for xy in corners]
        found = [
            girder(one.box + rng.normal(0, 7, 4), rng.choice([one.template] * 3 + ["t"]), rng.random())
            for one in true
            for _ in range(rng.integers(3))
        ]
        pages.append(Page(true, found))

    def records(side):
        return [
            {"image_id": number, "category_id": PAPER_TEMPLATES.index(one.template), "score": one.confidence}
            | {"bbox": [*one.box[:2], *np.subtract(one.box[2:], one.box[:2])], "area": 1, "iscrowd": 0}
            for number, page in enumerate(pages)
            for one in getattr(page, side)
        ]

    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": n} for n in range(12)],
        "categories": [{"id": n} for n in range(3)],
    }
    truth.dataset["annotations"] = [record | {"id": n} for n, record in enumerate(records("true"), 1)]
    truth.createIndex()
    peer = COCOeval(truth, truth.loadRes(records("found")), "bbox")
    peer.evaluate(), peer.accumulate(), peer.summarize()
    assert list(coco_scores(pages, box_of)["mean"].values()) == pytest.approx(
        peer.stats[[1, 2, 0, 8]], abs=6e-4
    )
    assert coco_scores([replace(page, found=[]) for page in pages], box_of)["mean"]["map_50"] == 0


def test_parameter_errors_count_missed_girders_and_only_what_a_template_has():
    true = [girder((x, 0, x + 10, 10), "t", parameters=(5,) * 8) for x in (0, 20, 40)]
    found = [replace(one, parameters=(5 + error,) * 8) for one, error in zip(true, (1, -3), strict=False)]
    table = parameter_scores([Page(true, found, 0.02)])
    assert table["P7"] == {"girders": 3, "measured": 2, "median_cm": -2, "median_size_cm": 4, "std_cm": 4}
    assert "P8" not in table


def test_evaluate_scores_the_default_method_on_labelled_boxes(cli, tmp_path):
    drawing = make_drawing(
        3, pixel_size=0.012, shapes=[scale_shape(build_shape("t", DOUBLE_T), 0.014)], worn=False
    )
    MaskSet(tmp_path, ()).write("a", drawing.image, [])
    boxes = [(one.template, one.box) for one in paper_girders(drawing.sections)]
    write_yolo_labels(tmp_path, "a", boxes, drawing.image.shape[::-1])
    summary = json.loads(cli("evaluate", "sections", ".", "-o", "scores", "--json").stdout)
    assert summary["coco"]["boxes, t"]["map_75"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "iou"}, "--loss: is for the paper's method"),
        ({"model": "best.pt"}, "add --method paper"),
        ({"method": "paper", "loss": "giou"}, "give one of ciou, diou, iou"),
        ({"method": "paper", "sam": "sam.pth"}, "--sam needs boxes"),
    ],
)
def test_options_that_do_not_go_together_are_named(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        infra_gis.extract_sections("a.png", tmp_path / "out", **options)
