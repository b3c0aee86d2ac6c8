"""Footage's way through the reconstruct stage: once along the drive for poses, then tile by tile."""

from __future__ import annotations

import datetime
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from infra_gis.errors import InputError
from infra_gis.io.las import write_laz
from infra_gis.io.surface_tiles import MOST_TILES, SurfaceFiles, surface_files
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.workers import mapped
from infra_gis.model.footage import Footage
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.raster import Rgb
from infra_gis.model.scan import FromVideo
from infra_gis.model.track import Track
from infra_gis.reconstruct import shutters
from infra_gis.reconstruct.drive import Album, Drive, track_drive
from infra_gis.reconstruct.georeference import georeference
from infra_gis.reconstruct.jolts import check_way
from infra_gis.reconstruct.lenses import Calibrator
from infra_gis.reconstruct.levelling import Course, end_to_end, level
from infra_gis.reconstruct.surface import Tile, build_tile
from infra_gis.reconstruct.tiles import SIDE, Key, Viewer, Visit, choose_cell, plan_tiles
from infra_gis.reconstruct.widths import even_width

THREADS = min(os.cpu_count() or 1, 4)
"""More would mostly wait for Python's lock, and each holds a tile's views."""

LEAST_MEASURED = 0.2
"""The share of the road in close view. If less of it matches, the poses are not to be trusted."""

SAMPLE = 16
"""Cells between the places from which the surface's width and its deepest hollow are taken."""

SHOWN = 2
"""Tiles to each side of the deepest hollow that the report shows."""

LOST = {"dark": "it is too dark", "blurred": "it is blurred", "unmatched": "the road could not be followed"}
"""The causes of a gap. The first explain the later."""

UNJOINED = "Without a track, the stretches are laid end to end. The distances between them mean nothing."


@dataclass(frozen=True)
class Road:
    """The stretches of a drive, in metres in ``frame``."""

    footage: Footage
    drive: Drive
    courses: list[Course]
    frame: Frame = field(default_factory=Frame)
    position_error: float | None = None
    notes: tuple[str, ...] = ()

    def plan(self) -> tuple[Viewer, dict[Key, list[Visit]]]:
        cell = choose_cell(self.courses, self.drive.album)
        return Viewer(self.drive.album, cell), plan_tiles(self.courses, self.drive.album, cell)

    def evened(self) -> Road:
        """With the paper's width correction, for which each stretch's surface is built once more."""
        courses = []
        for course in self.courses:
            viewer, plan = replace(self, courses=[course]).plan()
            cells = [
                np.argwhere(np.isfinite(tile.heights.T[::SAMPLE, ::SAMPLE])) * SAMPLE + np.multiply(key, SIDE)
                for key, tile in _tiles(viewer, plan, "Finding the width in tile")
            ]
            courses.append(even_width(course, np.vstack([np.empty((0, 2)), *cells]) * viewer.cell))
        note = "The surface was stretched sideways to one width, and sizes across the road with it."
        return replace(self, courses=courses, notes=(*self.notes, note))

    def gaps(self) -> Iterator[str]:
        ends = [0, *(view.number for course in self.courses for view in (course.views[0], course.views[-1]))]
        for start, end in zip(ends[::2], [*ends[1::2], self.drive.frames], strict=True):
            lost = [one for one in self.drive.losses if start <= one.number <= end and one.fault in LOST]
            if lost:
                first, last = min(one.since for one in lost), max(one.until for one in lost)
                span, photos = f"{first:.1f} s to {last:.1f} s", self.footage.photos
                span = f"{photos[int(first)].name} to {photos[int(last)].name}" if photos else span
                faults = {one.fault for one in lost}
                yield f"Not surveyed: {span}, where {next(LOST[one] for one in LOST if one in faults)}."


@dataclass(frozen=True)
class Surface:
    """What was written. ``tiles`` hold heights, and ``shown`` is the box about the deepest hollow."""

    cell: float
    points: int
    noise: float
    measured: float
    tiles: list[Key]
    shown: tuple[Floats, Floats, Rgb]


