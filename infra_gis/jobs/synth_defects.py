"""The synth defects job: one of synth-dacl's sets, or the fine crack masks of a labelled set."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from infra_gis.errors import InputError, OutputError, UsageError
from infra_gis.io.photo_set import PhotoSet, Source, write_photo, write_source
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.photo_sets import Folders, open_sets, parse_classes
from infra_gis.jobs.progress import tracked
from infra_gis.model.classes import CLASSES
from infra_gis.model.labelled import LabelledPhoto
from infra_gis.synth.surfaces import KINDS, Sources, make_photo
from infra_gis.synth.surfaces.cutouts import RARE, collect_shapes
from infra_gis.synth.surfaces.refine import with_fine_cracks
from infra_gis.synth.surfaces.surface import DRAWN

SIZES = range(64, 2049)
"""Pixels across: room for a defect, and no more than a second's work."""

PARTS = ("images", "masks", "unknown")

GENERATED = re.compile(r"\d{7,}\.|Thumbs\.db$")
"""The name of a generated photo or mask starts with its seed."""


def _sources(backgrounds: Sequence[PhotoSet], real: Sequence[PhotoSet], classes: Sequence[str]) -> Sources:
    """Only what a set offers for training is used, so that its test photos stay unseen."""
    if bare := [photos for photos in (*backgrounds, *real) if not photos.trainable()]:
        raise InputError(
            f"{bare[0].folder}: has only validation or test photos; give a set with a train split"
        )
    shapes = collect_shapes((photos.read(stem) for photos in real for stem in photos.trainable()), classes)
    if real and not shapes:
        raise InputError(
            f"{real[0].folder}: has no shape of {', '.join(classes)}; name its classes with --classes"
        )
    return Sources(
        [[partial(photos.read, stem) for stem in photos.trainable()] for photos in backgrounds], shapes
    )


def _write_set(
    folder: Path, photos: Iterator[tuple[str, LabelledPhoto]], source: Source, overwrite: bool
) -> None:
    written = set()
    with staged_output(folder, overwrite=overwrite) as scratch:
        for stem, photo in photos:
            everywhere = np.ones(photo.image.shape[:2], bool)
            unlabelled = {name: everywhere for name in source.classes or () if name not in photo.masks}
            write_photo(scratch, stem, replace(photo, unknown={**photo.unknown, **unlabelled}))
        write_source(scratch, source)
        written = {path.relative_to(scratch) for path in scratch.rglob("*")}
    for part in PARTS:  # a mask left from the set that this one replaces would label the wrong photo
        for path in (folder / part).rglob("*"):
            if path.is_file() and path.relative_to(folder) not in written:
                path.unlink()


def _check_folder(folder: Path, inputs: Sequence[PhotoSet], overwrite: bool) -> None:
    check_output(folder, ["SOURCE.json"], overwrite=overwrite)
    source = folder / "SOURCE.json"
    ours = source.exists() and b'"generator"' in source.read_bytes()
    if any(folder.resolve() == photos.folder.resolve() for photos in inputs) or (
        not ours and any((folder / part).exists() for part in (*PARTS, "SOURCE.json"))
    ):
        raise OutputError(f"{folder}: holds a data set that would be lost; choose another folder")
    if ours and b", seeds " in source.read_bytes():
        files = (path for part in PARTS for path in sorted((folder / part).rglob("[!.]*")) if path.is_file())
        if added := next((path for path in files if not GENERATED.match(path.name)), None):
            raise OutputError(
                f"{added}: was not generated, and would be lost; move it or choose another folder"
            )


def generate_defects(
    output: PathLike,
    *,
    kind: str = "synthcrack",
    count: int = 200,
    size: int = 512,
    seed: int = 0,
    real: Folders = (),
    backgrounds: Folders = (),
    classes: str | Sequence[str] | None = None,
    overwrite: bool = False,
) -> int:
    """Write a labelled set, as ``infra-gis synth defects`` does, and return the number of its photos.

    ``daclonsynth`` pastes the ``classes`` of the ``real`` sets. ``finecrack`` copies one ``real`` set with
    its crack polygons refined. Photos of the ``backgrounds`` sets serve as surfaces beside generated ones.
    """
    if kind not in (*KINDS, "finecrack"):
        raise UsageError(f"--kind: {kind!r} is none of {', '.join(KINDS)}, finecrack")
    if count < 1 or seed < 0 or size not in SIZES:
        raise UsageError(
            f"--count must be at least 1, --seed at least 0 and --size from {SIZES[0]} to {SIZES[-1]}"
        )
    folder, wanted = Path(output), parse_classes(classes)
    sets, grounds = open_sets(real, wanted), open_sets(backgrounds, wanted)
    if bool(sets) != (kind in ("daclonsynth", "finecrack")):
        raise UsageError(
            "--real, a labelled set, goes with --kind daclonsynth or finecrack, and both need it"
        )
    _check_folder(folder, sets + grounds, overwrite)
    credit = "; ".join(dict.fromkeys(photos.credit for photos in sets + grounds if photos.credit)) or None
    if kind == "finecrack":
        coarse = sets[0]
        if len(sets) > 1 or "Crack" not in coarse.classes:
            raise UsageError(f"{coarse.folder}: --kind finecrack takes one --real set that labels Crack")
        count, splits = len(coarse.images), {name: list(stems) for name, stems in coarse.splits.items()}
        source = Source(classes=list(coarse.classes), split=splits or None, credit=credit, generator=kind)
        photos = ((stem, with_fine_cracks(coarse.read(stem))) for stem in coarse.images)
    else:
        sources = _sources(grounds, sets, wanted or RARE)
        labelled = [
            name for name in CLASSES if name in DRAWN or any(name in photos.classes for photos in sets)
        ]
        source = Source(
            classes=labelled, credit=credit, generator=f"{kind}, seeds {seed} to {seed + count - 1}"
        )
        numbers = range(seed, seed + count)
        photos = (
            (f"{number:07d}", make_photo(kind, number, size=size, sources=sources)) for number in numbers
        )
    _write_set(folder, tracked(photos, "photo", count), source, overwrite)
    return count
