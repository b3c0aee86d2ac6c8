"""Edits that a GIS saved into a project's distress.gpkg, and replacing that file without losing any."""

from __future__ import annotations

import hashlib
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from infra_gis.errors import InputError, OutputError
from infra_gis.io.geopackage import log_of
from infra_gis.io.geopackage_reader import geometry_column, quoted, read_shapes, sqlite_uri
from infra_gis.io.geopackage_schema import DISTRESS_LAYERS, GEOMETRY_COLUMN, PROJECT_LAYERS, Layer
from infra_gis.io.whole_file import whole_file
from infra_gis.model.frame import Frame

WAIT_S = 30.0
"""For another program to finish saving."""

ATTEMPTS = 5
"""At replacing a file that is saved again each time that its edits have been read."""

AS_WRITTEN = "as_written"
"""The start of the names of the tables that a GIS does not list, which hold the file as it was written."""

EDITION = "edition"

Feature = dict[str, Any]
"""Values by field name, with the shape as ``geometry`` and the feature's number as ``fid``."""


class Change(NamedTuple):
    """A distress as it was written and as it is. One that was added has the one that it was copied from."""

    origin: str
    before: Feature | None
    after: Feature | None
    added: bool = False


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    """An existing file, with transactions left to the caller. SQLite completes or undoes a killed one."""
    try:
        uri = sqlite_uri(path, "rw")
        with closing(sqlite3.connect(uri, WAIT_S, isolation_level=None, uri=True)) as database:
            yield database
    except (sqlite3.Error, shapely.errors.ShapelyError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(
            ("SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_FULL")
        ):
            raise OutputError(
                f"{path}: cannot be updated ({error}); close it in QGIS and run again"
            ) from error
        raise InputError(f"{path}: cannot be read ({error}); restore it, or move it away") from error


def keep_as_written(database: sqlite3.Connection) -> None:
    """Add a copy of the distresses, a digest of everything else, and a name for this edition of the file."""
    digests = {**_digests(database), EDITION: uuid.uuid4().hex}
    database.execute(f"CREATE TABLE {AS_WRITTEN} (name TEXT PRIMARY KEY, digest TEXT)")
    database.executemany(f"INSERT INTO {AS_WRITTEN} VALUES (?, ?)", digests.items())
    for layer in DISTRESS_LAYERS:
        database.execute(f"CREATE TABLE {AS_WRITTEN}_{layer.name} AS SELECT * FROM {layer.name}")


def _digests(database: sqlite3.Connection) -> dict[str, str]:
    """Of the columns of the distress layers, and of all that the other tables hold."""
    digests, distresses = {}, [layer.name for layer in DISTRESS_LAYERS]
    for (name,) in database.execute(
        "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    ).fetchall():
        if not name.startswith(("gpkg_", "rtree_", "sqlite_", AS_WRITTEN)):
            held = sorted(row[1] for row in database.execute(f"PRAGMA table_info({quoted(name)})"))
            if name not in distresses:
                held += database.execute(f"SELECT * FROM {quoted(name)}")
            digests[name] = hashlib.sha256(ascii(held).encode()).hexdigest()
    return digests


def features(
    path: Path, database: sqlite3.Connection, layer: Layer, frame: Frame, rows: str
) -> list[Feature]:
    """The features that a query gives: their number, their geometry and then the layer's fields."""
    found = database.execute(rows).fetchall()
    shapes = read_shapes(path, layer, [row[1] for row in found], frame)
    names = ["fid", "geometry", *(field.name for field in layer.fields)]
    return [
        dict(zip(names, (row[0], shape, *row[2:]), strict=True))
        for row, shape in zip(found, shapes, strict=True)
    ]


def as_written(layer: Layer) -> str:
    """The query for a distress layer's features as they were written."""
    names = ", ".join(field.name for field in layer.fields)
    return f"SELECT fid, {GEOMETRY_COLUMN}, {names} FROM {AS_WRITTEN}_{layer.name}"


def edition(database: sqlite3.Connection) -> str:
    return str(database.execute(f"SELECT digest FROM {AS_WRITTEN} WHERE name = ?", (EDITION,)).fetchone()[0])


def changes(path: Path, database: sqlite3.Connection, frame: Frame) -> tuple[list[Change], list[str]]:
    """Every distress that was edited, deleted or added, and the tables that were altered in other ways."""
    written = dict(database.execute(f"SELECT * FROM {AS_WRITTEN} WHERE name != ?", (EDITION,)))
    found, altered = list[Change](), {name for name, _ in written.items() ^ _digests(database).items()}
    for layer in DISTRESS_LAYERS:
        try:
            found += _changes(path, database, PROJECT_LAYERS[layer.name], frame)
        except (InputError, sqlite3.OperationalError):
            altered.add(layer.name)
    return found, sorted(altered)


def _changes(path: Path, database: sqlite3.Connection, layer: Layer, frame: Frame) -> Iterator[Change]:
    """Rows are compared by ``id``, which a layer keeps when it is saved anew."""
    column, names = geometry_column(path, database, layer, frame), (field.name for field in layer.fields)
    now, then = f"SELECT rowid, {column}, {', '.join(names)} FROM {layer.name}", as_written(layer)
    missing = {one["id"]: one for one in features(path, database, layer, frame, f"{then} EXCEPT {now}")}
    fresh = features(path, database, layer, frame, f"{now} EXCEPT {then}")
    copied = f"{then} WHERE id IN (SELECT id FROM ({now} EXCEPT {then}))"
    sources = {one["id"]: one for one in features(path, database, layer, frame, copied)} if fresh else {}
    for after in sorted(fresh, key=lambda one: one["fid"] != missing.get(one["id"], {}).get("fid")):
        if (before := missing.pop(after["id"], None)) is None:
            yield Change(f"{layer.name} fid {after['fid']}", sources.get(after["id"]), after, True)
        elif differences(before, after):
            yield Change(f"id {before['id']}", before, after)
    yield from (Change(f"id {number}", before, None) for number, before in missing.items())


def differences(before: Feature, after: Feature) -> set[str]:
    """The fields that differ. QGIS may give a shape with no heights the height 0, and a date a time."""
    names = {name for name in before if name not in ("fid", "geometry") and before[name] != after[name]}
    if str(after["surveyed_on"])[:10] == before["surveyed_on"]:
        names.discard("surveyed_on")
    old, new = (
        np.nan_to_num(shapely.get_coordinates(one["geometry"], include_z=True)) for one in (before, after)
    )
    return names if old.shape == new.shape and np.allclose(old, new, 1e-13, 1e-12) else names | {"geometry"}


def keep_copy(path: Path) -> Path:
    """Keep the file as it now is beside itself, once, and return the copy."""
    with whole_file(latest := path.with_name(f".{path.stem}.kept")) as scratch:
        try:
            with connected(path) as database:
                database.execute("VACUUM INTO ?", (str(scratch),))
        except InputError:
            scratch.write_bytes(path.read_bytes())
        digest = hashlib.sha256(scratch.read_bytes()[100:]).hexdigest()[:8]
    return latest.replace(path.with_name(f"{path.stem}.kept-{digest}{path.suffix}"))


class _SavedAgain(Exception):
    """The file changed after its edits were read."""


def replace_file(built: Path, path: Path, save_edits: Callable[[], object]) -> None:
    """Put ``built`` in the place of ``path``, with nothing saved to that since ``save_edits`` read it.

    A file that is open for editing is rewritten through SQLite in one transaction. Under a new file of the
    same name, its editor would go on writing a log that belongs to the old one.
    """
    for _ in range(ATTEMPTS):
        state = _state(path)
        save_edits()

        def check(*_: int, state: object = state) -> None:
            if _state(path) != state:
                raise _SavedAgain

        try:
            check()
            if not path.exists():
                log_of(path).unlink(missing_ok=True)
            if not log_of(path).exists():
                try:
                    built.replace(path)
                    return
                except PermissionError:  # Windows replaces no file that is open.
                    pass
            with connected(path) as target, closing(sqlite3.connect(built)) as source:
                _rewrite(source, target, check)
            built.unlink()
            return
        except _SavedAgain:
            continue
    raise OutputError(f"{path}: keeps changing; finish editing it and run again")


def _rewrite(source: sqlite3.Connection, target: sqlite3.Connection, check: Callable[[], None]) -> None:
    """The first page takes the lock, so a check after it holds until the last one commits."""
    locked = False

    def after_page(status: int, *_: int) -> None:
        nonlocal locked
        if status == sqlite3.SQLITE_BUSY:
            raise _SavedAgain
        if not locked:
            locked = True
            check()

    source.backup(target, pages=1, progress=after_page)


def _state(path: Path) -> list[tuple[int, int]]:
    stats = [file.stat() for file in (path, log_of(path)) if file.exists()]
    return [(stat.st_mtime_ns, stat.st_size) for stat in stats if stat.st_size]
