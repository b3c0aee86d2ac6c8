"""Following a line along which the two sides turned against each other, or stepped apart."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from infra_gis.change.fields import Surface
from infra_gis.change.probes import KINK, STEP, Probe, fit_probe
from infra_gis.change.pyramid import Level, Pyramid, Seed
from infra_gis.change.windows import WINDOW
from infra_gis.geometry.rigid import dot, unit
from infra_gis.measure.lines import resample, smooth, stations
from infra_gis.model.frame import Floats

LEAST_TURN = np.radians(0.12)
"""Scans joined from several stations bend by up to about this much where the stations meet."""

LEAST_STEP = 0.003
"""Metres. They also step by up to about this much."""

SURE = 4.5
"""Standard errors, over a whole line, by which a kink must beat smooth bending."""

GREATEST_TURN = np.radians(8.0)
"""Surfaces that meet at a greater angle than before are not the same two surfaces."""

LOCAL = 2.5
"""Metres. A shorter line may be the flank of a bulge, so its sides must also hold over twice the width."""

LONGEST = 16.0
"""Metres that are followed from one seed. The pieces of a longer hinge are joined."""

SHORTEST = 0.7
"""Metres. A shorter fold is one brick or stone that has moved."""

BESIDE = 0.15
"""Metres. A crack this near a fold is the fold's own."""


@dataclass(frozen=True)
class Fold:
    """``turn`` is in radians, positive where the seen face opens. ``step`` is in metres, or None."""

    line: Floats
    aside: Floats
    turn: float | None
    step: float | None
    score: float


def least_turn(surface: Surface) -> float:
    """Radians. Over half a metre, a hinge must move the surface five times the scans' distortion."""
    return max(LEAST_TURN, 10 * surface.distortion)


def _follow(level: Level, start: Probe, radius: float, excess: float) -> list[Probe]:
    """Walk both ways from a probe while the kink or step that it shows goes on, and across short shadows."""
    mode = int(np.abs(start.sizes[:, 0] / start.errors[:, 0]).argmax())
    probes = [start]
    for way in (1, -1):
        point, heading, misses = start.point, way * start.heading, 0.0
        for _ in range(int(LONGEST / radius)):
            if misses >= 2:
                break
            point = point + heading * radius / 2
            probe = fit_probe(level, point, heading, radius, 0.6)
            if probe is None:
                misses += 0.6
                continue
            usual = np.median([abs(each.sizes[mode, 0]) for each in probes])
            size = probe.sizes[mode, 0] * np.sign(start.sizes[mode, 0]) * (way if mode == STEP else 1)
            if np.linalg.norm([each.point for each in probes] - probe.point, axis=1).min() < radius / 4:
                break
            if size < max(0.45 * usual, 2 * excess * probe.errors[mode, 0]):
                misses += 1
                continue
            probes.append(probe)
            behind = probes[-3 if len(probes) > 2 else 0].point
            heading = unit(probe.heading + heading + (probe.point - behind) / radius)
            point, heading, misses = probe.point, unit(heading - probe.normal * (heading @ probe.normal)), 0
        probes.reverse()
    return probes


def _line(probes: list[Probe], radius: float) -> Floats:
    """Straight where the probes allow it, as most hinges are, and to the end of the last windows."""
    points = np.array([probe.point for probe in probes])
    centre = points.mean(0)
    heading = np.linalg.svd(points - centre, full_matrices=False)[2][0]
    straight = centre + np.outer((points - centre) @ heading, heading)
    wander = np.sqrt(dot(points - straight, points - straight).mean())
    points = straight if wander < radius / 12 else smooth(points, 1)
    ends = [end + unit(end - before) * radius / 3 for end, before in (points[:2], points[:-3:-1])]
    return np.vstack([ends[0], points, ends[1]])


def _on_surface(surface: Surface, line: Floats) -> Floats:
    """The line in fine steps, without any end that runs off the surface."""
    line = resample(line, surface.size)
    near = surface.along([line], 0.2)
    distance, foot = KDTree(line).query(surface.cells.xyz[near])
    first, last = (
        np.sort(foot[distance <= max(0.12, np.median(distance))])[[1, -2]] if len(near) > 8 else (0, -1)
    )
    return resample(line[first : last + 1] if last > first else line, 2 * surface.size)


def _pooled(probes: list[Probe], excess: float) -> tuple[Floats, Floats]:
    weights = np.array([probe.errors for probe in probes]) ** -2
    sizes = (np.array([probe.sizes for probe in probes]) * weights).sum(0) / weights.sum(0)
    return sizes, excess * np.sqrt(2 / weights.sum(0))  # Each window shares half its nodes.


