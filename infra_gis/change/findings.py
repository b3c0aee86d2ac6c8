"""Every detector run over the compared surface, and their finds as measured distresses."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from infra_gis.change.blobs import Blob, to_its_foot
from infra_gis.change.cracks import Crack, find_cracks
from infra_gis.change.damp import LEAST_DARKENING, find_damp
from infra_gis.change.fields import Surface
from infra_gis.change.folds import BESIDE, SURE, Fold, least_turn
from infra_gis.change.motions import Motions
from infra_gis.change.novelty import novelty
from infra_gis.change.openings import measure_opening, seen_width
from infra_gis.change.pyramid import BUMP_SCORE, Pyramid
from infra_gis.change.shapes import find_shapes, least_depth
from infra_gis.change.windows import ERROR, WINDOW
from infra_gis.geometry.voxels import Integers
from infra_gis.measure.areas import measure_area
from infra_gis.measure.lines import centre_lines, clusters, stations
from infra_gis.model.frame import Floats
from infra_gis.model.survey import Distress

SLENDER = 12.0
"""Times its half width that a groove must be long to be a crack."""

COARSEST_HINGE = 5.0
"""Degrees. Where no lesser hinge would show, hinges are not looked for."""

SAMPLE_RADIUS, SAMPLE_LENGTH = 0.1, 2.0
"""Metres: the area and the hinge for which the limits of detection are stated."""


@dataclass(frozen=True)
class Findings:
    """The distresses, and for each cell its distress's number from 1, its score, and whether it is hidden."""

    distresses: list[Distress]
    numbers: Integers
    scores: Floats
    hidden: np.ndarray
    limits: dict[str, float]


def _confidence(score: Any) -> Any:
    """From evidence over its threshold to 0..1, with the threshold at a half."""
    return score / (1 + score)


def _area(surface: Surface, kind: str, blob: Blob, score: float) -> tuple[Distress, Integers]:
    blob = to_its_foot(surface, blob)
    depths = None if kind == "wet_spot" else blob.image()
    area = measure_area(blob.mask, blob.chart.place, depths)
    distress = Distress(
        kind,
        area.geometry,
        length_m=area.length,
        width_m=area.width,
        area_m2=area.area,
        depth_m=None if depths is None else blob.depth,
        volume_m3=area.volume,
        confidence=_confidence(float(score)),
    )
    return distress, blob.cells[blob.inside]


