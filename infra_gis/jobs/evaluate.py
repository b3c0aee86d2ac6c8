"""The evaluate job: how well a method finds and measures the sections of a test set."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from infra_gis.errors import InputError
from infra_gis.geometry.girders import PaperGirder, paper_girders
from infra_gis.io.box_labels import read_box_labels
from infra_gis.io.drawings import read_sheets
from infra_gis.io.sections_json import read_sections_json
from infra_gis.io.tables import write_table
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.sections import DrawingReader
from infra_gis.jobs.sections_options import DrawingOptions
from infra_gis.learn.girder_scores import Page, Row, box_of, coco_scores, outline_of, parameter_scores
from infra_gis.learn.section_scores import Score, best_match, score_section, summarise
from infra_gis.model.section import Scale, Section
from infra_gis.model.sheet import Sheet
from infra_gis.report.html import write_report
from infra_gis.report.tables import score_table

RESULTS = ("summary.csv", "errors.csv", "coco.csv", "parameters.csv", "report.html")


@dataclass(frozen=True)
class Evaluation:
    """A score for each true section, the number found where there is none, and the scores by girder."""

    scores: list[Score]
    spurious: int
    coco: dict[str, Row]
    parameters: dict[str, Row]

    def summary(self) -> dict[str, Any]:
        sections = {"groups": summarise(self.scores), "spurious": self.spurious} if self.scores else {}
        return sections | {"coco": self.coco, "parameters": self.parameters}

    @property
    def findings(self) -> list[str]:
        if not self.scores:
            return ["The set states no true section, so only girders are scored."]
        return [
            f"{len(self.scores)} true section(s) were scored, and {self.spurious} found where there is none."
        ]

    @property
    def facts(self) -> dict[str, str]:
        parameters = {f"parameters, {name}": row for name, row in self.parameters.items()}
        rows: dict[str, Any] = {**summarise(self.scores), **self.coco, **parameters}
        lines = {
            name: ", ".join(f"{key} {value}" for key, value in row.items()) for name, row in rows.items()
        }
        return lines | ({"spurious": str(self.spurious)} if self.scores else {})


def _row(score: Score) -> dict[str, Any]:
    row = asdict(score)
    errors = {f"{name}_m": round(error, 4) for name, error in row.pop("errors").items()}
    return row | {"source": f"images/{score.source}"} | errors


def _find(
    reader: DrawingReader, sheet: Sheet, scale: Scale | None
) -> tuple[list[Section], list[PaperGirder]]:
    """The sections and their girders. The paper's have the detector's box and the segmenter's outline."""
    if not reader.paper:
        sections = reader.sections_on(sheet, scale)
        return sections, [
            replace(girder, confidence=1 / (1 + len(section.reasons)))
            for section in sections
            for girder in paper_girders([section])
        ]
    sections, girders = [], []
    for girder in reader.paper.girders(sheet):
        fitted = [reader.paper.fit(sheet, girder, scale)] if scale and girder.outline.area else []
        sections += fitted
        girders.append(replace(girder, parameters=paper_girders(fitted)[0].parameters) if fitted else girder)
    return sections, girders


def _score_sections(reader: DrawingReader, answers: Path) -> Evaluation:
    truth = read_sections_json(answers)
    if not truth or not all(section.scale for section in truth):
        raise InputError(f"{answers}: needs sections with a scale; make a set with `synth sections --test`")
    groups = [list(group) for _, group in groupby(truth, lambda section: (section.source, section.page))]
    scores: list[Score] = []
    pages, spurious = [], 0
    for true in tracked(groups, "page", len(groups)):
        image, scale = answers.parent / "images" / Path(true[0].source).name, true[0].scale
        found, girders = _find(reader, next(read_sheets(image, true[0].page)[1]), scale)
        matches = [best_match(section.box, found) for section in true]
        scores += map(score_section, true, matches)
        spurious += sum(section not in matches for section in found)
        pages.append(Page(paper_girders(true), girders, scale.metres_per_pixel if scale else None))
    coco = {
        f"{kind}, {name}": row
        for kind, region in (("boxes", box_of), ("outlines", outline_of))
        for name, row in coco_scores(pages, region).items()
    }
    return Evaluation(scores, spurious, coco, parameter_scores(pages))


def _boxed_pages(reader: DrawingReader, data: Path) -> Iterator[Page]:
    """The test images of a set of labelled boxes, or else its validation images, or else all."""
    images = read_box_labels(data)
    splits = ([image for image in images if image.split == split] for split in ("test", "val"))
    images = next((split for split in splits if any(image.boxes for image in split)), images)
    for image in tracked(images, "page", len(images)):
        sheet = next(read_sheets(image.path, 1)[1])
        frames = [shapely.box(*np.multiply(box, sheet.image.shape[::-1] * 2)) for _, box in image.boxes]
        true = [
            PaperGirder(name, one.bounds, one) for (name, _), one in zip(image.boxes, frames, strict=True)
        ]
        yield Page(true, _find(reader, sheet, None)[1])


def evaluate_sections(
    data: PathLike,
    output: PathLike,
    *,
    method: str = "default",
    model: PathLike | None = None,
    sam: PathLike | None = None,
    loss: str | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """Score a method, as ``infra-gis evaluate sections`` does.

    ``data`` holds ``images/`` and ``sections.json``, or else COCO or YOLO labels, which score boxes only.
    """
    check_output(Path(output), RESULTS, overwrite=overwrite)
    reader = DrawingReader(DrawingOptions(method=method, model=model, sam=sam, loss=loss))
    if (answers := Path(data) / "sections.json").is_file():
        result = _score_sections(reader, answers)
    else:
        coco = coco_scores(list(_boxed_pages(reader, Path(data))), box_of)
        result = Evaluation([], 0, {f"boxes, {name}": row for name, row in coco.items()}, {})
    tables = (
        [{"group": name} | row for name, row in summarise(result.scores).items()],
        [_row(score) for score in result.scores],
        [{"group": name} | row for name, row in result.coco.items()],
        [{"parameter": name} | row for name, row in result.parameters.items()],
    )
    with staged_output(Path(output), overwrite=overwrite) as scratch:
        for name, rows in zip(RESULTS, tables, strict=False):
            write_table(scratch / name, rows)
        write_report(
            scratch / RESULTS[-1],
            title=f"Evaluation of the {method} method",
            findings=result.findings,
            tables=[
                score_table("Sections", "Group", summarise(result.scores)),
                score_table("Detection and masks", "Measure", result.coco),
                score_table("Parameters", "Group", result.parameters),
            ],
        )
    return result
