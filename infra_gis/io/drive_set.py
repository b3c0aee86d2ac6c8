"""The files of a generated drive, as a camera and a GPS receiver write them."""

from __future__ import annotations

import datetime
from collections.abc import Iterable
from pathlib import Path

import av
from gpxpy import gpx

from infra_gis.model.frame import Floats
from infra_gis.model.lens import Size
from infra_gis.model.raster import Rgb

CODING = {"preset": "veryfast", "crf": "15", "threads": "1"}
"""About an action camera's bits for each pixel. One thread gives the same file every time."""


def write_video(path: Path, frames: Iterable[Rgb], size: Size, fps: int, start: datetime.datetime) -> None:
    with av.open(path, "w") as file:
        file.metadata["creation_time"] = start.isoformat()
        stream = file.add_stream("libx264", fps, dict(CODING))
        stream.codec_context.width, stream.codec_context.height = size
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode())


def write_gpx(path: Path, start: datetime.datetime, seconds: Floats, places: Floats) -> None:
    """``places`` are longitudes, latitudes and heights."""
    file, track = gpx.GPX(), gpx.GPXTrack()
    points = [
        gpx.GPXTrackPoint(round(lat, 7), round(lon, 7), round(height, 1), start + datetime.timedelta(0, time))
        for time, (lon, lat, height) in zip(seconds.tolist(), places.tolist(), strict=True)
    ]
    file.creator, file.tracks, track.segments = "infra-gis", [track], [gpx.GPXTrackSegment(points)]
    path.write_text(file.to_xml(), encoding="utf-8")
