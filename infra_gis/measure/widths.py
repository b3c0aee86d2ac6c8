"""The width of dark lines to a fraction of a pixel.

A line is a dark band that has been blurred. Its profile fixes width times darkness well, but a thin black
line looks much like a wider grey one. So every blur and darkness is weighed: the stretches of a line share
its darkness, the lines of an image share its blur, and what stays open becomes the uncertainty.

A lens mixes light, and resampling mixes a file's values. A line that was blurred ``in_light`` looks just like
one that is thinner by about the blur and was blurred in values, so the caller must know which it was.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numba
import numpy as np
from scipy import special

from infra_gis.measure.profiles import BINS, GAMMA
from infra_gis.model.frame import Floats

BLURS = np.geomspace(0.28, 3.0, 24)
"""Standard deviations in pixels. The least is that of a pixel's own square."""

DARKNESS = np.linspace(0.1, 1.0, 19)
"""The share of the surface's brightness that is missing inside a line."""

USUAL_DARKNESS, DARKNESS_SPREAD, FAINT_SHARE = 0.75, 0.15, 0.08
"""An open crack is in deep shadow. A share of cracks is filled, and may be of any darkness."""

ALONG_A_LINE, BETWEEN_LINES = 0.04, 0.08
"""How much darkness varies."""

BLUR_BETWEEN_LINES = 0.1
"""How much the logarithm of the blur varies, with focus and with how ragged a line is."""

ODD_SHARE = 0.02
"""Of stretches and of lines: those that are not like the others, and must not sway them."""

TEXTURE = 2.0
"""Pixels over which a surface's texture is alike, so that they count as one sample."""

LEAST_CONTRAST = 3.0
"""Standard errors by which a stretch must be darker than its sides to have a width."""

MODEL_ERROR, MODEL_ERROR_SHARE = 0.1, 0.03
"""Pixels, and share of the width, for a real crack not being a plain band."""

UNKNOWN_TONE_ERROR, LENS_TONE_ERROR = 0.55, 0.25
"""Shares of the blur. An image of unknown origin may have come through a lens, and one that did has been
sharpened or resampled as well."""

DIM = 0.3
"""Share of the surface's brightness below which a pixel's light is no better known."""

NEGLIGIBLE = 14.0
"""The logarithm of a million, to which a likelihood may fall and still count."""

MOST_STRETCHES = 32
"""Of one line, evenly spread. More would change nothing but the time."""


@cache
def _templates(bin_size: float) -> tuple[Floats, Floats, Floats]:
    """The widths to try, and the profile of each under each blur, and its square: (widths x blurs, bins)."""
    widths = bin_size * np.concatenate([np.geomspace(0.8, 10, 52)[:-1], np.arange(10, 1.7 * BINS, 0.5)])
    off, half = (np.arange(BINS) + 0.5) * bin_size, widths[:, None, None] / 2
    blur = np.sqrt(BLURS**2 + bin_size**2 / 12)[:, None]
    shapes = (special.ndtr((half - off) / blur) + special.ndtr((half + off) / blur) - 1).reshape(-1, BINS)
    return widths, shapes, shapes**2


@numba.njit(cache=True, nogil=True)
def _moments(excess: Floats, darkness: Floats, widths: Floats, levels: Floats) -> Floats:
    """From the misfit and the darkness of each width and blur. Every factor of width is as likely as any."""
    moments = np.zeros((3, len(BLURS), len(levels)))
    for index in range(len(BLURS), len(excess)):
        place, blur = divmod(index, len(BLURS))
        for level in range(len(levels) if excess[index] < NEGLIGIBLE else 0):
            cost = 0.5 * ((darkness[index] - levels[level]) / ALONG_A_LINE) ** 2
            if cost < NEGLIGIBLE:
                weight = math.exp(-excess[index] - cost) * (1 - widths[place - 1] / widths[place])
                for power in range(3):
                    moments[power, blur, level] += weight
                    weight *= widths[place]
    return moments


