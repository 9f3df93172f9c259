"""One sorted set of unique features from the rows of a file, whatever their order."""

import re
from collections.abc import Set

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers, Mask, Names
from prognotype.core.errors import InputError
from prognotype.core.study import LayerSpec
from prognotype.readers.omics.exports import CONTAMINANT, CONTROL
from prognotype.readers.omics.gene_sets import read_feature_list
from prognotype.readers.omics.matrices import Matrix
from prognotype.readers.problems import counted, listing
from prognotype.readers.tabular.files import File

MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec"
DATE = rf"\d{{1,2}}[-. ]({MONTH})([-. ]\d+)?|({MONTH})-\d\d|\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{2,4}}( 00:00:00)?"
DATE_SERIAL = r"(3[6-9]|4\d)\d{3}"
TOTALS = r"N_(unmapped|multimapping|noFeature|ambiguous)|__[a-z_]+|(grand )?total:?|sum"
UNUSABLE = {
    "without a name": r"|\?|NA|#N/A|---|\.",
    "on the Y copy of a pseudoautosomal region": r".*_PAR_Y",
    "holding a total or unassigned reads": TOTALS,
    CONTAMINANT: r"(REV|CON)__.*",
}
# The controls of NanoString, ERCC, Affymetrix and Olink, and the lines that spreadsheets and counters add.
BY_NAME = {
    CONTROL: r"(POS|NEG)_[A-H](\(.*\))?|Neg(ative )?Probe.*|ERCC[-.]\d{5}|AFFX[-.].*"
    r"|(Inc|Det|Ext|Amp)[ .]Ctrl.*|(Incubation|Detection|Extension|Amplification)[ .]control.*",
    "holding a summary": r"(mean|average|median|total.(counts?|reads)|lib(rary)?.size|LOD):?"
    r"|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique",
    CONTAMINANT: r".*;(REV|CON)__.*",
}
DATES = "whose symbol a spreadsheet turned into a date"
BLOCK_FEATURES = 2048


def unique_features(
    matrix: Matrix, columns: Integers, spec: LayerSpec, mask: File | None, wanted: Set[str]
) -> tuple[list[str], Floats, list[str]]:
    """Sorted names, the values (``columns``, names), and notes on the rows that were left out or merged.

    Rows of one name are added up if they are counts, and otherwise averaged. A control or contaminant
    stays if it is ``wanted``, as by a model that was trained with it.
    """
    names, notes = _feature_rows(matrix, spec, mask, wanted)
    order = pd.DataFrame({"key": names.str.upper(), "name": names}).sort_values(["key", "name"])["name"]
    rows = order.index.to_numpy()
    starts = np.flatnonzero(~order.duplicated().to_numpy())
    ends = np.append(starts[1:], len(rows))
    features = [matrix.rows[row] for row in rows[starts]]
    values = np.empty((len(columns), len(features)), np.float32)
    # In blocks that fit the processor's cache, and without a second copy of the whole.
    for start in range(0, len(features), BLOCK_FEATURES):
        block = slice(start, start + BLOCK_FEATURES)
        values[:, block] = matrix.values[rows[starts[block]]].T[columns]
    repeated, add_up = np.flatnonzero(ends - starts > 1), spec.scale in ("counts", "binary")
    for n in repeated:
        copies = np.sort(matrix.values[rows[starts[n] : ends[n]]][:, columns].astype(float), axis=0)
        total, known = np.nansum(copies, axis=0), (~np.isnan(copies)).sum(axis=0)
        values[:, n] = np.where(known > 0, total if add_up else total / np.maximum(known, 1), np.nan)
    if repeated.size:
        notes.append(
            f"{'Summed' if add_up else 'Averaged'} the rows of {counted(len(repeated), 'repeated name')}: "
            f"{listing((features[n] for n in repeated), 3)}."
        )
    return features, values, notes


def _feature_rows(
    matrix: Matrix, spec: LayerSpec, mask: File | None, wanted: Set[str]
) -> tuple[pd.Series, list[str]]:
    """The names of the rows that are features, by row, and a note on each kind of row that is none."""
    names = pd.Series(matrix.rows, dtype="string[pyarrow]")
    usable = (names != "").to_numpy(bool, copy=True)
    # A spreadsheet's empty rows need no note.
    usable[~usable] = ~np.isnan(matrix.values[~usable]).all(axis=1)
    notes = []
    if mask:
        masked = names.isin(read_feature_list(mask)).to_numpy(bool)
        if not masked.any():
            examples = listing(names[:3])
            raise InputError(f"{mask.address}: lists none of the layer's features, such as {examples}.")
        notes.append(f"Left out {counted(masked.sum(), 'feature')} in the mask.")
        usable &= ~masked
    rules = dict(UNUSABLE)
    if spec.kind != "other":
        # Among Entrez ids a number is a gene. Among symbols it is a date's serial number.
        rules[DATES] = DATE + (f"|{DATE_SERIAL}" if names.str.isdigit().mean() < 0.2 else "")
    hits = {reason: _named(names, pattern) for reason, pattern in rules.items()}
    by_name = {} if spec.kind == "other" or spec.to_genes else BY_NAME
    # The file's own marks outrank what a name suggests.
    marks = [(why, _named(names, pattern)) for why, pattern in by_name.items() if why not in matrix.marked]
    for reason, marked in [*marks, *matrix.marked.items()]:
        needed = wanted - set(names[~marked]) if wanted and marked.any() else set()
        hits[reason] = hits.get(reason, False) | (marked & ~names.isin(needed).to_numpy(bool))
    for reason, hit in hits.items():
        hit = hit & usable
        if hit.any():
            examples = listing(sorted(set(names[hit])), 3)
            notes.append(f"Left out {counted(hit.sum(), 'feature')} {reason}: {examples}.")
        usable &= ~hit
    return names[usable], notes


def _named(names: pd.Series, pattern: str) -> Mask:
    return names.str.fullmatch(f"(?:{pattern})", case=False).to_numpy(bool)


def are_probes(features: Names) -> bool:
    """Whether these are methylation sites, which no gene table knows."""
    return any(re.fullmatch(r"cg\d{8}.*", feature) for feature in features[:100])
