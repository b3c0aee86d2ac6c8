"""Moving a template's parameters from their measured values to the printed ones."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from shapely import affinity

from infra_gis.geometry.templates import LENGTH_DECIMALS, build_shape
from infra_gis.geometry.templates.parameters import definition, is_length, kind_of
from infra_gis.model.section import TRACED, Provenance, Shape
from infra_gis.model.sheet import Array
from infra_gis.sections.printed.agreement import Reading
from infra_gis.sections.printed.features import Feature, Features

SAME_STOP = 3.0
"""Pixels of a view within which two dimensions end on one extension line."""

LONGEST_CHAIN = 14
"""Dimensions that may be added up between two features of the section."""

SQUARE = 0.07
"""A dimension that changes by this little with a parameter does so only through a slight slope."""

ALIKE = 2.5
"""Pixels of the page within which one girder's own value is the shared one, measured twice."""

SLOPE_REACH = 0.45
"""Percent within which a printed slope is the measured one's."""

TOLERANCE = (0.03, 0.02)
"""The share, and the metres, past both of which two values of one length are in conflict."""


@dataclass(frozen=True)
class Relation:
    """The printed distance from one feature to another along an axis, and the readings that add up to it."""

    axis: int
    features: tuple[Feature, Feature]
    metres: float
    readings: tuple[Reading, ...]


@dataclass
class Reconciled:
    """The shape in metres, the readings that govern it, and the relations that it could not meet."""

    shape: Shape
    provenance: dict[str, Provenance] = field(default_factory=dict)
    governing: list[Reading] = field(default_factory=list)
    unmet: list[tuple[Relation, float]] = field(default_factory=list)


def allowed(metres: float) -> float:
    return max(TOLERANCE[0] * metres, TOLERANCE[1])


def relations_of(readings: Sequence[Reading]) -> Iterator[Relation]:
    """Each dimension between two features, and each chain that leaves the section and comes back to it."""
    for first, end in itertools.product(readings, (0, 1)):
        axis, start = first[0].span.axis, first[0].features[end]
        if start is None or (end and first[0].tied):
            continue
        queue, seen = [((first,), 1 - end, (1 - 2 * end) * first[1])], {first}
        for chain, far, metres in queue:
            last = chain[-1][0]
            if (feature := last.features[far]) is not None:
                if metres > 0:
                    yield Relation(axis, (start, feature), metres, chain)
                continue
            for other, near in itertools.product(readings, (0, 1)):
                span = other[0].span
                joins = span.axis == axis and abs(span.ends[near] - last.span.ends[far]) < SAME_STOP
                if joins and other not in seen and len(chain) < LONGEST_CHAIN:
                    seen.add(other)
                    queue.append(((*chain, other), 1 - near, metres + (1 - 2 * near) * other[1]))


class _Estimate:
    """Lengths with their covariance, narrowed by one linear equation at a time."""

    def __init__(self, mean: Array, covariance: Array):
        self.mean, self.covariance = mean, covariance
        self._fixed = np.empty((0, len(mean)))

    def knows(self, row: Array) -> bool:
        """Whether the exact equations so far settle this sum of lengths."""
        return bool(np.abs(row - self._fixed.T @ (self._fixed @ row)).max() < 1e-6)

    def add(self, row: Array, value: float, noise: float = 0.0) -> None:
        gain = self.covariance @ row / (row @ self.covariance @ row + noise**2)
        self.mean = self.mean + gain * (value - row @ self.mean)
        self.covariance = self.covariance - np.outer(gain, row @ self.covariance)
        if not noise:
            new = row - self._fixed.T @ (self._fixed @ row)
            self._fixed = np.vstack([self._fixed, new / np.linalg.norm(new)])


def _slopes(drawn: Shape, scales: Array, printed: Sequence[float]) -> Iterator[tuple[str, float, bool]]:
    """Each slope at the two scales, or the printed one that is near it; and whether it is printed."""
    for name, value in drawn.parameters.items():
        if kind_of(name) == "percent":
            value = round(value * float(scales[1] / scales[0]) ** (-1 if name == "web_lean" else 1), 3)
            near = [one for one in printed if one and abs(one - abs(value)) < SLOPE_REACH]
            follows = name.startswith("crossfall") or abs(drawn.parameters[name]) == abs(
                drawn.parameters.get("crossfall_left", 0)
            )
            if near and follows:
                yield name, float(np.sign(value)) * min(near, key=lambda one: abs(one - abs(value))), True
            else:
                yield name, value, False


