"""The bands of a GDAL data set as 8-bit colours, and where they are valid."""

from __future__ import annotations

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.io import DatasetReader

from infra_gis.errors import InputError
from infra_gis.model.raster import Mask, Reader, Rgb, Window

DRIVERS = ["GTiff", "JPEG", "PNG", "JP2OpenJPEG", "WEBP", "BMP"]
"""Formats that hold their own pixels. Others, such as VRT, can make GDAL fetch from the network."""

CACHE_BYTES = 256 * 2**20
"""GDAL's default is 5% of the machine's memory. This holds a row of tiles of a striped file 50,000 wide."""

LARGEST_BLOCK = 400e6
"""Bytes that must be decoded at once."""

SAMPLE = 1024
"""Pixels along the side of the sample that sets the white of a file with more than 8 bits."""

BRIGHTEST = 99.9
"""Percentile of that sample which must not be clipped. The rest may be glints or hot pixels."""

_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_OPTIONS = {"GDAL_CACHEMAX": CACHE_BYTES, "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO"}  # which hides a cut-off PNG

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # It frets over tags that only GDAL reads.


@contextmanager
def opened_dataset(path: Path) -> Iterator[DatasetReader]:
    with rasterio.Env(**_OPTIONS):
        try:
            with warnings.catch_warnings(action="ignore"):
                dataset = DatasetReader(path.absolute(), driver=DRIVERS)
        except rasterio.errors.RasterioIOError as error:
            raise InputError(
                f"{path}: is not a readable JPEG, PNG or TIFF; copy it again, or export it as one"
            ) from error
        except UnicodeError as error:
            raise InputError(
                f"{path}: its name or its header is not UTF-8; rename it or save it again"
            ) from error
        with dataset:
            yield dataset


def colour_bands(dataset: DatasetReader) -> list[int]:
    """The numbers of the red, green and blue bands, or of the one band that is grey or has a palette."""
    kinds = list(dataset.colorinterp)
    if all(colour in kinds for colour in _RGB):
        return [kinds.index(colour) + 1 for colour in _RGB]
    bands = [number for number, kind in enumerate(kinds, 1) if kind != ColorInterp.alpha]
    return bands[:3] if len(bands) >= 3 else bands[:1]


def is_picture(dataset: DatasetReader) -> bool:
    """False for one band of fractions, signed numbers or scaled ones: heights, temperatures or an index."""
    bands, dtype = colour_bands(dataset), dataset.dtypes[0]
    grey = dtype in ("uint8", "uint16") and dataset.scales[0] == 1 and not dataset.units[0]
    return (len(bands) == 3 and "complex" not in dtype) or (len(bands) == 1 and grey)


def valid_pixels(dataset: DatasetReader, values: np.ndarray, **where: object) -> Mask:
    """Where alpha, the mask and nodata all leave something to see. ``values`` are the colour bands there."""
    valid = np.isfinite(values).all(0) if values.dtype.kind == "f" else np.ones(values.shape[1:], bool)
    if dataset.nodata is not None:
        valid &= (values != dataset.nodata).any(0)
    if ColorInterp.alpha in dataset.colorinterp:
        valid &= dataset.read(dataset.colorinterp.index(ColorInterp.alpha) + 1, **where) > 0
    if MaskFlags.per_dataset in (flags := dataset.mask_flag_enums[0]) and MaskFlags.alpha not in flags:
        valid &= dataset.read_masks(1, **where) > 0
    return valid


def _gain(dataset: DatasetReader, bands: list[int]) -> float:
    """One factor for the whole file, from the bits that it uses. Black stays black, which widths rely on."""
    shape = min(dataset.height, SAMPLE), min(dataset.width, SAMPLE)
    values = dataset.read(bands, out_shape=(len(bands), *shape))
    seen = values[:, valid_pixels(dataset, values, out_shape=shape)]
    whole = values.dtype.kind != "f"
    if whole:  # An undeclared white collar is no part of the picture.
        seen = seen[:, seen.min(0) < np.iinfo(values.dtype).max]
    top = float(np.percentile(seen, BRIGHTEST)) if seen.size else 0.0
    if whole:
        return 255 / (2 ** max(int(top).bit_length(), 8) - 1)
    return 255 / 2 ** math.ceil(math.log2(max(top, 1.0)))


def _palette(dataset: DatasetReader, band: int) -> Rgb | None:
    """GDAL also gives one for a grey TIFF in which white is zero."""
    try:
        colours = dataset.colormap(band)
    except ValueError:
        return None
    table = np.zeros((2**16, 4), np.uint8)
    for index, colour in colours.items():
        table[index] = colour
    return table


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except rasterio.errors.RasterioIOError as error:
        raise InputError(f"{path}: the image is broken or cut off; copy it again") from error


def check_end(path: Path, dataset: DatasetReader) -> None:
    """Read a TIFF's last block, so that a file that was cut off fails now, and not after an hour."""
    if (
        math.prod(dataset.block_shapes[0]) * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
        > LARGEST_BLOCK
    ):
        raise InputError(f"{path}: is stored in one piece that is too large; save it as a tiled GeoTIFF")
    if dataset.driver == "GTiff":
        with _reading(path):
            dataset.read(window=((dataset.height - 1, dataset.height), (dataset.width - 1, dataset.width)))
        _check_blocks(path, dataset)


def _check_blocks(path: Path, dataset: DatasetReader) -> None:
    """GDAL takes the blocks that a header claims beyond those that the file lists for empty ones."""
    rows, columns = (
        math.ceil(size / side) for size, side in zip(dataset.shape, dataset.block_shapes[0], strict=True)
    )
    if not dataset.get_tag_item(f"BLOCK_OFFSET_{columns - 1}_{rows - 1}", "TIFF", bidx=1):
        from tifffile import TiffFile, TiffFileError

        with suppress(TiffFileError), TiffFile(path) as file:
            if len(file.pages.first.dataoffsets) < math.prod(file.pages.first.chunked):
                raise InputError(f"{path}: its header claims more pixels than it holds; export it again")


@contextmanager
def open_pixels(path: Path) -> Iterator[Reader]:
    with opened_dataset(path) as dataset:
        bands = colour_bands(dataset)
        check_end(path, dataset)
        palette = _palette(dataset, bands[0]) if len(bands) == 1 else None
        with _reading(path):
            gain = None if palette is not None or dataset.dtypes[0] == "uint8" else _gain(dataset, bands)

        def read(window: Window) -> tuple[Rgb, Mask]:
            with _reading(path):
                values = dataset.read(bands, window=window.spans)
                valid = valid_pixels(dataset, values, window=window.spans)
            if palette is not None:
                colours = palette[values[0]]
                return np.ascontiguousarray(colours[..., :3]), valid & (colours[..., 3] > 0)
            if gain:
                scaled = np.where(valid, values, 0).astype(np.float32) * np.float32(gain)
                values = scaled.clip(0, 255).round().astype(np.uint8)
            return np.asarray(cv2.merge(list(values) * (3 // len(bands))), np.uint8), valid

        yield read
