"""Accepting or rejecting the selected distresses, as if they were pasted into review.gpkg."""

from __future__ import annotations

from typing import Any

from qgis import core

from .algorithm import Values
from .layers import REVIEW, refresh, source_of

LAYER, ACTION, NOTE, COUNT = "LAYER", "ACTION", "NOTE", "COUNT"

ACTIONS = ("accept", "reject")


class ReviewAlgorithm(core.QgsProcessingAlgorithm):
    def createInstance(self) -> ReviewAlgorithm:
        return ReviewAlgorithm()

    def name(self) -> str:
        return "review"

    def displayName(self) -> str:
        return "Accept or reject the selected distresses"

    def shortHelpString(self) -> str:
        return f"Records your decision in {REVIEW}. Run the project again, and the layers and tables follow."

    def flags(self) -> Any:
        return super().flags() | core.QgsProcessingAlgorithm.FlagNoThreading

    def initAlgorithm(self, configuration: Values | None = None) -> None:
        self.addParameter(core.QgsProcessingParameterVectorLayer(LAYER, "Distress layer with a selection"))
        self.addParameter(
            core.QgsProcessingParameterEnum(
                ACTION, "Decision", [one.title() for one in ACTIONS], defaultValue=0
            )
        )
        self.addParameter(core.QgsProcessingParameterString(NOTE, "Note", optional=True))
        self.addOutput(core.QgsProcessingOutputNumber(COUNT, "Decisions recorded"))

    def processAlgorithm(self, values: Values, context: core.QgsProcessingContext, feedback: Any) -> Values:
        layer = self.parameterAsVectorLayer(values, LAYER, context)
        file, name = source_of(layer) if layer else (None, None)
        if not (file and name and name.startswith("distress_") and file.with_name(REVIEW).is_file()):
            raise core.QgsProcessingException(
                f"The layer has no {REVIEW} beside it; choose a distress layer that Run a project made"
            )
        if not layer.selectedFeatureCount():
            raise core.QgsProcessingException(
                f"{layer.name()}: nothing is selected; select the distresses first"
            )
        path = file.with_name(REVIEW)
        review = core.QgsVectorLayer(f"{path}|layername={name.replace('distress', 'review')}", REVIEW, "ogr")
        onto = core.QgsCoordinateTransform(layer.crs(), review.crs(), context.transformContext())
        decided = {"action": ACTIONS[self.parameterAsEnum(values, ACTION, context)]}
        if note := self.parameterAsString(values, NOTE, context):
            decided["note"] = note
        rows, fields = [], review.fields()
        for distress in layer.getSelectedFeatures():
            shape, own = distress.geometry(), dict(zip(layer.fields().names(), distress.attributes()))  # noqa: B905
            shape.transform(onto)
            copied = {
                fields.indexOf(key): value for key, value in (own | decided).items() if key in fields.names()
            }
            rows.append(core.QgsVectorLayerUtils.createFeature(review, shape, copied))
        if not (review.isValid() and review.dataProvider().addFeatures(rows)[0]):
            raise core.QgsProcessingException(
                f"{path}: cannot be written; close it in other programs, and try again"
            )
        if project := context.project():
            refresh(project, path)
        feedback.pushInfo(f"{len(rows)} decision(s) recorded. Run the project again to apply them.")
        return {COUNT: len(rows)}
