"""The evaluate job for change: how well methods flag the labelled defects of pairs of scans."""

from __future__ import annotations

import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from infra_gis.change.paper import DEFAULT_FEATURE, FEATURES, THRESHOLDS
from infra_gis.errors import InputError, UsageError
from infra_gis.geometry.rigid import move
from infra_gis.io.las import read_dimension
from infra_gis.io.tables import write_table
from infra_gis.jobs.change_default import run_default
from infra_gis.jobs.change_paper import score_by_paper
from infra_gis.jobs.epochs import Epochs, Placement, open_epochs
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.learn.change_scores import score_change
from infra_gis.model.frame import Floats
from infra_gis.report.distributions import draw_distributions
from infra_gis.report.html import write_report
from infra_gis.report.tables import score_table

RESULTS = ("summary.csv", "pairs.csv", "distributions.png", "report.html")

SOUND = "no defect"

PLOTTED = 4000
"""Scores of each label of each pair, at most."""


@dataclass(frozen=True)
class ChangeEvaluation:
    """A row for each pair, method and threshold."""

    rows: list[dict[str, Any]]

    def summary(self) -> dict[str, dict[str, Any]]:
        """By method: means over the pairs that changed, and the false alarms on those that did not."""
        methods = {}
        for name in dict.fromkeys(row["method"] for row in self.rows):
            rows = [row for row in self.rows if row["method"] == name]
            changed, unchanged = (
                [row for row in rows if bool(row["defects"]) == has] for has in (True, False)
            )
            means = {
                key: round(fmean(row[key] for row in changed), 3)
                for key in ("f1", "precision", "recall")
                if changed
            }
            alarms = {
                "unchanged": len(unchanged),
                "unchanged_flagged": sum(row["flagged"] > 0 for row in unchanged),
            }
            methods[name] = (
                {"changed": len(changed)}
                | means
                | alarms
                | {"seconds": round(fmean(row["seconds"] for row in rows), 1)}
            )
        return methods

    @property
    def facts(self) -> dict[str, str]:
        return {
            name: ", ".join(f"{key} {value}" for key, value in row.items())
            for name, row in self.summary().items()
        }


def _default(epochs: Epochs, xyz: Floats) -> tuple[Floats, np.ndarray]:
    """Each later point's score, or NaN, and whether it is flagged. A pair that is refused flags nothing."""
    scores, flagged = np.full(len(xyz), np.nan), np.zeros(len(xyz), bool)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            outcome = run_default(epochs, Path(scratch), None, True)
        except InputError:
            return scores, flagged
        tree = KDTree(move(outcome.matrix, xyz), balanced_tree=False)
        for points, values in outcome.chunks():
            own = tree.query(points.xyz, workers=-1)[1]
            scores[own], flagged[own] = values["score"], values["defect_id"].astype(bool)
    return scores, flagged


def _runs(
    epochs: Epochs, xyz: Floats, methods: Sequence[str]
) -> Iterator[tuple[str, Floats, dict[str, np.ndarray], float]]:
    """Each method's name, its scores, what it flags at each threshold, and the seconds that it took."""
    start = time.perf_counter()
    if "default" in methods:
        scores, flagged = _default(epochs, xyz)
        yield "default", scores, {"default": flagged}, time.perf_counter() - start
    if features := [method for method in methods if method != "default"]:
        start = time.perf_counter()
        results = score_by_paper(epochs.before.read(), epochs.after.read(), features)
        seconds = time.perf_counter() - start
        for feature, found in results.items():
            scores = found.scores[found.voxel_of_point]
            yield (
                FEATURES[feature],
                scores,
                {f"{feature} > {least}": scores > least for least in THRESHOLDS},
                seconds,
            )


def _kinds(pair: Path, count: int) -> list[str]:
    """The name of each label, from truth.json where there is one."""
    path = pair / "truth.json"
    try:
        defects = json.loads(path.read_bytes())["defects"] if path.exists() else []
        named = {
            each["label"]: f"{each['face']} hinge" if each["kind"] == "hinge" else each["kind"]
            for each in defects
        }
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path}: is not as `synth change` writes it; remove it to score by the labels alone"
        ) from None
    return [SOUND, *(named.get(label, "defect") for label in range(1, count + 1))]


def evaluate_change(
    data: PathLike, output: PathLike, *, methods: Sequence[str] = ("default",), overwrite: bool = False
) -> ChangeEvaluation:
    """Score methods on pairs of scans, as ``infra-gis evaluate change`` does.

    Parameters
    ----------
    data
        A folder with ``before.laz`` and an ``after.laz`` whose points have a ``label``, or a folder of such.
    methods
        "default", "paper", or any of the paper's features.
    """
    if unknown := [method for method in methods if method not in ("default", "paper", *FEATURES)]:
        raise UsageError(f"--method {unknown[0]}: give default, paper, {', '.join(FEATURES)}")
    methods = list(dict.fromkeys(DEFAULT_FEATURE if method == "paper" else method for method in methods))
    check_output(Path(output), RESULTS, overwrite=overwrite)
    pairs = sorted(path.parent for path in Path(data).glob("**/after.laz"))
    if not pairs:
        raise InputError(f"{data}: holds no after.laz; make a set with `synth change`")
    rows, plotted = [], defaultdict(lambda: defaultdict(list))  # type: ignore[var-annotated]
    for pair in tracked(pairs, "pair", len(pairs)):
        epochs = open_epochs(pair / "before.laz", pair / "after.laz", Placement())
        xyz, labels = epochs.after.read().xyz, read_dimension(pair / "after.laz", "label").astype(np.int64)
        if len(labels) != len(xyz) or labels.min() < 0:
            raise InputError(f"{pair / 'after.laz'}: has invalid points or negative labels; remove them")
        kinds = _kinds(pair, int(labels.max()))
        for name, scores, flags, seconds in _runs(epochs, xyz, methods):
            for label in np.unique(labels):
                own = scores[labels == label]
                plotted[name][kinds[label]].append(own[:: len(own) // PLOTTED + 1])
            for method, flagged in flags.items():
                score = score_change(xyz, labels, xyz[flagged])
                row = {
                    "pair": f"./{pair.relative_to(data).as_posix()}",
                    "method": method,
                    "defects": len(score.recalls),
                }
                row |= {"f1": score.f1, "precision": score.precision, "recall": score.recall}
                rows.append(row | {"flagged": float(flagged.mean()), "seconds": seconds})
    result = ChangeEvaluation(rows)
    joined = {
        name: {kind: np.concatenate(parts) for kind, parts in kinds.items()}
        for name, kinds in plotted.items()
    }
    with staged_output(Path(output), overwrite=overwrite) as scratch:
        write_table(scratch / RESULTS[0], [{"method": name} | row for name, row in result.summary().items()])
        write_table(scratch / RESULTS[1], rows)
        picture = draw_distributions(joined, thresholds=THRESHOLDS)
        (scratch / RESULTS[2]).write_bytes(picture)
        pictures = {"The scores of the points of each label": picture}
        write_report(
            scratch / RESULTS[3],
            title="Evaluation of change",
            findings=[
                f"{len(result.summary())} method(s) were scored against the labels of each pair of scans."
            ],
            pictures=pictures,
            tables=[score_table("Scores", "Method", result.summary())],
        )
    return result
