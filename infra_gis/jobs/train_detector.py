"""The train job for the paper's method: labelled boxes become a YOLOv8 detector with its card."""

from __future__ import annotations

import random
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from infra_gis.errors import InputError, UsageError
from infra_gis.extras import require_extra
from infra_gis.io.box_labels import BoxedImage, read_box_labels, write_yolo_labels
from infra_gis.io.drawings import read_sheets
from infra_gis.io.mask_set import MaskSet
from infra_gis.io.tables import write_table
from infra_gis.io.whole_file import not_written
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import Progress, tracked

RESULTS = ("detector.safetensors", "detector.md", "validation.csv")

BEST_SO_FAR = "unfinished.safetensors"

VALIDATION_SHARE = 0.2
MAX_VALIDATION = 400
"""Where a set names no validation images, the paper's share of those with boxes is held out, up to this."""

MIN_IMAGE_SIZE = 64
"""Pixels: two cells of the network's coarsest grid."""

ASPECT_TOLERANCE = 0.02
"""The share by which an image's proportions may differ from those in its labels."""

_CARD = """# Girder detector

YOLOv8{size} for `--method paper`. It was trained with ultralytics, whose AGPL-3.0 licence covers it.

- Data: {train} images of `{data}`, from {start}.
- Settings other than the paper's: {settings}.
- Best of {epochs} epochs: number {epoch}. {ending}
- On the {val} images that chose it: mAP@0.5 {map_50:.3f}, mAP@0.5:0.95 {map_50_95:.3f}.
"""


def _splits(images: Sequence[BoxedImage], seed: int, data: PathLike) -> dict[str, list[BoxedImage]]:
    train = [image for image in images if image.split in ("train", None)]
    if not (val := [image for image in images if image.split == "val"]):
        labelled = [image for image in train if image.boxes]
        random.Random(seed).shuffle(labelled)
        held = min(MAX_VALIDATION, round(VALIDATION_SHARE * len(labelled)))
        val, train = labelled[:held], labelled[held:] + [image for image in train if not image.boxes]
    if not all(any(image.boxes for image in part) for part in (train, val)):
        raise InputError(f"{data}: leaves no boxes to train on, or none to validate on; label more images")
    return {"train": train, "val": val}


def _copy(images: Sequence[BoxedImage], folder: Path, side: int) -> None:
    """Ultralytics gets only these copies, since it unpickles the caches that it finds beside labels."""
    from infra_gis.learn.yolo import fitted_into

    folder.mkdir()
    for number, labelled in enumerate(tracked(images, f"{folder.name} image", len(images))):
        image = next(read_sheets(labelled.path, 1)[1]).image
        height, width = image.shape
        if labelled.size and abs(labelled.size[0] * height / labelled.size[1] / width - 1) > ASPECT_TOLERANCE:
            raise InputError(
                f"{labelled.path}: is {width} by {height} pixels, but its labels are for {labelled.size[0]}"
                f" by {labelled.size[1]}; export the set again"
            )
        MaskSet(folder, ()).write(str(number), fitted_into(image, min(side, max(image.shape))), [])
        write_yolo_labels(folder, str(number), labelled.boxes)


def train_detector(
    data: PathLike,
    output: PathLike,
    *,
    size: str | None = None,
    model: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Path:
    """Train YOLOv8, as ``infra-gis train sections --method paper`` does, and return the detector's path.

    Parameters
    ----------
    size, model
        Start from an untrained network of size n, s, m, l or x, or from a YOLOv8 file. The paper's size is m.
    settings
        Replace the paper's, under ultralytics' names, such as ``epochs`` and ``imgsz``.
    """
    require_extra("paper", "ultralytics", "torch", "safetensors")
    from infra_gis.learn.yolo import MAX_IMAGE_SIZE, SIZES, load_yolo
    from infra_gis.learn.yolo_training import PAPER_SETTINGS, Epoch, train_yolo

    folder, chosen = Path(output), PAPER_SETTINGS | dict(settings or {})
    if size is not None and (model is not None or size not in SIZES.values()):
        raise UsageError(f"--size {size}: give one of {', '.join(SIZES.values())}, or else a --model")
    if chosen["epochs"] < 1 or seed < 0 or not MIN_IMAGE_SIZE <= chosen["imgsz"] <= MAX_IMAGE_SIZE:
        sizes = f"an --image-size from {MIN_IMAGE_SIZE} to {MAX_IMAGE_SIZE}"
        raise UsageError(f"training needs a positive --epochs, a --seed of 0 or more and {sizes}")
    check_output(folder, RESULTS, overwrite=overwrite)
    splits = _splits(read_box_labels(Path(data)), seed, data)
    start = load_yolo(Path(model))[0] if model else size or "m"
    best, progress = folder / BEST_SO_FAR, Progress("epoch", chosen["epochs"])
    curve: list[Epoch] = []

    def report(epoch: Epoch) -> None:
        curve.append(epoch)
        progress.show(len(curve), f"loss {epoch['loss']:.2f}, mAP {epoch['map_50_95']:.3f}")

    try:
        with tempfile.TemporaryDirectory() as name:
            for split, images in splits.items():
                _copy(images, Path(name) / split, chosen["imgsz"])
            folder.mkdir(parents=True, exist_ok=True)
            train_yolo(Path(name), best, start, {**(settings or {}), "seed": seed}, report)
    except OSError as error:
        raise not_written(folder, error) from error
    top = max(curve, key=lambda epoch: epoch["map_50_95"])
    ended = len(curve) - top["epoch"] >= chosen["patience"]
    facts = {split: len(images) for split, images in splits.items()} | {
        "size": start if isinstance(start, str) else start.yaml["scale"],
        "data": Path(data).name,
        "start": f"`{Path(model).name}`" if model else "random weights",
        "settings": ", ".join(f"{key} {value}" for key, value in (settings or {}).items()) or "none",
        "ending": "Training had stopped improving." if ended else "Training ended at its limit.",
    }
    with staged_output(folder, overwrite=overwrite) as scratch:
        (scratch / RESULTS[0]).write_bytes(best.read_bytes())
        (scratch / RESULTS[1]).write_text(_CARD.format(epochs=len(curve), **top, **facts), encoding="utf-8")
        write_table(scratch / RESULTS[2], curve)
    best.unlink()
    return folder / RESULTS[0]
