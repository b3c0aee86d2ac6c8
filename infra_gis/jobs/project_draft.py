"""The init job: a draft of the project file, from the files in a folder."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from infra_gis.errors import InputError
from infra_gis.io.project_file import toml_line
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.project_finds import DAY, Find, candidates, identify

NAME = "project.toml"

LISTED = 200
"""Unused files that the draft names."""

_EPOCH = r"(?<!\d)(?:19|20)\d\d(?!\d)|before|after"
_FILING = re.compile(
    r"(?:asset|bridge|road|street|structure|tunnel|data|input|raw|survey|inspection|scan|laser|lidar|point.?cloud"
    r"|photo|image|imagery|picture|ortho(?:photo)?|drone|drawing|plan|alignment|model|table|video|gi|bim|pci)s?"
    rf"|(?:(?:survey|inspection)[-_ ]?)?(?:{_EPOCH}|{DAY.pattern}|\d{{4}}[-_.]\d\d)",
    re.IGNORECASE,
)
"""Folders that sort files by kind or by date, and so name no asset."""

_SINGLE = ("video", "track", "scales")
_SURVEYED = ("scans", "imagery", "photos", "tables", "layers", *_SINGLE)


@dataclass
class Draft:
    """The file written, each asset's kind by its ID, what a user must fill in, and the files left out."""

    path: Path
    assets: dict[str, str] = field(default_factory=dict)
    blanks: list[str] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        return vars(self) | {"path": str(self.path)}


def _kind(name: str, finds: Sequence[Find]) -> tuple[str, str]:
    """An asset's kind, and a remark where that is a guess."""
    roles = {find.role for find in finds}
    if roles & {"drawing", "ifc"}:
        return "bridge", ""
    if roles & {"tables", "video"}:
        return "road", ""
    words = f"{name} {finds[0].path.parent}".lower()
    if re.search("bridge|viaduct", words):
        return "bridge", ""
    if re.search("tunnel|wall|arch|culvert", words):
        return "structure", ""
    if "lines" in roles or re.search("road|street|avenue|highway|pavement", words):
        return "road", ""
    lone = len({_epoch(find) for find in finds if find.role == "scans"}) == 1
    return "road" if lone else "structure", "  # a guess: bridge, structure or road"


def _epoch(find: Find) -> str:
    """Its day, or else what its path says that may tell one survey from another."""
    return str(find.day or "".join(re.findall(_EPOCH, str(find.path).lower())[-1:]))


