"""What a survey found, where it looked, and what it looked for."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from shapely import Geometry

from infra_gis.model.frame import Frame

KINDS = {
    "crack": "Crack",
    "alligator_crack": "Alligator cracking",
    "block_crack": "Block cracking",
    "pothole": "Pothole",
    "rutting": "Rutting",
    "depression": "Depression",
    "patch": "Patch",
    "spalling": "Spalling",
    "exposed_rebar": "Exposed rebar",
    "rust": "Rust",
    "efflorescence": "Efflorescence",
    "wet_spot": "Wet spot",
    "rock_pocket": "Rock pocket",
    "hollow_area": "Hollow area",
    "cavity": "Cavity",
    "graffiti": "Graffiti",
    "weathering": "Weathering",
    "formwork_residue": "Formwork residue",
    "washout": "Washout",
    "hinge": "Hinge",
    "bulge": "Bulge",
    "anomaly": "Unclassified anomaly",
}
"""Every kind of distress, with the name that a legend gives it."""

ON_SURFACE, AT_CAMERA, IN_IMAGE, NOWHERE = PLACEMENTS = ("surface", "camera", "image", "nowhere")
"""What the geometry of something in an image shows: where it is, where its photo was taken from, where it is
in its photo's own pixels, or nothing, for an image with no place on the map that the others are on."""

ACCEPTED, EDITED, ADDED, REJECTED = REVIEWS = ("accepted", "edited", "added", "rejected")
NEW, GROWN, UNCHANGED, GONE, UNDETERMINED = TRENDS = ("new", "grown", "unchanged", "gone", "undetermined")


@dataclass(frozen=True)
class Distress:
    """One distress. Sizes are measured on the surface, and one that cannot be known is None.

    Attributes
    ----------
    geometry
        Lines, polygons or a point in the survey's Frame, with Z where it is known.
    depth_m, volume_m3
        How far, and by how much, the surface departs from its surroundings. Never negative.
    rotation_deg
        The angle through which the two sides of a hinge or a crack turned. Positive opens the seen face.
    confidence
        From 0 to 1.
    width_is_bound
        Whether the width is only an upper bound.
    length_px, width_px, width_error_px, area_px
        The sizes in the pixels of the image that it was seen in.
    placed
        One of the ``PLACEMENTS``, for what was seen in an image.
    review
        One of the ``REVIEWS``, or None where nobody has judged it.
    trend, trend_note
        One of the ``TRENDS`` against earlier surveys, and why. ``gone`` marks its last sighting.
    condition_state
        The AASHTO state that it gives its bridge element, from 1 to 3.
    """

    kind: str
    geometry: Geometry
    pci_code: int | None = None
    severity: str | None = None
    length_m: float | None = None
    width_m: float | None = None
    width_error_m: float | None = None
    area_m2: float | None = None
    depth_m: float | None = None
    volume_m3: float | None = None
    rotation_deg: float | None = None
    confidence: float | None = None
    asset: str | None = None
    element: str | None = None
    station_m: float | None = None
    offset_m: float | None = None
    source: str | None = None
    note: str | None = None
    width_is_bound: bool | None = None
    length_px: float | None = None
    width_px: float | None = None
    width_error_px: float | None = None
    area_px: float | None = None
    placed: str | None = None
    review: str | None = None
    trend: str | None = None
    trend_note: str | None = None
    condition_state: int | None = None


@dataclass(frozen=True)
class Component:
    """A bearing, a joint, a drain or another part that is no distress, as polygons."""

    kind: str
    geometry: Geometry
    confidence: float | None = None
    asset: str | None = None
    element: str | None = None
    source: str | None = None
    note: str | None = None
    placed: str | None = None


@dataclass(frozen=True)
class Coverage:
    """Surface that was, or was not, surveyed: polygons in plan, and the area on the surface itself.

    ``looked_for`` is set where only some of the survey's kinds would have been found.
    """

    geometry: Geometry
    surveyed: bool = True
    area_m2: float | None = None
    source: str | None = None
    note: str | None = None
    placed: str | None = None
    looked_for: tuple[str, ...] | None = None


def has_place(item: Distress | Coverage) -> bool:
    """Whether the geometry of a distress or of coverage shows where it is."""
    return item.placed in (None, ON_SURFACE) and not item.geometry.is_empty


@dataclass(frozen=True)
class Input:
    """A file that a survey was made from, and the part that it played."""

    role: str
    name: str
    sha256: str


@dataclass(frozen=True)
class Survey:
    """The result of one inspection. A distress's ``id`` is its place in ``distresses``, from 1.

    Attributes
    ----------
    looked_for
        The kinds that would have been found on the surveyed surface, unless a part of it lists fewer.
        Any other kind may be present.
    change_only
        Whether it holds only what changed since an earlier survey, so that older damage does not show.
    facts
        More for the provenance, by lower snake case key: weights, limits of detection, registration.
    """

    frame: Frame
    method: str
    distresses: Sequence[Distress]
    coverage: Sequence[Coverage]
    looked_for: Sequence[str]
    change_only: bool = False
    surveyed_on: datetime.date | None = None
    inputs: Sequence[Input] = ()
    facts: Mapping[str, object] = field(default_factory=dict)
    components: Sequence[Component] = ()
