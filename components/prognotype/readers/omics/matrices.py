"""Reads a grid of numbers with a label on each row and column, whichever way round it lies."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from prognotype.core.arrays import Floats
from prognotype.core.errors import InputError
from prognotype.core.study import LayerSpec
from prognotype.readers.clinical.samples import Link
from prognotype.readers.omics.values import Layout, annotation_columns, read_values
from prognotype.readers.problems import NeedsKey, listing, quoted
from prognotype.readers.tabular.cells import name_key, tidy
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.frames import ANNDATA, PARQUET, read_anndata, read_parquet
from prognotype.readers.tabular.limits import MAX_SAMPLES, check_shape
from prognotype.readers.tabular.numbers import parse_numbers
from prognotype.readers.tabular.sheets import Row, Sheet, cell_text, first_full_row, named_columns, open_sheet

Recognise = Callable[[Sequence[str]], int]
"""Counts the labels that the caller knows: sample ids, or a model's features."""

# What providers put beside the values: cBioPortal, GISTIC, HCCDB, GCT and featureCounts.
ANNOTATION_COLUMNS = frozenset(
    {"hugosymbol", "entrezgeneid", "entrezid", "symbol", "genesymbol", "geneid", "locusid", "cytoband"}
    | {"name", "description", "transcriptid", "chr", "start", "end", "strand", "length"}
)
# What pandas and R call a column of row numbers.
UNNAMED = ("", "Unnamed: 0", "X", "...1")
# Of the quantities that GDC and Firehose report side by side, those on each scale.
QUANTITIES = {
    "counts": ("unstranded", "read_count", "raw_count", "raw_counts"),
    "linear": (
        *("tpm_unstranded", "reads_per_million_miRNA_mapped", "normalized_count"),
        *("scaled_estimate", "RPKM", "copy_number"),
    ),
    "beta": ("Beta_value",),
    "log": ("protein_expression",),
}


@dataclass(frozen=True)
class Matrix:
    """Float32 values, rows by columns. Labels may repeat. ``links`` is what a GDC sheet says of samples."""

    address: str
    rows: list[str]
    columns: list[str]
    values: Floats
    orientation: str = "samples in columns"
    links: dict[str, Link] = field(default_factory=dict)

    def turned(self) -> "Matrix":
        """The transpose, for a file that has its samples in rows."""
        return Matrix(self.address, self.columns, self.rows, self.values.T, "samples in rows")


def read_matrix(file: File, spec: LayerSpec, recognise: Recognise) -> Matrix:
    """The matrix as it lies in a text file, workbook, Parquet or AnnData file."""
    if file.suffix == ANNDATA:
        matrix = _from_anndata(file, spec)
    elif file.suffix in PARQUET:
        matrix = _from_parquet(file, spec, recognise)
    else:
        matrix = _from_sheet(open_sheet(file, spec.sheet), spec, recognise)
    if not matrix.values.size or np.isnan(np.fmax.reduce(matrix.values, axis=None)):
        raise InputError(f"{matrix.address}: holds no values.")
    return matrix


def choose_quantity(address: str, offered: Sequence[str], spec: LayerSpec) -> str:
    """The study's ``value``, or else the quantity that is on the declared scale."""
    by_key = {name_key(name): name for name in offered}
    if len(by_key) == 1 and not spec.value:
        return offered[0]
    for wanted in [spec.value] if spec.value else QUANTITIES.get(spec.scale, ()):
        if name_key(wanted) in by_key:
            return by_key[name_key(wanted)]
    message = f"{address}: name the quantity to read with `value:` from {listing(by_key.values(), 12)}."
    raise NeedsKey(message, "value", by_key.values())


def _from_sheet(sheet: Sheet, spec: LayerSpec, recognise: Recognise) -> Matrix:
    check_shape(sheet.address, 1, max(len(row.cells) for row in sheet.head) - 1)
    place = _header_place(sheet, recognise)
    header, below = sheet.head[place], sheet.head[place + 1 :]
    names = [tidy(name) for name in named_columns(header, below)]
    if below and name_key(names[0]) == "hybridizationref" and _all_text(below[0].cells[1:]):
        # Firehose gives each sample several columns, and names their quantities on a second line.
        header, below = below[0], below[1:]
        quantities = [tidy(cell) for cell in header.cells]
        chosen = choose_quantity(sheet.address, quantities[1:], spec)
        label, values = 0, [n for n, quantity in enumerate(quantities) if n and quantity == chosen]
    else:
        even = [row for row in below if len(row.cells) == len(names)]
        label = _label_column(sheet.address, names, lambda n: [row.cells[n] for row in even], spec, recognise)
        values = _value_columns(sheet.address, names, label, spec)
    entrez = next((n for n, name in enumerate(names[:3]) if name == "Entrez_Gene_Id" and n != label), None)
    layout = Layout(names, header.line, label, values, spec.decimal, entrez)
    rows, numbers = read_values(sheet, layout, below)
    return Matrix(sheet.address, rows, [names[n] for n in values], numbers)


