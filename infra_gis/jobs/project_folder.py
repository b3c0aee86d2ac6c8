"""The folder of a project's results: whose it is, who is writing to it, and whether anything has changed."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from infra_gis.errors import InfraGisError, OutputError, UsageError
from infra_gis.io import remote
from infra_gis.io.folders import files_behind, files_in
from infra_gis.io.stamps import fingerprint, software, stamp_of
from infra_gis.io.whole_file import not_written
from infra_gis.jobs.output import check_output
from infra_gis.jobs.project_asset import ASSETS
from infra_gis.jobs.project_cache import Record
from infra_gis.model.project import Project

GEOPACKAGE, REVIEW, STATES, REPORT = "distress.gpkg", "review.gpkg", "condition_states.csv", "report.html"

RESULTS = (
    GEOPACKAGE,
    *(f"pci_{name}.csv" for name in ("distresses", "samples", "sections", "history")),
    "paver.xml",
    STATES,
    REPORT,
)
"""All that a run may replace beside the assets' folders."""


def check_apart(project: Project, folder: Path) -> None:
    """Results must neither replace an input nor be read as one by the next run."""
    here = folder.resolve()
    results = {here / name for name in RESULTS}
    for name in (name for asset in project.assets for name in asset.files if not remote.is_url(name)):
        path = Path(os.path.realpath(name))
        if path in results:
            raise UsageError(
                f"{name}: is an input and would be replaced; copy it elsewhere and list the copy"
            )
        if here.is_relative_to(path):
            raise UsageError(f"{folder}: lies inside the input {name}; give -o a folder outside it")


def way_to(path: Path, folder: Path) -> str:
    """To a project file from its results, which stays the same when both move."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # On another drive.
        return path.resolve().as_posix()


def _check_ours(project: Project, title: str, path: Path, folder: Path, overwrite: bool) -> None:
    owner = (record := Record.read(folder)).facts.get("name")
    if overwrite or owner == title or record.project == way_to(path, folder):
        return
    remedy = "add --overwrite or choose another folder"
    if owner is not None:
        raise OutputError(f"{folder}: holds the results of the project {owner}; {remedy}")
    check_output(folder, RESULTS, overwrite=False)
    if taken := [asset.folder for asset in project.assets if (folder / ASSETS / asset.folder).exists()]:
        raise OutputError(f"{folder}: already holds {ASSETS}/{taken[0]}; {remedy}")


@contextmanager
def claimed(project: Project, title: str, path: Path, folder: Path, *, overwrite: bool) -> Iterator[None]:
    """Hold the folder against other runs. The system frees the lock of a run that is killed."""
    check_output(folder, RESULTS, overwrite=True)
    _check_ours(project, title, path, folder, overwrite)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise OutputError(f"{folder}: another run is writing to it; wait for that run to end") from None
    except OSError as error:
        raise not_written(folder, error) from None
    try:
        yield
    finally:
        lock.release()


def clear_leftovers(folder: Path) -> None:
    """Remove the scratch folders of a run or a worker that was killed."""
    for path in [
        *folder.glob(".partial-*"),
        *folder.glob(".cluster-*"),
        *(folder / ASSETS).rglob(".partial-*"),
    ]:
        shutil.rmtree(path, ignore_errors=True)


def _stamps(name: str) -> object:
    if not remote.is_url(name):
        return [(path, stamp_of(path)) for path in files_behind(name)]
    try:
        return remote.stamp(name)
    except InfraGisError:  # The asset's own job will name it.
        return uuid.uuid4()


def state_of_inputs(project: Project, title: str) -> str:
    stamps = [_stamps(name) for asset in project.assets for name in asset.files]
    return fingerprint(software(), title, project.model_dump(mode="json"), stamps)


def state_of_results(folder: Path, inputs: str) -> str:
    """Differs once an input or a result has been touched. SQLite keeps saved edits in its log at first."""
    logs = [folder / f"{name}-wal" for name in (GEOPACKAGE, REVIEW)]
    paths = [
        *(folder / name for name in (*RESULTS, REVIEW)),
        *(log for log in logs if log.is_file() and log.stat().st_size),
        *files_in(folder / ASSETS),
    ]
    return fingerprint(inputs, [(path, stamp_of(path)) for path in paths])
