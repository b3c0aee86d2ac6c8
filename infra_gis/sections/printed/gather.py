"""Collecting a view's words, and the spans that its numbers may measure."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely

from infra_gis.model.section import Section
from infra_gis.model.sheet import Word
from infra_gis.sections.printed.agreement import Agreement, agree
from infra_gis.sections.printed.candidates import Candidate, candidates_of, clash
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

STYLE = 3
"""Numbers that are written alike show how the office writes them all."""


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


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, unicodedata.normalize("NFKC", text)))


class Gathered:
    """What is printed in a view. Each way of reading is tried only while the cheaper ones fall short."""

    def __init__(self, view: View, neighbours: Sequence[Section], unit: str | None, budget: Budget):
        self.view, self.features, self._unit = view, Features(view), unit
        self.words: list[Word] = []
        self.candidates: list[Candidate] = []
        self._agreements: list[Agreement] | None = None
        self._rulers = Ruler(view, 0), Ruler(view, 1)
        self._frames = [shapely.envelope(view.outline_of(section)) for section in (view.section, *neighbours)]
        lettering = Lettering(
            view, budget, lambda box: any(ruler.has_line(box) for ruler in self._rulers), self._is_ours
        )
        self._add(lettering.in_file())
        if (best := self._best()) and best.count() >= ENOUGH:
            return
        if not lettering.shows(self.words):
            self.words, self.candidates, self._agreements = [], [], None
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
            self._look_again(lettering)

    def _look_again(self, lettering: Lettering) -> None:
        """A number at odds with the scale is believed only if it reads the same with its surroundings."""
        best = self._best()
        agreeing = [one.span for one, _ in best.readings if one.telling] if best else []
        odd = [one.span for one in self.candidates if one.clear and one.span.word.confidence < 1]
        for word in dict.fromkeys(one.word for one in odd if not any(clash(one, b) for b in agreeing)):
            wide = lettering.second_look(word)
            if _digits(word.text) not in map(_digits, [wide.text, *wide.text.split()]):
                self.candidates = [one for one in self.candidates if one.span.word is not word]
                self.words = [one for one in self.words if one is not word]
                self._add([replace(word, confidence=SURE), wide])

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
        if not words:
            return
        self.words, self._agreements = [*self.words, *words], None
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
                or (len(word.text) < 2 and (stroke or word.confidence < SURE))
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

    def possible_in(self, unit: str | None) -> list[Candidate]:
        """Metres to three places never mix with bare centimetres, so those are only scraps of them."""
        if unit != "m" or sum(bool(re.fullmatch(r"\d+[.,]\d{3}", word.text)) for word in self.words) < STYLE:
            return self.candidates
        whole = re.compile(r"\d[.,]\d|m")
        return [
            one
            for one in self.candidates
            if one.span.word.confidence == 1 or whole.search(one.span.word.text)
        ]

    def agreements(self) -> list[Agreement]:
        """The scale in each unit that the numbers may have. Bare inches come only among marked ones."""
        if self._agreements is None:
            marked = any(is_imperial(word.text) and word.confidence > 0.7 for word in self.words)
            units = [self._unit] if self._unit else [*(["in"] if marked else []), "mm", "cm", "m"]
            self._agreements = [
                one for unit in units for one in agree(self.possible_in(unit), unit, self.view.zoom)
            ]
        return self._agreements
