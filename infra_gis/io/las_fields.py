"""The dimensions of a LAS file that no stage reads, and that a labelled copy must keep."""

from __future__ import annotations

import laspy
import numpy as np
from numpy.typing import NDArray

STANDARD = frozenset(laspy.PointFormat(8).standard_dimension_names)
"""The dimensions of the widest format that is written."""

READ = frozenset({"X", "Y", "Z", "intensity", "red", "green", "blue", "withheld"})

ANGLE_STEP = 0.006
"""Degrees in a step of the scan angle, which formats before 6 give in whole degrees."""


def other_fields(records: laspy.PackedPointRecord) -> NDArray[np.void]:
    """By their names in LAS 1.4. Extra dimensions have their scale applied."""
    form = records.point_format
    names = [name for name in form.standard_dimension_names if name in STANDARD - READ]
    names += [name for name in form.extra_dimension_names if name not in READ]
    fields = {name: np.asarray(records[name]) for name in names}
    if "scan_angle_rank" in form.standard_dimension_names:
        fields["scan_angle"] = np.rint(records.array["scan_angle_rank"] / ANGLE_STEP).astype(np.int16)
    table = np.empty(len(records), [(name, each.dtype, each.shape[1:]) for name, each in fields.items()])
    for name, values in fields.items():
        table[name] = values
    return table


def says_nothing(table: NDArray[np.void]) -> bool:
    """Whether these are single returns with no time, class or other value, as in most exported clouds."""
    return all(
        name in STANDARD and (np.abs(table[name]) <= ("return" in name)).all()
        for name in table.dtype.names or ()
    )
