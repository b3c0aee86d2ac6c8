"""A user's IFC file as text, which is changed only where entities are added or taken out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import ifcopenshell

from infra_gis.errors import InputError
from infra_gis.io.files import LARGEST_MODEL, read_bytes

SCHEMAS = {"IFC2X3": "IFC2X3", "IFC4X3": "IFC4X3_ADD2", "IFC4": "IFC4"}
"""What a file is read as, by how its header's schema starts. IfcOpenShell knows one release of each."""

_SCHEMA = re.compile(rb"FILE_SCHEMA\s*\(\s*\(\s*'([^']*)'", re.IGNORECASE)
_STATEMENT = re.compile(rb"/\*.*?\*/|'[^']*'|#(\d+)\s*=(?:[^;'/]++|'[^']*'|/\*.*?\*/|/)*+;(?:\r?\n)?", re.S)


def _check_placements(model: ifcopenshell.file) -> None:
    """IfcOpenShell follows a ring of placements until the process dies."""
    placements: list[Any] = list(model.by_type("IfcObjectPlacement"))
    parents = {
        placement.id(): [one.id() for one in placement if isinstance(one, ifcopenshell.entity_instance)]
        for placement in placements
    }
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        raise InputError(f"its placement #{error.args[1][0]} depends on itself; export it again") from None


@dataclass(frozen=True)
class IfcText:
    """A file's bytes, the schema that its header names, and its entities."""

    data: bytes
    schema: str
    model: ifcopenshell.file

    @classmethod
    def read(
        cls, path: Path, release: str = "IFC", remedy: str = "export it as IFC2X3, IFC4 or IFC4X3"
    ) -> IfcText:
        """``release`` is how the schema must start, and ``remedy`` what to do if it does not."""
        data = read_bytes(path, LARGEST_MODEL)
        header = _SCHEMA.search(data)
        if not header or b"END-ISO-10303-21" not in data:
            raise InputError("it is not an IFC file, or is cut short; export it again as a plain .ifc")
        schema = header[1].decode("ascii", "replace").upper()
        known = next((name for start, name in SCHEMAS.items() if schema.startswith(start)), None)
        if not known or not schema.startswith(release):
            raise InputError(f"its schema is {schema}; {remedy}")
        renamed = data[: header.start(1)] + known.encode() + data[header.end(1) :]
        model = ifcopenshell.file.from_string(renamed.decode("utf-8-sig", "replace"))
        if not model.good():
            raise InputError("its IFC syntax is damaged; export it again")
        _check_placements(model)
        return cls(data, schema, model)

    @property
    def last_id(self) -> int:
        """The highest number in the text, which may be that of an entity that the schema does not know."""
        return max(map(int, re.findall(rb"#(\d{1,9})\s*=", self.data)), default=0)

    def changed(self, replaced: Mapping[int, str], added: list[str]) -> bytes:
        """The text with some statements replaced by others or by nothing, and more at the end of its data."""
        newline = "\r\n" if b"\r\n" in self.data[:4096] else "\n"

        def lines(*statements: str) -> bytes:
            return "".join(f"{each};{newline}" for each in statements if each).encode("ascii")

        def replacement(match: re.Match[bytes]) -> bytes:
            return lines(replaced[int(match[1])]) if match[1] and int(match[1]) in replaced else match[0]

        data = _STATEMENT.sub(replacement, self.data) if replaced else self.data
        end = data.rindex(b"ENDSEC", 0, data.rindex(b"END-ISO-10303-21"))
        return data[:end] + lines(*added) + data[end:]
