"""Images with labelled boxes, in the COCO and the YOLO layout."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from infra_gis.errors import InputError
from infra_gis.geometry.templates.paper import PAPER_TEMPLATES
from infra_gis.io.files import LARGEST_MODEL, read_json, read_text
from infra_gis.io.images import IMAGE_SUFFIXES
from infra_gis.model.section import Box

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("val", "valid", "validation"), "val"
)

OVERHANG = 0.05
"""The share of an image by which a box may pass its edge. More means that the box is in another unit."""


@dataclass(frozen=True)
class BoxedImage:
    """An image file, and the template and box of each girder, as fractions from the top left corner.

    ``split`` is ``train``, ``val`` or ``test`` where the set says so; ``size`` is what the labels state.
    """

    path: Path
    boxes: list[tuple[str, Box]]
    split: str | None = None
    size: tuple[float, float] | None = None


def templates_named(names: Sequence[str], source: Path) -> list[str]:
    """The template that each class stands for. A lone class of any other name is the most general one.

    >>> templates_named(["Slab girder", "T-Girder", "tapered_t"], Path("classes.txt"))
    ['slab', 't', 'tapered_t']
    """
    known = {template.replace("_", ""): template for template in PAPER_TEMPLATES}
    keys = [re.sub(r"girder|beam|[\W_]", "", str(name).lower()) for name in names]
    unknown = [name for name, key in zip(names, keys, strict=True) if key not in known]
    if unknown and len(names) > 1:
        raise InputError(f"{source}: the class {unknown[0]!r} is no template; use slab, t and tapered_t")
    return [known.get(key, "tapered_t") for key in keys]


def _split_of(name: Path) -> str | None:
    words = re.findall(r"[a-z]+", str(name).lower())
    return next((SPLITS[word] for word in reversed(words) if word in SPLITS), None)


def _find(name: str, roots: Sequence[Path], source: Path) -> Path:
    """A path as an export states it, which may start with folders of the machine that it was made on."""
    parts = PurePosixPath(name.strip().replace("\\", "/")).parts
    for path in (root.joinpath(*parts[start:]) for start in range(len(parts) or 1) for root in roots):
        if os.path.lexists(path):  # Path.exists raises for a name that is too long.
            return path
    raise InputError(f"{source}: names {name}, which is not in {roots[0]}; export the set with its images")


def _images(folder: Path) -> list[Path]:
    files = (path for path in folder.rglob("*") if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(path for path in files if not path.name.startswith(".") and path.parent.name != "masks")


def _box(corners: Any) -> Box:
    x0, y0, x1, y1 = np.clip(corners, 0, 1).tolist()
    if not (x0 < x1 and y0 < y1 and np.abs(np.subtract(corners, (x0, y0, x1, y1))).max() <= OVERHANG):
        raise ValueError("a box is empty or lies outside its image")
    return x0, y0, x1, y1


def _read_coco(path: Path, data: Any, split: str | None) -> list[BoxedImage]:
    subset = path.stem.removeprefix("instances_")
    homes = (path.parent, path.parent.parent)
    roots = [home / sub for home in homes for sub in (f"images/{subset}", subset, "images", "")]
    try:
        used = {label["category_id"] for label in data["annotations"]}
        names = {entry["id"]: entry["name"] for entry in data["categories"] if entry["id"] in used}
        templates = dict(zip(names, templates_named(list(names.values()), path), strict=True))
        images = {
            entry["id"]: BoxedImage(
                _find(entry["file_name"], roots, path), [], split, (entry["width"], entry["height"])
            )
            for entry in data["images"]
        }
        for label in data["annotations"]:
            image, (x, y, width, height) = images[label["image_id"]], label["bbox"]
            corners = np.divide((x, y, x + width, y + height), (*(image.size or ()),) * 2)
            image.boxes.append((templates[label["category_id"]], _box(corners)))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is not a sound COCO file ({cause}); export it again") from error
    return list(images.values())


def _yolo_boxes(image: Path, templates: Sequence[str]) -> Iterator[tuple[str, Box]]:
    """The boxes in an image's text file, which lies in ``labels`` or beside it. A polygon gives its box."""
    before, found, after = image.absolute().as_posix().rpartition("/images/")
    places = [Path(before, "labels", after), image] if found else [image]
    file = next(filter(Path.is_file, (place.with_suffix(".txt") for place in places)), None)
    for number, line in enumerate(read_text(file).splitlines() if file else [], 1):
        if not (words := line.split()):
            continue
        try:
            points = np.array(words[1:], float).reshape(-1, 2)
            if not np.isfinite(points).all():
                raise ValueError(line)
            if len(points) == 2:
                points = points[0] + np.outer((-0.5, 0.5), points[1])
            yield dict(enumerate(templates))[int(words[0])], _box(np.r_[points.min(0), points.max(0)])
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{file}: line {number} is no box; give a class from 0 to {len(templates) - 1},"
                " then the centre and the size as fractions of the image"
            ) from error


