import json
import os
import random
import re
import shutil
import sqlite3
import time
from contextlib import closing

import ifcopenshell
import numpy as np
import pytest
from filelock import FileLock
from project_cases import (
    CRS,
    DAYS,
    EAST,
    HEAD,
    NORTH,
    check_whole,
    cracks,
    photograph,
    reject,
    rows,
    start,
    table,
    write_project,
)

from infra_gis import Frame, InfraGisError, draft_project, run_project, score_pci, write_laz
from infra_gis.io.project_file import read_project
from infra_gis.jobs import project_steps
from infra_gis.jobs.epochs import open_epochs
from infra_gis.model.project import Asset
from infra_gis.model.scan import Points
from infra_gis.synth.orthophotos import write_orthophoto


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first") / "Süd district"
    return folder, run_project(write_project(folder, bridges=2, roads=1))


@pytest.fixture
def folder(first, tmp_path):
    """A copy of the project and its results, brought up to date in its new place."""
    copy = shutil.copytree(first[0], tmp_path / "moved")
    assert all(step.endswith("findings") for step in run_project(copy).ran)
    return copy


def test_a_run_gives_layers_models_tables_and_a_report(first):
    folder, result = first
    results = folder / "results"
    assert not result.failures and all(file.is_file() for file in result.files)
    assert [(asset, day, trend) for asset, day, trend, *_ in cracks(results) if asset == "B1"] == [
        ("B1", DAYS[0], None),
        ("B1", DAYS[1], "new"),
        ("B1", DAYS[1], "unchanged"),
    ]
    assert all(element for *_, element, _ in cracks(results))
    assert len(ifcopenshell.open(results / "assets/B0/bridge.ifc").by_type("IfcSurfaceFeature")) == 3
    before, after = (float(row["pci"]) for row in table(results / "pci_sections.csv"))
    assert 100 > before > after
    assert [row["pci"] for row in score_pci(results / "pci_distresses.csv").sections] == [before, after]
    assert {row["asset"] for row in table(results / "condition_states.csv")} == {"B0", "B1"}
    assert check_whole(results) > 20


def test_a_rerun_does_only_what_changed(folder):
    written = (folder / "results/distress.gpkg").stat().st_mtime_ns
    assert run_project(folder).ran == [] and (folder / "results/distress.gpkg").stat().st_mtime_ns == written
    image = folder / "B1" / DAYS[1] / "deck.tif"
    image.touch()
    assert run_project(folder).ran == []
    dated = image.stat()
    photograph(image, 3, [3.0, 0.0], place=1)
    os.utime(image, ns=(dated.st_atime_ns, dated.st_mtime_ns))
    assert run_project(folder).ran == [f"B1: {DAYS[1]} imagery", "B1: findings"]
    assert [row[0] for row in cracks(folder / "results") if row[2] == "new"] == ["B0"]
    (folder / "results/assets/B0/bridge.ifc").unlink()
    assert run_project(folder).ran == ["B0: findings"]


def test_a_rejection_outlives_a_new_analysis(folder):
    reject(folder / "results", "B0")
    assert run_project(folder).ran == ["B0: findings"]
    shutil.rmtree(folder / "results/assets")
    run_project(folder, overwrite=True)
    assert [row[0] for row in cracks(folder / "results") if row[2] == "new"] == ["B1"]
    assert len(ifcopenshell.open(folder / "results/assets/B0/bridge.ifc").by_type("IfcSurfaceFeature")) == 2


def test_a_bad_file_fails_its_asset_alone(folder, cli):
    image = folder / "B0" / DAYS[1] / "deck.tif"
    whole = image.read_bytes()
    image.write_bytes(whole[:50])
    done = cli("run", folder / "project.toml", "--json")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert f"error: B0: {DAYS[1]} imagery: {image}" in done.stderr
    assert [asset["failed"] for asset in json.loads(done.stdout)["assets"]] == [True, False, False]
    assert {row[0] for row in cracks(folder / "results")} == {"B1"}
    assert "deck.tif" in (folder / "results/report.html").read_text(encoding="utf-8")
    image.write_bytes(whole)
    assert run_project(folder).ran == [] and len(cracks(folder / "results")) == 6


