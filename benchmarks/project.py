"""A project of 100 assets with one bad file, its reruns, and runs that are killed at random moments."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import project_cases as cases

from infra_gis import run_project


def timed(project):
    begun = time.perf_counter()
    status = cases.start(project).wait()
    return time.perf_counter() - begun, status


def network(folder, bridges, roads):
    project = cases.write_project(folder, bridges, roads)
    image = folder / "B0" / cases.DAYS[1] / "deck.tif"
    whole = image.read_bytes()
    image.write_bytes(whole[: len(whole) // 2])
    seconds, status = timed(project)
    result = run_project(project)
    print(f"{bridges} bridges and {roads} roads, one file cut off: {seconds:.1f} s, exit status {status}")
    print("  failed:", [asset["id"] for asset in result.assets if asset["failed"]], result.failures)
    image.write_bytes(whole)
    print("  with that file mended: {:.1f} s, exit status {}".format(*timed(project)))
    print("  unchanged: {:.1f} s, exit status {}".format(*timed(project)))


def killed(folder, kills, seed):
    """Before each run, one more crack is rejected and some assets' results are deleted."""
    project, results, dice = cases.write_project(folder, kills, 2), folder / "results", random.Random(seed)
    run_project(project)
    shutil.rmtree(results / "assets/B0")
    span, opened, cut = timed(project)[0], 0, 0
    for number in range(kills):
        cases.reject(results, f"B{number}")
        shutil.rmtree(results / f"assets/B{dice.randrange(kills)}", ignore_errors=True)
        process = cases.start(project)
        time.sleep(dice.uniform(0.15, 1.0) * span)
        cut += process.poll() is None
        process.kill()
        process.wait()
        opened += cases.check_whole(results)
    run_project(project)
    found = cases.cracks(results)
    lost = sum(row[2] == "new" for row in found)
    print(f"{cut} of {kills} runs killed midway: {opened} files opened, all whole")
    print(f"  rejections lost: {lost} of {kills}; other cracks: {len(found) - lost} of {2 * kills}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--assets", type=int, default=100)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        network(Path(scratch, "network"), given.assets // 2, given.assets - given.assets // 2)
        killed(Path(scratch, "killed"), given.kills, given.seed)
