import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prognotype.readers.tabular.cells import TWO_READINGS, parse_numbers
from readers.studies import outcomes


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1,5", "2", "1,234"], ";", [1.5, 2, 1.234]),
        (["1.234,5", "12", "2.000"], ";", [1234.5, 12, 2000]),
        (["1,234.5", "12", "2,000"], ",", [1234.5, 12, 2000]),
        (["1\u00a0234,5", "0,250"], ";", [1234.5, 0.25]),
        (["1,234,567", "7"], "\t", [1234567, 7]),
        (["5,817", "12,003"], ";", [5.817, 12.003]),
        (["1.234", "12"], "\t", [1.234, 12]),
        (["\u22121.5", "+2", "\uff11\uff12", "1E-3", ".5"], "\t", [-1.5, 2, 12, 0.001, 0.5]),
    ],
)
def test_conventions(cells, separator, expected):
    parsed = parse_numbers(cells, separator=separator)
    assert parsed.values.tolist() == expected
    assert not parsed.bad.any()


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_a_mark_with_two_readings_is_never_guessed(cell, separator):
    parsed = parse_numbers([cell, "567"], separator=separator)
    assert parsed.bad.tolist() == [True, False]
    assert parsed.reason == TWO_READINGS


def test_mixed_marks_are_bad():
    assert parse_numbers(["1.5", "2.25", "3,5"]).bad.tolist() == [False, False, True]


def test_the_study_settles_the_mark(small):
    days = small.clinical["time"].astype(int)
    small.clinical["time"] = [f"{day:,}" for day in days]
    assert '`decimal: "."`' in small.error()
    small.outcome["decimal"] = "."
    assert outcomes(small.read())["time"].tolist() == days.tolist()


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([".,", ",.", ", ", ".'"]))
def test_any_grouped_number_is_read_back(hundredths, marks):
    values = np.array(hundredths) / 100
    cells = [f"{value:,.2f}".translate(str.maketrans(".,", marks)) for value in values]
    np.testing.assert_array_equal(parse_numbers(cells, separator=";").values, values)
