"""The paper's segmenter: Segment Anything, prompted with boxes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from infra_gis.errors import InputError
from infra_gis.learn.weight_files import read_weights
from infra_gis.learn.yolo import fitted_into
from infra_gis.model.section import Box
from infra_gis.model.sheet import Image

HUB_MODEL = "facebook/sam-vit-base"

ENCODERS = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}
"""Each SAM by the width of its image encoder."""

INPUT_SIZE = 1024
"""Pixels along the longer side of what SAM sees."""

_RENAMES = (
    (r"^vision_encoder\.layers", "image_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv1", "neck.0"),
    (r"neck\.layer_norm1", "neck.1"),
    (r"neck\.conv2", "neck.2"),
    (r"neck\.layer_norm2", "neck.3"),
    (r"mask_embed\.conv1", "mask_downscaling.0"),
    (r"mask_embed\.layer_norm1", "mask_downscaling.1"),
    (r"mask_embed\.conv2", "mask_downscaling.3"),
    (r"mask_embed\.layer_norm2", "mask_downscaling.4"),
    (r"mask_embed\.conv3", "mask_downscaling.6"),
    (r"\.point_embed\.", ".point_embeddings."),
    (r".*shared_\w*embedding\.\w+", "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix"),
    (r"upscale_conv1", "output_upscaling.0"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"upscale_conv2", "output_upscaling.3"),
    (r"(head|mlps\.\d)\.layers\.0", r"\1.layers.1"),
    (r"proj_in", "layers.0"),
    (r"proj_out", "layers.2"),
    (r"layer_norm", "norm"),
)
"""From the names that transformers gives the weights to those of segment-anything, in this order."""


def original_name(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(HUB_MODEL, "model.safetensors"))
    except OSError as error:
        raise InputError(
            f"{HUB_MODEL}: cannot be downloaded; check the connection to huggingface.co, or give --sam a file"
        ) from error


class Segmenter:
    """SAM from a checkpoint of segment-anything or of transformers, or else from the Hugging Face hub."""

    def __init__(self, checkpoint: Path | None = None):
        from segment_anything import SamPredictor, sam_model_registry

        path = checkpoint or _download()
        weights, _ = read_weights(path)
        if "vision_encoder.pos_embed" in weights:
            weights = {original_name(name): value for name, value in weights.items()}
        try:
            network = sam_model_registry[ENCODERS[weights["image_encoder.pos_embed"].shape[-1]]]()
            network.load_state_dict(weights)
        except (KeyError, RuntimeError) as error:
            raise InputError(
                f"{path}: is not SAM's ViT-B, ViT-L or ViT-H; give --sam one of those"
            ) from error
        self._predictor = SamPredictor(network.to("cuda" if torch.cuda.is_available() else "cpu"))
        self._seen: Image = np.empty((0, 0), np.uint8)
        self.bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def __call__(self, image: Image, boxes: Sequence[Box]) -> list[NDArray[np.bool_]]:
        """For each box in pixels, the surest of SAM's three masks, at the size that SAM sees."""
        seen = fitted_into(image, INPUT_SIZE)
        if not np.array_equal(seen, self._seen):
            with torch.autocast("cpu", enabled=self.bfloat16):  # only the encoder, which takes all the time
                self._predictor.set_image(np.dstack([seen] * 3))
            self._predictor.features, self._seen = self._predictor.features.float(), seen
        zoom = np.tile(np.divide(seen.shape, image.shape)[::-1], 2)
        answers = (self._predictor.predict(box=box * zoom, multimask_output=True) for box in boxes)
        return [masks[scores.argmax()] for masks, scores, _ in answers]
