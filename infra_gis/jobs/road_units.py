"""A graded road survey, rated in its sample units and written with its PCI."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from infra_gis.condition.edits import apply_edits
from infra_gis.condition.quantities import inspect_units, locate_distresses, surface_factor
from infra_gis.io.geopackage import Ratings
from infra_gis.io.geopackage_roads import Placed, rated_layers, rating_facts, read_road
from infra_gis.jobs.pci_scores import Scores, score
from infra_gis.jobs.road_streets import Move
from infra_gis.jobs.survey import write_layers
from infra_gis.model.frame import Frame
from infra_gis.model.pci import Inspection
from infra_gis.model.road import Network, SampleUnit
from infra_gis.model.survey import Survey


@dataclass
class Rated(Scores):
    """The scores, and the survey with each distress's section, unit, chainage and offset."""

    survey: Survey = field(kw_only=True)


def rate_survey(survey: Survey, network: Network) -> Rated:
    """The PCI of each unit and section, from the distresses that have a code and a severity."""
    factor = surface_factor(survey.coverage)
    inspections, notes = inspect_units(survey, network.units, factor)
    scores = score(inspections, [*network.notes, *notes])
    scores.placed = placed_units(network.units, inspections, factor)
    return Rated(**vars(scores), survey=locate_distresses(survey, network))


def placed_units(units: Sequence[SampleUnit], inspections: Sequence[Inspection], factor: float) -> Placed:
    """Each unit with its area, and the area that was seen of it."""
    return {
        (unit.section_id, unit.sample_id): (unit, unit.geometry.area * factor, one.size)
        for unit, one in zip(units, inspections, strict=True)
    }


def write_rated(
    scratch: Path, survey: Survey, network: Network, *, paver: bool = False, place: Move | None = None
) -> Rated:
    """Rate a survey, and write its layers, its PCI tables and, with ``paver``, PAVER's XML.

    ``place`` takes each shape to the survey's Frame as it is written, if the survey was levelled.
    """
    rated = rate_survey(survey, network)
    survey, layers = rated.survey, rated_layers(rated.rated_sections, rated.placed).layers
    if place:
        survey = replace(
            survey,
            distresses=[replace(one, geometry=place(one.geometry)) for one in survey.distresses],
            coverage=[replace(one, geometry=place(one.geometry)) for one in survey.coverage],
            components=[replace(one, geometry=place(one.geometry)) for one in survey.components],
        )
        layers = {
            layer: (np.array([place(shape) for shape in shapes], dtype=object), values)
            for layer, (shapes, values) in layers.items()
        }
    facts = rating_facts(survey, surface_factor(survey.coverage))
    rated.files += write_layers(scratch, survey, Ratings(layers, facts))
    rated.write(scratch, paver=paver)
    return rated


def inspect_geopackage(path: Path) -> tuple[list[Inspection], list[str], Frame, Placed]:
    """The inspections of a road's GeoPackage as a user has corrected it, notes, and where its units lie."""
    road = read_road(path)
    distresses, edits = apply_edits(road.features, road.factor)
    inspections, notes = inspect_units(replace(road.survey, distresses=distresses), road.units, road.factor)
    for one in inspections:
        one.origin = str(path)
    notes = [f"{path.name}: {note}" for note in (*edits, *notes)]
    return inspections, notes, road.survey.frame, placed_units(road.units, inspections, road.factor)
