"""Reading each format, and refusing broken files."""

import datetime

import laspy
import numpy as np
import pytest
from scan_files import UTM, cartesian, cloud, e57, in_source, las, ply

from infra_gis.errors import InputError, UsageError
from infra_gis.io import las as las_module
from infra_gis.io.scans import open_parts, read_scan, scan_paths

XYZ = cloud()
RAMP = np.arange(len(XYZ))
FORMS = ["ascii", "binary_little_endian", "binary_big_endian"]
WRITERS = {
    "a.las": las,
    "a.laz": las,
    "a.e57": lambda path, xyz: e57(path, (cartesian(xyz), {})),
    "a.ply": ply,
    "text.ply": lambda path, xyz: ply(path, xyz, "ascii"),
}


@pytest.mark.parametrize("suffix", ["las", "LAZ"])
@pytest.mark.parametrize(("version", "form"), [("1.1", 0), ("1.2", 3), ("1.3", 5), ("1.4", 6), ("1.4", 10)])
def test_las_versions(tmp_path, suffix, version, form):
    scan = read_scan(las(tmp_path / f"a.{suffix}", XYZ + UTM, version=version, form=form, intensity=RAMP))
    points = scan.read()
    assert np.abs(points.xyz).max() < 10
    assert scan.frame.to_source(points.xyz) == pytest.approx(XYZ + UTM, abs=1e-6)
    assert points.intensity.tolist() == RAMP.tolist()
    assert (scan.count, scan.frame.crs, points.colour, scan.surveyed_on) == (200, None, None, None)


@pytest.mark.parametrize("name", WRITERS)
def test_batches_of_any_size_give_the_same_points(tmp_path, name):
    (part,) = open_parts(WRITERS[name](tmp_path / name, XYZ))
    batches = [batch.xyz for batch in part.read(64)]
    assert list(map(len, batches)) == [64, 64, 64, 8]
    assert np.concatenate(batches) == pytest.approx(XYZ)


@pytest.mark.parametrize("depth", [1, 256, 257])
def test_colour_of_8_or_16_bits(tmp_path, depth):
    path = las(tmp_path / "a.laz", XYZ, red=RAMP * depth, green=255 * depth)
    assert read_scan(path).read().colour.tolist() == [[red, 255, 0] for red in RAMP]


def test_withheld_points_are_left_out(tmp_path):
    assert in_source(read_scan(las(tmp_path / "a.laz", XYZ, withheld=RAMP % 2))) == pytest.approx(XYZ[::2])


def test_intensity_is_none_only_if_constant_throughout(tmp_path):
    assert read_scan(las(tmp_path / "a.las", XYZ, intensity=65535)).read().intensity is None
    xyz, late = cloud(120_000), np.arange(120_000) // 100_000 * 7
    for path in (
        las(tmp_path / "b.laz", xyz, intensity=late),
        e57(tmp_path / "b.e57", (cartesian(xyz, intensity=late), {})),
    ):
        assert np.array_equal(read_scan(path).read().intensity, late)


@pytest.mark.parametrize(
    ("time", "adjusted", "date"),
    [
        (283_670_659, True, datetime.date(2020, 9, 9)),
        (283_670, False, None),
        (283_670, True, None),
        (0, True, None),
    ],
)
def test_date_is_that_of_adjusted_gps_time(tmp_path, time, adjusted, date):
    assert read_scan(las(tmp_path / "a.las", XYZ, gps_time=time, adjusted=adjusted)).surveyed_on == date


