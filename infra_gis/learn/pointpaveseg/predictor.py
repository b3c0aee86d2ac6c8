"""A trained network's file, and labelling every point of a block with it."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from infra_gis.errors import InputError
from infra_gis.learn.loop import best_device, has_bfloat16
from infra_gis.learn.pointpaveseg.blocks import Block, draw, sampling_weights
from infra_gis.learn.pointpaveseg.design import Design
from infra_gis.learn.pointpaveseg.network import PointPaveSeg
from infra_gis.learn.pointpaveseg.pyramid import build_pyramid, interpolation
from infra_gis.learn.pointpaveseg.search import Cloud
from infra_gis.learn.weight_files import read_weights

KEY = "pointpaveseg"

MOST_DRAWS = 8
"""From one block. It bounds the time where points are far denser than the network looks."""


def save_network(network: PointPaveSeg, path: Path) -> None:
    weights = {name: value.contiguous() for name, value in network.state_dict().items()}
    save_file(weights, path, {KEY: json.dumps(asdict(network.design))})


def load_network(path: Path) -> PointPaveSeg:
    """The file holds only numbers and a design, which is checked before a network is built from it."""
    fault = InputError(f"{path}: is no PointPaveSeg model; give the pavement.safetensors of `train pavement`")
    if path.suffix.lower() != ".safetensors":
        raise fault
    weights, facts = read_weights(path)
    try:
        design = Design(**json.loads(facts[KEY]))
        design = replace(design, without=tuple(design.without), kinds=tuple(design.kinds))
        design.check()
        network = PointPaveSeg(design)
        network.load_state_dict(weights)
    except (KeyError, TypeError, ValueError, RuntimeError):
        raise fault from None
    if not all(value.isfinite().all() for value in weights.values()):
        raise InputError(f"{path}: some of its weights are not numbers; train it again")
    return network.to(best_device()).eval()


def _chances(network: PointPaveSeg, channels: Cloud) -> Cloud:
    """(classes, points)."""
    device = next(network.parameters()).device
    with torch.inference_mode(), torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
        logits = network(build_pyramid([channels], network.design).to(device))
    return np.asarray(logits.float().T.contiguous().softmax(0).cpu())


def label_block(network: PointPaveSeg, block: Block, most_draws: int = MOST_DRAWS) -> np.ndarray:
    """The class of each point of the core.

    Points are drawn as in training, until as many were drawn as the block has. A point has the mean of its
    own votes, or if it was never drawn, of its three nearest that were.
    """
    design, random, count = network.design, np.random.default_rng(0), len(block.channels)
    weights, rounds = sampling_weights(block.channels[:, 6], design), math.ceil(count / design.points)
    draws = [draw(weights, design.points, random) for _ in range(min(rounds, most_draws))]
    chances = np.hstack([_chances(network, block.channels.take(chosen, 0)) for chosen in draws])
    drawn = np.concatenate(draws)
    times = np.bincount(drawn, minlength=count)
    votes = (
        np.column_stack([np.bincount(drawn, own, count) for own in chances]) / np.maximum(times, 1)[:, None]
    )
    seen, unseen = np.flatnonzero(times), np.flatnonzero(block.core & (times == 0))
    sources, shares = interpolation(block.channels[seen, :3], block.channels[unseen, :3])
    votes[unseen] = np.einsum("ij,ijk->ik", shares, votes[seen[sources]])
    return np.asarray(votes[block.core].argmax(1), np.uint8)
