"""What a generated road may be asked to have."""

from __future__ import annotations

from dataclasses import dataclass

from infra_gis.errors import UsageError

DISTRESSES = (
    "alligator",
    "block",
    "longitudinal",
    "transverse",
    "edge",
    "sealed",
    "pothole",
    "rut",
    "depression",
)
CLUTTER = ("car", "hump", "manhole", "drain", "marking", "stain", "shadow")
SIDES = ("kerb", "gutter", "verge", "none")

LIMITS = {
    "length": (2.0, 5000.0),
    "width": (2.5, 15.0),
    "spacing": (0.001, 0.2),
    "noise": (0.0, 0.05),
    "wear": (0.0, 10.0),
    "iri": (0.0, 16.0),
    "grade": (-0.25, 0.25),
    "crossfall": (0.0, 0.1),
    "tilt": (0.0, 180.0),
}

TIGHTEST = 15.0
"""Metres of radius. The inner verge of the widest road must not fold over."""

LONGEST_TURN = 2.5
"""Radians. Each place has one chainage while the road turns through less than a half circle."""


@dataclass(frozen=True)
class Setting:
    """Lengths are metres. What is None is drawn from the seed.

    Attributes
    ----------
    width
        Of the carriageway, without gutters, kerbs and verges.
    spacing, noise
        Between the points of the scan, and the standard deviation of their heights.
    distresses, clutter
        Which of ``DISTRESSES`` and ``CLUTTER`` may occur.
    wear
        How much distress there is: 1 is about a fair road.
    every
        Place each kind that is named at least once, where there is room.
    sides
        One of ``SIDES`` for both edges.
    radius
        Of the centre line, positive to the left. Infinite for a straight road.
    iri
        Metres per km of the longitudinal profile, before humps and distress.
    tilt
        Degrees by which the frame of the scan is turned out of level.
    """

    length: float = 24.0
    width: float = 6.0
    spacing: float = 0.004
    noise: float = 0.0015
    distresses: tuple[str, ...] = DISTRESSES
    clutter: tuple[str, ...] = CLUTTER
    wear: float = 1.0
    every: bool = False
    sides: str | None = None
    radius: float | None = None
    grade: float | None = None
    crossfall: float | None = None
    iri: float | None = None
    tilt: float = 0.0
    colour: bool = True
    intensity: bool = True

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise UsageError(f"--{name} must be from {low:g} to {high:g}, not {value:g}")
        chosen = {
            "distresses": (self.distresses, DISTRESSES),
            "clutter": (self.clutter, CLUTTER),
            "sides": ((self.sides or SIDES[0],), SIDES),
        }
        for name, (given, known) in chosen.items():
            if strange := [kind for kind in given if kind not in known]:
                raise UsageError(f"--{name}: {strange[0]!r} is none of {', '.join(known)}")
        if self.radius is not None and not abs(self.radius) >= self.least_radius:
            raise UsageError(f"--radius must be at least {self.least_radius:g} m either way at this length")

    @property
    def least_radius(self) -> float:
        return max(TIGHTEST, self.length / LONGEST_TURN)


DEFAULT = Setting()
