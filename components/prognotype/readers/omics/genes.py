"""Genes: their many names matched to one key, the current symbol, and files of gene sets and lists."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from prognotype.core.arrays import Integers, Mask, Names
from prognotype.readers.tabular.cells import tidy
from prognotype.readers.tabular.files import PARQUET, File
from prognotype.readers.tabular.sheets import SEPARATORS, TextSheet, open_sheet
from prognotype.readers.tabular.tables import read_table

# Each with its spelling in NCBI's gene_info and in HGNC's complete set.
SYMBOL = ("symbol", "gene_symbol")
ENTREZ = ("entrez_id", "GeneID")
ACCESSIONS = ("ensembl_ids", "ensembl_gene_id", "dbXrefs", "uniprot_ids")
ALIASES = ("aliases", "Synonyms", "alias_symbol", "prev_symbol")
# An Ensembl version, a UniProt isoform, and the ".0" that an Entrez id gains in a column with gaps.
SUFFIX = re.compile(r"^(ENS[A-Z]*G\d+)\.\d+$|^([OPQ]\d[A-Z0-9]{3}\d)-\d+$|^(\d+)\.0$")
SEPARATOR = re.compile(r"[|,;] ?")

SET_COLUMNS = ("set", "gene_set", "term", "pathway", "gs_name")
GENE_COLUMNS = ("gene", "genes", "symbol", "gene_symbol", "feature")


class GeneMatch(NamedTuple):
    """``keys`` holds the current symbol where ``mapped``, and elsewhere the bare name in capitals."""

    keys: Names
    mapped: Mask


@dataclass(frozen=True)
class GeneTable:
    """Symbols by upper-case name. An empty table still strips versions and evens out letter case."""

    symbols: dict[str, str] = field(default_factory=dict)

    def match(self, names: Iterable[str]) -> GeneMatch:
        """The key of each name."""
        pairs = [self._key(name) for name in names]
        return GeneMatch(np.array([key for key, _ in pairs], object), np.array([m for _, m in pairs], bool))

    def same_genes(self, features: Names, names: Iterable[str]) -> Names:
        """Those of ``features`` that are one of the genes in ``names``, under whatever name."""
        keys = set(self.match(names).keys)
        return features[pd.Index(self.match(features).keys).isin(keys)] if keys else features[:0]

    def _key(self, name: str) -> tuple[str, bool]:
        if name.isalnum():
            return self.symbols.get(name.upper(), name.upper()), name.upper() in self.symbols
        # A protein group goes by its first member. In SYMBOL|id the id is the surer half.
        parts = [SUFFIX.sub(r"\1\2\3", part.strip()) for part in name.upper().split(";")[0].split("|")]
        parts = [part for part in parts if part not in ("", "?", "SP", "TR")] or [name]
        for part in reversed(parts):
            if part in self.symbols:
                return self.symbols[part], True
        return parts[0], False


def match_features(wanted: Names, offered: Names, genes: GeneTable) -> Integers:
    """The place in ``offered`` of each wanted feature, or -1.

    The same name counts first, then the same name without its version or letter case, then the same gene.
    A gene that stands for several wanted features, as for isoforms, matches none of them.
    """
    places = pd.Index(offered).get_indexer(wanted)
    for table in (GeneTable(), genes):
        seeking = np.flatnonzero(places < 0)
        if not seeking.size:
            break
        free = np.setdiff1d(np.arange(len(offered)), places)
        spare = pd.DataFrame({"name": offered[free], "key": table.match(offered[free]).keys, "place": free})
        # Of several names for one gene, its current symbol is the surest.
        spare = spare.assign(alias=spare["name"] != spare["key"]).sort_values(["alias", "name"])
        by_key = spare.drop_duplicates("key").set_index("key")["place"]
        keys = pd.Index(table.match(wanted[seeking]).keys)
        places[seeking] = np.where(keys.duplicated(keep=False), -1, by_key.reindex(keys, fill_value=-1))
    return np.asarray(places)


def read_gene_table(file: File) -> GeneTable:
    """A symbol outranks another gene's alias, and an alias or accession of several genes matches none."""
    table = read_table(file, SYMBOL + ENTREZ + ACCESSIONS + ALIASES, annotation=True)
    if (column := table.find(*SYMBOL)) is None:
        raise table.error("a gene table needs a column `symbol`.")
    symbols = table.text(column).tolist()

    def unique(columns: Sequence[str]) -> dict[str, str]:
        owners: dict[str, str] = {}
        for column in filter(table.find, columns):
            for cell, symbol in zip(table.values(column), symbols, strict=True):
                for name in SEPARATOR.split(cell.upper().replace("ENSEMBL:", "")) if cell and symbol else ():
                    if owners.setdefault(name.removesuffix(".0"), symbol) != symbol:
                        owners[name.removesuffix(".0")] = ""
        return {name: symbol for name, symbol in owners.items() if symbol and name not in ("", "-")}

    current = {symbol.upper(): symbol for symbol in sorted(symbols, reverse=True) if symbol}
    aliases = {name: symbol for name, symbol in unique(ALIASES).items() if not name.isdigit()}
    return GeneTable(aliases | unique(ACCESSIONS) | unique(ENTREZ) | current)


def read_gene_sets(file: File, genes: GeneTable) -> dict[str, frozenset[str]]:
    """Each set's gene keys, by its name, from a GMT file or a table with a row per set and gene."""
    members: defaultdict[str, set[str]] = defaultdict(set)
    sheet = None if file.suffix in PARQUET else open_sheet(file)
    if sheet is None or any(row.has(SET_COLUMNS, GENE_COLUMNS) for row in sheet.head):
        table = read_table(file, SET_COLUMNS + GENE_COLUMNS)
        names, cells = (table.values(table.find(*names) or names[0]) for names in (SET_COLUMNS, GENE_COLUMNS))
        for name, gene in zip(names, cells, strict=True):
            members[name].add(gene)
    else:
        if isinstance(sheet, TextSheet):
            # Sets differ in length, so the usual test for the separator fails: take the most frequent.
            text = "".join(sheet.separator.join(row.cells) for row in sheet.head)
            sheet = replace(sheet, separator=max(SEPARATORS, key=text.count))
        for row in sheet.rows(0):
            if not row.is_comment:
                members[tidy(row.cells[0])].update(map(tidy, row.cells[2:]))
    everyone = sorted(set().union(*members.values()) - {""})
    keys = dict(zip(everyone, genes.match(everyone).keys, strict=True))
    sets = {name: frozenset(keys[gene] for gene in members[name] if gene) for name in sorted(members)}
    sets = {name: symbols for name, symbols in sets.items() if name and symbols}
    if not sets:
        raise file.error(
            "holds no gene sets. Give a GMT file (name, description, genes on each line) "
            "or a table with the columns `set` and `gene`."
        )
    return sets


def read_feature_list(file: File) -> list[str]:
    """The column named like ``gene``, or else the first cell of every row."""
    if file.suffix in PARQUET or any(row.has(GENE_COLUMNS) for row in open_sheet(file).head[:5]):
        table = read_table(file, GENE_COLUMNS, annotation=True)
        names = table.values(table.find(*GENE_COLUMNS) or table.names[0]).tolist()
    else:
        names = [tidy(row.cells[0]) for row in open_sheet(file).rows(0) if not row.is_comment]
    return sorted(set(names) - {""})
