"""The pavement job on real scans: labelled potholes, sound roads, and close-ups from a phone.

    python benchmarks/real_roads.py DATA

DATA holds pavement/ and scans/real/.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import laspy
import numpy as np
from pothole_casts import cast_volume

from infra_gis import read_scan
from infra_gis.inference.photos import load_photo_model
from infra_gis.io.las import read_dimension
from infra_gis.jobs.pavement_notes import seen_area
from infra_gis.jobs.pavement_scan import POTHOLE, survey_scan

SOUND = ("scans/real/amsterdam_road_*.laz", "pavement/opencrg_belgian_block/*.laz")


def look(path, network):
    """The survey, its potholes, and which points are in them."""
    with tempfile.TemporaryDirectory() as scratch:
        channel = network.kinds.index("crack")
        scanned = survey_scan(read_scan(path), Path(scratch), model=lambda rgb: network.predict(rgb)[channel])
        labels = np.concatenate([extra["label"] for _, extra in scanned.labelled()])
    potholes = [one for one in scanned.survey.distresses if one.kind == "pothole"]
    return scanned.survey, potholes, labels == POTHOLE


def points_of(path):
    return laspy.read(path).xyz


def labelled_potholes(folder, casts, network):
    counts, sizes, fits, cracks = [], defaultdict(list), defaultdict(list), 0.0
    for cloud in json.loads((folder / "SOURCE.json").read_text())["clouds"]:
        survey, potholes, found = look(folder / cloud["file"], network)
        true = read_dimension(folder / cloud["file"], "label") == POTHOLE
        counts.append((2 * (found & true).sum(), found.sum() + true.sum()))
        name = cloud["physical_pothole"]
        fits[name].append(
            cast_volume(points_of(casts / f"mould_{name}.laz"), points_of(folder / cloud["file"]), true)
        )
        sizes[name] += [(one.depth_m * 1e3, one.volume_m3 * 1e6) for one in potholes]
        cracks += sum(one.length_m for one in survey.distresses if one.kind == "crack")
    shared, total = np.transpose(counts)
    pooled, by_view = shared.sum() / total.sum(), (shared / total).mean()
    print(f"{len(counts)} views: F1 {pooled:.3f} pooled, {by_view:.3f} by view; {cracks:.2f} m of crack")
    for name, values in sizes.items():
        depths, volumes = (f"{min(column):.1f} to {max(column):.1f}" for column in np.transpose(values))
        print(f"  {name}, found {len(values)} times: {depths} mm, {volumes} ml")
        by_cast, own, misfit = np.transpose(fits[name]) * [[1e6], [100], [1e3]]
        errors = 100 * (np.transpose(values)[1] / np.median(by_cast) - 1)
        print(
            f"    by its cast {np.median(by_cast):.1f} ml ({by_cast.min():.1f} to {by_cast.max():.1f}),"
            f" {np.median(own):.0f}% of it cast, fitted to {misfit.max():.1f} mm:"
            f" {errors.min():+.1f}% to {errors.max():+.1f}%, mean {errors.mean():+.1f}%"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, network = parser.parse_args().data, load_photo_model(threads=1)
    labelled_potholes(data / "pavement/fan_stereo_potholes", data / "pavement/fan_laser_moulds", network)
    for pattern in (*SOUND, "pavement/phone_lidar_potholes/*.laz"):
        for path in sorted(data.glob(pattern)):
            survey, potholes, _ = look(path, network)
            sizes = [f"{one.depth_m * 1e3:.0f} mm, {one.volume_m3 * 1e3:.1f} l" for one in potholes]
            print(f"{path.name}: {len(potholes)} potholes in {seen_area(survey):.1f} m2", *sizes, sep="; ")


if __name__ == "__main__":
    main()
