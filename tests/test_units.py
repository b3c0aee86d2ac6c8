import pytest

from infra_gis.errors import UsageError
from infra_gis.jobs.units import parse_box, parse_length, parse_scale


@pytest.mark.parametrize(
    ("text", "metres"), [("0.01", 0.01), (" 1 CM", 0.01), ("1e-2", 0.01), ("10ft", 3.048), (60, 60)]
)
def test_lengths(text, metres):
    assert parse_length(text, "--length") == pytest.approx(metres)


@pytest.mark.parametrize("text", ["", "0", "-1", "nan", "inf", "1e999", "3 yards", "1,250"])
def test_bad_lengths(text):
    with pytest.raises(UsageError, match="--length"):
        parse_length(text, "--length")


@pytest.mark.parametrize(
    ("text", "ratio"), [("1 : 100", 100), ("1/20", 20), (50, 50), ("1:12,5", 12.5), ("1 1/2\"=1'", 8)]
)
def test_scales(text, ratio):
    assert parse_scale(text) == ratio


@pytest.mark.parametrize("text", ["50:1", "1:0", "0.02", "1:1.000", "1:1,000", "big", "0in=1ft"])
def test_bad_scales(text):
    with pytest.raises(UsageError, match="--scale"):
        parse_scale(text)


@pytest.mark.parametrize("text", ["0,0,1", "10,10,400,300", "0.5,0,0.2,1", "a,b,c,d", "0,0,nan,1"])
def test_bad_boxes(text):
    with pytest.raises(UsageError, match="fractions of the page"):
        parse_box(text)
