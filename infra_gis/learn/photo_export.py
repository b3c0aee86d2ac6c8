"""A trained photo network as an ONNX model that is calibrated and, where that costs nothing, 8-bit."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxruntime import quantization

from infra_gis.inference.photos import CONTEXT_WEIGHT, THOROUGH, context_path, load_photo_model
from infra_gis.io.whole_file import partial_folder
from infra_gis.learn.export import export_onnx
from infra_gis.learn.loop import Batch
from infra_gis.learn.photo_networks import PhotoNetwork, SurfaceUNet
from infra_gis.learn.photo_scores import best_shifts, count_photos, pooled_iou
from infra_gis.model.labelled import LabelledPhoto

RANGE_CROPS = 128
"""Training crops that set the range of each activation."""

QUANTISATION_LOSS = 0.01
"""Mean IoU that 8 bits may cost, for a model a quarter the size and more than twice as fast."""


class _Crops(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterator[Batch]):
        images = (image[None].cpu().contiguous().numpy() for batch in batches for image in batch[0])
        self._images = itertools.islice(images, RANGE_CROPS)

    def get_next(self) -> dict[str, NDArray] | None:
        return next(({"image": image} for image in self._images), None)


@contextmanager
def _unadvised() -> Iterator[None]:
    """The quantiser advises a preprocessing that the export has done."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def quantise(source: Path, target: Path, batches: Iterator[Batch]) -> None:
    """Write the model with 8-bit convolutions. The last, and all that lies outside them, stay in 32."""
    model = onnx.load(source)
    names = [node.name for node in model.graph.node]
    first, *_, last = (index for index, node in enumerate(model.graph.node) if node.op_type == "Conv")
    with _unadvised():
        quantization.quantize_static(
            source,
            target,
            _Crops(batches),
            per_channel=True,
            reduce_range=True,  # 7-bit weights cannot overflow on a processor without VNNI
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_exclude=names[:first] + names[last:],
        )


def export_photo_model(
    network: PhotoNetwork,
    classes: Sequence[str],
    path: Path,
    validation: Callable[[], Iterable[LabelledPhoto]],
    batches: Iterator[Batch],
    side: int | None = None,
    *,
    thorough: bool = False,
) -> bool:
    """Write the model, and say whether it is 8-bit. ``side`` fixes the size of its input."""

    def write() -> None:
        export_onnx(network, 3, classes, path, side=side)
        if thorough:
            model = onnx.load(path)
            model.metadata_props.add(key=THOROUGH, value="yes")
            onnx.save(model, path)

    def mean_iou(model: Path) -> float:
        scores = pooled_iou(count_photos(load_photo_model(model, threads=threads), validation()))
        return float(np.mean(list(scores.values()) or 0))

    threads = torch.get_num_threads()
    write()
    shifts = best_shifts(load_photo_model(path, threads=threads), validation())
    network.shift += torch.tensor(shifts).view(-1, 1, 1)
    write()
    if not isinstance(network.body, SurfaceUNet):
        return False
    with partial_folder(path.parent) as scratch:
        small = scratch / path.name
        quantise(path, small, batches)
        if kept := mean_iou(small) >= mean_iou(path) - QUANTISATION_LOSS:
            small.replace(path)
    return kept


def export_context(
    network: PhotoNetwork,
    classes: Sequence[str],
    model: Path,
    validation: Callable[[], Iterable[LabelledPhoto]],
    side: int,
) -> None:
    """Write a context network beside its ``model``, in 8 bits, calibrated on the mean of the two."""

    def write() -> None:
        export_onnx(network.cpu(), 3, classes, path, side=side)
        with _unadvised():
            quantization.quantize_dynamic(
                path, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
            )

    path = context_path(model)
    write()
    both = load_photo_model(model, threads=torch.get_num_threads())
    shifts = dict(zip(both.classes, best_shifts(both, validation()), strict=True))
    network.shift += torch.tensor([shifts[name] for name in classes]).view(-1, 1, 1) / CONTEXT_WEIGHT
    write()
