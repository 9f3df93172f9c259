"""Joins the cohorts' clinical variables, and chooses the covariates that they share."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from prognotype.core.cohort import BATCH, COHORT, SITE, Cohort
from prognotype.core.tumour_stages import is_ordered
from prognotype.readers.clinical.covariates import as_categories, as_stages
from prognotype.readers.problems import listing, quoted
from prognotype.readers.tabular.cells import value_key

# The medians of one positive quantity differ far less between cohorts, and years and months differ more.
UNLIKE_UNITS = 8


def join_variables(cohorts: Mapping[str, Cohort]) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The covariates and descriptors of all the patients, in the cohorts' order, and notes on the choice.

    A covariate that is not shared is only described.
    """
    tables = {name: _clinical_table(cohort) for name, cohort in cohorts.items()}
    sizes = [len(table) for table in tables.values()]
    columns = {}
    notes = []
    for variable in dict.fromkeys(column for table in tables.values() for column in table):
        given = {name: table[variable] for name, table in tables.items() if variable in table}
        conflict = _conflict(given)
        is_covariate = any(variable in cohort.profiles.covariates for cohort in cohorts.values())
        if conflict and (is_covariate or _differ_in_type(given)):
            notes.append(f"{quoted(variable)} was left out, because {conflict}.")
        else:
            columns[variable] = _stacked(given, tables)

    declared = {name: set(cohort.profiles.covariates) & set(columns) for name, cohort in cohorts.items()}
    shared, sharing = _shared_covariates(declared, dict(zip(cohorts, sizes, strict=True)))
    if any(declared.values()):
        notes.append(_covariate_note(shared, sharing, declared))
    joined = pd.DataFrame(columns, index=range(sum(sizes)))
    labels = pd.Categorical(np.repeat(list(cohorts), sizes), categories=list(cohorts))
    covariates = joined[[variable for variable in joined if variable in shared]]
    covariates = covariates.where(pd.Series(labels.isin(sharing)), axis=0)
    descriptors = joined.drop(columns=list(covariates))
    descriptors[COHORT] = labels
    if any(BATCH in cohort.descriptors for cohort in cohorts.values()):
        descriptors[BATCH] = _batches(cohorts)
    return covariates, descriptors, notes


def _clinical_table(cohort: Cohort) -> pd.DataFrame:
    """A cohort's own variables. One that it calls ``cohort`` must not pass for the study's cohorts."""
    descriptors = cohort.descriptors.drop(columns=[BATCH, SITE, *cohort.profiles.covariates], errors="ignore")
    return cohort.profiles.covariates.join(descriptors).rename(columns={COHORT: f"{COHORT} (as in its file)"})


def _differ_in_type(given: Mapping[str, pd.Series]) -> bool:
    return len({values.dtype == "category" for values in given.values()}) > 1


def _conflict(given: Mapping[str, pd.Series]) -> str | None:
    """Why the cohorts' columns of one name cannot be the same variable, if they cannot."""
    categories = [name for name, values in given.items() if values.dtype == "category"]
    numbers = [name for name in given if name not in categories]
    if _differ_in_type(given):
        return f"it is a number in {numbers[0]} and a category in {categories[0]}"
    levels = {name: {value_key(str(level)) for level in given[name].cat.categories} for name in categories}
    cohorts_using = Counter(level for its_levels in levels.values() for level in its_levels)
    for name, its_levels in levels.items():
        if len(levels) > 1 and all(cohorts_using[level] == 1 for level in its_levels):
            return f"no other cohort has any of its values in {name}, as if it were coded in another way"
    positive = {name: given[name].median() for name in numbers if given[name].min() > 0}
    if positive and max(positive.values()) > UNLIKE_UNITS * min(positive.values()):
        low = min(positive, key=positive.__getitem__)
        high = max(positive, key=positive.__getitem__)
        return (
            f"its median is {positive[low]:g} in {low} and {positive[high]:g} in {high}, as if in two units"
        )
    return None


def _stacked(given: Mapping[str, pd.Series], tables: Mapping[str, pd.DataFrame]) -> pd.Series:
    """One variable of all the patients. It is missing in the cohorts that lack it."""
    parts = []
    for name, table in tables.items():
        values = given[name] if name in given else pd.Series(np.nan, table.index)
        parts.append(values.astype(object))
    stacked = pd.concat(parts, ignore_index=True)
    columns = list(given.values())
    if columns[0].dtype != "category":
        return stacked.astype(float)
    text = stacked.fillna("").map(str)
    return as_stages(text) if all(map(is_ordered, columns)) else as_categories(text)


def _shared_covariates(
    declared: Mapping[str, set[str]], sizes: Mapping[str, int]
) -> tuple[set[str], list[str]]:
    """The covariates of the largest set of cohorts that have any in common, and those cohorts.

    That is every cohort, if they all share one. It takes two to test a model in one that it never saw.
    """
    having = [
        [name for name in declared if covariate in declared[name]]
        for covariate in sorted(set().union(*declared.values()))
    ]
    sharing = max(having, key=lambda names: (len(names), sum(sizes[name] for name in names)), default=[])
    if len(sharing) < 2:
        return set(), []
    return set.intersection(*(declared[name] for name in sharing)), sharing


def _covariate_note(shared: set[str], sharing: list[str], declared: Mapping[str, set[str]]) -> str:
    if not shared:
        return "No two cohorts have a covariate of the same name, so the covariates are only described."
    sentences = [f"The covariates that the cohorts share are {listing(sorted(shared), 12, quote=False)}."]
    lacking = [name for name in declared if name not in sharing]
    if lacking:
        sentences.append(f"Tests that need them leave out {listing(lacking, 20, quote=False)}.")
    others = set().union(*declared.values()) - shared
    if others:
        sentences.append(
            f"The other covariates ({listing(sorted(others), 12, quote=False)}) are only described."
        )
    return " ".join(sentences)


def _batches(cohorts: Mapping[str, Cohort]) -> pd.Categorical:
    """Each patient's batch, named after its cohort. Those of a cohort who have none count as one batch."""
    labels = []
    for name, cohort in cohorts.items():
        batches = cohort.descriptors.reindex(columns=[BATCH])[BATCH]
        labels += [name if pd.isna(batch) else f"{name}: {batch}" for batch in batches]
    return pd.Categorical(labels)
