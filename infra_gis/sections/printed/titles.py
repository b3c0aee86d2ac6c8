"""A view's title, and the scale printed with it."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from infra_gis.model.sheet import Word
from infra_gis.sections.printed.view import LETTER, View

_NAMES_A_VIEW = re.compile(
    r"sec[ct]i[oó]n|schnitt|coupe|se[cç]+[aã]o|corte|sezione|doorsnede|przekr|\bdetail|\bprofil|截面|断面|剖面|разрез|сечение",
    re.IGNORECASE,
)
_REFERS = re.compile(r"^\W*(?:see|for|refer|siehe|voir|ver|notes?)\b|\d{3}", re.IGNORECASE)

LARGE = 1.25
"""Letter heights from which lettering is a title's, whatever it says."""


def _box(word: Word) -> tuple[float, float, float, float]:
    return (*word.corners.min(axis=0), *word.corners.max(axis=0))


def find_title(view: View, words: Sequence[Word]) -> tuple[str | None, float | None]:
    """The title over or under a section, and the N of a scale of 1:N printed by it."""
    left, top, right, bottom = view.outline.bounds
    level = [word for word in words if word.direction[0] > 0.95 and word.confidence > 0.6]
    lettered = [word for word in level if re.search(r"[^\W\d]{3}|[\u4e00-\u9fff]{2}", word.text)]
    scores = {}
    for index, word in enumerate(lettered):
        x0, y0, x1, y1 = _box(word)
        named, large = bool(_NAMES_A_VIEW.search(word.text)), word.height > LARGE * LETTER
        beside = x1 < left or x0 > right or (y1 > top and y0 < bottom)
        off = abs(x0 + x1 - left - right) / 2 / (right - left)
        if (
            not beside
            and (named or (large and off < 0.2))
            and not _REFERS.search(word.text)
            and len(word.text) < 70
        ):
            away = max(top - y1, y0 - bottom) / (0.4 * max(right - left, bottom - top) + 10 * LETTER)
            scores[index] = 1.5 * named + min(word.height / LETTER, 1.6) - off - 1.5 * away
    if not scores:
        return None, None
    first = lettered[max(scores, key=lambda index: scores[index])]
    x0, y0, x1, y1 = _box(first)
    lines = [
        word
        for word in lettered
        if x0 < word.centre[0] < x1 or word.corners[0, 0] < first.centre[0] < word.corners[1, 0]
        if word is first
        or (
            0.8 < word.height / first.height < 1.25
            and 0.8 < abs(word.centre[1] - first.centre[1]) / first.height < 2
        )
    ]
    title = " ".join(dict.fromkeys(word.text for word in sorted(lines, key=lambda word: word.centre[1])))
    reach = np.array([x1 - x0 + 4 * LETTER, 3.5 * (y1 - y0)])
    near = " | ".join(word.text for word in level if (np.abs(word.centre - first.centre) < reach).all())
    ratios = set(re.findall(r"(?<![\d.,])1 ?[:：] ?([1-9]\d{1,2})(?![\d.,])", near))
    return title, float(ratios.pop()) if len(ratios) == 1 else None
