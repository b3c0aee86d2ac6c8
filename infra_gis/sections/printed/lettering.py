"""The words of a view: the file's own where they are sound, and otherwise as OCR reads them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
import shapely

from infra_gis.geometry.zoom import zoomed
from infra_gis.inference import ocr
from infra_gis.model.sheet import Array, Image, Word
from infra_gis.sections.printed.glyphs import read_glyphs
from infra_gis.sections.printed.marks import CROSSED, find_runs, is_strokes, without_lines
from infra_gis.sections.printed.view import INK, LETTER, View

DETECTED_LETTER = 13.0
"""Pixels to a letter at which the detector looks for text; it misses smaller ones."""

MAX_DETECTED_PIXELS = 1.2e6
"""About 0.6 s of one core."""

SHARE = 0.65
"""Of a view's remaining letters, what one pass may read."""

MIN_LETTERS = 250.0
"""What any view may read, however many the page has: about 35 numbers."""

SHORT = 2.6
"""Letter heights of length under which a word is no title, and matters only as a dimension."""

LONG = 6.0
"""Letter heights. A longer line is dear, and is not read again where much of it is known to be prose."""

MAX_PAGE_PIXELS = 2.5e6
MAX_NOTES = 60
NOTE_LETTERS = 25
"""A page is searched for notes at this size, and this many lines are read, those nearest a note's length."""

SPOT_CHECKS = 4
"""Of a file's own words, of which one must read as it is spelt."""

TITLE_REACH = 30.0
"""Letter heights over or under a section within which a title in small letters is read."""

WIDER = 1.4
"""Letter heights that a second look adds at each end of a number: a digit and a decimal point."""

UPRIGHT = 0.7
"""The sine of the angle from which a word stands upright."""

SURE = 0.85
"""The confidence under which other ways to read a word are tried."""


def rectangle(left: float, top: float, right: float, bottom: float) -> Array:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _straightened(image: Image, word: Word, along: float, across: float) -> Image:
    """The picture of a word, with margins of these pixels."""
    x, y = word.direction
    size = np.maximum([round(word.length + 2 * along), round(word.height + 2 * across)], 2)
    turn = np.array([[x, -y], [y, x]])
    matrix = np.c_[turn, word.centre - 0.5 - turn @ ((size - 1) / 2)]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(image, matrix, size.tolist(), flags=flags, borderValue=(255,)), np.uint8)


def _core(box: Array) -> Array:
    """A detected box without its margin, from the corner at which it is likeliest to be read."""
    level = Word("", np.roll(box, -int(np.argmax((np.roll(box, -1, axis=0) - box)[:, 0])), axis=0))
    if abs(level.direction[1]) < 0.25 and max(level.length, level.height) < 4 * LETTER:
        level = Word("", rectangle(*box.min(axis=0), *box.max(axis=0)))  # a short word's slant is noise
    corners = np.roll(level.corners, int(level.height > 1.2 * level.length), axis=0)
    inwards = np.roll(corners, 1, axis=0) - corners, np.roll(corners, -1, axis=0) - corners
    return corners + sum(way / np.hypot(*way.T)[:, None] for way in inwards) * 0.12 * min(
        level.length, level.height
    )


@dataclass
class Budget:
    """The OCR that is left: pixels to search and letter heights to read. A page's is 2.5 s of one core."""

    pixels: float = 2.4e6
    letters: float = 1500.0

    @contextmanager
    def share(self, views: int) -> Iterator[Budget]:
        """A little over an equal share for one of several views, since most leave some of theirs."""
        part = min(1.0, 1.4 / views)
        own = Budget(part * self.pixels, max(part * self.letters, MIN_LETTERS))
        self.pixels, self.letters = self.pixels - own.pixels, self.letters - own.letters
        yield own
        self.pixels, self.letters = self.pixels + own.pixels, self.letters + own.letters


