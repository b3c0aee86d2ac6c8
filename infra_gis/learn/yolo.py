"""The paper's detector, YOLOv8, on an ultralytics that stays off the network."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
import torch
from PIL import Image as Pillow
from safetensors.torch import save_file

from infra_gis.errors import InputError
from infra_gis.io.box_labels import templates_named
from infra_gis.learn.weight_files import read_weights
from infra_gis.model.section import Box
from infra_gis.model.sheet import Image

SIZES = {16: "n", 32: "s", 48: "m", 64: "l", 80: "x"}
"""Each YOLOv8 by the channels of its first layer."""

MIN_CONFIDENCE = 0.25
MAX_OVERLAP = 0.7
"""The confidence that a box needs, and its greatest overlap with a surer one: ultralytics' defaults."""

STRIDE = 32
"""Pixels. The network's input is padded to a multiple of this, with the grey that ultralytics pads with."""

PADDING = 114

MAX_IMAGE_SIZE = 4096
"""Pixels. A larger input takes gigabytes, and the paper's is 1024."""


@cache
def _settings_folder() -> str:
    folder = tempfile.mkdtemp(prefix="infra-gis-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextmanager
def offline_ultralytics() -> Iterator[None]:
    """Import and use ultralytics in here: offline, silent, and with a settings folder that is not the user's.

    What its import changes in the environment, Pillow, OpenCV and NumPy is put back afterwards.
    """
    settings = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_VERBOSE": "0"}
    settings |= {"YOLO_CONFIG_DIR": _settings_folder(), "ULTRALYTICS_API_KEY": ""}
    threads = cv2.getNumThreads()
    try:
        with patch.dict(os.environ, settings), patch.object(Pillow, "open", Pillow.open), np.printoptions():
            yield
    finally:
        cv2.setNumThreads(threads)


def build_yolo(size: str, classes: int) -> Any:
    """An untrained network, laid out by ultralytics' own file and never by a user's."""
    with offline_ultralytics():
        from ultralytics.nn.tasks import DetectionModel
        from ultralytics.utils import ROOT, YAML

        layout = YAML.load(ROOT / "cfg" / "models" / "v8" / "yolov8.yaml") | {"scale": size}
        return DetectionModel(layout, nc=classes, verbose=False)


def save_yolo(network: Any, image_size: int, path: Path) -> None:
    weights = {
        name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    save_file(weights, path, {"names": ",".join(network.names.values()), "imgsz": str(image_size)})


def load_yolo(path: Path) -> tuple[Any, int]:
    """The network in a file of `save_yolo` or of ultralytics, and the image size that it was trained at."""
    weights, facts = read_weights(path)
    try:
        names, image_size = facts["names"].split(","), int(facts["imgsz"])
        network = build_yolo(SIZES[len(weights["model.0.conv.weight"])], len(names))
        network.load_state_dict(weights)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{path}: is not a YOLOv8 detector; make one with `infra-gis train sections --method paper`"
        ) from error
    if not STRIDE <= image_size <= MAX_IMAGE_SIZE:
        raise InputError(f"{path}: wants images of {image_size} pixels; train at {MAX_IMAGE_SIZE} or less")
    network.names = dict(enumerate(names))
    return network, image_size


def fitted_into(image: Image, side: int) -> Image:
    """The image with its longer side at this size. Averaging keeps the thin lines of a large one."""
    zoom = side / max(image.shape)
    size = np.maximum(np.round(np.multiply(image.shape[::-1], zoom)), 1).astype(int).tolist()
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR))


@dataclass(frozen=True)
class Detector:
    """A trained network, the template of each of its classes, and the size of its input."""

    network: Any
    templates: list[str]
    image_size: int

    @classmethod
    def load(cls, path: Path) -> Detector:
        network, image_size = load_yolo(path)
        templates = templates_named(list(network.names.values()), path)
        return cls(network.eval().fuse(verbose=False), templates, image_size)

    @torch.inference_mode()
    def __call__(self, image: Image) -> list[tuple[str, Box, float]]:
        """The template, the box in pixels and the confidence of each girder, the surest first."""
        from torchvision.ops import box_convert, nms

        small = fitted_into(image, self.image_size)
        spare = -np.array(small.shape) % STRIDE
        padded = np.pad(small, np.c_[spare // 2, spare - spare // 2], constant_values=PADDING)
        rows = self.network(torch.tensor(padded).expand(1, 3, -1, -1) / 255)[0][0].T
        rows = rows[rows[:, 4:].amax(dim=1) >= MIN_CONFIDENCE]
        corners, (confidences, classes) = box_convert(rows[:, :4], "cxcywh", "xyxy"), rows[:, 4:].max(dim=1)
        found = []
        for index in nms(corners, confidences, MAX_OVERLAP):  # across classes: a girder has one template
            shares = (corners[index].numpy().reshape(2, 2) - spare[::-1] // 2) / small.shape[::-1]
            x0, y0, x1, y1 = (shares.clip(0, 1) * image.shape[::-1]).ravel().tolist()
            if x0 < x1 and y0 < y1:
                found.append((self.templates[classes[index]], (x0, y0, x1, y1), float(confidences[index])))
        return found
