"""The verdict: do held-out subtypes order survival better than those of fits to shuffled survival?

The usual p of a log-rank test on cross-validated groups is too small, because the folds trained on each
other's outcomes. Refitting on shuffles puts that same dependence into the null.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import norm

from prognotype.artifacts.findings import ALPHA, Verdict
from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Outcome
from prognotype.core.plan import Plan
from prognotype.evaluation.calls import first_repeat, of_method, position
from prognotype.evaluation.run import Run
from prognotype.statistics.logrank import trend_z

POWER = 0.8


@dataclass(frozen=True)
class PermutationTest:
    """The trend statistic of the subtypes and of the risk: as observed first, then under each shuffle."""

    z: Floats
    risk_z: Floats

    @property
    def p(self) -> float:
        """The one-sided permutation p of the subtypes."""
        return _permutation_p(self.z)

    @property
    def risk_p(self) -> float:
        """The one-sided permutation p of the uncut risk score."""
        return _permutation_p(self.risk_z)

    @property
    def verdict(self) -> Literal["prognostic", "not_shown"]:
        """Prognostic if the subtypes' p is below 0.05."""
        return "prognostic" if self.p < ALPHA else "not_shown"


def permutation_test(calls: pd.DataFrame, outcome: Outcome, donors: Integers) -> PermutationTest:
    """Test one repeat's held-out calls, whose ``shuffle`` column is 0 for the observed outcome.

    Under shuffle ``s``, patient ``i`` has the outcome of ``donors[s - 1, i]``. A fold whose fit failed has
    no calls and adds nothing to its statistic, whether observed or shuffled.
    """
    z, risk_z = np.zeros((2, 1 + len(donors)))
    for shuffle, fit in calls.assign(position=position(calls)).groupby("shuffle"):
        rows, folds = fit["row"].to_numpy(), fit["fold"].to_numpy(dtype=int)
        held_out = outcome.take(donors[shuffle - 1][rows] if shuffle else rows)
        z[shuffle] = trend_z(fit["position"].to_numpy(), held_out, folds)
        risk_z[shuffle] = trend_z(fit["risk"].to_numpy(), held_out, folds)
    return PermutationTest(z, risk_z)


def detectable_hazard_ratio(events: int, null: Floats) -> float:
    """The ratio between two equal held-out groups that the test finds with 80% power (Schoenfeld 1983).

    The bar is the shuffles' own where that is higher than the normal one, as it usually is.
    """
    bar = max(norm.isf(ALPHA), np.quantile(null, 1 - ALPHA))
    return float(np.exp(2 * (bar + norm.ppf(POWER)) / np.sqrt(events)))


def judge(run: Run) -> tuple[Verdict, pd.DataFrame]:
    """The primary method's verdict, and the table of its statistics. Both sides use the first seed alone."""
    plan, outcome, donors = run.study.plan, run.study.outcome, run.study.shuffles.within_folds
    observed = run.predictions[run.predictions["seed"].isin([0])].assign(shuffle=0)
    observed, shuffled = (
        first_repeat(of_method(calls[calls["role"] == "held_out"], plan.primary))
        for calls in (observed, run.table("shuffled"))
    )
    if reason := _why_untested(plan, observed, shuffled):
        return Verdict(verdict="not_tested", reason=reason), _statistics(np.zeros(0), np.zeros(0))
    test = permutation_test(pd.concat([observed[shuffled.columns], shuffled]), outcome, donors)
    verdict = Verdict(
        verdict=test.verdict,
        permutations=len(donors),
        p=test.p,
        risk_p=test.risk_p,
        detectable_hazard_ratio=detectable_hazard_ratio(int(outcome.event.sum()), test.z[1:]),
    )
    return verdict, _statistics(test.z, test.risk_z)


def _why_untested(plan: Plan, observed: pd.DataFrame, shuffled: pd.DataFrame) -> str | None:
    if not plan.repeats:
        return "The run held no patients out (--repeats 0)."
    if observed.empty:
        return f"The first seed of {plan.primary} failed in every fold of the first repeat."
    if not plan.permutations:
        return "The run had no permutation test; --permutations 199 adds one."
    if shuffled.empty:
        return (
            f"Every fit of {plan.primary} to shuffled outcomes failed, so there is nothing to compare with."
        )
    return None


def _permutation_p(statistics: Floats) -> float:
    """(b + 1) / (m + 1): the observed statistic counts itself, and ties count against it."""
    return float(np.mean(statistics >= statistics[0] - 1e-9))


def _statistics(z: Floats, risk_z: Floats) -> pd.DataFrame:
    return pd.DataFrame({"shuffle": np.arange(len(z)), "subtype_z": z, "risk_z": risk_z})
