"""The default segmentation against PointPaveSeg, on the same unseen clouds in one run.

    python benchmarks/paper_pavement.py train FOLDER
    python benchmarks/paper_pavement.py compare MODEL [--fan DATA] [--seed 7000 --count 4]
    python benchmarks/paper_pavement.py refit DATA

The network is trained on seeds 0 to 99, and the default was tuned on seeds under 1000. DATA is
fan_stereo_potholes: `refit` trains on two of its potholes and scores on the third.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from infra_gis import Frame, Points, Scan, train_pavement, write_laz
from infra_gis.io.labelled_clouds import LabelledCloud, read_labelled
from infra_gis.jobs.evaluate_pavement import compare_labels
from infra_gis.jobs.pavement import crack_model
from infra_gis.jobs.pavement_paper import paper_finder
from infra_gis.jobs.pavement_scan import find_by_default, survey_scan
from infra_gis.learn.point_scores import point_scores
from infra_gis.synth.roads import CLUTTER, DISTRESSES, Setting, make_road

WORN = Setting(length=8, width=3.6, wear=5, sides="none", intensity=False)

KINDS = {
    "laser street": replace(WORN, intensity=True, sides=None),
    "colour only": WORN,
    "noisy": replace(WORN, noise=0.003),
    "sparse": replace(WORN, spacing=0.006),
}


def training_setting(seed):
    """Short and much worn, as the paper's sections are."""
    random = np.random.default_rng(seed)
    kinds = [kind for kind in DISTRESSES if kind == "pothole" or random.random() < 0.55]
    return Setting(
        length=4,
        width=3,
        spacing=random.choice([0.003, 0.004, 0.004, 0.005, 0.006]),
        noise=random.uniform(0.0005, 0.003),
        distresses=tuple(kinds),
        clutter=tuple(kind for kind in CLUTTER if kind != "car"),
        wear=10,
        sides=None if seed % 6 == 0 else "none",
    )


def train(options, scratch):
    for seed in range(100):
        sweeps = make_road(seed, training_setting(seed)).sweeps()
        write_laz(
            scratch / f"{seed:03}.las", Frame(), ((one.points, {"label": one.labels}) for one in sweeps)
        )
    print(train_pavement(scratch, options.path).with_suffix(".md").read_text())


def generated(seed, setting):
    road = make_road(seed, setting)
    sweeps = list(road.sweeps())
    scan = Scan.from_points(Points.join([sweep.points for sweep in sweeps]))
    return LabelledCloud(scan, np.concatenate([sweep.labels for sweep in sweeps]), "label"), road


def finders(model):
    return {
        "default": partial(find_by_default, model=crack_model(None)),
        "paper": paper_finder("paper", model),
    }


def clocks():
    return np.array([time.process_time(), time.perf_counter()])


def run(cloud, find, scratch):
    """The confusion, the survey, and the CPU and wall seconds of the method itself and of the whole."""
    spent = []

    def timed(*arguments):
        start = clocks()
        found = find(*arguments)
        spent.extend(clocks() - start)
        return found

    start = clocks()
    scanned = survey_scan(cloud.scan, scratch, find=timed)
    return compare_labels(cloud, scanned), scanned.survey, [*spent, *clocks() - start]


def measured(road, survey):
    """Metres of crack and the true ones, potholes missed and false, and the errors of the others' depths."""
    found = [one for one in survey.distresses if one.kind == "pothole"]
    true = [one for one in road.distresses if one.kind == "pothole"]
    matches = [[one for one in found if one.geometry.intersects(hole.geometry)] for hole in true]
    errors = [
        max(one.depth_m for one in own) / hole.depth_m - 1
        for hole, own in zip(true, matches, strict=True)
        if own
    ]
    lengths = (
        sum(one.length_m for one in cracks if one.kind == "crack")
        for cracks in (survey.distresses, road.cracks)
    )
    return *lengths, len(true) - len(errors), len(found) - len(errors), errors


def print_scores(kind, name, confusions):
    scores = point_scores(np.sum(confusions, 0))
    classes = (
        f"{label} IoU {own['iou']:.3f} F1 {own['f1']:.3f}"
        for label, own in scores["classes"].items()
        if own["points"]
    )
    print(
        f"{kind}, {name}: mIoU {scores['miou']:.3f}, accuracy {scores['accuracy']:.4f}",
        *classes,
        sep="; ",
        flush=True,
    )


def score_real(files, methods, scratch):
    clouds = [read_labelled(file) for file in files]
    for name, find in methods.items():
        confusions = [run(cloud, find, scratch)[0] for cloud in clouds]
        print_scores(f"{len(clouds)} real clouds", name, confusions)
        print(f"  {np.sum(confusions, 0)[:, 1].sum():,} points taken for crack, which the set does not label")


def compare(options, scratch):
    methods, seeds = finders(options.path), iter(range(options.seed, options.seed + 10_000))
    confusions, seconds, sizes = defaultdict(list), defaultdict(list), defaultdict(list)
    for find in methods.values():  # Loading and compiling are not timed.
        run(generated(3, replace(WORN, length=2, width=2.5, every=True))[0], find, scratch)
    for kind, setting in KINDS.items():
        for _ in range(options.count):
            cloud, road = generated(next(seeds), setting)
            for name, find in methods.items():
                confusion, survey, spent = run(cloud, find, scratch)
                confusions[name].append(confusion)
                seconds[name].append(spent)
                sizes[name].append(measured(road, survey))
        for name in methods:
            print_scores(kind, name, confusions[name][-options.count :])
    for name in methods:
        print_scores("all", name, confusions[name])
        found, true, missed, false, errors = zip(*sizes[name], strict=True)
        errors, lengths = np.concatenate(errors), np.abs(np.subtract(found, true)).sum() / sum(true)
        print(
            f"  crack length off by {lengths:.1%};",
            f"{len(errors)} potholes found, {sum(missed)} missed, {sum(false)} false",
        )
        print(f"  pothole depth off by {np.abs(errors).mean():.1%}, with a bias of {errors.mean():+.1%}")
    print(f"{np.sum(confusions['paper']) / 1e6:.1f} M points")
    titles = [
        f"{part}, {clock}"
        for part in ("the method", "with reading and the road map")
        for clock in ("CPU", "wall")
    ]
    for title, default, paper in zip(titles, *(np.sum(seconds[name], 0) for name in methods), strict=True):
        print(f"{title}: default {default:.1f} s, paper {paper:.1f} s: {paper / default:.1f} times")
    if options.fan:
        score_real(sorted(options.fan.glob("*.laz")), methods, scratch)


def refit(options, scratch):
    clouds = json.loads((options.path / "SOURCE.json").read_text())["clouds"]
    trained, tested = (
        [
            options.path / cloud["file"]
            for cloud in clouds
            if (cloud["physical_pothole"] == options.pothole) == held
        ]
        for held in (False, True)
    )
    score_real(tested, finders(train_pavement(trained, scratch / "model", steps=300)), scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["train", "compare", "refit"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--fan", type=Path)
    parser.add_argument("--seed", type=int, default=7000)
    parser.add_argument("--count", type=int, default=4, help="roads of each kind")
    parser.add_argument("--pothole", default="B", help="the one that `refit` scores on")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"train": train, "compare": compare, "refit": refit}[arguments.what](arguments, Path(folder))
