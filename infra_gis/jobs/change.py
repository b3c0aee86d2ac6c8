"""The change job: two epochs of scans become distress layers, a scored point cloud and a report."""

from __future__ import annotations

import datetime
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from infra_gis.errors import UsageError
from infra_gis.io.folders import Paths
from infra_gis.io.las import write_laz
from infra_gis.jobs import survey as surveys
from infra_gis.jobs.change_default import run_default
from infra_gis.jobs.change_notes import check_unit, describe_change, limits_of_change
from infra_gis.jobs.epochs import Epochs, Outcome, Placement, open_epochs, read_stable
from infra_gis.jobs.output import PathLike, drop_stale, staged_output
from infra_gis.jobs.units import check_method
from infra_gis.jobs.workers import use_scheduler
from infra_gis.model.scan import Scan
from infra_gis.model.survey import KINDS, Survey
from infra_gis.report.heat_map import draw_heat_map
from infra_gis.report.html import write_report
from infra_gis.report.parts import Map
from infra_gis.report.summaries import survey_findings, survey_gaps

CLOUD, HEAT_MAP, REPORT = "change.laz", "heatmap.png", "report.html"

AS_STATED = Placement()


@dataclass(frozen=True)
class Paper:
    """The paper's method: one of its features, and the score above which a point is flagged."""

    feature: str = "fpfhi"
    threshold: float = 0.5

    def __post_init__(self) -> None:
        from infra_gis.change.paper import FEATURES

        if self.feature not in FEATURES:
            raise UsageError(f"--feature {self.feature}: choose from {', '.join(FEATURES)}")
        if not 0 < self.threshold < 1:
            raise UsageError(f"--threshold {self.threshold}: give a score between 0 and 1")


@dataclass(frozen=True)
class ChangeResult:
    """What changed, what was assumed, and the files written."""

    survey: Survey
    notes: list[str]
    files: list[Path]

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        survey = self.survey
        areas = {part.surveyed: part.area_m2 for part in survey.coverage}
        return {
            "method": survey.method,
            "change_only": survey.change_only,
            "distresses": surveys.distress_records(survey),
            "looked_for": list(survey.looked_for),
            "surveyed_m2": areas.get(True),
            "not_surveyed_m2": areas.get(False, 0.0),
            **survey.facts,
            "notes": self.notes,
            "files": [str(file) for file in self.files],
        }


def choose_method(method: str | Paper) -> Paper | None:
    if isinstance(method, Paper):
        return method
    check_method(method)
    return Paper() if method == "paper" else None


def _write(folder: Path, epochs: Epochs, outcome: Outcome, notes: list[str]) -> list[str]:
    survey, heat = outcome.survey, outcome.heat
    with ThreadPoolExecutor(1) as pool:
        cloud = pool.submit(write_laz, folder / CLOUD, survey.frame, outcome.chunks())
        layers = surveys.write_layers(folder, survey)
        picture = draw_heat_map(heat, [KINDS[distress.kind].lower() for distress in survey.distresses])
        cloud.result()
    if surveys.GEOJSON not in layers:
        notes.append("No GeoJSON was written, since the scans have no known place on the Earth; give --crs.")
    (folder / HEAT_MAP).write_bytes(picture)
    write_report(
        folder / REPORT,
        title="Change between two scans",
        findings=survey_findings(survey),
        not_assessed=survey_gaps(survey),
        figures=[Map(survey)],
        facts={"Earlier": epochs.before.name, "Later": epochs.after.name} | describe_change(survey),
        pictures={"The surface laid flat. Numbers are the IDs of the distresses.": picture},
        notes=notes,
    )
    return [*layers, CLOUD, HEAT_MAP, REPORT]


def detect_change(
    before: Paths | Scan,
    after: Paths | Scan,
    output: PathLike,
    *,
    placement: Placement = AS_STATED,
    stable: PathLike | None = None,
    register: bool = True,
    method: str | Paper = "default",
    date: str | datetime.date | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> ChangeResult:
    """Find and measure what changed between two epochs, as ``infra-gis change`` does.

    Parameters
    ----------
    before, after
        A file, a folder, a wildcard, a list of these, or a Scan.
    stable
        Polygons, or a scan, of the part that stayed put. By default it is found from the data.
    register
        False takes the files' coordinates as they are.
    date
        Of the later epoch, if its files do not state it.
    scheduler
        The address of a Dask cluster to work on.
    """
    folder, paper, day = Path(output), choose_method(method), surveys.parse_date(date)
    if stable is not None and (paper or not register):
        raise UsageError("--stable says what to register by; leave out --no-register and --method paper")
    if scheduler is not None and paper:
        raise UsageError("--method paper has no tiles to spread over a cluster; leave out --scheduler")
    surveys.check_survey_output(folder, [CLOUD, HEAT_MAP, REPORT], overwrite=overwrite)
    epochs = open_epochs(before, after, placement)
    region = None if stable is None else read_stable(Path(stable), epochs.frame, placement)
    roles = {
        "before": epochs.before.files,
        "after": epochs.after.files,
        "stable": [Path(stable)] if stable else [],
    }
    surveys.check_inputs_kept([folder / CLOUD], [path for paths in roles.values() for path in paths])
    with (
        staged_output(folder, overwrite=overwrite) as scratch,
        tempfile.TemporaryDirectory(dir=scratch) as tiles,
    ):
        if paper:
            from infra_gis.jobs.change_paper import run_paper

            outcome = run_paper(epochs, paper.feature, paper.threshold)
        else:
            with use_scheduler(scheduler, Path(tiles)):
                outcome = run_default(epochs, Path(tiles), region, register)
            check_unit(outcome.survey, epochs)
        inputs = [each for role, paths in roles.items() for each in surveys.hash_inputs(role, paths)]
        survey = replace(outcome.survey, inputs=inputs, surveyed_on=day or epochs.after.surveyed_on)
        notes = [*epochs.before.notes, *epochs.after.notes, *limits_of_change(survey, epochs)]
        names = _write(scratch, epochs, replace(outcome, survey=survey), notes)
    drop_stale(folder, [surveys.GEOJSON], names)
    return ChangeResult(survey, notes, [folder / name for name in names])
