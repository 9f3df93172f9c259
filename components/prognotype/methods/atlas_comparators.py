"""The two halves of a model that starts from an atlas: the atlas alone, and the cohort alone."""

import numpy as np

from prognotype.core.errors import FitFailure
from prognotype.methods.atlas_prior import PRIOR_MEAN
from prognotype.methods.base import Job, Trained
from prognotype.methods.compact import Compact
from prognotype.methods.linear_cox import LayerScores, RidgeCox, RiskSettings


class AtlasScore(RidgeCox):
    """The prior mean of the models: what they would say before seeing any of the cohort's events."""

    name = "atlas-score"
    summary = "The atlas's score alone, which learns nothing from this cohort's outcomes"
    settings_type = RiskSettings  # type: ignore[assignment]
    trains_on_survival = False
    needs_atlas = True

    def fit(self, job: Job) -> Trained:
        if not (known := job.features.atlas_scores):
            raise FitFailure("no feature with a weight in the atlas passed the filter")
        zeros = {name: np.zeros(job.features.layers[name].shape[1]) for name in known}
        return Trained(LayerScores(coefficients=zeros, atlas=dict.fromkeys(known, PRIOR_MEAN)))


class CompactWithoutAtlas(Compact):
    """The default model as it is in a study without an atlas."""

    name = "compact-rsc-no-atlas"
    summary = "The compact autoencoder, learnt from this cohort alone"
    needs_atlas = True
    starts_from_atlas = False
