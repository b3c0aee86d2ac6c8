"""The evaluate job: how well a method finds and measures the sections of a test set."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from infra_gis.errors import InputError
from infra_gis.inference.segmenter import SECTION_WEIGHTS, load_predictor
from infra_gis.io.drawings import read_sheets
from infra_gis.io.sections_json import read_sections_json
from infra_gis.io.tables import write_table
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.sections import check_method
from infra_gis.learn.section_scores import Score, best_match, score_section, summarise
from infra_gis.report.html import write_report
from infra_gis.sections import CLASSES, find_sections

RESULTS = ("summary.csv", "errors.csv", "report.html")


@dataclass(frozen=True)
class Evaluation:
    """A score for each true section, and the number of sections found where there is none."""

    scores: list[Score]
    spurious: int

    def summary(self) -> dict[str, Any]:
        return {"groups": summarise(self.scores), "spurious": self.spurious}

    @property
    def facts(self) -> dict[str, str]:
        rows = summarise(self.scores).items()
        lines = {group: ", ".join(f"{key} {value}" for key, value in row.items()) for group, row in rows}
        return lines | {"spurious": str(self.spurious)}


def _row(score: Score) -> dict[str, Any]:
    row = asdict(score)
    errors = {f"{name}_m": round(error, 4) for name, error in row.pop("errors").items()}
    return row | {"source": f"images/{score.source}"} | errors


def evaluate_sections(
    data: PathLike,
    output: PathLike,
    *,
    method: str = "default",
    model: PathLike | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """Score a method on ``images/`` against ``sections.json``, as ``infra-gis evaluate sections`` does."""
    check_method(method)
    check_output(Path(output), RESULTS, overwrite=overwrite)
    answers = Path(data) / "sections.json"
    truth = read_sections_json(answers)
    if not truth or not all(section.scale for section in truth):
        raise InputError(f"{answers}: needs sections with a scale; make a set with `synth sections --test`")
    predict = load_predictor(Path(model or SECTION_WEIGHTS), CLASSES)
    pages = [list(group) for _, group in groupby(truth, lambda section: (section.source, section.page))]
    scores: list[Score] = []
    spurious = 0
    for page in tracked(pages, "page", len(pages)):
        sheet = next(read_sheets(Path(data) / "images" / Path(page[0].source).name, page[0].page)[1])
        found = find_sections(sheet, predict, scale=page[0].scale, method=method)
        matches = [best_match(true.box, found) for true in page]
        scores += map(score_section, page, matches)
        spurious += sum(section not in matches for section in found)
    result = Evaluation(scores, spurious)
    with staged_output(Path(output), overwrite=overwrite) as scratch:
        write_table(scratch / RESULTS[0], [{"group": name} | row for name, row in summarise(scores).items()])
        write_table(scratch / RESULTS[1], [_row(score) for score in scores])
        title = f"Evaluation of the {method} method"
        write_report(scratch / RESULTS[2], title=title, facts=result.facts)
    return result
