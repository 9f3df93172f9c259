"""Drafts one layer from the evidence in its file."""

from typing import NamedTuple, get_args

from prognotype.core.kinds import KINDS, DeclaredScale, Kind
from prognotype.core.study import UNFILLED, LayerSpec
from prognotype.readers.drafting.document import Ask, Block, Noted, decide, only_or_decide
from prognotype.readers.omics.matrices import Matrix, Recognise, read_matrix
from prognotype.readers.omics.quantities import SeveralQuantities
from prognotype.readers.omics.scales import gather_evidence, likely_scales
from prognotype.readers.omics.values import AnnotationColumns
from prognotype.readers.tabular.cells import name_key
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.frames import ANNDATA, PARQUET
from prognotype.readers.tabular.sheets import TextSheet, open_sheet
from prognotype.readers.tabular.workbooks import is_workbook, sheet_names


class LayerDraft(NamedTuple):
    """``labels`` are the ids on the axis that matches the user's tables. Empty if that is not known."""

    block: Block
    labels: list[str]


def draft_sheet(file: File, ask: Ask | None) -> Block:
    if is_workbook(file) and len(names := sheet_names(file)) > 1:
        return {"sheet": decide(ask, f"Which sheet of {file.path.name} holds the data?", names)}
    return {}


def draft_layer(name: str, file: File, recognise: Recognise, ask: Ask | None) -> LayerDraft:
    named = [kind for kind, traits in KINDS.items() if name_key(name) in traits.synonyms]
    kind = only_or_decide(
        ask, f"What does {name} measure?", named or get_args(Kind), "From the layer's name."
    )
    any_scale = (f"What is the scale of {name}?", get_args(DeclaredScale))
    if file.path.is_dir():
        where = decide(ask, f"Where is the GDC sample sheet of {name}, from the study file?")
        return LayerDraft({"kind": kind, "scale": decide(ask, *any_scale), "gdc_sample_sheet": where}, [])

    block: Block = draft_sheet(file, ask) | {"kind": kind}
    sheet = block["sheet"].value if "sheet" in block else None
    if sheet == UNFILLED:
        return LayerDraft(block | {"scale": decide(ask, *any_scale)}, [])
    opened = None if file.suffix in (*PARQUET, ANNDATA) else open_sheet(file, sheet)
    if opened and {"segmentmean", "segmean"} & set(map(name_key, opened.head[0].cells)):
        genes = decide(ask, "Where are gene coordinates on the segments' genome build, from the study file?")
        scale = Noted("log", "Segment means are log ratios.")
        return LayerDraft(block | {"scale": scale, "to_genes": {"method": "segments", "genes": genes}}, [])

    matrix = _read(file, sheet, block, recognise, ask)
    if matrix is None:
        return LayerDraft(block | {"scale": decide(ask, *any_scale)}, [])
    if recognise(matrix.rows) > recognise(matrix.columns):
        matrix = matrix.turned()
    block["scale"] = draft_scale(name, matrix, kind.known, ask)
    if isinstance(opened, TextSheet) and opened.geo_metadata:
        advice = " The rows are probes. For genes, add to_genes: {method: probes, probes: GPL.annot.gz}."
        block["scale"] = Noted(block["scale"].value, block["scale"].comment + advice)
    return LayerDraft(block, matrix.columns)


def draft_scale(name: str, matrix: Matrix, kind: Kind | None, ask: Ask | None) -> Noted:
    evidence = gather_evidence(matrix.values.T, matrix.rows)
    question = f"What is the scale of {name}? It has {evidence}."
    likely = likely_scales(evidence, kind)
    if len(likely) == 1:
        return Noted(likely[0], f"It has {evidence}.")
    return decide(ask, question, likely)


def _read(
    file: File, sheet: str | None, block: Block, recognise: Recognise, ask: Ask | None
) -> Matrix | None:
    """The matrix, with what it took to read it added to ``block``. None if that is still open."""
    # Kind and scale play no part in reading, except to choose a quantity. No quantity is a z-score.
    spec = LayerSpec(path=file.address, sheet=sheet, kind="other", scale="zscore")
    while True:
        try:
            return read_matrix(file, spec, recognise)
        except AnnotationColumns as error:
            if set(error.columns) <= set(spec.ignore_columns) or recognise(error.columns):
                raise
            spec = spec.model_copy(update={"ignore_columns": (*spec.ignore_columns, *error.columns)})
            block["ignore_columns"] = Noted(list(spec.ignore_columns), "These hold text, not values.")
        except SeveralQuantities as error:
            block["value"] = decide(ask, "Which quantity is to be read?", error.offered)
            if not block["value"].known:
                return None
            spec = spec.model_copy(update={"value": block["value"].value})
