"""The voxels that the paper's method flags, as a Survey."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from infra_gis.change.paper import VOXEL, Anomalies
from infra_gis.geometry.rigid import unit
from infra_gis.measure.areas import measure_area
from infra_gis.measure.chart import make_chart
from infra_gis.measure.coverage import footprint
from infra_gis.measure.lines import clusters
from infra_gis.model.frame import Frame
from infra_gis.model.heat import Heat
from infra_gis.model.survey import Coverage, Distress, Survey


def survey_anomalies(frame: Frame, found: Anomalies, threshold: float) -> tuple[Survey, Heat]:
    """Each cluster of flagged voxels that face one way is an anomaly. The method cannot say of what kind."""
    count, scores = len(found.xyz), found.scores
    flagged, axis = scores > threshold, np.abs(found.normals).argmax(1)
    normals = found.normals * np.sign(np.take_along_axis(found.normals, axis[:, None], 1))
    numbers, distresses = np.zeros(count, np.int64), []
    for facing in (np.flatnonzero(flagged & (axis == each)) for each in range(3)):
        for members in (facing[group] for group in clusters(found.xyz[facing], 3 * VOXEL)):
            chart = make_chart(found.xyz[members], unit(normals[members].sum(0)), VOXEL, 0.0)
            area = measure_area(ndimage.binary_closing(chart.seen) | chart.seen, chart.place)
            sizes = {"length_m": area.length, "width_m": area.width, "area_m2": area.area}
            distresses.append(Distress("anomaly", area.geometry, confidence=scores[members].max(), **sizes))  # type: ignore[arg-type]
            numbers[members] = len(distresses)
    coverage = Coverage(footprint(found.xyz, 2 * VOXEL))
    heat = Heat(found.xyz, normals, np.full(count, VOXEL), numbers, scores, np.full(count, np.nan))
    return Survey(frame, "paper", distresses, [coverage], ("anomaly",), change_only=True), heat
