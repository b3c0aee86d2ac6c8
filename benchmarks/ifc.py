"""Measure the written IFC on real alignments: python benchmarks/ifc.py FOLDER

Each alignment file in the folder gets a bridge of up to 60 m where its plan turns most, with the templates
in turn. Volume is compared with Pappus's rule, and position with the alignment as it is read from the file.
"""

import argparse
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np

from infra_gis.errors import InfraGisError
from infra_gis.geometry.sweep import sweep
from infra_gis.io.alignments import READERS, read_alignment
from infra_gis.io.ifc import write_ifc

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import bridge_checks as checks

LENGTH_M = 60.0


def sharpest_stretch(alignment):
    first, last = alignment.profile_range
    length = min(LENGTH_M, last - first)
    starts = np.linspace(first, last - length, 200)
    start = starts[abs(alignment.heading(starts + length) - alignment.heading(starts)).argmax()]
    return start, start + length / 3, start + length


def measure(alignment, template, path):
    bridge = checks.bridge_of(template, alignment, *sharpest_stretch(alignment), offset=(1.0, -0.1))
    write_ifc(path, bridge, sweep(bridge))
    cells = []
    for read in (checks.read_with_ifcopenshell, checks.read_with_web_ifc):
        meshes = list(read(path).values())
        volume = abs(sum(map(checks.volume, meshes)) / checks.pappus(bridge) - 1)
        points = checks.in_frame(path, alignment.frame, checks.probes(np.concatenate(meshes)))
        cells.append(f"{volume:.4%}, {1000 * checks.position_error(bridge, points):.2f} mm")
    return [*cells, "; ".join(checks.faults(path)) or "none"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--name", action="append", default=[], metavar="FILE=NAME", help="which alignment")
    arguments = parser.parse_args()
    names = dict(pair.split("=", 1) for pair in arguments.name)
    files = sorted(path for path in arguments.folder.iterdir() if path.suffix in READERS.keys() - {".json"})
    print("| Alignment | Template | IfcOpenShell | web-ifc | Faults |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for path, template in zip(files, cycle(list(checks.PARAMETERS)[1:])):
            try:
                alignment = read_alignment(path, name=names.get(path.name))
                alignment = alignment if alignment.profile_range else alignment.with_elevation(0)
                cells = measure(alignment, template, Path(scratch, "bridge.ifc"))
            except InfraGisError as error:
                cells = ["", "", str(error)]
            print(f"| {' | '.join([path.name, template, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
