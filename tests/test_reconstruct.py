"""From a rendered drive to its surface. Frames are small, so cells are 8 mm."""

import datetime
import json
from dataclasses import replace
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import pytest
import rasterio
from PIL import Image

from infra_gis import (
    Camera,
    assess_pavement,
    generate_drive,
    read_scan,
    read_survey,
    reconstruct_road,
    run_project,
)
from infra_gis.errors import InputError, OutputError, UsageError
from infra_gis.io.video import open_footage
from infra_gis.reconstruct.levelling import level
from infra_gis.reconstruct.views import View, stance
from infra_gis.reconstruct.widths import even_width
from infra_gis.synth.drives import LANE, Setting

SEED = 3
ROAD = replace(LANE, length=3.0, spacing=0.008, distresses=("pothole",), clutter=(), every=True)
SETTING = Setting(road=ROAD, pixels=640, fps=15)
CAMERA = Camera(1.5, fov="155d")


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive")
    generate_drive(folder, SETTING, seed=SEED)
    return folder


@cache
def frames_of(drive):
    return [shot.read() for shot in open_footage(drive / "drive.mp4").shots()]


def write_video(path, frames, *, milliseconds=None, rotation=0):
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 15, {"crf": "15", "preset": "veryfast"})
        context = stream.codec_context
        context.height, context.width, context.time_base = *frames[0].shape[:2], Fraction(1, 1000)
        stream.set_display_rotation(rotation)
        for number, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
            frame.pts, frame.time_base = (
                milliseconds[number] if milliseconds else 67 * number,
                context.time_base,
            )
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def write_frames(folder, frames):
    folder.mkdir()
    for number, rgb in enumerate(frames, 1):
        Image.fromarray(rgb).save(folder / f"frame {number}.jpg", quality=95)
    return folder


def noisy(frames, sigma=2):
    random = np.random.default_rng(0)
    return [
        (rgb + random.normal(0, sigma, (*rgb.shape[:2], 1))).clip(0, 255).astype(np.uint8) for rgb in frames
    ]


def metres_driven(drive, first, last):
    poses = np.array(json.loads((drive / "truth.json").read_text())["poses"])
    return np.linalg.norm(poses[last, :2, 3] - poses[first, :2, 3])


def test_a_drive_becomes_a_georeferenced_scan_whose_pothole_pavement_measures(drive, tmp_path):
    out = tmp_path / "out"
    result = reconstruct_road(drive / "drive.mp4", out, camera=CAMERA, track=drive / "track.gpx")
    assert sorted(path.name for path in out.iterdir()) == [
        "ortho.tif",
        "report.html",
        "road.laz",
        "surface.tif",
    ]
    assert (result.stretches, result.gaps, result.filmed_on) == (1, (), datetime.date(2025, 6, 12))
    assert result.length_m == pytest.approx(metres_driven(drive, 0, -1), rel=0.02)
    assert 0.0005 < result.noise_m < 0.004
    scan = read_scan(result.scan)
    points = scan.read()[::997]
    xyz = scan.frame.to_source(points.xyz)
    with rasterio.open(out / "surface.tif") as surface, rasterio.open(out / "ortho.tif") as ortho:
        assert surface.crs == ortho.crs == "EPSG:32632"
        assert np.ravel(list(surface.sample(xyz[:, :2]))) == pytest.approx(xyz[:, 2], abs=1e-4)
        assert (np.array(list(ortho.sample(xyz[:, :2])))[:, :3] == points.colour).all()
    (true,) = json.loads((drive / "truth.json").read_text())["distresses"]
    survey = assess_pavement(result.scan, tmp_path / "pavement").survey
    (found,) = [one for one in survey.distresses if one.kind == "pothole"]
    assert found.depth_m == pytest.approx(true["depth_m"], rel=0.1)
    assert found.width_m == pytest.approx(true["width_m"], rel=0.1)
    with pytest.raises(OutputError, match="--overwrite"):
        reconstruct_road(drive / "drive.mp4", out, camera=CAMERA)


def test_a_stabilised_video_gives_the_same_pothole_on_a_flat_road(drive, tmp_path):
    """Each frame is cropped by a tenth, and shifted and sheared by its own amounts."""
    random, crop = np.random.default_rng(0), cv2.getRotationMatrix2D((319.5, 179.5), 0, 1.1)
    warps = crop + random.normal(0, (0.002, 0.002, 5), (len(frames_of(drive)), 2, 3))
    frames = [
        cv2.warpAffine(rgb, warp, (640, 360), flags=cv2.INTER_CUBIC)
        for rgb, warp in zip(frames_of(drive), warps, strict=True)
    ]
    video = write_video(tmp_path / "steady.mp4", frames)
    result = reconstruct_road(video, tmp_path / "out", camera=Camera(1.5, fov="141d"))
    assert result.length_m == pytest.approx(metres_driven(drive, 0, -1), rel=0.02)
    scan = read_scan(result.scan)
    x, _, z = scan.frame.to_source(scan.read().xyz).T
    assert np.quantile(np.abs(z - np.median(z[abs(x) < 0.3]))[abs(x) < 0.3], 0.9) < 0.01
    (true,) = json.loads((drive / "truth.json").read_text())["distresses"]
    (found,) = assess_pavement(result.scan, tmp_path / "pavement").survey.distresses
    assert found.depth_m == pytest.approx(true["depth_m"], rel=0.1)


