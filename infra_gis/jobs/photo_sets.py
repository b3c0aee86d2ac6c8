"""What the jobs that generate, train on and score labelled photos share."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from infra_gis.errors import UsageError
from infra_gis.io.folders import as_paths
from infra_gis.io.photo_set import PhotoSet, open_photo_set
from infra_gis.jobs.output import PathLike
from infra_gis.model.classes import CLASSES, class_named

Folders = PathLike | Sequence[PathLike]


def parse_classes(names: str | Sequence[str] | None) -> list[str] | None:
    """Classes in their usual order, from names or kinds in a list or between commas.

    >>> parse_classes("rust, Crack")
    ['Crack', 'Rust']
    """
    if names is None:
        return None
    texts = names.split(",") if isinstance(names, str) else names
    if strange := [text for text in texts or [""] if not class_named(text)]:
        raise UsageError(f"--classes: {strange[0].strip()!r} is no class; choose from {', '.join(CLASSES)}")
    return [name for name in CLASSES if name in map(class_named, texts)]


def open_sets(folders: Folders, classes: Sequence[str] | None) -> list[PhotoSet]:
    sets = [open_photo_set(path, classes) for path in as_paths(folders)]
    for photos in sets:
        if photos.ignored:
            print(f"{photos.folder}: not a class, so left out: {', '.join(photos.ignored)}", file=sys.stderr)
    return sets
