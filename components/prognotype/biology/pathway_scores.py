"""Each patient's score for each gene set, and the sets whose scores differ most between the groups."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import Tables
from prognotype.biology.displays import heatmap_cells
from prognotype.biology.measured import Measured
from prognotype.biology.pathways import GeneSets, named_collections
from prognotype.core.arrays import Floats, Integers
from prognotype.statistics.features import LEFT_OUT, anova_p
from prognotype.statistics.multiplicity import q_values
from prognotype.statistics.ssgsea import ssgsea

FEWEST_GENES, MOST_GENES = 5, 500
SETS_DRAWN, FEWEST_DRAWN = 24, 8
DECIMALS = 5
NAMES = ["layer", "collection", "gene_set"]


def pathway_scores(study: CohortArtifact, layers: list[Measured], subtypes: Integers) -> Tables:
    """The scores of the mRNA and protein layers, with a column per patient."""
    abundances = [m for m in layers if m.layer.kind_traits.is_abundance and m.layer.kind_traits.names_genes]
    scored = [part for one in abundances for part in _score(one, named_collections(study.gene_sets))]
    if not scored or (subtypes == LEFT_OUT).all():
        return {}
    each, tests, cells = max(FEWEST_DRAWN, SETS_DRAWN // len(scored)), [], []
    for sets, scores in scored:
        p = anova_p(scores.T, subtypes[None])[0]
        means = pd.DataFrame(scores.T).groupby(subtypes).mean().drop(index=LEFT_OUT, errors="ignore")
        highest = means.fillna(-np.inf).idxmax()
        tests.append(sets.assign(subtype=highest, p=p, q=q_values(p)).sort_values("p", kind="stable"))
        leading = tests[-1].head(each)
        cells.append(heatmap_cells(leading[NAMES], scores[leading.index].T, subtypes, study))
    wide = pd.DataFrame(np.vstack([scores for _, scores in scored]).round(DECIMALS), columns=study.patients)
    names = pd.concat([sets[NAMES] for sets, _ in scored], ignore_index=True)
    return {
        "pathway_scores": names.join(wide, rsuffix=" (patient)"),
        "pathway_tests": pd.concat(tests, ignore_index=True),
        "pathway_heatmap": pd.concat(cells, ignore_index=True),
    }


def _score(measured: Measured, collections: dict[str, GeneSets]) -> Iterator[tuple[pd.DataFrame, Floats]]:
    """Per collection, the sets of a size that can be scored, and their scores (sets, patients)."""
    pairs = [
        (name, title, gene) for name, sets in collections.items() for title in sets for gene in sets[title]
    ]
    columns = measured.genes["key"].rename_axis("column").reset_index()
    members = pd.DataFrame(pairs, columns=["collection", "gene_set", "key"]).merge(columns)
    sizes = members.groupby(NAMES[1:])["key"].transform("size")
    members = members[sizes.between(FEWEST_GENES, min(MOST_GENES, len(columns) - 1))]
    if len(members):
        by_set = members.groupby(NAMES[1:], sort=False)
        places = (np.ones(len(members)), (by_set.ngroup(), members["column"]))
        scores = ssgsea(measured.values, sparse.csr_array(places, shape=(by_set.ngroups, len(columns))))
        sets = by_set.size().reset_index(name="genes").assign(layer=measured.name)[[*NAMES, "genes"]]
        for _, rows in sets.groupby("collection", sort=False):
            yield rows.reset_index(drop=True), scores[rows.index]