def _weigh(profile: np.void, in_light: bool) -> Floats | None:
    """For each blur and darkness: the likelihood, and its products with the mean width and squared width."""
    used, total = np.flatnonzero(profile["counts"]), float(profile["counts"].sum())
    if len(used) < 4 or total < 3 * len(used):
        return None
    counts, sums, lights = (
        profile[name][: used[-1] + 1].astype(float) for name in ("counts", "sums", "lights")
    )
    widths, shapes, squares = _templates(float(profile["bin"]))
    tried = np.s_[: len(BLURS) * np.searchsorted(widths, 1.8 * used[-1] * profile["bin"]), : len(counts)]
    power, values = GAMMA if in_light else 1.0, sums / counts.clip(1)
    mixed = lights / counts.clip(1) if in_light else values
    # The blur is linear in what it mixed. These weights keep the misfit in the file's values, like the noise.
    weights = counts / (power * values.clip(DIM * values.max() + 1) ** (power - 1)) ** 2
    mass, mean = weights.sum(), np.average(mixed, weights=weights)
    cover, match = shapes[tried] @ (weights / mass), shapes[tried] @ (weights * (mean - mixed))
    spread = np.maximum(squares[tried] @ weights - mass * cover**2, 1e-12 * mass)
    drop = match.clip(0) / spread
    misfit = weights @ (mean - mixed) ** 2 - drop**2 * spread
    scatter = max((profile["squares"] - sums @ values) / (total - len(used)), 1.0)
    noise = TEXTURE * max(scatter, misfit.min() / len(used))
    if (drop**2 * spread).max() < LEAST_CONTRAST**2 * noise:
        return None
    darkness = drop / np.maximum(mean + drop * cover, 1)
    moments = _moments((misfit - misfit.min()) / (2 * noise), darkness, widths, 1 - (1 - DARKNESS) ** power)
    return moments / moments[0].max() if moments[0].max() > 1e-12 else None


def _kernel(values: Floats, sigma: float) -> Floats:
    weights = np.exp(-0.5 * ((values[:, None] - values) / sigma) ** 2)
    return weights / weights.sum(1, keepdims=True)


def _loosened(table: Floats) -> Floats:
    """What a table of blur and darkness for one line says about another."""
    table = _kernel(np.log(BLURS), BLUR_BETWEEN_LINES) @ table @ _kernel(DARKNESS, BETWEEN_LINES)
    return table / table.max() + ODD_SHARE


def _tables(profiles: np.ndarray, in_light: bool) -> Floats:
    chosen = np.unique(np.linspace(0, len(profiles) - 1, min(len(profiles), MOST_STRETCHES)).astype(int))
    return np.array([table for index in chosen if (table := _weigh(profiles[index], in_light)) is not None])


def _together(likelihoods: Floats) -> Floats:
    """Errors of the model are common to all, so each further likelihood counts for less."""
    logs = np.log(likelihoods).sum(0) / np.sqrt(len(likelihoods))
    return np.exp(logs - logs.max())


def shared_optics(lines: Sequence[np.ndarray], in_light: bool = False) -> Floats:
    """How likely each blur and darkness is for a line of an image, from the profiles of some of its lines."""
    usual = np.exp(-0.5 * ((DARKNESS - USUAL_DARKNESS) / DARKNESS_SPREAD) ** 2) + FAINT_SHARE
    tables = (_tables(line, in_light) for line in lines)
    seen = [_loosened(_together(each[:, 0] + ODD_SHARE)) for each in tables if len(each)]
    return usual * _loosened(_together(np.array(seen))) if len(seen) > 1 else usual


def measure_width(profiles: np.ndarray, optics: Floats, in_light: bool = False) -> tuple[float, float] | None:
    """Pixels: the median width of a line's stretches, and its standard error. None if it is not dark."""
    tables = _tables(profiles, in_light)
    if not len(tables):
        return None
    odds = optics * _together(tables[:, 0] + ODD_SHARE)
    moments = (tables * odds).sum((2, 3))
    means, squares = (moments[:, 1:] / moments[:, :1]).T
    width, blur = float(np.median(means)), min(np.average(BLURS, weights=odds.sum(1)), np.median(means) / 2)
    variance = np.median((squares - means**2).clip(0)) + means.var() / len(means)
    tone = LENS_TONE_ERROR if in_light else UNKNOWN_TONE_ERROR
    modelled = MODEL_ERROR**2 + (MODEL_ERROR_SHARE * width) ** 2 + (tone * blur) ** 2
    return width, float(np.sqrt(variance + modelled))
