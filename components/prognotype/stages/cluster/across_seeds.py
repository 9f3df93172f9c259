"""Joins the replicates, takes the consensus over seeds, and saves the models."""

from collections import Counter
from pathlib import Path

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import ArtifactWriter, read_manifest, read_table
from prognotype.artifacts.schemas import SUBTYPE_TABLES, conform
from prognotype.artifacts.subtypes import SubtypeRows, calls_of, fit_key
from prognotype.core.splits import Split
from prognotype.methods.consensus import Vote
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
    rows = SubtypeRows(source.patients)
    splits = {(-1, -1) if split.is_full else (split.repeat, split.fold): split for split in source.splits}
    by_split = (
        tables["predictions"]
        .fillna({"repeat": -1, "fold": -1})
        .groupby(["method", "repeat", "fold"], sort=False)
    )
    for (method, repeat, fold), seeds in by_split:
        _add_consensus(rows, method, splits[repeat, fold], seeds)
    per_layer = tables["layer_risks"].groupby(["method", "repeat", "fold", "layer", "patient"], sort=False)
    added = {"predictions": rows.table("predictions"), "layer_risks": per_layer["risk"].mean().reset_index()}
    for name, table in tables.items():
        tables[name] = conform(SUBTYPE_TABLES[name], [added.get(name, pd.DataFrame()), table])
        writer.table(name, tables[name])
    for name in sorted({path.stem for replicate in replicates for path in replicate.glob("extra/*.parquet")}):
        parts = [path for replicate in replicates for path in replicate.glob(f"extra/{name}.parquet")]
        writer.table(f"extra/{name}", pd.concat(map(pd.read_parquet, parts), ignore_index=True))
    save_models(writer, source, replicates, tables["predictions"], tables["layer_risks"])
    writer.finish()


def _in_planned_order(source: CohortArtifact, replicates: list[Path]) -> list[Path]:
    names = [read_manifest(folder).settings["replicate"] for folder in replicates]
    planned = [replicate.id for replicate in source.plan.replicates]
    missing, surplus = Counter(planned) - Counter(names), Counter(names) - Counter(planned)
    if missing or surplus:
        raise RuntimeError(f"Each replicate must arrive once. Missing: {[*missing]}. Surplus: {[*surplus]}.")
    return [replicates[names.index(name)] for name in planned]


def _add_consensus(rows: SubtypeRows, method: str, split: Split, seeds: pd.DataFrame) -> None:
    """``seeds`` has each successful seed's rows for the whole cohort, in the cohort's order."""
    calls = [calls_of(fit) for _, fit in seeds.groupby("seed")]
    flagged = seeds["flagged"].to_numpy()[: len(calls[0].risk)]
    vote = Vote.fit([seed.take(split.fitting_rows(flagged)) for seed in calls])
    agreed, confidence = vote.apply(calls)
    rows.add_predictions(fit_key(method, None, split), split, agreed, flagged, confidence)
