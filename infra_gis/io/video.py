"""The frames of a video, or of a folder of photos."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import ImageOps

from infra_gis.errors import InputError
from infra_gis.io.images import IMAGE_SUFFIXES, opened_image
from infra_gis.model.footage import Footage, Shot
from infra_gis.model.lens import SAME_SHAPE, Size
from infra_gis.model.raster import Rgb

if TYPE_CHECKING:
    import av

LONGEST = 1920
"""Pixels along the longer side. Larger frames are reduced: a moving camera resolves no more."""

SHORTEST = 240
"""Pixels along the shorter side. Fewer show no grain of the road."""

FEWEST = 3
"""Frames. Two give a height, and the third confirms it."""

MOST_STRAYS = 0.25
"""The share of a folder's images that may be left out. More are a second camera's."""


def open_footage(path: Path, skip: Sequence[Path] = ()) -> Footage:
    """A video in any format that FFmpeg reads, or a folder whose photos' names count upwards.

    ``skip`` are files that are no frames, such as earlier results in that folder.
    """
    footage = _open_folder(path, skip) if path.is_dir() else _open_video(path)
    if min(footage.full_size) < SHORTEST:
        width, height = footage.full_size
        raise InputError(f"{path}: {width} x {height} pixels show no grain of the road; give the original")
    return footage


def _reduced(size: Size) -> Size:
    zoom = min(LONGEST / max(size), 1.0)
    return round(size[0] * zoom), round(size[1] * zoom)


def _counting(path: Path) -> list[str | int]:
    """
    >>> [path.name for path in sorted(map(Path, ["f10.jpg", "F9.jpg"]), key=_counting)]
    ['F9.jpg', 'f10.jpg']
    """
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", path.stem.lower()))]


def _open_folder(folder: Path, skip: Sequence[Path]) -> Footage:
    try:
        named = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}); check its permissions") from None
    skipped = {path.name for path in skip if path.parent.resolve() == folder.resolve()}
    named = [path for path in named if path.name not in skipped]
    images = sorted((path for path in named if path.suffix.lower() in IMAGE_SUFFIXES), key=_counting)
    photos, notes = _without_strays(images)
    if len(photos) < FEWEST:
        raise InputError(
            f"{folder}: holds {len(photos)} photos, and a surface needs {FEWEST}; "
            "give a video, or the folder that holds the frames of one camera"
        )
    height, width = _upright(photos[0]).shape[:2]
    size = _reduced((width, height))

    def shots() -> Iterator[Shot]:
        return (Shot(number, number, partial(_photo, path, size)) for number, path in enumerate(photos))

    return Footage(folder, size, (width, height), len(photos), shots, photos, notes)


def _without_strays(images: list[Path]) -> tuple[tuple[Path, ...], list[str]]:
    """A sketch or a screenshot among the frames is told by its shape, whichever way it is turned."""
    shapes = np.log([_aspect(path) for path in images] or [1])
    alike = np.abs(shapes - np.quantile(shapes, 0.5, method="lower")) <= SAME_SHAPE
    if alike.all() or alike.mean() < 1 - MOST_STRAYS:
        return tuple(images), []
    strays = list(compress(images, ~alike))
    note = f"{len(strays)} image(s) of another shape than the frames are left out, such as {strays[0].name}."
    return tuple(compress(images, alike)), [note]


def _aspect(path: Path) -> float:
    with opened_image(path) as image:
        return max(image.size) / min(image.size)


def _upright(path: Path) -> Rgb:
    with opened_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):
            return np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _photo(path: Path, size: Size) -> Rgb:
    rgb = _upright(path)
    height, width = rgb.shape[:2]
    if abs(width / height * size[1] / size[0] - 1) > SAME_SHAPE:
        raise InputError(
            f"{path}: at {width} x {height} pixels it is not the shape of the first photo; "
            "keep only the frames of one camera, held one way, in the folder"
        )
    return (
        rgb
        if (width, height) == size
        else np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)
    )


def _open_video(path: Path) -> Footage:
    import av

    try:
        with path.open("rb") as file, av.open(file, "r") as video:
            if not video.streams.video:
                raise InputError(f"{path}: holds no picture; give a video or a folder of frames")
            stream = video.streams.video[0]
            first = next(video.decode(stream))
            count = stream.frames or round((video.duration or 0) / av.time_base * (stream.average_rate or 0))
            width = round(first.width * (stream.sample_aspect_ratio or 1))
    except (av.FFmpegError, OSError, StopIteration) as error:
        cause = getattr(error, "strerror", None) or "it holds no frame"
        raise InputError(
            f"{path}: cannot be read as a video ({cause}); check the path and the file"
        ) from None
    turns, notes = round(first.rotation / 90) % 4, list[str]()
    full = (first.height, width) if turns % 2 else (width, first.height)
    shots = partial(_decode, path, _reduced(full), turns, notes)
    return Footage(path, _reduced(full), full, count, shots, (), notes)


def _decode(path: Path, size: Size, turns: int, notes: list[str]) -> Iterator[Shot]:
    import av

    number, when = 0, 0.0
    with path.open("rb") as file, av.open(file, "r") as video:
        stream = video.streams.video[0]
        stream.codec_context.thread_type = "AUTO"
        start, interval = (stream.start_time or 0) * stream.time_base, 1 / float(stream.guessed_rate or 30)
        try:
            for frame in video.decode(stream):
                stated = -1.0 if frame.time is None else frame.time - float(start)
                when = stated if stated > when else when + interval * (number > 0)
                yield Shot(number, when, partial(_pixels, frame, size, turns))
                number += 1
        except av.FFmpegError as error:
            notes.append(
                f"The video is damaged after {when:.1f} s ({error.strerror}). The rest is not surveyed."
            )


def _pixels(frame: av.VideoFrame, size: Size, turns: int) -> Rgb:
    width, height = size[::-1] if turns % 2 else size
    rgb = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    return np.ascontiguousarray(np.rot90(rgb, turns), np.uint8)
