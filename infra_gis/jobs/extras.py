"""Optional dependencies."""

from __future__ import annotations

from importlib.util import find_spec

from infra_gis.errors import MissingExtraError


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        command = f'pip install ".[{extra}]"'
        raise MissingExtraError(f"{missing[0]} is not installed; run {command} in the infra_gis folder")
