"""The ranked biomarkers of the primary method's subtypes, with the evidence for each."""

import pandas as pd
from matplotlib.figure import Figure

from prognotype.core.kinds import KINDS
from prognotype.reporting.biology import labelled, skipped
from prognotype.reporting.curves import halves_figure
from prognotype.reporting.exports import Exports
from prognotype.reporting.heatmap import heatmap_figure
from prognotype.reporting.results import Results, Row, records
from prognotype.reporting.volcanoes import volcano_figure
from prognotype.reporting.wording import number, shortened

TITLE = "Biomarkers"
ORDER = 80
SHOWN_IN_ALL = 40
MOST_VOLCANOES = 12


def build(results: Results, exports: Exports) -> Row:
    if reason := skipped(results, "biomarkers"):
        return {"reason": reason}
    tables = results.tables
    biomarkers, counts = labelled(tables["biomarkers"]), tables["differential_counts"]
    shortlist = biomarkers[biomarkers["shortlist"]]
    each = max(3, SHOWN_IN_ALL // max(shortlist["layer"].nunique(), 1))
    figures: Row = {"heatmap": None, "curves": None}
    if len(tables["heatmap"]):
        drawn = heatmap_figure(labelled(tables["heatmap"]), _clinical(results), results.noun)
        figures["heatmap"] = exports.figure("heatmap", drawn)
    if len(tables["feature_curves"]):
        figures["curves"] = exports.figure("feature_curves", _curves(results, shortlist))
    volcanoes = volcano_figure(tables["differential"], counts.head(MOST_VOLCANOES), results.noun)
    return figures | {
        "reason": None,
        "volcano": exports.figure("differential", volcanoes),
        "most_volcanoes": MOST_VOLCANOES,
        "total": len(biomarkers),
        "layers": {
            layer: records(own.head(min(each, 10))) for layer, own in shortlist.groupby("layer", sort=False)
        },
        "counts": records(counts),
        "subtypes": counts["subtype"].unique().tolist(),
        "has": {
            name: biomarkers[name].notna().any() for name in ("module", "shuffled_frequency", "replicated")
        }
        | {"copy_number": any(KINDS[kind].in_segments for kind in results.cohort.table("layers")["kind"])},
        "replication": _replication(results, biomarkers),
    }


def _clinical(results: Results) -> pd.DataFrame:
    cohort = results.cohort
    event = pd.Series(pd.Categorical.from_codes(cohort.outcome.event * 1, ["no", "yes"], ordered=True))
    others = cohort.descriptors.drop(columns=cohort.covariates.columns, errors="ignore")
    return pd.concat([event.rename("Event"), cohort.covariates, others], axis=1).set_axis(cohort.patients)


def _replication(results: Results, biomarkers: pd.DataFrame) -> Row:
    tests = results.tables["replication"]
    candidates = tests["candidate"]
    cohorts = tests.assign(agreeing=candidates & tests["same_direction"]).groupby("cohort", sort=False)
    totals = cohorts[["candidate", "agreeing", "nominal", "replicated"]].sum().assign(measured=cohorts.size())
    replicated = biomarkers[biomarkers["replicated"].fillna(False)]
    return {
        "reason": skipped(results, "replication"),
        "cohorts": records(totals.reset_index()),
        "names": replicated["label"].tolist(),
    }


def _curves(results: Results, shortlist: pd.DataFrame) -> Figure:
    about = shortlist.set_index(["layer", "feature"])
    panels = []
    for (layer, feature), halves in results.tables["feature_curves"].groupby(
        ["layer", "feature"], sort=False
    ):
        label, ratio = about.loc[(layer, feature), ["label", "hazard_ratio"]]
        panels.append((f"{shortened(label, 18)} ({shortened(layer, 12)}), HR {number(ratio)}", halves))
    return halves_figure(panels, results.plan.endpoint)
