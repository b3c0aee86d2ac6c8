"""Tables of distresses and corrected GeoPackages to the PCI of sample units and sections."""

from __future__ import annotations

import datetime
import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from infra_gis.condition.merging import merge_inspections
from infra_gis.condition.pci import ALONE, SEVERITY_RULES
from infra_gis.errors import InputError, UsageError
from infra_gis.io.folders import as_paths
from infra_gis.io.geopackage import check_closed, write_ratings
from infra_gis.io.geopackage_roads import rated_layers
from infra_gis.io.paver import paver_date
from infra_gis.io.pci_table import read_inspections
from infra_gis.jobs.output import PathLike, check_output, drop_stale, staged_output
from infra_gis.jobs.pci_report import FACTS, pci_findings, pci_shapes, pci_spans, pci_tables
from infra_gis.jobs.pci_scores import RESULTS, Scores, gaps, score
from infra_gis.jobs.survey import check_inputs_kept, parse_date
from infra_gis.model.frame import Frame
from infra_gis.model.pci import Inspection
from infra_gis.model.road import TRACED
from infra_gis.report.html import write_report
from infra_gis.report.parts import Map, Strips

LAYERS, REPORT = "pci.gpkg", "report.html"


def score_pci(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    date: str | datetime.date | None = None,
    severity_rule: str = ALONE,
    paver: bool = False,
    overwrite: bool = False,
) -> Scores:
    """Compute the ASTM D6433 pavement condition index of sample units and sections.

    Parameters
    ----------
    inputs
        CSV files, workbooks, and GeoPackages of the ``pavement`` command. A table's rows complete the
        units that sensors rated.
    output
        The folder for the tables, PAVER's XML and the report. Without one, nothing is written.
    date
        The day of the inspections that state none, or an ambiguous one.
    severity_rule
        Where the several-severities rule applies: ``alone``, ``always`` or ``never``.
    paver
        Also send PAVER the units whose PCI is only an upper bound.

    Returns
    -------
    Scores
        Its ``units`` and ``sections`` are the rows of the tables. ``failures`` names inputs left out.
    """
    paths = as_paths(inputs)
    day, rule, names = parse_date(date), severity_rule.strip().lower(), [*RESULTS, LAYERS, REPORT]
    if rule not in SEVERITY_RULES:
        raise UsageError(f"--severity-rule {severity_rule}: give {', '.join(SEVERITY_RULES)}")
    if not paths:
        raise UsageError("there is nothing to score; give a table or a distress.gpkg")
    if output is not None:
        check_inputs_kept((Path(output, name) for name in names), paths)
        check_output(Path(output), names, overwrite=overwrite)
        check_closed(Path(output, LAYERS))
    with _no_collection():
        scores, frame = _score(list({path.resolve(): path for path in paths}.values()), day, rule)
        if output is not None:
            with staged_output(Path(output), overwrite=overwrite) as scratch:
                _write(scratch, scores, frame, paths, paver)
            drop_stale(Path(output), names, scores.files)
    return scores


@contextmanager
def _no_collection() -> Iterator[None]:
    """A large table makes millions of objects and no cycles, and the collector would double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _score(paths: Sequence[Path], day: datetime.date | None, rule: str) -> tuple[Scores, Frame | None]:
    """The scores, and the frame of their map if one GeoPackage gave it."""
    inspections: list[Inspection] = []
    notes, failures, maps = [], [], []
    for path in paths:
        try:
            if path.suffix.lower() == ".gpkg":
                from infra_gis.jobs.road_units import inspect_geopackage

                found, remarks, frame, placed = inspect_geopackage(path)
                maps.append((frame, placed))
                if sum(other.suffix.lower() == ".gpkg" for other in paths) > 1:
                    for one in found:  # every file numbers its traced roads from 1
                        one.branch_id = path.as_posix() if one.section_id.startswith(TRACED) else ""
            else:
                found, remarks = read_inspections(path)
        except InputError as error:
            failures.append(str(error))
        else:
            inspections += found
            notes += remarks
    if len(failures) == len(paths):
        raise InputError(failures[0])
    merged, remarks = merge_inspections(inspections)
    for unit in merged if day else ():
        unit.date = unit.date if paver_date(unit.date) else str(day)[:10]
    if failures:
        remarks.append(f"{len(failures)} input(s) could not be read, and their units are left out.")
    scores = score(merged, [*notes, *remarks], rule)
    scores.failures = failures
    if len(maps) != 1:
        return scores, None
    scores.placed = maps[0][1]
    return scores, maps[0][0]


def _write(scratch: Path, scores: Scores, frame: Frame | None, paths: Sequence[Path], paver: bool) -> None:
    scores.write(scratch, paver=paver)
    if frame:
        write_ratings(scratch / LAYERS, frame, rated_layers(scores.rated_sections, scores.placed))
        scores.files.append(LAYERS)
    write_report(
        scratch / REPORT,
        title="Pavement condition index",
        findings=pci_findings(scores),
        not_assessed=[*scores.failures, *gaps(scores.rated_units)],
        figures=[Map(shapes=pci_shapes(scores), frame=frame), Strips(pci_spans(scores))],
        tables=pci_tables(scores),
        facts={"Inputs": ", ".join(path.name for path in paths), **FACTS},
        notes=scores.notes,
    )
    scores.files.append(REPORT)
