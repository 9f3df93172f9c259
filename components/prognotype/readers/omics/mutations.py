"""Mutations by gene from a MAF or another list of variants, and what such a list leaves unsaid."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from prognotype.core.arrays import Mask, Names
from prognotype.core.cohort import Layer
from prognotype.core.study import FileSpec
from prognotype.readers.clinical.samples import PANEL_COLUMNS
from prognotype.readers.omics.exports import Recognise
from prognotype.readers.omics.genes import GeneTable, match_features
from prognotype.readers.omics.matrices import Matrix
from prognotype.readers.omics.variant_classes import is_familiar, is_silent
from prognotype.readers.problems import listing, quoted
from prognotype.readers.tabular.cells import name_key
from prognotype.readers.tabular.files import PARQUET, File, check_shape
from prognotype.readers.tabular.sheets import Row, open_sheet
from prognotype.readers.tabular.tables import Table, read_table
from prognotype.readers.tabular.typed import read_parquet
from prognotype.transforms.filters import LEAST_MUTATED_SHARE

VARIANTS = "a list of variants"
# The columns of a MAF, Xena, ICGC, SnpSift and cBioPortal's downloads, the most exact first. A full barcode
# tells a patient's primary tumour from a recurrence.
SAMPLE: tuple[str, ...] = ("Tumor_Sample_Barcode_full", "Tumor_Sample_Barcode", "sample", "sample_id")
SAMPLE += ("icgc_sample_id", "icgc_specimen_id", "submitted_sample_id", "icgc_donor_id", "sample_name")
GENE = ("Hugo_Symbol", "gene", "gene_affected", "gene_symbol", "gene_name", "symbol", "ANN[*].GENE")
CLASS: tuple[str, ...] = ("Variant_Classification", "effect", "Consequence", "consequence_type")
CLASS += ("ANN[*].EFFECT", "Mutation_Description", "Mutation_Type")
START = ("Start_Position", "start", "chromosome_start", "pos", "position", "start_pos")
STATUS = "Mutation_Status"
NOT_SOMATIC = ("germline", "loh", "wildtype")
# ANNOVAR names its columns after the table of genes that it was given, as in ExonicFunc.refGene.
ANNOVAR_CLASS = "exonicfunc"
NEEDED_COLUMNS = f"If it lists variants, name its columns of gene and class {GENE[0]} and {CLASS[0]}."
NO_GENE = ("", "Unknown", "NONE", "-")
# One or two exomes may be as quiet as a panel. Under the second number, only a short list is taken for one.
FEWEST_TO_TELL_A_PANEL = 3
FEWEST_TO_BE_SURE = 20
# Of TCGA's liver and kidney exomes, 99 in 100 list over 20 genes.
PANEL_GENES_PER_SAMPLE = 15


@dataclass(frozen=True)
class VariantCounts(Matrix):
    """Genes by samples: the number of variants that count.

    ``is_listed`` has the same shape, and says where the file has any variant, even a silent one. ``panels``
    names the panel of the samples for which the file gives one. ``omits_wild_type`` is false once every gene
    that was sequenced has a row.
    """

    is_listed: Mask = field(kw_only=True)
    panels: Mapping[str, str] = field(default_factory=dict)
    omits_wild_type: bool = True


class VariantColumns(NamedTuple):
    """A list's columns of gene and class. ANNOVAR has a ``region`` too, and a class only within exons."""

    gene: str
    variant_class: str
    region: str | None = None


def lists_variants(file: File, spec: FileSpec) -> bool:
    """Whether a file has columns for a variant's gene and class."""
    return _variant_columns(file, spec) is not None


def read_variants(
    file: File, spec: FileSpec, sample_column: str | None = None, recognise: Recognise | None = None
) -> pd.DataFrame:
    """A row per variant and gene: ``sample``, ``panel``, ``gene``, ``class``, ``start`` and ``counts``.

    A row without a gene only says that its sample was sequenced.
    """
    columns = _variant_columns(file, spec)
    if columns is None:
        raise file.error(f"has no variant's gene and class. {NEEDED_COLUMNS}")
    samples = [sample_column] if sample_column else SAMPLE
    expected = [*samples, *filter(None, columns), *START, STATUS, *PANEL_COLUMNS]
    table = read_table(file, expected, spec, annotation=True)
    variants = pd.DataFrame(
        {
            "sample": table.text(sample_column or _sample_column(table, recognise)),
            "panel": table.values_if_any(*PANEL_COLUMNS),
            "gene": table.values(columns.gene),
            "class": _classes(table, columns),
            "start": table.values_if_any(*START),
        }
    )
    silent = list(filter(is_silent, variants["class"].unique()))
    # With neither a class nor a place, nothing says that the row is a variant.
    is_variant = (variants["class"] != "") | (variants["start"] != "")
    is_somatic = ~table.values_if_any(STATUS).str.casefold().isin(NOT_SOMATIC)
    variants["counts"] = is_variant & is_somatic & ~variants["class"].isin(silent)
    if columns.region:
        # A variant in overlapping genes names them all. Older versions add details in brackets.
        genes = variants["gene"].str.replace(r"\(.*?\)", "", regex=True).str.split(r"[;,]|\\x3b")
        variants = variants.assign(gene=genes.map(lambda names: sorted(set(names)))).explode("gene")
    return _each_once(variants)


