"""Whether the omics add to the covariates: a score test decides, and the gain in C says by how much."""

import numpy as np
import pandas as pd

from prognotype.artifacts.findings import ALPHA, AddedValue
from prognotype.core.cohort import SMALLEST_COHORT
from prognotype.evaluation.calls import of_method
from prognotype.evaluation.discrimination import gain_interval
from prognotype.evaluation.hazards import adjusters
from prognotype.evaluation.run import Run
from prognotype.methods.registry import method_types
from prognotype.transforms.technical import stand_ins

# The model of the covariates alone.
BASELINE = "clinical-cox"


def added_value(run: Run) -> AddedValue:
    """The test of the omics' held-out risk beyond the covariates, with the gain in C where it was run."""
    if run.study.covariates.columns.empty:
        reason = "The study has no covariates to compare with; list them under clinical.covariates."
        return AddedValue(conclusion="not_tested", reason=reason)
    test = risk_beyond(run, run.study.covariates)
    kinds, ran = method_types(), [method.name for method in run.study.plan.methods]
    partners = (kinds[name].with_covariates for name in (*ran, *kinds))
    combined = next((partner for partner in partners if partner in ran), "")
    calls, baseline = (of_method(run.held_out, name) for name in (combined, BASELINE))
    gain = gain_interval(calls, baseline, run.study.outcome)
    if np.isnan(gain.value):
        return test
    effect = {"gain": gain.value, "lower": gain.lower, "upper": gain.upper}
    return test.model_copy(update={"combined": combined, "baseline": BASELINE} | effect)


def risk_beyond(run: Run, variables: pd.DataFrame) -> AddedValue:
    """Whether the first method of omics alone predicts beyond ``variables``, in patients who have them all.

    The test is also within batches, and beyond any technical variable that the primary method follows.
    """
    plan, complete = run.study.plan, variables.notna().all(axis=1).to_numpy()
    method = next((m.name for m in plan.methods if not method_types()[m.name].needs_covariates), None)
    if not plan.repeats:
        reason = "The run held no patients out (--repeats 0)."
    elif method is None:
        reason = "The test needs a method that uses the omics alone."
    elif run.study.outcome.event[complete].sum() < SMALLEST_COHORT.events:
        reason = f"The patients who have every covariate have fewer than {SMALLEST_COHORT.events} events."
    else:
        calls = run.primary_calls if method == plan.primary else run.first_calls(method)
        if not np.isnan(calls.risk[0]).all():
            columns = np.hstack([adjusters(variables), stand_ins(run.followed, calls.observed)])
            p = calls.test(calls.risk, columns).p
            conclusion = "adds" if p < ALPHA else "not_shown"
            return AddedValue(conclusion=conclusion, method=method, patients=int(complete.sum()), p=p)
        reason = f"The first seed of {method} failed in every fold of the first repeat."
    return AddedValue(conclusion="not_tested", reason=reason)
