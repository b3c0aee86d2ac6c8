import json
from dataclasses import replace
from itertools import islice

import av
import cv2
import numpy as np
import pytest

from infra_gis import generate_drive
from infra_gis.errors import UsageError
from infra_gis.io.lenses import read_calibration
from infra_gis.io.tracks import read_track
from infra_gis.reconstruct.georeference import georeference
from infra_gis.synth.drives import LANE, Setting, make_drive

ROAD = replace(LANE, length=4, spacing=0.008, distresses=("pothole",), clutter=(), every=True, radius=20)
SMALL = Setting(road=ROAD, pixels=320, fps=5)


@pytest.mark.parametrize("mount", [{}, {"forward": True, "fov": 90, "pitch": 50}])
def test_two_frames_agree_about_a_potholes_floor_only_at_its_true_depth(mount):
    drive = make_drive(10, replace(SMALL, pixels=640, speed=2.5, **mount))
    hole = max(drive.road.distresses, key=lambda one: one.area_m2)
    x, y = np.mgrid[-1:1:30j, -1:1:30j] * hole.width_m / 4 + np.reshape(
        hole.geometry.centroid.coords, (2, 1, 1)
    )
    floor = np.column_stack([x.ravel(), y.ravel(), drive.road.at(x, y).height])
    poses, lens = drive.poses(), drive.setting.lens
    ahead = [(floor.mean(0) - pose[:3, 3]) @ pose[:3, :3] for pose in poses]
    first = int(np.argmax([one[2] / np.linalg.norm(one) for one in ahead]))
    frames = list(islice(drive.frames(), first, first + 2))

    def agreement(rise):
        tones = []
        for frame, pose in zip(frames, poses[first:], strict=False):
            pixels = lens.project((floor + np.array([0, 0, rise]) - pose[:3, 3]) @ pose[:3, :3]).astype("f4")
            tones.append(cv2.remap(frame, pixels[None], None, cv2.INTER_LINEAR).sum(2, float).ravel())
        return np.corrcoef(tones)[0, 1]

    assert abs(max(np.arange(-0.03, 0.05, 0.001), key=agreement)) < 0.0025 < hole.depth_m / 5


def test_the_same_seed_gives_the_same_frames_with_a_bonnet_and_traffic():
    setting = replace(SMALL, pixels=160, pitch=20, bonnet=True, traffic=True)
    one, other = (next(make_drive(1, setting).frames()).astype(int) for _ in range(2))
    assert (one == other).all()
    assert one[-3, 80, 2] > one[-3, 80, 0] + 20
    assert (one[..., 0] > 2 * one[..., 1]).mean() > 0.005


def test_the_files_belong_together(tmp_path):
    generate_drive(tmp_path, SMALL, seed=2)
    truth = json.loads((tmp_path / "truth.json").read_text())
    cameras = np.array(truth["poses"])[:, :3, 3]
    with av.open(tmp_path / "drive.mp4") as file:
        times = np.array([frame.time for frame in file.decode(video=0)])
    assert read_calibration(tmp_path / "calibration.json", (320, 180)).fx == SMALL.lens.fx
    placed = georeference(
        [(cameras, times)], read_track(tmp_path / "drive.mp4", tmp_path / "track.gpx"), camera_height=1.5
    )
    moved = np.column_stack([(after := placed.placements[0].after).real, after.imag, cameras[:, 2]])
    off = placed.frame.to_source(moved) - truth["origin"] - cameras
    assert 0.1 < np.linalg.norm(off, axis=1).max() < placed.position_error_m
    assert 0 < truth["pci"] < 100


def test_a_setting_out_of_range():
    with pytest.raises(UsageError, match="--camera-height"):
        Setting(camera_height=150)
