"""What holds however, and on whichever system, infra_gis is installed. .ci/install really installs it."""

import ast
import json
import os
import re
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
from pyproj import CRS

from infra_gis import extras
from infra_gis.errors import OutputError
from infra_gis.io.geopackage_reader import sqlite_uri
from infra_gis.io.raster_writer import create_geotiff
from infra_gis.jobs.output import staged_output

ROOT = Path(__file__).parents[1]
DISTRIBUTIONS = {
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv_python_headless",
    "google": "protobuf",
    "pydantic_core": "pydantic",
    "skimage": "scikit_image",
    "ultralytics": "ultralytics_opencv_headless",
    "yaml": "pyyaml",
}
NOT_IMPORTED = {"rapidocr", "open3d_cpu"}  # Only its weights are read; a build of open3d.


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [one.name for one in node.names]
            yield from (name.partition(".")[0] for name in names)


def test_the_declared_packages_are_the_imported_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = project["optional-dependencies"] | {"dev": [], "default": project["dependencies"]}
    declared = {re.match(r"[\w-]+", one)[0].replace("-", "_") for group in groups.values() for one in group}
    modules = {name for path in (ROOT / "infra_gis").rglob("*.py") for name in imported(path)}
    used = {DISTRIBUTIONS.get(name, name) for name in modules - sys.stdlib_module_names}
    assert used == declared - NOT_IMPORTED


@pytest.mark.parametrize(
    ("installer", "source", "command"),
    [
        (
            "pip",
            {"url": "https://example.org/a.git", "vcs_info": {"vcs": "git", "commit_id": "1f"}},
            'py -m pip install "infra-gis[video] @ git+https://example.org/a.git@1f"',
        ),
        ("pip", {"url": ROOT.as_uri()}, f'py -m pip install "infra-gis[video] @ {ROOT.as_uri()}"'),
        ("pip", {"url": (ROOT / "deleted.whl").as_uri()}, 'py -m pip install "infra-gis[video]"'),
        ("uv", {}, 'uv pip install --python py "infra-gis[video]"'),
    ],
)
def test_an_extra_comes_from_the_installed_source(tmp_path, monkeypatch, installer, source, command):
    record = tmp_path / "infra_gis-1.dist-info"
    record.mkdir()
    (record / "INSTALLER").write_text(f"{installer}\n")
    (record / "direct_url.json").write_text(json.dumps(source))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "executable", "py")
    assert extras.install_command("video").endswith(f' -e "{ROOT}[video]"')  # The code still runs from here.
    monkeypatch.setattr(extras, "_CLONE", tmp_path)
    assert extras.install_command("video") == command


def test_onnx_runtime_is_told_to_send_nothing_before_it_loads():
    code = (
        "import infra_gis, os, sys; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    clean = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.check_output([sys.executable, "-c", code], env=clean).split() == [b"1", b"False"]


def test_sqlite_is_given_a_network_drive_as_a_path(tmp_path):
    share = PureWindowsPath("//server/Brücken 100%/a#1.gpkg")
    uri = urlsplit(sqlite_uri(SimpleNamespace(resolve=lambda: share), "ro"))
    assert (uri.netloc, unquote(uri.path), uri.query) == ("", str(share), "mode=ro")
    with closing(sqlite3.connect(sqlite_uri(tmp_path / share.name, "rwc"), uri=True)):
        assert [path.name for path in tmp_path.iterdir()] == [share.name]


def test_a_result_that_windows_holds_open_leaves_all_as_they_were(tmp_path, monkeypatch):
    def rename(path, _):
        if path.name == "b.csv":
            raise PermissionError

    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for file in files:
        file.write_text("earlier")
    monkeypatch.setattr(Path, "rename", rename)
    refused = pytest.raises(OutputError, match=r"b\.csv: is open in another program")
    with refused, staged_output(tmp_path, overwrite=True) as scratch:
        for file in files:
            (scratch / file.name).write_text("later")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier", "earlier"]


def test_an_accented_name_reaches_gdal_under_an_ascii_locale(tmp_path, cli, monkeypatch):
    create_geotiff(tmp_path / "é.tif", (3, 8, 8), (1, 0, 5e5, 0, -1, 57e5), CRS("EPSG:25832")).close()
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PYTHONUTF8", "0")
    assert "EPSG:25832" in cli("info", "é.tif").stdout


def test_a_wildcard_that_no_shell_expanded_and_a_name_that_the_console_lacks(tmp_path, cli, monkeypatch):
    (tmp_path / "walked.csv").write_bytes((ROOT / "examples/road/walked.csv").read_bytes())
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = cli("pci", "walk*.csv", "-o", "Łuk")
    assert done.returncode == 0 and r"\u0141uk" in done.stdout
    assert (tmp_path / "Łuk/pci_sections.csv").is_file()
