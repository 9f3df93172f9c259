"""One sorted set of unique features from the rows of a file, whatever their order."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.kinds import Kind
from prognotype.readers.problems import counted, listing

MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec"
DATE = rf"\d{{1,2}}[-. ]({MONTH})([-. ]\d+)?|({MONTH})-\d\d|\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{2,4}}( 00:00:00)?"
DATE_SERIAL = r"(3[6-9]|4\d)\d{3}"
TOTALS = r"N_(unmapped|multimapping|noFeature|ambiguous)|__[a-z_]+|(grand )?total:?|sum"
UNUSABLE = {
    "without a name": r"|\?|NA|#N/A|---|\.",
    "on the Y copy of a pseudoautosomal region": r".*_PAR_Y",
    "holding a total or unassigned reads": TOTALS,
    "marked as decoy or contaminant": r"(REV|CON)__.*",
}
DATES = "whose symbol a spreadsheet turned into a date"
BLOCK_FEATURES = 2048


@dataclass(frozen=True)
class FeaturePlan:
    """``names`` are sorted. Name ``i`` is in the file's row ``first[i]``, or in the rows ``repeated[i]``."""

    names: list[str]
    first: Integers
    repeated: dict[int, Integers]
    add_repeats: bool

    def apply(self, values: Floats, samples: Integers) -> Floats:
        """From features by samples as read, to the chosen samples by features. -1 gives a row of NaN."""
        result = np.empty((len(samples), len(self.names)), np.float32)
        # In blocks that fit the processor's cache, and without a second copy of the whole.
        for start in range(0, len(self.names), BLOCK_FEATURES):
            rows = self.first[start : start + BLOCK_FEATURES]
            result[:, start : start + len(rows)] = values[rows].T[samples]
        for feature, rows in self.repeated.items():
            copies = np.sort(values[rows][:, samples].astype(float), axis=0)
            total, known = np.nansum(copies, axis=0), (~np.isnan(copies)).sum(axis=0)
            merged = total if self.add_repeats else total / np.maximum(known, 1)
            result[:, feature] = np.where(known > 0, merged, np.nan)
        result[samples < 0] = np.nan
        return result


def plan_features(
    labels: list[str], usable: Mask, kind: Kind, *, counts: bool, notes: list[str]
) -> FeaturePlan:
    """Leave out rows that are no features, or not ``usable``.

    Rows of one name are added up if counts, else averaged.
    """
    names = pd.Series(labels, dtype="string[pyarrow]")
    rules = dict(UNUSABLE)
    if kind != "other":
        # Among Entrez ids a number is a gene. Among symbols it is a date's serial number.
        rules[DATES] = DATE + (f"|{DATE_SERIAL}" if names.str.isdigit().mean() < 0.2 else "")
    for reason, pattern in rules.items():
        hit = names.str.fullmatch(f"(?:{pattern})", case=False).to_numpy(bool) & usable
        if hit.any():
            examples = listing(sorted(set(names[hit])), 3)
            notes.append(f"Left out {counted(hit.sum(), 'feature')} {reason}: {examples}.")
        usable = usable & ~hit

    names = names[usable]
    order = pd.DataFrame({"key": names.str.upper(), "name": names}).sort_values(["key", "name"])["name"]
    rows = order.index.to_numpy()
    starts = np.flatnonzero(~order.duplicated().to_numpy())
    ends = np.append(starts[1:], len(rows))
    repeated = {int(n): rows[starts[n] : ends[n]] for n in np.flatnonzero(ends - starts > 1)}
    unique = [labels[row] for row in rows[starts]]
    if repeated:
        notes.append(
            f"{'Summed' if counts else 'Averaged'} the rows of {counted(len(repeated), 'repeated name')}: "
            f"{listing((unique[n] for n in repeated), 3)}."
        )
    return FeaturePlan(unique, rows[starts], repeated, counts)


def are_probes(features: list[str]) -> bool:
    """Whether these are methylation sites, which no gene table knows."""
    return any(re.fullmatch(r"cg\d{8}.*", feature) for feature in features[:100])
