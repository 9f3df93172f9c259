"""The graph as YAML: for upload, or as resources for ``kubectl apply``."""

import hashlib
import tempfile
from pathlib import Path

from kfp.compiler import Compiler, KubernetesManifestOptions

from prognotype.core.errors import InputError
from prognotype.kubeflow.graph import build_pipeline
from prognotype.kubeflow.profiles import Profile
from prognotype.storage.addresses import local_output


def write_pipeline(profile: Profile, address: str, *, kubernetes: bool = False) -> None:
    """Write the YAML to a file, which may be an earlier pipeline but nothing else, such as a study."""
    out = local_output(address)
    text = kubernetes_yaml(profile) if kubernetes else pipeline_yaml(profile)
    try:
        if out.is_file() and out.stat().st_size and b"pipelineInfo:" not in out.read_bytes():
            raise InputError(f"{out} exists and is not a pipeline, so it is left alone. Choose another name.")
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{out}: cannot write there ({error.strerror}).") from None


def pipeline_yaml(profile: Profile) -> str:
    """The compiled pipeline, as a server or Vertex AI takes it."""
    return _compile(profile, None)


def kubernetes_yaml(profile: Profile) -> str:
    """A PipelineVersion of the Pipeline in ``manifests/``. It is immutable, so its content names it."""
    digest = hashlib.sha256(pipeline_yaml(profile).encode()).hexdigest()[:10]
    name = f"prognotype-{profile.name}-{digest}"
    options = KubernetesManifestOptions(pipeline_version_name=name, pipeline_version_display_name=name)
    return _compile(profile, options)


def _compile(profile: Profile, options: KubernetesManifestOptions | None) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "pipeline.yaml")
        Compiler().compile(
            build_pipeline(profile),
            str(path),
            kubernetes_manifest_format=options is not None,
            kubernetes_manifest_options=options,
        )
        return path.read_text(encoding="utf-8")
