"""A point cloud, read in chunks so that its size is bounded by disk and not by memory."""

from __future__ import annotations

import datetime
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from infra_gis.errors import MissingExtraError
from infra_gis.extras import require_extra
from infra_gis.model.frame import Floats, Frame

if TYPE_CHECKING:
    import open3d

VIDEO_TAG = "infra_gis_video"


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

    def __getitem__(self, chosen: NDArray[Any] | slice) -> Points:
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
class FromVideo:
    """What the files of a surface that was reconstructed from video say about it.

    Attributes
    ----------
    noise_m
        The standard deviation of its heights from place to place.
    position_error_m
        How far it may lie from its true place on the map. None if it is on no map.

    Examples
    --------
    >>> FromVideo.from_tags(FromVideo(0.002, 4.5).tags())
    FromVideo(noise_m=0.002, position_error_m=4.5, filmed_on=None)
    """

    noise_m: float
    position_error_m: float | None = None
    filmed_on: datetime.date | None = None

    def tags(self) -> dict[str, str]:
        stated = asdict(self) | {"filmed_on": self.filmed_on and self.filmed_on.isoformat()}
        return {VIDEO_TAG: json.dumps(stated, default=float)}

    @classmethod
    def from_tags(cls, tags: Mapping[str, str | bytes]) -> FromVideo | None:
        if VIDEO_TAG not in tags:
            return None
        stated = json.loads(tags[VIDEO_TAG])
        day = stated["filmed_on"] and datetime.date.fromisoformat(stated["filmed_on"])
        return cls(stated["noise_m"], stated["position_error_m"], day)

    @classmethod
    def worst(cls, each: Iterable[FromVideo | None]) -> FromVideo | None:
        """Of several files that are read as one."""
        if not (some := list(filter(None, each))):
            return None
        error = max(filter(None, (one.position_error_m for one in some)), default=None)
        day = min(filter(None, (one.filmed_on for one in some)), default=None)
        return cls(max(one.noise_m for one in some), error, day)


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
    own_frame
        The frame that its files would have had by themselves, or None if it was not read from files.
    files
        The files that it was read from.
    video
        None unless it was reconstructed from video.
    others
        Reads, for each of its chunks, the remaining dimensions of its LAS files. None if they have none.
    """

    name: str
    frame: Frame
    count: int
    chunks: Callable[[], Iterator[Points]]
    surveyed_on: datetime.date | None = None
    stations: Floats = field(default_factory=lambda: np.empty((0, 3)))
    notes: tuple[str, ...] = ()
    own_frame: Frame | None = None
    files: tuple[Path, ...] = ()
    video: FromVideo | None = None
    others: Callable[[], Iterator[dict[str, NDArray[np.generic]]]] | None = None

    @classmethod
    def from_points(cls, points: Points, frame: Frame | None = None, name: str = "points") -> Scan:
        """Wrap points that are already in memory."""
        return cls(name, frame or Frame(), len(points), lambda: iter([points]))

    def read(self) -> Points:
        """All points at once."""
        return Points.join(list(self.chunks()))

    def to_open3d(self) -> open3d.t.geometry.PointCloud:
        """All points, in metres from the frame's origin, with `intensity` and `colors` where it has them."""
        require_extra("open3d", "open3d")
        try:
            import open3d
        except ImportError as error:
            remedy = "install the system library that it names"
            raise MissingExtraError(f"Open3D does not load ({error}); {remedy}") from None
        points = self.read()
        cloud = open3d.t.geometry.PointCloud(open3d.core.Tensor(points.xyz))
        if points.intensity is not None:
            cloud.point.intensity = open3d.core.Tensor(points.intensity[:, np.newaxis])
        if points.colour is not None:
            cloud.point.colors = open3d.core.Tensor(points.colour)
        return cloud

    @classmethod
    def from_open3d(
        cls,
        cloud: open3d.t.geometry.PointCloud | open3d.geometry.PointCloud,
        frame: Frame | None = None,
        name: str = "points",
    ) -> Scan:
        """Copy a tensor or legacy point cloud, whose coordinates are metres from the origin of `frame`."""
        if hasattr(cloud, "point"):
            fields = {
                key: cloud.point[key].cpu().numpy()
                for key in ("positions", "intensity", "colors")
                if key in cloud.point
            }
        else:
            fields = {"positions": np.asarray(cloud.points)}
            fields |= {"colors": np.asarray(cloud.colors)} if cloud.has_colors() else {}
        xyz = fields.get("positions", np.empty((0, 3))).astype(np.float64)
        intensity, colour = fields.get("intensity"), fields.get("colors")
        if colour is not None and colour.dtype != np.uint8:
            colour = to_bytes(colour, 1 if colour.dtype.kind == "f" else 65535)
        points = Points(xyz, None if intensity is None else intensity.ravel().astype(np.float32), colour)
        return cls.from_points(points[np.isfinite(xyz).all(axis=1)], frame, name)


def to_bytes(colour: NDArray[Any], white: float) -> NDArray[np.uint8]:
    """Colours from 0 to `white` as 8 bits."""
    if white == 65535 and colour.dtype == np.uint16:
        return (colour >> 8).astype(np.uint8)
    scaled = np.nan_to_num(colour.astype(np.float32) * (256 / (white + 1) if white > 255 else 255 / white))
    return np.clip(scaled if white > 255 else np.rint(scaled), 0, 255).astype(np.uint8)
