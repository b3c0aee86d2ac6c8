"""The images in the files and folders that a user names, each under a name of its own."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from infra_gis.io.folders import walk
from infra_gis.io.rasters import SUFFIXES, UNDEVELOPED

RESULT_FOLDERS = ("masks", "overlays")
"""Beside a distress.gpkg, these hold an earlier survey's pictures and no input."""


class ImageFile(NamedTuple):
    """``name`` is the file's, with as many folders as tell it apart. ``stem`` names its results."""

    path: Path
    name: str
    stem: str


def _images_in(folder: Path, faults: list[str]) -> Iterator[Path]:
    def report(error: OSError) -> None:
        faults.append(f"{error.filename}: cannot be listed ({error.strerror}); check its permissions")

    for folders, paths in walk(folder, report):
        if any(path.name == "distress.gpkg" for path in paths):
            folders[:] = [name for name in folders if name not in RESULT_FOLDERS]
        readable = [path for path in paths if path.suffix.lower() in SUFFIXES]
        stems = {path.stem for path in readable}
        yield from readable
        yield from (path for path in paths if path.suffix.lower() in UNDEVELOPED and path.stem not in stems)


def list_images(inputs: Sequence[Path]) -> tuple[list[ImageFile], list[str]]:
    """Each image once, from folders and their subfolders, and a line for each folder that gave none."""
    found: dict[str, Path] = {}
    faults: list[str] = []
    for given in inputs:
        paths = list(_images_in(given, faults)) if given.is_dir() else [given]
        if not paths:
            faults.append(f"{given}: holds no JPEG, PNG or TIFF; check the folder")
        for path in paths:
            found.setdefault(os.path.realpath(path), path)
    names = _names(list(found.values()))
    return list(map(ImageFile, found.values(), names, _stems(names))), faults


def _names(paths: Sequence[Path]) -> list[str]:
    """
    >>> _names([Path("day/a/1.jpg"), Path("day/b/1.jpg"), Path("day/b/2.jpg")])
    ['a/1.jpg', 'b/1.jpg', '2.jpg']
    """
    parts = [Path(os.path.normpath(path.absolute())).parts[1:] for path in paths]
    depths = [1] * len(paths)
    while True:
        names = ["/".join(part[-depth:]) for part, depth in zip(parts, depths, strict=True)]
        counts = Counter(names)
        shared = [i for i, name in enumerate(names) if counts[name] > 1 and depths[i] < len(parts[i])]
        if not shared:
            return names
        for index in shared:
            depths[index] += 1


def _stems(names: Sequence[str]) -> list[str]:
    """Stems that differ even where a file system ignores case.

    >>> _stems(["a/1.jpg", "2.jpg", "2.png", "a_1.jpg"])
    ['a_1_jpg', '2_jpg', '2_png', 'a_1_jpg-2']
    """
    paths = [PurePosixPath(name.replace("/", "_")) for name in names]
    counts = Counter(path.stem.casefold() for path in paths)
    stems, taken = [], set()
    for path in paths:
        stem = base = path.stem if counts[path.stem.casefold()] == 1 else f"{path.stem}_{path.suffix[1:]}"
        number = 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{base}-{number}"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems
