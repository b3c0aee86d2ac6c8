"""The pci command on tables, as people save them."""

import csv
import datetime
import json
import re
from xml.etree import ElementTree

import openpyxl
import pytest

from infra_gis import score_pci
from infra_gis.errors import InputError, OutputError, UsageError

HEADER = "section_id,sample_id,sample_size,sample_size_unit,distress_code,severity,quantity,quantity_unit"
CLEAN = f"""{HEADER}
Süd,1,230.5,m2,1,M,12.25,m2
Süd,1,230.5,m2,10,L,20,m
Süd,1,230.5,m2,13,H,1,count
Süd,2,1200,m2,12,,40,m2
Süd,3,230.5,m2,,,,
B,1,20,slabs,31,,4,slabs
B,1,20,slabs,26,H,,
"""


@pytest.fixture
def score(tmp_path):
    def run(text, output=None, **options):
        (tmp_path / "walk.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return score_pci(tmp_path / "walk.csv", output and tmp_path / output, **options)

    return run


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_command_writes_tables_that_read_back(cli, tmp_path):
    (tmp_path / "walk.csv").write_text(CLEAN, "utf-8")
    run = cli("pci", "walk.csv", "-o", "out", "--json", "--date", "2025-04-03")
    assert run.returncode == 0, run.stderr
    summary, out = json.loads(run.stdout), tmp_path / "out"
    assert [row["pci"] for row in summary["sample_units"]][2:] == [100, pytest.approx(90, abs=1.5)]
    assert {row["pci_basis"] for row in table(out / "pci_sections.csv")} == {"full"}
    assert "Süd" in (out / "report.html").read_text("utf-8")
    score_pci(out / "pci_distresses.csv", tmp_path / "again")
    for name in ("pci_distresses.csv", "pci_samples.csv", "pci_sections.csv", "paver.xml"):
        assert (tmp_path / "again" / name).read_bytes() == (out / name).read_bytes()
    first, polished, clean, _ = root = ElementTree.parse(out / "paver.xml").getroot()
    assert root.tag == "pavementData"
    assert first.attrib == {"inspectionDate": "04/03/2025", "units": "Metric", "level": "SAMPLE"}
    assert (first[0].get("PID"), first[0].get("size")) == ("1::Süd::Süd", "230.5")
    assert first.find(".//levelDistress").attrib == {
        "distressCode": "1",
        "severity": "M",
        "quantity": "12.25",
    }
    assert polished.find(".//levelDistress").get("severity") == "NA"
    assert clean[0].get("noDistresses") == "true" and not len(clean.find(".//PCIDistresses"))


SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        SEMICOLONS.replace("1200", "1.200").replace("m2", "m²").replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("1200", '"1,200"').encode("utf-8-sig"),
        f"sep=;\nSurvey of Süd, 2025;;\n\n{SEMICOLONS};;;;\nTotal;;;;;;77,25;\nChecked on site\n",
        CLEAN.replace(HEADER, "Section, Sample Unit,AREA,Area Unit,Distress,Severity,Qty,Units"),
        CLEAN.replace(",1,M", ",Alligator Cracks,medium").replace(",10,L", ",10L,").replace("m2", "SQ M"),
        CLEAN.replace(",12,", ",polished aggregate,n/a").replace(",31,", ",Polished_Aggregate,L"),
        CLEAN.replace("Süd,1,230.5,m2,1", "@", 1)
        .replace("Süd,1,230.5,m2", ",,,")
        .replace("@", "Süd,1,230.5,m2,1"),
        CLEAN.replace("10,L,20,m", f"10,L,5,m\n{HEADER}\nSÜD,1,230.5,m2,10,l,{15 / 0.3048},ft"),
        re.sub(r"(Süd|B),(\d)", r"\1,\2.0", CLEAN),
        CLEAN.replace(",,,,", ",None,-,0,"),
    ],
    ids=range(11),
)
def test_tables_as_people_save_them_score_alike(score, text):
    assert score(text).units == score(CLEAN).units


