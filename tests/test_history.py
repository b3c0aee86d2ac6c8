"""Distresses and the PCI from survey to survey."""

import csv
import datetime
from dataclasses import replace

import numpy as np
import pytest
import road_surveys as roads
import shapely
from reviewed_projects import DECK, EARLIER, LATER, Project, crack, deck, shifted, spall

from infra_gis import score_pci
from infra_gis.condition.history import Look
from infra_gis.condition.units import traced_units
from infra_gis.errors import InputError
from infra_gis.io.geopackage import write_survey
from infra_gis.jobs.project_findings import Review, Visit, settle
from infra_gis.jobs.project_findings_history import follow
from infra_gis.jobs.road_units import write_rated
from infra_gis.model.frame import Frame
from infra_gis.model.road import Network
from infra_gis.model.survey import Distress

STEADY = [crack((0, 0), (2, 1)), crack((4, 6), (4, 9)), spall(8, 1), crack((12, 8), (14, 6))]
"""They show how the surveys lie to each other."""

LINE = crack((10, 3), (12, 3))
U = "undetermined"


def trends(before, after, earlier=None, later=None, offset=(0.3, -0.4)):
    """Of the distresses given, among the steady ones."""
    surveys = (
        deck([*before, *STEADY], **earlier or {}),
        deck(shifted([*after, *STEADY], *offset), **later or {}),
    )
    (old, new), _ = follow(
        [Look(one, date, "imagery") for one, date in zip(surveys, (EARLIER, LATER), strict=True)]
    )
    return [one.trend for one in old[: len(before)]], [one.trend for one in new[: len(after)]]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([LINE], [crack((10, 3), (12.1, 3), width=0.0023)], ([None], ["unchanged"])),
        ([LINE], [crack((10, 3), (13, 3))], ([None], ["grown"])),
        ([LINE], [crack((10, 3), (12, 3), width=0.004)], ([None], ["grown"])),
        ([LINE], [crack((10, 3), (12, 3), width=0.004, width_is_bound=True)], ([None], ["unchanged"])),
        ([LINE], [crack((10, 3), (11, 3))], ([None], [U])),
        ([LINE], [crack((10, 3), (11, 3)), crack((11.05, 3), (12, 3))], ([None], ["unchanged"] * 2)),
        ([LINE], [LINE, crack((12.02, 3), (13, 3))], ([None], ["grown"] * 2)),
        ([LINE, crack((14, 3), (15, 3))], [crack((10, 3), (15, 3))], ([None] * 2, ["grown"])),
        ([LINE], [LINE, crack((10, 3.5), (12, 3.5))], ([None], ["unchanged", "new"])),
        ([LINE], [crack((11, 2), (11, 4))], ([None], [U])),
        ([LINE], [spall(18, 9)], (["gone"], ["new"])),
        ([replace(LINE, review="added")], [], ([None], [])),
        ([LINE], [replace(LINE, review="rejected")], ([None], [U])),
        ([LINE], [Distress("alligator_crack", shapely.box(9, 2, 13, 4))], ([None], [U])),
        ([spall(15, 3)], [spall(14.9, 2.9, 0.7)], ([None], ["grown"])),
        ([spall(15, 3, depth_m=0.02)], [spall(15, 3, 0.52, depth_m=0.022)], ([None], ["unchanged"])),
        ([spall(15, 3, depth_m=0.02)], [spall(15, 3, depth_m=0.04)], ([None], ["grown"])),
    ],
)
def test_trends(before, after, expected):
    assert trends(before, after) == expected


@pytest.mark.parametrize(
    "later",
    [
        {"pixel": 0.003},
        {"pixel": None},
        {"seen": shapely.box(-5, -5, 25, 15) - shapely.box(11, 2, 20, 5)},
        {"kinds": ("spalling",)},
        {"change_only": True},
        {"facts": {"from_video": True}},
        {"frame": Frame()},
    ],
)
def test_surveys_that_are_not_comparable_give_no_growth_and_nothing_gone(later):
    old, (new,) = trends([LINE, crack((16, 3), (18, 3))], [crack((10, 3), (13, 3))], later=later)
    assert (old, new) == ([None, None], U)


def test_new_needs_an_earlier_survey_that_would_have_found_it():
    assert trends([], [LINE], earlier={"pixel": 0.004})[1] == [U]
    assert trends([], [LINE], earlier={"seen": shapely.box(-5, -5, 9, 15)})[1] == [U]
    assert trends([], [LINE], earlier={"change_only": True})[1] == [U]
    assert trends([], [LINE], later={"pixel": 0.004})[1] == ["new"]
    assert trends([], [LINE], later={"change_only": True})[1] == ["new"]


def test_surveys_further_apart_than_they_state_are_not_all_new_and_gone():
    assert trends([LINE], [LINE], offset=(2.5, 2)) == ([None], [U])
    stated = {"facts": {"position_error_m": 4.0}}
    assert trends([LINE], [LINE], later=stated, offset=(2.5, 2)) == ([None], ["unchanged"])


