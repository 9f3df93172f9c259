"""The denoising autoencoder of Guo et al. (2020), and the same network without noise."""

from dataclasses import replace
from typing import Annotated, Literal, TypeVar

import pandas as pd
from pydantic import Field

from prognotype.core.arrays import Floats
from prognotype.core.errors import FitFailure
from prognotype.core.fitted import Embedding, Features
from prognotype.methods.base import Encoder, Job, Trained
from prognotype.methods.partitions import Choice, KRange, Unsupervised, choose, kmeans_partitions
from prognotype.transforms.dense import DenseStack


class AutoencoderSettings(KRange):
    """The decoder mirrors ``hidden``. The published tanh output cannot reach a z-score beyond 1."""

    hidden: tuple[Annotated[int, Field(ge=1, le=10_000)], ...] = Field((200, 50), max_length=10)
    bottleneck: int = Field(2, ge=1, le=10_000)
    epochs: int = Field(100, ge=1, le=100_000)
    batch: int = Field(256, ge=1)
    learning_rate: float = Field(0.001, gt=0)
    output: Literal["tanh", "linear"] = "tanh"


class DenoisingSettings(AutoencoderSettings):
    """With ``single_layers``, the fit to the whole cohort is repeated on each layer alone."""

    noise: float = Field(0.3, gt=0)
    single_layers: bool = True


class Codes(Encoder):
    """The encoding layers, and the clusters' centroids, (k, bottleneck)."""

    layers: DenseStack
    centroids: Floats

    def encode(self, features: Features) -> Embedding:
        return Embedding(codes=self.layers.apply(features.joined()), centroids=self.centroids)


Settings = TypeVar("Settings", bound=AutoencoderSettings)


class Autoencoder(Unsupervised[Settings]):
    """An autoencoder of the joined layers, then k-means on its bottleneck."""

    encoder_type = Codes
    trains_network = True
    is_random = True

    def train(self, values: Floats, noise: float, seed: int) -> tuple[Trained, Choice]:
        """Fit to ``values``, (patients, features), with Gaussian ``noise`` of this SD on the input."""
        from prognotype.networks import denoising_autoencoder as network

        settings = self.settings
        schedule = network.DenoisingSchedule(
            settings.epochs, settings.batch, settings.learning_rate, noise, settings.output == "linear"
        )
        layers, history = network.train(values, (*settings.hidden, settings.bottleneck), schedule, seed)
        codes = layers.apply(values)
        choice = choose(kmeans_partitions(codes, settings.choices(len(codes)), seed))
        encoder = Codes(layers=layers, centroids=choice.partition.centroids(codes))
        return replace(choice.trained(encoder), history=history), choice


class PlainAutoencoder(Autoencoder[AutoencoderSettings]):
    """The comparator without noise."""

    name = "ae-plain"
    summary = "Autoencoder of the z-scored layers, then k-means at the k with the best silhouette"
    settings_type = AutoencoderSettings

    def fit(self, job: Job) -> Trained:
        return self.train(job.features.joined(), 0.0, job.seed)[0]


class DenoisingAutoencoder(Autoencoder[DenoisingSettings]):
    """The paper's method, which learns to restore its input from a noisy copy."""

    name = "dae"
    summary = "Denoising autoencoder of the z-scored layers, then k-means at the k with the best silhouette"
    settings_type = DenoisingSettings

    def fit(self, job: Job) -> Trained:
        trained, _ = self.train(job.features.joined(), self.settings.noise, job.seed)
        if not (job.whole_cohort and self.settings.single_layers and len(job.features.layers) > 1):
            return trained
        alone = pd.concat([self._alone(job, layer) for layer in job.features.layers], ignore_index=True)
        return replace(trained, tables=trained.tables | {"single_layers": alone})

    def _alone(self, job: Job, layer: str) -> pd.DataFrame:
        """One row: the scores of one layer's best k, or why it has none."""
        from prognotype.statistics.logrank import logrank_p

        values = job.features.layers[layer]
        row = pd.DataFrame({"layer": [layer], "features": values.shape[1], "failure": None})
        try:
            _, choice = self.train(values, self.settings.noise, job.seed)
        except FitFailure as failure:
            return row.assign(failure=str(failure))
        best = choice.scores[choice.scores["chosen"]].drop(columns="chosen").reset_index(drop=True)
        return row.join(best).assign(logrank_p=logrank_p(choice.partition.labels, job.outcome))
