"""What ran, in words fit for a manuscript, and all that is needed to run it again."""

import shlex
from pathlib import PureWindowsPath

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.figures import Figures
from prognotype.reporting.references import References
from prognotype.reporting.sections.hazards import adjusted_for

TITLE = "Methods and provenance"
ORDER = 110
# A study with more has a file per sample, and those are named for the samples.
INPUTS_SHOWN = 20


def build(result: StoredResult, figures: Figures) -> Row:
    """The facts of the methods paragraph, the command and the inputs."""
    # A Windows path splits at either kind of slash.
    inputs = [row | {"name": PureWindowsPath(row["address"]).name} for row in result.rows("inputs")]
    devices = {device for row in result.rows("replicates") for device in row["device"].split(", ") if device}
    return {
        "layers": result.rows("layers"),
        "covariates": adjusted_for(result),
        "folds": result.table("folds").query("repeat == 0")["fold"].nunique(),
        "horizons": [row["horizon"] for row in result.rows("horizons") if row["reason"] is None],
        "command": _command(result, inputs[0]["name"]),
        "references": References(),
        "differential_tests": set(result.table("differential_counts")["test"]),
        "rows": {name: len(result.table(name)) for name in ("modules", "enrichment", "replication")},
        "tables": result.tables,
        "inputs": inputs if len(inputs) <= INPUTS_SHOWN else inputs[:1],
        "files": len(inputs),
        "software": result.manifest.software,
        "devices": sorted(devices),
    }


def _command(result: StoredResult, study: str) -> list[str]:
    plan = result.plan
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
