"""Whether a lossless image was once a JPEG, and so came through a lens although its tags are gone."""

from __future__ import annotations

from itertools import product

import cv2
import numpy as np

from infra_gis.model.raster import Raster, Rgb, Window

BLOCK, SAMPLE = 8, 256
"""Pixels across a block of JPEG, and across the middle of an image that is looked at."""

FINE = (np.arange(BLOCK)[:, None] + np.arange(BLOCK) >= 5).ravel()
"""The cosines of a block that JPEG rounds coarsely, and mostly to nothing."""

NOTHING = 0.5
"""Levels that rounding to 8 bits leaves of such a cosine."""

LEAD = 0.05
"""Share of the fine cosines by which more are nothing on JPEG's grid than on the one half a block away."""


def shows_jpeg_blocks(rgb: Rgb) -> bool:
    """The grid may lie anywhere, since the image may have been cropped or turned."""
    grey = cv2.cvtColor(rgb.astype(np.float32), cv2.COLOR_RGB2GRAY)
    rows, columns = (side // BLOCK - 1 for side in grey.shape)
    if min(rows, columns) < BLOCK:
        return False
    cosines = cv2.dct(np.eye(BLOCK, dtype=np.float32), flags=cv2.DCT_ROWS)
    waves, empty = np.kron(cosines, cosines)[:, FINE], np.zeros((BLOCK, BLOCK))
    for top, left in product(range(BLOCK), repeat=2):
        part = grey[top : top + rows * BLOCK, left : left + columns * BLOCK]
        blocks = part.reshape(rows, BLOCK, columns, BLOCK).swapaxes(1, 2).reshape(-1, BLOCK**2)
        empty[top, left] = np.mean(np.abs(blocks @ waves) < NOTHING)
    return bool((empty - np.roll(empty, BLOCK // 2, (0, 1))).max() > LEAD)


def was_jpeg(raster: Raster) -> bool:
    column, row = raster.width // 2, raster.height // 2
    with raster.open() as read:
        return shows_jpeg_blocks(read(Window(column, row, column, row).grown(SAMPLE // 2, raster.whole))[0])
