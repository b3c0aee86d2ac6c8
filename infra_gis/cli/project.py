"""The run and init commands."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from infra_gis.cli import options
from infra_gis.cli.summary import print_summary

LISTED = 20
"""Assets, and files, that the summary names. The report has them all."""


def _describe(asset: Mapping[str, Any]) -> Iterator[str]:
    if asset["failed"]:
        yield "failed"
        return
    if asset["distresses"] is not None:
        trends = ", ".join(f"{count} {trend}" for trend, count in asset["trends"].items())
        yield f"{asset['distresses']} distress(es){f' ({trends})' if trends else ''}"
    for section, row in list({row["section_id"]: row for row in asset["pci"]}.items())[:3]:
        if row["pci"] is not None:
            yield f"PCI {row['pci']} on {section} ({row['pci_basis']}, {row['inspection_date']})"
    yield from asset["notes"]


def run(
    project: Annotated[Path, Argument(metavar="PROJECT.toml", help="The project file.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="By default, 'results' beside the project file."),
    ] = None,
    scheduler: options.Scheduler = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Take over a folder with other results. A rerun does not need it.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Run a project: one GeoPackage, an IFC for each bridge, the PCI tables and one report."""
    from infra_gis.jobs.project import run_project

    result = run_project(project, output, scheduler=scheduler, overwrite=overwrite)
    failed = sum(asset["failed"] for asset in result.assets)
    done = f"{len(result.ran)} step(s) ran" if result.ran else "no step needed to run"
    lines = [
        f"{result.name}: {len(result.assets)} asset(s), {failed} failed, {done}.",
        *(f"  {one['id']}: {'; '.join(_describe(one)) or 'not assessed'}" for one in result.assets[:LISTED]),
        *result.notes,
        "Open the report in a browser, the GeoPackages in QGIS and each IFC in a BIM tool:",
        *(f"  {file}" for file in result.files[:LISTED]),
    ]
    print_summary(result.summary(), lines, as_json, result.failures)


def init(
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="A folder of drawings, scans, imagery and tables.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="By default, that folder itself.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Draft a project.toml from the files in a folder."""
    from infra_gis.jobs.project_draft import draft_project

    draft = draft_project(folder, output, overwrite=overwrite)
    lines = [
        f"Wrote {draft.path} with {len(draft.assets)} asset(s). {len(draft.unused)} file(s) are not used.",
        *(f"  To fill in: {blank}" for blank in draft.blanks[:LISTED]),
        *(f"  To check: {guess}" for guess in draft.guesses[:LISTED]),
        f'Check it, then run: infra-gis run "{draft.path}"',
    ]
    print_summary(draft.summary(), lines, as_json)
