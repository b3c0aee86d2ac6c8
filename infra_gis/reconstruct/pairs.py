"""How the camera moved between two frames, from the road in both as seen from above."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
import pycolmap

from infra_gis.geometry.rigid import move
from infra_gis.model.frame import Floats
from infra_gis.model.lens import Lens
from infra_gis.reconstruct.views import Grey, Overhead, stance

PITCHES = (30, 12, 55, 85, 150, 168, 125)
"""Degrees below the horizon that a camera is tried at, until the road is found. Over 90 is upside down."""

LEAST_MATCHES = 25
"""Fewer may agree by chance."""

PLENTY = 120
"""Matches after which no other pitch is tried."""

STILL = 1.5
"""Pixels. What moves less is fixed to the camera, as a bonnet or a time stamp is, or the camera stands."""

OFF_PLANE = 1 / 320
"""The share of the picture by which relief, and a lens not yet refined, may put a match off the plane."""

WINDOW = 15
"""Cells across the patch about a corner."""

UNLIKE = 30.0
"""Mean difference of two patches of `Overhead.draw`. Unrelated ones differ by 45."""

MOST_ROLL = 0.7
"""The sine of the tilt to one side beyond which a plane is a wall."""


@dataclass(frozen=True)
class Above:
    """A frame on an `Overhead`, drawn as if ``to_camera`` led from the grid's frame to its camera."""

    grid: Overhead
    lens: Lens
    to_camera: Floats
    image: Grey
    seen: Grey

    @classmethod
    def of(cls, grey: Grey, grid: Overhead, lens: Lens, to_camera: Floats) -> Above:
        return cls(grid, lens, to_camera, *grid.draw(grey, lens, to_camera))

    def pixels(self, cells: np.ndarray) -> Floats:
        return self.grid.pixels(cells.astype(float), self.lens, self.to_camera)

    def inner(self) -> Grey:
        """Where a whole patch is seen."""
        return cv2.erode(self.seen, np.ones((WINDOW, WINDOW), np.uint8), borderValue=0)


def _features(first: Above, second: Above) -> tuple[Floats, Floats]:
    """The cells of matching SIFT features, however far the road moved or turned."""
    sift = cv2.SIFT.create(2500, contrastThreshold=0.03, sigma=1.3)
    (a, these), (b, those) = (sift.detectAndCompute(one.image, one.inner()) for one in (first, second))
    if min(len(a), len(b)) < LEAST_MATCHES:
        return np.empty((0, 2)), np.empty((0, 2))
    likeness = (these / np.linalg.norm(these, axis=1)[:, None]) @ (those.T / np.linalg.norm(those, axis=1))
    best, rows = likeness.argmax(1), np.arange(len(a))
    nearest = 1 - likeness[rows, best]
    likeness[rows, best] = 0
    clear = nearest < 0.8**2 * (1 - likeness.max(1))
    return np.array([one.pt for one in a])[clear], np.array([one.pt for one in b])[best[clear]]


def _moving(first: Above, second: Above) -> tuple[Floats, Floats]:
    """Matches that moved in the picture or, if those are few among still ones, all of them."""
    here, there = _features(first, second)
    moved = np.linalg.norm(first.pixels(here) - second.pixels(there), axis=1) > STILL
    return (here[moved], there[moved]) if moved.sum() > 0.25 * len(moved) else (here, there)


def locate(first: Above, cells: Floats, pixels: Floats, lens: Lens) -> tuple[Floats, np.ndarray] | None:
    """The way from the grid to the camera that sees these cells at these pixels, and which of them agree."""
    if len(cells) < LEAST_MATCHES:
        return None
    options = pycolmap.AbsolutePoseEstimationOptions()
    options.ransac.max_error, options.ransac.random_seed = OFF_PLANE * max(lens.size), 0
    options.ransac.min_num_trials, options.ransac.max_num_trials = 20, 500
    places = first.grid.places(cells.astype(float))
    model, parameters = lens.to_colmap()
    camera = pycolmap.Camera(model=model, width=lens.width, height=lens.height, params=parameters)
    found = pycolmap.estimate_and_refine_absolute_pose(pixels + 0.5, places, camera, options)
    if not found or found["num_inliers"] < LEAST_MATCHES:
        return None
    return np.vstack([found["cam_from_world"].matrix(), [0, 0, 0, 1]]), found["inlier_mask"]


