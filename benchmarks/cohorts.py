"""Studies of several cohorts: accuracy beside a peer, false claims, planted subtypes, and cost.

    python benchmarks/cohorts.py accuracy FOLDER PEER    # each study under FOLDER that lists cohorts
    python benchmarks/cohorts.py null STUDY [TRIALS]     # its smaller cohorts, with outcomes shuffled in each
    python benchmarks/cohorts.py subtypes STUDY          # subtypes planted in its matrices
    python benchmarks/cohorts.py time STUDY              # beside one cohort of its size
    python benchmarks/cohorts.py scale COHORTS...        # simulated cohorts of 300 patients by 20,000 genes

PEER is a Python that has scikit-survival.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from accuracy import held_out_calls
from costs import measure
from large_study import write_parquet_study
from lifelines.utils import concordance_index

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.core.cohort import COHORT, Cohort, Layer, Outcome
from prognotype.core.plan import RunOptions
from prognotype.evaluation.cohorts import cohort_tables
from prognotype.evaluation.run import Run, of_method
from prognotype.evaluation.verdict import judge
from prognotype.readers.cohort.assembly import Reading
from prognotype.readers.pooled.study import load_any_study
from prognotype.readers.pooled.survey import survey_any_study
from prognotype.readers.study import top_level_keys
from prognotype.simulation import Scenario, simulate
from prognotype.stages.cluster import cluster, consensus
from prognotype.stages.ingest import ingest
from prognotype.stages.preprocess import preprocess
from prognotype.stages.train import train
from prognotype.statistics.association import adjusted_rand_index

METHODS = ("compact-rsc", "ridge-cox", "panel")
NULL_GENES = 300
# The share of genes that mark each planted subtype, and how far they move, in standard deviations.
MARKER_SHARE = 0.05
SHIFTS = (1.5, 2.0)


def read(study: Path | str) -> Reading:
    return survey_any_study(load_any_study(str(study))).checked()


def write_cohorts(cohorts: dict[str, Cohort], folder: Path) -> Path:
    for name, cohort in cohorts.items():
        write_parquet_study(replace(cohort, descriptors=cohort.descriptors[[]]), folder / name, name=name)
    study = folder / "study.yaml"
    study.write_text(yaml.safe_dump({"name": "Cohorts", "cohorts": [f"{n}/study.yaml" for n in cohorts]}))
    return study


def with_mrna(cohort: Cohort, layer: Layer) -> Cohort:
    profiles = replace(cohort.profiles, layers={"mrna": layer}, covariates=cohort.profiles.covariates[[]])
    return replace(cohort, profiles=profiles)


def fit(study: Path, folder: Path, options: RunOptions) -> Run:
    """The product's stages, up to the calls."""
    cohort, features = folder / "cohort", folder / "features"
    plan = ingest(str(study), options, cohort)
    preprocess(cohort, features)
    for replicate in plan.replicates:
        train(cohort, features, replicate.id, folder / "train" / replicate.id)
        cluster(cohort, folder / "train" / replicate.id, folder / "cluster" / replicate.id)
    consensus(cohort, [folder / "cluster" / replicate.id for replicate in plan.replicates], folder / "calls")
    return Run(CohortArtifact(cohort), folder / "calls")


def weighted_c(calls: pd.DataFrame) -> float:
    """The cohorts' mean C by lifelines, weighted by their events."""
    folds = [fold for _, fold in calls.groupby("fold")]
    c_index = [concordance_index(fold["time"], -fold["risk"], fold["event"]) for fold in folds]
    return float(np.average(c_index, weights=[fold["event"].sum() for fold in folds]))


def elastic_net_calls(study: Path, peer: str) -> pd.DataFrame:
    cohort = read(study).cohort
    fold = cohort.descriptors[COHORT].cat.codes.to_numpy()
    outcome = {"time": cohort.outcome.time, "event": cohort.outcome.event}
    values = np.hstack([layer.values for layer in cohort.profiles.layers.values()])
    with tempfile.TemporaryDirectory() as scratch:
        source, out = Path(scratch, "cohorts.npz"), Path(scratch, "risks.npy")
        np.savez(source, values=values, cohort=fold, **outcome)
        subprocess.run([peer, Path(__file__).with_name("elastic_net.py"), source, out], check=True)
        return pd.DataFrame({"fold": fold, "risk": np.load(out), **outcome})


def accuracy(folder: str, peer: str) -> None:
    rows = {}
    for study in sorted(Path(folder).rglob("study.yaml")):
        if "cohorts" in top_level_keys(str(study)):
            calls = held_out_calls(study, METHODS)
            row = {method: weighted_c(of_method(calls, method)) for method in METHODS}
            rows[study.parent.name] = row | {"elastic net": weighted_c(elastic_net_calls(study, peer))}
            print(study.parent.name, rows[study.parent.name], file=sys.stderr, flush=True)
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


