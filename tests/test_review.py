"""Decisions in review.gpkg, and edits made in a project's distress.gpkg."""

import csv
import pickle
from contextlib import closing
from dataclasses import replace

import pyproj
import pytest
import road_surveys as roads
import shapely
from reviewed_projects import EARLIER, LATER, Project, blob, connect, crack, deck, on_map, shifted, spall, sql
from road_surveys import FRAME
from shapely import LineString, Point

from infra_gis import score_pci
from infra_gis.condition.units import inventory_units
from infra_gis.errors import InputError, OutputError
from infra_gis.io import review as review_file
from infra_gis.io.geopackage import check_closed, read_survey
from infra_gis.jobs.project_findings import open_review
from infra_gis.jobs.road_units import write_rated
from infra_gis.model.frame import Frame
from infra_gis.model.road import Network, Road
from infra_gis.model.survey import Coverage, Distress

FOUND = [crack((0, 0), (2, 0)), crack((0, 0.08), (2, 0.08)), crack((5, 5), (5, 8)), spall(10, 2)]
"""The first two are neighbours."""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path).survey(deck(FOUND)).run()


def test_each_action_holds_after_ids_change_and_shapes_move(project):
    project.paste("accept", 1)
    project.draw("reject", Point(1, 0.085))
    project.paste("edit", 3, LineString([(5, 5), (5, 9)]))
    project.draw("edit", Point(10.2, 2.2), kind="rust", note="seen on site")
    project.draw("add", shapely.box(15, 0, 16, 2), kind="spalling")
    project.survey(deck(shifted(FOUND[::-1], 0.02, 0.02))).run()
    rows = [(row["kind"], row["review"], row["length_m"] or row["area_m2"]) for row in project.rows()]
    assert rows == [
        ("rust", "edited", 0.25),
        ("crack", "edited", pytest.approx(4)),
        ("crack", "accepted", 2),
        ("spalling", "added", pytest.approx(2)),
    ]
    assert project.rows()[2]["geom"].bounds[1] == pytest.approx(FRAME.origin[1] + 0.02)
    assert not project.notes
    assert rows == [
        (row["kind"], row["review"], row["length_m"] or row["area_m2"]) for row in project.run().rows()
    ]
    assert pickle.loads(pickle.dumps(project.findings["A"])).rejected[0].distress.length_m == 2


@pytest.mark.parametrize("decide", [lambda p: p.paste("reject", 1), lambda p: p.draw("reject", Point(1, 0))])
def test_a_decision_whose_distress_vanished_is_reported_and_spares_the_neighbour(project, decide):
    decide(project)
    for _ in range(2):
        project.survey(deck(FOUND[1:])).run()
        assert len(project.rows()) == 3 and len(project.decisions()) == 1
        assert "feature 1 of review_" in project.notes[0] and "matches no distress" in project.notes[0]
    assert len(project.survey(deck(FOUND)).run().rows()) == 3 and not project.notes


def test_a_neighbour_that_moves_into_a_rejected_cracks_place_is_spared(project):
    project.paste("reject", 1)
    project.run().survey(deck(shifted(FOUND, 0, -0.07))).run()
    assert len(project.rows()) == 4 and "may be its neighbour" in project.notes[0]
    assert len(project.survey(deck([FOUND[0], *FOUND[2:]])).run().rows()) == 2 and not project.notes


def test_a_decision_stays_with_its_asset_and_date(tmp_path):
    project = Project(tmp_path).survey(deck(FOUND), date=EARLIER).run()
    project.draw("reject", Point(5, 6))
    project.survey(deck(FOUND)).survey(deck(FOUND), "B", EARLIER).run()
    assert [len(one.distresses) for one in project.findings["A"].surveys] == [3, 4]
    assert len(project.findings["B"].surveys[0].distresses) == 4
    assert "rejected" in project.findings["A"].surveys[1].distresses[2].trend_note


def test_a_split_crack_is_rejected_in_all_pieces_and_a_merged_one_not_at_all(project):
    project.paste("reject", 3)
    pieces = [crack((5, 5), (5, 6.4)), crack((5, 6.5), (5, 8))]
    assert project.survey(deck([*pieces, FOUND[3]])).run().column("kind") == ["spalling"]
    assert project.survey(deck([crack((5, 5), (5, 12))])).run().column("length_m") == [7]
    assert "matches no distress" in project.notes[0]


