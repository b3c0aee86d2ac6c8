"""The bridge job: a drawing or sections.json, and an alignment, become an IFC model and an Allplan script."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from infra_gis.errors import GeometryError, InputError, OutputError, UsageError
from infra_gis.geometry.plausible import with_size_checked
from infra_gis.geometry.sweep import sweep
from infra_gis.geometry.templates import TEMPLATES, accepted_names, describe
from infra_gis.io.allplan import write_allplan
from infra_gis.io.ifc import write_ifc
from infra_gis.io.sections_json import read_sections_json
from infra_gis.jobs.bridge_choice import typical_section
from infra_gis.jobs.bridge_notes import assumptions_of, facts_of, findings_of
from infra_gis.jobs.bridge_options import Layout, Reading, Route
from infra_gis.jobs.bridge_site import Site, site_of
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import Progress
from infra_gis.jobs.sections_options import DrawingOptions
from infra_gis.jobs.units import parse_length
from infra_gis.model.bridge import NOT_VERIFIED, Bridge, Member, PlacedSection
from infra_gis.model.section import Scale, Section
from infra_gis.report.html import write_report
from infra_gis.report.parts import Model, Solid

if TYPE_CHECKING:
    from infra_gis.jobs.sections import PageResult

__all__ = ["BridgeResult", "Layout", "Reading", "Route", "build_bridge"]

RESULTS = ("bridge.ifc", "allplan/bridge.tcl", "report.html")
DRAWING_RESULTS = ("sections.json", "sections.dxf")


@dataclass(frozen=True)
class BridgeResult:
    """The bridge as it was built, its solids in the alignment's frame, and the files written."""

    bridge: Bridge
    members: tuple[Member, ...]
    files: tuple[Path, ...]

    @property
    def volume(self) -> float:
        """Cubic metres in all members."""
        return sum(member.mesh.volume for member in self.members)

    @property
    def facts(self) -> dict[str, str]:
        """What was built, as labelled lines."""
        return facts_of(self.bridge, self.members)

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints. Lengths are metres; stations are in the alignment's units."""
        bridge, crs = self.bridge, self.bridge.alignment.frame.crs
        return {
            "name": bridge.name,
            "files": [str(file) for file in self.files],
            "sections": [
                {"template": shape.template, "width": round(shape.width, 6), "depth": round(shape.depth, 6)}
                for _, _, shape in bridge.sections
            ],
            "alignment": bridge.alignment.name,
            "crs": crs.to_string() if crs else None,
            "supports": [
                {"station": float(bridge.station(at)), "skew": skew} for at, skew in bridge.supports
            ],
            "length": round(bridge.end - bridge.start, 6),
            "volume": round(self.volume, 6),
            "members": [{"name": one.name, "volume": round(one.mesh.volume, 6)} for one in self.members],
            "assumptions": dict(bridge.assumptions),
        }


def _read_saved(path: Path, reading: Reading) -> list[Section]:
    for name in (field.name for field in fields(DrawingOptions)):
        if name != "pixel_size" and getattr(reading, name) != getattr(Reading, name):
            remedy = "give --pixel-size" if name == "scale" else "leave it out, or choose with --section"
            raise UsageError(f"{path}: --{name} applies only to a drawing; {remedy}")
    if reading.pixel_size is None:
        return read_sections_json(path)
    return read_sections_json(
        path, scale=Scale(parse_length(reading.pixel_size, "--pixel-size"), "--pixel-size")
    )


def _read_drawing(path: Path, reading: Reading) -> list[PageResult]:
    from infra_gis.jobs.sections import DrawingReader  # loads the network, which sections.json does not need

    return DrawingReader(reading).read(path)


def _choose(
    path: Path, sections: Sequence[Section], site: Site, reading: Reading
) -> tuple[tuple[PlacedSection, ...], str | None]:
    """The sections to build, each at its distance; and which was chosen and why, if the user did not."""
    if not sections:
        raise InputError(f"{path}: holds no section that could be found; point to one with --page and --box")
    choices = "; ".join(
        f"{number}: {describe(one.shape or one.drawn)}"
        f"{f', {one.shape.width:.2f} m wide' if one.shape else ''}, page {one.page}, {one.status}"
        f"{f', titled {one.title}' if one.title else ''}"
        for number, one in enumerate(sections, 1)
    )
    if site.sections_at and reading.section is not None:
        raise UsageError("--section and --section-at both choose the section; give only one of them")
    chosen, choice = reading.section, None
    if chosen is None and not site.sections_at:
        chosen, ground = typical_section(sections, must=path.suffix.lower() != ".json") or (None, "")
        if chosen and len(sections) > 1:
            one = sections[chosen - 1]
            title = f', "{one.title}"' if one.title else ""
            choice = f"Section {chosen} of {len(sections)}, on page {one.page}{title}: {ground} (--section)."
    if chosen is None and not site.sections_at:
        raise UsageError(f"{path}: holds {len(sections)} sections; choose one with --section ({choices})")
    placed, single = [], (site.supports[0].distance, chosen or 0)
    for distance, number in site.sections_at or [single]:
        if number not in range(1, len(sections) + 1):
            raise UsageError(f"{path}: has no section {number:g}; choose one of these ({choices})")
        section = sections[int(number) - 1]
        others = f", or choose another with --section ({choices})" if choice else ""
        if section.shape is None:
            options = "--pixel-size M" if path.suffix.lower() == ".json" else "--scale 1:50 or --pixel-size M"
            asks = [
                reason for reason in section.reasons if "--unit" in reason and options.startswith("--scale")
            ]
            remedy = asks[0] if asks else f"its size is unknown; give {options}"
            raise InputError(f"{path}: section {number:g} has no scale: {remedy}{others}")
        if section.reasons and not reading.accept_review:
            raise InputError(
                f"{path}: section {number:g} needs review ({'; '.join(section.reasons)}); check the "
                "overlay that `infra-gis sections` writes, then add --accept-review or set its status to ok"
                f"{others}"
            )
        placed.append(PlacedSection(distance, section, section.shape))
    return tuple(placed), choice


