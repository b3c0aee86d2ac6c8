"""review.gpkg: a user's decisions. It is made once, and then changes only by whole SQLite transactions."""

from __future__ import annotations

import datetime
import hashlib
import json
import re
import sqlite3
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from infra_gis.errors import InputError
from infra_gis.io import pci_words as words
from infra_gis.io.geopackage import OPTIONAL_Z, as_multi, write_contents
from infra_gis.io.geopackage_edits import Feature, connected, features
from infra_gis.io.geopackage_reader import read_shapes, stated_layer
from infra_gis.io.geopackage_schema import Layer
from infra_gis.io.review_schema import IDENTIFYING, REVIEW_FIELDS, REVIEW_LAYERS
from infra_gis.io.survey_placing import Move, file_frame
from infra_gis.io.survey_tables import columns
from infra_gis.model.frame import Frame
from infra_gis.model.review import ACTIONS, EDIT, EDITABLE, Decision, Target
from infra_gis.model.survey import KINDS, Distress

REVIEW = "review.gpkg"

_CARRIED = (
    "CREATE TABLE IF NOT EXISTS carried (edition TEXT, origin TEXT, digest TEXT, layer TEXT, feature INT)"
)
"""Which edit of which edition of distress.gpkg each feature came from, so that none comes twice."""

_ACTIONS = {action + ending: action for action in ACTIONS for ending in ("", "ed")}


def create_review(path: Path, crs: CRS | None) -> None:
    """Write the empty layers, unless the file exists."""

    def with_heights(database: sqlite3.Connection) -> None:
        database.execute("UPDATE gpkg_geometry_columns SET z = ?", (OPTIONAL_Z,))

    if not path.exists():
        empty = np.empty(0, dtype=object), columns(REVIEW_FIELDS, {})
        write_contents(path, dict.fromkeys(REVIEW_LAYERS, empty), file_frame(crs), with_heights)


class ReviewFile:
    """The file within one transaction. A layer with no CRS is in ``fallback``, that of the project's map."""

    def __init__(self, path: Path, database: sqlite3.Connection, fallback: Frame) -> None:
        self.path, self.database, self.fallback = path, database, fallback

    def _layer(self, layer: Layer) -> tuple[str, Frame]:
        try:
            column, name, wkt = stated_layer(self.path, self.database, layer)
        except InputError:
            raise InputError(f"{self.path}: has no layer {layer.name}; restore it, or move it away") from None
        return column, self.fallback if name.startswith("Undefined") else file_frame(CRS.from_wkt(wkt))

    def decisions(self) -> list[Decision]:
        found, names = [], ", ".join(field.name for field in REVIEW_FIELDS)
        for layer in REVIEW_LAYERS:
            column, frame = self._layer(layer)
            rows = f"SELECT rowid, {column}, {names} FROM {layer.name} ORDER BY rowid"
            found += [
                _decision(layer, frame, one)
                for one in features(self.path, self.database, layer, Frame(), rows)
            ]
        return found

    def carry(self, edition: str, rows: Mapping[str, Feature], frame: Frame) -> int:
        """Make the features that came from an edition those of ``rows``, by origin. Returns how many changed.

        A feature that the user has since changed or deleted here stays so, unless its edit changed again.
        """
        database, changed = self.database, 0
        known = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'carried'").fetchone()
        query = "SELECT origin, digest, layer, feature FROM carried WHERE edition = ?"
        done = {origin: rest for origin, *rest in database.execute(query, (edition,))} if known else {}
        for origin in sorted({*rows, *done}):
            row, (digest, name, number) = rows.get(origin), done.get(origin, (None, None, None))
            if digest == (row and _digest(row)):
                continue
            changed += 1
            database.execute(_CARRIED)
            if name in (layer.name for layer in REVIEW_LAYERS):
                database.execute(f"DELETE FROM {name} WHERE rowid = ?", (number,))
                database.execute("DELETE FROM carried WHERE edition = ? AND origin = ?", (edition, origin))
            if row:
                entry = edition, origin, _digest(row), *self._insert(row, frame)
                database.execute("INSERT INTO carried VALUES (?, ?, ?, ?, ?)", entry)
        return changed

    def _insert(self, row: Feature, source: Frame) -> tuple[str, int | None]:
        layer = REVIEW_LAYERS[shapely.get_dimensions(row["geometry"])]
        column, frame = self._layer(layer)
        if (move := Move.between(source, frame)) is None:
            raise InputError(
                f"{self.path}: its CRS does not fit the edits in distress.gpkg; save it in their CRS"
            )
        values = {field.name: row.get(field.name) for field in REVIEW_FIELDS}
        values["decided_at"] = datetime.datetime.now().isoformat(" ", "seconds")
        values["original"] = None if row["original"] is None else _wkt(move(row["original"]), frame)
        query = "SELECT srs_id FROM gpkg_geometry_columns WHERE table_name = ?"
        (srs,) = self.database.execute(query, (layer.name,)).fetchone()
        (shape,) = as_multi(np.array([shapely.force_3d(_in_file(move(row["geometry"]), frame))]))
        blob = shape and b"GP\0\1" + struct.pack("<i", srs) + shapely.to_wkb(shape, flavor="iso")
        insert = f"INSERT INTO {layer.name} ({column}, {', '.join(values)}) VALUES (?{', ?' * len(values)})"
        number = self.database.execute(insert, (blob, *values.values())).lastrowid
        extent = "UPDATE gpkg_contents SET min_x = NULL, min_y = NULL, max_x = NULL, max_y = NULL"
        self.database.execute(f"{extent} WHERE table_name = ?", (layer.name,))
        return layer.name, number

    def pin(self, decision: Decision) -> None:
        """Store a decision's asset, date and target."""
        stored = None
        if target := decision.target:
            written = target.mapped(lambda shape: _wkt(shape, decision.frame))
            stored = json.dumps(written._asdict() | {"for": _pointing(decision)})
        update = f"UPDATE {decision.layer} SET asset = ?, surveyed_on = ?, target = ? WHERE rowid = ?"
        self.database.execute(update, (decision.asset, str(decision.date), stored, decision.number))