@pytest.mark.parametrize(
    ("action", "shape", "values", "reason"),
    [
        ("reject", Point(1, 0.04), {}, "or on several"),
        ("reject", Point(1, 0.04), {"asset": "a"}, "fits several"),
        ("reject", Point(20, 10), {"asset": "A"}, "matches no distress"),
        ("reject", Point(5, 6), {"asset": "Z"}, "no asset 'Z'"),
        ("reject", Point(5, 6), {"asset": "A", "surveyed_on": "2020-01-01"}, "no survey on 2020-01-01"),
        ("reject", Point(5, 6), {"surveyed_on": "3/4/25"}, "write it as"),
        (None, Point(5, 6), {}, "set its action"),
        ("add", Point(20, 10), {}, "no kind"),
        ("add", Point(500, 10), {"kind": "rust"}, "lies on no"),
        ("edit", Point(5, 6), {"width_m": -1}, "width_m is -1"),
        ("edit", Point(5, 6), {"kind": "hole"}, "not known"),
    ],
)
def test_what_cannot_be_applied_is_reported(project, action, shape, values, reason):
    project.draw(action, shape, **values)
    assert project.run().column("review") == [None] * 4
    (note,) = project.notes
    assert reason in note


def test_a_marker_that_is_moved_points_at_another_distress_and_deleting_it_undoes_it(project):
    project.draw("Rejected", Point(5, 6))
    assert project.run().column("length_m") == [2, 2, None]
    sql(project.review, "UPDATE review_points SET geom = ?", blob(shapely.force_3d(on_map(Point(10.1, 2.1)))))
    assert project.run().column("length_m") == [2, 2, 3]
    sql(project.review, "DELETE FROM review_points")
    assert len(project.run().rows()) == 4


def test_decisions_build_on_one_another(project):
    project.draw("add", LineString([(15, 0), (15, 2)]), kind="crack")
    project.paste("edit", 3, LineString([(5, 5), (5, 11)]), decided_at="2025-06-01")
    project.run().paste("edit", 3, width_m=0.005, decided_at="2025-06-02")
    project.paste("reject", 5)
    rows = project.run().rows()
    assert len(rows) == 4 and not project.notes
    assert (rows[2]["length_m"], rows[2]["width_m"], rows[2]["width_error_m"]) == (
        pytest.approx(6),
        0.005,
        None,
    )


def test_an_addition_that_a_later_run_finds_counts_once(project):
    project.draw("add", LineString([(15, 0), (15, 2)]), kind="crack")
    project.run().survey(deck([*FOUND, crack((15.02, 0), (15.02, 2))])).run()
    assert project.column("review") == [None] * 4 + ["added"]


def test_shapes_on_a_wall_are_told_apart_and_measured_in_space(tmp_path):
    wall = [Distress("crack", LineString([(0, 0, z), (1, 0, z + 3)]), length_m=10**0.5) for z in (1, 5, 9)]
    project = Project(tmp_path).survey(deck(wall)).run()
    project.paste("reject", 1)
    project.paste("edit", 2, LineString([(0, 0, 5), (3, 0, 9)]))
    project.paste("edit", 3, LineString([(0, 0), (2, 0)]))
    assert project.survey(deck(shifted(wall[::-1], 0, 0, 0.02))).run().column("length_m") == [
        None,
        pytest.approx(5),
    ]


@pytest.mark.parametrize("placed", ["camera", "nowhere"])
def test_what_only_a_photo_locates_is_told_apart_by_its_size(tmp_path, placed):
    shape = Point(3, 3) if placed == "camera" else shapely.MultiLineString()
    found = [
        Distress("crack", shape, length_px=size, source="1.jpg", placed=placed) for size in (100, 104, 300)
    ]
    project = Project(tmp_path).survey(deck(found)).run()
    project.paste("reject", 2)
    assert project.survey(deck(found[::-1])).run().column("length_px") == [300, 100]
    assert project.survey(deck(found[::2])).run().column("length_px") == [100, 300]


def edit_directly(database):
    longer = blob(on_map(LineString([(5, 5), (5, 9)])))
    database.execute("DELETE FROM distress_lines WHERE id = 1")
    database.execute("UPDATE distress_lines SET review = 'accepted' WHERE id = 2")
    database.execute("UPDATE distress_lines SET geom = ? WHERE id = 3", (longer,))
    database.execute(
        "INSERT INTO distress_areas (geom, kind) VALUES (?, 'rust')",
        (blob(on_map(shapely.box(0, 9, 1, 11))),),
    )


def check_direct_edits(project):
    assert project.column("review") == ["accepted", "edited", None, "added"]
    assert [row["length_m"] or row["area_m2"] for row in project.rows()] == pytest.approx([2, 4, 0.25, 2])
    assert len(project.decisions()) == 4 and not list(project.folder.glob("*kept*"))


