import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import photo, video
from PIL.ExifTags import Base

from infra_gis.errors import InputError, UsageError
from infra_gis.io.lenses import VIDEO_FOCAL, lens_from_metadata, read_calibration, write_calibration
from infra_gis.model.lens import Lens, lens_from_fov

SIZE = (1920, 1080)
BARREL = Lens(*SIZE, 1200.0, 1190.0, 950.0, 545.0, (-0.25, 0.07, 0.001, -0.002, 0.003))
FISHEYE = Lens(*SIZE, 850.0, 850.0, 955.0, 535.0, (0.04, 0.02, -0.01, 0.002), fisheye=True)


def same(read, lens):
    return replace(read, source="", calibrated=False) == lens


@pytest.mark.parametrize("lens", [BARREL, FISHEYE])
def test_rays_are_the_inverse_of_opencvs_projection(lens):
    pixels = np.mgrid[0:1920:101, 0:1080:83].reshape(2, -1).T
    project = cv2.fisheye.projectPoints if lens.fisheye else cv2.projectPoints
    back, _ = project(lens.rays(pixels)[:, None], np.zeros(3), np.zeros(3), lens.matrix, lens.coefficients)
    assert back[:, 0] == pytest.approx(pixels, abs=0.01)
    name, parameters = lens.to_colmap()
    assert Lens.from_colmap(name, SIZE, parameters).rays(pixels) == pytest.approx(lens.rays(pixels))


@pytest.mark.parametrize(
    ("fov", "across", "fisheye"), [(90, 90, False), ("155", 155, True), ("155d", 135.1, True)]
)
def test_fov(fov, across, fisheye):
    lens = lens_from_fov(fov, SIZE)
    assert (lens.fov, lens.fisheye) == (pytest.approx(across, abs=0.1), fisheye)


@pytest.mark.parametrize("fov", [0, 1.57, 400, "nan", "wide"])
def test_a_fov_that_is_no_angle(fov):
    with pytest.raises(UsageError, match="--fov"):
        lens_from_fov(fov, SIZE)


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
@pytest.mark.parametrize("lens", [BARREL, FISHEYE])
def test_files_that_opencv_writes(tmp_path, suffix, lens):
    file = cv2.FileStorage(path := str(tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE)
    fields = {"image_width": 1920, "image_height": 1080, "fisheye_model": int(lens.fisheye)}
    fields |= {"camera_matrix": lens.matrix, "distortion_coefficients": np.array([lens.distortion])}
    for name, value in fields.items():
        file.write(name, value)
    file.release()
    assert same(read_calibration(path, SIZE), lens)


def test_other_programs_files(tmp_path):
    (tmp_path / "cameras.txt").write_text(
        "# Cameras\n1 OPENCV_FISHEYE 1920 1080 850 850 955.5 535.5 .04 .02 -.01 .002\n"
    )
    inner = {"camera_matrix": FISHEYE.matrix.tolist(), "distortion_coeffs": FISHEYE.distortion}
    profile = {"camera_model": "HERO8", "calib_dimension": {"w": 1920, "h": 1080}, "fisheye_params": inner}
    (tmp_path / "gyroflow.json").write_text(json.dumps(profile), "utf-8-sig")
    (tmp_path / "kalibr.yaml").write_text(
        "cam0:\n  camera_model: pinhole\n  distortion_model: equidistant\n  resolution: [1920, 1080]\n"
        "  intrinsics: [850, 850, 955, 535]\n  distortion_coeffs: [0.04, 2e-2, -0.01, 0.002]\n"
    )
    write_calibration(tmp_path / "own.json", FISHEYE)
    assert [same(read_calibration(path, SIZE), FISHEYE) for path in tmp_path.iterdir()] == [True] * 4


def test_a_calibration_follows_the_frames_size(tmp_path):
    (path := tmp_path / "c.json").write_text(
        '{"calibration": {"f": 1000, "cx": 959.5, "cy": 539.5, "size": [1920, 1080]}}'
    )
    assert same(read_calibration(path, (960, 540)), Lens.centred((960, 540), 500))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"f": 1000, "width": 1600, "height": 1200}', "not the shape of"),
        ('{"f": 2000, "cx": 1920, "cy": 1080}', "states no width and height"),
        ('{"f": 4.2}', "too short to be in pixels"),
        ('{"f": -900}', "describe no lens"),
        ('{"f": 900, "D": [0.1, 0.1, 0.1, 0.1]}', "fisheye"),
        ('{"left": {"f": 900}, "right": {"f": 901}}', "more than one camera"),
        ("[]", "no focal length"),
        ('{"f": ', "no usable calibration"),
    ],
)
def test_calibrations_that_would_mislead(tmp_path, text, cause):
    (path := tmp_path / "c.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_calibration(path, SIZE)


def test_focal_length_from_metadata(tmp_path):
    stated = photo(tmp_path / "a.jpg", {Base.FocalLengthIn35mmFilm: 36})
    assert lens_from_metadata(stated, (3000, 2000)).fx == pytest.approx(3000)
    phone = video(tmp_path / "a.mov", 1, {VIDEO_FOCAL: "26"})
    assert lens_from_metadata(phone, SIZE).fov == pytest.approx(67.3, abs=0.1)
    action = photo(tmp_path / "b.jpg", {Base.FocalLengthIn35mmFilm: 15})
    assert lens_from_metadata(action, SIZE) is lens_from_metadata(video(tmp_path / "b.mp4", 1), SIZE) is None
