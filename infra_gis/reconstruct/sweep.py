"""The inner loops of the height sweep. Lengths are in cells, and an eye is a camera's column, row and height.

Ground at height h shows, in a view drawn on the plane below it, further from the eye by eye / (eye - h).
"""

from __future__ import annotations

import numba
import numpy as np

from infra_gis.reconstruct.views import Image

_compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
F = np.float32

GRAZING = 0.7
"""The share of a ray's slope from which ground that faces away is too foreshortened to match."""


@_compiled
def drape(mesh: Image, first: float, stride: float, eye: Image, heights: Image) -> tuple[Image, Image]:
    """The pixel and the weight of each cell at its height.

    ``mesh`` holds both for the plane, at nodes ``stride`` apart from the column and row ``first``.
    Where there is no pixel the weight is far below 0, so that it stays so when it is interpolated.
    """
    rows, columns = heights.shape
    pixels, weights = np.zeros((rows, columns, 2), F), np.full((rows, columns), F(-1e3))
    per, last = F(1 / stride), F(len(mesh) - 1)
    start_x, start_y = F(eye[0] - first) * per, F(eye[1] - first) * per
    for row in range(rows):
        for column in range(columns):
            zoom = eye[2] / (eye[2] - heights[row, column]) * per
            x, y = start_x + (F(column) - eye[0]) * zoom, start_y + (F(row) - eye[1]) * zoom
            if not (0 <= x < last and 0 <= y < last):
                continue
            i, j, one = np.uint32(y), np.uint32(x), np.uint32(1)
            a, b, c, d = mesh[i, j], mesh[i, j + one], mesh[i + one, j], mesh[i + one, j + one]
            if min(a[2], b[2], c[2], d[2]) < 0 or a[2] + b[2] + c[2] + d[2] == 0:
                continue
            x, y = x - F(j), y - F(i)
            p, q, r, s = (F(1) - x) * (F(1) - y), x * (F(1) - y), (F(1) - x) * y, x * y
            pixels[row, column, 0] = p * a[0] + q * b[0] + r * c[0] + s * d[0]
            pixels[row, column, 1] = p * a[1] + q * b[1] + r * c[1] + s * d[1]
            weights[row, column] = p * a[2] + q * b[2] + r * c[2] + s * d[2]
    return pixels, weights


@_compiled
def exposure(heights: Image, rims: Image, eye: Image, slack: float) -> Image:
    """1 where a cell is in plain sight, falling to 0 where ground rises ``slack`` over the way to the eye.

    ``rims`` is the greatest height near each cell, above which nothing more can be in the way.
    """
    rows, columns = heights.shape
    shares = np.ones((rows, columns), F)
    for row in range(rows):
        for column in range(columns):
            own = heights[row, column]
            if rims[row, column] - own < slack:
                continue
            east, north = eye[0] - F(column), eye[1] - F(row)
            per, worst = F(1) / max(np.hypot(east, north), F(1)), F(0)
            rise = (eye[2] - own) * per
            for k in range(1, int((rims[row, column] - own) / rise) + 2):
                x, y = int(column + 0.5 + k * east * per), int(row + 0.5 + k * north * per)
                if 0 <= x < columns and 0 <= y < rows:
                    worst = max(worst, heights[y, x] - own - F(k * GRAZING) * rise)
            shares[row, column] = 1 - worst / slack if worst < slack else 0
    return shares


