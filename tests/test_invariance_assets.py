"""A bridge, its condition and a PCI are the same on any map, in any unit and in any order."""

import json

import numpy as np
import pytest
import shapely
from alignment_files import gis_file
from bridge_checks import PARAMETERS, curve
from condition_scenes import on_the_map, scan_of
from placings import GRID, GROUND, PLACINGS, PLAIN
from project_cases import HEAD, SLAB, rows, table
from pyproj import CRS, Transformer

from infra_gis import Points, Route, build_bridge, compare_as_built, run_project, score_pci
from infra_gis.io.ifc_elements import read_elements
from infra_gis.model.distress_types import AREA, ASPHALT, CODES, LENGTH, TYPES
from infra_gis.synth.orthophotos import Look, make_orthophoto, write_orthophoto

ROAD, ENDS = curve(300), (20, 30)
ALONG = np.linspace(*ENDS, 11)
LINE = np.c_[ROAD.position(ALONG), ROAD.elevation(ALONG)]


def line_file(path, placing, points):
    path.unlink(missing_ok=True)
    return gis_file(path, shapely.LineString(placing(points)), f"EPSG:{placing.crs}", "LineString Z")


def on_the_ground(placing, model):
    """The corners of a model's solids, back where they were before the placing."""
    structure = read_elements(model)
    x, y, z = structure.frame.to_source(np.vstack([each.mesh.points for each in structure.elements])).T
    east, north = Transformer.from_crs(structure.frame.crs, GROUND, always_xy=True).transform(x, y)
    flat = (east + 1j * north - complex(*placing.shift[:2])) * np.exp(-1j * np.radians(placing.turn))
    return np.c_[flat.real, flat.imag, z * structure.frame.vertical_unit - placing.shift[2]]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A T whose girders are 60 mm deeper than drawn, and which stands 0.1 m aside."""
    folder = tmp_path_factory.mktemp("bridge")
    (folder / "t.json").write_text(
        json.dumps({"sections": [{"template": "t", "parameters": PARAMETERS["t"]}]})
    )
    scan = Points(on_the_map(ROAD, scan_of("t", ENDS, depth=0.06, density=300)[0] + [0, 0.1, 0]))

    def run(placing, scanned_in):
        route, model = (
            Route(alignment=line_file(folder / "axis.gpkg", placing, LINE)),
            folder / "b/bridge.ifc",
        )
        bridge = build_bridge(folder / "t.json", model.parent, route, overwrite=True).summary()
        file = placing._replace(crs=scanned_in.crs, unit=scanned_in.unit).save(folder / "a.las", scan)
        return (
            bridge,
            on_the_ground(placing, model),
            compare_as_built(model, file, folder / "out", overwrite=True),
        )

    return run, run(PLAIN, PLAIN)


@pytest.mark.parametrize("number", range(len(PLACINGS)), ids=PLACINGS)
def test_a_bridge_and_its_scan_on_another_map(built, number):
    """Corners may move by the grid's error over half the width, and distances by a third of the noise."""
    run, (plain, corners, expected) = built
    placings = list(PLACINGS.values())
    bridge, found, result = run(placings[number], placings[number - 1])
    assert (bridge["length"], bridge["volume"]) == pytest.approx((plain["length"], plain["volume"]), rel=GRID)
    assert found == pytest.approx(corners, abs=5 * GRID)
    assert result.misplacement.right_m == pytest.approx(expected.misplacement.right_m, abs=0.001)
    own, other = (
        sorted((one for one in each.regions if one.kind == "departure"), key=lambda one: one.element)
        for each in (result, expected)
    )
    assert [one.element for one in own] == [one.element for one in other] == ["Girder 1", "Girder 2"]
    assert [one.distance_m for one in own] == pytest.approx([one.distance_m for one in other], abs=0.001)
    assert [one.area_m2 for one in own] == pytest.approx([one.area_m2 for one in other], rel=0.03)


