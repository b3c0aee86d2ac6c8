"""Measure `attach` and `as-built` on generated bridges with known answers.

python benchmarks/condition.py attach|as-built [--seed N] [--count N]
python benchmarks/condition.py speed [--points N]
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from bridge_checks import PARAMETERS, curve
from condition_scenes import FOOT, UTM, crack, on_the_map, own_ifc, scan_of, slab_of, survey_of

from infra_gis import Points, attach_defects, compare_as_built, write_laz
from infra_gis.geometry.rigid import move, rigid_matrix
from infra_gis.geometry.templates import build_shape
from infra_gis.model.survey import Distress

TEMPLATES = ("t", "tapered_t", "bulb_t", "i_girder_deck", "box", "u_girder_deck", "steel_girder_deck")
CASES = ("as drawn", "misplaced", "deeper", "misplaced and deeper", "sag", "bulge")
TRUTH_STEP = FOOT / 30


def bridge(folder, random, template, length):
    road, ends = curve(random.choice([-1, 1]) * random.uniform(150, 2000), UTM), (10, 10 + length)
    outline = build_shape(template, PARAMETERS[template]).outline
    return own_ifc(folder / "bridge.ifc", template, road, *ends), road, ends, outline


def defects(random, road, ends, outline, count):
    """Cracks and spalls on the deck, cracks under the girders, and the deck's states on a fine raster."""
    left, bottom, right, _ = outline.bounds
    raster = np.zeros((int((ends[1] - ends[0]) / TRUTH_STEP), int((right - left) / TRUTH_STEP)), np.uint8)
    soffit = shapely.get_parts(outline.boundary & shapely.box(left, bottom - 1, right, bottom + 0.001))[0]
    made, truth = [], []
    for _ in range(count):
        centre = random.uniform((ends[0] + 2, left + 1.5), (ends[1] - 2, right - 1.5))
        kind, (width, state) = random.integers(3), ((0.1, 1), (0.6, 2), (2.0, 3))[random.integers(3)]
        ways = random.uniform(-1, 1, 2) * np.linspace(-1, 1, 2000)[:, None]
        if kind == 0:
            xy = on_the_map(road, np.c_[centre + ways, np.zeros(2000)])[:, :2]
            made.append(crack(xy[np.linspace(0, 1999, 9).astype(int)], width))
            for row, column in np.unique((centre + ways - (ends[0], left)) // FOOT, axis=0).astype(int) * 30:
                square = raster[row : row + 30, column : column + 30]
                np.maximum(square, state, out=square)
        elif kind == 1:
            half, state = random.uniform(0.2, 0.6, 2), 3
            corners = np.c_[centre + half * [(-1, -1), (1, -1), (1, 1), (-1, 1)], np.zeros(4)]
            shape = shapely.Polygon(on_the_map(road, corners)[:, :2])
            made.append(Distress("spalling", shape, length_m=2 * half.max(), area_m2=shape.area))
            low, high = np.rint((centre + np.array([-half, half]) - (ends[0], left)) / TRUTH_STEP).astype(int)
            raster[low[0] : high[0], low[1] : high[1]] = 3
        else:
            centre[1] = soffit.centroid.x
            line = np.c_[centre[0] + np.linspace(-0.5, 0.5, 5), np.full((5, 2), (centre[1], bottom))]
            made.append(crack(on_the_map(road, line + np.array([0, 0, random.normal(0, 0.02)])), width))
        truth.append(("Girder" if kind == 2 else "Deck", *centre, state))
    return made, truth, [(raster == state).sum() / 900 for state in (2, 3)], raster.size / 900


def attach(folder, random, seed):
    template = TEMPLATES[seed % (len(TEMPLATES) - 1)]
    model, road, ends, outline = bridge(folder, random, template, random.uniform(20, 60))
    made, truth, states, total = defects(random, road, ends, outline, 60)
    survey = survey_of(made, [(-200, -200), (200, -200), (200, 200), (-200, 200)], UTM)
    result = attach_defects(
        model, survey, folder / "out", elements={"Deck": 12, "Girder": 110}, overwrite=True
    )
    pairs, deck = list(zip(result.surveys[0].distresses, truth, strict=True)), result.states[0]
    return {
        "defects": len(pairs),
        "wrong element": sum(not (found.element or "").startswith(name) for found, (name, *_) in pairs),
        "wrong state": sum(found.condition_state != state for found, (*_, state) in pairs),
        "worst place mm": 1000
        * max(np.hypot(found.station_m - s, found.offset_m - o) for found, (_, s, o, _) in pairs),
        "worst state 2 ft2": abs(deck.state_2 - states[0]),
        "worst state 3 ft2": abs(deck.state_3 - states[1]),
        "true state 2 ft2": states[0],
        "true state 3 ft2": states[1],
        "worst total %": 100 * abs(deck.total / total - 1),
    }


def furnished(random, points, normals, ends, outline):
    """With surfacing, parapets, a duct, a pier, a scaffold's shadow and stray points."""
    left, bottom, right, _ = outline.bounds
    top = (normals[:, 1] > 0.9) & (points[:, 2] > -0.2)
    points[top, 2] += random.uniform(0.05, 0.12)
    shadow = (abs(points[:, 0] - ends[0] - 2) < 1) & (points[:, 1] > 0)
    parts = [points[~shadow & ~(top & (abs(points[:, 1]) > right - 0.4))]]
    for side in (left, right - 0.4):
        wall = slab_of((ends[0], side, 0), (ends[1], side + 0.4, 1), density=300)
        parts.append(wall[wall[:, 2] > 0])
    angles = random.uniform(0, 2 * np.pi, 6000)
    parts.append(
        np.c_[random.uniform(*ends, 6000), right - 0.6 + 0.1 * np.cos(angles), 0.1 * np.sin(angles) - 0.65]
    )
    parts.append(
        slab_of((ends[0], left + 1, bottom - 2), (ends[0] + 0.8, right - 1, bottom - 0.3), density=300)
    )
    strays = random.uniform((ends[0], left - 1, bottom - 1), (ends[1], right + 1, 1), (len(points) // 200, 3))
    return np.concatenate([*parts, strays])


def as_built(folder, random, seed):
    template, case = TEMPLATES[seed % len(TEMPLATES)], CASES[seed % len(CASES)]
    model, road, ends, outline = bridge(folder, random, template, random.uniform(12, 20))
    size, noise, density = random.uniform(0.04, 0.1), random.uniform(0.001, 0.006), random.uniform(150, 800)
    points, normals = scan_of(template, ends, seed, density, noise, depth=size * ("deeper" in case))
    middle, half = np.mean(ends), np.ptp(ends) / 2
    if case == "sag":
        points[:, 2] -= size * (1 - ((points[:, 0] - middle) / half) ** 2)
    spot = random.uniform(middle - 2, middle + 2), outline.bounds[0] + 0.7
    if case == "bulge":
        under = (normals[:, 1] < -0.9) & (points[:, 2] > -0.6)
        points[:, 2] -= under * size * np.exp(-(((points[:, :2] - spot) / (1.5, 0.7)) ** 2).sum(axis=1))
    shift = random.uniform(-1, 1, 2) * (0.8, 0.4) * ("misplaced" in case)
    centre, aside = on_the_map(road, np.array([[middle, 0, 0], [middle, *shift]]))
    matrix = rigid_matrix([0, 0, np.radians(random.uniform(-0.2, 0.2)) * shift.any()], aside - centre, centre)
    xyz = move(matrix, on_the_map(road, furnished(random, points, normals, ends, outline)))
    write_laz(folder / "scan.laz", UTM, [(Points(xyz), {})])
    result = compare_as_built(model, folder / "scan.laz", folder / "out", overwrite=True)

    moved, found = result.misplacement, [each for each in result.regions if each.kind == "departure"]
    true = [each for each in found if each.face == "underside" and case not in CASES[:2]]
    if "deeper" in case or case == "bulge":
        true = [each for each in true if ("Girder" in each.element) == ("deeper" in case)]
    # Faces that a change moves in passing: sloping webs and ledges that lie lower, and a sagging top.
    passing = [each for each in found if case == "sag" or ("deeper" in case and "Girder" in each.element)]
    scores = {
        "cases": 1,
        "changed": int(case not in CASES[:2]),
        "found": int(bool(true)),
        "false regions": len({*found} - {*true, *passing}),
        "misplacement misjudged": int((moved.greatest_m > 0.02) != shift.any()),
        "worst shift mm": 1000 * np.abs(np.array([moved.right_m or 0, moved.up_m or 0]) - shift).max(),
    }
    if true:
        largest = max(true, key=lambda each: each.area_m2)
        scores["worst size mm"] = 1000 * abs(
            (largest.distance_m if "deeper" in case else largest.greatest_m) - size
        )
        centre = (largest.station_from_m + largest.station_to_m) / 2
        scores["worst station m"] = abs(centre - (spot[0] if case == "bulge" else middle)) * (case == "bulge")
    print(
        f"{template}, {case}, {size * 1000:.0f} mm, noise {noise * 1000:.0f} mm, {density:.0f}/m2:", end=" "
    )
    return scores


def speed(folder, points):
    random = np.random.default_rng(0)
    model, road, ends, outline = bridge(folder, random, "i_girder_deck", 60)
    density = 1e6 / (outline.length * 60)
    chunks = (scan_of("i_girder_deck", ends, seed, density)[0] for seed in range(points // 10**6))
    write_laz(folder / "scan.laz", UTM, ((Points(on_the_map(road, chunk)), {}) for chunk in chunks))
    survey = survey_of(defects(random, road, ends, outline, 1000)[0], frame=UTM)
    jobs = {
        "attach 1,000 distresses": lambda: attach_defects(model, survey, folder / "a", elements={"Deck": 12}),
        f"compare {points:,} points": lambda: compare_as_built(model, folder / "scan.laz", folder / "b"),
    }
    for name, job in jobs.items():
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        print(f"{name}: {time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["attach", "as-built", "speed"])
    for name, default in (("seed", 3000), ("count", 42), ("points", 20_000_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "speed":
            return speed(Path(folder), options.points)
        for seed in range(options.seed, options.seed + options.count):
            measure = attach if options.what == "attach" else as_built
            rows.append(measure(Path(folder), np.random.default_rng(seed), seed))
            print(seed, *(f"{value:.3g}" for value in rows[-1].values()), flush=True)
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row[name] for row in rows if name in row]
        worst = f"{max(values):.3g}, median {np.median(values):.3g}"
        print(f"{name}: {worst if name.startswith('worst') else round(sum(values))}")


if __name__ == "__main__":
    main()
