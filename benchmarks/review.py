"""Matching of decisions and of distresses between surveys, on generated pairs, and the time for 100 assets.

python benchmarks/review.py history|decisions|rescans [--seed N] [--count N] [--keep FOLDER]
python benchmarks/review.py speed [--count N]
"""

from __future__ import annotations

import argparse
import datetime
import tempfile
import time
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyproj
import shapely
from shapely import affinity
from shapely.ops import substring

from infra_gis.condition.history import Look
from infra_gis.condition.targets import Candidates
from infra_gis.io.geopackage import write_survey
from infra_gis.jobs.pavement import assess_pavement
from infra_gis.jobs.project_findings import (
    Review,
    Visit,
    open_review,
    publish_findings,
    settle,
    write_findings,
)
from infra_gis.jobs.project_findings_history import follow
from infra_gis.model.frame import Frame
from infra_gis.model.review import REJECT, Decision
from infra_gis.model.survey import GONE, GROWN, NEW, UNCHANGED, UNDETERMINED, Coverage, Distress, Survey
from infra_gis.synth.roads import Setting, make_road

FRAME = Frame(pyproj.CRS(25832), origin=(500_000.0, 5_400_000.0, 0.0))
DATES = datetime.date(2024, 5, 1), datetime.date(2025, 5, 1)
ROAD, PIXEL_M = shapely.box(0, 0, 80, 7), 0.002
FATES = {UNCHANGED: 0.5, GROWN: 0.2, NEW: 0.15, GONE: 0.15}
CASES = ((0.05, 60), (0.5, 60), (0.5, 200), (0.5, 5), (2.0, 60), (2.0, 5), (10.0, 60))
"""The error of each survey's position in metres, and the number of distresses on the road."""


def shape_of(dice: np.random.Generator) -> shapely.Geometry:
    """A pothole, or a crack that wanders along the road, across it or anywhere."""
    while True:
        start = dice.uniform(*np.reshape(ROAD.bounds, (2, 2)))
        if dice.random() < 0.25:
            blob = affinity.scale(
                shapely.Point(start).buffer(dice.uniform(0.1, 0.5)), 1, dice.uniform(0.5, 1)
            )
            shape = affinity.rotate(blob, dice.uniform(0, 180))
        else:
            heading = dice.choice([0, np.pi / 2, dice.uniform(0, np.pi)])
            turns = heading + dice.normal(0, 0.3, dice.integers(6, 50))
            shape = shapely.LineString(start + 0.1 * np.c_[np.cos(turns), np.sin(turns)].cumsum(0))
        if ROAD.contains(shape):
            return shape


def measured(dice: np.random.Generator, shape: shapely.Geometry, width: float, name: str) -> list[Distress]:
    """What a survey makes of it: a noisy outline, or a crack that loses its tips and may fall into two."""
    shape = shapely.transform(shape, lambda xy: xy + dice.normal(0, 0.002, xy.shape) * (not shape.area))
    if shape.area:
        outline = shape.buffer(dice.normal(0, PIXEL_M))
        return [Distress("pothole", outline, area_m2=outline.area, note=name)]
    cuts = [dice.uniform(0, 0.03), *[dice.uniform(0.3, 0.7)] * (dice.random() < 0.25), dice.uniform(0.97, 1)]
    pieces = [substring(shape, a, b - 0.01, normalized=True) for a, b in pairwise(cuts)]
    return [
        Distress(
            "crack",
            one,
            length_m=one.length,
            width_m=width + dice.normal(0, 0.0004),
            width_error_m=0.0004,
            note=name,
        )
        for one in pieces
    ]


