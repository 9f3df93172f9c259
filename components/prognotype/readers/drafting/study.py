"""Drafts a whole study, finding the id columns by what the files have in common."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from prognotype.core.study import UNFILLED
from prognotype.readers.clinical.samples import usual_tissue
from prognotype.readers.drafting.clinical import draft_covariates, draft_outcome
from prognotype.readers.drafting.document import Ask, Block, Noted, decide, only_or_decide
from prognotype.readers.drafting.layers import draft_layer, draft_sheet
from prognotype.readers.ids import loose_id, patient_id
from prognotype.readers.tabular.cells import words
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.tables import Table, read_table
from prognotype.storage.addresses import is_remote, with_home

ID_WORDS = {"id", "patient", "sample", "barcode", "case", "subject"}


def draft_study(
    name: str, clinical: str, layers: Mapping[str, str], samples: str | None, out: Path, ask: Ask | None
) -> Block:
    """The study for these files, with their paths relative to ``out``."""
    clinical_block, table = _table(clinical, out, ask)
    sheet_block, sheet = _table(samples, out, ask) if samples else ({}, None)
    linking = sheet if samples else table
    known = set().union(*_id_columns(linking).values()) if linking else set()

    def recognise(labels: Iterable[str]) -> int:
        return len(known & _keys(labels))

    drafts = {layer: draft_layer(layer, File.at(path), recognise, ask) for layer, path in layers.items()}
    labels = [_keys(ids) for _, ids in drafts.values() if ids]
    study: Block = {
        "name": name,
        "layers": {layer: {"path": _relative(layers[layer], out)} | drafts[layer][0] for layer in layers},
    }
    if samples:
        study["samples"] = sheet_block | _draft_samples(sheet, table, labels, ask)
    others = list(_id_columns(sheet).values()) if sheet else labels
    clinical_block["id"] = _shared_column(
        table, set().union(*others), "the clinical table's patient ids", ask
    )
    if table is None:
        clinical_block |= dict.fromkeys(("time", "time_unit", "event"), UNFILLED)
    else:
        clinical_block |= draft_outcome(table, ask) | draft_covariates(table)
    return study | {"clinical": clinical_block}


def _relative(path: str, out: Path) -> str:
    return path if is_remote(path) else os.path.relpath(with_home(path), out.parent.resolve())


def _table(path: str, out: Path, ask: Ask | None) -> tuple[Block, Table | None]:
    file = File.at(path)
    block: Block = {"path": _relative(path, out)} | draft_sheet(file, ask)
    sheet = block["sheet"].value if "sheet" in block else None
    return block, None if sheet == UNFILLED else read_table(file, sheet=sheet)


def _keys(labels: Iterable[str]) -> set[str]:
    return {loose_id(patient_id(label)) for label in labels if label}


def _id_columns(table: Table) -> dict[str, set[str]]:
    """Columns of text, and columns of numbers that are named like an id or come first."""
    names = [name for name in table.names if table.names.count(name) == 1]
    return {
        name: _keys(table.text(name))
        for name in names
        if name and (name == names[0] or words(name) & ID_WORDS or table.parsed(name).bad.any())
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
        block["sample"] = decide(
            ask, "Which columns hold sample ids?", sheet.names if sheet else (), several=True
        )
    if sheet is None:
        return block

    def values(column: str) -> list[str]:
        return sorted(set(sheet.values(column)) - {""})

    columns = [name for name in sheet.names if name and sheet.names.count(name) == 1]
    tissues = [name for name in columns if {"tumour", "normal"} & set(map(usual_tissue, values(name)))]
    if tissues := tissues or [name for name in columns if words(name) & {"tissue", "type"}]:
        block["tissue"] = only_or_decide(ask, "Which column holds the tissue?", tissues, "It names tissues.")
        if (tissue := block["tissue"].known) and None in map(usual_tissue, values(tissue)):
            block["tumour"] = decide(ask, "Which values mean primary tumour?", values(tissue), several=True)
    if len(batches := [name for name in columns if "batch" in words(name)]) == 1:
        block["batch"] = batches[0]
    return block
