"""A change survey in words, for the summary and the report."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from infra_gis.change.analysis import KINDS
from infra_gis.change.sides import GUESSED, UNKNOWN
from infra_gis.errors import InputError
from infra_gis.io.scan_crs import NO_UNIT
from infra_gis.jobs.epochs import Epochs
from infra_gis.jobs.survey import count_kinds
from infra_gis.model.survey import Survey

UNLIKELY_M = 4.0
"""Metres. A scan that shows no change smaller than this is likely in millimetres or centimetres."""

LIMITS = {
    "depth_m": lambda metres: f"a spall or bulge {metres * 1e3:.0f} mm deep and {{across}} across",
    "rotation_deg": lambda degrees: f"a hinge of {degrees:.2f}° and 2 m long",
    "crack_m": lambda metres: f"a crack about {metres * 1e3:.0f} mm wide",
    "darkening": lambda share: f"a damp patch {share:.0%} darker",
}


def _length(metres: float) -> str:
    return f"{metres * 1e3:.1f} mm" if abs(metres) < 1 else f"{metres:,.3f} m"


def _movement(motion: Mapping[str, Any]) -> str:
    shift = ", ".join(
        f"{axis} {_length(metres)}" for axis, metres in zip("xyz", motion["shift_m"], strict=True)
    )
    return f"{shift}, and a turn of {motion['turn_deg']:.3f}°; at most {_length(motion['greatest_m'])}"


def describe_change(survey: Survey) -> dict[str, str]:
    facts: Mapping[str, Any] = survey.facts
    lines = {"New distress": count_kinds(survey)}
    if survey.method == "paper":
        return lines | {"Method": f"the paper's, with {facts['feature']} above {facts['threshold']}"}
    areas = {part.surveyed: part.area_m2 for part in survey.coverage}
    lines["Surveyed"] = f"{areas[True]:,.1f} m²; about {areas.get(False, 0):,.1f} m² could not be compared"
    limits = facts["limits"]
    smallest = "; ".join(words(limits[name]) for name, words in LIMITS.items() if name in limits)
    lines["Smallest change that would show"] = smallest.format(across=f"{limits['across_m']:.2f} m")
    share = f" ({facts['stable_share']:.0%} of it)" if facts["stable_share"] < 1 else ""
    lines["Registered to"] = facts["stable_part"] + share
    lines["Movement removed"] = _movement(facts["registration"]["removed"])
    for number, part in enumerate(facts["moved_parts"], 1):
        place = ", ".join(f"{value:.{6 if survey.frame.curved else 1}f}" for value in part["centre"])
        lines[f"Moved part {number}"] = (
            f"{part['share']:.0%} of the surface, about {place}: {_movement(part)}"
        )
    return lines


def check_unit(survey: Survey, epochs: Epochs) -> None:
    """Refuse finds that are too large for any damage, where metres were only assumed."""
    limits: Any = survey.facts["limits"]
    assumed = any(NO_UNIT in note for note in epochs.after.notes)
    if assumed and survey.distresses and limits["across_m"] > UNLIKELY_M:
        raise InputError(
            f"{epochs.after.name}: in metres, only changes over {limits['across_m']:.0f} m wide would show; "
            "give --unit, such as mm, or m if that is right"
        )


def limits_of_change(survey: Survey, epochs: Epochs) -> list[str]:
    notes = ["Only change is shown: damage that both scans hold is not reported."]
    dates = epochs.before.surveyed_on, survey.surveyed_on
    if dates[0] and dates[1] and dates[0] > dates[1]:
        notes.append(f"The scan given as earlier is dated {dates[0]}, after the other's {dates[1]}.")
    if survey.method == "paper":
        return [
            *notes,
            "The paper's method scales scores by the highest, so it flags even an unchanged surface.",
        ]
    limits: Any = survey.facts["limits"]
    if "darkening" not in limits:
        notes.append("Damp was not looked for, since both scans need intensity for that.")
    if faint := [
        kind for kind, (name, _) in KINDS.items() if kind not in survey.looked_for and name in limits
    ]:
        notes.append(f"The scans are too sparse or noisy to rule out these: {', '.join(faint)}.")
    if survey.facts["moved_parts"] and "support" in str(survey.facts["stable_part"]):
        notes.append(
            "Parts moved against each other, and scans cannot prove which stood still; --stable names it."
        )
    free: Any = survey.facts["undetermined"]
    if free:
        ways = " or ".join(str(tuple(value + 0.0 for value in way)) for way in free)
        notes.append(
            f"Neither shape nor texture shows a slide along {ways}, so none was measured or removed."
        )
    side, kinds = survey.facts["side"], {each.kind for each in survey.distresses}
    if "anomaly" in kinds:
        notes.append(
            "An anomaly is a spall or a bulge where nothing shows which side is air; --scanner sets it."
        )
    elif side in (GUESSED, UNKNOWN) and kinds - {"wet_spot"}:
        notes.append(
            f"Which side faces the air, and so what is a spall or a bulge, follows from {side}; "
            "--scanner sets it."
        )
    return notes
