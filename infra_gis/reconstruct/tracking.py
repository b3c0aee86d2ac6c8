"""Poses along one unbroken stretch of a drive, frame by frame, in memory that does not grow."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from infra_gis.geometry.rigid import move
from infra_gis.model.frame import Floats
from infra_gis.reconstruct import pairs
from infra_gis.reconstruct.adjustment import Sightings
from infra_gis.reconstruct.bundle import Bundle
from infra_gis.reconstruct.fixtures import Fixtures
from infra_gis.reconstruct.frames import Picture
from infra_gis.reconstruct.lenses import Calibrator
from infra_gis.reconstruct.pairs import Above
from infra_gis.reconstruct.views import Grey, Overhead, View, stance

STEP = 0.3
"""Camera heights between kept frames. Each place is then seen well by about six."""

OVERLAP = 0.8
"""The least share of the near road that two kept frames should share, for a lens that sees little of it."""

CORNERS, SCOUTS = 450, 150
"""Corners that are followed, and those among them that first correct the guess at the pose."""

AGREEING = 0.3
"""The share of the scouts that must agree, or the frame is searched for afresh."""

WINDOW, FIXED = 17, 3
"""Views that are adjusted together, and the oldest among them that stay put.

With nine, a stabilised drive's warps and scale swing further and further from the truth.
"""

ADJUST_EVERY = 4
"""Views. Each is then adjusted three times."""

TIME_EVERY = 20
"""Views after which the shutter is timed again."""

LEAP = 0.35
"""The change of the way down to the road, in camera heights, that no two kept frames can differ by."""


class Stretch:
    """Follows the road from a first frame."""

    def __init__(self, first: Picture, ground: Floats, lenses: Calibrator, fixtures: Fixtures):
        self.views = [View(first.shot.number, first.shot.when, stance(ground), ground, lenses.lens)]
        self.errors: list[float] = []
        self.bundle, self._lenses, self._fixtures = Bundle(self.views[0]), lenses, fixtures
        self._look_from(first.grey)
        self._velocity, self._last = np.zeros(3), (first.shot.when, np.zeros(3))

    def _look_from(self, grey: Grey) -> None:
        """Make the latest view the one that new frames are matched to."""
        member, lens = self.bundle.members[-1], self._lenses.lens
        grid = Overhead.before(lens, member.view.ground) or self._above.grid
        self._above: Above = Above.of(grey, grid, lens, stance(member.view.ground))
        old, room = grid.cells(lens.rays(member.pixels), self._above.to_camera), self._above.inner()
        self._old = np.flatnonzero(pairs.at(room, old))
        old = old[self._old]
        apart = np.sqrt(room.sum() / CORNERS) * 0.7
        for column, row in np.rint(old).astype(int).tolist():
            cv2.circle(room, (column, row), int(apart), 0, -1)
        new = cv2.goodFeaturesToTrack(self._above.image, max(CORNERS - len(old), 50), 0.05, apart, mask=room)
        new = np.empty((0, 2)) if new is None else new.reshape(-1, 2)
        free = self._fixtures.free()
        new = new[pairs.at(free, (self._above.pixels(new) + 0.5) / lens.size * free.shape[::-1] - 0.5) > 0]
        self._corners = np.vstack([old, new])

    @property
    def step(self) -> float:
        """The distance wanted between kept frames."""
        grid = self._above.grid
        return min(STEP * self.views[-1].height, (1 - OVERLAP) * min(grid.shape) * grid.cell)

    def due(self) -> float:
        """When the camera should be one step from the last kept frame."""
        when, place = self._last
        return when + (self.step - np.hypot(*place[:2])) / max(np.hypot(*self._velocity[:2]), 1e-9)

    def _guess(self, when: float) -> Floats:
        x, y, turn = self._last[1] + self._velocity * (when - self._last[0])
        motion = np.eye(4)
        motion[:3, :3], motion[:2, 3] = Rotation.from_rotvec([0, 0, turn]).as_matrix(), (x, y)
        return self._above.to_camera @ np.linalg.inv(motion)

    def _scout(self, grey: Grey, guess: Floats) -> Floats | None:
        second = Above.of(grey, self._above.grid, self._above.lens, guess)
        scouts = self._corners[pairs.at(second.inner(), self._corners) > 0]
        scouts = scouts[:: len(scouts) // SCOUTS + 1]
        kept, pixels = pairs.follow(self._above, second, scouts, levels=3)
        found = pairs.locate(self._above, scouts[kept], pixels, second.lens)
        if found and found[1].sum() >= AGREEING * len(scouts):
            return found[0]
        return pairs.search(self._above, Above.of(grey, second.grid, second.lens, self._above.to_camera))

    def offer(self, picture: Picture, guess: Floats | None = None) -> str:
        """Find a later frame's pose, and say whether it is ``kept``, too ``near`` the last, or ``lost``."""
        first, when = self._above, picture.shot.when
        to_camera = self._scout(picture.grey, self._guess(when) if guess is None else guess)
        if to_camera is None:
            return "lost"
        second = Above.of(picture.grey, first.grid, first.lens, to_camera)
        kept, pixels = pairs.follow(first, second, self._corners, levels=1)
        if not (found := pairs.locate(first, self._corners[kept], pixels, first.lens)):
            return "lost"
        to_camera, centre = found[0], np.linalg.inv(found[0])[:3, 3]
        ground = -to_camera[:3, 2] * centre[2]
        if np.linalg.norm(ground - self.views[-1].ground) > LEAP * self.views[-1].height:
            return "lost"
        ahead = to_camera[:3, :3].T @ stance(ground)[:3, 0]
        place = np.array([*centre[:2], np.arctan2(ahead[1], ahead[0])])
        self._velocity, self._last = (place - self._last[1]) / (when - self._last[0]), (when, place)
        if np.hypot(*place[:2]) < self.step * (0.5 if abs(place[2]) < 0.2 else 0.2):
            return "near"
        self._fixtures.learn(first, second)
        to_grid = np.linalg.inv(first.to_camera) @ self.views[-1].pose
        self._keep(View(picture.shot.number, when, to_camera @ to_grid, ground, first.lens), kept, pixels)
        self._look_from(picture.grey)
        self._last = (when, np.zeros(3))
        return "kept"

    def _keep(self, view: View, kept: np.ndarray, pixels: Floats) -> None:
        last, first = self.bundle.members[-1], self._above
        old, new = kept[kept < len(self._old)], self._corners[kept[kept >= len(self._old)]]
        to_stretch = np.linalg.inv(last.view.pose) @ first.to_camera
        ids = self.bundle.add_points(move(to_stretch, first.grid.places(new)))
        self.bundle.members.append(Sightings(view, np.concatenate([last.ids[self._old[old]], ids]), pixels))
        last.add(ids, first.pixels(new))
        self.views.append(view)
        if len(self.views) % ADJUST_EVERY == 1:
            self._adjust()

    def _adjust(self, *, last: bool = False) -> None:
        if not self._lenses.settled:
            self._lenses.refine(self.bundle, last=last)
            fixed = 0
        else:
            while len(self.bundle.members) > WINDOW:
                self.bundle.retire()
            fixed = FIXED * (len(self.views) > WINDOW)
            self.bundle.adjust(self._lenses.optics, fixed=fixed)
            if len(self.views) % TIME_EVERY == 1 and not last:
                self._lenses.time_shutter(self.bundle)
        self.errors.append(self.bundle.tidy(fixed))

    def close(self) -> None:
        self._adjust(last=True)
