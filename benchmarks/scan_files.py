"""Check every scan under a folder against its truth.json, and time reading a large LAZ file.

python benchmarks/scan_files.py FOLDER
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import laspy
import numpy as np

from infra_gis.errors import InfraGisError
from infra_gis.io.las import write_laz
from infra_gis.io.scans import read_scan
from infra_gis.jobs.info import read_info
from infra_gis.model.frame import Frame
from infra_gis.model.scan import Points

TOLERANCE = 1e-6
"""File units: truth.json rounds to nine decimals, and gives text in single precision."""

TIMED_POINTS = 1_500_000


def faults(path, truth, scratch):
    """What differs from the truth: in `info`, in the points in memory, and in a copy written from them."""
    bounds = [*truth["bounds"]["min"], *truth["bounds"]["max"]]
    info, scan = read_info(path), read_scan(path)
    points = scan.read()
    source = scan.frame.to_source(points.xyz)
    write_laz(scratch, scan.frame, [(points, {})])
    copy = read_scan(scratch, frame=scan.frame)
    checks = {
        "points": info["points"] == truth["point_count"],
        "bounds": np.allclose(info["bounds"], bounds, rtol=0, atol=TOLERANCE),
        "unit": info["unit"] == truth["horizontal_unit"],
        "vertical unit": info["vertical_unit"] == truth.get("vertical_unit"),
        "points read": len(points) == truth["point_count"] - truth.get("points_at_exact_origin", 0),
        "bounds read": np.allclose(
            [*source.min(axis=0), *source.max(axis=0)], bounds, rtol=0, atol=TOLERANCE
        ),
        "first point": np.allclose(source[0], truth["first_point"], rtol=0, atol=TOLERANCE),
        "copy": np.allclose(copy.read().xyz, points.xyz, rtol=0, atol=1e-4),
        "copy's CRS": read_info(scratch)["crs"] == info["crs"],
    }
    if "intensity_range" in truth:
        low, high = truth["intensity_range"] or (0, 0)
        checks["intensity"] = (points.intensity is not None) == (low < high)
    return [name for name, passed in checks.items() if not passed]


def fastest(work):
    """The least wall time and the least processor time of five runs."""
    times = []
    for _ in range(5):
        wall, processor = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - processor))
    return "{:.2f} s, {:.2f} s of processor time".format(*np.min(times, axis=0))


def time_reading(path):
    random = np.random.default_rng(0)
    along, angle = np.divmod(np.arange(TIMED_POINTS), 1000)
    radius, angle = 3 + random.normal(0, 0.002, TIMED_POINTS), angle * np.pi / 1000
    xyz = np.column_stack([along / 200, radius * np.cos(angle), radius * np.sin(angle)])
    points = Points(xyz, random.normal(20000, 1000, TIMED_POINTS).astype(np.float32))
    print(f"{TIMED_POINTS:,} points of a vault, as LAZ")
    print("  write_laz:", fastest(lambda: write_laz(path, Frame(), [(points, {})])))
    print("  read_scan:", fastest(lambda: sum(map(len, read_scan(path).chunks()))))
    print("  laspy.read and xyz:", fastest(lambda: laspy.read(path).xyz))


def main(folder):
    truths = json.loads((folder / "truth.json").read_text(encoding="utf-8"))["files"]
    matched = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, truth in truths.items():
            try:
                wrong = faults(folder / name, truth, Path(scratch) / "copy.laz")
            except InfraGisError as error:
                wrong = [str(error)]
            matched += not wrong
            print(f"{name}: {'wrong ' + ', '.join(wrong) if wrong else 'matches'}")
        print(f"{matched} of {len(truths)} files match")
        time_reading(Path(scratch) / "vault.laz")
    return matched < len(truths)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
