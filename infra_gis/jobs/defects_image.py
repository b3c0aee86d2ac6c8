"""Surveying one image, tile by tile."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import shapely

from infra_gis.defects.findings import Findings, gather, nothing_seen
from infra_gis.defects.plan import CRACK, Plan
from infra_gis.defects.tiles import Sighting, examine
from infra_gis.defects.traces import Stroke, wide_strokes
from infra_gis.inference.photos import PhotoModel
from infra_gis.io.image_files import ImageFile
from infra_gis.io.raster_tiles import Tiling, without_collar
from infra_gis.io.raster_writer import mask_files
from infra_gis.jobs.progress import tracked
from infra_gis.model.raster import Raster, Tile
from infra_gis.model.survey import KINDS, Distress
from infra_gis.report.defects import Overlay


@dataclass(frozen=True)
class Shot:
    """An image that is ready to be surveyed."""

    file: ImageFile
    raster: Raster
    plan: Plan

    @property
    def overlay(self) -> str:
        return f"overlays/{self.file.stem}.jpg"

    @property
    def masks(self) -> dict[str, str]:
        """The file for each kind."""
        return {kind: f"masks/{self.file.stem}.{kind}.png" for kind in self.plan.looked_for}


@dataclass(frozen=True)
class Surveyed:
    """An image and what it showed. Its distresses have the IDs from ``first_id`` on."""

    shot: Shot
    findings: Findings
    first_id: int

    @property
    def distresses(self) -> list[Distress]:
        return [each for each in self.findings.found if each.kind in KINDS]

    @property
    def looked_for(self) -> tuple[str, ...]:
        return () if self.findings.seen.is_empty else self.shot.plan.looked_for

    @property
    def reason(self) -> str | None:
        """Why some kinds, or all, were not looked for."""
        plan = self.shot.plan
        return "it holds nothing but nodata" if plan.looked_for and not self.looked_for else plan.reason


def survey_image(shot: Shot, model: PhotoModel, masks: Path | None) -> tuple[Findings, Overlay | None]:
    """Find areas and wide cracks in a shrunk view, then cracks at full size. Masks go under ``masks``."""
    raster, plan = shot.raster, shot.plan
    if not plan.looked_for:
        return nothing_seen(raster), None
    overlay, sightings, wide = Overlay(raster.whole), list[Sighting](), list[Stroke]()
    with ExitStack() as stack:
        read = stack.enter_context(raster.open())
        paths = {kind: masks / name for kind, name in shot.masks.items()} if masks else {}
        writer = stack.enter_context(mask_files(raster, paths)) if paths else None

        def tiles(step: int) -> Iterator[Tile]:
            tiling = Tiling(raster.whole, step, model.margin, model.stride)
            cut = tiling.tiles(without_collar(read) if raster.transform else read)
            return tracked(cut, f"{shot.file.name}: {'tile' if step == 1 else 'shrunk tile'}", len(tiling))

        for tile in tiles(plan.step) if plan.step > 1 else ():
            sighting, _ = examine(tile, model, plan.looked_for)
            sightings.append(Sighting(shapely.MultiPolygon(), sighting.pieces))
            wide += wide_strokes(sighting.trace, plan.step)
        for tile in tiles(1):
            sighting, cracks = examine(tile, model, plan.at_full_size, wide)
            sightings.append(sighting)
            overlay.add(tile)
            if writer and CRACK in paths:
                writer.write(CRACK, tile.core, cracks)
        findings = gather(raster, plan, sightings)
        if writer:
            for kind in paths.keys() - {CRACK}:
                writer.draw(kind, [each.geometry for each in findings.found if each.kind == kind])
    return findings, overlay
