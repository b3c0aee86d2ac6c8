"""How a method's scores are distributed over the points of each true label."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from infra_gis.model.frame import Floats

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's, which stay apart for the colour-blind."""

STEPS = 512
"""Along the score axis. Scores are binned before they are smoothed, so millions take no longer."""


def density(scores: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """A Gaussian kernel density estimate by Scott's rule, folded back at the ends so that its area is 1."""
    from scipy.ndimage import gaussian_filter1d

    heights, edges = np.histogram(scores, STEPS, (low, high), density=True)
    steps = scores.std() * len(scores) ** -0.2 / (edges[1] - edges[0])
    return (edges[:-1] + edges[1:]) / 2, gaussian_filter1d(heights, max(steps, 1.0))


def draw_distributions(
    scores: Mapping[str, Mapping[str, ArrayLike]], *, thresholds: Sequence[float] = (), axis: str = "score"
) -> bytes:
    """A PNG with a column for each method: all its labels together, and below them each label alone.

    Parameters
    ----------
    scores
        For each method's name, each label's name and the scores of its points. Only finite ones count.
    thresholds
        Scores to mark in every panel.
    axis
        What to call the scores.
    """
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    labels = list(dict.fromkeys(label for by_label in scores.values() for label in by_label))
    with rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure((0.6 + 3.8 * len(scores), 2.6 + 1.3 * len(labels)), layout="constrained")
        ratios = [1.7] + [1] * len(labels)
        panels = figure.subplots(len(ratios), len(scores), sharex="col", squeeze=False, height_ratios=ratios)
        for (method, by_label), (together, *alone) in zip(scores.items(), panels.T, strict=True):
            groups = [np.asarray(by_label.get(label, ()), np.float64) for label in labels]
            groups = [group[np.isfinite(group)] for group in groups]
            everything = np.concatenate([[0.0, *thresholds], *groups])
            low, high = everything.min(), everything.min() + (np.ptp(everything) or 1)
            for index, (label, group, panel) in enumerate(zip(labels, groups, alone, strict=True)):
                colour = COLOURS[index % len(COLOURS)]
                summary = f"{len(group):,} points"
                if len(group):
                    curve = density(group, low, high)
                    for target in (together, panel):
                        target.fill_between(*curve, facecolor=(colour, 0.3), edgecolor=colour)
                    panel.axvline(group.mean(), color="black", linestyle=":", linewidth=1.2)
                    summary = f"mean {group.mean():.3g}, s.d. {group.std():.2g}, {summary}"
                panel.set_title(label, loc="left", color=colour, fontsize=9, fontweight="bold")
                panel.set_title(summary, loc="right", fontsize=7.5)
            for panel in (together, *alone):
                for threshold in thresholds:
                    panel.axvline(threshold, color="0.5", linestyle="--", linewidth=0.8)
                panel.set(xlim=(low, high), ylim=(0, None))
                panel.spines[["top", "right"]].set_visible(False)
            together.set_title(method, fontweight="bold")
        figure.supxlabel(f"{axis} (dotted: mean{'; dashed: thresholds' if thresholds else ''})", fontsize=9)
        figure.supylabel("probability density", fontsize=9)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
