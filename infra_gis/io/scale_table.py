"""The table that gives each photo its pixel size."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from infra_gis.errors import InputError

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


def _header(path: Path, lines: Sequence[str]) -> tuple[int, str, list[str]]:
    """The number of the first line that heads a column of sizes, its delimiter, and its names."""
    for number, line in enumerate(lines, 1):
        delimiter = max(",;\t", key=line.count)
        names = [re.sub(r"[\W_]", "", _plain(name)) for name in next(csv.reader([line], delimiter=delimiter))]
        if any(map(_PHOTO.fullmatch, names)) and sum(bool(_SIZE.fullmatch(name)) for name in names) == 1:
            return number, delimiter, names
    raise InputError(
        f"{path}: needs one column of photos and one of sizes; head them photo and pixel_size_mm"
    )


def read_scales(path: Path) -> list[Scale]:
    """Read a CSV with the columns ``photo`` and ``pixel_size``. A row with no size is left out."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
        first, delimiter, header = _header(path, lines)
        rows = list(csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"{path}: is not a CSV table in UTF-8; save it as CSV UTF-8") from error
    photo = next(index for index, name in enumerate(header) if _PHOTO.fullmatch(name))
    column, unit = next(
        (index, match[1]) for index, name in enumerate(header) if (match := _SIZE.fullmatch(name))
    )
    scales = []
    for line, row in enumerate(rows, first + 1):
        cells = [cell.strip() for cell in row] + [""] * len(header)
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}: line {line} has more cells than the header; write decimals with a point"
            )
        if size := cells[column]:
            scales.append(Scale(line, cells[photo], size + unit if size[-1].isdigit() else size))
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
