"""The paper's training, on the project's loop."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from infra_gis.learn.loop import Recipe, train
from infra_gis.learn.point_scores import confusion, point_scores
from infra_gis.learn.pointpaveseg.batches import Blocks
from infra_gis.learn.pointpaveseg.design import Design
from infra_gis.learn.pointpaveseg.losses import point_loss
from infra_gis.learn.pointpaveseg.network import Norm, PointPaveSeg
from infra_gis.learn.pointpaveseg.predictor import MOST_DRAWS, label_block

RATE = 4e-3
"""For Muon, which learns in a fraction of the steps that Adam takes at the paper's 0.001."""

MOMENTUM, MOMENTUM_DECAY, PERIODS = 0.1, 0.5, 4
"""Of the batch norms, as in the paper, which does not say in how many periods it decays."""

CHECKS, CHECKED_BLOCKS = 10, 200
"""How often the held-out blocks are scored, and the most of them, which keeps that to a few seconds."""


def score_blocks(network: PointPaveSeg, held: Blocks, most_draws: int = MOST_DRAWS) -> np.ndarray:
    """The confusion of blocks from all over the set."""
    blocks = map(held.read, range(0, len(held), len(held) // (CHECKED_BLOCKS + 1) + 1))
    return np.sum(
        [confusion(true[one.core], label_block(network, one, most_draws)) for one, true in blocks], 0
    )


def fit(
    design: Design,
    trained: Blocks,
    held: Blocks,
    checkpoint: Path,
    *,
    loss: str,
    steps: int,
    seed: int,
    show: Callable[[int, str], None],
) -> tuple[PointPaveSeg, dict[int, float]]:
    """The network, and its held-out mIoU from one draw a block at some of the steps."""
    torch.manual_seed(seed)
    network, curve = PointPaveSeg(design), dict[int, float]()
    norms = [module for module in network.modules() if isinstance(module, Norm)]

    def on_step(step: int, value: float) -> None:
        for norm in norms:
            norm.momentum = MOMENTUM * MOMENTUM_DECAY ** (PERIODS * step // steps)
        if step * CHECKS // steps > (step - 1) * CHECKS // steps and steps >= CHECKS**2:
            curve[step] = point_scores(score_blocks(network.eval(), held, 1))["miou"] or 0.0
            network.train()
        show(
            step,
            f"loss {value:.3f}" + "".join(f", held-out mIoU {iou:.3f}" for iou in [*curve.values()][-1:]),
        )

    recipe = Recipe(
        steps, RATE, warm_up=min(100, steps // 10 + 1), average=min(0.99, 1 - 1 / (steps / 20 + 1))
    )
    objective = partial(point_loss, name=loss, counts=torch.from_numpy(trained.counts.sum(0)))
    averaged = train(network, partial(trained.batches, seed=seed), objective, recipe, checkpoint, on_step)
    network.load_state_dict(averaged.state_dict())
    return network.eval(), curve
