"""Saving a network for ONNX Runtime."""

from __future__ import annotations

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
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


def halve_weights(path: Path) -> None:
    """Store a model's kernels in 16 bits. ONNX Runtime widens them once, as it loads the model."""
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 4:
            name = tensor.name
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor).astype("float16"), f"{name}.16")
            )
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=tensor.FLOAT))
    onnx.save(model, path)
