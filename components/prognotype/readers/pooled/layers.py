"""Brings the cohorts' layers to one scale and one list of genes. Each is scaled alone, without outcomes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Layer
from prognotype.core.kinds import RANKED
from prognotype.core.platforms import NO_PLATFORM, Platforms
from prognotype.readers.omics.genes import GeneTable
from prognotype.transforms.feature_scores import FeatureScores
from prognotype.transforms.filters import FeatureFilter
from prognotype.transforms.scaling import log1p_in_place

# The rank of every feature's spread on a scale that has lost it.
MIDDLE_RANK = 0.5


def by_gene(layer: Layer, genes: GeneTable) -> Layer:
    """The layer's usable features, under names that are the same in every cohort.

    A mutation that is rare in one cohort may be common over all, so those are filtered only once joined.
    """
    if not layer.scale_traits.is_binary:
        layer = layer.select(FeatureFilter.fit(layer).features)
    columns = genes.columns_by_gene(layer.features)
    values = layer.values.take(columns.to_numpy(), axis=1)
    return replace(layer, features=columns.index.to_numpy(object), values=values, gene_keys={})


def join_layers(layers: Sequence[Layer | None], sizes: Sequence[int]) -> Layer:
    """One layer of all the cohorts' patients, with every feature that any has.

    ``layers`` are from ``by_gene``, or None for a cohort that lacks the layer. ``sizes`` counts each
    cohort's patients. Values become normal scores within their cohort, but for those of 0 and 1.
    """
    given = [layer for layer in layers if layer is not None]
    features = pd.Index(sorted({feature for layer in given for feature in layer.features}), dtype=object)
    values = np.full((sum(sizes), len(features)), np.nan, dtype=np.float32)
    cohort = np.full(sum(sizes), NO_PLATFORM)
    spread_ranks = np.full((len(features), len(layers)), np.nan, dtype=np.float32)
    starts = np.cumsum([0, *sizes])
    for number, layer in enumerate(layers):
        if layer is None:
            continue
        rows = starts[number] + np.flatnonzero(layer.present)
        columns = features.get_indexer(layer.features)
        scores, spread_ranks[columns, number] = _scaled(layer.take(layer.present))
        values[np.ix_(rows, columns)] = scores
        cohort[rows] = number
    return Layer(
        kind=given[0].kind,
        scale="binary" if given[0].scale_traits.is_binary else RANKED,
        features=features.to_numpy(),
        values=values,
        # A narrow platform lacks most features, and its patients are fitted on all the same.
        max_missing=1.0,
        platforms=Platforms(cohort, pd.DataFrame(spread_ranks, features)),
    )


def _scaled(layer: Layer) -> tuple[Floats, Floats]:
    """One cohort's scores, (patients, features), and the rank of each feature's spread, (features,).

    A missing value scores as average, so that NaN in the joined layer means only that the platform lacks it.
    """
    middle_ranks = np.full(len(layer.features), MIDDLE_RANK)
    if layer.scale_traits.is_binary:
        return layer.values, middle_ranks
    scoring = FeatureScores.fit(layer)
    scores = scoring.apply(layer.values)
    if layer.scale == "zscore":
        return scores, middle_ranks
    logged = scoring.comparable(layer.values)
    if layer.scale_traits.is_unlogged and not layer.scale_traits.varies_with_depth:
        logged = log1p_in_place(logged.copy())
    return scores, pd.Series(np.nanstd(logged, axis=0)).rank(pct=True).to_numpy()
