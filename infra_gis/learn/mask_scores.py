"""Scoring predicted masks."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from infra_gis.inference.ink import to_ink
from infra_gis.inference.segmenter import Predictor
from infra_gis.model.sheet import Image


def mask_overlap(predict: Predictor, labelled: Iterable[Image]) -> list[float]:
    """Intersection over union for each class, pooled over images that are stacked on their masks."""
    counts = []
    for layers in labelled:
        found, true = predict(to_ink(layers[..., 0])) > 0.5, np.moveaxis(layers[..., 1:], -1, 0) > 127
        counts.append([(found & true).sum(axis=(1, 2)), (found | true).sum(axis=(1, 2))])
    shared, either = np.sum(counts, axis=0)
    return list(shared / np.maximum(either, 1))
