"""Replacing one file whole or not at all."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from infra_gis.errors import OutputError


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
        cause = error.strerror or error
        raise OutputError(f"{path}: cannot be written ({cause}); choose another folder") from error
