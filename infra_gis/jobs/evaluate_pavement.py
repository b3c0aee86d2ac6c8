"""The evaluate pavement job: how well the labels of either method match those of labelled clouds."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from infra_gis.io.folders import Paths
from infra_gis.io.labelled_clouds import USUAL, LabelledCloud, Labelling, labelled_paths, read_labelled
from infra_gis.io.tables import write_table
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.pavement import crack_model
from infra_gis.jobs.pavement_paper import paper_finder, require_colour
from infra_gis.jobs.pavement_scan import ScanSurvey, survey_scan
from infra_gis.jobs.progress import tracked
from infra_gis.learn.point_scores import confusion, point_scores, score_rows
from infra_gis.report.html import write_report
from infra_gis.report.parts import Table

RESULTS = ("summary.csv", "clouds.csv", "report.html")


@dataclass(frozen=True)
class PavementScores:
    """For each cloud, its points by true and by found class; and the fields that held the labels."""

    method: str
    confusions: Mapping[str, np.ndarray]
    fields: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        """Pooled over the points of all clouds."""
        pooled = np.sum(list(self.confusions.values()), 0)
        counted = {"method": self.method, "clouds": len(self.confusions), "label_fields": list(self.fields)}
        return counted | point_scores(pooled) | {"confusion": pooled.tolist()}

    def lines(self) -> list[str]:
        scores = self.summary()
        lines = [
            f"{scores['clouds']} cloud(s), labelled in the field {', '.join(self.fields)}: "
            f"mIoU {scores['miou']:.3f}, accuracy {scores['accuracy']:.4f}."
        ]
        for (name, own), row in zip(scores["classes"].items(), score_rows(scores), strict=True):
            found = sum(counts[list(scores["classes"]).index(name)] for counts in scores["confusion"])
            lines.append(
                f"{name}: IoU {row['IoU']}, F1 {row['F1']}."
                if own["points"]
                else f"{name}: none is labelled, so the mIoU lacks it; {found:,} points were taken for it."
            )
        return lines


def compare_labels(cloud: LabelledCloud, scanned: ScanSurvey) -> np.ndarray:
    """The confusion of what ``pavement`` would write to labelled.laz."""
    found = np.zeros_like(cloud.labels)
    for label, numbers in scanned.flagged.items():
        found[numbers] = label
    return confusion(cloud.labels, found)


def _cloud_row(name: str, counts: np.ndarray) -> dict[str, Any]:
    scores = point_scores(counts)
    row = {"cloud": name, "points": int(counts.sum()), "miou": scores["miou"], "accuracy": scores["accuracy"]}
    return row | {f"iou_{kind}": own["iou"] for kind, own in scores["classes"].items()}


def evaluate_pavement(
    data: Paths,
    output: PathLike,
    *,
    method: str = "default",
    model: PathLike | None = None,
    labelling: Labelling = USUAL,
    overwrite: bool = False,
) -> PavementScores:
    """Score the labels of either method, as ``infra-gis evaluate pavement`` does.

    Parameters
    ----------
    data
        Labelled clouds, or folders of them. Each is a road of its own.
    model
        As for ``assess_pavement``.
    """
    check_output(Path(output), RESULTS, overwrite=overwrite)
    files, find = labelled_paths(data), paper_finder(method, model)
    photo_model, confusions, fields = None if find else crack_model(model), {}, set()
    with staged_output(Path(output), overwrite=overwrite) as scratch:
        for file in tracked(files, "Cloud", len(files)):
            cloud = read_labelled(file, labelling)
            if find:
                require_colour(cloud.scan)
            with tempfile.TemporaryDirectory(dir=scratch) as points:
                scanned = survey_scan(cloud.scan, Path(points), model=photo_model, find=find)
            confusions[str(file)] = compare_labels(cloud, scanned)
            fields.add(cloud.field)
        result = PavementScores(method, confusions, tuple(sorted(fields)))
        scores, clouds = result.summary(), [_cloud_row(*pair) for pair in confusions.items()]
        rows = [{"class": name} | own for name, own in scores["classes"].items()]
        write_table(
            scratch / RESULTS[0],
            [*rows, {"class": "mean", "iou": scores["miou"], "accuracy": scores["accuracy"]}],
        )
        write_table(scratch / RESULTS[1], clouds)
        write_report(
            scratch / RESULTS[2],
            title=f"Evaluation of {'PointPaveSeg' if find else 'the default method'}",
            findings=result.lines(),
            tables=[Table("Classes", score_rows(scores)), Table("Clouds", clouds)],
        )
    return result