@dataclass
class _Writer:
    root: Path
    draft: Draft
    finds: Sequence[Find]

    def __post_init__(self) -> None:
        self._groups: dict[Path, set[tuple[str, str]]] = defaultdict(set)
        for find in self.finds:
            for folder in find.path.parents[:-1]:
                self._groups[folder].add((find.role, _epoch(find)))

    def _name(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(self.root / path, self.draft.path.parent)).as_posix()
        except ValueError:  # On another drive.
            return (self.root / path).absolute().as_posix()

    def _names(self, finds: Iterable[Find]) -> list[str]:
        """A folder stands for its images if it holds nothing else."""
        whole = (
            find.path.parent
            if find.role == "photos" and len(self._groups.get(find.path.parent, ())) == 1
            else find.path
            for find in finds
        )
        return [self._name(path) for path in dict.fromkeys(whole)]

    def _one(self, key: str, finds: Sequence[Find]) -> Iterator[str]:
        """The first of the candidates. The others stand ready as comments."""
        for place, find in enumerate(finds):
            yield "# " * bool(place) + toml_line(key, self._name(find.path))
            if place:
                self.draft.unused[find.path.as_posix()] = f"there is another {key}"

    def _blank(self, asset: str, key: str, what: str) -> str:
        self.draft.blanks.append(f"{asset}: {what}")
        return f'{key} = ""  # fill in {what}'

    def _leave(self, finds: Iterable[Find], why: str) -> None:
        self.draft.unused |= {find.path.as_posix(): why for find in finds}

    def _bridge(self, name: str, roles: dict[str, list[Find]]) -> Iterator[str]:
        yield "\n[assets.bridge]"
        if "ifc" in roles:
            yield from self._one("ifc", roles.pop("ifc"))
            return
        yield from self._one(
            "drawing", sorted(roles.pop("drawing"), key=lambda one: one.path.suffix != ".json")
        )
        if lines := roles.pop("alignment", []) + roles.pop("lines", []):
            yield from self._one("alignment", lines)
            yield "# start = 0  # its first and last station; without them it spans the whole alignment"
            yield "# end = 0"
        else:
            yield self._blank(name, "length", "the bridge's length, or give an alignment")

    def _survey(self, name: str, kind: str, finds: Sequence[Find]) -> Iterator[str]:
        roles = _by(finds)
        if kind != "road" or "scans" in roles:
            self._leave(roles.pop("video", []), "it is for a road with no scan of that day")
        if kind != "road":
            self._leave(roles.pop("tables", []), "it is for a road")
        if "video" not in roles:
            self._leave(roles.pop("track", []), "it has no video")
        if not roles.keys() - {"scales"}:
            return
        yield "\n[[assets.surveys]]"
        first = finds[0]
        yield (
            f"date = {first.day}" if first.day else self._blank(name, "date", f"the day of {first.path.name}")
        )
        for role, found in roles.items():
            yield from self._one(role, found) if role in _SINGLE else [toml_line(role, self._names(found))]
        if "video" in roles:
            yield self._blank(name, "camera_height", "the camera's height above the road")
            yield "# fov = 90  # degrees; needed unless the video states its lens"
        if "photos" in roles and "scales" not in roles:
            yield '# pixel_size = "0.5mm"  # without a scale, photos give no sizes in metres'

    def asset(self, name: str, finds: Sequence[Find]) -> list[str]:
        (kind, remark), roles, lines = _kind(name, finds), _by(finds), list[str]()
        if kind == "bridge" and roles.keys() & {"drawing", "ifc"}:
            lines += self._bridge(name, roles)
        surveyed = [find for role in _SURVEYED for find in roles.pop(role, [])]
        for epoch in _epochs(surveyed):
            lines += self._survey(name, kind, epoch)
        if lines and kind == "road" and "lines" in roles:
            lines[:0] = ["\n[assets.road]", *self._one("centerline", roles.pop("lines"))]
        self._leave((find for left in roles.values() for find in left), f"the {kind} has no use for it")
        if not lines:
            return []
        self.draft.assets[name] = kind
        return ["\n\n[[assets]]", toml_line("id", name), toml_line("kind", kind) + remark, *lines]


def _by(finds: Iterable[Find], key: Callable[[Find], str] = lambda find: find.role) -> dict[str, list[Find]]:
    groups = defaultdict(list)
    for find in finds:
        groups[key(find)].append(find)
    return dict(groups)


def _asset_of(find: Find) -> str:
    return next((part for part in find.path.parts[:-1] if not _FILING.fullmatch(part)), "")


def _epochs(finds: Sequence[Find]) -> list[list[Find]]:
    """Tracks and scale tables that state no day go with the one survey that can use them."""
    epochs = _by(finds, _epoch)
    for find in [find for find in finds if find.role in ("track", "scales") and not find.day]:
        wanted = "video" if find.role == "track" else "photos"
        if (
            len(users := [group for group in epochs.values() if any(one.role == wanted for one in group)])
            == 1
        ):
            epochs[_epoch(find)].remove(find)
            users[0].append(find)
    return [epochs[key] for key in sorted(epochs, key=lambda key: (key == "after", key)) if epochs[key]]


def draft_project(folder: PathLike, output: PathLike | None = None, *, overwrite: bool = False) -> Draft:
    """Write a project.toml, by default into the folder, as ``infra-gis init`` does.

    Each subfolder is an asset, unless its name is a date or a kind of file. Nothing that decides a size or a
    date is guessed: it is left blank, and ``run`` names it.
    """
    root, target = Path(folder), Path(folder if output is None else output)
    if not root.is_dir():
        raise InputError(f"{root}: is no folder; name the folder that holds your files")
    check_output(target, [NAME], overwrite=overwrite)
    paths, title = list(candidates(root)), root.resolve().name
    finds = [identify(path, root) for path in tracked(paths, "file", len(paths))]
    draft = Draft(target / NAME, unused={find.path.as_posix(): find.why for find in finds if not find.role})
    writer, assets = _Writer(root, draft, finds), _by((find for find in finds if find.role), _asset_of)
    lines = [line for name, found in assets.items() for line in writer.asset(name or title, found)]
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
