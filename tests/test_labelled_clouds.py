import laspy
import numpy as np
import pytest

from infra_gis import Frame, InfraGisError, Labelling, Points, write_laz
from infra_gis.io.labelled_clouds import UNLABELLED, labelled_paths, read_labelled

RANDOM = np.random.default_rng(0)
XYZ = RANDOM.random((300, 3)).round(4) * (2, 2, 0.5) + (100, 200, 5)
RGB = RANDOM.integers(3, 256, (300, 3)).astype(np.uint8)
LABELS = RANDOM.choice(3, 300, p=(0.8, 0.15, 0.05)).astype(np.uint8)
NORMALS = RANDOM.uniform(-1, 1, (300, 3))


def text(path, *columns, head="", mark=" ", change=lambda rows: rows):
    rows = "".join(
        mark.join(f"{value:.6f}" for value in row) + "\n" for row in np.column_stack([XYZ, *columns])
    )
    path.write_bytes((head + change(rows)).encode())
    return path


def las(path, **fields):
    write_laz(path, Frame(), [(Points(XYZ, colour=RGB), fields)])
    return path


def assert_whole(cloud, labels=LABELS):
    points = cloud.scan.read()
    np.testing.assert_allclose(cloud.scan.frame.to_source(points.xyz), XYZ, atol=1e-4)
    np.testing.assert_array_equal(points.colour, RGB)
    np.testing.assert_array_equal(cloud.labels, labels)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ((RGB, LABELS), {}),
        ((RGB / 255, LABELS), {}),
        ((LABELS, RGB), {"head": "300\n"}),
        ((RGB, LABELS, NORMALS), {"mark": "\t"}),
        ((RGB, LABELS), {"head": "//X Y Z R G B Constant\n300\n"}),
        ((RGB / 255, LABELS, NORMALS), {"head": "//X,Y,Z,Rf,Gf,Bf,Scalar field,Nx,Ny,Nz\n", "mark": ","}),
        (
            (RGB, LABELS * 0, LABELS),
            {"head": "//X;Y;Z;R;G;B;Original cloud index;Classification\n", "mark": ";"},
        ),
        ((RGB, LABELS), {"head": "//X Y Z R G B Scalar field\n"}),
        ((RGB, LABELS[::-1], LABELS), {"head": "//X Y Z R G B Old Label\n"}),
        (
            (RGB, LABELS),
            {
                "head": "\ufeffX;Y;Z;R;G;B;label\r\n",
                "mark": ";",
                "change": lambda rows: rows.replace(".", ",").replace("\n", "\r\n"),
            },
        ),
        ((RGB, LABELS), {"change": lambda rows: rows.replace("\n", " \n") + "\n"}),
    ],
)
def test_text_as_people_save_it(tmp_path, columns, options):
    assert_whole(read_labelled(text(tmp_path / "road.txt", *columns, **options)))


@pytest.mark.parametrize("name", ["label", "Label", "Constant"])
def test_las_with_an_extra_dimension(tmp_path, name):
    assert_whole(read_labelled(las(tmp_path / "road.laz", **{name: LABELS.astype(float)})))


def test_classification_serves_and_withheld_points_lose_their_labels(tmp_path):
    cloud = laspy.read(las(tmp_path / "road.las"))
    cloud.classification, cloud.withheld = LABELS, np.arange(300) % 3 == 0
    cloud.write(tmp_path / "road.las")
    np.testing.assert_array_equal(read_labelled(tmp_path / "road.las").labels, LABELS[np.arange(300) % 3 > 0])


def test_other_numbers_and_a_chosen_column(tmp_path):
    path = text(tmp_path / "road.asc", RGB, np.choose(LABELS, [1, 3, 2]), -LABELS[::-1].astype(int))
    assert_whole(read_labelled(path, Labelling(field="7", values="1,3,2")))


def test_nan_is_no_label(tmp_path):
    path = text(tmp_path / "road.txt", RGB, np.where(np.arange(300) < 9, np.nan, LABELS))
    assert_whole(read_labelled(path), np.where(np.arange(300) < 9, UNLABELLED, LABELS))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda at: las(at / "a.laz"), "no field holds only 0, 1, 2"),
        (lambda at: las(at / "a.laz", ground=2 - LABELS), "mostly the first"),
        (lambda at: las(at / "a.laz", label=LABELS + 1), "holds the label 3"),
        (lambda at: las(at / "a.laz", label=np.where(LABELS, LABELS, np.nan)), "no point as intact"),
        (lambda at: las(at / "a.laz", one=LABELS, two=LABELS[::-1]), "one and two could each"),
        (lambda at: text(at / "a.txt", RGB), "no field holds"),
        (lambda at: text(at / "a.txt"), "only places"),
        (lambda at: text(at / "a.txt", RGB, RGB[:, 0], LABELS), "which columns are colours"),
        (lambda at: text(at / "a.txt", RGB, LABELS, change=lambda rows: rows + "1 2 x\n"), "not every row"),
        (lambda at: text(at / "a.txt", RGB, LABELS, change=lambda rows: rows[:-25]), "cut off"),
        (lambda at: text(at / "a.txt", change=lambda rows: ""), "rows of numbers"),
        (lambda at: text(at / "a.bin"), "not a format with labels"),
    ],
)
def test_what_is_unclear_is_refused_by_name(tmp_path, make, message):
    with pytest.raises(InfraGisError, match=rf"a\.\w+: .*{message}"):
        read_labelled(make(tmp_path))


def test_a_folder_gives_its_clouds_and_not_its_notes(tmp_path):
    (tmp_path / "7").mkdir()
    (tmp_path / "README.txt").write_text("Labelled in 2024\n")
    las(tmp_path / "7/labelled.laz", label=LABELS).with_name("distress.gpkg").touch()
    clouds = [las(tmp_path / "7/road.laz", label=LABELS), text(tmp_path / "a.txt", RGB, LABELS)]
    assert labelled_paths([tmp_path, clouds[1]]) == clouds
