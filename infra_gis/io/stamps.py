"""Whether files have changed: a cheap stamp, and behind it the hash of their content."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from infra_gis.io.folders import files_in

PACKAGE = Path(__file__).parents[1]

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
    """The package's own files, of which each survey names the weights, are read only once."""
    return _hash_own(path, stamp_of(path)) if path.is_relative_to(PACKAGE) else _hash(path)


@cache
def _hash_own(path: Path, _stamp: str) -> str:
    return _hash(path)


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def software() -> str:
    """Differs when the code or the shipped weights do, also within one version number."""
    return fingerprint([hash_file(path) for path in files_in(PACKAGE) if "__pycache__" not in path.parts])
