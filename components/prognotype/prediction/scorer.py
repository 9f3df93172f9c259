"""The one scorer: calls samples with a saved model, or says why not.

``predict``, external and prospective cohorts and the estimator all come here, so one rule decides who
gets a call.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Mask, Names
from prognotype.core.cohort import Layer, Profiles
from prognotype.core.errors import InputError
from prognotype.core.kinds import SCALES
from prognotype.prediction.reference import MOST_LAYERS, OFF_SCALE, TOO_FEW, TOO_SHALLOW, Checked
from prognotype.prediction.saved import SavedModel, has_model
from prognotype.readers.omics.genes import GeneTable, match_features
from prognotype.readers.omics.mutations import with_wild_type
from prognotype.readers.problems import listing, quoted
from prognotype.transforms.covariates import LIMIT, CovariateCoding
from prognotype.transforms.feature_scores import FEWEST_TO_SCALE
from prognotype.transforms.normal_scores import LibrarySize

ATYPICAL = "the profile is unlike the training tumours (another tissue, platform or unit?)"
POSITIVE_MEAN_SDS = 3
NO_FEATURES = "the model found no feature to tell patients apart"
FAR_OFF = "the value is far off the training scale (a code, or another unit?)"
FOREIGN = (ATYPICAL, OFF_SCALE, TOO_SHALLOW)
# A file with this many times a panel's features shows a sample's depth better than the panel does.
WHOLE_PROFILE = 10


def require_layers(saved: SavedModel, given: list[str]) -> None:
    """Refuse layers that the model does not know, or too few for it."""
    address, card, needed = saved.address, saved.card, list(saved.card.features)
    if unknown := [name for name in given if name not in card.layout.scales]:
        raise InputError(f"{address}: the model has no layer {listing(unknown)}. It uses {listing(needed)}.")
    lacking = [name for name in needed if name not in given]
    if lacking and card.needs_every_layer:
        portable = f"{address}/portable"
        hint = f" The model at {portable} may need less." if has_model(portable) else ""
        raise InputError(f"{address}: {card.method} also needs the layer {listing(lacking)}.{hint}")
    if lacking and lacking == needed:
        raise InputError(f"{address}: give at least one of the layers {listing(needed)}.")


def score_samples(
    saved: SavedModel,
    profiles: Profiles,
    *,
    scale_within_cohort: bool = False,
    against: Mapping[str, Layer] | None = None,
    refused: Names | None = None,
) -> pd.DataFrame:
    """A row per sample. One with a ``reason`` has no call; ``refused`` holds reasons known beforehand.

    ``against`` has, for any layer, a reference set from the samples' own platform. Unless values are scaled
    within the cohort, no sample has any effect on another's result.
    """
    reasons = np.full(len(profiles), None, dtype=object) if refused is None else refused.copy()
    peers = (profiles.take(pd.isna(reasons)).layers if scale_within_cohort else {}) | dict(against or {})
    checked = {
        name: _check(saved, name, profiles.layers[name], peers.get(name))
        for name in saved.training.references
        if name in profiles.layers
    }
    for failed in (*_layer_reasons(saved, checked), _covariate_reasons(saved, profiles.covariates)):
        reasons = np.where(pd.isna(reasons), failed, reasons)
    coverage = pd.DataFrame({name: check.coverage for name, check in checked.items()}, range(len(profiles)))
    used = np.array([", ".join(coverage.columns[row]) for row in coverage.notna().to_numpy(bool)], object)

    called = np.flatnonzero(pd.isna(reasons))
    usable = {name: check.layer for name, check in checked.items()}
    fit = Profiles(profiles.patients, usable, profiles.covariates)
    table = _calls(saved, fit.take(called), used[called]).set_axis(called)
    table = table.reindex(range(len(profiles))).astype({"subtype": "Int64"})
    table.insert(0, "sample", profiles.patients)
    table.insert(4, "coverage", coverage.min(axis=1).fillna(0) if saved.card.features else np.nan)
    table["layers"] = used
    if saved.card.covariates:
        gaps = profiles.covariates.reindex(columns=list(saved.card.covariates)).isna()
        table["missing_covariates"] = [", ".join(gaps.columns[row]) for row in gaps.to_numpy()]
    return table.assign(reason=reasons)


def has_model_scale(saved: SavedModel, profiles: Profiles) -> bool:
    """Whether every layer that the model uses is declared on a scale that it can take as measured."""
    references = saved.training.references
    used = [name for name in references if name in profiles.layers]
    return all(profiles.layers[name].scale == references[name].scale for name in used)


def ways_forward(reasons: pd.Series) -> list[str]:
    """What to do about a platform, where these reasons show that it kept most samples from a call."""
    if _mostly(reasons, TOO_FEW):
        return [
            "The platform lacks too many of the model's features. Train a panel on those that it has: add "
            "`settings: {panel: {allowed: FILE}}` to the training study, where FILE lists the platform's "
            "features or is its matrix, and use that run's models/panel."
        ]
    if _mostly(reasons, *FOREIGN):
        return [f"For another platform, give --reference: a set of {FEWEST_TO_SCALE} or more of its tumours."]
    return []


def refused_for(reasons: pd.Series, *causes: str) -> Mask:
    """The samples whose reason for having no call names any of these causes."""
    return np.array([any(cause in reason for cause in causes) for reason in reasons.fillna("")], dtype=bool)


def _mostly(reasons: pd.Series, *causes: str) -> bool:
    return bool(refused_for(reasons, *causes).sum() > len(reasons) / 2)


def describe_use(saved: SavedModel, profiles: Profiles) -> dict[str, object]:
    """The model's layers that a cohort has, how many of their features it has, and the share that makes."""
    by_layer = {
        name: _model_features(profiles.layers[name], reference.features, saved.genes)[1]
        for name, reference in saved.training.references.items()
        if name in profiles.layers
    }
    matched = np.concatenate([np.zeros(0, dtype=bool), *by_layer.values()])
    share = matched.mean() if by_layer else np.nan
    used = {"layers": ", ".join(by_layer), "features": matched.sum(), "share": share}
    return used | {"k": saved.card.subtypes, "agreement": saved.card.agreement}


