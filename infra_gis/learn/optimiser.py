"""Muon for convolution kernels and AdamW for the rest."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

MIN_SIDE = 16
"""A kernel with fewer inputs or outputs than this is a first or last layer, which Muon does not suit."""

MAX_WEIGHTS = 300_000
"""On a CPU, orthogonalising a larger kernel takes a good part of a step."""


def _matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel with one row for each output."""
    return kernel.detach().permute(0, 2, 3, 1).view(len(kernel), -1)


class Optimiser:
    """PyTorch's Muon takes only matrices, so it is given views of the kernels."""

    def __init__(self, network: nn.Module, weight_decay: float, *, muon: bool = True):
        parameters = list(network.parameters())
        kernels = [p for p in parameters if p.ndim == 4 and min(p.shape[:2]) >= MIN_SIDE]
        self._kernels = [kernel for kernel in kernels if muon and kernel.numel() <= MAX_WEIGHTS]
        self._matrices = [_matrix(kernel) for kernel in self._kernels]
        others = [p for p in parameters if all(p is not kernel for kernel in self._kernels)]
        matrices = [{"params": self._matrices}]  # a group may be empty, and a bare list may not
        self._parts = (
            torch.optim.Muon(matrices, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.0, fused=True),
        )

    def step(self, rate: float) -> None:
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            matrix.grad = None if kernel.grad is None else _matrix(kernel.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = rate
            part.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)
