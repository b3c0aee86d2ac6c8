"""What a bridge's summary, report and IFC say about it: the facts, and every value that was assumed."""

from __future__ import annotations

from collections.abc import Sequence

from infra_gis.geometry.templates import describe, profile_of
from infra_gis.jobs.bridge_options import Layout, Route, listed
from infra_gis.model.bridge import Bridge, Member
from infra_gis.model.section import TRACED
from infra_gis.report.summaries import counted


def _of_route(bridge: Bridge, route: Route) -> dict[str, str]:
    alignment, assumed = bridge.alignment, {}
    if route.alignment is None:
        assumed["route"] = "Straight along x from the origin, with no place on a map (--alignment)."
    elif route.start is None or route.end is None:
        ends = " and ".join(name for name in ("start", "end") if getattr(route, name) is None)
        assumed["extent"] = f"The bridge reaches to the alignment's {ends} (--start, --end)."
    if route.alignment is not None and alignment.frame.crs is None:
        assumed["coordinates"] = (
            "No CRS is known; the model keeps the alignment's coordinates, in metres (--crs)."
        )
    if route.alignment is None or route.elevation is not None:
        assumed["profile"] = f"Level, at elevation {route.elevation or 0:g} (--elevation)."
    if alignment.notes:
        assumed["alignment"] = " ".join(alignment.notes)
    return assumed


def _of_layout(bridge: Bridge, layout: Layout) -> dict[str, str]:
    assumed, skews = {}, listed(layout.skew)
    if layout.offset is None:
        anchor = (
            "outline's origin" if bridge.sections[0].shape.template == TRACED else "top centre of the deck"
        )
        assumed["offset"] = f"The {anchor} lies on the alignment, with no allowance for surfacing (--offset)."
    if not layout.mirror:
        assumed["viewing direction"] = "The section is drawn looking from the start to the end (--mirror)."
    if not listed(layout.supports):
        assumed["supports"] = "One span, supported at its ends (--supports)."
    if not skews:
        assumed["skew"] = "Ends and supports are square to the alignment (--skew)."
    elif len(skews) == 2 < len(bridge.supports):
        assumed["skew"] = (
            "The skew of the inner supports changes evenly from one end's to the other's (--skew)."
        )
    if bridge.supports[0].skew or bridge.supports[-1].skew:
        assumed["corners"] = "Where a skewed corner passes the end of the alignment, it follows the tangent."
    if not layout.material:
        assumed["material"] = f"{bridge.material}, of unknown grade (--material)."
    return assumed


def _of_sections(bridge: Bridge) -> dict[str, str]:
    assumed, shape = {}, bridge.sections[0].shape
    slopes = {"crossfall_left", "crossfall_right"}
    if len(bridge.sections) > 1 or any(len(table) > 1 for table in bridge.tables.values()):
        assumed["variation"] = "Values change linearly between the stations given, and are held beyond them."
    if len(bridge.sections) == 1 and bridge.tables.keys() <= slopes:
        assumed["section"] = "The section's dimensions are the same throughout (--section-at, --vary)."
    if not slopes & bridge.tables.keys():
        assumed["crossfall"] = "As drawn, also in curves (--crossfall)."
    else:
        assumed["crossfall"] = (
            "Each girder keeps its depth at its axis; webs and soffits do not turn with the deck."
        )
    if any(placed.section.drawn is not placed.section.shape for placed in bridge.sections):
        assumed["dimensions"] = "Wherever no printed dimension was read, the view is drawn to scale."
    assumed["orientation"] = "The drawing is a vertical cut, square to the alignment."
    if {part.role for part in profile_of(shape).parts} == {"deck", "girder"}:
        assumed["members"] = "Deck and girders are divided at the underside of the slab and its haunches."
    if reasons := [reason for placed in bridge.sections for reason in placed.section.reasons]:
        assumed["review"] = f"Accepted despite: {'; '.join(dict.fromkeys(reasons))} (--accept-review)."
    return assumed


def assumptions_of(bridge: Bridge, route: Route, layout: Layout) -> dict[str, str]:
    """Each value that no input gave, by subject, with the option that gives it."""
    return _of_route(bridge, route) | _of_layout(bridge, layout) | _of_sections(bridge)


def findings_of(bridge: Bridge, members: Sequence[Member]) -> str:
    shape, volume = bridge.sections[0].shape, sum(member.mesh.volume for member in members)
    return (
        f"Built: {describe(shape)}, {bridge.end - bridge.start:,.1f} m long and {shape.width:.2f} m wide, "
        f"in {counted(len(bridge.supports) - 1, 'span')}, with {volume:,.1f} m³ of material."
    )


def facts_of(bridge: Bridge, members: Sequence[Member]) -> dict[str, str]:
    """What was built, as labelled lines."""
    facts, crs = {}, bridge.alignment.frame.crs
    for placed in bridge.sections:
        section, shape = placed.section, placed.shape
        label = f"Section at {bridge.station(placed.distance)}" if len(bridge.sections) > 1 else "Section"
        title = f', "{section.title}"' if section.title else ""
        edits = f"; edited: {', '.join(section.edited)}" if section.edited else ""
        facts[label] = (
            f"{describe(shape)}, {shape.width:.2f} m wide and {shape.depth:.2f} m deep, "
            f"from {section.source}{title}{edits}{'; mirrored' if bridge.mirror else ''}"
            f"{'; before the values by station below' if bridge.tables else ''}"
        )
    facts |= {name: bridge.table_text(name) for name in bridge.tables}
    facts["Alignment"] = f"{bridge.alignment.name}, {bridge.end - bridge.start:.3f} m in plan"
    facts["Supports"] = "stations " + ", ".join(
        bridge.station(distance) + (f" (skew {skew:.4g} deg)" if skew else "")
        for distance, skew in bridge.supports
    )
    if any(bridge.offset):
        facts["Offset"] = f"{bridge.offset[0]:g} m to the right, {bridge.offset[1]:g} m up"
    facts["CRS"] = crs.name if crs else "none"
    volumes: dict[str, float] = {}
    for member in members:
        material = bridge.material_of(member.role)
        volumes[material] = volumes.get(material, 0.0) + member.mesh.volume
    amounts = " and ".join(f"{volume:.2f} m3 of {material}" for material, volume in volumes.items())
    facts["Members"] = f"{len(members)}, {amounts}"
    return facts
