"""The words of a distress survey as people type them. A word that is not known raises a ValueError."""

from __future__ import annotations

import datetime
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress

from infra_gis.model.distress_types import TYPES
from infra_gis.model.pci import ALL, NONE, Assessed

UNKNOWN = "unknown"
"""The surface of a street whose inventory names one that is not known here."""


def squeeze(text: str) -> str:
    """Lower case letters and digits only.

    >>> squeeze("Sample size (m²)")
    'samplesizem2'
    """
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def synonyms(spellings: Mapping[str, str]) -> dict[str, str]:
    """The meaning of each squeezed word, from the words of each meaning."""
    return {
        word: meaning for meaning, words in spellings.items() for word in [squeeze(meaning), *words.split()]
    }


_SEVERITIES = synonyms({"L": "low", "M": "medium med moderate", "H": "high", "": "n na none"})
_TYPES_OF_SAMPLE = synonyms({"random": "r representative", "additional": "a add special"}) | {"": "random"}
_SURFACES = synonyms(
    {
        "asphalt": "ac aac apc acp asph asp hma asphaltconcrete asphalticconcrete bituminous bitumen bit "
        "flexible composite tarmac hotmix hotmixasphalt asphaltoverlay st chipseal surfacetreatment paved",
        "concrete": "pcc pc conc con rigid jpcp jrcp crcp cement portlandcement portlandcementconcrete",
        "gravel": "gr grav grv unpaved unsurfaced dirt earth aggregate brick cobble cobblestone setts pavers",
    }
)
_LENGTHS = synonyms({"m": "metre metres meter meters", "ft": "foot feet", "yd": "yard yards"})
_FORMS = {"{}": "", "lin{}": "", "linear{}": "", "sq{}": "2", "square{}": "2", "{}2": "2"}
UNIT_WORDS = {
    **synonyms({"m": "lm m1", "ft": "lf", "m2": "sm", "ft2": "sf", "yd2": "sy", "slabs": "slab"}),
    **synonyms({"count": "counts no nr number ea each hole holes pcs unit units pothole potholes"}),
    **{form.format(word): unit + power for word, unit in _LENGTHS.items() for form, power in _FORMS.items()},
}

_OTHER_NAMES = {
    1: "fatigue|alligator fatigue|crocodile",
    4: "bumps|sags",
    8: "joint reflection|reflection|reflective|jt reflection",
    9: "shoulder drop off|lane shoulder|drop off",
    10: "longitudinal|transverse|l t|long trans|transverse longitudinal",
    11: "patch|patching utility cut patching|patching utility cut|patch utility cut|utility cut",
    13: "pot hole",
    14: "railway crossing|rr crossing",
    15: "rut",
    18: "swelling",
    19: "ravelling|weathering raveling|raveling weathering|weathering ravelling",
    20: "weathering surface wear",
    21: "buckling|blowup buckling",
    23: "shattered slab",
    24: "d|durability d",
    26: "joint seal",
    27: "shoulder drop off|lane shoulder|drop off",
    28: "longitudinal|transverse|longitudinal transverse|longitudinal transverse diagonal",
    29: "patching large|large patch|patch large|patching large utility cuts|large patch utility cut",
    30: "patching small|small patch|patch small",
    35: "railway crossing|rr crossing",
    36: "scaling map crazing|scaling crazing",
    38: "spalling corner|corner spall",
    39: "spalling joint|joint spall",
}
_NO_DISTRESS = ("", "0", "none", "nodistress", "nodistresses", "na", "nil", "clean")


def _stem(name: str) -> str:
    return squeeze(re.sub(r"\band\b|crack(ing|s)?|s\b", "", name.casefold().replace("_", " ")))


_NAMES: dict[str, tuple[int, ...]] = {}
for _code, _kind in TYPES.items():
    for _name in {_stem(name) for name in [_kind.name, *_OTHER_NAMES.get(_code, _kind.name).split("|")]}:
        _NAMES[_name] = (*_NAMES.get(_name, ()), _code)


