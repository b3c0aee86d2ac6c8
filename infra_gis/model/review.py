"""What a user decided about a distress."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from shapely import Geometry

from infra_gis.model.frame import Frame
from infra_gis.model.survey import Distress

ACCEPT, REJECT, EDIT, ADD = "accept", "reject", "edit", "add"
ACTIONS = {ACCEPT: "Accept", REJECT: "Reject", EDIT: "Edit", ADD: "Add"}

EDITABLE = ("kind", "pci_code", "severity", "length_m", "width_m", "area_m2", "depth_m", "note")
"""The fields of a distress that a decision sets."""


class Target(NamedTuple):
    """The distress that a decision is about, as the user saw it.

    ``size`` tells it from others where its geometry cannot, as at a camera's position. Another distress is
    the same one if it differs by less than ``reach``: metres, or else a share of that size. ``beside`` holds
    the neighbours that are so near that one of them could move into its place.
    """

    geometry: Geometry
    kind: str
    size: float | None
    reach: float
    beside: tuple[Geometry, ...] = ()

    def mapped(self, change: Callable[[Geometry], Geometry]) -> Target:
        return self._replace(geometry=change(self.geometry), beside=tuple(map(change, self.beside)))


@dataclass(frozen=True)
class Decision:
    """One feature of review.gpkg. Its shapes lie in ``frame``, and a height that is unknown is NaN.

    Attributes
    ----------
    key
        It changes whenever the feature does.
    drawn
        The feature's shape and values. Its kind may be empty.
    copy_of
        The ``id`` of the distress that it was pasted from. In a copy, a blank value was cleared on purpose.
    original
        Its shape when it was pasted or drawn.
    fault
        Why it cannot be applied anywhere.
    """

    layer: str
    number: int
    key: str
    action: str
    asset: str | None
    date: datetime.date | None
    frame: Frame
    drawn: Distress
    copy_of: int | None = None
    original: Geometry | None = None
    target: Target | None = None
    decided_at: str | None = None
    fault: str | None = None

    def unapplied(self, reason: str) -> str:
        return f"review.gpkg: feature {self.number} of {self.layer} is not applied: {reason}."
