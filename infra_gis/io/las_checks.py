"""Signs of damage in LAS and LAZ files, which have no checksum."""

from __future__ import annotations

import struct
from pathlib import Path

import laspy
import lazrs
import numpy as np
from numpy.typing import NDArray

from infra_gis.errors import InputError
from infra_gis.io.scan_part import REMEDY, cut_off
from infra_gis.model.frame import Floats

SPARE_RECORDS = 100
"""Room for so many points after the last one is padding, or a program's own notes."""

BLANK_RECORDS = 10
"""So many records of nothing but zeros are a hole that a broken copy left."""

RECORD_HEADER = 54
"""Bytes before each record between the header and the points."""

EXTENDED_HEADER = 60
"""Bytes before an extended record, whose length stands in the 21st to 28th."""


def check_records(path: Path) -> None:
    """laspy reads as many records as the header announces, even past the end of the file."""
    with path.open("rb") as file:
        head, size = file.read(247), path.stat().st_size
    if not head.startswith(b"LASF"):
        return
    start, records = struct.unpack_from("<II", head, 96)
    extended = struct.unpack_from("<I", head, 243)[0] if head[25] >= 4 else 0
    if start > size or records * RECORD_HEADER > start or extended * EXTENDED_HEADER > size:
        raise ValueError("its header announces more than it holds")


def check_count(path: Path, header: laspy.LasHeader) -> None:
    """Refuse a file that holds fewer points than it announces, or clearly more."""
    if not (np.isfinite([header.scales, header.offsets]).all() and header.scales.all()):
        raise InputError(f"its header has no valid scale and offset; {REMEDY}")
    _check_tail(path, header)
    count = header.point_count
    least, most = _packed(path, header) if header.are_points_compressed else _stored(path, header)
    if most < count:
        raise cut_off(most, count)
    if least > count + (SPARE_RECORDS if count else 0):
        raise InputError(f"it holds more than the {count:,} points in its header; {REMEDY}")


def _check_tail(path: Path, header: laspy.LasHeader) -> None:
    """The extended records follow the points, and may hold the CRS."""
    end, size = header.start_of_first_evlr, path.stat().st_size
    with path.open("rb") as file:
        for _ in range(header.number_of_evlrs if end else 0):
            file.seek(min(end, size))
            end += EXTENDED_HEADER + int.from_bytes(file.read(EXTENDED_HEADER)[20:28], "little")
            if end > size:
                raise InputError(f"it is cut off; {REMEDY}")


def _stored(path: Path, header: laspy.LasHeader) -> tuple[int, int]:
    held = max(path.stat().st_size - header.offset_to_point_data, 0) // header.point_format.size
    followed = header.number_of_evlrs or header.start_of_waveform_data_packet_record
    return 0 if followed or header.global_encoding.waveform_data_packets_internal else held, held


def _packed(path: Path, header: laspy.LasHeader) -> tuple[int, int]:
    """The least and the most points in the table of blocks. Blocks of one size can be read without it."""
    records = header.vlrs.get("LasZipVlr")
    if not records:
        raise InputError(f"it is compressed but does not say how; {REMEDY}")
    layout = lazrs.LazVlr(records[0].record_data)
    varied = layout.uses_variable_size_chunks()
    with path.open("rb") as file:
        file.seek(header.offset_to_point_data)
        try:
            sizes = [points for points, _ in lazrs.read_chunk_table(file, layout)]
        except lazrs.LazrsError:
            if varied and header.point_count:
                raise
            return 0, header.point_count
    return (sum(sizes), sum(sizes)) if varied else (sum(sizes[:-1]), header.point_count)


def check_points(fields: NDArray[np.void], xyz: Floats, header: laspy.LasHeader) -> None:
    """Refuse holes of zeros, and the wild points that a damaged block unpacks to."""
    if not len(xyz):
        return
    margin = (header.maxs - header.mins).max() + header.scales
    low, high = header.mins - margin, header.maxs + margin
    if header.are_points_compressed:
        trusted = (xyz[0] >= header.mins - header.scales).all() and (
            xyz[0] <= header.maxs + header.scales
        ).all()
        spans = np.array([[axis.min(), axis.max()] for axis in xyz.T]).T
        strays = trusted and (header.maxs > header.mins).all() and ((spans < low) | (spans > high)).any()
        if (
            strays and xyz[((xyz < low) | (xyz > high)).any(axis=1)].any()
        ):  # lost pulses at zero are no damage
            raise InputError(f"it is damaged: points lie far outside the bounds in its header; {REMEDY}")
    elif header.offsets.any() or (low > 0).any() or (high < 0).any():
        suspects = fields[fields["X"] == 0].view(np.uint8).reshape(-1, fields.dtype.itemsize)
        if np.count_nonzero(~suspects.any(axis=1)) >= BLANK_RECORDS:
            raise InputError(f"it is damaged: a stretch of it is blank; {REMEDY}")
