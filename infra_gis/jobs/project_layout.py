"""What the names of folders and files say: the asset that a file belongs to, its kind, and its survey."""

from __future__ import annotations

import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from infra_gis.jobs.project_finds import DAY, Find

Key = TypeVar("Key")
Names = tuple[str, ...]

CAMPAIGN_DAYS = 7
"""Files whose own tags lie this close together may be one survey that took several days."""

_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?<!\d)(?:{DAY.pattern}|(?:\d\d?[-_.]){{1,2}}{_YEAR}|{_YEAR}(?:[-_.]\d\d?){{0,2}})(?!\d)"
)
TIME = re.compile(
    rf"{_DATE.pattern}|(?<![a-z])(?:before|after|old|new|baseline|spring|summer|autumn|fall|winter|q[1-4]"
    r"|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|(?:epoch|visit|survey|inspection|year)[-_ ]?\d\d?(?!\d))"
    r"(?![a-z])",
    re.IGNORECASE,
)
_FILING = re.compile(
    r"(?:[\W_]|(?:data|input|raw|survey|inspection|scan|laser|lidar|point.?cloud|photo|foto|imagery|image"
    r"|picture|ortho|drone|drawing|plan|alignment|model|table|video|gis|bim|pci)s?)*+",
    re.IGNORECASE,
)
"""With its date taken out, the name of a folder that sorts files by kind."""

KINDS = {
    "bridge": "bridge|viaduct|overpass",
    "structure": "structure|tunnel|wall|arch|culvert",
    "road": "road|street|avenue|highway|pavement",
}
_GROUP = re.compile(rf"(?:asset|{'|'.join(KINDS.values())})e?s", re.IGNORECASE)
MODELS = ("drawing", "ifc")

SURVEYED = ("scans", "imagery", "heights", "photos", "tables", "layers", "video", "track", "scales")


def grouped(finds: Iterable[Find], key: Callable[[Find], Key]) -> dict[Key, list[Find]]:
    groups = defaultdict(list)
    for find in finds:
        groups[key(find)].append(find)
    return dict(groups)


def undated(name: str) -> str:
    """A name without its dates. The number of a code is no month of the year after it.

    >>> [undated(one) for one in ("B-1_2019-06-01", "B-1_2019", "Oak 5-2019", "B 18.05.2026")]
    ['B-1_', 'B-1_', 'Oak ', 'B ']
    """
    name = DAY.sub("", name)
    cut = code.end() if (code := re.match(rf"[A-Z]{{1,3}}[-_ ]?[1-9]\d?(?=[-_]{_YEAR})", name)) else 0
    return name[:cut] + _DATE.sub("", name[cut:])


@cache
def _name(folder: str) -> str:
    """What a folder's name says besides a date or a kind of file. A lone year may be an asset's number.

    >>> [_name(one) for one in ("Inspection May 2025", "B-1 2025", "Oak 18.05.2026", "B-2019", "May Street")]
    ['', 'B-1', 'Oak', 'B-2019', 'May Street']
    """
    if _FILING.fullmatch(TIME.sub("", folder)):
        return ""
    rest = undated(folder).strip(" -_.,()")
    dated = sum(map(str.isdigit, folder)) > len("2025") or _GROUP.fullmatch(rest)
    return rest if dated and _DATE.search(folder) else folder


def _names(find: Find) -> Names:
    return tuple(filter(None, map(_name, find.path.parts[:-1])))


def _dated_within(find: Find, depth: int) -> bool:
    """Whether the first date in its path comes with or after its named folder at that depth."""
    parts = find.path.parts[: -1 if find.role == "photos" else None]
    folder = [at for at, part in enumerate(find.path.parts[:-1]) if _name(part)][depth]
    return next((at for at, part in enumerate(parts) if _DATE.search(part)), -1) >= folder


def _assets(finds: Sequence[Find], names: Names) -> dict[Names, list[Find]]:
    """A folder is a group if several in it have surveys and a model, or dates that share no model."""
    depth = len(names)
    below = grouped(finds, lambda find: _names(find)[: depth + 1])
    own, whole, dated = below.pop(names, []), 0, 0
    shared = any(find.role in MODELS for find in own)
    for found in below.values():
        modelled = any(find.role in MODELS for find in found)
        surveyed = [find for find in found if find.role in SURVEYED]
        whole += modelled and bool(surveyed)
        dated += any(_dated_within(find, depth) for find in surveyed)
        shared |= modelled and not surveyed
    several = whole > 1 or (dated > 1 and not shared)
    if names and not several and not _GROUP.fullmatch(names[-1]):
        return {names: list(finds)}
    assets = {names: own} if own else {}
    for deeper, found in below.items():
        assets |= _assets(found, deeper)
    return assets


