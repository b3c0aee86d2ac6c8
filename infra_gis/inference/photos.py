"""Photos to class probabilities."""

from __future__ import annotations

import itertools
import os
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from infra_gis.errors import InputError
from infra_gis.inference.segmenter import FAILURES, STRIDE, open_session
from infra_gis.model.classes import CLASS_KINDS, class_named
from infra_gis.model.labelled import Mask, Photo

DEFECT_WEIGHTS = Path(__file__).with_name("weights") / "defects.onnx"

MARGIN = 128
"""Pixels of context, beyond which the shipped network's masks all but cease to change."""

WINDOW = 2048
"""Pixels. A larger photo goes through the network in overlapping windows, which bounds the memory."""

CONTEXT_WEIGHT = 2 / 3
"""A context network's say. It has more, since the other is too sure that anything unfamiliar is sound."""

CONTEXT_STRETCH = 2.0
"""A photo's longer side over its shorter, beyond which a square for the context network distorts it."""

THOROUGH = "thorough"
"""A key in the metadata of a model that looks at each photo three times."""

SPALL_EDGE, SPALL_CORE = 0.15, 25
"""The shipped network is sure only of the most broken parts of a spall. So one reaches out to this
probability from at least so many sure pixels. A model that was calibrated on a user's labels does not."""

SPALL_HINT = 0.05
"""What the first network must give somewhere in a spall. Alone, the context network takes grain for one."""

SCENERY = "scenery"
"""A context network's optional second output, of rows x columns x 2: how likely a cell is to show sky,
plants, vehicles or the distance, and how likely to show those or bare ground."""

_REMEDY = "make one with `infra-gis train defects`, or see docs/training-defects.md"


def _spans(length: int, window: int, margin: int) -> list[tuple[int, int, int]]:
    """Along one axis: where each window starts, and from where to where its result is kept."""
    starts = range(0, max(length - 2 * margin, 1), window - 2 * margin)
    cuts = [0, *(start + margin for start in starts[1:]), length]
    return list(zip(starts, cuts, cuts[1:], strict=False))


def _logit(chances: NDArray) -> NDArray[np.float32]:
    return np.asarray(logit(chances.clip(1e-5, 1 - 1e-5)))


def reach_out(chances: NDArray[np.float32], hinted: Mask | bool = True) -> None:
    """Move the probabilities of spalling, in place, to the side of the threshold on which they belong.

    >>> chances = np.float32([[0.9] * 25 + [0.2, 0.1, 0.2, 0.9]])
    >>> reach_out(chances)
    >>> (chances[0, -5:] > 0.5).tolist()
    [True, True, False, False, False]
    """
    if (sure := chances > 0.5).any():
        count, pieces = cv2.connectedComponents((chances > SPALL_EDGE).view(np.uint8), connectivity=4)
        labels = np.asarray(pieces, int)
        cores, hints = (np.bincount(labels[sure & each], minlength=count) for each in (True, hinted))
        inside = ((cores >= SPALL_CORE) & (hints > 0))[labels]
        chances[inside != sure] = np.where(sure[inside != sure], 0.499, 0.501)


def context_path(model: Path) -> Path:
    """Where a model's context network lies, if it has one."""
    return model.with_suffix(".context.onnx")


