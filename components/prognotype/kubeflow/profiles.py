"""Where and how the pipeline's tasks run. All of it is fixed when the pipeline is compiled."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import ConfigDict, Field, ValidationError, model_validator

from prognotype import __version__
from prognotype.core.errors import InputError
from prognotype.core.plan import Record

Stage = Literal["ingest", "preprocess", "train", "cluster", "validate", "robustness", "report"]
# Vertex AI allows a task 100 artifacts, and the consensus has three besides the loop's.
VERTEX_TRAIN_TASKS = 96


class Setting(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Resources(Setting):
    """Limits, which Kubernetes also takes as the requests."""

    cpu: str = Field(pattern=r"^([1-9]\d*m?|\d+\.\d+)$")
    memory: str = Field(pattern=r"^[1-9]\d*[MG]i?$")


class Toleration(Setting):
    key: str
    operator: Literal["Equal", "Exists"] = "Exists"
    value: str | None = None
    effect: Literal["NoExecute", "NoSchedule", "PreferNoSchedule"] | None = None

    @model_validator(mode="after")
    def _value_needs_equal(self) -> Self:
        if self.value and self.operator == "Exists":
            raise ValueError("a toleration with a value needs `operator: Equal`")
        return self


class Placement(Setting):
    image: str = Field(pattern=r"^\S+$")
    node_selector: dict[str, str] = Field(default_factory=dict)
    tolerations: tuple[Toleration, ...] = ()


class Gpu(Placement):
    """For the tasks that train networks, in place of the profile's own image, selector and tolerations."""

    image: str = Field(f"prognotype-cuda:{__version__}", pattern=r"^\S+$")
    type: str = "nvidia.com/gpu"
    count: int = Field(1, ge=1)


class Volume(Setting):
    claim: str
    mount_path: str = Field("/data", pattern=r"^/.")


class Profile(Placement):
    """``train_tasks`` caps the loop's length: beyond it, a task trains several replicates in turn.

    ``pipeline_root`` is where artifacts pass between tasks. None leaves it to the server.
    """

    name: Literal["cpu", "gpu", "vertex"]
    image: str = Field(f"prognotype:{__version__}", pattern=r"^\S+$")
    resources: dict[Stage, Resources]
    gpu: Gpu | None = None
    parallelism: int = Field(8, ge=1)
    retries: int = Field(2, ge=0)
    train_tasks: int = Field(VERTEX_TRAIN_TASKS, ge=1)
    volume: Volume | None = None
    pipeline_root: str | None = Field(None, pattern=r"^(gs|s3|minio)://\S+$")

    @property
    def mount_path(self) -> str:
        return self.volume.mount_path if self.volume else ""

    @model_validator(mode="after")
    def _fits_vertex(self) -> Self:
        if self.name != "vertex":
            return self
        places = [self, self.gpu or self]
        if self.volume or any(place.node_selector or place.tolerations for place in places):
            raise ValueError("Vertex AI takes no volume, node_selector or tolerations")
        if self.train_tasks > VERTEX_TRAIN_TASKS:
            raise ValueError(f"Vertex AI cannot collect more than {VERTEX_TRAIN_TASKS} train_tasks")
        return self


# At least 1.5 times the peaks in docs/performance.md. A stage that works on one thread gets one CPU.
RESOURCES = {
    "ingest": {"cpu": 2, "memory": "4Gi"},
    "preprocess": {"cpu": 2, "memory": "10Gi"},
    "train": {"cpu": 4, "memory": "12Gi"},
    "cluster": {"cpu": 1, "memory": "8Gi"},
    "validate": {"cpu": 1, "memory": "6Gi"},
    "robustness": {"cpu": 2, "memory": "6Gi"},
    "report": {"cpu": 1, "memory": "6Gi"},
}
BUILT_IN: dict[str, dict[str, Any]] = {
    "cpu": {},
    "gpu": {"gpu": {"tolerations": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}},
    "vertex": {"gpu": {"type": "NVIDIA_TESLA_T4"}},
}


def load_profile(name: str, config: Path | None = None, settings: Sequence[str] = ()) -> Profile:
    """A built-in profile, changed by a YAML file and then by ``dotted.key=value`` settings."""
    if name not in BUILT_IN:
        raise InputError(f"--profile {name}: choose one of {', '.join(BUILT_IN)}.")
    values: dict[str, Any] = {"resources": RESOURCES, **BUILT_IN[name]}
    for change in [_read_config(config) if config else {}, *map(_parse_setting, settings)]:
        values = _merge(values, change)
    try:
        return Profile.model_validate(values | {"name": name})
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
        cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
        where = [str(config or f"profile {name}"), key, cause.removeprefix("Value error, ")]
        raise InputError(f"{': '.join(filter(None, where))}.") from None


def _read_config(config: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(config.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{config}: cannot be read as YAML: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{config}: expected keys and values, such as `image: NAME`.")
    return values


def _parse_setting(setting: str) -> dict[str, Any]:
    key, equals, text = setting.partition("=")
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError:
        equals = ""
    if not (key and equals):
        raise InputError(f"--set {setting}: expected KEY=VALUE, such as resources.train.memory=16Gi.")
    for part in reversed(key.split(".")):
        value = {part: value}
    return value


def _merge(base: Any, change: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(change, Mapping)):
        return change
    return {**base, **{key: _merge(base.get(key), value) for key, value in change.items()}}
