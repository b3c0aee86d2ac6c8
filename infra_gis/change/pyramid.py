"""A field at every scale, with the places that earlier finds explain taken out of it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtri

from infra_gis.change.fields import Field, Surface
from infra_gis.change.windows import ERROR, GAIN, HEADINGS, SCORE, WINDOW, Nodes, group_cells, respond
from infra_gis.geometry.neighbours import make_grid, within
from infra_gis.geometry.rigid import dot, tangents, unit
from infra_gis.geometry.voxels import Integers, means
from infra_gis.measure.lines import stations
from infra_gis.model.frame import Floats

COARSEST = 0.9
"""Metres between nodes. Windows on them take in a bulge or a damp patch of about three metres."""

LINE_SPACINGS = (0.09, 0.45)
"""Metres between the nodes that lines are sought on: finer ones see bricks, coarser ones several hinges."""

BUMP_SCORE = 5.5
"""Standard errors for a bump to be examined: chance gives one in about twenty million windows."""

TONE_SCORE = 4.0
"""The same for tone, beyond a plane. Its outline and its rim, not one window, decide whether it is damp."""

LINE_SCORE, LINE_GAIN = 2.5, 25.0
"""For a line to be followed. Its whole length, not one window, decides whether it is real."""


@dataclass(frozen=True)
class Seed:
    """A window that a bump explains best, or a line along ``heading``. ``size`` is a bump's height."""

    gain: float
    level: int
    node: int
    score: float
    size: float
    heading: Floats | None


