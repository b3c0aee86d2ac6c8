"""Two epochs in one frame: what a change method takes, and what it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial import KDTree

from infra_gis.change.stable import Region
from infra_gis.errors import InputError, UsageError
from infra_gis.geometry.voxels import voxelise
from infra_gis.io.folders import Paths
from infra_gis.io.las import Chunk
from infra_gis.io.scans import READERS, read_scan
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.heat import Heat
from infra_gis.model.scan import Scan
from infra_gis.model.survey import Survey

ON_A_MAP = 10_000.0
"""Units from the origin, beyond which coordinates are a map's and not a scanner's own."""

BESIDE = 0.1
"""Metres from a scan of the stable part within which the surface is that part."""


@dataclass(frozen=True, kw_only=True)
class Placement:
    """What the files do not say about where their points are.

    Attributes
    ----------
    crs, unit
        Of files that state none.
    height_offset
        Metres to add to the later epoch's heights to bring them into the earlier's height system.
    scanners
        Places in the air from which the surface was seen, in the coordinates of the results.
    earlier
        The ``crs`` and ``unit`` of the earlier epoch, where they are not those of the later.
    """

    crs: str | None = None
    unit: str | None = None
    height_offset: float | None = None
    scanners: Sequence[str | Sequence[float]] = ()
    earlier: Placement | None = None


@dataclass(frozen=True)
class Epochs:
    """``placed``: both lie on a map. ``later_leads``: only the later does, so the earlier is moved to it."""

    before: Scan
    after: Scan
    placed: bool
    later_leads: bool
    scanners: Floats

    @property
    def frame(self) -> Frame:
        return self.before.frame

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """A stage knows no file, so its errors get their names here."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.before.name} and {self.after.name}: {error}") from None


@dataclass(frozen=True)
class Outcome:
    """What a method makes of them. ``chunks`` gives the analysed later points, moved by ``matrix``."""

    survey: Survey
    heat: Heat
    matrix: Floats
    chunks: Callable[[], Iterator[Chunk]]


def on_a_map(scan: Scan) -> bool:
    own = scan.own_frame or scan.frame
    return own.crs is not None or float(np.hypot(*own.origin[:2])) > ON_A_MAP


def _place(typed: str | Sequence[float]) -> Floats:
    try:
        place = np.array(typed.strip("[]() ").split(",") if isinstance(typed, str) else typed, float)
    except ValueError:
        place = np.empty(0)
    if place.shape != (3,) or not np.isfinite(place).all():
        raise UsageError(f"--scanner {typed}: give X,Y,Z of a place from which the surface can be seen")
    return place


def open_epochs(before: Paths | Scan, after: Paths | Scan, placement: Placement) -> Epochs:
    """Both in the earlier's frame, or in the later's if only that one has a CRS."""

    def read(source: Paths | Scan, frame: Frame | None = None, offset: float | None = None) -> Scan:
        if not isinstance(source, Scan):
            own = placement.earlier if placement.earlier and source is before else placement
            return read_scan(source, crs=own.crs, unit=own.unit, frame=frame, height_offset=offset)
        if frame is not None and source.frame != frame:
            raise UsageError(f"{source.name}: is in another frame; pass the other scan's frame to read_scan")
        return source

    scanners = np.reshape([_place(typed) for typed in placement.scanners], (-1, 3))
    earlier = read(before)
    later = read(after, earlier.frame, placement.height_offset)
    mapped = on_a_map(earlier), on_a_map(later)
    if later.own_frame and ((later.own_frame.crs and not earlier.frame.crs) or mapped == (False, True)):
        later = read(after)
        earlier = read(before, later.frame, placement.height_offset and -placement.height_offset)
    scanners = earlier.frame.from_source(scanners)
    if earlier.own_frame and not (np.linalg.norm(scanners, axis=1) < ON_A_MAP).all():
        raise UsageError("--scanner lies over 10 km from the scans; give it in the scans' own coordinates")
    return Epochs(earlier, later, all(mapped), mapped == (False, True), scanners)


def read_stable(path: Path, frame: Frame, placement: Placement) -> Region:
    """From polygons in plan, or from a scan that was cut out of the earlier epoch."""
    if path.suffix.lower() in READERS.keys() - {".json"}:
        own = placement.earlier or placement
        chunks = read_scan(path, crs=own.crs, unit=own.unit, frame=frame).chunks()
        tree = KDTree(np.vstack([points.xyz[voxelise(points.xyz, BESIDE / 2)[1]] for points in chunks]))
        return lambda xyz: np.isfinite(tree.query(xyz, distance_upper_bound=BESIDE)[0])
    from infra_gis.io.regions import read_region

    plan = read_region(path, frame)
    return lambda xyz: shapely.contains_xy(plan, xyz[:, 0], xyz[:, 1])
