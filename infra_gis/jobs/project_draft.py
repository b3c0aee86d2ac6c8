"""The init job: a draft of the project file, from the files in a folder."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from infra_gis.errors import InputError
from infra_gis.io.project_file import toml_line
from infra_gis.jobs.info import read_info
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.project_finds import Find, candidates, identify
from infra_gis.jobs.project_layout import SURVEYED, assets_of, grouped, in_no_folder, kind_of, surveys_of
from infra_gis.jobs.project_loose import loose_assets

NAME = "project.toml"

LISTED = 200
"""Unused files that the draft names."""

LONGEST_M = 200.0
"""An alignment that is longer is likely the road's, and says nothing of where the bridge starts and ends."""

_SINGLE = ("video", "track", "scales")


@dataclass
class Draft:
    """The file written, each asset's kind by its ID, what to fill in or check, and the files left out."""

    path: Path
    assets: dict[str, str] = field(default_factory=dict)
    blanks: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        return vars(self) | {"path": str(self.path)}


@dataclass
class _Writer:
    root: Path
    draft: Draft
    finds: Sequence[Find]

    def __post_init__(self) -> None:
        self._held = Counter(folder for find in self.finds for folder in find.path.parents[:-1])

    def _name(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(self.root / path, self.draft.path.parent)).as_posix()
        except ValueError:  # On another drive.
            return (self.root / path).absolute().as_posix()

    def _names(self, finds: Sequence[Find]) -> list[str]:
        """A folder stands for its photos if it holds nothing else."""
        own = Counter(folder for find in finds if find.role == "photos" for folder in find.path.parents[:-1])
        whole = (
            find.path.parent if 0 < own[find.path.parent] == self._held[find.path.parent] else find.path
            for find in finds
        )
        return [self._name(path) for path in dict.fromkeys(whole)]

    def _one(self, asset: str, key: str, finds: Sequence[Find]) -> list[str]:
        """Of several candidates the user chooses one. They stand ready as comments."""
        lines = [toml_line(key, self._name(find.path)) for find in finds]
        if len(lines) == 1:
            return lines
        blank = self._blank(asset, key, f"the {key}, which is one of {len(lines)} files")
        return [blank, *(f"# {line}" for line in lines)]

    def _blank(self, asset: str, key: str, what: str) -> str:
        self.draft.blanks.append(f"{asset}: {what}")
        return f'{key} = ""  # fill in {" ".join(what.split())}'

    def _leave(self, finds: Iterable[Find], why: str) -> None:
        self.draft.unused |= {find.path.as_posix(): why for find in finds}

    def _bridge(self, name: str, roles: dict[str, list[Find]]) -> Iterator[str]:
        yield "\n[assets.bridge]"
        if "ifc" in roles:
            yield from self._one(name, "ifc", roles.pop("ifc"))
        else:
            read = [one for one in roles["drawing"] if one.path.suffix == ".json"]
            drawings = roles.pop("drawing")
            if read:
                self._leave((one for one in drawings if one not in read), "there is a sections.json")
            yield from self._one(name, "drawing", read or drawings)
            yield from self._route(name, roles.pop("alignment", []) + roles.pop("lines", []))
        yield "# elements = { Deck = 12, Girder = 110 }  # without AASHTO numbers, no states are proposed"

    def _route(self, name: str, lines: Sequence[Find]) -> Iterator[str]:
        if not lines:
            yield self._blank(name, "length", "the bridge's length, or give an alignment")
            return
        yield from self._one(name, "alignment", lines)
        held = [row for one in lines for row in read_info(self.root / one.path)["alignments"]]
        if max(row.get("length_m", 0) for row in held) > LONGEST_M:
            yield self._blank(name, "start", "the bridge's first station")
            yield self._blank(name, "end", "its last station; without both it spans the whole alignment")

    def _date(self, name: str, finds: Sequence[Find]) -> str:
        days = sorted({find.day for find in finds if find.day})
        if len(days) == 1:
            return f"date = {days[0]}"
        what = f"the day of {finds[0].path.name}"
        if finds[1:]:
            span = f", tagged {days[0]} to {days[-1]}" if days else ""
            what += f" and {len(finds) - 1} more{span}; if they are several surveys, list each by itself"
        return self._blank(name, "date", what)

    def _survey(self, name: str, kind: str, finds: Sequence[Find]) -> Iterator[str]:
        first = {(find.role, find.path.with_suffix("")): find for find in reversed(finds)}
        once = [
            one for one in finds if one.role == "photos" or first[one.role, one.path.with_suffix("")] is one
        ]
        self._leave(sorted(set(finds) - set(once)), "it is there in another format too")
        roles = _by_role(once)
        if kind != "road" or "scans" in roles:
            for role in ("video", "heights"):
                self._leave(roles.pop(role, []), "it is for a road with no scan of that day")
        if "heights" in roles:
            roles["imagery"] = roles.get("imagery", []) + roles.pop("heights")
        if kind != "road":
            self._leave(roles.pop("tables", []), "it is for a road")
        if "video" not in roles:
            self._leave(roles.pop("track", []), "it has no video")
        if not roles.keys() - {"scales"}:
            return
        yield "\n[[assets.surveys]]"
        yield self._date(name, [find for found in roles.values() for find in found])
        for role, found in roles.items():
            yield from (
                self._one(name, role, found) if role in _SINGLE else [toml_line(role, self._names(found))]
            )
        if "video" in roles:
            yield self._blank(name, "camera_height", "the camera's height above the road")
            yield "# fov = 90  # degrees; needed unless the video states its lens"
        if "photos" in roles and "scales" not in roles:
            yield '# pixel_size = "0.5mm"  # without a scale, photos give no sizes in metres'

    def asset(self, name: str, finds: Sequence[Find], *, mixed: bool) -> list[str]:
        (kind, guessed), roles, lines = kind_of(name, finds), _by_role(finds), list[str]()
        if kind == "bridge" and roles.keys() & {"drawing", "ifc"}:
            lines += self._bridge(name, roles)
        surveyed = [find for role in SURVEYED for find in roles.pop(role, [])]
        for epoch in surveys_of(surveyed):
            lines += self._survey(name, kind, epoch)
        if lines and kind == "road" and "lines" in roles:
            lines[:0] = ["\n[assets.road]", *self._one(name, "centerline", roles.pop("lines"))]
        self._leave((find for left in roles.values() for find in left), f"the {kind} has no use for it")
        if not lines:
            return []
        self.draft.assets[name] = kind
        self.draft.guesses += [f"{name}: whether it is a {kind}"] * guessed
        remark = "  # a guess: bridge, structure or road" * guessed
        self.draft.guesses += [f"{name}: whether these are several assets"] * mixed
        doubt = "  # a guess: if these are several assets, give each a folder" * mixed
        return ["\n\n[[assets]]" + doubt, toml_line("id", name), toml_line("kind", kind) + remark, *lines]


