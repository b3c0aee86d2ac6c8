"""A point cloud, read in chunks so that its size is bounded by disk and not by memory."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from infra_gis.model.frame import Floats, Frame


@dataclass(frozen=True)
class Points:
    """Points in memory.

    Attributes
    ----------
    xyz
        (n, 3) finite metres from the origin of their Frame.
    intensity
        (n,) on the instrument's own scale, or None.
    colour
        (n, 3) red, green and blue, or None.
    """

    xyz: Floats
    intensity: NDArray[np.float32] | None = None
    colour: NDArray[np.uint8] | None = None

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, chosen: NDArray[np.generic] | slice) -> Points:
        return Points(
            self.xyz[chosen],
            None if self.intensity is None else self.intensity[chosen],
            None if self.colour is None else self.colour[chosen],
        )

    @classmethod
    def join(cls, parts: Sequence[Points]) -> Points:
        """One set of points, with the attributes that every part has."""
        intensity = [part.intensity for part in parts if part.intensity is not None]
        colour = [part.colour for part in parts if part.colour is not None]
        return cls(
            np.concatenate([np.empty((0, 3)), *(part.xyz for part in parts)]),
            np.concatenate(intensity) if 0 < len(intensity) == len(parts) else None,
            np.concatenate(colour) if 0 < len(colour) == len(parts) else None,
        )


@dataclass(frozen=True)
class Scan:
    """One epoch of points, from any number of files.

    Attributes
    ----------
    name
        What messages call it: the names of its files.
    count
        The points that its files announce. Invalid ones are counted here but never read.
    chunks
        Reads the points from the start, a million or so at a time. Every chunk has the same attributes.
    stations
        (k, 3) places where the scanner stood, where the files say.
    notes
        What was assumed in reading it.
    """

    name: str
    frame: Frame
    count: int
    chunks: Callable[[], Iterator[Points]]
    surveyed_on: datetime.date | None = None
    stations: Floats = field(default_factory=lambda: np.empty((0, 3)))
    notes: tuple[str, ...] = ()

    @classmethod
    def from_points(cls, points: Points, frame: Frame | None = None, name: str = "points") -> Scan:
        """Wrap points that are already in memory."""
        return cls(name, frame or Frame(), len(points), lambda: iter([points]))

    def read(self) -> Points:
        """All points at once."""
        return Points.join(list(self.chunks()))
