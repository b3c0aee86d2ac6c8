"""Choosing one of the alignments that a file holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pyproj import CRS

from infra_gis.errors import InputError, UsageError
from infra_gis.model.alignment import Alignment
from infra_gis.model.lists import some_names

LISTED_NAMES = 20
"""Names shown in an error: a road network has thousands, and the message is one line."""


class Candidate(NamedTuple):
    """An alignment that has not been read yet, so that a fault in one does not bar the others.

    `names` are those it answers to, the best first. `read` takes the name to give it and the user's CRS.
    """

    names: Sequence[str | None]
    read: Callable[[str, CRS | None], Alignment]


def choose(candidates: Sequence[Candidate], name: str | None) -> tuple[str, Candidate]:
    """The candidate that the user means, with a name that no other has."""
    if not candidates:
        raise InputError("it holds no alignment or valid line; export one with its plan geometry")
    matches = list(zip(labels(candidates), candidates, strict=True))
    if name is not None:
        found = [match for match in matches if match[0] == name] or [
            (label, candidate)
            for label, candidate in matches
            if _plain(name) in {_plain(each) for each in (label, *candidate.names) if each}
        ]
        if not found:
            raise UsageError(f"no alignment is named {name!r}; {_remedy(matches)}")
        matches = found
    if len(matches) > 1:
        named = "" if name is None else f" named {name!r}"
        raise UsageError(f"it holds {len(matches)} alignments{named}; {_remedy(matches)}")
    return matches[0]


def labels(candidates: Sequence[Candidate]) -> list[str]:
    """Each candidate's first name that no other answers to, or else its first name and a number."""
    names = [[name for name in candidate.names if name] or ["Alignment"] for candidate in candidates]
    uses = Counter(name for own in names for name in set(own))
    seen: Counter[str] = Counter()
    labels = []
    for own in names:
        seen[own[0]] += 1
        labels.append(next((name for name in own if uses[name] == 1), f"{own[0]}#{seen[own[0]]}"))
    return labels


def _plain(name: str) -> str:
    return name.strip().casefold()


def _remedy(matches: Sequence[tuple[str, Candidate]]) -> str:
    labels = [repr(label) for label, _ in matches]
    return f"choose with --alignment-name from {some_names(labels, LISTED_NAMES)}"
