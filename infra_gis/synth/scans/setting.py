"""What a generated pair of scans is asked to hold, and the defects that it then holds."""

from __future__ import annotations

from dataclasses import dataclass

from infra_gis.errors import UsageError

STRUCTURES = ("arch", "tunnel", "deck")
MOVEMENTS = {
    "arch": ("x", "z", "xz", "tilt", "none"),
    "tunnel": ("squat", "none"),
    "deck": ("none",),
}
SURFACE_DEFECTS = ("crack", "spalling", "bulge", "wet_spot")

LIMITS = {
    "points": (1_000, 200_000_000, ""),
    "length": (2.0, 500.0, " m"),
    "noise": (0.0, 0.05, " m"),
    "station_error": (0.0, 0.05, " m"),
    "misregistration": (0.0, 1.0, " m"),
    "hinge_angle": (0.01, 3.0, " degrees"),
}
"""The least and greatest value of each number: past them a scene is no longer a survey of a standing work."""


@dataclass(frozen=True, kw_only=True)
class Setting:
    """The conditions of a pair. What is None, the seed chooses. Lengths are metres.

    Attributes
    ----------
    structure
        A brick ``arch`` on its abutments, a segmental ``tunnel``, or a concrete ``deck`` on two wall piers.
    movement
        One support of an arch spreads (``x``), settles (``z``), does both (``xz``), or settles more at one
        end (``tilt``). A tunnel can ``squat``. With ``none`` no hinge forms.
    points
        In each epoch. The structure's length follows it, unless ``length`` is given.
    noise
        The standard deviation of range.
    station_error
        How far, as a root mean square, each station's points lie off within their own epoch.
    misregistration
        How far, as a root mean square over the structure, the later epoch lies off the earlier.
    unrelated
        Gives the later epoch any heading and metres of shift besides.
    unchanged
        No movement and no new defect. Stations, obstacles, calibration and frame still differ.
    hinge_angle
        Degrees through which the least turned hinge turns.
    defects
        The kinds of new surface defect.
    """

    structure: str = "arch"
    movement: str | None = None
    points: int = 1_500_000
    length: float | None = None
    noise: float = 0.002
    station_error: float = 0.0005
    misregistration: float = 0.02
    unrelated: bool = False
    unchanged: bool = False
    hinge_angle: float | None = None
    defects: tuple[str, ...] = SURFACE_DEFECTS
    intensity: bool = True
    obstacles: bool = True

    def __post_init__(self) -> None:
        _check_choice("structure", self.structure, STRUCTURES)
        if self.movement is not None:
            _check_choice(f"movement of the {self.structure}", self.movement, MOVEMENTS[self.structure])
        for kind in self.defects:
            _check_choice("surface defect", kind, SURFACE_DEFECTS)
        for name, (low, high, unit) in LIMITS.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise UsageError(f"{name.replace('_', ' ')} is {value}; give {low:,} to {high:,}{unit}")


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{value!r} is no {name}; choose from {', '.join(choices)}")


@dataclass(frozen=True, kw_only=True)
class Defect:
    """The truth about one new defect. A size that does not apply is None.

    Attributes
    ----------
    centre
        A point on it, in the earlier epoch's frame.
    face
        The face that shows it. For a hinge it is the face that opens: at the ``intrados`` as a crack, at the
        ``extrados`` out of the scanner's sight.
    width_m
        The greatest opening of a crack, or the opening of an intrados hinge at half its length.
    depth_m
        The greatest depth of a spall or height of a bulge.
    rotation_deg
        At half the hinge's length. Positive opens the intrados.
    """

    kind: str
    centre: tuple[float, ...]
    face: str = "intrados"
    length_m: float | None = None
    width_m: float | None = None
    area_m2: float | None = None
    depth_m: float | None = None
    volume_m3: float | None = None
    rotation_deg: float | None = None