def project_results(folder, placing, maps):
    """A slab that shows one crack and then two. Its axis and its two images are on these maps."""
    folder.mkdir()
    axis, *images = (placing._replace(crs=each.crs, unit=each.unit) for each in maps)
    (folder / "slab.json").write_text(json.dumps(SLAB))
    line_file(folder / "axis.gpkg", axis, [(0, 0, 0), (20, 0, 0)])
    text = 'name = "Trial"\n[[assets]]\nid = "B"\nkind = "bridge"\n[assets.bridge]\ndrawing = "slab.json"\n'
    text += 'alignment = "axis.gpkg"\nelements = { "*" = 38 }\n'
    for year, image, widths in zip((2025, 2026), images, ([3.0, 0.0], [3.0, 3.0]), strict=True):
        pixels = make_orthophoto(3, (300, 500), widths, Look(0.6, 0.8, 0.04)).image
        write_orthophoto(folder / f"{year}.tif", pixels, image.grid(0.002, (5, 2)), CRS(image.crs))
        text += f'[[assets.surveys]]\ndate = {year}-05-12\nimagery = "{year}.tif"\nposition_error = 0.01\n'
    (folder / "project.toml").write_text(text)
    run_project(folder / "project.toml", folder / "out")
    fields = "surveyed_on, trend, element, condition_state, length_m, width_m, station_m, offset_m"
    found = rows(folder / "out/distress.gpkg", f"SELECT {fields} FROM distress_lines ORDER BY 1, 2")
    return found, [row | {"global_id": ""} for row in table(folder / "out/condition_states.csv")]


def test_a_project_whose_files_are_each_on_another_map(tmp_path):
    """The pixels are the same, so only the grid's error is left, and the rounding of a station."""
    moved, feet, mercator, degrees = PLACINGS.values()
    expected, states = project_results(tmp_path / "plain", PLAIN, [PLAIN] * 3)
    assert [row[1] for row in expected[1:]] == ["new", "unchanged"]
    for name, maps in {"nad83": (degrees, feet, moved), "wgs84": [mercator] * 3}.items():
        found, own_states = project_results(tmp_path / name, moved, maps)
        assert [row[:4] for row in found] == [row[:4] for row in expected]
        for row, other in zip(found, expected, strict=True):
            assert row[4:6] == pytest.approx(other[4:6], rel=GRID)
            assert row[6:] == pytest.approx(other[6:], abs=0.003)
        assert own_states == states


@pytest.mark.parametrize("seed", range(3))
def test_a_pci_in_any_unit_and_order_and_however_its_rows_are_split(tmp_path, seed):
    random, feet = np.random.default_rng(seed), 1 / 0.3048
    metric, imperial = [], []
    for unit in range(40):
        ids, size = f"S{unit % 5},{unit}", random.uniform(150, 300)
        for code in random.choice(CODES[ASPHALT], random.integers(1, 7)):
            kind, severity, quantity = TYPES[code], random.choice([*"LMH"]), int(random.integers(2, 20))
            own, other, factor = {AREA: ("m2", "ft2", feet**2), LENGTH: ("m", "ft", feet)}.get(
                kind.measure, ("count", "count", 1)
            )
            metric.append(f"{ids},{size},m2,{code},{severity},{quantity},{own}")
            head = f"{ids},{size * feet**2},ft2,{code},{severity}"
            imperial += [f"{head},{part * factor},{other}" for part in (1, quantity - 1)]
    scores = []
    for lines in (metric, random.permutation(imperial)):
        (tmp_path / "walk.csv").write_text(HEAD + "\n".join(lines))
        result = score_pci(tmp_path / "walk.csv")
        scores.append(
            {one.inspection.sample_id: one.pci for one in result.rated_units}
            | {one.first.section_id: one.pci for one in result.rated_sections}
        )
    assert len(scores[0]) == 45 and scores[1] == pytest.approx(scores[0], abs=1e-6)