def test_a_survey_that_did_not_look_there_leaves_it_to_an_older_one():
    surveys = (
        deck([LINE, spall(18, 9)]),
        deck([], seen=shapely.box(-5, -5, 5, 15)),
        deck([crack((10, 3), (13, 3))]),
    )
    (first, _, (last,)), _ = follow(
        [Look(one, datetime.date(2023 + n, 5, 1), "imagery") for n, one in enumerate(surveys)]
    )
    assert (first[1].trend, last.trend, last.trend_note) == (
        "gone",
        "grown",
        "Against 2023-05-01: length 2 to 3 m.",
    )


def test_surveys_in_different_frames_are_compared_on_the_ground(tmp_path):
    other = replace(roads.FRAME, origin=tuple(np.add(roads.FRAME.origin, (7, 3, 0))))
    visits = []
    for date, survey in (
        (EARLIER, deck(STEADY)),
        (LATER, deck(shifted(STEADY[1:], -7, -3), frame=other, seen=DECK.buffer(9))),
    ):
        write_survey(tmp_path / f"{date}.gpkg", survey)
        visits.insert(0, Visit(date, "imagery", tmp_path / f"{date}.gpkg"))
    findings = settle("A", visits, Review())
    assert [one.trend for one in findings.surveys[1].distresses] == ["unchanged"] * 3
    assert [(at, one.length_m) for at, one in findings.gone] == [(0, STEADY[0].length_m)]


def traced_road(folder, date, seen, cracks, *, backwards=False, kinds=roads.KINDS):
    lines, units = traced_units(seen, "asphalt", lambda xy: xy)
    if backwards:
        units = [
            replace(one, section_id="road-2", sample_id=old.sample_id)
            for one, old in zip(units, units[::-1], strict=True)
        ]
    survey = replace(roads.survey(seen, cracks), surveyed_on=date, looked_for=kinds)
    (folder / str(date)).mkdir()
    write_rated(folder / str(date), survey, Network(lines, units))
    return Visit(date, "road", folder / str(date) / "distress.gpkg")


def test_the_pci_is_compared_on_the_same_surface_whatever_its_units_are_called(tmp_path):
    cracks = [roads.crack([(5, 0), (25, 0)]), roads.crack([(95, 0), (115, 0)], "H")]
    first = traced_road(tmp_path, EARLIER, shapely.box(0, -3, 120, 3), cracks)
    second = traced_road(tmp_path, LATER, shapely.box(0, -2.7, 90, 3.3), cracks[:1], backwards=True)
    before, after = settle("R", [first, second], Review()).pci_history
    assert after["pci"] > before["pci"] + 5
    assert (after["compared_with"], after["units_compared"]) == (str(EARLIER), 3)
    assert after["change"] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    ("seen", "kinds", "error", "reason"),
    [
        (shapely.box(0, -3, 90, 3), ("pothole",), None, "other distress types"),
        (shapely.box(0, 2, 90, 8), roads.KINDS, None, "same surface"),
        (shapely.box(0, -3, 90, 3), roads.KINDS, 25.0, "25.5 m apart"),
    ],
)
def test_the_pci_is_not_compared_between_unlike_surveys(tmp_path, seen, kinds, error, reason):
    first = traced_road(tmp_path, EARLIER, shapely.box(0, -3, 90, 3), [])
    second = replace(traced_road(tmp_path, LATER, seen, [], kinds=kinds), position_error_m=error)
    _, after = settle("R", [first, second], Review()).pci_history
    assert after["pci"] == 100 and after["change"] is None and reason in after["note"]


def table(path, *rows):
    head = "section_id,sample_id,sample_size,sample_size_unit,distress_code,severity,quantity,inspection_date"
    path.write_text("\n".join([head, *rows]))
    return path


def test_walked_sections_are_compared_and_never_averaged_over_years(tmp_path):
    walked = table(tmp_path / "walked.csv", "Elm,1,230,m2,,,,2024-05-01", "Elm,2,230,m2,13,M,1,2025-05-01")
    assert [(row["inspection_date"], row["pci"]) for row in score_pci(walked).sections] == [
        ("2024-05-01", 100),
        ("2025-05-01", 81.4),
    ]
    project = Project(tmp_path).visit(walked, kind="table").run()
    with (project.folder / "pci_history.csv").open() as file:
        assert [(row["asset"], row["pci"], row["change"]) for row in csv.DictReader(file)] == [
            ("A", "100.0", ""),
            ("A", "81.4", "-18.6"),
        ]
    assert 'PID="1::A::Elm"' in (project.folder / "paver.xml").read_text()


def test_a_walk_completes_the_sensors_of_its_own_survey_only(tmp_path):
    road = traced_road(tmp_path, LATER, shapely.box(0, -3, 30, 3), [])
    walked = table(tmp_path / "walked.csv", "road-1,1,180,m2,19,M,20,")
    ((date, scores),) = settle(
        "R", [road, Visit(LATER + datetime.timedelta(3), "table", walked)], Review()
    ).scores.items()
    assert (date, [row["pci_basis"] for row in scores.units]) == (LATER, ["full"])
    with pytest.raises(InputError, match="score each year by itself"):
        score_pci([road.path, table(walked, "road-1,1,180,m2,19,M,20,2023-05-01")])
