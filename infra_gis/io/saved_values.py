"""Results kept between runs. Reading one back runs no code that the file names."""

from __future__ import annotations

import dataclasses
import pickle
from functools import cached_property
from pathlib import Path
from typing import Any

_PLAIN = {
    "builtins": {"set", "frozenset", "list", "dict", "tuple", "int", "float", "range", "slice"},
    "collections": {"Counter", "OrderedDict", "defaultdict"},
    "datetime": {"date", "datetime", "timedelta", "timezone"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
    "pathlib": {"PosixPath", "WindowsPath"},
    "pathlib._local": {"PosixPath", "WindowsPath"},
    "pyproj.crs.crs": {"CRS", "CompoundCRS", "ProjectedCRS"},
    "shapely.io": {"from_wkb"},
}


class _Values(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name in _PLAIN.get(module, ()):
            return super().find_class(module, name)
        if module.startswith("infra_gis.") and "__main__" not in module and "." not in name:
            found = super().find_class(module, name)
            is_record = dataclasses.is_dataclass(found) or hasattr(found, "_fields")
            if isinstance(found, type) and is_record and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is no plain value")


class _Fields(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A record's cached properties may hold anything, and are computed again."""
        if isinstance(value, type) or not dataclasses.is_dataclass(value) or not hasattr(value, "__dict__"):
            return NotImplemented
        kind = type(value)
        cached = {name for name in vars(value) if isinstance(getattr(kind, name, None), cached_property)}
        return *object.__reduce_ex__(value, 4)[:2], {
            name: one for name, one in vars(value).items() if name not in cached
        }


def save_value(path: Path, value: object) -> None:
    with path.open("wb") as file:
        _Fields(file).dump(value)


def load_value(path: Path) -> Any:
    """The project's own records, arrays, geometry, dates and paths."""
    with path.open("rb") as file:
        return _Values(file).load()
