"""Writes the folder of ``prognotype diff``: its tables, then the summary and report from those."""

from pathlib import Path

from prognotype import __version__
from prognotype.artifacts.folder import FORMAT_VERSION, ArtifactWriter
from prognotype.artifacts.publishing import COMPARISON
from prognotype.artifacts.results import StoredResult, write_table
from prognotype.evaluation.changes import compare_results
from prognotype.reporting.changes import changes_headline
from prognotype.reporting.page import write_report
from prognotype.reporting.summary import write_summary


def compare(old: StoredResult, new: StoredResult, out: Path) -> None:
    """Say what changed from one result to another. The folder has the settings of the new one."""
    writer = ArtifactWriter(out, COMPARISON)
    changes, tables = compare_results(old, new)
    for name, table in tables.items():
        write_table(writer, name, table)
    summary = {
        "format_version": FORMAT_VERSION,
        "prognotype_version": __version__,
        **{key: new.summary[key] for key in ("study", "endpoint", "patients", "events")},
        "headline": changes_headline(changes),
        **changes.model_dump(mode="json"),
    }
    write_summary(writer, summary)
    settings = new.manifest.settings
    write_report(StoredResult(str(out), writer.manifest(settings)), writer)
    writer.finish(settings, {"old": old.manifest.digest, "new": new.manifest.digest})