def test_a_workbook_scores_as_its_csv(score, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Cover page"])
    sheet = book.create_sheet("Survey")
    sheet.append(["Walking survey"])
    for row in csv.reader(CLEAN.replace("12.25", "12.255").splitlines()):
        cells = [float(cell) if cell[:1].isdigit() else cell or None for cell in row]
        sheet.append([None, *cells, "Date" if row[0] == "section_id" else datetime.date(2025, 4, 3)])
    book.save(tmp_path / "walk.xlsx")
    expected = score(CLEAN.replace("12.25", "12.255"), date="2025-04-03").units
    assert score_pci(tmp_path / "walk.xlsx").units == expected
    sheet["G4"] = "X"
    book.save(tmp_path / "walk.xlsx")
    with pytest.raises(InputError, match="sheet Survey: row 4: unknown severity"):
        score_pci(tmp_path / "walk.xlsx")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("A,1,200,m2,40,L,1,m2", "unknown distress code '40'"),
        ("A,1,200,m2,moss,L,1,m2", "unknown distress code 'moss'"),
        ("A,1,200,m2,1,X,1,m2", "unknown severity 'X'"),
        ("A,1,200,m2,1,,1,m2", "needs one severity"),
        ("A,1,200,m2,1,L,-1,m2", "negative"),
        ("A,1,200,m2,1,L,,m2", "no quantity"),
        ("A,1,200,m2,1,L,nan,m2", "not a number"),
        ("A,1,200,m2,1,L,1e999,m2", "too large"),
        ("A,1,200,m2,,L,1,m2", "no distress code"),
        ("A,1,200,m2,10,L,1,m2", "m2 does not suit longitudinal"),
        ("A,1,200,m2,13,L,1,m2", "does not suit potholes"),
        ("A,1,200,m2,1,H,51,m2", "alligator cracking adds up to 201 m2"),
        ("A,1,200,m2,22,L,1,slabs", "no distress of asphalt"),
        ("A,2,20,slabs,22,L,21,slabs", "adds up to 21 slabs"),
        ("A,1,210,m2,3,L,1,m2", "sample_size is 210.0, but 200.0"),
        ("A,2,0,m2,3,L,1,m2", "sample_size"),
        ("A,2,200,m,3,L,1,m2", "does not suit a sample unit"),
        ("A,,200,m2,3,L,1,m2", "no sample_id"),
        ("A,1,200,m2,3,L,1,5,m2", "more cells than the header"),
        ('A,1,200,m2,3,L,1,"m2\nA,2,200,m2,3,L,1,m2', "quote is not closed"),
    ],
)
def test_a_bad_row_is_named(score, tmp_path, row, cause):
    with pytest.raises(InputError, match=f"walk.csv: row 4: .*{cause}"):
        score(f"Title\n{HEADER}\nA,1,200,m2,1,L,150,m2\n{row}\n", "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no table of distresses"),
        (bytes(range(256)), "has no table of distresses"),
        (HEADER, "no rows"),
        (CLEAN.replace("severity", "grade"), "no column severity"),
        (CLEAN.replace("quantity_unit", "quantity"), "both head the quantity"),
        (f"{HEADER}\nA,1,2.500,ft2,1,L,5,ft2".replace(",", ";"), "row 2: .*thousands or for decimals"),
        (f"{HEADER},distress\nA,1,200,m2,14,L,5,m2,Rutting", "row 2: .*Rutting is code 15"),
        (
            f"{HEADER},date\nA,1,9,m2,1,L,5,m2,2024-01-01\nA,1,9,m2,3,L,5,m2,2024-11-30",
            "row 3: .*inspection_date",
        ),
    ],
    ids=range(8),
)
def test_a_bad_table_is_refused(score, text, cause):
    with pytest.raises(InputError, match=cause):
        score(text)


def test_short_names_score_as_their_codes(score):
    names = {"ALLIGATOR CR": 1, "JT REF. CR": 8, "LANE SH DROP": 9, "L & T CR": 10, "PATCH/UT CUT": 11}
    by_name, by_code = (
        score("\n".join([HEADER, *(f"A,{at},200,m2,{cell},H,9," for at, cell in enumerate(cells))])).units
        for cells in (names, names.values())
    )
    assert by_name == by_code


def test_a_list_of_assessed_types_is_read_whole_or_refused(score):
    row = f"{HEADER},assessed\nA,1,200,m2,1,L,9,m2,"
    assert score(f"{row}1-20").units[0]["pci_basis"] == "full"
    with pytest.raises(InputError, match="row 2: unknown types assessed"):
        score(f"{row}all but 10")


def test_different_distresses_may_overlap(score):
    assert score(f"{HEADER}\nA,1,200,m2,1,L,200,m2\nA,1,200,m2,15,L,200,m2").units[0]["pci"] < 40


def test_additional_units_and_square_yards(score):
    text = f"{HEADER},sample_type,section_area\nA,1,250,SY,,,,,R,1000\nA,2,250,SY,1,H,9,SY,Additional,1000"
    scores = score(text)
    worst = score(f"{HEADER}\nA,2,2250,ft2,1,H,81,ft2").units[0]["pci"]
    assert scores.sections[0]["pci"] == pytest.approx((3 * 100 + worst) / 4, abs=0.06)


