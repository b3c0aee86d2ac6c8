"""The commands, and the fields of their forms. Whatever a form lacks goes into its further options."""

from __future__ import annotations

from typing import NamedTuple

TEXT, LIST, FILE, FILES, FOLDER, SWITCH, CRS = "text", "list", "file", "files", "folder", "switch", "crs"


class Field(NamedTuple):
    """An option by its ``--name``, or an input."""

    name: str
    label: str
    kind: str = TEXT
    required: bool = False

    @property
    def is_option(self) -> bool:
        return self.name.startswith("--")

    @property
    def key(self) -> str:
        return self.name.strip("-").replace("-", "_").upper()


class Command(NamedTuple):
    """``loads`` are the files that are shown. ``others`` are further results that QGIS may have open."""

    name: str
    title: str
    help: str
    fields: tuple[Field, ...]
    loads: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    has_results: bool = True
    keeps_review: bool = False

    @property
    def replaces(self) -> tuple[str, ...]:
        return self.others if self.keeps_review else self.loads + self.others


LAYERS, GEOJSON = "distress.gpkg", "distress.geojson"
TABLES = ("pci_distresses.csv", "pci_samples.csv", "pci_sections.csv")

OVERWRITE = Field("--overwrite", "Replace earlier results", SWITCH)
SYSTEM = Field("--crs", "CRS of input that states none", CRS)
DATE = Field("--date", "Day of the survey, as in 2025-04-03")
PIXEL_SIZE = Field("--pixel-size", "What a pixel covers, as in 0.5mm")
DRAWING = (Field("--page", "Page, from 1"), Field("--scale", "Scale, as in 1:50"), PIXEL_SIZE)
IN_FOLDER = Field("folder", "Or a folder of them", FOLDER)

COMMANDS = (
    Command(
        "init",
        "Draft a project file",
        "Writes project.toml in a folder, from the drawings, scans, imagery and tables in it.",
        (Field("folder", "Folder with the data", FOLDER, True), OVERWRITE),
        has_results=False,
    ),
    Command(
        "run",
        "Run a project",
        "Surveys every asset of a project file, by default into the folder results beside it. "
        "A rerun does only what changed, and applies your review.",
        (
            Field("project", "Project file", FILE, True),
            Field("--scheduler", "Address of a Dask cluster"),
            OVERWRITE._replace(label="Take over a folder of other results"),
        ),
        loads=("review.gpkg", LAYERS),
        others=("assets", *TABLES, "pci_history.csv", "condition_states.csv"),
        keeps_review=True,
    ),
    Command(
        "sections",
        "Read cross-sections from drawings",
        "Finds bridge cross-sections in PDF or scanned drawings, and measures them.",
        (Field("drawings", "Drawings", FILES, True), *DRAWING, OVERWRITE),
        others=("sections.dxf",),
    ),
    Command(
        "bridge",
        "Build a bridge model",
        "Sweeps a cross-section along an alignment, and writes an IFC model.",
        (
            Field("source", "Drawing, or sections.json", FILE, True),
            *DRAWING,
            Field("--section", "Which of several sections, from 1"),
            Field("--accept-review", "Build a section that needs review", SWITCH),
            Field("--alignment", "Alignment", FILE),
            Field("--start", "First station"),
            Field("--end", "Last station"),
            Field("--length", "Length of a straight bridge with no alignment"),
            SYSTEM,
            OVERWRITE,
        ),
        others=("sections.dxf",),
    ),
    Command(
        "defects",
        "Find defects in photos and orthophotos",
        "Finds and measures cracks, spalls, rust and other defects.",
        (Field("images", "Images", FILES), IN_FOLDER, PIXEL_SIZE, SYSTEM, DATE, OVERWRITE),
        loads=(LAYERS,),
        others=(GEOJSON, "masks", "overlays"),
    ),
    Command(
        "change",
        "Find change between two scans",
        "Finds the spalls, bulges, cracks, hinges and damp that are new in the later scan.",
        (
            Field("before", "Earlier scan", FILE, True),
            Field("after", "Later scan", FILE, True),
            Field("--stable", "The part that stayed put", FILE),
            SYSTEM,
            DATE,
            OVERWRITE,
        ),
        loads=(LAYERS,),
        others=(GEOJSON, "change.laz"),
    ),
    Command(
        "pavement",
        "Rate a road from scans or orthophotos",
        "Finds and measures pavement distress, and gives each sample unit a PCI.",
        (
            Field("inputs", "Scans, or orthophotos and surface models", FILES, True),
            Field("--centerline", "Street centre lines", FILE),
            Field("--sample-units", "Sample units", FILE),
            Field("--id-field", "Field with each section's ID"),
            SYSTEM,
            DATE,
            OVERWRITE,
        ),
        loads=(LAYERS, "surface.tif"),
        others=(GEOJSON, "labelled.laz", *TABLES),
    ),
    Command(
        "pci",
        "Compute the PCI",
        "Rates sample units and sections from tables of distresses, or a road's corrected distress.gpkg.",
        (Field("inputs", "Tables and GeoPackages", FILES, True), DATE, OVERWRITE),
        loads=("pci.gpkg",),
        others=TABLES,
    ),
    Command(
        "reconstruct",
        "Reconstruct a road from video",
        "Turns a video, or a folder of its frames, into a scan, an orthophoto and a surface model.",
        (
            Field("video", "Video", FILE),
            Field("folder", "Or a folder of frames", FOLDER),
            Field("--camera-height", "Height of the camera above the road, in metres", TEXT, True),
            Field("--fov", "Field of view, in degrees"),
            Field("--calibration", "Calibration of the camera", FILE),
            Field("--track", "GPS track", FILE),
            OVERWRITE,
        ),
        loads=("ortho.tif", "surface.tif"),
        others=("road.laz",),
    ),
    Command(
        "attach",
        "Put defects on a bridge model",
        "Attaches distress to the elements of an IFC model, and proposes their condition states.",
        (
            Field("model", "IFC model", FILE, True),
            Field("surveys", "Surveys, each a distress.gpkg", FILES, True),
            Field("--element", "AASHTO numbers, as in Deck=12; Girder=109", LIST),
            Field("--photo", "The element that each photo shows, as in 12.jpg=Deck; pier*=Pier 1", LIST),
            SYSTEM,
            OVERWRITE,
        ),
        others=("condition_states.csv", "attached.csv", "unattached.csv"),
    ),
    Command(
        "as-built",
        "Compare a scan with a bridge model",
        "Reports where the bridge as built departs from its IFC model.",
        (Field("model", "IFC model", FILE, True), Field("scans", "Scans", FILES, True), SYSTEM, OVERWRITE),
        others=("as_built.laz", "departures.csv"),
    ),
)
