"""Labelled images on disk: ``images/<stem>.png`` and ``masks/<stem>.<class>.png``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image as Pillow

from infra_gis.errors import InputError
from infra_gis.model.sheet import Image


@dataclass(frozen=True)
class MaskSet:
    """A folder of grey images, each with one mask for every class. A mask's level is the share covered."""

    folder: Path
    classes: Sequence[str]

    def stems(self) -> list[str]:
        if stems := sorted(path.stem for path in (self.folder / "images").glob("*.png")):
            return stems
        raise InputError(f"{self.folder}: has no images/*.png; make a data set with `infra-gis synth`")

    def _paths(self, stem: str) -> list[Path]:
        masks = [self.folder / "masks" / f"{stem}.{name}.png" for name in self.classes]
        return [self.folder / "images" / f"{stem}.png", *masks]

    def read(self, stem: str) -> Image:
        """The image and then its masks, shape (height, width, 1 + classes)."""
        try:
            return np.stack([np.asarray(Pillow.open(path).convert("L")) for path in self._paths(stem)], -1)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.folder}: {stem} needs an image and masks of one size ({error})"
            ) from error

    def write(self, stem: str, image: Image, masks: Sequence[Image]) -> None:
        layers = [image, *masks]
        for path, layer in zip(self._paths(stem)[::-1], layers[::-1], strict=True):
            path.parent.mkdir(exist_ok=True)
            Pillow.fromarray(layer).save(path, compress_level=1)
