"""Who was sequenced, and for which genes. Wild type means sequenced and not mutated.

A list of variants says neither: it has no row for a tumour without variants, nor for a gene that a panel
left out. Both are gathered here, from the file's own header, the study's tables and the layer's keys.
"""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from prognotype.core.study import LayerSpec
from prognotype.readers.clinical.samples import PANEL_COLUMNS, Linker
from prognotype.readers.ids import loose_id, parse_barcode
from prognotype.readers.omics.genes import GeneTable, read_feature_list
from prognotype.readers.omics.matrices import Matrix
from prognotype.readers.omics.mutations import SAMPLE, VariantCounts
from prognotype.readers.problems import counted, listing, quoted
from prognotype.readers.tabular.cells import name_key, tidy, value_key, words
from prognotype.readers.tabular.files import File, Sources, check_shape, text_blocks
from prognotype.readers.tabular.sheets import open_sheet
from prognotype.readers.tabular.tables import read_table
from prognotype.readers.tabular.typed import is_workbook

# cBioPortal's lists on one line: in the header of a MAF, in a case list and in the file of a gene panel.
MAF_SAMPLES = "sequenced_samples"
CASE_LIST = "case_list_ids"
PANEL_GENES = "gene_list"
# In cBioPortal's matrix of gene panels, this column has the panel on which mutations were called.
MATRIX_PANEL = "mutations"
EVERY_GENE = {"wes", "wxs", "wgs", "exome", "genome"}


def as_sequenced(
    matrix: Matrix, sources: Sources, spec: LayerSpec, genes: GeneTable, linker: Linker | None = None
) -> Matrix:
    """A list of variants with its samples that have none, and with NaN for the genes that a panel lacks.

    Any other matrix says so itself, and is returned as it is.
    """
    if not isinstance(matrix, VariantCounts):
        if spec.sequenced or spec.gene_panels:
            raise matrix.error(
                "`sequenced` and `gene_panels` go with a list of variants. In a matrix, leave the cells of "
                "genes that were not sequenced empty."
            )
        return matrix
    declared = _declared_samples(sources, spec)
    if declared and set(_tumours(list(declared), linker)).isdisjoint(_tumours(matrix.columns, linker)):
        raise matrix.error(
            f"none of its samples, such as {listing(matrix.columns[:3])}, is among those that are listed as "
            f"sequenced, such as {listing(list(declared)[:3])}."
        )
    of_study = linker.panels() if linker else {}
    named = of_study | {sample: panel for sample, panel in declared.items() if panel} | dict(matrix.panels)

    # A column of panels may also say "not done", so a panel must have found a variant in somebody.
    productive = set(map(name_key, _panels_of(matrix.columns, named, linker))) - {""}
    on_a_panel = [sample for sample, panel in of_study.items() if name_key(panel) in productive]
    matrix = _with_samples(matrix, declared or on_a_panel, linker)

    gene_lists = {
        name: _read_list(sources.file(path), PANEL_GENES) for name, path in spec.gene_panels.items()
    }
    return _with_coverage(matrix, _panels_of(matrix.columns, named, linker), gene_lists, genes)


def _declared_samples(sources: Sources, spec: LayerSpec) -> dict[str, str]:
    """The samples that the study's key or the MAF's header lists as sequenced, each with its panel or ""."""
    samples = dict.fromkeys(_on_one_line(sources.file(spec.path), MAF_SAMPLES), "")
    if spec.sequenced is None:
        return samples
    file = sources.file(spec.sequenced)
    is_case_list = bool(_on_one_line(file, CASE_LIST))
    if is_case_list or not (file.is_frame or any(row.has(SAMPLE) for row in open_sheet(file).head)):
        return samples | dict.fromkeys(_read_list(file, CASE_LIST), "")
    table = read_table(file, [*SAMPLE, *PANEL_COLUMNS, MATRIX_PANEL], annotation=True)
    panels = table.values_if_any(*PANEL_COLUMNS, MATRIX_PANEL)
    # The matrix also has a row for a sample that only had another assay.
    is_sequenced = (panels != "") | (table.find(MATRIX_PANEL) is None)
    ids = table.text(table.need(SAMPLE))
    return samples | dict(zip(ids[is_sequenced], panels[is_sequenced], strict=True))


def _on_one_line(file: File, key: str) -> list[str]:
    """The names after ``key:`` in the opening lines of a text file."""
    if file.path.is_dir() or file.is_frame or is_workbook(file):
        return []
    opening = next((block.text for block in text_blocks(file)), "")
    lines = re.findall(rf'^["# ]*{key} *:(.*)$', opening, re.IGNORECASE | re.MULTILINE)
    return [tidy(name) for line in lines for name in re.findall(r'[^\s,;"]+', line)]