def named_codes(name: str) -> tuple[int, ...]:
    """The codes that a name may mean, asphalt's first.

    >>> named_codes("L & T Cracks"), named_codes("polished_aggregate"), named_codes("moss")
    ((10,), (12, 31), ())
    """
    return _NAMES.get(_stem(name), ())


def read_distress(text: str) -> tuple[tuple[int, ...], str]:
    """The codes that a cell may mean, none for no distress, and the severity if the cell holds one.

    >>> read_distress("10M"), read_distress("01 - Alligator"), read_distress("Potholes"), read_distress("-")
    (((10,), 'M'), ((1,), ''), ((13,), ''), ((), ''))
    """
    if squeeze(text) in _NO_DISTRESS:
        return (), ""
    if match := re.fullmatch(r"(\d{1,4})(?:[.,]0+)?(\D*)", text):
        code, rest = int(match[1]), squeeze(match[2])
        if code in TYPES and rest in _SEVERITIES.keys() | {""}:
            return (code,), _SEVERITIES[rest]
        if code in named_codes(match[2]):
            return (code,), ""
    elif codes := named_codes(text):
        return codes, ""
    raise ValueError(f"unknown distress code {text[:40]!r}; give a code from 1 to 39, or the standard's name")


def _choose(text: str, words: Mapping[str, str], what: str, choices: str) -> str:
    if squeeze(text) not in words:
        raise ValueError(f"unknown {what} {text[:40]!r}; give {choices}")
    return words[squeeze(text)]


def read_severity(text: str) -> str:
    return _choose(text, _SEVERITIES, "severity", "L, M or H")


def read_unit(text: str) -> str:
    return squeeze(text) and _choose(text, UNIT_WORDS, "unit", "m, m2, ft, ft2, yd2, count or slabs")


def read_surface(text: str) -> str:
    return squeeze(text) and _choose(text, _SURFACES, "surface", "asphalt, concrete or gravel")


def is_additional(text: str) -> bool:
    return _choose(text, _TYPES_OF_SAMPLE, "sample type", "random or additional") == "additional"


def read_assessed(text: str) -> Assessed:
    """The codes in a list of assessed types."""
    if squeeze(text) in ("", ALL):
        return None
    codes = frozenset(map(int, re.findall(r"\d{1,4}", text)))
    if (not codes and squeeze(text) != NONE) or codes - TYPES.keys():
        raise ValueError(f"unknown types assessed {text[:40]!r}; give their codes, all or none")
    return codes


def read_dates(cells: Iterable[str]) -> dict[str, str]:
    """Each cell as YYYY-MM-DD, in the one order of day and month that fits all. The others stay as typed.

    >>> read_dates(["3/4/2025", "3/25/2025"])["3/4/2025"], read_dates(["3/4/2025"])["3/4/2025"]
    ('2025-03-04', '3/4/2025')
    """
    days = {cell: re.sub(r"[T ]+\d+:.*", "", cell.strip()) for cell in cells}
    known = "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y"
    known_too = "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"
    readings = [
        {cell: _date(day, (*known, *known_too, *either)) for cell, day in days.items()}
        for order in ("%d/%m/", "%m/%d/")
        for either in [(f"{order}%Y", f"{order}%y", f"{order}%Y".replace("/", "-"))]
    ]
    counts = [sum(map(bool, reading.values())) for reading in readings]
    best = [reading for reading, count in zip(readings, counts, strict=True) if count == max(counts)]
    return {cell: (best[0][cell] == best[-1][cell] and best[0][cell]) or day for cell, day in days.items()}


def _date(text: str, forms: Iterable[str]) -> str:
    if re.fullmatch(r"[3-6]\d{4}", text):  # a spreadsheet's count of days
        return str(datetime.date(1899, 12, 30) + datetime.timedelta(int(text)))
    for form in forms:
        with suppress(ValueError):
            return datetime.datetime.strptime(text, form).date().isoformat()
    return ""
