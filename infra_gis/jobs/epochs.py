"""Two epochs in one frame, and the part of them that a user says stayed put."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial import KDTree

from infra_gis.change.stable import Region
from infra_gis.errors import UsageError
from infra_gis.geometry.voxels import voxelise
from infra_gis.io.scans import READERS, Paths, read_scan
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.scan import Scan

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
    """

    crs: str | None = None
    unit: str | None = None
    height_offset: float | None = None
    scanners: Sequence[str | Sequence[float]] = ()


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

    @property
    def name(self) -> str:
        return f"{self.before.name} and {self.after.name}"


def _on_a_map(scan: Scan) -> bool:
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
            return read_scan(
                source, crs=placement.crs, unit=placement.unit, frame=frame, height_offset=offset
            )
        if frame is not None and source.frame != frame:
            raise UsageError(f"{source.name}: is in another frame; pass the other scan's frame to read_scan")
        return source

    scanners = np.reshape([_place(typed) for typed in placement.scanners], (-1, 3))
    earlier = read(before)
    later = read(after, earlier.frame, placement.height_offset)
    mapped = _on_a_map(earlier), _on_a_map(later)
    if later.own_frame and ((later.own_frame.crs and not earlier.frame.crs) or mapped == (False, True)):
        later = read(after)
        earlier = read(before, later.frame, placement.height_offset and -placement.height_offset)
    return Epochs(earlier, later, all(mapped), mapped == (False, True), earlier.frame.from_source(scanners))


def read_stable(path: Path, frame: Frame, placement: Placement) -> Region:
    """From polygons in plan, or from a scan that was cut out of the earlier epoch."""
    if path.suffix.lower() in READERS.keys() - {".json"}:
        chunks = read_scan(path, crs=placement.crs, unit=placement.unit, frame=frame).chunks()
        tree = KDTree(np.vstack([points.xyz[voxelise(points.xyz, BESIDE / 2)[1]] for points in chunks]))
        return lambda xyz: np.isfinite(tree.query(xyz, distance_upper_bound=BESIDE)[0])
    from infra_gis.io.regions import read_region

    plan = read_region(path, frame)
    return lambda xyz: shapely.contains_xy(plan, xyz[:, 0], xyz[:, 1])
