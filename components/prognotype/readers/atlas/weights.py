"""Turns an atlas into one weight per feature, and gives each layer of a cohort its weights."""

from dataclasses import replace

import numpy as np
import pandas as pd

from prognotype.core.cohort import Cohort
from prognotype.core.errors import InputError
from prognotype.readers.atlas.leaks import FEWEST_FEATURES, known_z
from prognotype.readers.atlas.tables import Atlas
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.problems import listing
from prognotype.transforms.feature_scores import EveryFeature

LEAST_SHARE = 0.02


def feature_weights(z: pd.DataFrame) -> pd.Series:
    """The mean over cohorts of ``z`` (features of one kind, cohorts), soft-thresholded at one SD.

    Each cohort is divided by the root of its SD, so that one with strong effects leads but does not decide.
    """
    spread = z.std()
    mean = (z / np.sqrt(spread.where(spread > 0))).fillna(0).mean(axis=1)
    return mean - mean.clip(-mean.std(ddof=0), mean.std(ddof=0))


def with_weights(cohort: Cohort, atlas: Atlas, genes: GeneTable) -> tuple[Cohort, list[str]]:
    """The cohort with weights on each layer that the atlas knows, and notes on how much of it that is."""
    weights = pd.concat([feature_weights(z) for _, z in atlas.groupby("kind")]).to_frame("weight")
    kinds, layers, notes = atlas.index.unique("kind"), dict(cohort.profiles.layers), []
    for name, layer in cohort.profiles.layers.items():
        if layer.kind not in kinds:
            continue
        known, usable = known_z(weights, layer, genes).get("weight", pd.Series()), EveryFeature.filter(layer)
        share, rows = len(known) / len(usable.features), atlas.xs(layer.kind)
        note = f"The atlas knows {len(known):,} of the usable features of layer {name} ({share:.0%})"
        if len(known) >= FEWEST_FEATURES and share >= LEAST_SHARE and known.any():
            layers[name] = replace(layer, atlas_weights=known.to_dict())
            notes.append(f"{note}, from {listing(rows.dropna(how='all', axis=1), 25, quote=False)}.")
        else:
            notes.append(
                f"{note}, which is too few to use. It has names like {listing(rows.index[:2])}, and the "
                f"layer {listing(usable.features[:2])}."
            )
    if not any(layer.atlas_weights for layer in layers.values()):
        remedy = "" if genes.symbols else " gene_ids can match them (`prognotype fetch annotation`)."
        unlike = f"It has only features of kind {listing(kinds, quote=False)}, and the study no such layer."
        raise InputError(
            f"cannot be used. {' '.join(notes) + remedy if notes else unlike} Or remove the key."
        )
    return replace(cohort, profiles=replace(cohort.profiles, layers=layers)), notes
