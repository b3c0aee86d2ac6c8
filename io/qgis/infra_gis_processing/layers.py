"""A job's layers in the QGIS project: let go while the job replaces them, and shown when it has."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from qgis.core import (
    QgsDataProvider,
    QgsMapLayer,
    QgsProcessingException,
    QgsProject,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsReadWriteContext,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QObject, pyqtSignal, pyqtSlot
from qgis.PyQt.QtXml import QDomDocument

REVIEW = "review.gpkg"

ORDER = (
    *(f"{file}_{shape}" for file in ("review", "distress") for shape in ("points", "lines", "areas")),
    *("components", "sections", "sample_units", "assets", "surveyed"),
)
"""The layers of a GeoPackage that are loaded, from the top of the map down."""

EDITED = ("review_", "distress_")
"""These are loaded even if empty, since a user may draw in them."""

STYLE = "infra_gis/style"
"""The property that holds a layer's symbols as they were loaded, so that a user's own are known."""


def source_of(layer: QgsMapLayer) -> tuple[Path | None, str | None]:
    """Its file, and its name in that file."""
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    return Path(parts["path"]).resolve() if parts.get("path") else None, parts.get("layerName") or None


def layers_in(project: QgsProject, place: Path) -> list[QgsMapLayer]:
    """Those that read a file, or any file under a folder."""
    files = ((layer, source_of(layer)[0]) for layer in project.mapLayers().values())
    return [layer for layer, file in files if file and file.is_relative_to(place)]


def _point_at(layer: QgsMapLayer, source: str) -> None:
    layer.setDataSource(source, layer.name(), layer.providerType(), QgsDataProvider.ProviderOptions(), False)


def _symbols(layer: QgsMapLayer) -> str:
    return layer.renderer().dump() if isinstance(layer, QgsVectorLayer) and layer.renderer() else ""


class Released(QObject):
    """Layers that have let go of their files, and keep their place in the project.

    Windows replaces no open file, and elsewhere the layer would go on showing the old one. A job's thread
    emits ``done``, and they read their files again in the main thread.
    """

    done = pyqtSignal()

    def __init__(self, project: QgsProject, layers: Sequence[QgsMapLayer]):
        super().__init__(project)
        self._project, self._sources = project, {layer.id(): layer.source() for layer in layers}
        for layer in layers:
            # A project that is saved meanwhile stores this for a layer without its file.
            document, context = QDomDocument(), QgsReadWriteContext()
            context.setPathResolver(project.pathResolver())
            element = document.appendChild(document.createElement("maplayer")).toElement()
            layer.writeLayerXml(element, document, context)
            layer.setOriginalXmlProperties(document.toString())
            _point_at(layer, "")
        self.done.connect(self._restore)

    @pyqtSlot()
    def _restore(self) -> None:
        for key, source in self._sources.items():
            if layer := self._project.mapLayer(key):
                _point_at(layer, source)
        self.deleteLater()


def end_editing(layers: Sequence[QgsMapLayer]) -> None:
    """Unsaved edits are the user's to save or discard."""
    if unsaved := [
        layer.name() for layer in layers if isinstance(layer, QgsVectorLayer) and layer.isModified()
    ]:
        raise QgsProcessingException(
            f"{', '.join(unsaved)}: has unsaved edits; save or discard them, and run again"
        )
    for layer in layers:
        if layer.isEditable():
            layer.rollBack()


def _read(file: Path) -> list[QgsMapLayer]:
    if file.suffix != ".gpkg":
        return [QgsRasterLayer(str(file), file.stem)]
    found = {
        one.name(): one.uri()
        for one in QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(str(file))
    }
    layers = [QgsVectorLayer(found[name], name, "ogr") for name in ORDER if name in found]
    return [layer for layer in layers if layer.featureCount() or layer.name().startswith(EDITED)]


def refresh(project: QgsProject, file: Path) -> None:
    """Show a file's new rows, and its new legend unless the user has changed the symbols."""
    for layer in layers_in(project, file):
        layer.reload()
        if _symbols(layer) and layer.customProperty(STYLE) == _symbols(layer):
            layer.loadDefaultStyle()
            layer.setCustomProperty(STYLE, _symbols(layer))
        layer.triggerRepaint()


def load(project: QgsProject, folder: Path, files: Sequence[Path]) -> None:
    """Add the layers that the project lacks, in a group named after the folder."""
    root, there = project.layerTreeRoot(), layers_in(project, folder)
    sources = set(map(source_of, there))
    layers = [layer for file in files for layer in _read(file) if layer.isValid()]
    groups = (root.findLayer(layer.id()) for layer in there if layer.customProperty(STYLE) is not None)
    group = next((node.parent() for node in groups if node), None)
    for place, layer in enumerate(layers):
        if source_of(layer) not in sources:
            group = root.insertGroup(0, folder.name) if group is None else group
            layer.setCustomProperty(STYLE, _symbols(layer))
            group.insertLayer(min(place, len(group.children())), project.addMapLayer(layer, False))