def test_e57_poses_stations_invalid_points_and_date(tmp_path):
    pose = {
        "pose/rotation/w": 0.5**0.5,
        "pose/rotation/z": 0.5**0.5,
        "acquisitionStart/dateTimeValue": 1_283_670_659,
    }
    pose |= {f"pose/translation/{axis}": value for axis, value in zip("xyz", UTM, strict=True)}
    lost = np.vstack([XYZ, np.zeros((5, 3))])
    first = cartesian(lost, cartesianInvalidState=np.arange(205) < 10)
    second = {
        "sphericalRange": [2, 3],
        "sphericalAzimuth": [np.pi / 2, 0],
        "sphericalElevation": [0, np.pi / 2],
    }
    scan = read_scan(e57(tmp_path / "a.e57", (first, pose), (second, {"pose/translation/x": 500_003})))
    turned = XYZ[10:, [1, 0, 2]] * [-1, 1, 1] + UTM
    assert in_source(scan) == pytest.approx(np.vstack([turned, [[500_003, 2, 0], [500_003, 0, 3]]]), abs=1e-6)
    assert scan.frame.to_source(scan.stations) == pytest.approx(np.array([UTM, [500_003, 0, 0]]))
    assert (scan.count, scan.surveyed_on) == (207, datetime.date(2020, 9, 9))


def test_e57_shift_of_a_merged_cloud_is_no_station(tmp_path):
    scan = read_scan(
        e57(tmp_path / "a.e57", (cartesian(XYZ), {"pose/translation/x": 500_000}), crs="EPSG:25832")
    )
    assert (len(scan.stations), scan.frame.crs.to_epsg()) == (0, 25832)


