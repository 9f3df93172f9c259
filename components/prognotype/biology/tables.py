"""The tables of the robustness artifact. Each has all its columns even when its part was skipped."""

import pandas as pd

from prognotype.artifacts.folder import Tables
from prognotype.artifacts.schemas import Schema, conform


def _typed(kind: str, *columns: str) -> Schema:
    return dict.fromkeys(columns, kind)


_FEATURE = _typed("object", "layer", "feature", "symbol")
_MEDIAN_SPLIT = _typed("float64", "hazard_ratio", "logrank_p", "logrank_q")

TABLES: dict[str, Schema] = {
    "robust_counts": _typed("object", "method", "layer") | _typed("int64", "runs", "threshold", "features"),
    "robust_features": {"method": "object"}
    | _FEATURE
    | _typed("int64", "runs_selected", "runs")
    | _typed("bool", "robust", "novel")
    | _typed("float64", "best_anova_p", "selection_frequency")
    | _MEDIAN_SPLIT,
    "robust_overlap": _typed("object", "layer", "method", "other_method") | {"shared": "int64"},
    "stable_counts": {"layer": "object"} | _typed("int64", "shuffle", "folds", "features"),
    "differential": _FEATURE
    | {"subtype": "int64"}
    | _typed("float64", "effect", "p", "q")
    | {"differential": "bool"},
    "differential_counts": _typed("object", "layer", "test", "unit")
    | {"least_effect": "float64"}
    | _typed("int64", "subtype", "patients", "others", "features", "up", "down"),
    "biomarkers": {"rank": "int64"}
    | _FEATURE
    | {"direction": "object", "subtype": "int64", "effect": "float64", "unit": "object"}
    | _typed("float64", "p", "q", "selection_frequency", "shuffled_frequency")
    | _typed("bool", "differential", "robust", "novel")
    | {"module": "object", "gene_significance": "float64"}
    | _typed("bool", "hub", "differential_hub")
    | _MEDIAN_SPLIT
    | {"external_cohorts": "int64", "replicated": "boolean", "replicated_in": "object", "shortlist": "bool"},
    "replication": _FEATURE
    | {"cohort": "object"}
    | _typed("int64", "patients", "events")
    | _MEDIAN_SPLIT
    | _typed("bool", "candidate", "same_direction", "nominal", "replicated"),
    "modules": _FEATURE
    | {"module": "object"}
    | _typed("float64", "membership", "gene_significance")
    | _typed("bool", "hub", "differential")
    | {"leaf": "int64"},
    "module_significance": {"module": "object"}
    | _typed("int64", "genes", "hubs", "differential_hubs")
    | _typed("float64", "gene_significance", "standard_error"),
    "module_correlations": {"module": "object", "subtype": "int64"} | _typed("float64", "correlation", "p"),
    "eigengenes": _typed("object", "patient", "module") | {"eigengene": "float64"},
    "soft_power": {"power": "int64"}
    | _typed("float64", "r_squared", "mean_connectivity")
    | _typed("bool", "scale_free", "chosen"),
    "dendrogram": _typed("float64", "height", "left", "left_height", "right", "right_height"),
    "enrichment": _typed("object", "layer", "list", "collection", "gene_set")
    | _typed("int64", "overlap", "list_size", "set_size", "background")
    | _typed("float64", "fold_enrichment", "p", "q", "ease", "ease_q")
    | {"genes": "object"},
    "gene_mapping": _typed("object", "layer", "collection")
    | _typed("int64", "features", "mapped", "annotated")
    | _typed("float64", "mapped_share", "annotated_share")
    | {"tested": "bool"},
    "heatmap": _FEATURE | {"patient": "object", "subtype": "int64", "z_score": "float64"},
    "feature_curves": _FEATURE
    | {"level": "object", "day": "float64"}
    | _typed("int64", "at_risk", "events", "censored")
    | _typed("float64", "survival", "lower", "upper"),
    "biology_skipped": _typed("object", "part", "reason"),
}


def skipped(part: str, reason: str) -> Tables:
    """What a part returns when it cannot run. ``reason`` ends a sentence that starts "Skipped, because"."""
    return {"biology_skipped": pd.DataFrame({"part": [part], "reason": [reason]})}


def stack(*parts: Tables) -> Tables:
    """Every table of ``TABLES``, with the rows that the parts have for it."""
    return {name: conform(TABLES[name], (part[name] for part in parts if name in part)) for name in TABLES}
