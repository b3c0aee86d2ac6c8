"""The report, as headless Chromium shows and prints it."""

import datetime
import io
import re
import shutil
from dataclasses import replace

import numpy as np
import pyogrio.raw
import pypdfium2
import pyproj
import pytest
import shapely
from PIL import Image, ImageColor
from report_projects import road, write_project

from infra_gis.io.review import create_review
from infra_gis.jobs.project import run_project
from infra_gis.model.bridge import Mesh
from infra_gis.model.colours import KIND_COLOURS
from infra_gis.model.frame import Frame
from infra_gis.model.pci import RATINGS
from infra_gis.model.survey import IN_IMAGE, ON_SURFACE, Coverage, Distress, Survey
from infra_gis.report.html import write_report
from infra_gis.report.limits import CHAPTERS, Limits
from infra_gis.report.parts import (
    Chapter,
    History,
    Link,
    Map,
    Model,
    Reading,
    Shape,
    Solid,
    Span,
    Strips,
    Swatch,
    Table,
)
from infra_gis.report.solids import draw_model
from infra_gis.report.summaries import survey_findings, survey_gaps

FRAME = Frame(pyproj.CRS(25832), origin=(500_000.0, 5_400_000.0, 0.0))

NORTHWARD = Survey(
    FRAME,
    "test",
    [
        Distress("crack", shapely.LineString([(-2, 10), (-2, 30)]), length_m=20.0, width_m=0.002),
        Distress("pothole", shapely.box(1, 80, 2, 81), severity="H", area_m2=1.0, depth_m=0.06),
        Distress("crack", shapely.LineString([(2, 40), (2, 43)]), length_m=3.0, width_m=0.001),
    ],
    [Coverage(shapely.box(-4, 0, 4, 90), area_m2=720.0), Coverage(shapely.box(-4, 90, 4, 100), False, 80.0)],
    ("crack", "pothole"),
)
"""A road that runs north for 100 m."""

MILL = "Mill <b>Lane (B-1)"

YEARS = [datetime.date(year, 5, 1) for year in (2023, 2024, 2025)]


def box(low, high):
    corners = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)])
    faces = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    return Mesh(low + corners * np.subtract(high, low, dtype=float), np.r_[faces[:, :3], faces[:, [0, 2, 3]]])


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Debian's chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-3d-apis"])


@pytest.fixture
def show(browser, tmp_path):
    """Open a report, or write and open one. It may request nothing, and log nothing."""
    page, faults = browser.new_page(viewport={"width": 1100, "height": 900}), []
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, faults.append)

    def opened(path=None, title="Test", **parts):
        if path is None:
            write_report(path := tmp_path / "report.html", title=title, **parts)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert not faults


def pixels_of(picture, colour):
    picture = Image.open(io.BytesIO(picture)) if isinstance(picture, bytes) else picture
    return int((np.abs(np.array(picture.convert("RGB"), int) - ImageColor.getrgb(colour)).max(-1) < 20).sum())


def column(page, number, table="table.sortable"):
    return page.locator(f"{table} tbody td:nth-child({number})").all_text_contents()


def place(page, selector):
    """The middle and the width of a shape on the screen, without its stroke."""
    return page.locator(selector).first.evaluate(
        """shape => {
            const box = shape.getBBox(), matrix = shape.getScreenCTM();
            const at = new DOMPoint(box.x + box.width / 2, box.y + box.height / 2).matrixTransform(matrix);
            return [at.x, at.y, box.width * matrix.a];
        }"""
    )


def test_findings_are_plain_and_claim_no_more_than_was_seen():
    assert survey_findings(NORTHWARD) == [
        "3 distresses were found on the 720.0 m² surveyed.",
        "Crack (2): 23.0 m in all, up to 2.0 mm wide.",
        "Pothole (1): 1.0 m², up to 60 mm deep, 1 of high severity.",
    ]
    assert survey_findings(NORTHWARD, add_up=False)[:2] == [
        "3 distresses were found.",
        "Crack (2): the longest 20.0 m, up to 2.0 mm wide.",
    ]
    clean = replace(NORTHWARD, distresses=[])
    assert survey_findings(clean)[0].startswith("No distress of the kinds looked for")
    assert survey_findings(replace(clean, coverage=clean.coverage[1:]))[0].startswith(
        "Nothing could be assessed"
    )
    coarse = replace(clean, coverage=[replace(clean.coverage[0], looked_for=("pothole",)), clean.coverage[1]])
    assert [gap[:17] for gap in survey_gaps(coarse)[1:3]] == ["Crack on 720.0 m²", "About 80.0 m² tha"]


