"""How strongly groups differ in a clinical variable. Both effect sizes run from 0 to 1."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from prognotype.core.arrays import Floats, Integers

SPARSE_CELL = 5
RANDOM_TABLES = 4999


@dataclass(frozen=True)
class Association:
    """A test's name, an effect size from 0 to 1, and p. Both are NaN where nothing varies."""

    test: str
    effect: float = np.nan
    p: float = np.nan


def categorical_association(groups: Integers, levels: Integers) -> Association:
    """Pearson's chi-square test of two codings (patients,), and Cramér's V with Bergsma's correction."""
    counts = stats.contingency.crosstab(groups, levels).count
    n, (rows, columns) = len(groups), counts.shape
    if min(rows, columns) < 2 or max(rows, columns) == n:
        return Association("chi-square")
    expected = stats.contingency.expected_freq(counts)
    statistic, freedom = np.sum((counts - expected) ** 2 / expected), (rows - 1) * (columns - 1)
    smaller = min(size - (size - 1) ** 2 / (n - 1) for size in (rows, columns))
    effect = float(np.sqrt(max(0, statistic / n - freedom / (n - 1)) / (smaller - 1)))
    if expected.min() >= SPARSE_CELL:
        return Association("chi-square", effect, float(stats.chi2.sf(statistic, freedom)))
    tables = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0).rvs(RANDOM_TABLES)
    as_large = np.sum(((tables - expected) ** 2 / expected).sum(axis=(1, 2)) >= statistic - 1e-9)
    return Association("chi-square, simulated", effect, float((as_large + 1) / (RANDOM_TABLES + 1)))


def numeric_association(groups: Integers, values: Floats) -> Association:
    """The Kruskal-Wallis test of ``values`` (patients,), and the root of the explained rank variance."""
    samples = [values[groups == group] for group in np.unique(groups)]
    if not 2 <= len(samples) < len(values) or np.ptp(values) == 0:
        return Association("Kruskal-Wallis")
    statistic, p = stats.kruskal(*samples)
    explained = (statistic - len(samples) + 1) / (len(values) - len(samples))
    return Association("Kruskal-Wallis", float(np.sqrt(max(0, explained))), float(p))
