"""The train defects job: labelled photos become an ONNX model with its card."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from infra_gis.errors import InputError, OutputError, UsageError
from infra_gis.extras import require_extra
from infra_gis.inference.photos import context_path, load_photo_model
from infra_gis.io.whole_file import not_written
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.photo_sets import Folders, open_sets, parse_classes
from infra_gis.jobs.progress import Progress
from infra_gis.jobs.training_sets import divide_sets, model_card
from infra_gis.model.classes import CLASSES
from infra_gis.model.labelled import LabelledPhoto

RESULTS = ("defects.onnx", "defects.md")

TOO_FINE = ("Crack", "ACrack", "Cavity")
"""Classes that a context network cannot see."""

CHECKPOINTS = ("checkpoint.pt", "checkpoint.context.pt")


@dataclass(frozen=True)
class Preset:
    """A network and how it is trained. ``shapes`` are a batch's count of crops and their side, in turn."""

    rate: float
    shapes: Sequence[tuple[int, int]]
    steps: Callable[[int], int]
    architecture: str | None = None
    encoder: str | None = None


PRESETS = {
    "default": Preset(1.5e-3, ((16, 160), (10, 224), (16, 160), (6, 288)), lambda _: 3000),
    "paper": Preset(
        1e-5, ((4, 512),), lambda photos: math.ceil(30 * photos / 4), "fpn", "tu-maxvit_base_tf_512"
    ),
}

LIBRARY_RATE, LIBRARY_SHAPES = 3e-4, ((8, 256),)
"""For segmentation-models-pytorch: some of its networks take only one size, and AdamW wants a low rate."""


def _preset(name: str, architecture: str | None, encoder: str | None) -> Preset:
    if name not in PRESETS:
        raise UsageError(f"--preset: {name!r} is none of {', '.join(PRESETS)}")
    preset = PRESETS[name]
    if name == "default" and (architecture or encoder):
        preset = Preset(LIBRARY_RATE, LIBRARY_SHAPES, preset.steps, "unet", "resnet18")
    return replace(
        preset, architecture=architecture or preset.architecture, encoder=encoder or preset.encoder
    )


def claim_folder(folder: Path, run: dict[str, object]) -> None:
    """Refuse to resume from the checkpoint of another network."""
    note, text = folder / "checkpoint.json", json.dumps(run)
    if any((folder / name).exists() for name in CHECKPOINTS) and (
        not note.exists() or note.read_text(encoding="utf-8") != text
    ):
        raise OutputError(
            f"{folder}: holds the checkpoint of another network or other classes; choose another folder"
        )
    folder.mkdir(parents=True, exist_ok=True)
    note.write_text(text, encoding="utf-8")


