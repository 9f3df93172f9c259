"""What molecular-subtypes finds: planted groups in real matrices, nothing in one cloud, and real cohorts.

python benchmarks/subtypes.py planted STUDY [STUDY ...] [--shares 0.25] [--cohorts 10] [--genes 60 150]
python benchmarks/subtypes.py null [--cohorts 50] [--kinds skewed curved ...]
python benchmarks/subtypes.py lookalikes STUDY [STUDY ...] [--cohorts 3]
python benchmarks/subtypes.py real STUDY [STUDY ...]
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from folds import method_named
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score

from prognotype.biology.measured import comparable
from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Cohort, Layer, Outcome, Profiles
from prognotype.core.fitted import Calls
from prognotype.core.splits import Split, assign_folds, make_splits
from prognotype.methods.base import Job
from prognotype.methods.lookalikes import lookalikes
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study
from prognotype.statistics.association import categorical_association

METHOD = method_named("molecular-subtypes")
KINDS = ("skewed", "heavy-tailed", "graded", "mixed-depth")
CAUSES = ("sex", "normal tissue", "2 batches", "8 batches")


def fit(cohort: Cohort, split: Split) -> tuple[Calls, pd.DataFrame | None]:
    """Everyone's call by the fit to one split, and the whole cohort's table of gaps."""
    features, flagged = METHOD.fit_recipe(cohort.profiles.take(split.training), {}).apply(cohort.profiles)
    rows = split.fitting_rows(flagged)
    technical = lookalikes(cohort.profiles, cohort.descriptors, cohort.normals, rows)
    outcome = cohort.outcome.take(rows)
    job = Job(features.take(rows), outcome, 0, whole_cohort=split.is_whole_cohort, technical=technical)
    trained = METHOD.fit(job)
    embedding = trained.encoder.encode(features)
    calls = METHOD.cluster(embedding.take(rows), outcome, 0).assign(embedding)
    return calls, trained.tables.get("molecular_gaps")


def splits_of(cohort: Cohort) -> list[Split]:
    patients = cohort.profiles.patients
    return make_splits(assign_folds(patients, cohort.outcome.event, 1), patients)


def held_out_labels(cohort: Cohort) -> Integers:
    full, *folds = splits_of(cohort)
    whole, labels = fit(cohort, full)[0], np.zeros(len(cohort.outcome), dtype=int)
    for split in folds if whole.k > 1 else ():
        calls = METHOD.reported_calls(fit(cohort, split)[0], whole, split.training, cohort.outcome)
        labels[split.held_out] = calls.subtype[split.held_out]
    return labels


def plant(cohort: Cohort, shares: list[float], genes: int, seed: int) -> tuple[Cohort, Integers]:
    """Move each group's own genes up or down by 1.5 SD, on the log scale, with outliers clipped."""
    random, layer = np.random.default_rng(seed), cohort.profiles.layers["mrna"]
    values = layer.values.copy()
    spread = np.nanstd(comparable(layer, np.arange(values.shape[1])), axis=0)
    columns = random.permutation(np.flatnonzero(spread > 0.3))[: genes * len(shares)].reshape(len(shares), -1)
    truth = np.searchsorted(np.cumsum(shares), random.permutation(len(values)) / len(values), side="right")
    for group, moved in enumerate(columns):
        shift, cells = 1.5 * spread[moved] * random.choice([-1, 1], genes), np.ix_(truth == group, moved)
        values[cells] = values[cells] * 2**shift if layer.scale_traits.is_unlogged else values[cells] + shift
    layers = cohort.profiles.layers | {"mrna": replace(layer, values=values)}
    return replace(cohort, profiles=replace(cohort.profiles, layers=layers)), truth


def with_lookalike(cohort: Cohort, cause: str, seed: int) -> tuple[Cohort, Integers]:
    """The cohort with a declared split that is no subtype, and each patient's level of it.

    Sex moves 2.5% of the genes by 3 SD. Each other level moves every gene by a shift of its own, of 1 SD.
    """
    random = np.random.default_rng(seed)
    layer = cohort.profiles.layers["mrna"]
    patients, genes = layer.values.shape
    if cause == "sex":
        column, names, shares = "gender", ["FEMALE", "MALE"], [0.45, 0.55]
        shifts = 3 * random.choice([-1, 0, 1], (1, genes), p=[0.0125, 0.975, 0.0125]) * np.array([[0], [1]])
    elif cause == "normal tissue":
        column, names, shares = "sample", ["Primary Tumor", "Solid Tissue Normal"], [0.88, 0.12]
        shifts = random.normal(size=genes) * np.array([[0], [1]])
    else:
        batches = int(cause.split()[0])
        column, names, shares = "batch", list(map(str, range(batches))), [1 / batches] * batches
        shifts = random.normal(0, np.sqrt(0.5), (batches, genes))
    levels = random.choice(len(names), patients, p=shares)
    shift = shifts[levels] * np.nanstd(comparable(layer, np.arange(genes)), axis=0)
    values = layer.values * 2**shift if layer.scale_traits.is_unlogged else layer.values + shift
    layers = cohort.profiles.layers | {"mrna": replace(layer, values=values.astype(np.float32))}
    descriptors = cohort.descriptors.assign(**{column: pd.Categorical.from_codes(levels, names)})
    covariates = cohort.profiles.covariates[[]]
    profiles = replace(cohort.profiles, layers=layers, covariates=covariates)
    return replace(cohort, profiles=profiles, descriptors=descriptors), levels


