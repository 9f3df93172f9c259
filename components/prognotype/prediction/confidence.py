"""A call's confidence: the probability that a model of as many other patients would make the same call.

The models of a cross-validation share most of their patients, and agree far more often than that. So a risk
score is refitted on halves of the cohort that share nobody. Groups have no model that is quick to refit, so
for them the folds' agreement is corrected for the patients that the folds share. Neither changes any call.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from math import erf
from typing import Self

import numpy as np

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import Outcome, has_layer
from prognotype.core.fitted import Calls, Features, Fitted
from prognotype.core.splits import Split
from prognotype.methods.base import Job
from prognotype.methods.linear_cox import ClinicalCox, RidgeCox, RidgeSettings
from prognotype.methods.subtypers import risk_of
from prognotype.methods.vote import match_labels

# It ranks patients as the default network does, in milliseconds and without TensorFlow.
STAND_IN = RidgeCox(RidgeSettings())
# A judgement: the cohort itself is a larger source of error than the choice of its halves.
HALVINGS = 8
# Each model's cuts are quantiles of its own patients. Among n normal scores, a median or a tercile has a
# variance of about 1.6 / n, so two models' cuts differ by twice that.
CUT_VARIANCE = 3.3
LOGISTIC_PENALTY = 0.1


@dataclass(frozen=True)
class SeparateHalves:
    """Ridge Cox models of each layer and of the covariates, on the cohort and on halves that share nobody.

    They stand in for any method's risk score, which is nearly a weighted sum of them. ``whole`` is (patients,
    parts), and ``halves`` (halvings, 2, patients, parts). Each patient is scored as if left out.
    ``is_clinical``, (parts,), marks the covariates' model.
    """

    whole: Floats
    halves: Floats
    is_clinical: Mask

    @classmethod
    def fit(cls, features: Features, left_out: Features, outcome: Outcome) -> Self:
        """``features`` has each layer's principal components, and ``left_out`` their leave-one-out form."""
        # An atlas's weights owe nothing to these patients, so every half has the same score.
        fixed = [np.nan_to_num(score) for score in features.atlas_scores.values()]

        def scores_from(patients: Integers) -> Floats:
            training = features.take(patients)
            layers = _layer_scores(training, outcome.take(patients), left_out)
            clinical = _clinical_score(training, outcome.take(patients), left_out)
            return np.column_stack([*fixed, *layers, clinical])

        random = np.random.default_rng(0)
        halves = []
        for _ in range(HALVINGS):
            shuffled = random.permutation(len(outcome))
            # Dealing them out in order of event gives both halves the same number of events.
            dealt = shuffled[np.argsort(outcome.event[shuffled], kind="stable")]
            halves.append([scores_from(dealt[0::2]), scores_from(dealt[1::2])])
        whole = scores_from(np.arange(len(outcome)))
        return cls(whole, np.array(halves), is_clinical=np.arange(whole.shape[1]) == whole.shape[1] - 1)

    def repeatability(self, risk: Floats, patients: Mask, *, omics: bool, covariates: bool) -> float:
        """The correlation that two models of separate cohorts of this size would have, in new patients.

        ``risk`` is the method's score of the cohort, which is judged among ``patients``. Whatever the
        stand-ins cannot reproduce of it is taken not to repeat.
        """
        used = np.where(self.is_clinical, covariates, omics)
        parts = self.whole[patients][:, used]
        parts = parts - parts.mean(axis=0)
        risk = risk[patients] - risk[patients].mean()
        weights = np.linalg.lstsq(parts, risk)[0]
        reproduced = np.square(parts @ weights).sum() / (np.square(risk).sum() or 1)

        scores = self.halves[:, :, patients][..., used] @ weights
        scores -= scores.mean(axis=2, keepdims=True)
        covariance = np.mean(scores[:, 0] * scores[:, 1])
        between_halves = max(covariance / (np.square(scores).mean() or 1), 0)
        # Spearman and Brown's formula: twice the patients halve the noise.
        at_full_size = 2 * between_halves / (1 + between_halves)
        return float(min(reproduced * at_full_size, 1))


def _layer_scores(training: Features, outcome: Outcome, everyone: Features) -> list[Floats]:
    """Everyone's score in each layer. It is zero for those who lack the layer, or if it has no event."""
    learnable = {
        name: values for name, values in training.layers.items() if outcome.event[has_layer(values)].any()
    }
    atlas_scores = {name: score for name, score in training.atlas_scores.items() if name in learnable}
    risks = {}
    if learnable:
        features = training.model_copy(update={"layers": learnable, "atlas_scores": atlas_scores})
        risks = STAND_IN.fit(Job(features, outcome, seed=0)).encoder.encode(everyone).layer_risks
    return [np.nan_to_num(risks.get(name, np.zeros(len(everyone)))) for name in training.layers]


def _clinical_score(training: Features, outcome: Outcome, everyone: Features) -> Floats:
    if not training.covariates.size:
        return np.zeros(len(everyone))
    encoder = ClinicalCox(RidgeSettings()).fit(Job(training, outcome, seed=0)).encoder
    return risk_of(encoder.encode(everyone))


