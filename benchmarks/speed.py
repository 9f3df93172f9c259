"""The product beside its baselines, in turn, on simulated data of the liver paper's size.

    python benchmarks/speed.py [ROUNDS]

Each measurement is a process of its own. Exits 1 if a target is missed.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pieces
from costs import Cost, measure
from large_study import PAPER_SIZE, write_large_study

from prognotype.core.plan import RunOptions
from prognotype.methods.presets import PRESETS
from prognotype.stages.ingest import ingest
from prognotype.stages.preprocess import preprocess

# Each piece's baseline, and how many times as fast it must be.
RATIOS = {
    **dict.fromkeys(("ae-rs", "ae-rc", "ae-rsc"), ("Keras RS", 1.5)),
    **dict.fromkeys(("ae-mse", "ae-bce"), ("Keras MSE", 4)),
    "default study": ("Keras RS", 1 / 4),
    "Cox screen": ("lifelines loop", 200),
}
MOST_SECONDS = {"--help": 0.5}
MOST_GIGABYTES = {"default study": 4, "owens2021, one epoch": 6}


def run(study: Path, *options: str) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        return measure("-m", "prognotype", "run", study, "--out", Path(scratch, "result"), *options)


def take_turns(folder: Path, rounds: int) -> pd.DataFrame:
    study = write_large_study(PAPER_SIZE, folder / "study")
    ingest(str(study), RunOptions(preset="owens2021", seeds=2, repeats=0), folder / "cohort")
    preprocess(folder / "cohort", folder / "features")
    rows = []

    def record(work: str, cost: Cost) -> None:
        print(f"{work}: {cost.seconds:.2f} s, {cost.gigabytes:.2f} GB", file=sys.stderr, flush=True)
        rows.append({"work": work} | vars(cost))

    for _ in range(rounds):
        for work in pieces.PIECES:
            cost = measure(pieces.__file__, work, folder)
            record(work, replace(cost, seconds=float(cost.said)))
        record("default study", run(study))
        record("--help", measure("-m", "prognotype", "--help"))

    # Every epoch holds the same arrays, so one shows the preset's memory, folds and shuffles included.
    brief = {method: {"epochs": 1} for method in PRESETS["owens2021"].methods}
    study = write_large_study(PAPER_SIZE, folder / "brief", settings=brief)
    record("owens2021, one epoch", run(study, "--preset=owens2021", "--seeds=1"))
    return pd.DataFrame(rows)


def summarise(costs: pd.DataFrame) -> pd.DataFrame:
    by_work = costs.groupby("work", sort=False)
    table = by_work["seconds"].agg(["median", "min", "max"]).assign(GB=by_work["gigabytes"].max())
    table = table.join(pd.DataFrame(RATIOS, index=["baseline", "must be"]).T)
    table["times as fast"] = table["baseline"].map(table["median"]) / table["median"]
    table["missed"] = (
        (table["times as fast"] < table["must be"].astype(float))
        | (table["median"] > table.index.map(MOST_SECONDS))
        | (table["GB"] > table.index.map(MOST_GIGABYTES))
    )
    return table


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        summary = summarise(take_turns(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 3))
    print(summary.round(2).to_string(na_rep=""))
    sys.exit(int(summary["missed"].any()))