def test_a_fault_of_our_own_fails_one_asset_too(folder, monkeypatch):
    monkeypatch.setitem(project_steps._JOBS, "model", lambda *_: 1 / 0)
    (folder / "results/assets/B1/model/bridge.ifc").unlink()
    (failure,) = run_project(folder).failures
    assert failure.startswith("B1: model: stopped unexpectedly (ZeroDivisionError")


def test_when_every_asset_fails_the_earlier_results_stay(folder):
    before = cracks(folder / "results")
    for name in ("B0", "B1", "R0"):
        shutil.rmtree(folder / name)
    with pytest.raises(InfraGisError, match=r"B0: model: .*no such file.* \| B1: "):
        run_project(folder)
    assert cracks(folder / "results") == before


def test_a_result_edited_by_hand_is_kept(folder):
    model = folder / "results/assets/B0/bridge.ifc"
    model.write_text(edited := model.read_text() + "/* checked */\n")
    reject(folder / "results", "B0")
    run_project(folder)
    assert [path.read_text() for path in model.parent.glob("bridge.edited-*.ifc")] == [edited]


def test_other_results_are_not_replaced_unasked(folder, tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/report.html").write_text("mine")
    with pytest.raises(InfraGisError, match=r"already holds report\.html; add --overwrite"):
        run_project(folder, tmp_path / "taken")
    text = (folder / "project.toml").read_text()
    (folder / "other.toml").write_text(text.replace("Trial", "Other"))
    with pytest.raises(InfraGisError, match="results of the project Trial"):
        run_project(folder / "other.toml")
    (folder / "project.toml").write_text(text.replace(f"R0/{DAYS[0]}/walk.csv", "results/pci_distresses.csv"))
    with pytest.raises(InfraGisError, match="is an input and would be replaced"):
        run_project(folder, overwrite=True)


def test_a_project_may_change_its_title_and_its_folder(folder):
    path = folder / "project.toml"
    path.write_text(path.read_text().replace('name = "Trial"', ""))
    assert run_project(folder).name == "moved"
    assert run_project(folder.rename(folder.with_name("renamed"))).name == "renamed"


def test_distress_stands_until_a_later_survey_looks_at_its_place(folder):
    photograph(folder / "ramp.tif", 3, [0.0], place=0.02)
    path, later = folder / "project.toml", '[[assets.surveys]]\ndate = 2026-09-01\nimagery = "ramp.tif"\n'
    path.write_text(path.read_text().replace('[[assets]]\nid = "B1"', later + '[[assets]]\nid = "B1"'))
    reject(folder / "results", "B0")
    record = run_project(folder).assets[0]
    assert (record["distresses"], record["trends"]) == (1, {})
    query = "SELECT surveyed_on, surveys_ago FROM distress_lines WHERE asset = 'B0' ORDER BY surveyed_on"
    assert rows(folder / "results/distress.gpkg", query) == [(DAYS[0], 2), (DAYS[1], 0)]
    report = (folder / "results/report.html").read_text(encoding="utf-8")
    assert "2 to look at first" in report and "1 distress still counts" in report


def test_imagery_that_could_show_nothing_is_not_counted_as_clean(tmp_path):
    image = np.random.default_rng(0).integers(90, 160, (64, 64, 3), np.uint8)
    write_orthophoto(tmp_path / "air.tif", image, (0.3, 0, 412_000, 0, -0.3, 5_703_000), CRS)
    survey = '[[assets.surveys]]\ndate = 2025-01-01\nimagery = "air.tif"\n'
    (tmp_path / "project.toml").write_text(f'[[assets]]\nid = "W"\nkind = "structure"\n{survey}')
    assert run_project(tmp_path).assets[0]["distresses"] is None


def test_a_departure_from_the_model_is_among_the_first_findings(folder):
    points = np.random.default_rng(0).uniform((0, -4, 0), (20, 4, 0), (60_000, 3))
    points[::2, 2] = -0.5 - 0.06 * np.maximum(0, 1 - np.abs(points[::2, 0] - 10) / 3)
    write_laz(folder / "slab.laz", Frame(CRS, origin=(EAST, NORTH, 90.0)), [(Points(points), {})])
    path = folder / "project.toml"
    path.write_text(path.read_text().replace("position_error = 0.01", 'scans = "slab.laz"', 1))
    assert not run_project(folder).failures
    report = (folder / "results/report.html").read_text(encoding="utf-8")
    assert float(re.search(r"; ([\d.]+) m² depart from the model", report)[1]) == pytest.approx(32, abs=3)


def test_each_epoch_is_read_in_its_own_unit(tmp_path, monkeypatch):
    points = np.random.default_rng(0).uniform(0, 10, (200, 3))
    axes = "".join(f"property double {axis}\n" for axis in "xyz")
    header = f"ply\nformat ascii 1.0\nelement vertex 200\n{axes}end_header"
    for name, unit in (("a.ply", 0.3048), ("b.ply", 1)):
        np.savetxt(tmp_path / name, points / unit, "%.6f", header=header, comments="")
    surveys = [{"date": "2025-01-01", "scans": str(tmp_path / "a.ply"), "unit": "ft"}]
    surveys.append({"date": "2026-01-01", "scans": str(tmp_path / "b.ply"), "unit": "m"})

    def opened(before, after, placement, **_):
        epochs = open_epochs(before, after, placement)
        earlier, later = (next(scan.chunks()).xyz for scan in (epochs.before, epochs.after))
        assert earlier == pytest.approx(later, abs=1e-4)
        raise InfraGisError("opened")

    monkeypatch.setattr("infra_gis.detect_change", opened)
    (step,) = project_steps.plan(Asset(id="W", kind="structure", surveys=surveys), tmp_path)
    with pytest.raises(InfraGisError, match="opened"):
        step.run()


def test_a_second_run_on_the_folder_is_refused(folder, cli):
    with FileLock(folder / "results/.lock"):
        done = cli("run", folder)
    assert done.returncode == 2 and "another run is writing" in done.stderr


def test_a_geopackage_that_is_held_open_stays_sound(folder):
    path = folder / "results/distress.gpkg"
    with closing(sqlite3.connect(path)) as held:
        held.execute("PRAGMA journal_mode = WAL")
        held.execute("SELECT * FROM distress_lines").fetchall()
        photograph(folder / "B1" / DAYS[1] / "deck.tif", 3, [3.0, 0.0], place=1)
        assert start(folder).wait() == 0
        assert held.execute("SELECT count(*) FROM distress_lines").fetchall() == [(5,)]
    assert rows(path, "PRAGMA integrity_check") == [("ok",)] and len(cracks(folder / "results")) == 5


def writing(results):
    """os.walk passes over a folder that is removed while it looks."""
    return any(files and ".partial-" in folder for folder, _, files in os.walk(results / "assets"))


def test_killed_runs_resume_and_lose_no_review(folder):
    results, dice = folder / "results", random.Random(1)
    reject(results, "B0")
    run_project(folder)
    expected = cracks(results)
    shutil.rmtree(results / "assets")
    for _ in range(3):
        process = start(folder)
        while process.poll() is None and not writing(results):
            time.sleep(0.005)
        time.sleep(dice.uniform(0, 0.5))
        process.kill()
        process.wait()
        check_whole(results)
    run_project(folder)
    assert cracks(results) == expected and not list(results.rglob(".partial-*"))


def test_a_draft_runs_as_the_written_project_does(folder, first):
    (folder / "notes.docx").write_text("")
    with pytest.raises(InfraGisError, match=r"already holds project\.toml"):
        draft_project(folder)
    draft = draft_project(folder, overwrite=True)
    assert draft.assets == {"B0": "bridge", "B1": "bridge", "R0": "road"}
    assert list(draft.unused) == ["notes.docx"] and not draft.blanks
    assert not run_project(draft.path, folder / "again").failures
    sizes = [sorted(row[-1] for row in cracks(path)) for path in (folder / "again", first[0] / "results")]
    assert sizes[0] == sizes[1]


def test_a_draft_guesses_no_date(tmp_path, cli):
    for year in ("2024", "2025"):
        (tmp_path / "roads/Main St" / year).mkdir(parents=True)
        (tmp_path / "roads/Main St" / year / "walk.csv").write_text(f"{HEAD}a,1,230,m2,1,M,5,m2\n")
    done = cli("init", ".")
    assert done.returncode == 0 and done.stdout.count("To fill in: Main St: the day of walk.csv") == 2
    with pytest.raises(InfraGisError, match="line 10, asset Main St: date is empty"):
        read_project(tmp_path / "project.toml")


def test_a_folder_with_nothing_to_draft(tmp_path):
    (tmp_path / "scan.laz").write_bytes(b"")
    with pytest.raises(InfraGisError, match=r"holds no drawing.*scan\.laz: the file is empty"):
        draft_project(tmp_path)
