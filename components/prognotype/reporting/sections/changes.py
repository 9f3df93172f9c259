"""What changed since the last run that a pipeline published to the same output."""

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.figures import Figures
from prognotype.reporting.summary import run_record

TITLE = "Since the last run"
ORDER = 10


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The earlier runs and this one. A local run has no such section."""
    summary = result.summary
    return {"earlier": summary["earlier_runs"], "now": run_record(summary)} if summary["run_number"] else None
