"""Describes what the subtypes mean: recurring features, biomarkers, modules and pathways.

Each part is a function of ``biology`` that returns its tables, or why it was skipped.
"""

from functools import cached_property
from pathlib import Path

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import ArtifactWriter, Tables
from prognotype.biology import biomarkers
from prognotype.biology.by_cohort import cohort_directions
from prognotype.biology.differential import compare, mutation_tables
from prognotype.biology.measured import SMALLEST_COMPARED_GROUP, Measured
from prognotype.biology.modules import module_tables
from prognotype.biology.pathways import pathway_scores, pathway_tables
from prognotype.biology.recurrence import by_row, fitted_labels, recurrence_tables
from prognotype.biology.tables import skipped, stack
from prognotype.core.arrays import Integers
from prognotype.evaluation.run import Run
from prognotype.extras import planned_extras
from prognotype.statistics.features import LEFT_OUT


class _Calls(Run):
    """A run whose calls go without their confidence, which is slow to estimate."""

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self.table("predictions")


def robustness(cohort: Path, subtypes: Path, out: Path) -> None:
    """Recurring features for each method, and the rest for the primary. A skipped part's tables are empty."""
    writer, study = ArtifactWriter(out, "robustness", [cohort, subtypes]), CohortArtifact(cohort)
    run, primary, patients = _Calls(study, subtypes), study.plan.primary, len(study.patients)
    layers = [Measured.of(name, layer, study.genes(name)) for name, layer in study.layers.items()]
    labels = fitted_labels(run.table("predictions"), run.table("shuffled_training"), patients)
    tables, selections = recurrence_tables(study, layers, labels)
    for extras in planned_extras(study.plan).values():
        tables |= extras.biology(run, layers)
    if primary in labels:
        shown = by_row(run.labels, patients)
        tables = _describe_subtypes(study, layers, labels[primary].consensus, shown, selections, tables)
        tables |= pathway_scores(study, layers, shown)
        tables |= cohort_directions(study, layers, tables["biomarkers"], labels[primary].consensus)
    else:
        tables = stack(tables, skipped("biomarkers", f"no fit of {primary} to the whole cohort succeeded"))
    writer.tables(tables)
    writer.finish()


def _describe_subtypes(
    study: CohortArtifact,
    layers: list[Measured],
    fitted: Integers,
    shown: Integers,
    selections: list[pd.DataFrame],
    tables: Tables,
) -> Tables:
    """The tests compare the ``fitted`` groups of the saved model. Figures have the report's, ``shown``."""
    # An oncoprint's counts and its odds ratios must be of the same patients, so mutations take the report's
    # labels. If the saved model has other groups, its biomarkers keep those.
    for_binary = shown if set(shown) - {LEFT_OUT} == set(fitted) - {LEFT_OUT} else fitted
    contrasts = [(one, one.contrasts(for_binary if one.is_binary else fitted)) for one in layers]
    tests = [compare(one, pair, study.plan.biology) for one, pairs in contrasts for pair in pairs]
    if not tests:
        reason = f"did not find two groups of at least {SMALLEST_COMPARED_GROUP} patients"
        return stack(tables, skipped("biomarkers", f"{study.plan.primary} {reason}"))
    mutations = [mutation_tables(one, shown, study.patients) for one in layers if one.is_binary]
    tables = stack(tables, *tests, *mutations)
    tables = stack(tables, module_tables(study, layers, fitted, tables))

    each = zip(layers, selections, strict=True)
    ranked = [biomarkers.rank_biomarkers(tables, one, chosen, study.outcome) for one, chosen in each]
    markers = pd.concat([table for table in ranked if len(table)] or ranked[:1], ignore_index=True)
    tables = stack(tables, biomarkers.replicate(markers, study.external))
    tables = stack(tables, {"biomarkers": biomarkers.with_replication(markers, tables["replication"])})
    heatmaps = (biomarkers.heatmap(*pair, shown, study) for pair in zip(layers, ranked, strict=True))
    curves = biomarkers.feature_curves(layers, markers, study.outcome)
    return stack(tables, *pathway_tables(tables, layers, study.gene_sets), *heatmaps, *curves)
