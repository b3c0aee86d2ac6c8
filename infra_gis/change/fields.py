"""The two fields that change shows in, shift and tone, each with the noise that the data itself shows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infra_gis.change.cells import Cells
from infra_gis.change.windows import group_cells, local_medians
from infra_gis.geometry.neighbours import Grid, make_grid, within
from infra_gis.geometry.rigid import spread
from infra_gis.geometry.voxels import Integers, means
from infra_gis.measure.lines import resample
from infra_gis.model.frame import Floats

QUIETEST_SHIFT, QUIETEST_TONE = 1e-4, 0.005
"""Metres, and log intensity: the least noise of a cell, so that two copies of one file have some."""

ROUGH = 2.2
"""Times the usual scatter, beyond which the earlier surface has an edge, a groove or a pocket."""

ASPECT = 0.3
"""Of the relief: how far its mean height moves when it is seen from another side."""

GLINT = 10.0
"""The most that relief raises the variance of a cell's tone by."""

NEIGHBOURHOOD = 2.6
"""Cell sizes. A median over this radius keeps edges and loses lines."""


@dataclass(frozen=True)
class Field:
    """A value for each cell, its inverse variance, and the median about it."""

    values: Floats
    weights: Floats
    medians: Floats


@dataclass(frozen=True)
class Surface:
    """The compared surface.

    Attributes
    ----------
    size
        Metres, of the usual cells.
    roughness
        Metres: the usual scatter of points in a cell.
    relief
        Metres by which the earlier surface is rougher than usual at or beside each cell. It looks different
        from another place by about as much, however many points it has.
    tone
        The log of the later intensity over the earlier, with their calibrations made alike; or None.
    old_tone
        The log of the earlier intensity, on the same scale.
    darkest
        (n, 2) the log of each epoch's least intensity in each cell, on that scale too.
    distortion
        Metres by which the two scans differ in shape nearly everywhere.
    """

    cells: Cells
    size: float
    roughness: float
    relief: Floats
    grid: Grid
    shift: Field
    tone: Field | None
    old_tone: Floats | None
    darkest: Floats | None
    distortion: float = 0.0

    def near(self, centre: Floats, radius: float) -> Integers:
        """The cells within ``radius``."""
        return within(self.grid, centre, radius)

    def along(self, lines: list[Floats], radius: float) -> Integers:
        """The cells within about ``radius`` of any of the lines."""
        places = np.vstack([resample(line, radius / 2) for line in lines])
        return within(self.grid, places, radius)


def _logs(tones: Floats, darkest: Floats) -> Floats:
    """Logs from a zero of their own, since instruments write intensity with an offset, or in decibels."""
    low, high = np.percentile(tones[:: len(tones) // 50_000 + 1], [1, 99])
    zero = low - max(high - low, 1e-9)
    zero = zero if low < 0 else max(zero, 0)
    least = 0.1 * max(low - zero, (high - zero) / 20)
    return np.log(np.maximum(np.array([tones, darkest], float) - zero, least))


def _contrast_ratio(logs: Floats, fine: Integers, coarse: Integers) -> float:
    """How much stronger the same markings show in the later epoch. Slow drift plays no part in it."""
    small, large = (means(node, logs, node.max() + 1)[node] for node in (fine, coarse))
    earlier, later = (small - large)[:: len(logs) // 100_000 + 1].T
    kept = np.abs(later - earlier) <= 4 * spread(later - earlier)
    ratio = np.sqrt((later[kept] ** 2).sum() / max((earlier[kept] ** 2).sum(), 1e-30))
    return float(np.clip(ratio, 0.4, 2.5))


def _calibrated(errors: Floats, variances: Floats, node: Integers, quietest: float) -> Floats:
    """Scale a model of variance, place by place, to the errors that it should explain."""
    ratios, count = errors**2 / variances, node.max() + 1
    usual = spread(np.sqrt(ratios)) ** 2
    level, members = np.full(count, usual), np.bincount(node)
    for _ in range(3):
        clipped = np.minimum(ratios, 6 * level[node] + 1e-12)
        level = (1.05 * np.bincount(node, clipped, count) + 10 * usual) / (members + 10)
    return np.maximum(variances * np.maximum(level, 0.3 * usual)[node], quietest**2)


def make_surface(cells: Cells, size: float) -> Surface:
    grid, sampling = make_grid(cells.xyz, 3 * size), cells.sampling.astype(float)
    region = group_cells(cells.xyz, cells.normals, 16 * size)[0]
    columns, old_tone, darkest = [cells.shift.astype(float)], None, None
    if all(np.ptp(tones) > 0 for tones in cells.tones.T):
        logs = np.stack([_logs(*epoch) for epoch in zip(cells.tones.T, cells.darkest.T, strict=True)], 2)
        logs[..., 0] *= _contrast_ratio(logs[0], group_cells(cells.xyz, cells.normals, 4 * size)[0], region)
        old_tone, darkest = logs[0, :, 0].copy(), logs[1].astype(np.float32)
        columns.append(logs[0, :, 1] - old_tone)
    values = np.column_stack(columns)
    squares, roughness = cells.scatter.astype(float) ** 2, max(float(np.median(cells.scatter[:, 0])), 1e-5)
    around = local_medians(
        grid, cells.xyz, NEIGHBOURHOOD * cells.sizes.astype(float), values, squares[:, 0].copy()
    )
    errors = values - around[:, :-1]
    usual = means(region, np.minimum(squares[:, 0], 9 * roughness**2), region.max() + 1)[region] + 1e-10
    relief = np.maximum(np.sqrt(around[:, -1]) - ROUGH * np.sqrt(usual), 0)
    variance = _calibrated(errors[:, 0], (usual + squares.sum(1)) * sampling, region, QUIETEST_SHIFT)
    shift, tone = Field(columns[0], 1 / (variance + relief**2 * (sampling + ASPECT**2)), around[:, 0]), None
    if old_tone is not None:
        variance = _calibrated(errors[:, 1], sampling, region, QUIETEST_TONE)
        variance *= np.minimum(1 + 4 * relief**2 / usual, GLINT)
        tone = Field(columns[1], 1 / variance, around[:, 1])
    return Surface(cells, size, roughness, relief, grid, shift, tone, old_tone, darkest)
