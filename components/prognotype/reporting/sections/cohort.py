"""Who was analysed, who is in each subtype, and what the subtypes are confounded with."""

import pandas as pd

from prognotype.artifacts.findings import ALPHA
from prognotype.reporting.drawing import colour
from prognotype.reporting.exports import Exports
from prognotype.reporting.results import Results, Row, records
from prognotype.reporting.wording import ABSENT

TITLE = "Patients"
ORDER = 20
LEVELS_SHOWN = 6


def build(results: Results, exports: Exports) -> Row:
    outcome, labels = results.cohort.outcome, results.tables["patient_subtypes"]
    groups = [{"subtype": None, "patients": len(outcome), "events": int(outcome.event.sum())}]
    groups += records(
        labels.groupby("subtype", as_index=False).agg(patients=("event", "size"), events=("event", "sum"))
    )
    tests = {row["variable"]: row for row in results.rows("confounding")}
    variables = [
        {"name": name, "test": tests.get(name), "lines": _lines(table, groups)}
        for name, table in results.tables["characteristics"].groupby("variable", sort=False)
    ]
    return _against_saved_model(results, set(labels["subtype"])) | {
        "flow": records(results.cohort.table("flow")),
        "layers": records(results.cohort.table("layers")),
        "groups": groups,
        "cohorts": _by_cohort(results),
        "external": _external_tables(results),
        "colour": colour,
        "variables": variables,
        "weaker": [name for name, test in tests.items() if (test["q"] or 1) < ALPHA and not test["strong"]],
        "unlabelled": len(outcome) - len(labels),
        "flagged": int(labels["flagged"].sum()),
    }


def _against_saved_model(results: Results, called: set[int]) -> Row:
    """Why the table's groups are not the saved model's: the folds chose another k, or left a group empty."""
    primary = results.plan.primary
    runs = [run for run in results.rows("apparent_runs") if run["method"] == primary and run["seed"] is None]
    k = runs[0]["k"] if runs and called else None
    if not k or k == len(called):
        return {"saved_k": None, "empty": []}
    if results.by_method("stability")[primary]["k"] == str(k):
        return {"saved_k": None, "empty": [str(subtype) for subtype in range(k) if subtype not in called]}
    return {"saved_k": k, "empty": []}


def _by_cohort(results: Results) -> Row | None:
    """The study's patients and events in each subtype, above those of each external cohort."""
    curves = results.tables.get("external_curves")
    if curves is None:
        return None
    curves = curves[(curves["source"] == "external") & (curves["method"] == results.plan.primary)]
    if curves.empty:
        return None
    cohorts = [
        (results.plan.study_name, results.tables["survival_curves"]),
        *curves.groupby("cohort", sort=False),
    ]
    subtypes = sorted({subtype for _, own in cohorts for subtype in own["subtype"].unique()})

    def size(rows: pd.DataFrame) -> str:
        return f"{(rows['events'] + rows['censored']).sum():,} ({rows['events'].sum():,})"

    lines = [[name, size(own), *(size(own[own["subtype"] == n]) for n in subtypes)] for name, own in cohorts]
    return {"subtypes": subtypes, "lines": lines}


def _external_tables(results: Results) -> list[Row]:
    """The clinical table of each external cohort that has any clinical column."""
    if "external_characteristics" not in results.tables:
        return []
    called = results.tables["external_subtypes"].query("source == 'external' and tissue == 'tumour'")
    tables = []
    for cohort, own in results.tables["external_characteristics"].groupby("cohort", sort=False):
        sizes = called[(called["cohort"] == cohort) & (called["method"] == results.plan.primary)]
        groups = records(sizes.rename(columns={"samples": "patients"}).sort_values("subtype"))
        groups.insert(0, {"subtype": None, "patients": int(sizes["samples"].sum())})
        variables = [(name, _lines(table, groups)) for name, table in own.groupby("variable", sort=False)]
        tables.append({"name": cohort, "groups": groups, "variables": variables})
    return tables


def _lines(table: pd.DataFrame, groups: list[Row]) -> list[tuple[str, list[str]]]:
    """One variable's lines of the clinical table: a name, and a cell for the cohort and each subtype."""
    sizes = [group["patients"] for group in groups]
    # The cohort's own rows come first in the table, as they do in ``groups``.
    table = table.assign(column=table["subtype"].fillna(-1))

    def shares(counts: pd.Series) -> list[str]:
        return [f"{count:,} ({count / size:.0%})" for count, size in zip(counts, sizes, strict=True)]

    if table["level"].isna().all():
        lines = [("median (quartiles)", [_quartiles(row) for row in records(table)])]
    else:
        counts = table.pivot_table("patients", "level", "column", aggfunc="sum", sort=False)
        counts = counts[counts[-1] > 0]
        shown = counts[-1].nlargest(LEVELS_SHOWN).index if len(counts) > LEVELS_SHOWN + 1 else counts.index
        lines = [(level, shares(counts.loc[level])) for level in shown]
        if len(rest := counts.drop(shown)):
            lines.append((f"{len(rest)} other values", shares(rest.sum())))
    missing = sizes - table.groupby("column")["patients"].sum()
    return [*lines, ("missing", shares(missing))] if missing.any() else lines


def _quartiles(row: Row) -> str:
    if row["median"] is None:
        return ABSENT
    median, lower, upper = (f"{row[key]:.5g}" for key in ("median", "lower_quartile", "upper_quartile"))
    return f"{median} ({lower} to {upper})"
