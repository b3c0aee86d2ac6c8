"""One case of each kind from benchmarks/bad_inputs.py and benchmarks/interruptions.py."""

import signal
import subprocess
import sys
from pathlib import Path

import bad_files
import image_files
import numpy as np
import pytest
import scan_files
import shapely
import sound_files
import spoiling
from PIL import Image

import infra_gis
from infra_gis.errors import InputError
from infra_gis.inference.segmenter import SECTION_WEIGHTS, load_predictor
from infra_gis.io import files, images, lenses, regions, telemetry
from infra_gis.io.box_labels import read_box_labels
from infra_gis.io.field_table import read_field_table
from infra_gis.io.height_raster import write_heights
from infra_gis.io.ifc_elements import read_elements
from infra_gis.io.photo_set import open_photo_set
from infra_gis.io.project_file import read_project
from infra_gis.io.scale_table import read_scales
from infra_gis.jobs.output import staged_output


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = sound_files.write_small(tmp_path_factory.mktemp("sound"))
    np.savez(folder / "lens.npz", mtx=np.reshape(sound_files.MATRIX, (3, 3)))
    (folder / "sections.onnx").write_bytes(SECTION_WEIGHTS.read_bytes())
    sound_files.write_shape(folder / "units.geojson", shapely.box(0.5, 0.5, 500.5, 500.5))
    image_files.geotiff(folder / "deck.tif")
    image_files.geotiff(folder / "surface.tif", np.ones((9, 9), "f4"))
    write_heights(folder / "tiles.tif", infra_gis.Frame(), 0.01, {(0, 0): np.ones((64, 64))})
    image_files.photo(folder / "polygons/images/a.jpg")
    return folder


def scan(path):
    return infra_gis.read_scan(path).read()


def calibration(path):
    return lenses.read_calibration(path, (640, 640))


def network(path):
    return load_predictor(path, ["section", "void"])(np.zeros((64, 64), "f4"))


def pavement(path):
    return infra_gis.assess_pavement([path], path.with_name("out"))


def defects(path):
    model = image_files.colour_model(path.with_name("colours.onnx"))
    return infra_gis.detect_defects([path], path.with_name("out"), model=model)


CASES = [
    ("sections.json", "3 GB of zeros", infra_gis.read_info, "is over 100 MB"),
    ("sections.json", "nested lists", infra_gis.read_info, "not valid JSON"),
    ("sections.json", "vast numbers", infra_gis.read_info, "a real size"),
    ("scales.csv", "3 GB of zeros", read_scales, "is over 100 MB"),
    ("scales.csv", "a line of a million cells", read_scales, "more cells than the header"),
    ("field.csv", "vast numbers", read_field_table, "is vast"),
    ("project.toml", "vast numbers", read_project, "position_error"),
    ("road.xml", "3 GB of zeros", infra_gis.read_alignment, "is over 2,000 MB"),
    ("bridge.ifc", "3 GB of zeros", read_elements, "is over 2,000 MB"),
    ("bridge.ifc", "a reference to itself", read_elements, "depends on itself"),
    ("bridge.ifc", "vast coordinates", read_elements, "no project with a solid element"),
    ("units.geojson", "NaN numbers", lambda path: regions.read_region(path, infra_gis.Frame()), "no polygon"),
    ("packed.laz", "a billion records", scan, "announces more than it holds"),
    ("packed.laz", "a billion extended records", scan, "announces more than it holds"),
    ("packed.laz", "a billion blocks", scan, "more blocks than it holds"),
    ("packed.laz", "a layer of 4 GB", scan, "a block is damaged"),
    ("packed.laz", "vast coordinates", scan, "no valid scale"),
    ("text.ply", "a billion faces first", scan, "fewer rows than its header"),
    ("deck.tif", "all nodata", defects, "nothing but nodata"),
    ("deck.tif", "vast coordinates", defects, "no size or no place"),
    ("deck.tif", "NaN coordinates", infra_gis.read_info, "no size or no place"),
    ("deck.tif", "cut off halfway", infra_gis.read_info, "cut off"),
    ("deck.tif", "a trillion pixels", pavement, "gigapixels"),
    ("tiles.tif", "a billion pixels", infra_gis.read_info, "claims more pixels"),
    ("surface.tif", "a billion heights in one strip", pavement, "one piece"),
    ("track.srt", "3 GB of zeros", telemetry.read_subtitles, "is over 100 MB"),
    ("lens.yaml", "expanding aliases", calibration, "aliases"),
    ("lens.yaml", "an alias of itself", calibration, "no usable calibration"),
    ("lens.xml", "nested elements", calibration, "no usable calibration"),
    ("lens.txt", "vast numbers", calibration, "describe no lens"),
    ("lens.npz", "empty", calibration, "no usable calibration"),
    ("lens.npz", "cut off halfway", calibration, "no usable calibration"),
    ("lens.npz", "a misnamed archive", calibration, "no usable calibration"),
    ("boxes/plan.txt", "zeros", lambda path: read_box_labels(path.parents[1] / "data.yaml"), "is no box"),
    ("polygons/annotations/a.json", "vast numbers", lambda path: open_photo_set(path.parents[1]), "points"),
    ("sections.onnx", "3 GB of zeros", network, "larger than any ONNX model"),
    ("sections.onnx", "another input", network, "does not predict"),
    ("sections.onnx", "NaN weights", network, "does not predict"),
]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("name", "fault", "read", "cause"), CASES, ids=[" ".join(one[:2]) for one in CASES])
def test_a_spoilt_file_is_refused_by_name(sound, name, fault, read, cause):
    path, data = sound / name, (sound / name).read_bytes()
    bad_files.faults_of(name)[fault](path)
    try:
        with pytest.raises(InputError, match=cause) as refusal:
            read(path)
    finally:
        path.write_bytes(data)
    assert str(refusal.value).count(path.name) == 1


