"""The layers and fields of distress.gpkg: the one description that writers, styles and the reader share."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict, dataclass, fields, replace

from infra_gis.model.frame import Frame
from infra_gis.model.survey import KINDS

FORMAT_VERSION = 1
"""Raised when a change would make an older reader misread a file. A new field or layer does not raise it."""

PROJECT_FORMAT_VERSION = 2
"""Of a project's file, which a reader of single surveys must not take for one survey."""

GEOPACKAGE_VERSION = "1.3"
"""The newest that QGIS 3.22 opens without a warning."""

FRAME_KEYS = tuple(field.name for field in fields(Frame))
"""What the provenance holds of the Frame, so that a survey reads back in the same metres."""

GEOMETRY_COLUMN = "geom"
SURVEYED, NOT_SURVEYED = "surveyed", "not_surveyed"
STATUSES = {SURVEYED: "Surveyed", NOT_SURVEYED: "Not surveyed"}


@dataclass(frozen=True)
class Field:
    """A column, with its GeoPackage type and the alias that a GIS shows for it."""

    name: str
    type: str
    alias: str
    description: str


@dataclass(frozen=True)
class Layer:
    """A table. ``geometry`` is None where it has no place on the map, and ``key`` numbers its rows."""

    name: str
    geometry: str | None
    description: str
    fields: tuple[Field, ...]
    key: str = "fid"

    def among(self, *layers: Layer) -> bool:
        """Whether it is one of these, in a survey's file or in a project's."""
        return self.name in (layer.name for layer in layers)


_AREA = Field("area_m2", "REAL", "Area (m²)", "Area on the surface, not in plan")
_SOURCE = Field("source", "TEXT", "Source", "The file that it was seen in")
_NOTE = Field("note", "TEXT", "Note", "What else a reader should know")
_ASSET = Field("asset", "TEXT", "Asset", "The bridge, tunnel or road")
_ELEMENT = Field("element", "TEXT", "Element", "The part of the asset")
_CONFIDENCE = Field("confidence", "REAL", "Confidence", "From 0 to 1")
_METHOD = Field("method", "TEXT", "Method", "The method of the survey")
_DATE = Field("surveyed_on", "DATE", "Surveyed on", "The date of the survey")
_PLACED = Field("placed", "TEXT", "Placed", "For what an image showed: surface, camera, image or nowhere")
_SECTION = Field("section_id", "TEXT", "Section", "The pavement section")
_PCI = Field("pci", "REAL", "PCI", "Pavement condition index, from 0 to 100")

DISTRESS_FIELDS = (
    Field("id", "INTEGER", "ID", "From 1, and unique across the three distress layers"),
    Field("kind", "TEXT", "Kind", "The kind of distress"),
    Field("pci_code", "INTEGER", "PCI code", "The distress code of the pavement condition index"),
    Field("severity", "TEXT", "Severity", "The severity, where the method rates it"),
    Field("length_m", "REAL", "Length (m)", "Length on the surface, not in plan"),
    Field("width_m", "REAL", "Width (m)", "Width on the surface"),
    Field("width_error_m", "REAL", "Width uncertainty (m)", "How far the width may be off"),
    _AREA,
    Field("depth_m", "REAL", "Depth (m)", "How far the surface departs from its surroundings"),
    Field("volume_m3", "REAL", "Volume (m³)", "The volume lost or gained"),
    Field("rotation_deg", "REAL", "Rotation (°)", "The turn between two sides; positive opens the seen face"),
    _CONFIDENCE,
    _ASSET,
    _ELEMENT,
    Field("station_m", "REAL", "Station (m)", "Distance along the alignment"),
    Field("offset_m", "REAL", "Offset (m)", "Distance from the alignment"),
    _SOURCE,
    _METHOD,
    _DATE,
    _NOTE,
    Field("width_is_bound", "INTEGER", "Width is an upper bound", "1 where it is narrower than a pixel"),
    Field("length_px", "REAL", "Length (px)", "Length in the pixels of its image"),
    Field("width_px", "REAL", "Width (px)", "Width in the pixels of its image"),
    Field("width_error_px", "REAL", "Width uncertainty (px)", "How far the width in pixels may be off"),
    Field("area_px", "REAL", "Area (px²)", "Area in the pixels of its image"),
    _PLACED,
    Field("review", "TEXT", "Review", "accepted, edited or added; null where nobody has judged it"),
    Field("trend", "TEXT", "Trend", "new, grown, unchanged or undetermined; gone at its last sighting"),
    Field("trend_note", "TEXT", "Reason for the trend", "What it was compared with, and what changed"),
    Field("condition_state", "INTEGER", "Condition state", "The proposed state of its element, from 1 to 3"),
)

OPTIONAL_FIELDS = frozenset({"review", "trend", "trend_note", "condition_state"})
"""A file of this format version may lack these."""

DISTRESS_LAYERS = (
    Layer("distress_points", "Point", "Distresses known only by their position", DISTRESS_FIELDS),
    Layer("distress_lines", "MultiLineString", "Distresses that run along a line", DISTRESS_FIELDS),
    Layer("distress_areas", "MultiPolygon", "Distresses that cover an area", DISTRESS_FIELDS),
)
"""In the order of their geometry's dimension."""

