"""The classes, accuracies and contrasts of Dong et al."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from lifelines.statistics import logrank_test
from sklearn.metrics import balanced_accuracy_score

from prognotype.core.cohort import Outcome
from prognotype.methods.papers.svm_evaluation import accuracy, confusion, contrasts
from prognotype.statistics.survival_classes import NO_CLASS, survival_classes


def test_the_boundaries_belong_to_the_worse_class():
    time = np.array([0, 365, 366, 1825, 1826] * 2, dtype=float)
    classes = survival_classes(Outcome(time, np.arange(10) < 5), 365, 1825)
    assert list(classes) == [2, 2, 1, 1, 0, *[NO_CLASS] * 4, 0]


def test_the_papers_confusion_table_gives_its_accuracy():
    actual = np.repeat([2, 1, 0, NO_CLASS], [12, 13, 8, 4])
    predicted = np.repeat([2, 2, 1, 0, 2, 1, 0, 1], [12, 2, 9, 2, 1, 2, 5, 4])
    counts = confusion(actual, predicted)
    found = accuracy(counts)
    assert counts[::-1, ::-1].tolist() == [[12, 0, 0], [2, 9, 2], [1, 2, 5]]
    assert (found["correct"], found["classed"], found["majority_share"]) == (26, 33, 13 / 33)
    assert found["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(actual[:33], predicted[:33]))


def test_the_interval_covers_chance_when_calls_are_random():
    random, actual = np.random.default_rng(0), np.repeat([0, 1, 2], [41, 64, 58])
    found = pd.DataFrame([accuracy(confusion(actual, random.integers(3, size=163))) for _ in range(300)])
    assert 0.91 < ((found["lower"] <= 1 / 3) & (found["upper"] >= 1 / 3)).mean() < 0.99


def test_contrasts_equal_lifelines():
    random = np.random.default_rng(0)
    predicted = random.integers(3, size=90)
    time, event = random.exponential(2.0**-predicted), random.random(90) < 0.7
    table = contrasts(predicted, Outcome(time, event), np.zeros(90, int)).set_index("contrast")
    for name, members, worse in [
        ("high against low", predicted != 1, predicted == 2),
        ("high against intermediate", predicted != 0, predicted == 2),
        ("intermediate against low", predicted != 2, predicted == 1),
        ("high against the rest", predicted >= 0, predicted == 2),
        ("the rest against low", predicted >= 0, predicted > 0),
    ]:
        cox = CoxPHFitter().fit(pd.DataFrame({"x": worse, "t": time, "e": event})[members], "t", "e")
        better, worse = members & ~worse, members & worse
        test = logrank_test(time[worse], time[better], event[worse], event[better])
        assert table.loc[name, "hazard_ratio"] == pytest.approx(cox.hazard_ratios_["x"], rel=1e-3)
        assert table.loc[name, "logrank_p"] == pytest.approx(test.p_value)


def test_a_class_that_nobody_was_called_has_no_contrast():
    table = contrasts(np.ones(6, int), Outcome(np.arange(6.0), np.ones(6, bool)), np.zeros(6, int))
    assert list(table["patients"]) == [0, 6, 6, 6, 6]
    assert "hazard_ratio" not in table