def test_labels_that_name_an_impossible_file_are_refused(tmp_path):
    (tmp_path / "a.json").write_text(sound_files.TEXTS["coco.json"].replace("plan", "p" * 300))
    with pytest.raises(InputError, match="which is not in"):
        read_box_labels(tmp_path / "a.json")


def test_points_at_the_greatest_number_have_no_position(tmp_path):
    xyz = np.r_[scan_files.cloud(9), np.full((2, 3), np.finfo("f4").max)]
    assert len(scan(scan_files.ply(tmp_path / "a.ply", xyz))) == 9


def test_a_scan_on_a_map_whose_points_are_wider_apart_than_a_road_is_refused(tmp_path):
    path = scan_files.las(tmp_path / "a.las", scan_files.cloud(2000) * 1000 + scan_files.UTM, "EPSG:25832")
    with pytest.raises(InputError, match="m apart"):
        pavement(path)


def test_an_a0_sheet_at_400_dpi_opens(tmp_path):
    Image.new("1", (1, 1)).save(path := tmp_path / "a.png")
    path.write_bytes(spoiling.resized_png(path.read_bytes(), 18_724, 13_244))
    assert images.count_pages(path) == 1


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("№5", "utf-8"), ("€", "utf-8"), ("улица", "utf-8"), ("Łódź", "utf-16"), ("Straße €", "cp1252")],
)
def test_a_name_is_read_as_it_was_typed(tmp_path, name, encoding):
    (tmp_path / "a.csv").write_text(text := f"{sound_files.HEAD}{name},1,230,m2,1,M,5,m2", encoding)
    assert files.read_text(tmp_path / "a.csv").splitlines() == text.splitlines()


def test_ctrl_c_while_results_move_into_place_leaves_no_old_one_among_them(tmp_path, monkeypatch):
    def move_and_stop(path, target):
        monkeypatch.undo()
        path.replace(target)
        raise KeyboardInterrupt

    (tmp_path / "b").write_text("old")
    with pytest.raises(KeyboardInterrupt), staged_output(tmp_path, overwrite=True) as scratch:
        for name in "ab":
            (scratch / name).write_text("new")
        monkeypatch.setattr(Path, "replace", move_and_stop)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new", "new"]


FULL = """
import resource, sys
from pathlib import Path
import numpy as np
from PIL import Image
import infra_gis
from infra_gis.errors import OutputError
from infra_gis.io.geopackage import write_survey
from infra_gis.io.height_raster import write_heights
from infra_gis.jobs.output import staged_output
from infra_gis.model.survey import Survey
noise, frame = np.random.default_rng(0).random((64, 64)), infra_gis.Frame()
writers = {
    "a.jpg": lambda path: Image.fromarray(noise > 0.5).save(path),
    "a.tif": lambda path: write_heights(path, frame, 0.01, {(0, 0): noise}),
    "a.gpkg": lambda path: write_survey(path, Survey(frame, "test", (), (), ())),
}
for name, write in writers.items():
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    write(Path(name))
    earlier = Path(name).read_bytes()
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier) * 9 // 10, -1))
    try:
        with staged_output(Path(), overwrite=True) as scratch:
            write(scratch / name)
    except OutputError as error:
        print("cannot be written" in str(error) and Path(name).read_bytes() == earlier)
"""


def test_a_full_disk_is_an_error_that_leaves_earlier_results_whole(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", FULL], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.stdout.split() == ["True"] * 3, done.stderr
    assert len(list(tmp_path.iterdir())) == 3


def test_a_project_file_with_any_line_ends_names_the_line_at_fault(tmp_path):
    for end in ("\r\n", "\r"):
        text = sound_files.TEXTS["project.toml"].replace("kind", "kynd")
        (tmp_path / "a.toml").write_text(text, newline=end)
        with pytest.raises(InputError, match="line 4, asset R: kynd"):
            read_project(tmp_path / "a.toml")


STOPPED = """
import signal, time
from infra_gis import cli
from infra_gis.jobs import output, reconstruct

class Finaliser:
    def __del__(self):
        signal.raise_signal(signal.{})

def stop(*_):
    reconstruct._import_pycolmap()
    Finaliser()
    time.sleep(0.5)

signal.signal(signal.SIGINT, signal.default_int_handler)
output.check_room = stop
cli.main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_one_line_and_leaves_nothing(sound, tmp_path, number):
    command = [sys.executable, "-c", STOPPED.format(number.name), "pci", sound / "walk.csv", "-o", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (128 + number, 1) and "stopped" in done.stderr
    assert not list(tmp_path.iterdir())
