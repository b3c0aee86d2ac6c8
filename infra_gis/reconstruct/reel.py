"""Going through footage: skipping ahead to the sharpest frame, and back again if that was too far."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from math import inf
from typing import NamedTuple

from infra_gis.model.footage import Shot
from infra_gis.reconstruct.frames import Picture

LONGEST_WAIT = 8
"""Frames after which the camera's speed is measured again, so that it is not lost as it pulls away."""

CHOICE = 3
"""Frames of which the sharpest is taken."""


class Loss(NamedTuple):
    """Frames that were of no use, between the times ``since`` and ``until``. ``number`` is the last."""

    number: int
    since: float
    until: float
    fault: str


class Reel:
    """``frames`` counts those that were reached, and ``faults`` those of no use by their fault."""

    def __init__(self, shots: Iterable[Shot]):
        self._shots, self._ahead, self._passed = iter(shots), deque[Shot](), deque[Shot](maxlen=LONGEST_WAIT)
        self.frames, self.faults, self.losses = 0, Counter[str](), list[Loss]()

    def lose(self, fault: str, count: int, since: float, last: Shot) -> None:
        self.faults[fault] += count
        self.losses.append(Loss(last.number, since, last.when, fault))

    def _pass(self, due: float, most: int) -> int:
        self._passed.clear()
        count = 0
        while count < most and (shot := self._ahead.popleft() if self._ahead else next(self._shots, None)):
            self.frames = max(self.frames, shot.number + 1)
            if count and shot.when - due > due - self._passed[-1].when:
                self._ahead.appendleft(shot)
                break
            self._passed.append(shot)
            count += 1
        return count

    def take(self, due: float = inf, earliest: float = inf, most: int = 1) -> Picture | None:
        """The sharpest frame from ``earliest`` to ``due``, at ``most`` so far on, or the next fit one."""
        while count := self._pass(due, most):
            *others, last = list(self._passed)[-CHOICE:]
            read = [Picture.of(shot) for shot in (*(one for one in others if one.when >= earliest), last)]
            best = max(read, key=lambda picture: (not picture.fault, picture.sharpness))
            if not best.fault:
                while self._passed[-1] is not best.shot:
                    self._ahead.appendleft(self._passed.pop())
                return best
            self.lose(best.fault, count, self._passed[0].when, last)
        return None

    def put_back(self, shots: Sequence[Shot]) -> None:
        self._ahead.extendleft(reversed(shots))

    def rewind(self) -> bool:
        """Go back to the frames that the last `take` skipped, if there were any."""
        if skipped := len(self._passed) > 1:
            self.put_back(self._passed)
            self._passed.clear()
        return skipped
