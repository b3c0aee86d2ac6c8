"""The train job: a data set becomes an ONNX model with its card."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from infra_gis.errors import UsageError
from infra_gis.extras import require_extra
from infra_gis.io.mask_set import MaskSet
from infra_gis.io.whole_file import not_written
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import Progress
from infra_gis.sections import CLASSES

RESULTS = ("sections.onnx", "sections.md")

STEPS = 36_000
"""The length of the run that made the shipped weights."""

HELD_OUT = 200
"""Images, at most a tenth of the set, that are scored and never trained on."""

_CARD = """# Section network

Marks the load-bearing section and its voids in a grey drawing.

- Data: {trained} images of `{data}`.
- Command: `infra-gis train sections {data} -o DIR --steps {steps} --seed {seed}`
- Intersection over union on {held} images that it did not train on: {scores}.
"""


def train_sections(
    data: PathLike, output: PathLike, *, steps: int = STEPS, seed: int = 0, overwrite: bool = False
) -> Path:
    """Train the section network, as ``infra-gis train sections`` does, and return the model's path.

    A run that was stopped resumes from ``checkpoint.pt`` in the output folder.
    """
    require_extra("train", "torch", "onnx")
    import torch

    from infra_gis.inference.segmenter import load_predictor
    from infra_gis.learn.drawing_batches import drawing_batches
    from infra_gis.learn.export import export_onnx
    from infra_gis.learn.loop import Recipe, train
    from infra_gis.learn.losses import mask_loss
    from infra_gis.learn.mask_scores import mask_overlap
    from infra_gis.learn.networks import LineUNet

    folder, images = Path(output), MaskSet(Path(data), CLASSES)
    check_output(folder, RESULTS, overwrite=overwrite)
    stems = images.stems()
    if steps < 1 or seed < 0 or len(stems) < 10:
        raise UsageError(f"{data}: training needs 10 images, a positive --steps and a --seed of 0 or more")
    held = min(HELD_OUT, len(stems) // 10)
    checkpoint, progress = folder / "checkpoint.pt", Progress("step", steps)
    torch.manual_seed(seed)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        network = train(
            LineUNet(1, len(CLASSES)),
            partial(drawing_batches, images.read, stems[held:], seed),
            mask_loss,
            Recipe(steps),
            checkpoint,
            lambda step, loss: progress.show(step, f"loss {loss:.3f}"),
        )
    except OSError as error:
        raise not_written(folder, error) from error
    with staged_output(folder, overwrite=overwrite) as scratch:
        model, card = (scratch / name for name in RESULTS)
        export_onnx(network, 1, CLASSES, model)
        overlaps = mask_overlap(load_predictor(model, CLASSES), map(images.read, stems[:held]))
        scores = ", ".join(f"{name} {value:.3f}" for name, value in zip(CLASSES, overlaps, strict=True))
        facts = {"trained": len(stems) - held, "held": held, "data": Path(data).name, "scores": scores}
        card.write_text(_CARD.format(steps=steps, seed=seed, **facts), encoding="utf-8")
    checkpoint.unlink()
    return folder / RESULTS[0]