def train_defects(
    data: Folders,
    output: PathLike,
    *,
    classes: str | Sequence[str] | None = None,
    shares: Sequence[float] = (),
    preset: str = "default",
    architecture: str | None = None,
    encoder: str | None = None,
    context: bool = False,
    thorough: bool = False,
    pretrained: bool = True,
    steps: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Path:
    """Train a network on one or more sets, as ``infra-gis train defects`` does, and return the model's path.

    A run that was stopped resumes from ``checkpoint.pt`` in the output folder. ``shares`` says how often
    each set is drawn from; without it, by the root of its size, so that a small real set is not drowned.
    With ``context``, a second network is trained, which sees a photo whole. A ``thorough`` model looks at
    each photo in three views.
    """
    folder, wanted, plan = Path(output), parse_classes(classes), _preset(preset, architecture, encoder)
    require_extra("train", "torch", "onnx", "huggingface_hub", "safetensors")
    if context:
        require_extra("train", "transformers")
    if plan.architecture:
        require_extra("train", "segmentation_models_pytorch")
    check_output(folder, [*RESULTS, context_path(Path(RESULTS[0])).name], overwrite=overwrite)
    parts = divide_sets(open_sets(data, wanted))
    shares = shares or [math.sqrt(len(part.trained)) for part in parts]
    steps = plan.steps(sum(len(part.trained) for part in parts)) if steps is None else steps
    if (
        steps < 1
        or seed < 0
        or len(shares) != len(parts)
        or not all(0 < share < math.inf for share in shares)
    ):
        raise UsageError(
            "give a positive --steps, a --seed of 0 or more, and one positive --share for each set or none"
        )
    marked = {name for part in parts for name in part.photos.marked(part.trained)}
    names = wanted or [name for name in CLASSES if name in marked]
    if missing := [name for name in names or ["any class"] if name not in marked]:
        raise InputError(
            f"no training photo has a mask of {missing[0]}; add a set that has, or change --classes"
        )
    areas = [name for name in names if name not in TOO_FINE]
    if context and not areas:
        raise UsageError(f"--context is too coarse for {', '.join(names)}; drop it, or add a class of areas")
    if not any(part.held for part in parts):
        raise InputError("training needs a set of 10 photos, or one with a validation split; add photos")

    import torch

    from infra_gis.learn import losses, photo_batches
    from infra_gis.learn.loop import Batch, Recipe, train
    from infra_gis.learn.photo_export import export_context, export_photo_model
    from infra_gis.learn.photo_networks import ENCODER, build_network
    from infra_gis.learn.photo_scores import count_photos, pooled_iou

    paper, (checkpoint, context_checkpoint) = preset == "paper", (folder / name for name in CHECKPOINTS)
    side = plan.shapes[0][1] if plan.architecture else None
    pools = [
        photo_batches.Pool(partial(part.photos.read, classes=names), part.trained, share)
        for part, share in zip(parts, shares, strict=True)
    ]
    augment = photo_batches.whole_photo if paper else photo_batches.varied_crop
    batches = photo_batches.Crops(pools, names, augment, plan.shapes, seed).batches

    def validation() -> Iterator[LabelledPhoto]:
        photos = (part.photos.read(stem, names) for part in parts for stem in part.held)
        return (photo.resized(side) if paper and side else photo for photo in photos)

    torch.manual_seed(seed)
    fresh = pretrained and not checkpoint.exists()
    network = build_network(len(names), plan.architecture, plan.encoder, pretrained=fresh, auxiliary=paper)

    def fit(
        module: torch.nn.Module,
        feed: Callable[[int], Iterator[Batch]],
        loss: Callable[..., torch.Tensor],
        rate: float,
        saved: Path,
    ) -> None:
        warm_up, average = min(100, steps // 10 + 1), min(Recipe.average, 1 - 1 / (steps / 20 + 1))
        recipe = Recipe(
            steps,
            rate,
            warm_up=warm_up,
            average=0 if paper else average,
            cosine=paper,
            muon=not plan.architecture,
        )
        progress = Progress("context step" if saved == context_checkpoint else "step", steps)
        trained = train(
            module, feed, loss, recipe, saved, lambda step, value: progress.show(step, f"loss {value:.3f}")
        )
        module.cpu().eval().load_state_dict(trained.state_dict())

    try:
        claim_folder(
            folder,
            {"classes": names, "architecture": plan.architecture, "encoder": plan.encoder, "preset": preset},
        )
        fit(network, batches, losses.paper_loss if paper else losses.partial_loss, plan.rate, checkpoint)
        if context:
            from infra_gis.learn import photo_context

            torch.manual_seed(seed)
            second = photo_context.ContextNetwork.build(len(areas), pretrained=pretrained)
            crops = photo_batches.Crops(pools, areas, photo_batches.varied_crop, photo_context.SHAPES, seed)
            feed = partial(second.batches, crops.batches)
            fit(second.head, feed, photo_context.context_loss, photo_context.RATE, context_checkpoint)
    except OSError as error:
        raise not_written(folder, error) from error
    with staged_output(folder, overwrite=overwrite) as scratch:
        model, card = (scratch / name for name in RESULTS)
        small = export_photo_model(network, names, model, validation, batches(steps), side, thorough=thorough)
        start = f"ImageNet weights of {plan.encoder or ENCODER}" if pretrained else "random weights"
        facts = {
            "Classes": ", ".join(names),
            "Network": f"{plan.architecture or 'SurfaceUNet'}, from {start}, in {8 if small else 32} bits",
            "Training": f"`infra-gis train defects --preset {preset} --steps {steps} --seed {seed}`",
            "Views of each photo": "three (`--thorough`)" if thorough else "one",
            "Shifts of the logits": ", ".join(f"{shift:+.2f}" for shift in network.shift.flatten()),
        }
        if context:
            export_context(second.network, areas, model, validation, photo_context.SIDE)
            facts["Context network"] = f"{photo_context.ENCODER}, frozen, for {', '.join(areas)}"
        scores = pooled_iou(
            count_photos(load_photo_model(model, threads=torch.get_num_threads()), validation())
        )
        card.write_text(model_card(parts, shares, facts, scores), encoding="utf-8")
    if not context:  # one from an earlier run would be consulted
        context_path(folder / RESULTS[0]).unlink(missing_ok=True)
    for saved in (checkpoint, context_checkpoint, checkpoint.with_suffix(".json")):
        saved.unlink(missing_ok=True)
    return folder / RESULTS[0]
