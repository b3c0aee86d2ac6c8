"""Robust least squares for one template's parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from infra_gis.geometry.templates.catalogue import TEMPLATES
from infra_gis.geometry.templates.parameters import kind_of
from infra_gis.model.sheet import Array
from infra_gis.sections.evidence import Evidence, match

STEP = 1e-3
"""For derivatives by differences. Templates are all but linear, so its size hardly matters."""

STEEPEST = 60.0
"""A derivative beyond this comes from a jump, where a feature has no size."""

LINEAR_RANGE = 4.0
"""Pixels or percent that the values move before the derivatives are taken again."""

LONGEST_STEP = 40.0
"""Pixels or percent in one iteration, so that a template that does not suit cannot run away."""

DAMPING = 0.3
"""Pixels of edge that hold each parameter where it is, so that one with no evidence stays put."""

STIFFNESS = 1e5
"""Pixels of edge that a rule or a bound counts for."""

SETTLED = 0.03
"""Pixels. An iteration that moves the outline less than this is the last."""


class Rule(NamedTuple):
    """A parameter equals another times a sign, or zero where there is no other."""

    name: str
    other: str | None = None
    sign: int = 1


@dataclass(frozen=True)
class System:
    """The normal equations at the present values, with each point's row and distance."""

    matrix: Array
    vector: Array
    rows: Array
    distances: Array
    clearances: Array


