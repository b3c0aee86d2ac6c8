"""Orthophotos and surface models of one site in one Frame, and the models' pixels as coloured points."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import rasterio

from infra_gis.errors import InputError
from infra_gis.io.crs import label
from infra_gis.io.files import naming
from infra_gis.io.raster_pixels import check_end, opened_dataset, valid_pixels
from infra_gis.io.raster_tiles import without_collar
from infra_gis.io.rasters import Header, read_header, read_raster
from infra_gis.io.scan_crs import Stated, same_crs, settle
from infra_gis.io.scan_units import METRE
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.raster import Mask, Raster, Reader, Rgb, Window
from infra_gis.model.scan import FromVideo, Points, Scan

SIDE = 1024
"""Pixels along the windows in which a surface model is read."""

PHOTO_SIDE = 4096
"""Pixels along the most of an orthophoto that is read for one of those."""

LOWEST = -9000.0
"""A height below this is a marker for no data, such as -9999, that the file does not declare."""


@dataclass(frozen=True)
class Site:
    """Rasters by their files. All have the same ``frame``."""

    frame: Frame
    photos: dict[Path, Raster]
    models: dict[Path, Raster]
    notes: tuple[str, ...]
    video: FromVideo | None = None


def read_site(paths: Sequence[Path], given: Stated, pixel_size: float | None = None) -> Site:
    """Tell pictures from heights by their bands. ``given`` and ``pixel_size`` serve where files do not."""
    headers = {path: read_header(path) for path in paths}
    if loose := [path for path, header in headers.items() if header.raster.transform is None]:
        if len(headers) > 1 or pixel_size is None or not headers[loose[0]].is_picture:
            remedy = "give GeoTIFFs, or one photo from straight above with --pixel-size"
            raise InputError(f"{loose[0]}: has no georeference; {remedy}")
        raster = read_raster(loose[0], pixel_size=pixel_size)
        assert raster.frame
        return Site(raster.frame, {loose[0]: raster}, {}, ())
    order = sorted(headers, key=lambda path: headers[path].is_picture)  # a surface model knows its heights
    frames, notes = {}, []
    for path in order:
        frames[path], said = _frame(path, headers[path], given)
        notes += [f"{path.name}: {note}" for note in said]
    frame = frames[order[0]]
    for path, own in frames.items():
        if not (same_crs(own.crs, frame.crs) if own.crs and frame.crs else own.crs is frame.crs):
            theirs = label(frame.crs) if frame.crs else "none"
            raise InputError(f"{path}: its CRS is not that of {order[0].name} ({theirs}); warp them to one")
    rasters = {path: replace(header.raster, frame=frame) for path, header in headers.items()}
    photos = {path: raster for path, raster in rasters.items() if headers[path].is_picture}
    models = {path: rasters[path] for path in order if path not in photos}
    return Site(frame, photos, models, tuple(notes), FromVideo.worst(one.video for one in headers.values()))


def _frame(path: Path, header: Header, given: Stated) -> tuple[Frame, list[str]]:
    centre, extent = np.append(header.corners.mean(0), 0), np.append(np.ptp(header.corners, axis=0), 0)
    with naming(path):
        given = replace(given, unit=given.unit or METRE) if header.video else given  # Ours are in metres.
        settled = settle(header.stated, given, centre, extent)
        if settled.factor != 1:
            raise InputError("its unit is not that of --crs; give the CRS that it is in")
    return settled.frame, [note for note in settled.notes if not (header.is_picture and "height" in note)]


def site_scan(site: Site, *, coloured: bool) -> Scan:
    """A point for each pixel of the surface models. With ``coloured``, only those that a photo shows."""
    count = sum(raster.width * raster.height for raster in site.models.values())
    name = ", ".join(path.name for path in site.models)
    chunks = partial(_chunks, site, list(site.photos.values()) * coloured)
    day, files = site.video.filmed_on if site.video else None, (*site.models, *site.photos)
    return Scan(name, site.frame, count, chunks, day, notes=site.notes, files=files, video=site.video)


def _chunks(site: Site, photos: list[Raster]) -> Iterator[Points]:
    with ExitStack() as stack:
        readers = [(photo, without_collar(stack.enter_context(photo.open()))) for photo in photos]
        for path, model in site.models.items():
            finer = max([(model.pixel_size or 1) / (photo.pixel_size or 1) for photo in photos], default=1)
            for window, heights in _heights(path, max(min(SIDE, int(PHOTO_SIDE / finer)), 1)):
                rows, columns = np.nonzero(known := np.isfinite(heights))
                xy = model.to_source(np.column_stack([columns + window.left, rows + window.top]))
                points = Points(site.frame.from_source(np.column_stack([xy, heights[known]])))
                if readers:
                    colour, shown = _colours(model, window, readers)
                    points = replace(points, colour=colour[known])[shown[known]]
                if len(points):
                    yield points


def _heights(path: Path, side: int) -> Iterator[tuple[Window, Floats]]:
    """The windows that hold any height, with NaN where there is none."""
    with opened_dataset(path) as dataset:
        check_end(path, dataset)
        whole = Window(0, 0, dataset.width, dataset.height)
        for top, left in np.mgrid[: whole.bottom : side, : whole.right : side].reshape(2, -1).T.tolist():
            window = Window(left, top, left + side, top + side).grown(0, whole)
            try:
                values = dataset.read([1], window=window.spans)
                valid = valid_pixels(dataset, values, window=window.spans) & (values[0] > LOWEST)
            except rasterio.errors.RasterioIOError as error:
                raise InputError(f"{path}: is broken or cut off; copy it again") from error
            if valid.any():
                yield (
                    window,
                    np.where(valid, values[0].astype(float), np.nan) * dataset.scales[0] + dataset.offsets[0],
                )


def _colours(model: Raster, window: Window, readers: list[tuple[Raster, Reader]]) -> tuple[Rgb, Mask]:
    """The photos on the grid of a window of the model. The first that shows a place gives its colour."""
    colour, shown = np.zeros((*window.shape, 3), np.uint8), np.zeros(window.shape, bool)
    corner, size = np.array(window[:2]), window.shape[::-1]
    places = model.to_source(corner + np.array([(0, 0), (size[0], 0), (0, size[1]), size]))
    for photo, read in readers:
        origin, *ends = photo.to_source([(0, 0), (photo.width, 0), (0, photo.height)])
        corners = np.linalg.solve((ends - origin).T, (places - origin).T).T * (photo.width, photo.height)
        axes = (corners[1:3] - corners[0]).T / size
        step = abs(np.linalg.det(axes)) ** 0.5
        part = Window(*map(int, corners.min(0)), *map(int, corners.max(0))).grown(int(step) + 2, photo.whole)
        if min(part.shape) <= 0:
            continue
        rgb, valid = read(part)
        rgb = np.asarray(cv2.blur(rgb, (round(step) | 1,) * 2)) if step >= 2 else rgb
        matrix = np.column_stack([axes, corners[0] - part[:2]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        new = (cv2.warpAffine(valid * np.uint8(255), matrix, size, flags=flags) == 255) & ~shown
        colour[new] = cv2.warpAffine(rgb, matrix, size, flags=flags)[new]
        shown |= new
    return colour, shown
