"""Damage and stains on the face, each a small raster over (s, y) from which its true sizes are measured."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from infra_gis.model.frame import Floats
from infra_gis.synth.dice import Dice
from infra_gis.synth.scans.mechanism import Mechanism
from infra_gis.synth.scans.setting import SURFACE_DEFECTS, Defect
from infra_gis.synth.scans.structures import Structure

CUT, SWELL, SHADE, INSIDE = range(4)
"""The layers of a patch: metres lost, metres pushed out, relative change of reflectance, and its extent."""

BEAM = 0.004
"""Metres across the laser's spot. A narrower crack darkens it only in part."""
CRACK_DARKNESS = 0.85
"""The share of the light that a crack swallows."""
CRACK_REACH = 2.0
"""How deep a return from a crack lies, in widths: further in, the beam has met a side."""
LINE_BAND = 0.02
"""Metres on each side of a crack or hinge that bear its label, so that a thin scan has points on it too."""
BULGE_RIM = 0.001
"""Metres of rise at which a bulge's label and area end."""
CLEARANCE = 0.3
"""Metres that a new defect keeps from other new defects, where the structure has the room."""
AREA = 60.0
"""Square metres that hold one or two new defects of each kind."""


@dataclass(frozen=True)
class Patch:
    """``layers`` is (s, y, 4), with its first cell at ``corner``. Old patches have no ``defect``."""

    corner: Floats
    cell: float
    layers: NDArray[np.float32]
    defect: Defect | None = None

    @property
    def far_corner(self) -> Floats:
        return self.corner + (np.array(self.layers.shape[:2]) - 1) * self.cell


@dataclass(frozen=True)
class _Shape:
    cell: float
    layers: NDArray[np.float32]
    sizes: dict[str, float]


def old_patches(dice: Dice, structure: Structure) -> list[Patch]:
    """Stains and damage that both epochs show."""
    kinds = _repeated(dice, structure, (*SURFACE_DEFECTS, "stain", "stain", "stain"))
    shapes = [_SHAPES[kind](dice) for kind in kinds]
    return [Patch(_corners(dice, structure, shape)[0], shape.cell, shape.layers) for shape in shapes]


def new_patches(dice: Dice, mechanism: Mechanism, kinds: Sequence[str]) -> list[Patch]:
    """New defects, each where it is clear of the hinges and of the others, or as nearly so as can be."""
    structure, patches = mechanism.structure, []
    taken = [(h.path.min(), 0.0, h.path.max(), structure.length) for h in mechanism.hinges]
    if structure.kind == "deck":
        taken += [(corner, 0.0, corner, structure.length) for corner in structure.pieces[1:, 0]]
    for kind in _repeated(dice, structure, kinds):
        shape = _SHAPES[kind](dice)
        cells = np.argwhere(shape.layers[..., INSIDE] > 0) * shape.cell
        corners = _corners(dice, structure, shape)
        low, high, boxes = corners + cells.min(0), corners + cells.max(0), np.reshape(taken, (-1, 1, 4))
        gaps = np.maximum(boxes[..., :2] - high, low - boxes[..., 2:]).max(2).min(0, initial=CLEARANCE)
        best = gaps.argmax()
        if gaps[best] <= LINE_BAND:
            continue
        taken.append((*low[best], *high[best]))
        middle = cells[np.linalg.norm(cells - cells.mean(0), axis=1).argmin()]
        defect = Defect(kind=kind, centre=structure.place(*(corners[best] + middle)), **shape.sizes)  # type: ignore[arg-type]
        patches.append(Patch(corners[best], shape.cell, shape.layers, defect))
    return patches


def _repeated(dice: Dice, structure: Structure, kinds: Sequence[str]) -> list[str]:
    """Every kind once, and then more of them as the area allows."""
    more = round(len(kinds) * max(0.0, structure.girth * structure.length / AREA * dice(1.0, 1.6) - 1))
    return [*kinds, *dice.choices(kinds, k=more)] if kinds else []


def _corners(dice: Dice, structure: Structure, shape: _Shape) -> Floats:
    """Places at which a shape lies whole on the face."""
    room = np.array([structure.girth, structure.length]) - np.array(shape.layers.shape[:2]) * shape.cell
    return dice.arrays.random((300, 2)) * room


def _lumps(dice: Dice, shape: tuple[int, ...], cells: float) -> NDArray[np.float32]:
    """Smooth noise of about -1 to 1, whose lumps are ``cells`` wide."""
    knots = dice.arrays.uniform(-1, 1, [int(side / cells) + 2 for side in shape]).astype(np.float32)
    return np.asarray(cv2.resize(knots, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC), np.float32)