def generated_pair(seed: int, error: float, count: int) -> list[Survey]:
    """Two surveys, each shifted by up to its error, turned by 0.05 degrees and bent. A note is the truth."""
    dice, found = np.random.default_rng(seed), (list[Distress](), list[Distress]())
    for fate in dice.choice(list(FATES), count, p=list(FATES.values())).tolist():
        after, width = shape_of(dice), dice.uniform(0.004, 0.015)
        before, wider = after, 0.0
        if fate == GROWN and after.area:
            before = affinity.scale(after, *[dice.uniform(0.6, 0.8)] * 2)
        elif fate == GROWN and dice.random() < 0.7:
            before = substring(after, 0, dice.uniform(0.4, 0.7), normalized=True)
        elif fate == GROWN:
            wider = width * dice.uniform(0.5, 1)
        found[0].extend(measured(dice, before, width, fate) if fate != NEW else [])
        found[1].extend(measured(dice, after, width + wider, fate) if fate != GONE else [])
    surveys = []
    for distresses in found:
        angle, turn, phase = (
            dice.uniform(0, 2 * np.pi),
            dice.normal(0, np.radians(0.05)),
            dice.uniform(0, 7, 2),
        )
        shift = 0.8 * error * np.sqrt(dice.random()) * np.array([np.cos(angle), np.sin(angle)])

        def misplace(
            xy: np.ndarray, shift: np.ndarray = shift, turn: float = turn, phase: np.ndarray = phase
        ) -> np.ndarray:
            bend = min(0.1 * error, 0.2) * np.sin(xy[:, :1] / 20 + phase)
            return xy + shift + bend + min(1, 2 * error) * turn * (xy - (40, 3.5))[:, ::-1] * (-1, 1)

        moved = [replace(one, geometry=shapely.transform(one.geometry, misplace)) for one in distresses]
        seen = Coverage(shapely.transform(ROAD.segmentize(2), misplace))
        facts = {"pixel_size_m": PIXEL_M, "position_error_m": error}
        surveys.append(Survey(FRAME, "default", moved, [seen], ("crack", "pothole"), facts=facts))
    return surveys


def score_history(seeds: range, error: float, count: int) -> Counter[tuple[str, str]]:
    """By truth and verdict: every later distress, and every earlier one that is or is called gone."""
    tally: Counter[tuple[str, str]] = Counter()
    for seed in seeds:
        pair = generated_pair(seed, error, count)
        looks = [Look(one, date, "imagery") for one, date in zip(pair, DATES, strict=True)]
        earlier, later = follow(looks).distresses
        for one in (*later, *(one for one in earlier if GONE in (one.note, one.trend))):
            tally[str(one.note), one.trend or UNDETERMINED] += 1
    return tally


def score_decisions(seeds: range, moved_m: float) -> Counter[str]:
    """Each distress is rejected, and the survey run again: it moves, may split, and one in five is lost.

    A third of the cracks have a twin 5 to 30 cm beside them.
    """
    tally: Counter[str] = Counter()
    for seed in seeds:
        dice = np.random.default_rng(seed)
        shapes = [shape_of(dice) for _ in range(60)]
        for shape in [one for one in shapes if not one.area and dice.random() < 1 / 3]:
            (dx, dy), *_ = np.diff(shapely.get_coordinates(shape)[[0, -1]], axis=0)
            shapes.append(
                affinity.translate(shape, *np.array([-dy, dx]) / np.hypot(dx, dy) * dice.uniform(0.05, 0.3))
            )
        first = Candidates([Distress("pothole" if one.area else "crack", one) for one in shapes])
        kept, angles = dice.random(len(shapes)) > 0.2, dice.uniform(0, 2 * np.pi, len(shapes))
        again = [
            piece
            for index in dice.permutation(np.flatnonzero(kept))
            for step in [dice.uniform(0, moved_m) * np.array([np.cos(angles[index]), np.sin(angles[index])])]
            for piece in measured(dice, affinity.translate(shapes[index], *step), 0.01, str(index))
        ]
        second = Candidates(again)
        for index, one in enumerate(first.distresses):
            decision = Decision("", 0, "", REJECT, "", None, FRAME, one, index, target=first.target(index))
            found = set(second.find(decision).found)
            meant = {at for at, piece in enumerate(again) if piece.note == str(index)}
            verdict = (
                "wrong"
                if found - meant
                else "right"
                if found == meant
                else "in part"
                if found
                else "reported"
            )
            tally[verdict if meant or found else "lost and reported"] += 1
    return tally


