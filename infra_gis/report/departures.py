"""A structure's faces unrolled along its stations, and a scan's points, coloured by their departure."""

from __future__ import annotations

import io

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from infra_gis.model import departures as kinds
from infra_gis.model.departures import Compared, Skin
from infra_gis.model.elements import Structure
from infra_gis.model.frame import Floats

WIDTH, DPI, MOST_LABELS = 11.0, 110, 30
"""Inches, pixels to each, and the regions that are numbered."""

SCALE, RANGE = "RdBu_r", 4.0
"""The colours of a departure, which are at their fullest at this many tolerances."""

KEY = {
    "As drawn": ((kinds.AS_DRAWN,), "#b7dcb0"),
    "Surfacing, parapet or object": ((kinds.SURFACING, kinds.PARAPET, kinds.OBJECT), "#d9c48c"),
    "Distant surface": ((kinds.DISTANT,), "#9467bd"),
    "Not scanned": ((kinds.NOT_SCANNED,), "#c9ced4"),
}

VIEWS = {
    kinds.UNDERSIDE: "Undersides",
    kinds.TOP: "Top",
    kinds.LEFT: "Faces that look left",
    kinds.RIGHT: "Faces that look right",
}


def colours(compared: Compared, tolerance: float) -> NDArray[np.uint8]:
    """(n, 3): red outward, blue inward, and the key's colours for the rest."""
    rgb = colormaps[SCALE](0.5 + np.nan_to_num(compared.distances) / (2 * RANGE * tolerance))[:, :3]
    for statuses, colour in KEY.values():
        rgb[np.isin(compared.statuses, statuses)] = to_rgb(colour)
    return np.rint(255 * rgb).astype(np.uint8)


def _bins(places: Floats, size: float) -> NDArray[np.int64]:
    """Each cell's pixel along one axis. Pixels are a little larger than cells, so that none is left empty."""
    count = max(int(np.ptp(places) / (1.3 * size)), 1)
    return ((places - places.min()) * count / (np.ptp(places) + size / 9)).astype(np.int64)


def draw_departures(structure: Structure, skin: Skin, cells: Compared, tolerance: float) -> bytes:
    """Where faces lie behind one another, a departure is drawn over the rest."""
    along, right = structure.axis.locate(skin.xyz)
    columns = _bins(along, max(skin.size, float(np.ptp(along)) / (WIDTH * DPI)))
    crest = np.full(columns.max() + 1, -np.inf)
    np.maximum.at(crest, columns, skin.xyz[:, 2])
    rgba = np.c_[colours(cells, tolerance), np.full(len(along), 255, np.uint8)]
    ranks = np.select(
        [cells.statuses == kinds.DEPARTURE, cells.statuses == kinds.NOT_SCANNED], [9, -1], cells.statuses
    )
    views = [face for face in VIEWS if (skin.faces == face).any()]
    heights = [2.3 if face in (kinds.TOP, kinds.UNDERSIDE) else 1.3 for face in views]
    figure = Figure(figsize=(WIDTH, sum(heights) + 1.4), dpi=DPI, layout="constrained")
    panels = figure.subplots(len(views), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, face in zip(panels, views, strict=True):
        own, plan = np.flatnonzero(skin.faces == face), face in (kinds.TOP, kinds.UNDERSIDE)
        own = own[np.argsort(ranks[own], kind="stable")]
        down = right[own] if plan else crest[columns[own]] - skin.xyz[own, 2]
        rows = _bins(down, skin.size)
        image = np.zeros((rows.max() + 1, len(crest), 4), np.uint8)
        image[rows, columns[own]] = rgba[own]
        extent = along.min(), along.max() + skin.size / 9, down.max() + skin.size / 9, down.min()
        axes.imshow(image, extent=extent, aspect="auto", interpolation="nearest")
        for number in np.unique(cells.regions[own][cells.statuses[own] == kinds.DEPARTURE])[:MOST_LABELS]:
            inside = cells.regions[own] == number
            style = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
            place = float(np.median(along[own][inside])), float(np.median(down[inside]))
            axes.annotate(str(number), place, ha="center", va="center", fontsize=8, bbox=style)
        axes.set(title=VIEWS[face], ylabel="offset (m)" if plan else "below top (m)")
    stationing = structure.stationing
    panels[-1].xaxis.set_major_formatter(lambda at, _: f"{stationing.station_at(at) * stationing.unit:.1f}")
    panels[-1].set_xlabel("station (m)")
    most = 1000 * RANGE * tolerance
    figure.colorbar(
        ScalarMappable(Normalize(-most, most), SCALE), ax=panels, label="departure, mm outward", aspect=40
    )
    key = [Patch(color=colour, label=name) for name, (_, colour) in KEY.items()]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    png = io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 2})
    return png.getvalue()
