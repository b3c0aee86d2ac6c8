"""The change job on generated pairs: accuracy beside the paper's method and M3C2, false alarms, and speed.

    python benchmarks/change.py accuracy --count 20 --peers 6
    python benchmarks/change.py unchanged --count 20
    python benchmarks/change.py speed --points 1500000 50000000

Seeds from 3,000,100 were not used to develop the method. `accuracy` with peers needs `pip install py4dgeo`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import shapely

from infra_gis import InfraGisError, Placement, Scan, Setting, generate_scans
from infra_gis.change.paper import THRESHOLDS, score_anomalies
from infra_gis.geometry.rigid import move
from infra_gis.geometry.voxels import voxelise
from infra_gis.jobs.change_default import run_default
from infra_gis.jobs.epochs import open_epochs
from infra_gis.learn.change_scores import score_change
from infra_gis.synth.scans import make_pair

STRUCTURES = ("arch", "tunnel")
SIZES = {
    "hinge": ("rotation_deg", "width_m"),
    "crack": ("length_m", "width_m"),
    "spalling": ("area_m2", "depth_m", "volume_m3"),
    "bulge": ("area_m2", "depth_m", "volume_m3"),
    "wet_spot": ("area_m2",),
}


def default(pair):
    """The survey, and the flagged points in the later epoch's own frame."""
    epochs = open_epochs(Scan.from_points(pair.before), Scan.from_points(pair.after), Placement())
    with tempfile.TemporaryDirectory() as scratch:
        outcome = run_default(epochs, Path(scratch), None, True)
        flagged = np.vstack([points.xyz[values["defect_id"] > 0] for points, values in outcome.chunks()])
    return outcome.survey, move(np.linalg.inv(outcome.matrix), flagged)


def paper(pair):
    found = score_anomalies(pair.before, pair.after)
    return {f"paper > {least}": found.xyz[found.scores > least] for least in THRESHOLDS}


def m3c2(pair):
    """It is given the true registration, and flags what exceeds its level of detection, or also 5 mm."""
    import py4dgeo

    py4dgeo.set_py4dgeo_logfile(os.devnull)
    after = move(pair.to_before, pair.after.xyz)
    core = voxelise(after, 0.04)[1]
    epochs = py4dgeo.Epoch(pair.before.xyz), py4dgeo.Epoch(after)
    distance, error = py4dgeo.M3C2(
        epochs=epochs, corepoints=after[core], normal_radii=(0.1,), cyl_radius=0.04, max_distance=0.25
    ).run()
    limits = {"M3C2": error["lodetection"], "M3C2 > 5 mm": np.maximum(error["lodetection"], 0.005)}
    return {name: pair.after.xyz[core[np.abs(distance) > limit]] for name, limit in limits.items()}


def size_errors(survey, defect):
    """Relative errors of the nearest distress of the same kind. A hinge may be reported as a crack."""

    def gap(distress):
        places = shapely.get_coordinates(distress.geometry, include_z=True)
        places = places if distress.area_m2 is None else places.mean(0, keepdims=True)
        return np.linalg.norm(places - defect.centre, axis=1).min()

    alike = [d for d in survey.distresses if ("hinge" if d.rotation_deg else d.kind) == defect.kind]
    if not alike or gap(found := min(alike, key=gap)) > 0.3:
        return {}
    sizes = {name: (getattr(found, name), getattr(defect, name)) for name in SIZES[defect.kind]}
    return {f"{defect.kind} {name}": got / true - 1 for name, (got, true) in sizes.items() if got and true}


def accuracy(options):
    scores, recalls, errors = defaultdict(list), defaultdict(list), defaultdict(list)
    for number in range(options.count):
        structure, compared = STRUCTURES[number % 2], number < options.peers
        # The paper's scans were cleared of obstacles by hand, so the pairs that it runs on have none.
        pair = make_pair(options.seed + number, Setting(structure=structure, obstacles=not compared))
        start = time.process_time()
        try:
            survey, flagged = default(pair)
        except InfraGisError as error:
            print(options.seed + number, structure, error, flush=True)
            scores[structure].append(0.0)
            continue
        seconds = [time.process_time() - start]
        score = score_change(pair.after.xyz, pair.labels, flagged)
        scores[structure].append(score.f1)
        for label, defect in enumerate(pair.defects, 1):
            slight = defect.kind == "hinge" and abs(defect.rotation_deg) < 0.3
            if label in score.recalls:
                recalls[defect.kind + " under 0.3 degrees" * slight].append(score.recalls[label])
            for name, error in size_errors(survey, defect).items():
                errors[name].append(error)
        if compared:
            scores["default beside the peers"].append(score.f1)
            for peer in (paper, m3c2):
                start = time.process_time()
                flags = peer(pair)
                seconds.append(time.process_time() - start)
                for name, flagged in flags.items():
                    scores[name].append(score_change(pair.after.xyz, pair.labels, flagged).f1)
        print(options.seed + number, structure, f"F1 {score.f1:.3f}, CPU s", np.round(seconds, 1), flush=True)
    for name, values in scores.items():
        print(f"{name}: F1 {np.mean(values):.3f}, least {min(values):.3f}, {len(values)} pairs")
    for name, values in recalls.items():
        print(f"{name}: recall {np.mean(values):.2f} over {len(values)}")
    for name, values in errors.items():
        low, middle, high = np.percentile(values, [5, 50, 95])
        print(f"{name}: median {middle:+.0%}, nine in ten from {low:+.0%} to {high:+.0%}, of {len(values)}")


def unchanged(options):
    alarms = 0
    for number in range(options.count):
        setting = Setting(structure=options.structures[number % len(options.structures)], unchanged=True)
        found = default(make_pair(options.seed + number, setting))[0].distresses
        alarms += bool(found)
        print(
            options.seed + number,
            setting.structure,
            [(d.kind, round(d.confidence, 2)) for d in found],
            flush=True,
        )
    print(f"{alarms} of {options.count} unchanged pairs gave a distress")


def timed(*arguments):
    """Wall seconds, CPU seconds and peak gigabytes of one command."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "infra_gis", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def speed(options):
    for points in options.points:
        with tempfile.TemporaryDirectory() as folder:
            setting = Setting(points=points, structure="tunnel" if points > 2e6 else "arch")
            [pair] = generate_scans(folder, setting, seed=options.seed, crs="EPSG:25832")
            command = "change", pair / "before.laz", pair / "after.laz", "-o", pair / "out", "--overwrite"
            wall, cpu, memory = min(timed(*command) for _ in range(3 if points < 2e6 else 1))
            print(f"{points:,} points: {wall:.1f} s, {cpu:.1f} s of CPU, {memory:.2f} GB", flush=True)
        if points < 2e6:
            pair, start = make_pair(options.seed, setting), time.perf_counter()
            default(pair)
            start = time.perf_counter()
            default(pair)
            ours = time.perf_counter() - start
            paper(pair)
            theirs = time.perf_counter() - start - ours
            print(f"analysis {ours:.1f} s, the paper's method {theirs:.1f} s: {theirs / ours:.1f} times")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "unchanged", "speed"])
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--peers", type=int, default=0, help="pairs on which the other methods run too")
    parser.add_argument("--seed", type=int, default=3_000_100)
    parser.add_argument("--structures", nargs="+", default=STRUCTURES)
    parser.add_argument("--points", type=int, nargs="+", default=[1_500_000])
    options = parser.parse_args()
    {"accuracy": accuracy, "unchanged": unchanged, "speed": speed}[options.what](options)


if __name__ == "__main__":
    main()