def rescans(seed: int, folder: Path) -> list[Visit]:
    """One unchanged road, scanned twice with other points and 0.4 m apart, and assessed by `pavement`."""
    visits = []
    for date, spacing, shift in zip(DATES, (0.005, 0.0055), (0.0, 0.3), strict=True):
        scan = make_road(seed, Setting(length=16, width=4, spacing=spacing, wear=2)).scan()
        frame = replace(FRAME, origin=(FRAME.origin[0] + shift, FRAME.origin[1] - shift, 0.0))
        if not (path := folder / f"{seed}-{date}" / "distress.gpkg").exists():
            assess_pavement(replace(scan, frame=frame), path.parent, date=date)
        visits.append(Visit(date, "road", path))
    return visits


def score_rescans(seeds: range, folder: Path) -> None:
    tally, changes = Counter[str | None](), []
    for seed in seeds:
        findings = settle("road", rescans(seed, folder), Review())
        tally.update(
            one.trend for one in (*findings.surveys[1].distresses, *(own for _, own in findings.gone))
        )
        changes.append(findings.pci_history[-1]["change"])
    print(dict(tally), "change of the PCI:", changes)


def speed(count: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, visits = Path(name), []
        for survey, date in zip(generated_pair(1, 0.5, 60), DATES, strict=True):
            write_survey(path := folder / f"{date}.gpkg", survey)
            visits.append(Visit(date, "imagery", path))
        (folder / "new").mkdir()
        for run in ("first", "second"):
            times = [(time.perf_counter(), time.process_time())]
            review = open_review(folder, FRAME.crs)
            times.append((time.perf_counter(), time.process_time()))
            findings = [settle(f"asset {number}", visits, review) for number in range(count)]
            times.append((time.perf_counter(), time.process_time()))
            write_findings(folder / "new", FRAME.crs, findings, {})
            publish_findings(folder / "new/distress.gpkg", folder)
            times.append((time.perf_counter(), time.process_time()))
            steps = zip(("open", "settle", "write"), np.diff(times, axis=0), strict=True)
            print(run, ", ".join(f"{step} {wall:.2f} s ({cpu:.2f} s of CPU)" for step, (wall, cpu) in steps))
        print(
            count,
            "assets,",
            sum(len(survey.distresses) for one in findings for survey in one.surveys),
            "distresses",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("history", "decisions", "rescans", "speed"))
    parser.add_argument("--seed", type=int, default=7000)
    parser.add_argument("--count", type=int)
    parser.add_argument("--keep", type=Path, help="keep the assessed scans here, and use them again")
    given = parser.parse_args()
    seeds = range(given.seed, given.seed + (given.count or 20))
    if given.what == "speed":
        speed(given.count or 100)
    if given.what == "rescans":
        with tempfile.TemporaryDirectory() as name:
            score_rescans(seeds, given.keep or Path(name))
    for moved_m in (0.01, 0.03, 0.1) if given.what == "decisions" else ():
        print(f"moved by up to {moved_m} m:", dict(sorted(score_decisions(seeds, moved_m).items())))
    for error, count in CASES if given.what == "history" else ():
        tally = score_history(
            seeds if count > 10 else range(seeds.start, seeds.start + 5 * len(seeds)), error, count
        )
        wrong = {
            f"{truth} as {said}": n for (truth, said), n in tally.items() if said not in (truth, UNDETERMINED)
        }
        total, right = tally.total(), sum(tally[fate, fate] for fate in FATES)
        shares = f"right {right / total:.1%}, wrong {sum(wrong.values()) / total:.1%}"
        print(f"error {error} m, {count} on the road: {total} judged, {shares}", wrong)


if __name__ == "__main__":
    main()
