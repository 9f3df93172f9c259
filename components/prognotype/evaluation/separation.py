"""Distinct subtypes, or cuts through a continuum?

Any cut makes the patients who were cut look apart, so only held-out patients can answer. Each fold's
training patients give the axis that best tells the lowest-risk subtype from the highest. Held-out patients
are placed on it, and their places are searched for a valley.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import cohen_kappa_score
from sklearn.mixture import GaussianMixture

from prognotype.artifacts.embeddings import EXTRA
from prognotype.artifacts.features import read_features
from prognotype.artifacts.findings import ALPHA, MOLECULAR, Separation
from prognotype.core.arrays import Floats, Integers
from prognotype.evaluation.calls import first_repeat, of_method
from prognotype.evaluation.run import Run
from prognotype.statistics.valley import find_valley
from prognotype.transforms.components import Components

# A batch can open a valley on the axis without being the subtypes. Cohen's kappa must reach this.
MIN_AGREEMENT = 0.6
COMPONENTS = 10
PATIENTS_PER_COMPONENT = 10
RIDGE = 0.01
ONLY_BINARY = "Every layer is of 0 and 1, in which any common feature leaves a gap."


def project(training: Floats, subtypes: Integers, held_out: Floats) -> Floats | None:
    """Held-out patients' places on the discriminant axis, in training SDs from the training mean.

    ``training`` and ``held_out`` are (patients, components). The mean, unlike a subtype's centre, is the same
    point wherever a fold made its cut, so that pooling folds opens no false valley. A gap counts as the mean.
    None if the subtypes give no axis.
    """
    centre = np.nansum(training, axis=0) / np.maximum(np.sum(~np.isnan(training), axis=0), 1)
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
    axes = PCA(count, svd_solver="full").fit(centred).components_
    scores = centred @ axes.T
    scores /= scores.std()
    _, groups, sizes = np.unique(subtypes, return_inverse=True, return_counts=True)
    means = pd.DataFrame(scores).groupby(groups).mean().to_numpy()
    residuals = scores - means[groups]
    mixture = GaussianMixture(
        len(sizes),
        covariance_type="tied",
        reg_covar=RIDGE,
        tol=1e-4,
        weights_init=sizes / sizes.sum(),
        means_init=means,
        precisions_init=np.linalg.inv(residuals.T @ residuals / len(scores) + RIDGE * np.eye(count)),
    )
    with warnings.catch_warnings():
        # It converges slowly where there are no clusters, and any axis from training patients is valid.
        warnings.simplefilter("ignore", ConvergenceWarning)
        mixture.fit(scores)
    return np.asarray((mixture.means_[-1] - mixture.means_[0]) @ mixture.precisions_ @ axes)


def judge_separation(places: Floats, labels: Integers) -> Separation:
    """``distinct`` needs a valley, and a boundary between the subtypes that lies in it."""
    boundaries = np.unique(labels)[:-1]
    if not boundaries.size:
        return Separation(structure="not_tested", reason="No two subtypes have held-out patients.")
    valley = find_valley(places)
    agreement, below = max((cohen_kappa_score(places > valley.position, labels > n), n) for n in boundaries)
    distinct = valley.p < ALPHA and agreement >= MIN_AGREEMENT
    return Separation(
        structure="distinct" if distinct else "continuum",
        p=valley.p,
        valley=valley.position,
        agreement=agreement,
        below_valley=int(below),
    )


def separation(run: Run, features: Path, method: str) -> tuple[Separation, pd.DataFrame]:
    """The finding, and each held-out patient's place on the axis. ``features`` is preprocess's artifact."""
    labels, places = run.labels_of(method), np.full(len(run.study.patients), np.nan)
    splits = {split.fold: split for split in run.study.splits if split.repeat == 0}
    for fold, calls in first_repeat(of_method(run.training, method)).groupby("fold"):
        everyone, held_out = read_features(features, Components.name, splits[fold]), splits[fold].held_out
        rows = splits[fold].fitting_rows(everyone.flagged)
        # Any common mutation leaves a valley, so layers of 0 and 1 have no part in the axis.
        layers = [x for name, x in everyone.features.layers.items() if name not in run.study.binary_layers]
        components = np.hstack(layers or [np.zeros((len(places), 1))])
        subtypes = calls.set_index("row").loc[rows, "subtype"].to_numpy()
        if (placed := project(components[rows], subtypes, components[held_out])) is not None:
            places[held_out] = placed
    table = labels[["patient", "fold", "subtype"]].assign(place=places[labels["row"]])
    table = table.dropna(subset="place")
    if method == MOLECULAR:
        return Separation(structure="not_tested", reason=f"{MOLECULAR} tests its own gaps."), table[:0]
    if table.empty:
        is_binary = set(run.study.profiles.layers) <= set(run.study.binary_layers)
        reason = ONLY_BINARY if is_binary else "No fold gave held-out subtypes."
        return Separation(structure="not_tested", reason=reason), table
    finding = judge_separation(table["place"].to_numpy(), table["subtype"].to_numpy())
    if finding.structure == "distinct" and (run.subtypes / EXTRA / "molecular_places.parquet").exists():
        above = pd.Series(places).dropna() > finding.valley
        gaps, sides = (run.table(f"{EXTRA}/molecular_{name}") for name in ("gaps", "places"))
        finding = finding.model_copy(update={"follows": artefacts_in_valley(above, gaps, sides)})
    return finding, table


def artefacts_in_valley(above: "pd.Series[bool]", gaps: pd.DataFrame, sides: pd.DataFrame) -> tuple[str, ...]:
    """The technical variables of any gap that was set aside, if it parts the patients as the valley does.

    ``above`` is by row of the cohort. The tables are those of ``gap_tables``.
    """
    follows = []
    for gap in gaps[gaps["artefact"]].to_dict("records"):
        side = sides[sides["gap"] == gap["gap"]].set_index("row")["side"]
        ours, theirs = above.align(side, join="inner")
        if ours.nunique() > 1 and max(cohen_kappa_score(ours, s) for s in (theirs, ~theirs)) >= MIN_AGREEMENT:
            follows.append(gap["follows"])
    return tuple(dict.fromkeys(follows))
