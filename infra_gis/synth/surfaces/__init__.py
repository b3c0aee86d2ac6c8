"""synth-dacl without Blender: lit, weathered surfaces with defects and their masks.

``synthcrack``, ``synthcavity`` and ``daclonsynth`` are the three sets of Flotzinger et al. ``synthspall``
adds spalls, reinforcement, rust and potholes. Every kind also holds things that only look like damage.

>>> photo = make_photo("synthcrack", 4, size=96)
>>> photo.image.shape, bool(photo.masks["Crack"].any())
((96, 96, 3), True)
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from infra_gis.model.labelled import LabelledPhoto
from infra_gis.synth.dice import Dice
from infra_gis.synth.surfaces import hollows, lookalikes, materials, weather
from infra_gis.synth.surfaces.cracks import add_cracks
from infra_gis.synth.surfaces.cutouts import balanced_shares, paste
from infra_gis.synth.surfaces.members import frame_as_member
from infra_gis.synth.surfaces.surface import Surface, photograph

KINDS = ("synthcrack", "synthcavity", "synthspall", "daclonsynth")

PHOTO_SHARE = 0.45
"""Of the surfaces, when photos are given: they bring real texture, and the generated ones bring variety."""

MEMBER_SHARE = 0.6
"""Of the spalls, those seen on a column or a beam. Without them a network misses spalls in a wider view."""

Step = Callable[[Dice, Surface], None]

_BEFORE: tuple[tuple[Step, float], ...] = (
    (weather.add_blemishes, 0.5),
    (lookalikes.add_formwork, 0.3),
    (lookalikes.add_joints, 0.1),
    (lookalikes.add_patch, 0.05),
    (lookalikes.add_marking, 0.15),
    (lookalikes.add_graffiti, 0.03),
    (weather.add_wet_spot, 0.1),
    (weather.add_efflorescence, 0.06),
    (weather.add_rust, 0.03),
)
_AFTER: tuple[tuple[Step, float], ...] = ((lookalikes.add_cable, 0.12), (lookalikes.add_fitting, 0.17))


@dataclass(frozen=True)
class Sources:
    """Real material: readers of photos to draw on, and cut-out shapes by class."""

    backgrounds: Sequence[Sequence[Callable[[], LabelledPhoto]]] = ()
    shapes: Mapping[str, Sequence[LabelledPhoto]] = field(default_factory=dict)

    @cached_property
    def shares(self) -> dict[str, float]:
        return balanced_shares(
            {name: [int(shape.masks[name].sum()) for shape in shapes] for name, shapes in self.shapes.items()}
        )


def _ground(dice: Dice, size: int, subject: str, sources: Sources) -> Surface:
    if subject == "Pothole":
        return (materials.coarse_asphalt if dice.chance(0.1) else materials.asphalt)(dice, size)
    if sources.backgrounds and dice.chance(PHOTO_SHARE):
        return materials.from_photo(dice, size, dice.choice(dice.choice(sources.backgrounds))())
    makers = (
        materials.concrete,
        materials.plaster,
        materials.masonry,
        materials.asphalt,
        materials.coarse_asphalt,
    )
    weights = {"Crack": (4.5, 1.5, 4, 1.5, 2), "Cavity": (1, 0, 0, 0, 0)}.get(subject, (4, 6, 0.4, 0, 0))
    return dice.choices(makers, weights)[0](dice, size)


def _backdrop(dice: Dice, size: int, sources: Sources) -> Surface:
    if sources.backgrounds:
        return materials.from_photo(dice, size, dice.choice(dice.choice(sources.backgrounds))(), zoom=0.45)
    return dice.choice([materials.plaster, materials.masonry])(dice, size)


def _sometimes(dice: Dice, surface: Surface, steps: Sequence[tuple[Step, float]]) -> None:
    for step, chance in steps:
        if dice.chance(chance / 3 if surface.material == "masonry" else chance):
            step(dice, surface)


def make_photo(kind: str, seed: int, *, size: int = 512, sources: Sources | None = None) -> LabelledPhoto:
    """One sample of one of the ``KINDS``. As in the paper, half are weathered: those with an odd seed."""
    dice, sources = Dice(seed * len(KINDS) + KINDS.index(kind)), sources or Sources()
    if kind == "daclonsynth":
        subject = dice.choices(list(sources.shares), list(sources.shares.values()))[0]
    elif kind == "synthspall":
        subject = "Pothole" if dice.chance(0.15) else "Spalling"
    else:
        subject = "Crack" if kind == "synthcrack" else "Cavity"
    surface = _ground(dice, size, subject, sources)
    if seed % 2:
        weather.add_weathering(dice, surface)
    _sometimes(dice, surface, _BEFORE)
    if subject == "Cavity" or (surface.material == "concrete" and dice.chance(0.12)):
        hollows.add_cavities(dice, surface)
    if dice.chance({"synthcrack": 0.9, "synthcavity": 0}.get(kind, 0 if subject == "Crack" else 0.3)):
        add_cracks(dice, surface)
    if kind == "daclonsynth":
        paste(dice, surface, dice.choice(sources.shapes[subject]), subject)
    elif kind == "synthspall":
        (hollows.add_pothole if subject == "Pothole" else hollows.add_spall)(dice, surface)
    if subject in ("Spalling", "ExposedRebars") and dice.chance(MEMBER_SHARE):
        frame_as_member(dice, surface, surface.masks[subject], _backdrop(dice, size, sources))
    _sometimes(dice, surface, _AFTER)
    return photograph(dice, surface)
