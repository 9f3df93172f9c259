"""What a method adds to a run beyond its calls: further saved models, findings and tables.

A method that has any has a file here, with a subclass of ``Extras``, which is found by itself. These stand
apart from ``methods`` because they use the layers above it, which ``predict`` should not have to load.
"""

import importlib
import pkgutil
from dataclasses import dataclass, field
from typing import Any, ClassVar

from prognotype.artifacts.folder import Tables
from prognotype.biology.measured import Measured
from prognotype.core.fitted import Calls
from prognotype.core.plan import Plan, Record
from prognotype.evaluation.run import Run
from prognotype.methods.base import Method
from prognotype.prediction.building import TrainingCohort
from prognotype.prediction.calibration import FoldCalls
from prognotype.prediction.saved import SavedModel


@dataclass(frozen=True)
class WholeCohortFit:
    """A method's saved model, with its calls of its own training ``cohort``, and those of the folds' fits."""

    method: Method[Any]
    saved: SavedModel
    apparent: Calls
    folds: FoldCalls
    cohort: TrainingCohort


@dataclass(frozen=True)
class Evaluation:
    """``findings`` are fields of ``Findings``, by name."""

    findings: dict[str, Record] = field(default_factory=dict)
    tables: Tables = field(default_factory=dict)


@dataclass(frozen=True)
class Extras:
    """A hook for each stage that follows the fits. They are called only if ``method`` is in the ``plan``."""

    method: ClassVar[str]
    plan: Plan

    def models(self, fit: WholeCohortFit) -> dict[str, SavedModel]:
        """In ``cluster``: further models to save, by the names of their folders under ``models/``."""
        return {}

    def evaluate(self, run: Run) -> Evaluation:
        """In ``validate``. Tables that have the name of another method's are stacked with those."""
        return Evaluation()

    def biology(self, run: Run, layers: list[Measured]) -> Tables:
        """In ``robustness``: tables of what the method's groups mean."""
        return {}


def planned_extras(plan: Plan) -> dict[str, Extras]:
    """The extras of those of the plan's methods that have any, by method."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    kinds = {kind.method: kind for kind in Extras.__subclasses__()}
    return {method.name: kinds[method.name](plan) for method in plan.methods if method.name in kinds}
