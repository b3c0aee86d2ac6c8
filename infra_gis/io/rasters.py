"""Opening a photo or a georeferenced raster: its size, its place and its scale."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from pyproj import CRS
from rasterio.io import DatasetReader

from infra_gis.errors import InputError
from infra_gis.io import photos
from infra_gis.io.files import naming
from infra_gis.io.raster_pixels import is_picture, open_pixels, opened_dataset
from infra_gis.io.scan_crs import Stated, settle
from infra_gis.io.scan_units import METRE, Unit
from infra_gis.model.frame import FARTHEST, Floats, Frame
from infra_gis.model.raster import Raster, Reader, Window
from infra_gis.model.scan import FromVideo

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".jp2", ".webp", ".bmp")

UNDEVELOPED = (".heic", ".heif", ".avif", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2")
"""What cameras write and this cannot read. Some of them would open as their small preview."""

MOST_PIXELS = 1e11
"""In one file: hours of work, and far more than a survey flight gives."""

PHOTOGRAMMETRY = re.compile(
    r"pix4d|agisoft|metashape|photoscan|\bodm\b|dronemap|dronedeploy|dji|reality|contextcapture|correlator3d",
    re.IGNORECASE,
)
"""Programs that make orthophotos from a camera's photos, as they sign a TIFF."""

_CONTROL = "its control points are not used; warp it to a GeoTIFF to place it."
_PAGES = "it has several pages, and only the first is surveyed; save each as a file."


@dataclass(frozen=True)
class Header:
    """A raster with no scale yet, and what its file states."""

    raster: Raster
    stated: Stated
    bands: int
    dtype: str
    is_picture: bool
    video: FromVideo | None = None

    @property
    def corners(self) -> Floats:
        """In the source's coordinates, clockwise on the image from its top left."""
        width, height = self.raster.width, self.raster.height
        return self.raster.to_source(np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5)


@contextmanager
def _open_turned(path: Path, orientation: int, stored: Window) -> Iterator[Reader]:
    with open_pixels(path) as read:
        yield photos.turned(read, orientation, stored)


def _sidecar_crs(path: Path) -> str:
    """The .prj that goes with a world file. GDAL does not look for it beside an image."""
    beside = [file for suffix in (".prj", ".PRJ") if (file := path.with_suffix(suffix)).is_file()]
    with naming(path):
        return beside[0].read_text("utf-8-sig", "replace") if beside else ""


def _is_photographed(dataset: DatasetReader) -> bool:
    """Whether it is signed by a program that joins photos, or compressed in a way that suits only photos."""
    packing = dataset.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION", dataset.driver)
    signed = PHOTOGRAMMETRY.search(dataset.tags().get("TIFFTAG_SOFTWARE", ""))
    return bool(signed or re.search("JPEG|JP2|WEBP|JXL", packing))


def read_header(path: Path) -> Header:
    """Read no pixels. A georeference, in the file or in a world file beside it, wins over a camera's tags."""
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path")
    if path.suffix.lower() in UNDEVELOPED:
        raise InputError(f"{path}: {path.suffix[1:].upper()} files cannot be read; export it as JPEG or TIFF")
    with opened_dataset(path) as dataset:
        raster = Raster(dataset.width, dataset.height, partial(open_pixels, path))
        header = Header(
            raster,
            Stated(),
            dataset.count,
            dataset.dtypes[0],
            is_picture(dataset),
            FromVideo.from_tags(dataset.tags()),
        )
        grid, driver, wkt = dataset.transform, dataset.driver, dataset.crs and dataset.crs.to_wkt()
        photographed, heights_in = _is_photographed(dataset), Unit.spelled(dataset.units[0] or "")
        notes = [
            text for text, holds in ((_CONTROL, dataset.gcps[0]), (_PAGES, dataset.subdatasets)) if holds
        ]
    if raster.width * raster.height > MOST_PIXELS:
        raise InputError(f"{path}: has more than {MOST_PIXELS / 1e9:.0f} gigapixels; cut it into parts")
    in_pixels = (grid.a, grid.b, grid.d, abs(grid.e)) == (1, 0, 0, 1) and abs(grid.c) <= 0.5 and not wkt
    if not (grid.is_identity or in_pixels):
        if not (np.abs(grid).max() < FARTHEST and grid.determinant):
            raise InputError(
                f"{path}: its georeference gives pixels no size or no place; correct it or remove it"
            )
        header = replace(header, raster=replace(raster, transform=tuple(grid)[:6], in_light=photographed))
        stated = Stated.written(wkt or _sidecar_crs(path)).checked(_centre(header))
        # GDAL leaves the heights out of the CRS of a GeoTIFF 1.0, and gives their unit only as the band's.
        return replace(header, stated=replace(stated, vertical_unit=heights_in or stated.vertical_unit))
    tags = photos.read_tags(path)
    opener = partial(_open_turned, path, tags.orientation, raster.whole)
    width, height = (raster.height, raster.width) if tags.orientation > 4 else (raster.width, raster.height)
    raster = Raster(
        width,
        height,
        partial(photos.open_photo, path) if driver == "JPEG" else opener,
        camera=tags.camera,
        taken_on=tags.taken_on,
        notes=tuple(notes),
        in_light=tags.exposed or photographed,
    )
    return replace(header, raster=raster)


def _centre(header: Header) -> Floats:
    return np.append(header.corners.mean(0), 0)


def read_raster(path: Path, *, crs: CRS | None = None, pixel_size: float | None = None) -> Raster:
    """Open a picture. ``crs`` and ``pixel_size``, in metres, serve only where the file states none."""
    header = read_header(path)
    if not header.is_picture:
        raise InputError(f"{path}: holds heights or other measurements, not a picture; give the orthophoto")
    with naming(path):
        return scaled(header, crs, pixel_size)


def scaled(header: Header, crs: CRS | None = None, pixel_size: float | None = None) -> Raster:
    raster, stated = header.raster, header.stated
    if raster.transform and (stated.unit or crs):
        settled = settle(replace(stated, vertical_unit=METRE), Stated.of(crs), _centre(header), np.zeros(3))
        if settled.factor != 1:
            raise InputError("its unit is not that of --crs; give the CRS that it is in")
        raster = replace(raster, frame=replace(settled.frame, height_system=None), notes=settled.notes)
        if pixel_size:
            note = "its georeference gives its scale, so the pixel size that was given is not used."
            raster = replace(raster, notes=(*raster.notes, note))
        return raster
    raster = replace(raster, notes=raster.notes + stated.notes)
    if pixel_size is None:
        return raster
    step = float(np.linalg.norm(header.corners[1] - header.corners[0])) / raster.width
    return replace(raster, frame=Frame(horizontal_unit=pixel_size / step))
