"""The track that goes with a video or with photos, and how their clocks relate."""

from __future__ import annotations

import datetime
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL.ExifTags import IFD, Base
from pyproj import CRS

from infra_gis.errors import InputError, UsageError
from infra_gis.io import crs as systems
from infra_gis.io.images import opened_image
from infra_gis.io.photos import FIRST_YEAR, read_tags
from infra_gis.io.telemetry import Fixes, read_embedded, read_gpx, read_subtitles, utc_seconds
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.track import Clock, Track

Footage = Path | Sequence[Path]
"""A video, or photos in the order in which they were taken."""

ZONES = (*range(-12, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)
"""Hours ahead of UTC."""

ZONE_REACH = (-1.5, 3.5)
"""Hours by which a country's clocks may be ahead of the sun. Western China's are furthest."""

SHARED = Clock((0.0,), 0.1, 1.0)
"""A camera's own receiver lags its pictures by a fraction of a second."""

SET_BY_HAND = (60.0, 120.0)
"""Seconds by which a camera's clock is usually wrong, and by which it may be. Nobody sets it often."""

CORRECTED = (0.5, 5.0)
"""The same once the user has given its offset. Files state whole seconds."""

LONGEST_REPEAT = 2.5
"""Seconds for which a camera repeats a fix until there is a new one. After that, it stands still."""


class Stamps(NamedTuple):
    """When footage starts, and each photo's or the last frame's seconds from then.

    A ``start`` without a zone may be in any. With ``at_end`` it may be the moment at which filming stopped.
    """

    start: datetime.datetime | None
    seconds: Floats | None
    at_end: bool = False


def read_track(
    source: Footage,
    track: str | Path | None = None,
    *,
    clock_offset: str | float | None = None,
    crs: str | None = None,
) -> Track | None:
    """The fixes of a GPX or SRT file, or else those that came with the footage. None if there are none.

    Parameters
    ----------
    clock_offset
        How far the time that the camera wrote is ahead of UTC, as `parse_offset` takes it.
    crs
        The grid to work in. By default, the track's UTM zone.
    """
    offset, stamps = None if clock_offset is None else parse_offset(clock_offset), _stamps(source)
    path = Path(track) if track else source if isinstance(source, Path) else source[0].parent
    fixes = _own_fixes(source) if track is None else _file_fixes(path)
    if not np.diff(fixes.rows[:, 1:], axis=0).any():
        if track:
            raise InputError(f"{path}: holds no two different GPS fixes; give the track of the drive")
        if given := "--crs" if crs else "--clock-offset" if offset is not None else "":
            raise UsageError(
                f"{given} needs positions, and {path} holds no track; give --track or leave it out"
            )
        return None
    if track and fixes.on_video and not isinstance(source, Path):
        raise UsageError(f"{path}: its times are those of a video; give that video, or a GPX file")
    rows, timed = fixes.rows, np.isfinite(fixes.rows[:, 0]).mean() > 0.5
    photos = not isinstance(source, Path)
    if not isinstance(source, Path) and track is None:  # Photos that carry their fixes need only an order.
        seconds = np.arange(len(source), dtype=float) if stamps.seconds is None else stamps.seconds
        rows = np.column_stack([seconds[rows[:, 0].astype(int)], rows[:, 1:]])
        stamps = stamps._replace(seconds=seconds)
    rows = _thinned(rows) if timed else rows
    frame = _frame(np.quantile(rows[:, 1:], 0.5, axis=0, method="nearest"), crs)
    assert frame.crs
    xy = frame.from_source(systems.project(rows[:, 1:], CRS(systems.WGS84), frame.crs))
    if not timed or stamps.seconds is None:
        return Track(path.name, frame, xy, None)
    clock = SHARED if fixes.on_video else _clock(path, rows, stamps, offset)
    return Track(path.name, frame, xy, rows[:, 0], clock, stamps.seconds if photos else None)


def filmed_on(source: Footage) -> datetime.date | None:
    start = _stamps(source if isinstance(source, Path) else source[:1]).start
    return start.date() if start else None


def parse_offset(offset: str | float) -> float:
    """Seconds, from hours and minutes with or without seconds, or from a number with h, min or s.

    >>> parse_offset("+02:00"), parse_offset("-5:00:12.5"), parse_offset("90s"), parse_offset("UTC+5.5h")
    (7200.0, -18012.5, 90.0, 19800.0)
    """
    if not isinstance(offset, str) and math.isfinite(offset):
        return float(offset)
    text = str(offset).lower().replace(" ", "").replace("\N{MINUS SIGN}", "-").removeprefix("utc")
    if typed := re.fullmatch(r"([-+]?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", text):
        size = 3600 * int(typed[2]) + 60 * int(typed[3]) + float(typed[4] or 0)
        return -size if typed[1] == "-" else size
    if typed := re.fullmatch(r"([-+]?\d+(?:\.\d+)?)(h|min|s)|[-+]?0", text):
        return float(typed[1] or 0) * {"h": 3600, "min": 60}.get(typed[2], 1)
    raise UsageError(f"--clock-offset {offset}: give it as +02:00, -00:01:30 or with a unit, as in 12s or 2h")


def _file_fixes(path: Path) -> Fixes:
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path of the track")
    readers = {".gpx": read_gpx, ".xml": read_gpx, ".srt": read_subtitles}
    if path.suffix.lower() not in readers:
        raise InputError(f"{path}: is neither GPX nor DJI's SRT; export the track as GPX")
    return readers[path.suffix.lower()](path)


def _own_fixes(source: Footage) -> Fixes:
    """A photo's fix has the photo's index for its time."""
    if not isinstance(source, Path):
        rows = [(index, *place) for index, path in enumerate(source) if (place := read_tags(path).camera)]
        return Fixes(np.array(rows, float).reshape(-1, 3), True)
    for suffix in (".SRT", ".srt"):
        if (beside := source.with_suffix(suffix)).is_file() and len((fixes := read_subtitles(beside)).rows):
            return fixes
    return read_embedded(source)


def _thinned(rows: Floats) -> Floats:
    """In order of time, and without a fix that only repeats the last."""
    rows = rows[np.isfinite(rows[:, 0])]
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    new = np.append(True, np.diff(rows[:, 1:], axis=0).any(axis=1))
    held = rows[:, 0] - np.maximum.accumulate(np.where(new, rows[:, 0], -np.inf))
    return rows[new | (held > LONGEST_REPEAT)]


def _frame(middle: Floats, typed: str | None) -> Frame:
    zone = systems.utm_zone(*middle)
    crs = zone if typed is None else systems.horizontal_part(systems.parse_crs(typed))
    xy = systems.project(middle[None], CRS(systems.WGS84), crs)[0].round()
    if not (np.isfinite(xy).all() and systems.is_true_to_ground(crs, xy) and systems.is_in_area(crs, xy)):
        raise UsageError(
            f"--crs {typed}: is not true to scale at the track; give a local grid, such as {zone.srs}"
        )
    return Frame(crs, None, (float(xy[0]), float(xy[1]), 0.0), systems.unit_of(crs), systems.unit_of(crs))


def _clock(path: Path, rows: Floats, stamps: Stamps, offset: float | None) -> Clock:
    assert stamps.seconds is not None
    if stamps.start is None:
        if offset is not None:
            raise UsageError("--clock-offset: the footage states no time to correct; leave it out")
        return Clock()
    stamped, length = utc_seconds(stamps.start), float(stamps.seconds.max())
    if offset is not None:
        starts = [utc_seconds(stamps.start.replace(tzinfo=None)) - offset]
    elif stamps.start.tzinfo:
        starts = [stamped]
    else:
        ahead = (np.array(ZONES) - rows[0, 1] / 15 + 12) % 24 - 12
        local = np.array(ZONES)[(ahead >= ZONE_REACH[0]) & (ahead <= ZONE_REACH[1])]
        starts = [stamped - 3600 * zone for zone in {0, *local.tolist()}]
    starts += [start - length for start in starts if stamps.at_end]
    doubt, reach = SET_BY_HAND if offset is None else CORRECTED
    near = [one for one in starts if ((rows[:, 0] > one - reach) & (rows[:, 0] < one + length + reach)).any()]
    if not near:
        first, last = (datetime.datetime.fromtimestamp(time, datetime.UTC) for time in rows[[0, -1], 0])
        raise InputError(
            f"{path}: runs from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC, and has no fix when the "
            f"camera filmed, at {stamps.start:%Y-%m-%d %H:%M} by its clock; give the track of this drive, or "
            "--clock-offset if that clock is wrong"
        )
    return Clock(tuple(near), doubt, reach, stamped)


def _stamps(source: Footage) -> Stamps:
    if isinstance(source, Path):
        return _video_stamps(source)
    taken = [time for path in source if (time := _taken(path))]
    if len(taken) < len(source):
        return Stamps(None, None)
    seconds = np.array([utc_seconds(time) for time in taken]) - utc_seconds(taken[0])
    _, first, which, counts = np.unique(seconds, return_index=True, return_inverse=True, return_counts=True)
    seconds += (np.arange(len(taken)) - first[which]) / counts[which]  # Several may share a whole second.
    return Stamps(taken[0], seconds if len(first) > 1 and (np.diff(seconds) > 0).all() else None)


def _video_stamps(path: Path) -> Stamps:
    try:
        with av.open(path) as video:
            tags, length = video.metadata, (video.duration or 0) / av.time_base
    except av.FFmpegError as error:
        raise InputError(f"{path}: is not a readable video ({error.strerror}); copy it again") from None
    zoned = _time(tags.get("com.apple.quicktime.creationdate", ""))
    created = tags.get("creation_time", "").split(";")[0]  # A file may state it twice.
    start = zoned or _time(created.removesuffix("Z"))  # Many cameras write local time as UTC.
    return Stamps(start, np.array([length]), "com.android.version" in tags)


def _taken(path: Path) -> datetime.datetime | None:
    with opened_image(path) as image:
        tags = image.getexif().get_ifd(IFD.Exif)
    names = Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal
    time, fraction, zone = (str(tags.get(name, "")).strip(" :\0") for name in names)
    return _time(f"{time.replace(':', '-', 2)}.{fraction or 0}{zone}")


def _time(text: str) -> datetime.datetime | None:
    try:
        time = datetime.datetime.fromisoformat(text)
    except ValueError:
        return None
    return time if time.year >= FIRST_YEAR else None
