"""What an image is fine enough to show, and the size at which a network should see it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from infra_gis.model.raster import Raster

CRACK, NETWORK = "crack", "alligator_crack"

THRESHOLD = 0.5
"""Of a network's probability."""

FINE_KINDS = frozenset({CRACK, NETWORK, "exposed_rebar", "cavity"})

FINE_LIMIT, COARSE_LIMIT = 0.010, 0.025
"""Metres a pixel beyond which the fine kinds, and then all others, are too few pixels across to be seen."""

TOLERANCE = 1.02
"""An orthophoto that was exported at 10 mm is a little more on the ground."""

FOOT = 0.3048
"""Metres in the smallest unit that a map is likely to have."""

LEAST_SIDE = 32
"""Pixels. A smaller image gives a network no context."""

AREA_PIXEL = 0.002
"""Metres a pixel to which finer imagery is shrunk to find areas, so that a network sees a spall whole."""

AREA_SIDE = 640
"""Pixels that stay along the longer side after shrinking: about the size of training photos."""

UNSCALED_STEP, LARGEST_STEP = 8, 16
"""The most that an image is shrunk, without a scale and with one."""


@dataclass(frozen=True)
class Plan:
    """Cracks are looked for at the image's own size, and areas after it has been shrunk by ``step``.

    ``left_out`` are the model's kinds that the image cannot show, for the ``reason`` given. With
    ``piece``, cracks are measured in pieces of about that many pixels, and their networks stay lines.
    """

    looked_for: tuple[str, ...]
    left_out: tuple[str, ...]
    reason: str | None
    step: int
    piece: float | None = None

    @property
    def at_full_size(self) -> tuple[str, ...]:
        return tuple(kind for kind in self.looked_for if self.step == 1 or kind == CRACK)


def with_networks(kinds: Sequence[str]) -> tuple[str, ...]:
    """Networks are found from the cracks that make them up."""
    return tuple(dict.fromkeys([*kinds, *([NETWORK] if CRACK in kinds else [])]))


def _step(raster: Raster) -> float:
    """The source's units along a pixel."""
    return math.dist(*raster.to_source([(0, 0), (1, 0)]))


def make_plan(raster: Raster, kinds: Sequence[str]) -> Plan:
    kinds, size = with_networks(kinds), raster.pixel_size
    step = min(int(AREA_PIXEL * TOLERANCE / size), LARGEST_STEP) if size and size < 1 else UNSCALED_STEP
    step = max(min(step, max(raster.width, raster.height) // AREA_SIDE), 1)
    limits = {kind: FINE_LIMIT if kind in FINE_KINDS else COARSE_LIMIT for kind in kinds}
    seen = tuple(kind for kind in kinds if size is None or size <= limits[kind] * TOLERANCE)
    left_out, reason = tuple(kind for kind in kinds if kind not in seen), None
    if size and left_out:
        pixel = f"{size * 1000:.3g} mm" if size < 0.9995 else f"{size:,.1f} m"
        what = "cracks" if CRACK in kinds else left_out[0].replace("_", " ")
        needed = min(limits[kind] for kind in left_out) * 1000
        reason = f"at {pixel} a pixel it is too coarse for {what} (the limit is {needed:g} mm)"
    elif size is None and raster.transform and _step(raster) * FOOT > COARSE_LIMIT:
        seen, left_out = (), kinds
        reason = (
            "it states no unit, and in metres or feet it is too coarse for cracks; give --crs or --pixel-size"
        )
    elif min(raster.width, raster.height) < LEAST_SIDE:
        seen, left_out, reason = (), kinds, f"it is less than {LEAST_SIDE} pixels across"
    return Plan(seen, left_out, reason, step)
