import numpy as np
import pytest

from infra_gis.errors import InputError
from infra_gis.io.tracks import CORRECTED, SET_BY_HAND
from infra_gis.model.frame import Frame
from infra_gis.model.track import Clock, Track
from infra_gis.reconstruct.georeference import georeference

BY_HAND = Clock((0.0,), *SET_BY_HAND, 0.0)


def way(times, bends=0.02):
    """Places as complex numbers, at 10 m/s with a heading that swings."""
    fine = np.arange(-200, 600, 0.01)
    places = np.cumsum(0.1 * np.exp(1j * (np.sin(bends * fine) + np.sin(3.7 * bends * fine + 1) / 2)))
    return np.interp(times, fine, places) - np.interp(0, fine, places)


def xyz(places):
    return np.column_stack([places.real, places.imag, np.full(len(places), 1.5)])


def filmed(first, last, scale=1.0, drift=0.0, bends=0.02):
    times = np.arange(first, last, 0.1)
    steps = np.diff(way(times, bends)) * np.exp(1j * (2 + drift * times[1:])) * scale
    return xyz(np.append(0, steps.cumsum())), times


def logged(first=-30, last=330, late=0.0, clock=BY_HAND, bends=0.02):
    times = np.arange(first, last + 1.0)
    noise = np.random.default_rng(0).normal(0, 0.3, (len(times), 2))
    return Track("a.gpx", Frame(), xyz(way(times, bends))[:, :2] + noise, times + late, clock)


def moved(placement, places):
    motions = placement.motions()
    return np.einsum("nij,nj->ni", motions[:, :3, :3], places) + motions[:, :3, 3]


def worst(result, stretches, bends=0.02):
    pairs = zip(result.placements, stretches, strict=True)
    return max(np.abs(moved(one, cameras) - xyz(way(times, bends))).max() for one, (cameras, times) in pairs)


def test_short_stretches_move_as_they_are():
    stretches = [filmed(0, 6, 1.02), filmed(9, 14)]
    result = georeference(stretches, logged(), camera_height=1.5)
    assert worst(result, stretches) < 1 < 5 < result.position_error_m
    cameras, placement = stretches[0][0], result.placements[0]
    assert moved(placement, cameras) == pytest.approx(
        cameras @ (m := placement.motions()[7])[:3, :3].T + m[:3, 3]
    )


@pytest.mark.parametrize("late", [0, 12, -45])
def test_the_stated_error_covers_a_clock_that_the_drive_cannot_check(late):
    stretches = [filmed(0, 6, bends=0)]
    result = georeference(stretches, logged(-100, late=late, bends=0), camera_height=1.5)
    assert 9 * abs(late) < worst(result, stretches, 0) < min(10 * abs(late) + 1, result.position_error_m)
    assert any("give --clock-offset" in note for note in result.notes)


def test_a_checked_clock_needs_no_such_cover():
    track = logged(clock=Clock((0.0,), *CORRECTED, 0.0), bends=0)
    assert georeference([filmed(0, 6, bends=0)], track, camera_height=1.5).position_error_m < 25


def test_a_long_drive_loses_its_drift_and_keeps_its_sizes():
    stretches = [filmed(0, 300, scale=1.005, drift=0.002)]
    result = georeference(stretches, logged(late=17), camera_height=1.5)
    assert result.facts["clock_offset_s"] == pytest.approx(-17, abs=0.3)
    assert worst(result, stretches) < 3 < result.position_error_m < 15
    cameras, placement = stretches[0][0], result.placements[0]
    beside = cameras + np.array([1.0, 2.0, -1.5])
    apart = np.linalg.norm(moved(placement, beside) - moved(placement, cameras), axis=1)
    assert apart == pytest.approx(np.linalg.norm([1, 2, 1.5]), rel=0.01)


def test_the_track_checks_the_cameras_height():
    stretches = [filmed(0, 200, scale=1.04)]
    result = georeference(stretches, logged(), camera_height=1.56)
    assert any("would be 1.50 m" in note for note in result.notes)
    assert worst(result, stretches) < 3
    with pytest.raises(InputError, match=r"--camera-height, which would be 1\.5"):
        georeference([filmed(0, 20, scale=1.3)], logged(), camera_height=1.95)


@pytest.mark.parametrize("scale", [0.91, 1.09])
def test_a_wrong_height_does_not_pass_for_a_rolling_shutter(scale):
    with pytest.raises(InputError, match=r"--camera-height, which would be 1\.50"):
        georeference([filmed(0, 60, scale=scale)], logged(), camera_height=1.5 * scale)


def test_a_small_difference_stretches_the_road_along_its_length_only():
    ((cameras, times),) = stretches = [filmed(0, 80, scale=0.95)]
    result = georeference(stretches, logged(), camera_height=1.5)
    (placement,), ahead = result.placements, np.gradient(cameras, axis=0)
    along, across = (
        np.linalg.norm(moved(placement, cameras + step) - moved(placement, cameras), axis=1)
        for step in (ahead, np.cross(ahead, (0, 0, 1)))
    )
    assert along == pytest.approx(np.abs(np.gradient(way(times))), rel=0.01)
    assert across == pytest.approx(np.linalg.norm(ahead, axis=1))
    assert worst(result, stretches) < result.position_error_m < 30


def test_a_stretch_without_fixes_is_left_out():
    result = georeference([filmed(0, 15), filmed(16, 30), filmed(50, 55)], logged(last=40), camera_height=1.5)
    assert [one is None for one in result.placements] == [False, False, True]


def test_without_times_the_shape_decides():
    stretches, track = [filmed(40, 80)], logged(0, 120)
    for untimed in (logged(0, 120, clock=Clock()), Track("a.gpx", Frame(), track.xy, None)):
        result = georeference(stretches, untimed, camera_height=1.5)
        assert worst(result, stretches) < 5 < result.position_error_m


@pytest.mark.parametrize(
    ("bends", "track", "cause"),
    [
        (0.2, logged(bends=0), "does not follow the way"),
        (0, logged(bends=0, clock=Clock()), "more than one part"),
        (0, logged(bends=0, clock=Clock((0.0, 250.0), 1.0, 60.0, 0.0)), "more than one time zone"),
        (0, logged(0, 3, bends=0), "less than half"),
    ],
)
def test_a_track_that_cannot_place_the_drive(bends, track, cause):
    with pytest.raises(InputError, match=cause):
        georeference([filmed(0, 14, bends=bends)], track, camera_height=1.5)
