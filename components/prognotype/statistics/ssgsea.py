"""Single-sample gene set enrichment (ssGSEA; Barbie et al. 2009), for all sets at once."""

import numpy as np
from scipy import sparse

from prognotype.core.arrays import Floats

# The power of a gene's rank in its weight.
ALPHA = 0.25


def ssgsea(values: Floats, members: sparse.sparray) -> Floats:
    """Scores (sets, samples) from ``values`` (samples, genes) and 0/1 ``members`` (sets, genes).

    A score is the area between the running sums of the genes in the set and of those outside it, divided by
    the number of genes, so it lies near -0.5 to 0.5. A gene of rank r is in r terms of its running sum, which
    gives the area without walking the list. Ties share their mean rank, and gaps are left out.
    """
    scores = np.empty((members.shape[0], len(values)))
    for sample, row in enumerate(values):
        known, ranks = ~np.isnan(row), np.zeros(len(row))
        _, places, ties = np.unique(row[known], return_inverse=True, return_counts=True)
        ranks[known] = (ties.cumsum() - (ties - 1) / 2)[places]
        weights = ranks**ALPHA
        weighted, weight, total, size = (
            members @ np.column_stack([weights * ranks, weights, ranks, known])
        ).T
        with np.errstate(divide="ignore", invalid="ignore"):
            scores[:, sample] = (
                weighted / weight - (ranks.sum() - total) / (known.sum() - size)
            ) / known.sum()
    return scores
