"""Sightings of known points, through a rolling shutter and a stabiliser, with no pictures."""

from dataclasses import replace

import numpy as np
import pytest

from infra_gis.errors import InputError
from infra_gis.geometry.rigid import move, rigid_matrix
from infra_gis.model.lens import lens_from_fov
from infra_gis.reconstruct.adjustment import Sightings
from infra_gis.reconstruct.bundle import Bundle
from infra_gis.reconstruct.jolts import check_way
from infra_gis.reconstruct.lenses import Calibrator
from infra_gis.reconstruct.levelling import level
from infra_gis.reconstruct.shutters import most_stretch
from infra_gis.reconstruct.views import View, stance

WIDE, PLAIN = lens_from_fov("155d", (1280, 720)), lens_from_fov(90, (1280, 720))
TILTED, DOWN = np.array([0, 0.5, 0.75**0.5]), np.array([0, 1e-6, 1.0])
SPEED, TIMES = 10.0, np.arange(21) / 30
"""Camera heights a second, and seconds."""


def adjusted(lens, ground, readout, shift):
    """Rows are exposed in turn over ``readout`` seconds, and frames are shifted by about so many pixels."""
    random = np.random.default_rng(0)
    xyz = random.uniform((-1, -1, -0.01), (1, 8, 0.01), (900, 3))
    xyz, members = xyz[np.argsort(xyz[:, 1])], []
    for number, when in enumerate(TIMES):
        pose = stance(ground) @ rigid_matrix([0, 0, 0], [0, -SPEED * when, 0])
        near = np.flatnonzero(np.abs(xyz[:, 1] - SPEED * when - 0.4) < 1)
        pixels, shifted = lens.project(move(pose, xyz[near])), random.normal(0, shift, 2)
        for _ in range(9):
            late = readout * (pixels[:, 1:] / lens.height - 0.5)
            pixels = lens.project(move(pose, xyz[near] - late * (0, SPEED, 0))) + shifted
        pixels += random.normal(0, 0.05, pixels.shape)
        shown = ((pixels > 0) & (pixels < lens.size)).all(1)
        members.append(Sightings(View(number, when, pose, ground, lens), near[shown], pixels[shown]))
    bundle, lenses = Bundle(members[0].view), Calibrator("a.mp4", lens.size, replace(lens, calibrated=True))
    bundle.members = members
    bundle.add_points(xyz * (1, 1, 0))
    lenses.refine(bundle, last=True)
    bundle.tidy(0)
    return level([member.view for member in members], 1.5), lenses


@pytest.mark.parametrize(("readout", "shift"), [(0, 0), (0.015, 0), (-0.015, 0), (0.015, 10)])
def test_neither_a_shutter_nor_a_stabiliser_changes_the_distances(readout, shift):
    course, lenses = adjusted(WIDE, TILTED, readout, shift)
    assert lenses.optics.values[:2] == pytest.approx([0, readout], abs=0.001)
    assert np.diff(course.cameras[:, 1]) == pytest.approx(1.5 * SPEED / 30, rel=0.01)
    assert most_stretch(course.views, lenses.readout_doubts) < 0.03
    check_way("a.mp4", [(course.cameras, TIMES)])


def test_straight_down_a_plain_lens_cannot_time_the_shutter_and_says_so():
    course, lenses = adjusted(PLAIN, DOWN, 0.015, 0)
    assert most_stretch(course.views, lenses.readout_doubts) > abs(course.path[-1] / 10 - 1) > 0.03


def test_shifts_that_passed_for_moves_are_refused_but_uneven_times_are_not():
    cameras = np.outer(TIMES, [0, 15, 0])
    check_way("a.mp4", [(cameras, TIMES + np.arange(21) % 2 / 100)])
    with pytest.raises(InputError, match=r"a\.mp4: .* stabilisation off"):
        check_way("a.mp4", [(cameras + np.random.default_rng(0).normal(0, 0.02, cameras.shape), TIMES)])
