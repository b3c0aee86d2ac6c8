"""The change command: its files, its frames and its errors."""

import json
from dataclasses import replace

import laspy
import numpy as np
import pytest
import shapely
from change_scenes import bricks, disc, kinds, moved, vault
from gis_checks import check_in_qgis, validate
from PIL import Image
from pyproj import CRS, Transformer

from infra_gis import (
    Frame,
    Paper,
    Placement,
    Setting,
    detect_change,
    evaluate_change,
    generate_scans,
    read_survey,
    write_laz,
)
from infra_gis.errors import InputError, OutputError, UsageError

SITE = (500_000.0, 5_600_000.0, 120.0)
UTM = Frame(CRS("EPSG:25832"), origin=SITE)
SPALL = (-1.5 * np.cos(2.0 / 1.5), 0.8, 1.5 * np.sin(2.0 / 1.5))
"""Where the spall lies, in metres from the site."""


@pytest.fixture(scope="module")
def clouds():
    u, v, relief, tone = bricks(2, 2.0, 3.5)
    relief -= 0.02 * disc(u, v, (0.8, 2.0), 0.15)
    tone *= 1 - 0.35 * disc(u, v, (1.2, 0.5), 0.3)
    return vault(*bricks(1, 2.0, 3.5)), moved(vault(u, v, relief, tone), shift=(0.01, 0.01, -0.01))


def save(path, cloud, frame=UTM):
    write_laz(path, frame, [(cloud, {})])
    return path


@pytest.fixture
def pair(clouds, tmp_path):
    return save(tmp_path / "2019 <b>.laz", clouds[0]), save(tmp_path / "2024.laz", clouds[1])


def check_spall(result, crs=UTM.crs):
    assert kinds(result) == ["spalling", "wet_spot"]
    survey = read_survey(result.files[0])
    [spall] = [distress for distress in survey.distresses if distress.kind == "spalling"]
    assert spall.area_m2 == pytest.approx(np.pi * 0.15**2, rel=0.2)
    assert spall.depth_m == pytest.approx(0.02, abs=0.003)
    assert survey.frame.crs == crs
    return survey.frame.to_source(shapely.get_coordinates(spall.geometry, include_z=True).mean(0))


