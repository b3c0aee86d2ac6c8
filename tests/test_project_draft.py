"""Drafts of untidy folders: never two surveys or two assets taken for one."""

import json
import tomllib

import numpy as np
import pytest
from PIL import Image
from project_cases import CRS, EAST, HEAD, NORTH, SLAB

from infra_gis import draft_project
from infra_gis.synth.orthophotos import write_orthophoto

GRAIN = np.random.default_rng(0).integers(205, 240, (64, 64, 3), np.uint8)


def write(path):
    """A file of the kind that its name says. Photos are of pale concrete, and tagged with the day after @."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        path.write_text(f"{HEAD}a,1,230,m2,1,M,5,m2\n")
    elif path.suffix == ".json":
        path.write_text(json.dumps(SLAB))
    elif path.suffix == ".geojson":
        line = [[7, 51], [7 + float(path.stem) / 70_000, 51]]
        path.write_text(json.dumps({"type": "LineString", "coordinates": line}))
    elif path.suffix == ".tif":
        east = EAST + 1000 * ("far" in path.stem) + 0.064 * ("next" in path.stem)
        write_orthophoto(path, GRAIN, (0.001, 0, east, 0, -0.001, NORTH), CRS)
    elif path.suffix == ".png":
        Image.fromarray(np.uint8(255 - 255 * np.eye(64))).save(path)
    else:
        tags = Image.Exif()
        if day := path.stem.partition("@")[2]:
            tags.get_ifd(0x8769)[0x9003] = f"2025:06:{day} 10:00:00"
        Image.fromarray(GRAIN).save(path, quality=98, exif=tags)


def drafted(folder, names):
    for name in names:
        write(folder / name)
    draft = draft_project(folder)
    return draft, {one["id"]: one for one in tomllib.loads(draft.path.read_text())["assets"]}


@pytest.mark.parametrize(
    ("names", "surveys"),
    [
        (["W7/2025-03/a.tif", "W7/2025-10/b.tif"], {"W7": 2}),
        (["W7/deck_old.tif", "W7/deck_new.tif"], {"W7": 2}),
        (["W7/Miller/deck.tif", "W7/Jones/deck.tif"], {"W7": 2}),
        (["Inspection May 2025/B-1/a.tif", "18.05.2026/B-1/a.tif"], {"B-1": 2}),
        (["B-1 2025/a.tif", "B-1 2026/a.tif"], {"B-1": 2}),
        (["B-1_2025-05-12/a.tif", "B-2_2025-05-12/a.tif"], {"B-1": 1, "B-2": 1}),
        (["B-2019/a.tif", "B-2020/a.tif"], {"B-2019": 1, "B-2020": 1}),
        (["North/B-1/2025-05-12/a.tif", "North/B-2/2026-05-18/a.tif"], {"B-1": 1, "B-2": 1}),
        (["bridge/2025-05-12/a.tif", "roads/Elm/2025-05-12/a.csv"], {"bridge": 1, "Elm": 1}),
        (["B-1/2025-05-12/top/a.tif", "B-1/2025-05-12/ramp/a_20250512.tif"], {"B-1": 1}),
        (["B-1/design/s.json", "B-1/top/2025-05-12/a.tif", "B-1/ramp/2025-05-12/a.tif"], {"B-1": 1}),
        (["B-1/north/IMG_2019.jpg", "B-1/south/IMG_2020.jpg"], {"B-1": 1}),
        (["B-1/a@11.jpg", "B-1/b@12.jpg", "B-1/c@30.jpg"], {"B-1": 2}),
        (
            ["B1.json", "B-1 2025.tif", "2026 b_1.tif", "B-2 plan.png", "scans/B-2.tif", "B-3 top.tif"],
            {"B-1": 2, "B-2": 1, "B-3": 1},
        ),
    ],
)
def test_assets_and_surveys_are_told_apart(tmp_path, names, surveys):
    draft, assets = drafted(tmp_path, names)
    assert {name: len(one["surveys"]) for name, one in assets.items()} == surveys and not draft.unused


def test_numbered_tiles_and_sheets_of_one_bridge_stay_together(tmp_path):
    draft, _ = drafted(tmp_path, ["sheet1.png", "sheet2.png", "tile1.tif", "tile2.tif"])
    assert list(draft.assets) == [tmp_path.name]


def two_years(first, second, day):
    days = {first: "01", second: day}
    return [f"{name}_{year}-06-{own}.tif" for name, own in days.items() for year in (2019, 2024)]


@pytest.mark.parametrize(
    ("names", "assets", "doubt"),
    [
        (two_years("B-1", "B-2", "02"), {"B-1", "B-2"}, False),
        (two_years("B-1", "B-2 far", "01"), {"B-1", "B-2"}, False),
        (two_years("mill", "farm", "01"), {"mill", "farm"}, False),
        (two_years("B-1", "B-2", "01"), {"flat"}, True),
        (two_years("T1", "T2 next", "02"), {"flat"}, True),
        (two_years("tile_1", "tile_2", "02"), {"flat"}, False),
        (["deck_before.tif", "deck_after.tif"], {"flat"}, False),
        (
            ["B-1 deck.tif", "B-1_plans.png", "Elm_road.tif", "arch_2019.tif", "walk.csv", "30.geojson"],
            {"B-1", "Elm road", "arch"},
            False,
        ),
    ],
)
def test_a_flat_folder_is_split_where_that_is_plain(tmp_path, names, assets, doubt):
    draft, found = drafted(tmp_path / "flat", names)
    assert set(found) == assets and not draft.unused
    assert ("flat: whether these are several assets" in draft.guesses) == doubt


def test_tags_give_no_day_where_they_disagree_with_each_other_or_the_folder(tmp_path):
    draft, assets = drafted(tmp_path, ["A/2026/a@11.jpg", "B/a@11.jpg", "B/b@12.jpg", "C/2025/a@11.jpg"])
    assert [str(one["surveys"][0]["date"]) for one in assets.values()] == ["", "", "2025-06-11"]
    assert "tagged 2025-06-11 to 2025-06-12" in draft.blanks[1]


def test_a_kind_comes_from_whole_words_and_a_guess_is_named(tmp_path):
    names = ["Cambridge Road/a.tif", "Elm Avenue/March/a.tif", "Wall Street/a.tif", "Mill Viaduct/a.tif"]
    draft, _ = drafted(tmp_path, [*names, "Oak Road/plan.png", "Oak Road/a.csv"])
    assert [name for name, kind in draft.assets.items() if kind != "road"] == ["Mill Viaduct"]
    assert draft.guesses == ["Wall Street: whether it is a road"]


def test_the_user_chooses_among_drawings_and_says_where_on_a_road_the_bridge_is(tmp_path):
    names = ["A/a.png", "A/b.png", "A/pale.jpg", "A/3000.geojson", "B/a.png", "B/s.json", "B/30.geojson"]
    _, assets = drafted(tmp_path, names)
    assert assets["A"]["bridge"] == {"drawing": "", "alignment": "A/3000.geojson", "start": "", "end": ""}
    assert assets["A"]["surveys"][0]["photos"] == ["A/pale.jpg"]
    assert assets["B"]["bridge"] == {"drawing": "B/s.json", "alignment": "B/30.geojson"}


def test_a_file_in_two_formats_counts_once(tmp_path):
    write(tmp_path / "B/deck.tif")
    (tmp_path / "B/deck.tiff").write_bytes((tmp_path / "B/deck.tif").read_bytes())
    draft, assets = drafted(tmp_path, [])
    assert assets["B"]["surveys"][0]["imagery"] == ["B/deck.tif"] and list(draft.unused) == ["B/deck.tiff"]
