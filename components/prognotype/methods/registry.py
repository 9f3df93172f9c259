"""Finds the methods by walking this package."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from prognotype import methods
from prognotype.core.plan import PlannedMethod
from prognotype.methods.base import Method


@cache
def method_types() -> dict[str, type[Method[Any]]]:
    """Every method's class, by name."""
    kinds = {}
    for module in pkgutil.walk_packages(methods.__path__, f"{methods.__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, type) and issubclass(value, Method) and "name" in vars(value):
                kinds[value.name] = value
    return dict(sorted(kinds.items()))


def planned_method(planned: PlannedMethod) -> Method[Any]:
    """The method of a plan, with its settings."""
    kind = method_types()[planned.name]
    return kind(kind.settings_type.model_validate(planned.settings), planned.risk_groups)
