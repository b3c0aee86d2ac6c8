"""What the user says about a model's elements: their AASHTO numbers, their photos and their crack limits."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from infra_gis.condition.aashto import AREA, CATEGORIES, CRACK_LIMITS_M, WEARING, Category, CrackLimits
from infra_gis.errors import UsageError
from infra_gis.jobs.units import parse_length
from infra_gis.model.elements import Element

Photo = tuple[str, str]
"""The date of its survey as text, which may be empty, and its ``source``."""

WIDEST_LIMIT_M = 0.05
"""No crack limit is this wide: a larger one was typed in millimetres without its unit."""

_WAYS: tuple[Callable[[str, Element], object], ...] = (
    lambda typed, each: typed in (each.id, each.name) or typed.casefold() == each.name.casefold(),
    lambda typed, each: re.search(rf"(?<!\w){re.escape(typed)}(?!\w)", each.name, re.IGNORECASE),
    lambda typed, each: fnmatchcase(each.name.casefold(), typed.casefold()),
    lambda typed, each: typed.casefold() == each.kind.casefold(),
)
"""How a text can name an element. The first way that fits any element is the one that was meant."""


def named(typed: str, elements: Sequence[Element], option: str) -> list[int]:
    """The elements that a GlobalId, a name, words of a name, a wildcard or an IFC class stands for."""
    for fits in _WAYS if typed.strip() else ():
        if found := [index for index, each in enumerate(elements) if fits(typed.strip(), each)]:
            return found
    nearest = difflib.get_close_matches(typed, [each.name for each in elements], cutoff=0)
    raise UsageError(f"{option}: the model has no element {typed!r}; give one such as {', '.join(nearest)}")


def _categories(typed: str, numbers: int | str) -> tuple[Category, ...]:
    words = re.split(r"[+,\s]+", str(numbers).strip())
    if unknown := [word for word in words if not word.isdecimal() or int(word) not in CATEGORIES]:
        raise UsageError(
            f"--element {typed}={numbers}: {unknown[0]!r} is no AASHTO element number that infra-gis "
            "rates; give one such as 12 for a reinforced deck, or 109 for a prestressed girder"
        )
    categories = tuple(CATEGORIES[number] for number in sorted({int(word) for word in words}))
    if len({(each.material == WEARING, each.unit == AREA) for each in categories}) < len(categories):
        raise UsageError(
            f"--element {typed}={numbers}: join only a wearing surface, a deck and what carries it, "
            "as in 16+105"
        )
    return categories


def element_numbers(
    given: Mapping[str, int | str], elements: Sequence[Element]
) -> dict[int, tuple[Category, ...]]:
    """By each element's place. Where two entries fit an element, the one that fits fewer elements wins."""
    entries = [
        (named(typed, elements, "--element"), typed, _categories(typed, given[typed])) for typed in given
    ]
    chosen: dict[int, tuple[list[int], str, tuple[Category, ...]]] = {}
    for found, typed, categories in sorted(entries, key=lambda entry: len(entry[0])):
        for index in found:
            fewer, first, kept = chosen.setdefault(index, (found, typed, categories))
            if kept != categories and not set(fewer) < set(found):
                name = elements[index].name
                raise UsageError(
                    f"--element: {first!r} and {typed!r} both fit {name}; name that element itself"
                )
    return {index: categories for index, (_, _, categories) in chosen.items()}


def photo_elements(
    given: Mapping[str, str], photos: set[Photo], elements: Sequence[Element]
) -> dict[Photo, int]:
    """The element that each photo shows. A name is the end of a path or a wildcard, after any ``DATE/``."""
    shown: dict[Photo, int] = {}
    for pattern, typed in given.items():
        first, *more = named(typed, elements, f"--photo {pattern}")
        if more:
            raise UsageError(
                f"--photo {pattern}: {typed!r} fits both {elements[first].name} and "
                f"{elements[more[0]].name}; name one element"
            )
        found = sorted(photo for photo in photos if _fits(photo, pattern))
        if not found:
            example = f"give one such as {min(photos)[1]}" if photos else "leave it out"
            raise UsageError(f"--photo {pattern}: the surveys hold no such photo without a place; {example}")
        if found[1:] and not set(pattern) & set("*?["):
            choices = " or ".join(f"{day}/{source}".lstrip("/") for day, source in found[:2])
            raise UsageError(f"--photo {pattern}: fits several photos; give {choices}, or a wildcard")
        for photo in found:
            if shown.setdefault(photo, first) != first:
                raise UsageError(f"--photo: {photo[1]} is given two elements; name it once")
    return shown


def _fits(photo: Photo, pattern: str) -> bool:
    day, source = photo[0], photo[1].casefold()
    ending = pattern.strip().replace("\\", "/").casefold().removeprefix(f"{day}/")
    names = source, str(PurePosixPath(source).with_suffix(""))
    return any(f"/{name}".endswith(f"/{ending}") or fnmatchcase(f"/{name}", f"*/{ending}") for name in names)


def parse_limits(given: Mapping[str, Sequence[str | float]]) -> CrackLimits:
    """An agency's own widths, by material.

    >>> parse_limits({"Reinforced": ["0.2mm", "1 mm"]})
    {'reinforced': (0.0002, 0.001)}
    """
    limits, materials = {}, (*CRACK_LIMITS_M, WEARING)
    for material, widths in given.items():
        metres = [parse_length(width, "--crack-limits") for width in widths]
        name = material.strip().lower()
        if name not in materials or len(metres) != 2 or not metres[0] < metres[1] < WIDEST_LIMIT_M:
            raise UsageError(
                f"--crack-limits {material}: give one of {', '.join(materials)}, and the widths at which "
                "states 2 and 3 start, as in reinforced=0.3mm,1.27mm"
            )
        limits[name] = metres[0], metres[1]
    return limits
