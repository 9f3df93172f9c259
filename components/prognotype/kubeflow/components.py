"""One thin component per stage. kfp copies each function's source into the compiled pipeline.

So a body imports what it needs, and ``from __future__ import annotations`` must stay out of this file.
"""

from kfp.dsl import HTML, Artifact, Dataset, Input, Metrics, Output


def ingest(
    study: str,
    output: str,
    preset: str,
    methods: str,
    seeds: int,
    repeats: int,
    permutations: int,
    train_tasks: int,
    mount_path: str,
    cohort: Output[Dataset],
    launch: Output[Artifact],
) -> list[str]:
    """Check the parameters, read the study and plan the run."""
    from prognotype.kubeflow import tasks

    parameters = {"preset": preset, "methods": methods}
    counts = {"seeds": seeds, "repeats": repeats, "permutations": permutations}
    return tasks.ingest(study, output, {**parameters, **counts}, int(train_tasks), mount_path, cohort, launch)


def preprocess(cohort: Input[Dataset], launch: Input[Artifact], features: Output[Dataset]) -> list[str]:
    """Fit each recipe on each split's training patients."""
    from prognotype.kubeflow import tasks

    return tasks.preprocess(cohort, launch, features)


def train(
    cohort: Input[Dataset],
    features: Input[Dataset],
    launch: Input[Artifact],
    group: str,
    expect_gpu: bool,
    embeddings: Output[Dataset],
) -> None:
    """Train one group of replicates, and embed every patient."""
    from prognotype.kubeflow import tasks

    tasks.train(cohort, features, launch, group, expect_gpu, embeddings)


def cluster(cohort: Input[Dataset], embeddings: Input[Dataset], clusters: Output[Dataset]) -> None:
    """Find subtypes in one group's embeddings."""
    from prognotype.kubeflow import tasks

    tasks.cluster(cohort, embeddings, clusters)


def consensus(
    cohort: Input[Dataset],
    networks: Input[list[Dataset]],
    others: Input[list[Dataset]],
    subtypes: Output[Dataset],
) -> None:
    """Take the consensus over seeds, and save the models."""
    from prognotype.kubeflow import tasks

    tasks.consensus(cohort, [*networks, *others], subtypes)


def validate(
    cohort: Input[Dataset], features: Input[Dataset], subtypes: Input[Dataset], validation: Output[Dataset]
) -> None:
    """Judge the subtypes and risks on held-out patients."""
    from prognotype.kubeflow import tasks

    tasks.validate(cohort, features, subtypes, validation)


def robustness(cohort: Input[Dataset], subtypes: Input[Dataset], robust: Output[Dataset]) -> None:
    """Find the features and pathways behind the subtypes."""
    from prognotype.kubeflow import tasks

    tasks.robustness(cohort, subtypes, robust)


def report(
    cohort: Input[Dataset],
    subtypes: Input[Dataset],
    validation: Input[Dataset],
    robust: Input[Dataset],
    launch: Input[Artifact],
    page: Output[HTML],
    headline: Output[Metrics],
) -> None:
    """Write the report, and publish the result at the run's output."""
    from prognotype.kubeflow import tasks

    tasks.report([cohort, subtypes, validation, robust], launch, page, headline)


def validate_model(
    model: str,
    study: str,
    output: str,
    training: str,
    references: dict[str, str],
    scaling: str,
    mount_path: str,
    page: Output[HTML],
    headline: Output[Metrics],
) -> None:
    """Test a saved model in a new cohort, and publish the report."""
    from prognotype.kubeflow import tasks

    tasks.validate_model(model, study, output, training, references, scaling, mount_path, page, headline)
