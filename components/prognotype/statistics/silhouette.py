"""The mean silhouette of a clustering, at a cost that stops growing with the square of the cohort."""

import numpy as np

from prognotype.core.arrays import Floats, Integers

SAMPLE_SIZE = 1000


def silhouette(points: Floats, labels: Integers) -> float:
    """The mean silhouette width of ``points`` (patients, dimensions), from -1 to 1. NaN where undefined.

    In a cohort of over 1,000 patients it is that of a fixed sample of 1,000.
    """
    # Imported here so that assigning a new patient starts quickly.
    from sklearn.metrics import silhouette_score

    rows = np.sort(np.random.default_rng(0).permutation(len(labels))[:SAMPLE_SIZE])
    points, labels = points[rows], labels[rows]
    if not (np.isfinite(points).all() and 1 < len(np.unique(labels)) < len(labels)):
        return np.nan
    # Centring keeps the digits of codes that differ very little.
    return float(silhouette_score(points - points.mean(axis=0), labels))
