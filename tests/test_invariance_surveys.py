"""Where a scan or an image lies, its CRS, its units, its order and its tiles do not change what is measured.

Each is binned on a grid that stays with the map, so an outline may move by a part of a cell. That, and not
the error of a map, sets the tolerances.
"""

import numpy as np
import pytest
from change_scenes import bricks, disc, kinds, moved, vault, wall
from placings import PLACINGS, PLAIN, Placing, assert_alike
from pyproj import CRS
from road_scans import bowl, lattice, points_of
from test_change import OFF, damaged

from infra_gis import InfraGisError, Scan, Sensor, assess_pavement, detect_change, detect_defects
from infra_gis.io import raster_tiles
from infra_gis.jobs import pavement_scan
from infra_gis.pavement import findings, road_map
from infra_gis.synth.orthophotos import Look, make_orthophoto, write_orthophoto

anywhere = pytest.mark.parametrize("placing", PLACINGS.values(), ids=PLACINGS)


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("change")
    pair = {"a.las": vault(*bricks(1, 3.0, 2.4)), "b.las": moved(vault(*damaged(2)), **OFF)}

    def run(placing):
        files = [placing.save(folder / name, points) for name, points in pair.items()]
        return detect_change(*files, folder / "out", overwrite=True).survey.distresses

    return run, run(PLAIN)


@anywhere
def test_change(changed, placing):
    """Cells are 26 mm. For a spall 0.3 m wide, a third of one is 12% of the area, one 9% of the length."""
    run, expected = changed
    assert len(expected) == 4
    assert_alike(run(placing), expected, length_m=0.09, area_m2=0.12, depth_m=0.05, volume_m3=0.06)


@pytest.mark.parametrize("turn", [20, 200])
def test_a_spall_in_a_lone_smooth_wall_is_no_bulge_at_any_heading(turn, tmp_path):
    def smooth(seed, depth):
        random = np.random.default_rng(seed)
        u, v = 2 * random.random((2, 40_000))
        relief = random.normal(0, 0.001, len(u)) - depth * disc(u, v, (1, 1), 0.15)
        return Scan.from_points(moved(wall(u, v, relief, random.normal(0.5, 0.015, len(u))), (0, 0, turn)))

    result = detect_change(smooth(4, 0), smooth(14, 0.015), tmp_path)
    assert kinds(result) == ["anomaly"] and "a spall or a bulge" in result.survey.distresses[0].note


def test_millimetres_are_not_reported_as_metres(changed, tmp_path):
    with pytest.raises(InfraGisError, match="give --unit"):
        changed[0](Placing(unit=0.001))
    x, y = lattice(0.1, 0.1, 0.0008)
    with pytest.raises(InfraGisError, match="give --unit"):
        assess_pavement(
            Placing(unit=0.001).save(tmp_path / "a.las", points_of(x, y, 0 * x)), tmp_path / "out"
        )


def close_up():
    """Points 4 mm apart, with a crack 14 mm wide and a pothole 0.3 m across."""
    x, y = lattice(1.6, 1.0, 0.004)
    crack = (np.abs(y - 0.25 - 0.05 * np.sin(6 * x)) < 0.007) & (abs(x) < 0.6)
    z = 0.02 * x - 0.012 * crack - bowl(x, y, 0.15, 0.04, (0.1, -0.18))
    return points_of(x, y, z, np.where(crack, 0.5, 1))


def street():
    """Points 30 mm apart on a crowned grade, with a pothole, a rut and a depression."""
    x, y = lattice(24, 5, 0.03)
    rut = 0.018 * np.exp(-8 * (y + 1) ** 2) * np.clip(8 - abs(x), 0, 1)
    hollows = rut + bowl(x, y, 0.3, 0.06, (3, 1)) + 0.035 * np.exp(-2 * ((x + 8) ** 2 + (y - 1) ** 2))
    return points_of(x, y, 0.02 * (x - abs(y)) + 0.003 * np.sin(1.3 * x) - hollows)


@pytest.fixture(scope="module", params=[(close_up, 2, 0.02), (street, 3, 0.06)], ids=["close-up", "street"])
def paved(request, tmp_path_factory):
    """An outline may move by a third of the spacing: 2% of one pothole's area, and 6% of the other's.

    The edge of what was seen may move by half of the 80 mm cells in which the road is found.
    """
    (scene, count, share), folder = request.param, tmp_path_factory.mktemp("pavement")
    points = scene()

    def run(placing, **options):
        return assess_pavement(
            placing.save(folder / "a.las", points), folder / "out", overwrite=True, **options
        )

    def check(placing, **options):
        result = run(placing, **options)
        sizes = dict.fromkeys(("area_m2", "volume_m3"), share)
        assert_alike(
            result.survey.distresses, plain.survey.distresses, length_m=2 * share, depth_m=0.03, **sizes
        )
        own, other = result.summary(), plain.summary()
        edge = 2 * np.ptp(points.xyz[:, :2], axis=0).sum()
        assert own["surveyed_m2"] == pytest.approx(other["surveyed_m2"], abs=0.04 * edge)
        assert own["sections"][0]["pci"] == pytest.approx(other["sections"][0]["pci"], abs=0.5)
        roughness = [[row["iri"] for row in each.get("iri", ())] for each in (own, other)]
        assert roughness[0] == pytest.approx(roughness[1], rel=0.03)

    plain = run(PLAIN)
    assert len(plain.survey.distresses) == count
    return check


@anywhere
def test_pavement(paved, placing):
    paved(placing)


def test_pavement_in_millimetres_with_no_crs_in_small_tiles(paved, monkeypatch):
    monkeypatch.setattr(pavement_scan, "TILE_POINTS", 20_000)
    monkeypatch.setattr(road_map, "DISTRICT", 2)
    monkeypatch.setattr(findings, "HOLLOW_BLOCKS", 1)
    monkeypatch.setattr(findings, "CRACK_BLOCKS", 1)
    paved(Placing(turn=63, unit=0.001), sensor=Sensor(unit="mm"))


@pytest.fixture(scope="module")
def photographed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("defects")
    image = make_orthophoto(11, (300, 600), [2.5, 5.0], Look(0.7, 0.8, 0.04)).image

    def run(placing, change=np.asarray):
        write_orthophoto(folder / "a.tif", change(image), placing.grid(0.002), CRS(placing.crs))
        return detect_defects(folder / "a.tif", folder / "out", overwrite=True).survey.distresses

    return run, run(PLAIN)


@pytest.mark.parametrize(
    ("name", "change", "side"),
    [
        ("utm, moved and turned", np.rot90, 2048),
        ("us feet, shuffled", np.flipud, 2048),
        ("web mercator", lambda image: image[7:, 13:], 2048),
        ("degrees", np.asarray, 384),
    ],
)
def test_defects_with_the_shipped_model(photographed, name, change, side, monkeypatch):
    """Each end of a crack 600 pixels long may move by three, and a width by a twentieth of a pixel."""
    run, expected = photographed
    monkeypatch.setattr(raster_tiles, "SIDE", side)
    assert len(expected) == 2
    assert_alike(run(PLACINGS[name], change), expected, length_m=0.01, width_m=0.02)