def trace_fold(surface: Surface, pyramid: Pyramid, seed: Seed) -> tuple[Fold | None, Floats]:
    """The fold through a seed if there is one, and the places that were examined."""
    coarse, fine = pyramid.levels[seed.level], pyramid.levels[max(seed.level - 2, pyramid.base)]
    radius, excess, centre = WINDOW * coarse.spacing, coarse.kink_excess, coarse.nodes.xyz[seed.node]
    assert seed.heading is not None
    start = fit_probe(fine, centre, seed.heading, radius, 1.0)
    least = np.array([least_turn(surface), max(LEAST_STEP, 1.5 * surface.roughness, 6 * surface.distortion)])
    if start is None or (np.abs(start.sizes[:, 0]) < 0.7 * least).all():
        return None, centre[None]
    start = fit_probe(fine, start.point, start.heading, radius, 0.5)
    probes = _follow(fine, start, radius, excess) if start else []
    if len(probes) < 3:
        return None, centre[None]
    line = resample(_line(probes, radius), radius / 2)
    headings = unit(np.gradient(line, axis=0))
    fixed = [fit_probe(fine, *place, radius, 0) for place in zip(line[1:-1], headings[1:-1], strict=True)]
    probes = [probe for probe in fixed if probe]
    if len(probes) < 2 or stations(line)[-1] < SHORTEST:
        return None, np.vstack([centre, line])
    sizes, errors = _pooled(probes, excess)
    scores = sizes[:, 1] * np.sign(sizes[:, 0]) / errors[:, 1]
    agreeing = np.mean([probe.sizes[:, 1] * sizes[:, 0] > 0 for probe in probes], axis=0)
    sharp = (np.abs(sizes[:, 1] - sizes[:, 0]) < 0.5 * np.abs(sizes[:, 0])) & (agreeing >= 0.7)
    real = sharp & (scores > [SURE, 2 * SURE]) & (np.abs(sizes[:, 0]) > least)
    real &= (
        np.abs(sizes[KINK, 0]) < GREATEST_TURN and np.median([probe.unexplained for probe in probes]) < 0.1
    )
    real[STEP] &= np.mean([probe.creased for probe in probes]) < 0.3
    if real.any() and stations(line)[-1] < LOCAL:
        wider = pyramid.levels[max(seed.level - 1, pyramid.base)]
        wide = [fit_probe(wider, probe.point, probe.heading, 2 * radius, 0) for probe in probes[::2]]
        real &= any(wide) and _pooled([probe for probe in wide if probe], 1)[0][:, 0] / sizes[:, 0] > 0.65
    if not real.any():
        return None, np.vstack([centre, line])
    line = _on_surface(surface, line)
    normals = fine.nodes.normals[fine.tree.query(line)[1]]
    aside = unit(np.cross(smooth(normals, 3), np.gradient(line, axis=0)))
    turn, step = (float(size) if known else None for size, known in zip(sizes[:, 0], real, strict=True))
    return Fold(line, aside, turn, step, float(scores[real].max() / SURE)), line


def _joined(one: Fold, other: Fold) -> Fold | None:
    """The two as one, if they turn alike and one goes on where the other ends."""
    if one.turn is None or other.turn is None or one.turn * other.turn < 0:
        return None
    way = 1 if (other.line[-1] - other.line[0]) @ (one.line[-1] - one.line[0]) > 0 else -1
    parts = [(one.line, one.aside), (other.line[::way], way * other.aside[::way])]
    headings = [unit(line[-1] - line[0]) for line, _ in parts]
    (first, first_aside), (second, second_aside) = sorted(
        parts, key=lambda part: part[0].mean(0) @ headings[0]
    )
    beyond = (second - first[-1]) @ headings[0] > 0
    if headings[0] @ headings[1] < 0.9 or not beyond.any():
        return None
    gap = second[beyond][0] - first[-1]
    if np.linalg.norm(gap) > 1.0 or np.linalg.norm(np.cross(gap, headings[0])) > 0.25:
        return None
    turn = float(np.average([one.turn, other.turn], weights=[len(one.line), len(other.line)]))
    line, aside = np.vstack([first, second[beyond]]), np.vstack([first_aside, second_aside[beyond]])
    return Fold(line, aside, turn, one.step, float(np.hypot(one.score, other.score)))


def join_folds(folds: list[Fold]) -> list[Fold]:
    """Join the pieces of a hinge that jogs from one course to the next."""
    done: list[Fold] = []
    for fold in folds:
        for other in list(done):
            if whole := _joined(other, fold):
                fold, done = whole, [each for each in done if each is not other]
        done.append(fold)
    return done
