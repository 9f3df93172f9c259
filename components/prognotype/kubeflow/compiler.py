"""The pipelines' graphs, and their YAML: for upload, or as resources for ``kubectl apply``.

A study's graph has two flat loops, and only a loop's item and artifacts enter it. Nested loops, conditions
and upstream parameters inside a loop give wrong values under kfp's local runner, which loops only over a
task's return value. Servers up to 2.16 cannot join the artifacts of an If and an Else.
"""

import hashlib
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from kfp import dsl
from kfp.compiler import Compiler, KubernetesManifestOptions
from kfp.dsl.graph_component import GraphComponent

from prognotype.core.errors import InputError
from prognotype.kubeflow import tasks
from prognotype.kubeflow.launch import UNSET
from prognotype.kubeflow.pods import task_factory
from prognotype.kubeflow.profiles import Gpu, Profile
from prognotype.storage.addresses import local_output


def build_pipeline(profile: Profile) -> GraphComponent:
    """The pipeline, with its tasks placed and sized as the profile says."""
    add = partial(task_factory, profile)

    @dsl.pipeline(name="prognotype", pipeline_root=profile.pipeline_root)
    def prognotype(
        study: str,
        output: str,
        preset: str = "",
        methods: str = "",
        seeds: int = UNSET,
        repeats: int = UNSET,
        permutations: int = UNSET,
    ) -> None:
        """Find prognostic subtypes, and judge them on held-out patients.

        Args:
            study: The study file, as a gs://, s3:// or minio:// address, or a path on the mounted volume.
            output: The folder that gets one subfolder per run, and latest.json.
            preset: A named set of methods, such as owens2021. Empty means the default.
            methods: Method names separated by commas, the primary one first. Empty means the preset's.
            seeds: Seeds per method. -1 means the preset's.
            repeats: Repeats of cross-validation. 0 fits the full cohort only, and -1 means the preset's.
            permutations: Shuffles behind the verdict. 0 skips the test, and -1 means the preset's.
        """
        counts = {"seeds": seeds, "repeats": repeats, "permutations": permutations}
        compiled_in = {"train_tasks": profile.train_tasks, "mount_path": profile.mount_path}
        ingest = add("ingest", tasks.ingest)
        ingested = ingest(study=study, output=output, preset=preset, methods=methods, **counts, **compiled_in)
        cohort, launch = ingested.outputs["cohort"], ingested.outputs["launch"]
        preprocessed = add("preprocess", tasks.preprocess)(cohort=cohort, launch=launch)
        features = preprocessed.outputs["features"]

        def train_and_cluster(groups: Any, what: str, gpu: Gpu | None) -> dsl.Collected:
            with dsl.ParallelFor(groups, parallelism=profile.parallelism) as group:
                embeddings = add("train", tasks.train, f"train-{what}", gpu)(
                    cohort=cohort, features=features, launch=launch, group=group, expect_gpu=gpu is not None
                ).output
                cluster = add("cluster", tasks.cluster, f"cluster-{what}")
                clustered = cluster(cohort=cohort, embeddings=embeddings)
            return dsl.Collected(clustered.output)

        networks = train_and_cluster(ingested.outputs["Output"], "networks", profile.gpu)
        others = train_and_cluster(preprocessed.outputs["Output"], "other-methods", None)
        consensus = add("cluster", tasks.consensus, "cluster-consensus")
        subtypes = consensus(cohort=cohort, networks=networks, others=others).output
        validate = add("validate", tasks.validate)
        validation = validate(cohort=cohort, features=features, subtypes=subtypes).output
        robust = add("robustness", tasks.robustness)(cohort=cohort, subtypes=subtypes).output
        report = add("report", tasks.report)
        report(cohort=cohort, subtypes=subtypes, validation=validation, robust=robust, launch=launch)

    return prognotype


def build_validation(profile: Profile) -> GraphComponent:
    """The pipeline of ``prognotype validate``: one task, which reads users' files and is sized as ingest."""

    @dsl.pipeline(name="prognotype-validate", pipeline_root=profile.pipeline_root)
    def validate(
        model: str,
        study: str,
        output: str,
        training: str = "",
        references: dict[str, str] = {},  # noqa: B006
        scaling: str = "",
    ) -> None:
        """Test a saved model, frozen, in a new cohort.

        Args:
            model: A folder under a result's models/, or the result itself.
            study: The new cohort's study file.
            output: A new folder for the report, summary and tables.
            training: The model's own study file, to leave out the patients in both.
            references: By layer, a matrix of 20 or more tumours of the cohort's platform.
            scaling: within_cohort or as_measured. Empty scales within the cohort only on another platform.
        """
        addresses = {"model": model, "study": study, "output": output, "training": training}
        add = task_factory(profile, "ingest", tasks.validate_model, "validate-model")
        add(**addresses, references=references, scaling=scaling, mount_path=profile.mount_path)

    return validate


PIPELINES = {"run": build_pipeline, "validate": build_validation}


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


def pipeline_yaml(profile: Profile, pipeline: str = "run", **compiler_options: Any) -> str:
    """The compiled pipeline, as a server or Vertex AI takes it."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "pipeline.yaml")
        Compiler().compile(PIPELINES[pipeline](profile), str(path), **compiler_options)
        return path.read_text(encoding="utf-8")


def kubernetes_yaml(profile: Profile, pipeline: str = "run") -> str:
    """An immutable PipelineVersion, named by its content, and its Pipeline unless ``manifests/`` has it."""
    digest = hashlib.sha256(pipeline_yaml(profile, pipeline).encode()).hexdigest()[:10]
    name = f"prognotype-{pipeline}-{profile.name}-{digest}".replace("-run-", "-")
    options = KubernetesManifestOptions(
        pipeline_version_name=name,
        pipeline_version_display_name=name,
        include_pipeline_manifest=pipeline != "run",
    )
    return pipeline_yaml(
        profile, pipeline, kubernetes_manifest_format=True, kubernetes_manifest_options=options
    )
