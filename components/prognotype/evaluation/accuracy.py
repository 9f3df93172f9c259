"""Accuracy and calibration at the horizons that the follow-up supports.

The baseline hazard and the censoring curve behind each fold's figures come from its training patients.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from prognotype.artifacts.folder import Tables
from prognotype.artifacts.schemas import conform, schema
from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.core.study import DAYS_IN
from prognotype.evaluation.calls import first_repeat, of_method
from prognotype.evaluation.run import Run
from prognotype.methods.registry import method_types
from prognotype.statistics.horizons import brier_score, dynamic_auc, event_probability, roc_curve, uno_c
from prognotype.statistics.kaplan_meier import kaplan_meier, survival_at

YEARS = (1, 3, 5)
EVENTS_BY_HORIZON = 10
PATIENTS_PAST_HORIZON = 20
CALIBRATION_GROUPS = 5
PATIENTS_PER_GROUP = 30
FALSE_POSITIVES = np.linspace(0, 1, 101)
CALIBRATION = schema(float64="day", int64="patients") | schema(float64="predicted observed lower upper")
MEASURES = ["uno_c", "auc", "brier", "brier_without_model"]


def horizon_tables(run: Run) -> Tables:
    """The horizons, every method's accuracy at those that are estimable, and the primary's calibration."""
    outcome, primary = run.study.outcome, of_method(run.held_out, run.study.plan.primary)
    table = horizons(outcome)
    days = table.loc[table["reason"].isna(), "day"].to_list()
    methods, types = run.study.plan.methods, method_types()
    clinical = [method.name for method in methods if types[method.name].needs_covariates]
    compared = run.held_out[run.held_out["method"].isin([run.study.plan.primary, *clinical])]
    return {
        "horizons": table,
        "horizon_accuracy": horizon_accuracy(run.held_out, run.training, outcome, days),
        "calibration": calibration(primary, run.training, outcome, days),
        "roc_curves": roc_curves(compared, run.training, outcome, days),
    }


def horizons(outcome: Outcome) -> pd.DataFrame:
    """One, three and five years, each with the ``reason`` why it is not estimable, or null.

    Where the follow-up supports none of them, the median time of the events is tried as well.
    """
    rows = [_horizon(f"{n} year{'s' * (n > 1)}", n * DAYS_IN["years"], outcome) for n in YEARS]
    if all(row["reason"] for row in rows):
        day = float(np.ceil(np.median(outcome.time[outcome.event])))
        rows.append(_horizon(f"{day:.0f} days", day, outcome))
    return pd.DataFrame(rows).sort_values("day", ignore_index=True)


def horizon_accuracy(
    held_out: pd.DataFrame, training: pd.DataFrame, outcome: Outcome, days: list[float]
) -> pd.DataFrame:
    """Uno's C, the AUC and the Brier score of each method at each horizon, averaged over folds."""
    rows = []
    for fold, training_risk, reference in _folds(held_out, training, outcome):
        risk, scored = fold["risk"].to_numpy(), outcome.take(fold["row"].to_numpy())
        for day in days:
            modelled = event_probability(risk, training_risk, reference, day)
            average = event_probability(0 * risk, 0 * training_risk, reference, day)
            ranking = [measure(risk, scored, reference, day) for measure in (uno_c, dynamic_auc)]
            errors = [brier_score(chance, scored, reference, day) for chance in (modelled, average)]
            rows.append((fold["method"].iloc[0], day, *ranking, *errors))
    table = pd.DataFrame(rows, columns=["method", "day", *MEASURES])
    table = table.astype(dict.fromkeys(["day", *MEASURES], float))
    return table.groupby(["method", "day"], sort=False, as_index=False).mean()


def calibration(
    held_out: pd.DataFrame, training: pd.DataFrame, outcome: Outcome, days: list[float]
) -> pd.DataFrame:
    """One method's predicted and observed share without an event, by group of the first repeat."""
    calls = first_repeat(held_out)
    chances = {day: held_out_chances(calls, training, outcome, day) for day in days if len(calls)}
    return conform(CALIBRATION, (calibration_groups(chances[day], outcome, day) for day in chances))


def held_out_chances(
    held_out: pd.DataFrame, training: pd.DataFrame, outcome: Outcome, day: float
) -> pd.Series:
    """Each patient's chance of an event by the day, by row, from one method's calls in one repeat."""
    return pd.concat(
        pd.Series(event_probability(fold["risk"].to_numpy(), risk, reference, day), index=fold["row"])
        for fold, risk, reference in _folds(held_out, training, outcome)
    )


def calibration_groups(
    chances: pd.Series, outcome: Outcome, day: float, most: int = CALIBRATION_GROUPS
) -> pd.DataFrame:
    """The predicted and observed share without an event, in groups by chance. ``chances`` is by row."""
    rows, groups = [], np.clip(len(chances) // PATIENTS_PER_GROUP, 2, most)
    for _, group in chances.groupby(np.ceil(chances.rank(pct=True) * groups)):
        observed = survival_at(kaplan_meier(outcome.take(group.index.to_numpy())), day)
        rows.append((day, len(group), 1 - group.mean(), *observed))
    return pd.DataFrame(rows, columns=list(CALIBRATION))


def roc_curves(
    held_out: pd.DataFrame, training: pd.DataFrame, outcome: Outcome, days: list[float]
) -> pd.DataFrame:
    """Each method's time-dependent ROC curve. Risks compare only within a fold, so folds are averaged."""
    curves = defaultdict(list)
    for fold, _, reference in _folds(held_out, training, outcome):
        risk, scored = fold["risk"].to_numpy(), outcome.take(fold["row"].to_numpy())
        for day in days:
            if np.isfinite(curve := roc_curve(risk, scored, reference, day, FALSE_POSITIVES)).all():
                curves[fold["method"].iloc[0], day].append(curve)
    rows = [
        (*key, *point)
        for key, folds in curves.items()
        for point in zip(FALSE_POSITIVES, np.mean(folds, axis=0), strict=True)
    ]
    return pd.DataFrame(rows, columns=["method", "day", "false_positive_rate", "sensitivity"])


def _horizon(name: str, day: float, outcome: Outcome) -> dict[str, object]:
    events, followed = int(np.sum(outcome.event & (outcome.time <= day))), int(np.sum(outcome.time > day))
    reason = None
    if events < EVENTS_BY_HORIZON:
        reason = f"it needs {EVENTS_BY_HORIZON} events by then, and the cohort has {events}"
    elif followed < PATIENTS_PAST_HORIZON:
        reason = (
            f"it needs {PATIENTS_PAST_HORIZON} patients followed for longer, and the cohort has {followed}"
        )
    return {"horizon": name, "day": day, "events": events, "followed": followed, "reason": reason}


def _folds(
    held_out: pd.DataFrame, training: pd.DataFrame, outcome: Outcome
) -> Iterator[tuple[pd.DataFrame, Floats, Outcome]]:
    """Each fold's held-out calls, with the risks and outcomes of its training patients."""
    by_fold = training.groupby(keys := ["method", "repeat", "fold"])
    for key, fold in held_out.groupby(keys, sort=False):
        fitted = by_fold.get_group(key)
        yield fold, fitted["risk"].to_numpy(), outcome.take(fitted["row"].to_numpy())
