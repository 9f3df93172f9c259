"""The first screen: the findings in plain words, beside the held-out survival curves."""

from prognotype.reporting.curves import survival_figure
from prognotype.reporting.exports import Exports
from prognotype.reporting.results import Results, Row

TITLE = "Findings"
ORDER = 0


def build(results: Results, exports: Exports) -> Row:
    plan, curves = results.plan, results.tables["survival_curves"]
    figure = None
    if len(curves):
        held_out = results.findings.label_role == "held_out"
        title = f"{'Held-out patients' if held_out else 'Apparent (in sample)'}, {plan.primary}"
        figure = exports.figure(
            "survival_curves", survival_figure({title: curves}, plan.endpoint, results.noun)
        )
    methods = results.by_method("c_index")
    return {
        "figure": figure,
        "groups": curves["subtype"].nunique(),
        "primary": methods[plan.primary],
        "methods": methods,
        "ahead": [row for row in methods.values() if round(row["difference"] or 0, 3) > 0],
        "apparent": results.by_method("apparent")[plan.primary],
        "associations": [row for row in results.rows("confounding") if row["strong"]],
        "replicates": results.rows("replicates"),
    }
