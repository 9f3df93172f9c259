"""One time in days and one event flag per patient, and the reason where there is none."""

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats
from prognotype.core.errors import InputError
from prognotype.core.study import ClinicalSpec, Dates, SplitTime, TimeUnit
from prognotype.readers.clinical.dates import read_dates
from prognotype.readers.clinical.events import read_event
from prognotype.readers.problems import Problems, listing, quoted
from prognotype.readers.tabular.cells import name_key, words
from prognotype.readers.tabular.tables import Table

DAYS: dict[TimeUnit, float] = {"days": 1, "months": 365.25 / 12, "years": 365.25}
UNIT_WORDS: dict[TimeUnit, set[str]] = {
    "days": {"days", "day"},
    "months": {"months", "month", "mo", "mos", "mths"},
    "years": {"years", "year", "yrs", "yr"},
}
LONGEST_YEARS = 100

# The steps of the patient flow. A patient who fails one is given its number.
STEPS = (
    "With a known event status",
    "With a status that agrees with the dates",
    "With a known time",
    "With a time that is not negative",
    "With rows that agree on the outcome",
)
NO_STATUS, CONTRADICTION, NO_TIME, NEGATIVE, ROWS_DISAGREE, USABLE = range(len(STEPS) + 1)


def outcome_columns(spec: ClinicalSpec) -> list[str]:
    """Every column from which the time or the event is read."""
    status = [spec.event] if spec.event else []
    if spec.dates:
        return [spec.dates.origin, *spec.dates.event, *spec.dates.last_contact, *status]
    if isinstance(spec.time, SplitTime):
        return [*spec.time.event, *spec.time.censored, *status]
    return [str(spec.time), *status]


def is_overall_survival(endpoint: str) -> bool:
    """Whether an endpoint's name is that of overall survival."""
    return name_key(endpoint) in ("overallsurvival", "os")


def named_unit(column: str) -> TimeUnit | None:
    """The unit that a column's name states, as ``OS_MONTHS`` does."""
    units = [unit for unit, spellings in UNIT_WORDS.items() if words(column) & spellings]
    return units[0] if len(units) == 1 else None


def read_outcomes(table: Table, patients: pd.Series, spec: ClinicalSpec) -> pd.DataFrame:
    """``time``, ``event`` and ``step`` by patient. ``step`` is USABLE, or the first step that they fail."""
    problems = Problems()
    status = None
    if spec.event:
        with problems.caught():
            status = read_event(table, spec.event, spec.event_value, spec.censored_value)
    with problems.caught():
        to_event, to_contact = _from_dates(table, spec.dates) if spec.dates else _from_times(table, spec)
    problems.raise_any()

    event = (~np.isnan(to_event)).astype(float) if status is None else status
    # For other endpoints, such as death from the disease, a death without the event ends the follow-up.
    time = np.where(event == 1, to_event, np.fmax(to_contact, to_event))
    is_death = is_overall_survival(spec.endpoint)
    one_column = isinstance(spec.time, str)
    contradicts = (is_death and not one_column) & ((event == 1) == np.isnan(to_event))
    step = np.select(
        [np.isnan(event), contradicts, np.isnan(time), time < 0],
        [NO_STATUS, CONTRADICTION, NO_TIME, NEGATIVE],
        USABLE,
    )
    rows = pd.DataFrame({"time": time, "event": event, "step": step}, index=patients.to_numpy())
    outcomes = _per_patient(rows, is_death)
    _check_times(table, spec, outcomes)
    return outcomes


def _from_times(table: Table, spec: ClinicalSpec) -> tuple[Floats, Floats]:
    unit = spec.time_unit or "days"

    def days(column: str) -> Floats:
        values = table.numbers(column) * DAYS[unit]
        # In "5-year OS time" the year is a horizon, so only a name without a number states a unit.
        if (stated := named_unit(column)) not in (None, unit) and not any(map(str.isdigit, column)):
            raise InputError(
                f"{table.address}: column {quoted(column)} is in {stated} by its name, "
                f"but `time_unit` is {unit}. Correct one of them."
            )
        too_long = values > LONGEST_YEARS * DAYS["years"]
        table.refuse(column, too_long, f"{unit} is over {LONGEST_YEARS} years. Check it and `time_unit`")
        return values

    if isinstance(spec.time, SplitTime):
        to_event, to_contact = (
            [days(c) for c in columns] for columns in (spec.time.event, spec.time.censored)
        )
        return np.fmin.reduce(to_event), np.fmax.reduce(to_contact)
    time = days(str(spec.time))
    return time, time


def _from_dates(table: Table, dates: Dates) -> tuple[Floats, Floats]:
    days = read_dates(table, [dates.origin, *dates.event, *dates.last_contact], dates.order)
    event = np.fmin.reduce([days[column] for column in dates.event])
    contact = np.fmax.reduce([days[column] for column in dates.last_contact])
    return event - days[dates.origin], contact - days[dates.origin]


def _per_patient(rows: pd.DataFrame, is_death: bool) -> pd.DataFrame:
    """Of a patient's usable rows, the earliest event counts, or else the latest contact."""
    rank = np.where(rows["event"] == 1, rows["time"], -rows["time"])
    ordered = rows.assign(rank=rank).sort_values(["step", "event", "rank"], ascending=[False, False, True])
    best = ordered[~ordered.index.duplicated()].drop(columns="rank").sort_index()
    if is_death:
        latest = rows[rows["step"] == USABLE].groupby(level=0)["time"].max().reindex(best.index)
        best.loc[latest > best["time"], "step"] = ROWS_DISAGREE
    return best


def _check_times(table: Table, spec: ClinicalSpec, outcomes: pd.DataFrame) -> None:
    """Dropping most of one group would leave a cohort selected by its outcome."""
    for flag, who in ((0, "without"), (1, "with")):
        group = outcomes[outcomes["event"] == flag]
        lacking = int(group["step"].isin([NO_TIME, CONTRADICTION, NEGATIVE]).sum())
        if lacking > len(group) / 2:
            advice = " If it is split over columns, write `time: {event: COLUMN, censored: COLUMN}`."
            raise InputError(
                f"{table.address}: {lacking} of the {len(group)} patients {who} the event have no usable "
                f"time in {listing(c for c in outcome_columns(spec) if c != spec.event)}."
                + advice
                * isinstance(spec.time, str)
            )
