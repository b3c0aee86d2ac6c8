import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

pytest.importorskip("torch")

import torch
from safetensors.torch import save_file
from torch.nn import functional

from infra_gis import (
    Frame,
    InfraGisError,
    Points,
    Scan,
    assess_pavement,
    evaluate_pavement,
    train_pavement,
    write_laz,
)
from infra_gis.io.buckets import Buckets
from infra_gis.io.las import read_dimension
from infra_gis.jobs.pavement_scan import Found, survey_scan
from infra_gis.learn.pointpaveseg import blocks, losses, search
from infra_gis.learn.pointpaveseg.design import DESIGNS, PARTS, Design
from infra_gis.learn.pointpaveseg.network import PointPaveSeg
from infra_gis.learn.pointpaveseg.predictor import KEY, load_network
from infra_gis.learn.pointpaveseg.pyramid import build_pyramid
from infra_gis.pavement import paper, road_map
from infra_gis.synth.roads import Setting, make_road

SMALL = Design(16, 512, 8, 0.4)


def cloud(seed, count):
    random = np.random.default_rng(seed)
    return (random.random((count, 3)) ** (1 + seed % 3) * random.uniform(0.01, 1, 3)).astype(np.float32)


@pytest.mark.parametrize("seed", range(9))
def test_the_nearest_are_those_of_a_tree(seed):
    xyz, places = cloud(seed, [1, 5, 900][seed // 3]), cloud(seed + 1, 200) * 2 - 0.5
    expected = KDTree(xyz).query(places, list(range(1, min(8, len(xyz)) + 1)))[0]
    squares, found = search.nearest(xyz, places, 8)
    np.testing.assert_allclose(np.sqrt(squares), expected, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(xyz[found] - places[:, None], axis=2), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_farthest_points_are_those_of_the_plain_way(seed):
    xyz = cloud(seed, 700)
    xyz, chosen = xyz[np.argsort(search.curve_keys(xyz))], [0]
    while len(chosen) < 60:
        chosen.append(KDTree(xyz[chosen]).query(xyz)[0].argmax())
    assert search.farthest(xyz, 60).tolist() == sorted(chosen)


def test_the_colour_gradient_is_the_mean_distance_to_the_neighbours():
    xyz = np.argwhere(np.ones((5, 5, 1))).astype(np.float32)
    colour = np.where(np.arange(25)[:, None] == 12, np.float32([0.3, 0.4, 0]), 0)
    np.testing.assert_allclose(blocks.colour_gradient(xyz, colour)[[12, 11]], [0.5, 0.5 / 8])


def test_resampling_follows_the_formulas_and_favours_the_interval():
    gradient = np.linspace(0, 1, 10_001, dtype=np.float32)
    weights = blocks.sampling_weights(gradient, SMALL)
    within = 1 / (1 + np.exp(-15 * (0.9 - 0.75))) / (1 + np.exp(-15 * (0.99 - 0.9)))
    assert weights[9000] == pytest.approx(0.9 * (1 + 5 * within * 1.9), rel=1e-4)
    drawn = blocks.draw(weights, 500, np.random.default_rng(0))
    assert len(set(drawn)) == 500
    assert np.mean(drawn > 7500) == pytest.approx(weights[7500:].sum() / weights.sum(), abs=0.06)
    assert np.ptp(blocks.sampling_weights(gradient, replace(SMALL, without=("resampling",)))) == 0


def test_each_point_is_in_the_core_of_one_levelled_block(tmp_path):
    xy = np.random.default_rng(0).uniform(-0.7, 0.9, (20_000, 2))
    buckets = Buckets(tmp_path / "points")
    buckets.add(Points(np.column_stack([xy, 7 + xy @ (0.1, -0.05)]), colour=np.ones((20_000, 3), np.uint8)))
    cut = [blocks.read_block(buckets, at, SMALL) for at in blocks.corners(buckets.squares()[0], SMALL)]
    numbers = np.concatenate([block.numbers[block.core] for block in cut if block])
    assert sorted(numbers) == list(range(20_000))
    assert max(np.abs(block.channels[:, 2]).max() for block in cut if block) < 1e-4


def test_a_footway_does_not_tilt_the_road_of_a_block(tmp_path):
    xy, buckets = np.random.default_rng(0).uniform(-0.4, 0.7, (9000, 2)), Buckets(tmp_path / "points")
    buckets.add(Points(np.column_stack([xy, 0.12 * (xy[:, 0] > 0.2)]), colour=np.ones((9000, 3), np.uint8)))
    buckets.squares()
    block = blocks.read_block(buckets, np.zeros(2), SMALL, shapely.box(-1, -1, 0.2, 1))
    np.testing.assert_allclose(block.channels[:, 2], block.xyz[:, 2], atol=1e-4)


def test_the_losses_are_the_papers():
    logits = torch.randn(600, 3, generator=torch.Generator().manual_seed(0))
    labels, counts = torch.arange(600) % 3, torch.tensor([4096, 256, 16])
    weights, true = losses.class_weights(counts.float()), functional.one_hot(labels)
    entropy, chances = functional.cross_entropy(logits, labels, reduction="none"), logits.softmax(1)
    shared = (chances * true).sum(0)
    iou = (shared + 10) / (chances.sum(0) + 200 - shared + 10)
    weighted = (weights[labels] * entropy).mean()
    expected = {
        "ce": entropy.mean(),
        "weighted": weighted,
        "focal": (weights[labels] * (1 - chances[true > 0]) ** 2 * entropy).mean(),
        "ldam": functional.cross_entropy(logits - true * torch.tensor([0.125, 0.25, 0.5]), labels),
        "iou": (weighted + (weights * (1 - iou)).mean()) / 2,
    }
    logits, labels = torch.cat([logits, logits]), torch.cat([labels, labels * 0 + 255])
    for name, value in expected.items():
        assert losses.point_loss(logits, labels, name=name, counts=counts) == pytest.approx(
            float(value), rel=1e-5
        )


def test_each_switch_changes_the_network_and_all_of_it_learns():
    drawn, sizes = [np.random.default_rng(seed).random((512, 7), np.float32) / 9 for seed in range(2)], []
    for count in range(6):
        design = replace(SMALL, without=PARTS[:count])
        network = PointPaveSeg(design)
        logits = network(build_pyramid(drawn, design))
        logits.square().sum().backward()
        assert logits.shape == (1024, 3)
        assert all(part.grad is not None for part in network.parameters())
        sizes.append(sum(part.numel() for part in network.parameters()))
    assert len(set(sizes)) == 6
    assert not build_pyramid(drawn, replace(SMALL, without=PARTS)).channels[:, 6].any()


def test_the_papers_preset_has_about_its_weights():
    assert sum(part.numel() for part in PointPaveSeg(DESIGNS["paper"]).parameters()) == pytest.approx(
        3.88e6, rel=0.05
    )


def test_post_processing_mends_a_broken_crack_and_measures_a_pothole(tmp_path):
    kinds = {
        "distresses": ("transverse", "pothole"),
        "clutter": (),
        "every": True,
        "wear": 0,
        "sides": "none",
    }
    road = make_road(4, Setting(length=3, width=2.5, spacing=0.005, noise=0.0005, **kinds))
    points, labels = road.scan().read(), np.concatenate([sweep.labels for sweep in road.sweeps()])
    xyz, random = points.xyz, np.random.default_rng(0)
    cracked = xyz[(labels == 1) & (road.layout.to_road(*xyz.T[:2])[1] % 0.5 > 0.04)]
    holed = xyz[((labels == 2) & (random.random(len(xyz)) < 0.8)) | (random.random(len(xyz)) < 2e-4)]

    def find(buckets, seen):
        found = paper.measure_marked_cracks(paper.Marked(cracked, np.arange(len(cracked))), seen)
        found += paper.measure_marked_potholes(paper.Marked(holed, np.arange(len(holed))), seen, buckets.read)
        return Found("paper", found, [], road_map.coverage(seen), {})

    crack, pothole = survey_scan(Scan.from_points(points), tmp_path, find=find).survey.distresses
    true = {one.kind: one for one in road.distresses}
    assert crack.length_m == pytest.approx(true["crack"].length_m, rel=0.06)
    assert crack.width_m == pytest.approx(true["crack"].width_m, rel=0.15)
    assert pothole.depth_m == pytest.approx(true["pothole"].depth_m, rel=0.1)
    assert pothole.volume_m3 == pytest.approx(true["pothole"].volume_m3, rel=0.1)


def write_patch(path, seed, *, colour=True):
    """A square metre with a dark pothole 0.3 m across and 40 mm deep, and no crack."""
    random = np.random.default_rng(seed)
    xy = np.argwhere(np.ones((96, 96))) / 100 + random.uniform(0.002, 0.008, (96**2, 2))
    inside = np.hypot(*(xy - random.uniform(0.4, 0.6, 2)).T) < 0.15
    grey = (np.where(inside, 60, 120) + random.normal(0, 6, len(xy))).astype(np.uint8)
    xyz = np.column_stack([xy, random.normal(0, 0.0005, len(xy)) - 0.04 * inside])
    points = Points(xyz, colour=np.tile(grey[:, None], 3) if colour else None)
    write_laz(path, Frame(), [(points, {"label": 2 * inside.astype(np.uint8)})])
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pointpaveseg")
    clouds = [write_patch(folder / f"{seed}.laz", seed) for seed in range(4)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(DESIGNS, "default", SMALL)
        yield train_pavement(clouds[:3], folder / "model", steps=70), clouds[3]


def test_a_trained_model_finds_and_measures_an_unseen_pothole(trained, tmp_path):
    model, unseen = trained
    assert sorted(path.name for path in model.parent.iterdir()) == ["pavement.md", "pavement.safetensors"]
    assert "2.laz" in model.with_suffix(".md").read_text()
    survey = assess_pavement(unseen, tmp_path, method="paper", model=model).survey
    (pothole,) = survey.distresses
    assert (survey.method, pothole.kind) == ("paper", "pothole")
    assert (pothole.depth_m, pothole.area_m2) == pytest.approx((0.04, np.pi * 0.15**2), rel=0.15)
    assert "crack" not in survey.looked_for
    assert (
        np.mean(read_dimension(tmp_path / "labelled.laz", "label") == read_dimension(unseen, "label")) > 0.98
    )


@pytest.mark.parametrize("method", ["default", "paper"])
def test_evaluate_scores_either_method(trained, tmp_path, method):
    model, unseen = trained
    scores = evaluate_pavement(
        unseen, tmp_path, method=method, model=model if method == "paper" else None
    ).summary()
    assert scores["miou"] > 0.9
    assert scores["classes"]["pothole"]["points"] == np.count_nonzero(read_dimension(unseen, "label"))
    assert (tmp_path / "summary.csv").read_text().count("\n") == 5


def test_only_a_model_of_ours_is_loaded(trained, tmp_path):
    weights = load_network(trained[0]).state_dict()
    torch.save(weights, tmp_path / "model.pt")
    save_file({"a": torch.zeros(1)}, tmp_path / "other.safetensors")
    save_file({}, tmp_path / "wide.safetensors", {KEY: json.dumps(asdict(replace(SMALL, width=10**6)))})
    for path in tmp_path.iterdir():
        with pytest.raises(InfraGisError, match="no PointPaveSeg model"):
            load_network(path)


def test_what_cannot_work_is_refused_and_writes_nothing(trained, tmp_path):
    (model, unseen), out = trained, tmp_path / "out"
    grey = write_patch(tmp_path / "grey.laz", 9, colour=False)
    for message, call in {
        "no shipped weights": lambda: assess_pavement(unseen, out, method="paper"),
        "add --method paper": lambda: assess_pavement(unseen, out, model=model),
        "grey.laz: it has no colours": lambda: assess_pavement(grey, out, method="paper", model=model),
        "no colours": lambda: train_pavement([grey, unseen], out),
        "a second cloud": lambda: train_pavement(unseen, out),
        "'edge' is none of": lambda: train_pavement(unseen, out, without="edge"),
        "--loss": lambda: train_pavement(unseen, out, loss="dice"),
    }.items():
        with pytest.raises(InfraGisError, match=message):
            call()
        assert not out.exists()
