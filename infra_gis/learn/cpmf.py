"""The pretrained image encoder of CPMF, the baseline of the paper on change between scans."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray

from infra_gis.change.paper import ImageFeatures
from infra_gis.errors import InputError, UsageError

PAPER_ENCODER = "resnet50d"

STAGES = (1, 2, 3)
"""In timm's numbering, a ResNet's first three blocks: 1792 channels in the paper's."""

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def load_image_features(encoder: str = PAPER_ENCODER) -> ImageFeatures:
    """The feature maps of a timm ResNet, whose weights come from the Hugging Face hub or its local cache."""
    import timm

    name = encoder.removeprefix("timm/")
    if name.partition(".")[0] not in timm.list_models(module="resnet"):
        raise UsageError(f"'{encoder}' is not one of timm's ResNets; name one such as {PAPER_ENCODER}")
    try:
        network = timm.create_model(name, pretrained=True, features_only=True, out_indices=STAGES)
    except (OSError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{encoder}: its weights could not be loaded ({cause}); check the connection to huggingface.co,"
            " or name another encoder such as resnet18.a1_in1k"
        ) from error
    return as_image_features(network)


def as_image_features(network: torch.nn.Module) -> ImageFeatures:
    """Wrap a network that takes images as ImageNet's and returns a list of maps, channels first."""
    network.eval()
    mean, std = torch.tensor([IMAGENET_MEAN, IMAGENET_STD])

    @torch.inference_mode()
    def image_features(image: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        colour = (torch.tensor(image)[None, :, :, None] / 255 - mean) / std
        return [layer[0].permute(1, 2, 0).numpy() for layer in network(colour.permute(0, 3, 1, 2))]

    return image_features