def test_e57_16_bit_colour_and_invalid_intensity(tmp_path):
    fields = cartesian(XYZ[:3], intensity=[0.2, 9, 0.4], isIntensityInvalid=[0, 1, 0])
    fields |= dict.fromkeys(("colorRed", "colorGreen", "colorBlue"), (0, 32768, 65535))
    points = read_scan(e57(tmp_path / "a.e57", (fields, {}))).read()
    assert points.intensity == pytest.approx([0.2, 0.3, 0.4])
    assert points.colour[:, 0].tolist() == [0, 128, 255]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("faces", [None, "before", "after"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_ply_clouds_and_meshes(tmp_path, form, faces, newline):
    fields = dict.fromkeys(("red", "green", "blue"), ("uchar", RAMP)) | {
        "scalar_Intensity": ("float", RAMP / 256)
    }
    scan = read_scan(ply(tmp_path / "a.ply", XYZ + UTM, form, faces=faces, newline=newline, **fields))
    assert in_source(scan) == pytest.approx(XYZ + UTM, abs=1e-6)
    assert scan.read().intensity == pytest.approx(RAMP / 256)
    assert scan.read().colour[:, 2].tolist() == RAMP.tolist()


@pytest.mark.parametrize("form", FORMS)
def test_ply_without_lost_or_infinite_points(tmp_path, form):
    junk = [[np.nan, 1, 1], [1, np.inf, 1], [0, 0, 0], [0, 0, 0]]
    assert read_scan(ply(tmp_path / "a.ply", np.vstack([junk, XYZ]), form)).read().xyz == pytest.approx(XYZ)


def test_single_precision_is_refused_at_map_coordinates_but_not_in_text(tmp_path):
    with pytest.raises(InputError, match=r"rounded them to 0\.5 m"):
        read_scan(ply(tmp_path / "a.ply", XYZ + UTM, kind="float"))
    scan = read_scan(ply(tmp_path / "b.ply", XYZ + UTM, "ascii", kind="float"))
    assert in_source(scan) == pytest.approx(XYZ + UTM, abs=1e-6)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("share", [0, 0.005, 0.05, 0.5, 0.97])
def test_cut_off_file(tmp_path, name, share):
    path = WRITERS[name](tmp_path / name, XYZ)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=rf"{name}: .*(cut off|empty).*; [^\n]*again$"):
        read_scan(path).read()


@pytest.mark.parametrize("name", ["a.las", "a.laz", "a.e57", "text.ply"])
def test_file_with_a_hole(tmp_path, name):
    path = WRITERS[name](tmp_path / name, cloud(2000) + UTM)
    data = path.read_bytes()
    path.write_bytes(data[:5000] + bytes(1000) + data[6000:])
    with pytest.raises(InputError, match=name):
        read_scan(path).read()


@pytest.mark.parametrize("form", FORMS)
def test_ply_with_more_points_than_its_header_says(tmp_path, form):
    path = ply(tmp_path / "a.ply", XYZ, form)
    path.write_bytes(path.read_bytes().replace(b"vertex 200", b"vertex 150"))
    with pytest.raises(InputError, match="more than the 150 points"):
        read_scan(path).read()


def test_las_whose_header_was_never_completed(tmp_path):
    data = las(tmp_path / "a.las", XYZ, keys={}).read_bytes()
    (tmp_path / "a.las").write_bytes(data[:107] + bytes(4) + data[111:])
    with pytest.raises(InputError, match="more than the 0 points"):
        read_scan(tmp_path / "a.las")


def test_las_cut_off_in_the_crs_after_its_points(tmp_path):
    data = laspy.read(las(tmp_path / "a.las", XYZ + UTM, "EPSG:25832"))
    data.evlrs = laspy.vlrs.vlrlist.VLRList([data.vlrs.pop()])
    data.write(path := tmp_path / "b.las")
    assert read_scan(path).frame.crs.to_epsg() == 25832
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut off"):
        read_scan(path)


def test_a_panic_in_lazrs_is_an_input_error(tmp_path, monkeypatch):
    def panic(*_):
        raise type("PanicException", (BaseException,), {})("index out of bounds")

    path = las(tmp_path / "a.laz", XYZ)
    monkeypatch.setattr(laspy.LasReader, "read_points", panic)
    with pytest.raises(InputError, match="damaged"):
        las_module.open_parts(path)


def test_no_points(tmp_path):
    with pytest.raises(InputError, match="no valid points"):
        read_scan(las(tmp_path / "a.laz", np.empty((0, 3))))
    las(tmp_path / "b.laz", XYZ)
    assert "a.laz: it holds no valid points." in read_scan(tmp_path).notes


def test_paths(tmp_path):
    for name in ("b.LAZ", "a[1].ply", "a1.ply", "._b.laz", "notes.txt", "truth.json"):
        (tmp_path / name).touch()

    def names(paths):
        return [path.name for path in scan_paths(paths)]

    assert names(tmp_path) == names(f"{tmp_path}/*") == ["a1.ply", "a[1].ply", "b.LAZ"]
    assert names(tmp_path / "a[1].ply") == ["a[1].ply"]
    assert names([tmp_path / "b.LAZ", tmp_path]) == ["b.LAZ", "a1.ply", "a[1].ply"]
    for name, fault in (("c*.laz", "no such file"), ("*.txt", "no LAS"), ("notes.txt", "not a format")):
        with pytest.raises(InputError, match=fault):
            read_scan(tmp_path / name)
    with pytest.raises(UsageError, match="no scan"):
        scan_paths([])


@pytest.mark.parametrize(("top", "gain"), [(1, 65535), (255, 257), (65535, 1)])
def test_intensity_scales_of_one_epoch_are_matched(tmp_path, top, gain):
    wide = las(tmp_path / "a.las", XYZ, intensity=RAMP * 257)
    other = ply(tmp_path / "b.ply", XYZ, intensity=("double", RAMP * top / 255))
    scan = read_scan([wide, other])
    assert scan.read().intensity == pytest.approx(np.tile(RAMP * 257, 2), rel=1e-5)
    assert any("multiplied" in note for note in scan.notes) == (gain != 1)


def test_a_dark_tile_is_not_taken_for_8_bits(tmp_path):
    paths = [las(tmp_path / f"{gain}.las", XYZ, intensity=RAMP * gain) for gain in (1, 3)]
    assert read_scan(paths).read().intensity.tolist() == [*RAMP, *RAMP * 3]


def test_every_chunk_has_the_same_attributes(tmp_path):
    scan = read_scan([las(tmp_path / "a.las", XYZ, intensity=RAMP, red=RAMP), ply(tmp_path / "b.ply", XYZ)])
    assert [(chunk.intensity, chunk.colour) for chunk in scan.chunks()] == [(None, None)] * 2
    assert any(note.startswith("b.ply: it has no intensity") for note in scan.notes)
