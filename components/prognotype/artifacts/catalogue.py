"""The tables that a result folder can hold, by topic. docs/outputs.md says what a row of each is.

A result lacks those that its run had no use for, and those that its release did not know. A method's own
tables are not listed here.
"""

CATALOGUE = {
    "cohort": "flow removed duplicates outcomes clinical folds layers understood inputs",
    "fits": "predictions fits history codes layer_risks site_risks k_scan portable_coefficients",
    "training": "failed_fits replicates training_curves",
    "labels": "patient_subtypes survival_curves characteristics confounding separation stability embedding",
    "subtypes": "molecular_curves molecular_markers molecular_pathways method_agreement",
    "held out": "c_index fold_c_index layer_c_index site_c_index permutations hazard_ratios",
    "survival": "survival_summary survival_rates univariable",
    "published": "published_labels published_agreement published_counts",
    "horizons": "horizons horizon_accuracy roc_curves calibration decisions",
    "apparent": "apparent apparent_runs apparent_units apparent_curves scores_by_k",
    "other cohorts": "external external_pooled external_curves external_calls external_subtypes "
    "external_shared external_characteristics external_confounding",
    "in depth": "external_hazard_ratios external_added_value external_horizons external_calibration "
    "external_decisions",
    "panels": "panels panel subtype_panel panel_sizes panel_features",
    "recurrence": "robust_counts robust_features robust_overlap stable_counts",
    "biomarkers": "differential differential_counts biomarkers replication heatmap feature_curves",
    "mutations": "mutations oncoprint",
    "modules": "modules module_significance module_correlations eigengenes soft_power dendrogram",
    "pathways": "enrichment gene_mapping pathway_scores pathway_tests pathway_heatmap biology_skipped",
}
KNOWN_TABLES = frozenset(" ".join(CATALOGUE.values()).split())
# These have rows for every fit, which is too many for a spreadsheet.
PARQUET_ONLY = frozenset(
    {
        "predictions",
        "fits",
        "history",
        "codes",
        "layer_risks",
        "site_risks",
        "panel_calls",
        "consensus_matrix",
    }
)
