"""Joins a study's files into one checked cohort."""

from collections.abc import Iterator

from prognotype.core.cohort import SMALLEST_COHORT, SMALLEST_EXTERNAL_COHORT
from prognotype.core.study import Study
from prognotype.readers.atlas.leaks import refuse_leaks, without_cohorts
from prognotype.readers.atlas.tables import Atlas, read_atlas, with_weights
from prognotype.readers.cohort.folds import read_folds
from prognotype.readers.cohort.survey import Reading, survey_cohort
from prognotype.readers.omics.gene_level import read_feature_genes
from prognotype.readers.omics.genes import GeneTable, read_feature_list, read_gene_sets, read_gene_table
from prognotype.readers.problems import Problems
from prognotype.readers.tabular.files import Sources
from prognotype.transforms.filters import LEAST_MUTATED_SHARE, FeatureFilter


def read_cohort(study: Study) -> Reading:
    """Read the study's own cohort. The error lists every problem that was found."""
    return survey_study(study).checked()


def read_external(study: Study, name: str, genes: GeneTable, atlas: Atlas | None = None) -> Reading:
    """Read one of the study's external cohorts, with the study's gene table."""
    return survey_external(study, name, genes, atlas).checked()


def read_new_cohort(study: Study) -> Reading:
    """Read a study's cohort as an external one is read: it may be small, and needs no folds."""
    sources = Sources.of_study(study.address)
    genes = read_gene_table(sources.file(study.gene_ids)) if study.gene_ids else GeneTable()
    return survey_cohort(sources, study, genes, SMALLEST_EXTERNAL_COHORT).checked()


def survey_study(study: Study) -> Reading:
    """All that can be read of the study's own cohort, and of its folds, gene sets and annotation."""
    sources, problems, genes = Sources.of_study(study.address), Problems(), GeneTable()
    if study.gene_ids:
        with problems.caught():
            genes = read_gene_table(sources.file(study.gene_ids))
    reading = survey_cohort(sources, study, genes, SMALLEST_COHORT)
    if not reading.problems:
        reading.problems += _layers_without_features(reading)
    if study.folds:
        with problems.caught():
            file = sources.file(study.folds)
            reading.folds = None if reading.problems else read_folds(file, reading.cohort)
    if study.atlas:
        with problems.caught("Atlas: "):
            reading.atlas = without_cohorts(
                read_atlas(sources, study.atlas.path, genes), study.atlas.leave_out
            )
            if not reading.problems:
                refuse_leaks(reading.atlas, study.atlas.leave_out, reading.cohort, genes)
                reading.joined, notes = with_weights(reading.cohort, reading.atlas, genes)
                reading.notes += notes
    for path in study.gene_sets:
        with problems.caught():
            reading.gene_sets[path] = read_gene_sets(sources.file(path), genes)
    for path in study.novel_exclusions:
        with problems.caught():
            names = read_feature_list(sources.file(path))
            ours = (genes.same_genes(read.layer.features, names) for read in reading.layers.values())
            reading.excluded_features.update(names, *ours)
    for name, path in {
        name: spec.annotation for name, spec in study.layers.items() if spec.annotation
    }.items():
        with problems.caught(f"Layer {name}: "):
            file = sources.file(path)
            if read := reading.layers.get(name):
                reading.feature_genes[name] = read_feature_genes(
                    file, read.address, read.layer.features, genes
                )
    reading.problems += problems
    return reading


def survey_external(study: Study, name: str, genes: GeneTable, atlas: Atlas | None = None) -> Reading:
    """All that can be read of one external cohort. It must be no part of the study's ``atlas`` either."""
    spec, layers = study.external[name], {}
    for key, layer in spec.layers.items():
        # A layer that the study only describes must cost this cohort no patients either.
        alike = [study.layers[key]] if key in study.layers else study.layers.values()
        is_described = {ours.described_only for ours in alike if ours.kind == layer.kind} == {True}
        layers[key] = layer.model_copy(update={"described_only": True}) if is_described else layer
    spec = spec.model_copy(update={"layers": layers})
    reading = survey_cohort(Sources.of_study(study.address), spec, genes, SMALLEST_EXTERNAL_COHORT)
    if study.atlas and atlas is not None and not reading.problems:
        with reading.problems.caught("Atlas: "):
            refuse_leaks(atlas, study.atlas.leave_out, reading.cohort, genes)
    reading.problems = Problems(f"External cohort {name}: {problem}" for problem in reading.problems)
    return reading


def _layers_without_features(reading: Reading) -> Iterator[str]:
    for name, layer in reading.cohort.layers.items():
        if not FeatureFilter.fit(layer).features.size:
            cause = f"every feature is missing or zero in over {layer.max_missing:.0%} of the patients"
            problem = f"{cause}. Raise its `max_missing`, or leave it out."
            if layer.scale_traits.is_binary:
                problem = f"no feature is 1 in {LEAST_MUTATED_SHARE:.0%} of the patients. Leave it out."
            yield f"Layer {name}: {reading.layers[name].address}: {problem}"
