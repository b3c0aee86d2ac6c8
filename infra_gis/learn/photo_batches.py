"""Training batches of photos: crops at many scales, in other light and through worse cameras."""

from __future__ import annotations

import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset

from infra_gis.learn.loop import Batch
from infra_gis.learn.perturbations import PERTURBATIONS, perturb
from infra_gis.model.labelled import LabelledPhoto, Photo

PERTURBED = 0.3
"""The share of crops that get one of the 15 perturbations, at a random strength."""

ENLARGED = 0.12
"""The share of crops that are enlarged until they are soft, as a detail from a distant photo is."""

RECOLOURED, RUST_SHARE = 0.2, 0.05
"""The share of crops whose colours are swapped, so that shape counts and not hue. Rust is told by hue, so
it is unknown in these, and a crop with more than this share of it is left alone."""

Augment = Callable[[LabelledPhoto, int, Generator], LabelledPhoto]


@dataclass(frozen=True)
class Pool:
    """Photos to draw from, and their share of the crops."""

    read: Callable[[str], LabelledPhoto]
    stems: Sequence[str]
    share: float


def _view(
    photo: LabelledPhoto, side: int, centre: NDArray, zoom: float, angle: float, stretch: float
) -> LabelledPhoto:
    """A square about ``centre``, filled with reflections past the edges. A negative ``stretch`` flips it."""
    linear = cv2.getRotationMatrix2D((0, 0), angle, zoom)[:, :2] * (stretch, 1)
    matrix = np.c_[linear, (side - 1) / 2 - linear @ centre]
    shrunk = np.round(np.array(photo.image.shape[1::-1]) * (zoom if zoom < 0.75 else 1)).clip(1).astype(int)
    scales = shrunk / photo.image.shape[1::-1]
    matrix = np.c_[linear / scales, matrix[:, 2] + linear @ (0.5 / scales - 0.5)]

    def move(layer: NDArray) -> NDArray:
        if zoom < 0.75:  # averaged, so that thin lines fade rather than break up
            layer = cv2.resize(layer, shrunk.tolist(), interpolation=cv2.INTER_AREA)
        return cv2.warpAffine(layer, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)

    return photo.moved(
        move(photo.image), lambda mask: cv2.convertScaleAbs(move(mask), alpha=1.3 if zoom < 0.75 else 1)
    )


def _relit(image: Photo, rng: Generator) -> Photo:
    saturation = 0 if rng.random() < 0.04 else np.exp(rng.normal(0, 0.22))
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    gains = np.exp(rng.normal(0, 0.04, (3, 1)) + rng.normal(-0.05, 0.2))
    curve = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2))
    curve = 0.5 + (curve - 0.5) * np.exp(rng.normal(0, 0.17))
    return np.asarray(cv2.LUT(cv2.transform(image, mix * gains), (255 * curve.clip(0, 1)).astype(np.uint8)))


def varied_crop(photo: LabelledPhoto, side: int, rng: Generator) -> LabelledPhoto:
    """Anything from the whole photo to a detail, half of the time about a defect."""
    size = np.array(photo.image.shape[1::-1])
    least = side / size.min()
    zoom = np.exp(rng.uniform(np.log(np.clip(least, 0.05, 0.9)), np.log(1.3)))
    if size.min() <= 2 * side or rng.random() < 0.3:
        zoom = np.exp(rng.uniform(np.log(0.7), np.log(1.45)))
    if rng.random() < ENLARGED:
        zoom *= rng.uniform(1.3, 2.4)
    half = np.minimum(side / zoom, size) / 2
    centre = rng.uniform(half, size - half + 1e-6)
    held = [mask for mask in photo.masks.values() if mask.any()]
    if held and rng.random() < 0.6:
        row, column = divmod(rng.choice(np.flatnonzero(held[rng.integers(len(held))])), size[0])
        centre = np.clip((column, row) + rng.uniform(-0.7, 0.7, 2) * half, half, size - half)
    angle = rng.choice(np.array([0, rng.normal(0, 8), 90 * rng.integers(4), rng.uniform(0, 360)]))
    crop = _view(photo, side, centre, zoom, angle, rng.choice((-1, 1)) * np.exp(rng.normal(0, 0.1)))
    crop = replace(crop, image=_relit(crop.image, rng))
    if rng.random() < RECOLOURED and np.mean(crop.masks.get("Rust", 0)) <= RUST_SHARE:
        masks = {name: mask for name, mask in crop.masks.items() if name != "Rust"}
        crop = replace(crop, image=np.ascontiguousarray(crop.image[..., rng.permutation(3)]), masks=masks)
    if rng.random() < PERTURBED:
        crop = perturb(crop, rng.choice(PERTURBATIONS), rng, min(rng.uniform(0.25, 1.25), 1))
    return crop


def whole_photo(photo: LabelledPhoto, side: int, rng: Generator) -> LabelledPhoto:
    """The paper's way: the photo resized to a square, turned and flipped."""
    centre = np.full(2, (side - 1) / 2)
    return _view(photo.resized(side), side, centre, 1, rng.uniform(0, 360), rng.choice((-1, 1)))


@dataclass(frozen=True)
class Crops(Dataset[torch.Tensor]):
    """For each step, crops with their masks and where each is known. ``shapes`` are counts and sides.

    A batch depends only on the seed and its step, so a resumed run sees what an unbroken one would.
    """

    pools: Sequence[Pool]
    classes: Sequence[str]
    augment: Augment
    shapes: Sequence[tuple[int, int]]
    seed: int

    def _crop(self, place: float, side: int, rng: Generator) -> NDArray[np.uint8]:
        """Colours, then one byte for each class: 1 for present and 2 for known."""
        shares = np.cumsum([pool.share for pool in self.pools])
        pool = self.pools[np.searchsorted(shares, place * shares[-1], "right")]
        crop = self.augment(pool.read(pool.stems[rng.integers(len(pool.stems))]), side, rng)
        labels = [crop.known(name) * np.uint8(2) + crop.masks.get(name, False) for name in self.classes]
        return np.concatenate([crop.image.transpose(2, 0, 1), labels], dtype=np.uint8)

    def __getitem__(self, step: int) -> torch.Tensor:
        rng, (count, side) = np.random.default_rng([self.seed, step]), self.shapes[step % len(self.shapes)]
        places = (np.arange(count) + rng.random()) / count  # evenly spread, so that a batch is a fair mix
        with ThreadPoolExecutor(torch.get_num_threads()) as workers:
            crops = list(workers.map(self._crop, places, [side] * count, rng.spawn(count)))
        return torch.from_numpy(np.stack(crops))

    def batches(self, first: int) -> Iterator[Batch]:
        """Endless, from a step on, and on the GPU if there is one. Only processes keep a GPU fed."""
        gpu = torch.cuda.is_available()
        forked = gpu and sys.platform == "linux"
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=range(first, sys.maxsize),
            num_workers=multiprocessing.cpu_count() - 1 if forked else 0,
            multiprocessing_context="fork" if forked else None,
            worker_init_fn=lambda _: cv2.setNumThreads(0),
            pin_memory=gpu,
        )
        for stack in loader:
            images, labels = stack.to("cuda" if gpu else "cpu", non_blocking=True).tensor_split([3], 1)
            images = images.contiguous(memory_format=torch.channels_last) / 255
            yield images, (labels & 1).float(), (labels >> 1).float()
