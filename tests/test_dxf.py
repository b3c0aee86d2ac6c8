import ezdxf
import pytest
import shapely

from infra_gis.geometry.templates import scale_shape
from infra_gis.io.dxf import write_dxf
from infra_gis.model.section import TRACED, Section, Shape

HOLLOW = Shape(TRACED, {}, shapely.box(-300, -100, 300, 0).difference(shapely.box(-50, -70, 50, -30)))
UNSCALED = Section("Brücke\n1.png", 1, (0, 0, 1, 1), (0, 0), HOLLOW)
SCALED = Section("a.pdf", 3, (0, 0, 1, 1), (0, 0), HOLLOW, scale_shape(HOLLOW, 0.01))


def test_sections_are_closed_labelled_and_apart(tmp_path):
    write_dxf(tmp_path / "s.dxf", [SCALED, UNSCALED, SCALED])
    document = ezdxf.readfile(tmp_path / "s.dxf")
    lines = list(document.modelspace().query("LWPOLYLINE"))
    polygons = [shapely.Polygon(line.get_points("xy")) for line in lines]
    assert not document.audit().has_errors
    assert all(line.closed for line in lines)
    assert [polygon.area for polygon in polygons] == pytest.approx([6, 0.4, 60000, 4000, 6, 0.4])
    assert shapely.MultiPolygon(polygons[::2]).is_valid
    assert ["PIXELS" in line.dxf.layer for line in lines[::2]] == [False, True, False]
    labels = [text.dxf.text for text in document.modelspace().query("TEXT")]
    assert labels[0] == "1: traced outline, 6.00 x 1.00 m, a.pdf page 3"
    assert "px (no scale), Brücke?1.png" in labels[1]


@pytest.mark.parametrize(("sections", "unit"), [([SCALED], 6), ([], 6), ([UNSCALED], 0)])
def test_unit_is_metres_unless_nothing_has_a_scale(tmp_path, sections, unit):
    write_dxf(tmp_path / "s.dxf", sections)
    assert ezdxf.readfile(tmp_path / "s.dxf").header["$INSUNITS"] == unit
