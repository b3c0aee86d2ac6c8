"""One algorithm for any command: its form, its arguments, and its layers."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from qgis import core

from . import layers
from .commands import CRS, FILE, FILES, FOLDER, LIST, SWITCH, Command, Field
from .program import find_program, run_program

OUTPUT, REPORT, LOAD, MORE = "OUTPUT", "REPORT", "LOAD", "MORE"

RESULTS = "results"
"""The folder that a project runs into by default."""

Values = dict[str, Any]


def _parameter(field: Field) -> core.QgsProcessingParameterDefinition:
    """A label names its option, as the program's messages do."""
    name, optional = field.key, not field.required
    label = f"{field.label} ({field.name})" if field.is_option else field.label
    if field.kind == FILES:
        return core.QgsProcessingParameterMultipleLayers(
            name, label, core.QgsProcessing.TypeFile, optional=optional
        )
    if field.kind in (FILE, FOLDER):
        file = core.QgsProcessingParameterFile
        return file(name, label, file.Folder if field.kind == FOLDER else file.File, optional=optional)
    if field.kind == SWITCH:
        return core.QgsProcessingParameterBoolean(name, label, False)
    if field.kind == CRS:
        return core.QgsProcessingParameterCrs(name, label, optional=optional)
    return core.QgsProcessingParameterString(name, label, optional=optional)


def _words(text: str) -> list[str]:
    """Quotes group words, and a backslash is part of a Windows path."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        return list(words)
    except ValueError:
        raise core.QgsProcessingException(f"Further options: a quote is not closed in {text}") from None


class CommandAlgorithm(core.QgsProcessingAlgorithm):
    def __init__(self, command: Command):
        super().__init__()
        self.command = command

    def createInstance(self) -> CommandAlgorithm:
        return CommandAlgorithm(self.command)

    def name(self) -> str:
        return self.command.name

    def displayName(self) -> str:
        return self.command.title

    def shortHelpString(self) -> str:
        return f"{self.command.help}\n\nIt runs infra-gis {self.name()}, whose --help lists further options."

    def initAlgorithm(self, configuration: Values | None = None) -> None:
        for field in self.command.fields:
            self.addParameter(_parameter(field))
        more = core.QgsProcessingParameterString(
            MORE, "Further options, as on the command line", optional=True
        )
        more.setFlags(more.flags() | core.QgsProcessingParameterDefinition.FlagAdvanced)
        self.addParameter(more)
        if self.command.loads:
            self.addParameter(core.QgsProcessingParameterBoolean(LOAD, "Load the layers", True))
        if self.command.has_results:
            self.addParameter(self._destination())
            self.addOutput(core.QgsProcessingOutputHtml(REPORT, "Report"))

    def _destination(self) -> core.QgsProcessingParameterDefinition:
        """QGIS offers a temporary folder for a destination, in which a project's review would be lost."""
        if not self.command.keeps_review:
            return core.QgsProcessingParameterFolderDestination(OUTPUT, "Folder for the results")
        self.addOutput(core.QgsProcessingOutputFolder(OUTPUT, "Folder of the results"))
        return _parameter(Field("--output", "Folder for the results", FOLDER))

    def _folder(self, values: Values, context: core.QgsProcessingContext) -> Path | None:
        if not self.command.has_results:
            return None
        if chosen := self.parameterAsString(values, OUTPUT, context):
            return Path(chosen).resolve()
        return (Path(self.parameterAsFile(values, "PROJECT", context)).parent / RESULTS).resolve()

    def _values(self, field: Field, values: Values, context: core.QgsProcessingContext) -> list[str]:
        if field.kind == FILES:
            files = self.parameterAsFileList(values, field.key, context) if values.get(field.key) else []
            return [file.partition("|layername=")[0] for file in files]
        if field.kind == CRS:
            crs = self.parameterAsCrs(values, field.key, context)
            known = crs.authid() and not crs.authid().startswith("USER:")
            return [crs.authid() if known else crs.toWkt(crs.WKT_PREFERRED)] * crs.isValid()
        read = self.parameterAsFile if field.kind in (FILE, FOLDER) else self.parameterAsString
        text = read(values, field.key, context)
        return [part.strip() for part in (text.split(";") if field.kind == LIST else [text]) if part.strip()]

    def _arguments(self, values: Values, context: core.QgsProcessingContext) -> list[str]:
        """No value can pass for an option: each is joined to its own, and inputs follow ``--``."""
        options, inputs = [f"--output={self.folder}"] if self.folder else [], []
        for field in self.command.fields:
            if field.kind == SWITCH:
                options += [field.name] * self.parameterAsBoolean(values, field.key, context)
            elif field.is_option:
                options += [f"{field.name}={value}" for value in self._values(field, values, context)]
            else:
                inputs += self._values(field, values, context)
        more = _words(self.parameterAsString(values, MORE, context))
        return [find_program(), self.name(), *options, *more, "--", *inputs]

    def prepareAlgorithm(self, values: Values, context: core.QgsProcessingContext, feedback: Any) -> bool:
        """In the main thread, which alone may touch the project's layers."""
        self.folder, self.released, self.refusal, self.written = (
            self._folder(values, context),
            None,
            None,
            False,
        )
        self.loading = bool(self.command.loads) and self.parameterAsBoolean(values, LOAD, context)
        try:
            self.arguments = self._arguments(values, context)
            if self.folder and (project := context.project()):
                self._release(project, self.folder)
        except core.QgsProcessingException as error:
            self.refusal = error  # QGIS would show only that the algorithm could not be prepared.
        return True

    def _release(self, project: core.QgsProject, folder: Path) -> None:
        """A project's own GeoPackages are rewritten through SQLite, so they stay on the map."""
        ours = [layer for name in self.command.replaces for layer in layers.layers_in(project, folder / name)]
        shared = [layer for name in self.command.loads for layer in layers.layers_in(project, folder / name)]
        layers.end_editing(ours + shared * self.command.keeps_review)
        self.released = layers.Released(project, ours)

    def processAlgorithm(self, values: Values, context: core.QgsProcessingContext, feedback: Any) -> Values:
        if self.refusal:
            raise self.refusal
        feedback.pushCommandInfo(shlex.join(self.arguments))
        try:
            self.written = run_program(self.arguments, feedback)
        finally:
            if self.released:
                self.released.done.emit()
        if not (self.written and self.folder):
            return {}
        return {OUTPUT: str(self.folder), REPORT: str(self.folder / "report.html")}

    def postProcessAlgorithm(self, context: core.QgsProcessingContext, feedback: Any) -> Values:
        if self.written and self.folder and (project := context.project()):
            files = [self.folder / name for name in self.command.loads if (self.folder / name).is_file()]
            for file in files:
                layers.refresh(project, file)
            if self.loading:
                layers.load(project, self.folder, files)
        return {}
