"""Generated drives: a camera on a vehicle films a generated road.

>>> from dataclasses import replace
>>> drive = make_drive(1, Setting(road=replace(LANE, length=4, spacing=0.02), pixels=160))
>>> next(drive.frames()).shape
(90, 160, 3)
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from infra_gis.model.raster import Rgb
from infra_gis.synth.dice import Dice
from infra_gis.synth.drives.carpet import Carpet
from infra_gis.synth.drives.journey import Journey, Swing
from infra_gis.synth.drives.rays import ACROSS_STEP, FAR, Shot, render
from infra_gis.synth.drives.setting import DEFAULT, LANE, Setting
from infra_gis.synth.roads import GeneratedRoad, make_road
from infra_gis.synth.roads.layout import SIDE, Values

__all__ = ["DEFAULT", "LANE", "Drive", "Setting", "make_drive"]

WIDE, WIDE_STEP = 10.0, 0.025
"""Metres to each side that the land reaches, and between its heights."""

OPTICS = 0.5
"""Pixels: the standard deviation of the lens's own blur."""

BONNET = 0.18
"""The share of the picture's height that the bonnet covers, in the middle."""

VEHICLE = np.array([[0, -0.3, 0.2], [4.2, 1.5, 1.45]])
"""Its corners, from its near end in the camera's track on the road."""


@dataclass(frozen=True)
class Drive:
    """Places are in the level frame of ``road``."""

    setting: Setting
    road: GeneratedRoad
    journey: Journey

    def poses(self) -> Values:
        """For each frame, the 4 x 4 motion from the camera's axes (x right, y down, z ahead)."""
        layout, poses = self.road.layout, np.tile(np.eye(4), (len(self.journey.times), 1, 1))
        for pose, time in zip(poses, self.journey.times, strict=True):
            (station, offset, height), turn = self.journey.pose(time)
            heading = Rotation.from_euler("z", layout.heading + station / layout.radius)
            pose[:3, :3], pose[:3, 3] = heading.as_matrix() @ turn, (*layout.to_plan(station, offset), height)
        return poses

    def track(self) -> tuple[Values, Values]:
        """A GPS receiver's times, in seconds from the first frame, and its places."""
        return self.journey.logged(Dice(self.road.seed + 2))

    def frames(self) -> Iterator[Rgb]:
        setting, lens, dice = self.setting, self.setting.lens, Dice(self.road.seed + 3)
        rays = lens.rays(np.mgrid[: lens.width, : lens.height].T).astype(np.float32, order="C")
        vignette = 0.75 + 0.25 * np.maximum(rays[..., 2:], 0).repeat(3, 2)
        exposure = Swing.drawn(dice, (0.06, (0.05, 0.3)))
        noise = setting.grain * dice.arrays.standard_normal((2 * lens.height, 2 * lens.width, 3), np.float32)
        edge = lens.height * (1 - BONNET + 0.6 * BONNET * np.linspace(-1, 1, lens.width) ** 2)
        bonnet = np.nonzero((np.arange(lens.height)[:, None] > edge) & setting.bonnet)
        mirrored = (2 * edge[bonnet[1]] - bonnet[0]).astype(int), bonnet[1]
        dirt = 12 * cv2.GaussianBlur(dice.arrays.standard_normal(rays.shape[:2]), (0, 0), 2)[bonnet][:, None]
        for time, picture in zip(self.journey.times, self._pictures(rays, dice), strict=True):
            picture[bonnet] = 0.2 * picture[mirrored] + (30, 45, 85) + 4 * dirt
            top, left = dice.randrange(lens.height), dice.randrange(lens.width)
            lit = cv2.GaussianBlur(picture, (3, 3), OPTICS) * vignette * float(1 + exposure(time))
            grain = noise[top : top + lens.height, left : left + lens.width]
            yield np.asarray(cv2.add(lit, grain, dtype=cv2.CV_8U), np.uint8)

    def _pictures(self, rays: NDArray[np.float32], dice: Dice) -> Iterator[NDArray[np.float32]]:
        setting, layout, journey = self.setting, self.road.layout, self.journey
        behind, ahead = self._seen(rays)
        near = Carpet(self.road, self.road.setting.spacing, ahead - behind, layout.width / 2 + SIDE)
        wide = Carpet(self.road, WIDE_STEP, ahead - behind, max(WIDE, layout.width))
        offsets = np.arange(-800, 801, dtype=np.float64) * ACROSS_STEP
        section = layout.height(np.zeros(1), offsets) - layout.height(np.zeros(1), np.zeros(1))
        surroundings = layout.radius, layout.profile, section, 1 / setting.lens.fx
        gap, facing = Swing.drawn(dice, (1.0, (0.1, 0.25))), 1 if setting.forward else -1
        for time in journey.times:
            place, turn = journey.pose(time)
            speed = float(journey.station(time + 0.005) - journey.station(time - 0.005)) * 100
            box = (VEHICLE + np.array([max(3.5 + gap(time), 2), 0, -setting.camera_height])) * (facing, 1, 1)
            moving = speed * setting.shutter, speed * setting.readout, box[: 2 * setting.traffic]
            carpets = (one.between(place[0] + behind, place[0] + ahead) for one in (near, wide))
            picture = np.empty_like(rays)
            render(rays, Shot(place, turn, *surroundings, *moving), next(carpets), next(carpets), picture)
            yield picture

    def _seen(self, rays: NDArray[np.float32]) -> tuple[float, float]:
        """The least and the greatest station in view, from the camera's, with room for its swinging."""
        ahead, _, up = self.journey.pose(0.0)[1] @ rays[::8, ::8].reshape(-1, 3).T
        reach = ahead * self.setting.camera_height / np.maximum(-up - 0.1, 0.01)
        return max(reach.min() - 1, -FAR), min(reach.max() + 1, FAR)


def make_drive(seed: int, setting: Setting = DEFAULT) -> Drive:
    """The road is that of ``make_road`` with the same seed."""
    road = make_road(seed, setting.road)
    return Drive(setting, road, Journey(road.layout, setting, Dice(seed + 1)))
