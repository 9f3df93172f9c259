"""The baselines of Owens et al. (2021), which recreate Chaudhary et al. (2018)."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from prognotype.core.cohort import Outcome
from prognotype.core.errors import FitFailure
from prognotype.core.fitted import Embedding
from prognotype.methods.balance import JoinedSettings, JoinsLayers
from prognotype.methods.base import Job, Subtyper, Trained
from prognotype.methods.papers.owens_survival import Bottleneck
from prognotype.methods.subtypers import NearestCentroid, kmeans
from prognotype.transforms.scaling import UnitLength


class BaselineSettings(JoinedSettings):
    """The defaults are the paper's. ``unit_p`` is the Cox filter on the bottleneck's units."""

    hidden: int = Field(500, ge=1, le=10_000)
    bottleneck: int = Field(100, ge=1, le=10_000)
    epochs: int = Field(10, ge=1, le=100_000)
    learning_rate: float = Field(0.01, gt=0)
    dropout: float = Field(0.5, ge=0, lt=1)
    penalty: float = Field(0.001, ge=0)
    activity_penalty: float = Field(0.0001, ge=0)
    unit_p: float = Field(0.05, gt=0, le=1)
    k: int = Field(2, ge=2, le=10)


class Baseline(JoinsLayers[BaselineSettings]):
    """A tanh autoencoder trained one patient at a time, then k-means on its prognostic units."""

    paper = "owens2021"
    ranks_features_as_read = True
    settings_type = BaselineSettings
    recipe = UnitLength
    encoder_type = Bottleneck
    subtyper_types = (NearestCentroid,)
    clusters_on_survival = True
    trains_network = True
    is_random = True

    loss: ClassVar[Literal["bce", "mse"]]

    def fit(self, job: Job) -> Trained:
        from prognotype.networks import baseline_autoencoder as network

        settings = self.settings
        rule = network.Rule(
            self.loss, settings.learning_rate, settings.dropout, settings.penalty, settings.activity_penalty
        )
        widths = (settings.hidden, settings.bottleneck)
        layers, history = network.train(job.features.joined(), widths, rule, settings.epochs, job.seed)
        return Trained(Bottleneck(layers=layers), history)

    def cluster(self, embedding: Embedding, outcome: Outcome, seed: int) -> Subtyper:
        """K-means on the units that pass a Cox score test."""
        from prognotype.statistics.cox import score_test

        passed = score_test(embedding.codes, outcome) < self.settings.unit_p
        if not passed.any():
            raise FitFailure(f"no bottleneck unit passed the Cox filter at p < {self.settings.unit_p}")
        axes = np.eye(len(passed))[:, passed]
        centroids = kmeans(embedding.codes @ axes, self.settings.k, seed)
        return NearestCentroid.fit(centroids, embedding.codes, outcome, axes)


class CrossEntropyBaseline(Baseline):
    """The paper's BCE model."""

    name = "ae-bce"
    summary = "Autoencoder with a cross-entropy loss, a Cox filter on its units, then k-means"
    loss = "bce"


class SquaredErrorBaseline(Baseline):
    """The paper's MSE model."""

    name = "ae-mse"
    summary = "Autoencoder with a squared-error loss, a Cox filter on its units, then k-means"
    loss = "mse"
    scanned_k = (2, 3, 4, 5)
