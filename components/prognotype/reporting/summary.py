"""The headline results for programs: ``summary.json``."""

import json
import math
from typing import Any

from prognotype import __version__
from prognotype.artifacts.findings import Findings
from prognotype.artifacts.folder import FORMAT_VERSION, ArtifactWriter
from prognotype.artifacts.results import Row, StoredResult
from prognotype.methods.registry import method_types
from prognotype.reporting.headline import headline, molecular_headline
from prognotype.reporting.replication import summarise_replication

RECALLED = "run_number study endpoint patients events primary_method verdict permutation_p".split()  # noqa: SIM905


def summarise(result: StoredResult, findings: Findings, history: Row | None) -> Row:
    """The summary of a result's tables.

    ``history`` is the last run's summary: empty before a pipeline's first run, and None for a local run.
    """
    plan, kinds = result.plan, method_types().values()
    summary = {
        **opening_keys(result),
        "preset": plan.preset,
        "repeats": plan.repeats,
        "primary_method": plan.primary,
        "molecular_headline": molecular_headline(findings, plan.endpoint),
        "headline": headline(result, findings),
        **findings.to_summary(),
        "strong_associations": [row["variable"] for row in result.rows("confounding") if row["strong"]],
        "whole_sites": {row.pop("kept_whole"): row for row in result.rows("site_c_index")},
        "published_labels": {row.pop("label"): row for row in result.rows("published_labels")},
        "methods": {method.name: _method(result, method.name) for method in plan.methods},
        **summarise_replication(result),
        **{name: _by_first_column(result, name) for kind in kinds for name in kind.summary_tables},
        "notes": list(plan.notes),
    }
    return summary | _series(history)


def opening_keys(result: StoredResult) -> Row:
    """What every ``summary.json`` starts with."""
    outcomes = result.table("outcomes")
    return {
        "format_version": FORMAT_VERSION,
        "prognotype_version": __version__,
        "study": result.plan.study_name,
        "endpoint": result.plan.endpoint,
        "patients": len(outcomes),
        "events": int(outcomes["event"].sum()),
    }


def write_summary(writer: ArtifactWriter, summary: Row) -> None:
    """Write ``summary.json``. What was not estimated is null, since strict JSON has no NaN."""
    text = json.dumps(_finite(summary), indent=2, allow_nan=False)
    writer.path("summary.json").write_text(text + "\n", encoding="utf-8")


def run_record(summary: Row) -> Row:
    """What a later run's report recalls of this one."""
    primary = summary.get("methods", {}).get(summary.get("primary_method"), {})
    return {key: summary.get(key) for key in RECALLED} | {"held_out_c_index": primary.get("held_out_c_index")}


def _by_first_column(result: StoredResult, name: str) -> dict[str, Row] | None:
    return {row.pop(next(iter(row))): row for row in result.rows(name)} or None


def _method(result: StoredResult, name: str) -> Row:
    held_out, apparent, stability = (result.by_method(t)[name] for t in ("c_index", "apparent", "stability"))
    replicates = [row for row in result.rows("replicates") if row["method"] == name]
    layers = [row for row in result.rows("layer_c_index") if row["method"] == name]
    return {
        "held_out_c_index": held_out["c_index"],
        "held_out_c_lower": held_out["lower"],
        "held_out_c_upper": held_out["upper"],
        "held_out_folds": held_out["folds"],
        "layer_c_index": {row["layer"]: row["c_index"] for row in layers},
        "apparent_logrank_p": apparent["logrank_p"],
        "apparent_best_logrank_p": apparent["best_p"],
        "apparent_worst_logrank_p": apparent["worst_p"],
        "shuffled_logrank_p": apparent["shuffled_p"],
        "rand_index_between_seeds": stability["between_seeds"],
        "rand_index_between_folds": stability["between_folds"],
        "replicates": len(replicates),
        "failed_replicates": sum(row["failed"] for row in replicates),
        "failed_fits": sum(row["failed_fits"] for row in replicates),
    }


def _series(history: Row | None) -> Row:
    if not history:
        return {"run_number": None if history is None else 1, "earlier_runs": []}
    last = run_record(history) | {"run_number": history.get("run_number") or 1}
    return {"run_number": last["run_number"] + 1, "earlier_runs": [*history.get("earlier_runs", []), last]}


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
