"""Refining a nominal or unknown lens on the first views of a drive."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from infra_gis.errors import InputError
from infra_gis.model.lens import Lens, Size, lens_from_fov
from infra_gis.reconstruct.bundle import CENTRE, DISTORTION, PARTS, Bundle

ROUNDS = (5, 9, 21)
"""The numbers of views at which the lens is refined. After the last it stays as it is."""

USUAL_FOV = 75.0
"""Degrees: where the search for an unknown lens starts."""

LEAST_TURN = 45.0
"""Degrees that the camera must turn for the pictures to tell its focal length and its centre."""

SURE = 0.03
"""The share within which the focal length must come back after it is pushed by `PUSH`."""

PUSH = 0.2


class Calibrator:
    """Holds the lens. With ``keep_fov``, its angle across the picture is known, not its focal length."""

    def __init__(self, name: str, size: Size, lens: Lens | None, *, keep_fov: bool = False):
        self.lens = lens or replace(lens_from_fov(USUAL_FOV, size), source="found from the frames")
        self.settled = self.lens.calibrated
        self._name, self._unknown, self._fov = name, lens is None, self.lens.fov if keep_fov else None

    def refine(self, bundle: Bundle, *, last: bool) -> None:
        count, turned = len(bundle.members), _turn(bundle) >= LEAST_TURN
        final = count >= ROUNDS[-1] or (last and (count >= ROUNDS[1] or self._unknown))
        if count < ROUNDS[0] or not (last or count in ROUNDS):
            bundle.adjust(self.lens, fixed=max(count - 6, 0) * (count > ROUNDS[1]))
        elif self._unknown:
            self.lens = bundle.adjust(self.lens, refine=PARTS if turned else [DISTORTION])
        else:
            for _ in range(3):
                self.lens = bundle.adjust(self.lens, refine=[DISTORTION, CENTRE] if turned else [DISTORTION])
                if self._fov is None or not abs(self.lens.fov / self._fov - 1) > 0.005:
                    break
                self.lens = _widened(self.lens, self._fov)
            else:
                bundle.adjust(self.lens)
        if final and self._unknown:
            self._confirm(bundle)
        self.settled = final

    def _confirm(self, bundle: Bundle) -> None:
        remedy = "give --fov or --calibration"
        if _turn(bundle) < LEAST_TURN:
            raise InputError(
                f"{self._name}: it names no lens, and a straight drive cannot tell the focal length; {remedy}"
            )
        found = self.lens.fx
        pushed = replace(self.lens, fx=found * (1 + PUSH), fy=found * (1 + PUSH))
        bundle.adjust(pushed)
        self.lens = bundle.adjust(pushed, refine=PARTS)
        if not abs(self.lens.fx / found - 1) < SURE:
            raise InputError(f"{self._name}: it names no lens, and its frames fit more than one; {remedy}")


def _turn(bundle: Bundle) -> float:
    """Degrees between the two directions of view that differ most. Turning about that axis tells nothing."""
    axes = np.array([member.view.pose[2, :3] for member in bundle.members])
    return float(np.degrees(np.arccos((axes @ axes.T).clip(-1, 1).min())))


def _widened(lens: Lens, fov: float) -> Lens:
    """With the focal length at which it has this angle across the picture."""
    half = np.radians(fov) / 2
    zoom = lens.width / 2 / (lens.project([np.sin(half), 0, np.cos(half)])[0] - lens.cx)
    return replace(lens, fx=lens.fx * zoom, fy=lens.fy * zoom)
