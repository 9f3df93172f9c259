"""The pipeline's graph.

It has two flat loops, and only a loop's item and artifacts enter it. Nested loops, conditions and upstream
parameters inside a loop give wrong values under kfp's local runner, which loops only over a task's return
value. Servers up to 2.16 cannot join the artifacts of an If and an Else.
"""

from functools import partial
from typing import Any

from kfp import dsl
from kfp.dsl.graph_component import GraphComponent

from prognotype.kubeflow import components
from prognotype.kubeflow.parameters import UNSET
from prognotype.kubeflow.pods import task_factory
from prognotype.kubeflow.profiles import Gpu, Profile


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
        ingested = add("ingest", components.ingest)(
            study=study,
            output=output,
            preset=preset,
            methods=methods,
            seeds=seeds,
            repeats=repeats,
            permutations=permutations,
            train_tasks=profile.train_tasks,
            mount_path=profile.mount_path,
        )
        cohort, launch = ingested.outputs["cohort"], ingested.outputs["launch"]
        preprocessed = add("preprocess", components.preprocess)(cohort=cohort, launch=launch)
        features = preprocessed.outputs["features"]

        def train_and_cluster(groups: Any, what: str, gpu: Gpu | None) -> dsl.Collected:
            with dsl.ParallelFor(groups, parallelism=profile.parallelism) as group:
                embeddings = add("train", components.train, f"train-{what}", gpu)(
                    cohort=cohort, features=features, launch=launch, group=group, expect_gpu=gpu is not None
                ).output
                cluster = add("cluster", components.cluster, f"cluster-{what}")
                clustered = cluster(cohort=cohort, embeddings=embeddings)
            return dsl.Collected(clustered.output)

        networks = train_and_cluster(ingested.outputs["Output"], "networks", profile.gpu)
        others = train_and_cluster(preprocessed.outputs["Output"], "other-methods", None)
        consensus = add("cluster", components.consensus, "cluster-consensus")
        subtypes = consensus(cohort=cohort, networks=networks, others=others).output
        validate = add("validate", components.validate)
        validation = validate(cohort=cohort, features=features, subtypes=subtypes).output
        robust = add("robustness", components.robustness)(cohort=cohort, subtypes=subtypes).output
        report = add("report", components.report)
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
        task_factory(profile, "ingest", components.validate_model, "validate-model")(
            model=model,
            study=study,
            output=output,
            training=training,
            references=references,
            scaling=scaling,
            mount_path=profile.mount_path,
        )

    return validate


PIPELINES = {"run": build_pipeline, "validate": build_validation}
