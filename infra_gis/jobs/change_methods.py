"""Running either method over two epochs. The default one goes tile by tile, through a scratch folder."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from infra_gis.change.analysis import analyse, cell_size
from infra_gis.change.cells import Cells, Gaps, compare_points
from infra_gis.change.matches import PATCH, Matches
from infra_gis.change.registration import register
from infra_gis.change.stable import Region
from infra_gis.errors import InputError
from infra_gis.geometry.rigid import move, turn_degrees
from infra_gis.io.las import Chunk
from infra_gis.io.spill import Box, Spill, cut_boxes
from infra_gis.jobs.epochs import Epochs
from infra_gis.jobs.extras import require_extra
from infra_gis.jobs.progress import Progress, tracked
from infra_gis.model.frame import Floats
from infra_gis.model.heat import Heat
from infra_gis.model.scan import Points, Scan
from infra_gis.model.survey import Survey

SAMPLE = 2_000_000
"""Points of each epoch that are kept in memory to register them."""

TILE = 5_000_000
"""Points of both epochs in a tile, without its margin."""


@dataclass(frozen=True)
class Outcome:
    """A method's survey, what to draw of it, and the later epoch's analysed points with their values."""

    survey: Survey
    heat: Heat
    chunks: Callable[[], Iterator[Chunk]]


def _spill(scan: Scan, path: Path) -> tuple[Spill, Points]:
    spill, sample, random = Spill(path), [], np.random.default_rng(0)
    progress, share = Progress(f"{scan.name}: point", scan.count), SAMPLE / max(scan.count, 1)
    for points in scan.chunks():
        spill.add(points)
        sample.append(points if share >= 1 else points[np.flatnonzero(random.random(len(points)) < share)])
        progress.show(len(spill))
    if not len(spill):
        raise InputError(f"{scan.name}: it holds no valid points; export the scan again")
    return spill, Points.join(sample)


def _compare_tile(
    spills: list[Spill], matrices: list[Floats], box: Box, size: float, path: Path
) -> tuple[Cells, Gaps, Matches] | None:
    """Compare a tile with its margin, keep what lies in the tile itself, and store its later points."""
    wider = box.widened(max(PATCH * size, 0.6))
    before, after = (spill.read(wider, matrix) for spill, matrix in zip(spills, matrices, strict=True))
    if not len(before) + len(after):
        return None
    found = compare_points(before, after, size)
    own = np.append(box.holds(found.cells.xyz), False)
    kept = np.flatnonzero(own[found.cell_of])
    with path.open("wb") as file:
        pickle.dump((after[kept], (np.cumsum(own) - 1)[found.cell_of[kept]].astype(np.int32)), file)
    return (
        found.cells[own[:-1]],
        found.gaps[box.holds(found.gaps.xyz)],
        found.matches[box.holds(found.matches.centres)],
    )


def _removed(matrix: Floats, xyz: Floats) -> dict[str, object]:
    """The movement that registration took out: of the later scan's own coordinates against the earlier's."""
    shifts = move(np.linalg.inv(matrix), xyz) - xyz
    return {
        "shift_m": shifts.mean(0).round(4).tolist(),
        "greatest_m": round(float(np.linalg.norm(shifts, axis=1).max()), 4),
        "turn_deg": round(turn_degrees(matrix), 4),
    }


def run_default(epochs: Epochs, scratch: Path, stable: Region | None, fit: bool) -> Outcome:
    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(_spill, (epochs.before, epochs.after), (scratch / "before", scratch / "after")))
    spills, samples = [spill for spill, _ in both], [sample for _, sample in both]
    shares = [len(sample) / len(spill) for spill, sample in both]
    try:
        found = register(*samples, placed=epochs.placed, fit=fit)
        size, pose = cell_size(list(zip(found.facets, shares, strict=True))), found.pose.matrix
        matrices = [np.linalg.inv(pose), np.eye(4)] if epochs.later_leads else [np.eye(4), pose]
        steps = [max(1, round(1000 * share)) for share in shares]
        marks = np.vstack(
            [move(m, each.xyz[::step]) for m, each, step in zip(matrices, samples, steps, strict=True)]
        )
        boxes = cut_boxes(marks, TILE / 1000, 4 * PATCH * size)
        del both, samples
        tiles = {
            path: tile
            for number, box in enumerate(tracked(boxes, "tile", len(boxes)))
            if (tile := _compare_tile(spills, matrices, box, size, path := scratch / f"{number}.tile"))
        }
        starts = dict(zip(tiles, np.cumsum([0, *(len(tile[0]) for tile in tiles.values())]), strict=False))
        cells, gaps, matches = (parts[0].join(parts) for parts in zip(*tiles.values(), strict=True))
        del tiles
        stations = [
            move(m, scan.stations) for m, scan in zip(matrices, (epochs.before, epochs.after), strict=True)
        ]
        given = matrices[1] @ np.linalg.inv(matrices[0])
        seen_from = epochs.scanners if len(epochs.scanners) else np.vstack(stations)
        result = analyse(
            cells, gaps, matches, size=size, stations=seen_from, matrix=given, stable=stable, fit=fit
        )
    except InputError as error:
        raise InputError(f"{epochs.name}: {error}") from None
    whole = result.correction @ given
    registration = {
        "basis": found.basis,
        "overlap": round(found.pose.overlap, 3),
        "removed": _removed(whole, cells.xyz[:: len(cells) // 5000 + 1]),
        "matrix": epochs.frame.in_source(
            np.linalg.inv(matrices[0]) @ result.correction @ matrices[1]
        ).tolist(),
    }
    for part in result.facts["moved_parts"]:
        part["centre"] = epochs.frame.for_maps().to_source(part["centre"]).tolist()

    def chunks() -> Iterator[Chunk]:
        for path, start in tracked(starts.items(), "writing tile", len(starts)):
            with path.open("rb") as file:
                points, cell = pickle.load(file)
            seen = np.flatnonzero(result.heat.numbers[start + cell] >= 0)
            points = points[seen]
            yield (
                replace(points, xyz=move(result.correction, points.xyz)),
                result.heat.values(start + cell[seen]),
            )

    facts = {"registration": registration} | result.facts
    survey = Survey(
        epochs.frame, "default", result.distresses, result.coverage, result.looked_for, True, facts=facts
    )
    return Outcome(survey, result.heat, chunks)


def run_paper(epochs: Epochs, feature: str, threshold: float) -> Outcome:
    from infra_gis.change import paper
    from infra_gis.change.anomalies import survey_anomalies

    image_features = None
    for scan in (epochs.before, epochs.after):
        paper.check_point_count(scan.count, scan.name)
    if feature == "cpmf":
        require_extra("paper", "torch", "timm")
        from infra_gis.learn.cpmf import load_image_features

        image_features = load_image_features()
    before, after = epochs.before.read(), epochs.after.read()
    try:
        # The method registers nothing, but it would map every point of another place as an anomaly.
        register(before, after, placed=epochs.placed, fit=False)
        found = paper.score_anomalies(before, after, feature=feature, image_features=image_features)
    except InputError as error:
        raise InputError(f"{epochs.name}: {error}".replace("--no-register", "--method paper")) from None
    survey, heat = survey_anomalies(epochs.frame, found, threshold)
    facts = {"feature": feature, "threshold": threshold}
    return Outcome(
        replace(survey, facts=facts), heat, lambda: iter([(after, heat.values(found.voxel_of_point))])
    )
