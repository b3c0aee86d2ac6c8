"""The training loop that every network uses."""

from __future__ import annotations

import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from infra_gis.errors import InputError
from infra_gis.io.whole_file import whole_file, with_room
from infra_gis.learn.optimiser import Optimiser

Batch = tuple[Tensor, ...]
"""The network's input, then whatever the loss compares its output with."""


@dataclass(frozen=True)
class Recipe:
    """How long and how fast to train.

    The rate warms up, holds, and falls to zero over the last ``decay_share`` of the steps. So a run that is
    resumed with more steps loses nothing, as long as its fall has not begun. With ``cosine`` it falls
    from the start. Without ``muon`` every weight is left to AdamW.
    """

    steps: int
    rate: float = 2e-3
    weight_decay: float = 0.05
    warm_up: int = 200
    decay_share: float = 0.55
    average: float = 0.995
    checkpoint_every: int = 250
    cosine: bool = False
    muon: bool = True

    def rate_at(self, step: int) -> float:
        if self.cosine:
            return self.rate * (1 + math.cos(math.pi * step / self.steps)) / 2
        return self.rate * min(1, (step + 1) / self.warm_up, (1 - step / self.steps) / self.decay_share)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return bool(torch.cpu._is_avx512_bf16_supported())


def train(
    network: nn.Module,
    batches: Callable[[int], Iterator[Sequence[Any]]],
    loss: Callable[..., Tensor],
    recipe: Recipe,
    checkpoint: Path,
    on_step: Callable[[int, float], None],
) -> nn.Module:
    """Train on a GPU if there is one, resuming from ``checkpoint`` if it exists.

    ``batches(step)`` yields batches from that step on, whose parts are tensors or have their ``to``.
    Returns the running average of the weights.
    """
    device = best_device()
    network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(recipe.average), use_buffers=True)
    optimiser = Optimiser(network, recipe.weight_decay, muon=recipe.muon)
    stateful: dict[str, nn.Module | Optimiser] = {
        "network": network,
        "averaged": averaged,
        "optimiser": optimiser,
    }
    first = 0
    if checkpoint.exists():
        try:
            state = torch.load(checkpoint, device, weights_only=True)
            first = state["step"]
            for name, holder in stateful.items():
                holder.load_state_dict(state[name])
        except (pickle.UnpicklingError, EOFError, OSError, RuntimeError, LookupError, ValueError) as error:
            raise InputError(f"{checkpoint}: is broken, or is of another training; remove it") from error
    for step, batch in zip(range(first, recipe.steps), batches(first), strict=False):
        inputs, *targets = (tensor.to(device) for tensor in batch)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            output = network(inputs)
        outputs = output if isinstance(output, tuple) else (output,)
        value = loss(*(part.float() for part in outputs), *targets)
        network.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step(recipe.rate_at(step))
        if step < recipe.warm_up:
            averaged.n_averaged.zero_()  # random early weights stay out of the average
        averaged.update_parameters(network)
        if (step + 1) % recipe.checkpoint_every == 0 or step + 1 == recipe.steps:
            states = {name: holder.state_dict() for name, holder in stateful.items()}
            with whole_file(checkpoint) as partial, with_room(partial):
                torch.save({"step": step + 1} | states, partial)
        on_step(step + 1, value.item())
    return averaged.module.cpu().eval()
