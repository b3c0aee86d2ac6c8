"""Where a road survey's sections and sample units come from: an inventory, polygons or the survey itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import cast

import numpy as np
import shapely

from infra_gis.condition import units as cutting
from infra_gis.condition.quantities import in_plan, seen_surface
from infra_gis.condition.sideways import onto_surface
from infra_gis.errors import InputError, UsageError
from infra_gis.io import crs as systems
from infra_gis.io import pci_words as words
from infra_gis.io import street_fields as fields
from infra_gis.io.streets import LINES, POLYGONS, Features, read_features
from infra_gis.jobs.output import PathLike
from infra_gis.jobs.units import parse_length
from infra_gis.model.distress_types import ASPHALT
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.road import Network, SampleUnit
from infra_gis.model.survey import Survey

Move = Callable[[shapely.Geometry], shapely.Geometry]


@dataclass(frozen=True)
class _Inventory:
    features: Features
    sections: list[str]
    samples: list[str]
    widths: list[float | None]
    surfaces: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Streets:
    """The user's centre lines or sample units. With neither, both are traced from the surface seen.

    Attributes
    ----------
    layer, id_field, sample_field, width_field
        Where the file holds them. Each is found by its usual names if it is not given.
    width, width_unit
        The width of lines that state none, and ``m`` or ``ft`` for the numbers in the width field.
    surface
        ``asphalt``, ``concrete`` or ``gravel``.
    """

    centerline: PathLike | None = None
    sample_units: PathLike | None = None
    layer: str | None = None
    id_field: str | None = None
    sample_field: str | None = None
    width_field: str | None = None
    width: str | float | None = None
    width_unit: str | None = None
    surface: str | None = None

    @cached_property
    def _surface(self) -> str | None:
        try:
            return words.read_surface(self.surface or "") or None
        except ValueError:
            raise UsageError(f"--surface {self.surface}: give asphalt, concrete or gravel") from None

    @cached_property
    def _inventory(self) -> _Inventory | None:
        if self.centerline and self.sample_units:
            raise UsageError("--centerline and --sample-units both say where the units lie; give one")
        path = self.centerline or self.sample_units
        needs = {"layer": path, "id_field": path, "sample_field": self.sample_units}
        for name, file in (
            needs | dict.fromkeys(("width", "width_field", "width_unit"), self.centerline)
        ).items():
            if getattr(self, name) is not None and not file:
                option = "--sample-units" if name == "sample_field" else "--centerline"
                raise UsageError(
                    f"--{name.replace('_', '-')} describes a file that is not given; add {option}"
                )
        if not path:
            return None
        features = read_features(Path(path), self.layer, LINES if self.centerline else POLYGONS)
        return self._lines(features) if self.centerline else self._polygons(features)

    def _lines(self, features: Features) -> _Inventory:
        unit = self.width_unit and words.UNIT_WORDS.get(words.squeeze(self.width_unit), "")
        if unit not in (None, "m", "ft"):
            raise UsageError(f"--width-unit {self.width_unit}: give m or ft")
        named = features.field(self.id_field, fields.ID_FIELDS, "--id-field")
        wide = features.field(self.width_field, fields.WIDTH_FIELDS, "--width-field")
        widths, unit = fields.read_widths(features, wide, unit)
        if self.width is not None:
            widths = [width or parse_length(self.width, "--width") for width in widths]
        note = f"Sections are named by {f'the field {named}' if named else 'their feature number'}"
        note += f", and widths are the field {wide} in {unit}." if wide else "."
        surfaces = fields.read_surfaces(features, self._surface)
        return _Inventory(features, _ids(features, named), [], widths, surfaces, [note])

    def _polygons(self, features: Features) -> _Inventory:
        sample = features.field(self.sample_field, fields.SAMPLE_FIELDS, "--sample-field")
        others = replace(
            features, values={name: cells for name, cells in features.values.items() if name != sample}
        )
        section = (features if self.id_field else others).field(self.id_field, fields.ID_FIELDS, "--id-field")
        note = f"Sample units are named by {f'the field {sample}' if sample else 'their feature number'}"
        note += f", and sections by the field {section}." if section else ", and all are in section 1."
        sections = _ids(features, section) if section else ["1"] * len(features.shapes)
        surfaces = fields.read_surfaces(features, self._surface)
        return _Inventory(features, sections, _ids(features, sample), [], surfaces, [note])


def _ids(features: Features, field: str | None) -> list[str]:
    cells = zip(features.column(field), features.numbers, strict=True)
    return [cell or f"feature-{number}" for cell, number in cells]


def check_streets(streets: Streets) -> None:
    """Refuse wrong options, and a file or a field that cannot be read, before the long work."""
    _ = streets._surface, streets._inventory


def lay_out(streets: Streets, survey: Survey, level: Move | None = None) -> Network:
    """The roads and sample units of the surface that a survey saw.

    ``level`` takes a shape from the survey's Frame to where the survey's own shapes are, if they were moved.
    """
    seen, inventory = seen_surface(survey.coverage), streets._inventory
    if not seen.area:  # too sparse for any distress, yet its units can be listed, and walked
        seen = shapely.union_all([in_plan(part.geometry) for part in survey.coverage])
    if not seen.area:
        return Network((), ())
    if inventory is None:
        roads, units = cutting.traced_units(
            seen, streets._surface or ASPHALT, partial(_on_grid, survey.frame)
        )
        note = (
            "The centre line and the sample units are traced from the surface seen. For exactly these units "
            "in a later survey, give this distress.gpkg as --sample-units."
        )
        return Network(roads, units, [note])
    shapes = inventory.features.in_frame(survey.frame)
    error, shift = cast(float, survey.facts.get("position_error_m") or 0), 0.0
    rows = _near(inventory, shapes if level is None else _moved(shapes, level), seen, error)
    if error and rows:
        widths = [inventory.widths[row] for row in rows] if streets.centerline else []
        moved, shift = onto_surface(list(rows.values()), widths, seen, error)
        rows = dict(zip(rows, moved, strict=True))
    network = (_along_lines if streets.centerline else _in_polygons)(inventory, rows, seen)
    if not network.units:
        given = inventory.features.crs and survey.frame.crs
        cause = (
            "check that it covers this road" if given else "the file or the survey has no CRS; give both one"
        )
        raise InputError(
            f"{inventory.features.path}: nothing in it lies on the surface that was seen; {cause}"
        )
    notes = [*inventory.notes, *network.notes]
    if shift >= 0.05:
        notes.append(
            f"The units were moved sideways by up to {shift:.1f} m onto the surface. Along the road, "
            f"their ends and the chainages may be {error:.0f} m out."
        )
    if any(unit.surface == words.UNKNOWN for unit in network.units):
        notes.append(
            "Some surface types in the file are not known here. If they are asphalt, add --surface asphalt."
        )
    return replace(network, notes=notes)


def _moved(shapes: np.ndarray, move: Move) -> np.ndarray:
    return np.array([shape and shapely.force_2d(move(shape)) for shape in shapes], dtype=object)


def _near(
    inventory: _Inventory, shapes: np.ndarray, seen: shapely.Geometry, error: float
) -> dict[int, shapely.Geometry]:
    """By row: the features of the sections near the surface, and of the sections that meet those."""
    tree, sections = shapely.STRtree(shapes), np.array(inventory.sections)
    reach = max([cutting.REACH_M, *filter(None, inventory.widths)])
    near = np.isin(sections, sections[tree.query(seen.convex_hull, "dwithin", reach + error)])
    near = np.isin(sections, sections[tree.query(shapes[near], "dwithin", reach)[1]])
    return {row: shapes[row] for row in np.flatnonzero(near & ~shapely.is_missing(shapes)).tolist()}


def _along_lines(inventory: _Inventory, rows: dict[int, shapely.Geometry], seen: shapely.Geometry) -> Network:
    lines = fields.join_roads(
        [inventory.sections[row] for row in rows],
        list(rows.values()),
        [inventory.widths[row] for row in rows],
        [inventory.surfaces[row] for row in rows],
    )
    roads, units = cutting.inventory_units(lines, seen)
    note = "Where a line has no width, its units are as wide as the surface seen. --width gives one."
    return Network(roads, units, [note] * any(road.width_m is None for road in roads))


def _in_polygons(inventory: _Inventory, rows: dict[int, shapely.Geometry], seen: shapely.Geometry) -> Network:
    features, units = inventory.features, dict[tuple[str, str], SampleUnit]()
    kinds = features.column(features.field(None, ("(sample|unit)type?",), ""))
    for row, shape in rows.items():
        key = inventory.sections[row], inventory.samples[row]
        if key in units:
            fault = f"feature {features.numbers[row]} repeats sample unit {key[1]} of section {key[0]}"
            raise InputError(
                f"{features.path}: {fault}; choose the fields with --id-field and --sample-field"
            )
        additional = words.squeeze(kinds[row]) in ("a", "additional")
        if (shape := in_plan(shape)).area:
            units[key] = SampleUnit(*key, shape, inventory.surfaces[row], additional)
    shapely.prepare(seen)
    touched = {unit.section_id for unit in units.values() if seen.intersects(unit.geometry)}
    kept = [unit for unit in units.values() if unit.section_id in touched]
    roads, _ = cutting.traced_units(seen, ASPHALT, np.asarray)
    note = "Chainage runs along a centre line that is traced from the surface seen."
    return Network(roads, cutting.with_chainage(kept, roads), [note])


def _on_grid(frame: Frame, xy: Floats) -> Floats:
    """Metres on the source's grid, or in the UTM zone where that grid is not true to the ground."""
    frame = frame.for_maps()
    source = frame.to_source(xy)
    if not (frame.curved and frame.crs):
        return source * (systems.unit_of(frame.crs) if frame.crs else frame.horizontal_unit)
    zone = systems.utm_zone(*systems.to_degrees(frame.crs, source[:1])[0])
    return systems.project(source, frame.crs, zone)
