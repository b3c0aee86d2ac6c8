"""The scores of Faltin et al. for girders: COCO's precision and recall, and the errors of P1 to P8."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry

from infra_gis.geometry.girders import PaperGirder
from infra_gis.geometry.templates.paper import PAPER_TEMPLATES
from infra_gis.learn.section_scores import MIN_OVERLAP
from infra_gis.model.sheet import Array

OVERLAPS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
MAX_FOUND = 100
"""COCO's thresholds, the recalls at which it reads precision, and the finds that it counts on an image."""

UNUSED = {"slab": (4, 7), "t": (7,), "tapered_t": ()}
"""The indices, among P1 to P8, of those that a template lacks."""

Region = Callable[[PaperGirder], Geometry]
Row = dict[str, str | float | None]


@dataclass(frozen=True)
class Page:
    """The true girders on a page, those that a method found, and the metres in a pixel where known."""

    true: Sequence[PaperGirder]
    found: Sequence[PaperGirder]
    pixel_size: float | None = None


def box_of(girder: PaperGirder) -> Geometry:
    return shapely.box(*girder.box)


def outline_of(girder: PaperGirder) -> Geometry:
    return girder.outline


def _matches(true: Sequence[Geometry], found: Sequence[Geometry], least: float) -> list[int]:
    """For each find in turn, the true region still free that it overlaps most, or -1."""
    free, matches = dict(enumerate(true)), []
    for region in found:
        overlaps = {index: (region & other).area / (region | other).area for index, other in free.items()}
        best = max(overlaps, key=overlaps.__getitem__, default=-1)
        matches.append(best if overlaps.get(best, 0) >= least else -1)
        free.pop(matches[-1], None)
    return matches


def _surest_first(girders: Sequence[PaperGirder]) -> list[PaperGirder]:
    return sorted(girders, key=lambda girder: -girder.confidence)[:MAX_FOUND]


def _precision_recall(pages: Sequence[Page], region: Region, templates: Sequence[str]) -> Array:
    """Average precision and recall at each overlap, shape (2, 10), with the templates as one class."""
    confidences, hits, count = [], [], 0
    for page in pages:
        true = [region(girder) for girder in page.true if girder.template in templates]
        found = _surest_first([girder for girder in page.found if girder.template in templates])
        hits.append([_matches(true, list(map(region, found)), least) for least in OVERLAPS])
        confidences += [girder.confidence for girder in found]
        count += len(true)
    order, scores = np.argsort(np.negative(confidences), kind="stable"), []
    for right in np.cumsum(np.hstack(hits)[:, order] >= 0, axis=1):
        precision = np.maximum.accumulate(np.r_[right / np.arange(1, len(right) + 1), 0][::-1])[::-1]
        scores.append(
            (precision[np.searchsorted(right / count, RECALLS)].mean(), right.max(initial=0) / count)
        )
    return np.transpose(scores)


def coco_scores(pages: Sequence[Page], region: Region) -> dict[str, Row]:
    """For each true template, their mean, and any girder whatever template it was given."""
    present = {girder.template for page in pages for girder in page.true}
    curves = {name: _precision_recall(pages, region, [name]) for name in PAPER_TEMPLATES if name in present}
    curves["mean"] = np.mean(list(curves.values()), axis=0)
    curves["any template"] = _precision_recall(pages, region, PAPER_TEMPLATES)
    keys = ("map_50", "map_75", "map_50_95", "mar_50_95")
    return {
        name: dict(zip(keys, np.round([ap[0], ap[5], ap.mean(), ar.mean()], 3).tolist(), strict=True))
        for name, (ap, ar) in curves.items()
    }


def parameter_scores(pages: Sequence[Page]) -> dict[str, Row]:
    """Found less true for each of P1 to P8, and the mean of their standard deviations."""
    rows, counts = [], np.zeros(8, int)
    for page in pages:
        found = _surest_first(page.found)
        matches = _matches(list(map(box_of, page.true)), list(map(box_of, found)), MIN_OVERLAP)
        fitted = dict(zip(matches, (girder.parameters for girder in found), strict=True))
        for index, true in enumerate(page.true):
            if true.parameters and page.pixel_size:
                used = ~np.isin(np.arange(8), UNUSED[true.template])
                errors = 100 * page.pixel_size * np.subtract(fitted.get(index) or np.nan, true.parameters)
                rows.append(np.where(used, errors, np.nan))
                counts += used
    table: dict[str, Row] = {}
    deviations = []
    for number, (count, column) in enumerate(zip(counts, np.reshape(rows, (-1, 8)).T, strict=True), 1):
        errors = column[np.isfinite(column)]
        if count:
            table[f"P{number}"] = {"girders": int(count), "measured": len(errors)}
        if len(errors):
            deviations.append(errors.std())
            values = {"median": np.median(errors), "median_size": np.median(abs(errors)), "std": errors.std()}
            table[f"P{number}"] |= {f"{name}_cm": round(float(value), 2) for name, value in values.items()}
    return table | ({"mean": {"std_cm": round(float(np.mean(deviations)), 2)}} if deviations else {})
