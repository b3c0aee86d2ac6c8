"""daclonsynth: real defects, cut from labelled photos and set into other surfaces."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from infra_gis.model.labelled import LabelledPhoto, Mask
from infra_gis.synth.dice import Dice
from infra_gis.synth.surfaces.noise import blurred, depth_inside, ramp
from infra_gis.synth.surfaces.surface import DRAWN, Surface, planes

RARE = ("Efflorescence", "Rockpocket", "Hollowareas", "Spalling", "Wetspot", "Rust", "ExposedRebars")
"""The classes that the paper pastes."""

HOSTS = ("Spalling", "Rockpocket")
"""Reinforcement is cut out together with the hollow that bares it."""

DILATED = ("Spalling", "Rockpocket", "Wetspot", "Hollowareas", "Efflorescence", "Pothole", "Patch", "Crack")

DILATION = 30
"""Pixels, the paper's kernel. With real surface round a defect, the seam does not give its outline away."""

LEAST_SHAPE = 60
"""Pixels. A smaller shape is a speck of a mask."""

LONGEST_SIDE = 512
"""Pixels. The paper counts and pastes at this size, and it bounds the memory that shapes take."""

LEAST_DEMAND = 0.25
"""Of the mean demand. A class above the average would otherwise get no sample at all."""

CUTOUT = "cutout"
"""The key of the mask that marks what is pasted."""


def _grown(mask: Mask, side: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)) > 0


def cut_out(photo: LabelledPhoto, name: str) -> Iterator[LabelledPhoto]:
    """Each shape of one class, in its own box, with every label that overlaps it."""
    if name not in photo.masks or not photo.masks[name].any():
        return
    if (zoom := LONGEST_SIDE / max(photo.image.shape)) < 1:
        shrink = partial(cv2.resize, dsize=None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        photo = photo.moved(np.asarray(shrink(photo.image)), shrink)
    hosts = [photo.masks[host] for host in HOSTS if name == "ExposedRebars" and host in photo.masks]
    whole = np.logical_or.reduce([photo.masks[name], *hosts])
    count, regions, boxes, _ = cv2.connectedComponentsWithStats(
        _grown(whole, DILATION if name in DILATED or hosts else 3).view(np.uint8)
    )
    for index in range(1, count):
        x, y, width, height, _ = boxes[index]
        box = np.s_[y : y + height, x : x + width]
        region = regions[box] == index
        masks = {key: mask[box] & region for key, mask in photo.masks.items()}
        if masks[name].sum() >= LEAST_SHAPE:
            unknown = {key: mask[box].copy() for key, mask in photo.unknown.items()}
            yield LabelledPhoto(photo.image[box].copy(), masks | {CUTOUT: region}, unknown)


def collect_shapes(photos: Iterable[LabelledPhoto], classes: Sequence[str]) -> dict[str, list[LabelledPhoto]]:
    shapes = defaultdict(list)
    for photo in photos:
        for name in classes:
            for shape in cut_out(photo, name):
                shapes[name].append(shape)
    return dict(shapes)


def balanced_shares(areas: Mapping[str, Sequence[int]]) -> dict[str, float]:
    """The share of the samples that each class gets, given the pixels of each of its shapes.

    Its demand is the mean of the samples that it lacks to reach the average in pixels, and in shapes.

    >>> round(balanced_shares({"Rust": [100] * 30, "Wetspot": [100] * 10})["Wetspot"], 2)
    0.89
    """
    pixels, shapes = np.array([(sum(sizes), len(sizes)) for sizes in areas.values()], float).T
    demand = (
        np.maximum(pixels.mean() - pixels, 0) * shapes / pixels + np.maximum(shapes.mean() - shapes, 0)
    ) / 2
    demand = np.maximum(demand, LEAST_DEMAND * demand.mean() or 1)
    return dict(zip(areas, (demand / demand.sum()).tolist(), strict=True))


def paste(dice: Dice, surface: Surface, shape: LabelledPhoto, name: str) -> None:
    """Set a shape into the surface at a random place, angle and size."""
    size, (height, width) = surface.size, shape.image.shape[:2]
    zoom = (
        dice.spread(0.45, 1.5)
        if name == "Crack"
        else min(size * dice.spread(0.3, 1.4) / max(height, width), 2)
    )
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), dice(0, 360), zoom)
    matrix[:, 2] += dice.arrays.uniform(0.25, 0.75, 2) * size - (width / 2, height / 2)

    def move(layer: NDArray, border: int = cv2.BORDER_CONSTANT) -> NDArray:
        return cv2.warpAffine(layer, matrix, (size, size), borderMode=border)

    source = blurred(shape.image, 0.35 / zoom) if zoom < 0.7 else shape.image
    placed = shape.moved(move(source, cv2.BORDER_REFLECT), move)
    region, pixels = placed.masks[CUTOUT], placed.image.transpose(2, 0, 1) * np.float32(1 / 255)
    labels = {key: mask for key, mask in placed.masks.items() if key != CUTOUT}
    defect = np.logical_or.reduce(list(labels.values()))
    rim, inside = region & ~_grown(defect, 3), depth_inside(region)
    cover = np.maximum(ramp(inside, 0, max(DILATION * zoom * dice(0.1, 0.5), 1)), defect * ramp(inside, 0, 2))
    own = planes(np.median(pixels[:, rim], axis=1)) + 0.02 if rim.any() else None
    if own is not None and name == "Crack":  # a crack is a shadow, so it darkens whatever it runs through
        near = blurred(_grown(defect, 5).astype(np.float32), 1.5) * cover
        surface.albedo *= 1 + near * ((pixels / own).mean(axis=0).clip(0.02, 1.3) ** dice(0.8, 1.6) - 1)
    else:
        if own is not None:
            gain = planes(np.median(surface.albedo[:, rim], axis=1)).clip(0.02) / own
            pixels = pixels * (gain ** dice(0.3, 1) if dice.chance(0.5) else gain.mean() ** dice(0, 1))
        if dice.chance(0.5) and name in HOSTS:  # a coat of paint or plaster that ends at the break
            cover = blurred(defect.astype(np.float32), 0.7)
            surface.height -= cover * dice(0, 5)
        surface.paint(cover, pixels)
        surface.height *= 1 - cover * (name not in HOSTS)
        surface.hide(cover > 0.5)
        for key in {*surface.masks, *surface.unknown, *DRAWN, *labels}:
            surface.unknown[key] = surface.unknown.get(key, False) | ((cover > 0.5) & ~placed.known(key))
    for key, mask in labels.items():
        surface.label(key, mask)
