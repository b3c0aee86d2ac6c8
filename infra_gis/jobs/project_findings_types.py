"""What a project hands to review and history, and what it gets back."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from shapely import Geometry

from infra_gis.jobs.pci_scores import Scores
from infra_gis.model.frame import Frame
from infra_gis.model.survey import Distress, Survey

IMAGERY, CHANGE, ROAD, TABLE = "imagery", "change", "road", "table"


@dataclass(frozen=True)
class Visit:
    """One job's distress.gpkg or a user's PCI table, and how far its positions may be off."""

    date: datetime.date
    kind: str
    path: Path
    position_error_m: float | None = None


class Sighting(NamedTuple):
    """A distress, and the place in ``Findings.surveys`` of the survey in whose Frame it lies."""

    survey: int
    distress: Distress


class Outline(NamedTuple):
    """An asset in plan: the shapes of its elements by name."""

    frame: Frame
    shapes: Mapping[str, Geometry]


@dataclass(frozen=True)
class Findings:
    """One asset's surveys after review, oldest first.

    Attributes
    ----------
    visits
        The visit of each survey. Tables have no survey, and are not among them.
    surveys
        Each in its own Frame, with ``review`` and ``trend`` set and without what was rejected.
    gone
        Distresses that a later survey would have found again. Each is also in its own survey.
    scores
        The PCI by date. Units on the map lie in the Frame of that date's first road survey.
    pci_history
        The rows of pci_history.csv.
    unmatched
        A sentence for each decision that was not applied. They are among the ``notes`` too.
    applied
        The keys of the decisions that were.
    unchecked
        The places of a survey and of a distress in it, where later surveys of its kind did not look.
    """

    asset: str
    visits: Sequence[Visit] = ()
    surveys: Sequence[Survey] = ()
    rejected: Sequence[Sighting] = ()
    gone: Sequence[Sighting] = ()
    scores: Mapping[datetime.date, Scores] = field(default_factory=dict)
    pci_history: Sequence[Mapping[str, Any]] = ()
    notes: Sequence[str] = ()
    unmatched: Sequence[str] = ()
    applied: Sequence[str] = ()
    unchecked: Sequence[tuple[int, int]] = ()

    @property
    def surveys_ago(self) -> list[int]:
        """For each survey, the number of later dates with a survey of its kind: 0 is the latest."""
        return [
            len({other.date for other in self.visits if other.kind == one.kind and other.date > one.date})
            for one in self.visits
        ]

    @property
    def latest(self) -> list[Survey]:
        return [one for one, ago in zip(self.surveys, self.surveys_ago, strict=True) if not ago]

    @property
    def looked(self) -> bool:
        """Whether a latest survey could look for any distress."""
        return any(part.surveyed and one.looked_for for one in self.latest for part in one.coverage)

    @property
    def current(self) -> list[Distress]:
        """What the latest surveys found, and with no trend what they did not look at again."""
        standing = (replace(self.surveys[at].distresses[place], trend=None) for at, place in self.unchecked)
        return [*(distress for one in self.latest for distress in one.distresses), *standing]
