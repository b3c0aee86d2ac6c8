"""The synth job: a data set of generated drawings."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from infra_gis.errors import UsageError
from infra_gis.geometry.girders import paper_girders
from infra_gis.io.box_labels import write_yolo_labels
from infra_gis.io.mask_set import MaskSet
from infra_gis.io.sections_json import write_sections_json
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.sections import CLASSES
from infra_gis.synth.drawings import make_drawing, make_test_drawing


def generate_drawings(
    output: PathLike, *, count: int = 200, seed: int = 0, test: bool = False, overwrite: bool = False
) -> Path:
    """Write drawings with the seeds from ``seed`` on, as ``infra-gis synth sections`` does.

    A training set has ``images/``, ``masks/`` and YOLO ``labels/``. A test set has worn ``images/`` at 10 to
    20 mm a pixel, the same pages in ``pdf/``, and the answers in ``sections.json``.
    """
    if count < 1 or seed < 0:
        raise UsageError("--count must be at least 1 and --seed at least 0")
    folder, sections = Path(output), []
    check_output(folder, [f"images/{seed:07d}.png", "sections.json"], overwrite=overwrite)
    with staged_output(folder, overwrite=overwrite) as scratch:
        for number in tracked(range(seed, seed + count), "drawing", count):
            stem = f"{number:07d}"
            if not test:
                drawing = make_drawing(number)
                MaskSet(scratch, CLASSES).write(stem, drawing.image, drawing.masks())
                boxes = [(girder.template, girder.box) for girder in paper_girders(drawing.sections)]
                write_yolo_labels(scratch, stem, boxes, drawing.image.shape[::-1])
                continue
            drawing = make_test_drawing(number)
            MaskSet(scratch, ()).write(stem, drawing.image, [])
            (scratch / "pdf").mkdir(exist_ok=True)
            (scratch / "pdf" / f"{stem}.pdf").write_bytes(drawing.pdf)
            sections += [replace(section, source=f"{stem}.png") for section in drawing.sections]
        if test:
            write_sections_json(scratch / "sections.json", sections)
    return folder
