"""GPS fixes from GPX files, DJI's subtitles, and the telemetry that cameras embed in their videos."""

from __future__ import annotations

import datetime
import io
import math
import re
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import av
import gpxpy
import numpy as np
from construct import ConstructError
from google.protobuf.message import DecodeError
from mapillary_tools.camm.camm_parser import extract_camm_info
from mapillary_tools.gpmf.gpmf_parser import extract_gopro_info
from mapillary_tools.mp4.construct_mp4_parser import BoxNotFoundError
from mapillary_tools.mp4.simple_mp4_parser import ParsingError
from pyosmogps.dji_pb2 import GenericMessage

from infra_gis.errors import InputError
from infra_gis.io.files import read_text
from infra_gis.model.frame import Floats

WORST_DILUTION = 1000
"""A hundred times the dilution of precision. Beyond 10, a fix is commonly thrown away."""

_FAULTS = (
    *(av.FFmpegError, ConstructError, DecodeError, ParsingError, BoxNotFoundError),
    *(ValueError, LookupError, TypeError, ArithmeticError, MemoryError, struct.error),
)

_NUMBER = r"\s*(-?\d+\.\d+)\s*"
_LATITUDE = re.compile(rf"latitude\s*:{_NUMBER}")
_LONGITUDE = re.compile(rf"longt?itude\s*:{_NUMBER}")  # Some firmware misspells it.
_PAIR = re.compile(rf"(?:GPS|RTK)\s*\({_NUMBER},{_NUMBER}(?:,\s*-?[\d.]+(M)?)?")


class Fixes(NamedTuple):
    """Rows of seconds (NaN where unknown), longitude and latitude.

    With ``on_video`` the seconds count from the video's start, otherwise from 1970 in UTC.
    """

    rows: Floats
    on_video: bool


def _fixes(rows: Iterable[tuple[float, float, float]], *, on_video: bool) -> Fixes:
    """Without the zeros that a receiver writes until it has a fix."""
    table = np.array(list(rows), float).reshape(-1, 3)
    valid = table[:, 1:].any(axis=1) & (np.abs(table[:, 1:]) <= (180, 90)).all(axis=1)
    return Fixes(table[valid], on_video)


def utc_seconds(time: datetime.datetime) -> float:
    """A time that names no zone is taken as UTC."""
    return time.replace(tzinfo=time.tzinfo or datetime.UTC).timestamp()


def read_gpx(path: Path) -> Fixes:
    try:
        file = gpxpy.parse(read_text(path).strip())
    except (gpxpy.gpx.GPXException, ValueError) as error:
        raise InputError(f"{path}: is not GPX, or is cut off ({error}); export the track as GPX") from None
    points: list[Any] = list(file.walk(only_points=True))
    points = points or [point for route in file.routes for point in route.points] or file.waypoints
    points = [one for one in points if one.type_of_gpx_fix != "none"]
    rows = ((utc_seconds(one.time) if one.time else math.nan, one.longitude, one.latitude) for one in points)
    return _fixes(rows, on_video=False)


def read_subtitles(path: Path) -> Fixes:
    try:
        with av.open(io.BytesIO(read_text(path).encode()), "r", format="srt") as file:
            return _in_packets(file, list(file.streams.subtitles))
    except av.FFmpegError as error:
        raise InputError(f"{path}: holds no subtitles ({error.strerror}); copy it again") from None


def _position(text: str) -> tuple[float, float]:
    """Longitude and latitude in DJI's words, or zeros.

    >>> _position("[iso: 100] [latitude: 48.1] [longitude: 11.5]"), _position("F/2.8, GPS (11.5, 48.1, 19)")
    ((11.5, 48.1), (11.5, 48.1))
    """
    if (lat := _LATITUDE.search(text)) and (lon := _LONGITUDE.search(text)):
        return float(lon[1]), float(lat[1])
    if pair := _PAIR.search(text):  # A Matrice, which gives its height in metres, puts the latitude first.
        return (float(pair[2]), float(pair[1])) if pair[3] else (float(pair[1]), float(pair[2]))
    return 0.0, 0.0


def read_embedded(path: Path) -> Fixes:
    """From GoPro's GPMF, a CAMM track, an Osmo Action's own track, or DJI's subtitles within the file."""
    try:
        with av.open(path) as video:
            kinds = {stream.metadata.get("handler_name", "").strip(): stream for stream in video.streams.data}
            own = [stream for name, stream in kinds.items() if re.search("(DJI|CAM) meta", name)]
            if not len((found := _in_packets(video, [*own, *video.streams.subtitles])).rows) and kinds:
                return _in_boxes(path)
            return found
    except _FAULTS as error:
        cause = getattr(error, "strerror", None) or str(error) or "it is damaged"
        raise InputError(
            f"{path}: its telemetry cannot be read ({cause}); give a GPX file as --track"
        ) from None


def _in_packets(video: av.container.InputContainer, streams: list[Any]) -> Fixes:
    rows = []
    for packet in video.demux(streams) if streams else ():
        if packet.pts is None or packet.time_base is None:
            continue
        time = float(packet.pts * packet.time_base)
        if packet.stream and packet.stream.type == "subtitle":
            rows.append((time, *_position(bytes(packet).decode("latin-1"))))
        else:
            frames = GenericMessage.FromString(bytes(packet)).gps_info
            places = (frame.remote_gps_info.coordinates.info for frame in frames)
            rows += [(time, place.longitude, place.latitude) for place in places]
    return _fixes(rows, on_video=True)


def _in_boxes(path: Path) -> Fixes:
    with path.open("rb") as file:
        if gopro := extract_gopro_info(file):
            locked = [one for one in gopro.gps or () if one.fix is None or one.fix.value]
            points: list[Any] = [one for one in locked if (one.precision or 0) <= WORST_DILUTION]
        else:
            file.seek(0)
            camm = extract_camm_info(file)
            points = (
                [*(camm.mini_gps or ()), *(one for one in camm.gps or () if one.gps_fix_type)] if camm else []
            )
    return _fixes(((one.time, one.lon, one.lat) for one in points), on_video=True)
