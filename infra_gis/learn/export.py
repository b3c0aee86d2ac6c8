"""Saving a network for ONNX Runtime."""

from __future__ import annotations

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from torch import nn


def export_onnx(
    network: nn.Module, channels: int, classes: Sequence[str], path: Path, *, side: int | None = None
) -> None:
    """Write a model from ``image``, at any size or ``side`` square, to ``masks`` as probabilities."""
    file, sides = io.BytesIO(), {2: "height", 3: "width"}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if side:  # that sizes become constants is then no fault
            warnings.simplefilter("ignore", torch.jit.TracerWarning)
        torch.onnx.export(
            nn.Sequential(network, nn.Sigmoid()).eval(),
            (torch.zeros(1, channels, side or 64, side or 64),),
            file,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["masks"],
            dynamic_axes=None if side else {"image": sides, "masks": sides},
            dynamo=False,  # the other exporter stores source paths in the model
        )
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {"classes": ",".join(classes)})
    onnx.save(model, path)
