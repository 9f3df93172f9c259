"""Compares two results, and publishes the folder."""

from prognotype.artifacts.publishing import COMPARISON, PUBLISHED, RESULT, prepare_destination, publish
from prognotype.artifacts.results import StoredResult
from prognotype.core.errors import InputError
from prognotype.runner.redraw import require_every_table
from prognotype.runner.workspace import open_workspace
from prognotype.stages.compare import compare
from prognotype.storage.addresses import output_folder


def run_comparison(old: str, new: str, out: str) -> StoredResult:
    """Publish at ``out`` what changed from ``old`` to ``new``. It replaces only an earlier comparison."""
    before = _result_of_a_run(old)
    after = _result_of_a_run(new)
    out = output_folder(out)
    with open_workspace(out) as work:
        prepare_destination(out, COMPARISON)
        folder = work.scratch(COMPARISON)
        compare(before, after, folder)
        publish(folder, out)
    return StoredResult(out)


def _result_of_a_run(address: str) -> StoredResult:
    result = StoredResult.open(address)
    if result.manifest.stage != RESULT:
        raise InputError(f"{address} is {PUBLISHED[result.manifest.stage]}. Give the results of two runs.")
    require_every_table(result)
    return result
