"""The fields of sections.json. ``python -m infra_gis.io.sections_schema`` prints their JSON Schema."""

from __future__ import annotations

import json
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

SCHEMA_VERSION = 1

Pair = Annotated[list[float], Field(min_length=2, max_length=2)]
Rings = Annotated[list[Annotated[list[Pair], Field(min_length=4)]], Field(min_length=1)]
Positive = Annotated[float, Field(gt=0)]


class Record(BaseModel):
    # A misspelt field, or true for a length, is an edit that would otherwise go unnoticed.
    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class PolygonRecord(Record):
    """A GeoJSON polygon: the outer ring, then the voids."""

    type: Literal["Polygon"]
    coordinates: Rings


class MultiPolygonRecord(Record):
    """A GeoJSON multipolygon."""

    type: Literal["MultiPolygon"]
    coordinates: Annotated[list[Rings], Field(min_length=1)]


Outline = Annotated[PolygonRecord | MultiPolygonRecord, Field(discriminator="type")]


class ScaleRecord(Record):
    """The ground size of one pixel of the view, and where that figure came from."""

    metres_per_pixel: Positive | None = None
    source: str | None = None
    vertical_metres_per_pixel: Positive | None = None
    """Where the view has another scale up the section than across it. Read-only."""
    unit: str | None = None
    """Of the printed numbers that state none. Read-only."""


class ProvenanceRecord(Record):
    """Where a parameter's value came from."""

    source: Literal["printed", "measured", "edited"]
    uncertainty: Annotated[float, Field(ge=0)] | None = None
    """The standard error, in the parameter's unit."""


class DimensionRecord(Record):
    """A printed length that was tied to its dimension line."""

    text: str
    metres: float
    ends: Annotated[list[float], Field(min_length=4, max_length=4)]
    """x0, y0, x1, y1 of the line, in pixels from the top left corner of the page."""
    role: Literal["governs", "scale", "conflict"]


class ShapeRecord(Record):
    """A shape as the program wrote it, against which edits are told apart. Not for editing."""

    template: str
    parameters: dict[str, float]
    outline: Outline


class DrawnRecord(ShapeRecord):
    """The shape as it was fitted, in pixels. Not for editing."""

    scaled_by: Positive | None = None
    """The metres per pixel with which the section's lengths were written."""


class SectionRecord(Record):
    """A load-bearing cross-section. Lengths are metres, and null without a scale."""

    source: str | None = None
    """The drawing's file name."""
    page: Annotated[int, Field(ge=1)] | None = None
    """Counted from 1."""
    box: Annotated[list[float], Field(min_length=4, max_length=4)] | None = None
    """x0, y0, x1, y1 as fractions of the page as a viewer shows it, origin top left."""
    rotation: float = 0.0
    """Degrees anticlockwise by which the page must be turned for the section to stand upright."""
    title: str | None = None
    """The view's title, as printed."""
    template: str
    """A template's name, or 'traced' for a free outline."""
    parameters: dict[str, float | None] = {}
    """The template's lengths, counts and slopes in percent. These are what a user edits."""
    provenance: dict[str, ProvenanceRecord] = {}
    """For each parameter, whether it was printed or measured. Read-only."""
    width: float | None = None
    depth: float | None = None
    """The greatest depth through the member, whatever the crossfall."""
    area: float | None = None
    webs: int | None = None
    """The number of webs; null for a traced outline."""
    scale: ScaleRecord | None = None
    status: Literal["ok", "review"] | None = None
    """A section under review is built only with --accept-review. When absent, it follows the reasons."""
    reasons: list[str] = []
    method: str | None = None
    edited: list[str] = []
    """What a user had changed before this file was written."""
    paper_parameters: dict[str, float | None] | None = None
    """P1 to P8 of a single slab, T or tapered T. Read-only."""
    origin: Pair | None = None
    """The top centre of the deck, in pixels from the top left corner of the page."""
    outline: Outline | None = None
    """y up from the top centre of the deck. Editable where the template is 'traced'."""
    dimensions: list[DimensionRecord] = []
    """Read-only."""
    in_pixels: DrawnRecord | None = None
    as_written: ShapeRecord | None = None
    """Present only where the shape in metres is more than the drawn shape, scaled."""


class SectionsFile(Record):
    """Cross-sections found in drawings."""

    schema_version: Literal[1] = 1
    sections: list[SectionRecord]


def json_schema() -> str:
    """The text of schemas/sections.schema.json."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | SectionsFile.model_json_schema(), indent=2)


if __name__ == "__main__":
    print(json_schema())
