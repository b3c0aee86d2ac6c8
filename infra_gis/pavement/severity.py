"""The choices that ASTM D6433 leaves to the inspector's eye, as numbers."""

from __future__ import annotations

RIM = 0.2
"""The share of its greatest depth at which a rut or a depression ends. Neither has an edge."""
