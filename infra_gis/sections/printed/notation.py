"""Lengths as drawing offices print them."""

# ruff: noqa: RUF001  (look-alike characters are the subject)

from __future__ import annotations

import math
import re
import unicodedata
from functools import lru_cache

from infra_gis.model.frame import FARTHEST

UNITS = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254, "ft": 0.3048}
"""Metres in each unit that a bare number may have."""

_LOOK_ALIKES = str.maketrans("’′‘`´”″“–—−×X*，．⁄", "'''''\"\"\"---xxx,./")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")

_NUMBER = r"(?:\d{1,3}(?: \d{3})+|\d+)(?:[.,]\d+)*[⁰¹²³⁴⁵⁶⁷⁸⁹]?"
_INCHES = r"(?P<inches>\d+(?:\.\d+)?)?(?:(?(inches)[ -])(?P<over>\d\d?)/(?P<under>2|4|8|16|32|64))?"
_IMPERIAL = re.compile(rf"(?:(?P<feet>\d+(?:\.\d+)?) ?(?:' ?-? ?|(?P<dash>-)))?{_INCHES} ?(?P<mark>\")?")
_METRIC = re.compile(rf"(?P<sum>{_NUMBER}(?: ?[x+/] ?{_NUMBER})*) ?(?P<unit>mm|cm|m|in|ft)?", re.IGNORECASE)
_REMARK = re.compile(r"\s*\(.*|\s+(?!mm\b|cm\b|in\b|ft\b)[^\W\d]{2}.*|\s*[^\x00-\u2fff].*", re.IGNORECASE)
_NOT_A_LENGTH = re.compile(r"^R\s*=?\s*\d|[%°@ØøΦφ⌀#]|\b(?:BARS?|SPA|EQ|NOS?|THICK|CL|EL|ELEV|STA)\b")

_UNIT_NAMES = {
    "mm": "mm|mil+[ií]m[eè]t|毫米|мм|миллиметр",
    "cm": "cm|[cz]ent[ií]m[eè]t|厘米|см|сантиметр",
    "m": r"m\b|m[eè]t(?:er|r)|米|м\b|метр",
    "in": "inch",
    "ft": "f[eo]+t\\b(?! (?:and|&))",
}
_SUBJECT = (
    r"dimens|ma(?:ß|ss)e|abmessung|cot[ea]s|medidas|misure|quote|maten|\bunits?\b|unidad|尺寸|单位|размер"
)
_OTHER_SUBJECT = r"level|elevat|chainage|station|höhe|kote|nive|高程|标高|桩号|отметк"


def _plain(text: str) -> str:
    """The text without look-alike marks, a name before it or a remark after it."""
    text = "".join(
        f" {unicodedata.normalize('NFKC', c)}" if "FRACTION" in unicodedata.name(c, "") and c != "⁄" else c
        for c in text
    )
    text = " ".join(text.translate(_LOOK_ALIKES).replace("''", '"').split())
    text = re.sub(r"(?<=\d)(?:,\.|\.,)(?=\d)", ",", text)  # OCR may read one mark as both
    if re.match(r"R ?=", text):
        return ""
    text = text.rpartition("=")[2].strip(" ⊥↓↑←→|[]!！~-_,.:;±≈十")
    return "" if _NOT_A_LENGTH.search(text) else _REMARK.sub("", text)


def _numbers(text: str) -> list[float]:
    """What a number may mean: a mark before three digits may set off thousands or decimals."""
    text = text.replace(" ", "")
    if text[-1] != text[-1].translate(_RAISED):  # a raised digit is the next decimal place
        text = text[:-1] + ("" if re.search("[.,]", text) else ".") + text[-1].translate(_RAISED)
    *groups, last = re.split("[.,]", text)
    if re.match(r"0\d", text) or any(len(group) != 3 for group in groups[1:]):
        return []
    values = [float(f"{''.join(groups)}.{last}")] if groups else []
    whole = not groups or (len(last) == 3 and len(groups[0]) <= 3 and groups[0] != "0")
    return [*values, float("".join([*groups, last]))] if whole else values


