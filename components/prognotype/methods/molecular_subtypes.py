"""Subtypes found without survival: groups of patients with a real gap between them."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.findings import MOLECULAR
from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import Outcome, has_layer
from prognotype.core.fitted import Calls, Embedding, Features
from prognotype.core.plan import Record
from prognotype.methods.base import Encoder, Job, Subtyper, Trained
from prognotype.methods.ensemble import Ensemble
from prognotype.methods.gap_tree import NORMAL, GapSearch, gap_tables
from prognotype.methods.lookalikes import lookalikes
from prognotype.methods.matching import MatchesFolds
from prognotype.methods.subtypers import Reorderable, log_event_ratios
from prognotype.statistics.gaps import Whitened
from prognotype.transforms.components import Components
from prognotype.transforms.imputation import observed_mean

# A layer is used if it predicts this share of the variance of some subtype's membership. Noise predicts none.
LEAST_EXPLAINED = 0.1
# Between subtypes that lie two standard deviations apart, one patient in six is misplaced.
LEAST_DISTANCE = 2.0


class MolecularSettings(Record):
    """With ``k``, the search stops at that many groups, or goes on to cut the largest where it has no gap."""

    k: int | None = Field(None, ge=2, le=10)


class Discriminant(Encoder):
    """Linear discriminant analysis on the layers that a patient has. Codes are centred log posteriors.

    Each of ``axes`` is (components, k - 1). ``means``, (k, scores), and the pooled ``covariance`` are of all
    the layers' scores side by side. Those are leave-one-out scores, so that no layer is trusted too much.

    A patient who lacks a layer can have a subtype only if their other layers put it ``least_distance`` from
    every other subtype. The embedding's ``known`` marks those subtypes. Release 0.2 asked for no distance.
    With ``last_is_normal``, the last class is normal tissue: it has no code, and its samples get no subtype.
    """

    axes: dict[str, Floats]
    means: Floats
    covariance: Floats
    shares: Floats
    least_distance: float = 0.0
    last_is_normal: bool = False

    @classmethod
    def fit(cls, layers: dict[str, Floats], labels: Integers, *, last_is_normal: bool = False) -> Self:
        """From each layer's components, NaN where absent, and labels from 0 to k - 1."""
        k = labels.max() + 1
        members = labels == np.arange(k)[:, None]
        axes = {}
        scores = np.empty((len(labels), 0))
        for name, components in layers.items():
            present = has_layer(components)
            if k < 2 or present.sum() <= 2 * k:
                continue
            layer_axes, places = _discriminants(components[present], members[1:, present])
            if layer_axes.any():
                axes[name] = layer_axes
                layer_scores = np.full((len(labels), k - 1), np.nan)
                layer_scores[present] = places
                scores = np.hstack([scores, layer_scores])
        means = np.nan_to_num([observed_mean(scores[rows], axis=0) for rows in members])
        observed = np.sum(~np.isnan(scores), axis=0)
        residuals = np.nan_to_num(scores - means[labels]) / np.sqrt(observed)
        covariance = residuals.T @ residuals + 1e-4 * np.eye(scores.shape[1])
        shares = members.mean(axis=1)
        return cls(
            axes=axes,
            means=means,
            covariance=covariance,
            shares=shares,
            least_distance=LEAST_DISTANCE,
            last_is_normal=last_is_normal,
        )

    def encode(self, features: Features) -> Embedding:
        layer_scores = [features.layers[name] @ axes for name, axes in self.axes.items()]
        scores = np.hstack([np.empty((len(features), 0)), *layer_scores])
        has_score = ~np.isnan(scores)
        codes = np.tile(np.log(self.shares), (len(features), 1))
        known = np.ones(codes.shape, dtype=bool)
        # Patients who have the same layers share one discriminant.
        for columns in np.unique(has_score, axis=0):
            rows = (has_score == columns).all(axis=1)
            means = self.means[:, columns]
            weights = np.linalg.solve(self.covariance[columns][:, columns], means.T)
            codes[rows] += scores[rows][:, columns] @ weights - np.vecdot(means, weights.T) / 2
            if not columns.all():
                known[rows] = _nearest_other(means @ weights) >= self.least_distance
        if self.last_is_normal:
            known[codes.argmax(axis=1) == len(self.shares) - 1] = False
            known = known[:, :-1]
            codes = codes[:, :-1]
        return Embedding(codes=codes - codes.mean(axis=1, keepdims=True), known=known)


