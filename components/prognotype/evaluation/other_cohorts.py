"""Validates a run's saved models in its external cohorts, and in the patients who joined after run 1."""

from pathlib import Path

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.other_cohorts import PROSPECTIVE
from prognotype.evaluation.clinical import clinical_variables
from prognotype.evaluation.external import FollowUp, judge_cohorts
from prognotype.prediction.other_cohorts import call_other_cohorts


def validate_in_other_cohorts(study: CohortArtifact, models: Path) -> dict[str, pd.DataFrame]:
    """Call every other cohort with the saved models in the folder ``models``, then judge the calls."""
    tables = call_other_cohorts(study, models)
    return judge_cohorts(tables["other_cohorts"], tables["other_calls"], follow_up(study), study.plan.primary)


def follow_up(study: CohortArtifact) -> dict[tuple[str, str], FollowUp]:
    """The outcomes of each other cohort, by its source and name."""
    endpoint = study.plan.endpoint
    cohorts = {("prospective", PROSPECTIVE): FollowUp(endpoint, study.patients, study.outcome)}
    for name, their_endpoint in study.table("external")[["cohort", "endpoint"]].to_numpy():
        cohort = study.external[name]
        cohorts["external", name] = FollowUp(
            their_endpoint,
            cohort.patients,
            cohort.outcome,
            clinical_variables(cohort.covariates, cohort.descriptors),
            cohort.covariates,
            shared=cohort.table("shared"),
            repeated=set(cohort.table("repeated")["patient"]),
            is_pooled=their_endpoint.casefold() == endpoint.casefold(),
        )
    return cohorts
