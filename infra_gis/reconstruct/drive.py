"""Choosing a drive's frames by overlap and sharpness, and tracking them in stretches."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pycolmap

from infra_gis.errors import InputError
from infra_gis.model.footage import Shot
from infra_gis.model.raster import Rgb
from infra_gis.reconstruct.fixtures import Fixtures
from infra_gis.reconstruct.frames import Picture, unchanged
from infra_gis.reconstruct.lenses import Calibrator
from infra_gis.reconstruct.pairs import first_pair
from infra_gis.reconstruct.reel import LONGEST_WAIT, Loss, Reel
from infra_gis.reconstruct.tracking import Stretch
from infra_gis.reconstruct.views import Grey, Overhead, View

EARLIEST = 0.7
"""The share of the way to a full step from which a sharper frame is preferred."""

LONGEST_SKIP = 60
"""Frames between two searches for the road, after many have failed."""

PATIENCE = 3
"""Frames in a row that match nothing, after which a stretch ends."""

LEAST_START = 0.08
"""Camera heights between the first two frames. Less gives no sure plane."""

LEAST_VIEWS = 3
"""Of a stretch. Two give a height, and the third confirms it."""

REMOUNTED = 8
"""Every so many searches forget how the camera pointed, in case it was moved."""

LAG = 10
"""Views that follow one before its fixtures are taken as known."""

QUALITY = 97
"""Of the JPEGs in the scratch folder: their error is well below any camera's noise."""

FAULTS = {
    "dark": "its frames are too dark to show the road; film in daylight",
    "blurred": "its frames are too blurred to show the road's grain; film more slowly or in brighter light",
    "standing": "the camera does not move over the road; give a video of a drive or a walk",
    "unmatched": "no road can be followed from frame to frame; check --fov, and give sharp frames of a dry "
    "road that overlap by two thirds",
}
"""Why frames were of no use, and what to say if that was mostly why."""


@dataclass(frozen=True)
class Album:
    """Kept frames, and where in each the road may show, in a scratch folder."""

    folder: Path

    def put(self, number: int, rgb: Rgb) -> None:
        options = [cv2.IMWRITE_JPEG_QUALITY, QUALITY]
        cv2.imencode(".jpg", rgb, options)[1].tofile(self.folder / f"{number}.jpg")

    def put_free(self, number: int, free: Grey) -> None:
        np.save(self.folder / f"{number}.npy", free)

    def rgb(self, number: int) -> Rgb:
        stored = np.fromfile(self.folder / f"{number}.jpg", np.uint8)
        return np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR), np.uint8)

    def free(self, number: int) -> Grey:
        return np.load(self.folder / f"{number}.npy")


@dataclass(frozen=True)
class Drive:
    """What tracking found.

    Attributes
    ----------
    errors
        Median reprojection errors in pixels, along the way.
    losses
        Those that matter lie between stretches.
    """

    album: Album
    stretches: list[list[View]]
    errors: list[float]
    losses: list[Loss]
    frames: int


class _Follower:
    def __init__(self, reel: Reel, lenses: Calibrator, album: Album):
        self._reel, self._lenses, self._album, self._fixtures = reel, lenses, album, Fixtures()
        self.stretches, self.errors, self._searches = list[list[View]](), list[float](), 0

    def _begin(self, first: Picture, second: Picture) -> Stretch | str:
        """A stretch, or the fault for which these two frames start none."""
        if unchanged(first.grey, second.grey):
            return "standing"
        self._searches += 1
        known = self.stretches[-1][-1].ground if self.stretches and self._searches % REMOUNTED else None
        if not (found := first_pair(first.grey, second.grey, self._lenses.lens, known)):
            return "unmatched"
        if np.hypot(*np.linalg.inv(found[1])[:2, 3]) < LEAST_START:
            return "standing"
        if not Overhead.before(self._lenses.lens, found[0]):
            return "unmatched"
        stretch = Stretch(first, found[0], self._lenses, self._fixtures)
        if (outcome := stretch.offer(second, found[1])) == "lost":
            return "unmatched"
        for picture in (first, second) if outcome == "kept" else (first,):
            self._album.put(picture.shot.number, picture.rgb)
        return stretch

    def start(self, first: Picture | None) -> Stretch | None:
        """From the first two frames that show a road going by."""
        wait, misses, counted = 1, 0, first.shot.number if first else 0
        while first and (second := self._reel.take(most=wait)):
            if isinstance(fault := self._begin(first, second), Stretch):
                return fault
            if fault == "unmatched" and self._reel.rewind():
                wait = 1
                continue
            self._reel.lose(fault, second.shot.number - counted, first.shot.when, second.shot)
            counted = second.shot.number
            if fault == "standing":
                wait = min(2 * wait, LONGEST_WAIT)
            else:
                misses, wait = misses + 1, 1
                first = self._reel.take(most=min(misses // PATIENCE, LONGEST_SKIP)) or second
        return None

    def follow(self, stretch: Stretch) -> Picture | None:
        """To the stretch's end. Gives the frame from which to start again."""
        lost, marked, last, wait = list[Picture](), 0, stretch.views[-1].when, LONGEST_WAIT
        while len(lost) < PATIENCE:
            due = stretch.due()
            if not (picture := self._reel.take(due, last + EARLIEST * (due - last), wait)):
                break
            outcome = stretch.offer(picture)
            if outcome != "lost":
                lost, wait = [], LONGEST_WAIT
            else:
                lost, wait = lost if self._reel.rewind() else [*lost, picture], 1
            if outcome == "kept":
                last = picture.shot.when
                self._album.put(picture.shot.number, picture.rgb)
                marked = self._mark(stretch.views, marked, len(stretch.views) - LAG)
        if len(stretch.views) >= LEAST_VIEWS:
            stretch.close()
            self._mark(stretch.views, marked, len(stretch.views))
            self.stretches.append(stretch.views)
            self.errors += stretch.errors
        elif not lost:
            self._reel.faults["standing"] += 1
        if not lost:
            return None
        self._reel.lose("unmatched", 1, last, lost[0].shot)
        self._reel.put_back([picture.shot for picture in lost[1:]])
        return lost[0]

    def _mark(self, views: list[View], start: int, end: int) -> int:
        for view in views[start : max(end, 0)]:
            self._album.put_free(view.number, self._fixtures.free())
        return max(start, end)


def track_drive(name: str, shots: Iterable[Shot], lenses: Calibrator, album: Album) -> Drive:
    """Poses for as much of the footage as shows a road going by."""
    reel = Reel(shots)
    follower = _Follower(reel, lenses, album)
    level, pycolmap.logging.minloglevel = pycolmap.logging.minloglevel, 3
    try:
        picture = reel.take()
        while stretch := follower.start(picture):
            picture = follower.follow(stretch)
    finally:
        pycolmap.logging.minloglevel = level
    if not follower.stretches:
        raise InputError(f"{name}: {FAULTS[max(FAULTS, key=lambda fault: (reel.faults[fault], fault))]}")
    return Drive(album, follower.stretches, follower.errors, reel.losses, reel.frames)
