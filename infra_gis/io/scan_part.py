"""What the reader of a point format hands over: points in the file's own terms, and what the file states."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from infra_gis.errors import InputError
from infra_gis.io.files import naming
from infra_gis.io.scan_crs import Stated
from infra_gis.model.frame import FARTHEST, Floats
from infra_gis.model.scan import FromVideo

CHUNK = 1_000_000
"""Points read at a time: some tens of megabytes, and twenty LAZ blocks to share among the cores."""

SAMPLE = 20_000
"""Points that show a file's place and its scales of intensity and colour."""

GPS_EPOCH = datetime.datetime(1980, 1, 6)

FIRST_SURVEY = datetime.datetime(1995, 1, 1)
"""An earlier time is that of a clock that was never set."""

REMEDY = "copy or export the file again"


@dataclass(frozen=True)
class Batch:
    """Points in the file's coordinates and scales. A point that the file calls invalid is not finite.

    Attributes
    ----------
    withheld
        Points that the file counts as valid but that are not to be used.
    others
        The file's remaining dimensions, where they were asked for.
    """

    xyz: Floats
    intensity: NDArray[np.number] | None = None
    colour: NDArray[np.number] | None = None
    withheld: NDArray[np.bool_] | None = None
    others: NDArray[np.void] | None = None

    @property
    def centre(self) -> Floats:
        """A place amid the points, whatever their outliers."""
        return np.quantile(self.xyz, 0.5, axis=0, method="nearest")

    @property
    def has_intensity(self) -> bool:
        """Whether it has two different intensities."""
        finite = np.empty(0) if self.intensity is None else self.intensity[np.isfinite(self.intensity)]
        return bool(len(finite) and finite.min() < finite.max())

    @property
    def brightest(self) -> float:
        """The greatest value of any colour, or 0."""
        return 0.0 if self.colour is None else float(np.nan_to_num(self.colour).max())

    def valid(self) -> Batch:
        """The points that have a position. Some programs give the others the greatest number there is."""
        if self.xyz.min(initial=0) > -FARTHEST and self.xyz.max(initial=0) < FARTHEST:
            return self
        return self.only(np.abs(self.xyz).max(axis=1) < FARTHEST)

    def usable(self) -> Batch:
        """The valid points, without withheld ones and lost pulses."""
        unused = lost_pulses(self.xyz) if self.withheld is None else lost_pulses(self.xyz) | self.withheld
        return (self.only(~unused) if unused.any() else self).valid()

    def join(self, other: Batch) -> Batch:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Batch(*(None if own is None else np.concatenate([own, more]) for own, more in pairs))  # type: ignore[arg-type]

    def only(self, chosen: NDArray[np.bool_] | slice) -> Batch:
        return Batch(*(None if values is None else values[chosen] for values in vars(self).values()))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Part:
    """A file, or one scan of a file that holds several.

    Attributes
    ----------
    batches
        Reads from the start, so many points at a time.
    sample
        Points from all over the file, where the format can skip ahead.
    station
        Where the scanner stood, in the file's coordinates.
    white
        The value of full colour, where the file says.
    single_precision
        Its coordinates are stored, as they are, in 32-bit floats.
    with_others, others
        Like ``batches``, with the remaining dimensions, and their types. None where it has none with a value.
    """

    path: Path
    format: str
    count: int
    batches: Callable[[int], Iterator[Batch]]
    stated: Stated = field(default_factory=Stated)
    sample: Batch | None = None
    station: Floats | None = None
    surveyed_on: datetime.date | None = None
    white: float | None = None
    single_precision: bool = False
    video: FromVideo | None = None
    with_others: Callable[[int], Iterator[Batch]] | None = None
    others: np.dtype[np.void] | None = None

    def read(self, size: int = CHUNK) -> Iterator[Batch]:
        """Every point that the file announces, or an error that names the file."""
        seen = 0
        with naming(self.path):
            for batch in self.batches(size):
                seen += len(batch.xyz)
                yield batch
            if seen < self.count:
                raise cut_off(seen, self.count)

    def glimpse(self) -> Batch | None:
        """Some usable points, which differ in intensity if any do. None if there are no usable points."""
        if self.sample and len((sample := self.sample.usable()).xyz):
            return sample
        first = None
        for batch in filter(lambda batch: len(batch.xyz), map(Batch.usable, self.read(SAMPLE))):
            first = first or batch
            if batch.intensity is None or batch.has_intensity:
                return batch
            if (both := first.join(batch)).has_intensity:
                return both
        return first


def lost_pulses(xyz: Floats) -> NDArray[np.bool_]:
    """The heap of points at exactly (0, 0, 0), where scanners put the pulses that never came back."""
    zero = xyz[:, 0] == 0
    zero[zero] = ~xyz[zero].any(axis=1)
    return zero if np.count_nonzero(zero) > 1 else np.zeros_like(zero)


def columns(
    fields: Mapping[str, NDArray[np.number]] | NDArray[np.void], names: Sequence[str]
) -> NDArray[np.number]:
    """The named fields side by side."""
    return np.column_stack([fields[name] for name in names])


def gps_date(seconds: float) -> datetime.date | None:
    """The day of a GPS time, if a survey can have been made then.

    >>> gps_date(1283670659.0), gps_date(0.0)
    (datetime.date(2020, 9, 9), None)
    """
    earliest, latest = FIRST_SURVEY, datetime.datetime.now() + datetime.timedelta(days=1)
    if (earliest - GPS_EPOCH).total_seconds() <= seconds <= (latest - GPS_EPOCH).total_seconds():
        return (GPS_EPOCH + datetime.timedelta(seconds=seconds)).date()
    return None


def cut_off(seen: int, count: int) -> InputError:
    return InputError(f"it is cut off, with {seen:,} of its {count:,} points; {REMEDY}")
