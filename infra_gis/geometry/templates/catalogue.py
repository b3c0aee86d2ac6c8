"""The templates. Each names its parameters, draws itself from them and says where a fit starts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from infra_gis.geometry.profile import Part, Profile
from infra_gis.geometry.templates import shapes, starts
from infra_gis.geometry.templates.cues import Cues
from infra_gis.geometry.templates.deck import Girder
from infra_gis.geometry.templates.parameters import Values


@dataclass(frozen=True)
class Template:
    """A kind of section.

    Attributes
    ----------
    title
        What engineers call it.
    start
        First values for a fit, from rough measurements of an outline.
    required, optional
        Parameter names, separated by spaces.
    family
        Shared by templates that differ only in detail.
    webs
        The number of webs in one girder of one cell.
    simpler
        A required parameter, and the template that this one becomes without it.
    """

    title: str
    shape: Callable[[Values], Profile]
    start: Callable[[Cues], starts.Starts]
    required: str
    optional: str
    family: str
    webs: int
    simpler: tuple[str, str] = ("", "")

    @property
    def is_steel(self) -> bool:
        return self.family.startswith("steel")

    def draw(self, values: Mapping[str, float]) -> Profile:
        """The profile for any values, sound or not."""
        profile = self.shape(Values(values))
        lean = values.get("web_lean", 0.0) / 100
        if not lean:
            return profile

        def leaning(rings: list[list[tuple[float, float]]]) -> list[list[tuple[float, float]]]:
            return [[(x + lean * y, y) for x, y in ring] for ring in rings]

        parts = [Part(part.name, part.role, leaning(part.rings)) for part in profile.parts]
        return Profile(leaning(profile.rings), parts, profile.clearances)


EDGES = "edge_rise_left edge_width_left edge_rise_right edge_width_right"
SLOPES = f"crossfall_left crossfall_right crown_offset soffit_slope web_lean {EDGES}"
TIPS = "cantilever_left cantilever_right flange_thickness"
WINGS = "flange_thickness_right flange_root_thickness cantilever_haunch_height cantilever_haunch_length"
BAYS = "girders girder_spacing slab_thickness haunch_height haunch_length"
BULB = "bottom_flange_width bottom_flange_thickness bottom_flange_taper"
BULB_FILLET = "bottom_fillet_height bottom_fillet_width"
CELL = "web_width top_slab_thickness bottom_slab_thickness"
FLOOR_HAUNCH = "cell_bottom_haunch_height cell_bottom_haunch_length"
CELL_HAUNCHES = f"cell_top_haunch_height cell_top_haunch_length {FLOOR_HAUNCH}"

_T = Girder(lambda p: p["web_width"] / 2 + p["web_taper"], lambda p: [(p["web_width"] / 2, 0.0)])
_BOX = Girder(shapes.trough_reach, lambda p: [(p["bottom_width"] / 2, 0.0)], shapes.cells)

TEMPLATES = {
    "slab": Template(
        "slab",
        Girder(shapes.trough_reach, _BOX.face, role="deck"),
        starts.slab,
        required="depth bottom_width",
        optional=f"{TIPS} flange_thickness_right {SLOPES}",
        family="slab",
        webs=0,
    ),
    "t": Template(
        "T",
        _T,
        lambda cues: iter(()),  # fitted as a tapered T that turns out to have no taper
        required=f"depth web_width {TIPS}",
        optional=f"{BAYS} {WINGS} {SLOPES}",
        family="t",
        webs=1,
    ),
    "tapered_t": Template(
        "tapered T",
        _T,
        starts.tapered_t,
        required=f"depth web_width web_taper {TIPS}",
        optional=f"{BAYS} {WINGS} {SLOPES}",
        family="t",
        webs=1,
        simpler=("web_taper", "t"),
    ),
    "bulb_t": Template(
        "bulb T",
        Girder(_T.reach, shapes.bulb),
        starts.bulb_t,
        required=f"depth web_width {BULB} {TIPS}",
        optional=f"{BAYS} {WINGS} {BULB_FILLET} {SLOPES}",
        family="i",
        webs=1,
    ),
    "i_girder": Template(
        "I girder",
        Girder(_T.reach, shapes.bulb, role="girder"),
        starts.i_girder,
        required=f"depth web_width {BULB} {TIPS}",
        optional=f"{WINGS} {BULB_FILLET} {SLOPES}",
        family="i",
        webs=1,
    ),
    "i_girder_deck": Template(
        "deck on I girders",
        Girder(lambda p: p["top_flange_width"] / 2, shapes.flanged_bulb),
        starts.i_girder_deck,
        required=f"depth web_width slab_thickness top_flange_width top_flange_thickness top_flange_taper "
        f"{BULB} {TIPS}",
        optional=f"{BAYS} {WINGS} top_fillet_height top_fillet_width {BULB_FILLET} {SLOPES}",
        family="i",
        webs=1,
    ),
    "u_girder": Template(
        "U girder",
        shapes.open_trough,
        starts.u_girder,
        required="depth bottom_width web_width bottom_slab_thickness",
        optional=f"web_taper {TIPS} flange_root_thickness {FLOOR_HAUNCH} web_lean",
        family="u",
        webs=2,
    ),
    "u_girder_deck": Template(
        "deck on U girders",
        Girder(
            lambda p: p.get("top_flange_width", 2 * shapes.trough_reach(p)) / 2,
            lambda p: shapes.flanged_trough(p) if "top_flange_width" in p else _BOX.face(p),
            shapes.cells,
        ),
        starts.u_girder_deck,
        required=f"depth bottom_width slab_thickness {CELL} {TIPS}",
        optional=f"web_taper top_flange_width top_flange_thickness top_flange_taper {BAYS} {WINGS} "
        f"{FLOOR_HAUNCH} {SLOPES}",
        family="u",
        webs=2,
    ),
    "voided_slab": Template(
        "voided slab",
        Girder(
            shapes.trough_reach,
            lambda p: [(shapes.trough_reach(p), p["side_height"]), (p["bottom_width"] / 2, 0.0)],
            shapes.round_voids,
            role="deck",
        ),
        starts.voided_slab,
        required="voids depth bottom_width void_width void_cover",
        optional=f"void_height void_spacing side_height web_taper {TIPS} flange_thickness_right {SLOPES}",
        family="voided slab",
        webs=0,
    ),
    "box_beams": Template(
        "adjacent box beams",
        shapes.box_beams,
        starts.box_beams,
        required=f"girders girder_width depth {CELL}",
        optional=f"{CELL_HAUNCHES} crossfall_left crossfall_right crown_offset web_lean",
        family="box beams",
        webs=2,
    ),
    "box": Template(
        "box",
        _BOX,
        starts.box,
        required=f"depth bottom_width {CELL}",
        optional=f"web_taper {TIPS} {BAYS} {WINGS} {CELL_HAUNCHES} {SLOPES}",
        family="box",
        webs=2,
    ),
    "multi_cell_box": Template(
        "multi-cell box",
        _BOX,
        starts.multi_cell_box,
        required=f"cells depth bottom_width {CELL}",
        optional=f"web_taper inner_web_width inner_web_spacing {TIPS} {BAYS} {WINGS} "
        f"{CELL_HAUNCHES} {SLOPES}",
        family="box",
        webs=2,
    ),
    "steel_girder_deck": Template(
        "deck on steel girders",
        Girder(lambda p: p["top_flange_width"] / 2, shapes.plate_girder),
        starts.steel_girder_deck,
        required="depth web_width slab_thickness top_flange_width top_flange_thickness bottom_flange_width "
        f"bottom_flange_thickness {TIPS}",
        optional=f"{BAYS} {WINGS} {SLOPES}",
        family="steel girders",
        webs=1,
    ),
    "steel_box_deck": Template(
        "deck on steel boxes",
        _BOX,
        starts.steel_box_deck,
        required=f"depth bottom_width slab_thickness {CELL} {TIPS}",
        optional=f"web_taper {BAYS} {WINGS} {SLOPES}",
        family="steel boxes",
        webs=2,
    ),
}
"""Where two templates fit equally well, the earlier one is taken."""
