"""A section's values as a report prints them."""

from __future__ import annotations

from infra_gis.geometry.templates.parameters import kind_of
from infra_gis.model.section import Section


def length_text(section: Section, length: float) -> str:
    """In metres, or in pixels where the section has no scale."""
    return f"{length:.3f} m" if section.shape else f"{length:.1f} px"


def provenance_text(section: Section, name: str) -> str:
    """``printed``, or ``measured`` with its standard error; empty where that is not known."""
    if not (known := section.provenance.get(name)):
        return "edited" if name in section.edited else ""
    size = known.uncertainty or 0.0
    error = f"{size:.2f} %" if kind_of(name) == "percent" else f"{1000 * size:.1f} mm"
    return known.source + (f" ± {error}" if known.uncertainty else "")


def parameter_text(section: Section, name: str, value: float) -> str:
    if kind_of(name) == "count":
        return f"{value:.0f}"
    return f"{value:.2f} %" if kind_of(name) == "percent" else length_text(section, value)
