"""The synth command for drives."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from typer import Option

from infra_gis.cli import options
from infra_gis.cli.learning import Seed, synth
from infra_gis.cli.learning_roads import Drawn, _kinds
from infra_gis.cli.summary import print_summary


@synth.command("drive")
def synth_drive(
    output: options.Output,
    seed: Seed = 0,
    length: Annotated[float, Option(metavar="M", help="Of the road.")] = 50.0,
    width: Annotated[float, Option(metavar="M", help="Of the carriageway.")] = 3.5,
    distresses: Annotated[str, Option(metavar="KINDS", help="Such as pothole,rut; all or none.")] = "all",
    wear: Annotated[float, Option(metavar="N", help="A factor on the number of distresses.")] = 1.0,
    radius: Annotated[Drawn, Option(metavar="M", help="Positive turns left; inf is straight.")] = None,
    camera_height: Annotated[float, Option(metavar="M", help="Above the road.")] = 1.5,
    pitch: Annotated[float, Option(metavar="DEGREES", help="Below the horizon.")] = 60.0,
    forward: Annotated[bool, Option("--forward", help="Look ahead, not back.")] = False,
    fov: Annotated[str, Option(metavar="DEGREES", help="Across the picture; 155d is diagonal.")] = "155d",
    pixels: Annotated[int, Option(metavar="N", help="Across the picture.")] = 1280,
    fps: Annotated[int, Option(metavar="N", help="Frames a second.")] = 30,
    speed: Annotated[float, Option(metavar="M/S", help="On average.")] = 7.0,
    vibration: Annotated[float, Option(metavar="N", help="A factor on the camera's shaking.")] = 1.0,
    shutter: Annotated[float, Option(metavar="S", help="The exposure, which blurs.")] = 0.001,
    readout: Annotated[float, Option(metavar="S", help="Of a rolling shutter.")] = 0.0,
    grain: Annotated[float, Option(metavar="LEVELS", help="The sensor's noise.")] = 2.0,
    bonnet: Annotated[bool, Option("--bonnet", help="Show part of the vehicle.")] = False,
    traffic: Annotated[bool, Option("--traffic", help="Show another vehicle.")] = False,
    gps_error: Annotated[float, Option(metavar="M", help="Of the track.")] = 2.5,
    crs: Annotated[str, Option(metavar="EPSG:N", help="Place the road on this grid.")] = "EPSG:32632",
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Generate a video of a road with known distress, and its GPS track."""
    from infra_gis.jobs.synth_drives import DriveSetting, generate_drive
    from infra_gis.synth.drives import LANE
    from infra_gis.synth.roads import DISTRESSES

    kinds = _kinds(distresses, DISTRESSES)
    setting = DriveSetting(
        road=replace(LANE, length=length, width=width, distresses=kinds, wear=wear, radius=radius),
        camera_height=camera_height,
        pitch=pitch,
        forward=forward,
        fov=fov,
        pixels=pixels,
        fps=fps,
        speed=speed,
        vibration=vibration,
        shutter=shutter,
        readout=readout,
        grain=grain,
        bonnet=bonnet,
        traffic=traffic,
        gps_error=gps_error,
    )
    files = generate_drive(output, setting, seed=seed, crs=crs, overwrite=overwrite)
    print_summary({"files": [str(path) for path in files]}, [f"Wrote {path}" for path in files], as_json)
