"""A piece of road from above: its relief, with each distress outlined and numbered."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from infra_gis.model.colours import KIND_COLOURS
from infra_gis.model.frame import Floats
from infra_gis.model.survey import KINDS, Distress

WIDTH, DPI = 10.0, 110
"""Inches, and pixels to each."""

MOST_LABELS = 40
"""More would hide the road."""

LEAST_RANGE = 10.0
"""Millimetres either way that the greys span, so that noise does not look like damage."""

UNSEEN = "#e4edf5"


def draw_road(relief: Floats, low: Floats, high: Floats, distresses: Sequence[Distress]) -> bytes:
    """A PNG of the box from ``low`` to ``high``. ``relief`` is in metres, and its rows run north."""
    (width, height), frame = high - low, shapely.box(*low, *high)
    figure = Figure(figsize=(WIDTH, 0.8 * WIDTH * np.clip(height / width, 0.25, 0.9) + 1.2), dpi=DPI)
    axes = figure.add_axes((0.07, 0.6 / figure.get_figheight(), 0.8, 1 - 1.1 / figure.get_figheight()))
    most = max(float(np.nanpercentile(np.abs(relief), 99.5)) * 1e3, LEAST_RANGE)
    greys = colormaps["gray"].with_extremes(bad=UNSEEN)
    extent = (0, width, 0, height)
    shown_as: dict[str, Any] = {"origin": "lower", "interpolation": "nearest", "interpolation_stage": "data"}
    image = axes.imshow(relief * 1e3, greys, vmin=-1.5 * most, vmax=most, extent=extent, **shown_as)
    shown = [(number, one) for number, one in enumerate(distresses, 1) if one.geometry.intersects(frame)]
    for _, one in shown:
        parts = shapely.get_parts(one.geometry.boundary if one.geometry.area else one.geometry)
        lines = [shapely.get_coordinates(part) - low for part in parts]
        axes.add_collection(LineCollection(lines, colors=KIND_COLOURS[one.kind], linewidths=1.2))
    for number, one in sorted(shown, key=lambda pair: pair[1].severity is None)[:MOST_LABELS]:
        corners = shapely.get_coordinates(one.geometry)
        place, style = (
            corners[corners.sum(1).argmax()] - low,
            {"fc": "white", "alpha": 0.8, "lw": 0, "pad": 1},
        )
        axes.annotate(str(number), place, (3, 3), textcoords="offset points", size=8, bbox=style)
    if kinds := sorted({one.kind for _, one in shown}):
        keys = [Line2D([], [], color=KIND_COLOURS[kind], label=KINDS[kind]) for kind in kinds]
        figure.legend(handles=keys, loc="upper center", ncols=len(keys), frameon=False, fontsize=9)
    axes.set(xlim=(0, width), ylim=(0, height), xlabel="m", ylabel="m")
    figure.colorbar(image, cax=figure.add_axes((0.9, 0.2, 0.015, 0.6)), label="mm above the road about it")
    png = io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 2})
    return png.getvalue()
