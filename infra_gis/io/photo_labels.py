"""The files of a labelled photo: the picture, a mask, or polygons in dacl10k's JSON."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageOps
from pydantic import BaseModel, Field

from infra_gis.errors import InputError
from infra_gis.io.images import opened_image
from infra_gis.model.classes import class_named
from infra_gis.model.labelled import Mask, Photo

JPEG_NOISE = 32
"""Levels. A mask saved as JPEG rings by less than this."""

Pixels = Annotated[float, Field(gt=-1e6, lt=1e6)]
"""A place in a photo, none of which is a million pixels across."""


def read_photo(path: Path) -> Photo:
    """A photo as a viewer shows it."""
    with opened_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            levels = np.asarray(image, np.float32)
            image = Pillow.fromarray(levels * (255 / max(float(levels.max()), 1e-6)))
        return np.asarray(image.convert("RGB"))


def read_mask(path: Path, shape: tuple[int, ...]) -> Mask:
    """What is not black, whether it was saved as 1, as 255 or as a colour."""
    with opened_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "P" or len(image.getbands()) > 1:
            colours = np.asarray(image.convert("RGBA"))
            levels = colours[..., :3].max(axis=2) * (colours[..., 3] > 127)
        else:
            levels = np.asarray(image)
        lossy = image.format == "JPEG"
    if levels.shape != shape:
        sizes = f"is {levels.shape[1]} x {levels.shape[0]} pixels and its photo {shape[1]} x {shape[0]}"
        raise InputError(f"{path}: {sizes}; save it at the size of the photo as a viewer shows it")
    top = int(levels.max())
    if not lossy and 1 < top < JPEG_NOISE and len(np.unique(levels[levels > 0])) > 1:
        raise InputError(f"{path}: numbers several classes; save one <photo>.<class>.png for each")
    return levels > max(top // 2, JPEG_NOISE * lossy)


class Shape(BaseModel):
    label: str
    points: list[tuple[Pixels, Pixels]]
    shape_type: str | None = None


class Annotation(BaseModel):
    """dacl10k's annotation, which is also LabelMe's. Points lie in the photo as a viewer shows it."""

    imageWidth: int
    imageHeight: int
    shapes: list[Shape]

    def masks(self, classes: Sequence[str], shape: tuple[int, ...], path: Path) -> dict[str, Mask]:
        size = self.imageWidth, self.imageHeight
        if size != shape[::-1]:
            sizes = f"is for {size[0]} x {size[1]} pixels and its photo has {shape[1]} x {shape[0]}"
            raise InputError(f"{path}: {sizes}; use the photo that was labelled")
        canvases: dict[str | None, Pillow.Image] = {name: Pillow.new("1", size) for name in classes}
        for outline in self.shapes:
            if (canvas := canvases.get(class_named(outline.label))) is None:
                continue
            if outline.shape_type not in (None, "polygon"):
                raise InputError(f"{path}: a {outline.label} is a {outline.shape_type}; draw it as a polygon")
            if len(outline.points) > 1:
                ImageDraw.Draw(canvas).polygon(outline.points, fill=1)
        return {name: np.asarray(canvases[name]) > 0 for name in classes}
