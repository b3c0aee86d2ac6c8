"""Moving a template's parameters from their measured values to the printed ones."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from shapely import affinity

from infra_gis.errors import GeometryError
from infra_gis.geometry.templates import LENGTH_DECIMALS, TEMPLATES, build_shape
from infra_gis.geometry.templates.parameters import definition, is_length, kind_of
from infra_gis.model.section import TRACED, Provenance, Shape
from infra_gis.model.sheet import Array
from infra_gis.sections.printed.candidates import Reading
from infra_gis.sections.printed.chains import Relation, relations_of
from infra_gis.sections.printed.features import Features
from infra_gis.sections.printed.notation import UNITS, is_imperial

SQUARE = 0.07
"""A dimension that changes by this little with a parameter does so only through a slight slope."""

INCLINE = 0.04
"""The share by which a width across one inclined web exceeds its thickness, and may be meant as that."""

ALIKE = 6.0
"""Standard errors within which one girder's own value is the shared one, measured twice."""

TIPS = 3.0
"""How much less sure a cantilever is than other lengths, since caps and bars crowd its tip."""

SLOPE_REACH = 0.45
"""Percent within which a printed slope is the measured one's."""

ON_SLOPE = 0.45
"""Pixels of the page: the standard error of a dimension that ends somewhere along a slope."""

ROUNDING = 0.001
"""Metres by which a printed number is rounded."""

AS_DRAWN = 0.00025
"""Metres within which a number is just what its vector paths measure."""

TOLERANCE = (0.03, 0.02)
"""The share, and the metres, past both of which two values of one length are in conflict."""

_PRINTED = Provenance("printed", 0.0)


@dataclass(frozen=True)
class Gauge:
    """How a view measures.

    Attributes
    ----------
    scales, errors
        Metres to a pixel of the page across and up, and their relative standard errors.
    noise
        The standard error of a measured length, in pixels of the page.
    warp
        Its further error as a share of itself, so that long lengths give way to a number before webs do.
    rounded
        The numbers that are just their vector lines' lengths, rounded.
    """

    scales: Array
    errors: Array
    noise: float
    warp: float
    rounded: frozenset[Reading]


@dataclass
class Reconciled:
    """The shape in metres, the readings that govern it, and each relation that it misses with its value.

    ``axes`` has 0 for each of its lengths that is a width, and 1 for each height.
    """

    shape: Shape
    provenance: dict[str, Provenance] = field(default_factory=dict)
    governing: list[Reading] = field(default_factory=list)
    unmet: list[tuple[Relation, float]] = field(default_factory=list)
    axes: dict[str, int] = field(default_factory=dict)


def rounded_lengths(readings: Sequence[Reading], scales: Array) -> frozenset[Reading]:
    """In a view with odd eighths or millimetres, the numbers that are their lines' lengths, rounded.

    Scales are for the view's pixels.
    """
    imperial = any(is_imperial(one.span.word.text) for one, _ in readings)
    step, usual = (UNITS["in"] / 8, 2) if imperial else (ROUNDING, 5)
    if not any(round(metres / step) % usual for _, metres in readings):
        return frozenset()
    misses = ((one, metres, one.span.length * scales[one.span.axis] - metres) for one, metres in readings)
    return frozenset((one, metres) for one, metres, miss in misses if abs(miss) < step + AS_DRAWN)


def allowed(metres: float) -> float:
    return max(TOLERANCE[0] * metres, TOLERANCE[1])


