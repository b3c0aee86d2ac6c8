"""Choosing a drive's frames by overlap and sharpness, and tracking them in stretches."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pycolmap

from infra_gis.errors import InputError
from infra_gis.model.footage import Shot
from infra_gis.model.frame import Floats
from infra_gis.model.lens import Lens
from infra_gis.model.raster import Rgb
from infra_gis.reconstruct.fixtures import Fixtures
from infra_gis.reconstruct.frames import Picture, unchanged
from infra_gis.reconstruct.lenses import Calibrator
from infra_gis.reconstruct.pairs import first_pair
from infra_gis.reconstruct.tracking import Stretch
from infra_gis.reconstruct.views import Grey, View

LONGEST_WAIT = 8
"""Frames after which the camera's speed is measured again, so that it is not lost as it pulls away."""

CHOICE, EARLIEST = 3, 0.7
"""The sharpest of this many frames is taken, of those that are at least this share of the way to a step."""

PATIENCE = 3
"""Frames in a row that match nothing, after which a stretch ends."""

LEAST_START = 0.08
"""Camera heights between the first two frames. Less gives no sure plane."""

LEAST_VIEWS = 3
"""Of a stretch. Two give a height, and the third confirms it."""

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

LOSSES = {"dark": "it is too dark", "blurred": "it is blurred", "unmatched": "the road could not be followed"}


class Loss(NamedTuple):
    """Frames that were of no use, between the times ``since`` and ``until``. ``number`` is the last."""

    number: int
    since: float
    until: float
    why: str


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
        return cv2.imdecode(np.fromfile(self.folder / f"{number}.jpg", np.uint8), cv2.IMREAD_COLOR)

    def free(self, number: int) -> Grey:
        return np.load(self.folder / f"{number}.npy")


@dataclass
class Drive:
    """What tracking found.

    Attributes
    ----------
    errors
        Median reprojection errors in pixels, along the way.
    faults
        The number of frames that each of `FAULTS` accounts for.
    losses
        Those that matter lie between stretches.
    """

    lens: Lens
    album: Album
    stretches: list[list[View]] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    faults: Counter[str] = field(default_factory=Counter)
    frames: int = 0
    losses: list[Loss] = field(default_factory=list)


class _Follower:
    def __init__(self, shots: Iterable[Shot], lenses: Calibrator, album: Album):
        self.drive, self._lenses, self._fixtures = Drive(lenses.lens, album), lenses, Fixtures()
        self._shots, self._ahead = self._counted(shots), deque[Shot]()
        self._ground: Floats | None = None
        self._starts = 0

    def _counted(self, shots: Iterable[Shot]) -> Iterator[Shot]:
        for shot in shots:
            self.drive.frames += 1
            yield shot

    def _lose(self, fault: str, count: int, since: float, last: Shot) -> None:
        self.drive.faults[fault] += count
        if fault in LOSSES:
            self.drive.losses.append(Loss(last.number, since, last.when, LOSSES[fault]))

    def _next(
        self, due: float = -np.inf, earliest: float = np.inf, most: int = LONGEST_WAIT
    ) -> Picture | None:
        """The sharpest of the last frames up to ``due``, or else the next that is fit for use."""
        while True:
            passed: deque[Shot] = deque(maxlen=CHOICE)
            count = 0
            while count < most and (
                shot := self._ahead.popleft() if self._ahead else next(self._shots, None)
            ):
                if passed and shot.when - due > due - passed[-1].when:
                    self._ahead.appendleft(shot)
                    break
                passed.append(shot)
                count += 1
            if not passed:
                return None
            read = [Picture.of(shot) for shot in passed if shot.when >= earliest or shot is passed[-1]]
            best = max(read, key=lambda picture: (not picture.fault, picture.sharpness))
            if not best.fault:
                self._ahead.extendleft(shot for shot in reversed(passed) if shot.when > best.shot.when)
                return best
            self._lose(best.fault, count, passed[0].when, passed[-1])

    def _start(self, first: Picture | None) -> Stretch | None:
        """From the first two frames that show a road moving by."""
        wait, misses, reached = 1, 0, first.shot.number if first else 0
        while first and (second := self._next(np.inf, most=wait)):
            passed, reached = second.shot.number - reached, second.shot.number
            if unchanged(first.grey, second.grey):
                fault = "standing"
            else:
                self._starts += 1
                known = None if self._starts % 8 == 0 else self._ground
                found = first_pair(first.grey, second.grey, self._lenses.lens, known)
                fault = "unmatched"
                if found and np.hypot(*np.linalg.inv(found[1])[:2, 3]) < LEAST_START:
                    fault = "standing"
                elif found:
                    stretch = Stretch(first, found[0], self._lenses, self._fixtures)
                    if (outcome := stretch.offer(second, found[1])) != "lost":
                        for picture in (first, second)[: 1 + (outcome == "kept")]:
                            self.drive.album.put(picture.shot.number, picture.rgb)
                        return stretch
            self._lose(fault, passed, first.shot.when, second.shot)
            if fault == "standing":
                wait = min(2 * wait, LONGEST_WAIT)
            else:
                misses += 1
                first, wait = self._next(np.inf, most=min(misses // 2, 2 * LONGEST_WAIT)) or second, 1
        return None

    def _follow(self, stretch: Stretch) -> Picture | None:
        """To the stretch's end. Gives the frame from which to start again."""
        lost, marked, last = 0, 0, stretch.views[-1].when
        while lost < PATIENCE:
            due = -np.inf if lost else stretch.due()
            if not (picture := self._next(due, last + EARLIEST * (due - last))):
                break
            outcome = stretch.offer(picture)
            lost = lost + 1 if outcome == "lost" else 0
            if outcome == "kept":
                last = picture.shot.when
                self.drive.album.put(picture.shot.number, picture.rgb)
                marked = self._mark(stretch.views, marked, len(stretch.views) - LAG)
        stretch.close()
        if len(stretch.views) >= LEAST_VIEWS:
            self._mark(stretch.views, marked, len(stretch.views))
            self.drive.stretches.append(stretch.views)
            self.drive.errors += stretch.errors
            self._ground = stretch.views[-1].ground
        elif not lost:
            self.drive.faults["standing"] += PATIENCE
        if lost and picture:
            self._lose("unmatched", lost, last, picture.shot)
        return picture

    def _mark(self, views: list[View], start: int, end: int) -> int:
        for view in views[start : max(end, 0)]:
            self.drive.album.put_free(view.number, self._fixtures.free())
        return max(start, end)

    def run(self) -> Drive:
        picture = self._next()
        while stretch := self._start(picture):
            picture = self._follow(stretch)
        self.drive.lens = self._lenses.lens
        return self.drive


def track_drive(name: str, shots: Iterable[Shot], lenses: Calibrator, album: Album) -> Drive:
    """Poses for as much of the footage as shows a road going by."""
    level, pycolmap.logging.minloglevel = pycolmap.logging.minloglevel, 3
    try:
        drive = _Follower(shots, lenses, album).run()
    finally:
        pycolmap.logging.minloglevel = level
    if not drive.stretches:
        raise InputError(f"{name}: {FAULTS[max(FAULTS, key=lambda fault: (drive.faults[fault], fault))]}")
    return drive
