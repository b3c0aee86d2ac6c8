"""A project: assets, and what was recorded of each by date. Its fields are the keys of the project file."""

from __future__ import annotations

import datetime
import hashlib
import re
from collections import Counter
from typing import Annotated, Any, Literal, Self, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

MOST_ASSETS = 100_000

LONGEST_FOLDER = 60
"""Characters of an asset's folder, which leaves room in Windows' paths of 260."""

_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def plain_key(key: str) -> str:
    """
    >>> plain_key("Pixel-Size"), plain_key("centre line")
    ('pixel_size', 'centerline')
    """
    key = re.sub(r"[-\s]+", "_", key.strip().lower())
    return re.sub("^cent(re|er)_?line$", "centerline", key)


def _located(name: str, info: ValidationInfo) -> str:
    """The context of a validation says where a name points."""
    if re.search(r"[\x00-\x1f]", name):
        raise ValueError(
            r"a backslash in double quotes, as in \n or \t, is no separator; write / in its place"
        )
    return info.context(name) if info.context else name


def _day(value: object) -> object:
    if isinstance(value, str) and (parts := re.fullmatch(r"\s*(\d{4})[-/.](\d\d?)[-/.](\d\d?)\s*", value)):
        return datetime.date(*map(int, parts.groups()))
    if not isinstance(value, datetime.date):
        raise ValueError("give the year, the month and the day, as in 2025-04-03")
    return value.date() if isinstance(value, datetime.datetime) else value


def _several(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[
    str, Field(min_length=1, coerce_numbers_to_str=True), WithJsonSchema({"type": ["string", "number"]})
]
File = Annotated[str, Field(min_length=1), AfterValidator(_located)]
Files = Annotated[list[File], BeforeValidator(_several, list[File] | File)]
Texts = Annotated[list[Text], BeforeValidator(_several, list[Text] | Text)]
Day = Annotated[datetime.date, BeforeValidator(_day)]


def key(meaning: str, default: Any = None) -> Any:
    return Field(default, description=meaning)


class Table(BaseModel):
    """A table of the file. Keys are the options of the commands, with underscores."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        plain = {plain_key(name): value for name, value in given.items()}
        if len(plain) < len(given):
            raise ValueError(
                f"{Counter(map(plain_key, given)).most_common(1)[0][0]} is given twice; keep one"
            )
        return plain

    def given(self, *names: str) -> dict[str, Any]:
        """The named keys that have a value."""
        return {name: value for name in names if (value := getattr(self, name)) not in (None, [], {})}


class Visit(Table):
    """What was recorded of an asset on one day."""

    date: Day = key("The day, as in 2025-04-03.", ...)
    scans: Files = key("Laser scans, which together are one epoch.", [])
    imagery: Files = key("Orthophotos and their folders. On a road, also surface models.", [])
    photos: Files = key("Photos and their folders.", [])
    video: File | None = key("A road's video, or a folder of its frames.")
    tables: Files = key("A road's walking surveys, as CSV or xlsx.", [])
    layers: Files = key("A distress.gpkg that a command made earlier.", [])
    crs: Text | None = key("The CRS of this day's files that state none, in place of the asset's.")
    unit: Text | None = key("The unit of scans that state none.")
    up: Text | None = key("The axis of a road's scan that points into the air.")
    pixel_size: Text | None = key("For images with no other scale, as in 0.5mm.")
    scales: File | None = key("A table of each photo's pixel size.")
    everywhere: bool = key("Also survey what seems to be scenery in photos.", False)
    photo_model: File | None = key("An ONNX model in place of the shipped one.")
    photo_elements: dict[str, Text] = key("The element that each photo, or pattern of names, shows.", {})
    stable: File | None = key("The part that stayed put since the last scan.")
    scanners: Texts = key("Places from which the scan was taken, each as X,Y,Z.", [])
    height_offset: float | None = key("Metres to add to these scans' heights to match the scans before.")
    position_error: float | None = Field(
        None, gt=0, lt=1000, description="Metres by which positions may be off."
    )
    camera_height: Text | None = key("Of the video's camera above the road.")
    fov: Text | None = key("The video's field of view, in degrees.")
    fisheye: bool | None = key("Whether that is a fisheye's. By default, a wide one is.")
    clock_offset: Text | None = key("How far the camera's clock is ahead of UTC, as in +02:00.")
    calibration: File | None = key("The calibration of the video's camera.")
    track: File | None = key("The video's GPS track.")

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if not self.given("scans", "imagery", "photos", "video", "tables", "layers"):
            raise ValueError("the survey lists no file; give scans, imagery, photos, video, tables or layers")
        if self.video and self.camera_height is None:
            raise ValueError("a video has no scale of its own; give camera_height")
        if self.video and self.scans:
            raise ValueError("a video and scans of one day would count each distress twice; give one")
        return self


READING = ("page", "box", "scale", "pixel_size", "unit", "section", "accept_review")
ROUTE = ("alignment", "alignment_name", "start", "end", "elevation", "length")
LAYOUT = ("material", "offset", "supports", "skew", "mirror", "sections_at", "vary", "crossfall")
"""The keys that say how a drawing becomes a model."""


class Bridge(Table):
    """Where a bridge's model comes from: a drawing and a route, or your own IFC file."""

    drawing: File | None = key("A drawing, or a sections.json.")
    ifc: File | None = key("Your own model, in place of a drawing.")
    page: int | None = key("The drawing's page, from 1.")
    box: Texts = key("Where to look on the page: four fractions.", [])
    scale: Text | None = key("The drawing's scale, as in 1:50.")
    pixel_size: Text | None = key("What one pixel of the drawing covers.")
    unit: Text | None = key("The unit of printed dimensions that state none.")
    section: int | None = key("Which of several sections, from 1.")
    accept_review: bool = key("Build a section whose status is review.", False)
    alignment: File | None = key("LandXML, IFC or GIS lines.")
    alignment_name: Text | None = key("Which of several alignments.")
    start: Text | None = key("The first station.")
    end: Text | None = key("The last station.")
    elevation: float | None = key("A level profile in place of the alignment's.")
    length: Text | None = key("Of a straight bridge with no alignment.")
    material: Text | None = key("The material's name.")
    offset: Texts = key("From the alignment to the deck's top centre: to the right, and up.", [])
    supports: Texts = key("The stations of the supports between the ends.", [])
    skew: Texts = key("Degrees from square.", [])
    mirror: bool = key("The drawing looks from the end back to the start.", False)
    sections_at: Texts = key("Stations with their sections, as in 230:1.", [])
    vary: Texts = key("Stations with parameters, as in 260:depth=2.", [])
    crossfall: Texts = key("Stations with the fall of each side, as in 230:2.5,-2.5.", [])
    elements: dict[str, Text] = key("The AASHTO number of each element, by its name or GlobalId.", {})
    crack_limits: dict[str, Texts] = key("Your own widths between the condition states.", {})
    tolerance: Text | None = key("How far from an element a distress may lie.")
    height_offset: float | None = key("Metres to add to the surveys' heights to match the model's.")
    as_built_tolerance: Text | None = key("How far a scan may depart from the model.")
    bare_deck: bool = key("The deck has no surfacing, so that its top is compared too.", False)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.drawing) == bool(self.ifc):
            raise ValueError("give either drawing or ifc")
        if self.ifc and (unused := self.model_fields_set & {*READING, *ROUTE, *LAYOUT}):
            raise ValueError(f"{min(unused)} applies only to a drawing; leave it out")
        return self


