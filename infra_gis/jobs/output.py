"""Writing a job's results whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from infra_gis.errors import OutputError
from infra_gis.io.whole_file import check_replaceable, check_room, not_written, partial_folder

PathLike = str | os.PathLike[str]

LISTED = 6
"""Files that an error names."""


def check_output(folder: Path, names: Sequence[str], *, overwrite: bool) -> None:
    """Refuse, before any work is done, a folder that already holds one of the named results."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise OutputError(f"{folder}: is a file; give -o a folder")
    taken = [name for name in names if os.path.lexists(folder / name)]
    if blocked := [name for name in taken if (folder / name).is_dir()]:
        raise OutputError(f"{folder / blocked[0]}: is a folder; move it, or choose another output folder")
    if taken and not overwrite:
        listed = ", ".join(taken[:LISTED]) + (" and more" if taken[LISTED:] else "")
        raise OutputError(f"{folder}: already holds {listed}; add --overwrite or choose another folder")


def drop_stale(folder: Path, possible: Iterable[str], written: Iterable[str]) -> None:
    """Once new results are in place, a file that only an earlier run wrote must not pass for one of them."""
    for name in set(possible) - set(written):
        (folder / name).unlink(missing_ok=True)


def _move(files: Sequence[Path], scratch: Path, folder: Path) -> None:
    for file in files:
        (scratch / file).replace(folder / file)


@contextmanager
def staged_output(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch folder whose files move into ``folder`` once the block has ended without error.

    Only files of the same name are replaced, so whatever else a user keeps in ``folder`` stays.
    """
    created = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with partial_folder(folder) as scratch:
            yield scratch
            files = sorted(path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file())
            if files:
                check_room(max((scratch / file for file in files), key=os.path.getsize))
            check_output(folder, [str(file) for file in files], overwrite=overwrite)
            for file in files:
                check_replaceable(folder / file)
            for parent in {file.parent for file in files}:
                (folder / parent).mkdir(parents=True, exist_ok=True)
            try:
                _move(files, scratch, folder)
            except KeyboardInterrupt:  # or new results would lie among old ones
                _move([file for file in files if (scratch / file).exists()], scratch, folder)
                raise
            created = []
    except OSError as error:
        raise not_written(folder, error) from error
    finally:
        for path in created:
            with suppress(OSError):
                path.rmdir()