class _Lengths:
    """A template's lengths in metres with their covariance, narrowed by one linear equation at a time."""

    def __init__(self, drawn: Shape, features: Features, gauge: Gauge):
        self.pixels = {name: value for name, value in drawn.parameters.items() if is_length(name)}
        self._gauge, self._vertices, step = gauge, features.vertices(drawn.parameters), 1e-3
        moved = [features.vertices({**drawn.parameters, name: at + step}) for name, at in self.pixels.items()]
        self._moves = (np.array(moved) - self._vertices) / step
        self.axes = axes = np.abs(self._moves).max(axis=1).argmax(axis=1)
        sizes = np.array(list(self.pixels.values()))
        self._measured = self.mean = sizes * gauge.scales[axes]
        # A length near zero is held there, lest it be pushed below.
        spreads = np.clip(np.abs(sizes) / 6, 0.01 * gauge.noise, gauge.noise)
        warps = gauge.warp * np.where([name.startswith("cantilever") for name in self.pixels], TIPS, 1)
        spreads = np.hypot(spreads, warps * sizes) * gauge.scales[axes]
        drift = self.mean * gauge.errors[axes]
        self.covariance = np.diag(spreads**2) + np.outer(drift, drift) * (axes[:, None] == axes)
        self._settled = np.empty((0, len(sizes)))

    def equation(self, relation: Relation) -> tuple[Array, float | None]:
        """A relation as a sum of lengths, and what slopes add to it; None where it is a plain sum."""
        axis, weights = relation.axis, np.zeros(len(self._vertices))
        for sign, (a, b, share) in zip((-1, 1), relation.features, strict=True):
            np.add.at(weights, [a, b], np.array([1 - share, share]) * sign * (1 - 2 * axis))
        row = self._moves[:, :, axis] @ weights * (self.axes == axis)
        halves, scale = np.round(2 * row) / 2, self._gauge.scales[axis]
        length = self._vertices[:, axis] @ weights * scale
        across_web = INCLINE * relation.metres * (axis == 0 and np.count_nonzero(halves) == 1)
        square = abs(relation.metres - halves @ self._measured) < abs(relation.metres - length)
        reach = max(
            2.5 * self._gauge.noise * scale, across_web * (square and np.abs(row - halves).max() > 1e-4)
        )
        if np.abs(row - halves).max() < SQUARE and abs(length - halves @ self._measured) < reach:
            return halves, None
        return row, float(length - row @ self._measured)

    def target(self, relation: Relation, row: Array, rest: float) -> float:
        """What a sum of lengths must be: as printed, or as drawn where the print only rounds that.

        Lengths that were derived from rounded numbers would gather the rounding of each.
        """
        printed, drawn = relation.metres - rest, float(row @ self._measured)
        exact = len(relation.readings) == np.count_nonzero(row) == 1 and abs(drawn - printed) < AS_DRAWN
        return drawn if self._gauge.rounded.issuperset(relation.readings) and not exact else printed

    def knows(self, row: Array) -> bool:
        """Whether the exact equations so far settle this sum of lengths."""
        return bool(np.abs(row - self._settled.T @ (self._settled @ row)).max() < 1e-6)

    def add(self, row: Array, value: float, noise: float = 0.0) -> None:
        gain = self.covariance @ row / (row @ self.covariance @ row + noise**2)
        self.mean = self.mean + gain * (value - row @ self.mean)
        self.covariance = self.covariance - np.outer(gain, row @ self.covariance)
        if not noise:
            new = row - self._settled.T @ (self._settled @ row)
            self._settled = np.vstack([self._settled, new / np.linalg.norm(new)])


def _slopes(drawn: Shape, gauge: Gauge, printed: Sequence[float]) -> Iterator[tuple[str, float, Provenance]]:
    """Each slope at the two scales, or the printed crossfall that is near it."""
    falls = [abs(value) for name, value in drawn.parameters.items() if name.startswith("crossfall")]
    stretch = float(gauge.scales[1] / gauge.scales[0])
    for name, value in drawn.parameters.items():
        if kind_of(name) != "percent":
            continue
        slope, run = (
            (value / stretch, drawn.depth) if name == "web_lean" else (value * stretch, drawn.width / 2)
        )
        error = 100 * gauge.noise / run
        nearest = min(printed, key=lambda one: abs(one - abs(slope)), default=np.inf)
        if abs(value) in falls and abs(nearest - abs(slope)) < SLOPE_REACH:
            yield name, float(np.sign(value)) * nearest, _PRINTED
        else:
            yield name, round(slope, 3), Provenance("measured", round(error, 3))


