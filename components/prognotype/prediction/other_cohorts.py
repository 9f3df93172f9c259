"""Calls the patients of external cohorts, and those who joined a scheduled study after its first run.

Each is called by a saved model, exactly as ``predict`` would. Nothing here reads their outcomes.
"""

from pathlib import Path
from typing import Any

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact, StoredPatients
from prognotype.artifacts.folder import Tables
from prognotype.artifacts.other_cohorts import CALL_TABLES
from prognotype.artifacts.schemas import conform
from prognotype.core.cohort import Profiles
from prognotype.core.errors import InputError
from prognotype.methods.base import Method
from prognotype.methods.registry import planned_method
from prognotype.prediction.prospective import call_newcomers
from prognotype.prediction.saved import SavedModel, has_model, open_model
from prognotype.prediction.scorer import describe_use, score_cohort, score_samples
from prognotype.prediction.signatures import Transfer, is_applied_as_it_is, why_no_signature


class NotEvaluable(Exception):
    """Why a method cannot call a cohort, as the end of a sentence."""


def call_other_cohorts(study: CohortArtifact, models: Path) -> Tables:
    """The tables of ``CALL_TABLES``, from the saved models in the folder ``models``."""
    transfer, parts = Transfer(study), [call_newcomers(study)]
    for method in map(planned_method, study.plan.methods):
        for name in study.external:
            key = {"cohort": name, "source": "external", "method": method.name}
            try:
                about, calls = _call(transfer, name, method, models)
                use = pd.DataFrame([key | about])
                parts.append({"other_cohorts": use, "other_calls": calls.assign(**key)})
            except NotEvaluable as obstacle:
                parts.append({"other_cohorts": pd.DataFrame([key | {"reason": str(obstacle)}])})
    return {
        name: conform(schema, (part[name] for part in parts if name in part))
        for name, schema in CALL_TABLES.items()
    }


def _call(
    transfer: Transfer, name: str, method: Method[Any], models: Path
) -> tuple[dict[str, object], pd.DataFrame]:
    cohort, folder = transfer.study.external[name], method.name
    if not len(cohort.patients):
        raise NotEvaluable("every patient is a training patient too, by id or by profile")
    if lacking := transfer.lacking_covariates(name, method):
        raise NotEvaluable(f"the cohort's covariates do not include {', '.join(lacking)}")
    if not is_applied_as_it_is(method):
        if not (signature := transfer.signatures[name]):
            raise NotEvaluable(why_no_signature(cohort.profiles))
        if not method.is_portable:
            folder += f"/{transfer.folders(method)[signature]}"
    if not has_model(str(models / folder)):
        raise NotEvaluable("the method could not be fitted on the full cohort")
    saved = open_model(str(models / folder))
    if lacking := [layer for layer in saved.card.features if layer not in cohort.profiles.layers]:
        raise NotEvaluable(f"the cohort lacks the layer {', '.join(lacking)}")
    about = describe_use(saved, cohort.profiles) | {"model": folder}
    if saved.card.portable:
        usable = sum(len(transfer.usable[layer]) for layer in saved.card.features)
        about["share"] = sum(saved.card.features.values()) / usable
    try:
        return about, _tumours_and_normals(saved, cohort, as_it_is=is_applied_as_it_is(method))
    except InputError:
        raise NotEvaluable("too few of its patients have the model's layer to scale its values") from None


def _tumours_and_normals(saved: SavedModel, cohort: StoredPatients, *, as_it_is: bool) -> pd.DataFrame:
    """Other models may rank a sample within its cohort, which normal tissue is no part of."""
    tumours = score_samples(saved, cohort.profiles) if as_it_is else score_cohort(saved, cohort.profiles)[0]
    tables = [tumours.assign(tissue="tumour")]
    for name, (donors, layer) in cohort.normals.items():
        if as_it_is and list(saved.card.features) == [name]:
            normals = Profiles(donors, {name: layer}, pd.DataFrame(index=range(len(donors))))
            tables.append(score_samples(saved, normals).assign(tissue="normal"))
    return conform(CALL_TABLES["other_calls"], (t.rename(columns={"sample": "patient"}) for t in tables))
