"""Runs the parts in order. One that cannot run is skipped with its reason, and the rest go on."""

from pathlib import Path

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import ArtifactWriter
from prognotype.artifacts.schemas import conform
from prognotype.biology.biomarkers import rank_biomarkers
from prognotype.biology.differential import compare
from prognotype.biology.displays import feature_curves, heatmap
from prognotype.biology.labels import SMALLEST_GROUP, Labels, read_labels
from prognotype.biology.measured import Measured
from prognotype.biology.modules import add_modules
from prognotype.biology.pathways import add_enrichment
from prognotype.biology.recurrence import Selection, is_novel, overlap
from prognotype.biology.replication import replicate, with_replication
from prognotype.biology.tables import TABLES, Skip, Tables
from prognotype.methods.registry import method_types


def robustness(cohort: Path, subtypes: Path, out: Path) -> None:
    """Recurring features for every method; biomarkers, modules and pathways for the primary one."""
    writer = ArtifactWriter(out, "robustness", [cohort, subtypes])
    source = CohortArtifact(cohort)
    primary = source.plan.primary
    layers = [Measured.of(name, layer, source.genes(name)) for name, layer in source.profiles.layers.items()]
    # Beside the primary method, groups made from covariates would only blur what counts as novel.
    labels = {
        method: own
        for method, own in read_labels(subtypes, source.patients).items()
        if method == primary or not method_types()[method].needs_covariates
    }
    tables = Tables()
    selections = _add_recurrence(tables, source, layers, labels)
    with tables.part("biomarkers"):
        if primary not in labels:
            raise Skip(f"no fit of {primary} to the whole cohort succeeded")
        _describe_subtypes(tables, source, layers, labels[primary], selections)
    for name in TABLES:
        writer.table(name, tables[name])
    writer.finish()


def _add_recurrence(
    tables: Tables, source: CohortArtifact, layers: list[Measured], labels: dict[str, Labels]
) -> dict[str, Selection]:
    """Return the primary method's selections, by layer."""
    plan = source.plan
    kept, recurring = {}, []
    for method, own in labels.items():
        as_published = plan.method(method).paper == "owens2021"
        for measured in layers:
            selection = Selection.of(measured, own, source.outcome, as_published=as_published)
            recurring.append(selection.recurring().assign(method=method, novel=False))
            tables.add("robust_counts", selection.counts().assign(method=method, layer=measured.name))
            if method == plan.primary:
                kept[measured.name] = selection
                tables.add("stable_counts", selection.stable_counts().assign(layer=measured.name))
    features = conform(TABLES["robust_features"], recurring)
    excluded = source.table("excluded_features")["feature"]
    tables.add("robust_features", features.assign(novel=is_novel(features, plan.primary, excluded)))
    tables.add("robust_overlap", overlap(features, list(labels), [measured.name for measured in layers]))
    return kept


def _describe_subtypes(
    tables: Tables,
    source: CohortArtifact,
    layers: list[Measured],
    labels: Labels,
    selections: dict[str, Selection],
) -> None:
    settings = source.plan.biology
    for measured in layers:
        for contrast in labels.contrasts(measured.layer.present):
            features, counts = compare(measured, contrast, settings)
            tables.add("differential", features)
            tables.add("differential_counts", counts)
    if tables["differential_counts"].empty:
        raise Skip(f"{source.plan.primary} did not find two groups of at least {SMALLEST_GROUP} patients")
    with tables.part("modules"):
        add_modules(tables, layers, labels, source.patients, settings)

    ranked = [rank_biomarkers(tables, one, selections[one.name], source.outcome) for one in layers]
    biomarkers = pd.concat([table for table in ranked if len(table)] or ranked[:1], ignore_index=True)
    with tables.part("replication"):
        tables.add("replication", replicate(biomarkers, source.external))
    tables.add("biomarkers", with_replication(biomarkers, tables["replication"]))
    with tables.part("enrichment"):
        add_enrichment(tables, layers, source.gene_sets)

    for measured, table in zip(layers, ranked, strict=True):
        tables.add("heatmap", heatmap(measured, table[table["shortlist"]], labels.consensus, source))
    for curve in feature_curves(layers, biomarkers, source.outcome):
        tables.add("feature_curves", curve)
