"""A bridge's cross-section at any distance along it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from infra_gis.errors import GeometryError
from infra_gis.geometry.profile import Part, Profile, Ring
from infra_gis.geometry.templates import build_profile, profile_of
from infra_gis.geometry.templates.parameters import definition, kind_of
from infra_gis.model.bridge import Bridge
from infra_gis.model.frame import Floats

TOLERANCE_M = 0.00025
"""How far a flat face may stray from the true surface: a quarter of the millimetre that is promised."""

SHORTEST_STEP_M = 0.02
"""Steps along the bridge are not divided below this, since an alignment may jump by 1 cm at a joint."""

WELD_M = 2e-5
"""Points this close are one: twice the IFC's precision, and a fifth of a parameter's last digit."""


@dataclass(frozen=True)
class Loft:
    """Profiles that correspond vertex by vertex, which move in straight lines from one knot to the next.

    The profiles are mirrored and offset: x is to the right of the alignment and y above it.
    """

    knots: Floats
    profiles: list[Profile]

    def whole(self) -> list[Floats]:
        """The rings of the whole section, each (knots, vertices, 2)."""
        return _stacked([profile.rings for profile in self.profiles])

    def part(self, index: int) -> list[Floats]:
        """The rings of one member, each (knots, vertices, 2)."""
        return _stacked([profile.parts[index].rings for profile in self.profiles])

    def at(self, points: Floats, distances: Floats) -> Floats:
        """Points given at the knots, (knots, n, 2), at other distances."""
        place = np.interp(distances, self.knots, np.arange(len(self.knots)))
        before = np.floor(place).astype(int)
        after = np.minimum(before + 1, len(self.knots) - 1)
        return points[before] + (place - before)[:, None, None] * (points[after] - points[before])


def _stacked(rings_at_knots: list[list[Ring]]) -> list[Floats]:
    return [_corners(np.array(ring)) for ring in zip(*rings_at_knots, strict=True)]


def _corners(ring: Floats) -> Floats:
    """A ring without the vertices that are a corner at no knot, as where a feature is absent."""
    points = ring[..., 0] + 1j * ring[..., 1]
    kept = list(range(ring.shape[1]))
    for vertex in range(ring.shape[1]):
        at = kept.index(vertex)
        before, here, after = points[:, [kept[at - 1], vertex, kept[(at + 1) % len(kept)]]].T
        chord = after - before
        share = ((here - before) * chord.conj()).real / np.maximum(abs(chord), WELD_M) ** 2
        if len(kept) > 3 and abs(here - before - share.clip(0, 1) * chord).max() < WELD_M:
            del kept[at]
    return ring[:, kept]


def _value(values: Mapping[str, float], name: str) -> float:
    """A parameter's value, or the one that it takes when absent."""
    parameter = definition(name)
    if name in values:
        return values[name]
    if parameter and parameter.follows:
        return _value(values, parameter.follows)
    return 1.0 if kind_of(name) == "count" else 0.0


def parameters_at(bridge: Bridge, distance: float) -> dict[str, float]:
    """The template's parameters at a distance."""
    tables = {
        name: tuple((placed.distance, _value(placed.shape.parameters, name)) for placed in bridge.sections)
        for placed in bridge.sections
        for name in placed.shape.parameters
    } | dict(bridge.tables)
    return {name: float(np.interp(distance, *np.transpose(table))) for name, table in tables.items()}


def _placed(profile: Profile, bridge: Bridge) -> Profile:
    right, up = bridge.offset
    sign = -1 if bridge.mirror else 1

    def moved(rings: list[Ring]) -> list[Ring]:
        return [[(sign * x + right, y + up) for x, y in ring[::sign]] for ring in rings]

    return Profile(
        moved(profile.rings), [Part(part.name, part.role, moved(part.rings)) for part in profile.parts]
    )


def _profile_at(bridge: Bridge, distance: float) -> Profile:
    try:
        return _placed(
            build_profile(bridge.sections[0].shape.template, parameters_at(bridge, distance)), bridge
        )
    except GeometryError as error:
        raise GeometryError(f"at station {bridge.station(distance)}: {error}") from error


def _vertices(profile: Profile) -> Floats:
    return np.concatenate([ring for part in profile.parts for ring in part.rings])


def _check_alike(bridge: Bridge) -> None:
    def family(index: int) -> tuple[str, list[list[int]]]:
        shape = bridge.sections[index].shape
        return shape.template, [[len(ring) for ring in part.rings] for part in profile_of(shape).parts]

    for index, (first, second) in enumerate(pairwise(bridge.sections)):
        if not first.shape.parameters or family(index) != family(index + 1):
            raise GeometryError(
                f"the sections at stations {bridge.station(first.distance)} and "
                f"{bridge.station(second.distance)} cannot be joined; give them the same template, not a "
                "traced outline, and the same numbers of girders, cells and voids"
            )


def loft_of(bridge: Bridge) -> Loft:
    """The profiles wherever a parameter is given, and between those wherever a vertex leaves its chord."""
    if len(bridge.sections) == 1 and not bridge.tables:
        return Loft(np.array([bridge.start]), [_placed(profile_of(bridge.sections[0].shape), bridge)])
    _check_alike(bridge)
    given = {placed.distance for placed in bridge.sections}
    given |= {distance for table in bridge.tables.values() for distance, _ in table}
    profiles = {distance: _profile_at(bridge, distance) for distance in sorted(given)}
    pending = list(pairwise(profiles))
    while pending:
        first, last = pending.pop()
        middle = (first + last) / 2
        profile = _profile_at(bridge, middle)
        chord = (_vertices(profiles[first]) + _vertices(profiles[last])) / 2
        if abs(_vertices(profile) - chord).max() > TOLERANCE_M / 2 and middle - first > SHORTEST_STEP_M:
            profiles[middle] = profile
            pending += [(first, middle), (middle, last)]
    knots = sorted(profiles)
    return Loft(np.array(knots), [profiles[knot] for knot in knots])