def search(first: Above, second: Above) -> Floats | None:
    """The way from the grid to the second camera, with no guess at where that is."""
    here, there = _moving(first, second)
    found = locate(first, here, second.pixels(there), second.lens)
    return found[0] if found else None


def follow(first: Above, second: Above, cells: Floats, levels: int) -> tuple[np.ndarray, Floats]:
    """Which corners are found again near the same cells, and their pixels in the second frame."""
    start, inner = np.ascontiguousarray(cells, np.float32), second.inner()
    tried = np.flatnonzero(at(inner, start))
    if not len(tried):
        return tried, np.empty((0, 2))
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.01)
    end, found, unlike = cv2.calcOpticalFlowPyrLK(
        first.image,
        second.image,
        start[tried],
        None,
        winSize=(WINDOW, WINDOW),
        maxLevel=levels,
        criteria=until,
    )
    kept = (found.ravel() > 0) & (unlike.ravel() < UNLIKE) & (at(inner, end) > 0)
    return tried[kept], second.pixels(end[kept])


def at(image: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The nearest cell's value, or 0 outside."""
    column, row = np.moveaxis(np.rint(np.nan_to_num(cells, nan=-1)).clip(-1, 1e6).astype(int), -1, 0)
    inside = (column >= 0) & (column < image.shape[1]) & (row >= 0) & (row < image.shape[0])
    return image[row * inside, column * inside] * inside


def first_pair(first: Grey, second: Grey, lens: Lens, known: Floats | None) -> tuple[Floats, Floats] | None:
    """The ground of the first frame, at a height of 1, and the way from its `stance` to the second camera.

    ``known`` is the ground of earlier frames, if there were any.
    """
    angles = np.radians(PITCHES)
    guesses = np.column_stack([0 * angles, np.cos(angles), np.sin(angles)])
    best, most = None, LEAST_MATCHES - 1
    for ground in guesses if known is None else [known / np.linalg.norm(known)]:
        if grid := Overhead.before(lens, ground):
            a, b = (Above.of(grey, grid, lens, stance(ground)) for grey in (first, second))
            count, found = _plane(a, *_moving(a, b))
            if count > most and found:
                best, most = found, count
        if most >= PLENTY:
            break
    return best


def _plane(above: Above, here: Floats, there: Floats) -> tuple[int, tuple[Floats, Floats] | None]:
    """Two planes explain any homography. The road is the one that the camera keeps its bearing to."""
    if len(here) < LEAST_MATCHES:
        return 0, None
    shift, agree = cv2.findHomography(here, there, cv2.USAC_MAGSAC, 2.0, maxIters=3000)
    if shift is None:
        return 0, None
    grid = above.grid
    to_ray = above.to_camera[:3, [0, 1, 3]] @ [
        [grid.cell, 0, grid.low[0]],
        [0, grid.cell, grid.low[1]],
        [0, 0, 1],
    ]
    rays = move(above.to_camera, grid.places(here[agree.ravel() > 0]))
    homography = to_ray @ shift @ np.linalg.inv(to_ray)
    homography *= np.sign(np.median(np.einsum("ij,ij->i", rays @ homography.T, rays)))
    guess, best, least = above.to_camera[:3, 3], None, np.inf
    for turn, step, normal in zip(*cv2.decomposeHomographyMat(homography, np.eye(3))[1:], strict=True):
        ground = np.asarray(normal.ravel() if normal.any() else guess, float)
        if (rays @ ground > 0).mean() < 0.95 or abs(ground[0]) > MOST_ROLL:
            continue
        odd = np.linalg.norm(turn @ ground - ground) + abs(step.ravel() @ turn @ ground)
        if (odd := odd + 0.1 * np.linalg.norm(ground - guess)) < least:
            motion = np.vstack([np.hstack([turn, step]), [0, 0, 0, 1]])
            best, least = (ground, motion @ stance(ground)), odd
    return int(agree.sum()), best
