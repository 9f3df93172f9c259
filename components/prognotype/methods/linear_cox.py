"""The plain comparators: if these predict as well as a network, the network has added nothing."""

from collections.abc import Mapping
from typing import ClassVar, TypeVar

import numpy as np
from pydantic import Field

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome, has_layer
from prognotype.core.errors import FitFailure
from prognotype.core.fitted import Embedding, Features
from prognotype.core.plan import Record
from prognotype.methods.atlas_prior import PRIOR_MEAN, atlas_coefficients, atlas_offset
from prognotype.methods.base import Encoder, Job, Method, Subtyper, Trained
from prognotype.methods.ensemble import Ensemble
from prognotype.methods.layer_spread import LayeredRiskGroups, LayerSpread
from prognotype.methods.subtypers import RiskGroups, risk_of
from prognotype.statistics.ridge import ridge_cox
from prognotype.statistics.strata import centred_within
from prognotype.transforms.batch_removal import BatchRemoval
from prognotype.transforms.components import Components
from prognotype.transforms.imputation import observed_mean
from prognotype.transforms.recipe import CovariatesOnly


def mean_over_layers(risks: Mapping[str, Floats]) -> Floats:
    """The mean over the layers that a patient has. Each is a whole log hazard, so a sum would overshoot."""
    return np.nan_to_num(observed_mean(np.column_stack(list(risks.values())), axis=1))


class RiskSettings(Record):
    """``k`` fixes the number of groups, which otherwise follows from the study's count of events."""

    k: int | None = Field(None, ge=2, le=10)


class RidgeSettings(RiskSettings):
    """``penalty`` is the ridge penalty, on components whose total variance is 1, or on coded covariates.

    For those it is slight, and keeps a coefficient finite when a level has no events.
    """

    penalty: float = Field(1.0, gt=0)


Settings = TypeVar("Settings", bound=RiskSettings)


class RiskModel(Method[Settings]):
    """A method that learns a risk score from the layers that a patient has, and cuts it into groups."""

    subtyper_types: ClassVar[tuple[type[Subtyper], ...]] = (RiskGroups, LayeredRiskGroups)
    trains_on_survival = True
    allows_missing_layers = True

    def cluster(self, embedding: Embedding, outcome: Outcome, seed: int) -> Subtyper:
        if len(embedding.layer_risks) < 2:
            return RiskGroups(cuts=self.cuts(risk_of(embedding), outcome))
        spread = LayerSpread.fit(embedding.layer_risks)
        return LayeredRiskGroups(cuts=self.cuts(spread.stretched_risk(embedding), outcome), spread=spread)

    def cuts(self, risk: Floats, outcome: Outcome) -> Floats:
        """The cuts that divide patients of this ``risk`` into groups of equal size."""
        # Strata that differ in their covariates really do differ in risk. In the omics it may be the assay.
        if outcome.strata is not None and not self.needs_covariates:
            risk = centred_within(risk, outcome.strata) + risk.mean()
        return RiskGroups.fit(risk, outcome, self.risk_groups).cuts


class LayerScores(Encoder):
    """A linear score per layer, in log hazard.

    Each of ``coefficients`` is (components,), and each of ``atlas`` weighs the layer's atlas score.
    """

    coefficients: dict[str, Floats]
    atlas: dict[str, float] = Field(default_factory=dict)

    def encode(self, features: Features) -> Embedding:
        scores = {
            name: features.layers[name] @ beta + atlas_offset(features, self.atlas, name)
            for name, beta in self.coefficients.items()
        }
        codes = np.nan_to_num(np.column_stack(list(scores.values())))
        return Embedding(codes=codes, risk=mean_over_layers(scores), layer_risks=scores)


class CovariateScore(Encoder):
    """A linear score of the coded covariates, in log hazard."""

    coefficients: Floats

    def encode(self, features: Features) -> Embedding:
        # Summed by row, not by a matrix product, so that equal covariates give exactly tied scores.
        risk = (features.covariates * self.coefficients).sum(axis=1)
        return Embedding(codes=risk[:, None], risk=risk)


class RidgeCox(RiskModel[RidgeSettings]):
    """Ridge Cox regression on each layer's principal components."""

    name = "ridge-cox"
    summary = "A ridge Cox model per layer, with the scores averaged"
    settings_type = RidgeSettings
    recipe = Components
    encoder_type = LayerScores

    def fit(self, job: Job) -> Trained:
        removal = BatchRemoval.fit(job.features, job.outcome.strata)
        features = removal.apply(job.features)
        atlas = atlas_coefficients(features, job.outcome)
        coefficients = {}
        for name, values in features.layers.items():
            rows = has_layer(values)
            offset = atlas_offset(features, atlas, name)
            weights = ridge_cox(values[rows], job.outcome.take(rows), self.settings.penalty, offset[rows])
            coefficients[name] = removal.folded(name, weights, atlas.get(name, 0))
        return Trained(LayerScores(coefficients=coefficients, atlas=atlas))

    def for_saving(self, model: Ensemble) -> Ensemble:
        """One weight per feature."""
        assert isinstance(model.recipe, Components)
        encoder: LayerScores = model.members[0].encoder
        axes = {name: beta[:, None] for name, beta in encoder.coefficients.items()}
        recipe = model.recipe.folded(axes, with_covariates=False, atlas=encoder.atlas)
        return model.narrowed(recipe, coefficients={name: np.ones(1) for name in axes}, atlas={})


class AtlasScore(RidgeCox):
    """The prior mean of the models: what they would say before seeing any of the cohort's events."""

    name = "atlas-score"
    summary = "The atlas's score alone, which learns nothing from this cohort's outcomes"
    settings_type = RiskSettings  # type: ignore[assignment]
    trains_on_survival = False
    needs_atlas = True

    def fit(self, job: Job) -> Trained:
        atlas = dict.fromkeys(job.features.atlas_scores, PRIOR_MEAN)
        if not atlas:
            raise FitFailure("no feature with a weight in the atlas passed the filter")
        removal = BatchRemoval.fit(job.features, job.outcome.strata)
        coefficients = {}
        for name in atlas:
            nothing_learnt = np.zeros(job.features.layers[name].shape[1])
            coefficients[name] = removal.folded(name, nothing_learnt, PRIOR_MEAN)
        return Trained(LayerScores(coefficients=coefficients, atlas=atlas))


class ClinicalCox(RiskModel[RidgeSettings]):
    """Cox regression on the covariates."""

    name = "clinical-cox"
    summary = "A Cox model of the covariates alone"
    settings_type = RidgeSettings
    recipe = CovariatesOnly
    encoder_type = CovariateScore
    needs_covariates = True

    def fit(self, job: Job) -> Trained:
        coefficients = ridge_cox(job.features.covariates, job.outcome, self.settings.penalty)
        return Trained(CovariateScore(coefficients=coefficients))
