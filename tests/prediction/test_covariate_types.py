from dataclasses import replace

import pandas as pd
import pytest

from new_cohorts import part
from prognotype.prediction.saved import open_model
from prognotype.prediction.scaling import CannotScore, ScalingChoice, score_cohort


def test_a_cohort_with_bands_of_age_cannot_be_scored_by_a_model_that_needs_the_number(result):
    saved = open_model(str(result.folder / "models/compact-rsc+clinical"))
    profiles = part(range(360, 400), ["mrna", "methylation"]).profiles
    bands = pd.cut(profiles.covariates["age"], [0, 60, 120], labels=["up to 60", "over 60"], ordered=False)
    profiles = replace(profiles, covariates=profiles.covariates.assign(age=bands))
    with pytest.raises(CannotScore, match="covariate age holds text"):
        score_cohort(saved, profiles, ScalingChoice())
