"""One asset in a project's report: its latest surveys beside the ones before."""

from __future__ import annotations

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from infra_gis.io.project_file import with_keys
from infra_gis.jobs import attach_report
from infra_gis.jobs import pci_report as pci
from infra_gis.jobs.attach_report import Unattached
from infra_gis.jobs.pci_scores import gaps, section_name
from infra_gis.jobs.project_asset import AssetResult
from infra_gis.jobs.project_findings_types import CHANGE, IMAGERY, Findings
from infra_gis.jobs.project_maps import JOBS, asset_maps, earlier_count, label_of, pairs
from infra_gis.model.pci import FULL, RatedSection
from infra_gis.model.project import Asset
from infra_gis.model.survey import GONE, TRENDS, UNDETERMINED, Survey
from infra_gis.report.parts import Chapter, Figure, History, Link, Reading, Row, Strips, Table
from infra_gis.report.summaries import counted, survey_findings, survey_gaps
from infra_gis.report.tables import kind_swatch

PICTURES = {IMAGERY: "overlays/*.jpg", CHANGE: "heatmap.png", "as_built": "as_built.png"}

OVERLAYS = 4
"""Pictures of one job. Its own report has more."""


def asset_title(asset: Asset) -> str:
    return f"{asset.name} ({asset.id})" if asset.name and asset.name != asset.id else asset.id


def latest_sections(findings: Findings) -> list[RatedSection]:
    """Each section as it was last given a PCI."""
    dated = (one for day in sorted(findings.scores) for one in findings.scores[day].rated_sections)
    return list(
        {(section_name(one), one.first.surface): one for one in dated if one.pci is not None}.values()
    )


def trends_text(counts: Counter[str | None], trends: Sequence[str]) -> str:
    names = {UNDETERMINED: "that cannot be compared"}
    return ", ".join(f"{counts[one]:,} {names.get(one, one)}" for one in trends if counts[one])


def _beside(findings: Findings, at: int, before: int) -> Table:
    """Counts by kind. One that was not looked for has none."""
    surveys = {str(findings.visits[place].date): findings.surveys[place] for place in (before, at)}
    counts = {day: Counter(one.kind for one in survey.distresses) for day, survey in surveys.items()}
    trends = Counter((one.kind, one.trend) for one in findings.surveys[at].distresses)
    trends += Counter((one.kind, GONE) for place, one in findings.gone if place == before)
    rows: list[Row] = [
        {"Kind": kind_swatch(kind)}
        | {
            day: counts[day][kind] if counts[day][kind] or kind in survey.looked_for else None
            for day, survey in surveys.items()
        }
        | {trend.capitalize(): trends[kind, trend] for trend in TRENDS}
        for kind, _ in sum(counts.values(), Counter[str]()).most_common()
    ]
    note = "Numbers of distresses. A date is blank where that kind was not looked for."
    return Table(f"{JOBS[findings.visits[at].kind]}: {' beside '.join(surveys)}", rows, note)


def _trends(findings: Findings, at: int, before: int | None) -> list[str]:
    counts = Counter[str | None](one.trend for one in findings.surveys[at].distresses if one.trend)
    counts[GONE] += sum(place == before for place, _ in findings.gone)
    if before is None or not counts.total():
        return []
    return [f"Since {findings.visits[before].date}: {trends_text(counts, TRENDS)}."]


def _adds_up(survey: Survey) -> bool:
    """Several images may show the same distress."""
    return len({part.source for part in survey.coverage if part.placed}) < 2


def _reviewed(findings: Findings) -> list[str]:
    counts = Counter(one.review for survey in findings.surveys for one in survey.distresses if one.review)
    counts["rejected"] += len(findings.rejected)
    said = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    lost = [f"{counted(len(findings.unmatched), 'review decision')} could not be applied."] * bool(
        findings.unmatched
    )
    return [f"In review, over all dates: {said}."] * bool(said) + lost


def _pci_figures(findings: Findings) -> list[Figure]:
    strips: dict[str, dict[str, Any]] = {}
    series: dict[str, list[Reading]] = {}
    for day in sorted(findings.scores, reverse=True):
        for name, spans in pci.pci_spans(findings.scores[day]).items():
            strips.setdefault(name, {})[f"{name}, {day}"] = spans
        for one in findings.scores[day].rated_sections:
            if one.pci is not None:
                series.setdefault(section_name(one), []).append(Reading(day, one.pci, one.assessed))
    return [
        Strips({name: spans for dated in strips.values() for name, spans in dated.items()}),
        History(series),
    ]


def _pci_history(findings: Findings) -> Table:
    rows = [
        {
            "Section": " / ".join(filter(None, (row["branch_id"], row["section_id"]))),
            "Date": row["inspection_date"],
            "PCI": pci.pci_text(row["pci"], row["pci_basis"] != FULL),
            "Compared with": row["compared_with"],
            "Change": None if row["change"] is None else f"{row['change']:+.1f}",
            "Note": row["note"],
        }
        for row in sorted(findings.pci_history, key=lambda row: str(row["inspection_date"]), reverse=True)
    ]
    return Table("PCI by date", rows, "A change is over the sample units and distress types of both dates.")


