"""Prepare the public sets that the shipped photo weights learn from: splits, and what each set rules out.

python benchmarks/photo_sets.py PHOTOS/trainable OUT [MODEL]

With a MODEL, tiles that are only known to hold a crack somewhere get model-labelled masks.
"""

import json
import shutil
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np

from infra_gis.inference.photos import load_photo_model
from infra_gis.io.photo_labels import read_mask, read_photo
from infra_gis.io.photo_set import Source, open_photo_set, write_photo, write_source
from infra_gis.model.labelled import LabelledPhoto
from infra_gis.synth.surfaces.refine import refine_cracks

CLASSES = ["Crack", "Rust", "Spalling", "Graffiti", "ExposedRebars", "Pothole"]


def grown(mask, radius):
    return (
        cv2.dilate(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2))
        > 0
    )


def by_group(key, test, validation):
    draw = zlib.crc32(key.encode()) % 100
    return "test" if draw < test else "validation" if draw < test + validation else "train"


def split_of(name, stem, published):
    """Photos of one road, bridge or source photo stay on one side."""
    if name == "brazil_road":
        return {"DF_080": "test", "DF_020": "test", "DF_070": "validation"}.get(
            "_".join(stem.split("_")[1:3]), "train"
        )
    if name == "pothole_rf":
        return "test" if stem in published["valid"] else by_group(stem, 0, 10)
    if name == "vt_corrosion":
        return "test" if stem in published["test"] else by_group(stem[:-1], 0, 8)
    if name == "sdnet2018":
        return by_group(stem.split("-")[0], 30, 8)
    if name == "storm_graffiti":
        return by_group(stem[:14], 12, 14)
    return by_group(stem, *{"metu_cls": (25, 8), "mdmcs": (15, 19), "sut_crack": (0, 25)}.get(name, (0, 6)))


def label(name, image, masks, listed, source, stem, cracks):
    """A class is absent unless it has a mask or is marked unknown. ``cracks`` are probabilities."""
    nowhere = np.zeros(image.shape[:2], bool)
    lane, masks = masks.get("Lane"), {key: masks.get(key, nowhere) for key in CLASSES}
    unknown = {key: ~nowhere for key in listed if key in CLASSES}
    if name == "metu_cls" and listed:
        masks["Crack"] = refine_cracks(image, ~nowhere)
        if cracks is not None:
            masks["Crack"] &= grown(cracks > 0.3, 6)
            masks["Crack"] |= cracks > 0.7
        unknown["Crack"] = grown(masks["Crack"], 2) & ~masks["Crack"] if masks["Crack"].any() else ~nowhere
    elif name in ("sdnet2018", "pothole_rf") and cracks is not None and (listed or name == "pothole_rf"):
        count, pieces, boxes, _ = cv2.connectedComponentsWithStats((cracks > 0.25).view(np.uint8))
        sure = np.bincount(pieces[cracks > 0.7], minlength=count) >= 25
        sure &= np.hypot(boxes[:, 2], boxes[:, 3]) >= 45
        masks["Crack"] = sure[pieces] & (pieces > 0) & ~grown(masks["Pothole"], 4)
        unknown["Crack"] = grown(cracks > 0.04, 3) & ~masks["Crack"] if masks["Crack"].any() else ~nowhere
    elif name == "pothole_rf":
        unknown["Crack"] = ~nowhere
    elif name == "brazil_road":  # its crack masks are fragments, which would teach specks
        unknown["Crack"], masks["Crack"] = grown(masks["Crack"], 20) | (grown(lane, 25) & ~lane), nowhere
    elif name == "vt_corrosion":  # outside the rusty steel anything may be
        unknown = dict.fromkeys(("Crack", "Spalling", "Graffiti", "ExposedRebars"), ~masks["Rust"])
    elif name == "mdmcs":  # one label a pixel: bars lie in a spall, and a rusty bar has either label
        unknown = {
            "Rust": masks["ExposedRebars"],
            "ExposedRebars": masks["Rust"] & grown(masks["Spalling"], 8),
        }
        closed = ~grown(~grown(masks["Spalling"], 15), 15)
        masks["Spalling"] = masks["Spalling"] | masks["ExposedRebars"] | (masks["Rust"] & closed)
    elif name == "storm_graffiti":
        masks["Graffiti"] = nowhere.copy()
        for _, left, top, right, bottom in listed:
            masks["Graffiti"][top:bottom, left:right] = True
        unknown = {}
    elif name == "polyhaven" and "ground" in source["material"][stem]:
        unknown |= {"Spalling": ~nowhere, "Pothole": ~nowhere, "Crack": ~nowhere}
    return LabelledPhoto(image, masks, unknown)


def prepare(folder, output, model):
    source = json.loads((folder / "SOURCE.json").read_text())
    lists = [
        json.loads(path.read_text()) for name in ("labels", "boxes") for path in folder.glob(f"{name}.json")
    ]
    splits = {}
    for path in sorted((folder / "images").iterdir()):
        image, listed = read_photo(path), lists[0][path.stem] if lists else []
        files = (folder / "masks").glob(f"{path.stem}.*.png")
        masks = {file.suffixes[-2][1:]: read_mask(file, image.shape[:2]) for file in files}
        split = split_of(folder.name, path.stem, source.get("split"))
        guess = model and split == "train" and folder.name in ("sdnet2018", "metu_cls", "pothole_rf")
        cracks = model.predict(image)[model.classes.index("Crack")] if guess else None
        photo = label(folder.name, image, masks, listed, source, path.stem, cracks)
        name = (
            f"{folder.name}_cracked" if folder.name in ("sdnet2018", "metu_cls") and listed else folder.name
        )
        write_photo(output / name, path.stem, photo)
        shutil.copyfile(path, output / name / "images" / path.name)
        splits.setdefault(name, {}).setdefault(split, []).append(path.stem)
    for name, split in splits.items():
        write_source(output / name, Source(classes=CLASSES, split=split, credit=source["credit"]))
        print(name, {key: len(stems) for key, stems in split.items()})


def potholes_as_spalls(output):
    """For daclonsynth alone: set into a wall, a dry pothole passes for a spall, of which there are few."""
    roads = open_photo_set(output / "pothole_rf")
    for stem in roads.trainable():
        photo = roads.read(stem)
        grey = cv2.cvtColor(photo.image, cv2.COLOR_RGB2GRAY).astype(np.float32)
        rough = cv2.medianBlur(cv2.convertScaleAbs(grey - cv2.blur(grey, (7, 7))), 9)
        count, pieces = cv2.connectedComponents(photo.masks["Pothole"].view(np.uint8))
        dry = [
            n
            for n in range(1, count)
            if (pieces == n).sum() > 2500 and np.quantile(rough[pieces == n], 0.3) >= 3
        ]
        masks = dict.fromkeys(CLASSES[1:], pieces < 0) | {"Spalling": np.isin(pieces, dry)}
        write_photo(output / "holes", stem, LabelledPhoto(photo.image, masks))
    write_source(output / "holes", Source(classes=CLASSES[1:], credit=roads.credit))


if __name__ == "__main__":
    model = load_photo_model(sys.argv[3], threads=1) if sys.argv[3:] else None
    for folder in sorted(Path(sys.argv[1]).iterdir()):
        prepare(folder, Path(sys.argv[2]), model)
    potholes_as_spalls(Path(sys.argv[2]))
