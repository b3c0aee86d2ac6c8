"""What a photo can be labelled with: dacl10k's 19 classes in its channel order, then two for roads."""

from __future__ import annotations

import re

CLASS_KINDS = {
    "Crack": "crack",
    "ACrack": "alligator_crack",
    "Wetspot": "wet_spot",
    "Efflorescence": "efflorescence",
    "Rust": "rust",
    "Rockpocket": "rock_pocket",
    "Hollowareas": "hollow_area",
    "Cavity": "cavity",
    "Spalling": "spalling",
    "Graffiti": "graffiti",
    "Weathering": "weathering",
    "Restformwork": "formwork_residue",
    "ExposedRebars": "exposed_rebar",
    "Bearing": "bearing",
    "EJoint": "expansion_joint",
    "Drainage": "drainage",
    "PEquipment": "protective_equipment",
    "JTape": "joint_tape",
    "WConccor": "washout",
    "Pothole": "pothole",
    "Patch": "patch",
}
"""Each class, as data sets and models name it, with the ``kind`` that a survey gives it."""

CLASSES = tuple(CLASS_KINDS)

COMPONENTS = frozenset({"Bearing", "EJoint", "Drainage", "PEquipment", "JTape"})
"""Parts of a bridge, which are no distress."""


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


_SPELLINGS = {_plain(spelling): name for name, kind in CLASS_KINDS.items() for spelling in (name, kind)}


def class_named(text: str) -> str | None:
    """The class with this name or kind, in any case.

    >>> class_named("exposed rebar"), class_named("CRACK"), class_named("Lane")
    ('ExposedRebars', 'Crack', None)
    """
    return _SPELLINGS.get(_plain(text))
