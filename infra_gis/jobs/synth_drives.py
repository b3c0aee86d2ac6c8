"""The synth job for video: a generated drive, with its truth."""

from __future__ import annotations

import datetime
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from infra_gis.errors import UsageError
from infra_gis.extras import require_extra
from infra_gis.io.crs import to_degrees
from infra_gis.io.lenses import write_calibration
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.road_units import rate_survey
from infra_gis.jobs.synth_roads import INVENTORY, LAYERS, TRUTH, write_truth
from infra_gis.jobs.synth_scans import on_the_map
from infra_gis.model.road import Network, SampleUnit
from infra_gis.synth.drives import DEFAULT, make_drive
from infra_gis.synth.drives import Setting as DriveSetting
from infra_gis.synth.roads import KINDS, GeneratedRoad

VIDEO, TRACK, CALIBRATION = "drive.mp4", "track.gpx", "calibration.json"
FILES = (VIDEO, TRACK, CALIBRATION, INVENTORY, LAYERS, TRUTH)

START = datetime.datetime(2025, 6, 12, 9, 30, tzinfo=datetime.UTC)


def true_pci(road: GeneratedRoad, kinds: Collection[str] = KINDS) -> float | None:
    """Of the whole road as one sample unit, from the distresses of these kinds."""
    unit = SampleUnit(road.inventory.id, "1", road.carriageway)
    found = [one for one in road.distresses if one.kind in kinds]
    survey = replace(road.survey, distresses=found, looked_for=tuple(kinds))
    return rate_survey(survey, Network([road.inventory], [unit])).sections[0]["pci"]


def generate_drive(
    output: PathLike,
    setting: DriveSetting = DEFAULT,
    *,
    seed: int = 0,
    crs: str = "EPSG:32632",
    overwrite: bool = False,
) -> list[Path]:
    """Film a generated road, as ``infra-gis synth drive`` does, and return the files.

    They are ``drive.mp4``, ``track.gpx``, ``calibration.json``, ``centerline.gpkg``, ``truth.gpkg`` and
    ``truth.json``. The road lies in the middle of the area that ``crs`` is meant for.
    """
    require_extra("video", "av", "gpxpy")
    from infra_gis.io.drive_set import write_gpx, write_video

    if seed < 0:
        raise UsageError("--seed must be at least 0")
    folder, frame, lens = Path(output), on_the_map(crs), setting.lens
    assert frame.crs
    check_output(folder, FILES, overwrite=overwrite)
    drive = make_drive(seed, setting)
    with staged_output(folder, overwrite=overwrite) as scratch:
        frames = tracked(drive.frames(), "frame", len(drive.journey.times))
        write_video(scratch / VIDEO, frames, lens.size, setting.fps, START)
        times, places = drive.track()
        degrees = to_degrees(frame.crs, frame.to_source(places[:, :2]))
        write_gpx(scratch / TRACK, START, times, np.column_stack([degrees, places[:, 2]]))
        write_calibration(scratch / CALIBRATION, lens)
        camera = {name: value for name, value in asdict(setting).items() if name != "road"}
        facts = {"camera": camera, "started": START.isoformat(), "poses": drive.poses().round(7).tolist()}
        write_truth(scratch, drive.road, frame, {"pci": true_pci(drive.road), **facts})
    return [folder / name for name in FILES]
