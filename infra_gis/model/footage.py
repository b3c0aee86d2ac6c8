"""The frames of a video or a folder, read one after another."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from infra_gis.model.lens import Size
from infra_gis.model.raster import Rgb


@dataclass(frozen=True)
class Shot:
    """One frame. ``when`` is seconds from a video's start, or a photo's number. ``read`` gives it upright."""

    number: int
    when: float
    read: Callable[[], Rgb]


@dataclass(frozen=True)
class Footage:
    """Frames in the order in which they were taken.

    Attributes
    ----------
    size, full_size
        Of the upright frames, as they are read and as they were filmed.
    count
        The frames that the file announces, or 0.
    photos
        The files of a folder. A video has none.
    notes
        Filled while reading, with what could not be read.
    """

    path: Path
    size: Size
    full_size: Size
    count: int
    shots: Callable[[], Iterator[Shot]]
    photos: tuple[Path, ...]
    notes: list[str]
