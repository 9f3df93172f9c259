"""The features that differ between a subtype and the rest."""

from contextlib import suppress

import pandas as pd

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.folder import Tables
from prognotype.biology.labels import Contrast
from prognotype.biology.measured import Measured
from prognotype.biology.mutations import fisher
from prognotype.core.biology import BiologySettings
from prognotype.core.cohort import Layer
from prognotype.core.errors import FitFailure
from prognotype.core.kinds import Effect
from prognotype.statistics.deseq import are_counts, deseq
from prognotype.statistics.moderated_t import moderated_t

# From this many patients on, a moderated t finds much what DESeq2 does, in a fraction of the time.
LARGE_COHORT = 200


def compare(measured: Measured, contrast: Contrast, settings: BiologySettings) -> Tables:
    """A row per feature, smallest p first, and one row that says how they were tested and what was found."""
    test, result = _test(measured, contrast, settings.counts_test)
    unit, least = _effect_scale(measured.layer, settings)
    effect = result["difference"]
    differs = (result["q"] < ALPHA) & (effect.abs() >= least)
    table = measured.genes.assign(
        subtype=contrast.subtype, effect=effect, p=result["p"], q=result["q"], differential=differs
    )
    table = table.sort_values("p", kind="stable")
    counts = (
        {"layer": measured.name, "test": test, "unit": unit, "least_effect": least, "features": len(table)}
        | {"subtype": contrast.subtype, "patients": contrast.group.sum(), "others": contrast.rest.sum()}
        | {"up": (differs & (effect > 0)).sum(), "down": (differs & (effect < 0)).sum()}
    )
    return {"differential": table, "differential_counts": pd.DataFrame([counts])}


def _test(measured: Measured, contrast: Contrast, counts_test: str) -> tuple[str, pd.DataFrame]:
    if measured.is_binary:
        return "Fisher's exact", fisher(measured.values[contrast.group], measured.values[contrast.rest])
    rows = contrast.group | contrast.rest
    wants_deseq2 = rows.sum() < LARGE_COHORT if counts_test == "auto" else counts_test == "deseq2"
    if measured.layer.scale == "counts" and wants_deseq2:
        counts = measured.as_read()[rows]
        with suppress(FitFailure):
            if are_counts(counts):
                return "DESeq2", deseq(counts, contrast.group[rows])
    return "moderated t", moderated_t(measured.values[contrast.group], measured.values[contrast.rest])


def _effect_scale(layer: Layer, settings: BiologySettings) -> Effect:
    """The unit of an effect, and the smallest one that counts. A doubling means nothing on most scales."""
    fold_change = Effect("log2 fold change", settings.least_log2_fold_change)
    return layer.scale_traits.effect or layer.kind_traits.effect or fold_change
