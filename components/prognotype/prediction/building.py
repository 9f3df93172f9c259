"""The one builder of saved models: a fitted model, plus what scoring must know of its training cohort."""

from collections.abc import Callable, Sequence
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
from prognotype.prediction.calibration import Confidence, FoldCalls, RiskScale, Survival
from prognotype.prediction.portable import Portable
from prognotype.prediction.reference import NO_LIMITS, Reference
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
    _applied: dict[str, tuple[Recipe[Any], Features, Mask]] = field(default_factory=dict)

    def recipe(self, key: str) -> Recipe[Any] | None:
        """The recipe with this key, if its features were kept."""
        return self._applied[key][0] if key in self._applied else None

    def features(self, key: str, recipe: Recipe[Any]) -> tuple[Features, Mask]:
        """``recipe.apply`` of the cohort. Reduced features are kept for other methods with this key."""
        applied = self._applied.get(key) or (recipe, *recipe.apply(self.profiles))
        return (self._applied.setdefault(key, applied) if recipe.reduces else applied)[1:]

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
    folds: FoldCalls = (),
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
    shrinkage = model.members[0].encoder.encode(left_out.take(np.arange(1))).shrinkage
    calls, layers = replace(calls, risk=calls.risk * shrinkage), tuple(_used_features(saved))
    held_out = [(split.held_out, fold.risk[split.held_out]) for split, fold in folds]
    scales = _risk_scale(layers, calls, held_out, cohort)
    sizes = range(1, len(layers) if len(layers) <= MOST_LAYERS_TO_COMBINE else 2)
    subsets = [subset for size in sizes for subset in combinations(layers, size)]
    for subset in subsets if method.scores_any_layers else ():
        # One layer's score spreads wider than the mean of several, so each subset has its own scale.
        partial = model.call(left_out.only(subset))[0]
        agreement = Confidence.between_calls(partial, calls, cohort.having(subset))
        for scale in _risk_scale(subset, partial, _held_out_from(subset, layer_risks), cohort):
            scales.append(scale.model_copy(update={"agreement": agreement}))
    return _assemble(method, saved, cohort, scales, folds, calls.k)


def build_portable(
    method: Method[Any],
    training: Profiles,
    apparent: Calls,
    cohort: TrainingCohort,
    folds: FoldCalls,
    fit: Callable[[Profiles, Calls], tuple[Portable, Calls]] = Portable.fit,
) -> SavedModel:
    """A model that repeats the method's ``apparent`` calls from the few features of ``training``.

    In each fold of the first repeat, another is learnt from that fold's model. Those give its confidence, and
    its agreement with the method on held-out patients.
    """
    portable, left_out = fit(training, apparent)
    copies, agrees = [], []
    for split, calls in (fold for fold in folds if fold[0].repeat == 0):
        with suppress(FitFailure):
            copy, _ = fit(training.take(split.training), calls.take(split.training))
            # A patient without its layers would get no call from it.
            called = split.held_out[cohort.having(tuple(_used_features(copy)))[split.held_out]]
            copies.append((replace(split, held_out=called), copied := copy.assign(training)[0]))
            agrees += list((copied.subtype == calls.subtype)[called])
    scales = _risk_scale(tuple(_used_features(portable)), left_out, [], cohort)
    agreement = float(np.mean(agrees)) if agrees else None
    return _assemble(method, portable, cohort, scales, copies, portable.k, agreement)


def _assemble(
    method: Method[Any],
    model: Ensemble | Portable,
    cohort: TrainingCohort,
    scales: list[RiskScale],
    folds: FoldCalls,
    subtypes: int,
    agreement: float | None = None,
) -> SavedModel:
    used, panel, is_portable = _used_features(model), panel_step(model.recipe), isinstance(model, Portable)
    references = {name: cohort.reference(name, features, panel) for name, features in used.items()}
    if method.calls_any_tissue:
        # Its values mean the same in any cohort, where an unusual sample is news and no mistake.
        references = {name: old.model_copy(update={"limits": NO_LIMITS}) for name, old in references.items()}
    card = Card(
        method=method.name,
        portable=is_portable,
        study=cohort.study,
        endpoint=cohort.endpoint,
        cohort=cohort.digest,
        patients=len(cohort.outcome),
        events=int(cohort.outcome.event.sum()),
        features={name: len(features) for name, features in used.items()},
        covariates=tuple(cohort.profiles.covariates) if method.needs_covariates else (),
        layout=cohort.layout,
        subtypes=subtypes,
        horizons={} if is_portable else cohort.horizons,
        needs_every_layer=is_portable or not method.scores_any_layers,
        agreement=agreement,
    )
    confidence = Confidence.between_folds(folds)
    training = Training(references=references, risk_scales=scales, is_calibrated=True, confidence=confidence)
    keys = {key for name, features in used.items() for key in cohort.profiles.layers[name].genes(features)}
    return SavedModel(method.name, card, model, training, cohort.genes.only(keys))


def _used_features(model: Ensemble | Portable) -> dict[str, Names]:
    return {name: kept.features for name, kept in model.recipe.filters.items() if len(kept.features)}


def _held_out_from(layers: tuple[str, ...], layer_risks: pd.DataFrame | None) -> HeldOutRisks:
    if layer_risks is None:
        return []
    shares = layer_risks[layer_risks["layer"].isin(layers)].groupby(["repeat", "fold", "row"])["risk"]
    means = shares.mean().reset_index()
    rows, risk = means["row"].to_numpy(), means["risk"].to_numpy()
    return [(rows[fold], risk[fold]) for fold in means.groupby(["repeat", "fold"]).indices.values()]


def _risk_scale(
    layers: tuple[str, ...], left_out: Calls, held_out: HeldOutRisks, cohort: TrainingCohort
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
    return [RiskScale.fit(layers, left_out.risk[having], survival)]
