"""The line of a road or railway in plan and profile, evaluated at any distance or station."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from infra_gis.errors import InputError, UsageError
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.plan import NEGLIGIBLE_M, ROUNDING_M, Plan, PlanSegment
from infra_gis.model.profile import Profile, ProfileSegment
from infra_gis.model.stationing import Stationing, parse_station


@dataclass(frozen=True)
class Alignment:
    """A plan, a profile where there is one, and stations.

    A distance is metres along the plan from its start. A station is in the alignment's own units and
    follows its station equations. Positions and elevations are metres from the origin of `frame`.
    `notes` says what the reader assumed or changed, for the job to report. `profile_fault` says why
    the source's profile is unusable: it becomes an error when an elevation is asked for.

    Examples
    --------
    >>> alignment = Alignment.straight(100).with_elevation(12.5)
    >>> distance = alignment.distance_at("0+040")
    >>> alignment.position(distance).tolist(), alignment.elevation(distance).tolist()
    ([[40.0, 0.0]], [12.5])
    """

    name: str
    frame: Frame
    plan: Plan
    profile: Profile | None = None
    stationing: Stationing = field(default_factory=Stationing)
    notes: tuple[str, ...] = ()
    profile_fault: str | None = None

    @classmethod
    def straight(cls, length_m: float) -> Alignment:
        """A level line along +x from the origin, with no CRS."""
        if not 0 < length_m < math.inf:
            raise UsageError(f"a length of {length_m} m is impossible; give --length as a positive number")
        return cls("Straight", Frame(), Plan((PlanSegment(0.0, 0.0, 0.0, length_m),))).with_elevation(0.0)

    def with_elevation(self, z: float) -> Alignment:
        """The same plan with a level profile at `z`, which is in the source's vertical unit."""
        if not math.isfinite(z):
            raise UsageError(f"an elevation of {z} is impossible; give --elevation as a number")
        height = float(self.frame.from_source([0.0, 0.0, z])[2])
        level = Profile((ProfileSegment(0.0, self.length, height, 0.0, 0.0),))
        return replace(self, profile=level, profile_fault=None)

    @property
    def length(self) -> float:
        """Metres along the plan."""
        return float(self.plan.breaks[-1])

    @property
    def station_unit(self) -> float:
        """Metres per unit of station."""
        return self.stationing.unit

    @property
    def profile_range(self) -> tuple[float, float] | None:
        """The first and last distance with an elevation, or None where the plan has none."""
        if self.profile is None:
            return None
        first, last = np.clip(self.profile.breaks[[0, -1]], 0.0, self.length).tolist()
        return (first, last) if last > first else None

    @property
    def breaks(self) -> Floats:
        """The sorted distances, both ends included, at which a plan or profile segment ends."""
        if self.profile is None:
            return self.plan.breaks
        plan, profile = self.plan.breaks, self.profile.breaks
        following = np.searchsorted(plan, profile).clip(1, len(plan) - 1)
        clearance = np.minimum(profile - plan[following - 1], plan[following] - profile)
        return np.union1d(plan, profile[clearance > NEGLIGIBLE_M])

    def position(self, distances: ArrayLike) -> Floats:
        """Points in plan, (n, 2)."""
        return self.plan.position(self._on_plan(distances))

    def heading(self, distances: ArrayLike, *, before: bool = False) -> Floats:
        """Radians anticlockwise from +x, (n,). At a kink: the heading after it, unless `before`."""
        return self.plan.heading(self._on_plan(distances), before=before)

    def elevation(self, distances: ArrayLike) -> Floats:
        """Heights, (n,)."""
        along = self._on_plan(distances)
        return self._profile_over(along).elevation(along)

    def grade(self, distances: ArrayLike, *, before: bool = False) -> Floats:
        """Rise over run, (n,). At a kink: the grade after it, unless `before`."""
        along = self._on_plan(distances)
        return self._profile_over(along).grade(along, before=before)

    def distance_at(self, station: float | str) -> float:
        """The distance at a station, given as a number or as the user typed it.

        Where a station equation makes a station occur twice, text ending in ``@2`` picks the second region.
        """
        region = None
        if isinstance(station, str):
            text, at, suffix = station.partition("@")
            if at and not suffix.strip().isdecimal():
                raise UsageError(f"{station!r} is not a station; write its region like 12+34.56@2")
            station, region = parse_station(text), int(suffix) if at else None
        try:
            return self.stationing.distance_at(station, self.length, region)
        except UsageError as error:
            raise UsageError(f"alignment {self.name!r}: {error}") from None

    def station_at(self, distance: float, *, before: bool = False) -> float:
        """The station at a distance: on an equation the one ahead, or with `before` the one back."""
        return self.stationing.station_at(float(self._on_plan(distance)[0]), before=before)

    def _on_plan(self, distances: ArrayLike) -> Floats:
        along = np.asarray(distances, dtype=np.float64).ravel()
        for distance in along[~((along >= -ROUNDING_M) & (along <= self.length + ROUNDING_M))]:
            raise UsageError(
                f"alignment {self.name!r} is {self.length:.3f} m long and does not reach {distance:.3f} m "
                "from its start; choose stations further from its ends"
            )
        return along

    def _profile_over(self, along: Floats) -> Profile:
        if self.profile_fault:
            raise InputError(
                f"alignment {self.name!r}: {self.profile_fault}, or give a level with --elevation"
            )
        if self.profile is None or self.profile_range is None:
            raise InputError(f"alignment {self.name!r} has no profile; give a level with --elevation")
        first, last = self.profile_range
        if ((along < first - ROUNDING_M) | (along > last + ROUNDING_M)).any():
            raise InputError(
                f"alignment {self.name!r} has a profile only from station {self.station_at(first):.3f} to "
                f"{self.station_at(last, before=True):.3f}; keep --start and --end within it, or give a "
                "level with --elevation"
            )
        return self.profile
