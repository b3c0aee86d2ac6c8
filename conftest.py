"""Collecting examples imports each module, and those that need an extra must not stop the tests."""

from pathlib import Path

LEARN = Path(__file__).parent / "infra_gis" / "learn"

collect_ignore = [str(path) for path in LEARN.rglob("*.py") if b">>>" not in path.read_bytes()]
