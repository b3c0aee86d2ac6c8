"""Files that are read whole, within a limit on their size, and errors that name their file."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from infra_gis.errors import InfraGisError, InputError

LARGEST_TEXT = 100_000_000
"""Bytes of a table, a track or JSON: over a million rows, or a week of fixes."""

LARGEST_MODEL = 2_000_000_000
"""Bytes of IFC, LandXML or COCO labels, which take several times as much memory."""

_MARKS = b"\xef\xbb\xbf\xff\xfe"
"""An editor leaves a byte-order mark in an empty file."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before any error, once."""
    try:
        yield
    except InfraGisError as error:
        raise type(error)(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}); check the path") from None
    except MemoryError:
        raise InputError(f"{path}: needs more memory than is free; check that it is the right file") from None


def check_size(path: Path, largest: int) -> None:
    with naming(path):
        if path.stat().st_size > largest:
            raise InputError(f"is over {largest / 1e6:,.0f} MB; check that it is the right file, or split it")


def read_bytes(path: Path, largest: int = LARGEST_TEXT) -> bytes:
    check_size(path, largest)
    with naming(path):
        return path.read_bytes()


def read_text(path: Path, largest: int = LARGEST_TEXT) -> str:
    """As its byte-order mark says, or else as UTF-8 or, failing that, as Windows saves Western text."""
    from bs4.dammit import UnicodeDammit

    if not (data := read_bytes(path, largest)).lstrip(_MARKS):
        return ""
    return str(UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup)


def read_json(path: Path, largest: int = LARGEST_TEXT, **options: Any) -> Any:
    try:
        return json.loads(read_bytes(path, largest), **options)
    except (ValueError, RecursionError) as error:
        cause = str(error).partition(";")[0]
        raise InputError(f"{path}: is not valid JSON ({cause}); correct it, and save it as UTF-8") from error
