"""Stations: the numbers by which engineers name places along an alignment."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from infra_gis.errors import UsageError
from infra_gis.model.plan import ROUNDING_M, segment_index

_STATION = re.compile(r"(-?)(?:(\d{1,9})\s*\+\s*(?=\d{2,3}(?!\d)))?(\d{1,12}(?:[.,]\d*)?)")
_THOUSANDS_OR_DECIMALS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def parse_station(text: str) -> float:
    """Read a station as engineers type it. Two digits after a plus mean hundreds, three mean thousands.

    >>> [parse_station(text) for text in ("230", "12+34.56", "1+234,5", "-0+008.25")]
    [230.0, 1234.56, 1234.5, -8.25]
    """
    text = text.strip()
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise UsageError(
            f"station {text!r} is ambiguous; write {text.replace(',', '')} or {text.replace(',', '.')}"
        )
    match = _STATION.fullmatch(text)
    if not match:
        raise UsageError(f"{text!r} is not a station; write it like 230, 12+34.56 or 1+234.5")
    return float("".join(match.groups("")).replace(",", "."))


class StationEquation(NamedTuple):
    """At `distance` metres along the plan, stations start again from `station`."""

    distance: float
    station: float
    increasing: bool = True


@dataclass(frozen=True)
class Stationing:
    """The station at the start, the equations after it in order of distance, and metres per station unit.

    The equations cut the alignment into regions, which are numbered from 1.
    """

    start: float = 0.0
    equations: tuple[StationEquation, ...] = ()
    unit: float = 1.0
    increasing: bool = True

    @property
    def regions(self) -> tuple[StationEquation, ...]:
        """Where each region begins."""
        return (StationEquation(0.0, self.start, self.increasing), *self.equations)

    def with_equation(self, equation: StationEquation) -> Stationing:
        """Add an equation further along. One at or before the start sets the start station instead."""
        if equation.distance > ROUNDING_M:
            return replace(self, equations=(*self.equations, equation))
        start = equation.station - equation.distance / self._step(equation)
        return replace(self, start=start, increasing=equation.increasing)

    def station_at(self, distance: float, *, before: bool = False) -> float:
        """The station at a distance: on an equation the one ahead, or with `before` the one back."""
        regions = self.regions
        region = regions[int(segment_index([each.distance for each in regions], distance, before=before))]
        return region.station + (distance - region.distance) / self._step(region)

    def distance_at(self, station: float, length: float, region: int | None = None) -> float:
        """The distance at a station on an alignment `length` metres long."""
        ends = [*(equation.distance for equation in self.equations), length]
        found: dict[int, float] = {}
        for number, (first, end) in enumerate(zip(self.regions, ends, strict=True), 1):
            distance = first.distance + (station - first.station) * self._step(first)
            if region in (None, number) and first.distance - ROUNDING_M <= distance <= end + ROUNDING_M:
                found[number] = min(max(distance, first.distance), end)
        if not found:
            spans = [
                (first.station, self.station_at(end, before=True))
                for first, end in zip(self.regions, ends, strict=True)
            ]
            if region is not None:
                cause = f"not in region {region}"
            elif min(map(min, spans)) < station < max(map(max, spans)):
                cause = "in the gap of a station equation"
            else:
                cause = "off the alignment"
            choices = " or ".join(f"{first:.3f} to {last:.3f}" for first, last in spans)
            raise UsageError(f"station {station:.10g} is {cause}; choose one from {choices}")
        if max(found.values()) - min(found.values()) > ROUNDING_M:
            choices = " or ".join(f"{station:.10g}@{number}" for number in found)
            raise UsageError(
                f"station {station:.10g} occurs more than once because of a station equation; "
                f"add its region, counted from the start: {choices}"
            )
        return min(found.values())

    def _step(self, region: StationEquation) -> float:
        return self.unit if region.increasing else -self.unit
