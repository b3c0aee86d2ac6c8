"""Pairs of laser scans of one structure from two dates, with every change between them known."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from infra_gis.model.frame import Floats, Frame
from infra_gis.model.scan import Points, Scan
from infra_gis.synth.dice import Dice
from infra_gis.synth.scans.mechanism import Mechanism, make_mechanism
from infra_gis.synth.scans.patches import new_patches, old_patches
from infra_gis.synth.scans.scanner import Epoch
from infra_gis.synth.scans.setting import MOVEMENTS, Defect, Setting
from infra_gis.synth.scans.structures import Structure, make_structure

__all__ = ["Defect", "ScanPair", "Scene", "Setting", "make_pair", "make_scene", "pair_scans"]

DEFAULT = Setting()
SLIGHT_HINGE, WIDE_HINGE = 0.25, 1.0
"""Degrees that the least turned hinge takes when the seed chooses. Half of the seeds take the slight one."""


@dataclass(frozen=True)
class Scene:
    """A structure, its changes and both visits, before any point is made."""

    structure: Structure
    movement: str
    defects: tuple[Defect, ...]
    to_before: Floats
    before: Epoch
    after: Epoch


@dataclass(frozen=True)
class ScanPair:
    """Two epochs in memory, each in its own frame, and the truth about the later one.

    Attributes
    ----------
    labels
        For each later point, 0 or the place of its defect in ``defects``, from 1.
    to_before
        (4, 4). It puts the part of the later scan that stayed put onto the earlier scan.
    displacement
        (n, 3) metres that each later point's material has moved, in the earlier frame. A spall moves none.
    stations
        (k, 3) for the earlier and for the later epoch, each in its own frame.
    """

    before: Points
    after: Points
    labels: NDArray[np.uint16]
    defects: tuple[Defect, ...]
    to_before: Floats
    displacement: NDArray[np.float32]
    stations: tuple[Floats, Floats]
    movement: str


def make_scene(seed: int, setting: Setting = DEFAULT) -> Scene:
    """Lay out a pair. A seed's earlier epoch is the same whatever changes the setting asks for."""
    building, moving, damaging, framing, first, second = (Dice(6 * seed + part) for part in range(6))
    structure = make_structure(building, setting)
    old = old_patches(building, structure)
    movements = MOVEMENTS[structure.kind]
    movement = moving.choice(movements[:-1] or movements)
    movement = "none" if setting.unchanged else setting.movement or movement
    angle = moving.choice((SLIGHT_HINGE, moving.spread(SLIGHT_HINGE, WIDE_HINGE)))
    mechanism = make_mechanism(moving, structure, movement, math.radians(setting.hinge_angle or angle))
    new = new_patches(damaging, mechanism, () if setting.unchanged else setting.defects)
    pose = _later_pose(framing, structure, setting)
    return Scene(
        structure,
        movement,
        (*mechanism.defects(), *(patch.defect for patch in new if patch.defect)),
        np.linalg.inv(pose).astype(np.float64),
        Epoch(first, setting, Mechanism(structure), old, np.eye(4), later=False),
        Epoch(second, setting, mechanism, old + new, pose, later=True),
    )


def make_pair(seed: int, setting: Setting = DEFAULT) -> ScanPair:
    """Generate both epochs in memory.

    Examples
    --------
    >>> pair = make_pair(1, Setting(points=20_000, movement="x", defects=()))
    >>> len(pair.after), [defect.face for defect in pair.defects]
    (20000, ['extrados', 'intrados', 'extrados'])
    """
    scene = make_scene(seed, setting)
    later = list(scene.after.sweeps())
    return ScanPair(
        Points.join([sweep.points for sweep in scene.before.sweeps()]),
        Points.join([sweep.points for sweep in later]),
        np.concatenate([sweep.labels for sweep in later]),
        scene.defects,
        scene.to_before,
        np.concatenate([sweep.displacement for sweep in later]),
        (scene.before.stations, scene.after.stations),
        scene.movement,
    )


def pair_scans(seed: int, setting: Setting = DEFAULT) -> tuple[Scan, Scan]:
    """The points of ``make_pair``, made station by station when read. ``make_scene`` has the truth."""
    scene = make_scene(seed, setting)

    def scan(name: str, epoch: Epoch) -> Scan:
        return Scan(
            name, Frame(), setting.points, lambda: (s.points for s in epoch.sweeps()), stations=epoch.stations
        )

    return scan("before", scene.before), scan("after", scene.after)


def _later_pose(dice: Dice, structure: Structure, setting: Setting) -> Floats:
    """A turn and a shift that share the misregistration, and then any heading and place if unrelated."""
    outline = structure.outline()
    along = np.linspace(0, structure.length, 20)
    face = np.array([(point.real, y, point.imag) for point in outline for y in along])
    centre = face.mean(0)
    axis, direction = dice.arrays.normal(size=(2, 3))
    share = dice(0.3, 0.7)
    lever = math.sqrt(np.square(np.cross(axis, face - centre)).sum(1).mean())
    turn = Rotation.from_rotvec(axis * share * setting.misregistration / lever)
    shift = direction / np.linalg.norm(direction) * math.sqrt(1 - share**2) * setting.misregistration
    if setting.unrelated:
        turn = Rotation.from_rotvec([0, 0, dice(0, math.tau)]) * turn
        shift += dice.arrays.uniform(-1, 1, 3) * (20, 20, 3)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = turn.as_matrix(), centre + shift - turn.apply(centre)
    return pose
