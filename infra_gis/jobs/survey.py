"""What every job that makes a Survey does with it."""

from __future__ import annotations

import datetime
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from infra_gis.errors import UsageError
from infra_gis.io.geojson import write_geojson
from infra_gis.io.geopackage import Ratings, check_closed, write_survey
from infra_gis.io.stamps import hash_file
from infra_gis.jobs.output import check_output
from infra_gis.model.survey import KINDS, Input, Survey
from infra_gis.report.tables import SIZES

GEOPACKAGE, GEOJSON = "distress.gpkg", "distress.geojson"


def parse_date(date: str | datetime.date | None) -> datetime.date | None:
    """Only the year can come first, since 03/04/2025 is a different day in different countries.

    >>> parse_date(" 2025/4/3")
    datetime.date(2025, 4, 3)
    """
    if date is None or isinstance(date, datetime.date):
        return date
    try:
        return datetime.datetime.strptime(date.strip().replace("/", "-").replace(".", "-"), "%Y-%m-%d").date()
    except ValueError:
        raise UsageError(f"--date {date}: give the year, the month and the day, as in 2025-04-03") from None


def hash_inputs(role: str, paths: Iterable[Path]) -> list[Input]:
    return [Input(role, path.name, hash_file(path)) for path in paths]


def check_survey_output(folder: Path, others: Sequence[str], *, overwrite: bool) -> None:
    """Refuse a folder whose layers, or ``others``, may not or cannot be replaced."""
    check_output(folder, [GEOPACKAGE, GEOJSON, *others], overwrite=overwrite)
    check_closed(folder / GEOPACKAGE)


def write_layers(scratch: Path, survey: Survey, ratings: Ratings | None = None) -> list[str]:
    """Write the GeoPackage, and the GeoJSON if the survey has a place on the Earth. Returns their names."""
    write_survey(scratch / GEOPACKAGE, survey, ratings)
    return [GEOPACKAGE, *[GEOJSON] * write_geojson(scratch / GEOJSON, survey)]


def distress_records(survey: Survey) -> list[dict[str, Any]]:
    """The distresses without their geometry, as ``--json`` prints them."""
    names = (*SIZES, "width_error_m", "note")
    return [
        {"id": number, "kind": distress.kind} | {name: getattr(distress, name) for name in names}
        for number, distress in enumerate(survey.distresses, 1)
    ]


def count_kinds(survey: Survey) -> str:
    counts = Counter(distress.kind for distress in survey.distresses)
    return ", ".join(f"{KINDS[kind].lower()} {count}" for kind, count in counts.most_common()) or "none"


def check_inputs_kept(results: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write a result over an input, with or without ``--overwrite``."""
    kept = {path.resolve() for path in inputs}
    if taken := [path for path in results if path.resolve() in kept]:
        raise UsageError(f"{min(taken)}: is an input and would be replaced; choose another output folder")
