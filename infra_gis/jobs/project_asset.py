"""One asset of a project: its jobs, and then its reviewed findings on its model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from infra_gis.errors import InfraGisError
from infra_gis.io import remote
from infra_gis.io.project_file import with_keys
from infra_gis.io.saved_values import load_value, save_value
from infra_gis.io.whole_file import whole_file
from infra_gis.jobs.project_cache import Facts, cached
from infra_gis.jobs.project_steps import DOWNLOADS, Made, Step, local_files, model_of, plan
from infra_gis.model.project import Asset

if TYPE_CHECKING:
    from infra_gis.jobs.attach import AttachResult
    from infra_gis.jobs.project_findings import Findings, Review, Visit

ASSETS, MODEL, SAVED = "assets", "bridge.ifc", ".findings"

SURVEYS = ("imagery", "change", "road")
"""The jobs that write a distress.gpkg."""


@dataclass(frozen=True)
class AssetResult:
    """What a run made of one asset.

    Attributes
    ----------
    home
        Its folder. Each of the ``steps`` has its own results, with a report.html, in its ``folder``.
    errors
        Why it failed. It then has no ``findings``, since a part of them would pass for the whole.
    skipped
        Images that could not be read, while the others were surveyed.
    facts
        By each step's label. Those of ``as_built`` hold the sentences ``findings`` and ``not_assessed``,
        and ``departing_m2``.
    ran
        The labels of the steps that were not already done.
    """

    asset: Asset
    home: Path
    steps: list[Step] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    facts: dict[str, Facts] = field(default_factory=dict)
    ran: list[str] = field(default_factory=list)
    findings: Findings | None = None
    attached: AttachResult | None = None

    @classmethod
    def of(cls, asset: Asset, folder: Path) -> AssetResult:
        home = folder / ASSETS / asset.folder
        return cls(asset, home, plan(asset, home))

    @property
    def not_assessed(self) -> list[str]:
        """Files that were listed, and that no job could use."""
        scanned = [visit for visit in self.asset.surveys if visit.scans]
        if self.asset.kind == "road" or len(scanned) != 1:
            return []
        return [
            f"No distress was sought in the scans of {scanned[0].date}: that needs scans of a second date."
        ]


@contextmanager
def _failing_alone(result: AssetResult, label: str) -> Iterator[None]:
    try:
        yield
    except InfraGisError as error:
        result.errors.append(f"{label}: {' '.join(with_keys(str(error)).splitlines())}")
    except Exception as error:  # noqa: BLE001 (a fault on one asset must not cost a network's night)
        cause = " ".join(f"{type(error).__name__} {error}".split())
        result.errors.append(f"{label}: stopped unexpectedly ({cause}); run that command alone on its files")


def run_steps(result: AssetResult) -> AssetResult:
    """A step that fails does not stop the others, so that one run names every bad file."""
    for step in result.steps:
        if step.needs is None or step.needs.label in result.facts:
            with _failing_alone(result, step.label):
                result.facts[step.label], ran = step.run()
                result.ran.extend([step.label] * ran)
                result.skipped.extend(result.facts[step.label].get("failures", ()))
    return result


def _visits(result: AssetResult) -> list[Visit]:
    from infra_gis.io.geopackage_reader import read_survey
    from infra_gis.jobs.project_findings import Visit

    visits = []
    for one in result.asset.visits:
        made = [step for step in result.steps if step.date == one.date and step.job in SURVEYS]
        files = [(step.job, step.folder / "distress.gpkg") for step in made]
        for path in local_files(one.layers, result.home):
            survey = read_survey(path)
            rated = result.asset.kind == "road" and survey.method != "segmentation"
            files.append(("change" if survey.change_only else "road" if rated else "imagery", path))
        files += [("table", path) for path in local_files(one.tables, result.home)]
        visits += [Visit(one.date, kind, path, one.position_error) for kind, path in files]
    return visits


def _settle(result: AssetResult, review: Review) -> Made:
    from infra_gis.jobs.project_findings import settle

    asset, home, attached, files = result.asset, result.home, None, list[Path]()
    remote.keep_only(asset.files, home / DOWNLOADS)
    findings = settle(asset.id, _visits(result), review)
    if asset.bridge and (model := model_of(asset, home)):
        from infra_gis.jobs.attach import attach_defects

        attached = attach_defects(
            local_files([model], home)[0],
            findings.surveys,
            home,
            photos={
                f"{one.date}/{name}": element
                for one in asset.visits
                for name, element in one.photo_elements.items()
            },
            crs=asset.crs if asset.bridge.ifc else None,
            overwrite=True,
            **asset.bridge.given("elements", "tolerance", "height_offset", "crack_limits"),
        )
        findings, files = replace(findings, surveys=attached.surveys), list(attached.files)
    home.mkdir(parents=True, exist_ok=True)
    with whole_file(home / SAVED) as scratch:
        save_value(scratch, (findings, attached))
    return [*files, home / SAVED], {}


def settle_asset(task: tuple[AssetResult, Review]) -> AssetResult:
    """Apply the review, follow the distress from date to date, and put it on the bridge."""
    result, review = task
    asset, home = result.asset, result.home
    inputs = {
        "made": [str(step.folder / "distress.gpkg") for step in result.steps if step.job in SURVEYS],
        "given": [name for visit in asset.visits for name in (*visit.layers, *visit.tables)],
        "model": list(filter(None, [model_of(asset, home)])),
    }
    recipe = [asset.model_dump(mode="json"), review.digest(asset.id), home]
    with _failing_alone(result, "findings"):
        _, ran = cached(home, recipe, inputs, lambda: _settle(result, review))
        findings, attached = load_value(home / SAVED)
        return replace(result, findings=findings, attached=attached, ran=result.ran + ["findings"] * ran)
    return result