def null(study: str, trials: str = "100") -> None:
    """Real values, in which cohorts differ in level. Their survival differs too, up to eightfold."""
    members = [member.cohort for member in read(study).members.values()]
    members = sorted(members, key=lambda cohort: len(cohort.outcome))[:4]
    layers = [cohort.profiles.layers["mrna"] for cohort in members]
    common = sorted(set.intersection(*(set(layer.features) for layer in layers)))
    claims = Counter[str]()
    for trial in range(int(trials)):
        random = np.random.default_rng(trial)
        genes = random.choice(np.array(common, dtype=object), NULL_GENES, replace=False)
        cohorts = {}
        for number, (cohort, layer) in enumerate(zip(members, layers, strict=True)):
            shuffled = cohort.outcome.take(random.permutation(len(cohort.outcome)))
            outcome = Outcome(shuffled.time * 2**number, shuffled.event)
            cohorts[f"cohort{number}"] = replace(with_mrna(cohort, layer.select(genes)), outcome=outcome)
        with tempfile.TemporaryDirectory() as scratch:
            options = RunOptions(methods=METHODS[:1], seeds=1, permutations=59)
            run = fit(write_cohorts(cohorts, Path(scratch)), Path(scratch), options)
            tables = cohort_tables(run)
            claims["prognostic"] += judge(run)[0].verdict == "prognostic"
        claims["holds in a new hospital"] += tables["cohorts_pooled"]["replication"][0] == "replicated"
        claims["pooled interval misses 0.5"] += not (
            tables["cohorts_pooled"]["c_lower"][0] <= 0.5 <= tables["cohorts_pooled"]["c_upper"][0]
        )
        claims["a cohort runs against the rest"] += bool(tables["cohorts"]["against_the_rest"].any())
        print(f"After {trial + 1} trials: { ({name: int(n) for name, n in claims.items()}) }", flush=True)


def planted(layer: Layer, subtypes: np.ndarray, marks: pd.DataFrame, shift: float) -> Layer:
    """``marks``, (genes, subtypes), has each marker's direction. Counts are shifted as logs."""
    is_counts = layer.scale_traits.is_unlogged
    logs = np.log2(layer.values + 1) if is_counts else layer.values
    logs = logs + shift * np.nanstd(logs, axis=0) * marks.loc[layer.features].to_numpy().T[subtypes]
    values = np.round(np.maximum(2**logs - 1, 0)) if is_counts else logs
    return replace(layer, values=values.astype(np.float32))


def subtypes(study: str) -> None:
    """Each cohort has its own mix of the subtypes. A shift of 0 shows what the matrices hold alone."""
    reading = read(study)
    genes = reading.cohort.profiles.layers["mrna"].features
    for k, shift in [(2, 0), *((k, shift) for k in (2, 3) for shift in SHIFTS)]:
        random = np.random.default_rng(k)
        directions = random.choice([-1, 1], (len(genes), k)) * (random.random((len(genes), k)) < MARKER_SHARE)
        cohorts, truth = {}, []
        for name, member in reading.members.items():
            cohort = member.cohort
            truth.append(random.choice(k, len(cohort.outcome), p=random.dirichlet([20] * k)))
            layer = planted(cohort.profiles.layers["mrna"], truth[-1], pd.DataFrame(directions, genes), shift)
            cohorts[name] = with_mrna(cohort, layer)
        with tempfile.TemporaryDirectory() as scratch:
            options = RunOptions(methods=("molecular-subtypes",), permutations=0)
            calls = fit(write_cohorts(cohorts, Path(scratch)), Path(scratch), options).held_out
        calls = calls.assign(truth=np.concatenate(truth)[calls["row"]])
        each = [adjusted_rand_index(fold["truth"], fold["subtype"]) for _, fold in calls.groupby("fold")]
        overall = adjusted_rand_index(calls["truth"], calls["subtype"])
        found = calls.groupby("fold")["k"].first().tolist()
        print(f"{k} subtypes, {shift} SD: ARI {overall:.2f}, lowest in a cohort {min(each):.2f}, k {found}")


def run_cost(study: Path | str, *options: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        return str(measure("-m", "prognotype", "run", study, "--out", Path(scratch, "result"), *options))


def time(study: str) -> None:
    """The one cohort has the same patients, and the genes that the pooled model reads."""
    cohort = read(study).cohort
    layer = cohort.profiles.layers["mrna"]
    assert layer.platforms is not None
    layer = layer.select(layer.features[layer.platforms.share_measuring(layer.features) >= 0.5])
    noise = np.random.default_rng(0).normal(size=layer.values.shape)
    values = np.where(np.isnan(layer.values), noise, layer.values).astype(np.float32)
    layers = {"mrna": replace(layer, values=values + 8, scale="log", platforms=None)}
    single = Cohort(replace(cohort.profiles, layers=layers), cohort.outcome, cohort.descriptors[[]])
    with tempfile.TemporaryDirectory() as scratch:
        genes = Path(study).parent.resolve() / load_any_study(study).gene_ids
        print("One cohort:", run_cost(write_parquet_study(single, Path(scratch), gene_ids=str(genes))))
    print("Several:", run_cost(study))


def scale(*counts: str) -> None:
    for count in map(int, counts):
        scenario = Scenario(patients=300 * count, features=(20_000, 1, 1), structure="gradient", missing=0)
        everyone = simulate(scenario).cohort
        everyone = replace(
            everyone, profiles=replace(everyone.profiles, layers={"mrna": everyone.layers["mrna"]})
        )
        cohorts = {f"cohort{n}": everyone.take(np.arange(300 * n, 300 * (n + 1))) for n in range(count)}
        with tempfile.TemporaryDirectory() as scratch:
            study = write_cohorts(cohorts, Path(scratch))
            del everyone, cohorts
            print(f"{count} cohorts:", run_cost(study, "--permutations=20"), flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, null, subtypes, time, scale)}
    parts[sys.argv[1]](*sys.argv[2:])
