"""Writing one file whole or not at all."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from infra_gis.errors import OutputError

SPARE = 1 << 16
"""Bytes: more than is left in a disk's last block."""


@contextmanager
def partial_folder(parent: Path) -> Iterator[Path]:
    """A scratch folder for results. On Windows, a file moved out of tempfile's stays private."""
    folder = parent / f".partial-{uuid.uuid4().hex[:8]}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_replaceable(path: Path) -> None:
    """Windows replaces no file that a program has open. Nor does it rename one, even to its own name."""
    try:
        path.rename(path)
    except FileNotFoundError:
        return
    except PermissionError:
        raise OutputError(f"{path}: is open in another program; close it and run again") from None


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` once the block has ended without error."""
    try:
        with partial_folder(path.parent) as folder:
            yield folder / path.name
            check_replaceable(path)
            (folder / path.name).replace(path)
    except OSError as error:
        raise not_written(path, error) from error


def not_written(path: Path, error: Exception) -> OutputError:
    cause = getattr(error, "strerror", None) or str(error).rpartition("failed: ")[2][:100]
    return OutputError(f"{path}: cannot be written ({cause}); check the free space, or choose another folder")


def check_room(path: Path) -> None:
    """Raise the system's error if a file cannot grow. rasterio and Pillow may not say that it is cut."""
    size = path.stat().st_size
    with path.open("ab") as file:
        file.write(bytes(SPARE))
        file.truncate(size)


@contextmanager
def with_room(*paths: Path) -> Iterator[None]:
    """Check as soon as the block ends, since removing scratch files would make room again."""
    try:
        yield
    finally:
        for path in filter(Path.exists, paths):
            check_room(path)
