"""The vertices of a PLY point cloud or mesh, as text or in either byte order."""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from infra_gis.errors import InputError
from infra_gis.io.scan_part import REMEDY, SAMPLE, Batch, Part, columns, cut_off

LONGEST_HEADER = 1 << 20
"""Bytes: room for thousands of properties and comments."""

ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}

TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
TYPES |= {np.dtype(code).name: code for code in [*TYPES.values(), "i8", "u8", "f2"]}

INTENSITY = (
    r"(scalar_?)?intensit(y|ies)",
    r"(scalar_?)?(reflectance|reflectivity|amplitude|remission)",
    r"i|scalar_intensity.*",
)
COLOURS = (("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))
"""Names of properties in lower case, the best first."""


@dataclass
class _Element:
    """A table. `lists` has the type of the length of each property that is a list."""

    name: str
    count: int
    types: dict[str, str] = field(default_factory=dict)
    lists: dict[str, str] = field(default_factory=dict)

    def dtype(self, order: str) -> np.dtype[np.void]:
        """Its single values. Text is read in double precision: it may have more digits than its type."""
        return np.dtype(
            [
                (name, order + code if order else "f8")
                for name, code in self.types.items()
                if name not in self.lists
            ]
        )


@dataclass(frozen=True)
class _Layout:
    order: str
    start: int
    before: list[_Element]
    vertices: _Element
    rows_after: int


def open_parts(path: Path) -> list[Part]:
    layout = _read_header(path)
    vertices, sample = layout.vertices, None
    listed = [element for element in [*layout.before, vertices] if element.lists]
    if sum(element.count * len(element.types) for element in listed) > path.stat().st_size:
        raise InputError(f"it is cut off, with fewer rows than its header lists; {REMEDY}")
    if layout.order and vertices.count and not any(element.lists for element in [*layout.before, vertices]):
        start = layout.start + sum(
            element.count * element.dtype(layout.order).itemsize for element in layout.before
        )
        dtype = vertices.dtype(layout.order)
        if (held := max(path.stat().st_size - start, 0) // dtype.itemsize) < vertices.count:
            raise cut_off(held, vertices.count)
        rows = np.memmap(path, dtype, "r", start, vertices.count)
        runs = [rows[at : at + SAMPLE // 20] for at in range(0, len(rows), max(len(rows), SAMPLE) // 20)]
        sample = _batch(np.concatenate(runs))
    single = bool(layout.order) and vertices.types["x"] == "f4"
    return [
        Part(
            path,
            "PLY",
            vertices.count,
            partial(_batches, path, layout),
            sample=sample,
            single_precision=single,
        )
    ]


def _read_header(path: Path) -> _Layout:
    with path.open("rb") as file:
        head = file.read(LONGEST_HEADER)
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r)", head)
    text = head[: end.start()].decode("utf-8-sig", errors="replace").lower() if end else ""
    if not end or not text.lstrip().startswith("ply"):
        raise InputError(f"it is cut off or not a PLY file; {REMEDY}")
    order, elements = None, list[_Element]()
    for line in re.split(r"[\r\n]", text):
        match line.split():
            case ["format", name, *_] if name in ORDERS:
                order = ORDERS[name]
            case ["element", name, count] if count.isdecimal() and len(count) < 20:
                elements.append(_Element(name, int(count)))
            case ["property", *kinds] if elements and (found := _property(kinds)):
                name, code, length = found
                name += f" {len(elements[-1].types)}" if name in elements[-1].types else ""
                elements[-1].types[name] = code
                elements[-1].lists |= {name: length} if length else {}
            case ["format" | "element" | "property", *_]:
                raise InputError(f"its header has the unknown line {line[:60]!r}; {REMEDY}")
    at = next((at for at, element in enumerate(elements) if element.name in ("vertex", "vertices")), None)
    if order is None or at is None or not {*"xyz"} <= elements[at].types.keys() - elements[at].lists.keys():
        raise InputError(
            "its header has no format, or no vertices with x, y and z; export it as a point cloud"
        )
    return _Layout(
        order, end.end(), elements[:at], elements[at], sum(after.count for after in elements[at + 1 :])
    )


def _property(words: list[str]) -> tuple[str, str, str | None] | None:
    match words:
        case ["list", length, kind, name] if kind in TYPES and TYPES.get(length, "f")[0] in "iu":
            return name, TYPES[kind], TYPES[length]
        case [kind, *names] if kind in TYPES and names:
            return "_".join(names), TYPES[kind], None
    return None


def _batches(path: Path, layout: _Layout, size: int) -> Iterator[Batch]:
    with path.open("rb") as file:
        file.seek(layout.start)
        text = io.TextIOWrapper(file, "latin-1")
        lines = (line for line in text if not line.isspace())
        for element in [*layout.before, layout.vertices]:
            for start in range(0, element.count if element.types else 0, size):
                count = min(size, element.count - start)
                rows = (
                    _binary_rows(file, element, layout.order, count)
                    if layout.order
                    else _text_rows(lines, element, count)
                )
                if element is layout.vertices:
                    yield _batch(rows)
                if len(rows) < count:
                    return
        room = layout.vertices.dtype(layout.order).itemsize
        more = len(file.read(room)) == room if layout.order else next(lines, "").strip("\0\x1a \n")
        if more and not layout.rows_after:
            raise InputError(
                f"it holds more than the {layout.vertices.count:,} points in its header; {REMEDY}"
            )


def _binary_rows(file: BinaryIO, element: _Element, order: str, count: int) -> NDArray[np.void]:
    dtype = element.dtype(order)
    data = bytearray() if element.lists else bytearray(file.read(count * dtype.itemsize))
    for _ in range(count if element.lists else 0):
        for name, code in element.types.items():
            if name in element.lists:
                length = int.from_bytes(
                    file.read(int(element.lists[name][1])), "little" if order == "<" else "big"
                )
                file.seek(length * int(code[1]), io.SEEK_CUR)
            else:
                data += file.read(int(code[1]))
    return (
        np.frombuffer(data, dtype, len(data) // dtype.itemsize) if dtype.itemsize else np.empty(count, dtype)
    )


def _text_rows(lines: Iterator[str], element: _Element, count: int) -> NDArray[np.void]:
    dtype, chosen = element.dtype(""), list(itertools.islice(lines, count))
    if not chosen or not dtype.names:
        return np.empty(len(chosen), dtype)
    try:
        if element.lists:
            chosen = [_without_lists(line, element) for line in chosen]
        return np.loadtxt(chosen, dtype, ndmin=1, comments=None)
    except (ValueError, StopIteration) as error:
        fault = f"a line does not hold the {len(dtype.names)} numbers that its header lists"
        raise InputError(f"it is cut off, or {fault}; {REMEDY}") from error


def _without_lists(line: str, element: _Element) -> str:
    words, kept = iter(line.split()), []
    for name in element.types:
        if name in element.lists:
            list(itertools.islice(words, int(next(words))))
        else:
            kept.append(next(words))
    return " ".join(kept)


def _batch(rows: NDArray[np.void]) -> Batch:
    names = rows.dtype.names or ()
    intensity = next(
        (rows[name] for wanted in INTENSITY for name in names if re.fullmatch(wanted, name)), None
    )
    channels = next((group for group in COLOURS if set(group) <= set(names)), None)
    with np.errstate(invalid="ignore"):
        xyz = columns(rows, "xyz").astype(np.float64)
    return Batch(xyz, intensity, columns(rows, channels) if channels else None)
