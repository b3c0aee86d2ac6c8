"""A camera's lens, from a calibration file or from what the camera wrote into its pictures."""

from __future__ import annotations

import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from defusedxml import ElementTree
from PIL.ExifTags import IFD, Base

from infra_gis.errors import InputError
from infra_gis.io.files import check_size, naming, read_text
from infra_gis.io.images import opened_image
from infra_gis.model.lens import FOV_RANGE, Lens, Size

REMEDY = "give a calibration from OpenCV, COLMAP or Gyroflow, or JSON with fx, fy, cx and cy in pixels"

LARGEST = 50_000_000
"""Bytes. A calibration that lists every corner that it saw is smaller."""

MOST_PIXELS = 1e6
"""No side or focal length is longer."""

MOST_ALIASES = 20
"""In YAML. Aliases of aliases let a few lines stand for billions of values."""

_FAULTS = (
    *(ValueError, TypeError, LookupError, ArithmeticError, SyntaxError, RecursionError, EOFError),
    *(yaml.YAMLError, zipfile.BadZipFile, zlib.error),
)

MATRIX = ("cameramatrix", "k", "mtx", "intrinsicmatrix", "intrinsics")
TERMS = (
    *("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distcoefs"),
    *("distortion", "dist", "d"),
)
FOCAL = ("fx", "flx", "f", "focal", "focallength")
SIZE = ("calibdimension", "imagesize", "size", "resolution", "dim", "cameraresolution", "predictedsize")
MODEL = ("distortionmodel", "cameramodel", "model")
"""Keys in lower case without underscores, as the usual programs and tutorials write them."""

SIDES = ("width", "height")

OFF_CENTRE = 0.1
"""The share of a side by which the principal point may lie off the middle, where no size is stated."""

FILM_DIAGONAL = math.hypot(36, 24)
"""Millimetres. An equivalent focal length gives the same diagonal angle on this film."""

LEAST_EQUIVALENT = 19.0
"""Millimetres. Below this a lens may be a fisheye, and its equivalent focal length says too little."""

SENSOR_SHAPES = (4 / 3, 3 / 2)
"""Width over height. A wider picture was cut from a sensor of the first shape."""

VIDEO_FOCAL = "com.apple.quicktime.camera.focal_length.35mm_equivalent"

Fields = Mapping[str, Any]


class _Loader(yaml.SafeLoader):
    """Reads OpenCV's matrices and Python's tuples as plain mappings and lists."""

    aliases = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.aliases += self.check_event(yaml.AliasEvent)
        if self.aliases > MOST_ALIASES:
            raise ValueError(f"it has more than {MOST_ALIASES} aliases")
        return super().compose_node(parent, index)


_Loader.add_constructor("tag:yaml.org,2002:opencv-matrix", _Loader.construct_yaml_map)
_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _Loader.construct_yaml_seq)


def read_calibration(path: str | Path, size: Size) -> Lens:
    """The lens that a file describes, for frames of this size."""
    path = Path(path)
    check_size(path, LARGEST)
    try:
        with naming(path):
            lens = _parse(path, size)
        numbers = [lens.fx, lens.fy, lens.cx, lens.cy, *lens.coefficients]
        if not np.abs([*numbers, *lens.size]).max() < MOST_PIXELS or min(lens.fx, lens.fy, *lens.size) <= 0:
            raise ValueError("its numbers describe no lens")
    except _FAULTS as error:
        cause = str(error).partition("\n")[0][:80]
        raise InputError(f"{path}: is no usable calibration ({cause}); {REMEDY}") from None
    if 2 * math.degrees(max(lens.size) / 2 / lens.fx) > 1.5 * FOV_RANGE[1]:
        raise InputError(f"{path}: a focal length of {lens.fx:g} is too short to be in pixels; {REMEDY}")
    return replace(lens, calibrated=True, source=path.name).scaled(size)


def write_calibration(path: Path, lens: Lens) -> None:
    names = ("width", "height", "fx", "fy", "cx", "cy", "fisheye", "distortion")
    path.write_text(json.dumps({name: getattr(lens, name) for name in names}, indent=2) + "\n", "utf-8")


def _parse(path: Path, size: Size) -> Lens:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        with np.load(path) as arrays:
            return _from_tree({name: np.asarray(arrays[name]).tolist() for name in arrays}, size)
    if suffix == ".xml":
        return _from_tree(_unpacked(ElementTree.parse(path).getroot()), size)
    if suffix == ".json":
        return _from_tree(json.loads(path.read_bytes()), size)
    lines = [line for line in read_text(path).splitlines() if not line.startswith(("%", "#"))]
    if suffix != ".txt":
        return _from_tree(yaml.load("\n".join(lines), _Loader), size)
    cameras = {tuple(line.split()[1:]) for line in lines if line.strip()}
    if len(cameras) != 1:
        raise ValueError(f"it lists {len(cameras)} cameras, not one")
    model, width, height, *parameters = cameras.pop()
    return Lens.from_colmap(model, (int(width), int(height)), parameters)


def _unpacked(element: Any) -> Any:
    return (
        {child.tag: _unpacked(child) for child in element} if len(element) else (element.text or "").strip()
    )


def _levels(tree: Any, outer: Fields) -> Iterator[Fields]:
    """Each mapping that holds a focal length, with the fields of those around it."""
    if isinstance(tree, dict):
        own = {str(key).lower().replace("_", ""): value for key, value in tree.items()}
        matrix = _first(own, MATRIX)
        if _first(own, FOCAL) is not None or (
            matrix and not (isinstance(matrix, dict) and "data" not in matrix)
        ):
            yield {**outer, **own}
        else:
            for value in own.values():
                yield from _levels(value, {**outer, **own})


