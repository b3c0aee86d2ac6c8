"""Opening a picture, and reading TIFF, PNG and JPEG drawings."""

from __future__ import annotations

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from infra_gis.errors import InputError
from infra_gis.model.sheet import Sheet

FORMATS = ("TIFF", "PNG", "JPEG", "BMP", "GIF", "WEBP")

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
"""Of the pictures in a labelled set or a folder of frames."""

MAX_PIXELS = 300_000_000
"""An A0 sheet at 400 dpi has 248 million, and the largest photo of a phone 200 million."""

if Pillow.MAX_IMAGE_PIXELS:  # Pillow refuses twice this many.
    Pillow.MAX_IMAGE_PIXELS = max(Pillow.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)

SCREEN_DPI = 100
"""Programs write 72 or 96 dpi into images that were never on paper, so less than this is no resolution."""


@contextmanager
def opened_image(path: Path) -> Iterator[Pillow.Image]:
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory and then garbles a turned one.
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            Pillow.open(file, formats=FORMATS) as image,
        ):
            yield image
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: is not a readable PDF, TIFF, PNG or JPEG; export it as one") from error
    except Pillow.DecompressionBombError as error:
        fault = f"has more than {MAX_PIXELS / 1e6:.0f} million pixels; crop it or scan at 300 dpi"
        raise InputError(f"{path}: {fault}") from error
    except (OSError, EOFError, SyntaxError, ValueError, TypeError, struct.error) as error:
        raise InputError(f"{path}: the image is broken or cut off ({error}); save it again") from error


def _grey(image: Pillow.Image) -> Pillow.Image:
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image, np.float32)
        return Pillow.fromarray(
            (levels * (255 / max(float(levels.max()), 1e-6))).clip(0, 255).astype(np.uint8)
        )
    if not image.has_transparency_data:
        return image.convert("L")
    grey, alpha = image.convert("RGBA").convert("LA").split()
    counts = grey.histogram(alpha)
    backing = 0 if sum(counts[:200]) < 0.01 * sum(counts) else 255  # white lines show only on black
    return Pillow.composite(grey, Pillow.new("L", image.size, backing), alpha)


def count_pages(path: Path) -> int:
    with opened_image(path) as image:
        return int(getattr(image, "n_frames", 1)) if image.format == "TIFF" else 1


def read_pages(path: Path, numbers: range) -> Iterator[Sheet]:
    for number in numbers:
        with opened_image(path) as image:
            if number > 1:
                image.info.pop("dpi", None)  # or a page that states none would keep the first page's
                image.seek(number - 1)
            across, down = (float(dpi) for dpi in image.info.get("dpi", (0, 0)))
            exif = image.getexif()
            if ExifTags.Base.FNumber in exif.get_ifd(ExifTags.IFD.Exif):
                across = down = 0.0  # A camera writes 180 to 350 dpi, whatever its distance from the paper.
            if exif.get(ExifTags.Base.Orientation, 1) > 4:
                across, down = down, across
            ImageOps.exif_transpose(image, in_place=True)
            grey = _grey(image)
            if across > 0 and 1.002 < max(down / across, across / down if down else 0) < 4:  # as a fax has
                grey = grey.resize(
                    (grey.width, round(grey.height * across / down)), Pillow.Resampling.BILINEAR
                )
        # PNG stores whole pixels a metre, which turns 300 dpi into 299.9994.
        dpi = round(across) if across > 0 and abs(across - round(across)) < 0.02 else across
        yield Sheet(path.name, number, np.asarray(grey), dpi if dpi >= SCREEN_DPI else None)
