"""How often a patient's second sample is found, and how often strangers are taken for one.

python benchmarks/second_samples.py strangers STUDY.yaml...   the closest strangers, and false pairs
python benchmarks/second_samples.py found STUDY.yaml          second samples planted in its first layer
python benchmarks/second_samples.py verdict STUDY.yaml        false "prognostic", with and without the search
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtri
from verdict import verdict_and_ratios

from prognotype.core.cohort import Cohort, Layer, Outcome, Profiles
from prognotype.readers.cohort import duplicates
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study

SHUFFLES = 200
DAYS_IN_MONTH = 30
Row = dict[str, object]


def real_cohort(study: str) -> Cohort:
    return read_cohort(load_study(study)).cohort


def with_second_samples(real: Cohort, patients: int, correlation: float, seed: int) -> Cohort:
    """Real tumours with survival that is noise. A fifth have a second sample, mixed with another tumour."""
    random = np.random.default_rng(seed)
    layer = next(iter(real.profiles.layers.values()))
    values = pd.DataFrame(layer.values[layer.present]).dropna(axis=1)
    scores = random.permutation(ndtri((values.rank().to_numpy() - 0.5) / len(values)))
    repeats = patients // 5
    others = scores[patients : patients + repeats]
    second = correlation * scores[:repeats] + np.sqrt(1 - correlation**2) * others
    planted = np.vstack([scores[:patients], second]).astype(np.float32)

    rows = np.append(np.arange(patients), np.arange(repeats))
    outcome = Outcome(np.ceil(random.exponential(900, patients)), random.random(patients) < 0.45)
    ids = np.array([f"P{row:04}" for row in range(len(rows))], object)
    layers = {"omics": Layer(layer.kind, "zscore", layer.features[values.columns], planted)}
    nothing = pd.DataFrame(index=range(len(rows)))
    return Cohort(Profiles(ids, layers, nothing), outcome.take(rows), nothing)


def in_months(outcome: Outcome) -> Outcome:
    return replace(outcome, time=np.ceil(outcome.time / DAYS_IN_MONTH) * DAYS_IN_MONTH)


def strangers(*studies: str) -> Iterator[Row]:
    """With shuffled outcomes, any pair that only its outcome confirms is false."""
    for study in studies:
        cohort = real_cohort(study)
        close = duplicates.close_pairs(cohort.profiles)
        random = np.random.default_rng(0)
        shuffled = [cohort.outcome.take(random.permutation(len(cohort.outcome))) for _ in range(SHUFFLES)]
        alike = close[close["correlation"] > duplicates.LEAST_CORRELATION]
        yield {
            "case": study,
            "pairs": len(duplicates.matching_pairs(close, cohort.outcome)),
            "highest lead": alike["lead"].max(),
            "leads above 5 per patient": (close["lead"] > 5).sum() / len(cohort.outcome),
            "false pair": np.mean([duplicates.matching_pairs(close, one).size > 0 for one in shuffled]),
            "false pair, in months": np.mean(
                [duplicates.matching_pairs(close, in_months(one)).size > 0 for one in shuffled]
            ),
        }


def found(study: str) -> Iterator[Row]:
    real = real_cohort(study)
    for patients, correlation, seed in product((50, 200), (0.5, 0.6, 0.7, 0.85, 0.95), range(5)):
        cohort = with_second_samples(real, patients, correlation, seed)
        close = duplicates.close_pairs(cohort.profiles)
        row: Row = {"case": f"{patients} patients, r = {correlation}"}
        outcomes = {"days": cohort.outcome, "months": in_months(cohort.outcome), "profile alone": None}
        for name, outcome in outcomes.items():
            one, other = duplicates.matching_pairs(close, outcome).T
            row[name] = np.sum(other == one + patients) / (patients // 5)
        yield row


def verdict(study: str) -> Iterator[Row]:
    real = real_cohort(study)
    for seed in range(40):
        cohort = with_second_samples(real, 200, 0.85, seed)
        for name, analysed in (("no search", cohort), ("searched", duplicates.count_once(cohort))):
            is_prognostic = verdict_and_ratios(analysed)["prognostic"]
            yield {"case": name, "patients": len(analysed.outcome), "prognostic": is_prognostic}


def main(kind: str, *studies: str) -> None:
    rows = pd.DataFrame({"strangers": strangers, "found": found, "verdict": verdict}[kind](*studies))
    means = rows.groupby("case", sort=False).mean()
    print(means.round(3).to_string())
    if kind == "strangers":
        print(means.agg(["mean", "max"]).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
