"""Score `infra-gis pavement` on generated roads, from their files to the PCI.

    python benchmarks/roads.py accuracy [--source scan|model|photo] [--seed 8000 --count 24]
    python benchmarks/roads.py speed [--length 1000]
    python benchmarks/roads.py profiles FOLDER

Thresholds were set on seeds under 8000. FOLDER holds `iri_reference` and `rut_profiles`.
"""

import argparse
import csv
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from infra_gis import RoadSetting, assess_pavement, generate_roads
from infra_gis.condition.pci import score_unit
from infra_gis.io.las import read_dimension
from infra_gis.jobs.road_streets import Streets
from infra_gis.model.distress_types import assessed_codes, pothole_count
from infra_gis.model.road import Road
from infra_gis.pavement.grading import CRACKED
from infra_gis.pavement.heights import Heights
from infra_gis.pavement.quarter_car import suspension_travel
from infra_gis.pavement.relief import Relief
from infra_gis.pavement.roughness import measure_roughness
from infra_gis.pavement.ruts import find_ruts, straightedge_gaps
from infra_gis.pavement.strips import Strip
from infra_gis.synth.roads import make_road
from infra_gis.synth.roads.ground import CAR, SEALANT

SHAPES = ((6.0, 24.0), (3.6, 40.0), (7.0, 22.0))
"""Width and length, in turn: one sample unit of about 150 m2."""

SOURCES = {"scan": ["road.laz"], "model": ["ortho.tif", "surface.tif"], "photo": ["ortho.tif"]}

AIMS = {"crack length": 5, "pothole depth": 5, "pothole volume": 10, "PCI": 3}
"""Per cent, and points."""


def quantities(distresses, codes):
    totals = Counter()
    for each in distresses:
        if each.severity and each.pci_code in codes:
            size = pothole_count(each.area_m2) if each.kind == "pothole" else each.area_m2
            totals[each.pci_code, each.severity] += each.length_m if each.kind == "crack" else size
    return totals


def visible_area(road):
    """No distress is put under or behind a car, so densities are those of the rest."""
    station, across = np.mgrid[0.02 : road.layout.length : 0.04, 0.02 : road.layout.width : 0.04]
    ground = road.along(station, across - road.layout.width / 2)
    return road.carriageway.area * np.mean(~ground.hidden & (ground.part != CAR))


def compare_areas(road, found, kind, errors, counts):
    """Each true one against the found one that overlaps it most."""
    left = [each for each in found if each.kind == kind]
    for true in (each for each in road.distresses if each.kind == kind):
        best = max(left, key=lambda each: (each.geometry & true.geometry).area, default=None)
        if best is None or not best.geometry.intersects(true.geometry):
            counts[kind, "missed"] += 1
            print(f"  missed a {kind} of {true.area_m2:.4f} m2, {true.depth_m * 1000:.0f} mm deep")
            continue
        left.remove(best)
        counts[kind, "found"] += 1
        counts[kind, "with the true severity"] += best.severity == true.severity
        for name, size in {"depth": "depth_m", "volume": "volume_m3", "area": "area_m2"}.items():
            if (kind not in CRACKED or name == "area") and getattr(true, size) and getattr(best, size):
                error = 100 * (getattr(best, size) / getattr(true, size) - 1)
                errors[f"{kind} {name}"].append((error, f"{road.seed} ({true.width_m or 0:.2f} m)"))
    counts[kind, "false"] += len(left)


def score_road(options, folder, seed):
    """Errors by name, counts by kind and outcome, and points by true and found label."""
    errors, counts, confusion = defaultdict(list), Counter(), np.zeros((3, 3), int)
    width, length = SHAPES[seed % len(SHAPES)]
    setting = RoadSetting(length=length, width=width, colour=options.colour, intensity=options.intensity)
    road, is_scan = make_road(seed, setting), options.source == "scan"
    (files,) = generate_roads(folder, setting, seed=seed, orthophoto=not is_scan)
    inputs = [files / name for name in SOURCES[options.source]]
    streets = Streets(files / "centerline.gpkg")
    result = assess_pavement(inputs, files / "out", streets=streets, overwrite=True)
    survey, (section,) = result.survey, result.rated.sections
    shift = survey.frame.to_source([0, 0])
    assert not shift.any(), "the survey is not in the road's frame"
    if is_scan:
        labels = 3 * read_dimension(inputs[0], "label") + read_dimension(files / "out/labelled.laz", "label")
        scored = read_dimension(inputs[0], "part") != SEALANT
        confusion += np.bincount(labels[scored], minlength=9).reshape(3, 3)
    shutil.rmtree(files)
    codes = assessed_codes(road.survey.looked_for if options.source != "photo" else CRACKED)
    true, found = quantities(road.distresses, codes), quantities(survey.distresses, codes)
    pci = score_unit([(*key, size) for key, size in true.items()], visible_area(road))
    keys = [key for key in sorted({*true, *found}) if abs(found[key] - true[key]) > 0.1 * true[key]]
    apart = ", ".join(
        f"{code}{grade} {found[code, grade]:.1f} for {true[code, grade]:.1f}" for code, grade in keys
    )
    print(f"{seed}: PCI {section['pci']} for {pci:.1f}; {apart}", flush=True)
    errors["PCI"].append((float(section["pci"]) - pci, seed))
    if cracked := sum(crack.length_m for crack in road.cracks):
        measured = sum(each.length_m for each in survey.distresses if each.kind in CRACKED)
        errors["crack length"].append((100 * (measured / cracked - 1), seed))
    for kind in ("pothole", "alligator_crack", "block_crack", "rutting", "depression"):
        if kind in survey.looked_for:
            compare_areas(road, survey.distresses, kind, errors, counts)
    paths = iter(road.layout.wheel_paths[::-1])
    for lane in survey.facts.get("iri", []) if len(survey.facts.get("iri", [])) == round(width / 3.5) else []:
        for side, path in zip(("left", "right"), paths, strict=False):
            if lane[side] is not None:
                errors["IRI"].append((lane[side] - road.iri(path), seed))
    return errors, counts, confusion


