"""Training batches for the section network: crops of drawings, zoomed, stretched and turned a little.

Pages are pasted side by side on panels, so that a view has neighbours as it has on a sheet. The panels stay
on the training device, which does the cropping, since a few processor cores cannot feed a GPU.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from infra_gis.inference.ink import to_ink
from infra_gis.learn.loop import Batch
from infra_gis.model.sheet import Array, Image

PANEL = 2048
"""Pixels along a panel's side."""

INK_LEVELS = 200
"""What the darkest lines are stored as."""

CROPS = ((352, 352), (512, 256), (672, 224), (832, 192))
"""Width and height. Each crop takes sections near its own shape, so that they are seen whole."""

SHRINKS = (1, 1, 1, 1, 1, 1, 1, 2, 2, 3)
"""Most batches show close-ups; the others show sections as small as they are on a whole sheet."""

EDGE_WEIGHT = 6.0
"""The loss on pixels at an outline, relative to others: dimensions are read from there."""

ZOOMS = (0.75, 1.22)
"""Of a crop, on top of its batch's shrinking."""


@dataclass(frozen=True)
class Panel:
    """Ink and masks, shape (1 + classes, side, side), and the x, y, width and height of each view."""

    layers: Image
    views: Array


def _views(layers: Image) -> list[Sequence[int]]:
    """The box of each section, or of the page where there is none."""
    contours, _ = cv2.findContours(layers[..., 1].copy(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [cv2.boundingRect(contour) for contour in contours] or [(0, 0, *layers.shape[1::-1])]


def panels(pages: Iterable[Image]) -> Iterator[Panel]:
    """Endless pages, each an image stacked on its masks, packed onto panels."""
    waiting: list[Image] = []
    source = iter(pages)
    while True:
        waiting += [page[:PANEL, :PANEL] for page in itertools.islice(source, 16 - len(waiting))]
        layers, skyline = np.zeros((waiting[0].shape[2], PANEL, PANEL), np.uint8), np.zeros(PANEL, int)
        views, left_over = [], []
        for page in waiting:
            height, width, _ = page.shape
            y, x = min((skyline[x : x + width].max(), x) for x in range(0, PANEL - width + 1, 32))
            if y + height > PANEL:
                left_over.append(page)
                continue
            layers[0, y : y + height, x : x + width] = to_ink(page[..., 0]) * INK_LEVELS
            layers[1:, y : y + height, x : x + width] = page[..., 1:].transpose(2, 0, 1)
            skyline[x : x + width] = y + height
            views += [np.add(view, (x, y, 0, 0)) for view in _views(page)]
        waiting = left_over
        yield Panel(layers, np.array(views, float))


class Wall:
    """The latest panels, on the device that trains."""

    def __init__(self, size: int, device: torch.device, rng: np.random.Generator):
        self._layers = torch.empty((size, 3, PANEL, PANEL), dtype=torch.uint8, device=device)
        self._views: dict[int, Array] = {}
        self._slots, self._rng = itertools.cycle(range(size)), rng

    def hang(self, panel: Panel) -> None:
        slot = next(self._slots)
        self._layers[slot] = torch.from_numpy(panel.layers)
        self._views[slot] = np.c_[panel.views, np.full(len(panel.views), slot)]

    def _tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(self._layers.device, non_blocking=True)

    def _windows(self, slots: Array, centres: Array, size: Array) -> Tensor:
        """Ink and masks around some points. A panel wraps round at its edges."""
        corners, slot = self._tensor(centres - size // 2).long(), self._tensor(slots).long()
        x, y = (
            (corners[:, axis, None] + torch.arange(int(size[axis]), device=slot.device)) % PANEL
            for axis in (0, 1)
        )
        return self._layers[slot[:, None, None], :, y[:, :, None], x[:, None]].permute(0, 3, 1, 2).float()

    def _crops(self, count: int, size: Array, shrink: int) -> Tensor:
        rng, views = self._rng, np.concatenate(list(self._views.values()))
        misfit = np.log(views[:, 2] / (views[:, 3] + 70) * size[1] / size[0])
        odds = np.exp(-0.5 * (misfit / 0.45) ** 2) + 0.05
        views = views[rng.choice(len(views), count, p=odds / odds.sum())]
        extents = views[:, 2:4] / shrink
        zooms = np.exp(rng.uniform(np.log(ZOOMS[0]), np.log(ZOOMS[1]), count))
        whole = np.minimum(zooms, (size * (0.92, 0.8) / extents).min(axis=1)).clip(ZOOMS[0])
        zooms = np.where(rng.random(count) < 0.75, whole, zooms)[:, None]
        play = 0.4 * np.abs(size / zooms - extents) + 8
        play = np.where(rng.random((count, 1)) < 0.15, size, play)
        centres = views[:, :2] + views[:, 2:4] / 2 + rng.uniform(-1, 1, (count, 2)) * play * shrink
        reach = np.ceil(size / ZOOMS[0] * (1.02, 1.2))
        windows = functional.avg_pool2d(self._windows(views[:, 4], centres, reach * shrink), shrink)
        scales = zooms * np.c_[rng.choice((-1, 1), count), np.exp(rng.normal(0, 0.08, count))]
        angles = np.radians(rng.normal(0, 0.7, count)) * (rng.random(count) < 0.3)
        turns = np.stack([np.cos(angles), -np.sin(angles), np.sin(angles), np.cos(angles)], 1)
        linear = turns.reshape(-1, 2, 2) * (size / scales)[:, None] / reach[:, None]
        affine = self._tensor(np.pad(linear, ((0, 0), (0, 0), (0, 1))))
        width, height = size.astype(int).tolist()
        grid = functional.affine_grid(affine, [count, 3, height, width], align_corners=False)
        by_hand = rng.normal(0, 1.8, (count, 2, height // 50, width // 50)) / reach[:, None, None]
        wobble = self._tensor(by_hand * (rng.random((count, 1, 1, 1)) < 0.08))
        grid = grid + functional.interpolate(wobble, (height, width), mode="bilinear").permute(0, 2, 3, 1)
        return functional.grid_sample(windows, grid, align_corners=False)

    def batch(self, count: int) -> Batch:
        """Ink, masks and the loss's weights."""
        rng, shrink = self._rng, int(self._rng.choice(SHRINKS))
        crops = self._crops(count, np.array(CROPS[rng.integers(len(CROPS))], float), shrink)

        def factors(share: float, low: float, high: float) -> Tensor:
            logs = rng.uniform(np.log(low), np.log(high), count) * (rng.random(count) < share)
            return self._tensor(np.exp(logs))[:, None, None, None]

        ink, masks = crops[:, :1] / INK_LEVELS, crops[:, 1:] / 255
        ink = (ink.clamp(min=0) ** factors(0.3, 0.6, 1.5) * factors(0.4, 0.45, 0.7 + 0.5 * shrink)).clamp(
            max=1.2
        )
        near = functional.avg_pool2d(masks[:, :1], 7, 1, 3)
        weights = 1 + (EDGE_WEIGHT - 1) * 4 * near * (1 - near)
        return tuple(part.contiguous(memory_format=torch.channels_last) for part in (ink, masks, weights))


def drawing_batches(
    read: Callable[[str], Image], stems: Sequence[str], seed: int, step: int
) -> Iterator[Batch]:
    """Endless batches of ink, masks and weights. ``read`` gives an image stacked on its masks."""
    rng, gpu = np.random.default_rng([seed, step]), torch.cuda.is_available()
    order = itertools.chain.from_iterable(rng.permutation(stems) for _ in itertools.count())
    wall = Wall(400 if gpu else 40, torch.device("cuda" if gpu else "cpu"), rng)
    for panel in panels(read(str(stem)) for stem in order):
        wall.hang(panel)
        yield from (wall.batch(48 if gpu else 6) for _ in range(1 if gpu else 4))
