"""The synth, train and evaluate commands. Each has one subcommand for each kind of network."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from infra_gis.cli import options
from infra_gis.cli.summary import print_summary
from infra_gis.errors import UsageError

synth = Typer(help="Generate a data set with known answers.", no_args_is_help=True)
train = Typer(help="Train a network (needs the train extra).", no_args_is_help=True)
evaluate = Typer(help="Score a method or a model on a test set.", no_args_is_help=True)

Data = Annotated[Path, Argument(metavar="DATA", help="A folder as `synth` writes it.")]
SectionData = Annotated[
    Path, Argument(metavar="DATA", help="A folder as `synth` writes it, or COCO or YOLO labels.")
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]


@synth.command("sections")
def synth_sections(
    output: options.Output,
    count: Annotated[int, Option(metavar="N", help="Drawings, with the seeds from --seed on.")] = 200,
    seed: Seed = 0,
    test: Annotated[bool, Option("--test", help="Write a set for `evaluate`, not for `train`.")] = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Generate drawings of bridge sections."""
    from infra_gis.jobs.synth import generate_drawings

    folder = generate_drawings(output, count=count, seed=seed, test=test, overwrite=overwrite)
    print_summary(
        {"drawings": count, "folder": str(folder)}, [f"Wrote {count} drawings in {folder}"], as_json
    )


@synth.command("change")
def synth_change(
    output: options.Output,
    count: Annotated[int, Option(metavar="N", help="Pairs, with the seeds from --seed on.")] = 1,
    seed: Seed = 0,
    structure: Annotated[str, Option(metavar="arch|tunnel|deck", help="What is scanned.")] = "arch",
    movement: Annotated[
        str | None,
        Option(metavar="NAME", help="x, z, xz or tilt for an arch, squat for a tunnel, or none."),
    ] = None,
    hinge_angle: Annotated[
        float | None, Option(metavar="DEGREES", help="The turn of the least turned hinge.")
    ] = None,
    defects: Annotated[
        str, Option(metavar="KINDS", help="New surface defects, or none.")
    ] = "crack,spalling,bulge,wet_spot",
    unchanged: Annotated[bool, Option("--unchanged", help="No movement and no new defect.")] = False,
    points: Annotated[int, Option(metavar="N", help="Points in each epoch.")] = 1_500_000,
    noise: Annotated[float, Option(metavar="M", help="The standard deviation of range.")] = 0.002,
    misregistration: Annotated[float, Option(metavar="M", help="How far the later epoch lies off.")] = 0.02,
    unrelated: Annotated[
        bool, Option("--unrelated", help="Give the later epoch any heading and metres of shift.")
    ] = False,
    intensity: Annotated[bool, Option(help="Record intensity.")] = True,
    crs: Annotated[str | None, Option(metavar="EPSG:N", help="Place the pair on this grid.")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Generate laser scans of a structure from two dates."""
    from infra_gis.jobs.synth_scans import Setting, generate_scans

    setting = Setting(
        structure=structure,
        movement=movement,
        hinge_angle=hinge_angle,
        defects=() if defects == "none" else tuple(defects.replace(",", " ").split()),
        unchanged=unchanged,
        points=points,
        noise=noise,
        misregistration=misregistration,
        unrelated=unrelated,
        intensity=intensity,
    )
    folders = generate_scans(output, setting, count=count, seed=seed, crs=crs, overwrite=overwrite)
    print_summary({"pairs": [str(path) for path in folders]}, [f"Wrote {path}" for path in folders], as_json)


@train.command("sections")
def train_sections(
    data: SectionData,
    output: options.Output,
    method: Annotated[str, Option(metavar="default|paper", help="'paper' trains its YOLOv8.")] = "default",
    steps: Annotated[int | None, Option(metavar="N", help="Batches of six crops.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="YOLOv8: stop here at the latest.")] = None,
    size: Annotated[str | None, Option(metavar="n|s|m|l|x", help="YOLOv8: the paper's is m.")] = None,
    image_size: Annotated[int | None, Option(metavar="PX", help="YOLOv8: the paper's is 1024.")] = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="YOLOv8: start from these weights.")] = None,
    seed: Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train the network that outlines sections, which resumes a stopped run, or the paper's detector."""
    from infra_gis.jobs import train as job
    from infra_gis.jobs.train_detector import train_detector

    settings = {key: value for key, value in (("epochs", epochs), ("imgsz", image_size)) if value is not None}
    if method == "paper" and steps is None:
        model = train_detector(
            data, output, size=size, model=model, settings=settings, seed=seed, overwrite=overwrite
        )
    elif method == "default" and not (settings or size or model):
        model = job.train_sections(
            data, output, steps=job.STEPS if steps is None else steps, seed=seed, overwrite=overwrite
        )
    else:
        raise UsageError(
            "--steps is for --method default; --epochs, --size, --image-size and --model for --method paper"
        )
    print_summary({"model": str(model)}, [f"Wrote {model} and its card"], as_json)


@evaluate.command("sections")
def evaluate_sections(
    data: SectionData,
    output: options.Output,
    method: options.Method = "default",
    model: options.SectionModel = None,
    sam: options.Sam = None,
    loss: options.Loss = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Score the sections found in a test set."""
    from infra_gis.jobs import evaluate as job

    result = job.evaluate_sections(
        data, output, method=method, model=model, sam=sam, loss=loss, overwrite=overwrite
    )
    print_summary(result.summary(), [f"{name}: {fact}" for name, fact in result.facts.items()], as_json)


@evaluate.command("change")
def evaluate_change(
    data: Data,
    output: options.Output,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="default, paper, fpfh, intensity, fpfhi or cpmf. Repeatable."),
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Score the points that are flagged in labelled pairs of scans."""
    from infra_gis.jobs import evaluate_change as job

    result = job.evaluate_change(data, output, methods=method or ["default"], overwrite=overwrite)
    print_summary(result.summary(), [f"{name}: {fact}" for name, fact in result.facts.items()], as_json)
