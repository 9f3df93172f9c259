"""Decision curves: what acting on a model's probabilities would gain, against treating everyone or nobody."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from prognotype.artifacts.schemas import conform, schema
from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.evaluation.accuracy import held_out_chances, horizons
from prognotype.evaluation.calls import first_repeat, of_method
from prognotype.evaluation.run import Run
from prognotype.methods.registry import method_types
from prognotype.statistics.net_benefit import net_benefit

THRESHOLDS = np.arange(1, 100) / 100
DECISIONS = schema(object="horizon strategy", float64="day threshold net_benefit")


def decision_curves(
    chances: Mapping[str, Floats], outcome: Outcome, horizon: str, day: float
) -> pd.DataFrame:
    """The net benefit of treating ``all``, ``none``, and by each strategy's chances of an event by then."""
    strategies = {"all": np.ones(len(outcome)), "none": np.zeros(len(outcome)), **chances}
    curves = []
    for name, chance in strategies.items():
        curve = {"threshold": THRESHOLDS, "net_benefit": net_benefit(chance, outcome, day, THRESHOLDS)}
        curves.append(pd.DataFrame(curve).assign(horizon=horizon, day=day, strategy=name))
    return conform(DECISIONS, curves)


def held_out_decisions(run: Run) -> pd.DataFrame:
    """The curves of the first method of each kind, in the first repeat's patients whom all scored."""
    outcome, held_out, methods = run.study.outcome, first_repeat(run.held_out), dict[str, str]()
    for name in (method.name for method in run.study.plan.methods if method.name in set(held_out["method"])):
        kind = method_types()[name]
        strategy = ("both" if kind.recipe.uses_omics else "covariates") if kind.needs_covariates else "omics"
        methods.setdefault(strategy, name)
    curves = []
    estimable = horizons(outcome).query("reason.isna()")[["horizon", "day"]].to_numpy()
    for horizon, day in estimable if methods else ():
        by_strategy = {
            strategy: held_out_chances(of_method(held_out, name), run.training, outcome, day)
            for strategy, name in methods.items()
        }
        chances = pd.DataFrame(by_strategy).dropna()
        columns = {strategy: chances[strategy].to_numpy() for strategy in methods}
        curves.append(decision_curves(columns, outcome.take(chances.index.to_numpy(int)), horizon, day))
    table = conform(DECISIONS, curves)
    return table.assign(method=table["strategy"].map(methods).astype(object))
