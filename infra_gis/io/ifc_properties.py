"""The property sets that say what a bridge was built from."""

from __future__ import annotations

from infra_gis.geometry.templates import describe
from infra_gis.geometry.templates.parameters import definition, kind_of
from infra_gis.io.ifc_entities import Property
from infra_gis.model.bridge import NOT_VERIFIED, Bridge, PlacedSection

_MEASURES = {
    "length": "IfcLengthMeasure",
    "offset": "IfcLengthMeasure",
    "percent": "IfcReal",
    "count": "IfcInteger",
}


def _parameters(bridge: Bridge, placed: PlacedSection) -> dict[str, Property]:
    properties: dict[str, Property] = {}
    for name, value in placed.shape.parameters.items():
        if name not in bridge.tables:  # its value in the section is not the one that was built
            kind, parameter = kind_of(name), definition(name)
            meaning = (
                f"{parameter.meaning if parameter else name}{', in percent' if kind == 'percent' else ''}"
            )
            properties[name] = _MEASURES[kind], int(value) if kind == "count" else float(value), meaning
    return properties


def _parameter_sources(bridge: Bridge, placed: PlacedSection) -> dict[str, Property]:
    section = placed.section
    printed = {
        name: "printed on the drawing" for name, one in section.provenance.items() if one.source == "printed"
    }
    unedited = "entered in sections.json" if section.drawn is section.shape else "measured on the drawing"
    sources = {
        name: "edited in sections.json" if name in section.edited else printed.get(name, unedited)
        for name in placed.shape.parameters or ["outline"]
    } | dict.fromkeys(bridge.tables, "given by station")
    return {name: ("IfcLabel", source) for name, source in sources.items()}


def _source(bridge: Bridge, placed: PlacedSection) -> dict[str, Property]:
    section, scale = placed.section, placed.section.scale
    return {
        "Drawing": ("IfcText", section.source),
        "Page": ("IfcInteger", section.page),
        "Box": ("IfcLabel", ",".join(f"{side:.4f}" for side in section.box)),
        "Template": ("IfcLabel", placed.shape.template),
        "Shape": ("IfcLabel", describe(placed.shape)),
        "Method": ("IfcLabel", section.method),
        "MetresPerPixel": ("IfcReal", scale.metres_per_pixel if scale else None),
        "ScaleSource": ("IfcText", scale.source if scale else None),
        "Status": ("IfcLabel", section.status),
        "ReviewReasons": ("IfcText", "; ".join(section.reasons) or None),
        "Edited": ("IfcText", ", ".join(section.edited) or None),
        "Station": ("IfcLabel", bridge.station(placed.distance) if len(bridge.sections) > 1 else None),
    }


def property_sets(bridge: Bridge) -> dict[str, dict[str, Property]]:
    """The sets that the bridge and each of its members carry. Sections after the first are numbered."""
    sets: dict[str, dict[str, Property]] = {
        "InfraGIS_Provenance": {
            "DerivedFromDrawing": ("IfcBoolean", True),
            "VerifiedAsBuilt": ("IfcBoolean", False),
            "Statement": ("IfcText", NOT_VERIFIED),
        },
        "InfraGIS_Layout": {
            "Alignment": ("IfcText", bridge.alignment.name),
            "SupportStations": (
                "IfcText",
                "; ".join(bridge.station(one.distance) for one in bridge.supports),
            ),
            "SkewDegrees": ("IfcText", "; ".join(f"{one.skew:g}" for one in bridge.supports)),
            "OffsetRight": ("IfcLengthMeasure", bridge.offset[0]),
            "OffsetUp": ("IfcLengthMeasure", bridge.offset[1]),
            "Mirrored": ("IfcBoolean", bridge.mirror),
        },
        "InfraGIS_Assumptions": {
            subject.title().replace(" ", ""): ("IfcText", text)
            for subject, text in bridge.assumptions.items()
        },
        "InfraGIS_ParametersByStation": {
            name: ("IfcText", bridge.table_text(name)) for name in bridge.tables
        },
    }
    for number, placed in enumerate(bridge.sections, 1):
        suffix = f"_{number}" if number > 1 else ""
        sets[f"InfraGIS_Source{suffix}"] = _source(bridge, placed)
        sets[f"InfraGIS_Parameters{suffix}"] = _parameters(bridge, placed)
        sets[f"InfraGIS_ParameterSources{suffix}"] = _parameter_sources(bridge, placed)
    return sets
