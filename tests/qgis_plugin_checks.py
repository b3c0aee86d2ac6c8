"""Runs in QGIS's own Python, for test_qgis_plugin. It writes each check's traceback, or null, to a file."""

import json
import os
import sys
import time
import traceback
from pathlib import Path

from qgis import core, utils
from qgis.PyQt.QtCore import QEventLoop

PROGRAM, FOLDER = sys.argv[1], Path(sys.argv[2])


class Feedback(core.QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.errors, self.steps = [], []
        self.progressChanged.connect(self.steps.append)

    def reportError(self, error, fatalError=False):
        self.errors.append(error)


def project():
    return core.QgsProject.instance()


def use(program):
    from processing.core.ProcessingConfig import ProcessingConfig

    ProcessingConfig.setSettingValue("INFRA_GIS_PROGRAM", str(program))


def stand_in(code):
    path = FOLDER / "stand in"
    path.write_text(f"#!{sys.executable} -I\nimport json, os, sys, time\n{code}\n")
    path.chmod(0o755)
    use(path)


def run(name, values, *, cancel=False, meanwhile=None):
    """As the toolbox does: in a thread of its own, unless the algorithm forbids that."""
    algorithm = core.QgsApplication.processingRegistry().algorithmById(f"infra_gis:{name}")
    context, feedback, loop, outcome = core.QgsProcessingContext(), Feedback(), QEventLoop(), []
    context.setProject(project())
    assert algorithm.checkParameterValues(values, context)[0]
    if algorithm.flags() & algorithm.FlagNoThreading:
        results, done = algorithm.run(values, context, feedback)
        return results if done else None, feedback
    task = core.QgsProcessingAlgRunnerTask(algorithm, values, context, feedback)
    task.executed.connect(lambda done, results: (outcome.append(results if done else None), loop.quit()))
    if cancel:
        feedback.progressChanged.connect(task.cancel)
    if meanwhile:
        meanwhile()
    core.QgsApplication.taskManager().addTask(task)
    loop.exec()
    return outcome[0], feedback


def layer(name):
    (found,) = project().mapLayersByName(name)
    return found


def held_open():
    links = (os.path.realpath(link) for link in Path("/proc/self/fd").iterdir())
    return [link for link in links if link.startswith(str(FOLDER / "out"))]


def check_forms():
    """Every field is filled in. The test gives the arguments to the real command line's parser."""
    stand_in(f"print(json.dumps(sys.argv[1:]), file=open({str(FOLDER / 'arguments')!r}, 'a'))")
    file = str(FOLDER / "2025.gpkg")
    samples = {"string": "1", "boolean": True, "crs": "EPSG:25832", "file": file, "multilayer": [file]}
    for algorithm in core.QgsApplication.processingRegistry().providerById("infra_gis").algorithms():
        if algorithm.name() != "review":
            values = {one.name(): samples.get(one.type()) for one in algorithm.parameterDefinitions()}
            values |= {"OUTPUT": str(FOLDER / "none"), "MORE": "", "VIDEO": None}
            assert run(algorithm.name(), values)[0] is not None, algorithm.name()


def check_values_stay_values_and_qgis_keeps_its_variables():
    stand_in(f"json.dump([sys.argv[1:], list(os.environ)], open({str(FOLDER / 'seen')!r}, 'w'))")
    own = dict.fromkeys(["PYTHONHOME", "PYTHONPATH", "PROJ_LIB", "PROJ_DATA", "GDAL_DATA"], "/qgis")
    os.environ.update(own)
    values = {
        "SOURCE": "-a $(b); ü.pdf",
        "START": "-5",
        "MORE": r'--name "A b" --material C:\x#1',
        "OUTPUT": "/o",
    }
    run("bridge", values)
    for name in own:
        del os.environ[name]
    arguments, variables = json.loads((FOLDER / "seen").read_text())
    assert arguments == [
        "bridge",
        "--output=/o",
        "--start=-5",
        "--name",
        "A b",
        "--material",
        r"C:\x#1",
        "--",
        values["SOURCE"],
    ]
    assert "PATH" in variables and not set(own) & set(variables)


def check_a_missing_program_is_named():
    for setting, cause in (("", "infra-gis is not on QGIS's PATH"), (FOLDER / "sound.csv", "is no program")):
        use(setting)
        results, feedback = run("init", {"FOLDER": str(FOLDER)})
        assert results is None and cause in feedback.errors[0] and "Traceback" not in feedback.errors[0], (
            feedback.errors
        )


def check_a_crash_is_no_partial_success():
    stand_in("raise MemoryError('no room')")
    results, feedback = run("init", {"FOLDER": str(FOLDER)})
    assert results is None and feedback.errors[0].strip() == "MemoryError: no room", feedback.errors


def pci(**values):
    return {"INPUTS": [str(FOLDER / "road" / "distress.gpkg")], "OUTPUT": str(FOLDER / "out"), **values}


def check_layers_load_styled_and_survive_a_rerun():
    use(PROGRAM)
    results, feedback = run("pci", pci())
    assert Path(results["REPORT"]).is_file() and not feedback.errors, feedback.errors
    units, key = layer("sample_units"), layer("sample_units").id()
    assert units.renderer().type() == "categorizedSymbol" and held_open()
    assert [node.name() for node in project().layerTreeRoot().findGroup("out").children()] == [
        "sections",
        "sample_units",
    ]
    before = sorted(one["pci"] for one in units.getFeatures() if one["pci"])
    layer("sections").setRenderer(core.QgsSingleSymbolRenderer(core.QgsFillSymbol.createSimple({})))

    units.startEditing()
    units.deleteFeature(1)
    results, feedback = run("pci", pci(OVERWRITE=True))
    assert results is None and "sample_units: has unsaved edits" in feedback.errors[0] and units.isModified()
    units.rollBack()
    units.startEditing()

    def meanwhile():
        assert not held_open(), held_open()
        assert project().write(str(FOLDER / "saved.qgs"))

    inputs = [*pci()["INPUTS"], str(FOLDER / "walked.csv")]
    results, feedback = run("pci", pci(OVERWRITE=True, INPUTS=inputs), meanwhile=meanwhile)
    assert results and len(project().mapLayers()) == 2 and layer("sample_units").id() == key, feedback.errors
    assert sorted(one["pci"] for one in units.getFeatures() if one["pci"])[0] < before[0]
    assert (units.renderer().type(), layer("sections").renderer().type()) == (
        "categorizedSymbol",
        "singleSymbol",
    )
    saved = core.QgsProject()
    assert (
        saved.read(str(FOLDER / "saved.qgs")) and saved.mapLayer(key).featureCount() == units.featureCount()
    )


def check_the_error_line_is_the_message():
    results, feedback = run("pci", pci())
    assert (
        results is None and "already holds" in feedback.errors[-1] and "Traceback" not in str(feedback.errors)
    )
    assert layer("sample_units").isValid() and layer("sample_units").featureCount()


def check_progress_and_cancel():
    """The stand-in has the product's own progress and staged output, and never ends."""
    earlier = {file: file.read_bytes() for file in (FOLDER / "out").iterdir() if "gpkg-" not in file.name}
    use(FOLDER / "endless")
    start = time.monotonic()
    results, feedback = run("pci", pci(OVERWRITE=True), cancel=True)
    assert not results and feedback.steps == [25.0] and time.monotonic() - start < 60, feedback.steps
    assert {
        file: file.read_bytes() for file in (FOLDER / "out").iterdir() if "gpkg-" not in file.name
    } == earlier
    assert layer("sample_units").isValid() and layer("sample_units").featureCount()


def check_a_rejected_distress_is_gone_after_the_next_run():
    project().clear()
    use("")
    os.environ["PATH"] += os.pathsep + str(Path(PROGRAM).parent)
    values = {"PROJECT": str(FOLDER / "project.toml")}
    results, feedback = run("run", values)
    assert results["OUTPUT"] == str(FOLDER / "results") and "R-bad" in feedback.errors[0], feedback.errors
    lines = layer("distress_lines")
    assert lines.featureCount() == 3 and lines.renderer().type() != "singleSymbol"
    assert "nothing is selected" in run("review", {"LAYER": lines, "ACTION": 1})[1].errors[0]
    for action, width in enumerate(("< 0.001", "> 0.001")):
        lines.selectByExpression(f"surveys_ago = 0 and width_m {width}")
        assert run("review", {"LAYER": lines, "ACTION": action, "NOTE": "It's a joint"})[0] == {"COUNT": 1}
    assert [one["action"] for one in layer("review_lines").getFeatures()] == ["accept", "reject"]
    count = len(project().mapLayers())
    assert run("run", values)[0] and len(project().mapLayers()) == count
    assert [one["review"] for one in lines.getFeatures("surveys_ago = 0")] == ["accepted"]
    assert lines.featureCount() == 2


if __name__ == "__main__":
    application = core.QgsApplication([], True)
    application.initQgis()
    sys.path += [str(FOLDER / "plugins"), f"{application.pkgDataPath()}/python/plugins"]
    utils.plugin_paths = [str(FOLDER / "plugins")]
    utils.updateAvailablePlugins()
    assert utils.loadPlugin("infra_gis_processing") and utils.startProcessingPlugin("infra_gis_processing")
    outcomes = {}
    for name, check in [(name, check) for name, check in globals().items() if name.startswith("check_")]:
        try:
            outcomes[name] = check()
        except (AssertionError, LookupError, TypeError, ValueError):
            outcomes[name] = traceback.format_exc()
    project().clear()
    utils.plugins["infra_gis_processing"].unload()
    assert application.processingRegistry().providerById("infra_gis") is None
    (FOLDER / "outcomes.json").write_text(json.dumps(outcomes))
    os._exit(0)  # QGIS may crash while Python takes its objects apart.
