"""Change on a scanned surface, laid flat, with each distress outlined and numbered."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import ndimage

from infra_gis.geometry.unroll import Panel, unroll
from infra_gis.model.heat import Heat

WIDTH, DPI = 11.0, 110
"""Inches, and pixels to each."""

MOST_LABELS = 80
"""In a panel. More would hide it."""

MOST_PLACES = 1_000_000
"""That are drawn, besides those of the distresses."""

LEFTWARD = 0.8
"""Past this share of the width, a label runs to the left, so that the colour bar does not cover it."""

UNSEEN = "#c9ced4"


def _nearest(panel: Panel, heat: Heat) -> tuple[np.ma.MaskedArray, float]:
    """An image of the place that each pixel shows, masked where none is near, and the pixel in metres."""
    span = np.maximum(np.percentile(panel.places, 99.9, axis=0), 1e-3)
    pixel = max(float(span.max()) / (WIDTH * DPI), float(np.percentile(heat.sizes[panel.members], 10)) / 2)
    owner = np.full((span[::-1] / pixel).astype(int) + 2, -1)
    order = np.argsort(heat.numbers[panel.members] > 0, kind="stable")
    columns, rows = (panel.places[order] / pixel).astype(int).T
    owner[rows.clip(0, len(owner) - 1), columns.clip(0, owner.shape[1] - 1)] = panel.members[order]
    distance, (row, column) = ndimage.distance_transform_edt(owner < 0, return_indices=True)
    nearest = owner[row, column]
    return np.ma.masked_where(distance > 1 + 1.1 * heat.sizes[nearest] / pixel, nearest), pixel


def _mark(axes: Axes, numbers: np.ndarray, pixel: float, names: Sequence[str]) -> None:
    if not numbers.any():
        return
    axes.contour(
        *(pixel * (np.arange(n) + 0.5) for n in numbers.shape[::-1]),
        numbers > 0,
        [0.5],
        colors="k",
        linewidths=0.6,
    )
    boxes = [(number, box) for number, box in enumerate(ndimage.find_objects(numbers), 1) if box]
    for number, box in boxes[:MOST_LABELS]:
        own = np.argwhere(numbers[box] == number)
        row, column = (own[len(own) * 3 // 4] + (box[0].start, box[1].start)) * pixel
        style = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
        leftward = column > LEFTWARD * numbers.shape[1] * pixel
        axes.annotate(
            f"{number} {names[number - 1]}",
            (column, row),
            (-5 if leftward else 5, 4),
            ha="right" if leftward else "left",
            textcoords="offset points",
            size=8,
            bbox=style,
        )


def draw_heat_map(heat: Heat, names: Sequence[str]) -> bytes:
    """A PNG of the score, and of the displacement where it is known. ``names`` are the distresses' kinds."""
    step = len(heat) // MOST_PLACES + 1
    heat = heat[
        (heat.numbers > 0)
        | ((heat.numbers == 0) & (np.random.default_rng(0).integers(step, size=len(heat)) == 0))
    ]
    heat = replace(heat, sizes=heat.sizes * np.sqrt(4 * step - 3))
    layers = [(heat.scores, "YlOrRd", 0.0, 1.0, "score")]
    if np.isfinite(heat.displacements).all():
        most = max(float(np.percentile(np.abs(heat.displacements), 99.5)) * 1e3, 5.0)
        layers.append((heat.displacements * 1e3, "RdBu_r", -most, most, "mm toward the air"))
    views = [(panel, *_nearest(panel, heat)) for panel in unroll(heat.xyz, heat.normals)]
    shapes = [np.clip(nearest.shape[0] / nearest.shape[1], 0.2, 0.55) for _, nearest, _ in views]
    heights = np.repeat(0.82 * WIDTH * np.array(shapes) + 0.95, len(layers))
    figure, top = Figure(figsize=(WIDTH, heights.sum()), dpi=DPI), heights.sum()
    rows = ((view, layer) for view in views for layer in layers)
    for ((panel, nearest, pixel), (values, colours, low, high, name)), height in zip(
        rows, heights, strict=True
    ):
        top -= height
        bottom, tall = (top + 0.55) / heights.sum(), (height - 0.95) / heights.sum()
        axes = figure.add_axes((0.07, bottom, 0.82, tall))
        image = axes.imshow(
            np.ma.masked_where(nearest.mask, values[nearest.data]),
            colormaps[colours].with_extremes(bad=UNSEEN),
            vmin=low,
            vmax=high,
            origin="lower",
            interpolation="nearest",
            interpolation_stage="data",
            extent=(0, nearest.shape[1] * pixel, 0, nearest.shape[0] * pixel),
        )
        _mark(axes, heat.numbers[nearest.data] * ~np.ma.getmaskarray(nearest), pixel, names)
        axes.set(title=f"{panel.title}; grey is not surveyed", xlabel=panel.labels[0], ylabel=panel.labels[1])
        figure.colorbar(image, cax=figure.add_axes((0.91, bottom, 0.015, tall)), label=name)
    png = io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 2})
    return png.getvalue()
