"""scikit-survival's elastic-net Cox model, with each cohort held out whole. cohorts.py runs it.

    python benchmarks/elastic_net.py COHORTS.npz RISKS.npy

It gets the product's normal scores of the genes that all its training cohorts have. An absent gene scores 0.
"""

import sys
import warnings

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

PENALTIES = 12


def fit(x: np.ndarray, outcome: np.ndarray) -> GridSearchCV:
    """Half lasso and half ridge, with the penalty chosen by three inner folds."""
    path = CoxnetSurvivalAnalysis(l1_ratio=0.5, n_alphas=PENALTIES, alpha_min_ratio=0.2).fit(x, outcome)
    grid = {"alphas": [[alpha] for alpha in path.alphas_[1:]]}
    folds = KFold(3, shuffle=True, random_state=0)
    return GridSearchCV(CoxnetSurvivalAnalysis(l1_ratio=0.5), grid, cv=folds).fit(x, outcome)


def main(source: str, out: str) -> None:
    data = np.load(source)
    values, cohort = data["values"], data["cohort"]
    outcome = Surv.from_arrays(data["event"], data["time"])
    risks = np.zeros(len(cohort))
    # The largest penalties leave no gene in some inner folds, which is for the search to find.
    warnings.filterwarnings("ignore", "all coefficients are zero")
    for number in np.unique(cohort):
        training = cohort != number
        genes = ~np.isnan(values[training]).any(axis=0)
        model = fit(values[np.ix_(training, genes)], outcome[training])
        risks[~training] = model.predict(np.nan_to_num(values[np.ix_(~training, genes)]))
    np.save(out, risks)


if __name__ == "__main__":
    main(*sys.argv[1:])
