"""The plugin, its provider, and its one setting."""

from __future__ import annotations

from pathlib import Path

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .algorithm import CommandAlgorithm
from .commands import COMMANDS
from .program import SETTING
from .review import ReviewAlgorithm


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "infra_gis"

    def name(self) -> str:
        return "infra-gis"

    def icon(self) -> QIcon:
        return QIcon(str(Path(__file__).with_name("icon.svg")))

    def load(self) -> bool:
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        label = "The infra-gis program, if it is not on the PATH"
        ProcessingConfig.addSetting(Setting(self.name(), SETTING, label, "", valuetype=Setting.FILE))
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(SETTING)

    def loadAlgorithms(self) -> None:
        for command in COMMANDS:
            self.addAlgorithm(CommandAlgorithm(command))
        self.addAlgorithm(ReviewAlgorithm())


class Plugin:
    def initProcessing(self) -> None:
        self.provider = Provider()
        QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider(self.provider)
