import subprocess
from dataclasses import replace

import numpy as np
import pytest
import shapely
from bridge_checks import HILL, bridge_of, curve, need
from shapely import affinity

from infra_gis.geometry.templates import TEMPLATES, build_shape
from infra_gis.io.allplan import write_allplan
from infra_gis.model.alignment import Alignment
from infra_gis.model.frame import Frame
from infra_gis.model.plan import Plan, PlanSegment

# Allplan's commands are stubs that print their words in hexadecimal. Any other command is an error.
STUBS = r"""
proc record args {puts [lmap word $args {string cat x [binary encode hex [encoding convertto utf-8 $word]]}]}
foreach name {
    ABM PROJECT PTEXT UNIT PORIGIN RADIUS+ AXES AXIS SSLOPE SBEGIN PLAN POINT LINE CIRCLE SPIRAL PROFILES
    PROFILE SCALE POLYGON CALC TABLE CURVE CSECTIONS CSECTION TEXT CVARS VAR CLINES ZAXIS YAXIS PARALLEL
    CBOUNDARIES BOUNDARY POINTS BPOINT CUNITS SBEAM STRUCTURE GIRDER REFAXIS CSPLANE STATIONS SLOCAL SPOINT
} {interp alias {} $name {} record $name}
proc XFTS args {return $args}
source [lindex $argv 0]
"""
STRAIGHT = Alignment.straight(30)


def run(folder, bridge):
    """The script's commands as tclsh evaluates them, by the block that holds them."""
    need("tclsh")
    write_allplan(folder, bridge)
    (folder / "stubs.tcl").write_text(STUBS)
    output = subprocess.check_output(["tclsh", folder / "stubs.tcl", folder / "bridge.tcl"], text=True)
    blocks, stack = [], []
    for line in output.splitlines():
        words = [bytes.fromhex(word[1:]).decode() for word in line.split()]
        if words[-1] == "BEGIN":
            stack.append((words[:-1], []))
        elif words[1:] == ["END"]:
            blocks.append(stack.pop())
            assert blocks[-1][0][0] == words[0]
        else:
            stack[-1][1].append(words)
    assert not stack
    return blocks


def bodies(blocks, name):
    return [body for head, body in blocks if head[0] == name]


def outline(blocks, **changes):
    """The section that the construction lines give, x to the right."""
    variables = {words[1]: float(words[2]) for words in bodies(blocks, "CVARS")[0]} | changes
    lines = {"Yloc": 0.0, "Zloc": 0.0}
    for _, name, distance, side, _, base in bodies(blocks, "CLINES")[0][2:]:
        length = variables[distance] if distance in variables else float(distance)
        lines[name] = lines[base] + (length if side == "POS" else -length)
    rings = [[(-lines[words[3]], lines[words[4]]) for words in body] for body in bodies(blocks, "POINTS")]
    return shapely.Polygon(rings[0], rings[1:])


@pytest.mark.parametrize("template", TEMPLATES)
def test_evaluated_points_are_the_outline(tmp_path, template):
    bridge = bridge_of(template, STRAIGHT, 0, 30, offset=(1.5, -0.1), mirror=True)
    expected = affinity.affine_transform(bridge.sections[0].shape.outline, [-1, 0, 0, 1, 1.5, -0.1])
    evaluated = outline(run(tmp_path, bridge))
    assert evaluated.is_valid
    assert evaluated.hausdorff_distance(expected) < 1e-5


def test_the_papers_shape_follows_its_parameters_in_metres(tmp_path):
    values = {"depth": 1.5, "web_width": 2, "web_taper": 0.25, "cantilever_left": 3, "cantilever_right": 3}
    shape = build_shape("tapered_t", values | {"flange_thickness": 0.2, "flange_root_thickness": 0.5})
    blocks = run(tmp_path, bridge_of(shape, STRAIGHT, 0, 30))
    variables = {words[1]: float(words[2]) for words in bodies(blocks, "CVARS")[0]}
    assert variables == {"P3": 0.2, "P4": 0.3, "P5": 1.0, "P6": 3, "P7_half": 1, "P8": 0.25}
    assert outline(blocks).hausdorff_distance(shape.outline) < 1e-9
    assert outline(blocks, P5=2.0, P6=4.0).bounds == (-5.25, -2.5, 5.25, 0)


def test_a_varying_section_follows_tables(tmp_path):
    blocks = run(tmp_path, bridge_of("slab", STRAIGHT, 5, 30, tables={"depth": ((5, 0.5), (25, 1.5))}))
    [(head, rows)] = [block for block in blocks if block[0][0] == "CURVE"]
    assert float(rows[-1][1]) == 20
    assert outline(blocks, **{head[1]: float(rows[-1][2])}).area == 12
    assert ["SPOINT", "s001", "VARIABLE", head[1], "", f"{head[1]}($s)"] in bodies(blocks, "GIRDER")[0]


def test_axis_keeps_the_plans_shape_and_the_true_heights(tmp_path):
    segments = [PlanSegment(0, 0, 0.3, 20)]
    for kink, length, curvatures in [(0.1, 20, (0, 0)), (0, 30, (0, -0.01)), (0, 30, (-0.01, -0.01))]:
        segments.append(PlanSegment(*segments[-1].end, segments[-1].end_heading + kink, length, *curvatures))
    alignment = Alignment("Road", Frame(origin=(5e5, 5e6, 100)), Plan(tuple(segments)), HILL)
    blocks = run(tmp_path, bridge_of("slab", alignment, 10, 90))

    last = PlanSegment(0, 0, 0, 1e-9)
    for kind, _, *words in bodies(blocks, "PLAN")[0][1:]:
        numbers = [float(word) for word in words]
        if kind == "CIRCLE":
            numbers = [numbers[0], 1 / numbers[1], 1 / numbers[1]]
        last = PlanSegment(
            *last.end, last.end_heading, *(np.roll(numbers, 1) if kind == "SPIRAL" else numbers)
        )
    chord = np.diff(alignment.position([10, 90]), axis=0)[0] @ [1, 1j] * np.exp(-0.3j)
    assert abs(last.end @ [1, 1j] - chord) < 0.001

    stations, heights = np.array([words[1:] for words in bodies(blocks, "POLYGON")[0]], dtype=float).T
    along = np.linspace(0, 80, 500)
    assert abs(np.interp(along, stations, heights) - 100 - alignment.elevation(10 + along)).max() < 0.0005


def test_names_stay_text(tmp_path):
    name = 'Brücke "Süd" [part 2] $5 {a} C:\\new\\\nline'
    blocks = run(tmp_path, replace(bridge_of("slab", curve(), 0, 1), name=name))
    assert ["TEXT", name] in bodies(blocks, "GIRDER")[0]
