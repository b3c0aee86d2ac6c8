"""Score generated drives from the video to the PCI, and their place on the map.

    python benchmarks/drives.py survey FOLDER [--seed 9400 --count 1]
    python benchmarks/drives.py places --count 100

FOLDER keeps each drive and its surface, so that a second run only surveys them again.
Thresholds were set on seeds under 1000.
"""

import argparse
import json
import math
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import shapely
from roads import quantities

from infra_gis import assess_pavement, generate_drive
from infra_gis.condition.pci import score_unit
from infra_gis.errors import InputError
from infra_gis.io.geopackage_reader import read_survey
from infra_gis.io.tracks import CORRECTED, SET_BY_HAND, SHARED
from infra_gis.measure.agreement import pair_up
from infra_gis.model.distress_types import assessed_codes
from infra_gis.model.frame import Frame
from infra_gis.model.track import Clock, Track
from infra_gis.reconstruct.georeference import georeference
from infra_gis.reconstruct.placement import as_complex
from infra_gis.synth.drives import DEFAULT, LANE, make_drive

ALIKE = 1.5
"""The ratio of diameters within which two potholes may be one. Places alone are metres out."""


def potholes(survey, frame):
    found = [one for one in survey.distresses if one.kind == "pothole"]
    middles = shapely.get_coordinates(shapely.centroid([one.geometry for one in found]))
    return found, frame.from_source(survey.frame.to_source(middles))


def compare(drive, surface, output):
    """The drive's run-up is surveyed too, so both PCIs are for the road's own area, as one sample unit."""
    truth, result = read_survey(drive / "truth.gpkg"), assess_pavement(surface, output, overwrite=True)
    survey, facts = result.survey, json.loads((drive / "truth.json").read_text())
    (true, places), (found, middles) = potholes(truth, truth.frame), potholes(survey, truth.frame)
    widths = [np.log([one.area_m2 for one in some]) / 2 for some in (true, found)]
    allowed, doubt = np.abs(np.subtract.outer(*widths)) < math.log(ALIKE), survey.facts["position_error_m"]
    pairs, _ = pair_up(
        places, shapely.points(middles), allowed, 3 if min(len(true), len(found)) > 2 else doubt, doubt
    )
    for index, one in enumerate(true):
        line = f"  pothole {one.width_m * 1e3:4.0f} mm across, {one.depth_m * 1e3:.0f} mm deep: "
        if index not in pairs:
            print(line + "MISSED")
            continue
        other, apart = found[pairs[index]], math.dist(places[index], middles[pairs[index]])
        depth, across = other.depth_m / one.depth_m, math.sqrt(other.area_m2 / one.area_m2)
        print(line + f"depth {depth - 1:+.0%}, diameter {across - 1:+.0%}, {apart:.1f} m from its place")
    codes, area = assessed_codes(truth.looked_for), truth.coverage[0].area_m2
    sizes = [quantities(one.distresses, codes) for one in (truth, survey)]
    pci = score_unit([(*key, size) for key, size in sizes[1].items()], area)
    print(f"  {len(found) - len(pairs)} false potholes; noise {survey.facts['noise_m'] * 1e3:.1f} mm")
    print(
        f"  PCI {facts['pci']:.1f} true, {pci:.1f} on its area, {result.rated.sections[0]['pci']} as written"
    )
    for key in sorted({*sizes[0], *sizes[1]}):
        print(f"    {key}: {sizes[0][key]:.2f} true, {sizes[1][key]:.2f} found")
    return result


def survey(options):
    from infra_gis.jobs.reconstruct import Camera, reconstruct_road

    for seed in range(options.seed, options.seed + options.count):
        drive, surface, output = (options.folder / str(seed) / name for name in ("drive", "surface", "out"))
        if not drive.exists():
            generate_drive(drive, seed=seed)
        if not surface.exists():
            camera = Camera(height=DEFAULT.camera_height, fov=DEFAULT.fov)
            reconstruct_road(drive / "drive.mp4", surface, camera=camera, track=drive / "track.gpx")
        print(f"seed {seed}")
        compare(drive, surface / "road.laz", output)


def places(options):
    """True cameras, whose heading drifts by a degree in 60 m, against the generated receiver."""
    by_hand, checked = (Clock((0.0,), *doubts, 0.0) for doubts in (SET_BY_HAND, CORRECTED))
    cases = {
        "the camera's own fixes": (SHARED, 0, 1),
        "GPX, with --clock-offset": (checked, 0, 1),
        "GPX": (by_hand, 0, 1),
        "GPX, clock 12 s out": (by_hand, 12, 1),
        "GPX, height 12% out": (by_hand, 0, 1.12),
    }
    for length, (source, (clock, late, scale)) in product((50, 1000), cases.items()):
        setting = replace(DEFAULT, fps=5, road=replace(LANE, length=length, distresses=(), clutter=()))
        rows, counts = [], Counter()
        for seed in range(options.seed, options.seed + options.count):
            drive = make_drive(seed, setting)
            (times, fixes), journey = drive.track(), drive.journey
            stations = journey.station(journey.times)
            true = as_complex(
                np.column_stack(drive.road.layout.to_plan(stations, journey.offset(journey.times)))
            )
            drifted = np.append(0, (np.diff(true) * np.exp(1j * (1 + 3e-4 * stations[1:]))).cumsum())
            cameras = scale * np.column_stack([drifted.real, drifted.imag])
            track = Track("track", Frame(), fixes[:, :2], times + late, clock)
            try:
                placed = georeference([(cameras, journey.times)], track, camera_height=1.5 * scale)
            except InputError:
                counts["refused"] += 1
                continue
            rows.append((np.quantile(abs(placed.placements[0].after - true), 0.95), placed.position_error_m))
            counts["within the stated error"] += int(rows[-1][0] <= rows[-1][1])
        error, stated = np.median(rows or [(np.nan, np.nan)], axis=0)
        print(f"{length} m, {source}: median error {error:.1f} m, stated {stated:.1f} m, {dict(counts)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["survey", "places"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path("drives"))
    parser.add_argument("--seed", type=int, default=9400)
    parser.add_argument("--count", type=int, default=1)
    arguments = parser.parse_args()
    {"survey": survey, "places": places}[arguments.task](arguments)
