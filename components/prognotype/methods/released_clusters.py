"""Reads the ``compact-rsc`` models of earlier releases whose groups were clusters."""

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.fitted import Calls, Embedding
from prognotype.methods.base import Subtyper
from prognotype.methods.subtypers import relative_margin, risk_of


class ReleasedClusters(Subtyper):
    """The clusters' mean codes, in order of risk. Along ``axes``, a cluster has unit variance."""

    means: Floats
    axes: Floats

    def assign(self, embedding: Embedding) -> Calls:
        """The nearest cluster, judged on the layers that a patient has."""
        known = np.ones(embedding.codes.shape)
        if embedding.known is not None:
            known = embedding.known.astype(np.float64)
        patients = (embedding.codes * known) @ self.axes
        clusters = known @ (self.means[:, :, None] * self.axes)
        distances = np.square(patients - clusters).sum(axis=2).T
        nearest = distances.argmin(axis=1)
        return Calls(nearest, risk_of(embedding), len(self.means), margin=relative_margin(distances))
