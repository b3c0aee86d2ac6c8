"""Time our FPFH beside Open3D's: python benchmarks/fpfh.py [--points N] [--threads N]

Both get the same points and normals, from a rough vault in the paper's 2 cm voxels, and the paper's radius of
1 m with no cap on the neighbours. Open3D makes 33 bins; ours makes 90, and the 30 of the intensity feature.
Open3D comes from ``pip install "open3d-cpu>=0.20"``.
"""

import argparse
import os
import time

import numpy as np
import open3d

from infra_gis.change.paper import RADIUS, VOXEL
from infra_gis.change.paper.histograms import fast_histograms
from infra_gis.change.paper.surface import make_surface
from infra_gis.geometry.voxels import voxel_keys, voxelise
from infra_gis.model.scan import Points

VAULT_RADIUS = 3.0
POINTS_PER_M2 = 25_000


def vault(count, voxel):
    """The ``count`` voxels nearest the crown of a vault with 2 mm of noise."""
    rng, area = np.random.default_rng(0), count * voxel**2
    arc, size = min(area**0.5, np.pi * VAULT_RADIUS), int(area * POINTS_PER_M2)
    angle, reach = rng.uniform(-0.5, 0.5, size) * arc / VAULT_RADIUS, rng.normal(VAULT_RADIUS, 0.002, size)
    xyz = np.column_stack([reach * np.sin(angle), rng.uniform(0, area / arc, size), reach * np.cos(angle)])
    points = Points(xyz, rng.normal(0.5, 0.1, size).astype(np.float32))
    surface = make_surface(points, voxelise(xyz, voxel)[0], voxel)
    kept = np.argsort(np.hypot(surface.xyz[:, 0], surface.xyz[:, 1] - area / arc / 2))[:count]
    kept = kept[np.argsort(voxel_keys(surface.xyz[kept], voxel))]  # in rows, as from a scanner
    return surface.xyz[kept], surface.normals[kept], surface.intensity[kept]


def timed(name, run):
    wall, cpu = time.perf_counter(), time.process_time()
    run()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name:8}{wall:8.2f} s, {cpu:8.2f} s of CPU")
    return wall, cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=25_000)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    open3d.utility.set_max_threads(options.threads)
    xyz, normals, intensity = vault(options.points, VOXEL)
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(xyz))
    cloud.normals = open3d.utility.Vector3dVector(normals)
    search = open3d.geometry.KDTreeSearchParamRadius(RADIUS)
    fast_histograms(xyz[:100], normals[:100], intensity[:100], RADIUS)  # compiles, or loads the cache
    print(f"{len(xyz):,} points, radius {RADIUS:g} m, {options.threads} threads, Open3D {open3d.__version__}")
    ours = timed("ours", lambda: fast_histograms(xyz, normals, intensity, RADIUS, threads=options.threads))
    theirs = timed("Open3D", lambda: open3d.pipelines.registration.compute_fpfh_feature(cloud, search))
    print(f"{theirs[0] / ours[0]:.0f} times as fast, {theirs[1] / ours[1]:.0f} times by CPU time")


if __name__ == "__main__":
    main()
