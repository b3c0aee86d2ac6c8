"""How much a report holds, so that it stays small enough to send by mail and quick to open."""

from __future__ import annotations

from typing import NamedTuple

CHAPTERS, ILLUSTRATED = 500, 30
"""That a report shows, and that may have figures and pictures. The most important come first."""

PRINTED_ROWS = 100
"""Of a table on paper: two or three pages."""

SENTENCES = 200
"""Of a list of findings, notes or facts."""


class Limits(NamedTuple):
    """Rows of a table, vertices of a map, triangles of a 3D view, and bytes of a chapter's pictures."""

    rows: int = 2000
    vertices: int = 200_000
    triangles: int = 60_000
    picture_bytes: int = 30_000_000

    def shared(self, chapters: int) -> Limits:
        """What is left for each of so many chapters. Two get all.

        >>> Limits().shared(2).rows, Limits().shared(40).rows
        (2000, 100)
        """
        return Limits(*(min(2 * limit // max(chapters, 1), limit) for limit in self))
