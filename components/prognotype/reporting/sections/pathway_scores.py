"""The gene sets whose scores differ most between the groups, patient by patient."""

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.drawing import label
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import reported_groups
from prognotype.reporting.heatmap import annotations, heatmap_figure

TITLE = "Pathway scores"
ORDER = 87


def build(result: StoredResult, figures: Figures) -> Row:
    """The heatmap of scores. A run that scored no gene set has no such tables."""
    cells, tests = result.table("pathway_heatmap"), result.table("pathway_tests")
    titles = cells["layer"].map(label) + ": " + cells["collection"]
    titles = cells["layer"].map(label) + ": " + cells["collection"].map(label)
    cells = cells.assign(layer=titles, label=cells["gene_set"].map(label))
    figure = heatmap_figure(cells, annotations(result), reported_groups(result))
    return {
        "figure": figures.save("pathway_heatmap", figure),
        "sets": len(tests),
        "differing": int((tests["q"] < ALPHA).sum()),
    }
