"""The tables that methods write for themselves, and what validation adds to those of methylation-svm."""

from pathlib import Path

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.embeddings import EXTRA
from prognotype.evaluation.calls import first_repeat, of_method, with_rows
from prognotype.evaluation.survival_classifier import judge_classes
from prognotype.methods.papers.methylation_svm import MethylationSvm, SvmSettings
from prognotype.statistics.enrichment import Collection
from prognotype.statistics.survival_classes import survival_classes

Tables = dict[str, pd.DataFrame]


def method_tables(study: CohortArtifact, subtypes: Path, held_out: pd.DataFrame) -> Tables:
    tables = {path.stem: pd.read_parquet(path) for path in sorted((subtypes / EXTRA).glob("*.parquet"))}
    if "site_funnel" not in tables:
        return tables
    calls = first_repeat(of_method(held_out, MethylationSvm.name))
    return tables | _class_tables(study, tables.get("published_test"), calls) | _site_tables(study, tables)


def _class_tables(study: CohortArtifact, published: pd.DataFrame | None, held_out: pd.DataFrame) -> Tables:
    settings = SvmSettings.model_validate(study.plan.method(MethylationSvm.name).settings)
    evaluations = {}
    for shuffle, test in () if published is None else with_rows(published, study.patients).groupby("shuffle"):
        outcome = study.shuffled_outcome(shuffle, across_cohort=True).take(test["row"].to_numpy())
        evaluations["published_shuffled" if shuffle else "published"] = (test, outcome)
    if len(held_out):
        outcome = study.outcome.take(held_out["row"].to_numpy())
        actual = survival_classes(outcome, settings.high_days, settings.low_days)
        evaluations["held_out"] = (held_out.assign(actual=actual, predicted=held_out["subtype"]), outcome)
    return judge_classes(evaluations)


def _site_tables(study: CohortArtifact, tables: Tables) -> Tables:
    """Every site that any fit chose, those of the whole cohort first, and the gene sets that those are in."""
    funnel, chosen = (tables[name].query("shuffle == 0") for name in ("site_funnel", "chosen_sites"))
    genes = study.feature_genes(funnel["layer"].iloc[0] if len(funnel) else "")
    in_fold = chosen["fold"].notna()
    final = chosen.loc[~in_fold, ["site", "step", "difference", "q", "cox_p"]].astype({"step": "Int64"})
    sites = final.merge(chosen[["site"]].drop_duplicates(), on="site", how="outer")
    names = genes[genes["feature"].isin(sites["site"])].groupby("feature")["gene"].agg(", ".join)
    sites = sites.assign(
        genes=sites["site"].map(names).astype(object),
        folds_chosen=sites["site"].map(chosen.loc[in_fold, "site"].value_counts()).fillna(0).astype(int),
        folds=funnel["fold"].count(),
    )
    found = {
        "site_frequency": sites.sort_values(["step", "folds_chosen", "site"], ascending=[True, False, True])
    }
    if len(genes) and study.gene_sets:
        listed = genes.loc[genes["feature"].isin(final["site"]), "gene"]
        parts = [
            Collection.of(sets, genes["gene"]).enrich(listed).assign(collection=name)
            for name, sets in study.gene_sets.items()
        ]
        table = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
        found["site_enrichment"] = table.sort_values("p", kind="stable")
    return found