@_compiled
def compare(
    images: Image, weights: Image, eyes: Image, boxes: np.ndarray, lift: float, pad: int
) -> tuple[Image, Image]:
    """With the ground lifted, the weighted sums over all pairs of views of a * b and of (a² + b²) / 2.

    Sums over single views give both, so the cost grows with the views and not with their pairs.
    ``boxes`` hold the left, top, right and bottom of what each view shows.
    The results lack the outer ``pad`` cells.
    """
    count, side = len(images), images.shape[1]
    size = side - 2 * pad
    products, energies = np.empty((size, size), F), np.empty((size, size), F)
    zooms = eyes[:, 2] / (eyes[:, 2] - F(lift))
    lefts, shares = np.empty((count, size), np.int32), np.empty((count, size), F)
    runs, ends = np.zeros((count, size + 1), np.int32), np.zeros(count, np.int32)
    for view in range(count):  # The source advances with the target for long runs, which vectorise.
        for column in range(size):
            x = eyes[view, 0] + (F(column + pad) - eyes[view, 0]) * zooms[view]
            lefts[view, column], shares[view, column] = np.floor(x), x - np.floor(x)
            if not boxes[view, 0] <= x < boxes[view, 2] - 1:
                lefts[view, column] = -9
            if column == 0 or lefts[view, column] != lefts[view, column - 1] + (lefts[view, column] >= 0):
                runs[view, ends[view]] = column
                ends[view] += 1
        runs[view, ends[view]] = size
    total, squares, energy, weight = (
        np.empty(size, F),
        np.empty(size, F),
        np.empty(size, F),
        np.empty(size, F),
    )
    for row in range(size):
        total[:], squares[:], energy[:], weight[:] = 0, 0, 0, 0
        for view in range(count):
            y = eyes[view, 1] + (F(row + pad) - eyes[view, 1]) * zooms[view]
            if not boxes[view, 1] <= y < boxes[view, 3] - 1:
                continue
            top = int(y)
            upper, lower, counts, down = (
                images[view, top],
                images[view, top + 1],
                weights[view, top],
                y - F(top),
            )
            for run in range(ends[view]):
                start, left = np.uint64(runs[view, run]), lefts[view, runs[view, run]]
                for k in range(np.uint64((runs[view, run + 1] - runs[view, run]) * (left >= 0))):
                    to, at = start + np.uint64(k), np.uint64(left) + np.uint64(k)
                    a = upper[at] + (lower[at] - upper[at]) * down
                    b = (
                        upper[at + np.uint64(1)]
                        + (lower[at + np.uint64(1)] - upper[at + np.uint64(1)]) * down
                    )
                    value = a + (b - a) * shares[view, to]
                    weighted = value * counts[at]
                    total[to] += weighted
                    squares[to] += weighted * weighted
                    energy[to] += weighted * value
                    weight[to] += counts[at]
        for column in range(size):
            products[row, column] = total[column] * total[column] - squares[column]
            energies[row, column] = weight[column] * energy[column] - squares[column]
    return products, energies


@_compiled
def pool(scores: Image, slope: float, cliff: float) -> Image:
    """Semi-global matching down and up the rows of (lifts, rows, columns) scores.

    A neighbour's score carries over, less ``slope`` for each of up to two lifts between them, or ``cliff``.
    """
    lifts, rows, columns = scores.shape
    pooled, one, two, drop = np.zeros_like(scores), F(slope), F(2 * slope), F(cliff)
    for way in (1, -1):
        before, here = np.full((lifts + 4, columns), F(-1e3)), np.full((lifts + 4, columns), F(-1e3))
        best, coming = np.full(columns, F(-1e3)), np.empty(columns, F)
        for row in range(rows) if way > 0 else range(rows - 1, -1, -1):
            coming[:] = -1e3
            for k in range(lifts):
                for x in range(columns):
                    near = max(before[k + 1, x], before[k + 3, x]) - one
                    far = max(before[k, x], before[k + 4, x]) - two
                    carried = max(max(before[k + 2, x], best[x] - drop), max(near, far))
                    value = scores[k, row, x] + carried - best[x]
                    here[k + 2, x] = value
                    pooled[k, row, x] += value
                    coming[x] = max(coming[x], value)
            before, here, best, coming = here, before, coming, best
    return pooled


@_compiled
def peak(choosing: Image, scores: Image) -> tuple[Image, Image, Image]:
    """About the best lift by ``choosing``: where ``scores`` peaks, its value, and how sharply it bends."""
    lifts, rows, columns = scores.shape
    places, values, bends = (
        np.empty((rows, columns), F),
        np.empty((rows, columns), F),
        np.empty((rows, columns), F),
    )
    best, chosen = np.empty(columns, F), np.empty(columns, np.int32)
    for row in range(rows):
        best[:], chosen[:] = choosing[lifts // 2, row], lifts // 2
        for k in range(lifts):
            for x in range(columns):
                chosen[x] = k if choosing[k, row, x] > best[x] else chosen[x]
                best[x] = max(best[x], choosing[k, row, x])
        for x in range(columns):
            k = min(max(chosen[x], 1), lifts - 2)
            low, middle, high = scores[k - 1, row, x], scores[k, row, x], scores[k + 1, row, x]
            bend = max(F(2) * middle - low - high, F(1e-4))
            shift = min(max((high - low) / (F(2) * bend), F(-1)), F(1))
            places[row, x], values[row, x], bends[row, x] = k + shift, max(middle, low, high), bend
    return places, values, bends