@dataclass(frozen=True)
class Lettering:
    """The ways to a view's words, from the cheapest. Short words are read only where ``has_line`` holds,
    and any word only where ``is_ours`` does.
    """

    view: View
    budget: Budget = field(default_factory=Budget)
    has_line: Callable[[Array], bool] = lambda corners: True
    is_ours: Callable[[shapely.Geometry], bool] = lambda place: True

    @cached_property
    def _image(self) -> Image:
        return without_lines(self.view.image)

    def read(self, corners: Array) -> Word:
        """The text within tight corners."""
        picture = _straightened(self._image, Word("", corners), 2, 2)
        text, confidence = read_glyphs(picture)
        return Word(text, corners, confidence)

    def second_look(self, word: Word) -> Word:
        """A number with its neighbours and the lines through it, which may have taken a digit with them."""
        start, end = -WIDER * word.height * word.direction, WIDER * word.height * word.direction
        wide = Word("", word.corners + np.array([start, end, end, start]))
        line = ocr.read_line(_straightened(self.view.image, wide, 0, word.height / 6))
        return replace(wide, text=line.text.strip(), confidence=min(line.confidence, SURE))

    def read_nearest(self, boxes: list[Array], known: list[Word], cover: float = 0.85) -> list[Word]:
        """Read the boxes of which no known word covers a share, as many as there is time for."""
        shapes = shapely.polygons(np.reshape(boxes, (-1, 4, 2)))
        known = [word for word in known if word.confidence]
        taken = shapely.polygons(np.reshape([word.corners for word in known], (-1, 4, 2)))
        taken = shapely.buffer(taken, 0.3 * LETTER, quad_segs=1)
        own, other = shapely.STRtree(taken).query(shapes)
        new = np.ones(len(boxes), bool)
        lengths = np.array([Word("", box).length / LETTER for box in boxes])
        covers = shapely.area(shapes[own] & taken[other]) / shapely.area(shapes[own])
        new[own[covers > cover]] = False
        prose = np.array([not re.search(r"\d", word.text) for word in known], bool)
        new[(lengths > LONG) & (np.bincount(own, covers * prose[other], len(boxes)) > cover / 2)] = False
        heights = np.array([Word("", box).height / LETTER for box in boxes])
        new &= np.array([self.is_ours(shape) for shape in shapes], bool)
        lined = np.array(
            [is_new and self.has_line(box) for is_new, box in zip(new, boxes, strict=True)], bool
        )
        # Most numbers are about three letters long, and most titles are in large letters.
        away = shapely.distance(self.view.outline, shapes) / LETTER
        cost = np.abs(np.log(lengths / 3)) + away / 30
        cost += np.where(heights > 1.3, -1.5 * (lengths > 5), 1.5 * ~lined)
        order = np.argsort(cost)
        chosen, least = [], self.budget.letters * (1 - SHARE)
        left, _, right, _ = self.view.outline.bounds
        over = shapely.intersects(shapes, shapely.box(left, 0, right, len(self._image))) & (
            away < TITLE_REACH
        )
        wanted = lined | ((lengths > SHORT) & (over | (away < 3) | (heights > 1.3)))  # or a title, or a slope
        for index in order[(new & wanted)[order]]:
            if is_strokes(_straightened(self._image, Word("", boxes[index]), 1, 1)):
                continue
            if self.budget.letters < least:
                break
            self.budget.letters -= lengths[index] + 4
            chosen.append(Word("", boxes[index]))
        return [word for word in self._read_all(chosen, known) if word.text]

    def _read_all(self, places: list[Word], known: list[Word]) -> list[Word]:
        """The level places first, since many an upright one only cuts across their lines of text."""
        level = [place for place in places if abs(place.direction[1]) <= UPRIGHT]
        words = dict(zip(level, ocr.on_cores(self.read, [place.corners for place in level]), strict=True))
        unread = self._image.copy()
        for word in (*known, *words.values()):
            if (
                word.direction[0] > UPRIGHT
                and word.confidence > SURE
                and len(re.findall(r"\w", word.text)) > 1
            ):
                cv2.fillConvexPoly(unread, word.corners.round().astype(np.int32), 255)

        def is_new(place: Word) -> bool:
            left, whole = (
                np.count_nonzero(_straightened(one, place, 0, 0) < INK) for one in (unread, self._image)
            )
            return bool(left > (1 - CROSSED) * whole)

        upright = [place for place in places if place not in words and is_new(place)]
        words |= zip(upright, ocr.on_cores(self._read_either_way, upright), strict=True)
        return [words[place] for place in places if place in words]

    def _read_either_way(self, place: Word) -> Word:
        word = self.read(place.corners)
        if word.confidence < SURE and word.length > 1.4 * word.height:
            other = self.read(np.roll(word.corners, 2, axis=0))
            return other if other.confidence > SURE and len(other.text) > 1 else word
        return word

    def _with_fraction(self, word: Word) -> Word:
        up = (word.corners[0] - word.corners[3]) / word.height * LETTER
        start, end = word.corners[3], word.corners[2] + 0.2 * LETTER * word.direction
        read = self.read(np.array([start + 1.5 * up, end + 1.5 * up, end - 0.5 * up, start - 0.5 * up]))
        known, fraction = re.sub(r"[^\d'-].*", "", word.text), re.search(r"\d+/\d+", read.text)
        return Word(f"{known} {fraction[0]}", word.corners, read.confidence) if fraction else word

    def in_file(self) -> list[Word]:
        """The file's own words, read from their pictures where their characters are unsound."""
        words = self.view.words
        unsound = [
            one for one in words if not one.confidence and len(one.text) < 12 and re.match(r"\d", one.text)
        ]
        mended = dict(zip(unsound, ocr.on_cores(self._with_fraction, unsound), strict=True))
        return [mended.get(word, word) for word in words]

    def shows(self, words: list[Word]) -> bool:
        """Whether the file's words are what is drawn: a font may map its letters to any characters."""
        sound = [word for word in words if word.confidence == 1 and 2 < len(word.text) < 12]
        sound.sort(key=lambda word: self.view.outline.distance(shapely.Point(word.centre)))
        pairs = ((word.text, self.read(word.corners).text) for word in sound[:SPOT_CHECKS])
        return not sound or any(
            re.sub(r"\W", "", own) == re.sub(r"\W", "", seen) != "" for own, seen in pairs
        )

    def in_rows(self, known: list[Word]) -> list[Word]:
        """Level and upright runs of marks that stand clear of the drawing."""
        level, upright = find_runs(self.view.image, self._image)
        boxes = [rectangle(*run) for run in level] + [np.roll(rectangle(*run), 1, axis=0) for run in upright]
        return self.read_nearest(boxes, known)

    def detected(self, known: list[Word]) -> list[Word]:
        """What the text detector finds besides: words on hatching, at a slant, or run into a line."""
        zoom = min(
            DETECTED_LETTER / LETTER,
            float(np.sqrt(min(MAX_DETECTED_PIXELS, self.budget.pixels) / self._image.size)),
        )
        if zoom < 0.6 * DETECTED_LETTER / LETTER:
            return []
        self.budget.pixels = max(self.budget.pixels - zoom**2 * self._image.size, 0.0)
        boxes = [_core(box / zoom) for box in ocr.find_text(zoomed(self.view.image, zoom))]
        return self.read_nearest([box for box in boxes if Word("", box).height > 0.5 * LETTER], known)

    def prose(self) -> list[Word]:
        """The long level lines of a whole page, among which its notes are."""
        zoom = min(1.0, float(np.sqrt(MAX_PAGE_PIXELS / self.view.image.size)))
        lines = [Word("", _core(box / zoom)) for box in ocr.find_text(zoomed(self.view.image, zoom))]
        long = [line for line in lines if line.direction[0] > 0.95 and line.length > 4 * line.height]
        long.sort(key=lambda line: abs(np.log(line.length / line.height / NOTE_LETTERS)))
        return ocr.on_cores(self.read, [line.corners for line in long[:MAX_NOTES]])
