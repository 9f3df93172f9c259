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
    found = {}
    for module in pkgutil.walk_packages(methods.__path__, f"{methods.__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, type) and issubclass(value, Method) and "name" in vars(value):
                found[value.name] = value
    return dict(sorted(found.items()))


def planned_method(planned: PlannedMethod) -> Method[Any]:
    kind = method_types()[planned.name]
    return kind(kind.settings_type.model_validate(planned.settings))
