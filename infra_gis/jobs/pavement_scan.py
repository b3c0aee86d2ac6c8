"""A scan's way through the pavement stage, tile by tile, to cracks and potholes that are not yet graded."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from infra_gis.errors import InputError
from infra_gis.geometry.rigid import move
from infra_gis.io.buckets import MOST_POINTS, SIDE, Buckets
from infra_gis.io.las import Chunk
from infra_gis.io.scan_crs import NO_UNIT
from infra_gis.jobs.epochs import on_a_map
from infra_gis.jobs.progress import Progress, tracked
from infra_gis.jobs.workers import mapped
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points, Scan
from infra_gis.model.survey import Component, Coverage, Distress, Survey
from infra_gis.pavement import extent, findings, level, road_map
from infra_gis.pavement.creases import CrackModel
from infra_gis.pavement.grids import Window
from infra_gis.pavement.ground import Ground, point_spacing, read_ground
from infra_gis.pavement.heights import Heights

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 4)
"""More would mostly wait for Python's lock, and each holds a tile."""

SAMPLE = 60_000
"""Points from which the way up is found."""

TILE_POINTS = 1_000_000
"""About the most in a tile, unless it is a single square of the scratch file."""

PATCHES = 40
"""Places at which the spacing of the points is measured."""

FEWEST = 100
"""Points. Fewer show no surface."""

SPARSEST = 1.0
"""Metres between points. A sparser scan with no CRS is in millimetres, and would be kilometres wide."""

SPARSEST_ON_A_MAP = 10.0
"""Metres between points, which is wider than a road. Airborne scans are far denser."""

SCATTERED = 9
"""Points in a square of the scratch file. With no more anywhere, a scan shows nothing if it is in metres."""

LEAST_ROAD = 0.03
"""Square metres: a small pothole with its rim."""

IF_UPSIDE_DOWN = "This close-up shows no pothole. If its z axis points into the road, give --up=-z."

INTACT, CRACK, POTHOLE = range(3)


@dataclass(frozen=True)
class Found:
    """What a method found on a road, and for ``CRACK`` and ``POTHOLE`` the numbers of their points."""

    method: str
    distresses: list[Distress]
    covers: list[Component]
    coverage: list[Coverage]
    flagged: dict[int, np.ndarray]


Finder = Callable[[Buckets, road_map.RoadMap], Found]
"""A method in place of the default one."""


@dataclass(frozen=True)
class ScanSurvey:
    """What a scan showed, in the frame that ``matrix`` levels it into.

    Attributes
    ----------
    flagged
        For ``CRACK`` and ``POTHOLE``, the sorted numbers of their points in the order of the scan.
    others
        As a Scan's.
    """

    points: Buckets
    survey: Survey
    heights: Heights
    matrix: Floats | None
    flagged: dict[int, np.ndarray]
    notes: tuple[str, ...] = ()
    others: Callable[[], Iterator[dict[str, np.ndarray]]] | None = None

    def labelled(self) -> Iterator[Chunk]:
        """Every point, in the scan's order and frame, with its ``label``. It reads the scratch folder."""
        start, others = 0, _ahead(self.others()) if self.others else itertools.repeat({})
        for points in _ahead(self.points.chunks()):
            labels = np.full(len(points), INTACT, np.uint8)
            for label, numbers in self.flagged.items():
                first, last = np.searchsorted(numbers, [start, start + len(points)])
                labels[numbers[first:last] - start] = label
            start += len(points)
            if self.matrix is not None:
                points = replace(points, xyz=move(self.matrix.T, points.xyz))
            yield points, next(others) | {"label": labels}


