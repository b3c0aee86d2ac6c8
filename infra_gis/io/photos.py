"""What a camera writes into a photo, and its pixels the right way up."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ImageOps
from PIL.ExifTags import GPS, IFD, Base

from infra_gis.errors import InputError
from infra_gis.io.images import opened_image
from infra_gis.model.raster import Mask, Reader, Rgb, Window

FIRST_YEAR = 2001
"""A camera whose clock was never set counts from 1970, 1980 or 2000."""


class Tags(NamedTuple):
    """``exposed`` is whether it states an exposure time, as every camera does."""

    orientation: int = 1
    camera: tuple[float, float] | None = None
    taken_on: datetime.date | None = None
    exposed: bool = False


def read_tags(path: Path) -> Tags:
    """A file with no tags, or none that can be read, has the defaults."""
    try:
        with opened_image(path) as image:
            exif = image.getexif()
            shot = exif.get_ifd(IFD.Exif)
            orientation = exif.get(Base.Orientation, 1)
            position = _position(exif.get_ifd(IFD.GPSInfo))
    except InputError:
        return Tags()
    day, exposed = _day(shot.get(Base.DateTimeOriginal)), Base.ExposureTime in shot
    return Tags(orientation if orientation in range(1, 9) else 1, position, day, exposed)


def _position(gps: Mapping[int, Any]) -> tuple[float, float] | None:
    """None without a fix, which cameras write as zeros or as a void status, and without a hemisphere."""
    try:
        lon = _degrees(gps[GPS.GPSLongitude]) * {"E": 1, "W": -1}[gps[GPS.GPSLongitudeRef][0].upper()]
        lat = _degrees(gps[GPS.GPSLatitude]) * {"N": 1, "S": -1}[gps[GPS.GPSLatitudeRef][0].upper()]
    except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError):
        return None
    has_fix = (lon or lat) and not str(gps.get(GPS.GPSStatus)).startswith("V")
    return (lon, lat) if has_fix and abs(lon) <= 180 and abs(lat) <= 90 else None


def _degrees(parts: Any) -> float:
    return sum(abs(float(part)) / 60**place for place, part in enumerate(np.ravel(parts)))


def _day(text: object) -> datetime.date | None:
    try:
        day = datetime.date.fromisoformat(str(text)[:10].replace(":", "-"))
    except ValueError:
        return None
    return day if day.year >= FIRST_YEAR else None


@contextmanager
def open_photo(path: Path) -> Iterator[Reader]:
    """Decode a whole JPEG, turned as its tags say."""
    with opened_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        rgb = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))

    def read(window: Window) -> tuple[Rgb, Mask]:
        return rgb[window.top : window.bottom, window.left : window.right], np.ones(window.shape, bool)

    yield read


def turned(read: Reader, orientation: int, stored: Window) -> Reader:
    """Read an image that is stored in one of EXIF's eight orientations as a viewer shows it."""
    mirrored, flipped = orientation in (2, 3, 7, 8), orientation in (3, 4, 6, 7)

    def upright(array: np.ndarray) -> np.ndarray:
        array = array[:: -1 if flipped else 1, :: -1 if mirrored else 1]
        return np.ascontiguousarray(array.swapaxes(0, 1) if orientation > 4 else array)

    def read_turned(window: Window) -> tuple[Rgb, Mask]:
        left, top, right, bottom = window
        if orientation > 4:
            left, top, right, bottom = top, left, bottom, right
        if mirrored:
            left, right = stored.right - right, stored.right - left
        if flipped:
            top, bottom = stored.bottom - bottom, stored.bottom - top
        rgb, valid = read(Window(left, top, right, bottom))
        return upright(rgb), upright(valid)

    return read_turned
