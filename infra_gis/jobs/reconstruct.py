"""From a video or a folder of frames to a road's surface, its orthophoto and its point cloud."""

from __future__ import annotations

import datetime
import signal
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from infra_gis.errors import UsageError
from infra_gis.extras import require_extra
from infra_gis.io.lenses import lens_from_metadata, read_calibration
from infra_gis.io.video import open_footage
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.survey import parse_date
from infra_gis.jobs.units import parse_length
from infra_gis.model.footage import Footage
from infra_gis.model.frame import Frame
from infra_gis.model.lens import Lens, lens_from_fov

RESULTS = CLOUD, ORTHOPHOTO, SURFACE, REPORT = "road.laz", "ortho.tif", "surface.tif", "report.html"

HEIGHTS = (0.1, 30.0)
"""Metres, from a hand to a drone. More is a height in centimetres with no unit."""


@dataclass(frozen=True)
class Camera:
    """What the frames cannot say about the camera.

    Attributes
    ----------
    height
        Of the lens above the road, in metres or as in ``"150 cm"``. Every size scales with it.
    fov
        Degrees across the picture's longer side or, as in ``"155d"``, across its diagonal.
    calibration
        A file from OpenCV, COLMAP or Gyroflow, or JSON. With neither, the frames' metadata are used.
    fisheye
        The kind of lens that ``fov`` describes. By default, one wider than 110° is a fisheye.
    clock_offset
        How far its clock is ahead of UTC, as in ``"+02:00"`` or ``"-3.5s"``.
    """

    height: float | str
    fov: float | str | None = None
    calibration: PathLike | None = None
    fisheye: bool | None = None
    clock_offset: float | str | None = None


@dataclass(frozen=True)
class Reconstruction:
    """What was written.

    Attributes
    ----------
    scan
        The path of road.laz.
    noise_m
        The standard deviation of the heights about their local trend. It includes the road's own grain.
    position_error_m
        How far the surface may lie from its true place. None without a track.
    gaps
        A sentence for each part of the footage that is not surveyed.
    """

    scan: Path
    frame: Frame
    lens: Lens
    frames: int
    frames_used: int
    stretches: int
    length_m: float
    area_m2: float
    points: int
    cell_m: float
    noise_m: float
    reprojection_px: float
    position_error_m: float | None
    filmed_on: datetime.date | None
    gaps: tuple[str, ...]
    notes: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        stated = {name: value for name, value in vars(self).items() if name not in ("frame", "lens")}
        return stated | {
            "scan": str(self.scan),
            "crs": self.frame.crs and self.frame.crs.to_string(),
            "fov": round(self.lens.fov, 1),
            "fisheye": self.lens.fisheye,
            "lens_source": self.lens.source,
            "filmed_on": self.filmed_on and self.filmed_on.isoformat(),
        }

    def findings(self) -> list[str]:
        pieces = "one stretch" if self.stretches == 1 else f"{self.stretches} stretches"
        place = "There is no track, so the surface is on no map."
        if self.frame.crs:
            place = f"It is in {self.frame.crs.name}, to within about {self.position_error_m:.0f} m."
        return [
            f"{self.area_m2:,.1f} m² are measured along {self.length_m:,.1f} m, in {pieces}, "
            f"from {self.frames_used:,} of {self.frames:,} frames.",
            f"Points are {self.cell_m * 1e3:g} mm apart, and their heights have a noise of "
            f"{self.noise_m * 1e3:.1f} mm.",
            place,
        ]


def reconstruct_road(
    source: PathLike,
    output: PathLike,
    *,
    camera: Camera,
    track: PathLike | None = None,
    crs: str | None = None,
    date: str | datetime.date | None = None,
    even_width: bool = False,
    overwrite: bool = False,
) -> Reconstruction:
    """Write road.laz, ortho.tif, surface.tif and report.html. `assess_pavement` takes road.laz.

    Parameters
    ----------
    source
        A video, or a folder of frames whose names count upwards.
    track
        A GPX or SRT file. By default the footage's own positions are used. With none, there is no CRS.
    crs
        Of the results, in place of the track's UTM zone.
    even_width
        Apply the paper's width correction, which takes the road to be equally wide all along.
    """
    require_extra("video", "av", "pycolmap", "gpxpy", "mapillary_tools", "pyosmogps")
    _import_pycolmap()
    from infra_gis.io.tracks import filmed_on, read_track
    from infra_gis.jobs.reconstruct_report import write_reconstruction_report
    from infra_gis.jobs.reconstruct_surface import follow_road, write_surface
    from infra_gis.reconstruct.lenses import Calibrator

    folder, height, day = Path(output), _height(camera), parse_date(date)
    check_output(folder, RESULTS, overwrite=overwrite)
    footage = open_footage(Path(source), skip=[folder / name for name in RESULTS])
    files, lens = list(footage.photos) or footage.path, _lens(camera, footage)
    lenses = Calibrator(
        str(footage.path), footage.size, lens, keep_fov=camera.fov is not None, timed=not footage.photos
    )
    route = read_track(files, Path(track) if track else None, clock_offset=camera.clock_offset, crs=crs)
    day = day or filmed_on(files)
    with (
        staged_output(folder, overwrite=overwrite) as scratch,
        tempfile.TemporaryDirectory(dir=scratch) as frames,
    ):
        road = follow_road(footage, lenses, height, route, Path(frames))
        road = road.evened() if even_width else road
        surface = write_surface(road, scratch / CLOUD, scratch / SURFACE, scratch / ORTHOPHOTO, day)
        result = Reconstruction(
            folder / CLOUD,
            road.frame,
            lenses.lens,
            frames=road.drive.frames,
            frames_used=sum(len(course.views) for course in road.courses),
            stretches=len(road.courses),
            length_m=round(float(sum(course.path[-1] for course in road.courses)), 2),
            area_m2=round(surface.points * surface.cell**2, 2),
            points=surface.points,
            cell_m=surface.cell,
            noise_m=surface.noise,
            reprojection_px=round(float(np.median(road.drive.errors)), 2),
            position_error_m=road.position_error,
            filmed_on=day,
            gaps=tuple(road.gaps()),
            notes=(*footage.notes, *road.notes),
        )
        write_reconstruction_report(scratch / REPORT, result, road, surface)
    return result


def _import_pycolmap() -> None:
    """Its logger takes over SIGTERM as a crash, which would leave the scratch folder behind."""
    handler = signal.getsignal(signal.SIGTERM)
    import_module("pycolmap")
    with suppress(ValueError, TypeError):  # Only the main thread may set one, and only one of Python's.
        signal.signal(signal.SIGTERM, handler)


def _height(camera: Camera) -> float:
    height = parse_length(camera.height, "--camera-height")
    if not HEIGHTS[0] <= height <= HEIGHTS[1]:
        raise UsageError(
            f"--camera-height {camera.height}: give {HEIGHTS[0]:g} to {HEIGHTS[1]:g} metres, "
            "or a unit as in 150cm"
        )
    return height


def _lens(camera: Camera, footage: Footage) -> Lens | None:
    if camera.fov is not None and camera.calibration:
        raise UsageError("--fov and --calibration both describe the lens; give one")
    if camera.fov is not None:
        return lens_from_fov(camera.fov, footage.size, fisheye=camera.fisheye)
    if camera.fisheye is not None:
        raise UsageError("--fisheye and --no-fisheye say what --fov describes; give --fov too")
    if camera.calibration:
        return read_calibration(Path(camera.calibration), footage.full_size).scaled(footage.size)
    return lens_from_metadata(footage.photos[0] if footage.photos else footage.path, footage.size)
