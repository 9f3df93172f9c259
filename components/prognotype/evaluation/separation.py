"""Distinct subtypes, or cuts through a continuum?

Any cut makes the patients who were cut look apart, so only held-out patients can answer. Each fold's
training patients give the axis that best tells the lowest-risk subtype from the highest. Held-out patients
are placed on it, and their places are searched for a valley. Molecular subtypes were cut at gaps, which
held-out patients must find again.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from prognotype.artifacts.features import read_features
from prognotype.artifacts.findings import ALPHA, MOLECULAR, MolecularSubtypes, Separation, SurvivalTest
from prognotype.artifacts.folder import Tables
from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Outcome
from prognotype.evaluation.clinical import survival_curves
from prognotype.evaluation.run import Run, of_method
from prognotype.evaluation.verdict import risk_beyond
from prognotype.methods.gap_tree import GapSearch
from prognotype.statistics.association import adjusted_rand_index, cohen_kappa
from prognotype.statistics.logrank import crossing_logrank_p, logrank_p
from prognotype.statistics.valley import find_valley
from prognotype.transforms.assay import assay_variables
from prognotype.transforms.components import Components
from prognotype.transforms.imputation import observed_mean

# A batch can open a valley on the axis without being the subtypes. Cohen's kappa must reach this.
MIN_AGREEMENT = 0.6
COMPONENTS = 10
PATIENTS_PER_COMPONENT = 10
RIDGE = 0.01
EM_STEPS, TOLERANCE = 100, 1e-4
ONLY_BINARY = "Every layer is of 0 and 1, in which any common feature leaves a gap."
# Folds refit even the normalisation, and their held-out calls must recover the groups at this ARI.
LEAST_RECOVERY = 0.5
# Hazards are said to cross where the test that sees this has a p this much smaller than the log-rank p.
CROSSING = 0.02


def project(training: Floats, subtypes: Integers, held_out: Floats) -> Floats | None:
    """Held-out patients' places on the discriminant axis, in training SDs from the training mean.

    ``training`` and ``held_out`` are (patients, components). The mean, unlike a subtype's centre, is the same
    point wherever a fold made its cut, so that pooling folds opens no false valley. A gap counts as the mean.
    None if the subtypes give no axis.
    """
    centre = np.nan_to_num(observed_mean(training, axis=0))
    training, held_out = (np.nan_to_num(rows - centre).astype(np.float64) for rows in (training, held_out))
    if len(np.unique(subtypes)) < 2 or not training.any():
        return None
    axis = _discriminant(training, subtypes)
    spread = np.std(training @ axis)
    return held_out @ axis / spread if spread > 0 else None


def _discriminant(centred: Floats, subtypes: Integers) -> Floats:
    """Fisher's axis between the end components of a Gaussian mixture that starts from the subtypes.

    Subtypes cut from a noisy risk score misplace some patients, which tilts their own axis enough to fill
    in a real valley. The mixture moves those patients back.
    """
    count = min(COMPONENTS, max(1, len(centred) // PATIENTS_PER_COMPONENT), centred.shape[1])
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -count:]
    scores = centred @ axes
    scores /= scores.std()
    shares, likelihoods = 1.0 * (subtypes[:, None] == np.unique(subtypes)), [-np.inf, np.inf]
    # EM converges slowly where there are no clusters, and any axis from training patients is valid.
    for _ in range(EM_STEPS + 1):
        sizes = shares.sum(axis=0) + 1e-12
        means = shares.T @ scores / sizes[:, None]
        within = (scores.T @ scores - (means.T * sizes) @ means) / len(scores)
        precision = np.linalg.inv(within + RIDGE * np.eye(count))
        if abs(likelihoods[-1] - likelihoods[-2]) < TOLERANCE:
            break
        offsets = scores[:, None] - means
        distances = (offsets @ precision * offsets).sum(axis=2)
        density = np.log(sizes) + (np.linalg.slogdet(precision)[1] - distances) / 2
        total = np.logaddexp.reduce(density, axis=1, keepdims=True)
        shares = np.exp(density - total)
        likelihoods.append(total.mean())
    return np.asarray(axes @ precision @ (means[-1] - means[0]))


def judge_separation(places: Floats, labels: Integers) -> Separation:
    """``distinct`` needs a valley, and a boundary between the subtypes that lies in it."""
    boundaries = np.unique(labels)[:-1]
    if not boundaries.size:
        return Separation(structure="not_tested", reason="No two subtypes have held-out patients.")
    valley = find_valley(places)
    agreement, below = max((cohen_kappa(places > valley.position, labels > n), n) for n in boundaries)
    structure = "distinct" if valley.p < ALPHA and agreement >= MIN_AGREEMENT else "continuum"
    figures = {"p": valley.p, "valley": valley.position, "agreement": agreement, "below_valley": int(below)}
    return Separation(structure=structure, **figures)


def separation(run: Run, features: Path, method: str) -> tuple[Separation, pd.DataFrame]:
    """The finding, and each held-out patient's place on the axis. ``features`` is preprocess's artifact."""
    labels, places = run.labels_of(method), np.full(len(run.study.patients), np.nan)
    for split, calls in (fold for fold in run.folds(method) if fold[0].repeat == 0):
        everyone = read_features(features, Components.name, split)
        rows = split.fitting_rows(everyone.flagged)
        # Any common mutation leaves a valley, so layers of 0 and 1 have no part in the axis.
        layers = [x for name, x in everyone.features.layers.items() if name not in run.study.binary_layers]
        components = np.hstack(layers or [np.zeros((len(places), 1))])
        if (placed := project(components[rows], calls.subtype[rows], components[split.held_out])) is not None:
            places[split.held_out] = placed
    table = labels[["patient", "fold", "subtype"]].assign(place=places[labels["row"]])
    table = table.dropna(subset="place")
    if method == MOLECULAR:
        return Separation(structure="not_tested", reason=f"{MOLECULAR} tests its own gaps."), table[:0]
    if table.empty:
        is_binary = set(run.study.profiles.layers) <= set(run.study.binary_layers)
        reason = ONLY_BINARY if is_binary else "No fold gave held-out subtypes."
        return Separation(structure="not_tested", reason=reason), table
    finding = judge_separation(table["place"].to_numpy(), table["subtype"].to_numpy())
    if finding.structure == "distinct" and "molecular_places" in run.extra:
        above = pd.Series(places).dropna() > finding.valley
        follows = artefacts_in_valley(above, run.extra["molecular_gaps"], run.extra["molecular_places"])
        finding = finding.model_copy(update={"follows": follows})
    return finding, table


def artefacts_in_valley(above: "pd.Series[bool]", gaps: pd.DataFrame, sides: pd.DataFrame) -> tuple[str, ...]:
    """The technical variables of any gap that was set aside, if it parts the patients as the valley does.

    ``above`` is by row of the cohort. The tables are those of ``gap_tables``.
    """
    follows = []
    for gap in gaps[gaps["artefact"]].to_dict("records"):
        side = sides[sides["gap"] == gap["gap"]].set_index("row")["side"]
        ours, theirs = above.align(side, join="inner")
        if ours.nunique() > 1 and max(cohen_kappa(ours, s) for s in (theirs, ~theirs)) >= MIN_AGREEMENT:
            follows.append(gap["follows"])
    return tuple(dict.fromkeys(follows))


def molecular_subtypes(run: Run, features: Path, verdict: str) -> tuple[MolecularSubtypes, Tables]:
    """The finding, and the groups' survival curves. Survival made no group, so its tests need no shuffles."""
    labels = run.labels_of(MOLECULAR)
    whole = of_method(run.apparent, MOLECULAR).set_index("row")["subtype"]
    if all(method.name != MOLECULAR for method in run.study.plan.methods):
        hint = _overlooked_subtypes(run, features) if verdict == "not_shown" else MolecularSubtypes()
        return hint, {}
    if set(run.study.profiles.layers) <= set(run.study.binary_layers):
        return MolecularSubtypes(reason=ONLY_BINARY), {}
    if labels.empty or whole.empty:
        return MolecularSubtypes(reason=f"No patient was held out from a fit of {MOLECULAR}."), {}
    gaps, k = run.extra["molecular_gaps"], int(labels["k"].iloc[0])
    proved, artefacts = gaps[~gaps["artefact"]], gaps.loc[gaps["artefact"], "follows"].unique()
    finding = MolecularSubtypes(structure="continuum", reason=None, k=k, artefacts=artefacts)
    if k == 1:
        return finding, {}
    subtypes, outcome = labels["subtype"].to_numpy(), run.study.outcome.take(labels["row"].to_numpy())
    recovery = adjusted_rand_index(whole[labels["row"]], subtypes)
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
    cohort = read_features(features, Components.name, study.whole_cohort)
    rows = study.whole_cohort.fitting_rows(cohort.flagged)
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