def test_an_ambiguous_date_is_not_guessed(score, tmp_path):
    scores = score(f"{HEADER},date\nA,1,200,m2,,,,,03/04/2025", "out")
    assert "inspectionDate" not in (tmp_path / "out/paver.xml").read_text()
    assert "ambiguous" in scores.notes[-1]


def test_text_stays_text(score, tmp_path):
    score(f'{HEADER},branch_id,date\n=1+1,@a<b>&\x01,200,m2,,,,,"-2+""3""",=NOW()', "out")
    for name in ("pci_distresses.csv", "pci_samples.csv", "pci_sections.csv"):
        (row,) = table(tmp_path / "out" / name)
        assert not any(cell.startswith(tuple("=+-@")) for cell in row.values())
    assert score_pci(tmp_path / "out/pci_distresses.csv").units[0]["section_id"] == "=1+1"
    assert ElementTree.parse(tmp_path / "out/paver.xml").getroot()[0][0].get("PID") == '1::-2+"3"::=1+1'
    assert "<b>" not in (tmp_path / "out/report.html").read_text("utf-8")


def test_results_and_inputs_are_kept(score, tmp_path):
    score(CLEAN, "out")
    with pytest.raises(OutputError, match="--overwrite"):
        score(CLEAN, "out")
    with pytest.raises(UsageError, match="is an input"):
        score_pci(tmp_path / "out/pci_distresses.csv", tmp_path / "out", overwrite=True)
    with pytest.raises(InputError, match="is also in"):
        score_pci([tmp_path / "walk.csv", tmp_path / "out/pci_distresses.csv"])


def test_one_bad_table_of_two_leaves_the_other(cli, tmp_path):
    (tmp_path / "walk.csv").write_text(CLEAN, "utf-8")
    (tmp_path / "broken.xlsx").write_text(CLEAN, "utf-8")
    run = cli("pci", "walk.csv", "broken.xlsx", "-o", "out")
    assert run.returncode == 1 and run.stderr.startswith("error: broken.xlsx: is no readable workbook")
    assert len(table(tmp_path / "out/pci_samples.csv")) == 4


ELM = """Section;Sample;Area (m2);Distress;Severity;Qty;Unit
Elm;1;230;1;M;12,5;m2
Elm;2;230;13;H;1;count
Elm;3;230;;;;
"""


@pytest.mark.parametrize(
    "rows",
    [
        *(f"Elm;{label};690;;;;" for label in ("Total area", "Sub-total", "Total (3 units)", "All", "Summe")),
        "Elm;Avg.;230;;;#DIV/0!;",
        "Elm Total;3;690;;;;",
        "Network;Total;690;;;;",
        ";;;Total;;13,5;",
        ";Total;690;1;M;12,5;m2",
        "Total;;;1;M;12,5;m2\n;;;13;H;1;count",
    ],
)
def test_a_total_is_left_out_and_named(score, rows):
    scores = score(ELM + rows)
    assert scores.units == score(ELM).units
    assert any("left out as totals: row 5" in note for note in scores.notes)


@pytest.mark.parametrize(
    "row", ["Elm;Razem;690", "Elm;合計;690", ";Moyenne;230", "Razem;3;690", "Total;3;700", "Razem;;690"]
)
def test_a_row_that_may_be_a_total_is_an_error(score, row):
    with pytest.raises(InputError, match=r"row 5: .*delete the row if it is"):
        score(f"{ELM}{row};;;;")


@pytest.mark.parametrize(
    "rows",
    [
        ["Total;1;230;1;H;50;m2", "Mean Street;1;230;1;H;20;m2", "Sum;1;230;;;;"],
        ["Mean;1;230;;;;", ";2;230;;;;", "Oak;All;500;1;L;5;m2", "Ash;All;300;;;;"],
        ["Elm;3A;230;;;;", "Elm;Ramp;120;;;;", "Elm;4;1040;;;;"],
    ],
)
def test_real_units_are_kept_whatever_their_names(score, rows):
    assert len(score(ELM + "\n".join(rows)).units) == 3 + len(rows)


def test_totals_of_sections_and_branches_leave_the_ids_below_them_whole(score):
    head, rest = f"branch,{HEADER}\n", ",m2,1,L,5,m2\n"
    rows = ["N,A,Total,400", ",,1,200", ",,2,200", "N,B,1,100", ",,Total,100", "N Total,,3,500", "S,A,1,90"]
    kept = ["N,A,1,200", "N,A,2,200", "N,B,1,100", "S,A,1,90"]
    assert score(head + rest.join([*rows, ""])).units == score(head + rest.join([*kept, ""])).units
