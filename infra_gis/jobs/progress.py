"""Progress on stderr."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

QUIET_SECONDS = 2.0
"""A line is written at most this often, so a quick job prints none and a log stays short."""


class Progress:
    def __init__(self, what: str, total: int):
        self._what, self._total, self._shown = what, total, time.monotonic()

    def show(self, done: int, detail: str = "") -> None:
        if done < self._total and time.monotonic() - self._shown >= QUIET_SECONDS:
            self._shown = time.monotonic()
            print(f"{self._what} {done}/{self._total} {detail}".rstrip(), file=sys.stderr, flush=True)


def tracked(items: Iterable[T], what: str, total: int) -> Iterator[T]:
    progress = Progress(what, total)
    for done, item in enumerate(items, 1):
        yield item
        progress.show(done)
