"""The one builder of saved models: a fitted model, plus what scoring must know of its training cohort."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from prognotype.artifacts.cohort import FileLayout
from prognotype.core.arrays import Floats, Integers, Mask, Names
from prognotype.core.cohort import Outcome, Profiles
from prognotype.core.errors import FitFailure
from prognotype.core.fitted import Calls, Features
from prognotype.core.study import OVERALL_SURVIVAL
from prognotype.methods.base import Method
from prognotype.methods.ensemble import Ensemble
from prognotype.methods.fitting import FEWEST_FITTING_PATIENTS
from prognotype.prediction.calibration import RiskScale, Survival
from prognotype.prediction.confidence import Confidence, FoldFit
from prognotype.prediction.portable import Portable
from prognotype.prediction.reference import Reference
from prognotype.prediction.saved import Card, SavedModel, Training
from prognotype.readers.omics.genes import GeneTable
from prognotype.transforms.clipped_scores import ClippedScores, panel_step
from prognotype.transforms.recipe import Recipe

# Subsets double with each layer. Past this, only single layers and the whole are calibrated.
MOST_LAYERS_TO_COMBINE = 6
FEWEST_EVENTS_TO_CALIBRATE = 10

HeldOutRisks = Sequence[tuple[Integers, Floats]]
"""For each fold, its held-out rows and their risks."""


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
    _features: dict[str, tuple[Features, Mask]] = field(default_factory=dict)

    def features(self, key: str, recipe: Recipe[Any]) -> tuple[Features, Mask]:
        """``recipe.apply`` of the cohort. Reduced features are kept for other methods with this key."""
        applied = self._features.get(key) or recipe.apply(self.profiles)
        return self._features.setdefault(key, applied) if recipe.reduces else applied

    def reference(self, layer: str, features: Names, panel: ClippedScores | None) -> Reference:
        """Fitted once for all the models that use these features, unless they are a ``panel`` of counts."""
        if panel and panel.references.size:
            return Reference.fit(self.profiles.layers[layer].select(features), panel.references)
        if (key := (layer, *features)) not in self._references:
            self._references[key] = Reference.fit(self.profiles.layers[layer].select(features))
        return self._references[key]

    def having(self, layers: tuple[str, ...]) -> Mask:
        """The patients who have all of these layers."""
        present = [self.profiles.layers[name].present for name in layers]
        return np.all([np.ones(len(self.profiles), dtype=bool), *present], axis=0)


def build_model(
    method: Method[Any],
    model: Ensemble,
    cohort: TrainingCohort,
    folds: Sequence[FoldFit] = (),
    layer_risks: pd.DataFrame | None = None,
) -> SavedModel:
    """All that is needed to call a new patient, from a method's fit to the whole cohort.

    ``folds`` are the same method's fits in cross-validation. Without them a model gives no confidence and no
    survival probabilities. ``layer_risks`` has their held-out ``risk`` by ``repeat``, ``fold``, ``row`` and
    ``layer``.
    """
    features, flagged = cohort.features(method.recipe_key, model.recipe)
    left_out = model.recipe.leave_one_out(features, np.flatnonzero(~flagged))
    calls, saved = model.call(left_out)[0], method.for_saving(model)
    calls = replace(calls, risk=calls.risk * model.members[0].encoder.encode(left_out).shrinkage)
    layers, confidence = tuple(_used_features(saved)), Confidence.between_folds(folds)
    held_out = [(np.flatnonzero(fold.held_out), fold.calls.risk[fold.held_out]) for fold in folds]
    scales = _risk_scale(layers, calls, held_out, cohort)
    for subset in _subsets(layers) if method.scores_any_layers else ():
        # One layer's score spreads wider than the mean of several, so each subset has its own scale.
        partial = model.call(left_out.only(subset))[0]
        agreement = Confidence.between_calls(partial, calls, cohort.having(subset))
        scales += _risk_scale(subset, partial, _held_out_from(subset, layer_risks), cohort, agreement)
    about = {"subtypes": calls.k, "horizons": cohort.horizons}
    about["needs_every_layer"] = not method.scores_any_layers
    return _assemble(method, saved, cohort, scales, confidence, about)


def build_portable(
    method: Method[Any],
    training: Profiles,
    apparent: Calls,
    cohort: TrainingCohort,
    folds: Sequence[FoldFit],
    fit: Callable[[Profiles, Calls], tuple[Portable, Calls]] = Portable.fit,
) -> SavedModel:
    """A model that repeats the method's ``apparent`` calls from the few features of ``training``.

    In each fold of the first repeat, another is learnt from that fold's model. Those give its confidence, and
    its agreement with the method on held-out patients.
    """
    portable, left_out = fit(training, apparent)
    copies, agrees = [], []
    for fold in (fold for fold in folds if fold.repeat == 0):
        with suppress(FitFailure):
            copy, _ = fit(training.take(~fold.held_out), fold.calls.take(~fold.held_out))
            # A patient without its layers would get no call from it.
            called = fold.held_out & cohort.having(tuple(_used_features(copy)))
            copies.append(replace(fold, held_out=called, calls=copy.assign(training)[0]))
            agrees += list((copies[-1].calls.subtype == fold.calls.subtype)[called])
    about = {"subtypes": portable.k, "horizons": {}, "needs_every_layer": True}
    about["agreement"] = float(np.mean(agrees)) if agrees else None
    scales = _risk_scale(tuple(_used_features(portable)), left_out, [], cohort)
    return _assemble(method, portable, cohort, scales, Confidence.between_folds(copies), about)


def _assemble(
    method: Method[Any],
    model: Ensemble | Portable,
    cohort: TrainingCohort,
    scales: list[RiskScale],
    confidence: Confidence | None,
    about: dict[str, Any],
) -> SavedModel:
    used, panel = _used_features(model), panel_step(model.recipe)
    references = {name: cohort.reference(name, features, panel) for name, features in used.items()}
    if method.transfers_as_is:
        references = {name: reference.without_outlier_limits() for name, reference in references.items()}
    card = Card(
        method=method.name,
        portable=isinstance(model, Portable),
        study=cohort.study,
        endpoint=cohort.endpoint,
        cohort=cohort.digest,
        patients=len(cohort.outcome),
        events=int(cohort.outcome.event.sum()),
        features={name: len(features) for name, features in used.items()},
        covariates=tuple(cohort.profiles.covariates) if method.needs_covariates else (),
        layout=cohort.layout,
        **about,
    )
    training = Training(references=references, risk_scales=scales, is_calibrated=True, confidence=confidence)
    keys = {key for name, features in used.items() for key in cohort.profiles.layers[name].genes(features)}
    genes = GeneTable({name: symbol for name, symbol in cohort.genes.symbols.items() if symbol in keys})
    return SavedModel(method.name, card, model, training, genes)


def _used_features(model: Ensemble | Portable) -> dict[str, Names]:
    return {name: kept.features for name, kept in model.recipe.filters.items() if len(kept.features)}


def _subsets(layers: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for size in range(1, len(layers) if len(layers) <= MOST_LAYERS_TO_COMBINE else 2):
        yield from combinations(layers, size)


def _held_out_from(layers: tuple[str, ...], layer_risks: pd.DataFrame | None) -> HeldOutRisks:
    if layer_risks is None:
        return []
    folds = layer_risks[layer_risks["layer"].isin(layers)].groupby(["repeat", "fold"])
    means = (fold.groupby("row")["risk"].mean() for _, fold in folds)
    return [(risk.index.to_numpy(), risk.to_numpy()) for risk in means]


def _risk_scale(
    layers: tuple[str, ...],
    left_out: Calls,
    held_out: HeldOutRisks,
    cohort: TrainingCohort,
    agreement: Confidence | None = None,
) -> list[RiskScale]:
    """The scale of scores made from these layers, unless too few training patients have them."""
    having, survival = cohort.having(layers), None
    if having.sum() < FEWEST_FITTING_PATIENTS:
        return []
    held_out = [(rows[having[rows]], risk[having[rows]]) for rows, risk in held_out if having[rows].any()]
    scored = np.concatenate([np.arange(0), *(rows for rows, _ in held_out)])
    if cohort.outcome.event[np.unique(scored)].sum() >= FEWEST_EVENTS_TO_CALIBRATE:
        # A Cox loss leaves each fit's zero open, so every fold is centred.
        centred = np.concatenate([risk - risk.mean() for _, risk in held_out])
        survival = Survival.fit(centred, cohort.outcome.take(scored), list(cohort.horizons.values()))
    return [RiskScale.fit(layers, left_out.risk[having], survival, agreement)]
