"""Learning the camera from the drive: a nominal or unknown lens, and the time that its shutter takes."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace

import numpy as np

from infra_gis.errors import InputError
from infra_gis.model.frame import Floats
from infra_gis.model.lens import Lens, Size, lens_from_fov
from infra_gis.reconstruct.adjustment import Belief, Optics
from infra_gis.reconstruct.bundle import Bundle

ROUNDS = (5, 9, 21)
"""The numbers of views at which the lens is refined. After the last it stays as it is."""

USUAL_FOV = 75.0
"""Degrees: where the search for an unknown lens starts."""

LEAST_TURN = 45.0
"""Degrees that the camera must turn for the pictures to tell its focal length."""

SURE = 0.03
"""The share of the focal length within which they must tell it."""

READOUT = (0.02, 0.5)
"""The time that a shutter may take over the picture: seconds, or for a folder the time between frames."""

CENTRE = (0.01, 0.05)
"""The share of its width by which the centre of a nominal lens may be out, and that of an unknown one."""

BENDING = 0.3
"""The size that its radial terms may have."""


class Calibrator:
    """Holds the lens. With ``keep_fov``, its angle across the picture is known, not its focal length.

    ``timed`` says that the frames' times are seconds.
    """

    def __init__(
        self, name: str, size: Size, lens: Lens | None, *, keep_fov: bool = False, timed: bool = True
    ):
        self.lens = self._given = lens or replace(
            lens_from_fov(USUAL_FOV, size), source="found from the frames"
        )
        self._name, self._unknown, self._fov = name, lens is None, self.lens.fov if keep_fov else None
        self.optics, self.settled = Optics(self._make, np.zeros(7)), False
        self.readout_doubts = self._untimed = np.full(2, READOUT[not timed])

    def _make(self, values: Floats) -> Lens:
        """From the logarithm of a zoom, the centre's shift in widths, and two radial terms."""
        if (given := self._given).calibrated:
            return given
        zoom, x, y, *radial = values.tolist()
        fx, fy = given.fx * np.exp(zoom), given.fy * np.exp(zoom)
        cx, cy = given.cx + x * given.width, given.cy + y * given.width
        lens = replace(given, fx=fx, fy=fy, cx=cx, cy=cy, distortion=tuple(radial))
        return lens if self._fov is None else _widened(lens, self._fov)

    def _belief(self, readout: Floats, doubts: Floats, *, zoom: bool = False) -> Belief:
        lens = np.array([zoom, *[CENTRE[zoom]] * 2, BENDING, BENDING]) * (not self._given.calibrated)
        return Belief(np.append(readout, 0 * lens), np.append(doubts, lens))

    def refine(self, bundle: Bundle, *, last: bool) -> None:
        count, turned = len(bundle.members), _turn(bundle) >= LEAST_TURN
        if count < ROUNDS[0] or not (last or count in ROUNDS):
            left = bundle.adjust(self.optics, fixed=max(count - 6, 0) * (count > ROUNDS[1]))
        else:
            belief = self._belief(np.zeros(2), self._untimed, zoom=self._unknown and turned)
            left = bundle.adjust(self.optics, belief)
            self.lens, self.readout_doubts = self.optics.lens, left[:2]
        self.settled = count >= ROUNDS[-1] or (last and (count >= ROUNDS[1] or self._unknown))
        if self.settled and self._unknown and not 0 < left[2] < SURE:
            cause = (
                "its frames fit more than one" if turned else "a straight drive cannot tell the focal length"
            )
            raise InputError(f"{self._name}: it names no lens, and {cause}; give --fov or --calibration")

    def time_shutter(self, bundle: Bundle) -> None:
        """Add what these views tell, since the first may have been too slow to show the shutter.

        It is tried on a copy with every view and the lens let go, which were fitted to the shutter so far.
        """
        trial = replace(self.optics, values=self.optics.values.copy())
        belief = self._belief(trial.values[:2], self.readout_doubts)
        self.readout_doubts = deepcopy(bundle).adjust(trial, belief)[:2]
        self.optics.values[:2], self.optics.wobble = trial.values[:2], trial.wobble


def _turn(bundle: Bundle) -> float:
    """Degrees between the two directions of view that differ most. Turning about that axis tells nothing."""
    axes = np.array([member.view.pose[2, :3] for member in bundle.members])
    return float(np.degrees(np.arccos((axes @ axes.T).clip(-1, 1).min())))


def _widened(lens: Lens, fov: float) -> Lens:
    """With the focal length at which it has this angle across the picture."""
    half = np.radians(fov) / 2
    zoom = lens.width / 2 / (lens.project([np.sin(half), 0, np.cos(half)])[0] - lens.cx)
    return replace(lens, fx=lens.fx * zoom, fy=lens.fy * zoom)
