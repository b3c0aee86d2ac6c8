"""The files that a folder, a wildcard or a name with sidecars stands for."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from infra_gis.io.remote import sidecar_endings

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def as_paths(given: Paths) -> list[Path]:
    """One name or several."""
    return [Path(one) for one in ([given] if isinstance(given, str | os.PathLike) else given)]


def walk(
    folder: Path, on_error: Callable[[OSError], None] | None = None
) -> Iterator[tuple[list[str], list[Path]]]:
    """Each folder's subfolders and files but hidden ones, in a fixed order.

    A link that leads back is followed once, and a subfolder that is taken from its list is skipped.
    """
    seen = set()
    for parent, folders, files in os.walk(folder, onerror=on_error, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield folders, [Path(parent, name) for name in sorted(files) if not name.startswith(".")]


def files_in(folder: Path) -> Iterator[Path]:
    return (path for _, files in walk(folder) for path in files)


def expanded(name: str) -> list[Path]:
    """What a wildcard matches. A name that exists, or that matches nothing, stands for itself."""
    matches = [] if os.path.lexists(name) else sorted(glob.glob(name, recursive=True))  # noqa: PTH207
    return [Path(match) for match in matches or [name]]


def files_behind(name: str) -> list[Path]:
    """What a reader may open when it is given this file, folder or wildcard."""
    found: list[Path] = []
    for path in expanded(name):
        endings = [*sidecar_endings(path.suffix), f"{path.suffix}-wal"]
        beside = (path.parent / (path.stem + ending) for ending in endings)
        found += files_in(path) if os.path.isdir(path) else [path, *filter(os.path.isfile, beside)]  # noqa: PTH112
    return found
