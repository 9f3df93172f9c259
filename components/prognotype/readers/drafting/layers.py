"""Drafts one layer from the evidence in its file."""

from functools import partial
from typing import get_args

from prognotype.core.errors import InputError
from prognotype.core.kinds import KINDS, DeclaredScale, Kind
from prognotype.core.study import FileSpec, LayerSpec
from prognotype.readers.drafting.document import Ask, Block, Noted, decide, only_or_decide, plain, unfilled
from prognotype.readers.omics.coordinates import CHROMOSOME, END, START
from prognotype.readers.omics.exports import Recognise
from prognotype.readers.omics.matrices import Matrix, read_matrix
from prognotype.readers.omics.mutations import lists_variants, read_variants
from prognotype.readers.omics.scales import gather_evidence, likely_scales
from prognotype.readers.omics.segments import LOG_RATIO, MEAN, SAMPLE
from prognotype.readers.problems import NeedsKey
from prognotype.readers.study import load_section
from prognotype.readers.tabular.cells import name_key
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.frames import ANNDATA, PARQUET
from prognotype.readers.tabular.sheets import TextSheet, first_full_row, open_sheet, require_columns
from prognotype.readers.tabular.tables import Table, read_table
from prognotype.readers.tabular.workbooks import is_workbook, sheet_names

READING_KEYS: list[str] = ["value", "ignore_columns", "long"]


def draft_file(file: File, separator: str | None, ask: Ask | None) -> tuple[Block, FileSpec | None]:
    """The keys that it takes to open a file, and those as a spec. None while the sheet is left open."""
    block: Block = {}
    if is_workbook(file):
        if len(names := sheet_names(file)) > 1:
            block["sheet"] = decide(ask, f"Which sheet of {file.path.name} holds the data?", names)
    elif file.suffix not in (*PARQUET, ANNDATA):
        try:
            require_columns(open_sheet(file))
        except NeedsKey as error:
            if separator is None:
                raise InputError(f"{error} For init, that is --separator space.") from error
            block["separator"] = Noted(separator, "")
    keys = {"path": file.address} | plain(block)
    return block, None if unfilled(block) else load_section(FileSpec, keys, file.address)


def draft_layer(
    name: str, file: File, recognise: Recognise, separator: str | None, ask: Ask | None
) -> tuple[Block, list[str]]:
    """The layer's keys, and its sample ids. There are none where the file cannot be read yet."""
    named = [kind for kind, traits in KINDS.items() if name_key(name) in traits.synonyms]
    question = f"What does {name} measure?"
    ask_kind = partial(only_or_decide, ask, question, named or get_args(Kind), "From the layer's name.")
    any_scale = (f"What is the scale of {name}?", get_args(DeclaredScale))
    if file.path.is_dir():
        kind = ask_kind()
        where = decide(ask, f"Where is the GDC sample sheet of {name}, from the study file?")
        return {"kind": kind, "scale": decide(ask, *any_scale), "gdc_sample_sheet": where}, []

    block, keys = draft_file(file, separator, ask)
    if keys and lists_variants(file, keys):
        block |= {"kind": Noted("mutation", "It lists variants."), "scale": "binary"}
        return block, list(set(read_variants(file, keys)["sample"]))
    block["kind"] = kind = ask_kind()
    if keys is None:
        return block | {"scale": decide(ask, *any_scale)}, []
    opened = None if file.suffix in (*PARQUET, ANNDATA) else open_sheet(file, keys)
    header = set(map(name_key, opened.head[first_full_row(opened.head)].cells)) if opened else set()
    if all(header & set(map(name_key, names)) for names in (CHROMOSOME, START, END, MEAN)):
        genes = decide(ask, "Where are gene coordinates on the segments' genome build, from the study file?")
        table = read_table(file, SAMPLE, keys)
        ids = list(set(table.ids(table.find(*SAMPLE) or table.names[0])))
        is_ratio = header & set(map(name_key, LOG_RATIO))
        scale = Noted("log", "Segment means are log ratios.") if is_ratio else decide(ask, *any_scale)
        return block | {"scale": scale, "to_genes": {"method": "segments", "genes": genes}}, ids

    matrix = _read(file, keys, block, recognise, ask)
    if matrix is None:
        return block | {"scale": decide(ask, *any_scale)}, []
    if recognise(matrix.rows) > recognise(matrix.columns):
        matrix = matrix.turned()
    block["scale"] = draft_scale(name, matrix, kind.known, ask)
    if isinstance(opened, TextSheet) and opened.geo_metadata:
        advice = " The rows are probes. For genes, add to_genes: {method: probes, probes: GPL.annot.gz}."
        block["scale"] = Noted(block["scale"].value, block["scale"].comment + advice)
    return block, matrix.columns


def describe_mutations(layers: Block) -> Block:
    """Beside other layers, mutations are only described, so that those who were not sequenced stay."""
    mutations = [name for name, block in layers.items() if plain(block).get("kind") == "mutation"]
    for name in mutations if len(mutations) < len(layers) else ():
        layers[name]["described_only"] = Noted(True, "Remove this line to let the mutations enter the model.")
    return layers


def draft_scale(name: str, matrix: Matrix, kind: Kind | None, ask: Ask | None) -> Noted:
    """The scale that the values show, or a question where they fit several."""
    evidence = gather_evidence(matrix.values.T, matrix.rows)
    reason = f"It has {evidence}."
    question = f"What is the scale of {name}? {reason}"
    return only_or_decide(ask, question, likely_scales(evidence, kind), reason)


def _read(file: File, keys: FileSpec, block: Block, recognise: Recognise, ask: Ask | None) -> Matrix | None:
    """The matrix, with what it took to read it added to ``block``. None if that is still open."""
    # Kind and scale play no part in reading, except to choose a quantity. No quantity is a z-score.
    given = keys.model_dump() | {"kind": "other", "scale": "zscore"}
    while not unfilled(needed := {key: block[key] for key in READING_KEYS if key in block}):
        spec = LayerSpec.model_validate(given | plain(needed))
        try:
            return read_matrix(file, spec, recognise)
        except NeedsKey as error:
            is_annotation = error.key == "ignore_columns" and not recognise(error.choices)
            if error.key == "value" and not spec.value:
                block["value"] = decide(ask, "Which quantity is to be read?", error.choices)
            elif error.key == "long" and (long := _long_columns(read_table(file, (), keys), recognise, ask)):
                block.pop("ignore_columns", None)
                block["long"] = long
            elif is_annotation and set(error.choices) - set(spec.ignore_columns):
                columns = [*spec.ignore_columns, *error.choices]
                block["ignore_columns"] = Noted(columns, "These hold text, not values.")
            else:
                raise
    return None


def _long_columns(table: Table, recognise: Recognise, ask: Ask | None) -> Block:
    """The ``long`` key, if one column holds the samples' ids. Otherwise nothing."""
    names = table.distinct_names()
    samples = [name for name in names if recognise(list(set(table.text(name)))) > 1]
    if not samples or recognise(names):
        return {}
    rest = [name for name in names if name not in samples]
    numbers = [name for name in rest if not table.parsed(name).bad.any()]
    features = [name for name in rest if name not in numbers] or rest
    return {
        "sample": only_or_decide(ask, "Which column holds the samples?", samples, "This is a long table."),
        "feature": only_or_decide(ask, "Which column names the features?", features, ""),
        "value": only_or_decide(ask, "Which column holds the values?", numbers, ""),
    }
