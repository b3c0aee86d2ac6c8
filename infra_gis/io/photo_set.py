"""Labelled photos on disk: ``images/`` with either ``masks/`` or dacl10k's ``annotations/``."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image as Pillow
from pydantic import BaseModel, TypeAdapter, ValidationError

from infra_gis.errors import InputError
from infra_gis.io.files import read_json
from infra_gis.io.images import IMAGE_SUFFIXES
from infra_gis.io.photo_labels import Annotation, read_mask, read_photo
from infra_gis.model.classes import CLASSES, class_named
from infra_gis.model.labelled import LabelledPhoto, Mask

T = TypeVar("T")

VALIDATION = ("validation", "valid", "val")
"""Names of the split that is scored during training."""


class Source(BaseModel):
    """``SOURCE.json``: the classes that a set labels, its splits, and whom to credit."""

    classes: list[str] | None = None
    split: dict[str, list[str]] | None = None
    credit: str | None = None
    generator: str | None = None


def _read_json(path: Path, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_python(read_json(path))
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise InputError(f"{path}: {fault}; docs/training-defects.md has the format") from error


def _files(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """Files by their path below ``folder``, without the suffix."""
    found: dict[str, Path] = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in suffixes and not path.name.startswith("."):
            stem = path.relative_to(folder).with_suffix("").as_posix()
            if found.setdefault(stem, path) != path:
                raise InputError(f"{path}: shares its name with {found[stem].name}; rename one of them")
    return found


@dataclass(frozen=True)
class PhotoSet:
    """An index of a folder. Photos are read one at a time.

    Attributes
    ----------
    classes
        What the set labels. A photo with no mask for one of them is free of it.
    present
        Classes that ``labels.json`` says are somewhere in a photo. Without a mask, their place is unknown.
    ignored
        Names of masks or shapes that are no class.
    """

    folder: Path
    images: Mapping[str, Path]
    classes: Sequence[str]
    splits: Mapping[str, Sequence[str]]
    credit: str | None = None
    masks: Mapping[str, Mapping[str, Path]] = field(default_factory=dict)
    unknown: Mapping[str, Mapping[str, Path]] = field(default_factory=dict)
    annotations: Mapping[str, Path] = field(default_factory=dict)
    present: Mapping[str, Collection[str | None]] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    generator: str | None = None

    def split(self, *names: str) -> list[str]:
        """The photos of the first of these splits that the set has."""
        return next((list(self.splits[name]) for name in names if self.splits.get(name)), [])

    def trainable(self) -> list[str]:
        """The train split or, without one, every photo that is not kept for validation or testing."""
        kept = {
            stem for name, stems in self.splits.items() if name.startswith(("val", "test")) for stem in stems
        }
        return [stem for stem in self.split("train", "training") or self.images if stem not in kept]

    def marked(self, stems: Sequence[str]) -> set[str]:
        """The classes that have a mask or a polygon in any of these photos."""
        paths = [self.annotations[stem] for stem in stems if stem in self.annotations]
        drawn = {class_named(shape.label) for path in paths for shape in _read_json(path, Annotation).shapes}
        drawn |= {name for stem in stems for name in self.masks.get(stem, ())}
        return {name for name in self.classes if name in drawn}

    def read(self, stem: str, classes: Collection[str] = CLASSES) -> LabelledPhoto:
        image, names = read_photo(self.images[stem]), [name for name in self.classes if name in classes]
        shape = image.shape[:2]
        if path := self.annotations.get(stem):
            return LabelledPhoto(image, _read_json(path, Annotation).masks(names, shape, path))
        masks, unknown = (
            {name: read_mask(path, shape) for name, path in paths.get(stem, {}).items() if name in names}
            for paths in (self.masks, self.unknown)
        )
        absent = {name: np.zeros(shape, bool) for name in names if name not in self.present.get(stem, ())}
        return LabelledPhoto(image, absent | masks, unknown)


def _index_masks(
    folder: Path, images: Collection[str], sole: str | None, ignored: set[str]
) -> dict[str, dict[str, Path]]:
    index: dict[str, dict[str, Path]] = defaultdict(dict)
    files = _files(folder, IMAGE_SUFFIXES)
    for key, path in files.items():
        stem, _, label = (key, "", sole) if key in images else key.rpartition(".")
        if stem not in images:
            raise InputError(
                f"{path}: matches no photo; name it <photo>.<class>.png, or <photo>.png for one class"
            )
        if label is None:
            raise InputError(
                f"{path}: does not say what it marks; name it <photo>.<class>.png or give one --classes"
            )
        if name := class_named(label):
            index[stem][name] = path
        else:
            ignored.add(label)
    if any(stem in files for stem in images) and (bare := [stem for stem in images if stem not in index]):
        raise InputError(f"{folder}: has no mask for {bare[0]}; add a black one if the photo is clean")
    return dict(index)


def open_photo_set(folder: Path, classes: Sequence[str] | None = None) -> PhotoSet:
    """Index a set. Masks that are named only for their photos mark the one class in ``classes``."""
    images = _files(folder / "images", IMAGE_SUFFIXES)
    if not images:
        raise InputError(
            f"{folder}: has no photos in images/; give a folder with images/ and masks/ or annotations/"
        )
    source = _read_json(folder / "SOURCE.json", Source) if (folder / "SOURCE.json").exists() else Source()
    listed = (
        _read_json(folder / "labels.json", dict[str, list[str]]) if (folder / "labels.json").exists() else {}
    )
    ignored: set[str] = set()
    sole = next((names[0] for names in (source.classes, classes) if names and len(names) == 1), None)
    masks, unknown = (_index_masks(folder / part, images, sole, ignored) for part in ("masks", "unknown"))
    annotations = _files(folder / "annotations", (".json",))
    used = {name for names in (*masks.values(), *listed.values()) for name in names}
    if annotations:  # dacl10k's test splits come without labels
        images = {stem: path for stem, path in images.items() if stem in annotations}
        used = {shape.label for stem in images for shape in _read_json(annotations[stem], Annotation).shapes}
    elif not masks:
        images = {stem: path for stem, path in images.items() if stem in listed or not listed}
    labelled = {class_named(name) for name in source.classes or used}
    if (
        not images
        or not labelled - {None}
        or not (used or listed or (source.classes and (folder / "masks").is_dir()))
    ):
        raise InputError(
            f"{folder}: has no labels of a known class; add masks/<photo>.<class>.png or annotations/"
        )
    splits = defaultdict(list)
    for stem in images:
        if "/" in stem:
            splits[stem.partition("/")[0].lower()].append(stem)
    for name, stems in (source.split or {}).items():
        splits[name.lower()] = [stem for stem in stems if stem in images]
    return PhotoSet(
        folder,
        images,
        [name for name in CLASSES if name in labelled],
        dict(splits),
        source.credit,
        masks,
        unknown,
        annotations,
        {stem: {class_named(name) for name in names} for stem, names in listed.items()},
        sorted(ignored | {name for name in used if not class_named(name)}),
        source.generator,
    )


def write_photo(folder: Path, stem: str, photo: LabelledPhoto, *, quality: int = 92) -> None:
    """Add a photo to a set. An empty mask needs no file."""
    layers: dict[str, Mapping[str, Mask]] = {"masks": photo.masks, "unknown": photo.unknown}
    for part in ("images", *layers):
        (folder / part / stem).parent.mkdir(parents=True, exist_ok=True)
    Pillow.fromarray(photo.image).save(folder / "images" / f"{stem}.jpg", quality=quality)
    for part, masks in layers.items():
        for name, mask in masks.items():
            if mask.any():
                Pillow.fromarray(mask).save(folder / part / f"{stem}.{name}.png", compress_level=1)


def write_source(folder: Path, source: Source) -> None:
    (folder / "SOURCE.json").write_text(source.model_dump_json(indent=1, exclude_none=True), encoding="utf-8")
