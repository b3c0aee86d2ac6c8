import io
import sys
import types

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist
from scipy.stats import gaussian_kde

from infra_gis.change import paper
from infra_gis.change.paper import patchcore, score_anomalies, views
from infra_gis.change.paper.histograms import fast_histograms
from infra_gis.change.paper.surface import Surface, estimate_normals
from infra_gis.errors import InputError, UsageError
from infra_gis.model.scan import Points
from infra_gis.report.distributions import density, draw_distributions

COARSE = {"voxel": 0.04, "radius": 0.25}
DEFECT = np.array([0.0, 0.8, 1.5])


def vault(seed, bulge=0.0, stain=0.0, count=30_000):
    """Part of a vault of radius 1.5 m, with one bright spot in a corner and a defect at the crown."""
    rng = np.random.default_rng(seed)
    angle, y = rng.uniform(-0.7, 0.7, count), rng.uniform(0, 1.6, count)
    away = np.hypot(1.5 * angle, y - DEFECT[1])
    reach = 1.5 + rng.normal(0, 0.001, count) - bulge * np.exp(-((away / 0.1) ** 2))
    intensity = 2000 + rng.normal(0, 30, count) - stain * (away < 0.08)
    intensity += 1500 * np.sign(angle) * ((abs(angle) > 0.65) & (y < 0.1))
    xyz = np.column_stack([reach * np.sin(angle), y, reach * np.cos(angle)])
    return Points(xyz, intensity.astype(np.float32))


