"""Bridge drawings to georeferenced IFC models, and photos and laser scans to distress layers."""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING

# Or ONNX Runtime sends usage reports, with an identifier of the machine, from the moment it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from infra_gis.errors import InfraGisError
    from infra_gis.io.alignments import read_alignment
    from infra_gis.io.geopackage_reader import read_survey
    from infra_gis.io.labelled_clouds import Labelling
    from infra_gis.io.las import write_laz
    from infra_gis.io.remote import fetch
    from infra_gis.io.scans import read_scan
    from infra_gis.io.sections_json import read_sections_json
    from infra_gis.jobs.as_built import compare_as_built
    from infra_gis.jobs.attach import attach_defects
    from infra_gis.jobs.bridge import Layout, Reading, Route, build_bridge
    from infra_gis.jobs.change import Paper, detect_change
    from infra_gis.jobs.defects import detect_defects
    from infra_gis.jobs.epochs import Placement
    from infra_gis.jobs.evaluate import evaluate_sections
    from infra_gis.jobs.evaluate_change import evaluate_change
    from infra_gis.jobs.evaluate_defects import evaluate_defects
    from infra_gis.jobs.evaluate_field import evaluate_field
    from infra_gis.jobs.evaluate_pavement import evaluate_pavement
    from infra_gis.jobs.info import read_info
    from infra_gis.jobs.pavement import Sensor, assess_pavement
    from infra_gis.jobs.pci import score_pci
    from infra_gis.jobs.project import run_project
    from infra_gis.jobs.project_draft import draft_project
    from infra_gis.jobs.reconstruct import Camera, reconstruct_road
    from infra_gis.jobs.road_streets import Streets
    from infra_gis.jobs.sections import extract_sections
    from infra_gis.jobs.synth import generate_drawings
    from infra_gis.jobs.synth_defects import generate_defects
    from infra_gis.jobs.synth_drives import DriveSetting, generate_drive
    from infra_gis.jobs.synth_roads import RoadSetting, generate_roads
    from infra_gis.jobs.synth_scans import generate_scans
    from infra_gis.jobs.train import train_sections
    from infra_gis.jobs.train_defects import train_defects
    from infra_gis.jobs.train_detector import train_detector
    from infra_gis.jobs.train_pavement import train_pavement
    from infra_gis.model.frame import Frame
    from infra_gis.model.scan import Points, Scan
    from infra_gis.synth.scans import Setting

__all__ = [
    "Camera",
    "DriveSetting",
    "Frame",
    "InfraGisError",
    "Labelling",
    "Layout",
    "Paper",
    "Placement",
    "Points",
    "Reading",
    "RoadSetting",
    "Route",
    "Scan",
    "Sensor",
    "Setting",
    "Streets",
    "assess_pavement",
    "attach_defects",
    "build_bridge",
    "compare_as_built",
    "detect_change",
    "detect_defects",
    "draft_project",
    "evaluate_change",
    "evaluate_defects",
    "evaluate_field",
    "evaluate_pavement",
    "evaluate_sections",
    "extract_sections",
    "fetch",
    "generate_defects",
    "generate_drawings",
    "generate_drive",
    "generate_roads",
    "generate_scans",
    "read_alignment",
    "read_info",
    "read_scan",
    "read_sections_json",
    "read_survey",
    "reconstruct_road",
    "run_project",
    "score_pci",
    "train_defects",
    "train_detector",
    "train_pavement",
    "train_sections",
    "write_laz",
]

_MODULES = {
    "Camera": "jobs.reconstruct",
    "Frame": "model.frame",
    "InfraGisError": "errors",
    "Labelling": "io.labelled_clouds",
    "Layout": "jobs.bridge",
    "Paper": "jobs.change",
    "Placement": "jobs.epochs",
    "Points": "model.scan",
    "Reading": "jobs.bridge",
    "DriveSetting": "jobs.synth_drives",
    "RoadSetting": "jobs.synth_roads",
    "Route": "jobs.bridge",
    "Scan": "model.scan",
    "Sensor": "jobs.pavement",
    "Setting": "synth.scans",
    "Streets": "jobs.road_streets",
    "assess_pavement": "jobs.pavement",
    "attach_defects": "jobs.attach",
    "build_bridge": "jobs.bridge",
    "compare_as_built": "jobs.as_built",
    "detect_change": "jobs.change",
    "detect_defects": "jobs.defects",
    "evaluate_change": "jobs.evaluate_change",
    "evaluate_defects": "jobs.evaluate_defects",
    "evaluate_field": "jobs.evaluate_field",
    "evaluate_pavement": "jobs.evaluate_pavement",
    "evaluate_sections": "jobs.evaluate",
    "extract_sections": "jobs.sections",
    "fetch": "io.remote",
    "generate_defects": "jobs.synth_defects",
    "generate_drawings": "jobs.synth",
    "generate_drive": "jobs.synth_drives",
    "generate_roads": "jobs.synth_roads",
    "generate_scans": "jobs.synth_scans",
    "read_alignment": "io.alignments",
    "read_info": "jobs.info",
    "read_scan": "io.scans",
    "read_sections_json": "io.sections_json",
    "read_survey": "io.geopackage_reader",
    "reconstruct_road": "jobs.reconstruct",
    "run_project": "jobs.project",
    "draft_project": "jobs.project_draft",
    "score_pci": "jobs.pci",
    "train_defects": "jobs.train_defects",
    "train_detector": "jobs.train_detector",
    "train_pavement": "jobs.train_pavement",
    "train_sections": "jobs.train",
    "write_laz": "io.las",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
