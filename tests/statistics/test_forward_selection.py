"""Forward selection, against a search that refits scikit-learn's ridge for every candidate."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from prognotype.statistics import forward_selection as module


def refit(x, targets, penalty):
    fit = Ridge(alpha=penalty).fit(x, targets)
    weights = fit.coef_.reshape(targets.shape[1], -1).T
    errors = fit.predict(x).reshape(targets.shape) - targets
    return np.square(errors).sum() + penalty * np.square(weights).sum(), weights


@pytest.mark.parametrize("outputs", [1, 3])
def test_each_step_takes_the_feature_that_a_ridge_refit_would(outputs):
    random = np.random.default_rng(outputs)
    x = random.normal(size=(50, 4)) @ random.normal(size=(4, 15)) / 2 + random.normal(size=(50, 15))
    targets, patients = x @ random.normal(size=(15, outputs)), np.arange(50) % 5 > 0
    chosen, weights = module.forward_selection(x.T, targets, patients, 5, 20)
    expected = []
    for step in range(5):
        others = [column for column in range(15) if column not in expected]
        fits = [refit(x[patients][:, [*expected, column]], targets[patients], 20) for column in others]
        best = int(np.argmin([loss for loss, _ in fits]))
        expected.append(others[best])
        np.testing.assert_allclose(weights[step, : step + 1], fits[best][1], atol=1e-9)
    assert chosen.tolist() == expected


def test_a_shortlist_keeps_the_features_that_matter_and_constant_ones_never_enter(monkeypatch):
    monkeypatch.setattr(module, "SHORTLIST", 10)
    x, everyone = np.random.default_rng(0).normal(size=(300, 200)), np.ones(200, dtype=bool)
    assert set(module.forward_selection(x, (x[250] - x[7])[:, None], everyone, 2, 0.1)[0]) == {7, 250}
    x[1:] = 0
    assert module.forward_selection(x, x[0][:, None], everyone, 3, 0.1)[0].tolist() == [0]
