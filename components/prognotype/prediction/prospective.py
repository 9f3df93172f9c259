"""Scores the patients who joined a scheduled study with the model that its first run froze."""

import io
import shutil

import numpy as np
import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import ArtifactWriter
from prognotype.artifacts.other_cohorts import PROSPECTIVE
from prognotype.core.arrays import Mask
from prognotype.core.errors import InputError
from prognotype.prediction.saved import CARD, open_model
from prognotype.prediction.scorer import describe_use, require_layers, score_samples
from prognotype.readers.ids import KnownIds
from prognotype.storage.addresses import local_copy, store_of

FOLDER = "first_run"
SAME_RISK = 1e-6


def freeze_first_run(writer: ArtifactWriter, result: str) -> None:
    """Copy the first result's primary model, and its patients' calls, into the cohort artifact.

    If they are gone the run goes on, and says so.
    """
    try:
        saved = open_model(result)
        if (content := store_of(result).read(f"{result}/tables/predictions.parquet")) is None:
            raise InputError(f"{result}: tables/predictions.parquet is gone.")
    except InputError as error:
        writer.path(f"{FOLDER}/obstacle.txt").write_text(str(error), encoding="utf-8")
        return
    source = local_copy(saved.address)
    for file in [*source.glob("*.parquet"), source / CARD]:
        shutil.copyfile(file, writer.path(f"{FOLDER}/model/{file.name}"))
    calls = pd.read_parquet(io.BytesIO(content))
    apparent = calls[(calls["method"] == saved.card.method) & (calls["role"] == "apparent")]
    writer.table(f"{FOLDER}/calls", apparent[["seed", "patient", "risk"]])


def call_newcomers(source: CohortArtifact) -> dict[str, pd.DataFrame]:
    """No tables unless this is a later run of a scheduled study."""
    folder, key = source.folder / FOLDER, {"cohort": PROSPECTIVE, "source": "prospective"}

    def not_evaluable(reason: str) -> dict[str, pd.DataFrame]:
        return {"other_cohorts": pd.DataFrame([key | {"reason": reason}])}

    if not folder.exists():
        return {}
    if (folder / "obstacle.txt").exists():
        obstacle = (folder / "obstacle.txt").read_text(encoding="utf-8")
        return not_evaluable(f"the first run's model cannot be used: {obstacle.rstrip('.')}")
    saved, earlier = open_model(str(folder / "model")), source.table(f"{FOLDER}/calls")
    key["method"] = saved.card.method
    # A patient whom the first run knew under any of their ids is no newcomer.
    ids = [*source.patients, *source.same_as]
    known = KnownIds(earlier["patient"]).match(ids)
    people = pd.Series([source.same_as.get(name, name) for name in ids])
    newcomers = source.profiles.take(~people[: len(source.patients)].isin(people[pd.notna(known)]).to_numpy())
    try:
        require_layers(saved, [name for name in newcomers.layers if name in saved.card.features])
    except InputError:
        return not_evaluable("the study no longer has the layers that the first run's model needs")
    calls = score_samples(saved, newcomers).rename(columns={"sample": "patient"})
    calls = calls[~_renamed(calls["risk"], earlier, set(filter(None, known)))]
    if calls.empty:
        return not_evaluable("no patient has joined since the first run")
    about = pd.DataFrame([key | describe_use(saved, newcomers)])
    return {"other_cohorts": about, "other_calls": calls.assign(tissue="tumour", **key)}


def _renamed(risk: pd.Series, earlier: pd.DataFrame, remaining: set[str]) -> Mask:
    """A newcomer with the very score that was a vanished patient's alone is that patient under a new id."""
    is_first_or_consensus = earlier["seed"].fillna(0) == 0
    unique = earlier[~earlier.duplicated(["seed", "risk"], keep=False) & is_first_or_consensus]
    gone = unique.loc[~unique["patient"].isin(remaining), "risk"].to_numpy()
    return np.asarray((np.abs(risk.to_numpy()[:, None] - gone) < SAME_RISK).any(axis=1))
