"""Finds one cohort's features among another's."""

import numpy as np
import pandas as pd

from prognotype.core.arrays import Integers, Names
from prognotype.readers.omics.genes import GeneTable


def match_features(wanted: Names, offered: Names, genes: GeneTable) -> Integers:
    """The place in ``offered`` of each wanted feature, or -1.

    The same name counts first, then the same name without its version or letter case, then the same gene.
    A gene that stands for several wanted features, as for isoforms, matches none of them.
    """
    places = pd.Index(offered).get_indexer(wanted)
    for table in (GeneTable(), genes):
        seeking = np.flatnonzero(places < 0)
        if not seeking.size:
            break
        free = np.setdiff1d(np.arange(len(offered)), places)
        spare = pd.DataFrame({"name": offered[free], "key": table.match(offered[free]).keys, "place": free})
        # Of several names for one gene, its current symbol is the surest.
        spare = spare.assign(alias=spare["name"] != spare["key"]).sort_values(["alias", "name"])
        by_key = spare.drop_duplicates("key").set_index("key")["place"]
        keys = pd.Index(table.match(wanted[seeking]).keys)
        places[seeking] = np.where(keys.duplicated(keep=False), -1, by_key.reindex(keys, fill_value=-1))
    return np.asarray(places)