def horizon_column(name: str) -> str:
    """The column of event-free probabilities at a horizon such as "3 years"."""
    return f"event_free_{name.replace(' ', '_')}"


def _check(saved: SavedModel, name: str, layer: Layer, peers: Layer | None) -> Checked:
    """``peers`` are the samples among which to rank each value, if any."""
    reference = saved.training.references[name]
    if peers is None or SCALES[reference.scale].is_binary:
        values, offered = _model_features(layer, reference.features, saved.genes)
    else:
        peers = peers.take(peers.present)
        if len(peers.values) < FEWEST_TO_SCALE:
            raise InputError(
                f"Scaling within the cohort, or against a reference set, needs at least {FEWEST_TO_SCALE} "
                f"samples, and layer {quoted(name)} has {len(peers.values)}."
            )
        is_whole = min(len(layer.features), len(peers.features)) > WHOLE_PROFILE * len(reference.features)
        if saved.panel and peers.scale_traits.varies_with_depth and is_whole:
            depth = LibrarySize.fit(peers.values)
            counts, _ = _model_features(layer, peers.features, saved.genes)
            peers = replace(peers, scale="linear", values=depth.apply(peers.values))
            layer = replace(peers, values=depth.apply(counts))
        values, given = _model_features(layer, reference.features, saved.genes)
        theirs, _ = _model_features(peers, reference.features, saved.genes)
        theirs[:, ~given] = np.nan
        peers = replace(peers, features=reference.features, values=theirs)
        values, offered = reference.rescale(values, peers)
        # Values that were given the training distribution no longer show their depth or their tissue.
        limits = reference.limits.model_copy(update={"depth": 0, "typicality": None})
        reference = reference.model_copy(update={"limits": limits})
    checked = reference.check(values, offered)
    blank = layer.present & np.isnan(checked.coverage)
    checked.coverage[blank], checked.reasons[blank] = 0, f"{TOO_FEW} (none)"
    return checked