def test_direct_edits_are_carried_once_however_often_a_run_starts(project):
    with closing(connect(project.map)) as database:
        edit_directly(database)
    digests = {open_review(project.folder, FRAME.crs).digest("A") for _ in range(3)}
    assert len(digests) == 1
    check_direct_edits(project.run())
    stored = project.review.read_bytes()
    check_direct_edits(project.run())
    assert project.review.read_bytes() == stored


def test_an_edit_that_changes_again_before_the_file_is_replaced_gives_one_decision(project):
    for width in (0.004, 0.005):
        sql(project.map, "UPDATE distress_lines SET width_m = ? WHERE id = 3", width)
        open_review(project.folder, FRAME.crs)
    assert [row["width_m"] for row in project.decisions()] == [0.005]
    sql(project.map, "UPDATE distress_lines SET width_m = 0.002 WHERE id = 3")
    assert not project.run().decisions()


def test_a_run_that_dies_while_carrying_edits_loses_none(project, monkeypatch):
    with closing(connect(project.map)) as database:
        edit_directly(database)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(review_file.ReviewFile, "pin", lambda *_: 1 / 0)
        project.run()
    assert not project.decisions()
    check_direct_edits(project.run())


def test_edits_that_are_saved_during_a_run_to_files_held_open_are_kept(project):
    with closing(connect(project.map)) as editor, closing(connect(project.review)) as other:
        for database in (editor, other):
            database.execute("PRAGMA journal_mode = WAL").fetchall()
            database.execute("SELECT * FROM gpkg_contents").fetchall()
        with pytest.raises(OutputError, match="close it in QGIS"):
            check_closed(project.map)
        before = dict(editor.execute("SELECT fid, geom FROM distress_lines"))
        project.run(lambda: edit_directly(editor))
        assert "4 edit(s)" in project.notes[0]
        project.run()
        after = dict(editor.execute("SELECT fid, geom FROM distress_lines"))
        assert [before[fid] == after[fid] for fid in before.keys() & after.keys()] == [True]
        assert editor.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    check_direct_edits(project)


def test_a_split_in_the_map_is_an_edit_and_an_addition(project):
    halves = [blob(on_map(LineString([(5, start), (5, end)]))) for start, end in ((5, 6), (6, 8))]
    columns = "id, kind, length_m, width_m, asset, surveyed_on"
    sql(
        project.map,
        f"INSERT INTO distress_lines (geom, {columns}) SELECT ?, {columns} FROM distress_lines WHERE id = 3",
        halves[1],
    )
    sql(project.map, "UPDATE distress_lines SET geom = ? WHERE id = 3 AND survey = 1", halves[0])
    assert project.run().column("length_m") == [2, 2, pytest.approx(1), None, pytest.approx(2)]


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE distress_lines ADD COLUMN checked_by TEXT",
        "UPDATE distress_lines SET element = 'pier 2'",
        "DELETE FROM surveyed",
        "DROP TABLE distress_points",
    ],
)
def test_other_changes_are_kept_in_a_copy(project, change):
    sql(project.map, change)
    sql(project.map, "DELETE FROM distress_areas")
    project.run()
    (copy,) = project.folder.glob("*kept*")
    assert copy.name in project.notes[0] and sql(copy, "SELECT count(*) FROM distress_areas") == [(0,)]
    assert len(project.rows()) == 3


def test_a_damaged_review_stops_the_run_and_stays(project):
    project.review.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"review\.gpkg: cannot be read"):
        project.run()
    assert project.review.read_bytes() == b"not a database" * 100


def test_decisions_outlast_the_map_and_a_change_of_its_crs(project):
    project.paste("reject", 3)
    project.map.unlink()
    project.crs = pyproj.CRS(4269)
    for _ in range(2):
        assert project.run().column("length_m") == [2, 2, None]
    sql(project.map, "DELETE FROM distress_lines WHERE id = 1")
    assert project.run().column("length_m") == [2, None] and "1 edit(s)" in project.notes[0]


def test_decisions_hold_when_a_survey_is_given_the_crs_that_it_lacked(tmp_path):
    project = Project(tmp_path, None).survey(deck(FOUND, frame=replace(FRAME, crs=None))).run()
    project.draw("reject", Point(5, 6))
    project.run().survey(deck(FOUND))
    for _ in range(2):
        assert project.run().column("length_m") == [2, 2, None] and not project.notes


