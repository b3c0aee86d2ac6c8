"""The change job on real surfaces: halves of one scan, damage implanted in one half, and given transforms.

    python benchmarks/real_scans.py DATA [--seed N] [--points N]

DATA holds scans/ with its truth.json, and pavement/.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from infra_gis import InfraGisError, Scan, read_scan
from infra_gis.geometry.rigid import move, tangents
from infra_gis.jobs.change_default import run_default
from infra_gis.jobs.epochs import Placement, open_epochs

FEWEST_POINTS = 25_000
KINDS = ("spalling", "bulge", "wet_spot", "crack")


def compare(before, after):
    with tempfile.TemporaryDirectory() as scratch:
        return run_default(open_epochs(before, after, Placement()), Path(scratch), None, True)


def flat_place(xyz, random, points):
    """A centre, its normal, the points' spacing and roughness there, and the radius of the damage."""
    tree, places = KDTree(xyz), []
    for centre in xyz[random.choice(len(xyz), 300)]:
        radius = max(tree.query(centre, points)[0][-1], min(0.15, np.ptp(xyz, axis=0).max() / 12))
        near = xyz[tree.query_ball_point(centre, 2 * radius)] - centre
        values, vectors = np.linalg.eigh(np.cov(near.T))
        inner = np.mean(np.linalg.norm(near, axis=1) < radius)
        if values[1] > 0.5 * radius**2 and np.linalg.norm(near.mean(0)) < 0.5 * radius and inner > 0.15:
            spacing = 2 * radius * np.sqrt(np.pi / len(near))
            places.append((centre, vectors[:, 0], spacing, np.sqrt(values[0]), radius))
    places.sort(key=lambda place: place[3] / place[4])
    return places[len(places) // 5] if places else None


def implant(points, kind, place):
    """Damage that is five times as deep as the surface is rough, and at least 15 mm; or 35% darker."""
    centre, normal, spacing, roughness, radius = place
    local = (points.xyz - centre) @ np.array([*tangents(normal), normal]).T
    reach = np.linalg.norm(local, axis=1) / radius
    depth, inside = max(5 * roughness, 0.015), reach < 1
    if kind == "crack":
        inside = (np.abs(local[:, 1] - 0.1 * radius * np.sin(local[:, 0] / radius)) < spacing) & (reach < 2)
    shift = {"spalling": -depth, "bulge": depth * np.cos(np.pi / 2 * reach) ** 2, "crack": -depth}.get(
        kind, 0
    )
    darker = {"wet_spot": 0.65, "crack": 0.5}.get(kind, 1.0)
    tone = None if points.intensity is None else points.intensity * np.where(inside, darker, 1).astype("f4")
    return replace(points, xyz=points.xyz + np.outer(shift * inside, normal), intensity=tone)


def air_side(path, scan, place):
    """The normal toward the scanner: at a stated station, at the origin of a PLY file, or else overhead."""
    centre, normal = place[:2]
    origin = scan.frame.from_source([[0, 0, 0]]) if path.suffix == ".ply" else [np.add(centre, (0, 0, 100))]
    toward = (scan.stations if len(scan.stations) else origin)[0] - centre
    return (centre, normal * np.sign(normal @ toward), *place[2:])


def halves(path, seed, size):
    scan, random = read_scan(path), np.random.default_rng(seed)
    points = scan.read()
    half = random.random(len(points)) < 0.5
    before, after = points[half], points[~half]

    def run(later):
        epochs = (replace(scan, count=len(p), chunks=Scan.from_points(p).chunks) for p in (before, later))
        return compare(*epochs)

    row = {"false": len(run(after).survey.distresses), "beside": 0}
    if place := flat_place(after.xyz, random, size):
        place = air_side(path, scan, place)
        row["radius"], row["rough"] = round(float(place[4]), 3), round(float(place[3]), 4)
        for kind in KINDS if after.intensity is not None else KINDS[:2] + KINDS[3:]:
            outcome = run(implant(after, kind, place))
            near = np.linalg.norm(outcome.heat.xyz - place[0], axis=1) < place[4]
            numbers = set(outcome.heat.numbers[near]) - {0, -1}
            row[kind] = "+".join(sorted({outcome.survey.distresses[n - 1].kind for n in numbers})) or None
            row["beside"] += len(outcome.survey.distresses) - len(numbers)
    return row


def pairs(folder):
    for pair in json.loads((folder / "truth.json").read_text())["pairs"]:
        try:
            outcome = compare(folder / pair["a"], folder / pair["b"])
        except InfraGisError as error:
            print(error)
            continue
        line = f"{pair['a']}: {len(outcome.survey.distresses)} distresses"
        if "b_to_a" in pair:
            found, given = np.array(outcome.survey.facts["registration"]["matrix"]), np.array(pair["b_to_a"])
            xyz = move(np.linalg.inv(given), outcome.survey.frame.to_source(outcome.heat.xyz))
            errors = np.linalg.norm(move(found, xyz) - move(given, xyz), axis=1)
            line += f"; {np.median(errors):.4f} m (median) off the given transform over the compared surface"
            line += f", {np.linalg.norm((found - given)[:3, 3]):.4f} m at the origin" * bool(
                abs(xyz).max() < 1e3
            )
        print(line)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--points", type=int, default=300, help="that an implant covers, at least")
    options = parser.parse_args()
    pairs(options.data / "scans")
    files = [p for p in sorted((options.data / "scans").glob("*/*")) if p.suffix != ".json"]
    files += sorted((options.data / "pavement").glob("*/*.laz"))[options.seed % 12 :: 12]
    rows = []
    for path in files:
        try:
            if read_scan(path).count >= FEWEST_POINTS:
                rows.append(halves(path, options.seed, options.points))
                print(path.name, rows[-1], flush=True)
        except InfraGisError as error:
            print(error)
    print(
        f"{sum(row['false'] > 0 for row in rows)} of {len(rows)} scans gave a false distress between halves"
    )
    print(f"{sum(row['beside'] > 0 for row in rows)} gave one outside an implant")
    for kind in KINDS:
        tried = [row[kind] for row in rows if kind in row]
        print(
            f"{kind}: {sum(map(bool, tried))} of {len(tried)} found, {tried.count(kind)} as that kind alone"
        )


if __name__ == "__main__":
    main()