def _twins(pixels: Mapping[str, float], noise: float) -> Iterator[tuple[str, str, bool]]:
    """Pairs of lengths that are one and the same unless printed otherwise, and whether they were drawn so."""
    for a, b in itertools.permutations(pixels, 2):
        parameter = definition(b)
        if a < b and pixels[a] == pixels[b]:
            yield a, b, True
        elif parameter and parameter.follows == a and abs(pixels[a] - pixels[b]) < min(ALIKE, 6 * noise):
            yield a, b, False


def reconcile(
    drawn: Shape,
    features: Features,
    readings: Sequence[Reading],
    scales: Array,
    errors: Array,
    noise: float,
    slopes: Sequence[float],
) -> Reconciled:
    """The shape whose printed lengths are exact, and whose others are as near their drawn ones as can be.

    Parameters
    ----------
    scales, errors
        Metres to a pixel of the page across and up, and their relative standard errors.
    noise
        The standard error of a measured length, in pixels of the page.
    slopes
        The percentages printed in the view.
    """
    if drawn.template == TRACED:
        return Reconciled(Shape(TRACED, {}, affinity.scale(drawn.outline, *scales, origin=(0, 0))))
    pixels = {name: value for name, value in drawn.parameters.items() if is_length(name)}
    names, step = list(pixels), 1e-3
    vertices = features.vertices(drawn.parameters)
    moves = (
        np.array(
            [features.vertices({**drawn.parameters, name: pixels[name] + step}) - vertices for name in names]
        )
        / step
    )
    axes = np.abs(moves).max(axis=1).argmax(axis=1)
    measured = np.array(list(pixels.values())) * scales[axes]
    shared = np.outer(measured * errors[axes], measured * errors[axes]) * (axes[:, None] == axes)
    spreads = noise * scales[axes] * np.clip(np.abs(measured) / scales[axes] / (6 * noise), 0.01, 1)
    estimate = _Estimate(measured, np.diag(spreads**2) + shared)

    equations = []
    for relation in relations_of(readings):
        weights = np.zeros(len(vertices))
        for sign, (a, b, share) in zip((-1, 1), relation.features, strict=True):
            np.add.at(weights, [a, b], np.array([1 - share, share]) * sign * (1 - 2 * relation.axis))
        row = moves[:, :, relation.axis] @ weights
        row = np.where(np.abs(row - (halves := np.round(2 * row) / 2)) < SQUARE, halves, row) * (
            axes == relation.axis
        )
        rest = vertices[:, relation.axis] @ weights * scales[relation.axis] - row @ measured
        pure = abs(rest) < max(
            2.5 * noise * scales[relation.axis],
            0.04 * relation.metres * (np.count_nonzero(row) == 1) * (relation.axis == 0),
        )
        if row.any():
            equations.append((relation, row, 0.0 if pure else rest))
    equations.sort(
        key=lambda one: (
            bool(one[2]),
            len(one[0].readings),
            np.count_nonzero(one[1]) > 1,
            -one[0].readings[0][0].weight,
        )
    )
    governing, unmet = [], []
    for relation, row, rest in equations:
        if not estimate.knows(row):
            estimate.add(row, relation.metres - rest, noise * scales[relation.axis] if rest else 0.0)
        elif abs((value := float(row @ estimate.mean) + rest) - relation.metres) > allowed(relation.metres):
            unmet.append((relation, value))
            continue
        governing += relation.readings

    units = dict(zip(names, np.eye(len(names)), strict=True))
    printed = {name for name in names if estimate.knows(units[name])}
    errors = np.sqrt(np.diag(estimate.covariance).clip(0))
    for a, b, equal in _twins(pixels, noise):
        if (equal or printed & {a, b}) and not estimate.knows(units[a] - units[b]):
            estimate.add(units[a] - units[b], 0.0)
    values, provenance = dict(drawn.parameters), {}
    for name, value, error in zip(names, estimate.mean.tolist(), errors.tolist(), strict=True):
        values[name] = round(value if kind_of(name) == "offset" else max(value, 0.0), LENGTH_DECIMALS) + 0.0
        provenance[name] = (
            Provenance("printed", 0.0)
            if name in printed
            else Provenance("measured", round(max(error, 1e-4), LENGTH_DECIMALS))
        )
    for name, values[name], is_printed in _slopes(drawn, scales, slopes):
        error = round(200 * noise / (drawn.depth if name == "web_lean" else drawn.width), 3)
        provenance[name] = Provenance("printed", 0.0) if is_printed else Provenance("measured", error)
    provenance = {name: provenance.get(name, Provenance("measured", 0.0)) for name in values}
    return Reconciled(build_shape(drawn.template, values), provenance, governing, unmet)
