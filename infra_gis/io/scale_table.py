"""The table that gives each photo its pixel size."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from infra_gis.errors import InputError
from infra_gis.io.spreadsheets import read_sheets

_PHOTO = re.compile(r"photo|image|source|name|file(name)?|path")
_SIZE = re.compile(r"(?:pixelsize|gsd)(mm|cm|m|in|ft|)(?:(?:per)?(?:px|pix|pixel))?")


class Scale(NamedTuple):
    """A row. ``size`` is a length as it was typed, with the unit of its column where it has none."""

    line: int
    photo: str
    size: str


def _plain(text: str) -> str:
    """macOS stores accents apart from their letters, and text from the web has no-break spaces."""
    return unicodedata.normalize("NFKC", text).casefold()


def _header(headings: Sequence[str]) -> tuple[int, int, str] | None:
    """The column of photos, the one column of sizes, and the unit in its heading."""
    names = [re.sub(r"[\W_]", "", _plain(name)) for name in headings]
    photos = [column for column, name in enumerate(names) if _PHOTO.fullmatch(name)]
    sizes = [(column, match[1]) for column, name in enumerate(names) if (match := _SIZE.fullmatch(name))]
    return (photos[0], *sizes[0]) if photos and len(sizes) == 1 else None


def read_scales(path: Path) -> list[Scale]:
    """Read a table with the columns ``photo`` and ``pixel_size``. A row with no size is left out."""
    if not (sheets := read_sheets(path, _header)):
        raise InputError(
            f"{path}: needs one column of photos and one of sizes; head them photo and pixel_size_mm"
        )
    scales = []
    for sheet in sheets:
        photo_column, size_column, unit = sheet.header
        photos, sizes = (sheet.parse(sheet.columns[at], str) for at in (photo_column, size_column))
        scales += [
            Scale(line, photo, size + unit if size[-1].isdigit() else size)
            for line, photo, size in zip(sheet.rows, photos, sizes, strict=True)
            if size
        ]
    return scales


def match_scales(table: Path, scales: Sequence[Scale], photos: Sequence[Path]) -> dict[Path, Scale]:
    """Each photo's row. A row names one photo by the end of its path, in any case, with or without suffix."""
    endings: dict[tuple[str, ...], list[Path]] = {}
    for photo in photos:
        *folders, name = map(_plain, photo.absolute().parts)
        for last in {name, _plain(photo.stem)}:
            for start in range(len(folders) + 1):
                endings.setdefault((*folders[start:], last), []).append(photo)
    matched: dict[Path, Scale] = {}
    for scale in scales:
        named = endings.get(PurePosixPath(_plain(scale.photo).replace("\\", "/")).parts, [])
        if len(named) > 1:
            fault = f"line {scale.line} fits both {named[0]} and {named[1]}"
            raise InputError(f"{table}: {fault}; add the folder or the suffix to {scale.photo}")
        if named and (first := matched.setdefault(named[0], scale)).size != scale.size:
            raise InputError(
                f"{table}: lines {first.line} and {scale.line} differ for {named[0]}; remove one"
            )
    return matched
