"""A project's two GeoPackages in real QGIS and GDAL's validator."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gis_checks import PACKAGES, PYTHON, Map, validate
from PIL import Image
from reviewed_projects import EARLIER, Project, crack, deck, spall
from road_surveys import FRAME

from infra_gis.io import geopackage_schema as schema

STEADY = [crack((0, 0), (2, 1)), crack((4, 6), (4, 9)), spall(8, 1, 2)]


def test_the_published_contract_is_current():
    published = Path(__file__).parents[1] / "schemas/project.gpkg.json"
    assert published.read_text().strip() == schema.contract(project=True)


@pytest.mark.skipif(not (PACKAGES / "qgis").is_dir(), reason="needs Debian's python3-qgis")
def test_a_review_in_qgis_with_both_files_open_during_a_run(tmp_path):
    project = Project(tmp_path).survey(deck([*STEADY, crack((15, 2), (20, 2))]), date=EARLIER)
    project.survey(deck([*STEADY, crack((12, 8), (14, 6))])).run()
    home = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "QT_QPA_PLATFORM": "offscreen"}
    script = Path(__file__).with_name("qgis_review_script.py")
    with subprocess.Popen(
        [PYTHON, "-I", "-B", script, project.folder, *map(str, FRAME.origin[:2])],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"PATH": os.defpath, "LANG": "C.UTF-8", **home},
        text=True,
    ) as qgis:
        for accepted in (None, "accepted"):
            assert qgis.stdout.readline() == "saved\n"
            assert accepted or len(list(project.folder.glob("*.gpkg-wal"))) == 2
            latest = [
                (row["review"], row["length_m"]) for row in project.run().rows() if not row["surveys_ago"]
            ]
            assert latest == [("edited", pytest.approx(13**0.5)), (accepted, pytest.approx(8**0.5))]
            print(file=qgis.stdin, flush=True)
        reply = json.loads(qgis.stdout.readline())
    assert not list(project.folder.glob("*kept*"))
    assert {*schema.PROJECT_LAYERS, "review_points", "review_lines", "review_areas"} == {*reply["valid"]} - {
        "layer_styles"
    }
    assert reply["required"] and [reply["widgets"][name] for name in ("action", "target")] == [
        "ValueMap",
        "Hidden",
    ]
    assert all(row["decided_at"] for row in project.decisions())
    pictures = {
        name: np.array(Image.open(project.folder / f"{name}.distress_lines.png").convert("RGB"))
        for name in ("latest", "both")
    }
    drawn = Map(pictures, reply["extent"], None, None)
    assert drawn.shows("crack", FRAME.to_source((13, 7)), layer="latest")
    ((column, row),) = drawn.pixels(FRAME.to_source((18, 2))).astype(int)
    assert pictures["latest"][row, column].min() == 255 > pictures["both"][row, column].min()
    validate(project.map)
    validate(project.review)
