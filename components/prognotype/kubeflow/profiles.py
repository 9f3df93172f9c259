"""Where and how the pipeline's tasks run. All of it is fixed when the pipeline is compiled."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlencode

import yaml
from pydantic import BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from prognotype import __version__
from prognotype.core.errors import InputError
from prognotype.core.plan import Record
from prognotype.kubeflow.launch import MOST_TRAIN_TASKS

# The tasks of "launch" are no stage of the analysis: they only read what ingest settled.
Stage = Literal["ingest", "launch", "preprocess", "train", "cluster", "validate", "robustness", "report"]

VERSION = r"v?(\d+)\.(\d+)"
AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
NOT_ON_VERTEX = (
    "volume",
    "node_selector",
    "tolerations",
    "secrets",
    "image_pull_secrets",
    "ephemeral_storage",
)

Bytes = Annotated[str, StringConstraints(pattern=r"^[1-9]\d*[MGT]i?$")]
ResourceName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$")]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Resources(Record):
    """A pod's CPU and memory limits, which Kubernetes also takes as the requests."""

    cpu: str = Field(pattern=r"^([1-9]\d*m?|\d+\.\d+)$")
    memory: Bytes


class Toleration(Record):
    """A taint of a node that a pod accepts, with Kubernetes' own fields."""

    key: str
    operator: Literal["Equal", "Exists"] = "Exists"
    value: str | None = None
    effect: Literal["NoExecute", "NoSchedule", "PreferNoSchedule"] | None = None

    @model_validator(mode="after")
    def _value_needs_equal(self) -> Self:
        if self.value and self.operator == "Exists":
            raise ValueError("a toleration with a value needs `operator: Equal`")
        return self


class Placement(Record):
    """A pod's image, and the nodes that it may run on."""

    image: str = Field(pattern=r"^\S+$")
    node_selector: dict[str, str] = Field(default_factory=dict)
    tolerations: tuple[Toleration, ...] = ()


class Gpu(Placement):
    """The accelerator and placement of the tasks that train networks, in place of the profile's."""

    image: str = Field(f"prognotype-cuda:{__version__}", pattern=r"^\S+$")
    type: str = "nvidia.com/gpu"
    count: int = Field(1, ge=1)


class Volume(Record):
    """A PersistentVolumeClaim that holds studies and results."""

    claim: str
    mount_path: str = Field("/data", pattern=r"^/.")


class EphemeralStorage(Record):
    """A disk for downloads and temporary files, which is made with a pod and deleted with it."""

    size: Bytes
    storage_class: ResourceName | None = None


class Secret(Record):
    """A Kubernetes Secret. ``env`` gives, for each variable, the secret's key that holds its value."""

    name: ResourceName
    env: dict[VariableName, str] = Field({key: key for key in AWS_KEYS}, min_length=1)


def _text_stands_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class Profile(Placement):
    """Every setting of the pipeline's pods. docs/deployment.md describes each key."""

    name: Literal["cpu", "gpu", "vertex"]
    image: str = Field(f"prognotype:{__version__}", pattern=r"^\S+$")
    resources: dict[Stage, Resources]
    gpu: Gpu | None = None
    parallelism: int = Field(8, ge=1)
    retries: int = Field(2, ge=0)
    train_tasks: int = Field(MOST_TRAIN_TASKS, ge=1)
    volume: Volume | None = None
    pipeline_root: str | None = Field(None, pattern=r"^(gs|s3|minio)://\S+$")
    env: dict[VariableName, str] = Field(default_factory=dict)
    secrets: tuple[Annotated[Secret, _text_stands_for("name")], ...] = ()
    image_pull_secrets: tuple[ResourceName, ...] = ()
    ephemeral_storage: Annotated[EphemeralStorage | None, _text_stands_for("size")] = None
    preloaded: bool = False
    kubeflow_version: str | None = Field(None, pattern=f"^{VERSION}")

    @property
    def mount_path(self) -> str:
        """Where pods see the volume. Empty if there is none."""
        return self.volume.mount_path if self.volume else ""

    @property
    def launcher_root(self) -> str | None:
        """The pipeline root, as Kubeflow's launcher needs it.

        In a store other than Amazon's, the launcher would put the bucket into the host's name, and would lack
        a region. A query after the address sets both. One that the user wrote is left as it is.
        """
        root = self.pipeline_root
        endpoint = self.env.get("AWS_ENDPOINT_URL_S3") or self.env.get("AWS_ENDPOINT_URL")
        if not root or not root.startswith("s3://") or "?" in root or not endpoint:
            return root
        # This default is also that of our own client.
        region = self.env.get("AWS_REGION") or self.env.get("AWS_DEFAULT_REGION") or "us-east-1"
        query = {"endpoint": endpoint, "region": region, "use_path_style": "true"}
        return f"{root}?{urlencode(query, safe=':/')}"

    @property
    def server_version(self) -> tuple[int, int] | None:
        """The major and minor version of Kubeflow Pipelines, if known."""
        match = re.match(VERSION, self.kubeflow_version or "")
        return (int(match[1]), int(match[2])) if match else None

    def image_problem(self) -> str | None:
        """A message about the images that no cluster can pull, if there are any."""
        images = [self.image, self.gpu.image] if self.gpu else [self.image]
        # A name without a slash means one of Docker's official images. The overlays come with REGISTRY.
        bare = [image for image in images if "/" not in image or image.startswith("REGISTRY/")]
        if self.preloaded or not bare:
            return None
        return (
            f"no cluster can pull {' or '.join(bare)}, as the name has no registry. Run `make images push "
            "REGISTRY=...`, and give the full name with --image, --gpu-image or in --config. If the image is "
            "preloaded on every node, add --set preloaded=true."
        )

    @model_validator(mode="after")
    def _fits_vertex(self) -> Self:
        if self.name != "vertex":
            return self
        places = [self, self.gpu or self]
        for key in NOT_ON_VERTEX:
            if any(getattr(place, key, None) for place in places):
                raise ValueError(f"Vertex AI takes no {key}")
        return self


# At least 1.5 times the peaks in docs/performance.md. A stage that works on one thread gets one CPU.
RESOURCES = {
    "ingest": {"cpu": "2", "memory": "4Gi"},
    "launch": {"cpu": "1", "memory": "1Gi"},
    "preprocess": {"cpu": "2", "memory": "10Gi"},
    "train": {"cpu": "4", "memory": "12Gi"},
    "cluster": {"cpu": "1", "memory": "10Gi"},
    "validate": {"cpu": "1", "memory": "6Gi"},
    "robustness": {"cpu": "2", "memory": "8Gi"},
    "report": {"cpu": "1", "memory": "6Gi"},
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


class _TextLoader(yaml.SafeLoader):
    """Leaves every value but null as text, so that 2.20 and 007 reach the profile as they were typed."""

    yaml_implicit_resolvers: ClassVar[Any] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def _read_config(config: Path) -> dict[str, Any]:
    try:
        values = yaml.load(config.read_bytes(), _TextLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{config}: cannot be read as YAML: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{config}: expected keys and values, such as `image: NAME`.")
    return values


def _parse_setting(setting: str) -> dict[str, Any]:
    key, equals, text = setting.partition("=")
    try:
        value = yaml.load(text, _TextLoader)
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
