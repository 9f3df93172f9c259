"""The lists of features to which a study's settings restrict a method."""

import os
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from prognotype.core.errors import InputError
from prognotype.core.study import AnyStudy
from prognotype.readers.cohort.assembly import Reading
from prognotype.readers.omics.genes import read_feature_list
from prognotype.readers.problems import listing
from prognotype.storage.addresses import is_remote, resolve

KEY = "allowed"
# No gene's name ends like one of these, so a mistyped path is reported as a missing file.
FILE_SUFFIXES = (".txt", ".tsv", ".csv", ".gz", ".bz2", ".zst", ".zip", ".xlsx", ".xls", ".parquet", ".gct")


def with_allowed_features(study: AnyStudy, reading: Reading) -> AnyStudy:
    """The study with each ``allowed`` setting as the cohort's own names for those genes.

    The setting is a list of names, a file of them, or a list of files, which means the genes in all of them.
    """
    features = np.concatenate([layer.features for layer in reading.cohort.profiles.layers.values()])
    settings = dict(study.settings)
    for method, keys in study.settings.items():
        if keys.get(KEY) is not None:
            lists = _gene_lists(keys[KEY], reading, f"{study.address}: settings.{method}.{KEY}")
            ours = [set(reading.genes.same_genes(features, names)) for names in lists]
            settings[method] = keys | {KEY: sorted(set.intersection(*ours))}
    return study.model_copy(update={"settings": settings})


def names_a_file(entry: object, beside: str = ".") -> bool:
    """Whether an entry of a list is a path, written in the file at ``beside``, and not a feature's name."""
    if not isinstance(entry, str):
        return isinstance(entry, os.PathLike)
    if "://" in entry or PurePosixPath(entry).suffix.lower() in FILE_SUFFIXES:
        return True
    # Unlike Path.is_file, this takes a name that is too long for a file, as a protein group's can be.
    return not is_remote(beside) and os.path.isfile(resolve(entry, beside))  # noqa: PTH113


def _gene_lists(allowed: str | Sequence[object], reading: Reading, where: str) -> list[list[str]]:
    if isinstance(allowed, str):
        return [read_feature_list(reading.sources.file(allowed))]
    paths = [str(entry) for entry in allowed if names_a_file(entry, reading.sources.beside)]
    if not paths:
        return [list(map(str, allowed))]
    if len(paths) < len(allowed):
        others = [entry for entry in allowed if entry not in paths]
        raise InputError(
            f"{where}: lists files, such as {listing(paths[:1])}, but also {listing(others)}. Give only "
            "features, or only files."
        )
    return [read_feature_list(reading.sources.file(path)) for path in paths]
