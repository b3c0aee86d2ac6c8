"""COCO and YOLO labels as the labelling tools export them."""

import json

import numpy as np
import pytest
from PIL import Image

import infra_gis
from infra_gis.errors import InputError
from infra_gis.io.box_labels import read_box_labels
from infra_gis.synth.drawings import make_drawing

LINE = "1 0.5 0.25 0.5 0.25\n"
BOX = (0.25, 0.125, 0.75, 0.375)
NAMES = "Slab girder\nT-girder\nTapered T-girder\n"


def coco(name="a.png", bbox=(50, 10, 100, 20), category="T-Girder"):
    return json.dumps(
        {
            "categories": [
                {"id": 0, "name": "bridges"},
                {"id": 7, "name": category},
                {"id": 8, "name": "slab"},
            ],
            "images": [{"id": 3, "file_name": name, "width": 200, "height": 80}],
            "annotations": [{"image_id": 3, "category_id": 7, "bbox": bbox}],
        }
    )


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("L", (200, 80), 255).save(folder / name)
        else:
            (folder / name).write_text(text, encoding="utf-8")
    return folder


LAYOUTS = {
    "CVAT's COCO": (
        {"annotations/instances_Validation.json": coco(), "images/Validation/a.png": None},
        "val",
    ),
    "Roboflow's COCO": ({"valid/_annotations.coco.json": coco(), "valid/a.png": None}, "val"),
    "COCO from Windows": (
        {"result.json": "\ufeff" + coco("D:\\work\\images\\a.png"), "images/a.png": None},
        None,
    ),
    "Label Studio's YOLO": ({"classes.txt": NAMES, "images/a.b.png": None, "labels/a.b.txt": LINE}, None),
    "CVAT's Darknet": (
        {
            "obj.names": NAMES,
            "obj_train_data/a.JPG": None,
            "obj_train_data/a.txt": LINE.replace("\n", "\r\n\r\n"),
        },
        "train",
    ),
    "CVAT's ultralytics": (
        {
            "data.yaml": "names: {0: slab, 1: t}\npath: .\nTrain: Train.txt",
            "Train.txt": "data/images/Train/a.png\n",
            "images/Train/a.png": None,
            "labels/Train/a.txt": LINE,
        },
        "train",
    ),
    "Roboflow's YOLO with polygons": (
        {
            "data.yaml": "names: [slab, t]\nval: ../valid/images\ntest: ../test/images",
            "valid/images/a.png": None,
            "valid/labels/a.txt": "1 0.25 0.125 0.75 0.125 0.5 0.375",
        },
        "val",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_export_gives_the_same_box(tmp_path, layout):
    files, split = LAYOUTS[layout]
    [image] = read_box_labels(lay_out(tmp_path / "images", files))
    assert (image.boxes, image.split, image.path.is_file()) == ([("t", BOX)], split, True)


def test_a_lone_class_of_any_name_is_the_most_general_template(tmp_path):
    lay_out(tmp_path, {"labels.json": coco(category="cross-section"), "a.png": None})
    assert read_box_labels(tmp_path / "labels.json")[0].boxes == [("tapered_t", BOX)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.json": coco("b.png")}, r"a.json: names b.png, which is not in"),
        ({"a.json": coco(bbox=(50, 10, 300, 20))}, "outside its image"),
        ({"a.json": coco()[:-9]}, "is not valid JSON"),
        ({"a.json": '{"annotations": []}'}, "'categories' is missing"),
        ({"classes.txt": "slab\npier\n"}, "'pier' is no template"),
        ({"classes.txt": NAMES, "labels/a.txt": LINE + "1 100 20 100 20"}, "a.txt: line 2 is no box"),
        ({"classes.txt": NAMES, "labels/a.txt": "3" + LINE[1:]}, "a class from 0 to 2"),
        ({"classes.txt": NAMES, "labels/a.txt": "1 nan 0.5 0.1 0.1"}, "line 1 is no box"),
        ({"classes.txt": NAMES}, "holds no labelled boxes"),
        ({"data.yaml": "train: images"}, "needs names"),
    ],
)
def test_bad_labels_are_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_box_labels(lay_out(tmp_path, files | {"images/a.png": None}))


def test_generated_boxes_together_span_the_sections(tmp_path):
    images = read_box_labels(infra_gis.generate_drawings(tmp_path, count=8))
    assert len(images) == 8
    for seed, image in enumerate(images):
        sections = make_drawing(seed).sections
        assert len(image.boxes) >= len(sections)
        if sections:
            labelled, true = [box for _, box in image.boxes], np.clip([one.box for one in sections], 0, 1)
            assert np.min(labelled, axis=0)[:2] == pytest.approx(true.min(axis=0)[:2], abs=0.01)
            assert np.max(labelled, axis=0)[2:] == pytest.approx(true.max(axis=0)[2:], abs=0.01)
