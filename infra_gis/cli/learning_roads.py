"""The synth, train and evaluate commands for roads."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from infra_gis.cli import options
from infra_gis.cli.learning import Seed, evaluate, synth, train
from infra_gis.cli.pavement import Method, Model
from infra_gis.cli.summary import print_summary

Drawn = float | None
Clouds = Annotated[
    list[Path],
    Argument(metavar="DATA...", help="Labelled LAS, LAZ or CloudCompare text files, or folders of them."),
]
LabelField = Annotated[
    str | None, Option(metavar="NAME", help="The field or column that holds the labels, if several could.")
]
Labels = Annotated[str, Option(metavar="I,C,P", help="The labels of intact road, cracks and potholes.")]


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


@train.command("pavement")
def train_pavement(
    data: Clouds,
    output: options.Output,
    label_field: LabelField = None,
    labels: Labels = "0,1,2",
    unit: options.ScanUnit = None,
    preset: Annotated[
        str, Option(metavar="default|paper", help="'paper' is the paper's size, which needs a GPU.")
    ] = "default",
    without: Annotated[
        str,
        Option(
            metavar="PARTS",
            help="Any of fusion, attention, gradientconv, edgeconv, global, colour-gradient and resampling; "
            "'all' leaves PointNet++.",
        ),
    ] = "",
    loss: Annotated[str, Option(metavar="NAME", help="ce, weighted, focal, ldam or iou.")] = "iou",
    steepness: Annotated[float, Option(metavar="K", help="Of the re-sampling's interval.")] = 15.0,
    boost: Annotated[float, Option(metavar="BETA", help="Of the points within that interval.")] = 5.0,
    steps: Annotated[int, Option(metavar="N", help="Batches of four blocks.")] = 3000,
    seed: Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train PointPaveSeg on labelled clouds of roads. A stopped run resumes."""
    from infra_gis.io.labelled_clouds import Labelling
    from infra_gis.jobs import train_pavement as job

    model = job.train_pavement(
        data,
        output,
        labelling=Labelling(field=label_field, values=labels, unit=unit),
        preset=preset,
        without=without,
        loss=loss,
        steepness=steepness,
        boost=boost,
        steps=steps,
        seed=seed,
        overwrite=overwrite,
    )
    print_summary({"model": str(model)}, [f"Wrote {model} and its card"], as_json)


@evaluate.command("pavement")
def evaluate_pavement(
    data: Clouds,
    output: options.Output,
    method: Method = "default",
    model: Model = None,
    label_field: LabelField = None,
    labels: Labels = "0,1,2",
    unit: options.ScanUnit = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Score either method's labels of points: IoU by class, mIoU and accuracy."""
    from infra_gis.io.labelled_clouds import Labelling
    from infra_gis.jobs import evaluate_pavement as job

    labelling = Labelling(field=label_field, values=labels, unit=unit)
    result = job.evaluate_pavement(
        data, output, method=method, model=model, labelling=labelling, overwrite=overwrite
    )
    print_summary(result.summary(), result.lines(), as_json)
