"""What a paper states of each group's survival: its median, its rates at the horizons, and its follow-up."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from prognotype.artifacts.folder import Tables
from prognotype.artifacts.schemas import conform, schema
from prognotype.core.cohort import Outcome
from prognotype.statistics.kaplan_meier import kaplan_meier, median_time, survival_at

_GROUP = schema(object="source cohort", Int64="subtype")
SUMMARY = _GROUP | schema(int64="patients events", float64="median lower upper")
SUMMARY |= schema(float64="follow_up follow_up_lower follow_up_upper")
RATES = _GROUP | schema(object="horizon", float64="day", int64="at_risk")
RATES |= schema(float64="survival lower upper")


def survival_tables(tables: Tables, outcome: Outcome, primary: str) -> Tables:
    """A row for everybody (subtype null) and for each group, in each cohort with curves in ``tables``."""
    summary, rates = [], []
    for source, cohort, curves in _cohorts(tables, primary):
        everybody = outcome if source in ("study", "molecular") else _outcomes(curves)
        groups = {subtype: _outcomes(curve) for subtype, curve in curves.groupby("subtype")}
        for subtype, group in ({None: everybody} | groups).items():
            key, curve = (source, cohort, subtype), kaplan_meier(group)
            # The reverse Kaplan-Meier estimate: follow-up ends in a censoring, and an event hides its end.
            follow_up = median_time(kaplan_meier(Outcome(group.time, ~group.event)))
            summary.append((*key, len(group), group.event.sum(), *median_time(curve), *follow_up))
            for horizon, day in tables["horizons"][["horizon", "day"]].to_numpy():
                rates.append((*key, horizon, day, np.sum(group.time >= day), *survival_at(curve, day)))
    return {
        "survival_summary": conform(SUMMARY, [pd.DataFrame(summary, columns=list(SUMMARY))]),
        "survival_rates": conform(RATES, [pd.DataFrame(rates, columns=list(RATES))]),
    }


def _cohorts(tables: Tables, primary: str) -> Iterator[tuple[str, str | None, pd.DataFrame]]:
    yield "study", None, tables["survival_curves"]
    if len(tables.get("molecular_curves", ())):
        yield "molecular", None, tables["molecular_curves"]
    if "external_curves" in tables:
        curves = tables["external_curves"].query("source == 'external' and method == @primary")
        yield from (("external", cohort, rows) for cohort, rows in curves.groupby("cohort", sort=False))


def _outcomes(curves: pd.DataFrame) -> Outcome:
    """The outcomes that Kaplan-Meier tables count."""
    events, censored = (curves["day"].repeat(curves[count]) for count in ("events", "censored"))
    return Outcome(np.append(events, censored), np.repeat([True, False], [len(events), len(censored)]))
