"""Positions on the genome."""

import numpy as np
import pandas as pd

from prognotype.core.arrays import Integers
from prognotype.core.errors import InputError
from prognotype.readers.problems import listing
from prognotype.readers.tabular.cells import value_key
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.tables import Table, read_table

GENE: tuple[str, ...] = ("gene", "GeneSymbol", "symbol", "gene_name")
CHROMOSOME: tuple[str, ...] = ("chrom", "chromosome", "chr", "seqnames", "contig")
START: tuple[str, ...] = ("chromStart", "start", "txStarts", "txStart", "loc.start")
START += ("Start.bp", "Start_Position", "start.pos", "seg.start")
END: tuple[str, ...] = ("chromEnd", "end", "txEnds", "txEnd", "loc.end")
END += ("End.bp", "End_Position", "end.pos", "seg.end", "stop")
CHROMOSOMES = {str(number): number for number in range(1, 25)} | {"x": 23, "y": 24}
# Longer than any chromosome, so that one number line can hold them all.
CHROMOSOME_SPAN = 300_000_000


def needed(table: Table, names: tuple[str, ...]) -> str:
    """The table's column for something that providers name differently."""
    if (column := table.find(*names)) is None:
        raise InputError(f"{table.address}: needs a column named one of {listing(names, 12)}.")
    return column


def positions(table: Table, names: tuple[str, ...]) -> Integers:
    """Each row's place on one number line. -1 where it is unknown, or off the chromosomes 1 to Y."""
    written = table.text(needed(table, CHROMOSOME))
    numbers = {name: CHROMOSOMES.get(value_key(name).removeprefix("chr")) for name in set(written)}
    chromosome = written.map(numbers).to_numpy(float)
    base = table.numbers(needed(table, names))
    table.refuse(needed(table, names), base >= CHROMOSOME_SPAN, "lies past the end of any chromosome")
    place = np.where(base >= 0, chromosome * CHROMOSOME_SPAN + base, np.nan)
    return np.nan_to_num(place, nan=-1).astype(np.int64)


def read_gene_coordinates(file: File) -> pd.DataFrame:
    """``gene``, ``start``, ``end`` and ``strand`` (empty if not given), a row for each locus."""
    table = read_table(file, (*GENE, *CHROMOSOME, *START, *END, "strand"), annotation=True)
    loci = pd.DataFrame(
        {
            "gene": table.values(needed(table, GENE)),
            "start": positions(table, START),
            "end": positions(table, END),
            "strand": table.text("strand") if table.find("strand") else "",
        }
    )
    loci = loci[(loci["gene"] != "") & (loci["start"] >= 0) & (loci["end"] >= loci["start"])]
    if loci.empty:
        raise InputError(f"{table.address}: places no gene on the chromosomes 1 to 22, X or Y.")
    return loci.drop_duplicates().sort_values(["gene", "start", "end"], ignore_index=True)
