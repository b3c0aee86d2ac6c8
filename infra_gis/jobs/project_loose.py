"""The assets among files that lie in no asset's folder, told by their names, roles and places."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from string import digits

import shapely

from infra_gis.jobs.project_finds import Find
from infra_gis.jobs.project_layout import KINDS, MODELS, SURVEYED, TIME, grouped, kind_of, undated

APART = 200.0
"""Metres. Files this far apart, and further than they are long, are no parts of one asset."""

_CODE = re.compile(r"[\W_]*(?:[A-Z]{1,3}|[a-z]|(?i:bridge|viaduct|culvert|tunnel))[\W_]*\d")
_KIND = re.compile(rf"(?<![a-z])(?:{'|'.join(KINDS.values())})(?![a-z])", re.IGNORECASE)
_ROAD = re.compile(rf"\b(?:{KINDS['road']})$", re.IGNORECASE)
_PLACED = ("scans", "imagery")
_OF_ROADS = ("tables", "video", "track", "lines")

Groups = Mapping[str, Sequence[Find]]


def _number_in(find: Find) -> str:
    """The start of a file's name up to its first number, but for a date.

    >>> from pathlib import Path
    >>> [_number_in(Find(Path(one), "")) for one in ("b_12 plan.pdf", "2025-06-01 B 12.tif", "deck.tif")]
    ['B-12', 'B-12', '']
    """
    match = re.match(r"[\W_]*(\D*?)[\W_]*(\d+)", undated(find.path.stem))
    return "-".join(filter(None, match.groups())).upper() if match else ""


def _subject(find: Find) -> str:
    """What a file's name says that it is of. A number counts only in a code, since tiles have them too.

    >>> from pathlib import Path
    >>> [_subject(Find(Path(one), "scans")) for one in ("B1 top.laz", "Elm_road_east.laz", "tile_2_old.laz")]
    ['B-1', 'Elm road', 'tile']
    """
    if find.role in ("photos", "video"):  # Cameras name these.
        return ""
    stem = undated(find.path.stem)
    if _CODE.match(stem):
        return _number_in(find)
    named = stem[: kinds[-1].end()] if (kinds := list(_KIND.finditer(stem))) else TIME.sub("", stem)
    return " ".join(re.findall(r"[^\W\d_]+", named))


def _modelled(finds: Sequence[Find]) -> bool:
    roles = {find.role for find in finds}
    return bool(roles & {*MODELS} and roles & {*SURVEYED})


def _numbered(finds: Sequence[Find]) -> set[str]:
    """Numbers of a series in which several have a model and a survey."""
    numbers = grouped(finds, _number_in)
    whole = [name for name, own in numbers.items() if name and _modelled(own)]
    series = {name.rstrip(digits) for name in whole if whole[1:]}
    return {name for name in numbers if name and name.rstrip(digits) in series}


def _clusters(subjects: Groups) -> list[list[str]]:
    """The subjects that have a place on one map, gathered where they lie near each other."""
    places = {name: [one.place for one in own if one.place] for name, own in subjects.items()}
    if len({crs for own in places.values() for crs, _ in own}) != 1:
        return []
    boxes = {name: shapely.union_all([box for _, box in own]).envelope for name, own in places.items() if own}
    reaches = {name: box.buffer(max(APART, box.length / 2) / 2) for name, box in boxes.items()}
    areas = shapely.get_parts(shapely.union_all(list(reaches.values())))
    return [[name for name, reach in reaches.items() if area.intersects(reach)] for area in areas]


def _tiles(first: Sequence[Find], second: Sequence[Find]) -> bool:
    """Whether two subjects lie side by side, so that they may be tiles of one asset."""
    pairs = ((a.place[1], b.place[1]) for a in first for b in second if a.place and b.place)
    return any(a.distance(b) < APART and not a.contains(b.centroid) for a, b in pairs)


def _own_histories(subjects: Groups) -> list[str]:
    """Codes that were each surveyed again and again, and never on the day of another."""
    days = {name: {one.day for one in own if one.day} for name, own in subjects.items() if name[-1].isdigit()}
    plain = all(len(own) > 1 for own in days.values()) and not any(
        days[a] & days[b] or _tiles(subjects[a], subjects[b]) for a, b in combinations(days, 2)
    )
    return list(days) if plain and len(days) > 1 else []


def _roads_and_others(subjects: Groups) -> list[str]:
    """A road is no part of a bridge or a structure. Each must say its kind, by a word or with a model."""
    said = [name for name, own in subjects.items() if _KIND.search(name) or _modelled(own)]
    return said if len({kind_of(name, subjects[name])[0] == "road" for name in said}) > 1 else []


def _owners(finds: Sequence[Find]) -> dict[str, str]:
    """For each subject that is plainly an asset, or a part of one, that asset's ID."""
    named = grouped(filter(_subject, finds), lambda find: _subject(find).casefold()).values()
    subjects = {_subject(own[0]): own for own in named if any(one.role in _PLACED for one in own)}
    owners = {name: name for name in (*_roads_and_others(subjects), *_own_histories(subjects))}
    clusters = _clusters(subjects)
    for names in clusters if clusters[1:] else ():
        owners = dict.fromkeys(names, names[0]) | owners
    return {name.casefold(): owner for name, owner in owners.items()}


def loose_assets(finds: Sequence[Find], title: str) -> tuple[dict[str, list[Find]], set[str]]:
    """The files by asset, which is ``title`` unless it is plain, and the assets that may yet be several."""
    numbers = _numbered(finds)
    owners = _owners([find for find in finds if _number_in(find) not in numbers])
    roads = {name for name in owners.values() if _ROAD.search(name)}

    def owner(find: Find) -> str:
        if (number := _number_in(find)) in numbers:
            return number
        of_road = len(roads) == 1 and find.role in _OF_ROADS
        return owners.get(_subject(find).casefold(), next(iter(roads)) if of_road else title)

    assets = grouped(finds, owner)
    return assets, {name for name, own in assets.items() if name not in numbers and _mixed(own)}


def _mixed(finds: Sequence[Find]) -> bool:
    """Whether its scans or its imagery have several subjects, or its files name several kinds of asset."""
    named = {(find.role, _subject(find).casefold()) for find in finds if _subject(find)}
    kinds = {name for role, name in named if role in _PLACED + MODELS and _KIND.search(name)}
    return len(kinds) > 1 or any(sum(role == own for own, _ in named) > 1 for role in _PLACED)
