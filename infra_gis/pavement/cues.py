"""A tile of road as images of what a crack has: depth, and darkness in colour and in intensity."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit
from scipy import ndimage

from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points
from infra_gis.pavement import grids
from infra_gis.pavement.grids import Image, Mask, Window

WIDEST = 0.09
"""Metres: the widest crack or band of sealant."""

LEAST_NOISE = (0.0002, 0.015)
"""Metres, and share of the brightness. No road is smoother or more even, whatever a file says."""

PATCH, REGION = 16, 11
"""Pixels of which twice are a square in which noise is measured, and such squares over which tone is."""

DIRECTIONS, REACH = 8, 4
"""Lines through a pixel that are tried, and their pixels to each side."""

WORTH_A_LOOK, WEAK, STRONG = 1.5, 2.6, 4.2
"""Standard deviations: of a pixel, of a line through it that may be crack, and of one that starts a crack."""

FLANK = 0.35
"""Below this share of the strongest evidence beside it, a pixel is only a crack's blur."""

MOST_TONE, CLEAR_GROOVE = 6.0, 4.0
"""Standard deviations: the most that tone counts for, and the depth beside which it counts half."""

LEAST_EXTENT = 8
"""Pixels along which a piece must run. Anything shorter is a stone or a pore."""


@dataclass(frozen=True)
class Cues:
    """Depth in metres comes first, then the logarithm of each darkness. More is always more like a crack.

    Attributes
    ----------
    values
        (points, cues).
    images
        (cues, rows, columns).
    bare
        For each darkness, that of the bare road about each pixel.
    shadeless
        Whether the last cue is a laser's intensity, which no shadow darkens.
    filmed
        Whether the points come from video, which shows no crack's depth. All depths are then 0.
    """

    window: Window
    pixels: Floats
    values: Image
    images: Image
    bare: list[Image]
    road: Mask
    shadeless: bool
    filmed: bool

    def photo(self) -> np.ndarray:
        """In grey, at the brightness of a well exposed photo."""
        darkness = self.images[1] - np.median(self.images[1, ::7, ::7][self.road[::7, ::7]])
        return np.clip(125 * np.exp(-darkness), 0, 255).astype(np.uint8)[..., None].repeat(3, -1)


@njit(cache=True, nogil=True, fastmath=True)
def _splat(pixels: Floats, values: Image, rows: int, columns: int) -> Image:
    """Sums of the values, and last of the weights, shared among each point's four pixels."""
    count = values.shape[1]
    sums = np.zeros((rows + 2, columns + 2, count + 1), np.float32)
    for i in range(len(pixels)):
        column, row = int(pixels[i, 0] + 1), int(pixels[i, 1] + 1)
        right, up = pixels[i, 0] + 1 - column, pixels[i, 1] + 1 - row
        for dy in range(2):
            for dx in range(2):
                weight = (right if dx else 1 - right) * (up if dy else 1 - up)
                for cue in range(count):
                    sums[row + dy, column + dx, cue] += weight * values[i, cue]
                sums[row + dy, column + dx, count] += weight
    return sums[1:-1, 1:-1]


@njit(cache=True, nogil=True, fastmath=True)
def _on_road(xyz: Floats, low: Floats, size: float, surface: Image) -> tuple[np.ndarray, Floats, Image]:
    """The points that lie on the surface, their columns and rows, and their depths below it."""
    chosen, pixels = np.empty(len(xyz), np.intp), np.empty((len(xyz), 2), np.float32)
    depths, count = np.empty(len(xyz), np.float32), 0
    for i in range(len(xyz)):
        x, y = (xyz[i, 0] - low[0]) / size, (xyz[i, 1] - low[1]) / size
        if 0 <= x < surface.shape[1] and 0 <= y < surface.shape[0]:
            depth = surface[int(y), int(x)] - xyz[i, 2]
            if -0.04 < depth < 0.15:
                chosen[count], pixels[count, 0], pixels[count, 1], depths[count] = i, x - 0.5, y - 0.5, depth
                count += 1
    return chosen[:count], pixels[:count], depths[:count]


