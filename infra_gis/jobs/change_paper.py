"""Running the paper's change method over two epochs, in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from infra_gis.change.anomalies import survey_anomalies
from infra_gis.change.paper import Anomalies, check_point_count, score_features
from infra_gis.change.registration import lies_on
from infra_gis.errors import InputError
from infra_gis.extras import require_extra
from infra_gis.jobs.epochs import Epochs, Outcome
from infra_gis.model.scan import Points


def score_by_paper(before: Points, after: Points, features: Sequence[str]) -> dict[str, Anomalies]:
    image_features = None
    if "cpmf" in features:
        require_extra("paper", "torch", "timm")
        from infra_gis.learn.cpmf import load_image_features

        image_features = load_image_features()
    return score_features(before, after, features, image_features=image_features)


def run_paper(epochs: Epochs, feature: str, threshold: float) -> Outcome:
    for scan in (epochs.before, epochs.after):
        check_point_count(scan.count, scan.name)
    before, after = epochs.before.read(), epochs.after.read()
    with epochs.named_in_errors():
        # The method itself would map scans of two different places as anomalies.
        if not lies_on(before, after):
            raise InputError(
                "the scans do not overlap, and the paper's method registers nothing; align them first"
            )
        found = score_by_paper(before, after, [feature])[feature]
    survey, heat = survey_anomalies(epochs.frame, found, threshold)
    survey = replace(survey, facts={"feature": feature, "threshold": threshold})
    return Outcome(survey, heat, np.eye(4), lambda: iter([(after, heat.values(found.voxel_of_point))]))