def count_variants(file: File, variants: pd.DataFrame, sequenced: Iterable[str] = ()) -> VariantCounts:
    """Count the ``variants`` by gene and sample. ``sequenced`` adds samples that have none."""
    samples = pd.Index(sorted({*variants["sample"], *sequenced} - {""}))
    panels = variants[variants["panel"] != ""].groupby("sample")["panel"].min().to_dict()
    if len(samples) > 1 and not variants["counts"].any():
        classes = listing(variants["class"].unique())
        raise file.error(f"has no somatic variant of a class such as Missense_Mutation, only {classes}.")
    variants = variants[~variants["gene"].isin(NO_GENE) & (variants["sample"] != "")]
    if variants.empty:
        raise file.error("no variant has both a sample and a gene.")
    rows, genes = pd.factorize(variants["gene"])
    check_shape(file.address, len(genes), len(samples))
    cells = rows, samples.get_indexer(variants["sample"])
    values = np.zeros((len(genes), len(samples)), np.float32)
    np.add.at(values, cells, variants["counts"].to_numpy())
    is_listed = np.zeros(values.shape, bool)
    is_listed[cells] = True
    return VariantCounts(
        file.address,
        list(genes),
        list(samples),
        values,
        VARIANTS,
        notes=_describe_classes(variants),
        is_listed=is_listed,
        panels=panels,
    )


def with_wild_type(layer: Layer, wanted: Names, genes: GeneTable) -> Layer:
    """A layer that was read from a list of variants, with each ``wanted`` gene that it lacks as not mutated.

    The wanted genes are often mutated. Samples that list far fewer of them than they should were
    sequenced on a panel, and the genes that they lack stay unmeasured.
    """
    if not layer.omits_wild_type:
        return layer
    absent = wanted[match_features(wanted, layer.features, genes) < 0]
    samples = layer.present.sum()
    expected = len(wanted) * (1 - (1 - LEAST_MUTATED_SHARE) ** samples)
    is_short = samples >= FEWEST_TO_TELL_A_PANEL and len(layer.features) < PANEL_GENES_PER_SAMPLE * samples
    if (is_short or samples >= FEWEST_TO_BE_SURE) and len(wanted) - len(absent) < expected / 2:
        return layer
    zeros = np.where(layer.present[:, None], np.zeros(len(absent), np.float32), np.float32(np.nan))
    return replace(layer, features=np.append(layer.features, absent), values=np.hstack([layer.values, zeros]))


def _variant_columns(file: File, spec: FileSpec) -> VariantColumns | None:
    if file.suffix in PARQUET:
        headers = [Row(1, read_parquet(file).column_names)]
    else:
        headers = [] if file.is_frame else open_sheet(file, spec).head
    for header in headers:
        if header.has(GENE, CLASS):
            gene = next(name for name in GENE if header.has([name]))
            variant_class = next(name for name in CLASS if header.has([name]))
            return VariantColumns(gene, variant_class)
        for key in map(name_key, header.cells):
            gene_table = key.removeprefix(ANNOVAR_CLASS)
            if key.startswith(ANNOVAR_CLASS) and header.has([f"Gene.{gene_table}"]):
                return VariantColumns(f"Gene.{gene_table}", key, f"Func.{gene_table}")
    return None


def _sample_column(table: Table, recognise: Recognise | None) -> str:
    """Of the usual columns, one whose ids are known, and of those the fullest.

    ICGC has four. In Xena's GDC table, a tumour without variants has a ``sample`` and no barcode.
    """
    columns = list(filter(None, map(table.find, SAMPLE)))
    if not columns:
        raise table.error("has no Tumor_Sample_Barcode. Name the samples' column with `id_column:`.")
    if len(columns) == 1:
        return columns[0]

    def merit(column: str) -> tuple[bool, int]:
        ids = table.values(column)
        is_known = recognise is not None and recognise(list(ids.unique())) > 0
        return is_known, int((ids != "").sum())

    return max(columns, key=merit)


def _classes(table: Table, columns: VariantColumns) -> pd.Series:
    classes = table.values(columns.variant_class)
    if columns.region is None:
        return classes
    # Within an exon, ANNOVAR's class says all. Elsewhere, as at a splice site, its region does.
    regions = table.values_if_any(columns.region).str.replace(r"\x3b", ";", regex=False)
    outside_exons = regions.str.replace(r"\bexonic\b", "", regex=True)
    combined = (classes.str.replace(r"\x3b", ";", regex=False) + ";" + outside_exons).str.strip(";")
    return combined.where(combined != "", regions)


def _each_once(variants: pd.DataFrame) -> pd.DataFrame:
    """A variant is listed again for each transcript or caller. It counts if it does in any of its rows."""
    ranked = variants.sort_values(["counts", "class"], ascending=False, ignore_index=True)
    is_repeat = ranked.duplicated(["sample", "gene", "start"]) & (ranked["start"] != "")
    return ranked[~is_repeat]


def _describe_classes(variants: pd.DataFrame) -> tuple[str, ...]:
    """A note on the classes that count only because nothing says that they are silent."""
    counts = variants.loc[variants["counts"], "class"].value_counts().sort_index()
    unfamiliar = counts[[not is_familiar(name) for name in counts.index]]
    if unfamiliar.empty:
        return ()
    commonest_first = unfamiliar.sort_values(ascending=False, kind="stable").items()
    classes = [f"{quoted(name) if name else 'no class'} ({count:,})" for name, count in commonest_first]
    return (f"Variants of these unfamiliar classes count as mutations: {listing(classes, 20, quote=False)}.",)
