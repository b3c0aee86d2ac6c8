"""What a generated drive may be asked to have."""

from __future__ import annotations

from dataclasses import dataclass

from infra_gis.errors import UsageError
from infra_gis.model.lens import Lens, lens_from_fov
from infra_gis.synth.roads import CLUTTER
from infra_gis.synth.roads import Setting as RoadSetting

LANE = RoadSetting(length=50.0, width=3.5, clutter=tuple(kind for kind in CLUTTER if kind != "car"))
"""One lane, which is what one pass of a camera covers."""

LIMITS = {
    "camera_height": (0.3, 4.0),
    "pitch": (5.0, 90.0),
    "speed": (0.5, 40.0),
    "fps": (1, 120),
    "pixels": (160, 4096),
    "vibration": (0.0, 10.0),
    "shutter": (0.0, 0.05),
    "readout": (0.0, 0.05),
    "grain": (0.0, 50.0),
    "gps_error": (0.0, 50.0),
}


@dataclass(frozen=True, kw_only=True)
class Setting:
    """The defaults are the paper's mounting and lens, at a smaller size.

    Attributes
    ----------
    road
        Its ``spacing`` is that of the surface that is filmed.
    pitch
        Degrees by which the camera looks below the horizon.
    fov, fisheye
        As `lens_from_fov` takes them.
    pixels
        Across the 16:9 picture.
    speed
        Metres a second, on average.
    vibration
        A factor: 1 is a suction mount on a fair road.
    shutter, readout
        Seconds of exposure, and from the first row's exposure to the last's.
    grain
        The standard deviation of the sensor's noise, in grey levels.
    bonnet, traffic
        Part of the vehicle itself, and another vehicle that comes and goes in the view.
    gps_error
        Metres: the root mean square of the track's error in plan.
    """

    road: RoadSetting = LANE
    camera_height: float = 1.5
    pitch: float = 60.0
    forward: bool = False
    fov: float | str = "155d"
    fisheye: bool | None = None
    pixels: int = 1280
    fps: int = 30
    speed: float = 7.0
    vibration: float = 1.0
    shutter: float = 0.001
    readout: float = 0.0
    grain: float = 2.0
    bonnet: bool = False
    traffic: bool = False
    gps_error: float = 2.5

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise UsageError(
                    f"--{name.replace('_', '-')} must be from {low:g} to {high:g}, not {value:g}"
                )
        if "car" in self.road.clutter:
            raise UsageError("--clutter: a drive has no parked cars; use --traffic")

    @property
    def lens(self) -> Lens:
        size = 2 * (self.pixels // 2), 2 * round(self.pixels * 9 / 32)  # Video codecs need even sides.
        return lens_from_fov(self.fov, size, fisheye=self.fisheye)


DEFAULT = Setting()
