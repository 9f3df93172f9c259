"""The three survival classes of Dong et al. (2019)."""

import numpy as np

from prognotype.core.arrays import Integers
from prognotype.core.cohort import Outcome

CLASSES = ("low", "intermediate", "high")
NO_CLASS = -1


def survival_classes(outcome: Outcome, high_days: float, low_days: float) -> Integers:
    """High risk is an event by ``high_days``. Low risk is follow-up beyond ``low_days``, however it ends.

    An event between the two is intermediate, and a patient censored by ``low_days`` has no class.
    """
    rules = [outcome.time > low_days, ~outcome.event, outcome.time <= high_days]
    return np.select(rules, [0, NO_CLASS, 2], default=1)


def class_sizes(classes: Integers) -> Integers:
    """The patients in the low, intermediate and high class, (3,)."""
    return np.bincount(classes[classes != NO_CLASS], minlength=len(CLASSES))
