"""The findings of many images on one map."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from infra_gis.defects.findings import Findings
from infra_gis.defects.scenery import SCENERY
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.raster import Raster
from infra_gis.model.survey import (
    AT_CAMERA,
    IN_IMAGE,
    KINDS,
    NOWHERE,
    ON_SURFACE,
    Component,
    Coverage,
    Distress,
)

WGS84 = CRS("EPSG:4326")

MARKER = 0.5
"""Metres: the radius of the disc about a camera that stands for its photo in a layer of polygons."""

ROUND_TRIP = 0.001
"""Metres by which a point may move on its way to a file and back. More means it is beyond the CRS's reach."""

NOTES = {
    AT_CAMERA: "Its place is the camera's position, not its own.",
    IN_IMAGE: "Its coordinates are the pixels of its image, which has no position.",
    NOWHERE: "Its image has no position on this map, so it has no geometry.",
}


def common_frame(rasters: Sequence[Raster]) -> Frame:
    """That of the first raster with a CRS, or else degrees about the first camera, or else none."""
    frames = [raster.frame for raster in rasters]
    if mapped := [frame for frame in frames if frame and frame.crs]:
        return mapped[0]
    if cameras := [raster.camera for raster in rasters if raster.camera]:
        return Frame(WGS84, origin=(*cameras[0], 0.0), curved=True)
    return frames[0] if frames[0] and len(set(frames)) == 1 else Frame()


@lru_cache(16)
def _transformer(source: CRS, target: CRS) -> Transformer | None:
    """Ignoring an unknown shift between datums would be off by up to hundreds of metres."""
    alike = (
        source.ellipsoid
        and target.ellipsoid
        and source.ellipsoid.semi_major_metre == target.ellipsoid.semi_major_metre
    )
    try:
        return Transformer.from_crs(source, target, always_xy=True, allow_ballpark=bool(alike))
    except ProjError:
        return None


@dataclass(frozen=True)
class Placer:
    """Takes what an image showed into a survey's frame. ``placed`` says how."""

    raster: Raster
    frame: Frame
    source: str
    placed: str

    @classmethod
    def of(cls, raster: Raster, frame: Frame, source: str) -> Placer:
        if frame.crs is None:
            return cls(raster, frame, source, ON_SURFACE if raster.transform else IN_IMAGE)
        placer = cls(raster, frame, source, AT_CAMERA if raster.camera else ON_SURFACE)
        points = placer._points(
            np.array([[0, 0], [raster.width / 2, raster.height / 2], [raster.width, raster.height]])
        )
        if (
            np.isfinite(points).all()
            and (np.abs(frame.from_source(frame.to_source(points)) - points) < ROUND_TRIP).all()
        ):
            return placer
        return replace(placer, placed=NOWHERE)

    def _points(self, pixels: Floats) -> Floats:
        raster, target = self.raster, self.frame.crs
        crs, xy = raster.frame and raster.frame.crs, raster.to_source(pixels)
        if self.placed == AT_CAMERA:
            crs, xy = WGS84, np.full(pixels.shape, raster.camera)
        if target and crs is not target:
            move = _transformer(crs, target) if crs else None
            xy = np.column_stack(move.transform(*xy.T)) if move else np.full(xy.shape, np.inf)
        return self.frame.from_source(xy)

    def _shape(self, shape: shapely.Geometry, *, polygon: bool = False) -> shapely.Geometry:
        if self.placed == NOWHERE:
            return shapely.MultiPolygon() if shape.area else shapely.MultiLineString()
        if self.placed == AT_CAMERA:
            camera = shapely.Point(self._points(np.zeros((2, 2)))[0])
            return camera.buffer(MARKER, quad_segs=4) if polygon else camera
        return shapely.transform(shape, self._points)

    def _note(self, *notes: str | None) -> str | None:
        return " ".join(filter(None, [*notes, NOTES.get(self.placed)])) or None

    def distresses(self, findings: Findings) -> list[Distress]:
        return [
            replace(
                each,
                geometry=self._shape(each.geometry),
                source=self.source,
                placed=self.placed,
                note=self._note(each.note),
            )
            for each in findings.found
            if each.kind in KINDS
        ]

    def components(self, findings: Findings) -> list[Component]:
        return [
            Component(
                each.kind,
                self._shape(each.geometry, polygon=True),
                each.confidence,
                source=self.source,
                note=self._note(),
                placed=self.placed,
            )
            for each in findings.found
            if each.kind not in KINDS
        ]

    def coverage(
        self, findings: Findings, looked_for: tuple[str, ...] | None, note: str | None
    ) -> list[Coverage]:
        """The surface that was seen, and the rest of the image."""
        rows = []
        for surveyed, shape, reason in (
            (True, findings.seen, note),
            (False, findings.unseen, "The image has no data here."),
            (False, findings.scenery, f"The image shows {SCENERY} here."),
        ):
            if not shape.is_empty:
                area = shapely.transform(shape, self.raster.to_metres).area if self.raster.frame else np.nan
                text = self._note(note if findings.seen.is_empty else reason)
                known = area if np.isfinite(area) else None
                place = self._shape(shape, polygon=True)
                rows.append(
                    Coverage(
                        place,
                        surveyed,
                        known,
                        self.source,
                        text,
                        self.placed,
                        looked_for if surveyed else None,
                    )
                )
        return rows