def _by_role(finds: Iterable[Find]) -> dict[str, list[Find]]:
    return grouped(finds, lambda find: find.role)


def draft_project(folder: PathLike, output: PathLike | None = None, *, overwrite: bool = False) -> Draft:
    """Write a project.toml, by default into the folder, as ``infra-gis init`` does.

    Each subfolder is an asset, unless it is named by a date or a kind of file, or holds several. Nothing that
    decides a size or a date is guessed: it is left blank, and ``run`` names it.
    """
    root, target = Path(folder), Path(folder if output is None else output)
    if not root.is_dir():
        raise InputError(f"{root}: is no folder; name the folder that holds your files")
    check_output(target, [NAME], overwrite=overwrite)
    paths, title = list(candidates(root)), root.resolve().name
    finds = [identify(path, root) for path in tracked(paths, "file", len(paths))]
    draft = Draft(target / NAME, unused={find.path.as_posix(): find.why for find in finds if not find.role})
    used = [find for find in finds if find.role]
    loose, mixed = loose_assets(in_no_folder(used), title)
    writer, assets = _Writer(root, draft, finds), assets_of(used, loose)
    lines = [
        line for name, found in assets.items() for line in writer.asset(name, found, mixed=name in mixed)
    ]
    if not lines:
        why = "".join(f" ({name}: {reason})" for name, reason in list(draft.unused.items())[:1])
        raise InputError(f"{root}: holds no drawing, scan, image, video or table{why}; check the folder")
    head = [
        toml_line("name", title),
        '# crs = "EPSG:25832"  # of the results; by default, that of the surveys',
    ]
    left = [" ".join(f"# Not used: {name} ({why})".split()) for name, why in draft.unused.items()][:LISTED]
    with staged_output(target, overwrite=overwrite) as scratch:
        text = "\n".join([*head, *lines, "", *left]).strip() + "\n"
        (scratch / NAME).write_text(text, encoding="utf-8", errors="replace")
    return draft
