"""Who was analysed, who is in each subtype, and what the subtypes are confounded with."""

import pandas as pd

from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.drawing import label
from prognotype.reporting.figures import Figures
from prognotype.reporting.judgements import significant
from prognotype.reporting.privacy import SMALLEST_SHOWN_LEVEL, rare_levels
from prognotype.reporting.wording import ABSENT, counted

TITLE = "Patients"
ORDER = 20
LEVELS_SHOWN = 6


def build(result: StoredResult, figures: Figures) -> Row:
    """The patient flow, the layers and the clinical tables."""
    summary, labels = result.summary, result.table("patient_subtypes")
    groups = [{"subtype": None, "patients": summary["patients"], "events": summary["events"]}]
    by_subtype = labels.groupby("subtype", as_index=False)
    groups += records(by_subtype.agg(patients=("event", "size"), events=("event", "sum")))
    calls = result.table("predictions").query("method == @result.plan.primary and seed.isna()")
    tests = result.rows("confounding")
    return _against_saved_model(result, set(labels["subtype"])) | {
        "flow": result.rows("flow"),
        "layers": result.rows("layers"),
        "understood": result.rows("understood"),
        "groups": groups,
        "cohorts": _by_cohort(result),
        "external": _external_tables(result),
        "has_rare_levels": bool(rare_levels(result)),
        "variables": _variables(result.table("characteristics"), groups, tests),
        "weaker": [test["variable"] for test in tests if significant(test["q"]) and not test["strong"]],
        "unlabelled": summary["patients"] - len(labels),
        "folds_differ_in_k": calls.loc[calls["repeat"].isin([0]), "k"].nunique() > 1,
        "flagged": int(labels["flagged"].sum()),
    }


def _against_saved_model(result: StoredResult, called: set[int]) -> Row:
    """Why the table's groups are not the saved model's: the folds chose another k, or left a group empty."""
    primary = result.plan.primary
    runs = [run for run in result.rows("apparent_runs") if run["method"] == primary and run["seed"] is None]
    k = runs[0]["k"] if runs and called else None
    if not k or k == len(called):
        return {"saved_k": None, "empty": []}
    if result.by_method("stability")[primary]["k"] == str(k):
        return {"saved_k": None, "empty": [subtype for subtype in range(k) if subtype not in called]}
    return {"saved_k": k, "empty": []}


def _by_cohort(result: StoredResult) -> Row | None:
    """The study's patients and events in each subtype, above those of each external cohort."""
    if "external_curves" not in result.tables:
        return None
    curves = result.table("external_curves")
    curves = curves[(curves["source"] == "external") & (curves["method"] == result.plan.primary)]
    if curves.empty:
        return None
    cohorts = [(result.plan.study_name, result.table("survival_curves"))]
    cohorts += curves.groupby("cohort", sort=False)
    subtypes = sorted({subtype for _, rows in cohorts for subtype in rows["subtype"].unique()})

    def cells(curves: pd.DataFrame) -> list[str]:
        groups = [curves, *(curves[curves["subtype"] == subtype] for subtype in subtypes)]
        return [f"{(one['events'] + one['censored']).sum():,} ({one['events'].sum():,})" for one in groups]

    return {"subtypes": subtypes, "lines": [[name, *cells(rows)] for name, rows in cohorts]}


def _external_tables(result: StoredResult) -> list[Row]:
    """The clinical table of each external cohort that has any clinical column."""
    if "external_characteristics" not in result.tables:
        return []
    called = result.table("external_subtypes").query("source == 'external' and tissue == 'tumour'")
    tables = []
    for cohort, rows in result.table("external_characteristics").groupby("cohort", sort=False):
        sizes = called[(called["cohort"] == cohort) & (called["method"] == result.plan.primary)]
        groups = records(sizes.rename(columns={"samples": "patients"}).sort_values("subtype"))
        groups.insert(0, {"subtype": None, "patients": int(sizes["samples"].sum())})
        tests = [test for test in result.rows("external_confounding") if test["cohort"] == cohort]
        tables.append({"name": cohort, "groups": groups, "variables": _variables(rows, groups, tests)})
    return tables


def _variables(characteristics: pd.DataFrame, groups: list[Row], tests: list[Row]) -> list[Row]:
    by_name = {test["variable"]: test for test in tests}
    return [
        {"name": name, "test": by_name.get(name), "lines": _lines(table, groups)}
        for name, table in characteristics.groupby("variable", sort=False)
    ]


def _lines(table: pd.DataFrame, groups: list[Row]) -> list[tuple[str, list[str]]]:
    """One variable's lines of the clinical table: a name, and a cell for the cohort and each subtype."""
    sizes = [group["patients"] for group in groups]
    # The cohort's rows come first in the table, as they do in ``groups``.
    table = table.assign(column=table["subtype"].fillna(-1))

    def shares(counts: pd.Series) -> list[str]:
        return [f"{count:,} ({count / size:.0%})" for count, size in zip(counts, sizes, strict=True)]

    if table["level"].isna().all():
        lines = [("median (quartiles)", [_quartiles(row) for row in records(table)])]
    else:
        counts = table.pivot_table("patients", "level", "column", aggfunc="sum", sort=False)
        counts = counts[counts[-1] > 0]
        common = counts[-1][counts[-1] >= SMALLEST_SHOWN_LEVEL]
        shown = (common.nlargest(LEVELS_SHOWN) if len(common) > LEVELS_SHOWN + 1 else common).index
        rest = counts.drop(shown)
        others = counted(len(rest), "other value" if len(shown) else "rare value")
        # A line of a few patients would give their value away unnamed, so it joins the line above.
        if len(shown) and 0 < rest[-1].sum() < SMALLEST_SHOWN_LEVEL:
            shown, others = shown[:-1], f"{label(shown[-1])}, or {others}"
        lines = [(label(level), shares(counts.loc[level])) for level in shown]
        if len(rest):
            lines.append((others, shares(counts.drop(shown).sum())))
    missing = sizes - table.groupby("column")["patients"].sum()
    return [*lines, ("missing", shares(missing))] if missing.any() else lines


def _quartiles(row: Row) -> str:
    if row["patients"] < SMALLEST_SHOWN_LEVEL:
        return ABSENT
    median, lower, upper = (f"{row[key]:.5g}" for key in ("median", "lower_quartile", "upper_quartile"))
    return f"{median} ({lower} to {upper})"
