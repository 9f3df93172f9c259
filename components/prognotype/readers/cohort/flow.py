"""The patient flow: how many are left after each step, and who was removed."""

from collections.abc import Iterable

import pandas as pd

from prognotype.readers.problems import listing

EXAMPLES = 10


class Flow:
    """The steps that narrow a cohort, as in a CONSORT diagram. ``patients`` are those still left."""

    def __init__(self, step: str, patients: Iterable[str]) -> None:
        self.patients = set(patients)
        self._steps: list[tuple[str, int, list[str]]] = [(step, len(self.patients), [])]

    def keep(self, step: str, patients: Iterable[str], *, always: bool = False) -> None:
        """Narrow the cohort. A step that removes nobody is shown only if ``always``."""
        removed = sorted(self.patients.difference(patients))
        self.patients.difference_update(removed)
        if removed or always:
            self._steps.append((step, len(self.patients), removed))

    def table(self) -> pd.DataFrame:
        """A row per step: the patients left, the number removed, and examples of those."""
        rows = [
            (step, left, len(gone), listing(gone, EXAMPLES, quote=False)) for step, left, gone in self._steps
        ]
        return pd.DataFrame(rows, columns=["step", "patients", "removed", "examples"])

    def removed(self) -> pd.DataFrame:
        """Every patient who was removed, with the step that they failed."""
        rows = [(patient, step) for step, _, gone in self._steps for patient in gone]
        return pd.DataFrame(rows, columns=["patient", "step"])