class RiskConfidence(Fitted):
    """For risk groups. This model's risk and another cohort's model's are taken to be jointly normal.

    ``repeatability`` is their correlation, and ``spread`` their standard deviation. ``mean_above_cuts`` is
    how far the mean risk lies above the mean of the cuts, so that it serves a fold's model too.
    """

    repeatability: float
    spread: float
    mean_above_cuts: float
    patients: int

    @classmethod
    def of(cls, training: Calls, repeatability: float) -> Self:
        """``training`` has the training patients' leave-one-out calls."""
        assert training.cuts is not None
        return cls(
            repeatability=repeatability,
            spread=training.risk.std(),
            mean_above_cuts=training.risk.mean() - training.cuts.mean(),
            patients=len(training.risk),
        )

    def apply(self, calls: Calls, fidelity: Floats | float = 1.0) -> Floats:
        """Each call's probability of being repeated, (patients,).

        For a partial score, ``calls.risk`` is the expected whole one, and ``fidelity`` their correlation.
        """
        if calls.cuts is None:
            return np.full(len(calls.risk), np.nan)
        mean = calls.cuts.mean() + self.mean_above_cuts
        expected = mean + self.repeatability * (calls.risk - mean)
        unrepeated = 1 - np.square(self.repeatability * fidelity)
        deviation = self.spread * np.sqrt(unrepeated + CUT_VARIANCE / self.patients)
        bounds = np.array([-np.inf, *calls.cuts, np.inf])
        below_upper = _normal_cdf((bounds[calls.subtype + 1] - expected) / deviation)
        below_lower = _normal_cdf((bounds[calls.subtype] - expected) / deviation)
        return below_upper - below_lower


class ToWhole(Fitted):
    """The regression of the risk from all of a model's layers on the risk from some of them."""

    intercept: float = 0.0
    slope: float = 1.0
    correlation: float = 1.0

    @classmethod
    def fit(cls, partial: Floats, whole: Floats) -> Self:
        """From the same patients' two risks, each (patients,)."""
        covariances = np.cov(partial, whole)
        if not covariances.diagonal().all():
            return cls(intercept=whole.mean(), slope=0, correlation=0)
        slope = covariances[0, 1] / covariances[0, 0]
        correlation = covariances[0, 1] / np.sqrt(covariances.diagonal().prod())
        return cls(intercept=whole.mean() - slope * partial.mean(), slope=slope, correlation=correlation)

    def expected(self, partial: Floats) -> Floats:
        """The whole risk that such patients have on average."""
        return self.intercept + self.slope * partial


def _normal_cdf(z: Floats) -> Floats:
    """SciPy has it too, but is slow to import for one patient's call."""
    return np.array([(1 + erf(value / np.sqrt(2))) / 2 for value in z])


class Confidence(Fitted):
    """A logistic regression on a call's margin, for any groups.

    ``weights``, (3,), are those of a constant, of the margin, and of lying between two other groups, which
    gives a call two ways to change.
    """

    weights: Floats

    @classmethod
    def between_folds(cls, folds: Sequence[tuple[Split, Calls]]) -> Self | None:
        """From each fold's held-out patients, and the other folds' calls of them. None without two folds.

        Those are other repeats' held-out calls or, with one repeat, the calls of training patients. Where two
        models share a part of their patients, their boundaries lie closer together than separate models' by
        the root of the rest. So each margin is counted as if it were that much wider.
        """
        is_repeated = len({split.repeat for split, _ in folds}) > 1
        comparisons = []
        for (split, calls), (other_split, other) in permutations(folds, 2):
            rows = np.intersect1d(split.held_out, other_split.held_out) if is_repeated else split.held_out
            rows = rows[calls.is_called[rows] & other.is_called[rows]]
            unshared = np.setdiff1d(split.training, other_split.training).size / split.training.size
            if len(rows) and unshared:
                terms, repeated = _compare(calls, other, rows)
                terms[:, 1] /= np.sqrt(unshared)
                comparisons.append((terms, repeated))
        return cls._fit(comparisons)

    @classmethod
    def between_calls(cls, partial: Calls, whole: Calls, patients: Mask) -> Self | None:
        """From one model's calls of ``patients`` on some of its layers, and on all of them."""
        return cls._fit([_compare(partial, whole, patients)] if patients.any() else [])

    def apply(self, calls: Calls) -> Floats:
        """Each call's probability of being repeated, (patients,)."""
        return _probability(_terms(calls) @ self.weights)

    @classmethod
    def _fit(cls, comparisons: list[tuple[Floats, Mask]]) -> Self | None:
        from scipy.optimize import minimize

        if not comparisons:
            return None
        # A call on a boundary is a toss-up. Saying so keeps the odds finite when no call ever changed.
        toss_up = (np.array([[1.0, 0, 0], [1, 0, 0]]), np.array([True, False]))
        x = np.concatenate([terms for terms, _ in [*comparisons, toss_up]])
        repeated = np.concatenate([repeated for _, repeated in [*comparisons, toss_up]])
        scale = np.array([1, x[:, 1].mean() or 1, 1])
        x /= scale

        def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
            odds = x @ weights
            shrinkage = LOGISTIC_PENALTY * weights / len(x)
            loss = np.mean(np.logaddexp(0, odds) - repeated * odds) + shrinkage @ weights / 2
            return loss, (_probability(odds) - repeated) @ x / len(x) + shrinkage

        options = {"gtol": 1e-4, "ftol": 0}
        fit = minimize(loss_and_gradient, np.zeros(3), jac=True, method="L-BFGS-B", options=options)
        return cls(weights=fit.x / scale)


def _compare(calls: Calls, other: Calls, rows: Integers | Mask) -> tuple[Floats, Mask]:
    """The terms of these patients' calls, and whether the ``other`` model repeated them."""
    renumbered = match_labels(other.subtype, calls.subtype, max(calls.k, other.k))[other.subtype]
    return _terms(calls)[rows], (renumbered == calls.subtype)[rows]


def _terms(calls: Calls) -> Floats:
    is_inner = (calls.subtype > 0) & (calls.subtype < calls.k - 1)
    return np.column_stack([np.ones(len(is_inner)), calls.clearance, is_inner])


def _probability(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
