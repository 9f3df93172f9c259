"""The default model as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from prognotype.artifacts.cohort import FileLayout
from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Layer, Outcome, Profiles
from prognotype.core.errors import FitFailure
from prognotype.core.kinds import Scale
from prognotype.methods.compact import Compact, CompactSettings
from prognotype.methods.fitting import fit_whole_cohort
from prognotype.prediction.building import TrainingCohort, build_model
from prognotype.prediction.scorer import score_samples
from prognotype.statistics.concordance import harrell_c

ONLY_LAYER = "omics"
NO_CALL = -1
USUAL = CompactSettings()


class CompactSubtyper(BaseEstimator):
    """``compact-rsc``, with its own filtering and scaling, so that cross-validation refits all of it.

    ``X`` is patients by features, with NaN for missing values. A DataFrame whose columns have two levels, as
    ``pd.concat(layers, axis=1)`` gives, holds one layer per name of the first. ``y`` is a DataFrame with the
    columns ``time`` and ``event``, an array of those two, or a structured array of a boolean and a time.

    Parameters
    ----------
    scale
        ``counts``, ``linear``, ``log``, ``zscore`` or ``beta``; or one of those for each layer, by name.
    n_seeds
        The networks in the ensemble.
    penalty
        The weight of the L2 penalty.
    random_state
        The first seed.
    """

    def __init__(
        self,
        scale: Scale | Mapping[str, Scale] = "log",
        n_seeds: int = 10,
        penalty: float = USUAL.penalty,
        *,
        random_state: int = 0,
    ) -> None:
        self.scale = scale
        self.n_seeds = n_seeds
        self.penalty = penalty
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        method = Compact(CompactSettings(penalty=self.penalty))
        self.columns_ = X.columns if isinstance(X, pd.DataFrame) else None
        profiles = self._profiles(X, reset=True)
        outcome = _outcome(y, X)
        if not outcome.event.any():
            raise ValueError("Fitting needs an event.")
        seeds = range(self.random_state, self.random_state + self.n_seeds)
        try:
            model = fit_whole_cohort(method, profiles, outcome, seeds)
        except FitFailure as failure:
            raise ValueError(f"The model could not be fitted, because {failure}.") from failure
        scales = {name: layer.scale for name, layer in profiles.layers.items()}
        layout = FileLayout(scales=scales, id_column="", covariate_columns={})
        cohort = TrainingCohort(profiles, outcome, layout)
        self.model_ = build_model(method, model, cohort)
        self.n_subtypes_ = self.model_.card.subtypes
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Each patient's risk; higher is worse. NaN where ``prognotype predict`` would give no call."""
        return np.asarray(self._calls(X)["risk"])

    def predict_subtype(self, X: ArrayLike) -> Integers:
        """Each patient's risk group, from 0, the lowest risk. It is -1 where ``predict`` gives NaN."""
        return np.asarray(self._calls(X)["subtype"].to_numpy(dtype=int, na_value=NO_CALL))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Harrell's C of the patients who get a risk."""
        risk = self.predict(X)
        called = ~np.isnan(risk)
        return harrell_c(risk[called], _outcome(y, X).take(called))

    def _calls(self, X: ArrayLike) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        if isinstance(X, pd.DataFrame) and self.columns_ is not None:
            X = X.reindex(columns=self.columns_)
        return score_samples(self.model_, self._profiles(X, reset=False))

    def _profiles(self, X: ArrayLike, *, reset: bool) -> Profiles:
        values = validate_data(self, X, reset=reset, dtype=np.float32, ensure_all_finite="allow-nan")
        owners = np.full(values.shape[1], ONLY_LAYER, dtype=object)
        if isinstance(self.columns_, pd.MultiIndex):
            owners = self.columns_.get_level_values(0).map(str).to_numpy()
        layers = {}
        for name in dict.fromkeys(owners):
            scale = self.scale.get(name) if isinstance(self.scale, Mapping) else self.scale
            if scale is None or scale not in get_args(Scale):
                raise ValueError(
                    f"The scale of layer {name!r} must be one of {get_args(Scale)}, not {scale!r}."
                )
            features = np.array([f"{column:09}" for column in np.flatnonzero(owners == name)], dtype=object)
            layers[name] = Layer("other", scale, features, values[:, owners == name])
        return Profiles(np.arange(len(values)).astype(object), layers, pd.DataFrame(index=range(len(values))))


def _outcome(y: Any, X: Any) -> Outcome:
    """Two DataFrames are joined by their index. Anything else goes by position."""
    if isinstance(y, pd.DataFrame) and {"time", "event"} <= set(y.columns):
        if isinstance(X, pd.DataFrame) and not y.index.equals(X.index):
            if not X.index.isin(y.index).all():
                raise ValueError("X and y are indexed by different patients.")
            y = y.loc[X.index]
        y = y[["time", "event"]]
    y = np.asarray(y)
    if y.dtype.names:
        event_last = sorted(y.dtype.names, key=lambda name: y.dtype[name].kind == "b")
        y = np.column_stack([y[name] for name in event_last])
    if y.shape != (len(X), 2):
        raise ValueError(
            f"y needs a time and an event for each of {len(X)} patients, but has shape {y.shape}."
        )
    time, event = y.astype(float).T
    if not (np.isin(event, (0, 1)).all() and (time >= 0).all()):
        raise ValueError(
            "y needs times that are not negative, and then events that are 0 or 1, none of them missing."
        )
    return Outcome(time, event == 1)
