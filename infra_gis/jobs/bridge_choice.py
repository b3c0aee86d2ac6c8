"""Which of several sections is the bridge's typical deck section."""

from __future__ import annotations

import re
from collections.abc import Sequence

from infra_gis.geometry.templates import TEMPLATES
from infra_gis.model.section import Section

SCRAP = 0.3
"""A section for review that is under this share of the widest one's width is no rival to it."""

NARROWEST_DECK = 2.5
"""Metres: one lane. A narrower section is a single girder or a detail."""

DECK_PROPORTION = 2.2
"""Width over depth from which a section without a scale is taken for a deck."""

_TYPICAL = re.compile(
    r"typi|t[ií]pic|\btyp[eo]?\b|\btipo\b|regel|courant|standard|mid.?span|feld|标准|跨中", re.IGNORECASE
)
_SPECIAL = re.compile(
    r"d[eé]tai?l|diaphragm|pier|abutment|support|\bend\b|longitudinal|approach|existing|bearing"
    r"|stütz|auflager|längs|querträger|appui|apoio|支点|墩|大样",
    re.IGNORECASE,
)

_GROUNDS = (
    "it is the only one that is not small and doubtful",
    "it is the only whole deck",
    "its title marks it as the typical one",
    "it is the only deck with a scale",
    "it is the only deck that needs no review",
    "it is the widest deck",
    "it is the shallowest of the widest decks, as at midspan",
)
_DECISIVE = 3
"""The first grounds, which say what a section is. The others only prefer one deck to another."""


def _is_deck(section: Section) -> bool:
    drawn = section.drawn
    if section.shape:
        return section.shape.width >= NARROWEST_DECK
    single = (
        drawn.template in TEMPLATES
        and TEMPLATES[drawn.template].webs == 1
        and drawn.parameters.get("girders", 1) == 1
    )
    return drawn.width >= DECK_PROPORTION * drawn.depth and not single


def _rank(section: Section, widest: float) -> tuple[float, ...]:
    title, shape = section.title or "", section.shape or section.drawn
    return (
        not (section.reasons and section.drawn.width < SCRAP * widest and not _TYPICAL.search(title)),
        _is_deck(section),
        2 * bool(_TYPICAL.search(title)) - bool(_SPECIAL.search(title)),
        section.shape is not None,
        not section.reasons,
        round(shape.width, 1),
        -round(shape.depth, 2),
    )


def typical_section(sections: Sequence[Section], *, must: bool) -> tuple[int, str] | None:
    """The number of the typical section and the ground for it.

    Among decks that their titles do not tell apart, there is a choice only if there ``must`` be.
    """
    widest = max(section.drawn.width for section in sections)
    ranks = [_rank(section, widest) for section in sections]
    best = ranks.index(max(ranks))
    rivals = [rank for index, rank in enumerate(ranks) if index != best]
    for place, ground in enumerate(_GROUNDS if must else _GROUNDS[:_DECISIVE]):
        if not (rivals := [rank for rank in rivals if rank[place] == ranks[best][place]]):
            return best + 1, ground
    return (best + 1, "it is the first of several that are alike") if must else None
