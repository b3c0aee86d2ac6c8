"""Surveying one image, tile by tile."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.defects.findings import Findings, gather, nothing_seen
from infra_gis.defects.plan import CRACK, NETWORK, Plan
from infra_gis.defects.scenery import SCENERY, scenery_outline
from infra_gis.defects.tiles import Sighting, examine
from infra_gis.defects.traces import Stroke, wide_strokes
from infra_gis.inference.photos import PhotoModel
from infra_gis.io.image_files import ImageFile
from infra_gis.io.raster_tiles import SIDE, Tiling, without_collar
from infra_gis.io.raster_writer import MaskWriter, mask_files
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.workers import mapped
from infra_gis.model.raster import Mask, Raster, Reader, Rgb, Tile
from infra_gis.model.survey import KINDS, Distress
from infra_gis.report.defects import Overlay

AT_ONCE = 2
"""Tiles in work. One is measured, and the next is read, while another goes through the network."""

CRACK_MARGIN = 64
"""Pixels of context where only cracks are looked for. They need less than areas, and it saves an eighth."""

Seen = tuple[Sighting, Mask]


@dataclass(frozen=True)
class Shot:
    """An image that is ready to be surveyed. Unless ``everywhere``, its scenery is left out."""

    file: ImageFile
    raster: Raster
    plan: Plan
    everywhere: bool = True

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
    def is_blank(self) -> bool:
        return bool(self.shot.plan.looked_for) and not self.looked_for

    @property
    def reason(self) -> str | None:
        """Why some kinds, or all, were not looked for."""
        if self.findings.scenery and not self.looked_for:
            return f"it shows only {SCENERY}; go closer, or add --everywhere"
        return "it is blank, or holds nothing but nodata" if self.is_blank else self.shot.plan.reason


class _InTurn:
    """A model that runs for one thread at a time, which bounds its memory. It uses every core itself."""

    def __init__(self, model: PhotoModel):
        self.kinds, self._model, self._turn = model.kinds, model, threading.Lock()

    def predict(self, rgb: Rgb, *, whole: bool = False) -> NDArray[np.float32]:
        with self._turn:
            return self._model.predict(rgb, whole=whole)

    def __reduce__(self) -> tuple[Any, ...]:
        """On a cluster's worker a model has one core, so there is no turn to take."""
        return self._model.__reduce__()


def _finish_masks(writer: MaskWriter, kinds: Iterable[str], found: list[Distress]) -> None:
    """So that a mask holds what the layers hold, and no speck that was too small to count."""
    for kind in kinds:
        if kind == CRACK:
            writer.keep(kind, [each.geometry for each in found if each.kind in (CRACK, NETWORK)])
        else:
            writer.draw(kind, [each.geometry for each in found if each.kind == kind])


def _scenery(shot: Shot, read: Reader, model: PhotoModel) -> shapely.Geometry | None:
    whole = shot.raster.whole
    (view,) = Tiling(whole, max(shot.plan.step, -(-max(whole.shape) // SIDE)), 0, 1).tiles(read)
    chances = model.scenery(view.rgb)
    return None if chances is None else scenery_outline(chances, whole)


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

        def look(step: int, kinds: tuple[str, ...]) -> Iterator[tuple[Tile, Seen]]:
            margin = min(model.margin, CRACK_MARGIN) if kinds == (CRACK,) else model.margin
            tiling = Tiling(raster.whole, step, margin, model.stride)
            tiles = tiling.tiles(without_collar(read) if raster.transform else read)
            work = partial(examine, model=_InTurn(model), kinds=kinds, wide=tuple(wide))
            seen = mapped(work, tiles, threads=AT_ONCE, ahead=AT_ONCE)
            return tracked(seen, f"{shot.file.name}: {'tile' if step == 1 else 'shrunk tile'}", len(tiling))

        scenery = None if shot.everywhere else _scenery(shot, read, model)
        for _, (sighting, _) in look(plan.step, plan.looked_for) if plan.step > 1 else ():
            sightings.append(Sighting(shapely.MultiPolygon(), sighting.pieces))
            wide += wide_strokes(sighting.trace, plan.step)
        for tile, (sighting, cracks) in look(1, plan.at_full_size):
            sightings.append(sighting)
            overlay.add(tile)
            if writer and CRACK in paths:
                writer.write(CRACK, tile.core, cracks)
        findings = gather(raster, plan, sightings, scenery)
        if writer:
            _finish_masks(writer, paths, findings.found)
    return findings, overlay
