"""Joins the replicates, takes the consensus over seeds, and saves the models."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import ArtifactWriter, read_manifest, read_table
from prognotype.artifacts.schemas import SUBTYPE_TABLES, conform
from prognotype.artifacts.subtypes import SubtypeRows, calls_of, fit_key
from prognotype.core.fitted import Calls
from prognotype.core.splits import Split
from prognotype.methods.base import Method
from prognotype.methods.consensus import Vote
from prognotype.methods.partitions import renumbered
from prognotype.methods.registry import planned_method
from prognotype.stages.cluster.models import save_models


def consensus(cohort: Path, replicates: list[Path], out: Path) -> None:
    """Write the subtypes artifact: every replicate's tables, with the consensus over seeds (seed null)."""
    source = CohortArtifact(cohort)
    replicates = _in_planned_order(source, replicates)
    writer = ArtifactWriter(out, "consensus", [cohort, *replicates])
    tables = {
        name: conform(schema, (read_table(replicate, name) for replicate in replicates))
        for name, schema in SUBTYPE_TABLES.items()
    }
    rows, saved_calls = SubtypeRows(source.patients), {}
    for method in map(planned_method, source.plan.methods):
        saved_calls[method.name] = _add_consensus(rows, source, method, tables)
    per_layer = tables["layer_risks"].groupby(["method", "repeat", "fold", "layer", "patient"], sort=False)
    added = {"predictions": rows.table("predictions"), "layer_risks": per_layer["risk"].mean().reset_index()}
    for name, table in tables.items():
        tables[name] = conform(SUBTYPE_TABLES[name], [added.get(name, pd.DataFrame()), table])
        writer.table(name, tables[name])
    for name in sorted({path.stem for replicate in replicates for path in replicate.glob("extra/*.parquet")}):
        parts = [path for replicate in replicates for path in replicate.glob(f"extra/{name}.parquet")]
        writer.table(f"extra/{name}", pd.concat(map(pd.read_parquet, parts), ignore_index=True))
    save_models(writer, source, replicates, saved_calls, tables["layer_risks"])
    writer.finish()


def _in_planned_order(source: CohortArtifact, replicates: list[Path]) -> list[Path]:
    names = [read_manifest(folder).settings["replicate"] for folder in replicates]
    counts = {arrived.id: arrived.part[1] for arrived in map(source.plan.replicate, names)}
    planned = [name for whole in source.plan.replicates for name in whole.parts(counts.get(whole.id, 1))]
    missing, surplus = Counter(planned) - Counter(names), Counter(names) - Counter(planned)
    if missing or surplus:
        raise RuntimeError(f"Each replicate must arrive once. Missing: {[*missing]}. Surplus: {[*surplus]}.")
    return [replicates[names.index(name)] for name in planned]


def _add_consensus(
    rows: SubtypeRows, source: CohortArtifact, method: Method[Any], tables: dict[str, pd.DataFrame]
) -> list[tuple[Split, Calls]]:
    """Add the method's consensus on each split, and return the calls that its saved model stands for."""
    predictions, fits = (_by_split(tables[name], method.name) for name in ("predictions", "fits"))
    whole_cohort: Calls | None = None
    saved = []
    for split in source.splits:
        if (key := (split.repeat, split.fold)) not in predictions:
            continue
        cuts = fits[key].query("shuffle == 0").set_index("seed")["cuts"]
        seeds = {seed: calls_of(fit, cuts[seed]) for seed, fit in predictions[key].groupby("seed")}
        flagged = predictions[key]["flagged"].to_numpy()[: len(source.patients)]
        training = [calls.take(split.fitting_rows(flagged)) for calls in seeds.values()]
        calls, _ = Vote.fit(training, leader_alone=method.stacks_seeds).apply(list(seeds.values()))
        if split.is_full:
            whole_cohort = calls
        elif method.matches_folds and whole_cohort:
            calls = seeds[0] = renumbered(calls, whole_cohort, split.fitting_rows(flagged), source.outcome)
        rows.add_predictions(fit_key(method.name, None, split), split, calls, flagged)
        if method.stacks_seeds or 0 in seeds:
            saved.append((split, calls if method.stacks_seeds else seeds[0]))
    return saved


def _by_split(table: pd.DataFrame, method: str) -> dict[tuple[int | None, ...], pd.DataFrame]:
    """A method's rows by repeat and fold, which are None for the whole cohort."""
    groups = table[table["method"] == method].groupby(["repeat", "fold"], dropna=False)
    return {tuple(None if pd.isna(n) else int(n) for n in key): rows for key, rows in groups}
