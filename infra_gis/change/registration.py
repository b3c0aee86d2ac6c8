"""Putting the later epoch on the earlier one, or refusing to where the data does not say how."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from infra_gis.change.cells import nearest_facets
from infra_gis.change.markings import likeness, read_markings
from infra_gis.change.matches import UNIQUE, match_patches
from infra_gis.errors import InputError
from infra_gis.geometry.facets import Facets, size_for
from infra_gis.geometry.icp import Pose, assess, refine
from infra_gis.geometry.poses import Marks, best_poses
from infra_gis.geometry.rigid import FREE, move, rigid_matrix
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points

MARKINGS = "shape and surface markings"

FACETS = 16_000
"""That each epoch is cut into."""

BRICK = 0.075
"""Metres. Smaller facets show the joints, which are alike everywhere, more than the bricks."""

FEWEST_POINTS = 2000
"""Of an epoch: ten for each of the cells that it takes to tell their noise."""

LEAST_OVERLAP, SEARCH_OVERLAP = 0.02, 0.3
"""Of the smaller epoch: where the files' coordinates place it, and where only its shape does."""

AGREEMENT = 0.6
"""Of the surface near the other epoch, the share that must lie on it."""

MARKED, ALIKE = 0.3, 0.5
"""A surface has markings if two halves of its points correlate this well; the other epoch shares them if
it reaches this part of that."""

PATCHES = 0.6
"""The share of patches that must be found. In a wrong place a few are."""

CLEAR_LEAD = 1.4
"""Times that the best pose must match the markings better than any other pose."""


@dataclass(frozen=True)
class Registration:
    """``basis`` says what the pose rests on. ``facets`` are those of both epochs."""

    pose: Pose
    basis: str
    facets: tuple[Facets, Facets]


class _Pair:
    def __init__(self, before: Points, after: Points):
        self.before, self.after = before, after
        finest = max(size_for(points.xyz, FACETS) for points in (before, after))
        self.size = float(np.clip(BRICK, finest, 3 * finest))
        self.fixed, self.moving = read_markings(before, self.size), read_markings(after, self.size, 0.5)
        self.facets = self.fixed.facets, self.moving.facets
        rough = max(float(np.median(each.facets.extents[:, 0])) for each in (self.fixed, self.moving))
        self.tolerance = max(0.05, 3 * rough)
        self.extent = float(np.linalg.norm(self.fixed.facets.centres.std(0)))

    def fit(self, matrix: Floats, reach: float, points: int = 1500) -> Pose:
        return assess(*self.facets, refine(*self.facets, matrix, reach, 0.01, points), self.tolerance)

    @cached_property
    def as_given(self) -> Pose:
        return assess(*self.facets, np.eye(4), self.tolerance)

    def likeness(self, pose: Pose) -> float:
        return likeness(self.fixed, self.moving, pose.matrix)

    @cached_property
    def own_likeness(self) -> float:
        """What the markings of two halves of the earlier epoch give, which no other epoch can beat."""
        half = np.random.default_rng(0).random(len(self.before)) < 0.5
        one, other = (
            read_markings(self.before[half], self.size),
            read_markings(self.before[~half], self.size, 0.5),
        )
        return likeness(one, other, np.eye(4))

    def patches_found(self, pose: Pose) -> bool:
        """Whether most patches of texture are found again nearby, as on a structure that has moved a lot."""
        fixed, after = self.facets[0], replace(self.after, xyz=move(pose.matrix, self.after.xyz))
        earlier, later = (nearest_facets(fixed, points.xyz, self.size) for points in (self.before, after))
        found = match_patches((self.before, after), (earlier, later), fixed, self.size / 2, UNIQUE).found
        return found.sum() >= max(8, PATCHES * len(found))

    def apart(self, one: Pose, other: Pose) -> bool:
        xyz = self.moving.facets.centres[::50]
        return (
            np.median(np.linalg.norm(move(one.matrix, xyz) - move(other.matrix, xyz), axis=1)) > 2 * self.size
        )


