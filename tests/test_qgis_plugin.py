"""The Processing plugin, installed from its zip into real QGIS. The checks are in qgis_plugin_checks.py."""

import configparser
import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import shapely
import typer
from gis_checks import _system_python
from report_projects import HEADER, road, write_project
from road_surveys import STREET, crack, survey, write_shapes

from infra_gis.cli import app
from infra_gis.jobs.road_streets import Streets, lay_out
from infra_gis.jobs.road_units import write_rated

ROOT, CHECKS = Path(__file__).parents[1], Path(__file__).with_name("qgis_plugin_checks.py")

ENDLESS = f"""#!{sys.executable}
import sys, time, pathlib
from infra_gis import cli
from infra_gis.jobs.output import staged_output
from infra_gis.jobs import progress
progress.QUIET_SECONDS = 0
def work():
    with staged_output(pathlib.Path(sys.argv[2].partition("=")[2]), overwrite=True) as scratch:
        (scratch / "report.html").write_text("half")
        progress.Progress("a 1/2.tif: tile", 4).show(1)
        time.sleep(90)
cli._run = work
cli.main()
"""


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("make")
    shutil.copytree(ROOT / "io/qgis", folder / "io/qgis")
    shutil.copy(ROOT / "LICENSE", folder)
    command = ["make", "-f", ROOT / "Makefile", "plugin", f"PYTHON={sys.executable}"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "dist/infra_gis_processing.zip"


@pytest.fixture(scope="module")
def folder(plugin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("qgis")
    shutil.unpack_archive(plugin, folder / "plugins")
    write_project(folder, road("R-bad", "missing.csv"))
    (folder / "road").mkdir()
    seen = survey(shapely.box(0, -3, 75, 3), [crack([(5, 1), (15, 1)])])
    streets = Streets(write_shapes(folder / "streets.gpkg", [STREET], section_id=["A"], width=[6.0]))
    unit = write_rated(folder / "road", seen, lay_out(streets, seen)).rated_units[0].inspection
    (folder / "walked.csv").write_text(f"{HEADER}A,{unit.sample_id},{unit.size},m2,11,H,50,m2\n")
    (folder / "endless").write_text(ENDLESS)
    (folder / "endless").chmod(0o755)
    _system_python("qgis", "-I", CHECKS, Path(sys.executable).with_name("infra-gis"), folder, home=folder)
    return folder


def test_the_zip_holds_one_plugin_of_this_version(plugin):
    with zipfile.ZipFile(plugin) as archive:
        files = {name.removeprefix("infra_gis_processing/") for name in archive.namelist()}
        (metadata := configparser.ConfigParser()).read_string(
            archive.read("infra_gis_processing/metadata.txt").decode()
        )
    general = metadata["general"]
    assert {"__init__.py", "LICENSE", general["icon"]} <= files and not any("/" in name for name in files)
    assert general["version"] == importlib.metadata.version("infra-gis")
    assert all(general[key] for key in ("name", "qgisMinimumVersion", "description", "about", "author"))


@pytest.mark.parametrize("name", re.findall(r"^def (check_\w+)", CHECKS.read_text("utf-8"), re.MULTILINE))
def test_in_qgis(folder, name):
    failure = json.loads((folder / "outcomes.json").read_text())[name]
    assert failure is None, failure


def test_the_command_line_takes_what_each_form_sends(folder):
    commands = typer.main.get_command(app).commands
    sent = [json.loads(line) for line in (folder / "arguments").read_text().splitlines()]
    for name, *arguments in sent:
        assert commands[name].make_context(name, arguments).params["overwrite"]
    assert {name for name, *_ in sent} >= {
        "run",
        "init",
        "sections",
        "bridge",
        "defects",
        "change",
        "pavement",
        "pci",
        "reconstruct",
        "attach",
    }
