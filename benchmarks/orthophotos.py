"""Crack lengths and widths on generated orthophotos, and the speed and memory of `infra-gis defects`.

python benchmarks/orthophotos.py accuracy [--seed 6000] [--count 40] [--in-light [--unsaid]]
python benchmarks/orthophotos.py speed [--side 8192] [--pixel 0.002] [--paper-python PYTHON]
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from infra_gis.io.raster_writer import create_geotiff
from infra_gis.jobs.defects import detect_defects
from infra_gis.synth.dice import Dice
from infra_gis.synth.orthophotos import Look, ground_grid, make_orthophoto, write_orthophoto

PLACES = {
    "metres": (CRS(25832), 9.5, 50.0),
    "US feet": (CRS(2263), -73.9, 40.8),
    "Web Mercator": (CRS(3857), 10.7, 60.0),
    "degrees": (CRS(4326), 151.2, -33.9),
}

WIDTHS = ((0.4, 0.8), (1, 1.5), (1.5, 2), (2, 3), (3, 5), (5, 10), (10, 20))
"""Pixels. Each orthophoto has a crack from each of four of these ranges."""

BLOCK = 2048

PAPER = """
import time, torch, segmentation_models_pytorch as smp
network = smp.FPN("tu-maxvit_base_tf_512", encoder_weights=None, classes=19).eval()
image = torch.rand(1, 3, 512, 512)
with torch.inference_mode():
    network(image)
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(3):
        network(image)
print(*(3 * 512**2 / 1e6 / s for s in (time.perf_counter() - wall, time.process_time() - cpu)))
"""


def measured(seed, options, folder):
    """For each crack: its CRS, its width, and what the survey made of it, in pixels on the ground."""
    dice, name = Dice(seed + 10**6), list(PLACES)[seed % len(PLACES)]
    widths = [dice(*span) for span in dice.sample(WIDTHS, 4)]
    look, pixel = Look.random(dice)._replace(in_light=options.in_light), dice.spread(0.0002, 0.01)
    made = make_orthophoto(seed, (720, 2400), widths, look)
    crs, lon, lat = PLACES[name]
    write_orthophoto(folder / "a.tif", made.image, ground_grid(crs, lon, lat, pixel, dice(0, 360)), crs)
    lens = options.in_light and not options.unsaid
    result = detect_defects(folder / "a.tif", folder / "out", model=options.model, lens=lens, overwrite=True)
    found = [each for each in result.images[0].findings.found if each.kind == "crack"]
    for crack in made.cracks:
        near = [each for each in found if shapely.distance(each.geometry, crack.line) < 5]
        longest = max(near, key=lambda each: each.length_m, default=None)
        has_width = longest and longest.width_m
        yield {
            "crs": name,
            "true": crack.width,
            "features": len(near),
            "length": sum(each.length_m for each in near) / pixel / crack.line.length - 1,
            "width": longest.width_m / pixel - crack.width if has_width else np.nan,
            "error": longest.width_error_m / pixel if has_width else np.nan,
            "bound": bool(longest and longest.width_is_bound),
            "look": look,
        }


def accuracy(options, folder):
    rows = [row for n in range(options.count) for row in measured(options.seed + n, options, folder)]
    groups = {name: [row for row in rows if row["crs"] == name and row["true"] >= 1] for name in PLACES}
    groups |= {
        f"{low} to {high} px": [row for row in rows if low <= row["true"] < high] for low, high in WIDTHS
    }
    groups["1 px and up"] = [row for row in rows if row["true"] >= 1]
    print("cracks | n | one feature | length in 5% | worst | width in 0.3 px | RMS | worst | in 2 sd | bound")
    for name, group in groups.items():
        length, width, error, features, bound = (
            np.array([row[key] for row in group]) for key in ("length", "width", "error", "features", "bound")
        )
        if np.isfinite(width).any():
            print(
                f"{name} | {len(group)} | {(features == 1).sum()} | {(abs(length) <= 0.05).sum()} | "
                f"{length[abs(length).argmax()]:+.1%} | {(abs(width) <= 0.3).sum()} | "
                f"{np.sqrt(np.nanmean(width**2)):.2f} | {width[np.nanargmax(abs(width))]:+.2f} | "
                f"{(abs(width) <= 2 * error).sum()} | {bound.sum()}"
            )
    wide = groups["1 px and up"]
    print(f"median stated error {np.nanmedian([row['error'] for row in wide]):.2f} px")
    for row in wide:
        if not (abs(row["length"]) <= 0.05 and abs(row["width"]) <= 0.3 and row["features"] == 1):
            print(
                "miss:",
                *(f"{key} {row[key]:.3g}," for key in ("true", "features", "length", "width")),
                row["look"],
            )


def write_mosaic(path, side, pixel):
    blocks = [
        make_orthophoto(seed, (BLOCK, BLOCK), [1.5, 3, 6]).image.transpose(2, 0, 1) for seed in range(3)
    ]
    crs, lon, lat = PLACES["metres"]
    count = side // BLOCK
    with create_geotiff(path, (3, side, side), ground_grid(crs, lon, lat, pixel), crs) as file:
        for number, (row, column) in enumerate(np.ndindex(count, count)):
            spans = tuple((index * BLOCK, (index + 1) * BLOCK) for index in (row, column))
            file.write(blocks[number % 3], window=spans)


def speed(options, folder):
    """One whole command, with its start, against the paper's network alone."""
    write_mosaic(folder / "a.tif", side := options.side, options.pixel)
    command = [sys.executable, "-m", "infra_gis", "defects", folder / "a.tif", "-o", folder / "out"]
    command += ["--model", options.model] * bool(options.model) + ["--masks"] * options.masks
    start = time.perf_counter()
    subprocess.run(command, check=True)
    wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    ours = side**2 / 1e6 / np.array([wall, used.ru_utime + used.ru_stime])
    print(f"{side**2 / 1e6:.0f} megapixels on {os.cpu_count()} cores, peak {used.ru_maxrss / 2**20:.2f} GiB")
    print(f"megapixels a second: {ours[0]:.2f} by the clock, {ours[1]:.2f} by CPU time")
    if options.paper_python:
        paper = np.array(subprocess.check_output([options.paper_python, "-c", PAPER]).split(), float)
        print(f"the paper's network: {paper[0]:.3f} and {paper[1]:.3f}; ratios {(ours / paper).round()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["accuracy", "speed"])
    parser.add_argument("--model")
    parser.add_argument("--seed", type=int, default=6000)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--in-light", action="store_true", help="blur the light, and not the file's values")
    parser.add_argument("--unsaid", action="store_true", help="with --in-light: measure without --lens")
    parser.add_argument("--side", type=int, default=8192, help=f"pixels, a multiple of {BLOCK}")
    parser.add_argument("--pixel", type=float, default=0.002, help="metres")
    parser.add_argument("--masks", action="store_true")
    parser.add_argument("--paper-python", help="a Python with the paper extra")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {"accuracy": accuracy, "speed": speed}[arguments.what](arguments, Path(scratch))