def test_the_map_is_true_to_its_scale_bar_and_north_arrow_at_any_zoom(show):
    page = show(figures=[Map(NORTHWARD)])
    for _ in range(3):
        metres = float(page.locator(".bar text").text_content().removesuffix(" m"))
        assert place(page, "[data-id='1'] path")[2] / place(page, ".bar path")[2] == pytest.approx(
            20 / metres, rel=0.01
        )
        page.get_by_label("Zoom in").click()
    crack, pothole, letter, dial = (
        place(page, one) for one in ("[data-id='1']", "[data-id='2']", ".north text", ".north circle")
    )
    ahead = np.sign(pothole[0] - crack[0])
    assert (letter[0] - dial[0]) * ahead > 10 and (
        pothole[1] - crack[1]
    ) * ahead > 0  # east is right of north
    page.mouse.move(500, dial[1] - 60)
    page.mouse.down()
    page.mouse.move(560, dial[1] - 60)
    page.mouse.up()
    assert place(page, "[data-id='1']")[0] == pytest.approx(crack[0] + 60, abs=1)
    assert page.locator(".legend li").all_text_contents() == [
        "Pothole",
        "Crack",
        "Surveyed",
        "Could not be surveyed",
        "Not surveyed",
    ]


def test_a_distress_and_its_row_lead_to_each_other_also_after_sorting(show):
    page = show(figures=[Map(NORTHWARD)])
    assert column(page, 1) == ["2", "1", "3"]
    page.get_by_role("button", name="Length (m)").click()
    page.mouse.click(*place(page, "[data-id='3']")[:2])
    assert page.locator("tr.chosen td").first.text_content() == "3" == column(page, 1)[0]
    page.get_by_role("cell", name="Pothole").click()
    assert (
        page.locator(".mark.chosen").get_attribute("data-id") == "2" and place(page, ".mark.chosen")[2] > 50
    )


def test_no_map_or_scale_is_made_up(show):
    def placed(how):
        found = [replace(one, placed=how) for one in NORTHWARD.distresses]
        return Survey(Frame(), "test", found, [Coverage(shapely.box(0, 0, 90, 90), placed=how)], ("crack",))

    page = show(figures=[Map(placed(IN_IMAGE))])
    assert not page.locator(".map").count() and len(column(page, 1)) == 3
    page = show(figures=[Map(placed(ON_SURFACE))])
    assert not page.locator(".bar").count() and page.locator(".north").text_content() == "y"


def test_tables_sort_numbers_as_numbers_and_blanks_last(show):
    cells = [
        ("≤ 9.5", "A10", 2),
        (None, "A9", 0),
        ("1,200", "", 1),
        ("-3", "b", None),
        ("10.25 ± 0.5", "A1", 0),
    ]
    rows = [
        {
            "Size": size,
            "Name": name,
            "Severity": None if rank is None else Swatch("LMH"[rank], "#000000", rank),
        }
        for size, name, rank in cells
    ]
    page = show(tables=[Table("Rows", rows)])
    for number, heading, expected in [
        (1, "Size", ["-3", "≤ 9.5", "10.25 ± 0.5", "1,200", ""]),
        (1, "Size", ["1,200", "10.25 ± 0.5", "≤ 9.5", "-3", ""]),
        (2, "Name", ["A1", "A9", "A10", "b", ""]),
        (3, "Severity", ["L", "L", "M", "H", ""]),
    ]:
        page.get_by_role("button", name=heading).click()
        assert column(page, number) == expected


def test_the_bridge_turns_hides_what_is_behind_it_and_prints_without_webgl(show):
    top = Distress("crack", shapely.LineString([(5, -3, 0), (8, 3, 0)]))
    under = Distress("wet_spot", shapely.force_3d(shapely.box(12, -1, 14, 1), -1))
    model = Model([Solid("Deck", box((0, -4, -1), (20, 4, 0)))], [top, under, NORTHWARD.distresses[0]])
    page = show(
        findings=["First."], figures=[Map(replace(NORTHWARD, distresses=NORTHWARD.distresses[1:2])), model]
    )
    canvas = page.locator("canvas")

    def visible():
        picture = canvas.screenshot()
        return [pixels_of(picture, KIND_COLOURS[kind]) > 50 for kind in ("crack", "wet_spot")]

    assert visible() == [True, False] and "for want of a height: 1 distress" in page.inner_text("body")
    (printed,) = pypdfium2.PdfDocument(page.pdf(format="A4"))
    text = printed.get_textpage().get_text_range()
    assert text.index("First.") < text.index("Map") and "Drag" not in text
    assert pixels_of(printed.render(scale=3).to_pil(), KIND_COLOURS["crack"]) > 300
    canvas.hover()
    assert page.locator(".model .picked").text_content() == "Deck"
    page.mouse.down()
    edge = canvas.bounding_box()
    page.mouse.move(edge["x"] + edge["width"] / 2, edge["y"] + 10)
    page.mouse.up()
    assert visible() == [False, True]


def test_the_pci_is_drawn_to_scale_and_joined_only_where_comparable(show):
    spans = [Span(0, 30, 90.0, False), Span(30, 90, 33.3, True), Span(90, 100, None, False)]
    readings = [Reading(YEARS[0], 80), Reading(YEARS[1], 95, frozenset({13})), Reading(YEARS[2], 60)]
    page = show(figures=[Strips({"A": spans}), History({"A": readings})])
    good, poor = (place(page, f".strips rect[fill='{RATINGS[name][1]}']") for name in ("Good", "Very poor"))
    assert poor[2] == pytest.approx(2 * good[2], rel=0.01) and "≤33" in page.locator(".strips").text_content()
    dots = [
        f"{dot.get_attribute('cx')},{dot.get_attribute('cy')}"
        for dot in page.locator(".history circle").all()
    ]
    assert page.locator("polyline").get_attribute("points").split() == [dots[0], dots[2]]


