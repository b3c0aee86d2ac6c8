"""The synth command for roads."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from infra_gis.cli import options
from infra_gis.cli.learning import Seed, synth
from infra_gis.cli.summary import print_summary

Drawn = float | None


def _kinds(text: str, every: tuple[str, ...]) -> tuple[str, ...]:
    return {"all": every, "none": ()}.get(text.lower(), tuple(text.lower().replace(",", " ").split()))


@synth.command("roads")
def synth_roads(
    output: options.Output,
    count: Annotated[int, Option(metavar="N", help="Roads, with the seeds from --seed on.")] = 1,
    seed: Seed = 0,
    length: Annotated[float, Option(metavar="M", help="Along the centre line.")] = 24.0,
    width: Annotated[float, Option(metavar="M", help="Of the carriageway.")] = 6.0,
    spacing: Annotated[float, Option(metavar="M", help="Between points, and across a pixel.")] = 0.004,
    noise: Annotated[float, Option(metavar="M", help="The standard deviation of height.")] = 0.0015,
    distresses: Annotated[str, Option(metavar="KINDS", help="Such as pothole,rut; all or none.")] = "all",
    clutter: Annotated[str, Option(metavar="KINDS", help="Such as car,shadow; all or none.")] = "all",
    wear: Annotated[float, Option(metavar="N", help="A factor on the number of distresses.")] = 1.0,
    every: Annotated[bool, Option("--every", help="Each kind at least once, if there is room.")] = False,
    sides: Annotated[str | None, Option(metavar="kerb|gutter|verge|none", help="Beside the road.")] = None,
    radius: Annotated[Drawn, Option(metavar="M", help="Positive turns left; inf is straight.")] = None,
    grade: Annotated[Drawn, Option(metavar="RATIO", help="Such as 0.05 for 5% uphill.")] = None,
    crossfall: Annotated[Drawn, Option(metavar="RATIO", help="Such as 0.025.")] = None,
    iri: Annotated[Drawn, Option(metavar="M/KM", help="The roughness of the profile.")] = None,
    tilt: Annotated[float, Option(metavar="DEGREES", help="Turn the scan's frame out of level.")] = 0.0,
    colour: Annotated[bool, Option(help="Record colour.")] = True,
    intensity: Annotated[bool, Option(help="Record intensity.")] = True,
    orthophoto: Annotated[bool, Option("--orthophoto", help="Add ortho.tif and surface.tif.")] = False,
    crs: Annotated[str | None, Option(metavar="EPSG:N", help="Place the road on this grid.")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Generate scans of roads with known distress."""
    from infra_gis.jobs.synth_roads import RoadSetting, generate_roads
    from infra_gis.synth.roads import CLUTTER, DISTRESSES

    setting = RoadSetting(
        length=length,
        width=width,
        spacing=spacing,
        noise=noise,
        distresses=_kinds(distresses, DISTRESSES),
        clutter=_kinds(clutter, CLUTTER),
        wear=wear,
        every=every,
        sides=sides,
        radius=radius,
        grade=grade,
        crossfall=crossfall,
        iri=iri,
        tilt=tilt,
        colour=colour,
        intensity=intensity,
    )
    folders = generate_roads(
        output, setting, count=count, seed=seed, crs=crs, orthophoto=orthophoto, overwrite=overwrite
    )
    print_summary({"roads": [str(path) for path in folders]}, [f"Wrote {path}" for path in folders], as_json)
