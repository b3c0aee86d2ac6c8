"""Each section's sample units along its chainage, coloured by their PCI."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from infra_gis.model.pci import NOT_RATED_COLOUR, RATINGS, rating

MOST_SECTIONS = 30
"""Rows of the picture. The layers and the tables hold every section."""

LABELLED_SHARE = 0.025
"""A unit that spans this share of the picture's width has room for its PCI."""


class Span(NamedTuple):
    start_m: float
    end_m: float
    pci: float | None
    is_bound: bool


def draw_strips(sections: Mapping[str, Sequence[Span]]) -> bytes:
    """A PNG with a strip for each section."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    names = list(sections)[:MOST_SECTIONS]
    spans = [(row, span) for row, name in enumerate(names) for span in sections[name]]
    low, high = min(span.start_m for _, span in spans), max(span.end_m for _, span in spans)
    with rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure((10, 1.1 + 0.4 * len(names)), layout="constrained")
        axes = figure.subplots()
        for row, (start, end, pci, is_bound) in spans:
            colour = "white" if pci is None else RATINGS[rating(pci)][1]
            hatch, edge = ("///", NOT_RATED_COLOUR) if pci is None else (None, "white")
            axes.barh(row, end - start, 0.7, start, color=colour, hatch=hatch, edgecolor=edge, linewidth=0.6)
            if pci is not None and end - start > LABELLED_SHARE * (high - low):
                ink = "black" if 40 < pci <= 85 else "white"
                label = f"{'≤' * is_bound}{pci:.0f}"
                axes.text((start + end) / 2, row, label, ha="center", va="center", color=ink, size=8)
        axes.set_yticks(range(len(names)), [name[:30] for name in names])
        axes.set(xlabel="Chainage (m)", ylim=(len(names) - 0.5, -0.5))
        axes.spines[["top", "right"]].set_visible(False)
        keys = [Patch(color=colour, label=name) for name, (_, colour) in RATINGS.items()]
        keys.append(Patch(facecolor="white", edgecolor=NOT_RATED_COLOUR, hatch="///", label="No PCI"))
        figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
        figure.savefig(png := io.BytesIO(), format="png", dpi=110)
    return png.getvalue()
