"""Writing a job's results whole or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from infra_gis.errors import OutputError

PathLike = str | os.PathLike[str]


def check_output(folder: Path, names: Sequence[str], *, overwrite: bool) -> None:
    """Refuse, before any work is done, a folder that already holds one of the named results."""
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder}: is a file; give -o a folder")
    if not overwrite and (taken := [name for name in names if (folder / name).exists()]):
        raise OutputError(f"{folder / taken[0]}: already exists; add --overwrite or choose another folder")


@contextmanager
def staged_output(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch folder whose files move into ``folder`` once the block has ended without error.

    Only files of the same name are replaced, so whatever else a user keeps in ``folder`` stays.
    """
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
            scratch = Path(name)
            yield scratch
            files = sorted(path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file())
            check_output(folder, [str(file) for file in files], overwrite=overwrite)
            for parent in {file.parent for file in files}:
                (folder / parent).mkdir(parents=True, exist_ok=True)
            for file in files:
                (scratch / file).replace(folder / file)
            created = []
    except OSError as error:
        cause = error.strerror or error
        raise OutputError(f"{folder}: cannot be written ({cause}); choose another folder") from error
    finally:
        for path in created:
            with suppress(OSError):
                path.rmdir()
