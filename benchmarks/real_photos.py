"""Score a photo model on real sets that it never saw, and time it.

python benchmarks/real_photos.py PHOTOS PREPARED [--model FILE] [--perturbed] [--every N] [--only SET...]

PHOTOS holds `evaluate_only/`. PREPARED is what photo_sets.py wrote; only its test splits are read.
It scores the masks that `infra-gis defects --masks` writes or, with --perturbed, those of the networks.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from infra_gis import detect_defects
from infra_gis.inference.photos import load_photo_model
from infra_gis.io.photo_labels import read_mask
from infra_gis.io.photo_set import open_photo_set
from infra_gis.jobs.evaluate_defects import score_set
from infra_gis.learn.photo_scores import count_pixels, metrics

UNSEEN = [
    ("deepcrack", "test", "Crack"),
    ("masonry", "all", "Crack"),
    ("uav75", "all", "Crack"),
    ("crack500", "all", "Crack"),
    ("paveseg", "all", "Crack,Pothole"),
    ("phinet_spall", "all", "Spalling"),
]
HELD_OUT = [
    ("vt_corrosion", "test", "Rust"),
    ("pothole_rf", "test", "Pothole"),
    ("brazil_road", "test", "Pothole"),
    ("mdmcs", "test", "Spalling,ExposedRebars"),
    ("storm_graffiti", "test", "Graffiti"),
]
TILES = [(name + part, "test", None) for part in ("", "_cracked") for name in ("sdnet2018", "metu_cls")]

CRACK_TOLERANCE = 2


def chosen(folder, split, every):
    photos = open_photo_set(folder)
    stems = list(photos.images) if split == "all" else photos.split(split)
    return replace(photos, splits={"test": stems[:: every if len(stems) > 10 else 1]})


def surveyed(model, photos):
    """Each test photo with the masks that the command writes for it."""
    stems = photos.split("test")
    with tempfile.TemporaryDirectory() as scratch:
        paths = [photos.images[stem] for stem in stems]
        images = detect_defects(paths, scratch, model=model.path, masks=True).summary()["images"]
        shares = np.array([image["scenery_share"] for image in images])
        left_out = f"{np.count_nonzero(shares)} photos, all of {np.sum(shares > 0.999)}, {shares.mean():.1%}"
        print(f"{photos.folder.name:15} scenery in {left_out} of the pixels")
        for stem in stems:
            photo = photos.read(stem)
            files = (Path(scratch, "masks", f"{stem}.{kind}.png") for kind in model.kinds)
            masks = [read_mask(file, photo.image.shape[:2]) for file in files]
            yield photo, dict(zip(model.classes, masks, strict=True))


def score(model, photos, classes):
    counts = dict.fromkeys(classes, 0)
    for photo, found in surveyed(model, photos):
        for name in classes:
            tolerance = CRACK_TOLERANCE * (name == "Crack")
            counts[name] += count_pixels(found[name], photo.masks[name], photo.known(name), tolerance)
    for name, count in counts.items():
        iou, f1, precision, recall = metrics(count)
        figure = f"F1 at 2 px {f1:.3f}" if name == "Crack" else f"IoU {iou:.3f}"
        line = f"{photos.folder.name:15} {name:14} {len(photos.split('test')):4} photos  {figure}"
        print(f"{line}  precision {precision:.3f} recall {recall:.3f}", flush=True)


def score_perturbed(model, photos, name):
    result = score_set(model, photos, classes=[name], split="test", perturbed=True)
    row = result.rows()[name]
    worst = sorted((scores[name]["iou"], condition) for condition, scores in result.scores.items())[:3]
    line = f"{photos.folder.name:15} {name:14} {result.photos:4} photos  IoU {row['iou']:.3f}"
    line += f"  perturbed {row['perturbed_iou']:.3f}, fall {row['iou_fall'] or 0:.1%}; worst "
    print(line + ", ".join(f"{condition} {iou:.2f}" for iou, condition in worst), flush=True)


def flag_tiles(model, photos):
    found = [[mask.any() for mask in masks.values()] for _, masks in surveyed(model, photos)]
    counts = ", ".join(f"{name} {count}" for name, count in zip(model.classes, np.sum(found, 0), strict=True))
    print(f"{photos.folder.name}: of {len(found)} tiles, {counts}", flush=True)


def speed(model):
    image, times = np.random.default_rng(0).integers(0, 256, (1024, 1024, 3), np.uint8), []
    for _ in range(12):
        start = time.perf_counter()
        model.predict(image)
        times.append(time.perf_counter() - start)
    rate = image[..., 0].size / np.median(times) / 1e6
    print(f"{rate:.1f} megapixels a second, {model.path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("photos", type=Path)
    parser.add_argument("prepared", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--perturbed", action="store_true")
    parser.add_argument("--every", type=int, default=1, help="score every Nth photo of sets above ten")
    parser.add_argument("--only", nargs="+", help="the sets to score")
    options = parser.parse_args()
    model = load_photo_model(options.model, threads=options.threads)
    speed(model)
    for root, sets in ((options.photos / "evaluate_only", UNSEEN), (options.prepared, HELD_OUT + TILES)):
        for name, split, classes in sets:
            if options.only and name not in options.only:
                continue
            photos = chosen(root / name, split, options.every)
            if options.perturbed:
                for each in classes.split(",") if classes else ():
                    score_perturbed(model, photos, each)
            elif classes:
                score(model, photos, classes.split(","))
            else:
                flag_tiles(model, photos)
