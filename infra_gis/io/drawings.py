"""Opening a drawing in any format."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

from infra_gis.errors import InputError
from infra_gis.io.files import naming
from infra_gis.model.sheet import Sheet


def _sound_pages(
    read: Callable[[range], Iterator[Sheet]], numbers: range, broken: dict[int, InputError]
) -> Iterator[Sheet]:
    while numbers:
        try:
            for sheet in read(numbers):
                numbers = numbers[1:]
                yield sheet
        except InputError as error:
            broken[numbers[0]], numbers = error, numbers[1:]


def read_sheets(
    path: Path, page: int | None = None, broken: dict[int, InputError] | None = None
) -> tuple[int, Iterator[Sheet]]:
    """The number of pages asked for, and those pages, read one at a time.

    One of several pages that cannot be read is entered in ``broken``, if that is given, and passed over.
    """
    with naming(path), path.open("rb") as file:
        reader = import_module("infra_gis.io.pdf" if b"%PDF-" in file.read(1024) else "infra_gis.io.images")
    count = reader.count_pages(path)
    if page is not None and not 1 <= page <= count:
        raise InputError(f"{path}: has no page {page}; give --page from 1 to {count}")
    numbers = range(page or 1, (page or count) + 1)
    read = partial(reader.read_pages, path)
    if broken is None or len(numbers) == 1:
        return len(numbers), read(numbers)
    return len(numbers), _sound_pages(read, numbers, broken)
