"""E57 files: any number of scans, each with its pose, in Cartesian or spherical coordinates."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from infra_gis.errors import InputError, MissingExtraError
from infra_gis.io.scan_crs import Stated
from infra_gis.io.scan_part import REMEDY, Batch, Part, columns, gps_date, lost_pulses
from infra_gis.io.scan_units import METRE
from infra_gis.model.frame import Floats

try:
    from pye57 import libe57
except ModuleNotFoundError:  # It has no wheel for Intel Macs or for Linux on Arm, and is left out there.
    raise MissingExtraError("E57 files need pye57; build it with pip, or export the scan as LAZ") from None

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
COLOUR = ("colorRed", "colorGreen", "colorBlue")

ROUND_SHIFT = 100.0
"""Metres. A pose that only shifts by multiples of this keeps coordinates small, and is no scanner's place."""


@contextmanager
def _opened(path: Path) -> Iterator[libe57.ImageFile]:
    try:
        file = libe57.ImageFile(str(path), "r")
        try:
            yield file
        finally:
            file.close()
    except (libe57.E57Exception, UnicodeDecodeError) as error:
        cause = str(error).strip().splitlines()[0][:100]
        raise InputError(f"it is cut off, damaged or not an E57 file ({cause}); {REMEDY}") from None


def open_parts(path: Path) -> list[Part]:
    with _opened(path) as file:
        root = file.root()
        text = root["coordinateMetadata"].value() if root.isDefined("coordinateMetadata") else ""
        stated = Stated.written(text)
        in_degrees = stated.crs and stated.crs.is_geographic
        stated = replace(stated, unit=stated.unit if in_degrees else METRE, vertical_unit=METRE)
        scans = (
            [root["data3D"][index] for index in range(len(root["data3D"]))]
            if root.isDefined("data3D")
            else []
        )
        poses = [_pose(scan) for scan in scans]
        posed = [_is_station(*pose) for pose in poses]
        parts = []
        for index, (scan, (_, shift)) in enumerate(zip(scans, poses, strict=True)):
            stands = posed[index] or _has(scan, SPHERICAL) or (any(posed) and scan.isDefined("pose"))
            parts.append(
                Part(
                    path,
                    "E57",
                    scan["points"].childCount(),
                    partial(_batches, path, index),
                    stated,
                    station=shift if stands else None,
                    surveyed_on=gps_date(_number(scan, "acquisitionStart/dateTimeValue")),
                    white=_number(scan, "colorLimits/colorRedMaximum") or None,
                    single_precision=_is_single(scan) and not shift.any(),
                )
            )
        return parts


def _number(node: libe57.StructureNode, path: str) -> float:
    """A number of any of E57's three types. One that is left out is zero."""
    for name in path.split("/"):
        if not node.isDefined(name):
            return 0.0
        node = node[name]
    return float(node.scaledValue() if isinstance(node, libe57.ScaledIntegerNode) else node.value())


def _pose(scan: libe57.StructureNode) -> tuple[Floats, Floats]:
    """The matrix that turns a scan's points, and the shift that follows."""
    quaternion = np.array([_number(scan, f"pose/rotation/{name}") for name in "wxyz"])
    shift = np.array([_number(scan, f"pose/translation/{name}") for name in "xyz"])
    if not np.isfinite([*quaternion, *shift]).all():
        raise InputError(f"the pose of one of its scans is not a number; {REMEDY}")
    w, x, y, z = quaternion / (np.linalg.norm(quaternion) or 1)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross, shift


def _is_station(turn: Floats, shift: Floats) -> bool:
    return not np.allclose(turn, np.eye(3)) or bool((shift % ROUND_SHIFT).any())


def _has(scan: libe57.StructureNode, names: tuple[str, ...]) -> bool:
    prototype = libe57.StructureNode(scan["points"].prototype())
    return all(prototype.isDefined(name) for name in names)


def _is_single(scan: libe57.StructureNode) -> bool:
    x = libe57.StructureNode(scan["points"].prototype())[CARTESIAN[0]] if _has(scan, CARTESIAN) else None
    return isinstance(x, libe57.FloatNode) and x.precision() == libe57.E57_SINGLE


def _batches(path: Path, index: int, size: int) -> Iterator[Batch]:
    with _opened(path) as file:
        scan = file.root()["data3D"][index]
        if not (size := min(size, scan["points"].childCount())):
            return
        axes, state = (
            (CARTESIAN, "cartesianInvalidState")
            if _has(scan, CARTESIAN)
            else (SPHERICAL, "sphericalInvalidState")
        )
        if not _has(scan, axes):
            raise InputError(f"its scan {index + 1} has no coordinates; {REMEDY}")
        groups = (axes, (state,), ("intensity",), ("isIntensityInvalid",), COLOUR)
        arrays = {name: np.empty(size) for group in groups if _has(scan, group) for name in group}
        buffers = libe57.VectorSourceDestBuffer()
        for name, array in arrays.items():
            buffers.append(libe57.SourceDestBuffer(file, name, array, size, True, True))
        turn, shift = _pose(scan)
        reader = scan["points"].reader(buffers)
        try:
            while count := reader.read():
                yield _batch({name: array[:count] for name, array in arrays.items()}, state, turn, shift)
        finally:
            reader.close()


def _batch(fields: dict[str, Floats], state: str, turn: Floats, shift: Floats) -> Batch:
    with np.errstate(invalid="ignore", over="ignore"):
        if CARTESIAN[0] in fields:
            local = np.column_stack([fields[name] for name in CARTESIAN])
        else:
            reach, azimuth, elevation = (fields[name] for name in SPHERICAL)
            level = reach * np.cos(elevation)
            local = np.column_stack(
                [level * np.cos(azimuth), level * np.sin(azimuth), reach * np.sin(elevation)]
            )
        xyz = local @ turn.T + shift
    if state in fields:
        xyz[fields[state] != 0] = np.nan
    intensity = None
    if "intensity" in fields:
        intensity = np.where(fields.get("isIntensityInvalid", 0), np.nan, fields["intensity"])
    colour = columns(fields, COLOUR) if COLOUR[0] in fields else None
    return Batch(xyz, intensity, colour, lost_pulses(local))
