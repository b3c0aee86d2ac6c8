"""Least squares for one template's parameters, and the removal of features that the drawing does not show."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain

import numpy as np

from infra_gis.geometry.templates.catalogue import TEMPLATES
from infra_gis.geometry.templates.parameters import definition, kind_of
from infra_gis.model.sheet import Array
from infra_gis.sections.evidence import Evidence, match

STEP = 1e-3
"""For derivatives by differences. Templates are all but linear, so its size hardly matters."""

DAMPING = 0.3
"""Pixels of edge that hold each parameter where it is, so that one with no evidence stays put."""

STIFFNESS = 1e4
"""Pixels of edge that a rule or a bound counts for."""

SETTLED = 0.03
"""Pixels. An iteration that moves the outline less than this is the last."""

Rule = tuple[str, str | None, float]
"""A parameter, and the other that it equals times a sign; zero where there is no other."""

TIES: tuple[Rule, ...] = (
    ("cantilever_right", "cantilever_left", 1),
    ("crossfall_right", "crossfall_left", 1),
    ("crossfall_right", "crossfall_left", -1),
    ("crossfall_left", None, 0),
    ("soffit_slope", "crossfall_left", 1),
    ("slab_thickness", "flange_thickness", 1),
    ("top_slab_thickness", "slab_thickness", 1),
)
"""Equalities that designers use, which are taken to hold unless the drawing contradicts them."""

_NEVER_ABSENT = (
    "cantilever_left",
    "cantilever_right",
    "flange_thickness",
    "crossfall_left",
    "crossfall_right",
    "girder_spacing",
    "slab_thickness",
    "inner_web_spacing",
    "void_spacing",
    "top_flange_width",
    "top_flange_thickness",
    "top_flange_taper",
)


class Fit:
    """A template at a place, with values that `refine` moves towards the evidence."""

    def __init__(self, template: str, values: Mapping[str, float], origin: tuple[float, float]):
        self.template = template
        self._counts = {name: value for name, value in values.items() if kind_of(name) == "count"}
        self.names = [name for name in values if name not in self._counts]
        self._x = np.array([*(values[name] for name in self.names), *origin], float)
        self._lengths = np.array([kind_of(name) == "length" for name in self.names] + [False, False])
        self._rules: list[Rule] = []
        sizes = [len(ring) for ring in TEMPLATES[template].draw(values).rings]
        self._next = np.concatenate(
            [np.roll(ring, -1) for ring in np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])]
        )
        self._linearise()
        self.cost = np.inf

    @property
    def origin(self) -> tuple[float, float]:
        return float(self._x[-2]), float(self._x[-1])

    @property
    def values(self) -> dict[str, float]:
        return self._counts | dict(zip(self.names, self._x.tolist(), strict=False))

    def edges(self) -> tuple[Array, Array]:
        """The start and the end of every edge."""
        vertices = self._draw(self.values)[: 2 * len(self._next)].reshape(-1, 2) + self.origin
        return vertices, vertices[self._next]

    def _draw(self, values: Mapping[str, float]) -> Array:
        """Every vertex's x and y, then every clearance."""
        profile = TEMPLATES[self.template].draw(values)
        coordinates = chain.from_iterable(chain.from_iterable(profile.rings))
        return np.array([*coordinates, *(length for _, length in profile.clearances)])

    def _linearise(self) -> None:
        values, size = self.values, 2 * len(self._next)
        here = self._draw(values)
        slopes = np.array([self._draw(values | {name: values[name] + STEP}) - here for name in self.names])
        shifts = np.zeros((2, len(here)))
        shifts[0, :size:2] = shifts[1, 1:size:2] = 1
        jacobian = np.concatenate([slopes / STEP, shifts]).T
        self._vertex_slopes, self._clearance_slopes = (
            jacobian[:size].reshape(-1, 2, len(self._x)),
            jacobian[size:],
        )

    def _row(self, rule: Rule) -> Array:
        name, other, sign = rule
        row = np.zeros(len(self._x))
        row[self.names.index(name)] = 1
        if other:
            row[self.names.index(other)] = -sign
        return row

    def _system(self, evidence: Evidence, noise: float) -> tuple[Array, Array, Array, Array]:
        """The normal equations, each point's row, and the clearances. Far points count for little."""
        drawn, size = self._draw(self.values), 2 * len(self._next)
        vertices = drawn[:size].reshape(-1, 2) + self.origin
        m = match(evidence, vertices, vertices[self._next])
        pulls = m.directions[:, None] * m.shares[:, None, None]
        rows = (m.directions[:, None] - pulls) @ self._vertex_slopes[m.edges] + pulls @ self._vertex_slopes[
            self._next[m.edges]
        ]
        rows = rows[:, 0]
        squares = np.square(m.distances)
        self.distances = np.abs(m.distances)
        self.cost = float(evidence.weights @ np.log1p(squares))
        weighted = rows.T * (evidence.weights / (1 + squares / noise**2))
        matrix, vector = weighted @ rows, weighted @ m.distances
        for row in map(self._row, self._rules):
            matrix += STIFFNESS * np.outer(row, row)
            vector -= STIFFNESS * row * (row @ self._x)
        return matrix, vector, rows, drawn[size:]

    def refine(self, evidence: Evidence, noises: tuple[float, ...]) -> None:
        """One iteration for each noise level, in pixels; it stops early at the last level once settled."""
        moved = 0.0
        identity = np.eye(len(self._x))
        for noise in noises:
            if moved > 3:
                self._linearise()
                moved = 0.0
            matrix, vector, rows, clearances = self._system(evidence, noise)
            bounds = np.concatenate([self._clearance_slopes, identity[self._lengths]])
            room = np.concatenate([clearances, self._x[self._lengths]])
            held = np.zeros(len(room), bool)
            for _ in range(4):
                stiff = STIFFNESS * bounds[held].T
                step = np.linalg.solve(
                    matrix + DAMPING * identity + stiff @ bounds[held], vector - stiff @ room[held]
                )
                crossed = (room + bounds @ step < -1e-3) & ~held
                if not crossed.any():
                    break
                held |= crossed
            self._x += step
            self._x[self._lengths] = self._x[self._lengths].clip(0)
            moved += np.abs(step).max()
            if noise == noises[-1] and np.abs(rows @ step).max() < SETTLED:
                break

    def _absence(self, name: str) -> Rule | None:
        """The rule under which a parameter can be left out."""
        parameter = definition(name)
        template = TEMPLATES[self.template]
        required = (
            name in template.required.split() and name != template.simpler[0]
        ) or name in _NEVER_ABSENT
        if parameter is None or required or name.endswith(("haunch_length", "fillet_width")):
            return None
        return name, parameter.follows, 1

    def simplest(self, evidence: Evidence, noise: float, tolerance: float) -> list[Rule]:
        """The rules that can hold together while none moves the outline by more than the tolerance.

        Each is tried on the linearised problem, the least costly first, so no trial needs a fit.
        """
        matrix, _, rows, _ = self._system(evidence, noise)
        rows = rows[self.distances < 3 * noise]
        ties = [rule for rule in TIES if rule[0] in self.names and rule[1] in (None, *self.names)]
        rules = [rule for rule in map(self._absence, self.names) if rule] + ties
        if not len(rows) or not rules:
            return []
        table = np.array([self._row(rule) for rule in rules])
        covariance, x = np.linalg.inv(matrix + 1e-3 * np.eye(len(matrix))), self._x.copy()
        taken, pending = [], list(range(len(rules)))
        while pending:
            gaps, gains = table[pending] @ x, table[pending] @ covariance
            variances = (gains * table[pending]).sum(axis=1) + 1e-12
            first = int((gaps**2 / variances).argmin())
            step = gains[first] * gaps[first] / variances[first]
            rule = rules[pending.pop(first)]
            cost = gaps[first] ** 2 / variances[first]
            if cost < 2 * tolerance**2 or (
                np.abs(rows @ step).max() < tolerance and cost < 150 * tolerance**2
            ):
                x -= step
                covariance -= np.outer(gains[first], gains[first]) / variances[first]
                taken.append(rule)
        self._simplest = x
        return taken

    def simplified(self, evidence: Evidence, noise: float, tolerance: float) -> Fit:
        """The fit without the parameters that the evidence does not call for, and with its ties exact."""
        rules = self.simplest(evidence, noise, tolerance)
        x = self._simplest if rules else self._x
        values = self._counts | dict(
            zip(self.names, np.where(self._lengths, x.clip(0), x).tolist(), strict=False)
        )
        for rule in rules:
            if rule not in TIES and (parameter := definition(rule[0])):
                for name in (rule[0], *parameter.needs):
                    del values[name]
        feature, simpler = TEMPLATES[self.template].simpler
        fit = Fit(simpler if feature and feature not in values else self.template, values, (x[-2], x[-1]))
        fit._rules = [rule for rule in rules if rule in TIES and rule[0] in values]
        fit.refine(evidence, (noise,) * 6)
        for name, other, sign in sorted(fit._rules, key=lambda rule: rule[1] is not None):
            fit._x[fit.names.index(name)] = sign * fit._x[fit.names.index(other)] + 0.0 if other else 0.0
        return fit
