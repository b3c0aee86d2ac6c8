"""The info command."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument

from infra_gis.cli import options
from infra_gis.cli.summary import print_summary

File = Annotated[
    Path, Argument(metavar="FILE", help="A scan, raster, photo, drawing, alignment, sections.json or survey.")
]


def info(file: File, as_json: options.Json = False) -> None:
    """Say what a file holds, with its CRS and unit."""
    from infra_gis.jobs.info import read_info

    record = read_info(file)
    shown = {name: value for name, value in record.items() if name != "crs_name"}
    if record["crs"]:
        shown["crs"] = record["crs_name"] + ("" if "[" in record["crs"] else f" ({record['crs']})")
    print_summary(record, _lines(shown), as_json)


def _lines(record: Mapping[str, object]) -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, list) and all(isinstance(row, dict | str) for row in value):
            yield from [f"{name}:", *(f"  {_text(row)}" for row in value)] if value else []
        else:
            yield f"{name}: {_text(value)}"


def _text(value: object) -> str:
    match value:
        case None:
            return "not stated"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.11g}"
        case list():
            return ", ".join(map(_text, value))
        case dict():
            return ", ".join(_lines(value))
    return str(value)
