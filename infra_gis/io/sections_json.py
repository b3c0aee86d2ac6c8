"""Write sections.json, and read it back with a user's edits."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import shapely
from pydantic import ValidationError

from infra_gis.errors import InputError
from infra_gis.geometry.templates import count_webs, scale_shape
from infra_gis.geometry.templates.parameters import is_length, kind_of
from infra_gis.io.files import read_json
from infra_gis.io.sections_edits import derived_fields, section_from
from infra_gis.io.sections_schema import SCHEMA_VERSION, SectionsFile
from infra_gis.model.section import Scale, Section, Shape

DECIMALS = 6
"""A micrometre: finer than any drawing, and short enough to read."""

_NUMBER_LIST = re.compile(r"\[\n([-+.,\de\s]+)\]")
_PROVENANCE = re.compile(r'\{\s+("source": "\w+",)\s+("uncertainty": \S+)\s+\}')


def _outline(shape: Shape) -> dict[str, Any]:
    rounded = shapely.transform(shapely.orient_polygons(shape.outline), lambda xy: xy.round(DECIMALS) + 0.0)
    return json.loads(shapely.to_geojson(rounded))


def _numbers(values: Mapping[str, float]) -> dict[str, float]:
    return {name: int(value) if kind_of(name) == "count" else float(value) for name, value in values.items()}


def _shape_record(shape: Shape) -> dict[str, Any]:
    return {"template": shape.template, "parameters": _numbers(shape.parameters), "outline": _outline(shape)}


def section_record(section: Section) -> dict[str, Any]:
    """One section as sections.json holds it."""
    shape, drawn, scale = section.shape, section.drawn, section.scale
    pixel_size = scale.metres_per_pixel if scale else None
    unscaled = {
        name: None if is_length(name) else value for name, value in _numbers(drawn.parameters).items()
    }
    derived = derived_fields(shape, section.origin, pixel_size)
    extra = {"vertical_metres_per_pixel": scale.vertical, "unit": scale.unit} if scale else {}
    read = {name: value for name, value in extra.items() if value is not None}
    record = {
        "source": section.source,
        "page": section.page,
        "box": [round(float(side), DECIMALS) for side in section.box],
        "rotation": round(float(section.rotation), DECIMALS),
        "title": section.title,
        "template": (shape or drawn).template,
        "parameters": _numbers(shape.parameters) if shape else unscaled,
        "provenance": {name: asdict(one) for name, one in section.provenance.items()},
        **{name: round(derived[name], DECIMALS) if shape else None for name in ("width", "depth", "area")},
        "webs": count_webs(shape or drawn),
        "scale": {"metres_per_pixel": pixel_size, "source": scale.source if scale else None} | read,
        "status": section.status,
        "reasons": list(section.reasons),
        "method": section.method,
        "edited": list(section.edited),
        "paper_parameters": derived["paper_parameters"],
        "origin": [round(float(value), DECIMALS) for value in section.origin],
        "outline": _outline(shape) if shape else None,
        "dimensions": [asdict(one) | {"ends": list(one.ends)} for one in section.dimensions],
    }
    if drawn is not shape:  # a hand-written section was never in pixels
        record["in_pixels"] = _shape_record(drawn) | {"scaled_by": pixel_size}
        if shape and (pixel_size is None or shape != scale_shape(drawn, pixel_size)):
            record["as_written"] = _shape_record(shape)
    return record


def write_sections_json(path: str | os.PathLike[str], sections: Sequence[Section]) -> None:
    """Write sections as UTF-8 JSON, laid out for editing by hand."""
    content = {"schema_version": SCHEMA_VERSION, "sections": [section_record(one) for one in sections]}
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    compact = _NUMBER_LIST.sub(lambda match: f"[{' '.join(match[1].split())}]", text)
    Path(path).write_text(
        _PROVENANCE.sub(r"{\1 \2}", compact) + "\n", encoding="utf-8", errors="backslashreplace"
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{name} is given twice")
    return dict(pairs)


def _load(path: Path) -> SectionsFile:
    content = read_json(path, object_pairs_hook=_without_repeats)
    if not isinstance(content, dict) or "sections" not in content:
        raise InputError(f"{path}: has no list of sections; give a file that `infra-gis sections` wrote")
    version = content.get("schema_version")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise InputError(
            f"{path}: its schema_version {version} is newer than this release reads; upgrade infra-gis"
        )
    try:
        return SectionsFile.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        place = re.sub(r"^sections\.(\d+)\.?", lambda match: f"section {int(match[1]) + 1}: ", place)
        if fault["type"] == "extra_forbidden":
            cause = "is not a field; correct its name, move it into parameters or remove it"
        else:
            cause = f"is wrong ({fault['msg']}); correct it"
        raise InputError(f"{path}: {place} {cause}") from error


def read_sections_json(path: str | os.PathLike[str], *, scale: Scale | None = None) -> list[Section]:
    """Read sections, rebuilding each outline from its parameters.

    Parameters
    ----------
    scale
        Replaces the file's scale. Lengths that the user edited stay as they are.

    Raises
    ------
    InputError
        The file is malformed, its parameters give no real section, or an edit would have no effect.
    """
    path, sections = Path(path), []
    for number, record in enumerate(_load(path).sections, 1):
        try:
            sections.append(section_from(record, path.name, scale))
        except InputError as error:
            raise type(error)(f"{path}: section {number}: {error}") from error
    return sections
