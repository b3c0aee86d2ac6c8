"""Scale and level, taken afresh all along a stretch so that the drift of its poses enters neither."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from infra_gis.model.frame import Floats
from infra_gis.reconstruct.views import FARTHEST, View, stance

LEVEL_OVER = 4.0
"""Camera heights: the Gaussian over which the road is made level. Longer waves are drift as much as road."""

SCALE_OVER = 8.0
"""Camera heights: the Gaussian over which the camera's height is averaged, so that bouncing cancels."""

BLEND_OVER = 1.2
"""Camera heights: the Gaussian over which the anchors of neighbouring views are mixed."""

DAMPING = 0.3
"""Views' worth of pull on a local slope towards none, so that a few stills about a pothole show no drift."""

STARTING = 10.0
"""Camera heights from the start at which the camera is on the y axis."""

REACH = 4.0
"""Gaussians beyond which a view counts for nothing."""


@dataclass(frozen=True)
class Course:
    """A stretch in metres, with the road about z = 0.

    Attributes
    ----------
    anchors
        (n, 4, 4): for each view, the affine way from metres to the stretch's own coordinates near it.
    path
        Metres driven up to each view.
    """

    views: list[View]
    anchors: Floats
    path: Floats
    camera_height: float

    @property
    def cameras(self) -> Floats:
        centres = np.array([[*view.centre, 1] for view in self.views])
        return np.linalg.solve(self.anchors, centres[..., None])[:, :3, 0]

    def moved(self, motions: Floats) -> Course:
        """With the ground near each view moved by its own 4 x 4 matrix, or all by one."""
        return replace(self, anchors=self.anchors @ np.linalg.inv(motions))

    def about(self, first: int, last: int) -> Course:
        """The views that bear on the level of the ground that these see."""
        reach = (REACH * BLEND_OVER + FARTHEST) * self.camera_height
        part = slice(*np.searchsorted(self.path, [self.path[first] - reach, self.path[last] + reach]))
        return Course(self.views[part], self.anchors[part], self.path[part], self.camera_height)

    def blend(self, xy: Floats) -> Floats:
        """(m, 4, 4): the anchor of each place, which changes smoothly from one place to the next."""
        feet = self.cameras[:, :2]
        closeness = (2 * xy @ feet.T - (feet * feet).sum(1)) / (2 * (BLEND_OVER * self.camera_height) ** 2)
        weights = np.exp(closeness - closeness.max(1, keepdims=True))
        return (weights @ self.anchors.reshape(-1, 16) / weights.sum(1)[:, None]).reshape(-1, 4, 4)


def _smoothed(values: Floats, path: Floats, over: float, degree: int) -> Floats:
    """By a local polynomial, which follows a steady drift right to the ends."""
    starts, ends = (np.searchsorted(path, path + side * REACH * over) for side in (-1, 1))
    smoothed, damping = np.empty_like(values), np.diag([0.0, *[DAMPING] * degree])
    for number, (start, end) in enumerate(zip(starts, ends, strict=True)):
        away = (path[start:end] - path[number]) / over
        powers = np.vander(away, degree + 1, increasing=True)
        weighted = powers.T * np.exp(-0.5 * away**2)
        smoothed[number] = np.linalg.solve(weighted @ powers + damping, weighted @ values[start:end])[0]
    return smoothed


def level(views: list[View], camera_height: float) -> Course:
    """The paper levels a whole cloud by one fitted plane. This is the same, with a plane about each view.

    The first camera is above the origin, and y is the way that the stretch starts.
    """
    heights = np.array([view.height for view in views])
    downs = np.array([view.pose[:3, :3].T @ view.ground for view in views])
    feet = np.array([view.centre for view in views]) + downs
    path = np.cumsum([0, *np.linalg.norm(np.diff(feet, axis=0), axis=1) / heights[1:]])
    ups, sizes = (
        _smoothed(-downs, path, LEVEL_OVER, 1),
        _smoothed(heights, path, SCALE_OVER, 1) / camera_height,
    )
    ups /= np.linalg.norm(ups, axis=1, keepdims=True)
    feet += ups * np.einsum("ij,ij->i", _smoothed(feet, path, LEVEL_OVER, 2) - feet, ups)[:, None]
    axes = views[0].pose[:3, :3].T @ stance(views[0].ground)[:3, :3]
    x, y, _ = (feet[min(int(np.searchsorted(path, STARTING)), len(path) - 1)] - feet[0]) @ axes
    axes = axes @ Rotation.from_rotvec([0, 0, np.arctan2(-x, y)]).as_matrix()
    anchors, place = np.tile(np.eye(4), (len(views), 1, 1)), np.zeros(3)
    for number, (foot, up, size) in enumerate(zip(feet, ups, sizes, strict=True)):
        axes = Rotation.from_rotvec(np.cross(axes[:, 2], up)).as_matrix() @ axes
        place[:2] += ((foot - feet[max(number - 1, 0)]) @ axes / size)[:2]
        anchors[number, :3] = np.column_stack([axes * size, foot - axes @ place * size])
    return Course(views, anchors, path * camera_height, camera_height)


def end_to_end(courses: Sequence[Course]) -> list[Course]:
    """Without a track, nothing says where one stretch lies from another: each follows the last along y."""
    laid = list(courses[:1])
    for course in courses[1:]:
        motion = np.eye(4)
        clear = 2 * FARTHEST * course.camera_height
        motion[1, 3] = laid[-1].cameras[:, 1].max() + clear - course.cameras[:, 1].min()
        laid.append(course.moved(motion))
    return laid