def test_a_project_rates_a_video_and_gives_it_no_place_without_a_track(drive, tmp_path):
    video = write_video(tmp_path / "plain.mp4", frames_of(drive))
    survey = f'date = 2025-04-03\nvideo = "{video.name}"\ncamera_height = 1.5\nfov = "155d"'
    asset = 'id = "R"\nkind = "road"\ncrs = "EPSG:25832"'
    (tmp_path / "project.toml").write_text(f"[[assets]]\n{asset}\n[[assets.surveys]]\n{survey}")
    result = run_project(tmp_path)
    assert result.ran == ["R: 2025-04-03 video", "R: 2025-04-03 road", "R: findings"]
    survey = read_survey(tmp_path / "results/assets/R/2025-04-03/road/distress.gpkg")
    assert [one.kind for one in survey.distresses] == ["pothole"] and survey.frame.crs is None


def test_a_folder_with_a_stop_a_bonnet_and_a_time_stamp_shows_only_road(drive, tmp_path, cli):
    frames = noisy([frames_of(drive)[number] for number in (*[0] * 5, 1, 2, 3, 4, 4, 4, 4, 5, 6, 7, 8, 9)])
    for number, rgb in enumerate(frames):
        rgb[310:] = (200, 0, 0)
        cv2.putText(rgb, f"12.06.2025 09:30:{number // 9:02d}", (200, 250), 0, 0.6, (0, 0, 255), 2)
    write_frames(tmp_path / "frames", frames)
    run = cli("reconstruct", "frames", "-o", "frames", "--camera-height=150cm", "--fov=155d", "--json")
    summary = json.loads(run.stdout)
    assert (summary["frames"], summary["stretches"], summary["crs"]) == (17, 1, None)
    assert summary["frames_used"] <= 10
    assert summary["length_m"] == pytest.approx(metres_driven(drive, 0, 9), rel=0.02)
    red, green, blue = read_scan(tmp_path / "frames/road.laz").read().colour.T.astype(int)
    assert np.mean((red > green + 60) | (blue > green + 60)) < 1e-4
    assert open_footage(tmp_path / "frames", skip=(tmp_path / "frames").glob("*.tif")).count == 17


def test_a_dark_spell_is_a_gap_and_is_named(drive, tmp_path):
    frames = frames_of(drive)
    video = write_video(tmp_path / "gap.mp4", [*frames[:4], *[frames[4] // 16] * 11, *frames[15:19]])
    result = reconstruct_road(video, tmp_path / "out", camera=CAMERA)
    assert result.stretches == 2
    (gap,) = result.gaps
    assert gap.startswith("Not surveyed: 0.2 s to 1.0 s, where it is too dark")
    along = np.sort(read_scan(result.scan).read().xyz[:, 1])
    assert np.diff(along).max() > 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frames: noisy([frames[3]] * 12), "the camera does not move"),
        (lambda frames: [np.roll(frames[3], 9 * (n % 3), 0) for n in range(8)], "the camera does not move"),
        (lambda frames: noisy([rgb * 0.1 for rgb in frames[:8]]), "too dark"),
        (lambda frames: [cv2.GaussianBlur(rgb, (0, 0), 4) for rgb in frames[:8]], "too blurred"),
        (lambda frames: noisy([cv2.blur(rgb, (1, 25)) for rgb in frames[:5]], 3), "too blurred"),
        (lambda frames: noisy([0 * frames[0] + 128] * 3, 20), "no road can be followed"),
    ],
    ids=["standing", "shaking", "dark", "out of focus", "smeared", "no road"],
)
def test_footage_that_shows_no_surface_is_refused(drive, tmp_path, spoil, message):
    video = write_video(tmp_path / "bad.mp4", spoil(frames_of(drive)))
    with pytest.raises(InputError, match=f"bad.mp4: .*{message}"):
        reconstruct_road(video, tmp_path / "out", camera=CAMERA)
    assert not (tmp_path / "out").exists()


def test_a_place_with_no_grain_is_a_hole(drive, tmp_path):
    """A puddle of 0.6 m is painted onto the road, beneath the second camera."""
    poses = np.array(json.loads((drive / "truth.json").read_text())["poses"])
    angles = np.linspace(0, 2 * np.pi, 40)
    rim = poses[1, :3, 3] + np.column_stack([0.3 * np.cos(angles), 0.3 * np.sin(angles), 0 * angles - 1.5])
    frames = [rgb.copy() for rgb in frames_of(drive)[:7]]
    for rgb, pose in zip(frames, poses, strict=False):
        cv2.fillPoly(
            rgb, [SETTING.lens.project((rim - pose[:3, 3]) @ pose[:3, :3]).astype(np.int32)], (90, 90, 99)
        )
    result = reconstruct_road(
        write_frames(tmp_path / "wet", noisy(frames)), tmp_path, camera=CAMERA, even_width=True
    )
    scan = read_scan(result.scan)
    away = np.hypot(*(scan.frame.to_source(scan.read().xyz)[:, :2] - (0, metres_driven(drive, 0, 1))).T)
    assert away.min() > 0.15
    assert np.sum((away > 0.4) & (away < 0.5)) * result.cell_m**2 > 0.8 * np.pi * (0.5**2 - 0.4**2)


