"""A run's predictions, in the forms that its evaluation needs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import read_table
from prognotype.evaluation.calls import consensus, first_repeat, of_method, one_label, with_rows
from prognotype.evaluation.confidence import with_confidence
from prognotype.evaluation.shuffle_tests import HeldOut
from prognotype.transforms.technical import followed_variables


@dataclass(frozen=True)
class Run:
    """The cohort and the cluster stage's artifact. Each table of calls is read when first asked for."""

    study: CohortArtifact
    subtypes: Path

    def table(self, name: str) -> pd.DataFrame:
        """A table of the cluster stage. One of patients gains their ``row`` in the cohort."""
        table = read_table(self.subtypes, name)
        return with_rows(table, self.study.patients) if "patient" in table else table

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every call of the fits to the observed outcomes."""
        return with_confidence(self.table("predictions"))

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """Every method's consensus calls of held-out patients."""
        return consensus(self.predictions, "held_out")

    @cached_property
    def training(self) -> pd.DataFrame:
        """Every method's consensus calls of each fold's training patients."""
        return consensus(self.predictions, "training")

    def labels_of(self, method: str) -> pd.DataFrame:
        """A row per patient: a method's held-out call in the first repeat."""
        return one_label(first_repeat(of_method(self.held_out, method)))

    @cached_property
    def held_out_labels(self) -> pd.DataFrame:
        """A row per patient: the primary method's held-out call in the first repeat."""
        return self.labels_of(self.study.plan.primary)

    @cached_property
    def primary_calls(self) -> HeldOut:
        """The primary method's first seed and repeat, as observed and under each shuffle."""
        return self.first_calls(self.study.plan.primary)

    def first_calls(self, method: str) -> HeldOut:
        """A method's held-out calls of the first seed and repeat. Only the primary method has shuffles."""
        study, shuffled = self.study, self.table("shuffled")
        observed = self.predictions[self.predictions["seed"].isin([0])].assign(shuffle=0)[shuffled.columns]
        calls = first_repeat(of_method(pd.concat([observed, shuffled]), method)).query("role == 'held_out'")
        donors = study.shuffles.within_folds[: None if method == study.plan.primary else 0]
        return HeldOut.of(calls.reset_index(drop=True), study.outcome, donors, study.strata)

    @cached_property
    def followed(self) -> pd.DataFrame:
        """The technical variables that the primary method's held-out calls follow."""
        return followed_variables(self.study.profiles, self.primary_calls.observed)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Each patient's one label: held out, or from the fit to the whole cohort if nobody was."""
        if len(self.held_out_labels):
            return self.held_out_labels
        return one_label(of_method(consensus(self.predictions, "apparent"), self.study.plan.primary))
