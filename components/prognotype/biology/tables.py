"""The tables of the robustness artifact. Each has all its columns even when its part was skipped."""

from functools import partial

import pandas as pd

from prognotype.artifacts.folder import Tables
from prognotype.artifacts.schemas import Schema, conform


def _typed(kind: str, names: str) -> Schema:
    return dict.fromkeys(names.split(), kind)


_text, _counts, _numbers, _flags = (partial(_typed, kind) for kind in ("object", "int64", "float64", "bool"))
_FEATURE = _text("layer feature symbol")
_MEDIAN_SPLIT = _numbers("hazard_ratio logrank_p logrank_q")

TABLES: dict[str, Schema] = {
    "robust_counts": _text("method layer") | _counts("runs threshold features"),
    "robust_features": (_text("method") | _FEATURE | _counts("runs_selected runs") | _flags("robust novel"))
    | (_numbers("best_anova_p selection_frequency") | _MEDIAN_SPLIT),
    "robust_overlap": _text("layer method other_method") | _counts("shared"),
    "stable_counts": _text("layer") | _counts("shuffle folds features"),
    "differential": _FEATURE | _counts("subtype") | _numbers("effect p q") | _flags("differential"),
    "differential_counts": (_text("layer test unit") | _numbers("least_effect"))
    | _counts("subtype patients others features up down"),
    "biomarkers": (_counts("rank") | _FEATURE | _text("direction") | _counts("subtype") | _numbers("effect"))
    | (_text("unit") | _numbers("odds_ratio p q selection_frequency shuffled_frequency"))
    | (_flags("differential robust novel") | _text("module") | _numbers("gene_significance"))
    | (_flags("hub differential_hub") | _MEDIAN_SPLIT | _counts("external_cohorts"))
    | {"replicated": "boolean", "replicated_in": "object", "shortlist": "bool"},
    "replication": (_FEATURE | _text("cohort") | _counts("patients events") | _MEDIAN_SPLIT)
    | _flags("candidate same_direction nominal replicated"),
    "modules": (_FEATURE | _text("module") | _numbers("membership gene_significance"))
    | (_flags("hub differential") | _counts("leaf")),
    "module_significance": (_text("module") | _counts("genes hubs differential_hubs"))
    | _numbers("gene_significance standard_error"),
    "module_correlations": _text("module") | _counts("subtype") | _numbers("correlation p"),
    "eigengenes": _text("patient module") | _numbers("eigengene"),
    "soft_power": _counts("power") | _numbers("r_squared mean_connectivity") | _flags("scale_free chosen"),
    "dendrogram": _numbers("height left left_height right right_height"),
    "enrichment": (_text("layer list collection gene_set") | _counts("overlap list_size set_size background"))
    | (_numbers("fold_enrichment p q ease ease_q") | _text("genes")),
    "gene_mapping": (_text("layer collection") | _counts("features mapped annotated"))
    | (_numbers("mapped_share annotated_share") | _flags("tested")),
    "heatmap": _FEATURE | _text("patient") | _counts("subtype") | _numbers("z_score"),
    "feature_curves": (_FEATURE | _text("level") | _numbers("day") | _counts("at_risk events censored"))
    | _numbers("survival lower upper"),
    "mutations": (_FEATURE | _counts("subtype mutated patients others_mutated others"))
    | _numbers("odds_ratio lower upper p q"),
    "oncoprint": _FEATURE | _text("patient") | _counts("subtype") | _numbers("mutated"),
    "biology_skipped": _text("part reason"),
}
TABLES |= {"molecular_markers": TABLES["differential"], "molecular_pathways": TABLES["enrichment"]}


def skipped(part: str, reason: str) -> Tables:
    """What a part returns when it cannot run. ``reason`` ends a sentence that starts "Skipped, because"."""
    return {"biology_skipped": pd.DataFrame({"part": [part], "reason": [reason]})}


def stack(*parts: Tables) -> Tables:
    """Every table of ``TABLES``, with the rows that the parts have for it."""
    return {name: conform(TABLES[name], (part[name] for part in parts if name in part)) for name in TABLES}