def test_users_text_stays_text(show):
    text = "</script></title></svg><img src=x onerror=alert(1)>\"'&amp; {{ 7*7 }} Brücke <!--"
    survey = replace(
        NORTHWARD, distresses=[replace(NORTHWARD.distresses[0], kind=text, note=text, element=text)]
    )
    figures = [
        Map(survey, text, shapes=[Shape(text, shapely.box(0, 0, 1, 1), text)]),
        Model([Solid(text, box((0, 0, 0), (1, 1, 1)), text)], title=text),
        Strips({text: [Span(0, 1, 50, False)]}),
        History({text: [Reading(day, 50) for day in YEARS]}),
    ]
    tables = [
        Table(text, [{text: text, "Chapter": Link(text), "File": Link("file", "javascript:alert(1)#")}], text)
    ]
    page = show(
        title=text,
        findings=[text],
        notes=[text, "\udcfc"],
        facts={text: text},
        tables=tables,
        figures=figures,
        chapters=[Chapter(text)],
    )
    assert (
        page.title() == page.locator(".headline").text_content() == text and not page.locator("img").count()
    )
    assert (
        page.locator("script").count() == 2
        and page.get_by_text("file", exact=True).evaluate("a => a.protocol") == "file:"
    )
    page.locator("canvas").hover()
    assert page.locator(".model .picked").text_content() == text


def test_a_huge_survey_keeps_its_worst_and_says_what_is_left_out(tmp_path):
    starts = np.random.default_rng(0).uniform(0, 1000, (30_000, 1, 2))
    found = [Distress("crack", line, length_m=1.0) for line in shapely.linestrings(starts + np.eye(2))]
    found[-1] = replace(found[-1], severity="H")
    write_report(tmp_path / "report.html", title="Large", figures=[Map(replace(NORTHWARD, distresses=found))])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert len(page) < 1.5e6 and re.search(r"<tbody>\s*<tr><td[^>]*>30000<", page)
    assert "first 2,000 of 30,000 rows" in page and "The 28,000 distresses that the table leaves out" in page


def test_too_many_chapters_and_triangles_are_cut_and_counted(tmp_path):
    solids = [Solid(str(x), box((x, 0, 0), (x + 1, 1, x + 1))) for x in range(20)]
    drawn = draw_model(Model(solids), Limits(triangles=60))
    assert [name for name, *_ in drawn["data"]["solids"]] == ["19", "18", "17", "16", "15"]
    assert "The 15 smallest elements are left out." in drawn["notes"]
    write_report(tmp_path / "report.html", title="Large", chapters=[Chapter("Asset")] * (CHAPTERS + 1))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<article") == 500 and "first 500 of 501 chapters" in page


def test_a_project_lists_the_worst_first_and_last_year_beside_this_year(show, tmp_path):
    roads = (
        road("R-sound", "sound.csv"),
        road("R-bad", "missing.csv"),
        road("R-worn", "sound.csv", "worn.csv"),
    )
    (tmp_path / "results").mkdir()
    create_review(review := tmp_path / "results/review.gpkg", FRAME.crs)
    astray = {"action": "reject", "asset": "B-1", "surveyed_on": "2026-05-01"}
    point, values = (
        shapely.Point(500_900, 5_400_900, 0).wkb,
        [np.array([one], object) for one in astray.values()],
    )
    layer = {"layer": "review_points", "geometry_type": "Point Z", "crs": "EPSG:25832"}
    pyogrio.raw.write(review, np.array([point], object), values, list(astray), append=True, **layer)
    run_project(write_project(tmp_path, *roads))
    page = show(path := tmp_path / "results/report.html")
    assert (
        page.locator(".headline").first.text_content()
        == "4 assets: 2 to look at first, 1 with some distress, 1 failed."
    )
    assert "R-bad" in page.locator(".gaps").first.text_content()
    assert column(page, 1, "main > .listing") == ["R-bad", MILL, "R-worn", "R-sound", MILL]
    assert "review_points is not applied" in column(page, 2, "main > .listing")[-1]
    page.get_by_role("link", name="R-worn").click()
    assert page.locator("article:target polyline").count() == 1
    bridge = page.locator("#c1")
    assert (
        "Since 2025-05-01: 1 new, 1 unchanged." in bridge.text_content()
        and bridge.locator("canvas").count() == 1
    )
    _, _, _, (ids, ago) = pyogrio.raw.read(
        path.with_name("distress.gpkg"), "distress_lines", columns=["id", "surveys_ago"]
    )
    assert sorted(map(int, column(page, 1, "#rows-c1-0-1"))) == sorted(ids[ago == 0]) == [2, 3]
    maps = bridge.locator(".map").all()
    assert [one.locator(".mark").count() for one in maps] == [1, 2]
    maps[1].get_by_label("Zoom in").click()
    assert len({one.locator(".world").get_attribute("transform") for one in maps}) == 1
