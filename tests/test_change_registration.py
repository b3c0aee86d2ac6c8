"""Registration: from any pose, onto the part that stayed put, or not at all."""

import json

import laspy
import numpy as np
import pytest
import shapely
from change_scenes import bricks, compare, floor, kinds, moved, vault, wall

from infra_gis import Frame, Points, write_laz
from infra_gis.errors import InputError
from infra_gis.geometry.rigid import move


def registered(result, cloud):
    return move(np.array(result.survey.facts["registration"]["matrix"]), cloud.xyz)


@pytest.mark.parametrize(
    ("shape", "turn", "shift"),
    [
        (vault, (0, 0, 0), (0.01, 0.4, 0)),
        (vault, (0, 0, 180), (0, 3, 0)),
        (vault, (0, 0, 73), (15, -40, 3)),
        (vault, (60, -35, 110), (2, 1, -4)),
        (floor, (0, 0, 140), (5, 2, 1)),
        (wall, (0, 0, -100), (-3, 8, 0.5)),
    ],
)
def test_unrelated_scanner_positions(shape, turn, shift, tmp_path):
    before, after = (shape(*bricks(seed, 3.0, 4.0)) for seed in (1, 2))
    elsewhere = moved(after, turn, shift)
    result = compare(before, elsewhere, tmp_path)
    assert np.abs(registered(result, elsewhere) - after.xyz).max() < 0.004
    assert kinds(result) == []


@pytest.mark.parametrize("shape", [vault, wall])
def test_another_structure_of_the_same_shape_is_refused(shape, tmp_path):
    with pytest.raises(InputError, match="could not be registered"):
        compare(shape(*bricks(1, 3.0, 4.0)), shape(*bricks(2, 3.0, 4.0, pattern=1)), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_two_ends_of_one_vault_are_refused(tmp_path):
    before, after = (vault(*bricks(seed, 5.0, 4.0)) for seed in (1, 2))
    with pytest.raises(InputError, match="do not overlap"):
        compare(before[before.xyz[:, 1] < 2.3], after[after.xyz[:, 1] > 2.7], tmp_path)


def test_scraps_are_refused(tmp_path):
    cloud = wall(*bricks(1, 1.0, 1.0))
    with pytest.raises(InputError, match="too few points"):
        compare(cloud, cloud[:500], tmp_path)


def bridge(seed, settled=0.0):
    """Two piers that each stand on their own ground. The larger, at x > 4, has sunk."""
    parts = []
    for pattern, (x, width) in enumerate([(0, 2.0), (5, 3.0)]):
        pier = moved(wall(*bricks(seed + pattern, width, 2.0, pattern=pattern)), shift=(x, 1.5, 0))
        ground = moved(floor(*bricks(seed + 5 + pattern, width, 1.5, pattern=2 + pattern)), shift=(x, 0, 0))
        parts.append(moved(Points.join([pier, ground]), shift=(0, 0, -settled * (x > 4))))
    return Points.join(parts)


def ground_displacements(folder):
    cloud = laspy.read(folder / "change.laz")
    ground = cloud.xyz[:, 1] < 1.2
    return [
        np.median(cloud.displacement[ground & side]) for side in (cloud.xyz[:, 0] < 4, cloud.xyz[:, 0] > 4)
    ]


@pytest.mark.parametrize("off", [(0, 0, 0), (0.01, -0.015, 0.02)])
def test_a_settling_pier_is_not_hidden_though_it_is_the_larger_part(off, tmp_path):
    result = compare(bridge(10), moved(bridge(20, settled=0.015), shift=off), tmp_path)
    assert ground_displacements(tmp_path) == pytest.approx([0, -0.015], abs=0.001)
    [part] = result.summary()["moved_parts"]
    assert part["shift_m"] == pytest.approx([0, 0, -0.015], abs=0.002)
    assert result.summary()["registration"]["removed"]["shift_m"] == pytest.approx(off, abs=0.001)


@pytest.mark.parametrize("name", ["stable.geojson", "stable.laz"])
def test_the_user_names_the_stable_part(name, tmp_path):
    before, path = bridge(10), tmp_path / name
    if name.endswith("laz"):
        write_laz(path, Frame(), [(before[before.xyz[:, 0] > 4], {})])
    else:
        path.write_text(json.dumps(shapely.box(4, -1, 9, 3).__geo_interface__))
    result = compare(before, bridge(20, settled=0.015), tmp_path / "out", stable=path)
    assert ground_displacements(tmp_path / "out") == pytest.approx([0.015, 0], abs=0.001)
    assert result.survey.inputs[0].role == "stable"


def test_a_stable_part_off_the_scans_is_refused(tmp_path):
    path = tmp_path / "stable.geojson"
    path.write_text(json.dumps(shapely.box(40, 40, 50, 50).__geo_interface__))
    with pytest.raises(InputError, match="--stable holds almost none"):
        compare(bridge(10), bridge(20), tmp_path / "out", stable=path)


def test_no_register_keeps_a_settlement_of_the_whole(tmp_path):
    result = compare(bridge(10), moved(bridge(20), shift=(0, 0, -0.02)), tmp_path, register=False)
    assert ground_displacements(tmp_path) == pytest.approx([-0.02, -0.02], abs=0.001)
    assert result.summary()["registration"]["removed"]["greatest_m"] == 0
    assert result.summary()["moved_parts"][0]["shift_m"] == pytest.approx([0, 0, -0.02], abs=0.001)


def test_no_register_refuses_scans_that_are_not_aligned(tmp_path):
    with pytest.raises(InputError, match="leave out --no-register"):
        compare(bridge(10), moved(bridge(20), (0, 0, 20), (0.5, 0, 0)), tmp_path, register=False)


def spans(seed, settled=0.0):
    """A smooth soffit on two walls 8 m apart. The pier between them is not seen, and takes it down."""
    random = np.random.default_rng(seed)
    (x, y), (along, z) = random.random((2, 200_000)) * [[8], [2]], random.random((2, 100_000)) * 2
    soffit = np.column_stack([x, y, 2 - settled * (1 - np.abs(x - 4) / 4)])
    xyz = np.vstack([soffit, np.column_stack([8.0 * (random.random(len(z)) < 0.5), along, z])])
    return Points(xyz + random.normal(0, 0.0015, xyz.shape))


@pytest.mark.parametrize("named", [False, True])
def test_walls_that_cannot_fix_the_height_keep_the_files_own(named, tmp_path):
    path = tmp_path / "walls.geojson"
    path.write_text(json.dumps((shapely.box(-1, -1, 0.1, 3) | shapely.box(7.9, -1, 9, 3)).__geo_interface__))
    result = compare(spans(1), spans(2, 0.02), tmp_path, stable=path if named else None)
    cloud = laspy.read(tmp_path / "change.laz")
    assert np.median(cloud.displacement[np.abs(cloud.xyz[:, 0] - 4) < 0.2]) == pytest.approx(
        0.0195, abs=0.002
    )
    assert any("none was measured or removed" in note for note in result.notes)
