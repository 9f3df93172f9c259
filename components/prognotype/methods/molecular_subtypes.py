"""Subtypes found without survival: groups of patients with a real gap between them."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field

from prognotype.artifacts.findings import MOLECULAR
from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Outcome, has_layer
from prognotype.core.fitted import Calls, Embedding, Features
from prognotype.core.plan import Record
from prognotype.methods.base import Encoder, Job, Method, Subtyper, Trained
from prognotype.methods.ensemble import Ensemble
from prognotype.methods.gap_tree import GapSearch, gap_tables
from prognotype.methods.subtypers import log_event_ratios
from prognotype.statistics.gaps import Whitened
from prognotype.transforms.components import Components
from prognotype.transforms.imputation import observed_mean

# A layer is used if it predicts this share of the variance of some subtype's membership.
LEAST_EXPLAINED = 0.1


class MolecularSettings(Record):
    """With ``k``, the search stops at that many groups, or goes on to cut the largest where it has no gap."""

    k: int | None = Field(None, ge=2, le=10)


class Discriminant(Encoder):
    """Linear discriminant analysis on the layers that a patient has. Codes are centred log posteriors.

    Each of ``axes`` is (components, k - 1). ``means``, (k, scores), and the pooled ``covariance`` are of all
    the layers' scores side by side. Those are leave-one-out scores, so that no layer is trusted too much.
    """

    axes: dict[str, Floats]
    means: Floats
    covariance: Floats
    shares: Floats

    @classmethod
    def fit(cls, layers: dict[str, Floats], labels: Integers) -> Self:
        """From each layer's components, NaN where absent, and labels from 0 to k - 1."""
        members = labels == np.arange(labels.max() + 1)[:, None]
        axes, scores = {}, np.empty((len(labels), 0))
        for name, components in layers.items():
            if len(members) > 1 and (present := has_layer(components)).sum() > 2 * len(members):
                layer_axes, places = _discriminants(components[present], members[1:, present])
                if layer_axes.any():
                    axes[name] = layer_axes
                    scores = np.hstack([scores, np.full((len(labels), len(members) - 1), np.nan)])
                    scores[present, 1 - len(members) :] = places
        means = np.nan_to_num([observed_mean(scores[rows], axis=0) for rows in members])
        residuals = np.nan_to_num(scores - means[labels]) / np.sqrt(np.sum(~np.isnan(scores), axis=0))
        covariance = residuals.T @ residuals + 1e-4 * np.eye(scores.shape[1])
        return cls(axes=axes, means=means, covariance=covariance, shares=members.mean(axis=1))

    def encode(self, features: Features) -> Embedding:
        none = np.empty((len(features), 0))
        scores = np.hstack([none, *(features.layers[name] @ axes for name, axes in self.axes.items())])
        codes, is_known = np.tile(np.log(self.shares), (len(features), 1)), ~np.isnan(scores)
        for known in np.unique(is_known, axis=0):
            rows, means = (is_known == known).all(axis=1), self.means[:, known]
            weights = np.linalg.solve(self.covariance[known][:, known], means.T)
            codes[rows] += scores[rows][:, known] @ weights - np.vecdot(means, weights.T) / 2
        return Embedding(codes=codes - codes.mean(axis=1, keepdims=True))


class MostProbable(Subtyper):
    """``order`` lists the codes by their subtypes' ``log_ratios`` of observed to expected events."""

    order: Integers
    log_ratios: Floats

    def assign(self, embedding: Embedding) -> Calls:
        odds = np.exp(embedding.codes[:, self.order] - embedding.codes.max(axis=1, keepdims=True))
        subtype = odds.argmax(axis=1)
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        return Calls(subtype, self.log_ratios[subtype], len(self.order), probabilities)


class MolecularSubtypes(Method[MolecularSettings]):
    """A tree of gaps labels the training patients, and a discriminant learns those labels."""

    name = MOLECULAR
    summary = "Groups with a real gap between them, in any layer, found without survival"
    settings_type = MolecularSettings
    recipe = Components
    encoder_type = Discriminant
    subtyper_types = (MostProbable,)
    allows_missing_layers = True
    may_be_constant = True
    sees_technical = True
    matches_folds = True

    def fit(self, job: Job) -> Trained:
        layers = {
            name: values for name, values in job.features.layers.items() if name not in job.binary_layers
        }
        if job.technical is None:
            search = GapSearch(layers, pd.DataFrame(index=range(len(job.features))), True)
        else:
            search = GapSearch(layers, job.technical, job.whole_cohort)
        labels, gaps = search.groups(self.settings.k) if layers else (np.zeros(len(job.features), int), [])
        while job.features.layers and labels.max() + 1 < (self.settings.k or 1):
            rows = np.flatnonzero(labels == np.bincount(labels[labels >= 0]).argmax())
            first = Whitened.of(job.features.joined()[rows]).scores[:, 0]
            labels[rows[first > np.median(first)]] = labels.max() + 1
        encoder = Discriminant.fit(job.features.take(labels >= 0).layers, labels[labels >= 0])
        return Trained(encoder, tables=gap_tables(gaps) if job.whole_cohort else {})

    def cluster(self, embedding: Embedding, outcome: Outcome, seed: int) -> Subtyper:
        log_ratios = log_event_ratios(embedding.codes.argmax(axis=1), outcome, embedding.codes.shape[1])
        order = np.argsort(log_ratios, kind="stable")
        return MostProbable(order=order, log_ratios=log_ratios[order])

    def for_saving(self, model: Ensemble) -> Ensemble:
        """Keeps only the layers that are used, with their loadings folded into the k - 1 axes."""
        assert isinstance(model.recipe, Components)
        axes = model.members[0].encoder.axes
        folded = model.recipe.folded(axes, with_covariates=False)
        return model.narrowed(folded, axes={name: np.eye(axes[name].shape[1]) for name in axes})


def _discriminants(components: Floats, members: Floats) -> tuple[Floats, Floats]:
    """An axis towards each row of ``members``, with leave-one-out scores. Both are 0 if they tell little."""
    white = Whitened.of(components)
    axes, scores = np.zeros((components.shape[1], len(members))), np.zeros(members.T.shape)
    for column, side in enumerate(members):
        axis, places = white.discriminant(side)
        if np.var(side - places) < (1 - LEAST_EXPLAINED) * np.var(side):
            axes[:, column], scores[:, column] = axis, places + white.centre @ axis
    return axes, scores
