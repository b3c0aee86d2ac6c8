import pytest

from infra_gis.errors import OutputError
from infra_gis.io.tables import write_table
from infra_gis.jobs.output import staged_output


def test_an_interrupted_job_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged_output(tmp_path / "a" / "b", overwrite=False) as scratch:
        (scratch / "result").write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("overwrite", [False, True])
def test_only_overwrite_replaces_and_other_files_stay(overwrite, tmp_path):
    for name in ("result", "notes"):
        (tmp_path / name).write_text("old")
    try:
        with staged_output(tmp_path, overwrite=overwrite) as scratch:
            (scratch / "result").write_text("new")
    except OutputError as error:
        assert "--overwrite" in str(error)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "result": "new" if overwrite else "old",
        "notes": "old",
    }


def test_no_cell_of_a_table_is_a_formula(tmp_path):
    write_table(tmp_path / "states.csv", [{"element": "=Deck", "offset_m": -1.5}])
    assert (tmp_path / "states.csv").read_text("utf-8").split() == ["element,offset_m", "'=Deck,-1.5"]
