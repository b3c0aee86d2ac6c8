"""Score a photo model on real sets that it never saw, and time it.

python benchmarks/real_photos.py PHOTOS PREPARED [--model FILE] [--perturbed] [--every N]

PHOTOS holds `evaluate_only/`. PREPARED is what photo_sets.py wrote; only its test splits are read.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from infra_gis.inference.photos import load_photo_model
from infra_gis.io.photo_set import open_photo_set
from infra_gis.jobs.evaluate_defects import score_set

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
TILES = ["sdnet2018", "metu_cls", "sdnet2018_cracked", "metu_cls_cracked"]

CRACK_TOLERANCE = 2


def score(model, folder, split, classes, perturbed, every):
    photos = open_photo_set(folder)
    stems = list(photos.images) if split == "all" else photos.split(split)
    photos, split = replace(photos, splits={"test": stems[:: every if len(stems) > 10 else 1]}), "test"
    for name in [name for name in classes.split(",") if name in model.classes]:
        result = score_set(model, photos, classes=[name], split=split, perturbed=perturbed)
        row = result.rows()[name]
        line = f"{folder.name:15} {name:14} {result.photos:4} photos  IoU {row['iou']:.3f}"
        if name == "Crack":
            near = score_set(
                model, photos, classes=[name], split=split, tolerance=CRACK_TOLERANCE, perturbed=False
            )
            line += "  at 2 px: F1 {f1:.3f} precision {precision:.3f} recall {recall:.3f}".format(
                **near.rows()[name]
            )
        else:
            line += "  precision {precision:.3f} recall {recall:.3f}".format(**row)
        if perturbed:
            worst = sorted((scores[name]["iou"], condition) for condition, scores in result.scores.items())[
                :3
            ]
            line += f"  perturbed IoU {row['perturbed_iou']:.3f}, fall {row['iou_fall'] or 0:.1%}; worst "
            line += ", ".join(f"{condition} {iou:.2f}" for iou, condition in worst)
        print(line, flush=True)


def flag_tiles(model, folder):
    photos = open_photo_set(folder)
    found = [(model.predict(photos.read(stem).image) > 0.5).any((1, 2)) for stem in photos.split("test")]
    counts = ", ".join(f"{name} {count}" for name, count in zip(model.classes, np.sum(found, 0), strict=True))
    print(f"{folder.name}: of {len(found)} tiles, any pixel of {counts}", flush=True)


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
    options = parser.parse_args()
    model = load_photo_model(options.model, threads=options.threads)
    speed(model)
    for root, sets in ((options.photos / "evaluate_only", UNSEEN), (options.prepared, HELD_OUT)):
        for name, split, classes in sets:
            score(model, root / name, split, classes, options.perturbed, options.every)
    for name in TILES:
        flag_tiles(model, options.prepared / name)
