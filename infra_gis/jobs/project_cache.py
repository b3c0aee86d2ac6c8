"""Doing a step of a project only if something that it depends on has changed."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from infra_gis.errors import InputError, UsageError
from infra_gis.io import remote
from infra_gis.io.folders import files_behind
from infra_gis.io.stamps import Hashes, fingerprint, hash_files, software
from infra_gis.io.whole_file import whole_file

RECORD = ".done.json"

EDITABLE = (".gpkg", ".json", ".csv", ".ifc", ".dxf")
"""Results that a user may have corrected in place."""

Facts = dict[str, Any]


class Record(BaseModel):
    """What a folder's results were made from. ``key`` is empty while they are being replaced.

    ``project`` leads from a project's folder of results to its file, whatever the project's title.
    """

    key: str = ""
    inputs: Hashes = {}
    outputs: list[str] = []
    as_written: dict[str, str] = {}
    facts: Facts = {}
    project: str = ""

    @classmethod
    def read(cls, folder: Path) -> Record:
        try:
            return cls.model_validate_json((folder / RECORD).read_bytes())
        except (OSError, ValidationError):
            return cls()

    def write(self, folder: Path) -> None:
        with whole_file(folder / RECORD) as scratch:
            scratch.write_text(self.model_dump_json(), encoding="utf-8")


def _content(name: str, known: Hashes, hashes: Hashes) -> object:
    """An input by its files' names and content, so that a project may move."""
    if remote.is_url(name):
        return remote.stamp(name)
    found = hash_files(files_behind(name), known)
    hashes.update(found)
    return [(path.removeprefix(str(Path(name).parent)), sha) for path, (_, sha) in found.items()]


def _editable(folder: Path, names: Iterable[str]) -> dict[str, str]:
    paths = {str(folder / name): name for name in names if name.endswith(EDITABLE)}
    return {paths[path]: sha for path, (_, sha) in hash_files(map(Path, paths), {}).items()}


def _keep_edited(folder: Path, record: Record) -> None:
    for name, sha in _editable(folder, record.as_written).items():
        if sha != record.as_written[name]:
            with whole_file((folder / name).with_stem(f"{Path(name).stem}.edited-{sha[:8]}")) as copy:
                shutil.copyfile(folder / name, copy)


def cached(
    folder: Path,
    recipe: object,
    inputs: Mapping[str, Sequence[str]],
    work: Callable[[], tuple[Iterable[Path], Facts]],
) -> tuple[Facts, bool]:
    """The facts that ``work`` returned with its files, now or in an earlier run, and whether it ran now.

    A result that was edited by hand is copied aside before it is replaced.
    """
    before, hashes = Record.read(folder), Hashes()
    contents = {
        role: [_content(name, before.inputs, hashes) for name in names] for role, names in inputs.items()
    }
    key = fingerprint(software(), recipe, contents)
    if key == before.key and all((folder / name).is_file() for name in before.outputs):
        if hashes != before.inputs:
            before.model_copy(update={"inputs": hashes}).write(folder)
        return before.facts, False
    if before.key:
        _keep_edited(folder, before)
        Record(outputs=before.outputs, inputs=hashes).write(folder)
    try:
        files, facts = work()
    except (InputError, UsageError):
        if before.key:
            before.write(folder)  # Nothing was replaced.
        raise
    outputs = [file.relative_to(folder).as_posix() for file in files]
    read = {Path(path).resolve() for path in hashes}  # As a corrected sections.json is, where it was written.
    for stale in {(folder / name).resolve() for name in set(before.outputs) - set(outputs)} - read:
        if stale.is_relative_to(folder.resolve()):
            stale.unlink(missing_ok=True)
    Record(key=key, inputs=hashes, outputs=outputs, as_written=_editable(folder, outputs), facts=facts).write(
        folder
    )
    return facts, True