def _header_place(sheet: Sheet, recognise: Recognise) -> int:
    head = sheet.head
    place = first_full_row(head)

    def is_known(row: Row) -> bool:
        return recognise([tidy(cell) for cell in row.cells[1 : MAX_SAMPLES + 1]]) > 0

    if not is_known(head[place]):
        # The ids may be on a line that starts with #, or under a line of group names.
        for other in (place - 1, place + 1):
            if 0 <= other < len(head) and _all_text(head[other].cells[1:]) and is_known(head[other]):
                return other
        numbers = parse_numbers(head[place].cells[1:])
        if not numbers.bad.any() and (numbers.values % 1 > 0).any():
            raise InputError(
                f"{sheet.address}, line {head[place].line}: holds values where the column names should be. "
                "Add a header with a name for every column."
            )
    return place


def _all_text(cells: list[str]) -> bool:
    parsed = parse_numbers(cells[:50])
    return bool(parsed.bad.any() and np.isnan(parsed.values).all())


def _label_column(
    address: str, names: list[str], head_of: Callable[[int], list[str]], spec: LayerSpec, recognise: Recognise
) -> int:
    """The column that names the rows: the first, unless that one plainly holds something else."""
    if spec.id_column:
        return _places(address, names, [spec.id_column])[0]
    first = [tidy(cell) for cell in head_of(0)]
    if len(names) < 2 or _all_text(first):
        return 0
    counts_rows = first in ([str(n) for n in range(start, start + len(first))] for start in (0, 1))
    if names[0] in UNNAMED and (counts_rows or not any(first)) and _all_text(head_of(1)):
        return 1
    last = [tidy(cell) for cell in head_of(len(names) - 1)]
    if _all_text(last) and (recognise(last) or recognise(names[:1])):
        return len(names) - 1
    if any(first) and recognise(names[:1]) and not recognise(first):
        raise InputError(
            f"{address}: its first column, {quoted(names[0])}, holds values. Add one that names the rows."
        )
    return 0


def _value_columns(address: str, names: list[str], label: int, spec: LayerSpec) -> list[int]:
    left_out = {label, *_places(address, names, spec.ignore_columns)}
    # Providers' annotation stands in front of the values.
    left_out |= {n for n, name in enumerate(names[:8]) if name_key(name) in ANNOTATION_COLUMNS}
    if label == 1 and names[0] in UNNAMED:
        left_out.add(0)
    return [n for n in range(len(names)) if n not in left_out]


def _places(address: str, names: list[str], wanted: Iterable[str]) -> list[int]:
    keys = {name_key(name): name for name in wanted}
    places = {n: key for n, key in enumerate(map(name_key, names)) if key in keys} if keys else {}
    if absent := [name for key, name in keys.items() if key not in places.values()]:
        raise InputError(f"{address}: no column {listing(absent)}. It has {listing(names, 12)}.")
    return list(places)


def _from_parquet(file: File, spec: LayerSpec, recognise: Recognise) -> Matrix:
    table = read_parquet(file)
    names = [tidy(name) for name in table.column_names]

    def text(column: pa.ChunkedArray) -> list[str]:
        return [tidy(cell_text(value)) for value in column.to_pylist()]

    label = _label_column(file.address, names, lambda n: text(table.column(n)[:50]), spec, recognise)
    places = _value_columns(file.address, names, label, spec)
    values = np.empty((len(places), table.num_rows), np.float32)
    annotation = []
    for row, place in zip(values, places, strict=True):
        column = table.column(place)
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            row[:] = column.cast(pa.float32(), safe=False).to_numpy()
        else:
            parsed = parse_numbers(text(column), spec.decimal)
            row[:] = parsed.values
            annotation += [names[place]] * bool(parsed.bad.any())
    if annotation:
        raise annotation_columns(file.address, annotation)
    return _finite(Matrix(file.address, text(table.column(label)), [names[n] for n in places], values.T))


def _from_anndata(file: File, spec: LayerSpec) -> Matrix:
    data = read_anndata(file)
    values = data.layers.get(spec.value) if spec.value else data.X
    if values is None:
        raise InputError(
            f"{file.address}: has no matrix {quoted(spec.value or 'X')}. "
            f"Name one with `value:` from {listing(data.layers) or 'none'}."
        )
    dense = np.asarray(values if isinstance(values, np.ndarray) else values.toarray(), np.float32)
    rows, columns = ([tidy(str(name)) for name in axis] for axis in (data.obs_names, data.var_names))
    return _finite(Matrix(file.address, rows, columns, dense))


def _finite(matrix: Matrix) -> Matrix:
    if (infinite := np.isinf(matrix.values)).any():
        row, column = np.argwhere(infinite)[0]
        raise InputError(
            f"{matrix.address}, row {quoted(matrix.rows[row])}, column {quoted(matrix.columns[column])}: "
            "the value is infinite. Correct it, or leave it missing."
        )
    return matrix
