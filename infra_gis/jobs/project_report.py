"""A project's report: its assets with the worst first, and a chapter on each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from infra_gis.jobs.pci_report import lowest_first, pci_text
from infra_gis.jobs.project_asset import AssetResult
from infra_gis.jobs.project_chapter import asset_chapter, asset_title, latest_sections, trends_text
from infra_gis.jobs.project_maps import moved
from infra_gis.model.distress_types import HIGH
from infra_gis.model.lists import some_names
from infra_gis.model.pci import RATINGS, RatedSection
from infra_gis.model.survey import GROWN, NEW, UNCHANGED, UNDETERMINED, Distress
from infra_gis.report.html import write_report
from infra_gis.report.limits import CHAPTERS, ILLUSTRATED
from infra_gis.report.parts import Link, Map, Row, Shape, Swatch, Table
from infra_gis.report.summaries import counted
from infra_gis.report.tables import rating_swatch, state_swatch

NAMED = 5
"""Assets that the findings name."""

POOR_PCI, FAIR_PCI = RATINGS["Fair"][0], RATINGS["Satisfactory"][0]
"""A PCI up to these is poor or worse, and fair or worse."""

FIRST, WATCH, MINOR, CLEAR, UNKNOWN = (
    Swatch("Look first", "#e8402e", 0),
    Swatch("Watch", "#fd9a50", 1),
    Swatch("Distress found", "#ffe545", 2),
    Swatch("Nothing found", "#1a9850", 3),
    Swatch("Not assessed", "#9e9e9e", 4),
)

ORDER = (
    f"Look first: condition state 3, or a PCI of {POOR_PCI} or less. Watch: state 2, a PCI of {FAIR_PCI} or "
    "less, or distress that is new, has grown or is of high severity. This orders the list; it is no rating."
)


@dataclass(frozen=True)
class _Standing:
    """An asset as the latest survey of each kind leaves it, with the distress where that did not look.

    ``found`` is None if none could look. ``older`` counts what earlier pairs of scans showed to have changed,
    which the latest pair does not show again.
    """

    result: AssetResult
    found: list[Distress] | None
    trends: Counter[str | None]
    older: int
    change_only: bool
    state: int | None
    section: RatedSection | None

    @classmethod
    def of(cls, result: AssetResult) -> _Standing:
        findings = result.findings
        assert findings
        dated = list(zip(findings.surveys, findings.surveys_ago, strict=True))
        older = sum(len(one.distresses) for one, ago in dated if ago and one.change_only)
        found = findings.current
        trends = Counter(one.trend for one in found)
        states = result.attached.latest if result.attached else []
        worst = [3 if one.state_3 else 2 if one.state_2 or one.at_least_2 else 0 for one in states]
        state = max([*worst, *(one.condition_state or 0 for one in found)], default=0)
        rated = [one for one in lowest_first(latest_sections(findings)) if one.pci is not None]
        return cls(
            result,
            found if found or findings.looked else None,
            trends,
            older,
            all(one.change_only for one in findings.latest) and not findings.unchecked,
            state if state > 1 else None,
            next(iter(rated), None),
        )

    @property
    def pci(self) -> float | None:
        return self.section.pci if self.section else None

    @property
    def concern(self) -> Swatch:
        pci, found = 100.0 if self.pci is None else round(self.pci, 1), self.found or ()
        if self.state == 3 or pci <= POOR_PCI:
            return FIRST
        changed = self.trends[NEW] + self.trends[GROWN]
        if self.state or pci <= FAIR_PCI or changed or any(one.severity == HIGH for one in found):
            return WATCH
        if found or self.older or pci < 100:
            return MINOR
        return UNKNOWN if self.found is None and self.pci is None else CLEAR

    @property
    def order(self) -> tuple[float, ...]:
        """Within one level of concern, bridges by their state come before roads by their PCI."""
        pci = 100.0 if self.pci is None else self.pci
        changed = self.trends[NEW] + self.trends[GROWN]
        return self.concern.rank or 0, -(self.state or 0), pci, -changed, -len(self.found or ())

    @property
    def sentence(self) -> str:
        parts = [f"condition state {self.state} is proposed for a part"] * bool(self.state)
        if self.section:
            parts.append(
                f"the lowest PCI is {'at most ' * (self.section.assessed is not None)}{self.pci:.1f}"
            )
        if self.found is not None:
            changes = trends_text(self.trends, (NEW, GROWN, UNDETERMINED))
            none = "no change found" if self.change_only else "no distress found"
            count = counted(len(self.found), "distress", "distresses") if self.found else none
            parts.append(count + f" ({changes})" * bool(changes))
        parts += [f"{self.older:,} found in earlier scans"] * bool(self.older)
        text = "; ".join(parts) or "its condition was not assessed"
        if departing := sum(facts.get("departing_m2", 0) for facts in self.result.facts.values()):
            text += f"; {departing:,.1f} m² depart from the model"
        return f"{text[0].upper()}{text[1:]}."

    @property
    def row(self) -> Row:
        asset, compared = self.result.asset, any(self.trends[name] for name in (NEW, GROWN, UNCHANGED))
        return {
            "Asset": Link(asset_title(asset)),
            "Kind": asset.kind,
            "Last survey": max((visit.date for visit in asset.surveys), default=None),
            "Concern": self.concern,
            "Worst state": state_swatch(self.state),
            "Lowest PCI": pci_text(self.pci, bool(self.section and self.section.assessed is not None)),
            "Rating": rating_swatch(self.pci),
            "Distresses": None if self.found is None else len(self.found),
            "New": self.trends[NEW] if compared else None,
            "Grown": self.trends[GROWN] if compared else None,
        }


def _overview(ranked: Sequence[_Standing]) -> Map:
    """Each asset that has a place on the Earth, as a point. The worst lies on top."""
    frame, shapes = None, list[Shape]()
    for one in ranked:
        findings, attached = one.result.findings, one.result.attached
        places = [(attached.structure.frame, attached.structure.axis.centre)] if attached else []
        for survey in reversed(findings.surveys) if findings else ():
            places += [(survey.frame, part.geometry) for part in survey.coverage[:1]]
        for own, shape in [(own, shape) for own, shape in places if own.crs and not shape.is_empty][:1]:
            point = Shape(one.result.asset.id, shape.centroid, one.concern.text, one.concern.colour)
            shapes += moved([point], own, frame := frame or own) or []
    return Map(title="Where the assets are", shapes=shapes[::-1] if shapes[1:] else [], frame=frame)


def write_project_report(
    path: Path, title: str, results: Sequence[AssetResult], notes: Sequence[str], folder: Path
) -> None:
    """Write the report of a run whose results lie in ``folder``."""
    failed = [one for one in results if one.errors or not one.findings]
    ranked = sorted(
        (_Standing.of(one) for one in results if one.findings and not one.errors), key=lambda one: one.order
    )
    counts, names = Counter(one.concern for one in ranked), [asset_title(one.asset) for one in failed]
    tally = {
        "to look at first": counts[FIRST],
        "to watch": counts[WATCH],
        "with some distress": counts[MINOR],
    }
    tally |= {"with nothing found": counts[CLEAR], "not assessed": counts[UNKNOWN], "failed": len(failed)}
    told = ", ".join(f"{count:,} {what}" for what, count in tally.items() if count)
    findings = [
        f"{counted(len(results), 'asset')}: {told}.",
        *(f"{asset_title(one.result.asset)}. {one.sentence}" for one in ranked[:NAMED]),
    ]
    unmatched = [
        {"Asset": Link(asset_title(one.asset)), "Decision": sentence}
        for one in results
        for sentence in (one.findings.unmatched if one.findings else ())
    ]
    if unmatched:
        findings.append(
            f"{counted(len(unmatched), 'review decision')} could not be applied; see the table below."
        )
    gaps = [f"Failed, and missing from every result: {some_names(names, NAMED)}."] * bool(failed)
    if unknown := [asset_title(one.result.asset) for one in ranked if one.concern == UNKNOWN]:
        gaps.append(f"No survey could assess the condition of {some_names(unknown, NAMED)}.")
    if skipped := sum(len(one.skipped) for one in results):
        gaps.append(f"{counted(skipped, 'image')} that could not be read.")
    sizes = (
        sum(len(each.distresses) for each in one.findings.surveys) if one.findings else 0 for one in results
    )
    first_ids = dict(zip((one.asset.id for one in results), accumulate(sizes, initial=1), strict=False))
    limits = [f"Only the worst {ILLUSTRATED} assets have maps here. Each job's own report has one."] * (
        len(ranked) > ILLUSTRATED
    )
    limits += [f"Only the worst {CHAPTERS} of {len(ranked):,} assets have a chapter."] * (
        len(ranked) > CHAPTERS
    )
    write_report(
        path,
        title=title,
        findings=findings,
        not_assessed=[
            *gaps,
            "Surface and kinds of distress that no survey covered. Each chapter lists them.",
        ],
        figures=[_overview(ranked)],
        tables=[
            Table(
                "Failed assets",
                [
                    {"Asset": name, "Cause": " ".join(one.errors)}
                    for name, one in zip(names, failed, strict=True)
                ],
            ),
            Table("Assets, the worst first", [one.row for one in ranked], ORDER),
            Table("Review decisions that were not applied", unmatched),
        ],
        notes=[*notes, *limits],
        chapters=[
            asset_chapter(
                one.result,
                one.sentence,
                folder,
                first_ids[one.result.asset.id],
                illustrated=place < ILLUSTRATED,
            )
            for place, one in enumerate(ranked[:CHAPTERS])
        ],
    )
