"""Drafts the file of a study of several cohorts from their own study files."""

from collections.abc import Sequence
from pathlib import Path

from prognotype.core.errors import InputError
from prognotype.readers.drafting.document import Ask, Block, Noted, decide
from prognotype.readers.drafting.study import relative_path
from prognotype.readers.problems import Problems, listing
from prognotype.readers.study import load_study
from prognotype.storage.addresses import resolve

ONE_DISEASE = "Listing cohorts together is your word that they are one disease. Each is held out in turn."


def draft_pooled_study(addresses: Sequence[str], out: Path, ask: Ask | None) -> Block:
    """The keys of the study file ``out``, whose cohorts' study files are at ``addresses``."""
    if len(addresses) < 2:
        raise InputError("Give --cohort at least twice, as each cohort is held out in turn.")
    problems = Problems()
    studies = []
    for address in addresses:
        with problems.caught():
            studies.append(load_study(address))
    problems.raise_any()

    draft: Block = {"cohorts": Noted([relative_path(address, out) for address in addresses], ONE_DISEASE)}
    tables = [resolve(study.gene_ids, study.address) for study in studies if study.gene_ids]
    if tables:
        draft["gene_ids"] = Noted(relative_path(tables[0], out), "Matches genes between the cohorts.")
    if len({study.endpoint.casefold() for study in studies}) > 1:
        each = listing([f"{study.name} has {study.endpoint}" for study in studies], 20, quote=False)
        question = f"The cohorts differ in endpoint: {each}. Should one model predict them all?"
        draft["mixed_endpoints"] = decide(ask, question, ["true", "false"])
    return draft
