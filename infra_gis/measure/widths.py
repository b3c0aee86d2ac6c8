"""The width of dark lines to a fraction of a pixel.

A line is a dark band that the lens has blurred. Its profile fixes width times darkness well, but a thin black
line looks much like a wider grey one. So every blur and darkness is weighed: the stretches of a line share its
darkness, the lines of an image share its blur, and what stays open becomes the uncertainty.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import special

from infra_gis.measure.profiles import BINS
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

MOST_STRETCHES = 48
"""Of one line, evenly spread. More would change nothing but the time."""


@cache
def _templates(bin_size: float) -> tuple[Floats, Floats]:
    """The widths to try, and the profile of each under each blur: (blurs, widths, bins)."""
    widths = bin_size * np.concatenate([np.geomspace(0.8, 10, 52)[:-1], np.arange(10, 1.7 * BINS, 0.5)])
    off, half = (np.arange(BINS) + 0.5) * bin_size, widths[:, None] / 2
    blur = np.sqrt(BLURS**2 + bin_size**2 / 12)[:, None, None]
    return widths, special.ndtr((half - off) / blur) + special.ndtr((half + off) / blur) - 1


def _weigh(profile: np.void) -> Floats | None:
    """For each blur and darkness: the likelihood, and the mean of the width and of its square."""
    counts, sums = profile["counts"].astype(float), profile["sums"].astype(float)
    used, total = np.flatnonzero(counts), counts.sum()
    if len(used) < 4 or total < 3 * len(used):
        return None
    widths, shapes = _templates(float(profile["bin"]))
    fitting = np.searchsorted(widths, 1.8 * used[-1] * profile["bin"])
    widths, shapes, counts, sums = widths[:fitting], shapes[:, :fitting, used], counts[used], sums[used]
    mean = sums.sum() / total
    cover = shapes @ counts / total
    spread = np.maximum(shapes**2 @ counts - total * cover**2, 1e-9)
    drop = np.maximum(shapes @ (counts * mean - sums), 0) / spread
    between = (sums**2 / counts).sum()
    misfit = between - total * mean**2 - drop**2 * spread
    scatter = max((profile["squares"] - between) / (total - len(used)), 1.0)
    noise = TEXTURE * max(scatter, misfit.min() / len(used))
    if (drop**2 * spread).max() < LEAST_CONTRAST**2 * noise:
        return None
    weights = np.exp((misfit.min() - misfit) / (2 * noise)) * np.gradient(np.log(widths))
    blurs, places = np.nonzero(weights > 1e-6 * weights.max())
    darkness = (drop / np.maximum(mean + drop * cover, 1))[blurs, places, None]
    fits = weights[blurs, places, None] * np.exp(-0.5 * ((darkness - DARKNESS) / ALONG_A_LINE) ** 2)
    rows = blurs == np.arange(len(BLURS))[:, None]
    moments = np.array([(rows * widths[places] ** power) @ fits for power in range(3)])
    return moments / moments[0].max() if moments[0].max() > 1e-12 else None


def _scaled(logs: Floats) -> Floats:
    return np.exp(logs - logs.max())


def _kernel(values: Floats, sigma: float) -> Floats:
    weights = np.exp(-0.5 * ((values[:, None] - values) / sigma) ** 2)
    return weights / weights.sum(1, keepdims=True)


def _loosened(table: Floats) -> Floats:
    """What a table of blur and darkness for one line says about another."""
    table = _kernel(np.log(BLURS), BLUR_BETWEEN_LINES) @ table @ _kernel(DARKNESS, BETWEEN_LINES)
    return table / table.max() + ODD_SHARE


def _tables(profiles: np.ndarray) -> tuple[list[int], Floats]:
    chosen = np.unique(np.linspace(0, len(profiles) - 1, min(len(profiles), MOST_STRETCHES)).astype(int))
    weighed = {index: table for index in chosen if (table := _weigh(profiles[index])) is not None}
    return list(weighed), np.array(list(weighed.values()))


def _likelihood(tables: Floats) -> Floats:
    """Of a whole line. Errors of the model are common to its stretches, so each further one counts for less."""
    return _scaled(np.log(tables[:, 0] + ODD_SHARE).sum(0) / np.sqrt(len(tables)))


def shared_optics(lines: Sequence[np.ndarray]) -> Floats:
    """How likely each blur and darkness is for a line of an image, given the profiles of some of its lines."""
    usual = np.exp(-0.5 * ((DARKNESS - USUAL_DARKNESS) / DARKNESS_SPREAD) ** 2) + FAINT_SHARE
    logs = np.zeros((len(BLURS), len(DARKNESS)))
    seen = [tables for _, tables in map(_tables, lines) if len(tables)]
    for tables in seen:
        logs += np.log(_loosened(_likelihood(tables)))
    return (
        _loosened(_scaled(logs / np.sqrt(max(len(seen), 1)))) * usual
        if len(seen) > 1
        else _scaled(logs) * usual
    )


def measure_widths(profiles: np.ndarray, optics: Floats) -> tuple[Floats, float]:
    """Pixels: each stretch's width, or NaN where none was measured, and the standard error of their median."""
    widths = np.full(len(profiles), np.nan)
    chosen, tables = _tables(profiles)
    if not chosen:
        return widths, np.nan
    moments = (tables * (optics * _likelihood(tables))).sum((2, 3))
    means, squares = (moments[:, 1:] / moments[:, :1]).T
    widths[chosen] = means
    open_variance = np.median((squares - means**2).clip(0))
    variance = (
        open_variance
        + means.var() / len(means)
        + MODEL_ERROR**2
        + (MODEL_ERROR_SHARE * np.median(means)) ** 2
    )
    return widths, float(np.sqrt(variance))
