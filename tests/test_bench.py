"""The benchmark of every command runs, leaves no command out, and tells work from the rest."""

import subprocess
import sys
from pathlib import Path

import pytest
import typer

from infra_gis.cli import app

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


def test_every_job_is_timed():
    from everything_jobs import JOBS

    assert set(JOBS) == set(typer.main.get_command(app).commands) - {"synth", "train", "evaluate"}


@pytest.mark.parametrize(
    ("stack", "part"),
    [
        ("infra_gis/jobs/pci.py:score_pci;<frozen importlib._bootstrap>:_find_and_load", "start-up"),
        ("infra_gis/report/html.py:write_report;jinja2/environment.py:render", "report"),
        ("infra_gis/io/stamps.py:hash_file", "hashing"),
        ("infra_gis/io/las.py:write_laz;laspy/laswriter.py:write_points", "writing"),
        ("infra_gis/io/las.py:write_laz;infra_gis/jobs/pavement_scan.py:labelled*", "work"),
        ("infra_gis/jobs/pci.py:score_pci;infra_gis/io/pci_table.py:read_inspections", "work"),
    ],
)
def test_parts(stack, part):
    from everything_probe import part_of

    assert part_of(stack) == part


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's clocks of threads")
def test_one_row(tmp_path):
    options = ["pci", "--size", "small", "--way", "command", "function", "--cache", tmp_path]
    table = subprocess.check_output([sys.executable, BENCHMARKS / "everything.py", *options], text=True)
    cells = table.splitlines()[2].strip("| ").split(" | ")
    assert cells[:2] == ["pci", "100 rows"] and len(cells) == 9 and all(cells)
