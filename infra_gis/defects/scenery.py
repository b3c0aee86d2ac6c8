"""The parts of a photo that show no built surface from near by, where a network's marks would be false."""

from __future__ import annotations

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.defects.areas import frame_of, polygons
from infra_gis.defects.plan import THRESHOLD
from infra_gis.measure.areas import outline
from infra_gis.model.raster import Mask, Window

SCENERY = "sky, plants, ground, vehicles or things too far away"

SURE, CORE = 0.9, 0.01
"""A probability, and the share of a photo that must have it for a region to stand. So moss in a crack does
not cut a hole in a wall, and a bare patch in a landscape is no wall."""

COMPANY = 50.0
"""What is doubtful in a landscape is scenery too. The odds grow by this to the power of the photo's mean."""

FINER = 4
"""Steps of the outline to each cell of the probabilities."""


def _standing(mask: Mask, sure: Mask) -> Mask:
    count, regions = cv2.connectedComponents(mask.view(np.uint8))
    labels = np.asarray(regions, int)
    return (np.bincount(labels[mask & sure], minlength=count) >= CORE * mask.size)[labels]


def scenery_outline(chances: NDArray[np.float32], whole: Window) -> shapely.MultiPolygon:
    """From a model's ``scenery`` to an image's columns and rows.

    Concrete with lichen on it looks just like ground. So ground counts only where it joins other scenery.
    """
    plain, or_ground = np.moveaxis(cv2.resize(chances, None, fx=FINER, fy=FINER), 2, 0)
    raised = or_ground * COMPANY ** or_ground.mean()
    raised /= raised + 1 - or_ground
    if not (scenery := _standing(raised > THRESHOLD, plain > SURE)).any():
        return shapely.MultiPolygon()
    scenery = ~_standing(~scenery, raised < 1 - SURE)
    scale = np.divide(whole.shape, scenery.shape)[::-1]
    shape = outline(np.pad(scenery, 1, "edge")).simplify(0.01)
    return polygons(shapely.transform(shape, lambda cells: (cells - 0.5) * scale - 0.5) & frame_of(whole))
