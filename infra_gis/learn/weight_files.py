"""Reading other people's weights without running what their files ask for."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open

from infra_gis.errors import InputError
from infra_gis.io.files import naming

Weights = dict[str, torch.Tensor]


class _Inert:
    """Stands in for each class and function that a checkpoint names, and only keeps its attributes."""

    def __init__(self, *arguments: Any):
        pass


def _tensors(module: Any, prefix: str = "") -> Weights:
    """The state dict of a pickled module."""
    own = {prefix + name: value for name, value in (module._parameters | module._buffers).items()}
    for name, child in module._modules.items():
        own |= _tensors(child, f"{prefix}{name}.")
    return own


def _read_checkpoint(path: Path) -> tuple[Weights, dict[str, Any]]:
    named = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    with torch.serialization.safe_globals([(_Inert, name) for name in named]):
        content = torch.load(path, map_location="cpu", weights_only=True)
    network = content.get("ema") or content.get("model")
    if isinstance(network, _Inert):  # as ultralytics saves it
        facts = vars(network) | {"imgsz": content["train_args"]["imgsz"]}
        return _tensors(network), facts | {"names": ",".join(facts["names"].values())}
    return network or content, {}


def read_weights(path: Path) -> tuple[Weights, dict[str, Any]]:
    """The tensors of a safetensors file or a PyTorch checkpoint, and what the file says about them."""
    try:
        with naming(path):
            if path.suffix.lower() == ".safetensors":
                with safe_open(path, "pt") as file:
                    return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
            weights, facts = _read_checkpoint(path)
        return {name: value for name, value in weights.items() if isinstance(value, torch.Tensor)}, facts
    except (
        SafetensorError,
        pickle.UnpicklingError,
        RuntimeError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        EOFError,
    ) as error:
        raise InputError(
            f"{path}: is broken, or holds more than weights; give a .safetensors, .pt or .pth file of weights"
        ) from error