def _first(fields: Fields, keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _numbers(value: Any) -> list[float]:
    if isinstance(value, dict):
        value = value["data"] if "data" in value else [value.get(key[0], value.get(key)) for key in SIDES]
    return np.array(value.split() if isinstance(value, str) else value, float).ravel().tolist()


def _from_tree(tree: Any, size: Size) -> Lens:
    found = list(_levels(tree, {}))
    if len(found) != 1:
        raise ValueError("it holds more than one camera" if found else "it states no focal length")
    fields = found[0]
    if (focal := _first(fields, FOCAL)) is not None:
        fx, fy = float(focal), float(_first(fields, ("fy", "fly")) or focal)
        centre = [float(fields[key]) for key in ("cx", "cy") if key in fields]
    elif len(values := _numbers(_first(fields, MATRIX))) == 4:
        fx, fy, *centre = values
    else:
        matrix = np.reshape(values, (3, 3))
        (fx, _, cx), (_, fy, cy), _ = (matrix.T if matrix[2, 0] else matrix).tolist()  # MATLAB transposes it.
        centre = [cx, cy]
    width, height = _stated_size(fields) or _same_size(size, centre)
    fisheye, terms = _distortion(fields)
    cx, cy = centre or ((width - 1) / 2, (height - 1) / 2)
    return Lens(width, height, fx, fy, cx, cy, terms, fisheye)


def _stated_size(fields: Fields) -> Size | None:
    sides = [_first(fields, (f"image{side}", side, side[0])) for side in SIDES]
    if (stated := sides if all(sides) else _first(fields, SIZE)) is None:
        return None
    width, height = _numbers(stated)
    return round(width), round(height)


def _same_size(size: Size, centre: list[float]) -> Size:
    if centre and np.abs(np.divide(centre, size) - 0.5).max() > OFF_CENTRE:
        raise ValueError(f"it is not for {size[0]} x {size[1]} pixels, and states no width and height")
    return size


def _is_fisheye(fields: Fields) -> bool | None:
    """None if the file does not say."""
    if "fisheyeparams" in fields:  # Gyroflow, whose camera_model is the camera's name.
        model = fields.get("distortionmodel") or "opencv_fisheye"
        if model not in ("opencv_fisheye", "opencv_standard"):
            raise ValueError(f"the lens model {model} is not supported")
        if fields.get("digitallens") or fields.get("inputhorizontalstretch") not in (None, 0, 1):
            raise ValueError("its pictures are stretched, as in SuperView")
        return model == "opencv_fisheye"
    if (flag := _first(fields, ("fisheye", "isfisheye", "fisheyemodel"))) is not None:
        return str(flag).lower() in ("1", "true")
    model = str(_first(fields, MODEL) or "").lower()
    return any(word in model for word in ("fisheye", "equi", "kannala")) if model else None


def _distortion(fields: Fields) -> tuple[bool, tuple[float, ...]]:
    stated, listed = _is_fisheye(fields), _first(fields, TERMS)
    fisheye, named = bool(stated), fields if listed is None else listed
    if isinstance(named, dict) and (listed is None or "data" not in named):
        names = ("k1", "k2", "k3", "k4") if fisheye else ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
        terms = [float(named.get(name, 0)) for name in names]
    elif len(terms := _numbers(listed)) == 4 and stated is None and any(terms):
        raise ValueError('four coefficients fit two lens models; add "fisheye": true or false')
    count = 4 if fisheye else 8
    if any(terms[count:]):
        raise ValueError(f"it has more than {count} distortion coefficients")
    return fisheye, tuple(terms[:count]) if any(terms) else ()


def lens_from_metadata(path: str | Path, size: Size) -> Lens | None:
    """The nominal lens that a photo or a video states, for frames of this size. None if it states none."""
    path = Path(path)
    try:
        with opened_image(path) as image:
            equivalent = _equivalent(image.getexif().get_ifd(IFD.Exif))
    except InputError:
        equivalent = _of_video(path)
    if not LEAST_EQUIVALENT <= equivalent < math.inf:
        return None
    shape = max(size) / min(size)
    sensor = shape if shape < SENSOR_SHAPES[1] * 1.02 else SENSOR_SHAPES[0]
    focal = equivalent / FILM_DIAGONAL * max(size) * math.hypot(1, 1 / sensor)
    return Lens.centred(size, focal, source=f"{path.name} ({equivalent:.3g} mm equivalent)")


def _equivalent(tags: Mapping[int, Any]) -> float:
    """Millimetres on 35 mm film, or 0."""
    try:
        if stated := float(tags.get(Base.FocalLengthIn35mmFilm, 0)):
            return stated
        unit = {2: 25.4, 3: 10.0, 4: 1.0}[tags.get(Base.FocalPlaneResolutionUnit, 2)]
        pixels = math.hypot(tags[Base.ExifImageWidth], tags[Base.ExifImageHeight])
        return (
            float(tags[Base.FocalLength] * tags[Base.FocalPlaneXResolution]) / unit / pixels * FILM_DIAGONAL
        )
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        return 0.0


def _of_video(path: Path) -> float:
    import av

    try:
        with av.open(path) as video:
            parts = [video.metadata, *(stream.metadata for stream in video.streams.video)]
        return float(next((tags[key] for tags in parts for key in tags if key.startswith(VIDEO_FOCAL)), 0))
    except (av.FFmpegError, ValueError):
        return 0.0
