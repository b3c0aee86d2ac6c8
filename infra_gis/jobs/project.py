"""The run job: a project file becomes one GeoPackage, a model of each bridge, the PCI tables and a report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from infra_gis.errors import ClusterError, InputError, UsageError
from infra_gis.io.project_file import read_project
from infra_gis.io.tables import write_table
from infra_gis.jobs import project_folder as results_folder
from infra_gis.jobs.output import LISTED, PathLike, drop_stale, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.project_asset import ASSETS, MODEL, AssetResult, run_steps, settle_asset
from infra_gis.jobs.project_cache import Record
from infra_gis.jobs.project_folder import GEOPACKAGE, REPORT, RESULTS, REVIEW, STATES
from infra_gis.jobs.workers import completed, use_scheduler
from infra_gis.model.lists import first_of
from infra_gis.model.project import Project

if TYPE_CHECKING:
    from pyproj import CRS

T = TypeVar("T")

FOLDER = "results"
"""Beside the project file, unless another is given."""


@dataclass(frozen=True)
class ProjectResult:
    """A record of each asset, the files to open, and the steps that were not already done.

    ``failures`` has a line for each fault, which starts with its asset's ID.
    """

    name: str
    assets: list[dict[str, Any]]
    failures: list[str]
    notes: list[str]
    files: list[Path]
    ran: list[str]

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        return asdict(self) | {"files": [str(file) for file in self.files]}


def run_project(
    project: PathLike,
    output: PathLike | None = None,
    *,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> ProjectResult:
    """Bring a project's results up to date, as ``infra-gis run`` does.

    An asset with a bad file is named in the result's ``failures``. If all fail, it raises InputError.

    Parameters
    ----------
    project
        The project file, or a folder that holds a project.toml.
    output
        By default, the folder ``results`` beside the project file.
    scheduler
        The address of a Dask scheduler, whose workers see the same files.
    overwrite
        Take over a folder that holds other results. A project's own are kept up to date without it.
    """
    path = Path(project, "project.toml") if Path(project).is_dir() else Path(project)
    content, given = read_project(path), path.parent / FOLDER if output is None else Path(output)
    title, folder = content.name or path.resolve().parent.name, given.absolute()
    results_folder.check_apart(content, folder)
    with results_folder.claimed(content, title, path, folder, overwrite=overwrite):
        inputs, record = results_folder.state_of_inputs(content, title), Record.read(folder)
        if record.key == results_folder.state_of_results(folder, inputs):
            record.facts["ran"] = []
        else:
            crs, way = _stated_crs(path, content), results_folder.way_to(path, folder)
            Record(facts={"name": title}, project=way).write(folder)
            results_folder.clear_leftovers(folder)
            record = _update(content, title, folder, crs, scheduler, inputs)
            record.project = way
            record.write(folder)
    return ProjectResult(**record.facts, files=[given / name for name in record.outputs])


def _stated_crs(path: Path, project: Project) -> CRS | None:
    from infra_gis.io.crs import parse_crs

    try:
        return parse_crs(project.crs) if project.crs else None
    except UsageError as error:
        raise InputError(f"{path}: {str(error).replace('--crs', 'crs')}") from None


def _commonest_crs(results: Sequence[AssetResult]) -> CRS | None:
    """A map's grid goes before the degrees of geotagged photos."""
    from pyproj import CRS

    counts = Counter(facts["crs"] for one in results for facts in one.facts.values() if facts.get("crs"))
    return max(
        (CRS(text) for text, _ in counts.most_common()), key=lambda crs: crs.is_projected, default=None
    )


def _each(
    function: Callable[[T], AssetResult],
    results: list[AssetResult],
    task: Callable[[AssetResult], T],
    what: str,
) -> list[AssetResult]:
    """Take every asset that has not failed a stage further, in this process or on the cluster."""
    going = {place: task(result) for place, result in enumerate(results) if not result.errors}
    places, results = {id(one): place for place, one in going.items()}, list(results)
    for one, result in tracked(completed(function, list(going.values())), what, len(going)):
        place = places[id(one)]
        results[place] = (
            replace(results[place], errors=[str(result)]) if isinstance(result, ClusterError) else result
        )
    if all(result.errors for result in results):
        faults = _failures(results)
        raise InputError(" | ".join(first_of(faults, LISTED)))
    return results


