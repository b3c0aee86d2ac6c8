"""Putting a reconstructed drive on the map by its GPS track, and checking each againt the other."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import shapely

from infra_gis.errors import InputError
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.track import Track
from infra_gis.reconstruct.clocks import SURE, WANDER, Fixes, Leg, Start, find_start
from infra_gis.reconstruct.placement import RIGID, Placement, as_complex, fit_placement, travelled

RECEIVER = 5.0
"""Metres within which a phone's or a camera's fix lies under open sky. No fit can show this error."""

SIDEWAYS = 3.0
"""Metres from the cameras' way to the edge of what they saw."""

RECKONING = 0.03
"""The share of the distance from the last fix by which a reconstruction may stray."""

SHAPE_SLACK = (1.0, 0.015)
"""Metres, and the share of a leg's length, by which a true track may differ from it beyond its jitter."""

UNPLACED = 30.0
"""Metres of doubt beyond which a drive without times could be anywhere on its track."""

SCALE_NOTED, SCALE_REFUSED = 0.01, 0.08
"""Shares of the distance. The second puts volumes out by a quarter."""

TIMED = 0.05
"""The share of the drive's time by which its start may be in doubt, for the track to measure its length."""

NORTH_NOTED = math.radians(10)

PACE = 10.0
"""Metres of travel that stand for a second where there are no times."""

SMOOTHED = 1.0
"""Metres of zigzag in a track that are not travel."""

Stretch = tuple[Floats, Floats]
"""An unbroken run of cameras: (n, 3) metres in its own level frame, and their seconds or photos' indices."""


@dataclass(frozen=True)
class Georeference:
    """
    Attributes
    ----------
    placements
        One for each stretch, or None where the track does not cover it.
    position_error_m
        The distance from its true place within which a point lies, 19 times in 20.
    """

    frame: Frame
    placements: list[Placement | None]
    position_error_m: float
    facts: dict[str, Any]
    notes: list[str]


class Compared(NamedTuple):
    """A leg's length, the track's as a multiple of that, and the metres by which their shapes differ."""

    length: float
    scale: float
    misfit: float


def georeference(stretches: Sequence[Stretch], track: Track, *, camera_height: float) -> Georeference:
    """Raises an InputError if the track is of another drive, or shows that the camera's height is wrong."""
    runs, fixes = _by_distance(stretches, track) if track.times is None else _by_time(stretches, track)
    legs = [leg for run in runs for leg in _legs(run)]
    start = _start(legs, fixes, track)
    compared = [one for leg in legs if (one := _compare(leg, fixes, start.time))]
    _check_shape(compared, fixes, track)
    facts: dict[str, Any] = {"track": track.name}
    notes = _clock_notes(start, track, facts)
    if track.times is not None:
        seconds = legs[-1].seconds[-1] - legs[0].seconds[0]
        notes += _check_scale(compared, fixes, seconds, start, camera_height, facts)
    placed = (_place(run, fixes, start.time, facts.get("stretched_by", 1.0)) for run in runs)
    placements, errors = zip(*placed, strict=True)
    if missing := sum(one is None for one in placements):
        notes.append(f"{track.name} has no fixes for {missing} stretch(es) of the drive, which are left out.")
    if max(_turn_doubt(run, fixes) for run in runs) > NORTH_NOTED:
        notes.append("The camera moved too little for the track to show where north is.")
    error = round(math.hypot(RECEIVER, start.doubt_m, max(errors)), 1)
    notes.append(f"Positions are good to about {error:.0f} m. Heights are above no datum.")
    return Georeference(track.frame, list(placements), error, facts | {"position_error_m": error}, notes)


def _by_time(stretches: Sequence[Stretch], track: Track) -> tuple[list[Leg], Fixes]:
    assert track.times is not None
    runs = [Leg(as_complex(np.asarray(xyz)), track.seconds(np.asarray(when))) for xyz, when in stretches]
    return runs, Fixes(as_complex(track.xy), track.times)


def _by_distance(stretches: Sequence[Stretch], track: Track) -> tuple[list[Leg], Fixes]:
    """Between stretches, the camera is taken to have kept its pace."""
    places, whens = [as_complex(np.asarray(xyz)) for xyz, _ in stretches], [when for _, when in stretches]
    alongs = [travelled(one) for one in places]
    pace = sum(along[-1] for along in alongs) / sum(when[-1] - when[0] for when in whens)
    runs, done, last = [], 0.0, whens[0][0]
    for cameras, along, when in zip(places, alongs, whens, strict=True):
        runs.append(Leg(cameras, (done + pace * (when[0] - last) + along) / PACE))
        done, last = runs[-1].seconds[-1] * PACE, when[-1]
    line = shapely.LineString(track.xy).simplify(SMOOTHED, preserve_topology=False).segmentize(PACE)
    way = as_complex(shapely.get_coordinates(line))
    return runs, Fixes(way, travelled(way) / PACE)


def _legs(run: Leg) -> list[Leg]:
    along = travelled(run.places)
    cuts = np.searchsorted(along, np.linspace(0, along[-1], math.ceil(along[-1] / RIGID) + 1)[1:-1])
    parts = zip(np.split(run.places, cuts), np.split(run.seconds, cuts), strict=True)
    return [Leg(*part) for part in parts if len(part[0]) > 1]


