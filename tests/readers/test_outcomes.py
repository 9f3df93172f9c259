from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from readers.studies import assert_same, outcomes, removed


@pytest.mark.parametrize(
    "coding",
    [
        ("Alive", "Dead"),
        ("0:LIVING", "1:DECEASED"),
        ("living", "deceased"),
        ("FALSE", "TRUE"),
        ("0.0", "1.0"),
        ("no", "Yes"),
    ],
)
def test_usual_event_codings(small, coding):
    clean = small.read()
    small.clinical["event"] = [coding[flag] for flag in small.clinical["event"]]
    assert_same(small.read(), clean)


@pytest.mark.parametrize(
    ("column", "coding"),
    [
        ("status", (1, 2)),
        ("status", (2, 1)),
        ("Censored", (1, 0)),
        ("OS_cens", (0, 1)),
        ("alive", ("yes", "no")),
    ],
)
def test_an_open_coding_must_be_stated(small, column, coding):
    clean = small.read()
    small.clinical[column] = [coding[flag] for flag in small.clinical["event"]]
    small.outcome["event"] = column
    assert "`event_value:`" in small.error()
    small.outcome["event_value"] = coding[1]
    assert_same(small.read(), clean)


def test_a_third_status_is_not_taken_for_censoring(small):
    small.clinical["event"] = ["NED (no evidence)", "DOD (dead of disease)", "AWD", "DOD"] * 10
    small.outcome["event_value"] = "DOD"
    assert "line 2, column 'event': 'NED (no evidence)' (20 such cells) is no known status" in small.error()
    small.outcome["censored_value"] = ["NED", "AWD"]
    assert outcomes(small.read())["event"].tolist() == [False, True] * 20
    small.outcome["event_value"] = "dead"
    assert "never holds the `event_value` 'dead'" in small.error()


@pytest.mark.parametrize(("unit", "days"), [("months", 30.4375), ("years", 365.25)])
def test_units(small, unit, days):
    expected = small.clinical["time"].copy()
    small.clinical["time"] /= days
    small.outcome["time_unit"] = unit
    np.testing.assert_allclose(outcomes(small.read())["time"], expected)


def test_a_unit_that_the_column_contradicts(small):
    small.outcome["time_unit"] = "months"
    assert "months is over 100 years" in small.error()
    small.clinical = small.clinical.rename(columns={"time": "OS_MONTHS"})
    small.outcome |= {"time": "OS_MONTHS", "time_unit": "days"}
    assert "is in months by its name, but `time_unit` is days" in small.error()


@pytest.fixture
def split(small):
    died = small.clinical["event"] == 1
    small.clinical["death"] = small.clinical["time"].where(died)
    small.clinical["seen"] = small.clinical["time"].where(~died, 10)
    small.clinical["visit"] = 5
    return small


def test_time_split_over_columns(split):
    clean = split.read()
    split.outcome["time"] = "death"
    assert "20 of the 20 patients without the event have no usable time in 'death'" in split.error()
    split.outcome["time"] = {"event": "death", "censored": ["visit", "seen"]}
    assert_same(split.read(), clean)


def test_impossible_outcomes_are_dropped_and_listed(split):
    split.outcome["time"] = {"event": "death", "censored": "seen"}
    split.set("death", 1, None)
    split.set("death", 2, 4000)
    split.set("seen", 4, -3)
    split.set("seen", 6, None)
    split.set("event", 7, "[Unknown]")
    split.set("seen", 8, 0)
    reading = split.read()
    assert removed(reading) == {
        "P07": "With a known event status",
        "P01": "With a status that agrees with the dates",
        "P02": "With a status that agrees with the dates",
        "P06": "With a known time",
        "P04": "With a time that is not negative",
    }
    assert reading.flow["patients"].tolist() == [40, 39, 37, 36, 35, 35]
    assert reading.flow["examples"][2] == "P01, P02"
    assert outcomes(reading).loc["P08", "time"] == 0

    split.outcome["endpoint"] = "disease-specific survival"
    assert outcomes(split.read()).loc["P02"].tolist() == [4000, False]