def _twins(pixels: Mapping[str, float], printed: set[str], noise: float) -> Iterator[tuple[str, str]]:
    """Pairs of lengths that are one and the same unless printed otherwise."""
    for a, b in itertools.permutations(pixels, 2):
        follows = getattr(definition(b), "follows", None) == a and printed & {a, b}
        if pixels[a] == pixels[b] or (follows and abs(pixels[a] - pixels[b]) < ALIKE * noise):
            yield a, b


def _make_room(lengths: _Lengths, template: str, others: Mapping[str, float]) -> None:
    """Move the measured lengths until the outline no longer crosses itself."""

    def clearances(mean: Array) -> Array:
        values = {**others, **dict(zip(lengths.pixels, mean.tolist(), strict=True))}
        return np.array([0.0, *(length for _, length in TEMPLATES[template].draw(values).clearances)])

    for _ in range(len(lengths.mean)):
        worst, step = (room := clearances(lengths.mean)).argmin(), 1e-6
        if room[worst] > -ROUNDING / 2:
            return
        row = (
            np.array(
                [
                    clearances(mean)[worst] - room[worst]
                    for mean in lengths.mean + step * np.eye(len(lengths.mean))
                ]
            )
            / step
        )
        lengths.add(row, row @ lengths.mean - room[worst], step)


def reconcile(
    drawn: Shape, features: Features, readings: Sequence[Reading], gauge: Gauge, slopes: Sequence[float]
) -> Reconciled:
    """The shape whose printed lengths and ``slopes`` are exact, and whose others stay near the drawn ones."""
    if drawn.template == TRACED:
        return Reconciled(Shape(TRACED, {}, affinity.scale(drawn.outline, *gauge.scales, origin=(0, 0))))
    lengths = _Lengths(drawn, features, gauge)
    equations = [(relation, *lengths.equation(relation)) for relation in relations_of(readings)]
    # Plain sums come first; of those, the telling; then one number for one parameter; then the longest.
    equations.sort(
        key=lambda one: (
            one[2] is not None,
            not all(candidate.telling for candidate, _ in one[0].readings),
            len(one[0].readings),
            np.count_nonzero(one[1]) > 1,
            -one[0].metres,
        )
    )
    governing: list[Reading] = []
    unmet = []
    for relation, row, rest in (one for one in equations if np.abs(one[1]).max() > SQUARE):
        if not lengths.knows(row):
            noise = np.hypot(max(gauge.noise, ON_SLOPE) * gauge.scales[relation.axis], ROUNDING)
            lengths.add(row, lengths.target(relation, row, rest or 0), 0.0 if rest is None else noise)
        value = float(row @ lengths.mean) + (rest or 0)
        if abs(value - relation.metres) > allowed(relation.metres):
            unmet.append((relation, value))
        else:
            governing += relation.readings

    rows = dict(zip(lengths.pixels, np.eye(len(lengths.pixels)), strict=True))
    printed = {name for name, row in rows.items() if lengths.knows(row)}
    errors = np.sqrt(np.diag(lengths.covariance).clip(10.0 ** (-2 * LENGTH_DECIMALS))).round(LENGTH_DECIMALS)
    for a, b in _twins(lengths.pixels, printed, gauge.noise):
        if not lengths.knows(rows[a] - rows[b]):
            lengths.add(rows[a] - rows[b], 0.0)
    sloped = list(_slopes(drawn, gauge, slopes))
    values = {**drawn.parameters, **{name: slope for name, slope, _ in sloped}}
    _make_room(lengths, drawn.template, values)
    provenance = dict.fromkeys(values, Provenance("measured", 0.0))
    for name, value, error in zip(rows, lengths.mean.tolist(), errors.tolist(), strict=True):
        if value < -TOLERANCE[1] and kind_of(name) != "offset":
            raise GeometryError(f"the printed dimensions make {name} negative")
        values[name] = round(value if kind_of(name) == "offset" else max(value, 0.0), LENGTH_DECIMALS) + 0.0
        provenance[name] = _PRINTED if name in printed else Provenance("measured", error)
    provenance |= {name: source for name, _, source in sloped}
    axes = dict(zip(rows, lengths.axes.tolist(), strict=True))
    return Reconciled(build_shape(drawn.template, values), provenance, governing, unmet, axes)
