"""The project file: TOML, checked against the model, with each fault given by its line."""

from __future__ import annotations

import difflib
import json
import os
import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from infra_gis.errors import InputError
from infra_gis.io.files import check_size, naming
from infra_gis.io.remote import is_url
from infra_gis.model.project import Asset, Bridge, Project, Road, Table, Visit, plain_key

LARGEST = 20_000_000
"""Bytes: some 50,000 assets."""

Place = Sequence[str | int]

_TABLES: dict[str, type[Table]] = {
    "the top of the file": Project,
    "[[assets]]": Asset,
    "[assets.bridge]": Bridge,
    "[assets.road]": Road,
    "[[assets.surveys]]": Visit,
}

_KEYS = {"element": "elements", "photo": "photo_elements", "scanner": "scanners", "model": "photo_model"}
"""The options whose keys have other names."""


def read_project(path: Path) -> Project:
    """Its files' paths are made absolute. Whether they exist is left to each asset's run."""
    check_size(path, LARGEST)
    try:
        with naming(path):
            text = path.read_text(encoding="utf-8-sig")
        content = tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        remedy = 'put text in "quotes", write paths with /, and dates as 2025-04-03'
        raise InputError(f"{path}: is not valid TOML: {error}; {remedy}") from None
    try:
        return Project.model_validate(content, context=partial(_locate, path.absolute().parent))
    except ValidationError as error:
        # A misspelt key also shows as a missing one, which is the less useful of the two.
        fault = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        raise InputError(f"{path}{_explain(fault, content, text)}") from None


def _locate(folder: Path, name: str) -> str:
    """A project that was written on Windows runs elsewhere too."""
    return name if is_url(name) else str(folder / os.path.expanduser(name.replace("\\", "/")))  # noqa: PTH111


def _explain(fault: ErrorDetails, content: Mapping[str, Any], text: str) -> str:
    place = list(fault["loc"])
    found = len(list(_along(content, place)))
    line = f", line {_line_of(text, place[:found])}" if found else ""
    asset = list(_along(content, [*place[:2], "id"]))[2:]
    where = f"{line}{f', asset {asset[0]}' if asset else ''}: "
    names = [step for step in place if isinstance(step, str)]
    if fault["type"] == "extra_forbidden":
        return where + _unknown(names[-1], names[:-1])
    if fault["type"] == "missing":
        return f"{where}{names[-1]} is missing from {_heading(names[:-1])}; add it"
    if fault["input"] == "" and names:
        return f"{where}{names[-1]} is empty; fill it in"
    if names == ["schema_version"]:
        return f"{where}schema_version {fault['input']} is not one that this release reads; upgrade infra-gis"
    if fault["type"] in ("list_type", "model_type") and _heading(names) in _TABLES:
        return f"{where}{names[-1]} is a table; write its heading as {_heading(names)}"
    cause = fault["msg"].removeprefix("Value error, ")
    return f"{where}{f'{names[-1]}: ' if names else ''}{cause[0].lower()}{cause[1:]}"


def _heading(names: Sequence[str]) -> str:
    dotted = ".".join(names)
    return next((one for one in _TABLES if one.strip("[]") == dotted), dotted or next(iter(_TABLES)))


def _unknown(name: str, parents: Sequence[str]) -> str:
    heading = _heading(parents)
    nearest = difflib.get_close_matches(name, _TABLES[heading].model_fields, 1, 0)[0]
    homes = [other for other, table in _TABLES.items() if name in table.model_fields]
    moved = f", and {name} belongs in {' or '.join(homes)}" if homes else ""
    return f"{name} is not a key of {heading}; the nearest is {nearest}{moved}"


def _along(content: Any, place: Place) -> Iterator[Any]:
    """The value at each step of a place, as far as there is one."""
    for step in place:
        if isinstance(content, dict | list):
            pairs = enumerate(content) if isinstance(content, list) else content.items()
            content = {plain_key(str(name)): value for name, value in pairs}.get(plain_key(str(step)))
            if content is not None:
                yield content
                continue
        return


def _line_of(text: str, place: Place) -> int:
    """tomllib keeps no positions, so this finds the shortest start of the file that holds the place."""
    lines = text.split("\n")

    def holds(count: int) -> bool:
        for end in range(count, len(lines) + 1):  # A value may run over several lines.
            try:
                return len(list(_along(tomllib.loads("\n".join(lines[:end])), place))) == len(place)
            except tomllib.TOMLDecodeError:
                continue
        return True

    return bisect_left(range(len(lines) + 1), True, key=holds)


def with_keys(message: str) -> str:
    """A command's advice, with the project file's keys in place of its options.

    >>> with_keys("add --accept-review, give --element or --crs; a--crs.tif, --json")
    'add accept_review = true, give the key elements or the key crs; a--crs.tif, --json'
    """
    fields = {name: one for table in _TABLES.values() for name, one in table.model_fields.items()}

    def worded(option: re.Match[str]) -> str:
        if (name := _KEYS.get(option[1], plain_key(option[1]))) not in fields:
            return option[0]
        return f"{name} = true" if fields[name].annotation is bool else f"the key {name}"

    return re.sub(r"(?<![^\s(])--([a-z][a-z-]*)", worded, message)


def toml_line(name: str, value: object) -> str:
    r"""
    >>> print(toml_line("scans", ['a "b".laz', "é.laz"]))
    scans = ["a \"b\".laz", "é.laz"]
    """
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"


def project_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Project.model_json_schema()}
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    print(project_schema(), end="")