COVERAGE = Layer(
    "surveyed",
    "MultiPolygon",
    "Surface that was, and was not, surveyed",
    (
        Field("status", "TEXT", "Status", "surveyed, or not_surveyed where nothing is known of the surface"),
        Field(
            "looked_for", "TEXT", "Looked for", "The kinds that would have been found; null if not surveyed"
        ),
        *(_AREA, _SOURCE, _METHOD, _DATE, _NOTE, _PLACED),
    ),
)

PROVENANCE = Layer(
    "provenance",
    None,
    "What the survey was made from, how, and what it looked for",
    (
        Field("topic", "TEXT", "Topic", "survey, input, fact, frame, rating or project"),
        Field("key", "TEXT", "Key", "The name of the value; for an input, its role"),
        Field(
            "value",
            "TEXT",
            "Value",
            "Text; for an input, its name; for a fact, the frame or the rating, JSON",
        ),
        Field("sha256", "TEXT", "SHA-256", "The hash of an input's bytes"),
    ),
)

COMPONENTS = Layer(
    "components",
    "MultiPolygon",
    "Bearings, joints, drains and other parts that are not distress",
    (
        Field("kind", "TEXT", "Kind", "The kind of component"),
        *(_CONFIDENCE, _ASSET, _ELEMENT, _SOURCE, _NOTE, _PLACED),
    ),
)

_SURFACE = Field("surface", "TEXT", "Surface", "asphalt, concrete or gravel")
_VERDICT = (
    Field("rating", "TEXT", "Rating", "The class of the PCI, from Good to Failed"),
    Field("pci_basis", "TEXT", "PCI basis", "full, not rated, or upper bound where types were not assessed"),
    Field("assessed", "TEXT", "Types assessed", "The distress types in the PCI: their codes, all or none"),
    _NOTE,
)

SAMPLE_UNITS = Layer(
    "sample_units",
    "MultiPolygon",
    "Pavement sample units",
    (
        _SECTION,
        Field("sample_id", "TEXT", "Sample unit", "The sample unit in its section"),
        *(_AREA, _PCI, *_VERDICT, _SURFACE),
        Field("sample_type", "TEXT", "Sample type", "random, or additional where it is not typical"),
        Field("area_seen_m2", "REAL", "Area seen (m²)", "The surface that sensors saw in it"),
        Field("start_m", "REAL", "From (m)", "The chainage at which it starts"),
        Field("end_m", "REAL", "To (m)", "The chainage at which it ends"),
    ),
)

SECTIONS = Layer(
    "sections",
    "MultiPolygon",
    "Pavement sections",
    (
        *(_SECTION, _AREA, _PCI, *_VERDICT, _SURFACE),
        Field("units", "INTEGER", "Sample units", "The number of its sample units"),
        Field("units_rated", "INTEGER", "Units rated", "The number of those that have a PCI"),
    ),
)

PCI_LAYERS = (SAMPLE_UNITS, SECTIONS)
"""They are empty unless a road was rated, so that every file has the same layers."""

LAYERS = (*DISTRESS_LAYERS, COVERAGE, COMPONENTS, *PCI_LAYERS, PROVENANCE)

_OF_SURVEY = (
    _ASSET,
    _DATE,
    Field("survey", "INTEGER", "Survey", "The number of its survey in the provenance"),
    Field("surveys_ago", "INTEGER", "Surveys ago", "0 in the asset's latest survey of its kind"),
)
_ID_IN_SURVEY = Field("id_in_survey", "INTEGER", "ID in its survey", "Its ID in the report and in the IFC")


def _in_project(layer: Layer) -> Layer:
    more = (*_OF_SURVEY, *(_SECTION, _ID_IN_SURVEY) * (layer in DISTRESS_LAYERS))
    return replace(layer, fields=tuple(dict.fromkeys((*layer.fields, *more))))


ASSETS = Layer("assets", "MultiPolygon", "The assets and their elements in plan", (_ASSET, _ELEMENT))

PROJECT_LAYERS = {layer.name: layer for layer in (*map(_in_project, LAYERS), ASSETS)}
"""A project's file has the same layers, in which each row also names its asset and its survey."""


def contract(*, project: bool = False) -> str:
    """The text of schemas/distress.gpkg.json, or of schemas/project.gpkg.json."""
    described = {
        "format_version": PROJECT_FORMAT_VERSION if project else FORMAT_VERSION,
        "geopackage_version": GEOPACKAGE_VERSION,
        "geometry_column": GEOMETRY_COLUMN,
        "kinds": KINDS,
        "statuses": STATUSES,
        "frame_keys": FRAME_KEYS,
        "layers": [asdict(layer) for layer in (PROJECT_LAYERS.values() if project else LAYERS)],
    }
    return json.dumps(described, indent=2)


if __name__ == "__main__":
    print(contract(project="project" in sys.argv[1:]))
