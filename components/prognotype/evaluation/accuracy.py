"""Accuracy, calibration and decision curves at the horizons that the follow-up supports.

The baseline hazard and the censoring curve behind each fold's figures come from its training patients.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from prognotype.artifacts.folder import Tables
from prognotype.artifacts.schemas import conform, schema
from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.core.splits import Split
from prognotype.core.study import DAYS_IN
from prognotype.evaluation.run import Run
from prognotype.methods.registry import method_types
from prognotype.statistics.horizons import (
    brier_score,
    dynamic_auc,
    event_probability,
    net_benefit,
    roc_curve,
    uno_c,
)
from prognotype.statistics.kaplan_meier import kaplan_meier, survival_at
from prognotype.transforms.imputation import observed_mean

YEARS = (1, 3, 5)
EVENTS_BY_HORIZON = 10
PATIENTS_PAST_HORIZON = 20
PATIENTS_PER_GROUP = 30
FALSE_POSITIVES = np.linspace(0, 1, 101)
THRESHOLDS = np.arange(1, 100) / 100
ACCURACY = schema(object="method", float64="day uno_c auc brier brier_without_model")
ROC = schema(object="method", float64="day false_positive_rate sensitivity")
CALIBRATION = schema(float64="day", int64="patients") | schema(float64="predicted observed lower upper")
DECISIONS = schema(object="horizon strategy", float64="day threshold net_benefit")

FoldRisks = Sequence[tuple[Split, Floats]]
"""For each fold, its model's risks of the whole cohort."""


def horizon_tables(run: Run) -> Tables:
    """The horizons, every method's accuracy at those that are estimable, and the primary's calibration.

    Decision curves are of the first method of each kind, in the first repeat's patients whom all scored.
    """
    plan, outcome, days = run.study.plan, run.study.outcome, estimable(run.study.outcome)
    risks = {m.name: [(split, calls.risk) for split, calls in run.folds(m.name)] for m in plan.methods}
    accuracy, roc, groups, decisions, strategies = [], [], [], [], dict[str, str]()
    for name, folds in risks.items():
        kind = method_types()[name]
        strategy = ("both" if kind.recipe.uses_omics else "covariates") if kind.needs_covariates else "omics"
        if any(split.repeat == 0 for split, _ in folds):
            strategies.setdefault(strategy, name)
        for day in days.values() if folds else ():
            accuracy.append((name, day, *horizon_accuracy(folds, outcome, day)))
            if name == plan.primary or kind.needs_covariates:
                roc.append(_roc_curve(folds, outcome, day).assign(method=name, day=day))
    for horizon, day in days.items() if strategies else ():
        groups.append(calibration_groups(held_out_chances(risks[plan.primary], outcome, day), outcome, day))
        chances = {use: held_out_chances(risks[name], outcome, day) for use, name in strategies.items()}
        decisions.append(decision_curves(chances, outcome, horizon, day))
    curves = conform(DECISIONS, decisions)
    return {
        "horizons": horizons(outcome),
        "horizon_accuracy": pd.DataFrame(accuracy, columns=list(ACCURACY)).astype(ACCURACY),
        "calibration": conform(CALIBRATION, groups),
        "roc_curves": conform(ROC, roc),
        "decisions": curves.assign(method=curves["strategy"].map(strategies).astype(object)),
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


def estimable(outcome: Outcome) -> dict[str, float]:
    """The horizons that the follow-up supports: days by name."""
    return {row.horizon: row.day for row in horizons(outcome).itertuples() if not row.reason}


def _horizon(name: str, day: float, outcome: Outcome) -> dict[str, object]:
    events, later = int(np.sum(outcome.event & (outcome.time <= day))), int(np.sum(outcome.time > day))
    reason = None
    if events < EVENTS_BY_HORIZON:
        reason = f"it needs {EVENTS_BY_HORIZON} events by then, and the cohort has {events}"
    elif later < PATIENTS_PAST_HORIZON:
        reason = f"it needs {PATIENTS_PAST_HORIZON} patients followed for longer, and the cohort has {later}"
    return {"horizon": name, "day": day, "events": events, "followed": later, "reason": reason}


def horizon_accuracy(folds: FoldRisks, outcome: Outcome, day: float) -> Floats:
    """Uno's C, the AUC, and the Brier score with the model and without, averaged over folds."""
    rows = []
    for split, risk in folds:
        scored = outcome.take(split.held_out), outcome.take(split.training), day
        ranking = [measure(risk[split.held_out], *scored) for measure in (uno_c, dynamic_auc)]
        errors = [brier_score(_chances(split, each, outcome, day), *scored) for each in (risk, 0 * risk)]
        rows.append([*ranking, *errors])
    return observed_mean(np.array(rows), axis=0)


def held_out_chances(folds: FoldRisks, outcome: Outcome, day: float) -> Floats:
    """Each patient's chance of an event by the day, in the first repeat. NaN where their fit failed."""
    chances = np.full(len(outcome), np.nan)
    for split, risk in folds:
        if split.repeat == 0:
            chances[split.held_out] = _chances(split, risk, outcome, day)
    return chances


def _chances(split: Split, risk: Floats, outcome: Outcome, day: float) -> Floats:
    return event_probability(risk[split.held_out], risk[split.training], outcome.take(split.training), day)


def calibration_groups(chances: Floats, outcome: Outcome, day: float, most: int = 5) -> pd.DataFrame:
    """The predicted and observed share without an event, in at ``most`` so many groups by chance."""
    known = pd.Series(chances).dropna()
    rows, groups = [], np.clip(len(known) // PATIENTS_PER_GROUP, 2, most)
    for _, group in known.groupby(np.ceil(known.rank(pct=True) * groups)):
        observed = survival_at(kaplan_meier(outcome.take(group.index.to_numpy())), day)
        rows.append((day, len(group), 1 - group.mean(), *observed))
    return pd.DataFrame(rows, columns=list(CALIBRATION))


def decision_curves(chances: dict[str, Floats], outcome: Outcome, horizon: str, day: float) -> pd.DataFrame:
    """The net benefit of treating ``all``, ``none``, and by each strategy's chances of an event by then."""
    table = pd.DataFrame({"all": np.ones(len(outcome)), "none": 0.0, **chances}).dropna()
    scored = outcome.take(table.index.to_numpy())
    benefits = {name: net_benefit(table[name].to_numpy(), scored, day, THRESHOLDS) for name in table}
    curves = pd.DataFrame(benefits).assign(horizon=horizon, day=day, threshold=THRESHOLDS)
    return curves.melt(["horizon", "day", "threshold"], var_name="strategy", value_name="net_benefit")


def _roc_curve(folds: FoldRisks, outcome: Outcome, day: float) -> pd.DataFrame:
    """The time-dependent ROC curve. Risks compare only within a fold, so folds are averaged."""
    curves = []
    for split, risk in folds:
        scored, reference = outcome.take(split.held_out), outcome.take(split.training)
        curves.append(roc_curve(risk[split.held_out], scored, reference, day, FALSE_POSITIVES))
    sensitivity = observed_mean(np.array(curves), axis=0)
    return pd.DataFrame({"false_positive_rate": FALSE_POSITIVES, "sensitivity": sensitivity}).dropna()
