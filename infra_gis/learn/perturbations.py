"""The 15 perturbations of synth-dacl's robustness test, with the parameters of the work that it cites."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from infra_gis.model.labelled import LabelledPhoto

Levels = NDArray[np.float32]


def _noise(x: Levels, rng: Generator) -> Levels:
    return rng.standard_normal(x.shape, np.float32)


def _salt_and_pepper(x: Levels, rng: Generator, strength: float) -> Levels:
    draw = rng.random((*x.shape[:2], 1), np.float32)
    return np.where(draw < 0.04 * strength, 0, np.where(draw > 1 - 0.04 * strength, 255, x))


def _chromatic(x: Levels, _: Generator, strength: float) -> Levels:
    columns, shift = np.arange(x.shape[1]), round(15 * strength)
    red, blue = (x[..., band].take(columns + way * shift, 1, mode="clip") for band, way in ((0, -1), (2, 1)))
    return np.dstack([red, x[..., 1], blue])


def _saturation(x: Levels, _: Generator, strength: float) -> Levels:
    value = np.maximum(np.maximum(x[..., :1], x[..., 1:2]), x[..., 2:])
    return x + 0.5 * strength * (value - x)


def _jpeg(x: Levels, _: Generator, strength: float) -> NDArray:
    _ok, file = cv2.imencode(
        ".jpg", x[..., ::-1].astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, round(85 - 70 * strength)]
    )
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))[..., ::-1]


def _elastic(grid: Levels, rng: Generator, strength: float) -> NDArray:
    return grid + 100 * strength * cv2.GaussianBlur(rng.random(grid.shape, np.float32) * 2 - 1, (0, 0), 10)


def _radial(grid: Levels, _: Generator, strength: float) -> Levels:
    """A lens with k1 = -0.5 and k2 = 0.05, whose focal length is the photo's longer side."""
    centre = grid[-1, -1] / 2
    squared = np.square((grid - centre) / max(grid.shape[:2])).sum(axis=2, keepdims=True)
    return centre + (grid - centre) * (1 + strength * (-0.5 * squared + 0.05 * squared**2))


Change = Callable[[Levels, Generator, float], NDArray]

_OF_LEVELS: dict[str, Change] = {
    "gaussian_noise": lambda x, rng, s: x + 30 * s * _noise(x, rng),
    "shot_noise": lambda x, rng, s: rng.poisson(x * 0.1 / s**2) * s**2 / 0.1,
    "salt_and_pepper": _salt_and_pepper,
    "gaussian_blur": lambda x, _, s: cv2.GaussianBlur(x, (15, 15), 2.6 * s),  # OpenCV's sigma for this kernel
    "motion_blur": lambda x, _, s: cv2.blur(x, (max(round(20 * s), 1), 1)),
    "defocus": lambda x, _, s: cv2.GaussianBlur(x, (25, 25), 8 * s),
    "chromatic_aberration": _chromatic,
    "brightness": lambda x, _, s: x * (1 + 0.5 * s),
    "saturation": _saturation,
    "contrast": lambda x, _, s: x + s * (x - x.mean()),
    "snow": lambda x, rng, s: x + 0.3 * s * (255 + 76.5 * _noise(x[..., :1], rng) - x),
    "fog": lambda x, _, s: x + s * (63.5 - 0.5 * x),
    "jpeg": _jpeg,
}
_OF_PLACES: dict[str, Change] = {"elastic": _elastic, "radial": _radial}

PERTURBATIONS = (*_OF_LEVELS, *_OF_PLACES)


def perturb(photo: LabelledPhoto, name: str, rng: Generator, strength: float = 1.0) -> LabelledPhoto:
    """A photo under one perturbation, whose full ``strength`` is 1. Labels move with their pixels."""
    if name in _OF_LEVELS:
        levels = _OF_LEVELS[name](photo.image.astype(np.float32), rng, strength)
        return replace(photo, image=levels.clip(0, 255).round().astype(np.uint8))
    grid = np.dstack(list(np.indices(photo.image.shape[:2], np.float32)[::-1]))
    places = _OF_PLACES[name](grid, rng, strength)

    def move(layer: NDArray) -> NDArray:
        return cv2.remap(
            layer, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )

    return photo.moved(move(photo.image), move)
