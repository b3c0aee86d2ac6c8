"""Runs in QGIS's own Python, for gis_checks. Reads a request as JSON from stdin, and answers in a file."""

import json
import sys
from pathlib import Path

from qgis import core
from qgis.PyQt.QtCore import QSize, QVariant
from qgis.PyQt.QtGui import QColor


def open_layers(path):
    """Every layer that QGIS offers when the file is dropped on it."""
    provider = core.QgsProviderRegistry.instance().providerMetadata("ogr")
    return {
        found.name(): core.QgsVectorLayer(found.uri(), found.name(), "ogr")
        for found in provider.querySublayers(path)
    }


def describe(layer):
    renderer = layer.renderer()
    categories = renderer.categories() if renderer and renderer.type() == "categorizedSymbol" else []
    return {
        "valid": layer.isValid(),
        "count": layer.featureCount(),
        "crs": layer.crs().toWkt(core.QgsCoordinateReferenceSystem.WKT_PREFERRED),
        "type": core.QgsWkbTypes.displayString(layer.wkbType()),
        "aliases": {field.name(): field.alias() for field in layer.fields()},
        "widgets": {field.name(): field.editorWidgetSetup().type() for field in layer.fields()},
        "legend": {
            entry.value() or "": [entry.label(), entry.symbol().color().name()] for entry in categories
        },
    }


def render(layers, crs, size, picture):
    """Draw as Zoom Full does, and return the edges of the picture in the map's CRS."""
    settings = core.QgsMapSettings()
    settings.setLayers(list(layers.values()))
    own = layers["surveyed"].crs()
    settings.setDestinationCrs(core.QgsCoordinateReferenceSystem.fromWkt(crs) if crs else own)
    settings.setOutputSize(QSize(size, size))
    settings.setOutputDpi(96)
    extent = settings.fullExtent()
    extent.grow(max(extent.width(), extent.height()) / 20 or 1)
    settings.setExtent(extent)
    settings.setBackgroundColor(QColor("white"))
    for name, shown in {"all": list(layers.values()), **{key: [one] for key, one in layers.items()}}.items():
        settings.setLayers(shown)
        job = core.QgsMapRendererSequentialJob(settings)
        job.start()
        job.waitForFinished()
        assert job.renderedImage().save(f"{picture}.{name}.png")
    seen = settings.visibleExtent()
    return [seen.xMinimum(), seen.yMinimum(), seen.xMaximum(), seen.yMaximum()]


def edit(layer, changes):
    """Change values, delete and add features, add a field, and save the layer and its style."""
    by_id = {str(feature["id"]): feature.id() for feature in layer.getFeatures()}
    with core.edit(layer):
        for number, values in changes.get("set", {}).items():
            if wkt := values.pop("geometry", None):
                assert layer.changeGeometry(by_id[number], core.QgsGeometry.fromWkt(wkt))
            for name, value in values.items():
                assert layer.changeAttributeValue(by_id[number], layer.fields().indexOf(name), value)
        for number in changes.get("delete", []):
            assert layer.deleteFeature(by_id[str(number)])
        for kind, wkt, *others in changes.get("add", []):
            feature = core.QgsFeature(layer.fields())
            for name, value in dict(*others, kind=kind).items():
                feature[name] = value
            feature.setGeometry(core.QgsGeometry.fromWkt(wkt))
            assert layer.addFeature(feature)
        assert layer.addAttribute(core.QgsField("checked_by", QVariant.String))
    layer.saveStyleToDatabase("mine", "", True, "")


def answer(request):
    layers = open_layers(request["path"])
    for name, changes in request["edits"].items():
        edit(layers[name], changes)
    order = ["distress_points", "distress_lines", "distress_areas", "surveyed", "sample_units", "sections"]
    drawn = {name: layers[name] for name in order}
    extents = [
        render(drawn, crs, request["size"], f"{request['folder']}/{index}")
        for index, crs in enumerate(request["maps"])
    ]
    return {"layers": {name: describe(layer) for name, layer in layers.items()}, "extents": extents}


if __name__ == "__main__":
    application = core.QgsApplication([], False)
    application.initQgis()
    messages = []
    application.messageLog().messageReceived.connect(
        lambda text, tag, level: messages.append(f"{tag}: {text}")
    )
    request = json.load(sys.stdin)
    reply = answer(request)
    application.exitQgis()
    Path(request["folder"], "reply.json").write_text(json.dumps(reply | {"messages": messages}))
