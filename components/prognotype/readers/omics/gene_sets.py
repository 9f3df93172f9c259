"""Gene sets, and plain lists of features."""

from collections import defaultdict

from prognotype.core.errors import InputError
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.tabular.cells import name_key, tidy
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.frames import PARQUET
from prognotype.readers.tabular.sheets import Row, TextSheet, open_sheet
from prognotype.readers.tabular.tables import read_table

SET_COLUMNS = ("set", "gene_set", "term", "pathway", "gs_name")
GENE_COLUMNS = ("gene", "genes", "symbol", "gene_symbol", "feature")


def read_gene_sets(file: File, genes: GeneTable) -> dict[str, frozenset[str]]:
    """Each set's gene keys, by its name, from a GMT file or a table with a row per set and gene."""
    members: defaultdict[str, set[str]] = defaultdict(set)
    if _is_table(file):
        table = read_table(file, SET_COLUMNS + GENE_COLUMNS)
        names, cells = (table.values(table.find(*names) or names[0]) for names in (SET_COLUMNS, GENE_COLUMNS))
        for name, gene in zip(names, cells, strict=True):
            members[name].add(gene)
    else:
        for row in _rows(file):
            if not row.is_comment:
                members[tidy(row.cells[0])].update(map(tidy, row.cells[2:]))
    everyone = sorted(set().union(*members.values()) - {""})
    keys = dict(zip(everyone, genes.match(everyone).keys, strict=True))
    sets = {name: frozenset(keys[gene] for gene in members[name] if gene) for name in sorted(members)}
    sets = {name: symbols for name, symbols in sets.items() if name and symbols}
    if not sets:
        raise InputError(
            f"{file.address}: holds no gene sets. Give a GMT file (name, description, genes on each line) "
            "or a table with the columns `set` and `gene`."
        )
    return sets


def read_feature_list(file: File) -> list[str]:
    """The column named like ``gene``, or else the first cell of every row."""
    if file.suffix in PARQUET or any(_has(row, GENE_COLUMNS) for row in open_sheet(file).head[:5]):
        table = read_table(file, GENE_COLUMNS, annotation=True)
        names = table.values(table.find(*GENE_COLUMNS) or table.names[0]).tolist()
    else:
        names = [tidy(row.cells[0]) for row in open_sheet(file).rows(0) if not row.is_comment]
    return sorted(set(names) - {""})


def _is_table(file: File) -> bool:
    if file.suffix in PARQUET:
        return True
    return any(_has(row, SET_COLUMNS) and _has(row, GENE_COLUMNS) for row in open_sheet(file).head)


def _has(row: Row, names: tuple[str, ...]) -> bool:
    return not set(map(name_key, names)).isdisjoint(map(name_key, row.cells))


def _rows(file: File) -> list[Row]:
    """Sets differ in length, so the usual test for the separator does not apply: take the most frequent."""
    sheet = open_sheet(file)
    if isinstance(sheet, TextSheet):
        text = "".join(sheet.separator.join(row.cells) for row in sheet.head)
        sheet = TextSheet(file, max("\t;,", key=text.count), sheet.head, [])
    return list(sheet.rows(0))