def _blob(dice: Dice, radius: float, cell: float, ragged: float, stretch: float) -> Floats:
    """About 1 in the middle of an irregular outline, 0 on it and negative outside."""
    half = np.minimum(radius * (1 + ragged) * np.array([stretch, 1 / stretch]), 0.95)
    s, y = np.meshgrid(*(np.linspace(-1, 1, int(2 * side / cell)) for side in half), indexing="ij")
    angle, skew = np.arctan2(s, y), dice(0, math.tau)
    lobes = sum(np.cos(n * angle + dice(0, math.tau)) * dice(0.3, 1) / n for n in range(2, 14))
    outline = 1 + ragged * (0.7 * lobes + 0.3 * np.cos(angle + skew))
    return 1 - np.hypot(s, y) * 1.02 * outline.max() / outline


def _shape(cell: float, inside: NDArray[np.bool_], layers: dict[int, Floats], **sizes: float) -> _Shape:
    stack = np.zeros((*inside.shape, 4), np.float32)
    stack[..., INSIDE] = inside
    for index, layer in layers.items():
        stack[..., index] = layer
    return _Shape(cell, stack, {name: float(size) for name, size in sizes.items()})


def _solid(cell: float, inside: NDArray[np.bool_], height: Floats) -> dict[str, float]:
    return {
        "area_m2": inside.sum() * cell**2,
        "depth_m": height.max(),
        "volume_m3": height[inside].sum() * cell**2,
    }


def _spall(dice: Dice) -> _Shape:
    cell = 0.004
    blob = _blob(dice, dice.spread(0.08, 0.3), cell, 0.45, dice.spread(0.7, 1.4))
    wall = np.clip(blob / dice(0.1, 0.5), 0, 1)
    floor = 1 + 0.25 * _lumps(dice, blob.shape, 20) + 0.1 * _lumps(dice, blob.shape, 5)
    cut = dice.spread(0.01, 0.05) * wall**0.7 * floor
    fresh = np.where(blob > 0, dice(-0.1, 0.25) + 0.08 * _lumps(dice, blob.shape, 6), 0.0)
    return _shape(cell, blob > 0, {CUT: cut, SHADE: fresh}, **_solid(cell, blob > 0, cut))


def _bulge(dice: Dice) -> _Shape:
    cell = 0.01
    blob = np.clip(_blob(dice, dice(0.35, 0.7), cell, 0.15, dice.spread(0.8, 1.25)), 0, 1)
    swell = dice.spread(0.008, 0.03) * np.sin(blob * math.pi / 2) ** 2
    return _shape(cell, swell > BULGE_RIM, {SWELL: swell}, **_solid(cell, swell > BULGE_RIM, swell))


def _stain(dice: Dice, change: float) -> _Shape:
    cell = 0.008
    blob = _blob(dice, dice.spread(0.2, 0.6), cell, 0.45, dice.spread(0.8, 1.8))
    shade = change * np.clip(blob / dice(0.04, 0.2), 0, 1) * (1 + 0.25 * _lumps(dice, blob.shape, 15))
    return _shape(cell, blob > 0, {SHADE: shade}, area_m2=(blob > 0).sum() * cell**2)


def _crack(dice: Dice) -> _Shape:
    """A jagged line that is widest near its middle. Each cell holds the share of a beam that falls in."""
    from scipy.spatial import KDTree

    cell, count = 0.002, int(dice(0.6, 1.8) / 0.002)
    bends = 0.4 * _lumps(dice, (count, 1), 150) + 0.5 * _lumps(dice, (count, 1), 15)
    steps = np.cumsum(np.exp(1j * (dice(0, math.pi) + bends.ravel())))
    path = np.column_stack([steps.real, steps.imag])
    band = LINE_BAND / cell
    path += band + 2 - path.min(0)
    greatest = dice.spread(0.003, 0.012)
    widths = greatest * np.sin(np.linspace(0.1, math.pi - 0.1, count)) ** 0.5
    near = np.zeros((path.max(0) + band + 3).astype(int), np.uint8)
    cv2.polylines(near, [path[:, ::-1].round().astype(np.int32)], False, (1,), int(2 * band))
    inside = near > 0
    distance, nearest = KDTree(path).query(np.argwhere(inside))
    share, cut = np.zeros((2, *near.shape))
    share[inside] = beam_share(distance * cell, widths[nearest])
    cut[inside] = share[inside] * CRACK_REACH * widths[nearest]
    layers = {CUT: cut, SHADE: -CRACK_DARKNESS * share}
    return _shape(cell, inside, layers, length_m=count * cell, width_m=greatest)


def beam_share(distance: Floats, width: Floats) -> Floats:
    """The share of a beam that falls into a crack whose middle lies at ``distance``."""
    return np.clip(np.minimum((width + BEAM) / 2 - np.abs(distance), width) / BEAM, 0, 1)


_SHAPES = {
    "crack": _crack,
    "spalling": _spall,
    "bulge": _bulge,
    "wet_spot": lambda dice: _stain(dice, -dice(0.25, 0.55)),
    "stain": lambda dice: _stain(dice, dice.sign() * dice(0.15, 0.5)),
}
