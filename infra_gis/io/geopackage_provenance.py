"""The rows of the ``provenance`` table, from a Survey and back."""

from __future__ import annotations

import datetime
import json
from collections.abc import Mapping, Sequence
from typing import Any

from infra_gis.io.geopackage_schema import FRAME_KEYS, PROVENANCE
from infra_gis.io.survey_tables import describe, plain
from infra_gis.model.frame import Frame
from infra_gis.model.survey import Input, Survey

Row = tuple[str, str, Any, Any]
"""Topic, key, value and hash."""


def provenance_values(survey: Survey, rating: Mapping[str, object]) -> dict[str, Any]:
    """The table's values by field name."""
    frame = {key: getattr(survey.frame, key) for key in FRAME_KEYS}
    frame["crs"] = survey.frame.crs.to_wkt() if survey.frame.crs else None
    rows: list[Row] = [
        *(("survey", key, _readable(value), None) for key, value in describe(survey).items()),
        *(("input", file.role, file.name, file.sha256) for file in survey.inputs),
        *(("fact", key, _json(value), None) for key, value in survey.facts.items()),
        *(("frame", key, _json(value), None) for key, value in frame.items()),
        *(("rating", key, _json(value), None) for key, value in rating.items()),
    ]
    return dict(zip((field.name for field in PROVENANCE.fields), zip(*rows, strict=True), strict=True))


def _topic(rows: Sequence[Row], name: str) -> dict[str, Any]:
    """The values under one topic, by key."""
    return {key: value for row_topic, key, value, _ in rows if row_topic == name}


def bare_survey(rows: Sequence[Row]) -> Survey:
    """The survey that the rows describe, without its distresses and coverage."""
    about = _topic(rows, "survey")
    return Survey(
        frame=_frame(_topic(rows, "frame")),
        method=about["method"],
        distresses=(),
        coverage=(),
        looked_for=tuple((about["looked_for"] or "").replace(",", " ").split()),
        change_only={"true": True, "false": False}[about["change_only"]],
        surveyed_on=datetime.date.fromisoformat(about["surveyed_on"]) if about["surveyed_on"] else None,
        inputs=tuple(Input(*row[1:]) for row in rows if row[0] == "input"),
        facts={key: json.loads(value) for key, value in _topic(rows, "fact").items()},
    )


def _frame(stored: dict[str, str]) -> Frame:
    import pyproj

    values = {key: json.loads(stored[key]) for key in FRAME_KEYS}
    values["crs"] = pyproj.CRS.from_wkt(values["crs"]) if values["crs"] else None
    values["origin"] = tuple(values["origin"])
    return Frame(**values)


def _readable(value: object) -> object:
    if isinstance(value, list):
        return ", ".join(value)
    return _json(value) if isinstance(value, bool) else value


def _json(value: object) -> str:
    return json.dumps(plain(value), ensure_ascii=False)
