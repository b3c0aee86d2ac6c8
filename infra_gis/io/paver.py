"""Sample units as the XML that PAVER imports, in the layout that public exporters write."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from xml.sax.saxutils import quoteattr

from infra_gis.model.distress_types import SLABS
from infra_gis.model.pci import INCH_POUND, UPPER_BOUND, Inspection, assessed_text

PAVER = "paver.xml"

NETWORK = "1"
"""PAVER names a section by network, branch and section. A missing branch takes the section's ID."""

_HEAD = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<pavementData xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
    ' xsi:noNamespaceSchemaLocation="PavementInspectionDataV2.xsd">\n'
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_paver(path: Path, units: Sequence[Inspection]) -> None:
    """Write the units' distresses. A quantity from part of a unit is scaled to the whole, at one density."""
    english = any(unit.size_unit == INCH_POUND for unit in units)
    with path.open("w", encoding="utf-8") as file:
        file.write(_HEAD)
        for unit in units:
            in_feet = unit.size_unit == INCH_POUND or (english and unit.size_unit == SLABS)
            file.write("".join(_element(unit, "English" if in_feet else "Metric")))
        file.write("</pavementData>\n")


@lru_cache(4096)
def paver_date(date: str) -> str | None:
    """An ISO date as month, day and year, or None for any other text."""
    match = re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)", date)
    return match and f"{match[2]}/{match[3]}/{match[1]}"


@lru_cache(4096)
def _quoted(text: str) -> str:
    return quoteattr(_NOT_XML.sub("\ufffd", text))


def _element(unit: Inspection, system: str) -> Iterator[str]:
    pid, day = unit.section_id, paver_date(unit.date)
    if unit.network_id or unit.branch_id or pid.count("::") != 2:
        pid = f"{unit.network_id or NETWORK}::{unit.branch_id or pid}::{pid}"
    date = f' inspectionDate="{day}"' if day else ""
    comment = ""
    if unit.assessed is not None:
        comment = f' comment="The PCI is an {UPPER_BOUND}. Assessed: {assessed_text(unit.assessed)}"'
    yield (
        f'  <geospatialInspectionData{date} units="{system}" level="SAMPLE">\n'
        f"    <inspectedElement inspectedElementID={_quoted(unit.sample_id)} PID={_quoted(pid)}"
        f' size="{unit.size:.10g}" inspectedType="{"A" if unit.additional else "R"}"'
        f' noDistresses="{"false" if unit.records else "true"}"{comment}>\n'
        "      <inspectionData>\n        <PCIDistresses>\n"
    )
    for code, severity, quantity, seen in unit.records:
        whole = quantity * unit.size / seen if seen else quantity
        attributes = f'distressCode="{code}" severity="{severity or "NA"}" quantity="{whole:.10g}"'
        yield f"          <levelDistress {attributes}/>\n"
    yield "        </PCIDistresses>\n      </inspectionData>\n    </inspectedElement>\n"
    yield "  </geospatialInspectionData>\n"
