"""The shuffled fits that recurring features are compared with."""

import numpy as np
import pytest

from prognotype.core.plan import RunOptions
from prognotype.core.splits import RANDOM_FOLDS, Split
from prognotype.core.study import Study
from prognotype.methods.fitting import shuffles_of
from prognotype.methods.planning import make_plan
from prognotype.simulation import Scenario, simulate

STUDY = Study(
    name="study",
    layers={"mrna": {"path": "mrna.tsv", "kind": "mrna", "scale": "log"}},
    clinical={"path": "clinical.tsv", "id": "id", "time": "days", "time_unit": "days", "event": "event"},
)


@pytest.mark.parametrize(
    ("primary", "seeds", "permutations", "shuffles"),
    [("ae-rsc", 10, 0, 1), ("ae-rsc", 1, 0, 0), ("ae-rc", 10, 0, 0), ("ae-rsc", 10, 30, 30)],
)
def test_without_permutations_one_shuffle_is_fitted_where_it_matters_and_costs_little(
    primary, seeds, permutations, shuffles
):
    options = RunOptions(methods=(primary, "ae-rs"), seeds=seeds, permutations=permutations)
    plan = make_plan(STUDY, options, simulate(Scenario(patients=20)).cohort.profiles, 10, None)
    fold = Split(RANDOM_FOLDS, 0, 0, np.arange(16), np.arange(16, 20))
    assert list(shuffles_of(plan, primary, fold, 0)) == list(range(1 + shuffles))
    assert list(shuffles_of(plan, primary, fold, 1)) == list(shuffles_of(plan, "ae-rs", fold, 0)) == [0]
