"""The run's groups and risk beside the labels that the study lists under ``clinical.compare``."""

from dataclasses import astuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from prognotype.artifacts.findings import MOLECULAR
from prognotype.artifacts.folder import Tables
from prognotype.core.cohort import SMALLEST_COHORT
from prognotype.evaluation.added_value import risk_beyond
from prognotype.evaluation.discrimination import Estimate, c_interval
from prognotype.evaluation.hazards import adjusters
from prognotype.evaluation.run import Run
from prognotype.methods.linear_cox import ClinicalSettings
from prognotype.statistics.ridge import ridge_cox

LABELS = ["label", "patients", "c_index", "lower", "upper", "risk_adds_p"]
AGREEMENT = ["label", "method", "patients", "adjusted_rand_index", "groups_add_p"]
COUNTS = ["label", "method", "level", "subtype", "patients"]


def published_tables(run: Run) -> Tables:
    """Each label's own C, its agreement with the run's groups, and whether those and the risk add to it.

    Only the patients who have the label count. The tests adjust for it and for the covariates.
    """
    study, labels, agreement, counts = run.study, [], [], []
    groups = {MOLECULAR: run.labels_of(MOLECULAR), study.plan.primary: run.labels}
    for name in study.plan.compared:
        published = study.descriptors[name]
        known = study.covariates.join(published, rsuffix=" (compared)")
        c_index = astuple(_label_c(run, published))
        labels.append((name, published.count(), *c_index, risk_beyond(run, known).p))
        for method, calls in groups.items():
            pairs = calls.assign(level=published.to_numpy()[calls["row"]]).dropna(subset="level")
            if pairs["subtype"].nunique() > 1:
                rand_index = adjusted_rand_score(pairs["level"].astype(str), pairs["subtype"])
                agreement.append((name, method, len(pairs), rand_index, _groups_p(run, method, calls, known)))
                cells = pairs.groupby(["level", "subtype"]).size()
                counts += [(name, method, str(level), subtype, n) for (level, subtype), n in cells.items()]
    tables = {
        "published_labels": pd.DataFrame(labels, columns=LABELS).astype({"risk_adds_p": float}),
        "published_agreement": pd.DataFrame(agreement, columns=AGREEMENT),
        "published_counts": pd.DataFrame(counts, columns=COUNTS),
    }
    return tables if labels else {}


def _label_c(run: Run, published: pd.Series) -> Estimate:
    """The held-out C of a Cox model of the label's levels, on the run's folds."""
    levels, has_label = pd.get_dummies(published).to_numpy(dtype=float), published.notna().to_numpy()
    outcome, folds = run.study.outcome, []
    for split in run.study.splits[1:]:
        training, rows = (part[has_label[part]] for part in (split.training, split.held_out))
        if outcome.event[training].any():
            weights = ridge_cox(levels[training], outcome.take(training), ClinicalSettings().penalty)
            calls = {"repeat": split.repeat, "fold": split.fold, "row": rows, "risk": levels[rows] @ weights}
            folds.append(pd.DataFrame(calls))
    return c_interval(pd.concat(folds, ignore_index=True), outcome) if folds else Estimate()


def _groups_p(run: Run, method: str, labels: pd.DataFrame, known: pd.DataFrame) -> float:
    """The p that a method's held-out groups say nothing of survival beyond ``known``."""
    calls, events = run.primary_calls, run.study.outcome.event[known.notna().all(axis=1)].sum()
    if not run.study.plan.repeats or events < SMALLEST_COHORT.events:
        return np.nan
    if method != MOLECULAR:
        return calls.test(calls.position, adjusters(known)).p
    # Survival made none of these groups, so the textbook test of any difference holds.
    known = known.where(pd.Series(known.index.isin(labels["row"])), axis=0)
    model, rows = calls.null_model(adjusters(known))
    return model.p(pd.get_dummies(labels.set_index("row")["subtype"].loc[np.flatnonzero(rows)]).to_numpy())
