"""Whether the patients who joined a study are like the earlier ones, from the newer result alone."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from prognotype.artifacts.results import StoredResult
from prognotype.methods.registry import method_types
from prognotype.statistics.association import categorical_association, numeric_association
from prognotype.statistics.drift import shift_p

PROFILE = "omics profile"
# As in the rest of the report, nothing is said of fewer than five patients.
FEWEST_PATIENTS = 5


def drift_tests(result: StoredResult, added: Collection[str]) -> pd.DataFrame:
    """A row per variable in which the added patients could be compared with the others."""
    rows = []
    for name, values in _variables(result):
        values = values.dropna()
        is_new = values.index.isin(added)
        if min(is_new.sum(), (~is_new).sum()) >= FEWEST_PATIENTS:
            rows.append((name, int(is_new.sum()), *_test(values, is_new)))
    table = pd.DataFrame(rows, columns=["variable", "added", "test", "p"])
    table = table.astype({"added": "int64", "p": "float64"}).dropna(subset="p")
    # Bonferroni's correction, since the report names each variable that passes.
    return table.assign(adjusted_p=(table["p"] * len(table)).clip(upper=1))


def _test(values: pd.Series | pd.DataFrame, is_new: np.ndarray) -> tuple[str, float]:
    if isinstance(values, pd.DataFrame):
        return "Hotelling, by permutation", shift_p(values.to_numpy(dtype=float), is_new)
    if pd.api.types.is_float_dtype(values) or pd.api.types.is_integer_dtype(values):
        found = numeric_association(is_new.astype(int), values.to_numpy(dtype=float))
    else:
        found = categorical_association(is_new.astype(int), pd.factorize(values)[0])
    return found.test, found.p


def _variables(result: StoredResult) -> Iterator[tuple[str, pd.Series | pd.DataFrame]]:
    """Each variable's name, and its values by patient."""
    yield PROFILE, _profiles(result)
    labels = result.table("patient_subtypes").set_index("patient")
    # A risk that was fitted on a patient's own outcome would tell short follow-up from long.
    if result.label_role == "held_out":
        yield "held-out risk", labels["risk"]
    yield "many missing values", labels["flagged"]
    if "clinical" in result.tables:
        yield from result.table("clinical").set_index("patient").items()


def _profiles(result: StoredResult) -> pd.DataFrame:
    """Each patient's codes under every method that sees only omics, side by side.

    A result holds no omics values, and these codes are what its models made of them.
    """
    with_covariates = [name for name, kind in method_types().items() if kind.needs_covariates]
    codes = result.table("codes")
    blocks = []
    for _, of_method in codes[~codes["method"].isin(with_covariates)].groupby("method"):
        # The other seeds' codes say much the same again.
        of_one_seed = of_method.drop_duplicates("patient")
        blocks.append(pd.DataFrame(np.stack(of_one_seed["code"]), index=of_one_seed["patient"]))
    return pd.concat(blocks, axis=1) if blocks else pd.DataFrame()