class Fit:
    """A template at a place, with values that `refine` moves towards the evidence.

    ``x`` holds the values in the order of ``names``, then the origin.
    """

    def __init__(
        self, template: str, values: Mapping[str, float], origin: Sequence[float], rules: Sequence[Rule] = ()
    ):
        self.template, self.rules = template, rules
        self._counts = {name: value for name, value in values.items() if kind_of(name) == "count"}
        self.names = [name for name in values if name not in self._counts]
        self.x = np.array([*(values[name] for name in self.names), *origin], float)
        self._lengths = np.array([kind_of(name) == "length" for name in self.names] + [False, False])
        self.x[self._lengths] = self.x[self._lengths].clip(0)
        ends = np.cumsum([len(ring) for ring in TEMPLATES[template].draw(values).rings])
        self._next = np.arange(1, ends[-1] + 1)
        self._next[ends - 1] = [0, *ends[:-1]]
        self._moved = np.inf

    def named(self, x: Array) -> dict[str, float]:
        """The counts, and a vector laid out as ``x`` by name."""
        return self._counts | dict(zip(self.names, x.tolist(), strict=False))

    @property
    def origin(self) -> tuple[float, float]:
        return float(self.x[-2]), float(self.x[-1])

    @property
    def values(self) -> dict[str, float]:
        """The parameters, with every rule exact."""
        values = self.named(self.x)
        for name, other, sign in sorted(self.rules, key=lambda rule: rule.other is not None):
            values[name] = sign * values[other] + 0.0 if other else 0.0
        return values

    def edges(self) -> tuple[Array, Array]:
        """The start and the end of every edge."""
        vertices = self._draw(self.values)[: 2 * len(self._next)].reshape(-1, 2) + self.x[-2:]
        return vertices, vertices[self._next]

    def cost(self, evidence: Evidence, noise: float) -> float:
        """The length of edge, weighted by how far it lies from the evidence."""
        return float(evidence.weights @ np.log1p(np.square(match(evidence, *self.edges()).distances / noise)))

    def row(self, rule: Rule) -> Array:
        """What gives zero with ``x`` when the rule holds."""
        row = np.zeros(len(self.x))
        row[self.names.index(rule.name)] = 1
        if rule.other:
            row[self.names.index(rule.other)] = -rule.sign
        return row

    def _draw(self, values: Mapping[str, float]) -> Array:
        """Every vertex's x and y, then every clearance."""
        profile = TEMPLATES[self.template].draw(values)
        coordinates = chain.from_iterable(chain.from_iterable(profile.rings))
        return np.array([*coordinates, *(length for _, length in profile.clearances)])

    def _linearise(self, values: dict[str, float], here: Array) -> None:
        size = 2 * len(self._next)
        slopes = np.array([self._draw(values | {name: values[name] + STEP}) for name in self.names]) - here
        shifts = np.zeros((2, len(here)))
        shifts[0, :size:2] = shifts[1, 1:size:2] = 1
        jacobian = np.concatenate([slopes / STEP, shifts]).T.clip(-STEEPEST, STEEPEST)
        vertices = jacobian[:size].reshape(-1, 2, len(self.x))
        self._edge_slopes = np.concatenate([vertices, vertices[self._next] - vertices], axis=1)
        self._bounds = np.concatenate([jacobian[size:], np.eye(len(self.x))[self._lengths]])
        self._moved = 0.0

    def system(self, evidence: Evidence, noise: float) -> System:
        """Points much farther than ``noise`` from the outline count for little."""
        values, size = self.named(self.x), 2 * len(self._next)
        drawn = self._draw(values)
        if self._moved > LINEAR_RANGE:
            self._linearise(values, drawn)
        vertices = drawn[:size].reshape(-1, 2) + self.x[-2:]
        m = match(evidence, vertices, vertices[self._next])
        pulls = np.concatenate([m.directions, m.directions * m.shares[:, None]], axis=1)
        rows = (pulls[:, None] @ self._edge_slopes[m.edges])[:, 0]
        weighted = rows.T * (evidence.weights / (1 + np.square(m.distances / noise)))
        matrix, vector = weighted @ rows, weighted @ m.distances
        for row in map(self.row, self.rules):
            matrix += STIFFNESS * np.outer(row, row)
            vector -= STIFFNESS * row * (row @ self.x)
        return System(matrix, vector, rows, np.abs(m.distances), drawn[size:])

    def _step(self, system: System) -> Array:
        """The least-squares step that keeps every length and clearance from going negative."""
        room = np.concatenate([system.clearances, self.x[self._lengths]])
        matrix, held = system.matrix + DAMPING * np.eye(len(self.x)), np.zeros(len(room), bool)
        for _ in range(4):
            stiff = STIFFNESS * self._bounds[held].T
            step = np.linalg.solve(matrix + stiff @ self._bounds[held], system.vector - stiff @ room[held])
            crossed = (room + self._bounds @ step < -1e-3) & ~held
            if not crossed.any():
                break
            held |= crossed
        return step * min(1.0, LONGEST_STEP / (np.abs(step).max() + 1e-12))

    def _move(self, step: Array) -> None:
        self.x = np.where(self._lengths, np.maximum(self.x + step, 0), self.x + step)
        self._moved += np.abs(step).max()

    def refine(self, evidence: Evidence, noises: Sequence[float]) -> Fit:
        """One iteration for each noise level, in pixels, stopping early once the outline has settled."""
        for noise in noises:
            system = self.system(evidence, noise)
            step = self._step(system)
            self._move(step)
            if noise == noises[-1] and np.abs(system.rows @ step).max() < SETTLED:
                break
        return self

    def under(self, rules: Sequence[Rule], x: Array) -> Fit:
        """A copy with other rules and values, which keeps the derivatives."""
        other = copy(self)
        other.rules = rules
        other._move(x - self.x)
        return other

    def pushed(self, at: Evidence, offsets: Array) -> Fit:
        """A copy with some points of its own edges moved outward, and as few of the others as can be.

        The offset is NaN for a point that should stay.
        """
        system, pinned, moves = self.system(at.times(0), 1.0), np.isfinite(offsets), np.ones(len(offsets))
        for _ in range(5):
            weighted = system.rows.T * np.where(pinned, STIFFNESS / 10, at.weights / (SETTLED + moves))
            matrix, vector = weighted @ system.rows, weighted @ np.nan_to_num(offsets)
            step = self._step(replace(system, matrix=system.matrix + matrix, vector=system.vector + vector))
            moves = np.abs(system.rows @ step)
        return self.under(self.rules, self.x + step)
