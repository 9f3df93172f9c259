"""Gene-level copy number from segments."""

import numpy as np
import pandas as pd

from prognotype.core.arrays import Integers
from prognotype.core.errors import InputError
from prognotype.core.study import LayerSpec
from prognotype.readers.omics.coordinates import CHROMOSOME, END, START, needed, positions
from prognotype.readers.omics.matrices import Matrix
from prognotype.readers.problems import listing
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.limits import check_shape
from prognotype.readers.tabular.tables import read_table

SAMPLE = ("sample", "ID", "sample_id", "GDC_Aliquot", "GDC_Aliquot_ID", "Sample_Name", "Tumor_Sample_Barcode")
# The columns that may hold a segment's value, the likeliest first. All but two say that it is a log ratio.
MEAN: tuple[str, ...] = ("Segment_Mean", "seg.mean", "value", "Copy_Number")
MEAN += ("Seg.CN", "log2", "log2_ratio", "Mean_Log2_Copy_Ratio", "cnlr.median")
LOG_RATIO = tuple(name for name in MEAN if name not in ("value", "Copy_Number"))


def read_segments(file: File, spec: LayerSpec) -> pd.DataFrame:
    """A SEG table as ``sample``, ``start``, ``end`` and ``value``, with all chromosomes on one line."""
    expected = [*SAMPLE, *CHROMOSOME, *START, *END, *MEAN, *filter(None, [spec.value])]
    table = read_table(file, expected, spec)
    if not (spec.value or table.find(*MEAN)):
        raise InputError(
            f"{table.address}: name the segments' values with `value:` from {listing(table.names, 12)}."
        )
    segments = pd.DataFrame(
        {
            "sample": table.text(spec.id_column or needed(table, SAMPLE)),
            "start": positions(table, START),
            "end": positions(table, END),
            "value": table.numbers(spec.value or needed(table, MEAN)),
        }
    )
    placed = (segments["start"] >= 0) & (segments["end"] >= 0)
    table.refuse(needed(table, END), placed & (segments["end"] < segments["start"]), "lies before the start")
    return segments[placed & segments["value"].notna()].sort_values(["sample", "start", "end", "value"])


def segments_to_genes(address: str, segments: pd.DataFrame, loci: pd.DataFrame) -> Matrix:
    """Genes by samples: the mean of the segments that touch a gene, weighted by their overlap in bases.

    Coordinates are inclusive. A gene that no segment touches is missing.
    """
    gene_of_locus, genes = pd.factorize(loci["gene"])
    samples = segments.groupby("sample")
    check_shape(address, len(genes), len(samples))
    first, last = loci["start"].to_numpy(), loci["end"].to_numpy()
    values = np.full((len(genes), len(samples)), np.nan, np.float32)
    for column, (_, rows) in enumerate(samples):
        start, end = rows["start"].to_numpy(), rows["end"].to_numpy()
        locus, segment = _touching(first, last, start, end)
        overlap = np.minimum(last[locus], end[segment]) - np.maximum(first[locus], start[segment]) + 1
        overlap = np.maximum(overlap, 0)
        bases = np.bincount(gene_of_locus[locus], overlap, len(genes))
        total = np.bincount(gene_of_locus[locus], overlap * rows["value"].to_numpy()[segment], len(genes))
        values[bases > 0, column] = total[bases > 0] / bases[bases > 0]
    return Matrix(address, list(genes), [str(name) for name in samples.groups], values, "segments")


def expand_ranges(low: Integers, high: Integers) -> tuple[Integers, Integers]:
    """Every pair (i, j) with ``low[i] <= j < high[i]``."""
    counts = np.maximum(high - low, 0).astype(int)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(counts.sum()) + np.repeat(low - (np.cumsum(counts) - counts), counts)


def _touching(first: Integers, last: Integers, start: Integers, end: Integers) -> tuple[Integers, Integers]:
    """Pairs of a locus and a segment that may overlap it. Segments are sorted by start."""
    furthest_end = np.maximum.accumulate(end)
    return expand_ranges(np.searchsorted(furthest_end, first), np.searchsorted(start, last, side="right"))
