"""Generated roads with known distress, as a scan, as an orthophoto, or at any places that are asked for.

>>> road = make_road(1, Setting(length=6, spacing=0.05, distresses=("pothole",), clutter=(), every=True))
>>> {distress.kind for distress in road.distresses}
{'pothole'}
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from infra_gis.model.frame import Frame
from infra_gis.model.road import Road
from infra_gis.model.scan import Points, Scan
from infra_gis.model.survey import Coverage, Distress, Survey
from infra_gis.pavement.quarter_car import iri
from infra_gis.synth.dice import Dice
from infra_gis.synth.roads import clutter, cracks, hollows
from infra_gis.synth.roads.ground import CAR, PARTS, POTHOLE, Asphalt, Feature, Ground, roadside
from infra_gis.synth.roads.layout import PROFILE_STEP, Layout, Values, make_layout
from infra_gis.synth.roads.setting import CLUTTER, DEFAULT, DISTRESSES, Setting
from infra_gis.synth.roads.site import Site

__all__ = ["CLUTTER", "DEFAULT", "DISTRESSES", "PARTS", "GeneratedRoad", "Setting", "Sweep", "make_road"]

MAKERS: dict[str, tuple[Callable[[Site], None], float]] = {
    "car": (clutter.car, 0.4),
    "hump": (clutter.hump, 0.1),
    "block": (cracks.block, 0.25),
    "rut": (hollows.rut, 0.35),
    "alligator": (cracks.alligator, 0.5),
    "depression": (hollows.depression, 0.3),
    "manhole": (clutter.manhole, 0.6),
    "drain": (clutter.drain, 0.4),
    "transverse": (cracks.transverse, 1.3),
    "longitudinal": (cracks.longitudinal, 1.3),
    "edge": (cracks.edge, 0.6),
    "sealed": (cracks.sealed, 0.6),
    "pothole": (hollows.pothole, 1.4),
    "stain": (clutter.stain, 4.0),
    "shadow": (clutter.shadow, 1.5),
    "marking": (clutter.marking, 0.3),
}
"""What places each thing, and how many there are in 100 m2. The large come first, while there is room."""

KINDS = ("crack", "alligator_crack", "block_crack", "pothole", "rutting", "depression")

TYRE = 0.09
"""Metres: half the width of a tyre."""

SWEEP = 250_000
"""Points that are made at a time."""

JITTER = 0.35
"""The share of the spacing by which a point may lie off its grid."""

SPECKLE = 0.04
"""The standard deviation of intensity, as a share of it."""


@dataclass(frozen=True)
class Sweep:
    """Points of the scan, with ``labels`` (0 intact, 1 crack, 2 pothole) and indices of ``PARTS``."""

    points: Points
    labels: NDArray[np.uint8]
    parts: NDArray[np.uint8]


@dataclass(frozen=True)
class View:
    """The road from above, without noise. ``height`` is NaN beyond what the scan covers."""

    colour: NDArray[np.uint8]
    height: NDArray[np.float32]


@dataclass(frozen=True)
class GeneratedRoad:
    """A road in a level frame whose origin is the start of its centre line.

    Attributes
    ----------
    distresses
        As a faultless survey would record them, in plan.
    cracks
        Every single crack, also those within block and alligator cracking. A sealed one has no depth.
    turn
        The rotation from the level frame to that of the scan.
    """

    seed: int
    setting: Setting
    layout: Layout
    asphalt: Asphalt
    features: tuple[Feature, ...]
    distresses: tuple[Distress, ...]
    cracks: tuple[Distress, ...]
    turn: Values

    @property
    def centre_line(self) -> shapely.LineString:
        return self.layout.placed(shapely.LineString([(0, 0), (self.layout.length, 0)]))

    @property
    def carriageway(self) -> shapely.Polygon:
        return self.layout.placed(
            shapely.box(0, -self.layout.width / 2, self.layout.length, self.layout.width / 2)
        )

    @property
    def inventory(self) -> Road:
        return Road(f"road-{self.seed}", self.centre_line, self.layout.width)

    @property
    def survey(self) -> Survey:
        """What a faultless survey of the whole carriageway would hold."""
        seen = Coverage(self.carriageway, area_m2=self.carriageway.area)
        return Survey(Frame(), "generated", self.distresses, [seen], KINDS)

    def iri(self, offset: float) -> float:
        """Of the true surface under a tyre at an offset to the left, with its humps and distress.

        The tyre does not drop into potholes or drive over cars.
        """
        stations = np.arange(PROFILE_STEP / 2, self.layout.length, PROFILE_STEP)
        ground = self.along(stations[:, None], offset + np.linspace(-TYRE, TYRE, 16))
        heights = np.where((ground.label == POTHOLE) | (ground.part == CAR), np.nan, ground.height)
        profile = heights.reshape(len(stations), -1).mean(1)
        known = np.isfinite(profile)
        return iri(np.interp(stations, stations[known], profile[known]), PROFILE_STEP)

    def at(self, x: ArrayLike, y: ArrayLike) -> Ground:
        """The true surface at any places in plan, flattened. Places that lie together are quickest."""
        east, north = (np.array(axis, float).ravel() for axis in np.broadcast_arrays(x, y))
        return self._ground(east, north, *self.layout.to_road(east, north))

    def along(self, station: ArrayLike, offset: ArrayLike) -> Ground:
        """The true surface at stations and offsets, flattened."""
        stations, offsets = (np.array(axis, float).ravel() for axis in np.broadcast_arrays(station, offset))
        return self._ground(*self.layout.to_plan(stations, offsets), stations, offsets)

    def from_above(self, west: float, north: float, pixel: float, shape: tuple[int, int]) -> View:
        """Rows and columns of an upright window. Each pixel is the mean of four places in it."""
        rows, columns = (np.arange(0.25, side, 0.5) * pixel for side in shape)
        ground, fine = self.at(west + columns, north - rows[:, None]), (len(rows), len(columns))
        right, left = self.layout.scanned
        on_road = (ground.offset >= right) & (ground.offset <= left)
        on_road &= (ground.station >= 0) & (ground.station <= self.layout.length)
        heights = np.where(on_road, ground.height, np.nan).astype(np.float32)
        colour, height = (
            cv2.resize(layer, shape[::-1], interpolation=cv2.INTER_AREA)
            for layer in (ground.colour.reshape(*fine, 3), heights.reshape(fine))
        )
        return View(np.asarray(colour, np.uint8), np.asarray(height, np.float32))

    def sweeps(self) -> Iterator[Sweep]:
        """The scan from start to end, a strip at a time."""
        setting, random = self.setting, np.random.default_rng([self.seed, 1])
        offsets, stations = self._grid
        for strip in np.array_split(stations, self.sweep_count):
            jitter = random.uniform(-JITTER, JITTER, (2, len(strip), len(offsets))) * setting.spacing
            ground = self.along(strip[:, None] + jitter[0], offsets + jitter[1])
            noise = random.standard_normal((2, len(ground.x)), np.float32)
            xyz = np.column_stack([ground.x, ground.y, ground.height + setting.noise * noise[0]])
            falloff = 1 / (1 + (ground.offset / 6) ** 2)
            intensity = np.maximum(40_000 * ground.tone * falloff * (1 + SPECKLE * noise[1]), 0)
            points = Points(
                xyz @ self.turn.T if setting.tilt else xyz,
                intensity.astype(np.float32) if setting.intensity else None,
                ground.colour if setting.colour else None,
            )
            seen = np.flatnonzero(~ground.hidden) if ground.hidden.any() else slice(None)
            yield Sweep(points[seen], ground.label[seen], ground.part[seen])

    def scan(self) -> Scan:
        """The points as a Scan without a CRS. Its count includes those that cars hide."""
        count = math.prod(map(len, self._grid))
        return Scan(f"road {self.seed}", Frame(), count, lambda: (sweep.points for sweep in self.sweeps()))

    @property
    def sweep_count(self) -> int:
        return math.ceil(math.prod(map(len, self._grid)) / SWEEP)

    @cached_property
    def _grid(self) -> tuple[Values, Values]:
        (right, left), step = self.layout.scanned, self.setting.spacing
        return np.arange(right + step / 2, left - step * JITTER, step), np.arange(
            step / 2, self.layout.length, step
        )

    @cached_property
    def _boxes(self) -> Values:
        return np.array([feature.box for feature in self.features])

    def _ground(self, x: Values, y: Values, station: Values, offset: Values) -> Ground:
        ground = self.asphalt.lay(self.layout, x, y, station, offset)
        first, last = station.min(initial=math.inf), station.max(initial=-math.inf)
        for index in np.flatnonzero((self._boxes[:, 0] <= last) & (self._boxes[:, 2] >= first)):
            start, right, end, left = self._boxes[index]
            chosen = np.flatnonzero((offset > right) & (offset < left) & (station > start) & (station < end))
            if len(chosen):
                within = ground[chosen]
                self.features[index].apply(within)
                ground[chosen] = within
        return ground


def make_road(seed: int, setting: Setting = DEFAULT) -> GeneratedRoad:
    """The same seed gives the same road, whatever the spacing, the noise and the tilt of its scan."""
    dice = Dice(seed)
    layout, asphalt, bearing = make_layout(dice, setting), Asphalt.drawn(dice), dice(0, 2 * math.pi)
    site = Site(layout, dice, [roadside(layout, hand, asphalt.seed + 3) for hand in (-1, 1)])
    if "marking" in setting.clutter:
        clutter.lines(site)
    layers: dict[str, list[Feature]] = {"base": site.features}
    for name, (make, rate) in MAKERS.items():
        site.features = layers[name] = []
        if name in (*setting.distresses, *setting.clutter):
            expected = rate * layout.length * layout.width / 100 * (setting.wear if name in DISTRESSES else 1)
            for _ in range(max(dice.arrays.poisson(expected), setting.every)):
                make(site)
    order = ["base", "marking", *(name for name in MAKERS if name not in ("marking", "car")), "car"]
    axis = np.array([math.cos(bearing), math.sin(bearing), 0])
    turn = Rotation.from_rotvec(axis * math.radians(setting.tilt)).as_matrix()
    features = tuple(feature for name in order for feature in layers[name])
    return GeneratedRoad(
        seed, setting, layout, asphalt, features, tuple(site.distresses), tuple(site.cracks), turn
    )
