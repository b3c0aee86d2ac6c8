"""CRSs, units and heights: on reading, between epochs and on writing."""

import pickle

import laspy
import numpy as np
import pyproj
import pytest
from scan_files import US_FOOT, UTM, cartesian, cloud, e57, in_source, las, moved, ply

from infra_gis.errors import InputError, OutputError, UsageError
from infra_gis.io.las import write_laz
from infra_gis.io.scans import read_scan
from infra_gis.model.frame import Frame
from infra_gis.model.scan import Points

XYZ = cloud()
SITE = "EPSG:32632"
OREGON = XYZ + np.array([194_000, 259_000, 130])
CURVED = {"EPSG:4326": (1e-9, 1e-9, 1e-4), "EPSG:3857": 1e-4, "EPSG:4978": 1e-4}
LAMBERT = {2048: 4152, 3072: 32767, 3075: 8, 3076: 9002, 3078: 43.0, 3079: 45.5, 3084: -120.5, 3085: 41.75}


def noted(scan, words):
    return any(words in note for note in scan.notes)


def spans(xyz):
    return np.linalg.norm(xyz - xyz[0], axis=1)


def in_crs(folder, crs, xyz=XYZ):
    return las(folder / f"{crs[5:]}.laz", moved(xyz + UTM, SITE, crs), crs, scale=CURVED.get(crs, 1e-4))


@pytest.mark.parametrize(
    ("keys", "unit", "vertical", "code", "heights"),
    [
        ({3072: 2991}, 1, 1, 2991, None),
        ({3072: 2991, 3076: 9002}, 0.3048, 0.3048, 2992, None),
        ({3072: 2991, 4096: 5703, 4099: 9003}, 1, US_FOOT, 2991, "EPSG:5703"),
        ({3072: 2992, 4096: 5103, 4099: 9001}, 0.3048, 1, 2992, "North American Vertical Datum 1988"),
        ({3072: 32767, 3076: 9003}, US_FOOT, US_FOOT, None, None),
        ({1024: 1, 2048: 4269, 3076: 9002}, 0.3048, 0.3048, None, None),
        (LAMBERT | {3086: 1312335.958}, 0.3048, 0.3048, 2994, None),
        (LAMBERT | {3086: 400000.0}, 0.3048, 0.3048, 2994, None),
    ],
)
def test_geotiff_keys(tmp_path, keys, unit, vertical, code, heights):
    stored = OREGON / [unit, unit, vertical]
    scan = read_scan(las(tmp_path / "a.las", stored, keys=keys))
    assert spans(scan.read().xyz) == pytest.approx(spans(XYZ), abs=1e-3)
    assert in_source(scan) == pytest.approx(stored, abs=1e-4)
    assert (scan.frame.crs and scan.frame.crs.to_epsg(), scan.frame.height_system) == (code, heights)


@pytest.mark.parametrize(
    ("crs", "note"), [("EPSG:4978", "geocentric"), ("EPSG:4326", "degrees"), ("nonsense", "not a known")]
)
def test_a_crs_that_cannot_be_right_is_dropped(tmp_path, crs, note):
    path = las(tmp_path / "a.las", XYZ + UTM, crs)
    assert read_scan(path).frame.crs is None
    assert noted(read_scan(path), note)
    assert read_scan(path, crs=SITE).frame.crs.to_epsg() == 32632


@pytest.mark.parametrize("code", [31467, 5513, 3035])
def test_crss_with_unusual_axes_keep_their_code(tmp_path, code):
    stored = moved(XYZ + UTM, SITE, code)
    scan = read_scan(las(tmp_path / "a.las", stored, pyproj.CRS(code).to_wkt("WKT1_GDAL")))
    write_laz(tmp_path / "out.laz", scan.frame, [(scan.read(), {})])
    copy = laspy.read(tmp_path / "out.laz")
    assert scan.frame.crs.to_epsg() == copy.header.parse_crs().to_epsg() == code
    assert copy.xyz == pytest.approx(stored, abs=2e-4)


@pytest.mark.parametrize("crs", CURVED)
def test_lengths_are_true_to_the_ground(tmp_path, crs):
    scan = read_scan(in_crs(tmp_path, crs))
    xyz = scan.read().xyz
    assert spans(xyz) == pytest.approx(spans(moved(XYZ + UTM, SITE, "EPSG:4978")), abs=3e-4)
    assert xyz[:, 2] - xyz[0, 2] == pytest.approx(XYZ[:, 2] - XYZ[0, 2], abs=3e-4)
    frame = pickle.loads(pickle.dumps(scan.frame))
    assert moved(frame.to_source(xyz), crs, SITE) == pytest.approx(XYZ + UTM, abs=2e-4)
    flat = frame.for_maps()
    assert not flat.crs.is_geocentric
    assert moved(flat.to_source(xyz[:, :2]), flat.crs, SITE) == pytest.approx((XYZ + UTM)[:, :2], abs=2e-4)