def _sum(text: str) -> list[float]:
    """A number, or one such as ``12000/2`` or ``10x1240+9x10``."""
    if not re.search("[x+/]", text, re.IGNORECASE):
        return _numbers(text)
    total = 0.0
    for term in text.lower().split("+"):
        product, *divisors = term.split("/")
        factors = [_numbers(part.strip()) if "/" not in part else [] for part in product.split("x")]
        if not all(factors) or [one.strip() for one in divisors] not in ([], ["2"]):
            return []
        if divisors and len(product) < 2:  # a fraction of an inch, or a comma that a line runs through
            return []
        total += math.prod(factor[0] for factor in factors) / 2 ** len(divisors)
    return [total]


def _imperial(text: str, unit: str | None) -> list[float]:
    match = _IMPERIAL.fullmatch(text)
    if not match:
        return []
    feet, inches = float(match["feet"] or 0), float(match["inches"] or 0)
    fraction = int(match["over"] or 0) / int(match["under"] or 1)
    marked = match["mark"] or (match["feet"] and not match["dash"])
    if fraction >= 1 or not (marked or unit == "in"):
        return []
    if match["dash"] and fraction and not match["inches"]:  # 2-17/32
        return [(feet + fraction) * UNITS["in"]]
    if feet and inches >= 12:
        return []
    values = [12 * feet + inches + fraction]
    if text.endswith("'"):  # OCR sees a faint inch mark as a foot mark
        values.append(feet)
    return [value * UNITS["in"] for value in values]


@lru_cache(maxsize=4096)
def lengths(text: str, unit: str | None) -> tuple[float, ...]:
    """The metres that a text may mean where bare numbers have this unit, the likeliest first.

    Examples
    --------
    >>> lengths("1 175", "mm"), lengths("22,5", "cm"), lengths("3.80⁹", "m"), lengths("12000/2", "mm")
    ((1.175,), (0.225,), (3.809,), (6.0,))
    >>> lengths("2'-10", None), lengths("VARIES", "mm")
    ((0.8636,), ())
    """
    text = _plain(text)
    values = _imperial(text, unit)
    if not values and (match := _METRIC.fullmatch(text)) and (own := (match["unit"] or unit or "").lower()):
        values = [number * UNITS[own] for number in _sum(match["sum"])]
        values = values[:1] if own in ("m", "ft") else values  # no deck is thousands of these
        if unit == "m" and re.fullmatch(r"\d\d?[⁰¹²³⁴⁵⁶⁷⁸⁹]?", text):  # under a metre, many print centimetres
            values = [value * factor for value in values for factor in (UNITS["cm"], 1)]
    return tuple(round(value, 7) for value in values if 0 < value < FARTHEST)


def is_imperial(text: str) -> bool:
    """Whether a text is a length with a foot or inch mark."""
    return bool(re.search(r"\d ?['\"]", _plain(text)) and lengths(text, None))


def is_plain(text: str) -> bool:
    """Whether a text is one length alone. A product may be a chamfer, and a remark may name a part."""
    return not re.search(r"\d ?[x×X] ?\d|\s[^\W\d]{3}|/$", text.rpartition("=")[2])


def percent(text: str) -> float | None:
    """The slope in a text such as ``2,5 %``."""
    match = re.search(r"(?<![\d.,])(\d\d?(?:[.,]\d+)?) ?%", text)
    return float(match[1].replace(",", ".")) if match else None


def noted_unit(text: str) -> str | None:
    """The unit that a note gives to dimensions, as against levels and stations.

    >>> noted_unit("ALL DIMENSIONS ARE IN MILLIMETRES AND LEVELS IN METRES"), noted_unit("Maße in cm")
    ('mm', 'cm')
    """
    subject = re.search(_SUBJECT, text, re.IGNORECASE)
    clauses = (
        re.split(rf"(?=(?:{_OTHER_SUBJECT}))|[;；。，]", text[subject.end() :].lower()) if subject else []
    )
    for clause in (one for one in clauses if not re.match(_OTHER_SUBJECT, one)):
        places = {
            found.start(): unit
            for unit, names in _UNIT_NAMES.items()
            if (found := re.search(rf"(?<![a-zа-я\d毫厘])(?<!\d )(?:{names})", clause))
        }
        if places:
            return None if "feet and" in clause or "feet &" in clause else places[min(places)]
    return None
