"""PDAL pipelines and Open3D.

PDAL comes from conda-forge, so it runs under that environment's Python, which must be of the same version as
this one. PDAL_ENV names the environment; the default is .pdal in the repository.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from scan_files import UTM, cloud, las, moved

from infra_gis.errors import InputError, MissingExtraError
from infra_gis.io.scans import read_scan
from infra_gis.model.frame import Frame
from infra_gis.model.scan import Points, Scan

ROOT = Path(__file__).parents[1]
PDAL = Path(os.environ.get("PDAL_ENV", ROOT / ".pdal"))
XYZ = cloud(500) * [1, 1, 0.01] + UTM + 0.5

READER = """
import json, sys
from infra_gis.errors import InputError
from infra_gis.io.scans import read_scan
results = {}
for path in sys.argv[1:]:
    try:
        scan = read_scan(path)
        points, again = scan.read(), scan.read()
        assert (points.xyz == again.xyz).all() and len(points) == scan.count
        xyz = scan.frame.to_source(points.xyz)
        results[path] = [scan.frame.crs.to_epsg(), xyz.tolist(), points.intensity.tolist()]
    except InputError as error:
        results[path] = str(error)
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def piped(tmp_path_factory):
    """What each pipeline gives, from a working folder that is not the pipelines' own."""
    if not (PDAL / "bin/python").exists():
        pytest.skip("needs an environment with conda-forge's python-pdal")
    folder = tmp_path_factory.mktemp("pdal")
    shutil.copytree(ROOT / "io/pdal", folder / "in")
    strays = UTM + np.array([[5, 5, 30], [5, 50, 0]])
    las(folder / "in/scan.laz", np.vstack([XYZ, strays]), "EPSG:25832", intensity=np.arange(502))
    las(folder / "in/other.las", XYZ, "EPSG:25833")
    np.savetxt(folder / "in/scan.xyz", np.column_stack([XYZ, np.arange(500)]), "%.5f")
    (folder / "in/cut.las").write_bytes(las(folder / "whole.las", XYZ).read_bytes()[:-900])
    for name, stages in {
        "cut": ["cut.las"],
        "mixed": ["scan.laz", "other.las", {"type": "filters.merge"}],
        "twice": [
            "scan.laz",
            *({"type": "filters.reprojection", "out_srs": f"EPSG:{code}"} for code in (25831, 25833)),
            {"type": "filters.sort", "dimension": "Intensity"},
        ],
        "missing": ["absent.laz"],
        "unknown": ["scan.laz", {"type": "filters.nothing"}],
        "empty": ["scan.laz", {"type": "filters.expression", "expression": "Z < 0"}],
    }.items():
        (folder / f"in/{name}.json").write_text(json.dumps({"pipeline": stages}))
    paths = [f"in/{path.name}" for path in folder.glob("in/*.json")]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(ROOT), sysconfig.get_path("purelib")]),
        "PROJ_DATA": str(PDAL / "share/proj"),
    }
    command = [PDAL / "bin/python", "-c", READER, *paths]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    return {Path(path).stem: result for path, result in json.loads(run.stdout).items()}


@pytest.mark.parametrize("name", ["reproject", "twice"])
def test_a_pipeline_is_in_the_crs_that_it_reprojects_to(piped, name):
    code, xyz, intensity = piped[name]
    assert (code, intensity) == (25833, list(range(502)))
    assert np.array(xyz[:500]) == pytest.approx(moved(XYZ, "EPSG:25832", "EPSG:25833"), abs=1e-4)


def test_a_pipeline_that_cannot_be_streamed(piped):
    code, xyz, intensity = piped["crop_and_clean"]
    assert (code, intensity) == (25832, np.flatnonzero(XYZ[:, 1] <= UTM[1] + 10).tolist())
    assert np.array(xyz) == pytest.approx(XYZ[XYZ[:, 1] <= UTM[1] + 10], abs=1e-4)


def test_a_format_that_only_pdal_reads(piped):
    assert piped["text_points"][0] == 25832
    assert np.array(piped["text_points"][1]) == pytest.approx(XYZ, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("cut", "cut off"),
        ("mixed", "different CRSs"),
        ("missing", "absent.laz"),
        ("unknown", "filters.nothing"),
        ("empty", "no valid points"),
    ],
)
def test_pipelines_that_fail(piped, name, fault):
    assert fault in piped[name]


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (["a.laz", "b.laz"], "would write"),
        (["a.laz", {"filename": "b.laz"}], "would write"),
        ({"pipeline": ["a.laz", {"type": "writers.gdal"}, {"type": "filters.merge"}]}, "would write"),
        (["a.laz", {"type": "filters.python"}], "run code"),
        ({"sections": []}, "not a PDAL pipeline"),
    ],
)
def test_pipelines_that_are_refused(tmp_path, content, fault):
    (tmp_path / "a.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=fault):
        read_scan(tmp_path / "a.json")


def test_missing_extras(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pdal", None)
    monkeypatch.setitem(sys.modules, "open3d", None)
    (tmp_path / "a.json").write_text('["a.laz"]')
    with pytest.raises(MissingExtraError, match="conda install"):
        read_scan(tmp_path / "a.json")
    with pytest.raises(MissingExtraError, match=r"\[open3d\]"):
        Scan.from_points(Points(XYZ)).to_open3d()


def test_open3d_there_and_back():
    pytest.importorskip("open3d")
    points = Points(
        XYZ - UTM, np.arange(500, dtype=np.float32), (np.arange(1500) % 256).astype(np.uint8).reshape(-1, 3)
    )
    frame = Frame(origin=tuple(UTM))
    converted = Scan.from_points(points, frame).to_open3d()
    back = Scan.from_open3d(converted, frame)
    assert back.frame == frame
    assert np.array_equal(back.read().intensity, points.intensity)
    for scan in (back, Scan.from_open3d(converted.to_legacy())):
        assert np.array_equal(scan.read().xyz, points.xyz)
        assert np.array_equal(scan.read().colour, points.colour)