class MostProbable(Reorderable):
    """``order`` has the code of each subtype, and ``log_ratios`` its log observed/expected events."""

    order: Integers
    log_ratios: Floats

    def reordered(self, order: Integers) -> Self:
        return type(self)(order=self.order[order], log_ratios=self.log_ratios[order])

    def assign(self, embedding: Embedding) -> Calls:
        odds = np.exp(embedding.codes[:, self.order] - embedding.codes.max(axis=1, keepdims=True))
        subtype = odds.argmax(axis=1)
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        called = _is_called(embedding)
        return Calls(subtype, self.log_ratios[subtype], len(self.order), probabilities, called=called)


class MolecularSubtypes(MatchesFolds[MolecularSettings]):
    """A tree of gaps labels the training patients, and a discriminant learns those labels."""

    name = MOLECULAR
    summary = "Groups with a real gap between them, in any layer, found without survival"
    settings_type = MolecularSettings
    recipe = Components
    encoder_type = Discriminant
    subtyper_types = (MostProbable,)
    allows_missing_layers = True
    may_be_constant = True

    def technical_variables(self, study: CohortArtifact, rows: Integers) -> pd.DataFrame:
        """All that could be mistaken for a subtype."""
        return lookalikes(study.profiles, study.descriptors, study.normals, rows)

    def fit(self, job: Job) -> Trained:
        layers = job.features.layers
        searched = {name: values for name, values in layers.items() if name not in job.binary_layers}
        if job.technical is None:
            search = GapSearch(searched, pd.DataFrame(index=range(len(job.features))), whole_cohort=True)
        else:
            search = GapSearch(searched, job.technical, job.whole_cohort)
        labels, gaps = search.groups(self.settings.k)
        if self.settings.k and layers:
            search = search.blind_to(gap for gap in gaps if gap.artefact)
            cleaned = job.features.model_copy(update={"layers": layers | search.layers})
            labels = _halved(labels, cleaned.joined(), self.settings.k)
        # Where there are subtypes, normal tissue is learnt as one more class, so that it gets none of them.
        knows_normal = bool(labels.max() > 0 and (labels == NORMAL).any())
        if knows_normal:
            labels = np.where(labels == NORMAL, labels.max() + 1, labels)
        placed = labels >= 0
        encoder = Discriminant.fit(
            job.features.take(placed).layers, labels[placed], last_is_normal=knows_normal
        )
        return Trained(encoder, tables=gap_tables(gaps) if job.whole_cohort else {})

    def cluster(self, embedding: Embedding, outcome: Outcome, seed: int) -> Subtyper:
        called = _is_called(embedding)
        groups = embedding.codes[called].argmax(axis=1)
        log_ratios = log_event_ratios(groups, outcome.take(called), embedding.codes.shape[1])
        order = np.argsort(log_ratios, kind="stable")
        return MostProbable(order=order, log_ratios=log_ratios[order])

    def for_saving(self, model: Ensemble) -> Ensemble:
        """Keeps only the layers that are used, with their loadings folded into the k - 1 axes."""
        assert isinstance(model.recipe, Components)
        axes = model.members[0].encoder.axes
        folded = model.recipe.folded(axes, with_covariates=False)
        return model.narrowed(folded, axes={name: np.eye(axes[name].shape[1]) for name in axes})


def _halved(labels: Integers, points: Floats, k: int) -> Integers:
    """The labels after the largest group is halved along its first component, until there are k."""
    labels = labels.copy()
    for new_group in range(labels.max() + 1, k):
        largest = np.bincount(labels[labels >= 0]).argmax()
        rows = np.flatnonzero(labels == largest)
        first = Whitened.of(points[rows]).scores[:, 0]
        labels[rows[first > np.median(first)]] = new_group
    return labels


def _is_called(embedding: Embedding) -> Mask:
    """The patients whose layers can tell their likeliest subtype from the others."""
    assert embedding.known is not None
    likeliest = embedding.codes.argmax(axis=1)
    return np.asarray(embedding.known[np.arange(len(likeliest)), likeliest])


def _nearest_other(products: Floats) -> Floats:
    """Each subtype's distance to the nearest other, from the inner products of their means, (k, k)."""
    lengths = np.diag(products)
    squared = lengths[:, None] + lengths - 2 * products
    np.fill_diagonal(squared, np.inf)
    return np.asarray(np.sqrt(np.maximum(squared.min(axis=1), 0)))


def _discriminants(components: Floats, members: Floats) -> tuple[Floats, Floats]:
    """An axis towards each row of ``members``, with leave-one-out scores. Both are 0 if they tell little."""
    white = Whitened.of(components)
    axes = np.zeros((components.shape[1], len(members)))
    scores = np.zeros(members.T.shape)
    for column, side in enumerate(members):
        axis, places = white.discriminant(side)
        if np.var(side - places) < (1 - LEAST_EXPLAINED) * np.var(side):
            axes[:, column] = axis
            scores[:, column] = places + white.centre @ axis
    return axes, scores
