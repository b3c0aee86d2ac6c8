"""Whether files have changed: a cheap stamp, and behind it the hash of their content."""

from __future__ import annotations

import glob
import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from infra_gis.io.remote import sidecar_endings

Hashes = dict[str, list[str]]
"""For each file, its stamp and its SHA-256."""


def fingerprint(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def stamp_of(path: Path) -> str:
    """The time of the last change of status tells a file from a copy with the same size and date."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def hash_files(paths: Iterable[Path], known: Hashes) -> Hashes:
    """A file is read only if its stamp is not the ``known`` one. One that cannot be read is left out."""
    hashes = {}
    for path in paths:
        stamp, before = stamp_of(path), known.get(str(path))
        try:
            hashes[str(path)] = before if before and before[0] == stamp else [stamp, hash_file(path)]
        except OSError:
            continue
    return hashes


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> Iterator[Path]:
    """All but hidden ones, in a fixed order. A link that leads back is followed once."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in seen else sorted(name for name in folders if not name.startswith("."))
        if real not in seen:
            yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))
        seen.add(real)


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


@cache
def software() -> str:
    """Differs when the code or the shipped weights do, also within one version number."""
    root = Path(__file__).parents[1]
    return fingerprint([hash_file(path) for path in files_in(root) if "__pycache__" not in path.parts])
