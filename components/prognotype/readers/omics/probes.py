"""Gene-level values from array probes and from promoter methylation probes."""

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers
from prognotype.core.errors import InputError
from prognotype.core.study import GeneLevelSpec
from prognotype.readers.omics.coordinates import CHROMOSOME, START, needed, positions, read_gene_coordinates
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.omics.segments import expand_ranges
from prognotype.readers.problems import listing
from prognotype.readers.tabular.files import File, Sources
from prognotype.readers.tabular.tables import Table, read_table

PROBE = ("ID", "ID_REF", "IlmnID", "probeID", "probe", "probe set id", "Name")
GENE = ("Gene symbol", "symbol", "UCSC_RefGene_Name", "gene", "ILMN_Gene", "eid", "Entrez_Gene_ID")
REGION = ("UCSC_RefGene_Group", "GeneGroup", "region")
POSITION = (*START, "MAPINFO", "pos")
# The second is how Bioconductor's FEM and EpiDISH annotation numbers the region.
TSS1500 = ("TSS1500", "1", "1.0")
UPSTREAM_BASES = (201, 1500)
BLOCK_SAMPLES = 32


def read_probe_genes(sources: Sources, spec: GeneLevelSpec) -> pd.DataFrame:
    """The pairs of ``probe`` and ``gene`` that are averaged."""
    file = sources.file(str(spec.probes))
    genes = (spec.gene_column,) if spec.gene_column else GENE
    if spec.method == "probes":
        # A probe for several genes measures none of them alone.
        return _read_annotation(file, genes).drop_duplicates("probe", keep=False)
    table = read_table(file, PROBE + genes + REGION + CHROMOSOME + POSITION, annotation=True)
    if table.find(*REGION):
        return _annotated_promoters(table, needed(table, genes))
    if spec.genes is None:
        raise InputError(
            f"{table.address}: does not say which probes are TSS1500. Add `genes:`, a table of gene "
            "coordinates on the same genome build."
        )
    return _located_promoters(table, sources, spec.genes)


def read_feature_genes(file: File, address: str, features: list[str], genes: GeneTable) -> pd.DataFrame:
    """Each pair of a ``feature`` of the layer at ``address`` and the key of a ``gene`` that it belongs to."""
    pairs = _read_annotation(file, GENE)
    pairs = pairs[_probe_columns(address, features, pairs) >= 0]
    codes, names = pd.factorize(pairs["gene"])
    keys = genes.match(names).keys
    keyed = pd.DataFrame({"feature": pairs["probe"].to_numpy(), "gene": keys[codes]})
    return keyed.drop_duplicates().sort_values(["feature", "gene"], ignore_index=True)


def average_probes(
    address: str, values: Floats, probes: list[str], pairs: pd.DataFrame
) -> tuple[list[str], Floats, int]:
    """Sorted genes, their means over the probes that are not gaps, and the number of probes used."""
    import scipy.sparse  # Slow to import, and a prediction rarely needs it.

    columns = _probe_columns(address, probes, pairs)
    gene, genes = pd.factorize(pairs["gene"][columns >= 0], sort=True)
    columns = columns[columns >= 0]
    members = scipy.sparse.csr_array((np.ones(len(gene)), (gene, columns)), (len(genes), len(probes)))
    means = np.full((len(values), len(genes)), np.nan, np.float32)
    for start in range(0, len(values), BLOCK_SAMPLES):
        block = values[start : start + BLOCK_SAMPLES].T
        known = members @ (~np.isnan(block)).astype(np.float32)
        total = members @ np.nan_to_num(block)
        means[start : start + BLOCK_SAMPLES] = np.where(known > 0, total / np.maximum(known, 1), np.nan).T
    return list(genes), means, len(set(columns))


def _probe_columns(address: str, probes: list[str], pairs: pd.DataFrame) -> Integers:
    columns: Integers = pd.Index(probes).get_indexer(pairs["probe"])
    if (columns < 0).all():
        raise InputError(
            f"{address}: none of its features, such as {listing(probes[:3])}, is among the annotation's "
            f"probes, such as {listing(pairs['probe'][:3])}."
        )
    return columns


def _all_genes(probes: pd.Series, genes: pd.Series) -> pd.DataFrame:
    pairs = pd.DataFrame({"probe": probes, "gene": genes.str.split(r" ?(?:///|[,;]) ?")}).explode("gene")
    return pairs[~pairs["gene"].isin(["", "---"])].drop_duplicates()


def _read_annotation(file: File, genes: tuple[str, ...]) -> pd.DataFrame:
    """Every pair of a probe and a gene. A table of two columns needs no usual names."""
    table = read_table(file, PROBE + genes, annotation=True)
    if table.find(*genes) is None and len((whole := read_table(file)).names) == 2:
        return _all_genes(whole.text(whole.names[0]), whole.values(whole.names[1]))
    return _all_genes(table.text(needed(table, PROBE)), table.values(needed(table, genes)))


def _annotated_promoters(table: Table, gene_column: str) -> pd.DataFrame:
    """Illumina lists a probe's genes and regions in step. It counts for each gene that it is TSS1500 of."""
    probes, regions = table.text(needed(table, PROBE)), table.values(needed(table, REGION))
    rows = zip(probes, table.values(gene_column), regions, strict=True)
    pairs = [
        (probe, gene.removesuffix(".0"))
        for probe, genes, in_regions in rows
        for gene, region in zip(genes.split(";"), in_regions.split(";"), strict=False)
        if gene and region in TSS1500
    ]
    return pd.DataFrame(pairs, columns=["probe", "gene"]).drop_duplicates()


def _located_promoters(table: Table, sources: Sources, genes_path: str) -> pd.DataFrame:
    file = sources.file(genes_path)
    loci = read_gene_coordinates(file)
    loci = loci[loci["strand"].isin(["+", "-"])]
    if loci.empty:
        raise InputError(f"{file.address}: needs a column `strand`, with + or -, to place promoters.")
    near, far = UPSTREAM_BASES
    low = np.where(loci["strand"] == "+", loci["start"] - far, loci["end"] + near)
    places = positions(table, POSITION)
    order = np.argsort(places)
    ordered, high = places[order], low + far - near
    locus, probe = expand_ranges(np.searchsorted(ordered, low), np.searchsorted(ordered, high, side="right"))
    probes = table.text(needed(table, PROBE)).to_numpy()
    pairs = pd.DataFrame({"probe": probes[order[probe]], "gene": loci["gene"].to_numpy()[locus]})
    return pairs.drop_duplicates()
