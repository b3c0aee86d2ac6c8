"""The methods of "A 3D Multimodal Feature for Infrastructure Anomaly Detection", to compare ours with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from infra_gis.change.paper.histograms import BINS, Singles, fast_histograms
from infra_gis.change.paper.patchcore import greedy_coreset, nearest_distances
from infra_gis.change.paper.surface import Surface, has_intensity, make_surface
from infra_gis.change.paper.views import ImageFeatures, camera_distance, count_channels, view_features
from infra_gis.errors import InputError, UsageError
from infra_gis.geometry.voxels import Integers, voxelise
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points

__all__ = [
    "DEFAULT_FEATURE",
    "FEATURES",
    "MAX_POINTS",
    "RADIUS",
    "THRESHOLDS",
    "VOXEL",
    "Anomalies",
    "ImageFeatures",
    "check_point_count",
    "score_anomalies",
    "score_features",
]

FEATURES = {
    "fpfh": "FPFH",
    "intensity": "3D intensity feature",
    "fpfhi": "3DMulti-FPFHI",
    "cpmf": "CPMF",
}
"""Our name for each feature, and the paper's."""

DEFAULT_FEATURE = "fpfhi"

THRESHOLDS = (0.3, 0.5)
"""The scores above which the paper counts a point as an anomaly."""

VOXEL, RADIUS = 0.02, 1.0
"""Metres. The paper's for arches; for its tunnel they are 0.01 and 0.6."""

BANK_SIZE = 4000
"""Features kept of the earlier scan, as in the paper."""

MAX_POINTS = 20_000_000
"""In an epoch. The method holds both in memory, at about 70 bytes a point."""

MAX_VOXELS = 1_500_000
"""In an epoch. The histograms take about 1.1 kB a voxel while they are made."""

MAX_IMAGE_VALUES = 600_000_000
"""Voxels times channels for CPMF, at four bytes each."""

MIN_VOXELS = 3
"""Fewer have no normal."""

_GEOMETRY = 3 * BINS
_COLUMNS = {"fpfh": slice(_GEOMETRY), "intensity": slice(_GEOMETRY, None), "fpfhi": slice(None)}


@dataclass(frozen=True)
class Anomalies:
    """The later scan's voxels, and how unlike the earlier scan each is.

    Attributes
    ----------
    xyz, normals
        (m, 3) the mean of each voxel's points, and its unit normal.
    voxel_of_point
        (n,) the voxel of each point of the later scan.
    distances
        (m,) from each voxel's feature to the nearest in the bank: the paper's ``min_dists``.
    """

    xyz: Floats
    normals: Floats
    voxel_of_point: Integers
    distances: Floats

    @property
    def scores(self) -> Floats:
        """The distances over the largest of them, so some voxel scores 1 even where nothing changed."""
        return self.distances / (self.distances.max() or 1)


def check_point_count(count: int, name: str) -> None:
    """Refuse a scan that is too large. A job can ask before it reads the points."""
    if count > MAX_POINTS:
        raise InputError(
            f"{name}: {count:,} points are more than the {MAX_POINTS:,} that the paper's method can hold;"
            " crop the scan or use the default method"
        )


def score_anomalies(
    before: Points,
    after: Points,
    *,
    feature: str = DEFAULT_FEATURE,
    voxel: float = VOXEL,
    radius: float = RADIUS,
    image_features: ImageFeatures | None = None,
    seed: int = 0,
) -> Anomalies:
    """Score each voxel of ``after`` against a coreset of the features of ``before``. Nothing is registered.

    Parameters
    ----------
    feature
        One of FEATURES. All but "fpfh" need intensity, and "cpmf" also needs ``image_features``.
    voxel, radius
        Metres: the side of a voxel, and the reach of a histogram.
    seed
        Picks the coreset's first member.
    """
    return score_features(
        before, after, [feature], voxel=voxel, radius=radius, image_features=image_features, seed=seed
    )[feature]


def score_features(
    before: Points,
    after: Points,
    features: Sequence[str],
    *,
    voxel: float = VOXEL,
    radius: float = RADIUS,
    image_features: ImageFeatures | None = None,
    seed: int = 0,
) -> dict[str, Anomalies]:
    """``score_anomalies`` for several features. They share the histograms, which take most of the time."""
    if unknown := [feature for feature in features if feature not in FEATURES]:
        raise UsageError(f"'{unknown[0]}' is not a feature of the paper; choose from {', '.join(FEATURES)}")
    if not 0 < voxel < radius < np.inf:
        raise UsageError(f"the voxel ({voxel:g} m) must be above zero and below the radius ({radius:g} m)")
    encoder = image_features if "cpmf" in features else None
    if "cpmf" in features and encoder is None:
        raise UsageError("CPMF needs an image encoder; pass image_features")
    limit = min(MAX_VOXELS, MAX_IMAGE_VALUES // count_channels(encoder)) if encoder else MAX_VOXELS
    earlier_voxels = _voxels(before, "the earlier scan", features, voxel, limit)
    later_voxels = _voxels(after, "the later scan", features, voxel, limit)
    earlier, later = make_surface(before, earlier_voxels, voxel), make_surface(after, later_voxels, voxel)
    distance = max(camera_distance(earlier.xyz), camera_distance(later.xyz)) if encoder else 0.0

    def describe(surface: Surface) -> Iterator[tuple[str, Singles]]:
        histograms = fast_histograms(surface.xyz, surface.normals, surface.intensity, radius)
        _normalise(histograms)
        for feature in features:
            if feature in _COLUMNS:
                yield feature, np.ascontiguousarray(histograms[:, _COLUMNS[feature]])
            elif encoder:
                rows = view_features(surface, distance, encoder, spare=_GEOMETRY)
                rows[:, :_GEOMETRY] = histograms[:, :_GEOMETRY]
                _normalise(rows)
                yield feature, rows

    banks = {feature: rows[greedy_coreset(rows, BANK_SIZE, seed)] for feature, rows in describe(earlier)}
    return {
        feature: Anomalies(later.xyz, later.normals, later_voxels, nearest_distances(rows, banks[feature]))
        for feature, rows in describe(later)
    }


def _voxels(points: Points, name: str, features: Sequence[str], voxel: float, limit: int) -> Integers:
    """Each point's voxel, if the scan is fit for these features."""
    check_point_count(len(points), name)
    voxel_of_point, firsts = voxelise(points.xyz, voxel)
    if len(firsts) < MIN_VOXELS:
        raise InputError(f"{name}: its points fill only {len(firsts)} voxels of {voxel:g} m; check its unit")
    if (needy := [FEATURES[f] for f in features if f != "fpfh"]) and not has_intensity(points):
        raise InputError(f"{name}: it has no intensity, which {needy[0]} needs; use the feature fpfh")
    if len(firsts) > limit:
        raise InputError(
            f"{name}: {len(firsts):,} voxels of {voxel:g} m are more than the {limit:,} that the paper's"
            " method can hold; use larger voxels, crop the scan or use the default method"
        )
    return voxel_of_point


def _normalise(features: Singles) -> None:
    """Give the geometry and the rest unit length each, so that they count alike."""
    for part in (features[:, :_GEOMETRY], features[:, _GEOMETRY:]):
        lengths = np.sqrt(np.einsum("ij,ij->i", part, part))
        part /= np.where(lengths > 0, lengths, 1)[:, None]
