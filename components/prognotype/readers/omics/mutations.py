"""Mutations by gene from a MAF or another list of variants, and what such a list leaves unsaid."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from prognotype.core.arrays import Names
from prognotype.core.cohort import Layer
from prognotype.core.study import FileSpec
from prognotype.readers.omics.genes import GeneTable, match_features
from prognotype.readers.omics.matrices import Matrix
from prognotype.readers.problems import listing
from prognotype.readers.tabular.files import File, check_shape
from prognotype.readers.tabular.sheets import open_sheet
from prognotype.readers.tabular.tables import read_table
from prognotype.transforms.filters import LEAST_MUTATED_SHARE

VARIANTS = "a list of variants"
# The columns of a MAF, and of Xena. A full barcode tells a patient's primary tumour from a recurrence.
SAMPLE = ("Tumor_Sample_Barcode_full", "Tumor_Sample_Barcode", "sample", "sample_id")
GENE, CLASS = ("Hugo_Symbol", "gene"), ("Variant_Classification", "effect", "Consequence")
START, STATUS = ("Start_Position", "start"), "Mutation_Status"
# The classes that change the protein, as MAF and the Sequence Ontology name them.
NON_SILENT = re.compile(
    r"(^|[;,&])\s*((missense|nonsense|nonstop)([_ ]mutation)?|(frame[_ ]?shift|in[_ ]frame)[_ ](del|ins)"
    r"|(splice|translation[_ ]start)[_ ]site|stop_gained|stop_lost|start_lost|inframe_(deletion|insertion)"
    r"|(missense|frameshift|splice_acceptor|splice_donor|protein_altering)_variant)\s*($|[;,&])",
    re.IGNORECASE,
)
# One or two exomes may be as quiet as a panel. Under the second number, only a short list is taken for one.
FEWEST_TO_TELL_A_PANEL, FEWEST_TO_BE_SURE = 3, 20
# Of TCGA's liver and kidney exomes, 99 in 100 list over 20 genes.
PANEL_GENES_PER_SAMPLE = 15


def lists_variants(file: File, spec: FileSpec) -> bool:
    """Whether a file has columns for a variant's gene and class."""
    return not file.is_frame and any(row.has(GENE, CLASS) for row in open_sheet(file, spec).head)


def read_variants(file: File, spec: FileSpec, sample_column: str | None = None) -> pd.DataFrame:
    """Each variant once: its ``sample``, ``gene`` and ``class``, and whether it ``counts``."""
    samples = [sample_column] if sample_column else SAMPLE
    table = read_table(file, [*samples, *GENE, *CLASS, *START, STATUS], spec, annotation=True)
    if not (sample_column or table.find(*SAMPLE)):
        raise table.error("has no Tumor_Sample_Barcode. Name the samples' column with `id_column:`.")
    sample, gene, effect = (table.text(table.find(*names) or names[0]) for names in (samples, GENE, CLASS))
    counts = effect.isin(list(filter(NON_SILENT.search, set(effect))))
    variants = pd.DataFrame({"sample": sample, "gene": gene, "class": effect, "counts": counts})
    if table.find(STATUS):
        variants["counts"] &= ~table.text(STATUS).str.casefold().isin(["germline", "loh", "wildtype"])
    # A variant is listed again for each transcript or caller.
    start = table.find(*START)
    return variants[~variants.assign(start=table.text(start)).duplicated()] if start else variants


def count_variants(file: File, variants: pd.DataFrame, sequenced: Iterable[str] = ()) -> Matrix:
    """Genes by samples: the number of non-silent variants. ``sequenced`` adds samples that have none."""
    samples = pd.Index(sorted({*variants["sample"], *sequenced} - {""}))
    if len(samples) > 1 and not variants["counts"].any():
        classes = listing(variants["class"].unique())
        raise file.error(f"has no somatic variant of a class such as Missense_Mutation, only {classes}.")
    variants = variants[~variants["gene"].isin(["", "Unknown"]) & (variants["sample"] != "")]
    if variants.empty:
        raise file.error("no variant has both a sample and a gene.")
    rows, genes = pd.factorize(variants["gene"])
    check_shape(file.address, len(genes), len(samples))
    values = np.zeros((len(genes), len(samples)), np.float32)
    np.add.at(values, (rows, samples.get_indexer(variants["sample"])), variants["counts"].to_numpy())
    return Matrix(file.address, list(genes), list(samples), values, VARIANTS)


def with_wild_type(layer: Layer, wanted: Names, genes: GeneTable) -> Layer:
    """A layer that was read from a list of variants, with each ``wanted`` gene that it lacks as not mutated.

    The wanted genes are often mutated. Samples that list far fewer of them than they should were
    sequenced on a panel, and the genes that they lack stay unmeasured.
    """
    if not layer.omits_wild_type:
        return layer
    absent, samples = wanted[match_features(wanted, layer.features, genes) < 0], layer.present.sum()
    expected = len(wanted) * (1 - (1 - LEAST_MUTATED_SHARE) ** samples)
    is_short = samples >= FEWEST_TO_TELL_A_PANEL and len(layer.features) < PANEL_GENES_PER_SAMPLE * samples
    if (is_short or samples >= FEWEST_TO_BE_SURE) and len(wanted) - len(absent) < expected / 2:
        return layer
    zeros = np.where(layer.present[:, None], np.zeros(len(absent), np.float32), np.float32(np.nan))
    return replace(layer, features=np.append(layer.features, absent), values=np.hstack([layer.values, zeros]))
