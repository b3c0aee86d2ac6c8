"""The paper's FPFH and 3D intensity feature, exact over every pair of points within the radius.

A point has thousands of neighbours, and nearby points have nearly the same ones. So the points go in blocks
that share one search: the angles become a loop that the compiler vectorises, and the weighted mean of the
neighbours' histograms becomes a matrix product.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from numba import njit
from numpy.typing import NDArray

from infra_gis.geometry.neighbours import Grid, gather, make_grid
from infra_gis.geometry.voxels import Integers
from infra_gis.model.frame import Floats

Singles = NDArray[np.float32]

BINS = 30
"""Of each histogram, as in the paper."""

BLOCK_SIDE = 0.17
"""Of the radius. Larger blocks share more of the search, but test more pairs that are too far apart."""

BLOCK_POINTS = 128
"""At most, so that a block's weights stay in the processor's cache."""

SERIAL_PRODUCT = 1 << 18
"""Multiplications. Up to here OpenBLAS starts no threads, which would compete with ours."""

_BLOCKS_PER_TASK = 32
_RUN = 1024  # neighbours binned at a time
_SLOTS = 32  # the bins, and room for values that fall outside them
_COPIES = 2  # of each joint histogram, used in turn so that a count need not wait for the last
_OUTSIDE = np.float32(BINS)
_ZERO, _ONE, _HALF_BINS, _TINY = map(np.float32, (0, 1, BINS / 2, 1e-30))
_ARCTANGENT = tuple(
    np.float32(term * BINS / np.pi)
    for term in (-0.004054058, 0.02186123, -0.05590989, 0.09642004, -0.1390853, 0.1994654, -0.3332986, 1.0)
)
"""Hastings's polynomial, in bins. It is as good as single precision from -1 to 1."""

_vectorised = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def fast_histograms(
    xyz: Floats, normals: Floats, intensity: Floats, radius: float, *, threads: int | None = None
) -> Singles:
    """The histograms of alpha, phi, theta and the intensity difference, side by side: (n, 4 * BINS).

    ``normals`` have unit length and ``intensity`` is from 0 to 1. Nothing is normalised yet.
    """
    grid = make_grid(xyz, BLOCK_SIDE * radius)
    order, places = grid.order, np.arange(len(xyz))
    grid = grid._replace(order=places)
    place_in_cube = places - np.searchsorted(grid.keys, grid.keys)
    edges = np.append(np.flatnonzero(place_in_cube % BLOCK_POINTS == 0), len(xyz))
    tasks = [edges[i : i + _BLOCKS_PER_TASK + 1] for i in range(0, len(edges) - 1, _BLOCKS_PER_TASK)]

    def on_blocks(kernel: Callable[..., None], *arrays: NDArray[np.generic]) -> None:
        with ThreadPoolExecutor(threads or getattr(numba.config, "NUMBA_NUM_THREADS", 1)) as pool:
            list(pool.map(lambda task: kernel(grid, task, float(radius), *arrays), tasks))

    values = np.column_stack([normals, intensity])[order].astype(np.float32)
    simple, counts = np.empty((len(xyz), 4 * BINS), np.float32), np.empty(len(xyz), np.float32)
    on_blocks(_simple_histograms, values, simple, counts)
    fast = np.empty_like(simple)
    on_blocks(_add_neighbours, simple, counts, order, fast)
    return fast


@_vectorised
def _candidates(grid: Grid, block: Floats, radius: float, found: Integers) -> tuple[Singles, Singles]:
    """A block's points and, as (3, m), all that may be their neighbours, both from the block's middle."""
    middle = np.array([(block[:, k].min() + block[:, k].max()) / 2 for k in range(3)])
    own = block - middle
    count = gather(grid, middle, 1.000001 * radius + np.sqrt((own**2).sum(axis=1).max()), found)
    near = np.empty((3, count), np.float32)
    for j in range(count):
        for k in range(3):
            near[k, j] = grid.xyz[found[j], k] - middle[k]
    return own.astype(np.float32), near


@_vectorised
def _simple_histograms(
    grid: Grid, edges: Integers, radius: float, values: Singles, simple: Singles, counts: Singles
) -> None:
    """SPFH. Two values share a cell of a joint histogram, which halves the counting."""
    found, cells = np.empty(len(values), np.int64), np.empty(_RUN, np.uint32)
    joint, totals = np.empty((2, _COPIES * _SLOTS, _SLOTS), np.int32), np.empty((4, _SLOTS), np.int32)
    first, second = joint[0].ravel(), joint[1].ravel()
    for b in range(len(edges) - 1):
        own, near = _candidates(grid, grid.xyz[edges[b] : edges[b + 1]], radius, found)
        theirs = np.empty((4, near.shape[1]), np.float32)
        for j in range(near.shape[1]):
            for k in range(4):
                theirs[k, j] = values[found[j], k]
        for i in range(edges[b], edges[b + 1]):
            joint[:] = 0
            for start in range(0, near.shape[1], _RUN):
                run = cells[: near.shape[1] - start]
                _bin_pairs(own[i - edges[b]], values[i], near, theirs, start, np.float32(radius**2), run)
                for cell in run:
                    first[cell & np.uint32(0xFFFF)] += 1
                    second[cell >> np.uint32(16)] += 1
            totals[:] = 0
            for pair in range(2):
                for row in range(_COPIES * _SLOTS):
                    total = 0
                    for column in range(_SLOTS):
                        total += joint[pair, row, column]
                        totals[2 * pair + 1, column] += joint[pair, row, column]
                    totals[2 * pair, row % _SLOTS] += total
            counts[i] = totals[3, :BINS].sum()
            for k in range(4):
                for column in range(BINS):
                    simple[i, k * BINS + column] = totals[k, column] / counts[i]


