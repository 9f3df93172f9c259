"""What a saved model keeps of its atlas, so that it can tell a cohort whose outcomes went into it."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Names
from prognotype.core.cohort import Cohort
from prognotype.core.fitted import Fitted
from prognotype.readers.atlas.leaks import MOST_FEATURES, named_alike, tcga_cancers, tcga_cohorts, traces
from prognotype.readers.atlas.tables import KEYS, Atlas, has_tcga_patients
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.problems import listing

RECORD_FILE = "atlas.parquet"


class AtlasRecord(Fitted):
    """``z`` has a row for each of ``kinds`` and ``genes``, and a column for each of ``cohorts``.

    ``left_any_out`` says whether the training study named any cohort under ``leave_out``.
    """

    cohorts: tuple[str, ...]
    left_any_out: bool
    kinds: Names
    genes: Names
    z: Floats

    @classmethod
    def of(cls, atlas: Atlas, leave_out: Sequence[str], training: Cohort, genes: GeneTable) -> Self:
        """The rows that the training layers used, thinned to as many as the search for a trace looks at."""
        parts = []
        for layer in training.profiles.layers.values():
            if layer.atlas_weights:
                keys = pd.MultiIndex.from_product([[layer.kind], genes.match(layer.atlas_weights).keys])
                rows = atlas[atlas.index.isin(keys)]
                parts.append(rows.iloc[:: 1 + (len(rows) - 1) // MOST_FEATURES])
        used = pd.concat(parts).dropna(how="all", axis=1)
        used = used[~used.index.duplicated()]
        return cls(
            cohorts=tuple(used.columns),
            left_any_out=bool(leave_out),
            kinds=used.index.get_level_values("kind").to_numpy(object),
            genes=used.index.get_level_values("feature").to_numpy(object),
            z=used.to_numpy(np.float32),
        )

    def why_seen(self, name: str, cohort: Cohort, genes: GeneTable) -> str | None:
        """Why the cohort of this ``name`` is taken for one of the atlas's. None if it is not."""
        same_name = named_alike(self.cohorts, name, cohort)
        if same_name:
            return f"the model started from an atlas that holds its outcomes, as {listing(same_name)}"
        from_tcga = tcga_cohorts(self.cohorts)
        if from_tcga and has_tcga_patients(cohort) and not (self.left_any_out or tcga_cancers(name)):
            return (
                f"its patients are TCGA's, and the model started from an atlas of {listing(from_tcga, 25)}. "
                "If their cancer is none of those, say so in the study's name, as in TCGA-ACC"
            )
        index = pd.MultiIndex.from_arrays([self.kinds, self.genes], names=KEYS)
        atlas = pd.DataFrame(self.z, index, list(self.cohorts))
        for _, errors in traces(atlas, cohort, genes):
            return (
                f"the model started from an atlas whose {listing(errors.index)} follows these patients' "
                f"outcomes {errors.max():.1f} standard errors more closely than an unrelated cohort would"
            )
        return None
