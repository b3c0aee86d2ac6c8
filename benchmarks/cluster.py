"""One one-core Dask worker against two, on a project of many assets and on one large orthophoto.

python benchmarks/cluster.py [project] [orthophoto] [--assets 24] [--side 12288]

It needs Linux and two idle cores. Each worker is held to its core, and has run a small job before the clock
starts. This process and the scheduler use what is free, which favours the single worker.
"""

import argparse
import logging
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pyogrio.raw
from distributed import Client, LocalCluster
from orthophotos import BLOCK, PLACES, write_mosaic

from infra_gis import RoadSetting, detect_defects, generate_roads, run_project
from infra_gis.synth.orthophotos import ground_grid, make_orthophoto, write_orthophoto

ASSET = '[[assets]]\nid = "{}"\nkind = "{}"\n[[assets.surveys]]\ndate = 2025-04-03\n{} = "{}"\n'


def write_project(path, assets):
    """Every other asset is a wall's orthophoto, and the rest are a road's scan."""
    kinds = [("structure", "imagery", "wall.tif"), ("road", "scans", "road.laz")]
    tables = (ASSET.format(f"A{number}", *kinds[number % 2]) for number in range(assets))
    path.write_text('crs = "EPSG:25832"\n' + "".join(tables))


def make_inputs(folder, options):
    crs, lon, lat = PLACES["metres"]
    wall = make_orthophoto(1, (BLOCK, 2 * BLOCK), [1.5, 3, 6]).image
    write_orthophoto(folder / "wall.tif", wall, ground_grid(crs, lon, lat, 0.002), crs)
    generate_roads(
        folder / "roads", RoadSetting(length=15, width=3.5, spacing=0.007), seed=1, crs="EPSG:25832"
    )
    next((folder / "roads").rglob("*.laz")).rename(folder / "road.laz")
    write_project(folder / "warm.toml", 4)
    write_project(folder / "project.toml", options.assets)
    if "orthophoto" in options.cases:
        write_mosaic(folder / "large.tif", options.side, 0.002)


def hold_to(core):
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, {core})


def run(case, folder, output, address):
    if case == "project":
        assert not run_project(folder / "project.toml", output, scheduler=address).failures
    else:
        detect_defects(folder / "large.tif", output, scheduler=address)


def timed(workers, folder, cases):
    """For each case: seconds by the clock, and CPU seconds outside and inside the workers."""
    private = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    sizes = {"n_workers": workers, "threads_per_worker": 1, "memory_limit": 0}
    with LocalCluster(**private, **sizes, silence_logs=logging.ERROR) as cluster, Client(cluster) as client:
        for worker, core in zip(client.nthreads(), sorted(os.sched_getaffinity(0)), strict=False):
            client.run(hold_to, core, workers=[worker])

        def clocks():
            return np.array(
                [time.perf_counter(), time.process_time(), sum(client.run(time.process_time).values())]
            )

        run_project(folder / "warm.toml", folder / f"warm{workers}", scheduler=cluster.scheduler_address)
        for case in cases:
            start = clocks()
            run(case, folder, folder / f"{case}{workers}", cluster.scheduler_address)
            yield clocks() - start


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=["project", "orthophoto"])
    parser.add_argument("--assets", type=int, default=24)
    parser.add_argument("--side", type=int, default=12288, help=f"pixels, a multiple of {BLOCK}")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        make_inputs(folder := Path(scratch), options)
        one, two = (list(timed(workers, folder, options.cases)) for workers in (1, 2))
        print("case | workers | seconds | CPU seconds outside the workers | in them")
        for case, *both in zip(options.cases, one, two, strict=True):
            for workers, seconds in enumerate(both, 1):
                print(case, workers, *seconds.round(1), sep=" | ")
            found = [
                pyogrio.raw.read(folder / f"{case}{n}/distress.gpkg", "distress_lines")[2] for n in (1, 2)
            ]
            same = len(found[0]) and np.array_equal(*found)
            ratio, cracks = both[0][0] / both[1][0], "the same" if same else "OTHER"
            print(f"{case}: {ratio:.2f} times as fast, with {cracks} cracks")


if __name__ == "__main__":
    main()
