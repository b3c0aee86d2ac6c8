"""Whatever is done to a sound file, our own parsers give a result or one of our errors."""

import random
import re

import numpy as np
import pytest
import sound_files

import infra_gis
from infra_gis.errors import InfraGisError
from infra_gis.io import field_table, geokeys, lenses, pci_table, scale_table, telemetry
from infra_gis.io.box_labels import read_box_labels
from infra_gis.io.ifc_elements import read_elements
from infra_gis.io.labelled_clouds import read_labelled
from infra_gis.io.project_file import read_project
from infra_gis.jobs.units import parse_box, parse_length, parse_scale
from infra_gis.model.stationing import parse_station
from infra_gis.sections.printed import notation

ROUNDS = 60

WORDS = [
    b"",
    b"0",
    b"-1",
    b"nan",
    b"inf",
    b"1e999",
    b"1e300",
    b"1e-300",
    b"9" * 30,
    b"9" * 5000,
    b"x",
    b"null",
]
WORDS += [b"[]", b"{}", b'""', b"$", b"#1", b"true", b"1/0", b"\0", b"\xff", "\u00b2".encode(), b"\n", b'"']


def mutant(data, dice):
    """Changed in up to three places: a byte, a word or a number, or a line."""
    for _ in range(dice.randint(1, 3)):
        pattern = dice.choice([rb"(?s).", rb"[\w.#]+", rb"-?[\d.]+", rb"-?[\d.]+", rb".+\n"])
        found = list(re.finditer(pattern, data))
        if found:
            old = dice.choice(found)
            new = dice.choice([dice.choice(WORDS), dice.choice(found)[0], dice.randbytes(len(old[0]))])
            data = data[: old.start()] + new + data[old.end() :]
    return data


def overwritten(data, dice):
    """Of the same length, as a binary header needs."""
    data = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        data[dice.randrange(len(data))] = dice.choice([0, 1, 127, 255, dice.randrange(256)])
    return bytes(data)


def alignment(path):
    road = infra_gis.read_alignment(path)
    assert np.isfinite(road.position([0.0, road.length])).all()


def calibration(path):
    lenses.read_calibration(path, (640, 640))


def scan(path):
    assert np.isfinite(infra_gis.read_scan(path).read().xyz).all()


PARSERS = {
    "binary.ply": scan,
    "text.ply": scan,
    "keys.las": scan,
    "packed.laz": scan,
    "labelled.txt": read_labelled,
    "road.xml": alignment,
    "bridge.ifc": alignment,
    "elements.ifc": read_elements,
    "sections.json": infra_gis.read_info,
    "project.toml": read_project,
    "walk.csv": pci_table.read_inspections,
    "field.csv": field_table.read_field_table,
    "scales.csv": scale_table.read_scales,
    "track.gpx": telemetry.read_gpx,
    "track.srt": telemetry.read_subtitles,
    "gopro.mp4": telemetry.read_embedded,
    "coco.json": read_box_labels,
    "data.yaml": read_box_labels,
    **dict.fromkeys(("lens.json", "lens.yaml", "lens.xml", "lens.txt"), calibration),
}

KEYS = {1024: 1, 2048: 4258, 3072: 32767, 3075: 1, 3076: 9001, 3080: 9.0, 3082: 5e5, 3092: 0.9996, 4096: 5783}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return sound_files.write_small(tmp_path_factory.mktemp("sound"))


def mutants(path, seeds):
    data, changed = path.read_bytes(), path.with_stem(f"{path.stem}-changed")
    for seed in seeds:
        change = overwritten if path.suffix in (".las", ".laz", ".mp4") else mutant
        changed.write_bytes(change(data, random.Random(seed)))
        yield changed


@pytest.mark.parametrize("name", PARSERS)
def test_a_changed_file_is_read_or_refused_by_name(sound, name):
    PARSERS[name](sound / name)
    refused = 0
    for path in mutants(sound / name, range(ROUNDS)):
        try:
            PARSERS[name](path)
        except InfraGisError as error:
            refused += 1
            assert str(error).count(path.name) == 1
    assert refused or name in ("track.srt", "gopro.mp4")  # They skip what they cannot read.


TYPED = {
    "12+34.56": lambda text: [parse_station(text)],
    "0,5 mm": lambda text: [parse_length(text, "--pixel-size")],
    '1 1/4" = 1\'-0"': lambda text: [parse_scale(text)],
    "0,0.25,1,0.5": parse_box,
    "3 x 2.50 = 7.50": lambda text: notation.lengths(text, "m"),
    "4 spa. @ 7'-6 1/2\" = 30'-2\"": lambda text: notation.lengths(text, None),
    "2,5 %": lambda text: [notation.percent(text) or 0],
}


@pytest.mark.parametrize("typed", TYPED)
def test_changed_notation_gives_finite_numbers_or_our_error(typed):
    assert all(TYPED[typed](typed)[1:]) and TYPED[typed](typed)
    for seed in range(10 * ROUNDS):
        text = mutant(typed.encode(), random.Random(seed)).decode(errors="replace")
        try:
            numbers = TYPED[typed](text)
        except InfraGisError:
            continue
        assert np.isfinite(numbers).all(), text[:80]


def test_any_geokeys_state_a_unit_of_some_size_or_none():
    assert geokeys.from_geokeys(KEYS).crs.is_projected
    for seed in range(ROUNDS):
        dice = random.Random(seed)
        values = [*KEYS.values(), 0, 1e300, -1.5, np.nan, np.inf, 9102, 4978, 6326, dice.randrange(2**15)]
        names = dice.sample([*KEYS, 2050, 3074, 3077, 4098, 4099], 3)
        stated = geokeys.from_geokeys(KEYS | {3075: 0} | {name: dice.choice(values) for name in names})
        assert stated.unit is None or 0 < stated.unit.size < np.inf
