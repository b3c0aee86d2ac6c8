"""Runs in QGIS's own Python: reviews a project as a user would, and keeps both files open during a run."""

import json
import sys
from pathlib import Path

from qgis import core

sys.path.insert(0, str(Path(__file__).parent))
from qgis_script import open_layers, render


def feature(layer, number):
    return next(layer.getFeatures(f"id = {number}"))


def create(layer, shape, **values):
    """What the Paste and Add Feature tools do."""
    known = {
        layer.fields().indexOf(name): value
        for name, value in values.items()
        if name in layer.fields().names()
    }
    new = core.QgsVectorLayerUtils.createFeature(layer, shape, known, layer.createExpressionContext())
    (new,) = core.QgsVectorLayerUtils.makeFeatureCompatible(new, layer)
    assert layer.addFeature(new)
    return new


def review(folder, east, north):
    found, own = open_layers(f"{folder}/distress.gpkg"), open_layers(f"{folder}/review.gpkg")
    lines, areas = found["distress_lines"], found["distress_areas"]
    editing = [lines, areas, own["review_points"], own["review_lines"]]
    assert all(layer.startEditing() for layer in editing)
    copied = feature(lines, 5)
    values = dict(zip(copied.fields().names(), copied.attributes(), strict=True))
    pasted = create(own["review_lines"], copied.geometry(), **values, action="edit")
    shape = pasted.geometry()
    assert shape.moveVertex(east + 2, north + 3, 1) and own["review_lines"].changeGeometry(pasted.id(), shape)
    point = core.QgsGeometry.fromPointXY(core.QgsPointXY(east + 4.01, north + 7))
    create(own["review_points"], point, action="reject")
    assert areas.deleteFeature(feature(areas, 7).id())
    assert all(layer.commitChanges(False) for layer in editing)
    assert lines.changeAttributeValue(feature(lines, 8).id(), lines.fields().indexOf("review"), "accepted")
    print("saved", flush=True)
    input()
    assert all(layer.commitChanges() for layer in editing)
    print("saved", flush=True)
    input()
    layers = {**open_layers(f"{folder}/review.gpkg"), **open_layers(f"{folder}/distress.gpkg")}
    drawn = {name: layers[name] for name in ("distress_lines", "distress_areas", "surveyed")}
    extent = render(drawn, None, 700, f"{folder}/latest")
    for layer in drawn.values():
        for index in range(len(layer.renderer().categories())):
            layer.renderer().updateCategoryRenderState(index, True)
    render({name: layers[name] for name in own} | drawn, None, 700, f"{folder}/both")
    form = layers["review_points"].fields()
    return {
        "extent": extent,
        "valid": [name for name, layer in layers.items() if layer.isValid()],
        "widgets": {field.name(): field.editorWidgetSetup().type() for field in form},
        "required": bool(form.field("action").constraints().constraints()),
    }


if __name__ == "__main__":
    application = core.QgsApplication([], False)
    application.initQgis()
    print(json.dumps(review(sys.argv[1], *map(float, sys.argv[2:]))), flush=True)
    application.exitQgis()
