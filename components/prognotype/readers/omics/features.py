"""Which rows of a file are features: each name once, and no control, total or copy of the outcome."""

import re
from collections.abc import Iterable, Set

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers, Mask, Names
from prognotype.core.cohort import Layer, Outcome
from prognotype.core.kinds import Kind
from prognotype.core.study import LayerSpec
from prognotype.readers.omics.exports import CONTAMINANT, CONTROL
from prognotype.readers.omics.genes import read_feature_list
from prognotype.readers.omics.matrices import Matrix
from prognotype.readers.omics.summaries import SUMMARY, summary_rows
from prognotype.readers.problems import Addressed, counted, listing
from prognotype.readers.tabular.cells import NAME_PUNCTUATION, name_key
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
# The controls of NanoString, ERCC, Affymetrix and Olink, and the lines that older counters add.
BY_NAME = {
    CONTROL: r"(POS|NEG)_[A-H](\(.*\))?|Neg(ative )?Probe.*|ERCC[-.]\d{5}|AFFX[-.].*"
    r"|(Inc|Det|Ext|Amp)[ .]Ctrl.*|(Incubation|Detection|Extension|Amplification)[ .]control.*",
    "of unassigned reads": r"no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique",
    CONTAMINANT: r".*;(REV|CON)__.*",
}
DATES = "whose symbol a spreadsheet turned into a date"
BLOCK_FEATURES = 2048

OUTCOME_NAME = (
    r"(os|dss|dfs|dfi|pfs|pfi|rfs|efs|surv|survival|overallsurvival|vital|followup|fu)"
    r"(time|status|stat|event|days|months|years)*"
    r"|time|status|event|dead|death|deceased|alive|censor(ed|ing|ship)?|daysto(death|last\w+)"
)
# EFS is a gene too, and DSS and FU are aliases of genes. Only their values can give them away.
ALSO_GENES = ["efs", "dss", "fu"]
CLINICAL_NAMES = ["age", "sex", "gender", "stage", "grade", "batch", "plate", "patientid", "sampleid"]
COPY_CORRELATION = 0.999
SCREENED_PER_GROUP = 12
FEWEST_COMPARED = 20
REMEDY = "Remove it from the file or, if it is a column, list it under `ignore_columns:`."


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
    repeated = np.flatnonzero(ends - starts > 1)
    add_up = spec.scale in ("counts", "binary")
    for n in repeated:
        copies = np.sort(matrix.values[rows[starts[n] : ends[n]]][:, columns].astype(float), axis=0)
        total = np.nansum(copies, axis=0)
        known = (~np.isnan(copies)).sum(axis=0)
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
            raise mask.error(f"lists none of the layer's features, such as {listing(names[:3])}.")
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
    if spec.scale != "binary":
        marks.append((SUMMARY, summary_rows(names, matrix.values, trust_names=spec.kind != "other")))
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


def refuse_clinical_names(matrix: Matrix, kind: Kind, outcome_columns: Iterable[str]) -> None:
    """Refuse features named like the outcome and, in an omics layer, like a clinical variable."""
    names = pd.Series(matrix.rows, dtype="string[pyarrow]")
    keys = names.str.lower().str.replace(NAME_PUNCTUATION, "", regex=True)
    named = keys.str.fullmatch(f"(?:{OUTCOME_NAME})") | keys.isin(list(map(name_key, outcome_columns)))
    named &= ~keys.isin(ALSO_GENES)
    if named.any():
        raise matrix.error(f"the outcome is among the features, as {listing(names[named])}. {REMEDY}")
    clinical = keys.isin(CLINICAL_NAMES)
    if kind != "other" and clinical.any():
        raise matrix.error(f"{listing(names[clinical])} would count among the {kind} features. {REMEDY}")


def refuse_outcome_copies(origin: Addressed, layer: Layer, outcome: Outcome) -> None:
    """Refuse a feature that is the event flag, or the time in any unit, logged or ranked."""
    present = layer.present
    # A copy is one on any subset too, so a few patients rule out nearly every feature.
    few = np.concatenate(
        [np.flatnonzero(present & (outcome.event == flag))[:SCREENED_PER_GROUP] for flag in (True, False)]
    )
    screened = layer.values[few]
    time = outcome.time
    forms = (time, np.log1p(time), np.log(np.maximum(time, 0.5)), pd.Series(time).rank().to_numpy())
    for what, target in [("event", outcome.event.astype(float)), *(("time", form) for form in forms)]:
        suspects = np.flatnonzero(_follows(screened, target[few], 0.99, len(few) // 2))
        enough = max(FEWEST_COMPARED, int(present.sum()) // 2)
        copies = suspects[_follows(layer.values[:, suspects], target, COPY_CORRELATION, enough)]
        if copies.size:
            raise origin.error(
                f"the feature {listing(layer.features[copies])} is a copy of the {what}. {REMEDY}"
            )


def _follows(values: Floats, target: Floats, correlation: float, fewest: int) -> Mask:
    """Which columns correlate this closely with the target, over at least ``fewest`` observed rows."""
    target = target - target.mean() if len(target) else target
    follows = np.zeros(values.shape[1], bool)
    for start in range(0, values.shape[1], 2**13):
        block = values[:, start : start + 2**13].astype(float)
        known = ~np.isnan(block)
        count = np.maximum(known.sum(axis=0), 1)
        block[~known] = 0
        block = (block - block.sum(axis=0) / count) * known
        spread = np.einsum("ij,ij->j", block, block) * (target**2 @ known - (target @ known) ** 2 / count)
        close = (target @ block) ** 2 > correlation**2 * spread
        follows[start : start + 2**13] = close & (spread > 1e-12) & (count >= fewest)
    return follows
