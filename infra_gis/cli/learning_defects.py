"""The synth, train and evaluate commands for defects in photos."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from infra_gis.cli import options
from infra_gis.cli.learning import Seed, evaluate, synth, train
from infra_gis.cli.summary import print_summary

_SET = "images/ with masks/, or with dacl10k's annotations/."

Classes = Annotated[str | None, Option(metavar="A,B", help="Only these classes, such as crack,spalling.")]


@synth.command("defects")
def synth_defects(
    output: options.Output,
    kind: Annotated[
        str, Option(metavar="NAME", help="synthcrack, synthcavity, synthspall, daclonsynth or finecrack.")
    ] = "synthcrack",
    count: Annotated[int, Option(metavar="N", help="Photos, with the seeds from --seed on.")] = 200,
    size: Annotated[int, Option(metavar="N", help="Pixels across a photo.")] = 512,
    seed: Seed = 0,
    real: Annotated[
        list[Path] | None, Option(metavar="DATA", help="A labelled set to cut defects from, or to refine.")
    ] = None,
    backgrounds: Annotated[
        list[Path] | None, Option(metavar="DATA", help="A labelled set whose photos serve as surfaces.")
    ] = None,
    classes: Classes = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Generate photos of damaged surfaces with their masks."""
    from infra_gis.jobs.synth_defects import generate_defects

    written = generate_defects(
        output,
        kind=kind,
        count=count,
        size=size,
        seed=seed,
        real=real or (),
        backgrounds=backgrounds or (),
        classes=classes,
        overwrite=overwrite,
    )
    print_summary(
        {"photos": written, "folder": str(output)}, [f"Wrote {written} photos in {output}"], as_json
    )


@train.command("defects")
def train_defects(
    data: Annotated[list[Path], Argument(metavar="DATA...", help=f"Folders of {_SET}")],
    output: options.Output,
    classes: Classes = None,
    share: Annotated[
        list[float] | None,
        Option(metavar="N", help="How often a set is drawn from; once for each, in order."),
    ] = None,
    preset: Annotated[
        str, Option(metavar="default|paper", help="'paper' is FPN with MaxViT-Base.")
    ] = "default",
    architecture: Annotated[
        str | None, Option(metavar="NAME", help="Of segmentation-models-pytorch, such as unet.")
    ] = None,
    encoder: Annotated[str | None, Option(metavar="NAME", help="Its encoder, such as resnet34.")] = None,
    context: Annotated[
        bool, Option("--context", help="Add a network that sees a photo whole, for areas.")
    ] = False,
    thorough: Annotated[
        bool, Option("--thorough", help="Let the model look at each photo three times: slower, and better.")
    ] = False,
    pretrained: Annotated[bool, Option(help="Start from ImageNet weights, which are downloaded.")] = True,
    steps: Annotated[int | None, Option(metavar="N", help="Batches; 3000, or the paper's 30 epochs.")] = None,
    seed: Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train a network that marks defects in photos. A stopped run resumes."""
    from infra_gis.jobs import train_defects as job

    model = job.train_defects(
        data,
        output,
        classes=classes,
        shares=share or (),
        preset=preset,
        architecture=architecture,
        encoder=encoder,
        context=context,
        thorough=thorough,
        pretrained=pretrained,
        steps=steps,
        seed=seed,
        overwrite=overwrite,
    )
    print_summary({"model": str(model)}, [f"Wrote {model} and its card"], as_json)


@evaluate.command("defects")
def evaluate_defects(
    data: Annotated[Path, Argument(metavar="DATA", help=f"A folder of {_SET}")],
    output: options.Output,
    model: options.Model = None,
    classes: Classes = None,
    split: Annotated[
        str | None,
        Option(metavar="NAME", help="A split, or 'all'. Otherwise test, then validation, then all."),
    ] = None,
    tolerance: Annotated[int, Option(metavar="PX", help="Count a pixel as right this near the truth.")] = 0,
    size: Annotated[
        int | None, Option(metavar="N", help="Resize photos to a square; the paper's is 512.")
    ] = None,
    perturbed: Annotated[bool, Option(help="Also score under the 15 perturbations.")] = True,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Score a model's masks by class, clean and perturbed."""
    from infra_gis.jobs import evaluate_defects as job

    result = job.evaluate_defects(
        data,
        output,
        model=model,
        classes=classes,
        split=split,
        tolerance=tolerance,
        size=size,
        perturbed=perturbed,
        overwrite=overwrite,
    )
    print_summary(result.summary(), [f"{name}: {fact}" for name, fact in result.facts.items()], as_json)
