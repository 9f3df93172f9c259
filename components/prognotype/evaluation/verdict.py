"""The verdict: do held-out subtypes order survival better than those of fits to shuffled survival?

They must do so within batches, and beyond any technical variable that they follow.
"""

import numpy as np
import pandas as pd
from scipy.stats import norm

from prognotype.artifacts.findings import ALPHA, Verdict
from prognotype.core.arrays import Floats
from prognotype.core.cohort import BATCH
from prognotype.evaluation.clinical import STRONG_EFFECT
from prognotype.evaluation.run import Run
from prognotype.evaluation.shuffle_tests import HeldOut, ShuffleTest
from prognotype.statistics.adjusted_score import NullModel
from prognotype.statistics.association import numeric_association
from prognotype.transforms.technical import stand_ins

POWER = 0.8
# A variable explains a result if adjusting for it leaves under this share of the z.
EXPLAINED = 0.5


def judge(run: Run) -> tuple[Verdict, pd.DataFrame]:
    """The primary method's verdict, and the table of its statistics. Both sides use the first seed alone."""
    if reason := _why_untested(run):
        statistics = pd.DataFrame({"shuffle": np.arange(0), "subtype_z": np.zeros(0), "risk_z": np.zeros(0)})
        return Verdict(verdict="not_tested", reason=reason), statistics
    return permutation_test(run.primary_calls, run.followed, run.study.descriptors.get(BATCH))


def permutation_test(
    calls: HeldOut, followed: pd.DataFrame, batch: pd.Series | None = None
) -> tuple[Verdict, pd.DataFrame]:
    """The verdict on held-out calls, and the trend of the subtypes and of the risk under each shuffle.

    Where the ``followed`` technical variables explain the trend, all figures are adjusted for them.
    """
    test, adjusters, observed = calls.test(calls.position), None, calls.observed
    artefact, unadjusted_p = [], None
    if test.p < ALPHA and followed.size:
        technical = stand_ins(followed, observed)
        if _explains(adjusted := calls.test(calls.position, technical), test):
            artefact, unadjusted_p, test, adjusters = list(followed), test.p, adjusted, technical
    elif batch is not None and numeric_association(pd.factorize(batch)[0], observed).effect >= STRONG_EFFECT:
        whole_cohort = NullModel.fit(np.empty((len(batch), 0)), calls.outcome, 0 * calls.strata)
        across_batches = ShuffleTest(np.array([whole_cohort.z(observed)]))
        if across_batches.p < ALPHA <= test.p and _explains(test, across_batches):
            artefact, unadjusted_p = [BATCH], across_batches.p
    risk_test = calls.test(calls.risk, adjusters)
    verdict = Verdict(
        verdict="prognostic" if test.p < ALPHA else "not_shown",
        permutations=len(test.z) - 1,
        p=test.p,
        risk_p=risk_test.p,
        detectable_hazard_ratio=detectable_hazard_ratio(int(calls.outcome.event.sum()), test.z[1:]),
        within_batches=batch is not None,
        artefact=tuple(artefact),
        unadjusted_p=unadjusted_p,
    )
    return verdict, pd.DataFrame({"shuffle": range(len(test.z)), "subtype_z": test.z, "risk_z": risk_test.z})


def _explains(adjusted: ShuffleTest, unadjusted: ShuffleTest) -> bool:
    return bool(adjusted.z[0] < EXPLAINED * unadjusted.z[0])


def detectable_hazard_ratio(events: int, null: Floats) -> float:
    """The ratio between two equal held-out groups that the test finds with 80% power (Schoenfeld 1983).

    The bar is the shuffles' own where that is higher than the normal one, as it usually is.
    """
    bar = max(norm.isf(ALPHA), np.quantile(null, 1 - ALPHA))
    return float(np.exp(2 * (bar + norm.ppf(POWER)) / np.sqrt(events)))


def _why_untested(run: Run) -> str | None:
    plan, failed = run.study.plan, np.asarray(np.isnan(run.primary_calls.position).all(axis=1))
    if not plan.repeats:
        return "The run held no patients out (--repeats 0)."
    if failed[0]:
        return f"The first seed of {plan.primary} failed in every fold of the first repeat."
    if not plan.permutations:
        return "The run had no permutation test; --permutations 199 adds one."
    if failed[1:].all():
        return (
            f"Every fit of {plan.primary} to shuffled outcomes failed, so there is nothing to compare with."
        )
    return None
