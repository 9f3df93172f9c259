"""Drafts a whole study, finding the id columns by what the files have in common."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from prognotype.core.study import UNFILLED
from prognotype.readers.clinical.patients import fates_of, patient_column
from prognotype.readers.clinical.samples import tissue_columns, usual_tissue
from prognotype.readers.drafting.clinical import (
    draft_covariates,
    draft_outcome,
    table_endpoints,
    variables_in_rows,
)
from prognotype.readers.drafting.document import Ask, Block, Noted, decide, only_or_decide, plain
from prognotype.readers.drafting.layers import describe_mutations, draft_file, draft_layer
from prognotype.readers.ids import loose_id, patient_id
from prognotype.readers.tabular.cells import words
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.tables import UNNAMED, Table, read_table
from prognotype.storage.addresses import is_remote, with_home

ID_WORDS = {"id", "patient", "sample", "barcode", "case", "subject"}


def draft_study(
    clinical: str,
    layers: Mapping[str, str],
    samples: str | None,
    out: Path,
    ask: Ask | None,
    *,
    endpoint: str | None,
    separator: str | None,
) -> tuple[Block, list[str]]:
    """The study's keys, with paths relative to ``out``, and remarks on the endpoints that it could take."""
    clinical_block, table = _table(clinical, out, separator, ask)
    sheet_block, sheet = _table(samples, out, separator, ask) if samples else ({}, None)
    linking = sheet if samples else table
    known = set().union(*_id_columns(linking).values()) if linking else set()

    def recognise(labels: Iterable[str]) -> int:
        return len(known & _keys(labels))

    drafts = {
        layer: draft_layer(layer, File.at(path), recognise, separator, ask) for layer, path in layers.items()
    }
    labels = [_keys(ids) for _, ids in drafts.values() if ids]
    blocks = {layer: {"path": _relative(layers[layer], out)} | drafts[layer][0] for layer in layers}
    study: Block = {"layers": describe_mutations(blocks)}
    if samples:
        study["samples"] = sheet_block | _draft_samples(sheet, table, labels, ask)
    others = list(_id_columns(sheet).values()) if sheet else labels
    id_column = _shared_column(table, set().union(*others), "the clinical table's patient ids", ask)
    if table is None:
        keys = {"id": id_column} | dict.fromkeys(("time", "time_unit", "event"), UNFILLED)
        return study | {"clinical": clinical_block | keys}, []
    outcome = draft_outcome(table, ask, endpoint)
    ids = table.ids(id_column.known or table.names[0]).map(patient_id)
    fates = fates_of(table, ids, plain(outcome).get("event", ""))
    if not samples and id_column.known and (patient := patient_column(table, ids, fates)):
        links = {"sample": id_column, "patient": Noted(patient, "Some patients have several samples.")}
        study["samples"] = clinical_block | links | _draft_tissue(table, patient, ask)
        id_column = Noted(patient, "")
    clinical_block |= {"id": id_column} | outcome | draft_covariates(table)
    seen = [f"- {endpoint}: {', '.join(columns)}" for endpoint, columns in table_endpoints(table).items()]
    remarks = ["Endpoints in the clinical table, among which --endpoint chooses:", *seen] if seen else []
    return study | {"clinical": clinical_block}, remarks


def _relative(path: str, out: Path) -> str:
    return path if is_remote(path) else os.path.relpath(with_home(path), out.parent.resolve())


def _table(path: str, out: Path, separator: str | None, ask: Ask | None) -> tuple[Block, Table | None]:
    file = File.at(path)
    block, keys = draft_file(file, separator, ask)
    table = read_table(file, (), keys) if keys else None
    if table and len(names := variables_in_rows(table)) > 1:
        table = read_table(file, [table.names[0], *names], keys)
    return {"path": _relative(path, out)} | block, table


def _keys(labels: Iterable[str]) -> set[str]:
    return {loose_id(patient_id(label)) for label in labels if label}


def _id_columns(table: Table) -> dict[str, set[str]]:
    """Columns of text, and columns of numbers that are named like an id or come first."""
    distinct = table.distinct_names()
    # R's row names come last, since they may only number the rows.
    names = sorted(dict.fromkeys(filter(None, table.names)), key=lambda name: name in UNNAMED)
    first = {*names[:1], table.names[0]}
    return {
        name: _keys(table.ids(name))
        for name in names
        if name in first or words(name) & ID_WORDS or (name in distinct and table.parsed(name).bad.any())
    }


def _best_columns(table: Table, wanted: set[str]) -> list[str]:
    """The columns that hold the most of these ids. Of columns with equal ids, the first."""
    columns = _id_columns(table)
    most = max((len(ids & wanted) for ids in columns.values()), default=0)
    best = {frozenset(ids): name for name, ids in reversed(columns.items()) if len(ids & wanted) == most}
    return list(best.values())[::-1] if most else []


def _shared_column(table: Table | None, wanted: set[str], what: str, ask: Ask | None) -> Noted:
    best = _best_columns(table, wanted) if table else []
    question = f"Which column holds {what}?"
    if not best:
        return decide(ask, question, list(_id_columns(table)) if table else ())
    return only_or_decide(ask, question, best, "Its ids match those in the other files.")


def _draft_samples(
    sheet: Table | None, clinical: Table | None, labels: list[set[str]], ask: Ask | None
) -> Block:
    patients = set().union(*_id_columns(clinical).values()) if clinical else set()
    block: Block = {"patient": _shared_column(sheet, patients, "the sample sheet's patient ids", ask)}
    best = [_best_columns(sheet, ids) if sheet else [] for ids in labels]
    if best and all(len(columns) == 1 for columns in best):
        block["sample"] = Noted(sorted({columns[0] for columns in best}), "These ids are in the layers.")
    else:
        names = sheet.names if sheet else ()
        block["sample"] = decide(ask, "Which columns hold sample ids?", names, several=True)
    return block | _draft_tissue(sheet, block["patient"].known, ask) if sheet else block


def _draft_tissue(sheet: Table, patient: str | None, ask: Ask | None) -> Block:
    """The sample sheet's keys for tissue and batch."""
    block: Block = {}
    columns = sheet.distinct_names()
    if tissues := tissue_columns(sheet) or [name for name in columns if words(name) & {"tissue", "type"}]:
        block["tissue"] = only_or_decide(ask, "Which column holds the tissue?", tissues, "It names tissues.")
    if tissues and block["tissue"].known:
        values = sheet.values(block["tissue"].known)
        usual = values.map(usual_tissue)
        patients = sheet.ids(patient) if patient else values.map(lambda _: "")
        # A patient who has a metastasis and no primary tumour would be left out unasked.
        only_other = set(patients[(usual == "other") & (values != "")]) - set(patients[usual == "tumour"])
        if usual.isna().any() or only_other - {""}:
            choices = sorted(set(values) - {""})
            block["tumour"] = decide(ask, "Which values mean primary tumour?", choices, several=True)
    if len(batches := [name for name in columns if "batch" in words(name)]) == 1:
        block["batch"] = batches[0]
    return block
