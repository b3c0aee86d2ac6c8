"""A QGIS Processing provider that runs the installed ``infra-gis``. It imports nothing of infra_gis."""

from __future__ import annotations

from .provider import Plugin


def classFactory(iface: object) -> Plugin:
    return Plugin()
