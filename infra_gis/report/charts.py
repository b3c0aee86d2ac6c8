"""The PCI along the chainage and over time, as the shapes of SVG charts."""

from __future__ import annotations

import datetime
import math
from collections.abc import Sequence
from itertools import islice
from typing import Any

from infra_gis.model.pci import RATINGS, assessed_text, rating
from infra_gis.report.parts import History, Reading, Span, Strips

LEFT, RIGHT = 170, 880
"""Pixels between which a strip lies, of 900."""

MOST_STRIPS, MOST_SERIES = 30, 8
"""Rows and lines of a chart. The tables hold every section."""

LABELLED = 26
"""Pixels that a unit's PCI needs."""

NARROWEST = 2
"""Pixels. Of the units that start within so many, the worst shows."""

PLOT = (44, 800, 12, 232)
"""The left, right, top and bottom of the chart over time, in pixels."""

DATE_ROOM = 80
"""Pixels that a date on the axis needs."""

LINE_COLOURS = ("#16324f", "#0072b2", "#b3401a", "#7b3294", "#007a5e", "#c51b7d", "#6b5b00", "#555555")


def ticks(low: float, high: float) -> list[float]:
    """Up to ten round values.

    >>> ticks(0, 95), ticks(1010, 1034)
    ([0, 10, 20, 30, 40, 50, 60, 70, 80, 90], [1010, 1015, 1020, 1025, 1030])
    """
    power = 10 ** math.floor(math.log10((high - low) / 10))
    step = next(factor * power for factor in (1, 2, 5, 10, 20) if (high - low) / (factor * power) < 10)
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _boxes(spans: Sequence[Span], low: float, scale: float) -> list[dict[str, Any]]:
    """From the best to the worst, so that a unit that lies over another is never the better one."""
    ordered = sorted(spans, key=lambda span: -101 if span.pci is None else -span.pci)
    columns = {(span.start_m - low) * scale // NARROWEST: at for at, span in enumerate(ordered)}
    boxes = []
    for start, end, pci, is_bound in (ordered[at] for at in sorted(columns.values())):
        width, label = (
            max((end - start) * scale, NARROWEST),
            "no PCI" if pci is None else f"{'≤' * is_bound}{pci:.0f}",
        )
        boxes.append(
            {
                "x": round(LEFT + (start - low) * scale, 1),
                "width": round(width, 1),
                "colour": "url(#hatch)" if pci is None else RATINGS[rating(pci)][1],
                "label": label if pci is not None and width > LABELLED else "",
                "dark": pci is not None and not 40 < round(pci, 1) <= 85,
                "tip": f"{start:,.0f} to {end:,.0f} m: {label}",
            }
        )
    return boxes


def draw_strips(figure: Strips) -> dict[str, Any] | None:
    every = {name: spans for name, spans in figure.rows.items() if spans}
    if not (rows := dict(islice(every.items(), MOST_STRIPS))):
        return None
    low = min(span.start_m for spans in rows.values() for span in spans)
    high = max(max(span.end_m for spans in rows.values() for span in spans), low + 1)
    scale = (RIGHT - LEFT) / (high - low)
    boxes = {name: _boxes(spans, low, scale) for name, spans in rows.items()}
    notes = ["≤ marks an upper bound."] * any(span.is_bound for spans in rows.values() for span in spans)
    if any(len(boxes[name]) < len(spans) for name, spans in rows.items()):
        notes.append("Where units share a place in the strip, the worst shows.")
    if len(every) > len(rows):
        notes.append(f"The first {len(rows)} of {len(every):,} strips are shown.")
    return {
        "title": figure.title,
        "rows": boxes,
        "left": LEFT,
        "right": RIGHT,
        "ticks": [(round(LEFT + (at - low) * scale, 1), f"{at:,.10g}") for at in ticks(low, high)],
        "notes": notes,
    }


def draw_history(figure: History) -> dict[str, Any] | None:
    """The sections with the lowest latest PCI. There is no chart of a single day."""
    every = {name: sorted(own, key=lambda one: one.day) for name, own in figure.series.items() if own}
    names = sorted(every, key=lambda name: every[name][-1].pci)[:MOST_SERIES]
    days = sorted({one.day for name in names for one in every[name]})
    if len(days) < 2:
        return None
    left, right, top, bottom = PLOT

    def across(day: datetime.date) -> float:
        return round(left + 40 + (right - left - 80) * (day - days[0]) / (days[-1] - days[0]), 1)

    def down(pci: float) -> float:
        return round(bottom - (bottom - top) * pci / 100, 1)

    def dot(one: Reading) -> tuple[float, float, bool, str, str]:
        label = f"{'≤' * (one.assessed is not None)}{one.pci:.0f}"
        tip = f"{one.day}: {label}. Assessed: {assessed_text(one.assessed)}"
        return across(one.day), down(one.pci), one.assessed is not None, label, tip

    series = []
    for name, colour in zip(names, LINE_COLOURS, strict=False):
        lines: dict[frozenset[int] | None, list[str]] = {}
        for one in every[name]:
            lines.setdefault(one.assessed, []).append(f"{across(one.day)},{down(one.pci)}")
        dots = [dot(one) for one in every[name]]
        series.append({"name": name, "colour": colour, "lines": list(lines.values()), "dots": dots})
    dated = [days[-1]]
    for day in reversed(days):
        dated += [day] * (across(dated[-1]) - across(day) >= DATE_ROOM)
    tops = [100, *(least for least, _ in RATINGS.values())]
    notes = ["A line joins only surveys that assessed the same distress types."]
    notes += ["A hollow dot is an upper bound."] * any(one.assessed for name in names for one in every[name])
    if len(every) > len(names):
        notes.append(f"The worst {len(names)} of {len(every):,} sections are shown.")
    return {
        "title": figure.title,
        "plot": PLOT,
        "bands": [
            (name, colour, high, down(high), down(least))
            for high, (name, (least, colour)) in zip(tops, RATINGS.items(), strict=False)
        ],
        "days": [(across(day), day) for day in dated],
        "series": series,
        "notes": notes,
    }
