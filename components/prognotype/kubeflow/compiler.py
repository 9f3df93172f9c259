"""The graph as YAML: for upload, or as resources for ``kubectl apply``."""

import hashlib
import tempfile
from pathlib import Path

from kfp.compiler import Compiler, KubernetesManifestOptions

from prognotype.core.errors import InputError
from prognotype.kubeflow.graph import PIPELINES
from prognotype.kubeflow.profiles import Profile
from prognotype.storage.addresses import local_output


def write_pipeline(
    profile: Profile, address: str, *, kubernetes: bool = False, pipeline: str = "run"
) -> None:
    """Write the YAML to a file, which may be an earlier pipeline but nothing else, such as a study."""
    out = local_output(address)
    if pipeline not in PIPELINES:
        raise InputError(f"--pipeline {pipeline}: choose from {', '.join(PIPELINES)}.")
    text = (kubernetes_yaml if kubernetes else pipeline_yaml)(profile, pipeline)
    try:
        if out.is_file() and out.stat().st_size and b"pipelineInfo:" not in out.read_bytes():
            raise InputError(f"{out} exists and is not a pipeline, so it is left alone. Choose another name.")
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{out}: cannot write there ({error.strerror}).") from None


def pipeline_yaml(profile: Profile, pipeline: str = "run") -> str:
    """The compiled pipeline, as a server or Vertex AI takes it."""
    return _compile(profile, pipeline, None)


def kubernetes_yaml(profile: Profile, pipeline: str = "run") -> str:
    """An immutable PipelineVersion, named by its content, and its Pipeline unless ``manifests/`` has it."""
    digest = hashlib.sha256(pipeline_yaml(profile, pipeline).encode()).hexdigest()[:10]
    name = f"prognotype-{pipeline}-{profile.name}-{digest}".replace("-run-", "-")
    options = KubernetesManifestOptions(
        pipeline_version_name=name,
        pipeline_version_display_name=name,
        include_pipeline_manifest=pipeline != "run",
    )
    return _compile(profile, pipeline, options)


def _compile(profile: Profile, pipeline: str, options: KubernetesManifestOptions | None) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "pipeline.yaml")
        Compiler().compile(
            PIPELINES[pipeline](profile),
            str(path),
            kubernetes_manifest_format=options is not None,
            kubernetes_manifest_options=options,
        )
        return path.read_text(encoding="utf-8")
