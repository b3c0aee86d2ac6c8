"""Running the default change method over two epochs, tile by tile through a scratch folder."""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from infra_gis.change.analysis import Analysis, analyse, cell_sizes, movement
from infra_gis.change.cells import Cells, Gaps, compare_points
from infra_gis.change.matches import PATCH, Matches
from infra_gis.change.registration import Registration, register
from infra_gis.change.stable import Region
from infra_gis.geometry.rigid import move
from infra_gis.io.las import Chunk
from infra_gis.io.spill import Box, Spill, cut_boxes
from infra_gis.jobs.epochs import Epochs, Outcome
from infra_gis.jobs.progress import Progress, tracked
from infra_gis.jobs.workers import mapped
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points, Scan
from infra_gis.model.survey import Survey

SAMPLE = 2_000_000
"""Points of each epoch that are kept in memory to register them."""

TILE = 4_000_000
"""Points of both epochs in a tile, without its margin."""

THREADS = 2
"""Tiles at a time. Each takes most of a gigabyte."""

MARK = 1000
"""Points that one point stands for when the tiles are laid out."""


@dataclass(frozen=True)
class _Plan:
    """Both epochs on disk, the matrices that put them in one place, the sizes of the cells, and the tiles."""

    spills: Sequence[Spill]
    matrices: Sequence[Floats]
    registration: Registration
    size: float
    finest: float
    boxes: list[Box]


def _spill(scan: Scan, path: Path) -> tuple[Spill, Points]:
    spill, sample, random = Spill(path), [], np.random.default_rng(0)
    progress, share = Progress(f"{scan.name}: point", scan.count), SAMPLE / max(scan.count, 1)
    for points in scan.chunks():
        spill.add(points)
        sample.append(points if share >= 1 else points[np.flatnonzero(random.random(len(points)) < share)])
        progress.show(len(spill))
    return spill, Points.join(sample)


def _plan(epochs: Epochs, scratch: Path, fit: bool) -> _Plan:
    with ThreadPoolExecutor(THREADS) as pool:
        both = pool.map(_spill, (epochs.before, epochs.after), (scratch / "before", scratch / "after"))
        spills, samples = zip(*both, strict=True)
    with epochs.named_in_errors():
        found = register(samples[0], samples[1], placed=epochs.placed, fit=fit)
    shares = [len(sample) / len(spill) for spill, sample in zip(spills, samples, strict=True)]
    (size, finest), pose = cell_sizes(list(zip(found.facets, shares, strict=True))), found.pose.matrix
    matrices = [np.linalg.inv(pose), np.eye(4)] if epochs.later_leads else [np.eye(4), pose]
    marks = [
        move(matrix, sample.xyz[:: max(1, round(MARK * share))])
        for matrix, sample, share in zip(matrices, samples, shares, strict=True)
    ]
    return _Plan(
        spills, matrices, found, size, finest, cut_boxes(np.vstack(marks), TILE / MARK, 4 * PATCH * size)
    )


def _compare_tile(
    spills: Sequence[Spill], matrices: Sequence[Floats], size: float, finest: float, tile: tuple[Box, Path]
) -> tuple[Cells, Gaps, Matches]:
    """Compare a tile with its margin, keep what lies in the tile itself, and store its later points."""
    box, path = tile
    wider = box.widened(max(PATCH * size, 0.6))
    before, after = (spill.read(wider, m) for spill, m in zip(spills, matrices, strict=True))
    found = compare_points(before, after, size, finest)
    own = np.append(box.holds(found.cells.xyz), False)
    kept = np.flatnonzero(own[found.cell_of])
    with path.open("wb") as file:
        pickle.dump((after[kept], (np.cumsum(own) - 1)[found.cell_of[kept]].astype(np.int32)), file, 5)
    gaps, matches = found.gaps, found.matches
    return found.cells[own[:-1]], gaps[box.holds(gaps.xyz)], matches[box.holds(matches.centres)]


def _compare(plan: _Plan, paths: list[Path]) -> tuple[Cells, Gaps, Matches, dict[Path, int]]:
    """Every tile's findings together, and the number of each tile's first cell."""
    work = partial(_compare_tile, plan.spills, plan.matrices, plan.size, plan.finest)
    tiles = mapped(work, zip(plan.boxes, paths, strict=True), threads=THREADS)
    cells, gaps, matches = zip(*(found for _, found in tracked(tiles, "tile", len(paths))), strict=True)
    starts = dict(zip(paths, np.cumsum([0, *map(len, cells)]).tolist(), strict=False))
    return Cells.join(cells), Gaps.join(gaps), Matches.join(matches), starts


def _chunks(result: Analysis, starts: dict[Path, int]) -> Iterator[Chunk]:
    for path, start in tracked(starts.items(), "writing tile", len(starts)):
        with path.open("rb") as file:
            points, cell = pickle.load(file)
        seen = np.flatnonzero(result.heat.numbers[start + cell] >= 0)
        points = points[seen]
        yield replace(points, xyz=move(result.correction, points.xyz)), result.heat.values(start + cell[seen])


def _removed(matrix: Floats, xyz: Floats) -> dict[str, object]:
    """The movement that registration took out: of the later scan's own coordinates against the earlier's."""
    return movement(move(np.linalg.inv(matrix), xyz) - xyz, matrix, 4)


def run_default(epochs: Epochs, scratch: Path, stable: Region | None, fit: bool) -> Outcome:
    """The outcome's points can be read for as long as ``scratch`` stands."""
    plan, frame = _plan(epochs, scratch, fit), epochs.frame
    cells, gaps, matches, starts = _compare(plan, [scratch / f"{n}.tile" for n in range(len(plan.boxes))])
    earlier, later = plan.matrices
    stations = np.vstack([move(earlier, epochs.before.stations), move(later, epochs.after.stations)])
    given = later @ np.linalg.inv(earlier)
    with epochs.named_in_errors():
        seen_from = epochs.scanners if len(epochs.scanners) else stations
        result = analyse(
            cells, gaps, matches, size=plan.size, stations=seen_from, matrix=given, stable=stable, fit=fit
        )
    registration = {
        "basis": plan.registration.basis,
        "overlap": round(plan.registration.pose.overlap, 3),
        "removed": _removed(result.correction @ given, cells.xyz[:: len(cells) // 5000 + 1]),
        "matrix": frame.in_source(np.linalg.inv(earlier) @ result.correction @ later).tolist(),
    }
    moved = [
        part | {"centre": frame.for_maps().to_source(part["centre"]).tolist()}
        for part in result.facts["moved_parts"]
    ]
    facts = {"registration": registration} | result.facts | {"moved_parts": moved}
    survey = Survey(
        frame, "default", result.distresses, result.coverage, result.looked_for, True, facts=facts
    )
    return Outcome(survey, result.heat, result.correction @ later, partial(_chunks, result, starts))
