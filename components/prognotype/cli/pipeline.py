"""``prognotype compile``, ``submit`` and ``schedule``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from prognotype.cli.options import Methods, Permutations, Preset, Repeats, Seeds, Study, run_options
from prognotype.core.errors import InputError

if TYPE_CHECKING:
    from prognotype.core.plan import RunOptions
    from prognotype.kubeflow.profiles import Profile

ProfileName = Annotated[str, typer.Option("--profile", metavar="NAME", help="cpu, gpu or vertex.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="YAML that changes the profile.")]
Image = Annotated[str | None, typer.Option(metavar="NAME", help="The CPU image.")]
GpuImage = Annotated[str | None, typer.Option(metavar="NAME", help="The CUDA image, for training networks.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one key of the profile.")
]
Output = Annotated[
    str, typer.Option("--output", "--out", metavar="DIR", help="The folder that gets one subfolder per run.")
]
Host = Annotated[str, typer.Option(metavar="URL", envvar="KF_PIPELINES_ENDPOINT", help="The server.")]
Namespace = Annotated[str | None, typer.Option(metavar="NAME", help="Yours, on a multi-user server.")]
Token = Annotated[
    str | None,
    typer.Option(
        metavar="TEXT",
        envvar="PROGNOTYPE_TOKEN",
        help="A bearer token. Prefer the variable: other users can see a command line.",
    ),
]
ServiceAccount = Annotated[str | None, typer.Option(metavar="NAME", help="The account that pods run as.")]
Name = Annotated[str | None, typer.Option(metavar="TEXT", help="The name in the UI. By default, the output.")]


def compile(
    profile: ProfileName = "cpu",
    out: Annotated[str, typer.Option(metavar="FILE", help="The YAML file to write.")] = "pipeline.yaml",
    config: Config = None,
    image: Image = None,
    gpu_image: GpuImage = None,
    settings: Settings = None,
    kubernetes: Annotated[
        bool, typer.Option("--kubernetes", help="Write a PipelineVersion resource.")
    ] = False,
    pipeline: Annotated[
        str, typer.Option(metavar="NAME", help="Which command's pipeline: run or validate.")
    ] = "run",
) -> None:
    """Write the Kubeflow pipeline as YAML.

    \b
    Example:
      prognotype compile --profile gpu --set resources.train.memory=16Gi --out pipeline.yaml
    """
    from prognotype.kubeflow.compiler import write_pipeline

    chosen = chosen_profile(profile, config, image, gpu_image, settings)
    write_pipeline(chosen, out, kubernetes=kubernetes, pipeline=pipeline)
    if problem := chosen.image_problem():
        typer.echo(f"Warning: {problem}", err=True)
    typer.echo(f"Pipeline: {out}")


def submit(
    study: Study,
    output: Output,
    host: Host,
    namespace: Namespace = None,
    token: Token = None,
    service_account: ServiceAccount = None,
    name: Name = None,
    preset: Preset = None,
    methods: Methods = None,
    seeds: Seeds = None,
    repeats: Repeats = None,
    permutations: Permutations = None,
    profile: ProfileName = "cpu",
    config: Config = None,
    image: Image = None,
    gpu_image: GpuImage = None,
    settings: Settings = None,
) -> None:
    """Start one run on Kubeflow Pipelines.

    \b
    Example:
      prognotype submit gs://lab/lihc/study.yaml --output gs://lab/results/lihc \\
        --host http://localhost:8080 --config profile.yaml
    """
    from prognotype.kubeflow.client import Server, submit_run

    options = run_options(preset, methods, seeds, repeats, permutations)
    chosen = chosen_profile(profile, config, image, gpu_image, settings)
    chosen, parameters = _checked_run(study, output, options, chosen)
    server = Server(host, namespace, token, service_account)
    typer.echo(f"Run: {submit_run(server, chosen, name or parameters['output'], parameters)}")


def schedule(
    study: Study,
    output: Output,
    cron: Annotated[str, typer.Option(metavar="FIELDS", help="When to run: five cron fields, in UTC.")],
    host: Host,
    namespace: Namespace = None,
    token: Token = None,
    service_account: ServiceAccount = None,
    name: Name = None,
    preset: Preset = None,
    methods: Methods = None,
    seeds: Seeds = None,
    repeats: Repeats = None,
    permutations: Permutations = None,
    profile: ProfileName = "cpu",
    config: Config = None,
    image: Image = None,
    gpu_image: GpuImage = None,
    settings: Settings = None,
) -> None:
    """Run a study on a schedule, on Kubeflow Pipelines.

    It replaces any schedule of the same name.

    \b
    Example:
      prognotype schedule gs://lab/lihc/study.yaml --output gs://lab/results/lihc \\
        --cron '0 6 * * 1' --host http://localhost:8080 --config profile.yaml
    """
    from prognotype.kubeflow.client import Server, schedule_runs

    options = run_options(preset, methods, seeds, repeats, permutations)
    chosen = chosen_profile(profile, config, image, gpu_image, settings)
    chosen, parameters = _checked_run(study, output, options, chosen)
    server = Server(host, namespace, token, service_account)
    page, replaced = schedule_runs(server, chosen, name or parameters["output"], parameters, cron)
    typer.echo(f"Schedule{' (replaces the earlier one)' if replaced else ''}: {page}")


def chosen_profile(
    name: str, config: Path | None, image: str | None, gpu_image: str | None, settings: list[str] | None
) -> "Profile":
    """The named profile, changed by the file and then by the options."""
    from prognotype.kubeflow.profiles import load_profile

    if gpu_image and name == "cpu":
        raise typer.BadParameter("the cpu profile uses no GPU. Add --profile gpu.", param_hint="--gpu-image")
    images = [f"{key}={value}" for key, value in {"image": image, "gpu.image": gpu_image}.items() if value]
    return load_profile(name, config, [*images, *(settings or ())])


def _checked_run(
    study: str, output: str, options: "RunOptions", profile: "Profile"
) -> tuple["Profile", dict[str, Any]]:
    """The profile and parameters of a run that can start. One that trains no network gets no GPU."""
    from prognotype.kubeflow.parameters import pipeline_parameters, reachable_from_pods
    from prognotype.methods.planning import check_options
    from prognotype.methods.presets import PRESETS
    from prognotype.methods.registry import method_types

    check_options(options)
    for address in (study, output):
        if not reachable_from_pods(address, profile.mount_path):
            raise InputError(
                f"{address}: the cluster cannot see this path. "
                "Give a gs:// or s3:// address, or a path on the volume that the profile mounts."
            )
    names = options.methods or PRESETS[options.preset or "default"].methods
    if not any(method_types()[name].trains_network for name in names):
        profile = profile.model_copy(update={"gpu": None})
    return profile, pipeline_parameters(study, output.rstrip("/"), options)
