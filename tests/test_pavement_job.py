import csv
import json

import laspy
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from road_scans import bowl, bowl_volume, lattice, points_of
from scipy.spatial.transform import Rotation

from infra_gis import (
    Frame,
    InfraGisError,
    Points,
    Scan,
    Sensor,
    Streets,
    assess_pavement,
    read_survey,
    write_laz,
)
from infra_gis.io.height_raster import write_heights

ORIGIN, FOOT = (6_000_000.0, 2_100_000.0, 300.0), 1200 / 3937


def test_the_files_of_one_road_in_feet_become_every_output(tmp_path, cli):
    frame = Frame(pyproj.CRS("EPSG:2227"), None, ORIGIN, FOOT, FOOT)
    x, y = lattice(30, 4, 0.03)
    points = points_of(x, y, 0.03 * x - bowl(x, y, 0.3, 0.06))
    halves = {"a.laz": points[x < 0], "b.laz": points[x >= 0]}
    for name, half in halves.items():
        write_laz(tmp_path / name, frame, [(half, {})])
    done = cli("pavement", *halves, "-o", "out", "--unit", "us-ft", "--json")
    assert done.returncode == 0, done.stderr
    summary, out = json.loads(done.stdout), tmp_path / "out"
    (pothole,) = summary["distresses"]
    assert (pothole["kind"], pothole["pci_code"], pothole["severity"]) == ("pothole", 13, "H")
    assert pothole["volume_m3"] == pytest.approx(bowl_volume(0.3, 0.06), rel=0.05)
    assert "crack" not in summary["looked_for"]
    assert any("Cracks were not looked for" in note for note in summary["notes"])

    cloud, given = laspy.read(out / "labelled.laz"), Points.join(list(halves.values())).xyz
    assert np.abs(cloud.xyz - frame.to_source(given)).max() < 0.002
    assert np.hypot(*given[np.array(cloud.label) == 2, :2].T).max() == pytest.approx(0.3, abs=0.04)
    with rasterio.open(out / "surface.tif") as surface:
        (height,) = next(surface.sample([frame.to_source([10.0, 1.0])]))
        assert (surface.crs.to_epsg(), height) == (2227, pytest.approx(300 + 0.3 / FOOT, abs=0.02))
    with (out / "pci_sections.csv").open(encoding="utf-8-sig") as table:
        assert 0 < float(next(csv.DictReader(table))["pci"]) < 100
    assert "upper bound" in (out / "report.html").read_text(encoding="utf-8")


def test_the_layers_of_a_tilted_scan_lie_in_its_own_frame(tmp_path):
    x, y = lattice(1, 1, 0.01)
    turn = Rotation.from_euler("y", 35, degrees=True)
    xyz = turn.apply(points_of(x, y, -bowl(x, y, 0.1, 0.04, (0.25, 0))).xyz)
    result = assess_pavement(Scan.from_points(Points(xyz)), tmp_path)
    survey = read_survey(tmp_path / "distress.gpkg")
    rim = survey.frame.to_source(shapely.get_coordinates(survey.distresses[0].geometry, include_z=True))
    assert (rim.min(0) + rim.max(0)) / 2 == pytest.approx(turn.apply([0.25, 0, 0]), abs=0.015)
    assert any("levelled by 35°" in note for note in result.notes)


def test_an_airborne_scan_has_nothing_looked_for_and_no_pci(tmp_path):
    x, y = lattice(60, 12, 0.25)
    result = assess_pavement(Scan.from_points(points_of(x, y, 0 * x, noise=0.01)), tmp_path)
    assert not result.survey.looked_for
    assert all(unit["pci"] in (None, "") for unit in result.rated.units)
    assert any("Potholes were not looked for" in note for note in result.notes)


@pytest.mark.parametrize(
    ("inputs", "sensor", "message"),
    [
        (["a.laz", "b.tif"], Sensor(), "one kind or the other"),
        ("b.tif", Sensor(up="z"), "--up is for scans"),
        ("missing.laz", Sensor(), "no such file"),
        (Scan.from_points(Points(np.eye(3))), Sensor(), "fewer than 100 points"),
        (Scan.from_points(Points(np.eye(3))), Sensor(up="sky"), "--up sky"),
        (Scan.from_points(Points(np.ones((500, 3)))), Sensor(), "no smooth, wide surface"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, inputs, sensor, message):
    with pytest.raises(InfraGisError, match=message):
        assess_pavement(inputs, tmp_path / "out", sensor=sensor)
    assert not (tmp_path / "out").exists()


def test_the_surface_of_a_scan_in_degrees_is_written_in_its_place(tmp_path):
    frame = Frame(pyproj.CRS("EPSG:4326"), None, (10.0, 60.0, 50.0), curved=True)
    write_heights(tmp_path / "surface.tif", frame, 0.5, {(30, -2): np.full((64, 64), 2.0)})
    with rasterio.open(tmp_path / "surface.tif") as surface:
        corner = pyproj.Transformer.from_crs(surface.crs, 4326, always_xy=True).transform(*surface.bounds[:2])
        assert frame.from_source(corner) == pytest.approx([960, -64], abs=0.001)
        assert (surface.read() == 52).all()


def test_a_tilted_road_keeps_its_sample_units_and_ignores_a_stray_point(tmp_path):
    x, y = lattice(12, 4, 0.04)
    xyz = Rotation.from_euler("y", 30, degrees=True).apply(points_of(x, y, -bowl(x, y, 0.3, 0.06)).xyz)
    scan = Scan.from_points(Points(np.vstack([xyz, [900.0, 900, -500]])))
    first = assess_pavement(scan, tmp_path / "a")
    again = assess_pavement(scan, tmp_path / "b", streets=Streets(sample_units=tmp_path / "a/distress.gpkg"))
    assert again.summary()["surveyed_m2"] == pytest.approx(48, rel=0.05)
    assert again.rated.rated_units[0].inspection.size == pytest.approx(
        first.rated.rated_units[0].inspection.size, rel=0.01
    )
    with rasterio.open(tmp_path / "a/surface.tif") as surface:
        assert surface.bounds.right < 20