def _check_tables(path: Path, placed: Sequence[PlacedSection], site: Site) -> None:
    """Refuse a parameter by station that the section lacks, or that a girder's own value would override."""
    shape = placed[0].shape
    girders = int(shape.parameters.get("girders", 1))
    names = accepted_names(shape.template, girders) if shape.template in TEMPLATES else []
    for name in site.tables:
        if name not in names:
            remedy = f"it has {', '.join(names)}" if names else "name a template in sections.json"
            raise UsageError(f"{path}: the {describe(shape)} has no parameter {name} to vary; {remedy}")
        for own in (f"{name}_{girder}" for girder in range(1, girders + 1)):
            if own not in site.tables and any(own in one.shape.parameters for one in placed):
                raise UsageError(f"{path}: {own} overrides {name}; give it in --vary too, or remove it")


def _identity(name: str, site: Site, section: Section, number: int) -> str:
    """The name, the place and the view in the drawing: what stays when dimensions are corrected.

    A section that was written by hand has no view, so its number stands in.
    """
    alignment, ends = site.alignment, [site.supports[0].distance, site.supports[-1].distance]
    place = [*alignment.frame.to_source(alignment.position(ends)).ravel(), site.offset[0]]
    view = [number] if section.drawn is section.shape else section.box
    figures = " ".join(f"{round(figure, 2) + 0.0:.2f}" for figure in (*place, section.page, *view))
    return f"{name}\n{section.source}\n{figures}"


def _check_inputs_survive(inputs: Sequence[PathLike | None], results: Sequence[Path]) -> None:
    for given in (Path(one) for one in inputs if one is not None):
        if given.exists() and any(os.path.exists(one) and one.samefile(given) for one in results):  # noqa: PTH110
            raise OutputError(
                f"{given}: is an input, and the results would replace it; choose another folder"
            )


def _write(folder: Path, bridge: Bridge, members: Sequence[Member], pages: Sequence[PageResult]) -> None:
    write_ifc(folder / "bridge.ifc", bridge, members)
    write_allplan(folder / "allplan", bridge)
    if pages:
        from infra_gis.jobs.sections import write_sections

        write_sections(folder, pages)
    used = [placed.section for placed in bridge.sections]
    write_report(
        folder / "report.html",
        title=bridge.name,
        findings=[findings_of(bridge, members), NOT_VERIFIED],
        not_assessed=["The bridge's condition, and its substructure, reinforcement, surfacing and parapets."],
        figures=[Model([Solid(member.name, member.mesh) for member in members])],
        sections=used,
        pictures={
            page.overlay_name: page.overlay for page in pages if any(one in used for one in page.sections)
        },
        facts=facts_of(bridge, members),
        notes=[f"{topic.capitalize()}: {text}" for topic, text in bridge.assumptions.items()],
    )


def build_bridge(
    source: PathLike,
    output: PathLike,
    route: Route,
    *,
    reading: Reading | None = None,
    layout: Layout | None = None,
    overwrite: bool = False,
) -> BridgeResult:
    """Write ``bridge.ifc``, ``allplan/bridge.tcl`` and ``report.html``, all of them or none.

    Parameters
    ----------
    source
        A drawing, or a ``.json`` file of sections. A drawing also gives the results of the sections job.
    output
        The folder for the results.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     slab = '{"template": "slab", "parameters": {"bottom_width": 8, "depth": 0.5}}'
    ...     _ = Path(folder, "slab.json").write_text(f'{{"sections": [{slab}]}}')
    ...     result = build_bridge(Path(folder, "slab.json"), folder, Route(length=20), layout=Layout(skew=15))
    >>> round(result.volume, 6)
    80.0
    """
    path, folder, reading, layout = Path(source), Path(output), reading or Reading(), layout or Layout()
    is_saved = path.suffix.lower() == ".json"
    names = RESULTS if is_saved else RESULTS + DRAWING_RESULTS
    _check_inputs_survive([path, route.alignment], [folder / name for name in names])
    check_output(folder, names, overwrite=overwrite)
    progress = Progress("bridge: step", 3)
    site = site_of(route, layout)

    pages = [] if is_saved else _read_drawing(path, reading)
    sections = _read_saved(path, reading) if is_saved else [one for page in pages for one in page.sections]
    sections = [with_size_checked(section) for section in sections]
    placed, choice = _choose(path, sections, site, reading)
    _check_tables(path, placed, site)
    progress.show(1, "read the section")

    first = placed[0].section
    name = (layout.name or "").strip() or Path(first.source).stem or "Bridge"
    identity = _identity(name, site, first, sections.index(first))
    bridge = Bridge(
        name, identity, site.alignment, site.supports, placed, site.tables, site.offset, layout.mirror
    )
    bridge = replace(bridge, material=layout.material or bridge.material)
    assumptions = assumptions_of(bridge, route, layout)
    if choice:
        assumptions["choice"] = choice
    bridge = replace(bridge, assumptions=assumptions)
    try:
        members = sweep(bridge)
    except GeometryError as error:
        raise GeometryError(f"{path}: {error}") from error
    progress.show(2, "swept the solids")

    with staged_output(folder, overwrite=overwrite) as scratch:
        _write(scratch, bridge, members, pages)
        files = sorted(folder / file.relative_to(scratch) for file in scratch.rglob("*") if file.is_file())
    progress.show(3, "wrote the results")
    return BridgeResult(bridge, tuple(members), tuple(files))
