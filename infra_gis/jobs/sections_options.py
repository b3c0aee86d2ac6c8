"""What a user chooses for reading a drawing, in `sections` and in `bridge` alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from infra_gis.jobs.output import PathLike


@dataclass(frozen=True, kw_only=True)
class DrawingOptions:
    """Each is the option of that name of ``infra-gis sections``, as a number or as typed there."""

    page: int | None = None
    box: str | Sequence[float] | None = None
    scale: float | str | None = None
    pixel_size: float | str | None = None
    unit: str | None = None
    method: str = "default"
    model: PathLike | None = None
    sam: PathLike | None = None
    loss: str | None = None
