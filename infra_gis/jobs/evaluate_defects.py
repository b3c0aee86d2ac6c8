"""The evaluate defects job: how well a model's masks match a labelled set, clean and perturbed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from infra_gis.errors import InputError, UsageError
from infra_gis.inference.photos import PhotoModel, load_photo_model
from infra_gis.io.photo_set import VALIDATION, PhotoSet
from infra_gis.io.tables import write_table
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.photo_sets import open_sets, parse_classes
from infra_gis.jobs.progress import tracked
from infra_gis.learn.perturbations import PERTURBATIONS, perturb
from infra_gis.learn.photo_scores import METRICS, Counts, count_photos, metrics
from infra_gis.model.labelled import LabelledPhoto
from infra_gis.report.html import write_report
from infra_gis.report.tables import score_table

RESULTS = ("summary.csv", "perturbations.csv", "report.html")

TOLERANCES, SIZES = range(51), range(32, 4097)
"""Pixels."""

COLUMNS = (*METRICS, *(f"image_{name}" for name in METRICS))
"""Pooled over the pixels of the set, then averaged over its photos."""


def _scores(counts: Counts) -> dict[str, float]:
    return dict(zip(COLUMNS, np.r_[metrics(counts.sum(0)), metrics(counts).mean(0)].tolist(), strict=True))


def _mean(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {column: float(np.mean([row[column] for row in rows])) for column in COLUMNS}


@dataclass(frozen=True)
class DefectScores:
    """Scores by condition (``clean`` or a perturbation), then by class and ``mean``, then by metric.

    Attributes
    ----------
    false_alarms
        For each class, the photos free of it in which it was found, and all the photos free of it.
    not_predicted
        Classes that the set labels and the model lacks. They are in no mean.
    """

    split: str
    photos: int
    scores: Mapping[str, Mapping[str, Mapping[str, float]]]
    false_alarms: Mapping[str, tuple[int, int]]
    not_predicted: Sequence[str]

    def rows(self) -> dict[str, dict[str, float | None]]:
        """For each class that occurs: clean scores, their mean when perturbed, and the fall in IoU."""
        others, rows = [scores for name, scores in self.scores.items() if name != "clean"], {}
        for name, clean in self.scores["clean"].items():
            row: dict[str, float | None] = dict(clean)
            if others:
                worse = _mean([scores[name] for scores in others])
                row |= {f"perturbed_{column}": value for column, value in worse.items()}
                row["iou_fall"] = 1 - worse["iou"] / clean["iou"] if clean["iou"] else None
            rows[name] = {column: value and round(value, 4) for column, value in row.items()}
        return rows

    def summary(self) -> dict[str, Any]:
        alarms = {
            name: {"flagged": flagged, "of": free} for name, (flagged, free) in self.false_alarms.items()
        }
        counted = {"split": self.split, "photos": self.photos, "classes": self.rows()}
        return counted | {"false_alarms": alarms, "not_predicted": list(self.not_predicted)}

    @property
    def facts(self) -> dict[str, str]:
        facts = {"Photos": f"{self.photos} ({self.split})"}
        names = dict(
            zip(
                (*METRICS, "perturbed_iou"),
                ("IoU", "F1", "precision", "recall", "perturbed IoU"),
                strict=True,
            )
        )
        for name, row in self.rows().items():
            facts[name] = ", ".join(f"{text} {row[key]:.3f}" for key, text in names.items() if key in row)
        alarms = ", ".join(
            f"{name} {flagged} of {free}" for name, (flagged, free) in self.false_alarms.items()
        )
        more = {"Found in photos free of it": alarms, "Not in the model": ", ".join(self.not_predicted)}
        return facts | {name: fact for name, fact in more.items() if fact}


def _choose_split(photos: PhotoSet, split: str | None) -> tuple[str, list[str]]:
    name = (split or next((name for name in ("test", *VALIDATION) if photos.split(name)), "all")).lower()
    if stems := list(photos.images) if name == "all" else photos.split(name):
        return name, stems
    raise UsageError(
        f"{photos.folder}: has no labelled split {split!r}; choose from {', '.join([*photos.splits, 'all'])}"
    )


def score_set(
    model: PhotoModel,
    photos: PhotoSet,
    *,
    classes: Sequence[str] | None = None,
    split: str | None = None,
    tolerance: int = 0,
    size: int | None = None,
    perturbed: bool = True,
) -> DefectScores:
    split, stems = _choose_split(photos, split)
    labelled = [name for name in photos.classes if name in (classes or photos.classes)]

    def under(condition: str) -> Iterator[LabelledPhoto]:
        for index, stem in enumerate(tracked(stems, f"{condition}: photo", len(stems))):
            photo = photos.read(stem, labelled)
            photo = photo.resized(size) if size else photo
            yield photo if condition == "clean" else perturb(photo, condition, np.random.default_rng(index))

    clean = count_photos(model, under("clean"), tolerance) if set(labelled) & set(model.classes) else {}
    if not clean:
        raise InputError(
            f"{photos.folder}: labels nothing that is asked for and that the model finds; choose another"
        )
    occurring = [name for name, counts in clean.items() if counts[:, 2].any()]
    scores: dict[str, dict[str, dict[str, float]]] = {"clean": {}}
    for condition in ("clean", *(PERTURBATIONS if perturbed else ())) if occurring else ():
        counted = clean if condition == "clean" else count_photos(model, under(condition), tolerance)
        rows = {name: _scores(counted.get(name, np.zeros((1, 4), int))) for name in occurring}
        scores[condition] = rows | {"mean": _mean(list(rows.values()))}
    free = {name: counts[counts[:, 2] == 0, 0] for name, counts in clean.items()}
    alarms = {name: (int(np.count_nonzero(found)), len(found)) for name, found in free.items() if len(found)}
    return DefectScores(
        split, len(stems), scores, alarms, [name for name in labelled if name not in model.classes]
    )


def evaluate_defects(
    data: PathLike,
    output: PathLike,
    *,
    model: PathLike | None = None,
    classes: str | Sequence[str] | None = None,
    split: str | None = None,
    tolerance: int = 0,
    size: int | None = None,
    perturbed: bool = True,
    overwrite: bool = False,
) -> DefectScores:
    """Score the shipped model, or a user's own, as ``infra-gis evaluate defects`` does."""
    if tolerance not in TOLERANCES or (size is not None and size not in SIZES):
        raise UsageError(
            f"--tolerance must be from 0 to {TOLERANCES[-1]}, and --size from {SIZES[0]} to {SIZES[-1]}"
        )
    check_output(Path(output), RESULTS, overwrite=overwrite)
    wanted = parse_classes(classes)
    (photos,), network = open_sets(data, wanted), load_photo_model(model)
    result = score_set(
        network, photos, classes=wanted, split=split, tolerance=tolerance, size=size, perturbed=perturbed
    )
    rows = result.rows()
    summary = [
        {"class": name}
        | rows.get(name, {})
        | dict(zip(("flagged_free_photos", "free_photos"), result.false_alarms.get(name, ()), strict=False))
        for name in dict.fromkeys([*rows, *result.false_alarms])
    ]
    details = [
        {"condition": condition, "class": name} | {column: round(value, 4) for column, value in row.items()}
        for condition, by_class in result.scores.items()
        for name, row in by_class.items()
    ]
    with staged_output(Path(output), overwrite=overwrite) as scratch:
        write_table(scratch / RESULTS[0], summary)
        write_table(scratch / RESULTS[1], details)
        write_report(
            scratch / RESULTS[2],
            title=f"Evaluation of {network.path.name}",
            findings=[f"{result.photos} photo(s) were scored against their labels."],
            not_assessed=[f"The model lacks the class {name}." for name in result.not_predicted],
            tables=[score_table("Scores", "Class", result.rows())],
            facts=result.facts,
        )
    return result
