"""The rows of summary statistics that spreadsheets, R and pandas leave beside the features."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Mask

SUMMARY = "holding a summary"
# This many samples settle whether a row is computed from the others.
COMPARED_SAMPLES = 50
# Leaves room for rounding, and for a statistic that was taken before a few rows were removed.
LEAST_CORRELATION = 0.98

Statistic = Callable[[Floats], Any]
_spread = partial(np.nanstd, axis=0)
_median = partial(np.nanmedian, axis=0)

# Names are matched in lower case, without spaces or punctuation.
STATISTICS: dict[str, Statistic] = {
    r"(arithmetic|trimmed)?means?|average|avg|ave": partial(np.nanmean, axis=0),
    r"medians?|med": _median,
    r"min(imum)?": partial(np.nanmin, axis=0),
    r"max(imum)?": partial(np.nanmax, axis=0),
    r"sd|std|(s|st|std)dev[sp]?|stdv|standarddev(iation)?": _spread,
    r"sem?|std?err(or)?|standarderror(of(the)?mean)?": _spread,
    r"var(iance)?": partial(np.nanvar, axis=0),
    r"mad": lambda values: _median(np.abs(values - _median(values))),
    r"q1|(1st|first|lower)(qu|quartile)": partial(np.nanquantile, q=0.25, axis=0),
    r"q3|(3rd|third|upper)(qu|quartile)": partial(np.nanquantile, q=0.75, axis=0),
    r"totals?|sums?|subtotal": partial(np.nansum, axis=0),
}
OTHER_STATISTICS = (
    r"geo(metric)?mean|mode|range|iqr|interquartilerange|%?(cv|rsd)%?|coefficientofvariation"
    r"|skew(ness)?|kurtosis|\d\d?%|\d\d?(st|nd|rd|th)percentile"
    r"|n|count|nas|(n|%)?(missing|detected|zeros)|lib(rary)?size|depth|[lu]?lo[dq]"
)
# As in "colMeans", "Sample median" and "Total counts".
SCOPE = r"(?:col(?:umn)?|row|sample|overall|grand|global)?"
QUANTITY = r"(?:counts?|reads|values?|expression|intensity|signal)?"
NAME = rf"{SCOPE}(?:{'|'.join([*STATISTICS, OTHER_STATISTICS])}){QUANTITY}"
# MAX is a gene, and the rest have been symbols or could be ids. Only their values can give them away.
ALSO_FEATURES = ("max", "mad", "med", "se", "q1", "q3")


def summary_rows(names: pd.Series, values: Floats, *, trust_names: bool) -> Mask:
    """Which rows of ``values``, (features, samples), sum up the others.

    Without ``trust_names``, as where "Mean" may be a feature of an image, the values must show it too.
    """
    keys = names.str.lower().str.replace(r"[\s._:'()-]", "", regex=True)
    is_named = keys.str.fullmatch(NAME).to_numpy(bool)
    is_summary = is_named & ~keys.isin(ALSO_FEATURES).to_numpy(bool) & trust_names
    while True:
        found = []
        for row in np.flatnonzero(is_named & ~is_summary):
            # The other rows in doubt may be features, which the statistic took in, or summaries too.
            with_doubtful = ~is_summary & (np.arange(len(keys)) != row)
            choices = (values[rows, :COMPARED_SAMPLES] for rows in (~is_named, with_doubtful))
            if any(_is_computed(keys[row], values[row], others) for others in choices):
                found.append(row)
        if not found:
            return np.asarray(is_summary)
        is_summary[found] = True


def _is_computed(key: str, row: Floats, others: Floats) -> bool:
    """Whether a row is the statistic of the ``others`` that it is named for."""
    named = [how for name, how in STATISTICS.items() if re.fullmatch(f"{SCOPE}(?:{name}){QUANTITY}", key)]
    if not named or len(others) < 2:
        return False
    with warnings.catch_warnings():
        # A sample without values has no statistic, and a constant row no correlation.
        warnings.simplefilter("ignore", RuntimeWarning)
        pairs = pd.DataFrame({"row": row[:COMPARED_SAMPLES], "computed": named[0](others)}).dropna()
        correlation = pairs["row"].corr(pairs["computed"]) if len(pairs) >= COMPARED_SAMPLES // 5 else np.nan
    is_equal = len(pairs) > 0 and np.allclose(pairs["row"], pairs["computed"], rtol=1e-3)
    return bool(is_equal or correlation > LEAST_CORRELATION)
