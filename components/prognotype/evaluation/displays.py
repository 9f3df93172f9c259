"""Tables that decide nothing, and hold the numbers behind a figure."""

import numpy as np
import pandas as pd

from prognotype.artifacts.folder import Tables
from prognotype.evaluation.calls import first_seed, of_method
from prognotype.evaluation.run import Run


def display_tables(run: Run, tables: Tables) -> Tables:
    """The loss curves and the embedding, and the parts of ``tables`` that get a figure to themselves."""
    history, primary = run.table("history"), run.study.plan.primary
    terms = history[history["repeat"].isna()].groupby(["method", "term", "epoch"], sort=False)["value"]
    displays = {"training_curves": terms.agg(median="median", lowest="min", highest="max").reset_index()}
    codes = first_seed(of_method(run.table("codes"), primary))
    displays |= _embedding(codes.merge(run.labels[["patient", "subtype"]], on="patient"))
    if "cluster_scores" in tables:
        scores = first_seed(tables["cluster_scores"].query("repeat.isna()"))
        displays["scores_by_k"] = scores.drop(columns=["repeat", "fold", "shuffle"])
    if "external" in tables:
        judged = tables["external"].query("c_index.notna() and (method == @primary or source != 'external')")
        curves = tables["external_curves"].groupby(keys := ["cohort", "source", "method"])
        for number, key in enumerate(judged[keys].itertuples(index=False, name=None), start=1):
            displays[f"external_curves_{number}"] = curves.get_group(key)
    return displays


def _embedding(calls: pd.DataFrame) -> Tables:
    """One fit's codes in two dimensions, if it has two and its subtypes differ in them.

    The leading principal components often miss the subtypes, so the first axis joins the end subtypes' means
    and the second is the leading component of what remains.
    """
    if calls.empty or len(calls["code"].iloc[0]) < 2:
        return {}
    x = np.stack(calls["code"].to_list()).astype(float)
    x -= x.mean(axis=0)
    means = pd.DataFrame(x).groupby(calls["subtype"]).mean().to_numpy()
    if not (axis := means[-1] - means[0]).any():
        return {}
    axis /= np.linalg.norm(axis)
    directions, lengths, _ = np.linalg.svd(x - np.outer(x @ axis, axis), full_matrices=False)
    points = {"between": x @ axis, "across": directions[:, 0] * lengths[0]}
    return {"embedding": calls[["patient", "seed", "subtype"]].assign(**points)}
