"""Gives each call of a run its confidence. That compares the folds, so no single fit can supply it."""

import numpy as np
import pandas as pd

from prognotype.artifacts.subtypes import calls_of
from prognotype.prediction.confidence import Confidence, FoldFit


def with_confidence(predictions: pd.DataFrame) -> pd.DataFrame:
    """The predictions, with each consensus call's probability of being repeated by another fold's model."""
    confidence = pd.Series(np.nan, predictions.index)
    for _, calls in predictions[predictions["seed"].isna()].groupby("method"):
        folds = [
            FoldFit(repeat, calls_of(fit), (fit["role"] == "held_out").to_numpy())
            for (repeat, _), fit in calls.groupby(["repeat", "fold"])
        ]
        if calibrated := Confidence.between_folds(folds):
            for _, fit in calls.groupby("k"):
                confidence[fit.index] = calibrated.apply(calls_of(fit))
    return predictions.assign(confidence=confidence)
