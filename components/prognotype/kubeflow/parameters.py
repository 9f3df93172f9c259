"""Run options as pipeline parameters. A form has no None, so "" and -1 leave the choice to the preset."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from prognotype.core.plan import RunOptions
from prognotype.storage.addresses import is_remote

UNSET = -1


def run_options(parameters: Mapping[str, Any]) -> RunOptions:
    """The options that a run's parameters stand for."""
    counts = {name: int(parameters[name]) for name in ("seeds", "repeats", "permutations")}
    return RunOptions(
        preset=parameters["preset"].strip() or None,
        methods=split_names(parameters["methods"]) or None,
        **{name: None if count == UNSET else count for name, count in counts.items()},
    )


def pipeline_parameters(study: str, output: str, options: RunOptions) -> dict[str, Any]:
    """The parameters of a run with these options. Those left out keep their defaults."""
    chosen = options.model_dump(exclude_none=True)
    if options.methods:
        chosen["methods"] = ",".join(options.methods)
    return {"study": study, "output": output, **chosen}


def reachable_from_pods(address: str, mount_path: str) -> bool:
    """Whether the address is in a bucket or on the mounted volume, and so outlives a pod."""
    return is_remote(address) or (bool(mount_path) and PurePosixPath(address).is_relative_to(mount_path))


def split_names(text: str) -> tuple[str, ...]:
    """Names that are separated by commas or spaces."""
    return tuple(text.replace(",", " ").split())