def follow_road(
    footage: Footage, lenses: Calibrator, height: float, track: Track | None, folder: Path
) -> Road:
    """``folder`` is for the frames that are kept."""
    shots = tracked(footage.shots(), "Following the road in frame", footage.count)
    drive = track_drive(str(footage.path), shots, lenses, Album(folder))
    courses = [level(views, height) for views in drive.stretches]
    runs = [(course.cameras, np.array([view.when for view in course.views])) for course in courses]
    if not footage.photos:
        check_way(str(footage.path), runs)
    stretch = shutters.most_stretch([view for one in courses for view in one.views], lenses.readout_doubts)
    if track is None:
        notes = (*[UNJOINED] * (len(courses) > 1), *shutters.unchecked(stretch))
        return Road(footage, drive, end_to_end(courses), notes=notes)
    placed = georeference(runs, track, camera_height=height)
    courses = [
        replace(course.moved(placement.motions()), path=course.path * placement.gain)
        for course, placement in zip(courses, placed.placements, strict=True)
        if placement
    ]
    notes = (*placed.notes, *shutters.unchecked(min(stretch, placed.facts.get("track_scale_error", stretch))))
    return Road(footage, drive, courses, placed.frame, placed.position_error_m, notes)


def _tiles(viewer: Viewer, plan: dict[Key, list[Visit]], what: str) -> Iterator[tuple[Key, Tile]]:
    built = mapped(partial(build_tile, viewer), plan.items(), threads=THREADS, ahead=THREADS)
    return ((key, tile) for (key, _), tile in tracked(built, what, len(plan)))


def write_surface(
    road: Road, cloud: Path, heights: Path, colours: Path, day: datetime.date | None
) -> Surface:
    (viewer, plan), name = road.plan(), road.footage.path
    unmatched = InputError(
        f"{name}: its frames are too blurred, dark or plain to measure the road's heights; film a dry road "
        "in daylight, more slowly and with stabilisation off, and check the lens"
    )
    if not plan:
        raise unmatched
    if np.prod(np.ptp(list(plan), axis=0) + 1.0) > MOST_TILES:
        raise InputError(f"{name}: the drive spans too much ground for one GeoTIFF; cut the video in parts")
    depths, noises, in_view = dict[Key, float](), list[tuple[float, int]](), 0
    with surface_files((heights, colours), road.frame, viewer.cell, SIDE, plan) as files:
        for key, tile in _tiles(viewer, plan, "Measuring tile"):
            known, in_view = tile.heights[np.isfinite(tile.heights)], in_view + tile.in_view
            if len(known):
                files.write(key, tile.heights, tile.rgba)
                noises.append((tile.noise, len(known)))
                low, middle = np.quantile(known[::SAMPLE], [0.01, 0.5])
                depths[key] = float(middle - low) * len(known) ** 2 / (tile.noise + viewer.cell / 10)
        if (points := sum(count for _, count in noises)) <= LEAST_MEASURED * in_view:
            raise unmatched
        each, counts = np.transpose(noises)
        noise = np.quantile(each, 0.5, weights=counts, method="inverted_cdf")
        video = FromVideo(round(float(noise), 5), road.position_error, day)
        files.state(video)
        write_laz(cloud, road.frame, ((files.points(key), {}) for key in depths), video=video)
        shown = _about(files, max(depths, key=depths.__getitem__), list(depths))
    return Surface(viewer.cell, points, video.noise_m, points / in_view, list(depths), shown)


def _about(files: SurfaceFiles, middle: Key, keys: list[Key]) -> tuple[Floats, Floats, Rgb]:
    """The lower left corner, the heights and the colours of the tiles about one."""
    near = np.array([key for key in keys if np.abs(np.subtract(key, middle)).max() <= SHOWN])
    shape = (np.ptp(near, axis=0)[::-1] + 1) * SIDE
    heights, rgba = np.full(shape, np.nan, np.float32), np.zeros((*shape, 4), np.uint8)
    for key, (x, y) in zip(near.tolist(), (near - near.min(0)) * SIDE, strict=True):
        heights[y : y + SIDE, x : x + SIDE], rgba[y : y + SIDE, x : x + SIDE] = files.read(key)
    return near.min(0) * SIDE * files.cell, heights, rgba
