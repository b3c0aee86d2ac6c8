"""Running a segmentation network with ONNX Runtime."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from infra_gis.errors import InputError

Predictor = Callable[[NDArray[np.float32]], NDArray[np.float32]]
"""An image of shape (height, width) to probabilities of shape (classes, height, width)."""

SECTION_WEIGHTS = Path(__file__).with_name("weights") / "sections.onnx"

STRIDE = 32
"""A network takes images whose sides are multiples of this."""

LARGEST = 2**31
"""Bytes: the most that ONNX's format holds."""

FAILURES = (
    *(failures.InvalidProtobuf, failures.InvalidGraph, failures.InvalidArgument),
    *(failures.Fail, failures.RuntimeException, failures.NotImplemented),
)
"""What ONNX Runtime raises for a model that it cannot load or run."""

_kept: Callable[[Path, int], onnxruntime.InferenceSession] | None = None


def keep_sessions() -> None:
    """From now on, as suits a cluster's worker, each model is opened once and runs in its caller's thread."""
    global _kept
    _kept = lru_cache(8)(lambda path, _changed: _open_session(path, 1))


def cores() -> int:
    """How many threads may run a network at once."""
    return 1 if _kept else os.cpu_count() or 1


def open_session(path: Path, threads: int = 0) -> onnxruntime.InferenceSession:
    """Open an ONNX model on the CPU. With no count of ``threads`` it uses every core."""
    return _kept(path, path.stat().st_mtime_ns) if _kept and path.is_file() else _open_session(path, threads)


def _open_session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # every image has its own size
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        if path.stat().st_size > LARGEST:
            raise InputError(f"{path}: is larger than any ONNX model; check that it is the right file")
        return onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    except (OSError, *FAILURES) as error:
        raise InputError(f"{path}: is not a readable ONNX model; make one with `infra-gis train`") from error


def load_predictor(path: Path, classes: Sequence[str]) -> Predictor:
    """Open a model that `infra-gis train` wrote, and check that it gives these classes."""
    session = open_session(path)
    misfit = InputError(f"{path}: does not predict {', '.join(classes)}; make one with `infra-gis train`")
    if session.get_modelmeta().custom_metadata_map.get("classes") != ",".join(classes):
        raise misfit

    def predict(image: NDArray[np.float32]) -> NDArray[np.float32]:
        height, width = image.shape
        padded = np.pad(image, ((0, -height % STRIDE), (0, -width % STRIDE)))
        try:
            masks = np.asarray(session.run(None, {"image": padded[None, None]})[0])
        except (ValueError, *FAILURES) as error:
            raise misfit from error
        if masks.shape != (1, len(classes), *padded.shape) or np.isnan(masks.max()):
            raise misfit
        return masks[0, :, :height, :width]

    return predict