def test_surveys_share_one_crs_and_one_height_system(tmp_path):
    line = [Distress("crack", LineString([(0, 0, 1), (2, 0, 1)]), length_m=2.0)]
    lon, lat = pyproj.Transformer.from_crs(26915, 4269, always_xy=True).transform(*FRAME.origin[:2])
    frames = {
        "A": replace(FRAME, height_system="EPSG:5703"),
        "B": Frame(
            pyproj.CRS(4269), "EPSG:5703", (lon, lat, 100 / 0.3048), vertical_unit=0.3048, curved=True
        ),
        "C": replace(FRAME, height_system="ellipsoidal"),
        "D": Frame(),
    }
    project = Project(tmp_path)
    for asset, frame in frames.items():
        project.survey(deck(line, frame=frame), asset)
    *placed, unplaced = project.run().rows()
    starts = [shapely.get_coordinates(row["geom"], include_z=True)[0] for row in placed]
    assert all(start[:2] == pytest.approx(FRAME.origin[:2], abs=1e-3) for start in starts)
    assert [start[2] for start in starts] == pytest.approx([251, 101, float("nan")], nan_ok=True)
    assert (unplaced["geom"], unplaced["placed"], unplaced["length_m"]) == (None, "nowhere", 2)
    assert "ellipsoidal" in project.notes[0] and "no CRS" in project.notes[1]
    told = {
        (row["asset"], row["value"]) for row in project.rows(["provenance"]) if row["key"] == "height_system"
    }
    assert ("C", '"ellipsoidal"') in told
    sql(project.map, "DELETE FROM distress_lines WHERE asset = 'D'")
    assert project.run().column("asset") == ["A", "B", "C"]


@pytest.mark.parametrize("frame", [Frame(origin=FRAME.origin), FRAME])
def test_a_project_with_no_crs_takes_its_surveys(tmp_path, frame):
    project = Project(tmp_path, None).survey(deck(FOUND, frame=frame)).run()
    project.draw("reject", Point(5, 6))
    assert project.run().column("length_m") == [2, 2, None] and not project.notes


def test_readers_of_one_survey_refuse_the_project(project):
    for read in (read_survey, score_pci):
        with pytest.raises(InputError, match="all the surveys of a project"):
            read(project.map)


def test_a_file_without_the_review_fields_still_opens(project):
    (path,) = project.visits["A"]
    sql(path, "ALTER TABLE distress_lines DROP COLUMN trend")
    assert len(read_survey(path).distresses) == 4


def rated_road(folder, distresses, date=LATER):
    seen = shapely.box(0, -3, 150, 3)
    folder.mkdir()
    survey = replace(roads.survey([Coverage(seen, area_m2=seen.area)], distresses), surveyed_on=date)
    rated = write_rated(folder, survey, Network(*inventory_units([Road("Elm", roads.STREET, 6.0)], seen)))
    return folder / "distress.gpkg", [row["pci"] for row in rated.units]


def test_the_pci_tables_follow_the_review(tmp_path):
    found = [roads.crack([(5, 0), (25, 0)]), roads.crack([(45, 0), (50, 0)]), roads.crack([(80, 0), (90, 0)])]
    block = shapely.box(78, -2, 95, 2)
    meant = [roads.crack([(45, 0), (70, 0)], "H"), roads.area("block_crack", 3, block, "M")]
    project = Project(tmp_path).visit(rated_road(tmp_path / "road", found)[0], "=Road").run()
    project.paste("reject", 1)
    project.paste("edit", 2, LineString([(45, 0), (70, 0)]), width_m=0.08)
    project.draw("add", block, kind="block_crack", severity="medium")
    project.draw("add", shapely.box(120, 0, 121, 1), kind="patch")
    with (project.run().folder / "pci_samples.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [float(row["pci"]) for row in rows] == rated_road(tmp_path / "meant", meant)[1]
    assert [row["pci"] for row in project.rows(["sample_units"])] == [float(row["pci"]) for row in rows]
    assert {(row["asset"], row["inspection_date"]) for row in rows} == {("'=Road", str(LATER))}
    assert "patching has no severity" in project.notes[0]
    assert [project.rows()[-1][name] for name in ("asset", "section_id", "element")] == ["=Road", "Elm", "3"]
    again = score_pci(project.folder / "pci_distresses.csv")
    assert [row["pci"] for row in again.units] == [float(row["pci"]) for row in rows]


def test_distresses_that_only_their_dropped_heights_tell_apart_are_not_guessed_at(tmp_path):
    wall = [Distress("crack", LineString([(0, 0, z), (1, 0, z + 1)])) for z in (1, 5)]
    project = Project(tmp_path, pyproj.CRS("EPSG:26915+5703"))
    project.survey(deck(wall, frame=replace(FRAME, height_system="ellipsoidal"))).run().paste("reject", 2)
    assert len(project.run().rows()) == 2 and "fits several" in project.notes[0]