@pytest.mark.parametrize("first", [SITE, *CURVED])
@pytest.mark.parametrize("second", ["EPSG:32633", *CURVED])
def test_an_epoch_comes_in_the_frame_of_another(tmp_path, first, second):
    before = read_scan(in_crs(tmp_path, first))
    expected = before.read().xyz[150:]
    after = read_scan(in_crs(tmp_path, second, XYZ[150:]), frame=before.frame)
    assert after.read().xyz == pytest.approx(expected, abs=3e-4)
    assert (after.frame, after.own_frame.crs) == (before.frame, pyproj.CRS(second))


def test_files_of_one_epoch_in_different_crss_agree_in_any_frame(tmp_path):
    paths = [in_crs(tmp_path, crs) for crs in ("EPSG:4326", SITE, "EPSG:32633")]
    for frame in (None, Frame()):
        first, *others = read_scan(paths, frame=frame).chunks()
        assert [other.xyz for other in others] == [pytest.approx(first.xyz, abs=3e-4)] * 2


def test_options_supply_only_what_a_file_lacks(tmp_path):
    bare = read_scan(ply(tmp_path / "a.ply", (XYZ + UTM) * 1000), crs=SITE, unit="mm")
    stated = read_scan(las(tmp_path / "b.las", XYZ + UTM, SITE), crs="EPSG:2992", unit="ft", frame=bare.frame)
    assert stated.read().xyz == pytest.approx(bare.read().xyz, abs=1e-6)
    assert bare.frame.to_source(bare.read().xyz)[:, :2] == pytest.approx((XYZ + UTM)[:, :2], abs=1e-6)
    assert noted(stated, "although --crs gives EPSG:2992")
    assert noted(stated, "although --unit gives foot")


def test_a_compound_crs_gives_the_unit_of_height(tmp_path):
    scan = read_scan(ply(tmp_path / "a.ply", OREGON / [1, 1, US_FOOT]), crs="EPSG:2991+6360")
    assert spans(scan.read().xyz) == pytest.approx(spans(XYZ))


def test_e57_is_in_metres_whatever_the_crs(tmp_path):
    scan = read_scan(e57(tmp_path / "a.e57", (cartesian(OREGON), {})), crs="EPSG:2992", unit="ft")
    assert in_source(scan) == pytest.approx(OREGON / [0.3048, 0.3048, 1], abs=1e-6)


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"unit": "rod"}, "--unit"),
        ({"crs": "here"}, "--crs"),
        ({"crs": "EPSG:4326"}, "cannot be in"),
        ({"height_offset": np.nan}, "offset"),
    ],
)
def test_bad_options(tmp_path, options, fault):
    with pytest.raises(UsageError, match=fault):
        read_scan(ply(tmp_path / "a.ply", XYZ + UTM), **options)


def test_degrees_without_a_crs_are_not_read_as_metres(tmp_path):
    path = ply(tmp_path / "a.ply", moved(XYZ + UTM, SITE, "EPSG:4326"))
    with pytest.raises(InputError, match="look like degrees"):
        read_scan(path)
    assert spans(read_scan(path, crs="EPSG:4326").read().xyz) == pytest.approx(spans(XYZ), abs=0.01)


@pytest.mark.parametrize(("size", "unit"), [(1, None), (0.3048, None), (0.001, "mm")])
def test_only_the_first_has_a_crs(tmp_path, size, unit):
    before = read_scan(las(tmp_path / "a.las", OREGON / 0.3048, "EPSG:2992"))
    after = read_scan(ply(tmp_path / "b.ply", OREGON / size), unit=unit, frame=before.frame)
    assert after.read().xyz == pytest.approx(before.read().xyz, abs=1e-4)
    assert after.own_frame.crs is None
    assert noted(after, "taken as they are")


def test_only_the_second_has_a_crs(tmp_path):
    before = read_scan(ply(tmp_path / "a.ply", OREGON))
    after = read_scan(las(tmp_path / "b.las", OREGON / 0.3048, "EPSG:2992"), frame=before.frame)
    assert after.read().xyz == pytest.approx(before.read().xyz, abs=1e-4)
    assert after.frame.crs is None


def test_one_height_system_in_two_units(tmp_path):
    before = read_scan(las(tmp_path / "a.las", OREGON, "EPSG:2991+5703"))
    path = las(tmp_path / "b.las", OREGON / [0.3048, 0.3048, US_FOOT], "EPSG:2992+6360")
    assert read_scan(path, frame=before.frame).read().xyz == pytest.approx(before.read().xyz, abs=1e-4)