def _darkness(tone: Image) -> Image | None:
    low, middle, high = np.quantile(tone[:: len(tone) // 2000 + 1], [0, 0.5, 1])
    if high == low:
        return None
    floor = min(float(low), 0.0) * 1.2
    return -np.log(np.maximum(tone - np.float32(floor), np.float32(0.05 * (middle - floor) + 1e-6)))


def _bare(darkness: Image) -> Image:
    """Paint may cover half of a road, so this is the darker of its two commonest tones."""
    blocks = grids.block_quantile(darkness[::4, ::4], PATCH // 4)
    return grids.enlarge(ndimage.percentile_filter(blocks[::2, ::2], 65, REGION), 2 * PATCH, darkness.shape)


def read_cues(
    points: Points, window: Window, surface: Image, *, filmed: bool = False
) -> tuple[Cues, np.ndarray] | None:
    """``surface`` is the road's smoothed height in the window, NaN off it. Also gives the points used."""
    chosen, pixels, depths = _on_road(points.xyz, window.low, window.size, surface)
    if len(chosen) < (4 * LEAST_EXTENT) ** 2:
        return None
    colour = intensity = None
    if points.colour is not None:
        colour = _darkness(cv2.cvtColor(points.colour[:, None], cv2.COLOR_RGB2GRAY)[chosen, 0].astype("f4"))
    if points.intensity is not None:
        intensity = _darkness(points.intensity[chosen])
    values = np.column_stack([cue for cue in (depths * (not filmed), colour, intensity) if cue is not None])
    *sums, weights = cv2.split(_splat(pixels, values, *window.shape))
    wider = grids.blur(weights, 1.0)
    known, total = wider > 0.05, weights + 0.1 * wider + 1e-9
    images = [(image + 0.1 * grids.blur(image, 1.0)) / total for image in sums]
    if not known.all():
        images = [grids.fill(image, known) for image in images]
    road = known & np.isfinite(surface)
    bare = [_bare(image) for image in images[1:]]
    return Cues(window, pixels, values, np.stack(images), bare, road, intensity is not None, filmed), chosen


def _excess(cues: Cues, cue: int) -> Image:
    """How far each pixel stands out as a narrow feature, in standard deviations. An edge does not."""
    image, tone = cues.images[cue], bool(cue)
    smooth, side = grids.blur(image, 0.7), int(WIDEST / cues.window.size) | 1
    hat: Image = cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, np.ones((side, side), np.uint8))
    sample = np.where(cues.road[::4, ::4], hat[::4, ::4], np.nan)
    low, middle = (grids.fill(grids.block_quantile(sample, PATCH // 2, share)) for share in (0.16, 0.5))
    usual = cv2.medianBlur(middle, 3)
    noise = np.maximum(cv2.blur(cv2.medianBlur(middle - low, 3), (3, 3)), LEAST_NOISE[tone] / 2)
    usual, noise = (grids.enlarge(blocks, 2 * PATCH, image.shape) for blocks in (usual, noise))
    hat -= usual
    if tone:  # A gap in a marking is darker than the paint, but not than the road.
        hat = np.minimum(hat, smooth - cues.bare[cue - 1] + noise)
    return hat / noise


@njit(cache=True, nogil=True, fastmath=True)
def _along_lines(excess: Image, road: Mask, offsets: np.ndarray) -> Image:
    """The evidence of all cues on the best line through each pixel that is worth a look."""
    count, rows, columns = excess.shape
    lines = np.zeros((rows, columns), np.float32)
    for row in range(REACH, rows - REACH):
        for column in range(REACH, columns - REACH):
            own = 0.0
            for cue in range(count):
                own += max(excess[cue, row, column], 0.0) ** 2
            if own < WORTH_A_LOOK**2 * (1 + 0.5 * (count - 1)) or not road[row, column]:
                continue
            best = 0.0
            for line in offsets:
                total = 0.0
                for cue in range(count):
                    along = 0.0
                    for step in range(len(line)):
                        along += excess[cue, row + line[step, 0], column + line[step, 1]]
                    total += max(along / len(line), 0.0) ** 2
                best = max(best, total)
            lines[row, column] = np.sqrt(min(best, 2 * own))
    return lines


def _tone_evidence(tone: Image, depth: Image) -> Image:
    """Paint, stains and shadows can be as dark as they like, so tone gives way to a clear groove."""
    tone = tone / np.maximum(cv2.dilate(tone, np.ones((5, 5), np.uint8)) / MOST_TONE, 1)
    groove = np.square(cv2.dilate(grids.blur(depth, 0.7), np.ones((9, 9), np.uint8)) / CLEAR_GROOVE)
    return tone / (1 + groove * groove)


def candidates(cues: Cues) -> Mask:
    """The pixels that may be crack."""
    depth, *tones = (_excess(cues, cue) for cue in range(len(cues.images)))
    excess = np.stack([depth, _tone_evidence(np.maximum.reduce(tones), depth)] if tones else [depth])
    turns, steps = np.arange(DIRECTIONS) * np.pi / DIRECTIONS, np.arange(-REACH, REACH + 1)
    offsets = np.rint(np.stack([np.outer(turn(turns), steps) for turn in (np.sin, np.cos)], -1)).astype(int)
    lines = _along_lines(excess, cues.road, offsets)
    weak = (lines > WEAK) & (lines > FLANK * cv2.dilate(lines, np.ones((5, 5), np.uint8)))
    labels, boxes = grids.pieces(weak)
    kept = np.zeros(len(boxes), bool)
    kept[labels[weak & (lines > STRONG)]] = True
    kept &= np.hypot(boxes[:, 2], boxes[:, 3]) >= LEAST_EXTENT
    return kept[labels]
