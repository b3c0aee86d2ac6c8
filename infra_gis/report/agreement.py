"""Bland-Altman plots."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping

from infra_gis.measure.agreement import Agreement, limits
from infra_gis.report.distributions import COLOURS

COLUMNS = 3


def draw_agreement(agreements: Mapping[tuple[str, str], Agreement]) -> bytes:
    """A PNG with a panel for each title and unit."""
    from matplotlib.figure import Figure

    columns, rows = min(len(agreements), COLUMNS), math.ceil(len(agreements) / COLUMNS)
    figure = Figure((4 * columns, 3.1 * rows), layout="constrained")
    for number, ((title, unit), agreement) in enumerate(agreements.items(), 1):
        panel = figure.add_subplot(rows, columns, number)
        panel.axhline(0, color="0.85", linewidth=0.8)
        panel.scatter(agreement.means, agreement.percentages, 18, COLOURS[0], zorder=3)
        for level, style in zip(limits(agreement.percentages), ("-", "--", "--"), strict=True):
            if level is not None:
                panel.axhline(level, color=COLOURS[1], linestyle=style, linewidth=1)
                panel.text(1.01, level, f"{level:+.1f}%", va="center", transform=panel.get_yaxis_transform())
        panel.set(title=title, xlabel=f"Mean of survey and field ({unit})", ylabel="Survey less field (%)")
        panel.margins(0.1)
        panel.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
