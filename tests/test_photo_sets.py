"""Reading labelled photos as people save them."""

import json

import numpy as np
import pytest
from PIL import Image

from infra_gis.errors import InputError
from infra_gis.io.photo_set import open_photo_set

MASK = np.zeros((32, 48), np.uint8)
MASK[8:16, 8:32] = 1


def save(path, content=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".json":
        path.write_text(json.dumps(content), encoding="utf-8-sig")
    else:
        content = np.full((32, 48, 3), 120, np.uint8) if content is None else content
        (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(path, **options)


def palette(colours):
    image = Image.fromarray(MASK)
    image.putpalette(colours)
    return image


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("a.b.Crack.png", MASK * 255),
        ("a.b.crack.PNG", MASK),
        ("a.b.png", MASK > 0),
        ("a.b.jpg", MASK * 255),
        ("a.b.png", MASK.astype(np.uint16) * 65535),
        ("a.b.png", np.dstack([MASK * 0, MASK * 0, MASK * 128])),
        ("a.b.png", np.dstack([MASK * 0 + 255] * 3 + [MASK * 255])),
        ("a.b.png", palette([0, 0, 0, 128, 0, 0])),
    ],
)
def test_a_mask_reads_the_same_however_it_was_saved(tmp_path, name, mask):
    save(tmp_path / "images" / "a.b.JPG")
    save(tmp_path / "masks" / name, mask)
    assert np.array_equal(open_photo_set(tmp_path, ["Crack"]).read("a.b").masks["Crack"], MASK > 0)


def test_only_what_a_set_labels_is_known(tmp_path):
    for stem in "abc":
        save(tmp_path / "images" / f"{stem}.png")
    for name in ("masks/a.Crack.png", "masks/a.Lane.png", "unknown/b.Crack.png"):
        save(tmp_path / name, MASK)
    save(tmp_path / "labels.json", {"c": ["Crack"]})
    photos = open_photo_set(tmp_path)
    assert (photos.classes, photos.ignored) == (["Crack"], ["Lane"])
    assert [photos.read(stem).known("Crack").sum() for stem in "abc"] == [32 * 48, 32 * 48 - 8 * 24, 0]
    assert not photos.read("a").known("Rust").any()


def test_dacl10k_polygons_lie_in_the_turned_photo(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    shapes = [
        {"label": name, "points": [[2, 30], [11, 30], [11, 44], [2, 44]]} for name in ("Rust", "Spalling")
    ]
    for stem in ("train/a", "validation/b", "testdev/c"):
        save(tmp_path / "images" / f"{stem}.jpg", exif=exif)
    for stem in ("train/a", "validation/b"):
        save(
            tmp_path / "annotations" / f"{stem}.json", {"imageWidth": 32, "imageHeight": 48, "shapes": shapes}
        )
    photos = open_photo_set(tmp_path)
    assert photos.splits == {"train": ["train/a"], "validation": ["validation/b"]}
    masks = photos.read("train/a").masks
    assert masks["Rust"][30:45, 2:12].all()
    assert masks["Rust"].sum() == masks["Spalling"].sum() == 150


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("masks/a_mask.png", MASK, "matches no photo"),
        ("masks/a.png", MASK, "does not say what it marks"),
        ("masks/a.Crack.png", MASK.T, "is 32 x 48 pixels"),
        ("masks/a.Crack.png", MASK + MASK[::-1] * 2, "several classes"),
        ("masks/a.Lane.png", MASK, "no labels of a known class"),
        ("images/a.png", None, "shares its name"),
        ("annotations/a.json", {"shapes": []}, "imageWidth"),
    ],
)
def test_a_faulty_set_is_explained(tmp_path, name, content, message):
    save(tmp_path / "images" / "a.jpg")
    save(tmp_path / name, content)
    with pytest.raises(InputError, match=message):
        open_photo_set(tmp_path).read("a")