class Level:
    """Nodes at one spacing, and the responses of the windows about them."""

    def __init__(self, finer: Nodes, spacing: float, lines: bool, moves: bool):
        self.spacing, self.lines, self._moves = spacing, HEADINGS * lines, moves
        self.node_of, count = group_cells(finer.xyz, finer.normals, spacing)
        self.nodes = Nodes(*(np.zeros((count, *shape)) for shape in ((3,), (3,), (), (), (4,))))
        self.responses = np.zeros((count, 1 + 2 * self.lines, 3), np.float32)
        self.tried = np.zeros((count, 2), bool)
        self._cut_distance = np.full(count, np.inf)
        self._tried_at = np.inf
        self._stale = np.ones(count, bool)
        self.average(finer)
        self.grid = make_grid(self.nodes.xyz, WINDOW * spacing)
        self.tree = KDTree(self.nodes.xyz, balanced_tree=False)

    def average(self, finer: Nodes) -> None:
        count, weights = len(self.nodes.xyz), finer.weights + 1e-12
        self.nodes.xyz[:] = means(self.node_of, finer.xyz, count, weights)
        self.nodes.normals[:] = means(self.node_of, finer.normals, count, weights)
        self.nodes.values[:] = means(self.node_of, finer.values, count, weights)
        self.nodes.weights[:] = np.bincount(self.node_of, finer.weights, count)
        self.nodes.weights[self._cut_distance < max(0.6 * self.spacing, 0.08)] = 0

    def near(self, xyz: Floats, radius: float) -> Integers:
        return within(self.grid, xyz, radius)

    def touch(self, xyz: Floats, radius: float) -> None:
        near = self.near(xyz, radius + (WINDOW + 1) * self.spacing)
        self._stale[near], self.tried[near] = True, False

    def cut(self, line: Floats, aside: Floats) -> None:
        """Let no window cross a line, given as points and the direction across it at each."""
        reach = (WINDOW + 1) * max(self.spacing, LINE_SPACINGS[1] / 1.5)
        near = self.near(line[:: len(line) // 8 + 1], 2 * reach + stations(line)[-1] / 8)
        distance, foot = KDTree(line).query(self.nodes.xyz[near])
        across = np.abs(dot(self.nodes.xyz[near] - line[foot], aside[foot]))
        beside = np.sqrt(np.maximum(distance**2 - across**2, 0)) < 0.1 + self.spacing + 0.3 * across
        nearer = beside & (distance < np.minimum(self._cut_distance[near], reach))
        near, foot = near[nearer], foot[nearer]
        self._cut_distance[near] = distance[nearer]
        self.nodes.cuts[near] = np.column_stack([aside[foot], -dot(aside[foot], line[foot])])

    def refresh(self) -> None:
        stale = np.flatnonzero(self._stale)
        across = np.stack(tangents(unit(self.nodes.normals[stale])), 1)
        self.responses[stale] = respond(
            self.grid, self.nodes, stale, across, self.spacing, self.lines, self._moves
        )
        self._stale[:] = False

    def excess(self, columns: slice) -> float:
        """How many times wider the scores spread than the cells' own noise would make them.

        Lines are judged by more of the spread's tail, since a distorted scan folds only here and there.
        """
        responses = self.responses[:: len(self.responses) // 20_000 + 1, columns]
        scores, share = (
            np.abs(responses[..., SCORE][responses[..., ERROR] > 0]),
            0.75 if columns.start else 0.4,
        )
        return max(1.0, float(np.quantile(scores, share) / ndtri((1 + share) / 2))) if scores.size else 1.0

    @property
    def bumps(self) -> Floats:
        """Each node's signed bump score."""
        return self.responses[:, 0, SCORE] / self.excess(slice(1))

    @property
    def kink_excess(self) -> float:
        return self.excess(slice(1, 1 + self.lines))

    def seeds(self, level: int) -> list[Seed]:
        scores, gains = self.bumps, self.responses[..., GAIN]
        strong = np.abs(scores) > BUMP_SCORE
        if not self._moves:
            strong = gains[:, 0] > (TONE_SCORE * self.excess(slice(1))) ** 2
        bumps = np.flatnonzero(strong & ~self.tried[:, 0])
        sizes = self.responses[:, 0, SCORE] * self.responses[:, 0, ERROR]
        seeds = [
            Seed(gains[node, 0], level, node, scores[node], sizes[node], None) for node in bumps.tolist()
        ]
        if self.lines:
            excess, best = self.kink_excess, gains[:, 1:].argmax(1)
            if excess < 0.85 * self._tried_at:  # Stronger finds had raised the threshold.
                self.tried[:, 1], self._tried_at = False, excess
            gain, score = self.responses[np.arange(len(best)), 1 + best, :2].T
            worth = (np.abs(score) > LINE_SCORE * excess) & (gain > LINE_GAIN * excess**2) & ~self.tried[:, 1]
            found = np.flatnonzero(worth)
            angles, (u, v) = np.pi * best[found, None] / self.lines, tangents(unit(self.nodes.normals[found]))
            for node, heading in zip(found.tolist(), np.cos(angles) * u + np.sin(angles) * v, strict=True):
                seeds.append(Seed(gain[node], level, node, score[node], 0.0, heading))
        return seeds


class Pyramid:
    """``cells`` are the field's cells as nodes, whose weights fall to zero where a find explains them.

    ``base`` is the level whose nodes lie two usual cells apart. Those below it are for cells that halved.
    """

    def __init__(self, surface: Surface, field: Field):
        self.moves = field is surface.shift
        count = len(surface.cells)
        normals, cuts = surface.cells.normals.astype(float), np.zeros((count, 4))
        self.cells = Nodes(surface.cells.xyz, normals, field.values, field.weights.copy(), cuts)
        self.levels: list[Level] = []
        self.base = max(0, round(float(np.log2(surface.size / surface.cells.sizes.min()))))
        spacing, finer = 2 * surface.size / 2**self.base, self.cells
        while (above := len(self.levels) - self.base) < 3 or spacing <= COARSEST:
            last = above == 1 and spacing > LINE_SPACINGS[1]
            lined = self.moves and (last or (LINE_SPACINGS[0] <= spacing <= LINE_SPACINGS[1] and above > 0))
            self.levels.append(Level(finer, spacing, lined, self.moves))
            spacing, finer = 2 * spacing, self.levels[-1].nodes

    def blank(self, cells: Integers, left: float = 0.0) -> None:
        """Take cells out of the field, but for a share of their weight."""
        self.cells.weights[cells] *= left
        for level in self.levels:
            cells = np.unique(level.node_of[cells])
            level.touch(level.nodes.xyz[cells], 0)

    def cut(self, line: Floats, aside: Floats) -> None:
        for level in self.levels:
            level.cut(line, aside)
            level.touch(line, 0.1)

    def seeds(self) -> list[Seed]:
        """The windows that hold something not yet examined, strongest first."""
        finer = self.cells
        for level in self.levels:
            level.average(finer)
            level.refresh()
            finer = level.nodes
        found = [seed for number, level in enumerate(self.levels) for seed in level.seeds(number)]
        return sorted(found, key=lambda seed: -seed.gain)

    def node_of(self, cells: Integers, level: int) -> Integers:
        for each in self.levels[: level + 1]:
            cells = each.node_of[cells]
        return cells
