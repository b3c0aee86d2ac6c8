"""Small projects with hand-made surveys, and a user who edits their files."""

import datetime
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely
from road_surveys import FRAME

from infra_gis.io.geopackage import as_multi, write_survey
from infra_gis.jobs.project_findings import Visit, open_review, publish_findings, settle, write_findings
from infra_gis.model.survey import Coverage, Distress, Survey

EARLIER, LATER = datetime.date(2024, 5, 1), datetime.date(2025, 5, 1)
DECK = shapely.box(-5, -5, 25, 15)
LAYERS = ("points", "lines", "areas")


def crack(*points, width=0.002, **values):
    line = shapely.LineString(points)
    return Distress("crack", line, length_m=line.length, width_m=width, width_error_m=0.0002, **values)


def spall(x, y, side=0.5, **values):
    return Distress("spalling", shapely.box(x, y, x + side, y + side), area_m2=side**2, **values)


def shifted(distresses, *offset):
    return [replace(one, geometry=shapely.affinity.translate(one.geometry, *offset)) for one in distresses]


def deck(distresses, *, seen=DECK, pixel=0.001, frame=FRAME, kinds=("crack", "spalling"), **more):
    facts = {"pixel_size_m": pixel} | more.pop("facts", {})
    return Survey(frame, "default", distresses, [Coverage(seen)], kinds, facts=facts, **more)


class Project:
    """What `run` does with its jobs' surveys."""

    def __init__(self, folder, crs=FRAME.crs):
        self.folder, self.crs, self.visits = Path(folder, "out"), crs, {}
        self.map, self.review = self.folder / "distress.gpkg", self.folder / "review.gpkg"
        self.folder.mkdir(exist_ok=True)

    def survey(self, survey, asset="A", date=LATER, kind="imagery", error=None):
        path = self.folder.parent / f"{asset}-{date}-{kind}.gpkg"
        write_survey(path, survey)
        return self.visit(path, asset, date, kind, error)

    def visit(self, path, asset="A", date=LATER, kind="road", error=None):
        self.visits.setdefault(asset, {})[path] = Visit(date, kind, path, error)
        return self

    def run(self, before_publishing=lambda: None):
        review = open_review(self.folder, self.crs)
        self.findings = {name: settle(name, list(own.values()), review) for name, own in self.visits.items()}
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            written = write_findings(Path(name), self.crs, list(self.findings.values()), {})
            before_publishing()
            late = publish_findings(Path(name, "distress.gpkg"), self.folder)
            for file in Path(name).iterdir():
                file.replace(self.folder / file.name)
        own = [note for one in self.findings.values() for note in one.notes]
        self.notes = [*review.remarks(self.visits), *own, *written.notes, *late]
        return self

    def rows(self, layers=None, path=None):
        """The distresses on the map, by ID, or the features of other layers."""
        found = []
        for layer in layers or [f"distress_{name}" for name in LAYERS]:
            meta, _, wkb, values = pyogrio.raw.read(path or self.map, layer=layer)
            shapes = [None] * len(values[0]) if wkb is None else shapely.from_wkb(wkb)
            for shape, *row in zip(shapes, *(column.tolist() for column in values), strict=True):
                own = {
                    name: None if value != value else value
                    for name, value in zip(meta["fields"], row, strict=True)
                }
                found.append(own | {"geom": shape})
        return sorted(found, key=lambda row: row.get("id") or 0)

    def column(self, name):
        return [row[name] for row in self.rows()]

    def decisions(self):
        return self.rows([f"review_{name}" for name in LAYERS], self.review)

    def draw(self, action, shape, **values):
        """A new feature of review.gpkg, in the survey's metres."""
        self._insert(on_map(shape), values | {"action": action})

    def paste(self, action, number, shape=None, **values):
        """As QGIS does: fields by name, and the shape at that moment as ``original``."""
        (row,) = (row for row in self.rows() if row["id"] == number)
        names = pyogrio.read_info(self.review, layer="review_lines")["fields"]
        copied = {name: row[name] for name in names if name in row} | {"surveyed_on": str(row["surveyed_on"])}
        copied["original"] = row["geom"] and row["geom"].wkt
        self._insert(row["geom"] if shape is None else on_map(shape), copied | values | {"action": action})

    def _insert(self, shape, values):
        layer = LAYERS[shapely.get_dimensions(shape)] if shape else "points"
        values = values | {"geom": shape and blob(shapely.force_3d(shape))}
        marks = ", ".join("?" * len(values))
        sql(
            self.review,
            f"INSERT INTO review_{layer} ({', '.join(values)}) VALUES ({marks})",
            *values.values(),
        )


def on_map(shape, frame=FRAME):
    return shapely.transform(shape, frame.to_source, include_z=None)


def blob(shape):
    return (
        b"GP\0\1"
        + (26915).to_bytes(4, "little")
        + shapely.to_wkb(as_multi(np.array([shape]))[0], flavor="iso")
    )


def connect(path):
    """With the functions that the triggers of a spatial index call."""
    database = sqlite3.connect(path, isolation_level=None)

    def shape(data):
        return shapely.from_wkb(data[40 if data[3] & 14 == 2 else 56 if data[3] & 14 else 8 :])

    database.create_function("ST_IsEmpty", 1, lambda data: data is None or shape(data).is_empty)
    for axis, name in enumerate(("ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY")):
        database.create_function(name, 1, lambda data, axis=axis: shape(data).bounds[axis])
    return database


def sql(path, statement, *values):
    with closing(connect(path)) as database:
        return database.execute(statement, values).fetchall()
