"""Joins a study's files into one checked cohort."""

from dataclasses import dataclass

import pandas as pd

from prognotype.artifacts.results import Row
from prognotype.core.cohort import SMALLEST_COHORT, SMALLEST_EXTERNAL_COHORT, Cohort
from prognotype.core.study import AtlasSpec, Study
from prognotype.readers.atlas.leaks import refuse_leaks, without_cohorts
from prognotype.readers.atlas.tables import Atlas, read_atlas, with_weights
from prognotype.readers.cohort.folds import read_folds
from prognotype.readers.cohort.survey import Survey, survey_cohort
from prognotype.readers.omics.gene_level import read_feature_genes
from prognotype.readers.omics.genes import GeneTable, read_feature_list, read_gene_sets, read_gene_table
from prognotype.readers.problems import Problems
from prognotype.readers.tabular.files import Sources
from prognotype.transforms.filters import LEAST_MUTATED_SHARE, FeatureFilter


@dataclass(frozen=True)
class Reading:
    """A cohort and all that was read with it.

    ``inputs`` maps every file that was read to its SHA-256, the study file first. ``excluded_features`` are
    the entries of the exclusion lists, and the cohort's own features for the same genes. ``removed`` lists
    each patient who left the ``flow``. ``gene_sets`` holds gene keys by set, by the path of their file.
    ``feature_genes`` pairs ``feature`` with ``gene`` for each layer that has an annotation. ``statuses``
    counts the values of the event column. ``atlas`` is without the cohorts that the study leaves out.
    """

    cohort: Cohort
    flow: pd.DataFrame
    folds: pd.DataFrame | None
    inputs: dict[str, str]
    excluded_features: frozenset[str]
    notes: tuple[str, ...]
    removed: pd.DataFrame
    genes: GeneTable
    gene_sets: dict[str, dict[str, frozenset[str]]]
    feature_genes: dict[str, pd.DataFrame]
    statuses: list[Row]
    atlas: Atlas | None = None


def read_cohort(study: Study) -> Reading:
    """Read the study's own cohort. The error lists every problem that was found."""
    return _reading(survey_study(study))


def read_external(study: Study, name: str, genes: GeneTable, atlas: Atlas | None = None) -> Reading:
    """Read one of the study's external cohorts, with the study's gene table."""
    return _reading(survey_external(study, name, genes, atlas))


def read_new_cohort(study: Study) -> Reading:
    """Read a study's cohort as an external one is read: it may be small, and needs no folds."""
    sources = Sources.of_study(study.address)
    genes = read_gene_table(sources.file(study.gene_ids)) if study.gene_ids else GeneTable()
    return _reading(survey_cohort(sources, study, genes, SMALLEST_EXTERNAL_COHORT))


def survey_study(study: Study) -> Survey:
    """All that can be read of the study's own cohort, and of its folds, gene sets and annotation."""
    sources, problems, genes = Sources.of_study(study.address), Problems(), GeneTable()
    if study.gene_ids:
        with problems.caught():
            genes = read_gene_table(sources.file(study.gene_ids))
    survey = survey_cohort(sources, study, genes, SMALLEST_COHORT)
    cohort = survey.cohort
    if cohort and not survey.problems:
        _require_features(survey)
    if study.folds:
        with problems.caught():
            file = sources.file(study.folds)
            if cohort and not survey.problems:
                survey.folds = read_folds(
                    file, cohort.profiles.patients, cohort.outcome.event, cohort.same_as
                )
    if study.atlas:
        with problems.caught("Atlas: "):
            _add_atlas(survey, study.atlas)
    for path in study.gene_sets:
        with problems.caught():
            survey.gene_sets[path] = read_gene_sets(sources.file(path), genes)
    for path in study.novel_exclusions:
        with problems.caught():
            survey.exclusions += read_feature_list(sources.file(path))
    annotated = {name: layer.annotation for name, layer in study.layers.items() if layer.annotation}
    for name, path in annotated.items():
        with problems.caught(f"Layer {name}: "):
            file = sources.file(path)
            if read := survey.layers.get(name):
                features = read.layer.features.tolist()
                survey.feature_genes[name] = read_feature_genes(file, read.address, features, genes)
    survey.problems += problems
    return survey


def survey_external(study: Study, name: str, genes: GeneTable, atlas: Atlas | None = None) -> Survey:
    """All that can be read of one external cohort. It must be no part of the study's ``atlas`` either."""
    sources = Sources.of_study(study.address)
    spec, layers = study.external[name], {}
    for key, layer in spec.layers.items():
        # A layer that the study only describes must cost this cohort no patients either.
        alike = [study.layers[key]] if key in study.layers else study.layers.values()
        is_described = {ours.described_only for ours in alike if ours.kind == layer.kind} == {True}
        layers[key] = layer.model_copy(update={"described_only": True}) if is_described else layer
    survey = survey_cohort(
        sources, spec.model_copy(update={"layers": layers}), genes, SMALLEST_EXTERNAL_COHORT
    )
    if study.atlas and atlas is not None and survey.cohort and not survey.problems:
        with survey.problems.caught("Atlas: "):
            refuse_leaks(atlas, study.atlas.leave_out, survey.cohort, genes)
    survey.problems = Problems(f"External cohort {name}: {problem}" for problem in survey.problems)
    return survey


def _add_atlas(survey: Survey, spec: AtlasSpec) -> None:
    survey.atlas = without_cohorts(read_atlas(survey.sources, spec.path, survey.genes), spec.leave_out)
    if survey.cohort and not survey.problems:
        refuse_leaks(survey.atlas, spec.leave_out, survey.cohort, survey.genes)
        survey.cohort, notes = with_weights(survey.cohort, survey.atlas, survey.genes)
        survey.notes += notes


def _require_features(survey: Survey) -> None:
    for name, reading in survey.layers.items():
        if not FeatureFilter.fit(layer := reading.layer).features.size:
            cause = f"every feature is missing or zero in over {layer.max_missing:.0%} of the patients"
            remedy = "Raise its `max_missing`, or leave it out"
            if layer.scale_traits.is_binary:
                cause, remedy = (
                    f"no feature is 1 in {LEAST_MUTATED_SHARE:.0%} of the patients",
                    "Leave it out",
                )
            survey.problems.append(f"Layer {name}: {reading.address}: {cause}. {remedy}.")


def _reading(survey: Survey) -> Reading:
    survey.problems.raise_any()
    assert survey.cohort is not None
    assert survey.flow is not None
    excluded = set(survey.exclusions)
    for layer in survey.cohort.layers.values():
        excluded.update(survey.genes.same_genes(layer.features, survey.exclusions))
    return Reading(
        cohort=survey.cohort,
        flow=survey.flow.table(),
        folds=survey.folds,
        inputs=survey.sources.digests,
        excluded_features=frozenset(excluded),
        notes=tuple(survey.notes),
        removed=survey.flow.removed(),
        genes=survey.genes,
        gene_sets=survey.gene_sets,
        feature_genes=survey.feature_genes,
        statuses=survey.statuses,
        atlas=survey.atlas,
    )