def _shape_marks(facets: Facets, matrix: Floats, axis: Floats) -> Marks:
    """Surface across ``axis`` and along it weigh alike, or a floor would drown the walls."""
    across = np.abs(facets.normals[facets.flat] @ matrix[:3, :3].T @ axis) > 0.7
    weights = np.column_stack([across, ~across]).astype(float)
    return move(matrix, facets.centres[facets.flat]), weights / np.maximum(weights.sum(0), len(across) / 10)


def _uprights(fixed: Facets, moving: Facets) -> Iterator[list[tuple[Floats, Floats]]]:
    """Axes to search about, each with the turn that brings the later epoch's onto it. Level comes first."""
    yield [(np.array([0.0, 0, 1]), np.eye(4))]
    (values, own), (_, other) = (
        np.linalg.eigh(f.normals[f.flat].T @ f.normals[f.flat]) for f in (fixed, moving)
    )
    for k in (0, 2) if values[1] - values[0] > values[2] - values[1] else (2, 0):
        turns = (Rotation.align_vectors(own[:, k], way * other[:, k])[0].as_rotvec() for way in (1, -1))
        yield [(own[:, k], rigid_matrix(turn, np.zeros(3))) for turn in turns]


def _by_markings(pair: _Pair, pose: Pose) -> list[Pose]:
    """Where a pose is free to slide, the places at which the markings match best."""
    if not 0 < len(pose.free) < 3:
        return []
    fixed, moving = pair.fixed.moved(np.eye(4)), pair.moving.moved(pose.matrix)
    if min(len(fixed[0]), len(moving[0])) < 30:
        return []
    axis = np.cross(*pose.free) if len(pose.free) == 2 else pose.free[0]
    toned = fixed[1][:, 0].any() and moving[1][:, 0].any()
    inward = (
        np.linalg.svd(fixed[0] - fixed[0].mean(0), full_matrices=False)[2] if len(pose.free) == 1 else [axis]
    )
    marks = [(xyz, c[:, :1] if toned else c[:, 1:] @ np.transpose(inward)) for xyz, c in (fixed, moving)]
    angles, voxels = (np.radians(np.arange(360.0)), 1.5e5) if len(pose.free) == 2 else (np.zeros(1), 8e6)
    slides = best_poses(marks[0], marks[1], axis, angles.tolist(), pair.size * 0.8, voxels, 2)
    return [pair.fit(slide @ pose.matrix, pair.size) for slide in slides]


def _choose(pair: _Pair, poses: list[Pose]) -> Registration | None:
    """The pose that markings single out, or else the one that shape does."""
    poses = [pose for pose in poses if pose.overlap >= SEARCH_OVERLAP and pose.agreement >= AGREEMENT]
    if not poses:
        return None
    scores = [pair.likeness(pose) for pose in poses]
    best = poses[int(np.argmax(scores))]
    rivals = [score for pose, score in zip(poses, scores, strict=True) if pair.apart(pose, best)]
    if max(scores) > max(0.12, pair.own_likeness * ALIKE / 2, CLEAR_LEAD * max(rivals, default=0.0)):
        return Registration(best, MARKINGS, pair.facets)
    best = max(poses, key=lambda pose: pose.overlap)
    rival = max((pose.overlap for pose in poses if pair.apart(pose, best)), default=0.0)
    if best.firmness > 3 * FREE and best.overlap > 1.15 * rival and best.agreement > 0.7:
        return Registration(best, "shape", pair.facets)
    return None