def _pci_fall(findings: Findings, day: datetime.date) -> list[str]:
    rows = [row for row in findings.pci_history if row["inspection_date"] == str(day) and row["change"]]
    if not rows or (row := min(rows, key=lambda row: row["change"]))["change"] > 0:
        return []
    most = " by the distress types assessed" * (row["pci_basis"] != FULL) + ", the most of any" * (
        len(rows) > 1
    )
    return [
        f"Section {row['section_id']} lost {-row['change']:.1f} points since {row['compared_with']}{most}."
    ]


def _pictures(result: AssetResult) -> dict[str, bytes]:
    """Of each job's latest step. Of many overlays, those of the images with the most distress."""
    from PIL import Image

    from infra_gis.report.defects import small_jpeg

    surveys = result.findings.surveys if result.findings else ()
    found = Counter(
        Path((one.source or "").replace("/", "_")).stem for survey in surveys for one in survey.distresses
    )
    pictures = {}
    for job, step in {step.job: step for step in result.steps if step.job in PICTURES}.items():
        for file in sorted(step.folder.glob(PICTURES[job]), key=lambda file: (-found[file.stem], file))[
            :OVERLAYS
        ]:
            caption = f"{JOBS[job]}, {step.date}: {file.name}" + ", before review, with that job's IDs" * (
                job != "as_built"
            )
            with Image.open(file) as picture:
                pictures[caption] = file.read_bytes() if file.suffix == ".png" else small_jpeg(picture)
    return pictures


def _unattached(findings: Findings, every: Sequence[Unattached], first_id: int) -> list[Unattached]:
    """With the project's names and IDs, the latest first."""
    named = {
        f"survey {at + 1}": (label_of(findings, at), first_id - 1 + earlier_count(findings, at))
        for at in range(len(findings.surveys))
    }
    return [
        one._replace(
            survey=named[one.survey][0], id=named[one.survey][1] + one.id, reason=with_keys(one.reason)
        )
        for one in every[::-1]
    ]


def asset_chapter(
    result: AssetResult, headline: str, folder: Path, first_id: int, *, illustrated: bool
) -> Chapter:
    """Links start at ``folder``. Distresses count from ``first_id``, as in the project's GeoPackage."""
    findings = result.findings
    assert findings
    said, unknown = [headline], [*result.not_assessed, *(f"Not read: {one}" for one in result.skipped)]
    figures, tables, notes = list[Figure](), list[Table](), list(findings.notes)
    if result.attached:
        days = {findings.visits[at].date for at, _ in pairs(findings)}
        now = [one for one in result.attached.features if one.surveyed_on in days]
        said += attach_report.findings(result.attached) if findings.surveys else []
        unknown += attach_report.not_assessed(result.attached)
        figures += [attach_report.meshes(replace(result.attached, features=now))] if illustrated else []
        lost = _unattached(findings, result.attached.unattached, first_id)
        tables += attach_report.tables(replace(result.attached, features=[], unattached=lost))
        notes += [
            re.sub(r"^survey (\d+)", lambda named: label_of(findings, int(named[1]) - 1), note)
            for note in result.attached.notes
        ]
    if findings.scores:
        scores = findings.scores[day := max(findings.scores)]
        said += [f"{day}: {line}" for line in pci.pci_findings(scores)] + _pci_fall(findings, day)
        unknown += gaps(scores.rated_units)
        tables += [
            _pci_history(findings),
            replace(pci.pci_tables(scores)[1], title=f"PCI of sample units, {day}"),
        ]
    for at, before in pairs(findings):
        survey, label = findings.surveys[at], label_of(findings, at)
        first, *kinds = survey_findings(survey, add_up=_adds_up(survey))
        said.append(" ".join([f"{label}: {first}", *kinds, *_trends(findings, at, before)]))
        unknown.append(" ".join([f"{label}:", *survey_gaps(survey)]))
        tables[:0] = [] if before is None else [_beside(findings, at, before)]
    for at, count in Counter(at for at, _ in findings.unchecked).items():
        standing = counted(count, "distress still counts", "distresses still count")
        said.append(f"{label_of(findings, at)}: {standing}, where no later survey has looked.")
    for step in (step for step in result.steps if step.job == "as_built"):
        facts, label = result.facts[step.label], f"{JOBS[step.job]}, {step.date}"
        said += [f"{label}: {' '.join(facts['findings'])}"] * bool(facts["findings"])
        unknown += [f"{label}: {' '.join(facts['not_assessed'])}"] * bool(facts["not_assessed"])
    if illustrated:
        figures = [*asset_maps(result, findings, first_id), *figures, *_pci_figures(findings)]
    paths = [(step, (step.folder / "report.html").relative_to(folder).as_posix()) for step in result.steps]
    jobs = {
        ", ".join(filter(None, [JOBS[step.job], str(step.date or "")])): Link(path, path)
        for step, path in paths
    }
    return Chapter(
        asset_title(result.asset),
        findings=[*said, *_reviewed(findings)],
        not_assessed=[with_keys(one) for one in unknown],
        figures=figures,
        pictures=_pictures(result) if illustrated else {},
        tables=tables,
        facts=jobs,
        notes=[with_keys(one) for one in dict.fromkeys(notes)],
    )
