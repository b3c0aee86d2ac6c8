"""A project's surveys, reviewed, compared between dates and written as one GeoPackage."""

from __future__ import annotations

from infra_gis.jobs.project_findings_types import Findings, Outline, Sighting, Visit

__all__ = ["Findings", "Outline", "Sighting", "Visit"]
