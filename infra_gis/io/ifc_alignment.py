"""Alignments in IFC 4.3, read from their design parameters and not from their geometric representation."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import ifcopenshell
from ifcopenshell.util.element import get_pset
from ifcopenshell.util.unit import calculate_unit_scale
from pyproj import CRS

from infra_gis.errors import InputError
from infra_gis.io.alignment_choice import Candidate
from infra_gis.io.ifc_alignment_frame import SMALLEST_SURVEY_UNIT_M, Entity, Placement, read_placement
from infra_gis.io.ifc_text import IfcText
from infra_gis.model.alignment import Alignment
from infra_gis.model.plan import NEGLIGIBLE_M, ROUNDING_M, Plan, PlanSegment
from infra_gis.model.profile import Profile, ProfileSegment
from infra_gis.model.stationing import StationEquation, Stationing

_DRAFT_START = re.compile(
    rb"#(\d+)\s*=\s*IFCALIGNMENTHORIZONTAL\s*\([^;]*,\s*(-?\d+\.\d*(?:E[-+]?\d+)?)\s*\)\s*;"
)
"""The release candidates keep the start station in a last attribute that the final schema dropped."""


@contextmanager
def _schema_faults() -> Iterator[None]:
    """IfcOpenShell parses without checking the schema: a missing or mistyped value shows only on use."""
    try:
        yield
    except (AttributeError, TypeError, ValueError, IndexError, RuntimeError) as error:
        raise InputError("it lacks a value that IFC requires of an alignment; export it again") from error


def find_alignments(path: Path) -> list[Candidate]:
    return alignments_in(IfcText.read(path, "IFC4X3", "export the alignment as IFC 4.3 or LandXML"))


@_schema_faults()
def alignments_in(text: IfcText) -> list[Candidate]:
    """One candidate for each pair of a horizontal and a vertical layout."""
    model = text.model
    starts = {int(number): float(station) for number, station in _DRAFT_START.findall(text.data)}
    candidates = []
    for layouts in _layouts(model, starts):
        name, vertical = layouts.owners[0].Name, layouts.vertical
        names = [name, layouts.horizontal.Name, vertical and vertical.Name and f"{name}/{vertical.Name}"]
        candidates.append(Candidate(names, layouts.read))
    if not candidates and model.by_type("IfcAlignment"):
        raise InputError("its alignments have no horizontal layout; export them with their design parameters")
    return candidates


@dataclass(frozen=True)
class _Layouts:
    """`owners` are the IfcAlignment and, where it reuses a parent's horizontal layout, that parent."""

    model: ifcopenshell.file
    owners: list[Entity]
    horizontal: Entity
    vertical: Entity
    draft_start: float | None

    @_schema_faults()
    def read(self, name: str, given: CRS | None) -> Alignment:
        designs = _designs(self.horizontal)
        placements = (each.ObjectPlacement for each in (*self.owners, self.horizontal))
        start = designs[0].StartPoint.Coordinates
        placement = read_placement(self.model, next(filter(None, placements), None), start, given)
        radians = calculate_unit_scale(self.model, "PLANEANGLEUNIT")
        plan = Plan.of(_plan_segment(design, placement, radians) for design in designs)
        notes = placement.notes
        stationing = _stationing([*self.owners, self.horizontal], placement.unit, float(plan.breaks[-1]))
        if stationing is None:
            stationing = Stationing(self.draft_start or 0.0, unit=placement.unit)
            if self.draft_start is None:
                notes += ("The file gives no stationing: stations start at 0.",)
        if placement.unit < SMALLEST_SURVEY_UNIT_M:
            stationing = _in_metres(stationing)
        alignment = Alignment(name, placement.frame, plan, None, stationing, notes)
        try:
            return replace(alignment, profile=_profile(self.vertical, placement, alignment))
        except InputError as error:
            return replace(alignment, profile_fault=str(error))


def _layouts(model: ifcopenshell.file, starts: dict[int, float]) -> Iterator[_Layouts]:
    for alignment in model.by_type("IfcAlignment"):
        owners = [alignment]
        if not _nested(alignment, "IfcAlignmentHorizontal"):
            owners += [relation.RelatingObject for relation in (*alignment.Decomposes, *alignment.Nests)]
        verticals = _nested(alignment, "IfcAlignmentVertical")
        if not verticals and any(
            _nested(child, "IfcAlignmentVertical") for child in _nested(alignment, "IfcAlignment")
        ):
            continue
        for horizontal in filter(_designs, _nested(owners[-1], "IfcAlignmentHorizontal")):
            for vertical in verticals or [None]:
                yield _Layouts(model, owners, horizontal, vertical, starts.get(horizontal.id()))


def _nested(parent: Entity, kind: str) -> list[Entity]:
    relations = (*parent.IsNestedBy, *parent.IsDecomposedBy) if parent else ()
    return [child for relation in relations for child in relation.RelatedObjects or () if child.is_a(kind)]