@contextmanager
def reviewing(path: Path, fallback: Frame) -> Iterator[ReviewFile]:
    """The file as it is at one moment. All that the block changes is kept, or none of it."""
    with connected(path) as database:
        # The triggers of a spatial index call these.
        database.create_function("ST_IsEmpty", 1, lambda blob: bool(_shape(path, blob).is_empty))
        for axis, name in enumerate(("ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY")):
            database.create_function(name, 1, lambda blob, axis=axis: _shape(path, blob).bounds[axis])
        database.execute("BEGIN")
        yield ReviewFile(path, database, fallback)
        database.execute("COMMIT")


def _shape(path: Path, blob: bytes | None) -> shapely.Geometry:
    return read_shapes(path, REVIEW_LAYERS[0], [blob], Frame())[0]


def _in_file(shape: shapely.Geometry, frame: Frame) -> shapely.Geometry:
    return shapely.transform(shape, lambda points: np.nan_to_num(frame.to_source(points)), include_z=None)


def _wkt(shape: shapely.Geometry, frame: Frame) -> str:
    return str(shapely.to_wkt(_in_file(shape, frame), rounding_precision=-1))


def _from_file(shape: shapely.Geometry, frame: Frame) -> shapely.Geometry:
    """QGIS gives the height 0 to what is drawn on the map."""

    def convert(points: np.ndarray) -> np.ndarray:
        points[:, 2:][points[:, 2:] == 0] = np.nan
        return frame.from_source(points)

    one = shapely.get_geometry(shape, 0) if shapely.get_num_geometries(shape) == 1 else shape
    return shapely.transform(one, convert, include_z=None)


def _from_wkt(text: str, frame: Frame) -> shapely.Geometry:
    return _from_file(shapely.from_wkt(re.sub(r"(?i)(?<=[tgn])(zm?) *\(", r" \1 (", text, count=1)), frame)


def _digest(row: Mapping[str, Any]) -> str:
    values = [value.wkb if isinstance(value, shapely.Geometry) else value for value in row.values()]
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:20]


def _pointing(decision: Decision) -> str:
    """What a stored target holds for. A marker that was moved since points at another distress."""
    shape = decision.drawn.geometry
    marker = decision.copy_of is None and (decision.action != EDIT or shapely.get_dimensions(shape) == 0)
    return _digest(
        {"asset": decision.asset, "date": decision.date, "at": shapely.force_2d(shape) if marker else None}
    )


def _decision(layer: Layer, frame: Frame, row: Feature) -> Decision:
    key = _digest({**row, "layer": layer.name})
    row = {name: value.strip() or None if isinstance(value, str) else value for name, value in row.items()}
    drawn = Distress(
        geometry=_from_file(row["geometry"], frame), **{name: row[name] for name in (*EDITABLE, *IDENTIFYING)}
    )
    action, asset = _ACTIONS.get(str(row["action"]).lower(), ""), row["asset"] and str(row["asset"])
    decision = Decision(layer.name, row["fid"], key, action, asset, None, frame, drawn, row["id"])
    try:
        decision = replace(
            decision,
            date=_date(row["surveyed_on"]),
            drawn=_checked(drawn),
            original=row["original"] and _from_wkt(row["original"], frame),
            decided_at=row["decided_at"] and str(row["decided_at"]),
        )
        if not action:
            raise ValueError(f"set its action to {', '.join(ACTIONS)}")
        stored = json.loads(row["target"] or "{}")
        if stored.pop("for", None) == _pointing(decision):
            return replace(decision, target=Target(**stored).mapped(lambda text: _from_wkt(text, frame)))
    except (ValueError, shapely.errors.ShapelyError) as error:
        return replace(decision, fault=str(error))
    return decision


def _date(value: object) -> datetime.date | None:
    try:
        return None if value is None else datetime.date.fromisoformat(str(value)[:10].replace("/", "-"))
    except ValueError:
        raise ValueError(f"its date is {value}; write it as 2025-04-03") from None


def _checked(drawn: Distress) -> Distress:
    kind = str(drawn.kind or "").lower().replace(" ", "_")
    if kind and kind not in KINDS:
        raise ValueError(f"its kind {drawn.kind!r} is not known; choose one from the list")
    for name in (
        field.name for field in REVIEW_FIELDS if field.type != "TEXT" and hasattr(drawn, field.name)
    ):
        if (value := getattr(drawn, name)) is not None and not (
            isinstance(value, int | float) and value >= 0
        ):
            raise ValueError(f"its {name} is {value}; give a number that is not negative")
    return replace(drawn, kind=kind, severity=words.read_severity(str(drawn.severity or "")) or None)


def moved(decision: Decision, frame: Frame) -> Decision:
    """The decision in another frame, or with empty shapes where no way leads there.

    One that was made on a map with no CRS keeps its coordinates when the survey is given one.
    """
    move = Move.between(replace(decision.frame, crs=decision.frame.crs or frame.for_maps().crs), frame)

    def place(shape: shapely.Geometry) -> shapely.Geometry:
        there: shapely.Geometry = move(shape) if move else shapely.Point()
        return shapely.Point() if np.isinf(shapely.bounds(there)).any() else there

    target, original = decision.target, decision.original
    return replace(
        decision,
        frame=frame,
        drawn=replace(decision.drawn, geometry=place(decision.drawn.geometry)),
        original=None if original is None else place(original),
        target=target and target.mapped(place),
    )
