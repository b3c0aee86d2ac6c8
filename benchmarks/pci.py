"""The pci command's speed on 100,000 rows, and its distance from published examples.

python benchmarks/pci.py [EXAMPLES.json]
"""

import csv
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import openpyxl

from infra_gis import score_pci
from infra_gis.condition.curves import largest_corrected
from infra_gis.condition.pci import SEVERITY_RULES
from infra_gis.model.distress_types import TYPES
from infra_gis.model.pci import QUANTITY_UNITS

ROWS = 100_000
HEADER = "section_id,sample_id,sample_size,sample_size_unit,distress_code,severity,quantity,quantity_unit"


def rows(per_unit, seed=0, count=ROWS):
    random = np.random.default_rng(seed)
    sizes = random.uniform(200, 300, count).round(1).tolist()
    yield HEADER.split(",")
    for row, (code, level, quantity) in enumerate(
        random.integers((1, 0, 1), (21, 3, 1500), (count, 3)).tolist()
    ):
        unit, measure = row // per_unit, QUANTITY_UNITS["m2"][TYPES[code].measure]
        yield [
            f"S{unit // 10}",
            unit % 10 + 1,
            sizes[unit],
            "m2",
            code,
            "LMH"[level],
            quantity / 100,
            measure,
        ]


def save(path, table):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(table)
        return
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in table:
        sheet.append(row)
    book.save(path)


def speed(folder):
    for name, per_unit in (("five.csv", 5), ("one.csv", 1), ("five.xlsx", 5)):
        save(folder / name, rows(per_unit))
        command = [sys.executable, "-m", "infra_gis", "pci", name, "-o", "out", "--overwrite"]
        start, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"{name}: {ROWS // per_unit} units, CPU {used:.2f} s, wall {time.perf_counter() - start:.2f} s")


def accuracy(folder, examples):
    print("example, published, then the PCI by rule:", *SEVERITY_RULES)
    for case in examples:
        if case["kind"] == "deducts_only":
            found = 100 - largest_corrected(case["surface"], np.array([case["deducts"]], float)).round(1)
        elif case["kind"] == "sample_unit" and case["published"]["pci"]:
            size = (
                case.get("area") or case["slab_count"],
                {"SI": "m2", "slabs": "slabs"}.get(case["units"], "ft2"),
            )
            keys = "code", "severity", "quantity", "unit"
            table = [["A", 1, *size, *map(distress.get, keys)] for distress in case["distresses"]]
            save(path := folder / "case.csv", [HEADER.split(","), *table])
            found = [score_pci(path, severity_rule=rule).units[0]["pci"] for rule in SEVERITY_RULES]
        else:
            continue
        print(case["id"], case["published"]["pci"], *(f"{value:.1f}" for value in found))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:]:
            accuracy(Path(scratch), json.loads(Path(sys.argv[1]).read_text())["examples"])
        speed(Path(scratch))
