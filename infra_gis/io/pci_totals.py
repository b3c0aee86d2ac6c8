"""The rows of a table of distresses that sum up others, told by their labels and by their sizes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from infra_gis.errors import InputError
from infra_gis.io.pci_words import squeeze
from infra_gis.io.spreadsheets import Sheet, is_total, rough_number, totals_note

Block = tuple[tuple[str, str], str, int]
"""Rows that follow each other under one ID: their branch and section, their sample unit, and the first."""

Cells = Mapping[str, Sequence[str]]

ROUNDED = 0.005
"""The share by which a total may differ from the sum of rounded sizes."""

KEPT, TOTAL, NAMED, EITHER = range(4)
"""``NAMED`` is a sample unit whose section only has the name of a total."""

_PLACE = ("network_id", "branch_id", "section_id")
_WORD = re.compile(r"[^\W\d_]{3,}")


def drop_totals(sheet: Sheet[Any], columns: Mapping[str, int]) -> list[str]:
    """Leave out totals and lone remarks, and give the notes on it. A row that may be either is an error."""
    notes = _drop_lines(sheet, columns)
    cells = {name: sheet.columns[column] for name, column in columns.items()}
    cells["code"] = cells.get("distress_code") or cells.get("distress", ())
    if 0 not in (columns.get(name) for name in ("section_id", "sample_id", "assessed")):
        cells["first"] = sheet.columns[0]
    blocks, totals, heads = _blocks(cells), list[int](), dict[int, int]()
    for at, verdict in _Reckoner(cells, sheet.mark).verdicts(blocks):
        (_, section), sample, start = blocks[at]
        which = f"{sheet.place(start)}: sample unit {sample[:40]!r} of {section[:40]!r}"
        if verdict == EITHER:
            raise InputError(f"{which} may be a total; delete the row if it is, or else give it another ID")
        if verdict == NAMED:
            notes.append(f"{which} is rated, since it sums up no others. Delete it if it is a total.")
        else:
            end = blocks[at + 1][2] if at + 1 < len(blocks) else len(sheet.rows)
            totals += range(start, end)
            if end < len(sheet.rows) and blocks[at + 1][0] == blocks[at][0] and not is_total(section):
                heads[start] = end
    _hand_down(sheet, [columns[name] for name in _PLACE if name in columns], heads)
    notes += totals_note(sheet, totals)
    sheet.drop(set(totals))
    return notes


def _hand_down(sheet: Sheet[Any], columns: Sequence[int], heads: Mapping[int, int]) -> None:
    """A total at the head of a section leaves its IDs to the row below it, whose own may be blank."""
    for column in columns if heads else ():
        cells = sheet.columns[column] = list(sheet.columns[column])
        for head, below in heads.items():
            cells[below] = cells[below].strip() or cells[head]


def _drop_lines(sheet: Sheet[Any], columns: Mapping[str, int]) -> list[str]:
    """Totals that are labelled in place of a distress, and remarks that stand alone in the first column."""
    first, *others = sheet.columns
    codes = sheet.columns[columns.get("distress_code", columns.get("distress", 0))]
    labels = set(filter(is_total, set(codes)))
    bare = {cell for cell in set(codes) if not squeeze(cell)} | labels
    heads_rows = any(column == 0 for name, column in columns.items() if name.endswith("_id"))
    totals, remarks = [], []
    for index in [index for index, cell in enumerate(codes) if cell in bare]:
        below = index + 1 < len(first) and not first[index + 1].strip()
        if codes[index] in labels:
            totals.append(index)
        elif not (heads_rows and below) and not any(column[index].strip() for column in others):
            remarks.append(index)
    notes = totals_note(sheet, totals)
    sheet.drop({*totals, *remarks})
    return notes


def _blocks(cells: Cells) -> list[Block]:
    """A blank ID repeats the one above. A label to the left of a blank section stands for the section."""
    blank = ("",) * len(cells["code"])
    columns = (
        cells.get(name, blank) for name in ("first", "branch_id", "section_id", "sample_id", "sample_size")
    )
    blocks, place, unit, above = list[Block](), ("", ""), "", ("",) * 5
    for index, typed in enumerate(zip(*columns, strict=True)):
        if typed != above:
            _, branch, section, sample, size = typed
            branch, section, sample = branch.strip() or place[0], section.strip(), sample.strip()
            if not section:
                left = (typed[at] for at in (1, 0) if typed[at] != above[at] and is_total(typed[at]))
                section = next(left, place[1])
            above = typed
            if (branch, section) != place or (sample != unit if sample else size.strip()):
                place, unit = (branch, section), sample
                blocks.append((place, sample, index))
    return blocks


@lru_cache(4096)
def _shape(name: str) -> str:
    """
    >>> _shape("SU-12") == _shape("SU-3"), _shape("A") == _shape("B"), _shape("A") == _shape("Razem")
    (True, True, False)
    """
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]{1,2}", "a", _WORD.sub("*", name)))


class _Reckoner:
    """Goes down a table with the running sum of its sample units' sizes."""

    def __init__(self, cells: Cells, mark: str | None) -> None:
        self._codes, self._cells = cells["code"], cells["sample_size"]
        self._sizes = {cell: rough_number(cell, mark) for cell in set(self._cells)}
        self._labels = {cell.strip() for cell in set(cells["sample_id"]) if is_total(cell)} | {""}
        self._sums = [0.0]
        self._starts = [0, 0, 0]  # The first unit of the section, of the branch and of the table.
        self._subtotals = False

    def verdicts(self, blocks: Sequence[Block]) -> Iterator[tuple[int, int]]:
        """The place in ``blocks`` of each that is not plainly a sample unit, and what it is."""
        units: dict[tuple[str, str], set[str]] = {}
        at, branch = -1, None
        for place, group in groupby(blocks, itemgetter(0)):
            run, named, fresh = list(group), is_total(place[1]), True
            seen = units.setdefault(place, set())
            real = [sample for _, sample, _ in run if sample not in self._labels]
            shapes = {_shape(next(iter(seen)))} if seen else set()
            for _, sample, row in run:
                at += 1
                if sample in seen:
                    continue
                if sample in self._labels:
                    verdict = self._labelled(sample, row, named, among=bool(real or seen))
                elif (shape := _shape(sample)) in shapes:
                    verdict = KEPT
                elif seen:
                    verdict = self._odd(sample, row, shapes, last=sample == real[-1])
                else:
                    verdict = self._first(sample, row, named, alone=len(set(real)) == 1)
                if verdict:
                    yield at, verdict
                if verdict == TOTAL or not sample:
                    continue
                if fresh:
                    count = len(self._sums) - 1
                    self._starts[:2] = count, self._starts[1] if place[0] == branch else count
                    fresh, branch = False, place[0]
                seen.add(sample)
                shapes.add(_shape(sample) if sample in self._labels else shape)
                self._sums.append(self._sums[-1] + self._sizes[self._cells[row]])

    def _above(self, row: int) -> tuple[float, set[int], set[int]]:
        """A row's size, how many units above it could sum up, and those counts whose sum it is."""
        size, last = self._sizes[self._cells[row]], len(self._sums) - 1
        sums = {last - start: self._sums[-1] - self._sums[start] for start in self._starts if start < last}
        fitting = {count for count, total in sums.items() if math.isclose(size, total, rel_tol=ROUNDED)}
        return size, set(sums), fitting if size else set()

    def _labelled(self, sample: str, row: int, named: bool, *, among: bool) -> int:
        """A sample ID that is blank or names a total. A section's only unit may well be called "All"."""
        if not sample:
            return TOTAL if named and not among else KEPT
        size, _, summed = self._above(row)
        if among or named or not size:
            return TOTAL
        if squeeze(sample) == "all":
            return EITHER if summed - {1} and not squeeze(self._codes[row]) else KEPT
        return TOTAL if summed - {1} else EITHER

    def _odd(self, sample: str, row: int, shapes: set[str], *, last: bool) -> int:
        """An ID unlike the others of its section, which may say "total" or "mean" in any language."""
        size, _, summed = self._above(row)
        word, start = "0" not in _shape(sample) and bool(_WORD.search(sample)), self._starts[0]
        mean = (self._sums[-1] - self._sums[start]) / max(len(self._sums) - 1 - start, 1)
        if word and all("0" in shape for shape in shapes):
            clean = not squeeze(self._codes[row])
            return EITHER if summed or (clean and math.isclose(size, mean, rel_tol=ROUNDED)) else KEPT
        return EITHER if last and summed - {1} and not sample.isdecimal() else KEPT

    def _first(self, sample: str, row: int, named: bool, *, alone: bool) -> int:
        """A section's first unit. In a total, the count of the units stands in the place of an ID."""
        if not (named or alone):
            return KEPT
        size, counts, summed = self._above(row)
        number = int(match[0]) if (match := re.match(r"\d{1,9}", sample)) else None
        if not named:
            return EITHER if summed - {1} and (number in summed - {1} or _shape(sample) == "*") else KEPT
        if number in (summed if size else counts) and (number != 1 or self._subtotals):
            self._subtotals = True
            return TOTAL
        if not alone:
            return KEPT
        return EITHER if summed - {1} or number in counts - {1} or summed == counts == {1} else NAMED