def _model_features(layer: Layer, features: Names, genes: GeneTable) -> tuple[Floats, Mask]:
    """The layer's values of these features, with gaps for those that it lacks, and which ones it has."""
    layer = with_wild_type(layer, features, genes)
    places = match_features(features, layer.features, genes)
    values = np.full((len(layer.values), len(places)), np.nan, dtype=np.float32)
    values[:, places >= 0] = layer.values[:, places[places >= 0]]
    return values, places >= 0


def _layer_reasons(saved: SavedModel, checked: Mapping[str, Checked]) -> list[Names]:
    """A layer that is unfit is never just dropped: the call would silently rest on less than was given."""
    reasons = []
    for name, check in checked.items():
        lacks = np.isnan(check.coverage) & saved.card.needs_every_layer
        failed = np.where(lacks, "the model needs this layer, and the sample lacks it", check.reasons)
        reasons.append(np.array([reason and f"{name}: {reason}" for reason in failed], dtype=object))
    judged = np.sum([~np.isnan(check.strangeness) for check in checked.values()], axis=0)
    for name, check in checked.items():
        # The more layers of a sample are judged, the stranger one of them must be.
        atypical = check.strangeness >= np.clip(judged, 1, MOST_LAYERS)
        reasons.append(np.where(atypical, f"{name}: {ATYPICAL}", np.array(None)))
    if saved.card.features:
        none = np.all([np.isnan(check.coverage) for check in checked.values()], axis=0)
        reasons.append(np.where(none, f"{TOO_FEW} (none)", np.array(None)))
    elif not saved.card.covariates:
        reasons.append(np.array(NO_FEATURES, dtype=object))
    return reasons


def _covariate_reasons(saved: SavedModel, table: pd.DataFrame) -> Names:
    """A single gap takes the training mean, as it did in training."""
    reasons = np.full(len(table), None, dtype=object)
    if not saved.card.covariates:
        return reasons
    coding: CovariateCoding = saved.model.recipe.covariates
    table, start = table.reindex(columns=list(coding.covariates)), 0
    for name, covariate in coding.covariates.items():
        columns = covariate.apply(table[name])
        part = slice(start, start := start + columns.shape[1])
        far = np.abs((columns - coding.centre[part]) / coding.scale[part]) > 2 * LIMIT
        # Among values that are well above zero, as ages are, a negative one is a code for a missing value.
        far |= (columns < 0) & (coding.centre[part] > POSITIVE_MEAN_SDS * coding.scale[part])
        reasons[far.any(axis=1)] = f"{name}: {FAR_OFF}"
        unknown = np.isnan(columns).all(axis=1) & table[name].notna().to_numpy()
        reasons[unknown] = f"{name}: no training patient had this value"
    reasons[table.isna().all(axis=1).to_numpy()] = "no covariate is known"
    return reasons


def _calls(saved: SavedModel, profiles: Profiles, used: Names) -> pd.DataFrame:
    """``used`` lists each sample's layers. Every set of layers has its own scale of risk."""
    horizons, training = [horizon_column(name) for name in saved.card.horizons], saved.training
    columns = ["subtype", "risk", "confidence", "percentile", *horizons]
    table = pd.DataFrame(np.nan, range(len(profiles)), columns)
    if not len(profiles):
        return table
    calls, seeds_behind = saved.model.assign(profiles)
    table = table.assign(subtype=calls.subtype, risk=calls.risk)
    if not training.is_calibrated:
        table["confidence"] = seeds_behind
    if calls.probabilities is not None:
        table[[f"probability_{subtype}" for subtype in range(calls.k)]] = calls.probabilities
    for scale in training.risk_scales:
        rows = used == ", ".join(scale.layers)
        table.loc[rows, "percentile"] = scale.percentile(calls.risk[rows])
        if (chances := scale.event_free(calls.risk[rows])) is not None and horizons:
            table.loc[rows, horizons] = chances
        if training.confidence is not None:
            # A call from some of the layers is repeated if neither the other layers nor other training
            # patients change it, or if the second change undoes the first.
            same = training.confidence.apply(calls.take(rows))
            kept = scale.agreement.apply(calls.take(rows)) if scale.agreement else 1
            table.loc[rows, "confidence"] = same * kept + (1 - same) * (1 - kept) / max(calls.k - 1, 1)
    return table
