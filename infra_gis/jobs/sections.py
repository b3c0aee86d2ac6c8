"""The sections job: drawings become sections.json, a DXF and an overlay for each page."""

from __future__ import annotations

import itertools
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from infra_gis.errors import InfraGisError, InputError, UsageError
from infra_gis.inference.segmenter import SECTION_WEIGHTS, cores, load_predictor
from infra_gis.io.drawings import read_sheets
from infra_gis.io.dxf import write_dxf
from infra_gis.io.folders import as_paths
from infra_gis.io.sections_json import read_sections_json, section_record, write_sections_json
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.sections_options import DrawingOptions
from infra_gis.jobs.sections_paper import load_paper_pipeline, paper_note
from infra_gis.jobs.units import METRES, check_method, parse_box, parse_length, parse_scale
from infra_gis.jobs.workers import in_order
from infra_gis.model.section import Scale, Section
from infra_gis.model.sheet import Sheet
from infra_gis.report.html import write_report
from infra_gis.report.overlay import draw_overlay
from infra_gis.report.sections import section_findings
from infra_gis.sections import CLASSES, find_sections
from infra_gis.sections.printed import read_printed
from infra_gis.sections.printed.notation import UNITS

RESULTS = ("sections.json", "sections.dxf", "report.html")

FINEST_PIXEL = 1e-4
"""Metres. A scan of a 1:5 detail at 1200 dpi is about this fine."""

PAGES_AT_ONCE = 2
"""One page's geometry is worked out while the networks run on the other. Each may take 0.8 GB."""


@dataclass(frozen=True)
class PageResult:
    """The sections on one page, and a PNG that shows them."""

    sections: list[Section]
    overlay: bytes
    overlay_name: str
    blank: str | None = None
    """Says so, if nothing at all is drawn on the page."""


@dataclass(frozen=True)
class SectionsResult:
    """What was found, why any drawing or page could not be read, the files written, and the blank pages."""

    sections: list[Section]
    failures: list[str]
    files: list[Path]
    blank: list[str]

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        bulky = ("outline", "in_pixels", "as_written", "dimensions")
        records = [section_record(section) for section in self.sections]
        return {
            "sections": [
                {key: value for key, value in record.items() if key not in bulky} for record in records
            ],
            "failures": self.failures,
            "blank": self.blank,
            "files": [str(file) for file in self.files],
        }


class DrawingReader:
    """Reads drawings with one set of options, and numbers their sections in one run."""

    def __init__(self, options: DrawingOptions | None = None):
        options = options or DrawingOptions()
        scale, pixel_size, unit = options.scale, options.pixel_size, options.unit
        if scale is not None and pixel_size is not None:
            raise UsageError("--scale and --pixel-size both set the scale; give only one of them")
        check_method(options.method)
        self._page = options.page
        self._unit = None if unit is None else unit.strip().lower()
        if self._unit not in (None, *UNITS):
            raise UsageError(f"--unit {unit}: give one of {', '.join(UNITS)}")
        if unit and options.method != "default":
            raise UsageError("--method paper reads no dimensions, so takes no --unit; give --scale")
        self._box = None if options.box is None else parse_box(options.box)
        self._ratio = None if scale is None else parse_scale(scale)
        self._pixel_size = None if pixel_size is None else parse_length(pixel_size, "--pixel-size")
        if self._pixel_size is not None and self._pixel_size < FINEST_PIXEL:
            raise UsageError(
                f"--pixel-size {pixel_size}: is under 0.1 mm; give the size on the bridge, not on paper"
            )
        self.paper = load_paper_pipeline(options.method, options.model, options.sam, options.loss)
        if not self.paper:
            self._predict = load_predictor(Path(options.model or SECTION_WEIGHTS), CLASSES)
        self._sections = 0
        self._stems: Counter[str] = Counter()

    def _scale(self, path: Path, sheet: Sheet) -> Scale | None:
        if self._pixel_size is not None:
            if not sheet.own_pixels:
                raise UsageError(
                    f"{path}: page {sheet.page} has no pixels of its own for --pixel-size; give --scale, "
                    "or choose a scanned page with --page"
                )
            return Scale(self._pixel_size, "--pixel-size")
        if self._ratio is None:
            return None
        if sheet.dpi is None:
            raise UsageError(
                f"{path}: states no scan resolution, so --scale cannot size it; give --pixel-size"
            )
        return Scale(
            self._ratio * METRES["in"] / sheet.dpi, f"--scale 1:{self._ratio:g} at {sheet.dpi:.5g} dpi"
        )

    def sections_on(self, sheet: Sheet, scale: Scale | None) -> list[Section]:
        if self.paper:
            return self.paper(sheet, scale=scale, box=self._box)
        sections = find_sections(sheet, self._predict, scale=scale, box=self._box)
        return read_printed(sheet, sections, unit=self._unit)

    def _searched(
        self, path: Path, sheets: Iterable[Sheet], count: int
    ) -> Iterator[tuple[Sheet, list[Section]]]:
        def search(sheet: Sheet) -> list[Section]:
            return self.sections_on(sheet, self._scale(path, sheet))

        if self.paper or (threads := min(count, cores(), PAGES_AT_ONCE)) < 2:
            yield from ((sheet, search(sheet)) for sheet in sheets)
            return
        with ThreadPoolExecutor(threads) as pool:
            try:
                yield from in_order(lambda one: pool.submit(search, one).result, sheets, lambda: threads - 1)
            except (KeyboardInterrupt, GeneratorExit):  # the latter if it came while an overlay was drawn
                print("stopping once the pages in work have ended", file=sys.stderr, flush=True)
                pool.shutdown(cancel_futures=True)
                raise

    def read(self, path: Path, failures: list[InfraGisError] | None = None) -> list[PageResult]:
        """A broken page among several is added to ``failures``; without them it is an error."""
        broken: dict[int, InputError] = {}
        count, sheets = read_sheets(path, self._page, None if failures is None else broken)
        self._stems[path.stem.lower()] += 1
        repeat = self._stems[path.stem.lower()]
        stem = path.stem if repeat == 1 else f"{path.stem}.{repeat}"
        pages, number = [], self._sections
        for sheet, sections in tracked(self._searched(path, sheets, count), f"{path.name}: page", count):
            overlay = draw_overlay(sheet, sections, number + 1)
            empty = not sections and sheet.image.min() == sheet.image.max()
            blank = f"{path}: page {sheet.page} is blank; if it should not be, export it again"
            name = f"{stem}.p{sheet.page}.overlay.png"
            pages.append(PageResult(sections, overlay, name, blank if empty else None))
            number += len(sections)
        self._sections = number
        if failures is not None:
            failures += (InputError(f"{error} (page {page} is left out)") for page, error in broken.items())
        return pages