def count_lookalikes(cohort: Cohort, trials: int) -> None:
    """Plant a subtype and a lookalike together. The first should be found, and the second never."""
    for cause in CAUSES:
        recovery = []
        following = []
        for seed in range(trials):
            planted, truth = plant(cohort, [0.3], 100, seed)
            planted, levels = with_lookalike(planted, cause, 100 + seed)
            calls, _ = fit(planted, splits_of(planted)[0])
            # A tumour without a subtype counts as a mistake, and so does normal tissue with one.
            if cause == "normal tissue":
                truth = np.where(levels == 1, -1, truth)
            recovery.append(
                round(adjusted_rand_score(truth, np.where(calls.is_called, calls.subtype, -1)), 2)
            )
            link = categorical_association(calls.subtype[calls.is_called], levels[calls.is_called])
            following.append(round(link.effect, 2))
        print(
            f"{cause}: ARI with the subtype {recovery}, Cramér's V with the lookalike {following}", flush=True
        )


def one_cloud(kind: str, seed: int) -> Cohort:
    """A cohort without clusters, whose size, width and strength of factors vary with the seed."""
    random = np.random.default_rng(seed)
    n, p, factors = random.choice([60, 150, 300, 500]), random.choice([300, 1500]), random.choice([1, 3, 8])
    strength, noise = random.choice([0.3, 0.6, 1.2]), random.normal(size=(n, p))
    loadings = random.normal(0, strength, (factors, p))

    def counts() -> Floats:
        two_depths = np.where(random.random((n, 1)) < 0.4, 0.05, 1) * random.lognormal(0, 0.2, (n, 1))
        depth = two_depths if seed % 2 else random.lognormal(0, 1, (n, 1))
        level = random.normal(2, 2, p) + 0.3 * (random.normal(size=(n, factors)) @ loadings + noise)
        return random.poisson(depth * np.exp(level))

    values = {
        "skewed": lambda: random.lognormal(size=(n, factors)) @ loadings + np.exp(noise / 2),
        "heavy-tailed": lambda: random.standard_t(2, (n, factors)) @ loadings + random.standard_t(3, (n, p)),
        "graded": lambda: 3.5 * random.random((n, factors)) @ loadings + noise,
        "mixed-depth": counts,
        "curved": lambda: 3 * expit(10 * (random.random((n, 1)) - random.random(p))) * loadings[0] + noise,
    }[kind]()
    scale, names = (
        "counts" if kind == "mixed-depth" else "zscore",
        np.arange(max(n, p)).astype(str).astype(object),
    )
    layers, blank = (
        {"mrna": Layer("mrna", scale, names[:p], values.astype(np.float32))},
        pd.DataFrame(index=range(n)),
    )
    return Cohort(Profiles(names[:n], layers, blank), Outcome(random.random(n), np.ones(n, bool)), blank)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["planted", "null", "lookalikes", "real"])
    parser.add_argument("studies", nargs="*")
    parser.add_argument("--shares", type=float, nargs="+", default=[0.25])
    parser.add_argument("--genes", type=int, nargs=2, default=[60, 150])
    parser.add_argument("--kinds", nargs="+", default=KINDS)
    parser.add_argument("--cohorts", type=int)
    options = parser.parse_args()
    for kind in options.kinds if options.what == "null" else ():
        # A cohort needs a gap to be called distinct, so this count is an upper bound.
        cohorts = (one_cloud(kind, seed) for seed in range(1000, 1000 + (options.cohorts or 50)))
        split = [fit(cohort, splits_of(cohort)[0])[0].k > 1 for cohort in cohorts]
        print(f"{kind}: a gap in {sum(split)} of {len(split)}", flush=True)
    for study in options.studies:
        cohort, start = read_cohort(load_study(study)).cohort, time.process_time()
        if options.what == "real":
            calls, gaps = fit(cohort, splits_of(cohort)[0])
            print(study, np.bincount(calls.subtype), gaps.to_numpy().tolist(), flush=True)
            continue
        if options.what == "lookalikes":
            count_lookalikes(cohort, options.cohorts or 3)
            continue
        widths = np.linspace(*options.genes, options.cohorts or 10).astype(int)
        planted = (plant(cohort, options.shares, genes, seed) for seed, genes in enumerate(widths))
        scores = [round(adjusted_rand_score(truth, held_out_labels(one)), 2) for one, truth in planted]
        print(f"{study}: held-out ARI {scores}, {time.process_time() - start:.0f} CPU s", flush=True)


if __name__ == "__main__":
    main()