def accuracy(options, folder):
    errors, counts, confusion = defaultdict(list), Counter(), np.zeros((3, 3), int)
    seeds, deadline = (
        range(options.seed, options.seed + options.count),
        time.monotonic() + 60 * options.minutes,
    )
    with ProcessPoolExecutor(options.jobs) as pool:
        for own, counted, confused in pool.map(partial(score_road, options, folder), seeds):
            for name, pairs in own.items():
                errors[name] += pairs
            counts, confusion = counts + counted, confusion + confused
            if time.monotonic() > deadline:
                pool.shutdown(wait=False, cancel_futures=True)
                break
        report(errors, counts, confusion)


def report(errors, counts, confusion):
    if confusion.any():
        ious = confusion.diagonal() / (confusion.sum(0) + confusion.sum(1) - confusion.diagonal())
        print(f"mIoU {ious.mean():.3f}: intact, crack and pothole {ious.round(3)}")
    for name, pairs in errors.items():
        values = np.array([value for value, _ in pairs])
        line = f"{name}: {len(values)}, bias {values.mean():+.2f}, mean {np.abs(values).mean():.2f}"
        misses = [f"{where} {value:+.1f}" for value, where in pairs if abs(value) > AIMS.get(name, np.inf)]
        print(
            f"{line}, worst {values[np.abs(values).argmax()]:+.2f}",
            *(["; missed by", *misses] if misses else []),
        )
    print(*(f"{kind} {what}: {count}" for (kind, what), count in counts.items()), sep="\n", flush=True)


def speed(options, folder):
    """One whole command, with its start, on a lane with 100,000 points a metre."""
    setting = RoadSetting(length=options.length, width=3.6, spacing=0.006, sides="none")
    (files,) = generate_roads(folder, setting, seed=options.seed, crs="EPSG:25832")
    command = [
        sys.executable,
        "-m",
        "infra_gis",
        "pavement",
        files / "road.laz",
        "-o",
        folder / "out",
        "--json",
    ]
    start = time.perf_counter()
    points = json.loads(subprocess.check_output([*command, "--centerline", files / "centerline.gpkg"]))[
        "points"
    ]
    wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{points / 1e6:.0f} M points on {os.cpu_count()} cores, peak {used.ru_maxrss / 2**20:.2f} GiB")
    cpu = used.ru_utime + used.ru_stime
    print(f"M points a second: {points / 1e6 / wall:.2f} by the clock, {points / 1e6 / cpu:.2f} by CPU time")


def laid_out(grid):
    """Heights 20 mm apart, by offset and station, as a straight road."""
    heights, (width, length) = Heights(0.02), np.multiply(grid.shape, 0.02)
    heights.put(0, 0, grid)
    road = Road("", shapely.LineString([(0, width / 2), (length, width / 2)]))
    return Strip.of(road, shapely.box(0, 0, length, width)), heights


def profiles(options, _):
    reference = options.folder / "iri_reference"
    stations, levels = np.loadtxt(reference / "profile_1.txt").T
    expected = json.loads((reference / "SOURCE.json").read_text())["expected_iri_m_per_km"]["sayers_method"]
    expected = np.array(expected)[:, 2]
    own = suspension_travel(levels, 0.25)[:2000].reshape(5, -1).mean(1)
    along = np.interp(np.arange(stations[0] + 0.01, stations[-1], 0.02), stations, levels - levels[0])
    laid = [each.iri for each in measure_roughness(*laid_out(np.tile(along, (180, 1))))[:5]]
    print(f"IRI less the reference: of the profile {(own - expected).round(4)}")
    print(f"  of a surface with straight lines between its samples {(laid - expected).round(3)}")
    sections = defaultdict(list)
    with (options.folder / "rut_profiles/profiles.csv").open() as file:
        for row in csv.DictReader(file):
            sections[row["sensor"], int(row["section"])].append(
                (float(row["x_m"]), float(row["z_mm"]) / 1000)
            )
    for (sensor, number), points in sorted(sections.items()):
        x, z = np.array(sorted(points)).T
        across = np.interp(np.arange(0.01, x[-1], 0.02), x, z)
        ruts, _ = find_ruts(Relief.of(*laid_out(np.tile(across[:, None], (1, 500)))))
        depths = ", ".join(f"{rut.depth_m * 1000:.1f}" for rut in ruts)
        gap = straightedge_gaps(across[None], 0.02).max()
        print(f"{sensor} {number}: greatest gap {gap * 1000:.1f} mm; ruts {depths}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["accuracy", "speed", "profiles"])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--source", choices=SOURCES, default="scan")
    parser.add_argument("--seed", type=int, default=8000)
    parser.add_argument("--count", type=int, default=24)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=np.inf, help="after which no more roads are scored")
    parser.add_argument("--no-colour", dest="colour", action="store_false")
    parser.add_argument("--no-intensity", dest="intensity", action="store_false")
    parser.add_argument("--length", type=float, default=1000, help="metres")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {"accuracy": accuracy, "speed": speed, "profiles": profiles}[arguments.what](arguments, Path(scratch))