@pytest.mark.parametrize("step", [1, -1])
def test_several_rows_of_one_patient_in_any_order(small, step):
    more = pd.DataFrame(
        [["P00", 4000, 0, None], ["P01", 1, 0, 99], ["P03", 4000, 0, None], ["P04", None, 0, None]],
        columns=small.clinical.columns,
    )
    before = small.clinical.set_index("patient")
    small.clinical = pd.DataFrame([*small.clinical.to_numpy(), *more.to_numpy()], columns=more.columns)[
        ::step
    ]
    small.outcome["covariates"] = {"age": "age"}
    reading = small.read()
    assert outcomes(reading)["time"][:4].tolist() == [4000, *before["time"][["P01", "P02", "P04"]]]
    assert removed(reading) == {"P03": "With rows that agree on the outcome"}
    np.testing.assert_array_equal(
        reading.cohort.profiles.covariates["age"][:2], [before["age"]["P00"], np.nan]
    )


def with_dates(study, write, origin=date(2015, 3, 20)):
    """Odd patients progress, and every fourth of them dies later."""
    days = study.clinical["time"].astype(int)

    def column(offsets, rows):
        return [
            write(origin + timedelta(int(day))) if own else "" for day, own in zip(offsets, rows, strict=True)
        ]

    progressed = study.clinical["event"] == 1
    study.clinical["surgery"] = write(origin)
    study.clinical["progression"] = column(days, progressed)
    study.clinical["death"] = column(days + 90, days.index % 8 == 1)
    study.clinical["last seen"] = column(days + 30 * progressed, [True] * len(days))
    dates = {"origin": "surgery", "event": ["death", "progression"], "last_contact": "last seen"}
    study.spec["clinical"] = {"path": "clinical.tsv", "id": "patient", "dates": dates, "endpoint": "PFS"}
    return days.tolist()


@pytest.mark.parametrize(
    "write",
    [
        date.isoformat,
        *(
            lambda day, form=form: day.strftime(form)
            for form in (
                "%d/%m/%Y",
                "%m/%d/%y",
                "%d.%m.%Y",
                "%Y/%m/%d 08:30",
                "%d %b %Y",
                "%B %d, %Y",
                "%Y%m%d",
            )
        ),
        lambda day: day.strftime("%d-%b-%y"),
        lambda day: (day - date(1899, 12, 30)).days,
    ],
)
def test_calendar_dates(small, write):
    days = with_dates(small, write)
    found = outcomes(small.read())
    assert found["time"].tolist() == days
    assert found["event"].tolist() == [False, True] * 20


def test_an_open_order_of_day_and_month_is_an_error(small):
    with_dates(small, lambda day: f"{day.month:02}/02/{day.year}", date(2015, 3, 1))
    assert "whether the day or the month comes first, as in '03/02/2015'" in small.error()
    small.set("last seen", 0, "03/04/2015")
    for order, days in (("day_first", 59), ("month_first", 2)):
        small.spec["clinical"]["dates"]["order"] = order
        assert outcomes(small.read())["time"]["P00"] == days


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("12/25/2018", "mix two orders"),
        ("31/02/2018", "line 2, column 'last seen': '31/02/2018' is not a whole date"),
        ("March 2018", "is not a whole date"),
        ("2018", "is not a whole date"),
        ("25/03/2098", "line 2, column 'last seen': '25/03/2098' has not yet come"),
    ],
)
def test_bad_dates(small, cell, cause):
    with_dates(small, lambda day: day.strftime("%d/%m/%Y"))
    small.set("last seen", 0, cell)
    assert cause in small.error()


def test_dates_that_were_shifted_into_the_future_can_be_confirmed(small):
    days = with_dates(small, date.isoformat, date(2085, 1, 1))
    small.spec["clinical"]["times_checked"] = True
    assert outcomes(small.read())["time"].tolist() == days


def test_dates_beside_a_vital_status(small):
    with_dates(small, date.isoformat)
    small.spec["clinical"] |= {"event": "event", "endpoint": "Overall survival"}
    small.clinical["death"] = small.clinical["progression"]
    small.spec["clinical"]["dates"]["event"] = "death"
    small.set("death", 1, "")
    small.set("death", 2, "2020-01-01")
    small.set("last seen", 4, "2001-01-01")
    assert list(removed(small.read())) == ["P01", "P02", "P04"]
