"""The mean silhouette of a clustering, at a cost that stops growing with the square of the cohort."""

import numpy as np

from prognotype.core.arrays import Floats, Integers

MOST_PATIENTS = 1000


def silhouette(points: Floats, labels: Integers) -> float:
    """NaN where it is undefined. In a larger cohort it is that of a fixed sample of 1,000 patients."""
    # Imported here so that assigning a new patient starts quickly.
    from sklearn.metrics import silhouette_score

    rows = np.sort(np.random.default_rng(0).permutation(len(labels))[:MOST_PATIENTS])
    points, labels = points[rows], labels[rows]
    if not (np.isfinite(points).all() and 1 < len(np.unique(labels)) < len(labels)):
        return np.nan
    # Centring keeps the digits of codes that differ very little.
    return float(silhouette_score(points - points.mean(axis=0), labels))