@pytest.mark.parametrize("other", ["EPSG:25832+5709", "EPSG:4978"])
def test_two_height_systems_need_an_offset(tmp_path, other):
    first = las(tmp_path / "a.las", XYZ + UTM, "EPSG:25832+5799")
    second = las(tmp_path / "b.las", moved(XYZ + UTM - [0, 0, 2], SITE, other.split("+")[0]), other)
    with pytest.raises(InputError, match=r"b\.las: .*--height-offset"):
        read_scan(second, frame=read_scan(first).frame)
    one, two = read_scan([first, second], height_offset=2).chunks()
    assert two.xyz == pytest.approx(one.xyz, abs=1e-3)


def test_a_known_transformation_of_heights(tmp_path):
    """EPSG puts the Caspian datum 28 m below the Baltic one."""
    xyz = XYZ + np.array([400_000, 4_470_000, 0])
    before = read_scan(las(tmp_path / "a.las", xyz, "EPSG:32639+5705"))
    after = read_scan(
        las(tmp_path / "b.las", xyz + np.array([0, 0, 28]), "EPSG:32639+5611"), frame=before.frame
    )
    assert after.read().xyz == pytest.approx(before.read().xyz, abs=1e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: read_scan(ply(folder / "a.ply", XYZ)),
        lambda folder: read_scan(ply(folder / "a.ply", XYZ * 1000), unit="mm"),
        lambda folder: read_scan(las(folder / "a.las", OREGON, "EPSG:2991+6360")),
        lambda folder: read_scan(las(folder / "a.las", OREGON, keys={3072: 2992, 4096: 5103, 4099: 9001})),
        lambda folder: read_scan(las(folder / "a.las", OREGON, keys={3072: 2991, 4099: 9002})),
        *(lambda folder, crs=crs: read_scan(in_crs(folder, crs)) for crs in CURVED),
    ],
)
def test_written_laz_has_the_source_s_crs_and_units(tmp_path, make):
    scan = make(tmp_path)
    write_laz(tmp_path / "out.laz", scan.frame, [(scan.read(), {})])
    copy = read_scan(tmp_path / "out.laz", frame=scan.frame)
    assert copy.read().xyz == pytest.approx(scan.read().xyz, abs=1e-4)
    assert copy.own_frame.crs == scan.frame.crs
    assert copy.own_frame.vertical_unit == pytest.approx(scan.frame.vertical_unit)
    assert bool(copy.own_frame.height_system) == bool(scan.frame.height_system)


@pytest.mark.parametrize(
    ("intensity", "stored"),
    [([0, 7, 40000], [0, 7, 40000]), ([0, 0.2, 1], [0, 13107, 65535]), ([-16, -8, 16], [0, 16384, 65535])],
)
def test_written_attributes(tmp_path, intensity, stored):
    points = Points(XYZ[:3], np.float32(intensity), np.uint8([[0, 128, 255]] * 3))
    extra = {"score": np.float32([0.5, np.nan, 2]), "defect_id": np.uint32([0, 1, 70000])}
    frame = Frame(pyproj.CRS(SITE), origin=tuple(UTM))
    write_laz(tmp_path / "a.laz", frame, iter([(Points(XYZ[:0]), {}), (points, extra), (points, extra)]))
    data = laspy.read(tmp_path / "a.laz")
    assert (str(data.header.version), data.header.are_points_compressed) == ("1.4", True)
    assert (data.header.scales.tolist(), data.header.parse_crs().to_epsg()) == ([1e-4] * 3, 32632)
    assert data.xyz[3:] == pytest.approx(XYZ[:3] + UTM, abs=1e-6)
    assert (data.intensity.tolist(), data.blue[0]) == (stored * 2, 65535)
    np.testing.assert_array_equal(data.score[3:], extra["score"])
    assert data.defect_id.tolist() == [0, 1, 70000] * 2


def test_a_wide_extent_is_written_coarser_and_never_wraps(tmp_path):
    far = Points(XYZ * [1e5, 1, 1])
    write_laz(tmp_path / "a.laz", Frame(), [(far, {})])
    assert laspy.read(tmp_path / "a.laz").xyz == pytest.approx(far.xyz, abs=1e-3)
    with pytest.raises(OutputError, match="too far apart"):
        write_laz(tmp_path / "b.laz", Frame(), [(Points(XYZ), {}), (far, {})])


def test_writing_no_points(tmp_path):
    write_laz(tmp_path / "a.laz", Frame(), [])
    header = laspy.read(tmp_path / "a.laz").header
    assert (header.point_count, header.parse_crs()) == (0, None)
