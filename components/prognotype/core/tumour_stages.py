"""A tumour's stage and its subdivisions, such as III, IIIC and IIIC1.

A covariate holds the finest that the clinical table gives. Models and tests use that; tables show the stage.
"""

import re

import pandas as pd

SUBSTAGE = re.compile(r"(?P<stage>0|IV|I{1,3})[A-D][1-3]?")


def whole_stage(label: str) -> str:
    """``III`` for ``IIIC1``. Any label that is no substage is unchanged."""
    match = SUBSTAGE.fullmatch(label)
    return match["stage"] if match else label


def enclosing_stages(label: str) -> list[str]:
    """``III``, ``IIIC`` and ``IIIC1`` for ``IIIC1``."""
    return [label[:end] for end in range(len(whole_stage(label)), len(label) + 1)]


def is_ordered(values: pd.Series) -> bool:
    """Whether a clinical variable is an ordered category, as a stage is."""
    return isinstance(values.dtype, pd.CategoricalDtype) and bool(values.cat.ordered)


def without_substages(values: pd.Series) -> pd.Series:
    """A stage with its subdivisions merged. Any other variable is unchanged."""
    if not is_ordered(values):
        return values
    stages = {label: whole_stage(str(label)) for label in values.cat.categories}
    if all(str(label) == stage for label, stage in stages.items()):
        return values
    in_order = pd.CategoricalDtype(list(dict.fromkeys(stages.values())), ordered=True)
    return values.astype(object).map(stages).astype(in_order)


def with_whole_stages(variables: pd.DataFrame) -> pd.DataFrame:
    """Clinical variables as tables and figures show them."""
    columns = {name: without_substages(values) for name, values in variables.items()}
    return pd.DataFrame(columns, variables.index)
