"""For methods whose groups are the same things in every fold, and owe nothing to survival.

Each fold's groups are relabelled to match those of the whole cohort. Numbering those by risk would then let
every held-out outcome choose which group is called the highest, so they are numbered by size.
"""

import numpy as np

from prognotype.core.arrays import Integers
from prognotype.core.cohort import Outcome
from prognotype.core.fitted import Calls, Embedding, Subtyper
from prognotype.methods.base import Method, Settings
from prognotype.methods.subtypers import Reorderable, log_event_ratios


class MatchesFolds(Method[Settings]):
    """Its subtyper must be ``Reorderable``."""

    def cluster_whole_cohort(self, embedding: Embedding, outcome: Outcome, seed: int) -> Subtyper:
        """The largest group comes first. Of two that are as large, it is the one with the earlier patient."""
        subtyper = self.cluster(embedding, outcome, seed)
        assert isinstance(subtyper, Reorderable)
        calls = subtyper.assign(embedding)
        members = calls.subtype[calls.is_called] == np.arange(calls.k)[:, None]
        first_patient = members.argmax(axis=1)
        return subtyper.reordered(np.lexsort((first_patient, -members.sum(axis=1))))

    def reported_calls(self, fold: Calls, whole: Calls, training: Integers, outcome: Outcome) -> Calls:
        """Each of a fold's groups becomes the whole cohort's group that holds most of its training patients.

        The risks are still those of the fold's training patients.
        """
        training = training[fold.is_called[training]]
        shared = np.zeros((fold.k, whole.k))
        np.add.at(shared, (fold.subtype[training], whole.subtype[training]), 1)
        subtype = shared.argmax(axis=1)[fold.subtype]
        log_ratios = log_event_ratios(subtype[training], outcome.take(training), whole.k)
        called = fold.is_called & whole.is_called if whole.k > 1 else None
        return Calls(subtype, log_ratios[subtype], whole.k, margin=fold.clearance, called=called)
