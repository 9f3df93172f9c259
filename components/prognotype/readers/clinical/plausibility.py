"""Numbers that cannot mean what they say: codes for a missing value, and values in another unit."""

import re

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Mask
from prognotype.core.errors import InputError
from prognotype.core.study import TableSpec
from prognotype.readers.tabular.cells import name_key, words
from prognotype.readers.tabular.tables import Table

# As SPSS, Stata and cancer registries write them: 9, 99, 888, 997, 999.9, -1, -999.
CODE = re.compile(r"-?(9|([789])\2+[789]?(\.9+)?)|-1")
OLDEST_YEARS = 120
ADULT_YEARS = 18
SHORTEST_DAYS = 31
SHORTEST_DAYS_OF_UNNAMED_UNIT = 300
FEWEST_IN_A_UNIT = 12


def refuse_codes(table: Table, column: str, spec: TableSpec, name: str, *, is_time: bool = False) -> None:
    """Refuse a column's codes for a missing value, and impossible ages, unless ``missing_values`` has [].

    A number such as -999 is a code only where it stands apart from the others.
    """
    confirmed = {name_key(key) for key, codes in spec.missing_values.items() if not any(codes)}
    if name_key(column) in confirmed:
        return
    values = table.numbers(column)
    known = values[~np.isnan(values)]
    is_age = "age" in words(name) | words(column) and not is_time
    candidates = [value for value in np.unique(known) if CODE.fullmatch(f"{value:.10g}")]
    # A few days before the diagnosis is a slip in a date, which the patient flow lists.
    candidates = [value for value in candidates if abs(value) >= 99 or not is_time]
    others = known[~np.isin(known, candidates)]
    codes = [value for value in candidates if _stands_apart(value, int((known == value).sum()), others)]
    codes = sorted({*codes, *(_impossible_ages(known) if is_age else ())} & set(values))
    listed = ", ".join(f"{code:.10g}" for code in codes[:5])
    table.refuse(
        column,
        np.isin(values, codes),
        "lies far from the other values, like a code for a missing value or a value in another unit. Correct "
        f"it, or add `missing_values: {{{column}: [{listed}]}}`. If it is right, give that column `[]`",
    )


def check_time_scale(address: str, outcomes: pd.DataFrame, *, unit_is_named: bool) -> None:
    """Refuse follow-up times that are too short for a study, or that seem to be in two units."""
    days, event = outcomes.loc[outcomes["time"] > 0, ["time", "event"]].to_numpy().T
    if len(days) < FEWEST_IN_A_UNIT:
        return
    advice = "If the times are right, add `times_checked: true`."
    if days.max() < (SHORTEST_DAYS if unit_is_named else SHORTEST_DAYS_OF_UNNAMED_UNIT):
        raise InputError(
            f"{address}: the longest follow-up is {days.max():.3g} days, so the times are probably in a "
            f"longer unit. Correct `time_unit`. {advice}"
        )
    if (short := _in_a_longer_unit(days, event == 1)).size:
        raise InputError(
            f"{address}: {len(short):,} of {len(days):,} times are at most {short.max():,.4g} days, and lie "
            f"apart from the rest, which reach {days.max():,.0f}. They may be in another unit than "
            f"`time_unit`. Give all times in one unit. {advice}"
        )


def _stands_apart(code: float, count: int, others: Floats) -> bool:
    if len(np.unique(others)) < 2:
        return False
    gap, span = max(code - others.max(), others.min() - code), np.ptp(others)
    # Among values that are never negative, -9 is a code however wide their range.
    if code < 0 <= others.min() and (code < -1 or others.min() > 2):
        return True
    return bool(gap > span or (count >= 3 and "99" in f"{code:.10g}" and gap > span / 5))


def _impossible_ages(ages: Floats) -> Floats:
    """Among adults' ages in years: those from zero down, and those far too high, such as ages in days."""
    years, high = ages[(ages > 0) & (ages <= OLDEST_YEARS)], ages[ages > OLDEST_YEARS]
    # Ages that are all in days or months, or standardised, are none of these.
    if len(years) < max(1, len(ages) / 20) or np.median(years) < ADULT_YEARS:
        return np.empty(0)
    is_apart = high.size and high.min() > 1.3 * years.max()
    low = ages[ages <= 0] if years.min() >= ADULT_YEARS else ages[ages < 0]
    return np.append(low, high if is_apart else [])


def _in_a_longer_unit(days: Floats, event: Mask) -> Floats:
    """The times that seem to be months or years among days, or years among months. Empty if none do."""
    # Days are whole numbers, so fractions that occur only among the shortest times are no days.
    fractions = days[np.abs(days - days.round()) > 1e-6]
    if len(fractions) >= 5 and fractions.max() < days.max() / 10 and len(days) - len(fractions) >= 10:
        return fractions
    # Times in a longer unit crowd below a dip. A long tail has no dip, and early relapses followed by a
    # plateau differ in that few of the short times are censored and some of the long ones are events.
    for ratio in (25, 10):
        short, long = days <= days.max() / ratio, days > 3 * days.max() / ratio
        dip = len(days) - short.sum() - long.sum()
        has_dip = short.sum() >= max(FEWEST_IN_A_UNIT, len(days) / 5, 3 * dip) and long.sum() > 2 * dip + 4
        if has_dip and (event[short].mean() < 0.8 or (ratio > 12 and not event[~short].any())):
            return days[short]
    return np.empty(0)
