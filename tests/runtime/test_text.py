import pytest

from mcstats.runtime.text import printable, rounded, spreadsheet_safe


@pytest.mark.parametrize(
    ("value", "half_width", "text"),
    [
        (17.540922, 0.0123, "17.541"),
        (17.540922, 0.00999, "17.541"),
        (1234567.0, 4321.0, "1,234,600"),
        (-0.00001, 0.5, "0.00"),
        (1.23456e-100, 1.1e-103, "1.2346e-100"),
        (1.23456e100, 1.1e97, "1.2346e+100"),
        (2.5, float("inf"), "2.5"),
    ],
)
def test_a_value_is_rounded_to_what_its_interval_supports(value, half_width, text):
    assert rounded(value, half_width) == text


def test_control_codes_are_spelled_out():
    assert printable("a\x1b[2J\nb\u202e é") == "a\\x1b[2J\\nb\\u202e é"


@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@SUM(A1)", " =1", "\t=1"])
def test_a_formula_is_made_text(text):
    assert spreadsheet_safe(text) == "'" + text
