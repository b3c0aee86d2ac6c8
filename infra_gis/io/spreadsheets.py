"""A table in a CSV file or a workbook, as columns of text under a header that is searched for."""

from __future__ import annotations

import csv
import datetime
import io
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Generic, TypeVar

from infra_gis.errors import InputError
from infra_gis.io.files import read_bytes, read_text

T = TypeVar("T")
H = TypeVar("H")

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

TITLE_ROWS = 100
"""The header is looked for in this many rows."""

_TOTAL = re.compile(r"(?<![^\W_])(?:sub|grand)?totals?(?![^\W_])")
_SUMMARY = re.compile(
    r"(?:(?:section|branch|weighted) )?"
    r"(?:sum|mean|average|avg|all|overall|count|(?:zwischen|gesamt)?summe|gesamt|mittelwert)"
    r"(?: (?:of|all|area|size|sample|samples|units|sections))*"
)
"""Words that label a total only by themselves, since "Mean Street" and "SUM-12" are names."""

_GROUPS = " '\u2019\u00a0\u202f"
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}{_GROUPS}]\d{{3}})+|\d+|(?=[{mark}]\d))(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
"""A number, by its decimal mark."""


class _Stored(str):
    """The text of a value that was stored as a number, so that its point is a decimal one."""

    __slots__ = ()

    def strip(self, _: str | None = None, /) -> str:
        return self


@dataclass
class Sheet(Generic[H]):
    """The rows under a header. ``mark`` is the decimal mark to assume where no cell shows which it is."""

    name: str
    header: H
    rows: list[int]
    columns: list[Sequence[str]]
    mark: str | None

    def place(self, index: int) -> str:
        return f"{self.name}: row {self.rows[index]}"

    def drop(self, indices: Collection[int]) -> None:
        if indices:
            kept = [index for index in range(len(self.rows)) if index not in indices]
            self.rows = [self.rows[index] for index in kept]
            self.columns = [[column[index] for index in kept] for column in self.columns]

    def parse(self, cells: Sequence[str], read: Callable[[str], T]) -> list[T]:
        """Read each distinct cell of a column once. A ValueError becomes an error that names the row."""
        values = {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = read(cell.strip())
            except ValueError as error:
                raise InputError(f"{self.place(cells.index(cell))}: {error}") from None
        return list(map(values.__getitem__, cells))

    def numbers(self, columns: Mapping[str, Sequence[str]]) -> dict[str, list[float | None]]:
        """Read columns of numbers, by name. The cells that can have only one decimal mark settle the rest."""
        cells = {cell.strip() for column in columns.values() for cell in set(column) if type(cell) is str}
        fits = {mark: set(filter(pattern.fullmatch, cells)) for mark, pattern in _NUMBERS.items()}
        shown = [mark for mark, other in (".,", ",.") if fits[mark] - fits[other]]
        settled = shown[0] if len(shown) == 1 else None if shown else self.mark

        def reader(name: str) -> Callable[[str], float | None]:
            def read(cell: str) -> float | None:
                if cell.isdecimal() or isinstance(cell, _Stored):
                    return float(cell)
                marks = [mark for mark in ".," if cell in fits[mark]]
                if len(marks) == 1 or (marks and settled):
                    return _number(cell, settled if settled in marks else marks[0])
                if len(values := {_number(cell, mark) for mark in marks}) > 1:
                    fault = f"in the {name} {cell}, the mark may be for thousands or for decimals"
                    raise ValueError(f"{fault}; write it as {max(values):.0f} or as {cell}0")
                if not values and cell.strip("-\u2013\u2014"):
                    remedy = (
                        "give the number alone"
                        if re.search(r"\d", cell)
                        else "give one, or leave the cell empty"
                    )
                    raise ValueError(f"the {name} {cell[:40]!r} is not a number; {remedy}")
                return values.pop() if values else None

            return read

        return {name: self.parse(column, reader(name)) for name, column in columns.items()}


def is_total(cell: str) -> bool:
    """Whether a cell reads as the label of a row that sums up others.

    >>> [is_total(cell) for cell in ("Elm Total", "Avg.", "Sum (3 units)", "Mean Street", "SUM-12")]
    [True, True, True, False, False]
    """
    text = cell.casefold()
    return bool(_TOTAL.search(text) or _SUMMARY.fullmatch(text.partition("(")[0].strip(" .:=*")))


def totals_note(sheet: Sheet[H], indices: Collection[int]) -> list[str]:
    """Which rows are left out as totals, if any."""
    rows = ", ".join(str(sheet.rows[index]) for index in sorted(indices))
    return [f"{sheet.name}: left out as totals: row {rows}."] if indices else []


def rough_number(cell: str, mark: str | None) -> float:
    """A cell's number, or 0, for a check that must not fail. An unsettled mark is taken for thousands."""
    text = cell.strip()
    values = {own: _number(text, own) for own, pattern in _NUMBERS.items() if pattern.fullmatch(text)}
    return values.get(mark or "", max(values.values(), default=0.0))


def _number(cell: str, mark: str) -> float:
    if mark == "." and cell.replace(".", "").isdecimal():
        return float(cell)
    return float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", "."))


def read_sheets(path: Path, find_header: Callable[[Sequence[str]], H | None]) -> list[Sheet[H]]:
    """Every visible sheet of a file that has a row which ``find_header`` takes for a header."""
    if path.suffix.lower() in WORKBOOKS:
        sheets = (_under_header(name, iter(rows), find_header, ".") for name, rows in _workbook(path))
        return [sheet for sheet in sheets if sheet]
    text = read_text(path)
    for delimiter in ",;\t|":
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            if sheet := _under_header(str(path), reader, find_header, "." if delimiter == "," else None):
                _check_quotes(sheet, delimiter)
                return [sheet]
        except csv.Error as error:
            fault = f"is no CSV table by line {reader.line_num} ({error})"
            raise InputError(f"{path}: {fault}; close any open quote, or save it again as CSV") from error
    return []


def _check_quotes(sheet: Sheet[H], delimiter: str) -> None:
    """A quote that is never closed swallows the rows after it into one cell."""
    least = max(len(sheet.columns) // 2, 4)
    for column in sheet.columns:
        for cell in set(column) if "\n" in "".join(column) else ():
            if any(line.count(delimiter) >= least for line in cell.splitlines()[1:]):
                raise InputError(f"{sheet.place(column.index(cell))}: a quote is not closed; close it")


def _under_header(
    name: str, rows: Iterator[list[str]], find_header: Callable[[Sequence[str]], H | None], mark: str | None
) -> Sheet[H] | None:
    for number, headings in enumerate(islice(rows, TITLE_ROWS), 1):
        try:
            header = find_header(headings)
        except ValueError as error:
            raise InputError(f"{name}: row {number}: {error}") from None
        if header is not None:
            break
    else:
        return None
    body = {at: row for at, row in enumerate(rows, number + 1) if row != headings and "".join(row).strip()}
    if stray := next((at for at, row in body.items() if "".join(row[len(headings) :]).strip()), None):
        remedy = "put quotes around a cell that holds a comma, or add the heading"
        raise InputError(f"{name}: row {stray}: has more cells than the header; {remedy}")
    columns = islice(zip_longest(headings, *body.values(), fillvalue=""), len(headings))
    return Sheet(name, header, list(body), [column[1:] for column in columns], mark)


def _workbook(path: Path) -> list[tuple[str, list[list[str]]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(False)
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        }
    except CalamineError as error:
        raise InputError(
            f"{path}: is no readable workbook ({error}); save it again as xlsx or CSV"
        ) from error
    return [
        (
            f"{path}, sheet {name}" if len(sheets) > 1 else str(path),
            [[cell if isinstance(cell, str) else cell_text(cell) for cell in row] for row in rows],
        )
        for name, rows in sheets.items()
    ]


def cell_text(value: object) -> str:
    """A typed value as text.

    >>> cell_text(12.0), cell_text(1.25), cell_text(None), cell_text(datetime.datetime(2025, 4, 3, 9))
    ('12', '1.25', '', '2025-04-03')
    """
    if isinstance(value, float):
        return _Stored(f"{value:.15g}") if value == value else ""
    if isinstance(value, datetime.date):
        return value.isoformat()[:10]
    return "" if value is None else str(value).strip()