def _failures(results: Sequence[AssetResult]) -> list[str]:
    return [f"{one.asset.id}: {fault}" for one in results for fault in (*one.errors, *one.skipped)]


def _update(
    project: Project, title: str, folder: Path, crs: CRS | None, scheduler: str | None, inputs: str
) -> Record:
    from infra_gis.jobs.project_findings import open_review

    results = [AssetResult.of(asset, folder) for asset in project.assets]
    ids = [asset.id for asset in project.assets]
    with use_scheduler(scheduler, folder):
        results = _each(run_steps, results, lambda result: result, "asset")
        crs = crs or _commonest_crs(results)
        review = open_review(folder, crs)
        results = _each(settle_asset, results, lambda one: (one, review.of(one.asset.id)), "findings")
    results_folder.clear_leftovers(folder)
    files, notes = _write(folder, title, crs, results, review.remarks(ids))
    key, since = results_folder.state_of_results(folder, inputs), open_review(folder, crs)
    if edited := any(since.digest(name) != review.digest(name) for name in ids):
        notes.append("Edits were saved during this run. They are kept; run again to apply them.")
    facts = {
        "name": title,
        "assets": [_record(result) for result in results],
        "failures": _failures(results),
        "notes": list(dict.fromkeys(notes)),
        "ran": [f"{result.asset.id}: {label}" for result in results for label in result.ran],
    }
    lasting = not edited and not any(one.errors or any(step.piped for step in one.steps) for one in results)
    return Record(key=key * lasting, outputs=files, facts=facts)


def _write(
    folder: Path, title: str, crs: CRS | None, results: Sequence[AssetResult], remarks: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The names of the files to open, and the notes on the project as a whole."""
    from infra_gis.jobs.attach_report import state_rows
    from infra_gis.jobs.project_findings import Outline, publish_findings, write_findings
    from infra_gis.jobs.project_report import write_project_report

    with staged_output(folder, overwrite=True) as scratch:
        outlines = {
            result.asset.id: Outline(structure.frame, {one.name: one.outline for one in structure.elements})
            for result in results
            if result.attached and (structure := result.attached.structure)
        }
        written = write_findings(scratch, crs, [one.findings for one in results if one.findings], outlines)
        states = [
            {"asset": result.asset.id, **row}
            for result in results
            if result.attached
            for row in state_rows(result.attached.states)
        ]
        if states:
            write_table(scratch / STATES, states)
        notes = [*remarks, *written.notes]
        write_project_report(scratch / REPORT, title, results, notes, folder)
        notes += publish_findings(scratch / GEOPACKAGE, folder)
    names = [REPORT, *written.files, REVIEW, *[STATES] * bool(states)]
    drop_stale(folder, RESULTS, names)
    return names + [f"{ASSETS}/{one.asset.folder}/{MODEL}" for one in results if one.attached], notes


def _record(result: AssetResult) -> dict[str, Any]:
    """An asset as the summary gives it. Its distress is None if no survey could look for any."""
    record: dict[str, Any] = {"id": result.asset.id, "kind": result.asset.kind, "failed": bool(result.errors)}
    if findings := result.findings:
        found = findings.current
        record |= {
            "distresses": len(found) if found or findings.looked else None,
            "trends": dict(Counter(distress.trend for distress in found if distress.trend)),
            "pci": [
                {name: row[name] for name in ("section_id", "inspection_date", "pci", "pci_basis")}
                | {"inspection_date": str(row["inspection_date"])}
                for row in findings.pci_history
            ],
            "notes": [*result.not_assessed, *findings.unmatched],
        }
    return record
