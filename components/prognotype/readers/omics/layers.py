"""One layer, from its file to a matrix with a row per patient."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers, Mask, Names
from prognotype.core.cohort import Layer
from prognotype.core.errors import InputError
from prognotype.core.study import LayerSpec
from prognotype.readers.clinical.samples import Link, Linker, Tissue
from prognotype.readers.ids import loose_id
from prognotype.readers.omics.coordinates import read_gene_coordinates
from prognotype.readers.omics.features import plan_features
from prognotype.readers.omics.gdc import gdc_links, read_gdc_matrix, read_gdc_segments, read_gdc_sheet
from prognotype.readers.omics.gene_sets import read_feature_list
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.omics.leakage import refuse_clinical_names
from prognotype.readers.omics.matrices import Matrix, Recognise, read_matrix
from prognotype.readers.omics.probes import average_probes, read_probe_genes
from prognotype.readers.omics.scales import Evidence, check_scale, gather_evidence, undo_log2p1
from prognotype.readers.omics.segments import read_segments, segments_to_genes
from prognotype.readers.problems import counted, listing
from prognotype.readers.tabular.files import Sources
from prognotype.readers.tabular.limits import MAX_SAMPLES, check_limit

Orientation = Literal["samples in columns", "samples in rows", "a file per sample", "segments"]

# One axis may match by chance, as a few Entrez ids do with numbered patients.
CHANCE_MATCHES = 0.1


class UnknownAxes(InputError):
    """Neither the rows nor the columns of a matrix are what the caller knows."""


@dataclass(frozen=True)
class Samples:
    """A layer as it lies in its files, features by samples. ``links`` is what a GDC sheet adds."""

    matrix: Matrix
    orientation: Orientation
    links: dict[str, Link] = field(default_factory=dict)


@dataclass(frozen=True)
class LayerReading:
    """``layer`` has a row for each of ``tumours``, and then one for each of ``normals``."""

    address: str
    layer: Layer
    tumours: dict[str, Link]
    normals: list[str]
    orientation: Orientation
    samples: int
    unmatched: list[str]
    evidence: Evidence

    def rows(self, patients: Names) -> Layer:
        """The tumours of these patients, with NaN for those who have none."""
        row_of = {patient: row for row, patient in enumerate(self.tumours)}
        rows = np.array([row_of.get(patient, -1) for patient in patients], int)
        layer = self.layer.take(rows)
        layer.values[rows < 0] = np.nan
        return layer

    def normal_tissue(self) -> tuple[Names, Layer]:
        rows = len(self.tumours) + np.arange(len(self.normals))
        return np.array(self.normals, object), self.layer.take(rows)


def read_layer(
    sources: Sources,
    spec: LayerSpec,
    linker: Linker,
    outcome_columns: Sequence[str],
    genes: GeneTable,
    notes: list[str],
) -> LayerReading:
    samples = read_samples(sources, spec, linker.count, "the clinical table or sample sheet")
    matrix = samples.matrix
    refuse_clinical_names(matrix.address, matrix.rows, spec.kind, outcome_columns)
    own = linker.spelled_as_clinical(samples.links)
    links = [
        own.get(label) or link
        for label, link in zip(matrix.columns, linker.link(matrix.columns), strict=True)
    ]
    tumours, normals = _choose_samples(matrix, links, notes)
    if not tumours:
        raise InputError(f"{matrix.address}: none of its samples is a primary tumour with values.")
    columns = np.array([*tumours.values(), *normals.values()], int)
    layer, evidence = build_layer(sources, spec, matrix, columns, genes, notes, check=True)
    return LayerReading(
        matrix.address,
        layer,
        {patient: link for patient, column in tumours.items() if (link := links[column])},
        list(normals),
        samples.orientation,
        len(matrix.columns),
        sorted(label for label, link in zip(matrix.columns, links, strict=True) if label and not link),
        evidence,
    )


def read_samples(
    sources: Sources, spec: LayerSpec, recognise: Recognise, known_from: str, *, by_features: bool = False
) -> Samples:
    """The axis that ``recognise`` knows is the samples or, with ``by_features``, the features."""
    file = sources.file(spec.path)
    if file.path.is_dir() != (spec.gdc_sample_sheet is not None):
        raise InputError(
            f"{file.address}: `gdc_sample_sheet` goes with a download folder, and a folder needs it."
        )
    sheet = read_gdc_sheet(sources.file(spec.gdc_sample_sheet), spec) if spec.gdc_sample_sheet else None
    links = {} if sheet is None else gdc_links(sheet)
    if spec.to_genes and spec.holds_segments:
        loci = read_gene_coordinates(sources.file(str(spec.to_genes.genes)))
        segments = (
            read_segments(file, spec) if sheet is None else read_gdc_segments(sources, file, sheet, spec)
        )
        return Samples(segments_to_genes(file.address, segments, loci), "segments", links)
    if sheet is not None:
        return Samples(read_gdc_matrix(sources, file, sheet, spec), "a file per sample", links)

    matrix = read_matrix(file, spec, recognise)
    in_columns = spec.samples_in == "columns"
    if spec.samples_in is None:
        in_columns = _columns_are_known(matrix, recognise, known_from) != by_features
    matrix = matrix if in_columns else matrix.turned()
    check_limit(matrix.address, len(matrix.columns), MAX_SAMPLES, "samples")
    return Samples(matrix, "samples in columns" if in_columns else "samples in rows")


def build_layer(
    sources: Sources,
    spec: LayerSpec,
    matrix: Matrix,
    columns: Integers,
    genes: GeneTable,
    notes: list[str],
    *,
    check: bool,
) -> tuple[Layer, Evidence]:
    """The chosen samples by sorted, unique features. With ``check``, the values must fit the scale."""
    usable = _usable_rows(sources, spec, matrix, notes)
    plan = plan_features(matrix.rows, usable, spec.kind, counts=spec.scale == "counts", notes=notes)
    features, values = plan.names, plan.apply(matrix.values, columns)
    if not values.size or np.isnan(np.fmax.reduce(values, axis=None)):
        raise InputError(f"{matrix.address}: holds no named feature with a value.")
    evidence = gather_evidence(values, features)
    if check:
        check_scale(matrix.address, evidence, spec.kind, spec.scale)

    scale = undo_log2p1(values) if spec.scale == "log2p1" else spec.scale
    if spec.to_genes and not spec.holds_segments:
        features, values = _to_genes(sources, spec, matrix.address, features, values, genes, notes)
    layer = Layer(spec.kind, scale, np.array(features, object), values)
    return _with_gap_rules(layer, spec), evidence


def _usable_rows(sources: Sources, spec: LayerSpec, matrix: Matrix, notes: list[str]) -> Mask:
    """All but a spreadsheet's empty rows, and the features in the layer's mask."""
    names = pd.Index(matrix.rows)
    usable: Mask = names != ""
    usable[~usable] = ~np.isnan(matrix.values[~usable]).all(axis=1)
    if spec.mask is None:
        return usable
    file = sources.file(spec.mask)
    masked = names.isin(read_feature_list(file))
    if not masked.any():
        raise InputError(f"{file.address}: lists none of the layer's features, such as {listing(names[:3])}.")
    notes.append(f"Left out {counted(masked.sum(), 'feature')} in the mask.")
    return np.asarray(usable & ~masked)


def _columns_are_known(matrix: Matrix, recognise: Recognise, known_from: str) -> bool:
    in_rows, in_columns = recognise(matrix.rows), recognise(matrix.columns)
    if not in_rows and not in_columns:
        raise UnknownAxes(
            f"{matrix.address}: neither its columns, such as {listing(matrix.columns[:3])}, nor its rows, "
            f"such as {listing(matrix.rows[:3])}, are in {known_from}."
        )
    if min(in_rows, in_columns) > CHANCE_MATCHES * max(in_rows, in_columns):
        raise InputError(
            f"{matrix.address}: {in_rows:,} rows and {in_columns:,} columns are in {known_from}. "
            "Say which are the samples with `samples_in: rows` or `samples_in: columns`."
        )
    return in_columns > in_rows


def _choose_samples(
    matrix: Matrix, links: list[Link | None], notes: list[str]
) -> tuple[dict[str, int], dict[str, int]]:
    """The column of each patient's tumour, and of their normal tissue.

    Of several, the first id in alphabetical order counts. Of equal ids, the one with the fewest gaps, and
    then the one with the largest sum.
    """
    empty = np.isnan(np.fmax.reduce(matrix.values, axis=0))
    groups: dict[Tissue, dict[str, list[int]]] = {"tumour": {}, "normal": {}, "other": {}}
    for column, link in enumerate(links):
        if link and not empty[column]:
            groups[link.tissue].setdefault(link.patient, []).append(column)

    def rank(column: int) -> tuple[str, int, float]:
        values = np.sort(matrix.values[:, column]).astype(float)
        return loose_id(matrix.columns[column]).replace("_", "-"), np.isnan(values).sum(), -np.nansum(values)

    def chosen(tissue: Tissue) -> dict[str, int]:
        members = sorted(groups[tissue].items())
        return {patient: own[0] if len(own) == 1 else min(own, key=rank) for patient, own in members}

    if blank := sorted(matrix.columns[n] for n in np.flatnonzero(empty) if links[n]):
        notes.append(f"Left out {counted(len(blank), 'sample')} without any value: {listing(blank, 3)}.")
    if other := sum(map(len, groups["other"].values())):
        notes.append(f"Left out {counted(other, 'sample')} of neither primary tumour nor normal tissue.")
    if several := sorted(patient for patient, own in groups["tumour"].items() if len(own) > 1):
        notes.append(
            f"Took the first sample by id for {counted(len(several), 'patient')} with several: "
            f"{listing(several, 3, quote=False)}."
        )
    return chosen("tumour"), chosen("normal")


def _to_genes(
    sources: Sources,
    spec: LayerSpec,
    address: str,
    probes: list[str],
    values: Floats,
    genes: GeneTable,
    notes: list[str],
) -> tuple[list[str], Floats]:
    assert spec.to_genes is not None
    pairs = read_probe_genes(sources, spec.to_genes)
    if pairs["gene"].str.isdigit().all():
        pairs = pairs.assign(gene=genes.match(pairs["gene"]).keys).drop_duplicates()
    names, means, used = average_probes(address, values, probes, pairs)
    notes.append(f"Averaged {used:,} of {counted(len(probes), 'probe')} into {counted(len(names), 'gene')}.")
    return names, means


def _with_gap_rules(layer: Layer, spec: LayerSpec) -> Layer:
    """In mass spectrometry a protein is missing, or zero, mostly because there is too little of it."""
    if layer.kind_traits.gap_is_low:
        layer = replace(layer, impute="knn" if layer.scale == "zscore" else "minimum")
        if layer.scale == "linear":
            layer.values[layer.values == 0] = np.nan
    max_missing = layer.kind_traits.max_missing if spec.max_missing is None else spec.max_missing
    return replace(layer, max_missing=max_missing, impute=spec.impute or layer.impute)