def _keep_edits(earlier: Path, folder: Path) -> None:
    """Copy a sections.json that is about to be replaced, if it holds a user's work."""
    if not earlier.is_file():
        return
    with suppress(InputError):  # a file that does not read is one that somebody is editing
        if not any(
            section.edited or section.drawn is section.shape for section in read_sections_json(earlier)
        ):
            return
    names = (f"sections.edited-{number}.json" for number in itertools.count(1))
    shutil.copyfile(earlier, folder / next(name for name in names if not earlier.with_name(name).exists()))


def write_sections(folder: Path, pages: Sequence[PageResult]) -> None:
    """Write into the scratch folder of `staged_output`."""
    _keep_edits(folder.parent / RESULTS[0], folder)
    sections = [section for page in pages for section in page.sections]
    write_sections_json(folder / "sections.json", sections)
    write_dxf(folder / "sections.dxf", sections)
    for page in pages:
        (folder / page.overlay_name).write_bytes(page.overlay)


def extract_sections(
    drawings: PathLike | Sequence[PathLike], output: PathLike, *, overwrite: bool = False, **options: Any
) -> SectionsResult:
    """Find and measure the cross-sections in drawings, as ``infra-gis sections`` does.

    A drawing or page that cannot be read is listed in ``failures`` and the rest are written. If none can be
    read, the error is raised and nothing is written.

    Parameters
    ----------
    options
        Those of `DrawingOptions`, such as ``page=2`` or ``scale="1:50"``.
    """
    paths = as_paths(drawings)
    folder = Path(output)
    if not paths:
        raise UsageError("no drawing was given; name at least one")
    check_output(folder, RESULTS, overwrite=overwrite)
    reading = DrawingOptions(**options)
    reader = DrawingReader(reading)
    pages: list[PageResult] = []
    failures: list[InfraGisError] = []
    for path in tracked(paths, "drawing", len(paths)):
        try:
            pages += reader.read(path, failures)
        except InfraGisError as error:
            failures.append(error)
    if not pages:
        raise failures[0] if len(failures) == 1 else InputError(" | ".join(map(str, failures)))
    sections = [section for one in pages for section in one.sections]
    blank = [one.blank for one in pages if one.blank]
    notes = [
        "A printed dimension governs where it was read and tied to the section. Other lengths are measured "
        "on the drawn lines, and are only as true as the drawing is to scale."
        if reading.method == "default"
        else paper_note(reading.model)
    ]
    with staged_output(folder, overwrite=overwrite) as scratch:
        write_sections(scratch, pages)
        write_report(
            scratch / "report.html",
            title="Cross-sections",
            findings=section_findings(sections),
            not_assessed=[f"Not read: {failure}" for failure in failures] + blank,
            sections=sections,
            pictures={one.overlay_name: one.overlay for one in pages if one.sections or len(pages) == 1},
            facts={"Drawings": ", ".join(path.name for path in paths), "Pages read": str(len(pages))},
            notes=notes,
        )
    files = [folder / name for name in (*RESULTS, *(one.overlay_name for one in pages))]
    return SectionsResult(sections, [str(failure) for failure in failures], files, blank)
