"""Optional dependencies, and the command that adds them to this installation."""

from __future__ import annotations

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from infra_gis.errors import MissingExtraError

_CLONE = Path(__file__).parents[1]


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingExtraError(f"{missing[0]} is not installed; run {install_command(extra)}")


def install_command(extra: str) -> str:
    """For this Python and from the same source. It works in any folder, with no environment active."""
    from importlib.metadata import distributions
    from urllib.request import url2pathname

    installed = next((one for one in distributions(name="infra-gis") if one.read_text("INSTALLER")), None)
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    by_uv = installed and (installed.read_text("INSTALLER") or "").strip() == "uv"  # It leaves pip out.
    install = f"uv pip install --python {python}" if by_uv else f"{python} -m pip install"
    if not installed or installed.locate_file("") != _CLONE:
        return f'{install} -e "{_CLONE}[{extra}]"'
    source = json.loads(installed.read_text("direct_url.json") or "{}")
    url = source.get("url", "")
    if url.startswith("file:") and not Path(url2pathname(url.removeprefix("file://"))).exists():
        url = ""  # By name, the copy that is installed gains the extra.
    if url and (clone := source.get("vcs_info")):
        url = f"{clone['vcs']}+{url}@{clone['commit_id']}"
    return f'{install} "infra-gis[{extra}]{url and f" @ {url}"}"'