def _start(legs: list[Leg], fixes: Fixes, track: Track) -> Start:
    start = find_start(legs, fixes, track.clock)
    if start is None:
        raise InputError(f"{track.name}: covers less than half of the drive; give the track of this drive")
    if not track.clock.starts:
        if start.doubt_m > UNPLACED:
            raise InputError(
                f"{track.name}: the drive fits more than one part of it, and there are no times to go by; "
                "cut the track to the part that was filmed"
            )
    elif start.doubt_s > 2 * track.clock.reach:
        raise InputError(
            f"{track.name}: the drive fits it in more than one time zone; give the camera's as --clock-offset"
        )
    return start


def _compare(leg: Leg, fixes: Fixes, start: float) -> Compared | None:
    logged = fixes.at(start + leg.seconds)
    if (known := np.isfinite(logged)).sum() < 2:
        return None
    filmed, logged = (places[known] - places[known].mean() for places in (leg.places, logged))
    factor = np.vdot(filmed, logged) / (np.vdot(filmed, filmed) + 1e-9)
    misfit = np.median(np.abs(logged - factor * filmed))
    return Compared(float(2 * np.abs(filmed).max()), float(abs(factor)), float(misfit))


def _check_shape(compared: list[Compared], fixes: Fixes, track: Track) -> None:
    lengths, _, misfits = np.reshape(compared, (-1, 3)).T
    wrong = misfits > 2 * fixes.jitter + SHAPE_SLACK[0] + SHAPE_SLACK[1] * lengths
    if not len(compared) or lengths[wrong].sum() > lengths.sum() / 2:
        raise InputError(
            f"{track.name}: does not follow the way that the camera went; give the track of this drive, or "
            "check --camera-height and the camera's clock (--clock-offset)"
        )


def _scale(compared: list[Compared]) -> float:
    lengths, scales, _ = np.reshape(compared, (-1, 3)).T
    return float(np.average(scales, weights=lengths + 1e-9))


def _end_doubt(fixes: Fixes, seconds: float) -> float:
    """Metres by which a receiver's error may differ between two moments."""
    return math.sqrt(2 * fixes.jitter**2 + min(WANDER**2 * max(seconds, 1), RECEIVER**2 / 3))


def _check_scale(
    compared: list[Compared], fixes: Fixes, seconds: float, start: Start, height: float, facts: dict[str, Any]
) -> list[str]:
    """The shutter was timed from the pictures, so it explains no great difference."""
    length, scale = sum(one.length for one in compared), _scale(compared)
    doubt, timed = _end_doubt(fixes, seconds) / max(length, 1e-3), start.doubt_s <= max(TIMED * seconds, 1)
    off = max(scale, 1 / max(scale, 1e-3)) - 1
    said = f"the camera went {scale * length:.0f} m by the track and {length:.0f} m by the pictures"
    causes = (
        f"--camera-height, which would be {height * scale:.2f} m, and the lens, which stabilisation narrows"
    )
    if not timed:
        causes = f"the camera's clock (--clock-offset), {causes}"
    if off > SCALE_REFUSED and abs(scale - 1) > 3 * doubt:
        raise InputError(f"{facts['track']}: {said}; give the track of this drive, or check {causes}")
    facts["track_scale"] = round(scale, 4)
    if timed:
        facts["track_scale_error"] = round(2 * doubt, 4)
    if abs(scale - 1) <= SCALE_NOTED + 2 * doubt:
        return []
    if not timed:
        return [f"{said.capitalize()}, so sizes may be out by {off:.0%}. Check {causes}."]
    facts["stretched_by"] = scale
    return [
        f"{said.capitalize()}. Lengths along the road now follow the track, but widths and depths may be "
        f"out by {off:.0%} too. Check {causes}."
    ]


def _clock_notes(start: Start, track: Track, facts: dict[str, Any]) -> list[str]:
    if not track.clock.starts:
        return ["There are no times to go by, so the drive was matched to the track by its shape."]
    if track.clock.stamped is None:
        return []
    ahead = facts["clock_offset_s"] = round(track.clock.stamped - start.time, 1)
    minutes, seconds = divmod(round(abs(ahead)), 60)
    offset = f"{'-' if ahead < -0.5 else '+'}{minutes // 60:02d}:{minutes % 60:02d}:{seconds:02d}"
    if start.doubt_s <= 1:
        return [f"The camera's clock was {offset} from the track's."]
    return [
        f"The camera's clock was taken to be {offset} from the track's, which the drive is too short or too "
        f"even to confirm, so it may lie {start.doubt_m:.0f} m along the track either way. If you have "
        "checked the clock, give --clock-offset."
    ]


def _turn_doubt(run: Leg, fixes: Fixes) -> float:
    """Radians."""
    reach = 2 * np.abs(run.places - run.places.mean()).max()
    return min(2 * _end_doubt(fixes, run.seconds[-1] - run.seconds[0]) / max(reach, 1e-3), 2.0)


def _place(run: Leg, fixes: Fixes, start: float, gain: float) -> tuple[Placement | None, float]:
    """With the metres of error that the fit adds to the receiver's."""
    logged, along = fixes.at(start + run.seconds), travelled(run.places)
    if (known := np.isfinite(logged)).sum() < 2:
        return None, 0.0
    placement = fit_placement(run.places, logged, gain)
    misfit = np.quantile(np.abs(placement.after - logged)[known], SURE)
    unfixed = max(along[known][0], along[-1] - along[known][-1], np.diff(along[known]).max() / 2)
    turn = _turn_doubt(Leg(run.places[known], run.seconds[known]), fixes)
    return placement, math.hypot(misfit, unfixed * (RECKONING + turn), SIDEWAYS * turn)