def _search(pair: _Pair, given: Pose) -> Registration | None:
    fixed, moving = pair.facets
    poses = [given]
    angles = np.radians(np.arange(0, 360, 6.0)).tolist()
    for uprights in _uprights(fixed, moving):
        fresh = [] if len(poses) > 1 else [given]
        for axis, turn in uprights:
            marks = _shape_marks(fixed, np.eye(4), axis), _shape_marks(moving, turn, axis)
            for start in best_poses(*marks, axis, angles, 2 * pair.size, 1.5e5, 6):
                pose = pair.fit(start @ turn, pair.extent / 8, 800)
                if all(pair.apart(pose, other) for other in fresh):
                    fresh.append(pose)
        fresh.sort(key=lambda pose: -pose.overlap)
        sliding = [pose for pose in fresh if pose.overlap > SEARCH_OVERLAP / 2 and len(pose.free)]
        ways: list[Pose] = []
        for pose in sliding:
            if all(np.trace(pose.matrix[:3, :3] @ other.matrix[:3, :3].T) < 2.99 for other in ways):
                ways.append(pose)
        fresh += [slid for pose in ways[:3] for slid in _by_markings(pair, pose)]
        poses += fresh
        if chosen := _choose(pair, poses):
            return chosen
        likely = sorted(fresh, key=lambda pose: -pose.overlap * (pair.likeness(pose) + 0.02))
        if moved := next(filter(pair.patches_found, likely[:4]), None):
            return Registration(moved, MARKINGS, pair.facets)
    return None


def _settled(pair: _Pair, pose: Pose, placed: bool) -> str | None:
    """Why a pose near the files' own can be taken without a search, if it can."""
    if pose.overlap < (LEAST_OVERLAP if placed else SEARCH_OVERLAP / 2):
        return None
    if pose.agreement >= AGREEMENT:
        alike = pair.likeness(pose)
        if alike > MARKED or (pair.own_likeness >= MARKED and alike > ALIKE * pair.own_likeness):
            return MARKINGS
        if pair.own_likeness < MARKED and (placed or pose.overlap > 0.8):
            return "shape"
    return MARKINGS if pair.patches_found(pose) else None


def lies_on(before: Points, after: Points) -> bool:
    """Whether two epochs overlap as they are."""
    return min(len(before), len(after)) > 0 and _Pair(before, after).as_given.overlap >= LEAST_OVERLAP


def register(before: Points, after: Points, *, placed: bool, fit: bool = True) -> Registration:
    """Register samples of two epochs.

    Parameters
    ----------
    placed
        The coordinates of both are on a map, so that scans which lie apart are of different places.
    fit
        False only checks that the epochs lie on each other as they are.
    """
    pair = _Pair(before, after) if min(len(before), len(after)) >= FEWEST_POINTS else None
    if pair is None or min(each.flat.sum() for each in pair.facets) < 30:
        raise InputError(f"too few points lie on a surface to compare; each needs {FEWEST_POINTS:,} or more")
    facets = pair.facets
    gaps = facets[0].tree.query(facets[1].centres, distance_upper_bound=max(2.0, 3 * pair.size))[0]
    if (placed or not fit) and not np.isfinite(gaps).any():
        gap = facets[0].tree.query(facets[1].centres[::20])[0].min()
        raise InputError(f"the scans do not overlap: they lie {gap:,.0f} m apart; check their CRS and units")
    if not fit:
        pose = pair.as_given
        if not _settled(pair, pose, placed=True):
            raise InputError("the scans do not lie on each other; leave out --no-register")
        return Registration(pose, "the files' own coordinates", facets)
    near = pair.as_given.agreement > AGREEMENT
    given = pair.fit(np.eye(4), pair.tolerance if near else min(0.5, pair.extent / 8))
    basis = _settled(pair, given, placed)
    found = Registration(given, basis, facets) if basis else _search(pair, given)
    # Nothing fits better than the files' own coordinates, and no tones speak against them.
    toneless = before.intensity is None or after.intensity is None
    if (
        found is None
        and given.agreement >= AGREEMENT
        and (placed or (toneless and pair.as_given.overlap > 0.8))
    ):
        found = Registration(given, "shape", facets)
    if found is None:
        raise InputError(
            "the scans could not be registered: they do not overlap enough, fit in more than one way, or "
            "differ in shape by over about 0.1 m; check that they show the same structure, or align them "
            "and give --no-register"
        )
    return replace(found, pose=pair.fit(found.pose.matrix, max(pair.tolerance, 2 * found.pose.misfit), 8000))
