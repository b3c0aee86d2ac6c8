"""The layers and fields of review.gpkg. Fields are named as in distress.gpkg, so that pasting fills them."""

from __future__ import annotations

from dataclasses import replace

from infra_gis.io.geopackage_schema import DISTRESS_FIELDS, DISTRESS_LAYERS, Field, Layer
from infra_gis.model.review import EDITABLE

KEY = "decision"
"""Under the usual name, fid, a pasted feature would bring its own number along and clash with another."""

IDENTIFYING = ("source", "placed", "length_px", "area_px")
"""What tells distresses apart that have no place of their own."""

COPIED = ("asset", "surveyed_on", *EDITABLE, "id", *IDENTIFYING)

_SHARED = {field.name: field for field in DISTRESS_FIELDS}
_SHARED["id"] = replace(_SHARED["id"], description="The ID that the distress had when it was pasted")

REVIEW_FIELDS = (
    Field("action", "TEXT", "Action", "accept, reject, edit or add"),
    *(_SHARED[name] for name in COPIED),
    Field("decided_at", "TEXT", "Decided at", "The local time of the last change; the later decision holds"),
    Field("original", "TEXT", "Original shape", "Its shape when it was pasted or drawn, as WKT"),
    Field("target", "TEXT", "Target", "The distress that it is about, as JSON; a run fills it in"),
)

REVIEW_LAYERS = tuple(
    Layer(layer.name.replace("distress", "review"), layer.geometry, description, REVIEW_FIELDS, KEY)
    for layer, description in zip(
        DISTRESS_LAYERS,
        ("Decisions dropped on a distress, and points", "Decisions on lines", "Decisions on areas"),
        strict=True,
    )
)
"""In the order of their geometry's dimension."""

HIDDEN = (KEY, "id", *IDENTIFYING, "decided_at", "original", "target")
"""Left out of the form."""

DEFAULTS = {
    "decided_at": ("format_date(now(), 'yyyy-MM-dd hh:mm:ss')", True),
    "original": ("geom_to_wkt($geometry, 12)", False),
}
"""QGIS's expressions for a new feature, and whether they apply again when it changes."""
