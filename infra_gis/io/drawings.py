"""Opening a drawing in any format."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from infra_gis.errors import InputError
from infra_gis.io.files import naming
from infra_gis.model.sheet import Sheet


def read_sheets(path: Path, page: int | None = None) -> tuple[int, Iterator[Sheet]]:
    """The number of pages asked for, and those pages, read one at a time."""
    with naming(path), path.open("rb") as file:
        reader = import_module("infra_gis.io.pdf" if b"%PDF-" in file.read(1024) else "infra_gis.io.images")
    count = reader.count_pages(path)
    if page is not None and not 1 <= page <= count:
        raise InputError(f"{path}: has no page {page}; give --page from 1 to {count}")
    numbers = range(page or 1, (page or count) + 1)
    return len(numbers), reader.read_pages(path, numbers)
