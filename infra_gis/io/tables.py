"""Rows as a CSV file."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

_FORMULA_STARTS = tuple("=+-@\t\r\n")


def write_table(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    headings = list(dict.fromkeys(key for row in rows for key in row))
    write_guarded(path, headings, ([row.get(key) for key in headings] for row in rows))


def write_rows(path: Path, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(headings)
        writer.writerows(rows)


def write_guarded(path: Path, headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write rows whose text may be a user's."""
    cells = ([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    write_rows(path, headings, cells)


@lru_cache(4096)
def guarded(text: str) -> str:
    """A user's text as a cell that no spreadsheet takes for a formula.

    >>> guarded("=1+1"), unguarded(guarded("=1+1")), guarded("Main St")
    ("'=1+1", '=1+1', 'Main St')
    """
    return f"'{text}" if text.lstrip("' ").startswith(_FORMULA_STARTS) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guarded(cell[1:]) == cell else cell
