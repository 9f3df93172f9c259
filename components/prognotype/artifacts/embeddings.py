"""The artifact that train writes: one record per fit of a replicate, and the encoders worth keeping."""

from pydantic import Field

from prognotype.core.arrays import Floats, Mask
from prognotype.core.fitted import Embedding, Fitted

FITS_FILE = "embeddings.parquet"
# The folder of a method's own tables, which every later artifact carries along.
EXTRA = "extra"


class EncodedFit(Fitted):
    """The whole cohort, encoded by one fit, or the reason why the fit failed.

    ``split`` counts along the cohort's splits. ``history`` has each loss term per epoch. ``silhouette`` is
    that of a method that clusters in another space than that of its codes. Where ``embedding`` has the
    training patients left out one by one, the full-cohort fit also has their ``apparent`` embedding.
    """

    split: int
    seed: int
    shuffle: int
    flagged: Mask
    embedding: Embedding | None = None
    apparent: Embedding | None = None
    history: dict[str, Floats] = Field(default_factory=dict)
    silhouette: float | None = None
    failure: str | None = None


def encoder_file(seed: int) -> str:
    """Where a full-cohort encoder is kept. A fold's encoder is dropped once it has encoded the cohort."""
    return f"encoders/{seed}.parquet"
