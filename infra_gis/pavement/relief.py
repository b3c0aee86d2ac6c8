"""A road's heights, parted into its longitudinal profile, its cross-section, and what is neither."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from infra_gis.model.frame import Floats
from infra_gis.pavement.heights import Heights
from infra_gis.pavement.strips import TRACK, Strip, quantile, windows_along

ALONG, ACROSS = 0.1, 0.04
"""Metres between the rows and the columns of the grid."""

SECTION = 12.0
"""Metres along which the usual cross-section is the median. A hollow half as long passes for it."""

KNOT = 10
"""Rows between the places where that median is taken."""

ODD, AROUND = 0.008, 0.4
"""Metres: how far from the usual a hollow or a bump lies, and how far about it the road is not usual."""

BUMP, BUMP_LENGTH = 0.030, 6.0
"""Metres. What is that much higher than the road before and after it, and shorter than that, is a speed
cushion or a heap. What lies beside it only looks hollow."""

SMOOTH = 0.2
"""Metres across the square whose mean is a place's height. Stones, joints and cracks are smaller."""


def mean_about(values: Floats, size: tuple[int, int]) -> Floats:
    """The mean of the known values in a window, where the middle one is known."""
    known = np.isfinite(values)
    total, count = (
        ndimage.uniform_filter(layer, size) for layer in (np.where(known, values, 0), known * 1.0)
    )
    return total / np.where(known, count, np.nan)


def grown(mask: NDArray[np.bool_], metres: float) -> NDArray[np.bool_]:
    return ndimage.maximum_filter(mask, [2 * round(metres / step) + 1 for step in (ALONG, ACROSS)])


@dataclass(frozen=True)
class Relief:
    """Grids have a row for each station and a column for each offset, and are NaN where nothing was seen.

    Attributes
    ----------
    across
        Heights without the longitudinal profile, and so without grades, sags, twists and full-width humps.
    sharp, local
        Those without the usual cross-section too, and so without crowns and gutters; and those smoothed.
    """

    strip: Strip
    stations: Floats
    offsets: Floats
    heights: Floats
    across: Floats
    sharp: Floats
    local: Floats

    @classmethod
    def of(cls, strip: Strip, heights: Heights) -> Relief:
        start, end = strip.span
        stations = np.arange(start + ALONG / 2, end, ALONG)
        offsets = np.arange(strip.left.min(), strip.right.max() + ACROSS / 2, ACROSS)
        return cls._parted(strip, stations, offsets, strip.sample(heights, stations, offsets))

    def raised(self, fill: Floats) -> Relief:
        return self._parted(self.strip, self.stations, self.offsets, self.heights + fill)

    @classmethod
    def _parted(cls, strip: Strip, stations: Floats, offsets: Floats, grid: Floats) -> Relief:
        across = grid - _twist(grid)[:, None] * np.arange(len(offsets))
        rises = np.nan_to_num(quantile(np.diff(across, axis=0)))
        across -= np.append(0, rises.cumsum())[:, None]
        usual = np.ones(grid.shape, bool)
        for _ in range(3):
            section = _usual_section(np.where(usual, across, np.nan))
            section = np.where(np.isfinite(section), section, _usual_section(across))
            plain, every = quantile(np.where(usual, across - section, np.nan)), quantile(across - section)
            across -= np.where(np.isfinite(plain), plain, every)[:, None]
            local = mean_about(across - section, (3, round(SMOOTH / ACROSS)))
            usual = ~grown(np.abs(local) > ODD, AROUND)
        return cls(strip, stations, offsets, grid, across, across - section, local)

    @cached_property
    def bumps(self) -> NDArray[np.bool_]:
        heights = np.nan_to_num(self.across, nan=np.inf)
        base = ndimage.grey_opening(heights, (round(BUMP_LENGTH / ALONG), 1), mode="nearest")
        return grown((self.across - base > BUMP) & (self.local > BUMP), AROUND)

    @cached_property
    def inset(self) -> Floats:
        return self.strip.inset(self.stations[:, None], self.offsets)

    @cached_property
    def unevenness(self) -> float:
        """Metres: the robust standard deviation of ``local``, from noise and from rough paving alike."""
        return 1.4826 * float(quantile(np.abs(self.local).ravel()))


def _twist(grid: Floats) -> Floats:
    """How the rise from one column to the next has changed since the first row, as on entering a curve."""
    apart = max(min(round(TRACK / ACROSS), grid.shape[1] // 2), 1)
    rates = quantile(np.diff(grid[:, apart:] - grid[:, :-apart], axis=0)) / apart
    steady = quantile(windows_along(rates, round(SECTION / ALONG / 2)))
    return np.append(0, np.nan_to_num(steady).cumsum())


def _usual_section(across: Floats) -> Floats:
    knots = quantile(windows_along(across, round(SECTION / ALONG / 2))[::KNOT, :, ::3])
    before, share = np.divmod(np.arange(len(across)), KNOT)
    after = np.minimum(before + 1, len(knots) - 1)
    return knots[before] + (knots[after] - knots[before]) * (share / KNOT)[:, None]
