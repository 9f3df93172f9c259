"""Consensus clustering: how often each pair of patients stays together, and how that depends on k."""

import numpy as np

from prognotype.artifacts.findings import CONSENSUS
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.drawing import panels
from prognotype.reporting.figures import Figures

TITLE = "Consensus clustering"
ORDER = 72
MOST_PIXELS = 500


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The consensus matrix and the ambiguity at each k, if the method ran."""
    if "consensus_matrix" not in result.tables:
        return None
    matrix = np.stack(result.table("consensus_matrix")["consensus"])
    step, (figure, (plot,)) = 1 + len(matrix) // MOST_PIXELS, panels(1, (4.4, 3.6))
    figure.colorbar(plot.imshow(matrix[::step, ::step], cmap="Blues", vmin=0, vmax=1), label="Consensus")
    plot.set(xticks=[], yticks=[], xlabel="Patients, by cluster")
    scores = [row for row in result.rows("scores_by_k") if row["method"] == CONSENSUS]
    return {"figure": figures.save("consensus_matrix", figure), "scores": scores}
