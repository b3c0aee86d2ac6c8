"""Measure `infra-gis reconstruct` on real frames, and its speed and memory on generated drives.

    python benchmarks/video.py real DATA [--keep FOLDER]
    python benchmarks/video.py saved DATA [--keep FOLDER]
    python benchmarks/video.py mounts [--keep FOLDER]
    python benchmarks/video.py speed [--lengths 25 100] [--keep FOLDER] [--colmap]

DATA holds seq_fan_pothole_B, fan_laser_moulds and seq_vehicle_scene1.
benchmarks/drives.py goes on from the surface to the PCI.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cameras
import cv2
import numpy as np
import shapely
from drives import compare
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from infra_gis import Camera, assess_pavement, generate_drive, read_scan, reconstruct_road
from infra_gis.errors import InputError
from infra_gis.io.video import open_footage
from infra_gis.synth.drives import DEFAULT, LANE

SEED = 8000

MOUNTS = {
    "rear": {},
    "rear, rolling shutter": {"readout": 0.015},
    "forward, bonnet": {"forward": True, "pitch": 25, "fov": 90, "bonnet": True},
    "down": {"pitch": 90, "fov": 100},
}


def points(path):
    scan = read_scan(path)
    return scan.frame.to_source(scan.read().xyz)


def fit_rigidly(moving, tree):
    """The RMS distance of all points to their nearest, after the best of 24 starts of ICP."""

    def settle(xyz, rounds):
        for _ in range(rounds):
            nearest = tree.data[tree.query(xyz)[1]]
            turn = Rotation.align_vectors(nearest - nearest.mean(0), xyz - xyz.mean(0))[0]
            xyz = turn.apply(xyz - xyz.mean(0)) + nearest.mean(0)
        return xyz

    def rms(xyz):
        return float(np.sqrt(np.mean(tree.query(xyz)[0] ** 2)))

    def start(xyz, degrees):
        return Rotation.from_euler("z", degrees, True).apply(xyz - moving.mean(0)) + tree.data.mean(0)

    best = min(range(0, 360, 15), key=lambda degrees: rms(settle(start(moving[::20], degrees), 20)))
    return rms(settle(start(moving, best), 60))


def real(options, folder):
    fan = options.data / "seq_fan_pothole_B"
    cast = KDTree(points(options.data / "fan_laser_moulds/mould_B.laz"))
    for name, calibration in (("calibrated", fan / "SOURCE.json"), ("self-calibrated", None)):
        camera = Camera(0.488, calibration=calibration)
        result = reconstruct_road(fan / "left", folder / name, camera=camera, overwrite=True)
        survey = assess_pavement(result.scan, folder / name / "pavement", overwrite=True).survey
        potholes = [one for one in survey.distresses if one.kind == "pothole"]
        hole, xyz = max(potholes, key=lambda one: one.depth_m), points(result.scan)
        inside = xyz[shapely.contains_xy(hole.geometry, *survey.frame.from_source(xyz[:, :2]).T)]
        print(
            f"Fan, {name}: {result.lens.fov:.1f}°, {len(potholes)} pothole(s), "
            f"{hole.depth_m * 1e3:.1f} mm deep, "
            f"{fit_rigidly(inside, cast) * 1e3:.2f} mm RMS to the cast over {len(inside)} points"
        )
    camera, out = Camera(1.5, fov=90), folder / "vehicle"
    result = reconstruct_road(options.data / "seq_vehicle_scene1", out, camera=camera, overwrite=True)
    print("Vehicle:", *result.findings(), f"Reprojection error {result.reprojection_px} px.")


def mounted(name, folder):
    road = replace(LANE, length=8, wear=10, distresses=("pothole",), clutter=("marking", "shadow"))
    setting, drive = replace(DEFAULT, road=road, **MOUNTS[name]), folder / name
    if not drive.exists():
        generate_drive(drive, setting, seed=SEED)
    return setting, drive


def mounts(_, folder):
    for name in MOUNTS:
        setting, drive = mounted(name, folder)
        camera = Camera(setting.camera_height, fov=setting.fov)
        result = reconstruct_road(
            drive / "drive.mp4", drive / "out", camera=camera, track=drive / "track.gpx", overwrite=True
        )
        way = np.array(json.loads((drive / "truth.json").read_text())["poses"])[:, :2, 3]
        error = result.length_m / np.hypot(*np.diff(way, axis=0).T).sum() - 1
        print(f"{name}: {result.cell_m * 1e3:g} mm cells, length {error:+.1%}")
        compare(drive, result.scan, drive / "pavement")


def saved(options, folder):
    """Each source as it is, and as three cameras would save it. ``fov`` is before and after their crop."""
    cropped = 2 * np.degrees(np.arctan(1 / cameras.ZOOM))
    sources = [
        (
            mounted("rear, rolling shutter", folder)[1] / "drive.mp4",
            1,
            1.5,
            ("155d", f"{155 / cameras.ZOOM}d"),
        ),
        (options.data / "seq_fan_pothole_B/left", 1, 0.488, (None, None)),
        (options.data / "seq_vehicle_scene1", 0.2, 1.5, (90, cropped)),
    ]
    for number, (source, pace, height, fov) in enumerate(sources):
        shots = [(shot.read(), shot.when * pace) for shot in open_footage(source).shots()]
        film = [rgb[: len(rgb) // 2 * 2] for rgb, _ in shots], np.array([when for _, when in shots])
        ways = {
            "as it is": None,
            "turned, uneven rate.mp4": (cameras.uneven(*film, 0.2 * source.is_file()), {"turns": 1}),
            "HEVC, HDR, upside down, a stop.mov": (
                cameras.stopped(*film),
                {"codec": "libx265", "hdr": True, "turns": 2},
            ),
            "stabilised.mp4": (cameras.stabilised(*film), {}),
        }
        for name, way in ways.items():
            out = folder / f"{number} {name}"
            out.mkdir(exist_ok=True)
            video = cameras.save(out / name, *way[0], **way[1]) if way else source
            try:
                camera = Camera(height, fov=fov[name == "stabilised.mp4"])
                result = reconstruct_road(video, out, camera=camera, overwrite=True)
            except InputError as error:
                print(error)
                continue
            found = assess_pavement(result.scan, out / "pavement", overwrite=True).survey.distresses
            sizes = [
                f"{2e3 * np.sqrt(one.area_m2 / np.pi):.0f} x {one.depth_m * 1e3:.1f}"
                for one in sorted(
                    (one for one in found if one.kind == "pothole"), key=lambda one: one.area_m2
                )
            ]
            print(
                f"{source.name}, {name}: {result.length_m} m in {result.stretches} stretch(es), "
                f"noise {result.noise_m * 1e3:.1f} mm, potholes across x deep: {', '.join(sizes)}",
                flush=True,
            )


def colmap_poses(video, folder, count=40):
    """Seconds a frame that COLMAP's own SIFT, matching and mapping take for poses alone."""
    import pycolmap

    pycolmap.logging.minloglevel = 3
    (folder / "frames").mkdir(parents=True)
    for shot in islice(open_footage(video).shots(), 0, 2 * count, 2):
        cv2.imwrite(str(folder / f"frames/{shot.number:04d}.png"), shot.read())
    model, parameters = DEFAULT.lens.to_colmap()
    reader = {"camera_model": model, "camera_params": ",".join(map(str, parameters))}
    began, base = time.perf_counter(), folder / "colmap.db"
    sift = {"sift": {"peak_threshold": 0.002}}
    pycolmap.extract_features(
        base, folder / "frames", camera_mode="SINGLE", reader_options=reader, extraction_options=sift
    )
    pycolmap.match_sequential(base, pairing_options={"overlap": 4, "quadratic_overlap": False})
    mapper = {"mapper": {"init_max_forward_motion": 1.0, "init_min_tri_angle": 4}}
    models = pycolmap.incremental_mapping(base, folder / "frames", folder, mapper)
    posed = max((one.num_reg_images() for one in models.values()), default=0)
    print(
        f"COLMAP, poses only: {count / (time.perf_counter() - began):.2f} frames a second, "
        f"{posed} of {count} posed"
    )