@njit(cache=True, inline="always")
def _slot(position: np.float32, counted: bool) -> np.int32:
    return np.int32(min(max(position, _ZERO), _OUTSIDE - _ONE) if counted else _OUTSIDE)


@_vectorised
def _bin_pairs(
    point: Singles,
    value: Singles,
    near: Singles,
    theirs: Singles,
    start: int,
    reach: np.float32,
    cells: NDArray[np.uint32],
) -> None:
    """With d = pj - pi and u = ni, the frame is v = d x u and w = u x v = d - (u.d) u, not normalised."""
    px, py, pz, ux, uy, uz, shade = point[0], point[1], point[2], value[0], value[1], value[2], value[3]
    xs, ys, zs = near[0, start:], near[1, start:], near[2, start:]
    nxs, nys, nzs, shades = theirs[0, start:], theirs[1, start:], theirs[2, start:], theirs[3, start:]
    for j in range(len(cells)):
        dx, dy, dz, nx, ny, nz = xs[j] - px, ys[j] - py, zs[j] - pz, nxs[j], nys[j], nzs[j]
        squared = dx * dx + dy * dy + dz * dz
        inside = squared <= reach
        other = inside & (squared > _ZERO)
        height, along = dx * ux + dy * uy + dz * uz, nx * ux + ny * uy + nz * uz
        across = dx * nx + dy * ny + dz * nz - height * along
        alpha = (dy * uz - dz * uy) * nx + (dz * ux - dx * uz) * ny + (dx * uy - dy * ux) * nz
        phi = height / np.sqrt(squared + _TINY)
        tangent = (abs(across) - along) / (abs(across) + abs(along) + _TINY)  # of |theta| - 45 degrees
        series = _ZERO
        for term in _ARCTANGENT:
            series = series * (tangent * tangent) + term
        theta = max(series * tangent + np.float32(BINS / 4), np.float32(1e-4))
        cells[j] = (
            np.int32((j & (_COPIES - 1)) * (1 << 10 | 1 << 26))
            | _slot((alpha + _ONE) * _HALF_BINS, other & (abs(alpha) <= _ONE)) << 5
            | _slot((phi + _ONE) * _HALF_BINS, other)
            | _slot(_HALF_BINS + (theta if across >= _ZERO else -theta), other & (along >= _ZERO)) << 21
            | _slot(abs(shades[j] - shade) * np.float32(BINS), inside) << 16
        )


@_vectorised
def _add_neighbours(
    grid: Grid,
    edges: Integers,
    radius: float,
    simple: Singles,
    counts: Singles,
    order: Integers,
    fast: Singles,
) -> None:
    """FPFH: a point's SPFH, plus the mean of its neighbours' over their distances."""
    found, reach, width = np.empty(len(simple), np.int64), np.float32(radius**2), 4 * BINS
    for b in range(len(edges) - 1):
        own, near = _candidates(grid, grid.xyz[edges[b] : edges[b + 1]], radius, found)
        step = max(16, min(256, SERIAL_PRODUCT // (len(own) * width) // 16 * 16))
        weights, theirs = np.zeros((len(own), step), np.float32), np.zeros((step, width), np.float32)
        total, part = np.zeros((len(own), width), np.float32), np.empty((len(own), width), np.float32)
        for start in range(0, near.shape[1], step):
            count = min(step, near.shape[1] - start)
            for j in range(count):
                source = found[start + j]
                for k in range(width):
                    theirs[j, k] = simple[source, k]
            theirs[count:] = 0
            xs, ys, zs = near[0, start:], near[1, start:], near[2, start:]
            for i in range(len(own)):
                px, py, pz = own[i, 0], own[i, 1], own[i, 2]
                for j in range(count):
                    dx, dy, dz = xs[j] - px, ys[j] - py, zs[j] - pz
                    squared = dx * dx + dy * dy + dz * dz
                    weight = _ONE / np.sqrt(squared + _TINY)
                    weights[i, j] = weight if (squared > _ZERO) & (squared <= reach) else _ZERO
            _add(total.ravel(), np.dot(weights, theirs, part).ravel())
        for i in range(edges[b], edges[b + 1]):
            for k in range(width):
                fast[order[i], k] = simple[i, k] + total[i - edges[b], k] / counts[i]


@_vectorised
def _add(total: Singles, part: Singles) -> None:
    for k in range(len(total)):
        total[k] += part[k]