def test_from_files_to_a_layer_in_qgis(cli, pair, tmp_path):
    run = cli("change", *pair, "-o", "out", "--json", "--date", "2024-05-17")
    assert run.returncode == 0, run.stderr
    summary, out = json.loads(run.stdout), tmp_path / "out"
    assert sorted(each["kind"] for each in summary["distresses"]) == ["spalling", "wet_spot"]
    assert summary["registration"]["removed"]["shift_m"] == pytest.approx([0.01, 0.01, -0.01], abs=0.001)
    names = {"distress.gpkg", "distress.geojson", "change.laz", "heatmap.png", "report.html"}
    assert {path.name for path in out.iterdir()} == names
    survey = read_survey(out / "distress.gpkg")
    assert survey.change_only and str(survey.surveyed_on) == "2024-05-17"
    assert [(each.role, each.name) for each in survey.inputs] == [
        ("before", pair[0].name),
        ("after", "2024.laz"),
    ]
    validate(out / "distress.gpkg")
    drawn = check_in_qgis(out / "distress.gpkg").maps[0]
    assert any(drawn.shows("spalling", UTM.to_source((SPALL[0], y))) for y in np.arange(0.92, 0.98, 0.005))
    assert not drawn.shows("spalling", UTM.to_source((SPALL[0], 1.5)))
    cloud = laspy.read(out / "change.laz")
    number = next(each["id"] for each in summary["distresses"] if each["kind"] == "spalling")
    assert cloud.xyz[cloud.defect_id == number].mean(0) == pytest.approx(UTM.to_source(SPALL), abs=0.04)
    assert np.median(cloud.displacement[cloud.defect_id == number]) == pytest.approx(-0.02, abs=0.002)
    assert cloud.header.parse_crs() == UTM.crs and Image.open(out / "heatmap.png").width > 1000
    assert "2019 &lt;b&gt;.laz" in (out / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("other", ["EPSG:25833", "EPSG:4326"])
def test_the_later_epoch_in_another_crs(other, clouds, pair, tmp_path):
    las = laspy.create(point_format=6, file_version="1.4")
    x, y, z = UTM.to_source(clouds[1].xyz).T
    x, y = Transformer.from_crs(UTM.crs, other, always_xy=True).transform(x, y)
    step = 1e-9 if other.endswith("4326") else 1e-4
    las.header.offsets, las.header.scales = [x.min(), y.min(), 0], [step, step, 1e-4]
    las.header.add_crs(CRS(other))
    las.x, las.y, las.z, las.intensity = x, y, z, clouds[1].intensity.astype(np.uint16)
    las.write(pair[1])
    assert check_spall(detect_change(*pair, tmp_path / "out")) == pytest.approx(
        UTM.to_source(SPALL), abs=0.04
    )


def test_results_are_in_the_earlier_epochs_feet(clouds, tmp_path):
    foot = 1200 / 3937
    metres = Frame(CRS("EPSG:32118"), origin=(300_000.0, 60_000.0, 10.0))
    feet = Frame(CRS("EPSG:2263"), None, tuple(np.divide(metres.origin, foot)), foot, foot)
    pair = save(tmp_path / "a.laz", clouds[0], feet), save(tmp_path / "b.laz", clouds[1], metres)
    place = check_spall(detect_change(*pair, tmp_path / "out"), feet.crs)
    assert place == pytest.approx(feet.to_source(SPALL), abs=0.15)


@pytest.mark.parametrize("local", [0, 1])
def test_a_scan_in_its_own_coordinates_joins_the_one_on_the_map(local, clouds, pair, tmp_path):
    save(pair[local], moved(clouds[local], (0, 0, 50), (3, 1, -1)), Frame())
    assert check_spall(detect_change(*pair, tmp_path / "out")) == pytest.approx(
        UTM.to_source(SPALL), abs=0.05
    )


def test_several_files_make_one_epoch(clouds, pair, tmp_path):
    (tmp_path / "later").mkdir()
    for number in range(2):
        save(tmp_path / "later" / f"{number}.laz", clouds[1][number::2])
    result = detect_change(pair[0], tmp_path / "later", tmp_path / "out")
    assert kinds(result) == ["spalling", "wet_spot"] and len(result.survey.inputs) == 3


def test_no_crs_gives_none_and_leaves_no_stale_geojson(clouds, pair, tmp_path):
    detect_change(*pair, tmp_path / "out")
    pair = [save(path, cloud, replace(UTM, crs=None)) for path, cloud in zip(pair, clouds, strict=True)]
    with pytest.raises(OutputError, match="--overwrite"):
        detect_change(*pair, tmp_path / "out")
    check_spall(detect_change(*pair, tmp_path / "out", overwrite=True), None)
    assert not (tmp_path / "out" / "distress.geojson").exists()
    check_spall(detect_change(*pair, tmp_path / "placed", placement=Placement(crs="EPSG:25832")))


@pytest.mark.parametrize("method", ["default", "paper"])
def test_scans_of_two_places_are_refused(method, cli, clouds, pair, tmp_path):
    save(pair[1], moved(clouds[1], shift=(300, 0, 0)))
    run = cli("change", *pair, "-o", "out", "--method", method)
    assert run.returncode == 2 and "do not overlap" in run.stderr and "2024.laz" in run.stderr
    assert not (tmp_path / "out").exists()


def test_a_file_that_is_cut_off_is_refused(pair, tmp_path):
    pair[1].write_bytes(pair[1].read_bytes()[:-20_000])
    with pytest.raises(InputError, match=r"2024\.laz.*cut off"):
        detect_change(*pair, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"date": "03/04/2025"}, "the year, the month and the day"),
        ({"method": "best"}, "default or paper"),
        ({"stable": "part.gpkg", "register": False}, "leave out --no-register"),
        ({"placement": Placement(scanners=["1,2"])}, "give X,Y,Z"),
        ({"placement": Placement(scanners=["1,2,3"])}, "over 10 km from the scans"),
    ],
)
def test_bad_options(options, message, pair, tmp_path):
    with pytest.raises(UsageError, match=message):
        detect_change(*pair, tmp_path / "out", **options)


def test_an_input_is_never_replaced(clouds, pair, tmp_path):
    with pytest.raises(UsageError, match="is an input"):
        detect_change(save(tmp_path / "change.laz", clouds[0]), pair[1], tmp_path, overwrite=True)


def test_the_papers_method_maps_anomalies_of_no_kind(clouds, tmp_path):
    pair = [save(tmp_path / f"{n}.laz", cloud[cloud.xyz[:, 0] < -0.9]) for n, cloud in enumerate(clouds)]
    result = detect_change(*pair, tmp_path / "out", method=Paper("intensity", 0.6))
    cloud = laspy.read(tmp_path / "out" / "change.laz")
    assert set(kinds(result)) == {"anomaly"} and result.survey.method == "paper"
    assert ((cloud.defect_id > 0) == (cloud.score > 0.6)).all() and cloud.score.max() == 1
    validate(result.files[0])


def test_evaluate_scores_both_methods_and_plots_their_scores(tmp_path):
    generate_scans(tmp_path / "set", Setting(points=150_000, structure="deck", defects=("spalling",)), seed=3)
    result = evaluate_change(tmp_path / "set", tmp_path / "out", methods=["default", "intensity"])
    scores = {name: row["f1"] for name, row in result.summary().items()}
    assert list(scores) == ["default", "intensity > 0.3", "intensity > 0.5"]
    assert scores["default"] > 0.95 > scores["intensity > 0.3"]
    assert Image.open(tmp_path / "out" / "distributions.png").width > 500
    with pytest.raises(InputError, match=r"holds no after\.laz"):
        evaluate_change(tmp_path / "out", tmp_path / "again")