class Road(Table):
    """Where a road's sections and sample units lie. With neither file, they are traced."""

    centerline: File | None = key("Street centre lines.")
    sample_units: File | None = key("Sample units as polygons.")
    layer: Text | None = key("The layer of that file.")
    id_field: Text | None = key("The field with each section's ID.")
    sample_field: Text | None = key("The field with each sample unit's ID.")
    width_field: Text | None = key("The field with each street's width.")
    width_unit: Text | None = key("The unit of that field: m or ft.")
    width: Text | None = key("The width of streets that state none.")
    surface: Text | None = key("asphalt, concrete or gravel.")


_FILES = {
    name
    for table in (Visit, Bridge, Road)
    for name, hint in get_type_hints(table, include_extras=True).items()
    if hint in (Files, File | None)
}

Kind = Annotated[
    Literal["bridge", "structure", "road"], BeforeValidator(lambda kind: str(kind).strip().lower())
]


class Asset(Table):
    id: Text = key("Yours for the asset. Reviews and history go by it, so keep it.", ...)
    kind: Kind = key("bridge, road, or structure for a tunnel, a wall or the like.", ...)
    name: Text | None = key("What the report calls it.")
    crs: Text | None = key("The CRS of its files that state none.")
    bridge: Bridge | None = None
    road: Road | None = None
    surveys: list[Visit] = []

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.bridge if self.kind == "road" else self.road:
            raise ValueError(f"a {self.kind} has no {'bridge' if self.bridge else 'road'} table; check kind")
        if self.kind != "road" and any(visit.video or visit.tables for visit in self.surveys):
            raise ValueError("video and tables are for roads; list them under an asset of kind road")
        if not self.bridge and not self.surveys:
            raise ValueError("the asset lists no file; give it a survey or a bridge")
        if twice := [day for day, count in Counter(one.date for one in self.surveys).items() if count > 1]:
            raise ValueError(f"two surveys are dated {twice[0]}; list that day's files in one")
        return self

    @property
    def visits(self) -> list[Visit]:
        """The surveys, the earliest first."""
        return sorted(self.surveys, key=lambda visit: visit.date)

    @property
    def files(self) -> list[str]:
        """Every file, folder, wildcard and URL that it lists."""
        tables = filter(None, [self.bridge, self.road, *self.surveys])
        values = [value for table in tables for value in table.given(*_FILES & vars(table).keys()).values()]
        return [name for value in values for name in ([value] if isinstance(value, str) else value)]

    @property
    def folder(self) -> str:
        """A name that every file system takes, and that no other ID gives.

        >>> Asset(id="../B 7", kind="bridge", bridge={"ifc": "b.ifc"}).folder
        'B_7-16820d1e'
        """
        name = re.sub(r"[^\w .-]+|^\.+|\.+$", "_", self.id)[:LONGEST_FOLDER]
        if name == self.id and not _DEVICES.fullmatch(name):
            return name
        return f"{re.sub(r'[ .]', '_', name).strip('_')}-{hashlib.sha256(self.id.encode()).hexdigest()[:8]}"


class Project(Table):
    """An infra_gis project file. Paths are taken from its folder."""

    schema_version: Literal[1] = key("The version of this format.", 1)
    name: Text | None = key("The report's title.")
    crs: Text | None = key("The CRS of the results. By default, the one that most surveys have.")
    assets: list[Asset] = Field(min_length=1, max_length=MOST_ASSETS)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        name, count = Counter(asset.id.casefold() for asset in self.assets).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} assets have the id {name}, whatever its case; give each its own")
        return self
