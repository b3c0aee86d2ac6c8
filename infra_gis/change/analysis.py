"""The default method, from the cells of every tile to distresses, coverage and the stable part."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infra_gis.change.cells import FEWEST, Cells, Gaps
from infra_gis.change.fields import make_surface
from infra_gis.change.findings import COARSEST_HINGE, find_changes
from infra_gis.change.matches import Matches
from infra_gis.change.motions import distortion, observe
from infra_gis.change.sheets import cluttered, find_sheets
from infra_gis.change.sides import face_the_air, from_either_side
from infra_gis.change.stable import Region, find_stable, free_directions, relative
from infra_gis.errors import InputError
from infra_gis.geometry.facets import Facets
from infra_gis.geometry.rigid import dot, move, turn_degrees
from infra_gis.measure.coverage import footprint
from infra_gis.model.frame import Floats
from infra_gis.model.heat import Heat
from infra_gis.model.survey import Coverage, Distress

KINDS = {
    "crack": ("crack_m", 0.05),
    "hinge": ("rotation_deg", COARSEST_HINGE),
    "spalling": ("depth_m", 0.15),
    "bulge": ("depth_m", 0.15),
    "wet_spot": ("darkening", 0.5),
}
"""Each kind's limit of detection, and the value past which most of that kind would be missed. It is then
recorded as not looked for, though any that does show is reported."""

WIDEST = 1.0
"""Metres. Where only wider damage would show, as in a scan from the air, nothing counts as looked for."""

FINEST = 0.01
"""Metres: about the spot of a laser at the range of an inspection."""

MOST_CELLS = 4e6
"""That fit in memory with room to spare. A greater surface gets coarser cells."""

FEWEST_CELLS = 200
"""Too few to tell their own noise by."""

MOST_CHANGED = 0.5
"""Of the surface. More than this is two scans that do not belong together."""


@dataclass(frozen=True)
class Analysis:
    """What changed. ``correction`` puts the stable part of the later epoch, as registered, on the earlier."""

    distresses: list[Distress]
    coverage: list[Coverage]
    looked_for: tuple[str, ...]
    heat: Heat
    correction: Floats
    facts: dict[str, Any]


def cell_sizes(epochs: list[tuple[Facets, float]]) -> tuple[float, float]:
    """The usual size, and the least that cells may halve to where points are many.

    From facets of each epoch's sample and the share of its points that the sample holds.
    """
    sizes, least = [], [1.5 * FINEST]
    for facets, share in epochs:
        counts, density = facets.counts[facets.flat], facets.density(facets.counts)[facets.flat]
        usual, dense = np.quantile(density, [0.5, 0.85], weights=counts, method="inverted_cdf") / share
        area = float((counts / density).sum())
        least.append(np.sqrt(area / MOST_CELLS))
        # Cells double where points are few, so the size may suit the denser part of an uneven scan.
        sizes += [np.sqrt(2 * FEWEST / np.clip(dense / 2, usual, 6 * usual)), least[-1]]
        sizes.append(min(FINEST, np.sqrt(area / (20 * FEWEST_CELLS))))
    size = float(f"{max(sizes):.2g}")
    return size, min(size, float(max(least)))


def _coverage(cells: Cells, seen: np.ndarray, gaps: Gaps, size: float) -> list[Coverage]:
    areas = cells.areas.astype(float)
    plan = footprint(cells.xyz[seen], 2 * size, cells.sizes[seen])
    coverage = [Coverage(plan, True, float(areas[seen].sum()))]
    unseen = np.vstack([gaps.xyz[gaps.solid], cells.xyz[~seen]])
    if len(unseen):
        area = float(gaps.areas.sum() + areas[~seen].sum())
        note = "seen in one epoch only, covered by an object, or too sparse or broken up to compare"
        coverage.append(Coverage(footprint(unseen, 4 * size), False, area, note=note))
    return coverage


def movement(shifts: Floats, matrix: Floats, turn_digits: int) -> dict[str, Any]:
    """How a survey's facts state a rigid motion, from the shifts that it gives some places."""
    return {
        "shift_m": shifts.mean(0).round(4).tolist(),
        "greatest_m": round(float(np.linalg.norm(shifts, axis=1).max()), 4),
        "turn_deg": round(turn_degrees(matrix), turn_digits),
    }


def analyse(
    cells: Cells,
    gaps: Gaps,
    matches: Matches,
    *,
    size: float,
    stations: Floats,
    matrix: Floats,
    stable: Region | None = None,
    fit: bool = True,
) -> Analysis:
    """Find the changes in compared cells. ``matrix`` is what the later epoch was moved by to make them."""
    if len(cells) < FEWEST_CELLS:
        raise InputError("the scans share too little surface to compare; give denser scans of the same place")
    sheets = find_sheets(cells, size)
    cells, side, unknown = face_the_air(cells, sheets, stations)
    clear = ~cluttered(cells, sheets, gaps)
    if clear.sum() < FEWEST_CELLS:
        raise InputError("the scans share too little clear surface to compare; give scans of the same place")
    surface = make_surface(cells[clear], size)
    motions = observe(surface, matches)
    surface = replace(surface, distortion=distortion(motions))
    findings = find_changes(surface, motions)
    numbers, scores = np.full(len(cells), -1), np.zeros(len(cells))
    numbers[clear], scores[clear] = findings.numbers - findings.hidden, findings.scores
    if cells.areas[numbers > 0].sum() > MOST_CHANGED * cells.areas.sum():
        raise InputError("most of the surface differs between the scans; check that they show the same place")
    still = find_stable(motions, matrix, stable, fit, surface.distortion)
    removed = still.part.matrix
    displacements = cells.shift - dot(move(removed, cells.xyz) - cells.xyz, cells.normals)
    facts: dict[str, Any] = {"limits": findings.limits, "side": side, "stable_part": still.basis}
    facts["stable_share"] = round(still.part.share, 3)
    facts["undetermined"] = free_directions(motions, still.part).round(2).tolist() if fit else []
    facts["moved_parts"] = [
        {"share": round(part.share, 3), "centre": motions.xyz[part.members].mean(0).tolist()}
        | movement(relative(motions, part, removed), np.linalg.inv(removed) @ part.matrix, 3)
        for part in still.moved
    ]
    resolved = findings.limits["across_m"] <= WIDEST
    doubted = np.bincount(numbers.clip(0), unknown - 0.5, len(findings.distresses) + 1)[1:] > 0
    return Analysis(
        [
            from_either_side(each) if doubt else each
            for each, doubt in zip(findings.distresses, doubted, strict=True)
        ],
        _coverage(cells, numbers >= 0, gaps, size),
        tuple(
            kind
            for kind, (name, most) in KINDS.items()
            if findings.limits.get(name, np.inf) < most and resolved
        ),
        Heat(cells.xyz, cells.normals, cells.sizes, numbers, scores, displacements),
        np.linalg.inv(removed),
        facts,
    )
