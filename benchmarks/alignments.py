"""Compare the alignment readers with reference points, and the IFC writer with the readers.

    python benchmarks/alignments.py FOLDER

FOLDER holds LandXML and IFC files and a ``truth.json`` that gives, for each, the exporter's own segment
ends and PVIs or the tables published with it. Errors are the worst for each file, in millimetres.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ifcopenshell
import ifcopenshell.api.context
import ifcopenshell.api.root
import ifcopenshell.api.unit
import ifcopenshell.geom
import numpy as np
from ifcopenshell import ifcopenshell_wrapper

from infra_gis.io.alignments import read_alignment
from infra_gis.io.ifc_alignment_writer import add_alignment
from infra_gis.model.alignment import Alignment

TWINS = {"civil3d_2023_bc003_reference.ifc": "civil3d_2023_bc003.xml"}
"""IFC files whose reference is the LandXML that they were exported with."""

SAMPLES = 400

Errors = Iterator[tuple[str, float]]


def plan_error(alignment: Alignment, distance: float, east: Any, north: Any) -> float:
    expected = alignment.frame.from_source([float(east), float(north)])
    return float(np.linalg.norm(alignment.position(distance) - expected))


def exporter_errors(alignment: Alignment, truth: dict[str, Any]) -> Errors:
    """Segment ends; and the heights of PVIs, less the middle ordinate of a parabola."""
    unit = alignment.station_unit
    for segment in truth["segments"]:
        start = (segment["internal_station_start"] - truth["sta_start"]) * unit
        for end, distance in (("start", start), ("end", start + segment["length"] * unit)):
            yield (
                "plan",
                plan_error(alignment, distance, segment[f"{end}_easting"], segment[f"{end}_northing"]),
            )
    yield "station", abs(alignment.station_at(0) - truth["sta_start"]) * unit
    stations, heights = np.array([(pvi["station"], pvi["elevation"]) for pvi in truth["pvis"]]).T
    changes = np.pad(np.diff(np.diff(heights) / np.diff(stations)), 1)
    for pvi, change in zip(truth["pvis"], changes, strict=True):
        distance = (pvi["station"] - truth["sta_start"]) * unit
        if 0 <= distance <= alignment.length:
            # These circles are flat enough for the parabola's ordinate to hold to 0.1 mm.
            expected = (pvi["elevation"] + change * float(pvi.get("length", 0)) / 8) * unit
            yield "height", abs(alignment.elevation(distance)[0] - expected)


def table_errors(alignment: Alignment, tables: dict[str, Any]) -> Errors:
    stations = next(rows for rows in tables.values() if "From (mileage)" in rows[0])
    for row, mileage in zip(tables["Alignment_horizontal"], stations, strict=True):
        distance = alignment.distance_at(mileage["From (mileage)"])
        yield "plan", plan_error(alignment, distance, row["Start Point X"], row["Start Point Y"])
        run = alignment.distance_at(mileage["To (mileage)"]) - distance
        yield "station", abs(run - float(mileage["Segment Length"]))
    for row in tables["Alignment_vertical"]:
        yield (
            "height",
            abs(alignment.elevation(float(row["Start Dist Along"]))[0] - float(row["Start Height"])),
        )


def kernel_errors(alignment: Alignment, model: ifcopenshell.file, column: str) -> Errors:
    """Against IfcOpenShell's evaluation of the model's geometric representation."""
    curve = (model.by_type("IfcGradientCurve") or model.by_type("IfcCompositeCurve"))[0]
    settings = ifcopenshell.geom.settings()
    evaluator = ifcopenshell_wrapper.function_item_evaluator(
        settings, ifcopenshell_wrapper.map_shape(settings, curve)
    )
    distances, points = sample(alignment)
    theirs = np.array([np.array(evaluator.evaluate(each))[:3, 3] for each in distances.tolist()])
    yield column, float(np.linalg.norm(theirs - points, axis=1).max())


def sample(alignment: Alignment) -> tuple[np.ndarray, np.ndarray]:
    distances = np.linspace(*alignment.profile_range or (0, alignment.length), SAMPLES)
    heights = alignment.elevation(distances) if alignment.profile else np.zeros(SAMPLES)
    return distances, np.column_stack([alignment.position(distances), heights])


def writer_errors(alignment: Alignment) -> Errors:
    model = ifcopenshell.file(schema="IFC4X3_ADD2")
    ifcopenshell.api.root.create_entity(model, "IfcProject")
    ifcopenshell.api.unit.assign_unit(model, [ifcopenshell.api.unit.add_si_unit(model, "LENGTHUNIT")])
    parent = ifcopenshell.api.context.add_context(model, "Model")
    ifcopenshell.api.context.add_context(model, "Model", "Axis", "MODEL_VIEW", parent=parent)
    add_alignment(model, alignment)
    yield from kernel_errors(alignment, model, "written, IfcOpenShell")
    with tempfile.TemporaryDirectory() as folder:
        model.write(Path(folder, "alignment.ifc"))
        again = read_alignment(Path(folder, "alignment.ifc"))
    moved = again.frame.to_source(sample(again)[1]) - sample(alignment)[1]
    yield "written, read back", float(np.linalg.norm(moved, axis=1).max())


def file_errors(path: Path, truth: dict[str, Any]) -> Errors:
    for expected in truth.get("alignments", [None]):
        alignment = read_alignment(path, name=expected and expected["name"])
        if expected:
            yield from exporter_errors(alignment, expected)
        if "published_tables" in truth:
            yield from table_errors(alignment, truth["published_tables"])
        for distance, east, north in truth.get("distance_x_y", []):
            yield "plan", plan_error(alignment, distance, east, north)
        if truth.get("reference_kind") == "none published":
            yield from kernel_errors(alignment, ifcopenshell.open(path), "plan")
        yield from writer_errors(alignment)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    truths = json.loads((folder / "truth.json").read_text(encoding="utf-8"))
    columns = ["plan", "height", "station", "written, read back", "written, IfcOpenShell"]
    print("| File |", " | ".join(columns), "|\n|---" + "|--:" * len(columns) + "|")
    for name in sorted(truths):
        worst: dict[str, float] = {}
        for column, error in file_errors(folder / name, truths[TWINS.get(name, name)]):
            worst[column] = max(error, worst.get(column, 0.0))
        cells = [f"{worst[column] * 1000:.3f}" if column in worst else "-" for column in columns]
        print(f"| `{name}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
