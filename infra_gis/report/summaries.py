"""A survey in plain sentences: what was found, and what was not assessed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from infra_gis.model.distress_types import HIGH
from infra_gis.model.survey import KINDS, Distress, Survey

LINEAR = ("crack", "hinge")
"""Kinds whose size is their length."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """A number with its noun.

    >>> counted(1, "asset"), counted(1200, "distress", "distresses")
    ('1 asset', '1,200 distresses')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def kinds_text(kinds: Iterable[str]) -> str:
    return ", ".join(KINDS.get(kind, kind.replace("_", " ")).lower() for kind in kinds)


def _amount(value: float) -> str:
    return f"{value:,.1f}" if value >= 1 else f"{value:.2g}"


def _of_kind(kind: str, found: Sequence[Distress], add_up: bool) -> str:
    parts, linear = [], kind in LINEAR
    sizes = [size for one in found if (size := one.length_m if linear else one.area_m2) is not None]
    unit, largest = ("m", "longest") if linear else ("m²", "largest")
    if len(sizes) == len(found) and (add_up or len(found) == 1):
        parts.append(f"{_amount(sum(sizes))} {unit}{' in all' * (len(found) > 1)}")
    elif sizes:
        measured = "" if len(sizes) == len(found) else " that was measured"
        parts.append(f"the {largest}{measured} {_amount(max(sizes))} {unit}")
    if linear and (widths := [(one.width_m, bool(one.width_is_bound)) for one in found if one.width_m]):
        width, is_bound = max(widths)
        parts.append(f"{'at most' if is_bound else 'up to'} {_amount(width * 1e3)} mm wide")
    if depth := max(one.depth_m or 0 for one in found):
        parts.append(f"up to {depth * 1e3:.0f} mm {'high' if kind == 'bulge' else 'deep'}")
    if high := sum(one.severity == HIGH for one in found):
        parts.append(f"{high:,} of high severity")
    return ": ".join(filter(None, [f"{KINDS.get(kind, kind)} ({len(found):,})", ", ".join(parts)])) + "."


def survey_findings(survey: Survey, *, add_up: bool = True) -> list[str]:
    """A headline, and a line for each kind. Without ``add_up``, as images may overlap, nothing is summed."""
    areas = [part.area_m2 for part in survey.coverage if part.surveyed]
    if not (survey.distresses or (areas and survey.looked_for)):
        return ["Nothing could be assessed, which does not mean that there is no distress."]
    known = add_up and areas and None not in areas
    where = f" on the {_amount(sum(filter(None, areas)))} m² surveyed" if known else ""
    noun, count = "new distress" if survey.change_only else "distress", len(survey.distresses)
    if not count:
        return [f"No {noun} of the kinds looked for was found{where}."]
    kinds = defaultdict(list)
    for one in survey.distresses:
        kinds[one.kind].append(one)
    return [
        f"{counted(count, noun, noun + 'es')} {'was' if count == 1 else 'were'} found{where}.",
        *(_of_kind(kind, kinds[kind], add_up) for kind in sorted(kinds, key=lambda kind: -len(kinds[kind]))),
    ]


def survey_gaps(survey: Survey) -> list[str]:
    """The surface and the kinds of distress that the survey says nothing about."""
    gaps = ["Damage that the earlier survey already held does not show."] * survey.change_only
    if survey.looked_for:
        gaps.append(f"Any kind of distress other than these: {kinds_text(survey.looked_for)}.")
    missed: Counter[str] = Counter()
    seen = [part for part in survey.coverage if part.surveyed]
    measured = all(part.area_m2 for part in seen)
    for part in seen:
        for kind in set(survey.looked_for) - set(part.looked_for or survey.looked_for):
            missed[kind] += (part.area_m2 if measured else 1) or 0  # type: ignore[assignment]
    for kind in filter(missed.get, survey.looked_for):
        where = f"{_amount(missed[kind])} m²" if measured else "a part"
        gaps.append(f"{KINDS.get(kind, kind)} on {where} of the surveyed surface.")
    if unseen := [part.area_m2 for part in survey.coverage if not part.surveyed]:
        size = "Surface" if None in unseen else f"About {_amount(sum(filter(None, unseen)))} m²"
        gaps.append(f"{size} that the data reach, but that could not be surveyed.")
    return [*gaps, "Any surface outside the survey."]
