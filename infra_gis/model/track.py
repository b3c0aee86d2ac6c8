"""Where a GPS receiver went while a camera filmed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infra_gis.model.frame import Floats, Frame


@dataclass(frozen=True)
class Clock:
    """What is known of the moment, on a track's clock, at which the footage starts.

    Attributes
    ----------
    starts
        One for each time zone that the camera may have been set to. None at all if it states no time.
    doubt, reach
        Seconds by which a start is usually wrong, and by which it may be.
    stamped
        The start as the camera wrote it.
    """

    starts: tuple[float, ...] = ()
    doubt: float = 0.0
    reach: float = 0.0
    stamped: float | None = None


@dataclass(frozen=True)
class Track:
    """Fixes in the order in which they were taken.

    Attributes
    ----------
    xy
        (n, 2) metres in ``frame``.
    times
        Seconds, rising. None if the fixes or the frames have no times, so that only distance relates them.
    photo_times
        Seconds from the first photo to each, if the footage is photos.
    """

    name: str
    frame: Frame
    xy: Floats
    times: Floats | None
    clock: Clock = Clock()
    photo_times: Floats | None = None

    def seconds(self, when: Floats) -> Floats:
        """From the footage's start, of a video's seconds or of photos' indices."""
        return when if self.photo_times is None else self.photo_times[np.rint(when).astype(int)]
