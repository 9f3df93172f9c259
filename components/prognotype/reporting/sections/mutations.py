"""The oncoprint of each layer of mutations, with the counts and odds ratios of its genes."""

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.core.cohort import burden_name
from prognotype.reporting.biology import labelled
from prognotype.reporting.drawing import INK, label
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import reported_groups
from prognotype.reporting.heatmap import Strip, annotations, patient_figure

TITLE = "Mutations"
ORDER = 81
STATES = {"No": "#e4e7eb", "Yes": INK, "Not measured": "#ffffff"}


def build(result: StoredResult, figures: Figures) -> Row | None:
    """One oncoprint of all such layers, and each drawn gene with the group that it marks most clearly."""
    if (cells := labelled(result.table("oncoprint"))).empty:
        return None
    tests, key = labelled(result.table("mutations")), ["layer", "feature"]
    counts = cells.groupby([*key, "subtype"])["mutated"].agg(["sum", "count"])
    genes = records(tests.drop_duplicates(key).merge(cells[key].drop_duplicates()))
    subtypes = sorted(cells["subtype"].unique())
    for gene in genes:
        by_group = counts.loc[gene["layer"], gene["feature"]].reindex(subtypes, fill_value=0).to_numpy()
        gene["shares"] = [f"{count:,.0f} of {of:,.0f} ({count / max(of, 1):.0%})" for count, of in by_group]
    differing = tests[tests["q"] < ALPHA].drop_duplicates(key)
    return {
        "figure": figures.save("oncoprint", _oncoprint(result, cells, differing)),
        "subtypes": subtypes,
        "genes": genes,
        "tested": len(tests.drop_duplicates(key)),
        "differing": differing["label"].tolist(),
    }


def _oncoprint(result: StoredResult, cells: pd.DataFrame, differing: pd.DataFrame) -> Figure:
    subtypes = cells.drop_duplicates("patient").set_index("patient")["subtype"].sort_values(kind="stable")
    clinical, strips, colours = result.table("clinical").set_index("patient"), [], list(STATES.values())
    states = dict(list(STATES.items())[:2])
    for layer, rows in cells.groupby("layer", sort=False):
        genes = rows.drop_duplicates("feature")
        values = rows.pivot(index="feature", columns="patient", values="mutated")
        values = values.reindex(index=genes["feature"], columns=subtypes.index)
        if burden_name(layer) in clinical:
            burden = clinical.loc[subtypes.index, burden_name(layer)].fillna(0).to_numpy()
            strips.append(Strip(["Burden"], None, label(layer), heights=burden))
        stars = genes["feature"].isin(differing.loc[differing["layer"] == layer, "feature"])
        notes = tuple(
            f"{share:.0%}{' *' if star else '   '}"
            for share, star in zip(values.mean(axis=1), stars, strict=True)
        )
        shades = to_rgba_array(colours)[values.fillna(2).astype(int)]
        title = "" if burden_name(layer) in clinical else label(layer)
        strips.append(Strip(genes["label"].tolist(), shades, title, notes))
        states = STATES if np.isnan(values.to_numpy()).any() else states
    bars = annotations(result).drop(columns=list(map(burden_name, cells["layer"].unique())), errors="ignore")
    return patient_figure(subtypes, reported_groups(result), bars, strips, {"Mutated": states})
