"""Road clouds whose points are labelled intact, crack or pothole: LAS, LAZ, or CloudCompare's text export."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from infra_gis.errors import InputError, UsageError
from infra_gis.io.files import naming
from infra_gis.io.folders import Paths, as_paths
from infra_gis.io.las import label_fields, read_dimension
from infra_gis.io.scan_crs import Stated
from infra_gis.io.scan_part import Batch, Part
from infra_gis.io.scan_units import parse_unit
from infra_gis.io.scans import open_parts, scan_of
from infra_gis.model.scan import Scan

LAS, TEXT = (".las", ".laz"), (".txt", ".asc", ".xyz", ".csv", ".pts", ".neu")

UNLABELLED = 255
"""Stands for NaN, which CloudCompare gives the points of a merged cloud that had no such field."""

COLOURS = (("r", "g", "b"), ("rf", "gf", "bf"), ("red", "green", "blue"))
NO_LABELS = {"a", "af", "nx", "ny", "nz", "intensity"}

HEAD = 5
"""Lines within which the points start, after column titles and a count."""

Columns = dict[str, NDArray]


@dataclass(frozen=True, kw_only=True)
class Labelling:
    """How a set is labelled.

    Attributes
    ----------
    field
        The name of the labels' field, or the number of their column from 1. By default it is `label`, or
        the only field that holds such labels.
    values
        The labels of intact road, cracks and potholes.
    unit
        Of files that state none.
    """

    field: str | None = None
    values: str | Sequence[float] = (0, 1, 2)
    unit: str | None = None

    def numbers(self) -> NDArray[np.float64]:
        try:
            numbers = np.array(
                self.values.replace(",", " ").split() if isinstance(self.values, str) else self.values, float
            )
        except ValueError:
            numbers = np.empty(0)
        if not len(numbers) == len(np.unique(numbers)) == 3:
            raise UsageError(
                f"--labels {self.values}: give the numbers of intact, crack and pothole, as in 0,1,2"
            )
        return numbers


USUAL = Labelling()


@dataclass(frozen=True)
class LabelledCloud:
    """``labels``, read from ``field``, are 0, 1, 2 or ``UNLABELLED`` for each point of ``scan``."""

    scan: Scan
    labels: NDArray[np.uint8]
    field: str


def labelled_paths(paths: Paths) -> list[Path]:
    """Files as given, and the clouds in a folder and in the folders directly within it, each once."""
    found: dict[Path, Path] = {}
    for path in as_paths(paths):
        with naming(path):
            within = sorted(itertools.chain(path.glob("*"), path.glob("*/*")))
            if not (files := [path] if path.is_file() else list(filter(_is_cloud, within))):
                fault = "no LAS, LAZ or text cloud is there" if path.is_dir() else "no such file"
                raise InputError(f"{fault}; check the path of the labelled clouds")
        found |= {file.resolve(): file for file in files}
    if not found:
        raise UsageError("no labelled cloud was given; name a LAS, LAZ or text file, or a folder of them")
    return list(found.values())


def _is_cloud(path: Path) -> bool:
    """The labels that ``pavement`` wrote beside its layers are no truth."""
    ours = path.name == "labelled.laz" and path.with_name("distress.gpkg").exists()
    if ours or path.name.startswith(".") or not path.is_file():
        return False
    return path.suffix.lower() in LAS or (path.suffix.lower() in TEXT and _first_row(_head(path)) is not None)


def _opened(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _head(path: Path) -> list[str]:
    with _opened(path) as file:
        return [file.readline(10_000) for _ in range(HEAD)]


def _first_row(lines: Iterable[str]) -> int | None:
    row = re.compile(r"\s*(([-+]?[\d.][\d.eE+-]*|-?nan)[\s,;]+){3,}", re.IGNORECASE)
    return next((number for number, line in enumerate(lines) if row.fullmatch(line + "\n")), None)


def _read_columns(path: Path) -> Columns:
    """By their titles in lower case, or without titles by their numbers from 1."""
    lines = _head(path)
    if (first := _first_row(lines)) is None:
        raise InputError("it does not start with rows of numbers; in CloudCompare, save it as an ASCII cloud")
    mark = next((mark for mark in ";\t," if mark in lines[first]), None)
    plain = str.maketrans(";,", " ." if mark != "," else "  ")
    try:
        with _opened(path) as file:
            table = np.loadtxt((line.translate(plain) for line in file), skiprows=first, ndmin=2)
    except ValueError:
        raise InputError("it is cut off, or not every row has the same numbers; export it again") from None
    titled = [line.strip("/#;, \t\n").lower().split(mark) for line in lines[:first]]
    titles = next((words for words in titled if len(words) == table.shape[1]), None)
    names = [title.strip(' "') for title in titles] if titles else map(str, range(1, table.shape[1] + 1))
    return dict(zip(names, table.T, strict=True))


def _choose_field(fields: Columns, labelling: Labelling, *, sure: bool) -> str:
    """Labels are mostly intact, which tells them from the classes of a classified LAS file.

    Unless a file is ``sure`` to have labels, a field of nothing but intact is likely an unused one.
    """
    names, (intact, *distress) = {name.lower(): name for name in fields}, labelling.numbers()
    if wanted := (labelling.field or "label" * ("label" in names)).strip().lower():
        if name := names.get(wanted) or names.get(wanted.replace(" ", "_")):
            return name
        raise InputError(
            f"it has no field {labelling.field!r}; give --label-field one of {', '.join(fields)}"
        )
    shares = {
        name: (np.mean(values == intact), np.isin(values, distress).mean(), np.isnan(values).mean())
        for name, values in fields.items()
    }
    fitting = [name for name, own in shares.items() if np.isclose(sum(own), 1) and own[0] > own[1]]
    chosen = [name for name in fitting if shares[name][1]] or fitting * sure
    if len(chosen) != 1:
        listed = ", ".join(f"{value:g}" for value in labelling.numbers())
        fault = (
            f"the fields {' and '.join(chosen)} could each be"
            if chosen
            else f"no field holds only {listed}, and mostly the first, as"
        )
        raise InputError(f"{fault} its labels; give --label-field, and --labels if they are other numbers")
    return chosen[0]


def _to_labels(values: NDArray, field: str, labelling: Labelling) -> NDArray[np.uint8]:
    labels = np.full(len(values), UNLABELLED, np.uint8)
    for label, number in enumerate(labelling.numbers()):
        labels[values == number] = label
    strange = values[(labels == UNLABELLED) & ~np.isnan(values)]
    if len(strange) or labels.all():
        fault = f"holds the label {strange[0]:g}" if len(strange) else "marks no point as intact"
        raise InputError(
            f"its field {field} {fault}; use 0 for intact, 1 for crack and 2 for pothole, or give --labels"
        )
    return labels


def _colour_columns(fields: Columns) -> Sequence[str]:
    """Without titles, they are the only three columns in a row that can be colours."""
    if not all(map(str.isdecimal, fields)):
        return next((group for group in COLOURS if set(group) <= set(fields)), ())
    runs = [[str(int(name) + step) for step in range(3)] for name in fields]
    stacks = [(run, np.stack([fields[name] for name in run])) for run in runs if set(run) <= set(fields)]
    fitting = [
        run
        for run, values in stacks
        if values.min() >= 0 and (values.max() <= 1 or (values.max() <= 255 and not (values % 1).any()))
    ]
    if len(fitting) > 1:
        raise InputError('it is unclear which columns are colours; save it with "columns title" ticked')
    return fitting[0] if fitting else ()


def _open_text(path: Path, labelling: Labelling) -> tuple[Part, str, NDArray]:
    columns = _read_columns(path)
    if labelling.field and labelling.field.isdecimal() and 0 < int(labelling.field) <= len(columns):
        labelling = replace(labelling, field=list(columns)[int(labelling.field) - 1])
    if len(columns) < 4:
        raise InputError("it has only places; export it with its colours and the scalar field of its labels")
    xyz = np.column_stack([columns.pop(name) for name in list(columns)[:3]])
    others = NO_LABELS.union(*COLOURS)
    field = _choose_field(
        {name: columns[name] for name in columns if name not in others}, labelling, sure=True
    )
    values, bands = columns.pop(field), _colour_columns(columns)
    colour = np.column_stack([columns[name] for name in bands]) if bands else None
    batch = Batch(xyz, columns.get("intensity"), colour)
    return Part(path, "text", len(xyz), lambda _: iter([batch]), sample=batch), field, values


def _open_las(path: Path, labelling: Labelling) -> tuple[Part, str, NDArray]:
    (part,), names = open_parts(path), label_fields(path)
    wanted = [name for name in names if name.lower() == (labelling.field or "label").lower()]
    fields = {name: read_dimension(path, name) for name in (wanted or names) if part.count}
    with naming(path):
        field = _choose_field(fields, labelling, sure=False)
    return part, field, fields[field]


def read_labelled(path: Path, labelling: Labelling = USUAL) -> LabelledCloud:
    if path.suffix.lower() in LAS:
        part, field, values = _open_las(path, labelling)
    elif path.suffix.lower() in TEXT:
        with naming(path):
            part, field, values = _open_text(path, labelling)
    else:
        raise InputError(f"{path}: not a format with labels; save it as LAS, LAZ or an ASCII cloud")
    with naming(path):
        labels = _to_labels(values, field, labelling)
    batches = list(part.read())
    pairs = zip(batches, np.split(labels, np.cumsum([len(batch.xyz) for batch in batches])), strict=False)
    # The labels ride as intensity, to lose the same points as the scan does.
    kept = [np.asarray(replace(batch, intensity=own).usable().intensity) for batch, own in pairs]
    given = Stated(unit=None if labelling.unit is None else parse_unit(labelling.unit))
    scan = scan_of([replace(part, batches=lambda _: iter(batches))], [path], given)
    return LabelledCloud(scan, np.concatenate(kept), field)
