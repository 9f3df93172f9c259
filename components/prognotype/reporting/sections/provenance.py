"""What ran, in words fit for a manuscript, and all that is needed to run it again."""

import shlex

from prognotype.artifacts.folder import read_manifest
from prognotype.reporting.exports import Exports
from prognotype.reporting.references import References
from prognotype.reporting.results import Results, Row, records

TITLE = "Methods and provenance"
ORDER = 110


def build(results: Results, exports: Exports) -> Row:
    cohort = results.cohort
    inputs = records(cohort.table("inputs"))
    devices = {device for row in results.rows("replicates") for device in row["device"].split(", ") if device}
    return {
        "layers": records(cohort.table("layers")),
        "covariates": list(cohort.covariates),
        "folds": sum(split.repeat == 0 for split in cohort.splits),
        "horizons": [row["horizon"] for row in results.rows("horizons") if row["reason"] is None],
        "command": _command(results, inputs[0]["address"]),
        "references": References(),
        "differential_tests": set(results.tables["differential_counts"]["test"]),
        "rows": {name: len(results.tables[name]) for name in ("modules", "enrichment", "replication")},
        "inputs": inputs,
        "software": read_manifest(results.validation).software,
        "devices": sorted(devices),
    }


def _command(results: Results, study: str) -> list[str]:
    plan = results.plan
    others = [method.name for method in plan.methods if method.name != plan.primary]
    options = {
        "--out": "result",
        "--preset": plan.preset,
        "--methods": ",".join([plan.primary, *others]),
        "--seeds": max(method.seeds for method in plan.methods),
        "--repeats": plan.repeats,
        "--permutations": plan.permutations,
    }
    words = ["prognotype", "run", study, *(word for pair in options.items() for word in pair)]
    return [shlex.quote(str(word)) for word in words]
