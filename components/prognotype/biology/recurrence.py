"""How often a feature is among the best separators of the subtypes: across seeds, folds and shuffles.

Seeds agree even on noise, since they see the same patients. Folds do not see quite the same patients, and
fits to shuffled outcomes show how much recurs when there is nothing to find.
"""

from dataclasses import dataclass
from itertools import product
from math import ceil
from typing import Self

import numpy as np
import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import Tables
from prognotype.biology.labels import Labels
from prognotype.biology.measured import Measured
from prognotype.biology.tables import stack
from prognotype.core.cohort import Outcome
from prognotype.methods.registry import method_types
from prognotype.statistics.features import anova_p, median_split, top_features

RUNS_IN_TEN = (6, 8, 10)


@dataclass(frozen=True)
class Selection:
    """One method's choices in one layer. ``folds`` marks the features (columns) that each fold selected."""

    features: pd.DataFrame
    folds: pd.DataFrame
    runs: int

    @classmethod
    def of(cls, measured: Measured, labels: Labels, outcome: Outcome, *, as_read: bool) -> Self:
        """Select the tenth of the features with the smallest ANOVA p, in every fit.

        ``as_read`` tests the values as they were read, as Owens et al. do.
        """
        genes, values = measured.genes, measured.values
        if as_read:
            genes, values = genes[measured.passes_filter], measured.as_read()[:, measured.passes_filter]
        runs = len(labels.seeds)
        p = anova_p(values, np.vstack([labels.seeds, labels.folds]))
        selected = top_features(p)
        folds = pd.DataFrame(selected[runs:], labels.folds.index)
        is_shuffled = folds.index.get_level_values("shuffle") > 0
        features = genes.assign(
            runs_selected=selected[:runs].sum(axis=0),
            runs=runs,
            robust=selected[:runs].all(axis=0),
            best_anova_p=p[:runs].min(axis=0),
            selection_frequency=folds[~is_shuffled].mean().to_numpy(),
            shuffled_frequency=folds[is_shuffled].mean().to_numpy(),
        )
        chosen = selected[:runs].any(axis=0)
        splits = median_split(values[:, chosen], outcome, even_ties=measured.layer.has_ties)
        return cls(features.join(splits.set_index(features.index[chosen])), folds, runs)

    def recurring(self) -> pd.DataFrame:
        """Each feature that any run selected, best first."""
        chosen = self.features[self.features["runs_selected"] > 0]
        return chosen.sort_values(["runs_selected", "best_anova_p"], ascending=[False, True], kind="stable")

    def counts(self) -> pd.DataFrame:
        """The features selected in 6, 8 and 10 runs of 10, or in those shares of another number."""
        thresholds = sorted({ceil(self.runs * tenths / 10) for tenths in RUNS_IN_TEN})
        features = [(self.features["runs_selected"] >= threshold).sum() for threshold in thresholds]
        return pd.DataFrame({"runs": self.runs, "threshold": thresholds, "features": features})

    def stable_counts(self) -> pd.DataFrame:
        """The features selected in every fold of the first repeat, per shuffle.

        Fewer folds agree more easily, so a shuffle that lost a fold to a failed fit is not counted.
        """
        first = self.folds[self.folds.index.get_level_values("repeat") == 0]
        rows = [(shuffle, len(folds), folds.all().sum()) for shuffle, folds in first.groupby("shuffle")]
        table = pd.DataFrame(rows, columns=["shuffle", "folds", "features"])
        return table[table["folds"] == table["folds"].max()]


def recurrence_tables(
    study: CohortArtifact, layers: list[Measured], labels: dict[str, Labels]
) -> tuple[Tables, list[Selection]]:
    """The recurring features of each method in ``labels``, and the primary's selection in each layer."""
    primary = study.plan.primary
    # Beside the primary method, groups made from covariates would only blur what counts as novel.
    methods = [name for name in labels if name == primary or not method_types()[name].needs_covariates]
    parts, selections = [], []
    for method, measured in product(methods, layers):
        as_read = method_types()[method].ranks_features_as_read
        selection = Selection.of(measured, labels[method], study.outcome, as_read=as_read)
        parts.append({"robust_features": selection.recurring().assign(method=method, novel=False)})
        parts.append({"robust_counts": selection.counts().assign(method=method, layer=measured.name)})
        if method == primary:
            selections.append(selection)
            parts.append({"stable_counts": selection.stable_counts().assign(layer=measured.name)})
    tables = stack(*parts)
    features = tables["robust_features"]
    features["novel"] = is_novel(features, primary, study.table("excluded_features")["feature"])
    return tables | {"robust_overlap": overlap(features, methods, [one.name for one in layers])}, selections


def is_novel(features: pd.DataFrame, primary: str, excluded: pd.Series) -> pd.Series:
    """Robust for the primary method, for no other, and on no exclusion list."""
    methods_robust = features.groupby(["layer", "feature"])["robust"].transform("sum")
    is_known = features["feature"].str.casefold().isin({name.casefold() for name in excluded})
    return (features["method"] == primary) & features["robust"] & (methods_robust == 1) & ~is_known


def overlap(features: pd.DataFrame, methods: list[str], layers: list[str]) -> pd.DataFrame:
    """The robust features that each two methods share. A method shares all its own with itself."""
    robust = features[features["robust"]].groupby(["layer", "method"])["feature"].agg(set).to_dict()
    rows = [
        (layer, one, other, len(robust.get((layer, one), set()) & robust.get((layer, other), set())))
        for layer, one, other in product(layers, methods, methods)
    ]
    return pd.DataFrame(rows, columns=["layer", "method", "other_method", "shared"])
