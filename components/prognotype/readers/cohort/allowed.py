"""The lists of features to which a study's settings restrict a method."""

import numpy as np

from prognotype.core.study import Study
from prognotype.readers.cohort.assembly import Reading
from prognotype.readers.omics.genes import read_feature_list
from prognotype.readers.tabular.files import Sources

KEY = "allowed"


def with_allowed_features(study: Study, reading: Reading) -> tuple[Study, dict[str, str]]:
    """The study with each ``allowed`` list, or the file of one, as the cohort's own names for those genes.

    Also returns the checksums of the files.
    """
    sources, settings = Sources(study.address), dict(study.settings)
    for method, keys in study.settings.items():
        if (allowed := keys.get(KEY)) is not None:
            names = read_feature_list(sources.file(allowed)) if isinstance(allowed, str) else allowed
            features = np.concatenate([layer.features for layer in reading.cohort.profiles.layers.values()])
            settings[method] = keys | {KEY: sorted(set(reading.genes.same_genes(features, map(str, names))))}
    return study.model_copy(update={"settings": settings}), sources.digests
