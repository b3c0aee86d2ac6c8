"""Whether a distress has grown by more than its measurements can be off."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from infra_gis.model.survey import GROWN, UNCHANGED, UNDETERMINED, Distress

LENGTH_SHARE, AREA_SHARE, WIDTH_SHARE, DEPTH_SHARE = 0.15, 0.2, 0.2, 0.2
"""What two surveys of an unchanged distress may differ by, as a share of its size."""

TIP_M, TIP_SAMPLES = 0.05, 20
"""A crack fades out at its tips, so its length is never known to less than this, nor than so many pixels."""

EDGE_SAMPLES = 2
"""Pixels or point spacings by which an outline may lie further out."""

STANDARD_ERRORS = 3.0
"""By which a width or a depth must differ. Among hundreds of cracks, two would show growth by chance."""

LEAST_DEPTH_M = 0.003
"""The texture of a surface hides a smaller change of depth."""


class Precision(NamedTuple):
    """The coarser pixel or point spacing of two surveys, and their combined noise in height, in metres."""

    resolution: float
    noise: float


def growth(old: Sequence[Distress], new: Sequence[Distress], precision: Precision) -> tuple[str, str]:
    """The trend of a distress that may be in several pieces, and the sizes that show it."""
    more, less, same = list[str](), list[str](), list[str]()
    for name, unit, scale, before, after, error in _sizes(old, new, precision):
        words = f"{name} {before * scale:.3g} to {after * scale:.3g} {unit}"
        (more if after - before > error else less if before - after > error else same).append(words)
    if less:
        return UNDETERMINED, f"it measures less: {', '.join(less + more)}"
    if more:
        return GROWN, ", ".join(more)
    if same:
        return UNCHANGED, f"{', '.join(same)}, within the error"
    return UNDETERMINED, "it has no size in both"


def _values(pieces: Sequence[Distress], name: str) -> np.ndarray:
    return np.array([getattr(one, name) for one in pieces], dtype=float)


def _sizes(
    old: Sequence[Distress], new: Sequence[Distress], precision: Precision
) -> Iterator[tuple[str, str, float, float, float, float]]:
    """Each size that both have: its name, unit and factor, its two values, and their allowed difference."""
    resolution, both = precision.resolution, (old, new)
    lengths, areas, depths = (
        [_values(side, name) for side in both] for name in ("length_m", "area_m2", "depth_m")
    )
    if all(shapely.get_dimensions(one.geometry) == 1 for one in (*old, *new)):
        before, after = (float(side.sum()) for side in lengths)
        if np.isfinite(before + after):
            tips = max(TIP_M, TIP_SAMPLES * resolution) * np.sqrt(max(len(old), len(new)))
            yield "length", "m", 1.0, before, after, max(LENGTH_SHARE * before, tips)
            yield from _widths(old, new, lengths, resolution)
    elif np.isfinite(sum(side.sum() for side in areas)):
        before, after = (float(side.sum()) for side in areas)
        edge = sum(one.geometry.length for one in old) * EDGE_SAMPLES * resolution
        yield "area", "m²", 1.0, before, after, max(AREA_SHARE * before, edge)
        if np.isfinite(sum(side.sum() for side in depths)):
            before, after = (float(side.max()) for side in depths)
            error = max(DEPTH_SHARE * before, STANDARD_ERRORS * precision.noise, LEAST_DEPTH_M)
            yield "depth", "mm", 1e3, before, after, error


def _widths(
    old: Sequence[Distress], new: Sequence[Distress], lengths: Sequence[np.ndarray], resolution: float
) -> Iterator[tuple[str, str, float, float, float, float]]:
    """The mean by length. A width that is only an upper bound cannot show that a crack has opened."""
    widths = [_values(side, "width_m") for side in (old, new)]
    if np.isnan(np.concatenate(widths)).any() or any(one.width_is_bound for one in new):
        return
    if not all(side.sum() for side in lengths):
        return
    before, after = (float(np.average(side, weights=by)) for side, by in zip(widths, lengths, strict=True))
    errors = [np.nan_to_num(_values(side, "width_error_m"), nan=resolution / 2).max() for side in (old, new)]
    error = max(STANDARD_ERRORS * float(np.hypot(*errors)), WIDTH_SHARE * before)
    if after >= before - error or not any(one.width_is_bound for one in old):
        yield "width", "mm", 1e3, before, after, error