def _ahead(chunks: Iterator[T]) -> Iterator[T]:
    """Read the next chunk while the last is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, chunks, None)
        while (points := coming.result()) is not None:
            coming = pool.submit(next, chunks, None)
            yield points


def _each(work: Callable[[T], R], items: Sequence[T], what: str) -> Iterator[tuple[T, R]]:
    return tracked(mapped(work, items, threads=THREADS), what, len(items))


def _find_up(scan: Scan, first: Points) -> Floats:
    """A level start settles it. Otherwise the start may be a wall, and the whole scan is asked."""
    up = level.find_up(first.xyz[:: len(first) // SAMPLE + 1] + _origin(scan), scan.stations + _origin(scan))
    if up[2] == 1 or len(first) >= scan.count:
        return up
    sample = np.concatenate([points.xyz[:: scan.count // SAMPLE + 1].copy() for points in scan.chunks()])
    return level.find_up(sample + _origin(scan), scan.stations + _origin(scan))


def _origin(scan: Scan) -> Floats:
    return -scan.frame.from_source(np.zeros(3))


def spill_scan(scan: Scan, path: Path, up: Floats | None) -> tuple[Buckets, Floats | None]:
    """The points in a scratch file, and the matrix that levelled them if one had to."""
    if scan.count > MOST_POINTS:
        raise InputError(f"{scan.name}: it has over {MOST_POINTS:,} points; give one road at a time")
    chunks, buckets, progress = _ahead(scan.chunks()), Buckets(path), Progress("Reading points", scan.count)
    start: list[Points] = []
    for points in chunks:
        start.append(points)
        if sum(map(len, start)) >= min(TILE_POINTS, scan.count):
            break
    if sum(map(len, start)) < FEWEST:
        raise InputError(
            f"{scan.name}: it has fewer than {FEWEST} points, which show no road; give a denser scan"
        )
    if up is None and (scan.own_frame or scan.frame).crs is None:
        up = _find_up(scan, Points.join(start))
        up = None if on_a_map(scan) and up[2] < level.UPRIGHT else up
    matrix = None if up is None or up[2] == 1 else level.levelling(up)
    for points in itertools.chain(start, chunks):
        buckets.add(points if matrix is None else replace(points, xyz=move(matrix, points.xyz)))
        progress.show(len(buckets))
    return buckets, matrix


def _ground_in(buckets: Buckets, step: int, tile: Window) -> tuple:
    return read_ground(buckets.read(tile.low, tile.high)[0], tile, step)


def _read_ground(buckets: Buckets, scan: Scan) -> Ground:
    squares, counts = buckets.squares()
    sparsest = SPARSEST if scan.frame.crs is None else SPARSEST_ON_A_MAP
    if counts.max() <= SCATTERED and any(NO_UNIT in note for note in scan.notes):
        sparsest = 0.0
    if np.median(counts) == 1 and (apart := point_spacing([squares[:SAMPLE] * SIDE])) > sparsest:
        fault = f"its points are {apart:.1f} m apart, which shows no road"
        raise InputError(f"{scan.name}: {fault}; give --unit if it is not in metres, or a denser scan")
    filled = squares[counts >= 0.1 * np.median(counts.repeat(1 + counts * PATCHES // counts.sum()))]
    chosen = filled[np.random.default_rng(0).permutation(len(filled))[:PATCHES]]
    reach = SIDE * (np.median(counts) < FEWEST)
    patches = (buckets.read(at * SIDE - reach, (at + 1) * SIDE + reach)[0].xyz[:, :2] for at in chosen)
    ground = Ground.for_spacing(point_spacing(patches))
    side = 2 * int(
        np.clip(np.sqrt(TILE_POINTS / np.quantile(counts, 0.9)) / 2, 1, 16 * ground.heights.cell / 0.02)
    )
    corners = np.unique(squares // side, axis=0) * side * SIDE
    tiles = [Window.about(corner, corner + side * SIDE, ground.heights.cell) for corner in corners]
    for tile, images in _each(partial(_ground_in, buckets, ground.step), tiles, "Finding the ground in tile"):
        ground.put(tile, images)
    return ground


def _find_road(buckets: Buckets, scan: Scan) -> tuple[road_map.RoadMap, float]:
    ground = _read_ground(buckets, scan)
    districts = road_map.squares(ground.coarse, road_map.DISTRICT)
    road = road_map.map_road(ground, _each(partial(extent.find_road, ground), districts, "Finding the road"))
    if not road.heights.blocks or road.area < LEAST_ROAD:
        raise InputError(f"{scan.name}: it shows no smooth, wide surface like a road; check --unit and --up")
    point_noise, cell_noise = road_map.noise_of(ground, road)
    heights = replace(road.heights, noise=scan.video.noise_m if scan.video else cell_noise)
    return replace(road, heights=heights, filmed=scan.video is not None), point_noise


def find_by_default(buckets: Buckets, road: road_map.RoadMap, model: CrackModel | None) -> Found:
    tiles = road_map.squares(road.heights, findings.HOLLOW_BLOCKS)
    found = _each(partial(findings.potholes_in, road=road, read=buckets.read), tiles, "Potholes in tile")
    potholes = findings.distinct([pothole for _, some in found for pothole in some])
    pixel, tiles = findings.crack_tiles(road)
    holes = findings.Holes(potholes)
    work = partial(findings.creases_in, pixel=pixel, road=road, read=buckets.read, holes=holes, model=model)
    seen = _each(work, tiles, "Cracks in tile")
    cracks, covers, in_cracks = findings.join_cracks([tile for _, tile in seen if tile], road, pixel)
    potholes, covers = findings.apart_from_covers(potholes, covers)
    in_potholes = np.concatenate([np.empty(0, np.uint32), *(pothole.numbers for pothole in potholes)])
    distresses = [*(pothole.distress for pothole in potholes), *cracks]
    flagged = {CRACK: in_cracks, POTHOLE: in_potholes}
    return Found("default", distresses, covers, road_map.coverage(road), flagged)


def survey_scan(
    scan: Scan,
    scratch: Path,
    *,
    model: CrackModel | None = None,
    up: Floats | None = None,
    find: Finder | None = None,
) -> ScanSurvey:
    """Find and measure a scan's cracks and potholes. ``scratch`` is a folder with room for its points."""
    buckets, matrix = spill_scan(scan, scratch / "points", up)
    road, noise = _find_road(buckets, scan)
    found = find(buckets, road) if find else find_by_default(buckets, road, model)
    facts: dict[str, object] = {"points": len(buckets), "spacing_m": road.usual_spacing(), "noise_m": noise}
    if scan.video:
        facts |= {"from_video": True, "noise_m": max(noise, scan.video.noise_m)}
        facts |= {"not_looked_for": road.hidden} if road.hidden else {}
        facts |= {"position_error_m": scan.video.position_error_m} if scan.video.position_error_m else {}
    survey = Survey(
        scan.frame,
        found.method,
        found.distresses,
        found.coverage,
        [kind for kind in road_map.LIMITS if any(kind in (part.looked_for or ()) for part in found.coverage)],
        surveyed_on=scan.surveyed_on,
        facts=facts,
        components=found.covers,
    )
    flagged = {label: np.sort(numbers).astype(np.int64) for label, numbers in found.flagged.items()}
    potholes = [distress for distress in found.distresses if distress.kind == "pothole"]
    unsure = road.close_up and not potholes and up is None and not on_a_map(scan)
    return ScanSurvey(buckets, survey, road.heights, matrix, flagged, (IF_UPSIDE_DOWN,) * unsure, scan.others)
