"""Joins a study's files into one checked cohort."""

from dataclasses import dataclass, field

import pandas as pd

from prognotype.core.cohort import Cohort
from prognotype.core.errors import InputError
from prognotype.core.study import Study
from prognotype.readers.cohort.folds import read_folds
from prognotype.readers.cohort.survey import Minimum, Survey, survey_cohort
from prognotype.readers.omics.gene_sets import read_feature_list, read_gene_sets
from prognotype.readers.omics.genes import GeneTable, read_gene_table
from prognotype.readers.omics.probes import read_feature_genes
from prognotype.readers.problems import Problems, listing, quoted
from prognotype.readers.tabular.files import File, Sources
from prognotype.transforms.filters import FeatureFilter

MIN_PATIENTS = 30
MIN_EVENTS = 10
EXTERNAL_MINIMUM = Minimum(patients=10, events=3)


@dataclass(frozen=True)
class Reading:
    """A cohort and all that was read with it.

    ``inputs`` maps every file that was read to its SHA-256, the study file first. ``excluded_features`` are
    the entries of the exclusion lists, and the cohort's own features for the same genes. ``removed`` lists
    each patient who left the ``flow``. ``gene_sets`` holds gene keys by set, by the path of their file.
    ``feature_genes`` pairs ``feature`` with ``gene`` for each layer that has an annotation.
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


@dataclass
class StudySurvey:
    """What could be read of a study. Its problems are those of ``main``."""

    main: Survey
    sources: Sources
    genes: GeneTable
    folds: pd.DataFrame | None = None
    exclusions: list[str] = field(default_factory=list)
    gene_sets: dict[str, dict[str, frozenset[str]]] = field(default_factory=dict)
    feature_genes: dict[str, pd.DataFrame] = field(default_factory=dict)


def read_cohort(study: Study) -> Reading:
    """Read the study's own cohort. The error lists every problem that was found."""
    return _reading(survey_study(study))


def read_external(study: Study, name: str, genes: GeneTable | None = None) -> Reading:
    """Read one of the study's external cohorts. Pass ``genes`` to spare reading the gene table again."""
    if name not in study.external:
        raise InputError(
            f"{study.address}: no external cohort {quoted(name)}. It has {listing(study.external)}."
        )
    sources = _sources(study)
    genes = _gene_table(study, sources) if genes is None else genes
    return _reading(StudySurvey(survey_external(study, name, sources, genes), sources, genes))


def survey_study(study: Study) -> StudySurvey:
    sources, problems, genes = _sources(study), Problems(), GeneTable()
    with problems.caught():
        genes = _gene_table(study, sources)
    main = survey_cohort(sources, study, genes, Minimum(MIN_PATIENTS, MIN_EVENTS))
    survey = StudySurvey(main, sources, genes)
    if main.cohort and not main.problems:
        _require_features(main, main.cohort)
    if study.folds:
        with problems.caught():
            file = sources.file(study.folds)
            if main.cohort and not main.problems:
                survey.folds = read_folds(file, main.cohort.profiles.patients, main.cohort.outcome.event)
    for path in study.gene_sets:
        with problems.caught():
            survey.gene_sets[path] = read_gene_sets(sources.file(path), genes)
    for path in study.novel_exclusions:
        with problems.caught():
            survey.exclusions += read_feature_list(sources.file(path))
    for name, layer in study.layers.items():
        if layer.annotation:
            with problems.caught(f"Layer {name}: "):
                file = sources.file(layer.annotation)
                if main.cohort:
                    features = main.cohort.profiles.layers[name].features.tolist()
                    survey.feature_genes[name] = read_feature_genes(
                        file, main.layers[name].address, features, genes
                    )
    main.problems += problems
    return survey


def survey_external(study: Study, name: str, sources: Sources, genes: GeneTable) -> Survey:
    survey = survey_cohort(sources, study.external[name], genes, EXTERNAL_MINIMUM)
    survey.problems = Problems(f"External cohort {name}: {problem}" for problem in survey.problems)
    return survey


def _require_features(survey: Survey, cohort: Cohort) -> None:
    for name, layer in cohort.profiles.layers.items():
        if not FeatureFilter.fit(layer).features.size:
            survey.problems.append(
                f"Layer {name}: {survey.layers[name].address}: every feature is missing or zero "
                f"in over {layer.max_missing:.0%} of the patients. Raise its `max_missing`, or leave it out."
            )


def _sources(study: Study) -> Sources:
    sources = Sources(study.address)
    sources.record(File.at(study.address))
    return sources


def _gene_table(study: Study, sources: Sources) -> GeneTable:
    return read_gene_table(sources.file(study.gene_ids)) if study.gene_ids else GeneTable()


def _reading(survey: StudySurvey) -> Reading:
    main = survey.main
    main.problems.raise_any()
    assert main.cohort is not None
    assert main.flow is not None
    excluded = set(survey.exclusions)
    if keys := set(survey.genes.match(survey.exclusions).keys):
        for layer in main.cohort.profiles.layers.values():
            own = zip(layer.features, survey.genes.match(layer.features).keys, strict=True)
            excluded.update(feature for feature, key in own if key in keys)
    return Reading(
        cohort=main.cohort,
        flow=main.flow.table(),
        folds=survey.folds,
        inputs=survey.sources.digests,
        excluded_features=frozenset(excluded),
        notes=tuple(main.notes),
        removed=main.flow.removed(),
        genes=survey.genes,
        gene_sets=survey.gene_sets,
        feature_genes=survey.feature_genes,
    )