def speed(options, folder):
    """Each run is a fresh process, timed whole. The first also compiles, so it is repeated."""
    for length in (options.lengths[0], *options.lengths):
        drive = folder / f"drive{length:g}"
        if not drive.exists():
            generate_drive(drive, replace(DEFAULT, road=replace(LANE, length=length)), seed=SEED)
        command = [sys.executable, "-m", "infra_gis", "reconstruct", drive / "drive.mp4", "-o", drive / "out"]
        command += [
            "--camera-height=1.5",
            "--fov=155d",
            "--track",
            drive / "track.gpx",
            "--overwrite",
            "--json",
        ]
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            result, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
        wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
        print(
            f"{length:g} m: {result['frames_used']} of {result['frames']} frames in {wall:.0f} s "
            f"({cpu:.0f} s of CPU), {result['frames_used'] / wall:.1f} kept frames a second, "
            f"{usage.ru_maxrss / 1024:.0f} MiB at most",
            flush=True,
        )
    if options.colmap:
        with tempfile.TemporaryDirectory() as name:
            colmap_poses(drive / "drive.mp4", Path(name))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["real", "saved", "mounts", "speed"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--lengths", type=float, nargs="+", default=[25, 100])
    parser.add_argument("--keep", type=Path, help="a folder for the drives and results")
    parser.add_argument("--colmap", action="store_true", help="also time COLMAP's own pipeline")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {"real": real, "saved": saved, "mounts": mounts, "speed": speed}[arguments.task](
            arguments, arguments.keep or Path(scratch)
        )