def _designs(layout: Entity) -> list[Entity]:
    return [segment.DesignParameters for segment in _nested(layout, "IfcAlignmentSegment")]


def _plan_segment(design: Entity, placement: Placement, radians: float) -> PlanSegment:
    kind, length = design.PredefinedType, design.SegmentLength * placement.unit
    first, last = design.StartRadiusOfCurvature, design.EndRadiusOfCurvature
    radii = {"LINE": (0.0, 0.0), "CIRCULARARC": (first, first), "CLOTHOID": (first, last)}
    if kind not in radii and length > NEGLIGIBLE_M:
        raise InputError(
            f"{kind} transitions are not supported; export with clothoids, or as a line with heights"
        )
    curvatures = (1 / (radius * placement.unit) if radius else 0.0 for radius in radii.get(kind, ()))
    x, y = placement.point(design.StartPoint.Coordinates).tolist()
    return PlanSegment(x, y, design.StartDirection * radians + placement.rotation, length, *curvatures)


def _profile(vertical: Entity, placement: Placement, alignment: Alignment) -> Profile | None:
    """Curves follow from their grades and length: programs disagree on the sign of the radius."""
    segments = []
    for design in _designs(vertical):
        kind, length = design.PredefinedType, design.HorizontalLength * placement.unit
        if abs(length) <= NEGLIGIBLE_M:
            continue
        if kind not in ("CONSTANTGRADIENT", "PARABOLICARC", "CIRCULARARC"):
            raise InputError(f"{kind} vertical curves are not supported; export with parabolas or circles")
        start, height = design.StartDistAlong * placement.unit, placement.height(design.StartHeight)
        grades = (
            design.StartGradient,
            design.StartGradient if kind == "CONSTANTGRADIENT" else design.EndGradient,
        )
        segments.append(ProfileSegment(start, length, height, *grades, circular=kind == "CIRCULARARC"))
    if not segments:
        return None
    origin = alignment.stationing.start * alignment.station_unit
    span = segments[0].start, segments[-1].start + segments[-1].length
    if abs(origin) > ROUNDING_M and math.dist(span, (origin, origin + alignment.length)) <= ROUNDING_M:
        # The profile spans the plan exactly, but was written in stations.
        segments = [segment._replace(start=segment.start - origin) for segment in segments]
    return Profile(tuple(segments))


def _stationing(owners: list[Entity], unit: float, length: float) -> Stationing | None:
    """The first referent fixes the start. A later one is an equation where it breaks the run of stations."""
    stationing = None
    for distance, referent, values in _station_marks(owners, unit):
        mark = StationEquation(distance, values["Station"], values.get("HasIncreasingStation") is not False)
        incoming = values.get("IncomingStation")
        if stationing is None:
            run = distance / unit if mark.increasing else -distance / unit
            known = mark.station if incoming is None or distance <= ROUNDING_M else incoming
            stationing = Stationing(known - run, unit=unit, increasing=mark.increasing)
        increasing = stationing.regions[-1].increasing
        if values.get("HasIncreasingStation") is None:
            mark = mark._replace(increasing=increasing)
        jump = abs(stationing.station_at(distance) - mark.station) * unit
        defines = incoming is not None or referent.PredefinedType == "STATION"
        if (
            defines
            and distance < length - ROUNDING_M
            and (jump > ROUNDING_M or mark.increasing != increasing)
        ):
            stationing = stationing.with_equation(mark)
    return stationing


def _in_metres(stationing: Stationing) -> Stationing:
    unit = stationing.unit
    equations = tuple(each._replace(station=each.station * unit) for each in stationing.equations)
    return Stationing(stationing.start * unit, equations, 1.0, stationing.increasing)


def _station_marks(owners: list[Entity], unit: float) -> list[tuple[float, Entity, dict[str, Entity]]]:
    """Each referent that has a station, with its distance in metres and its Pset_Stationing, by distance."""
    referents = [referent for owner in owners for referent in _nested(owner, "IfcReferent")]
    for relation in (each for owner in owners for each in getattr(owner, "Positions", ())):
        referents += [product for product in relation.RelatedProducts if product.is_a("IfcReferent")]
    marks: list[tuple[float, Entity, dict[str, Entity]]] = []
    for referent in referents:
        values = get_pset(referent, "Pset_Stationing") or {}
        if values.get("Station") is None:
            continue
        location = getattr(getattr(referent.ObjectPlacement, "RelativePlacement", None), "Location", None)
        if location and location.is_a("IfcPointByDistanceExpression"):
            along = location.DistanceAlong
            marks.append((getattr(along, "wrappedValue", along) * unit, referent, values))
        elif values.get("IncomingStation") is not None and marks:
            distance, _, previous = marks[-1]
            marks.append(
                (distance + abs(values["IncomingStation"] - previous["Station"]) * unit, referent, values)
            )
        elif not marks and referent.PredefinedType == "STATION":
            marks.append((0.0, referent, values))
    return sorted(marks, key=lambda mark: mark[0])
