"""A small project of surveys that are typed in by hand, so that it runs in seconds."""

import datetime
from dataclasses import replace

import shapely
from condition_scenes import UTM, crack, in_feet, survey_of, users_ifc

from infra_gis.io.geopackage import write_survey

DAYS = datetime.date(2025, 5, 1), datetime.date(2026, 5, 1)
HEADER = "section_id,sample_id,sample_size,sample_size_unit,distress_code,severity,quantity,quantity_unit\n"

BRIDGE = """
[[assets]]
id = "B-1"
kind = "bridge"
name = "Mill <b>Lane"
bridge = { ifc = "bridge.ifc", elements = { Deck = 12 } }
surveys = [
    { date = 2025-05-01, layers = "2025.gpkg" },
    { date = 2026-05-01, layers = "2026.gpkg" },
]
"""


def road(name, *tables):
    surveys = ", ".join(
        f'{{ date = {day}, tables = "{table}" }}' for day, table in zip(DAYS, tables, strict=False)
    )
    return f'[[assets]]\nid = "{name}"\nkind = "road"\nsurveys = [{surveys}]\n'


def write_project(folder, *others):
    """A deck whose one crack stays and which gets a second, wide one. ``others`` are further assets."""
    users_ifc(folder / "bridge.ifc", turn=30)
    lines = [in_feet([(x, -5), (x, 5)], 30) for x in (20, 60)]
    cracks = [crack(line, width, source="deck.tif") for line, width in zip(lines, (0.5, 2.0), strict=True)]
    seen = in_feet([(0, -9), (80, -9), (80, 9), (0, 9)], 30)
    for count, day in enumerate(DAYS, 1):
        survey = survey_of(cracks[:count], seen, UTM, day=day)
        coverage = [replace(survey.coverage[0], area_m2=shapely.Polygon(seen).area)]
        write_survey(folder / f"{day.year}.gpkg", replace(survey, coverage=coverage))
    for name, area in (("sound", 1), ("worn", 60)):
        (folder / f"{name}.csv").write_text(f"{HEADER}A,1,230,m2,1,M,{area},m2\n")
    (folder / "project.toml").write_text('name = "District"\n' + "".join([BRIDGE, *others]))
    return folder / "project.toml"
