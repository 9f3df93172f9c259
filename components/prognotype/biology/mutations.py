"""Layers of 0 and 1: Fisher's test of each gene, and the values behind the oncoprint."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.folder import Tables
from prognotype.biology.labels import Labels
from prognotype.biology.measured import Measured
from prognotype.core.arrays import Floats, Names
from prognotype.statistics.features import LEFT_OUT
from prognotype.statistics.kaplan_meier import Z
from prognotype.statistics.multiplicity import q_values

GENES_DRAWN, DIFFERING_DRAWN = 20, 12


def fisher(group: Floats, rest: Floats) -> pd.DataFrame:
    """Fisher's exact test of each column of 0 and 1, (patients, features), in a group against the rest.

    The odds ratio has Woolf's interval. Where a count is zero, a half is added to all four (Haldane).
    ``difference`` is its logarithm to base 2.
    """
    cells = np.array([(values == state).sum(axis=0) for values in (group, rest) for state in (1, 0)])
    exact = cache(lambda *counts: stats.fisher_exact(np.reshape(counts, (2, 2))).pvalue)
    p = np.array([exact(*counts) for counts in cells.T])
    a, b, c, d = padded = cells + 0.5 * (cells == 0).any(axis=0)
    ratio, reach = a * d / (b * c), np.exp(Z * np.sqrt((1 / padded).sum(axis=0)))
    counts = {"mutated": cells[0], "patients": cells[:2].sum(axis=0)}
    counts |= {"others_mutated": cells[2], "others": cells[2:].sum(axis=0)}
    estimates = {"odds_ratio": ratio, "lower": ratio / reach, "upper": ratio * reach}
    return pd.DataFrame(counts | estimates | {"p": p, "q": q_values(p), "difference": np.log2(ratio)})


def mutation_tables(measured: Measured, labels: Labels, ids: Names) -> Tables:
    """Each gene in each group against the rest, and the oncoprint of the differing and commonest genes."""
    contrasts, subtypes = labels.contrasts(measured.layer.present), labels.consensus
    if not contrasts:
        return {}
    parts = []
    for one in contrasts:
        test = fisher(measured.values[one.group], measured.values[one.rest])
        parts.append(measured.genes.join(test).assign(subtype=one.subtype))
    tests = pd.concat(parts).sort_values("p", kind="stable")
    frequency = pd.Series(np.nansum(measured.values, axis=0)).sort_values(ascending=False, kind="stable")
    differing = tests.index[tests["q"] < ALPHA].unique()[:DIFFERING_DRAWN]
    drawn = frequency.index[frequency.index.isin(differing.append(frequency.index).unique()[:GENES_DRAWN])]
    rows = np.flatnonzero(measured.layer.present & (subtypes != LEFT_OUT))
    values = measured.values[np.ix_(rows, drawn)].T
    # Within a group, those with the commonest gene come first, then by the next: the oncoprint's staircase.
    order = np.lexsort([*-np.nan_to_num(values[::-1]), subtypes[rows]])
    patients = pd.DataFrame({"patient": ids[rows], "subtype": subtypes[rows]}).iloc[order]
    cells = measured.genes.iloc[drawn].merge(patients, how="cross").assign(mutated=values[:, order].ravel())
    return {"mutations": tests, "oncoprint": cells}
