"""Finds the subtypes of each fit of one replicate."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.embeddings import EXTRA, FITS_FILE, EncodedFit, encoder_file
from prognotype.artifacts.fitted import read_fitted, read_one, write_fitted
from prognotype.artifacts.folder import ArtifactWriter, read_manifest
from prognotype.artifacts.schemas import SUBTYPE_TABLES
from prognotype.artifacts.subtypes import SubtypeRows, as_cell, fit_key
from prognotype.core.errors import FitFailure
from prognotype.core.threads import blas_threads
from prognotype.methods.base import Method, Subtyper
from prognotype.methods.ensemble import MEMBERS_FILE, RECIPE_FILE, member_type
from prognotype.methods.fitting import shuffles_across_cohort, shuffles_of
from prognotype.methods.registry import planned_method
from prognotype.methods.subtypers import NearestCentroid, scan_k
from prognotype.statistics.silhouette import silhouette

# How many shuffles keep the calls of their training patients.
YARDSTICK_SHUFFLES = 20


# The arrays are small, so threads would only wait on each other, and their order would change k-means' sums.
@blas_threads(1)
def cluster(cohort: Path, embeddings: Path, out: Path) -> None:
    """Write one replicate's subtype tables, and the full-cohort fits that a saved model will keep."""
    writer = ArtifactWriter(out, "cluster", [cohort, embeddings])
    source = CohortArtifact(cohort)
    settings = read_manifest(embeddings).settings
    method = planned_method(source.plan.method(source.plan.replicate(settings["replicate"]).method))
    rows = SubtypeRows(source.patients)
    kept = {}
    for fit in read_fitted(embeddings / FITS_FILE, EncodedFit):
        split = source.splits[fit.split]
        rows.add_history(fit_key(method.name, fit.seed, split), fit.history)
        shared = shuffles_of(source.plan, method.name, split, fit.seed)
        for shuffle in [fit.shuffle] if method.trains_on_survival else shared:
            subtyper = _cluster_fit(source, method, fit, shuffle, rows, settings["device"])
            is_observed = split.is_whole_cohort and shuffle == 0
            if subtyper and is_observed and (embeddings / encoder_file(fit.seed)).exists():
                kept[fit.seed] = subtyper
    for name in SUBTYPE_TABLES:
        writer.table(name, rows.table(name))
    for file in [*embeddings.glob(f"{EXTRA}/*"), *embeddings.glob(RECIPE_FILE)]:
        shutil.copyfile(file, writer.path(file.relative_to(embeddings).as_posix()))
    if kept:
        _write_members(writer, method, embeddings, kept)
    writer.finish(settings)


def _cluster_fit(
    source: CohortArtifact, method: Method[Any], fit: EncodedFit, shuffle: int, rows: SubtypeRows, device: str
) -> Subtyper | None:
    """Add one fit's rows. Return its subtyper, unless it failed."""
    split = source.splits[fit.split]
    key = fit_key(method.name, fit.seed, split)
    fitting = split.fitting_rows(fit.flagged)
    try:
        if fit.embedding is None:
            raise FitFailure(fit.failure)
        training = fit.embedding.take(fitting)
        if split.is_whole_cohort and shuffle == 0:
            for k, (_, score) in scan_k(training.codes, method.scanned_k, fit.seed).items():
                rows.add("k_scan", k=k, silhouette=score, **key)
        across_cohort = shuffles_across_cohort(source.plan, split)
        outcome = source.shuffled_outcome(shuffle, across_cohort=across_cohort).take(fitting)
        find_groups = method.cluster_whole_cohort if split.is_whole_cohort else method.cluster
        subtyper = find_groups(training, outcome, fit.seed)
    except FitFailure as failure:
        rows.add("fits", shuffle=shuffle, failure=str(failure), device=device, **key)
        return None

    embedding = fit.apparent or fit.embedding
    calls = subtyper.assign(embedding)
    space = subtyper.space(training) if isinstance(subtyper, NearestCentroid) else training.codes
    score = np.nan
    if shuffle == 0:
        score = silhouette(space, calls.subtype[fitting]) if fit.silhouette is None else fit.silhouette
        rows.add_predictions(key, split, calls, fit.flagged)
        rows.add_embedding(key, split, embedding)
    elif split.is_whole_cohort or source.plan.permutations:
        rows.add_shuffled(key, split, shuffle, calls)
    is_yardstick = 0 < shuffle <= YARDSTICK_SHUFFLES and not split.is_whole_cohort
    if is_yardstick and source.plan.method(method.name).sees_survival:
        labels = {"patient": source.patients[fitting], "subtype": calls.subtype[fitting]}
        rows.add("shuffled_training", len(fitting), shuffle=shuffle, **labels, **key)
    about = {"k": calls.k, "silhouette": score, "units": space.shape[1], "cuts": as_cell(calls.cuts)}
    rows.add("fits", shuffle=shuffle, device=device, **about, **key)
    return subtyper


def _write_members(
    writer: ArtifactWriter, method: Method[Any], embeddings: Path, subtypers: dict[int, Subtyper]
) -> None:
    members = (
        member_type(type(method))(
            seed=seed,
            encoder=read_one(embeddings / encoder_file(seed), method.encoder_type),
            subtyper=subtyper,
        )
        for seed, subtyper in subtypers.items()
    )
    write_fitted(writer.path(MEMBERS_FILE), members)
