"""What a rolling shutter does where the pictures cannot time it: it stretches the road along its length."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from infra_gis.model.frame import Floats
from infra_gis.reconstruct.views import View

NOTED = 0.03
"""The share of a length that is worth a warning."""


def most_stretch(views: Sequence[View], readout_doubts: Floats) -> float:
    """The share by which lengths may be out: the way gone in two doubts, over the ground in a picture."""
    lens, speed = views[0].lens, np.median([np.linalg.norm(view.velocity) / view.height for view in views])
    return float(2 * speed * np.max(readout_doubts * lens.fx / lens.size))


def unchecked(share: float) -> list[str]:
    """A note, if lengths may be out by this share."""
    note = (
        f"The pictures cannot time the rolling shutter, which may change lengths along the road by up to "
        f"{share:.0%}. A GPS track of a few hundred metres corrects that."
    )
    return [note] * (share > NOTED)
