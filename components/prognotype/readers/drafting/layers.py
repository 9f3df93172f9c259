"""Drafts one layer from the evidence in its file."""

from typing import get_args

from prognotype.core.kinds import KINDS, DeclaredScale, Kind
from prognotype.core.study import UNFILLED, LayerSpec
from prognotype.readers.drafting.document import Ask, Block, Noted, decide, only_or_decide
from prognotype.readers.omics.matrices import Matrix, Recognise, read_matrix
from prognotype.readers.omics.scales import gather_evidence, likely_scales
from prognotype.readers.problems import NeedsKey
from prognotype.readers.tabular.cells import name_key
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.frames import ANNDATA, PARQUET
from prognotype.readers.tabular.sheets import TextSheet, open_sheet
from prognotype.readers.tabular.workbooks import is_workbook, sheet_names


def draft_sheet(file: File, ask: Ask | None) -> Block:
    """The ``sheet`` key, for a workbook with several sheets."""
    if is_workbook(file) and len(names := sheet_names(file)) > 1:
        return {"sheet": decide(ask, f"Which sheet of {file.path.name} holds the data?", names)}
    return {}


def draft_layer(name: str, file: File, recognise: Recognise, ask: Ask | None) -> tuple[Block, list[str]]:
    """The layer's keys, and its sample ids. There are none where the file cannot be read yet."""
    named = [kind for kind, traits in KINDS.items() if name_key(name) in traits.synonyms]
    kind = only_or_decide(
        ask, f"What does {name} measure?", named or get_args(Kind), "From the layer's name."
    )
    any_scale = (f"What is the scale of {name}?", get_args(DeclaredScale))
    if file.path.is_dir():
        where = decide(ask, f"Where is the GDC sample sheet of {name}, from the study file?")
        return {"kind": kind, "scale": decide(ask, *any_scale), "gdc_sample_sheet": where}, []

    block: Block = draft_sheet(file, ask) | {"kind": kind}
    sheet = block["sheet"].value if "sheet" in block else None
    if sheet == UNFILLED:
        return block | {"scale": decide(ask, *any_scale)}, []
    opened = None if file.suffix in (*PARQUET, ANNDATA) else open_sheet(file, sheet)
    if opened and {"segmentmean", "segmean"} & set(map(name_key, opened.head[0].cells)):
        genes = decide(ask, "Where are gene coordinates on the segments' genome build, from the study file?")
        scale = Noted("log", "Segment means are log ratios.")
        return block | {"scale": scale, "to_genes": {"method": "segments", "genes": genes}}, []

    matrix = _read(file, sheet, block, recognise, ask)
    if matrix is None:
        return block | {"scale": decide(ask, *any_scale)}, []
    if recognise(matrix.rows) > recognise(matrix.columns):
        matrix = matrix.turned()
    block["scale"] = draft_scale(name, matrix, kind.known, ask)
    if isinstance(opened, TextSheet) and opened.geo_metadata:
        advice = " The rows are probes. For genes, add to_genes: {method: probes, probes: GPL.annot.gz}."
        block["scale"] = Noted(block["scale"].value, block["scale"].comment + advice)
    return block, matrix.columns


def draft_scale(name: str, matrix: Matrix, kind: Kind | None, ask: Ask | None) -> Noted:
    """The scale that the values show, or a question where they fit several."""
    evidence = gather_evidence(matrix.values.T, matrix.rows)
    reason = f"It has {evidence}."
    return only_or_decide(
        ask, f"What is the scale of {name}? {reason}", likely_scales(evidence, kind), reason
    )


def _read(
    file: File, sheet: str | None, block: Block, recognise: Recognise, ask: Ask | None
) -> Matrix | None:
    """The matrix, with what it took to read it added to ``block``. None if that is still open."""
    # Kind and scale play no part in reading, except to choose a quantity. No quantity is a z-score.
    spec = LayerSpec(path=file.address, sheet=sheet, kind="other", scale="zscore")
    while True:
        try:
            return read_matrix(file, spec, recognise)
        except NeedsKey as error:
            if error.key == "value":
                block["value"] = decide(ask, "Which quantity is to be read?", error.choices)
                if not block["value"].known:
                    return None
                spec = spec.model_copy(update={"value": block["value"].value})
                continue
            if set(error.choices) <= set(spec.ignore_columns) or recognise(error.choices):
                raise
            spec = spec.model_copy(update={"ignore_columns": (*spec.ignore_columns, *error.choices)})
            block["ignore_columns"] = Noted(list(spec.ignore_columns), "These hold text, not values.")
