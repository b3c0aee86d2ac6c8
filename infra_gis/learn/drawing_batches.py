"""Training batches for the section network: crops of drawings, zoomed, stretched and turned a little."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from infra_gis.inference.ink import to_ink
from infra_gis.learn.loop import Batch
from infra_gis.model.sheet import Image

BATCH = 6

CROPS = ((320, 320), (448, 224), (576, 192), (704, 160))
"""Width and height. Each section goes to the crop nearest its own shape, so that it is seen whole."""

EDGE_WEIGHT = 6.0
"""The loss on pixels at an outline, relative to others: dimensions are read from there."""

Sample = NDArray[np.float32]


def _extent(layers: Image) -> tuple[int, ...]:
    """The box of the largest section, or of the page where there is none."""
    contours, _ = cv2.findContours(layers[::2, ::2, 1].copy(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = [tuple(2 * side for side in cv2.boundingRect(contour)) for contour in contours]
    return max(boxes, key=lambda box: box[2] * box[3], default=(0, 0, layers.shape[1], layers.shape[0]))


def _crop(layers: Image, box: Sequence[int], size: tuple[int, int], rng: np.random.Generator) -> Sample:
    """Ink, masks and the loss's weight, shape (height, width, 2 + classes)."""
    x, y, width, height = box
    zoom = np.exp(rng.uniform(-0.2, 0.2))
    if rng.random() < 0.12:  # as small as a section is on a whole sheet
        zoom = rng.uniform(0.35, 0.7)
    elif rng.random() < 0.75:
        zoom = max(0.7, min(zoom, 0.92 * size[0] / width, 0.8 * size[1] / height))
    centre = np.array([x + width / 2, y + height / 2])
    centre += rng.uniform(-1, 1, 2) * (0.4 * np.abs(np.array(size) / zoom - (width, height)) + 8)
    if rng.random() < 0.15:
        centre = rng.uniform(0.15, 0.85, 2) * layers.shape[1::-1]
    scales = zoom * np.array([1, np.exp(rng.normal(0, 0.09))])
    if zoom < 0.85:  # averaged as the stage does it, so that thin lines fade rather than break up
        small = np.maximum(np.round(layers.shape[1::-1] * scales), 1).astype(int)
        centre, scales = centre * small / layers.shape[1::-1], np.ones(2)
        layers = np.asarray(cv2.resize(layers, small.tolist(), interpolation=cv2.INTER_AREA))
    angle = np.radians(rng.normal(0, 0.8)) if rng.random() < 0.3 else 0.0
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * scales * [rng.choice((-1, 1)), 1]
    matrix = np.c_[linear, np.array(size) / 2 - linear @ centre]
    ink = cv2.warpAffine(to_ink(layers[..., 0]), matrix, size)
    masks: NDArray = (
        cv2.warpAffine(np.ascontiguousarray(layers[..., 1:]), matrix, size).astype(np.float32) / 255
    )
    if rng.random() < 0.08:  # drawn by hand
        grid = np.dstack(np.meshgrid(*map(np.arange, size))).astype(np.float32)
        grid += cv2.resize(rng.normal(0, 0.9, (size[1] // 50, size[0] // 50, 2)).astype(np.float32), size)
        ink, masks = (
            cv2.remap(layer, grid[..., 0], grid[..., 1], cv2.INTER_LINEAR) for layer in (ink, masks)
        )
    if rng.random() < 0.3:
        ink = ink ** np.float32(np.exp(rng.uniform(-0.5, 0.4)))
    near = cv2.blur(masks[..., 0], (7, 7))
    return np.dstack([ink, masks, 1 + (EDGE_WEIGHT - 1) * 4 * near * (1 - near)]).astype(np.float32)


def drawing_batches(
    read: Callable[[str], Image], stems: Sequence[str], seed: int, step: int
) -> Iterator[Batch]:
    """Endless batches of ink, masks and weights. ``read`` gives an image stacked on its masks."""
    rng = np.random.default_rng([seed, step])
    aspects = np.log([width / height for width, height in CROPS])
    waiting: list[list[Sample]] = [[] for _ in CROPS]
    for stem in itertools.chain.from_iterable(rng.permutation(stems) for _ in itertools.count()):
        layers = read(str(stem))
        box = _extent(layers)
        slot = int(np.abs(aspects - np.log(box[2] / (box[3] + 70)) - rng.normal(0, 0.35)).argmin())
        waiting[slot].append(_crop(layers, box, CROPS[slot], rng))
        if len(waiting[slot]) == BATCH:
            stack = torch.from_numpy(np.stack(waiting[slot])).permute(0, 3, 1, 2)
            waiting[slot] = []
            yield tuple(
                part.contiguous(memory_format=torch.channels_last)
                for part in (stack[:, :1], stack[:, 1:-1], stack[:, -1:])
            )
