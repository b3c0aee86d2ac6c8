"""A project's distress.gpkg as its user saw it, which is what a new decision is about."""

from __future__ import annotations

import datetime
import json
import sqlite3
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from infra_gis.errors import InputError
from infra_gis.io.geopackage_edits import as_written, features
from infra_gis.io.geopackage_provenance import bare_survey
from infra_gis.io.geopackage_reader import read_layer
from infra_gis.io.geopackage_schema import COVERAGE, DISTRESS_LAYERS, PROJECT_LAYERS, SURVEYED
from infra_gis.io.review_schema import IDENTIFYING
from infra_gis.io.scan_placing import Placing
from infra_gis.io.survey_placing import Move, file_frame
from infra_gis.model.frame import Frame
from infra_gis.model.review import EDITABLE
from infra_gis.model.survey import Distress


@dataclass(frozen=True)
class Shown:
    """One survey in its own Frame: its distresses by ``id``, and the surface that it saw."""

    asset: str
    date: datetime.date
    frame: Frame
    distresses: dict[int, Distress]
    seen: shapely.Geometry


class ProjectMap:
    """The surveys of an open file, each read when it is first asked for."""

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path, self.database = path, database
        about = dict(database.execute("SELECT key, value FROM provenance WHERE topic = 'project'"))
        try:
            wkt, self.applied = json.loads(about["crs"]), frozenset(json.loads(about["decisions"]))
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path}: is not as a project's run wrote it; move it away") from None
        self.frame = file_frame(wkt and CRS.from_wkt(wkt))
        self._read: dict[int, Shown] = {}

    @cached_property
    def listed(self) -> dict[int, tuple[str, datetime.date, int]]:
        """By the number of each survey: its asset, its date, and how many surveys ago it was."""
        query = "SELECT DISTINCT survey, asset, surveyed_on, surveys_ago FROM provenance WHERE survey > 0"
        rows = self.database.execute(query)
        return {
            number: (asset, datetime.date.fromisoformat(day[:10]), ago) for number, asset, day, ago in rows
        }

    @cached_property
    def _seen(self) -> dict[int, list[shapely.Geometry]]:
        seen: dict[int, list[shapely.Geometry]] = {number: [] for number in self.listed}
        for _, shape, (number, status) in read_layer(
            self.path, self.database, COVERAGE, ["survey", "status"], self.frame
        ):
            if number in seen and status == SURVEYED:
                seen[number].append(shape)
        return seen

    def nearest(self, shape: shapely.Geometry, most: int) -> list[int]:
        """The surveys of the ``most`` assets that saw surface nearest to a shape in the file's frame."""
        away = {
            number: np.nanmin([np.inf, *shapely.distance(parts, shape)])
            for number, parts in self._seen.items()
        }
        assets = list(dict.fromkeys(self.listed[number][0] for number in sorted(away, key=away.__getitem__)))
        overlapping = {self.listed[number][0] for number, distance in away.items() if distance == 0}
        return [number for number in away if self.listed[number][0] in overlapping.union(assets[:most])]

    def survey(self, number: int) -> Shown:
        if number not in self._read:
            query = "SELECT topic, key, value, sha256 FROM provenance WHERE survey = ?"
            frame = bare_survey(self.database.execute(query, (number,)).fetchall()).frame
            move = Move.between(self.frame, frame) or Move(self.frame, Placing(self.frame))
            found = [
                one
                for layer in (PROJECT_LAYERS[layer.name] for layer in DISTRESS_LAYERS)
                for one in features(
                    self.path,
                    self.database,
                    layer,
                    self.frame,
                    f"{as_written(layer)} WHERE survey = {number:d}",
                )
            ]
            shapes = move(np.array([one["geometry"] for one in found], dtype=object))
            distresses = {
                one["id"]: Distress(geometry=shape, **{name: one[name] for name in (*EDITABLE, *IDENTIFYING)})
                for one, shape in zip(found, shapes, strict=True)
            }
            seen = move(shapely.force_2d(shapely.GeometryCollection(self._seen[number])))
            self._read[number] = Shown(*self.listed[number][:2], frame, distresses, seen)
        return self._read[number]