def _read_yolo_yaml(path: Path) -> list[BoxedImage]:
    """Only the names and the splits are read, never a ``download`` script."""
    import yaml

    try:
        data = yaml.safe_load(read_text(path))
        names = data["names"]
        names = [names[index] for index in range(len(names))]
    except (yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not a YOLO data file; it needs names, numbered from 0") from error
    templates, roots = templates_named(names, path), [path.parent / str(data.get("path") or ""), path.parent]
    splits: dict[Path, str] = {}
    for key, entries in sorted(data.items(), key=lambda item: SPLITS.get(str(item[0]).lower()) != "train"):
        split = SPLITS.get(str(key).lower())
        for entry in np.ravel(entries).tolist() if split and entries else []:
            try:
                place = _find(str(entry), roots, path)
            except InputError:
                if split == "test":  # Roboflow names this split even where a set has none
                    continue
                raise
            lines = [] if place.is_dir() else filter(str.strip, read_text(place).splitlines())
            for image in _images(place) or [_find(line, [place.parent, *roots], place) for line in lines]:
                splits.setdefault(image, str(split))
    return [BoxedImage(image, list(_yolo_boxes(image, templates)), split) for image, split in splits.items()]


def _read_folder(folder: Path) -> list[BoxedImage]:
    if settings := [path for name in ("data*.yaml", "data*.yml") for path in sorted(folder.glob(name))]:
        return _read_yolo_yaml(settings[0])
    if lists := [path for name in ("classes.txt", "*.names", "*/classes.txt") for path in folder.glob(name)]:
        templates = templates_named(read_text(lists[0]).strip().splitlines(), lists[0])
        return [
            BoxedImage(
                image, list(_yolo_boxes(image, templates)), _split_of(image.parent.relative_to(folder))
            )
            for image in _images(folder)
        ]
    paths = (path for name in ("*.json", "*/*.json") for path in sorted(folder.glob(name)))
    files = ((path, read_json(path, LARGEST_MODEL)) for path in paths)
    return [
        image
        for path, data in files
        if isinstance(data, dict) and "annotations" in data
        for image in _read_coco(path, data, _split_of(path.relative_to(folder)))
    ]


def read_box_labels(path: Path) -> list[BoxedImage]:
    """The images of a COCO file, a YOLO data file, or a folder in either layout."""
    if path.is_dir():
        images = _read_folder(path)
    elif path.suffix.lower() in (".yaml", ".yml"):
        images = _read_yolo_yaml(path)
    else:
        images = _read_coco(path, read_json(path, LARGEST_MODEL), None)
    if not any(image.boxes for image in images):
        raise InputError(
            f"{path}: holds no labelled boxes; give a COCO file, YOLO labels with their data.yaml or"
            " classes.txt, or a set from `infra-gis synth sections`"
        )
    return images


def write_yolo_labels(
    folder: Path, stem: str, boxes: Iterable[tuple[str, Box]], size: tuple[float, ...] = (1, 1)
) -> None:
    """Write ``labels/<stem>.txt`` and ``classes.txt``. ``size`` is the image's, in the unit of the boxes."""
    lines = []
    for template, box in boxes:
        corners = (np.reshape(box, (2, 2)) / size).clip(0, 1)
        if (sides := corners[1] - corners[0]).min() > 0:
            numbers = " ".join(f"{value:.6f}" for value in (*corners.mean(axis=0), *sides))
            lines.append(f"{PAPER_TEMPLATES.index(template)} {numbers}\n")
    (folder / "labels").mkdir(exist_ok=True)
    (folder / "labels" / f"{stem}.txt").write_text("".join(lines), encoding="utf-8")
    (folder / "classes.txt").write_text("\n".join(PAPER_TEMPLATES) + "\n", encoding="utf-8")
