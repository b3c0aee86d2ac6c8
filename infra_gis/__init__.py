"""Bridge drawings to georeferenced IFC models."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from infra_gis.errors import InfraGisError
    from infra_gis.io.alignments import read_alignment
    from infra_gis.io.sections_json import read_sections_json
    from infra_gis.jobs.bridge import Layout, Reading, Route, build_bridge
    from infra_gis.jobs.evaluate import evaluate_sections
    from infra_gis.jobs.sections import extract_sections
    from infra_gis.jobs.synth import generate_drawings
    from infra_gis.jobs.train import train_sections

__all__ = [
    "InfraGisError",
    "Layout",
    "Reading",
    "Route",
    "build_bridge",
    "evaluate_sections",
    "extract_sections",
    "generate_drawings",
    "read_alignment",
    "read_sections_json",
    "train_sections",
]

_MODULES = {
    "InfraGisError": "errors",
    "Layout": "jobs.bridge",
    "Reading": "jobs.bridge",
    "Route": "jobs.bridge",
    "build_bridge": "jobs.bridge",
    "evaluate_sections": "jobs.evaluate",
    "extract_sections": "jobs.sections",
    "generate_drawings": "jobs.synth",
    "read_alignment": "io.alignments",
    "read_sections_json": "io.sections_json",
    "train_sections": "jobs.train",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
