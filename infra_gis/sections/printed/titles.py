"""A view's title, and the scale printed with it."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from infra_gis.model.sheet import Word
from infra_gis.sections.printed.view import LETTER, View

_NAMES_A_VIEW = re.compile(
    r"sec[ct]i[oó]n|schnitt|coupe|se[cç]+[aã]o|corte|sezione|doorsnede|przekr|\bd[eé]tail|\bprofil"
    r"|截面|断面|剖面|^\w{1,3}[梁板]$|разрез|сечение",
    re.IGNORECASE,
)
_REFERS = re.compile(r"\b(?:see|refer|siehe|voir|ver|notes?)\b|^\W*(?:for|details of)\b", re.IGNORECASE)
_CUT = re.compile(r"\b(\w) ?- ?\1\b")

LARGE = 1.3
"""Against the view's usual word, the height from which capitals are a title's, whatever they say."""

LONGEST = 70
"""Characters. A longer line is a note."""


def _row(first: Word, words: Sequence[Word]) -> list[Word]:
    """The words that follow one another on a word's line, from the left, each place read once."""
    row = [first]
    level = [word for word in words if abs(word.centre[1] - first.centre[1]) < 0.4 * first.height]
    for word in sorted(level, key=lambda word: abs(word.centre[0] - first.centre[0])):
        before, after = row[0].corners[0, 0] - word.corners[1, 0], word.corners[0, 0] - row[-1].corners[1, 0]
        if -0.5 < max(before, after) / first.height < 1.5 and 0.7 < word.height / first.height < 1.45:
            row.insert(0 if before > after else len(row), word)
    return row


def _joined(row: Sequence[Word]) -> Word:
    corners = np.array([row[0].corners[0], row[-1].corners[1], row[-1].corners[2], row[0].corners[3]])
    return Word(" ".join(word.text for word in row), corners)


def _score(line: Word, view: View, usual: float) -> float:
    """How likely a line is the title; zero or less if it is not."""
    left, top, right, bottom = view.outline.bounds
    (x0, y0), (x1, y1) = line.corners.min(axis=0), line.corners.max(axis=0)
    named, off = bool(_NAMES_A_VIEW.search(line.text)), abs(x0 + x1 - left - right) / 2 / (right - left)
    large = line.height > LARGE * usual and off < 0.2 and re.search(r"[A-Z]{4}", line.text)
    beside = x1 < left or x0 > right or (y1 > top and y0 < bottom)
    if beside or not (named or large) or _REFERS.search(line.text) or len(line.text) > LONGEST:
        return 0.0
    away = max(top - y1, y0 - bottom) / (0.4 * max(right - left, bottom - top) + 10 * LETTER)
    return 1.5 * named + min(line.height / usual, 1.6) - off - 1.5 * away


def find_title(view: View, words: Sequence[Word]) -> tuple[str | None, float | None]:
    """The title over or under a section, and the N of a scale of 1:N printed by it."""
    level = [word for word in words if word.direction[0] > 0.95 and word.confidence > 0.6]
    lines = [_joined(_row(word, level)) for word in level if re.search(r"[^\W\d]{2}", word.text)]
    usual = max(LETTER, float(np.median([word.height for word in level] or LETTER)))
    first = max(lines, key=lambda line: _score(line, view, usual) + len(line.text) / 100, default=None)
    if first is None or _score(first, view, usual) <= 0:
        return None, None
    title = {0.0: first.text}
    for line in lines if not _CUT.search(first.text) else ():
        across, down = (line.centre - first.centre) / first.height
        if abs(across) < 1.5 and 0.9 < abs(down) < 2 and 0.85 < line.height / first.height < 1.18:
            title[float(np.sign(down))] = line.text
    reach = np.array([first.length + 4 * LETTER, 3.5 * first.height])
    near = " | ".join(word.text for word in level if (np.abs(word.centre - first.centre) < reach).all())
    ratios = set(re.findall(r"(?<![\d.,])1 ?[:\uff1a] ?([1-9]\d{1,2})(?![\d.,])", near))
    return " ".join(text for _, text in sorted(title.items())), float(ratios.pop()) if len(
        ratios
    ) == 1 else None
