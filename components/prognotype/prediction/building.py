"""The one builder of saved models: a fitted model, plus what scoring must know of its training cohort."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from prognotype.artifacts.cohort import FileLayout
from prognotype.core.arrays import Mask, Names
from prognotype.core.cohort import Outcome, Profiles
from prognotype.core.fitted import Features
from prognotype.core.study import OVERALL_SURVIVAL
from prognotype.methods.base import Method
from prognotype.methods.ensemble import Ensemble
from prognotype.methods.fitting import FEWEST_FITTING_PATIENTS
from prognotype.prediction.calibration import RiskScale, Survival
from prognotype.prediction.portable import Portable
from prognotype.prediction.reference import Reference
from prognotype.prediction.saved import Card, SavedModel, Training
from prognotype.readers.omics.genes import GeneTable

# Subsets double with each layer. Past this, only single layers and the whole are calibrated.
MOST_LAYERS_TO_COMBINE = 6
FEWEST_EVENTS_TO_CALIBRATE = 10


@dataclass(frozen=True)
class TrainingCohort:
    """The patients whom a run's models were fitted to, and what a model's card says of them.

    ``digest`` identifies the cohort. ``horizons`` are those that its follow-up supports: days by name.
    """

    profiles: Profiles
    outcome: Outcome
    layout: FileLayout
    study: str = ""
    endpoint: str = OVERALL_SURVIVAL
    digest: str = ""
    genes: GeneTable = field(default_factory=GeneTable)
    horizons: dict[str, float] = field(default_factory=dict)
    _references: dict[tuple[str, ...], Reference] = field(default_factory=dict)

    def reference(self, layer: str, features: Names) -> Reference:
        """Fitted once for all the models that use these features."""
        if (key := (layer, *features)) not in self._references:
            self._references[key] = Reference.fit(self.profiles.layers[layer].select(features))
        return self._references[key]

    def having(self, layers: tuple[str, ...]) -> Mask:
        """The patients who have all of these layers."""
        present = [self.profiles.layers[name].present for name in layers]
        return np.all([np.ones(len(self.profiles), dtype=bool), *present], axis=0)


@dataclass(frozen=True)
class FoldCalls:
    """What the same method made of the cohort in cross-validation, from which a model is calibrated.

    Both tables have ``repeat``, ``fold``, ``row`` and ``risk``. ``calls`` adds each patient's ``role`` and
    ``subtype``, and ``layer_risks`` has a row per held-out patient and ``layer``.
    """

    calls: pd.DataFrame
    layer_risks: pd.DataFrame

    def held_out(self, layers: tuple[str, ...] | None) -> pd.DataFrame:
        """The held-out scores from these layers, or from all."""
        if layers is None:
            return self.calls[self.calls["role"] == "held_out"]
        return self.layer_risks[self.layer_risks["layer"].isin(layers)]


def build_model(
    method: Method[Any], model: Ensemble | Portable, cohort: TrainingCohort, folds: FoldCalls | None = None
) -> SavedModel:
    """All that is needed to call a new patient. Without ``folds`` there are no survival probabilities."""
    if isinstance(model, Ensemble):
        model = method.for_saving(model)
    used = {name: kept.features for name, kept in model.recipe.filters.items() if len(kept.features)}
    references = {name: cohort.reference(name, features) for name, features in used.items()}
    if method.transfers_as_is:
        references = {name: reference.without_outlier_limits() for name, reference in references.items()}
    features, _ = model.recipe.apply(cohort.profiles)
    is_portable = isinstance(model, Portable)
    by_layer = method.scores_any_layers and not is_portable
    card = Card(
        method=method.name,
        portable=is_portable,
        study=cohort.study,
        endpoint=cohort.endpoint,
        cohort=cohort.digest,
        patients=len(cohort.outcome),
        events=int(cohort.outcome.event.sum()),
        subtypes=model.call(features.take(np.arange(1)))[0].k,
        features={name: len(names) for name, names in used.items()},
        needs_every_layer=not by_layer,
        covariates=tuple(cohort.profiles.covariates) if method.needs_covariates else (),
        horizons={} if is_portable else cohort.horizons,
        layout=cohort.layout,
    )
    subsets = [tuple(used), *(_subsets(tuple(used)) if by_layer else ())]
    scales = tuple(_risk_scales(model, features, subsets, cohort, folds))
    keys = {key for name, names in used.items() for key in cohort.profiles.layers[name].genes(names)}
    genes = GeneTable({name: symbol for name, symbol in cohort.genes.symbols.items() if symbol in keys})
    return SavedModel(method.name, card, model, Training(references=references, risk_scales=scales), genes)


def _subsets(layers: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for size in range(1, len(layers) if len(layers) <= MOST_LAYERS_TO_COMBINE else 2):
        yield from combinations(layers, size)


def _risk_scales(
    model: Ensemble | Portable,
    features: Features,
    subsets: list[tuple[str, ...]],
    cohort: TrainingCohort,
    folds: FoldCalls | None,
) -> Iterator[RiskScale]:
    """One layer's score spreads wider than the mean of several, so each subset has its own scale."""
    for layers in subsets:
        having, is_whole = cohort.having(layers), layers == subsets[0]
        if having.sum() < FEWEST_FITTING_PATIENTS:
            continue
        calls, _ = model.call((features if is_whole else features.only(layers)).take(having))
        survival = None
        if folds is not None:
            scores = folds.held_out(None if is_whole else layers)
            survival = _survival(scores[having[scores["row"]]], cohort)
        yield RiskScale.fit(layers, calls.risk, survival)


def _survival(held_out: pd.DataFrame, cohort: TrainingCohort) -> Survival | None:
    scores = held_out.groupby(["repeat", "fold", "row"])["risk"].mean()
    rows = scores.index.get_level_values("row").to_numpy(dtype=int)
    if cohort.outcome.event[np.unique(rows)].sum() < FEWEST_EVENTS_TO_CALIBRATE:
        return None
    # A Cox loss leaves each fit's zero open, so every fold is centred.
    centred = scores - scores.groupby(["repeat", "fold"]).transform("mean")
    return Survival.fit(centred.to_numpy(), cohort.outcome.take(rows), list(cohort.horizons.values()))
