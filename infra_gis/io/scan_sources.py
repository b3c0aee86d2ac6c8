"""Making the files of one epoch agree: in their frame, and in their scales of intensity and colour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infra_gis.errors import InputError
from infra_gis.io.files import naming
from infra_gis.io.scan_crs import Settled, Stated, settle
from infra_gis.io.scan_part import Batch, Part
from infra_gis.io.scan_placing import Placing, heights_differ, place
from infra_gis.model.frame import Frame
from infra_gis.model.scan import Points, to_bytes

COARSEST_STEP = 0.01
"""Metres. Rounding beyond this turns a smooth surface into stairs that look like damage."""


@dataclass(frozen=True)
class Source:
    """A part, some of its points, and the frame that it has by itself."""

    part: Part
    sample: Batch
    own: Settled

    @classmethod
    def open(cls, part: Part, given: Stated) -> Source | None:
        """None for a part with no usable points."""
        if not (sample := part.glimpse()):
            return None
        with naming(part.path):
            own = settle(part.stated, given, sample.centre, np.ptp(sample.xyz, axis=0))
            if part.single_precision:
                _check_precision(own)
        return cls(part, sample, own)

    @property
    def white(self) -> float | None:
        """The value of full colour. Many programs put 8 bits into fields of 16, or leave them black."""
        colour, most = self.sample.colour, self.sample.brightest
        if colour is None or most <= 0:
            return None
        if most <= 1:
            return self.part.white or (1 if colour.dtype.kind == "f" else 255)
        return 255 if most <= 255 else self.part.white or 65535


@dataclass(frozen=True)
class Placed:
    """A part, and how to turn it into Points. `gain` and `white` are None for what is left out."""

    part: Part
    placing: Placing
    gain: float | None
    white: float | None
    notes: tuple[str, ...]

    def points(self, batch: Batch) -> Points:
        batch, intensity, colour = batch.usable(), None, None
        if self.gain and batch.intensity is not None:
            intensity = batch.intensity.astype(np.float32) * np.float32(self.gain)
            if not (known := np.isfinite(intensity)).all():
                intensity[~known] = np.median(intensity[known]) if known.any() else 0
        if self.white and batch.colour is not None:
            colour = to_bytes(batch.colour, self.white)
        points = Points(self.placing(batch.xyz), intensity, colour)
        return points if np.isfinite(points.xyz).all() else points[np.isfinite(points.xyz.sum(axis=1))]


def place_sources(sources: list[Source], frame: Frame, height_offset: float | None) -> list[Placed]:
    """Bring all into one frame, with the attributes that all of them have."""
    differ = [heights_differ(source.own.frame, frame) for source in sources]
    lit = [source.sample.has_intensity for source in sources]
    gains = _gains([source.sample for source in sources]) if all(lit) else [None] * len(sources)
    coloured = all(source.white for source in sources)
    placed = []
    for source, differs, gain in zip(sources, differ, gains, strict=True):
        with naming(source.part.path):
            placing, assumed = place(source.own, frame, height_offset if differs or not any(differ) else None)
        notes = [*source.own.notes, *assumed]
        if gain and gain != 1:
            notes.append(f"its intensity is multiplied by {gain:g} to match the other scans.")
        if any(lit) and not source.sample.has_intensity:
            notes.append("it has no intensity, so that of the other scans is not used.")
        placed.append(Placed(source.part, placing, gain, source.white if coloured else None, tuple(notes)))
    return placed


def _gains(samples: list[Batch]) -> list[float]:
    """What brings intensities of 0 to 1, 8 bits and 16 bits onto the widest scale among them.

    A dark file also fits into 8 bits, so it is stretched only if that brings its level nearer to the others'.
    """
    values = [np.asarray(sample.intensity, np.float64) for sample in samples]
    values = [np.abs(part[np.isfinite(part)]) for part in values]
    brightest, gains = max(part.mean() for part in values), []
    for part in values:
        choices = np.array([1, 255, 65535] if part.max() <= 1 else [1, 257] if part.max() <= 255 else [1])
        gains.append(float(choices[np.abs(np.log(choices * part.mean() / brightest)).argmin()]))
    return gains


def _check_precision(own: Settled) -> None:
    steps = np.diag(np.spacing(np.abs(own.centre).astype(np.float32)))
    step = np.abs(own.frame.from_source(own.centre + steps) - own.frame.from_source(own.centre)).max()
    if step > COARSEST_STEP:
        raise InputError(
            f"its map coordinates are in single precision, which has rounded them to {step:.2g} m; "
            "export the original again as LAZ, or in double precision"
        )
