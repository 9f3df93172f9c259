"""What the laboratory gave each sample. Nothing here depends on any other sample."""

import numpy as np
import pandas as pd

from prognotype.core.cohort import Profiles

# Added to each share of gaps, so that two tiny shares are not twofold apart.
FEW_GAPS = 0.01


def assay_variables(profiles: Profiles, descriptors: pd.DataFrame) -> pd.DataFrame:
    """A row per patient: batch and source site as categories, and each layer's positive quantities."""
    variables = descriptors.filter(["batch", "source site"]).astype("category")
    for name, layer in profiles.layers.items():
        rows, values = layer.present, layer.values[layer.present]
        variables.loc[rows, f"share of gaps in {name}"] = np.isnan(values).mean(axis=1) + FEW_GAPS
        if layer.scale_traits.varies_with_depth:
            variables.loc[rows, f"sequencing depth of {name}"] = np.nansum(values, axis=1, dtype=np.float64)
        elif layer.scale == "log":
            mean = np.nanmean(values, axis=1, dtype=np.float64)
            variables.loc[rows, f"overall level of {name}"] = np.exp2(mean)
    return variables
