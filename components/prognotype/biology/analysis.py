"""The parts of the biology, in order. Each is a function that returns its tables, or why it was skipped."""

from dataclasses import replace

import numpy as np
import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import Tables
from prognotype.biology.biomarkers import rank_biomarkers
from prognotype.biology.differential import compare
from prognotype.biology.displays import feature_curves, heatmap
from prognotype.biology.labels import SMALLEST_COMPARED_GROUP, Labels
from prognotype.biology.measured import Measured
from prognotype.biology.modules import module_tables
from prognotype.biology.mutations import mutation_tables
from prognotype.biology.pathway_scores import pathway_scores
from prognotype.biology.pathways import pathway_tables
from prognotype.biology.recurrence import Selection, recurrence_tables
from prognotype.biology.replication import replicate, with_replication
from prognotype.biology.tables import skipped, stack
from prognotype.core.arrays import Integers
from prognotype.statistics.features import LEFT_OUT


def analyse(
    study: CohortArtifact, labels: dict[str, Labels], reported: pd.DataFrame, molecular: pd.DataFrame
) -> Tables:
    """Recurring features for each method in ``labels``; biomarkers, modules and pathways for the primary.

    ``reported`` has each patient's ``row`` and one label in the report, under which the heatmap shows them.
    ``molecular`` has the same of the molecular subtypes, which get markers and pathways of their own.
    """
    primary = study.plan.primary
    layers = [Measured.of(name, layer, study.genes(name)) for name, layer in study.layers.items()]
    tables, selections = recurrence_tables(study, layers, labels)
    tables = stack(tables, _describe_molecular(study, layers, _by_row(study, molecular)))
    if primary not in labels:
        return stack(tables, skipped("biomarkers", f"no fit of {primary} to the whole cohort succeeded"))
    shown = _by_row(study, reported)
    tables = _describe_subtypes(study, layers, labels[primary], shown, selections, tables)
    return tables | pathway_scores(study, layers, shown)


def _by_row(study: CohortArtifact, calls: pd.DataFrame) -> Integers:
    subtypes = np.full(len(study.patients), LEFT_OUT)
    subtypes[calls["row"]] = calls["subtype"]
    return subtypes


def _describe_molecular(study: CohortArtifact, layers: list[Measured], subtypes: Integers) -> Tables:
    labels, settings = Labels(subtypes, pd.DataFrame(), pd.DataFrame()), study.plan.biology
    tests = [compare(one, pair, settings) for one in layers for pair in labels.contrasts(one.layer.present)]
    if not tests:
        return {}
    pathways = stack(*pathway_tables(markers := stack(*tests), layers, study.gene_sets))
    return {"molecular_markers": markers["differential"], "molecular_pathways": pathways["enrichment"]}


def _describe_subtypes(
    study: CohortArtifact,
    layers: list[Measured],
    labels: Labels,
    shown: Integers,
    selections: list[Selection],
    tables: Tables,
) -> Tables:
    settings = study.plan.biology
    # An oncoprint's counts and its odds ratios must be of the same patients, so mutations take the report's
    # labels. If the saved model has other groups, its biomarkers keep those.
    reported = replace(labels, consensus=shown)
    for_binary = reported if set(shown) - {LEFT_OUT} == set(labels.consensus) - {LEFT_OUT} else labels
    contrasts = [
        (one, (for_binary if one.is_binary else labels).contrasts(one.layer.present)) for one in layers
    ]
    tests = [compare(one, pair, settings) for one, pairs in contrasts for pair in pairs]
    if not tests:
        reason = f"did not find two groups of at least {SMALLEST_COMPARED_GROUP} patients"
        return stack(tables, skipped("biomarkers", f"{study.plan.primary} {reason}"))
    mutations = [mutation_tables(one, reported, study.patients) for one in layers if one.is_binary]
    tables = stack(tables, *tests, *mutations)
    tables = stack(tables, module_tables(layers, labels, tables["differential"], study.patients, settings))

    ranked = [rank_biomarkers(tables, *pair, study.outcome) for pair in zip(layers, selections, strict=True)]
    biomarkers = pd.concat([table for table in ranked if len(table)] or ranked[:1], ignore_index=True)
    tables = stack(tables, replicate(biomarkers, study.external))
    tables = stack(tables, {"biomarkers": with_replication(biomarkers, tables["replication"])})
    heatmaps = (heatmap(*pair, shown, study) for pair in zip(layers, ranked, strict=True))
    curves = feature_curves(layers, biomarkers, study.outcome)
    return stack(tables, *pathway_tables(tables, layers, study.gene_sets), *heatmaps, *curves)