def block_means(image):
    """An encoder of two maps with two channels each."""
    blocks = [image.reshape(512 // n, n, 512 // n, n) / np.float32(255) for n in (8, 16)]
    return [np.stack([block.mean(axis=(1, 3)), block.min(axis=(1, 3))], axis=-1) for block in blocks]


def plain_histograms(xyz, normals, intensity, radius):
    distances = cdist(xyz, xyz)
    near, simple = distances <= radius, []
    others = near & (distances > 0)
    for i, u in enumerate(normals):
        d, n = xyz[others[i]] - xyz[i], normals[others[i]]
        v = np.cross(d, u)
        w = np.cross(u, v)
        values = [
            ((v * n).sum(axis=1), (-1, 1)),
            (d @ u / distances[i, others[i]], (-1, 1)),
            (np.arctan2((w * n).sum(axis=1), n @ u), (-np.pi / 2, np.pi / 2)),
            (abs(intensity[near[i]] - intensity[i]), (0, 1)),
        ]
        simple.append(np.concatenate([np.histogram(x, 30, span)[0] for x, span in values]) / near[i].sum())
    return simple + (others / np.where(others, distances, 1)) @ simple / near.sum(axis=1)[:, None]


@pytest.mark.parametrize(("side", "radius", "count"), [(2.0, 0.5, 500), (3.0, 2.0, 1300), (0.1, 1.0, 300)])
def test_histograms_equal_the_plain_formula(side, radius, count):
    rng = np.random.default_rng(1)
    xyz, normals = rng.uniform(0, side, (count, 3)), rng.normal(size=(count, 3))
    xyz[1], xyz[2] = xyz[0], (50, 0, 0)  # a double and a stray
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    intensity = np.append([0, 1], rng.random(count - 2))
    expected = plain_histograms(xyz, normals, intensity, radius)
    errors = abs(fast_histograms(xyz + np.array([4e3, -7e3, 300]), normals, intensity, radius) - expected)
    # In single precision, a few pairs in a million fall on the other side of a bin's edge.
    assert np.median(errors[expected > 0] / expected[expected > 0]) < 1e-6
    assert errors.sum() < 2e-5 * expected.sum()


def test_normals_point_into_a_vault():
    xyz = vault(0, count=8000).xyz
    inwards = -xyz * (1, 0, 1) / 1.5
    xyz = np.vstack([xyz, (0, 0.8, -1.5)])
    normals = estimate_normals(xyz, 0.12)
    assert (normals[:-1] * inwards).sum(axis=1).min() > 0.995
    assert normals[-1].tolist() == [0, 0, 1]


@pytest.mark.parametrize("shortlist", [12, 600, 1 << 18])
def test_coreset_makes_the_choices_of_the_plain_loop(monkeypatch, shortlist):
    monkeypatch.setattr(patchcore, "SHORTLIST", shortlist)
    features = (5 + np.random.default_rng(2).normal(size=(1500, 12))).astype(np.float32)
    chosen = patchcore.greedy_coreset(features, 150, seed=3).tolist()
    expected = chosen[:1]
    while len(expected) < 150:
        expected.append(cdist(features, features[expected]).min(axis=1).argmax())
    assert chosen == expected


def test_nearest_distances_are_exact_among_features_that_hardly_differ():
    features = (0.1 + np.random.default_rng(4).normal(0, 1e-4, (3000, 120))).astype(np.float32)
    distances = patchcore.nearest_distances(features, features[:400])
    np.testing.assert_allclose(distances, cdist(features, features[:400]).min(axis=1), rtol=1e-5)


@pytest.mark.parametrize(
    ("feature", "defect", "seen"),
    [
        ("fpfh", {"bulge": 0.06}, True),
        ("fpfh", {"stain": 900}, False),
        ("intensity", {"bulge": 0.06}, False),
        ("intensity", {"stain": 900}, True),
        ("fpfhi", {"bulge": 0.06}, True),
        ("fpfhi", {"stain": 900}, True),
        ("cpmf", {"bulge": 0.06}, True),
    ],
)
def test_each_feature_sees_its_own_kind_of_defect(feature, defect, seen):
    found = score_anomalies(
        vault(0), vault(1, **defect), feature=feature, image_features=block_means, **COARSE
    )
    at_defect = np.linalg.norm(found.xyz - DEFECT, axis=1) < 0.15
    assert (found.scores[at_defect].max() == 1) == seen


def test_result_describes_the_later_scan_and_repeats(monkeypatch):
    monkeypatch.setattr(paper, "BANK_SIZE", 200)
    before, after = vault(0), vault(1, count=20_000)
    found = score_anomalies(before, after, **COARSE)
    assert abs(found.xyz[found.voxel_of_point] - after.xyz).max() < COARSE["voxel"]
    np.testing.assert_allclose(np.linalg.norm(found.normals, axis=1), 1)
    np.testing.assert_array_equal(found.scores, found.distances / found.distances.max())
    np.testing.assert_array_equal(score_anomalies(before, after, **COARSE).scores, found.scores)
    assert not np.array_equal(score_anomalies(before, after, seed=1, **COARSE).scores, found.scores)


def test_features_score_together_as_they_do_alone():
    scans, options = (vault(0), vault(1)), COARSE | {"image_features": block_means}
    together = paper.score_features(*scans, ["cpmf", "fpfh", "fpfhi"], **options)
    assert list(together) == ["cpmf", "fpfh", "fpfhi"]
    for feature, found in together.items():
        np.testing.assert_array_equal(
            found.scores, score_anomalies(*scans, feature=feature, **options).scores
        )


def test_a_scan_that_fits_in_the_bank_scores_zero_against_itself():
    assert not score_anomalies(vault(0), vault(0), **COARSE).scores.any()


@pytest.mark.parametrize("intensity", [None, np.zeros(30_000, np.float32)])
def test_only_fpfh_works_without_intensity(intensity):
    bare = Points(vault(1).xyz, intensity)
    with pytest.raises(InputError, match="the later scan: it has no intensity, which 3DMulti-FPFHI needs"):
        score_anomalies(vault(0), bare)
    with_it, without = (
        score_anomalies(vault(0), after, feature="fpfh", **COARSE) for after in (vault(1), bare)
    )
    np.testing.assert_allclose(without.distances, with_it.distances, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feature": "shot"}, "choose from fpfh, intensity, fpfhi, cpmf"),
        ({"feature": "cpmf"}, "needs an image encoder"),
        ({"voxel": 0}, "above zero"),
        ({"radius": np.nan}, "below the radius"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(UsageError, match=message):
        score_anomalies(vault(0), vault(1), **options)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_POINTS", "30,000 points .* the 1,000"),
        ("MAX_VOXELS", "the 1,000"),
        ("MAX_IMAGE_VALUES", "the 250"),
    ],
)
def test_large_input_is_refused_with_the_limit(monkeypatch, limit, message):
    monkeypatch.setattr(paper, limit, 1000)
    with pytest.raises(InputError, match=message):
        score_anomalies(vault(0), vault(1), feature="cpmf", image_features=block_means)


def test_an_empty_scan_is_refused():
    with pytest.raises(InputError, match="the earlier scan: its points fill only 0 voxels"):
        score_anomalies(vault(0)[:0], vault(1))


def test_views_hold_every_point_and_show_the_nearest():
    xyz = np.array([[0, 0, 0.5], [0, 0, -0.5], [2, 1, 0], [-2, -1, 0]])
    surface = Surface(xyz, xyz, np.array([0.2, 0.4, 0.6, 0.8]))
    images, pixels = zip(*views.render_views(surface, views.camera_distance(xyz)), strict=True)
    assert len({image.tobytes() for image in images}) == 27
    assert np.min(pixels) == 1
    assert np.max(pixels) == 511
    assert images[0][tuple(pixels[0].T)].tolist() == [102, 102, 153, 204]


def test_view_features_equal_those_of_enlarged_maps():
    import cv2

    points = vault(0, count=500)
    surface = Surface(points.xyz, points.xyz, np.linspace(0, 1, 500))
    expected = sum(
        np.dstack([cv2.resize(layer, (512, 512)) for layer in block_means(image)])[tuple(pixels.T)]
        for image, pixels in views.render_views(surface, 4.0)
    )
    np.testing.assert_allclose(views.view_features(surface, 4.0, block_means, 2)[:, 2:], expected, rtol=1e-5)


def test_the_encoder_gets_imagenet_colours_and_a_failed_download_is_one_line(monkeypatch):
    torch = pytest.importorskip("torch")
    from infra_gis.learn.cpmf import load_image_features

    class Halver(torch.nn.Module):
        def forward(self, image):
            return [image[:, :, ::2]]

    def create_model(name, **_):
        if name == "resnet50d":
            raise OSError("No connection.\nMore detail")
        return Halver()

    timm = types.SimpleNamespace(
        list_models=lambda module: ["resnet18", "resnet50d"], create_model=create_model
    )
    monkeypatch.setitem(sys.modules, "timm", timm)
    (layer,) = load_image_features("timm/resnet18.a1_in1k")(np.full((8, 8), 255, np.uint8))
    assert layer.shape == (4, 8, 3)
    np.testing.assert_allclose(layer[0, 0], [0.515 / 0.229, 0.544 / 0.224, 0.594 / 0.225], rtol=1e-5)
    with pytest.raises(InputError, match=r"resnet50d: .*\(No connection\); check"):
        load_image_features()
    with pytest.raises(UsageError, match="not one of timm's ResNets"):
        load_image_features("vgg")


def test_density_is_scipys_estimate():
    scores = np.random.default_rng(5).normal(0.5, 0.08, 2000)
    places, heights = density(scores, 0, 1)
    np.testing.assert_allclose(heights, gaussian_kde(scores)(places), atol=0.02)


def test_distributions_are_drawn_for_labels_with_few_or_no_points():
    scores = {"FPFH": {"intact": np.linspace(0, 0.4, 99), "$\\crack$": [0.9, np.nan]}, "CPMF": {"intact": []}}
    picture = Image.open(io.BytesIO(draw_distributions(scores, thresholds=paper.THRESHOLDS)))
    assert picture.format == "PNG"
    pixels = np.asarray(picture.convert("RGB")).astype(int)
    rows, columns = np.nonzero(pixels[..., 2] - pixels[..., 0] > 40)  # the first label is blue
    assert len(rows) > 5000
    assert np.median(columns) < picture.width / 4