def in_no_folder(finds: Sequence[Find]) -> list[Find]:
    return [find for find in finds if not _names(find)]


def assets_of(finds: Sequence[Find], loose: dict[str, list[Find]]) -> dict[str, list[Find]]:
    """By ID: its folder's name, after those above it if it recurs, or may be a mere part such as "deck"."""
    assets = {names: found for names, found in _assets(finds, ()).items() if names}
    counts = Counter(names[-1].casefold() for names in assets)
    found: dict[str, list[Find]] = {}
    spelled: dict[str, str] = {}
    for names, own in [*assets.items(), *(((name,), own) for name, own in loose.items())]:
        *above, last = [one for one in names[:-1] if not _GROUP.fullmatch(one)] + [names[-1]]
        numbered = any(map(str.isdigit, last))
        name = " ".join(names if counts[last.casefold()] > 1 else [last] if numbered else [*above, last])
        found.setdefault(spelled.setdefault(name.casefold(), name), []).extend(own)
    return {name: own for name, own in found.items() if own}


def kind_of(name: str, finds: Sequence[Find]) -> tuple[str, bool]:
    """An asset's kind, and whether that is a guess. In "Wall Street" the last word counts."""
    roles, words = {find.role for find in finds}, " ".join(_names(finds[0]) or [name]).lower()
    said = sorted(
        (word.start(), kind)
        for kind, pattern in KINDS.items()
        for word in re.finditer(rf"(?<![a-z])(?:{pattern})(?:e?s)?(?![a-z])", words)
    )
    named = [kind for _, kind in said]
    if "ifc" in roles or ("drawing" in roles and "bridge" in named):
        return "bridge", False
    if roles & {"tables", "video"}:
        return "road", "drawing" in roles and "road" not in named
    if named:
        return named[-1], len(set(named)) > 1 or "drawing" in roles
    if roles & {"drawing", "lines"}:
        return "bridge" if "drawing" in roles else "road", False
    return "road" if len(
        surveys_of([one for one in finds if one.role == "scans"])
    ) == 1 else "structure", True


def _time(find: Find) -> str:
    """What its path says that may tell one survey from another. A photo's name is only a count."""
    path = find.path.parent if find.role == "photos" else find.path
    return " ".join(word[0] for word in TIME.finditer(path.as_posix().lower()))


def _campaigns(finds: Sequence[Find]) -> dict[Path, datetime.date]:
    """For each file that only its tags date, the first day of the campaign that it may be a part of."""
    firsts = {}
    for found in grouped((one for one in finds if one.day and one.tagged), _time).values():
        first = last = datetime.date.min
        for day, path in sorted((one.day, one.path) for one in found if one.day):
            first, last = day if (day - last).days > CAMPAIGN_DAYS else first, day
            firsts[path] = first
    return firsts


def surveys_of(finds: Sequence[Find]) -> list[list[Find]]:
    """The files of each survey. Undated ones of a role in two folders are never taken for one epoch.

    Tracks and scale tables that state no day go with the one survey that can use them.
    """
    firsts = _campaigns(finds)
    surveys: dict[tuple[str, str], list[Find]] = {}
    for time, found in grouped(finds, lambda one: str(firsts.get(one.path, one.day) or _time(one))).items():
        places = {(one.role, one.path.parent) for one in found if not one.day and one.role != "photos"}
        apart = len(places) > len({role for role, _ in places})
        for find in found:
            surveys.setdefault((time, str(find.path.parent) * apart), []).append(find)
    for find in [find for find in finds if find.role in ("track", "scales") and not find.day]:
        wanted = "video" if find.role == "track" else "photos"
        users = [group for group in surveys.values() if any(one.role == wanted for one in group)]
        if len(users) == 1:
            next(group for group in surveys.values() if find in group).remove(find)
            users[0].append(find)
    order = sorted(surveys, key=lambda key: (key[0] in ("after", "new"), key))
    return [surveys[key] for key in order if surveys[key]]
