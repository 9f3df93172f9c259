"""Are there molecular subtypes, do they differ in outcome, and do they and the risk add to each other?"""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from prognotype.artifacts.embeddings import EXTRA
from prognotype.artifacts.features import read_features
from prognotype.artifacts.findings import ALPHA, MOLECULAR, MolecularSubtypes, SurvivalTest, Verdict
from prognotype.artifacts.folder import Tables
from prognotype.core.arrays import Integers
from prognotype.core.cohort import Outcome
from prognotype.evaluation.added_value import risk_beyond
from prognotype.evaluation.calls import consensus, first_repeat, of_method, one_label
from prognotype.evaluation.clinical import survival_curves
from prognotype.evaluation.run import Run
from prognotype.evaluation.separation import ONLY_BINARY
from prognotype.methods.gap_tree import GapSearch
from prognotype.statistics.logrank import crossing_logrank_p, logrank_p
from prognotype.transforms.assay import assay_variables
from prognotype.transforms.components import Components

# Folds refit even the normalisation, and their held-out calls must recover the groups at this ARI.
LEAST_RECOVERY = 0.5
# Hazards are said to cross where the test that sees this has a p this much smaller than the log-rank p.
CROSSING = 0.02


def molecular_subtypes(run: Run, features: Path, verdict: Verdict) -> tuple[MolecularSubtypes, Tables]:
    """The finding, and the groups' survival curves. Survival made no group, so its tests need no shuffles."""
    labels = run.labels_of(MOLECULAR)
    whole = of_method(consensus(run.predictions, "apparent"), MOLECULAR).set_index("row")["subtype"]
    if all(method.name != MOLECULAR for method in run.study.plan.methods):
        hint = _overlooked_subtypes(run, features) if verdict.verdict == "not_shown" else MolecularSubtypes()
        return hint, {}
    if set(run.study.profiles.layers) <= set(run.study.binary_layers):
        return MolecularSubtypes(reason=ONLY_BINARY), {}
    if labels.empty or whole.empty:
        return MolecularSubtypes(reason=f"No patient was held out from a fit of {MOLECULAR}."), {}
    gaps, k = run.table(f"{EXTRA}/molecular_gaps"), int(labels["k"].iloc[0])
    proved = gaps[~gaps["artefact"]]
    finding = MolecularSubtypes(
        structure="continuum", reason=None, k=k, artefacts=gaps.loc[gaps["artefact"], "follows"].unique()
    )
    if k == 1:
        return finding, {}
    subtypes, outcome = labels["subtype"].to_numpy(), run.study.outcome.take(labels["row"].to_numpy())
    recovery = adjusted_rand_score(whole[labels["row"]], subtypes)
    update = {
        "sizes": np.bincount(subtypes, minlength=k).tolist(),
        "held_out_ari": recovery,
        "gap_p": proved["p"].max() if len(proved) else None,
        "follows": proved["follows"].dropna().unique(),
        "survival_test": _survival_test(subtypes, outcome),
    }
    if len(proved) < k - 1:
        update["reason"] = f"The study fixed k, and only {len(proved)} of the {k - 1} cuts lie in a gap."
    elif recovery < LEAST_RECOVERY:
        update["reason"] = "A gap was found, but fits to other patients did not find the same groups."
    else:
        update |= {"structure": "distinct"} | _beside_risk(run, labels["row"].to_numpy(), subtypes)
    curves = survival_curves(labels, run.study.outcome)
    return MolecularSubtypes.model_validate(dict(finding) | update), {"molecular_curves": curves}


def _overlooked_subtypes(run: Run, features: Path) -> MolecularSubtypes:
    """A hint, for a run without the method and without a verdict: crossing hazards defeat any risk score."""
    study = run.study
    cohort = read_features(features, Components.name, study.splits[0])
    rows = study.splits[0].fitting_rows(cohort.flagged)
    technical = assay_variables(study.profiles, study.descriptors).iloc[rows]
    layers = {name: x[rows] for name, x in cohort.features.layers.items() if name not in study.binary_layers}
    if not layers:
        return MolecularSubtypes()
    labels, _ = GapSearch(layers, technical, whole_cohort=True).groups()
    test = _survival_test(labels[labels >= 0], study.outcome.take(rows[labels >= 0]))
    finding = MolecularSubtypes(k=labels.max() + 1, survival_test=test)
    return finding if test.p < ALPHA else MolecularSubtypes()


def _survival_test(subtypes: Integers, outcome: Outcome) -> SurvivalTest:
    p, logrank = crossing_logrank_p(subtypes, outcome), logrank_p(subtypes, outcome)
    conclusion = "differ" if p < ALPHA else "not_shown"
    return SurvivalTest(conclusion=conclusion, p=p, logrank_p=logrank, hazards_cross=p < CROSSING * logrank)


def _beside_risk(run: Run, rows: Integers, subtypes: Integers) -> dict[str, float | None]:
    """Cox score tests of the subtypes given the held-out risk of the omics, and of that given them."""
    groups = pd.Series(subtypes, rows, "category").reindex(range(len(run.study.patients)))
    beyond = risk_beyond(run, groups.to_frame("subtype"))
    if beyond.method is None or beyond.method == MOLECULAR:
        return {}
    calls = run.first_calls(beyond.method)
    model, counted = calls.null_model(np.where(groups.isna(), np.nan, calls.risk[0])[:, None])
    p = model.p(pd.get_dummies(groups).to_numpy(dtype=float)[counted])
    return {"subtypes_add_to_risk_p": p, "risk_adds_to_subtypes_p": beyond.p}


def method_agreement(run: Run) -> pd.DataFrame:
    """The adjusted Rand index of each pair of methods' held-out calls, or apparent ones if there are none."""
    calls = first_repeat(run.held_out) if run.study.plan.repeats else consensus(run.predictions, "apparent")
    by_method = calls.groupby("method", sort=False)
    labels = {name: one_label(table).set_index("row")["subtype"] for name, table in by_method}
    rows = []
    for pair in combinations(labels, 2):
        one, other = labels[pair[0]].align(labels[pair[1]], join="inner")
        has_groups = min(one.nunique(), other.nunique()) > 1
        rows.append((*pair, len(one), adjusted_rand_score(one, other) if has_groups else np.nan))
    return pd.DataFrame(rows, columns=["method", "other_method", "patients", "adjusted_rand_index"])