def _line(surface: Surface, lines: list[Floats], score: float, **fields: Any) -> tuple[Distress, Integers]:
    geometry = shapely.MultiLineString(lines) if lines[1:] else shapely.LineString(lines[0])
    length = sum(float(stations(line)[-1]) for line in lines)
    nearest = surface.near(lines[0][len(lines[0]) // 2], 16 * surface.size)
    size = float(np.median(surface.cells.sizes[nearest])) if len(nearest) else surface.size
    fields |= {"geometry": geometry, "length_m": length, "confidence": _confidence(float(score))}
    return Distress(**fields), surface.along(lines, 1.5 * size)


def _dent(surface: Surface, blob: Blob, score: float) -> tuple[Distress, Integers]:
    """A bulge or a spall, unless it is so long and thin as to be a wide crack."""
    area, cells = _area(surface, "bulge" if blob.sign > 0 else "spalling", blob, score)
    size = blob.chart.pixel
    if blob.sign > 0 or blob.radius > 2 * size or (area.length_m or 0) < SLENDER * blob.radius:
        return area, cells
    members = max(clusters(surface.cells.xyz[cells], 3 * size), key=len)
    lines = centre_lines(surface.cells.xyz[cells[members]], 3 * size, 8 * size, 2 * size)
    return _crack(surface, Crack(cells, lines, size, score))


def _fold(surface: Surface, motions: Motions, fold: Fold, cracked: bool) -> tuple[Distress, Integers]:
    opening, turn = measure_opening(motions, fold.line, fold.aside), fold.turn
    sizes = {}
    if opening and opening.width > 3 * opening.error:
        sizes = {"width_m": opening.width, "width_error_m": opening.error}
        # On a curved surface the kink holds part of the opening, which the two rigid motions tell apart.
        turn = opening.turn if turn and 0.5 < opening.turn / turn < 1.5 else turn
    opens = turn is not None and turn > 0
    notes = [] if turn is None else ["opens the seen face" if opens else "opens the hidden face"]
    notes += [] if fold.step is None else ["one side has stepped past the other"]
    return _line(
        surface,
        [fold.line],
        fold.score,
        kind="crack" if turn is None or (cracked and opens) else "hinge",
        rotation_deg=None if turn is None else float(np.degrees(turn)),
        depth_m=None if fold.step is None else abs(fold.step),
        note="; ".join(notes),
        **sizes,
    )


def _crack(surface: Surface, crack: Crack) -> tuple[Distress, Integers]:
    width, error = seen_width(surface, crack)
    sizes = {"width_m": width, "width_error_m": error} if width > error else {}
    return _line(surface, crack.lines, crack.score, kind="crack", **sizes)


def _limits(surface: Surface, pyramid: Pyramid, tones: Pyramid | None) -> dict[str, float]:
    """What would have been found over half of the surface, or three quarters for lines."""

    def usual(each: Pyramid, spacing: float, columns: slice) -> float:
        levels = [level for level in each.levels[each.base :] if level.responses[:, columns, ERROR].any()]
        if not levels:
            return np.inf
        level = min(levels, key=lambda level: abs(np.log(level.spacing / spacing)))
        errors = level.responses[:, columns, ERROR]
        windows = SAMPLE_LENGTH / (2 * WINDOW * level.spacing) if columns.start else 1
        return float(
            np.percentile(errors[errors > 0], 75 if columns.start else 50)
            * level.excess(columns)
            / np.sqrt(max(windows, 1))
        )

    cells = surface.cells
    shares = np.minimum(cells.sizes / surface.size, 1) ** 2  # A cell that halved counts for its share.
    size, spacing = (
        np.percentile(values, 75, weights=shares, method="inverted_cdf")
        for values in (cells.sizes, np.sqrt(cells.areas / cells.counts[:, 1]))
    )
    limits = {
        "cell_m": surface.size,
        "across_m": max(2 * SAMPLE_RADIUS, 4 * float(size)),
        "crack_m": spacing,
        "noise_m": surface.roughness,
        "depth_m": max(least_depth(surface), BUMP_SCORE * usual(pyramid, SAMPLE_RADIUS, slice(1))),
        "rotation_deg": np.degrees(max(least_turn(surface), SURE * usual(pyramid, 0.3, slice(1, 9)))),
    }
    if tones:
        darkening = max(LEAST_DARKENING, BUMP_SCORE * usual(tones, SAMPLE_RADIUS, slice(1)))
        limits["darkening"] = 1 - np.exp(-darkening)
    return {name: float(f"{limit:.3g}") for name, limit in limits.items() if np.isfinite(limit)}


def _runs_along(cells: Floats, line: KDTree) -> bool:
    """Whether most of a crack's cells lie beside a fold's line."""
    return bool(np.isfinite(line.query(cells, distance_upper_bound=BESIDE)[0]).mean() > 0.6)


def find_changes(surface: Surface, motions: Motions) -> Findings:
    xyz, count = surface.cells.xyz, len(surface.cells)
    cracks = find_cracks(surface, *novelty(surface))
    cracked = np.zeros(count, bool)
    for crack in cracks:
        cracked[surface.along(crack.lines, 1.5 * crack.size)] = True
    pyramid, tones, damp = Pyramid(surface, surface.shift), None, []
    shapes = find_shapes(surface, pyramid, cracked)
    solid = np.zeros(count, bool)
    for blob in [blob for blob, _ in shapes.areas if blob.sign < 0] + shapes.hidden:
        solid[blob.cells[blob.band(-np.inf, 3 * blob.chart.pixel)]] = True
    if surface.tone is not None:
        tones = Pyramid(surface, surface.tone)
        for cells in [
            *(surface.along([fold.line], 0.1) for fold in shapes.folds if (fold.turn or 1) > 0),
            np.flatnonzero(solid | cracked),
        ]:
            tones.blank(cells)
        damp = find_damp(surface, tones)
    for blob, _ in damp:
        solid[blob.cells[blob.band(-2 * blob.chart.pixel, 2 * blob.chart.pixel)]] = True
    cracks = [crack for crack in cracks if solid[crack.cells].mean() < 0.35]

    found = [_area(surface, "wet_spot", *patch) for patch in damp]
    found += [_dent(surface, blob, score) for blob, score in shapes.areas]
    limits = _limits(surface, pyramid, tones)
    # Scans that are too sparse for hinges fold by their own errors: from one scan line to the next.
    sparse = limits.get("rotation_deg", np.inf) > COARSEST_HINGE
    for fold in [
        fold for fold in shapes.folds if not sparse or abs(fold.step or 0) > limits.get("depth_m", np.inf)
    ]:
        line = KDTree(fold.line)
        own = [_runs_along(xyz[crack.cells], line) for crack in cracks]
        cracks = [crack for crack, owned in zip(cracks, own, strict=True) if not owned]
        found.append(_fold(surface, motions, fold, any(own)))
    found += [_crack(surface, crack) for crack in cracks]

    level = pyramid.base + 1
    bumps = [
        np.abs(each.levels[level].bumps)[each.node_of(np.arange(count), level)]
        for each in (pyramid, tones)
        if each
    ]
    scores = np.minimum(_confidence(np.max(bumps, axis=0) / BUMP_SCORE), 0.499)
    numbers, hidden = np.zeros(count, np.int64), np.zeros(count, bool)
    for blob in shapes.hidden:
        hidden[blob.cells[blob.band(-np.inf, blob.chart.pixel)]] = True
    found = [(distress, cells) for distress, cells in found if len(cells)]
    for number, (distress, cells) in enumerate(found, 1):
        numbers[cells], scores[cells] = number, distress.confidence
    distresses = [distress for distress, _ in found]
    return Findings(distresses, numbers, scores, hidden & (numbers == 0), limits)
