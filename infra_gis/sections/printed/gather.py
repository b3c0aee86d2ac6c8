"""Collecting a view's words, and the spans that its numbers may measure."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely

from infra_gis.model.section import Section
from infra_gis.model.sheet import Word
from infra_gis.sections.printed.agreement import Agreement, Candidate, agree, candidates_of
from infra_gis.sections.printed.features import Features
from infra_gis.sections.printed.lettering import MIN_LETTERS, SURE, Budget, Lettering
from infra_gis.sections.printed.notation import is_imperial, lengths
from infra_gis.sections.printed.spans import Ruler
from infra_gis.sections.printed.view import LETTER, View

MIN_CONFIDENCE = 0.4
"""A number that is less sure is not tried, even against the scale."""

LETTERED = 8
"""With this many words of the file, a vector view seldom has stroked numbers, and gets only a short look."""

TALLEST = 3.0
"""Letter heights. Anything taller is a part of the drawing that reads as digits."""

ENOUGH = 2
"""With this many of the file's own numbers on dimension lines, a view needs no OCR."""


def _pieces(word: Word) -> Iterator[Word]:
    """A word, and each number in it if it is a row of them that OCR or the file has run together."""
    yield word
    if re.fullmatch(r"[\d.,'\"-]+(?: [\d.,'\"-]+)+", word.text) and not re.fullmatch(
        r"\d\d?(?: \d{3})+", word.text
    ):
        start, along = word.corners[[0, 0, 3, 3]], word.corners[1] - word.corners[0]
        for match in re.finditer(r"\S+", word.text):
            shares = np.array(match.span())[[0, 1, 1, 0]] / len(word.text)
            yield Word(match[0], start + np.outer(shares, along), min(word.confidence, 0.89))


def _is_cut_from(part: Word, whole: Word) -> bool:
    """Whether a number is a longer one that has lost a faint digit, and would be out by a factor of ten."""
    if not (part.text != whole.text and part.text in whole.text and re.fullmatch(r"\d+", whole.text)):
        return False
    return (
        whole.confidence > 0.95 and whole.text[-1] == "0" and np.hypot(*(whole.centre - part.centre)) < LETTER
    )


class Gathered:
    """What is printed in a view. Each way of reading is tried only while the cheaper ones fall short."""

    def __init__(self, view: View, neighbours: Sequence[Section], unit: str | None, budget: Budget):
        self.view, self.features, self._unit = view, Features(view), unit
        self.words: list[Word] = []
        self.candidates: list[Candidate] = []
        self._rulers = Ruler(view, 0), Ruler(view, 1)
        self._frames = [shapely.envelope(view.outline_of(section)) for section in (view.section, *neighbours)]
        lettering = Lettering(
            view, budget, lambda box: any(ruler.has_line(box) for ruler in self._rulers), self._is_ours
        )
        self._add(lettering.in_file())
        if (best := self._best()) and best.count() >= ENOUGH:
            return
        if not lettering.shows(self.words):
            self.words, self.candidates = [], []
        if len({id(one.span.word) for one in self.candidates if one.span.cost < 1.5}) >= ENOUGH:
            return
        if len(self.words) >= LETTERED and len(view.segments):
            self._add(replace(lettering, budget=Budget(0, MIN_LETTERS)).in_rows(self.words))
            if not (best := self._best()) or best.count() < ENOUGH:
                return
        self._add(lettering.in_rows(self.words))
        self._add(lettering.detected(self._explained()))
        if best := self._best():
            chains = {id(one.span.rule): one.span for one, _ in best.readings[::-1] if one.span.cost < 1.5}
            places = [box for span in chains.values() for box in self._rulers[span.axis].places_beside(span)]
            self._add(lettering.read_nearest(places, [one.span.word for one, _ in best.readings], 0.2))

    def _explained(self) -> list[Word]:
        """The words that need no second reading."""
        return [word for word in self.words if word.confidence > SURE and len(word.text) > 1]

    def _best(self) -> Agreement | None:
        return max(self.agreements(), key=lambda one: one.support, default=None)

    def _is_ours(self, place: shapely.Geometry, lead: float = 3 * LETTER) -> bool:
        """Whether no other section is nearer to a place by more than a lead."""
        own, *others = shapely.distance(self._frames, place)
        return bool(own <= min(others, default=np.inf) + lead)

    def _add(self, words: Sequence[Word]) -> None:
        self.words += words
        cut = [
            part
            for part in self.words
            if any(_is_cut_from(part, whole) for whole in words if whole is not part)
        ]
        self.candidates = [one for one in self.candidates if not any(one.span.word is part for part in cut)]
        for word in (piece for whole in words for piece in _pieces(whole)):
            stroke = word.confidence < 1 and not re.search("[02-9]", word.text)
            numeric = lengths(word.text, "mm") or lengths(word.text, "in")
            if (
                word.confidence < MIN_CONFIDENCE
                or word.height > TALLEST * LETTER
                or (stroke and len(word.text) < 2)
                or not numeric
            ):
                continue
            axis = int(abs(word.direction[1]) > 0.7)
            # Some offices letter heights level too, in a gap of the line.
            spans = self._rulers[axis].spans(word) + (
                self._rulers[1].spans(word, across=True) if not axis else []
            )
            ours = [span for span in spans if self._is_ours(shapely.LineString(span.points), LETTER)]
            self.candidates += candidates_of(ours, self.view, self.features)

    def agreements(self) -> list[Agreement]:
        """The scale in each unit that the numbers may have. Bare inches come only among marked ones."""
        marked = any(is_imperial(word.text) and word.confidence > 0.7 for word in self.words)
        units = [self._unit] if self._unit else [*(["in"] if marked else []), "mm", "cm", "m"]
        return [one for unit in units for one in agree(self.candidates, unit, self.view.zoom)]
