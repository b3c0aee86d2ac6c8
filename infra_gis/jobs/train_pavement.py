"""The train pavement job: labelled clouds become a PointPaveSeg model with its card."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path
from typing import Any

from infra_gis.errors import InputError, UsageError
from infra_gis.extras import require_extra
from infra_gis.io.folders import Paths
from infra_gis.io.labelled_clouds import USUAL, Labelling, labelled_paths, read_labelled
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.pavement_paper import require_colour
from infra_gis.jobs.pavement_scan import spill_scan
from infra_gis.jobs.progress import Progress, tracked
from infra_gis.jobs.train_defects import CHECKPOINTS, claim_folder
from infra_gis.learn.point_scores import point_scores, score_rows
from infra_gis.learn.pointpaveseg.design import CLASSES, DESIGNS, LOSSES, PARTS, Design

MODEL, CARD = "pavement.safetensors", "pavement.md"

HELD_OUT = 0.15
"""The paper's share of the clouds. Neighbours by name often show the same spot, so it is the last ones."""

STEPS = 3000


def _design(preset: str, without: str | Sequence[str], **resampling: float) -> Design:
    if preset not in DESIGNS:
        raise UsageError(f"--preset: {preset!r} is none of {', '.join(DESIGNS)}")
    parts = without.lower().replace(",", " ").split() if isinstance(without, str) else list(without)
    parts = list(PARTS) if parts == ["all"] else parts
    design = replace(DESIGNS[preset], without=tuple(sorted(set(parts))), **resampling)  # type: ignore[arg-type]
    try:
        design.check()
    except ValueError as error:
        raise UsageError(str(error)) from None
    return design


def _table(rows: Sequence[dict[str, str]]) -> list[str]:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return ["", *(f"| {' | '.join(line)} |" for line in lines), ""]


def _card(facts: dict[str, str], scores: dict[str, Any], curve: dict[int, float]) -> str:
    lines = ["# PointPaveSeg", "", *(f"- {name}: {fact}" for name, fact in facts.items()), ""]
    lines += [
        f"On blocks of the held-out clouds: mIoU {scores['miou']:.3f}, accuracy {scores['accuracy']:.4f}."
    ]
    lines += _table(score_rows(scores))
    if curve:
        lines += [
            "While it trained, from one draw a block. If this still rises at the end, give more `--steps`."
        ]
        lines += _table([{"Step": str(step), "mIoU": f"{iou:.3f}"} for step, iou in curve.items()])
    return "\n".join(lines)


def train_pavement(
    data: Paths,
    output: PathLike,
    *,
    labelling: Labelling = USUAL,
    preset: str = "default",
    without: str | Sequence[str] = (),
    loss: str = "iou",
    steepness: float = Design.steepness,
    boost: float = Design.boost,
    steps: int = STEPS,
    seed: int = 0,
    overwrite: bool = False,
) -> Path:
    """Train PointPaveSeg, as ``infra-gis train pavement`` does, and return the model's path.

    A run that was stopped resumes from ``checkpoint.pt`` in the output folder.

    Parameters
    ----------
    data
        Labelled clouds, or folders of them.
    without
        Parts to leave out, as in the paper's ablation, or ``all``.
    steepness, boost
        The paper's k and beta of the re-sampling.
    """
    folder, design = Path(output), _design(preset, without, steepness=steepness, boost=boost)
    if loss not in LOSSES:
        raise UsageError(f"--loss: {loss!r} is none of {', '.join(LOSSES)}")
    if steps < 1 or seed < 0:
        raise UsageError("give a positive --steps, and a --seed of 0 or more")
    require_extra("train", "torch", "safetensors")
    check_output(folder, [MODEL, CARD], overwrite=overwrite)
    files, checkpoint = labelled_paths(data), folder / CHECKPOINTS[0]
    if len(files) < 2:
        raise InputError(
            f"{files[0]}: training needs a second cloud to hold out; add one, or cut this in two"
        )
    kept = len(files) - math.ceil(HELD_OUT * len(files))

    from infra_gis.learn.pointpaveseg.batches import Blocks
    from infra_gis.learn.pointpaveseg.predictor import save_network
    from infra_gis.learn.pointpaveseg.training import fit, score_blocks

    with (
        staged_output(folder, overwrite=overwrite) as scratch,
        tempfile.TemporaryDirectory(dir=scratch) as cut,
    ):
        trained, held, fields = Blocks(Path(cut, "trained"), design), Blocks(Path(cut, "held"), design), set()
        for number, file in enumerate(tracked(files, "Cutting cloud", len(files))):
            cloud, blocks = read_labelled(file, labelling), trained if number < kept else held
            require_colour(cloud.scan)
            before = len(blocks)
            blocks.add(spill_scan(cloud.scan, Path(cut, "points"), None)[0], cloud.labels)
            if not blocks.counts[before:].any():
                raise InputError(f"{file}: its points are too far apart; give --unit if it is not in metres")
            fields.add(cloud.field)
        counts, progress = trained.counts.sum(0), Progress("step", steps)
        if not counts[1:].any():
            raise InputError(
                f"the first {kept} cloud(s), which are trained on, have no crack or pothole; add some"
            )
        claim_folder(folder, asdict(design) | {"loss": loss, "clouds": [file.name for file in files]})
        design = replace(design, kinds=tuple(compress(CLASSES[1:], counts[1:])))
        network, curve = fit(
            design, trained, held, checkpoint, loss=loss, steps=steps, seed=seed, show=progress.show
        )
        options = (
            f"--preset {preset} --loss {loss} --steepness {steepness:g} --boost {boost:g} --steps {steps}"
        )
        facts = {
            "Network": f"{sum(part.numel() for part in network.parameters()):,} weights, from random ones, "
            f"on {design.points:,} points of blocks {design.side:g} m across",
            "Left out": ", ".join(design.without) or "nothing",
            "Training": f"`infra-gis train pavement {options} --seed {seed}`",
            "Trained on": f"{kept} clouds with {', '.join(map('{:,} {}'.format, counts, CLASSES))} points",
            "Held out": ", ".join(f"`{file.parent.name}/{file.name}`" for file in files[kept:]),
            "Labels": f"from the field {', '.join(sorted(fields))}",
        }
        (scratch / CARD).write_text(_card(facts, point_scores(score_blocks(network, held)), curve), "utf-8")
        save_network(network, scratch / MODEL)
    for saved in (checkpoint, checkpoint.with_suffix(".json")):
        saved.unlink(missing_ok=True)
    return folder / MODEL