class PhotoModel:
    """A segmentation network for photos. It pickles as its path, so it can be sent to other processes.

    Attributes
    ----------
    classes, kinds
        What it can find, in the order of its channels, by class name and by a survey's ``kind``.
    margin, stride
        Tiles join when each has ``margin`` pixels of context and starts at a multiple of ``stride``.
    files
        The network and, if it has one, its context network, which gives a second opinion on whole photos.
    """

    def __init__(self, path: Path, threads: int = 0):
        self.path, self._threads, self._session = path, threads, open_session(path, threads)
        inputs = self._session.get_inputs()
        shape = inputs[0].shape if len(inputs) == 1 and inputs[0].type == "tensor(float)" else []
        if len(shape) != 4 or shape[1] != 3:
            raise self._misfit("does not take one float32 image of 1 x 3 x height x width")
        self._input = inputs[0].name
        self._fixed = [side if isinstance(side, int) else None for side in shape[2:]]
        metadata = self._session.get_modelmeta().custom_metadata_map
        listed, self._thorough = metadata.get("classes"), THOROUGH in metadata
        if not listed:
            raise self._misfit("does not list its `classes` in its metadata")
        self.classes = tuple(class_named(name) or name for name in listed.split(","))
        if strange := [
            name for name in self.classes if name not in CLASS_KINDS or self.classes.count(name) > 1
        ]:
            raise self._misfit(f"lists {strange[0]!r}, which is repeated or is no class of defect")
        self.kinds = tuple(CLASS_KINDS[name] for name in self.classes)
        self.margin, self.stride = MARGIN, STRIDE
        self._glanced: tuple[bytes, list[NDArray[np.float32]]] = b"", []
        trial = self.predict(np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8))
        if not (trial.min() >= 0 and trial.max() <= 1.001):
            raise self._misfit("gives values outside 0 to 1, so it lacks its sigmoid")
        self.files = [file for file in (path, context_path(path)) if file.exists()]

    @cached_property
    def _context(self) -> PhotoModel:
        path = self.files[1].absolute()
        context = _open_context(path, self._threads, path.stat().st_mtime_ns, os.getpid())
        if not set(context.classes) <= set(self.classes) or None in context._fixed:
            raise context._misfit(f"is not the context network of {self.path.name}")
        return context

    def _has_context(self, rgb: Photo) -> bool:
        return bool(self.files[1:]) and max(rgb.shape[:2]) <= CONTEXT_STRETCH * min(rgb.shape[:2])

    def _glance(self, rgb: Photo) -> list[NDArray[np.float32]]:
        """The context network's outputs. The last are kept, since a photo is asked about twice."""
        size = [side for side in self._context._fixed[::-1] if side]
        shrunk = max(rgb.shape) > max(size)
        view = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if shrunk else cv2.INTER_LINEAR)
        seen, outputs = self._glanced
        if seen != view.tobytes():
            outputs = self._context._outputs(np.asarray(view))
            self._glanced = view.tobytes(), outputs
        return outputs

    def scenery(self, rgb: Photo) -> NDArray[np.float32] | None:
        """The ``SCENERY`` of a whole photo, or None if the model cannot tell.

        Broken concrete looks like rocky ground, so what seems damaged is no scenery. A pothole does not
        count, since any puddle passes for one.
        """
        if not self._has_context(rgb):
            return None
        names = [output.name for output in self._context._session.get_outputs()]
        if SCENERY not in names:
            return None
        outputs = self._glance(rgb)
        scenery = outputs[names.index(SCENERY)]
        damage = outputs[0][0][np.not_equal(self._context.kinds, "pothole")].max(0, initial=0)
        return (
            scenery * (1 - cv2.resize(damage, scenery.shape[1::-1], interpolation=cv2.INTER_AREA))[..., None]
        )

    def _reconsider(self, rgb: Photo, found: NDArray[np.float32]) -> None:
        """Take a weighted mean of the two networks' logits."""
        for name, small in zip(self._context.classes, self._glance(rgb)[0][0], strict=True):
            own, other = found[self.classes.index(name)], cv2.resize(small, rgb.shape[1::-1])
            own[:] = expit((1 - CONTEXT_WEIGHT) * _logit(own) + CONTEXT_WEIGHT * _logit(other))

    def __reduce__(self) -> tuple[Any, ...]:
        own = None if self.path == DEFECT_WEIGHTS else self.path.absolute()  # Installs lie in other folders.
        return partial(load_photo_model, threads=self._threads), (own,)

    def _misfit(self, fault: str) -> InputError:
        return InputError(f"{self.path}: {fault}; {_REMEDY}")

    def _outputs(self, rgb: Photo) -> list[NDArray[np.float32]]:
        image = np.multiply(rgb.transpose(2, 0, 1)[None], np.float32(1 / 255), order="C")
        try:
            return [np.asarray(each, np.float32) for each in self._session.run(None, {self._input: image})]
        except FAILURES as error:
            raise self._misfit(f"fails on an image of {rgb.shape[1]} x {rgb.shape[0]} pixels") from error

    def _run(self, rgb: Photo) -> NDArray[np.float32]:
        height, width = rgb.shape[:2]
        spare = [
            fixed - side if fixed else -side % STRIDE
            for fixed, side in zip(self._fixed, (height, width), strict=True)
        ]
        if any(spare):
            rgb = np.pad(rgb, ((0, spare[0]), (0, spare[1]), (0, 0)), "symmetric")
        masks = self._outputs(rgb)[0]
        if masks.shape != (1, len(self.classes), *rgb.shape[:2]):
            raise self._misfit(f"does not give {len(self.classes)} masks at the size of its image")
        return masks[0, :, :height, :width]

    def predict(self, rgb: Photo, *, whole: bool = False) -> NDArray[np.float32]:
        """Probabilities of shape (classes, height, width) for a photo of any size. 0.5 is the threshold.

        Only a ``whole`` photo goes to the context network too, since tiles that it saw apart would not join.
        """
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
            raise ValueError(f"a photo is uint8 of shape (height, width, 3), not {rgb.dtype} of {rgb.shape}")
        found = self._three_views(rgb) if self._thorough else self._windowed(rgb)
        spalls = found[self.kinds.index("spalling")] if self.path == DEFECT_WEIGHTS else None
        hinted = spalls is None or spalls > SPALL_HINT
        if whole and self._has_context(rgb):
            self._reconsider(rgb, found)
        if spalls is not None:
            reach_out(spalls, hinted)
        return found

    def _three_views(self, rgb: Photo) -> NDArray[np.float32]:
        """The mean of the photo, of it upside down, and of it at half size, where wide cracks are whole."""
        height, width = rgb.shape[:2]
        half = cv2.resize(rgb, (-(-width // 2), -(-height // 2)), interpolation=cv2.INTER_AREA)
        found = self._windowed(rgb) + self._windowed(rgb[::-1, ::-1])[:, ::-1, ::-1]
        for own, small in zip(found, self._windowed(np.asarray(half)), strict=True):
            own += expit(cv2.resize(_logit(small), (width, height)))
        return found / np.float32(3)

    def _windowed(self, rgb: Photo) -> NDArray[np.float32]:
        tall, wide = (fixed or WINDOW for fixed in self._fixed)
        if rgb.shape[0] <= tall and rgb.shape[1] <= wide:
            return self._run(rgb)
        found = np.empty((len(self.classes), *rgb.shape[:2]), np.float32)
        margin = min(self.margin, tall // 8, wide // 8)
        rows, columns = _spans(rgb.shape[0], tall, margin), _spans(rgb.shape[1], wide, margin)
        for (y, top, bottom), (x, left, right) in itertools.product(rows, columns):
            window = self._run(rgb[y : y + tall, x : x + wide])
            found[:, top:bottom, left:right] = window[:, top - y : bottom - y, left - x : right - x]
        return found


@lru_cache(4)
def _open_context(path: Path, threads: int, _changed: int, _process: int) -> PhotoModel:
    """Opening takes thrice as long as a photo. Its input is small, so it holds little memory between jobs."""
    return PhotoModel(path, threads)


def load_photo_model(path: str | os.PathLike[str] | None = None, *, threads: int = 0) -> PhotoModel:
    """Open the shipped model, or a user's own. With no count of ``threads`` it uses every core."""
    return PhotoModel(DEFECT_WEIGHTS if path is None else Path(path), threads)
