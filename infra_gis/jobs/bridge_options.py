"""What a user chooses for a bridge. A `Typed` value is a number, or text as typed on the command line."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from infra_gis.errors import UsageError
from infra_gis.jobs.output import PathLike
from infra_gis.jobs.sections_options import DrawingOptions
from infra_gis.jobs.units import METRES, parse_length

Typed = float | str
"""A number, or text such as ``9mm`` for a length and ``12+34.56`` for a station."""

Several = Typed | Sequence[Typed]
"""One value, several, or text with commas between them."""


@dataclass(frozen=True, kw_only=True)
class Reading(DrawingOptions):
    """How the section is read: the options of `extract_sections`, and these two.

    Attributes
    ----------
    section
        Which of several, counted from 1.
    accept_review
        Whether to build a section whose status is ``review``.
    """

    section: int | None = None
    accept_review: bool = False


@dataclass(frozen=True, kw_only=True)
class Route:
    """Where the bridge runs: along an alignment file, or straight for a length.

    Attributes
    ----------
    start, end
        Stations; by default the alignment's ends.
    elevation
        A level profile in place of the alignment's, in the alignment's vertical unit.
    """

    alignment: PathLike | None = None
    alignment_name: str | None = None
    start: Typed | None = None
    end: Typed | None = None
    elevation: float | None = None
    length: Typed | None = None
    crs: str | None = None


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How the section is laid along the route. Left and right are seen from the start.

    Attributes
    ----------
    offset
        From the alignment to the top centre of the deck: to the right, and up.
    supports
        The stations of the supports between the ends.
    skew
        Degrees from square, positive with the right edge ahead: one value, those of the two ends, or one for
        every support.
    mirror
        Whether the drawing looks from the end back to the start.
    sections_at
        Stations, each with the number of the section there: ``{230: 1}`` or ``["230:1"]``.
    vary
        Stations, each with parameters: ``{260: {"depth": 2}}`` or ``["260:depth=2"]``.
    crossfall
        Stations, each with the percent that the left and the right side fall from the crown:
        ``{230: (2.5, -2.5)}`` or ``["230:2.5,-2.5"]``. Text without a station holds throughout.
    """

    name: str | None = None
    material: str | None = None
    offset: Several | None = None
    supports: Several = ()
    skew: Several = ()
    mirror: bool = False
    sections_at: Mapping[Typed, int] | Sequence[str] = ()
    vary: Mapping[Typed, Mapping[str, Typed]] | Sequence[str] = ()
    crossfall: Mapping[Typed, Several] | Sequence[str] = ()


def listed(values: Several) -> list[Typed]:
    """The single values, whether they came one by one or with commas between them.

    >>> listed(["250, 270", 290.0])
    ['250', '270', 290.0]
    """
    if isinstance(values, str):
        return [text.strip() for text in values.split(",")]
    return [one for value in values for one in listed(value)] if isinstance(values, Iterable) else [values]


def by_station(entries: Mapping[Typed, object] | Sequence[str]) -> list[tuple[Typed | None, str]]:
    """Each entry's station, or None, and the rest as it would be typed.

    >>> by_station(["0+230:depth=2", "2.5,2.5"]), by_station({230: {"depth": 2}})
    ([('0+230', 'depth=2'), (None, '2.5,2.5')], [(230, 'depth=2')])
    """

    def typed(value: object) -> str:
        if isinstance(value, Mapping):
            return ",".join(f"{name}={one}" for name, one in value.items())
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

    if isinstance(entries, Mapping):
        return [(station, typed(value)) for station, value in entries.items()]
    split = (entry.rpartition(":") for entry in ([entries] if isinstance(entries, str) else entries))
    return [(station or None, rest) for station, _, rest in split]


def parse_number(value: Typed, option: str) -> float:
    """A finite number, such as an angle or a percentage."""
    try:
        number = float(str(value).rstrip("%° "))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise UsageError(f"{option}: {value!r} is not a number; write it like -2.5")
    return number


def parse_signed_length(value: Typed, option: str) -> float:
    """A length in metres that may be zero or negative.

    >>> parse_signed_length("-80mm", "--offset"), parse_signed_length(0, "--offset")
    (-0.08, 0.0)
    """
    text = str(value).strip()
    size = text[1:] if text.startswith(("-", "+")) else text
    if size.startswith("0") and size.lstrip("0. ") in METRES:
        return 0.0
    return parse_length(size, option) * (-1 if text.startswith("-") else 1)
