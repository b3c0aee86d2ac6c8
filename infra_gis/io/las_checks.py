"""Signs of damage in LAS and LAZ files, which have no checksum."""

from __future__ import annotations

import io
import struct
from pathlib import Path
from typing import BinaryIO

import laspy
import lazrs
import numpy as np
from numpy.typing import NDArray

from infra_gis.errors import InputError
from infra_gis.io.scan_part import REMEDY, cut_off
from infra_gis.model.frame import FARTHEST, Floats

SPARE_RECORDS = 100
"""Room for so many points after the last one is padding, or a program's own notes."""

BLANK_RECORDS = 10
"""So many records of nothing but zeros are a hole that a broken copy left."""

LARGEST_BLOCK = 10_000_000
"""Points that LAZ may pack together in a file that has fewer. Programs write 50,000."""

LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}
"""Into which LAZ packs each format of point. Each extra byte is one more."""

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
    if not (np.abs([header.scales, header.offsets]).max() < FARTHEST and header.scales.all()):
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
    if not varied and layout.chunk_size() > max(header.point_count, LARGEST_BLOCK):
        raise ValueError("its blocks are larger than it is")
    with path.open("rb") as file:
        _check_table(file, header.offset_to_point_data)
        file.seek(header.offset_to_point_data)
        try:
            table = lazrs.read_chunk_table(file, layout)
        except lazrs.LazrsError:
            if varied and header.point_count:
                raise
            return 0, header.point_count
        _check_blocks(file, header, [length for _, length in table])
    sizes = [points for points, _ in table]
    return (sum(sizes), sum(sizes)) if varied else (sum(sizes[:-1]), header.point_count)


def _check_table(file: BinaryIO, start: int) -> None:
    """lazrs reserves room for every size that it reads, and ends the process if there is none."""
    size = file.seek(0, io.SEEK_END)
    file.seek(start)
    if (table := int.from_bytes(file.read(8), "little", signed=True)) > size:
        raise InputError(f"it is cut off; {REMEDY}")
    if table > start:
        file.seek(table + 4)
        if int.from_bytes(file.read(4), "little") > size:
            raise ValueError("it lists more blocks than it holds")


def _check_blocks(file: BinaryIO, header: laspy.LasHeader, lengths: list[int]) -> None:
    """From format 6 on, a block starts with a plain point, a count, and the length of each layer."""
    start = header.offset_to_point_data + 8
    if start + sum(lengths) > file.seek(0, io.SEEK_END):
        raise ValueError("its blocks are larger than it is")
    form = header.point_format
    for length in filter(None, lengths) if form.id in LAYERS and header.point_count else ():
        file.seek(start + form.size + 4)
        layers = file.read(4 * (LAYERS[form.id] + form.num_extra_bytes))
        if np.frombuffer(layers, "<u4").sum() > length:
            raise ValueError("a block is damaged")
        start += length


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
