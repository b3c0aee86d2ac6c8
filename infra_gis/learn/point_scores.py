"""Scoring labelled points, by the paper's formulas 16 to 20."""

from __future__ import annotations

from typing import Any

import numpy as np

from infra_gis.learn.pointpaveseg.design import CLASSES


def confusion(true: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Points by true and by found class. Those with no true class are left out."""
    known, size = true < len(CLASSES), len(CLASSES)
    return np.bincount(size * true[known] + found[known], minlength=size * size).reshape(size, size)


def point_scores(counts: np.ndarray) -> dict[str, Any]:
    """From a confusion. The mIoU is over the classes that are labelled, and a score of nothing is None.

    >>> scores = point_scores(np.array([[6, 0, 2], [0, 0, 0], [0, 0, 2]]))
    >>> scores["miou"], scores["accuracy"], scores["classes"]["crack"]["iou"]
    (0.625, 0.8, None)
    """

    def share(part: float, whole: float) -> float | None:
        return float(part / whole) if whole else None

    classes = {
        name: {
            "points": int(true),
            "iou": share(right, true + found - right),
            "precision": share(right, found),
            "recall": share(right, true),
            "f1": share(2 * right, true + found),
        }
        for name, right, true, found in zip(
            CLASSES, counts.diagonal(), counts.sum(1), counts.sum(0), strict=True
        )
    }
    ious = [own["iou"] or 0.0 for own in classes.values() if own["points"]]
    return {
        "miou": share(sum(ious), len(ious)),
        "accuracy": share(counts.trace(), counts.sum()),
        "classes": classes,
    }


def score_rows(scores: dict[str, Any]) -> list[dict[str, str]]:
    """A row for each class, as cards and summaries print them."""
    names = {"IoU": "iou", "Precision": "precision", "Recall": "recall", "F1": "f1"}
    return [
        {"Class": name, "Points": f"{own['points']:,}"}
        | {title: "-" if own[key] is None else f"{own[key]:.3f}" for title, key in names.items()}
        for name, own in scores["classes"].items()
    ]
