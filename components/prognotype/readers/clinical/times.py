"""Follow-up as days: from calendar dates, whose order is never guessed, and in one plausible unit."""

import re
import unicodedata
from datetime import date, datetime
from typing import get_args

import numpy as np
import pandas as pd
from dateutil import parser

from prognotype.core.arrays import Floats, Mask
from prognotype.core.study import DateOrder
from prognotype.readers.problems import quoted
from prognotype.readers.tabular.cells import MISSING_NUMBER
from prognotype.readers.tabular.tables import Table

YEAR_LAST = re.compile(r"(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d{2})(?:[ T,].*)?")
YEAR_FIRST = re.compile(r"(\d{4})(?:[./-](\d{1,2})[./-](\d{1,2})|(\d\d)(\d\d))(?:[ T].*)?")
SERIAL = re.compile(r"[2-5]\d{4}([.,]\d+)?")
SPREADSHEET_EPOCH = date(1899, 12, 30).toordinal()
EARLIEST, LATEST = date(1900, 1, 2).toordinal(), date(2100, 1, 1).toordinal()
SHORTEST_DAYS = 31
SHORTEST_DAYS_OF_UNNAMED_UNIT = 300
FEWEST_IN_A_UNIT = 12


def read_dates(table: Table, columns: list[str], order: DateOrder | None) -> dict[str, Floats]:
    """Each column as day numbers, NaN where empty. The columns share one order of day and month."""
    cells = {name: [unicodedata.normalize("NFKC", cell) for cell in table.text(name)] for name in columns}
    order = order or _order(table, cells)
    days = {}
    for name, column in cells.items():
        filled = np.array([cell.casefold() not in MISSING_NUMBER for cell in column], bool)
        days[name] = np.array([_day(cell, order) for cell in column], float)
        usable = (days[name] >= EARLIEST) & (days[name] < LATEST)
        table.refuse(name, filled & ~usable, "is not a whole date. Write it like 2024-01-31")
    return days


def looks_like_date(cell: str) -> bool:
    """Whether a cell is a date in either order of day and month. Digits alone do not count."""
    return not cell.isdigit() and any(np.isfinite(_day(cell, order)) for order in get_args(DateOrder))


def _order(table: Table, cells: dict[str, list[str]]) -> DateOrder:
    dates = [parts for column in cells.values() for cell in column if (parts := YEAR_LAST.fullmatch(cell))]
    day_first = next((parts[0] for parts in dates if int(parts[1]) > 12), None)
    month_first = next((parts[0] for parts in dates if int(parts[2]) > 12), None)
    if day_first and month_first:
        raise table.error(
            f"the dates mix two orders of day and month, as in {quoted(day_first)} and "
            f"{quoted(month_first)}. Write them all like 2024-01-31."
        )
    doubtful = next((parts[0] for parts in dates if int(parts[1]) != int(parts[2])), None)
    if doubtful and not (day_first or month_first):
        raise table.error(
            f"no date shows whether the day or the month comes first, as in {quoted(doubtful)}. "
            "Add `order: day_first` or `order: month_first` under `dates`."
        )
    return "month_first" if month_first else "day_first"


def _day(cell: str, order: DateOrder) -> float:
    try:
        if SERIAL.fullmatch(cell):
            return SPREADSHEET_EPOCH + int(cell[:5])
        if match := YEAR_FIRST.fullmatch(cell):
            return date(*(int(part) for part in match.groups() if part)).toordinal()
        if match := YEAR_LAST.fullmatch(cell):
            day, month = (match[1], match[2]) if order == "day_first" else (match[2], match[1])
            # As POSIX reads two digits: 69 is 1969, and 68 is 2068.
            year = int(match[3]) if len(match[3]) == 4 else datetime.strptime(match[3], "%y").year
            return date(year, int(month), int(day)).toordinal()
        # With a month's name. Two numbers are needed, or the parser would fill in today's day.
        if re.search(r"[A-Za-z]{3}", cell) and len(re.findall(r"\d+", cell)) >= 2:
            return parser.parse(cell, dayfirst=True, ignoretz=True).toordinal()
    except (ValueError, OverflowError):
        pass
    return np.nan


def check_time_scale(table: Table, outcomes: pd.DataFrame, *, unit_is_named: bool) -> None:
    """Refuse follow-up times that are too short for a study, or that seem to be in two units."""
    days, event = outcomes.loc[outcomes["time"] > 0, ["time", "event"]].to_numpy().T
    if len(days) < FEWEST_IN_A_UNIT:
        return
    advice = "If the times are right, add `times_checked: true`."
    if days.max() < (SHORTEST_DAYS if unit_is_named else SHORTEST_DAYS_OF_UNNAMED_UNIT):
        raise table.error(
            f"the longest follow-up is {days.max():.3g} days, so the times are probably in a "
            f"longer unit. Correct `time_unit`. {advice}"
        )
    if (short := _in_a_longer_unit(days, event == 1)).size:
        raise table.error(
            f"{len(short):,} of {len(days):,} times are at most {short.max():,.4g} days, and lie "
            f"apart from the rest, which reach {days.max():,.0f}. They may be in another unit than "
            f"`time_unit`. Give all times in one unit. {advice}"
        )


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