def _read_list(file: File, key: str) -> list[str]:
    return _on_one_line(file, key) or read_feature_list(file)


def _tumours(labels: Sequence[str], linker: Linker | None) -> list[Hashable]:
    """Equal for the labels of one tumour, such as a short and a long barcode, or its DNA's and RNA's ids."""
    links = linker.link(labels) if linker else [None] * len(labels)
    return [
        (link.patient, link.tissue) if link else parse_barcode(label) or loose_id(label)
        for label, link in zip(labels, links, strict=True)
    ]


def _panels_of(samples: Sequence[str], named: Mapping[str, str], linker: Linker | None) -> list[str]:
    """The panel that is ``named`` for each sample, or else for its tumour under another id, or else ""."""
    ids = sorted(named, reverse=True)
    of_tumour = dict(zip(_tumours(ids, linker), map(named.__getitem__, ids), strict=True))
    tumours = _tumours(samples, linker)
    return [
        named.get(sample) or of_tumour.get(tumour, "")
        for sample, tumour in zip(samples, tumours, strict=True)
    ]


def _with_samples(matrix: VariantCounts, sequenced: Iterable[str], linker: Linker | None) -> VariantCounts:
    """Add the tumours that have no variant. One that has variants under another id must not lose them."""
    labels = sorted(filter(value_key, sequenced))
    seen = set(_tumours(matrix.columns, linker))
    added = []
    for label, tumour in zip(labels, _tumours(labels, linker), strict=True):
        if tumour not in seen:
            seen.add(tumour)
            added.append(label)
    if not added:
        return matrix
    check_shape(matrix.address, len(matrix.rows), len(matrix.columns) + len(added))
    padding = ((0, 0), (0, len(added)))
    note = f"Sequenced without any variant, and so wild type: {counted(len(added), 'sample')}."
    return replace(
        matrix,
        columns=[*matrix.columns, *added],
        values=np.pad(matrix.values, padding),
        is_listed=np.pad(matrix.is_listed, padding),
        notes=(*matrix.notes, note),
    )


def _with_coverage(
    matrix: VariantCounts, panels: list[str], gene_lists: Mapping[str, list[str]], genes: GeneTable
) -> VariantCounts:
    """Make each gene missing in the samples whose panel lacks it.

    A panel covers the genes on its list, and those in which it found any variant. Without a list, only the
    latter are known to have been sequenced.
    """
    if len(gene_lists) == 1 and not any(panels):
        panels = list(gene_lists) * len(panels)
    keys = pd.Series(list(map(name_key, panels)))
    lists = {name_key(name): names for name, names in gene_lists.items()}
    if lists and not keys.isin(lists).any():
        raise matrix.error(
            f"`gene_panels` names {listing(gene_lists)}, but no sample is on such a panel. Give each "
            f"sample's panel in a column {PANEL_COLUMNS[0]} of the sample sheet or of `sequenced`."
        )
    matrix = _with_genes(matrix, sorted(set().union(*lists.values())), genes)
    features = np.array(matrix.rows, object)
    values = matrix.values.copy()
    notes = list(matrix.notes)
    for key, columns in keys.groupby(keys).indices.items():
        name = min(panels[column] for column in columns)
        if key not in lists and words(name) & EVERY_GENE:
            continue
        is_covered = matrix.is_listed[:, columns].any(axis=1)
        is_covered |= pd.Index(features).isin(genes.same_genes(features, lists.get(key, ())))
        if is_covered.all():
            continue
        values[np.ix_(~is_covered, columns)] = np.nan
        notes.append(_describe_panel(name, len(columns), int((~is_covered).sum()), has_list=key in lists))
    return replace(matrix, values=values, notes=tuple(notes), omits_wild_type=not keys.isin(lists).all())


def _with_genes(matrix: VariantCounts, names: list[str], genes: GeneTable) -> VariantCounts:
    """Add a row for each of these genes that has no variant, under any of its names."""
    present = set(genes.same_genes(np.array(names, object), matrix.rows)) if names else set()
    added = [name for name in names if name not in present]
    check_shape(matrix.address, len(matrix.rows) + len(added), len(matrix.columns))
    padding = ((0, len(added)), (0, 0))
    return replace(
        matrix,
        rows=[*matrix.rows, *added],
        values=np.pad(matrix.values, padding),
        is_listed=np.pad(matrix.is_listed, padding),
    )


def _describe_panel(name: str, samples: int, unmeasured: int, *, has_list: bool) -> str:
    where = f"on the panel {quoted(name)}" if name else "without a panel's name"
    note = f"Unmeasured in the {counted(samples, 'sample')} {where}: {counted(unmeasured, 'gene')}"
    if has_list:
        return f"{note}."
    return f"{note} in which none of them has a variant. If some were sequenced, add `gene_panels`."