def test_a_straight_drive_cannot_tell_its_lens(drive, tmp_path):
    with pytest.raises(InputError, match="straight drive cannot tell the focal length; give --fov"):
        reconstruct_road(drive / "drive.mp4", tmp_path / "out", camera=Camera(1.5))


def test_a_track_from_another_day_is_refused_before_any_frame_is_followed(drive, tmp_path, monkeypatch):
    monkeypatch.delattr("infra_gis.jobs.reconstruct_surface.track_drive")
    track = tmp_path / "other.gpx"
    track.write_text((drive / "track.gpx").read_text().replace("2025-06-12", "2025-06-20"))
    with pytest.raises(InputError, match=r"other\.gpx"):
        reconstruct_road(drive / "drive.mp4", tmp_path / "out", camera=CAMERA, track=track)


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        (Camera(150, fov=90), "a unit as in 150cm"),
        (Camera(1.5, fov=90, calibration="lens.json"), "give one"),
        (Camera(1.5, fisheye=True), "give --fov too"),
    ],
)
def test_options_at_odds_are_refused(drive, tmp_path, camera, message):
    with pytest.raises(UsageError, match=message):
        reconstruct_road(drive / "drive.mp4", tmp_path / "out", camera=camera)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_video_is_read_upright_and_at_its_own_times(drive, tmp_path, turns):
    frames = frames_of(drive)[:3]
    stored = [np.rot90(rgb, -turns) for rgb in frames]
    footage = open_footage(
        write_video(tmp_path / "v.mp4", stored, milliseconds=[0, 40, 200], rotation=90 * turns)
    )
    shots = list(footage.shots())
    assert footage.size == (640, 360)
    assert [shot.when for shot in shots] == pytest.approx([0, 0.04, 0.2])
    assert np.abs(shots[2].read().astype(int) - frames[2]).mean() < 3


def test_what_is_no_footage_is_named(drive, tmp_path):
    (tmp_path / "cut.mp4").write_bytes((drive / "drive.mp4").read_bytes()[:5000])
    frames = frames_of(drive)
    mixed = write_frames(tmp_path / "mixed", [*frames[:2], np.rot90(frames[2])])
    with pytest.raises(InputError, match=r"cut\.mp4: cannot be read as a video"):
        open_footage(tmp_path / "cut.mp4")
    with pytest.raises(InputError, match="holds 0 photos"):
        open_footage(tmp_path)
    with pytest.raises(InputError, match=r"frame 3\.jpg: at 360 x 640 pixels"):
        [shot.read() for shot in open_footage(mixed).shots()]


def drifting_views(count):
    """Steps of a third of the camera's height, whose unit grows by 0.1% and which tip by 0.05° each."""
    views, to_stretch, ground = [], np.eye(4), np.array([0, 0.8, 0.6])
    for number in range(count):
        size = 1.001**number
        views.append(
            View(
                number, number, stance(size * ground) @ np.linalg.inv(to_stretch), size * ground, SETTING.lens
            )
        )
        step = np.eye(4)
        step[:3, :3], step[1, 3] = cv2.Rodrigues(np.radians([0.05, 0, 0]))[0], size / 3
        to_stretch = to_stretch @ step
    return views


def test_drift_in_scale_and_pitch_does_not_enter():
    cameras = level(drifting_views(601), 1.5).cameras
    assert cameras[-1] == pytest.approx([0, 300, 1.5], abs=0.5)
    assert cameras[60:-60, 2] == pytest.approx(1.5, abs=0.002)


def test_the_width_correction_evens_a_road_that_tapers():
    course = level(drifting_views(101), 1.5)
    along = np.arange(0, 50, 0.1)
    half = 2 - 0.3 * along / 50
    evened = even_width(course, np.vstack([np.column_stack([side * half, along]) for side in (-1, 1)]))
    for number in (0, 50, 100):
        edge = [2 - 0.3 * number / 100, number / 2, 0, 1]
        moved = np.linalg.solve(evened.anchors[number], course.anchors[number] @ edge)
        assert moved[:2] == pytest.approx([2, number / 2], abs=0.02)


def test_a_sketch_among_the_frames_is_left_out_and_named(tmp_path):
    for number in range(4):
        cv2.imwrite(str(tmp_path / f"frame {number}.jpg"), np.zeros((270, 480, 3), np.uint8))
    cv2.imwrite(str(tmp_path / "a sketch.png"), np.zeros((300, 400, 3), np.uint8))
    footage = open_footage(tmp_path)
    assert (footage.size, footage.count) == ((480, 270), 4)
    assert "a sketch.png" in footage.notes[0]
