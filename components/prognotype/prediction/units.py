"""Exact conversions between units of one measurement: logged and unlogged values, and counts and CPM.

A logarithm is taken to be to base 2. Where that is wrong, the converted values fail the checks on the scale.
"""

from typing import Self

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Layer
from prognotype.core.fitted import Fitted
from prognotype.core.kinds import KINDS, Kind, Scale
from prognotype.readers.omics.scales import are_whole

CONVERTIBLE = ("counts", "linear", "log")
MILLION = 1e6
# A file's own total stands for a sample's reads while the features that it lacks usually hold under this
# share of them. The values are then right to within that share.
NEGLIGIBLE_READS = 0.01
SAMPLES_TO_TELL_A_UNIT = 20


class Unit(Fitted):
    """What a layer's scale leaves open.

    Logged values are log2(x + ``pseudocount``). ``holds_reads`` says that x is a raw count of reads.
    """

    pseudocount: float = 0.0
    holds_reads: bool = False

    @classmethod
    def of(cls, layer: Layer) -> Self:
        """The unit of a whole layer. Its undetected features show the pseudocount, so give them all."""
        if layer.scale not in CONVERTIBLE:
            return cls()
        pseudocount = _pseudocount(layer.values) if layer.scale == "log" else 0.0
        first = layer.values[np.flatnonzero(layer.present)[:SAMPLES_TO_TELL_A_UNIT]]
        holds_reads = layer.scale == "counts" or are_whole(_unlogged(first, layer.scale, pseudocount))
        return cls(pseudocount=pseudocount, holds_reads=holds_reads)

    @classmethod
    def from_quantiles(cls, quantiles: Floats, scale: Scale) -> Self:
        """The little that a layer's ``quantiles``, (shares, features), show of its unit."""
        return cls(pseudocount=_pseudocount(quantiles) if scale == "log" else 0.0)


def can_convert(kind: Kind, source: Scale, target: Scale) -> bool:
    """Whether values on the ``source`` scale can be put on the ``target`` without other samples.

    Logged copy number and methylation are ratios, and cycles have an offset for each assay, so those cannot.
    """
    if source == target:
        return True
    traits = KINDS[kind]
    is_amount = not (traits.in_segments or traits.is_fraction)
    return is_amount and source in CONVERTIBLE and target in CONVERTIBLE


def convert(values: Floats, source: Layer, scale: Scale, unit: Unit, medians: Floats) -> Floats:
    """Some features' ``values``, (samples, features), of the layer ``source``, as a training file held them.

    ``scale``, ``unit`` and the features' ``medians`` are the training layer's.
    """
    if source.scale == scale:
        return values
    source_unit = Unit.of(source)
    amounts = _unlogged(values, source.scale, source_unit.pseudocount)
    usual = _unlogged(medians, scale, unit.pseudocount)
    if scale == "counts" and not source_unit.holds_reads:
        amounts *= _reads_per_unit(source, source_unit, amounts, usual)[:, None]
    elif source.scale == "counts" and not unit.holds_reads:
        amounts *= _per_million(source, amounts, usual)[:, None]
    if scale == "log":
        # Without a pseudocount a zero has no logarithm. It lies below every usual value.
        floor = 0 if unit.pseudocount else np.nanmin(usual) / 2**6
        with np.errstate(divide="ignore", invalid="ignore"):
            amounts = np.log2(np.where(amounts == 0, floor, amounts) + unit.pseudocount)
    with np.errstate(over="ignore"):
        return amounts.astype(np.float32)


def _pseudocount(logged: Floats) -> float:
    """Every undetected value is the pseudocount's logarithm, so that is the lowest value, and recurs.

    A lowest value above zero is an array's floor, and no pseudocount.
    """
    lowest = float(np.fmin.reduce(logged, axis=None, initial=np.inf))
    if lowest >= 0:
        return float(lowest == 0)
    per_sample = np.count_nonzero(logged == lowest, axis=1)
    recurs = per_sample.sum() > 1 and np.count_nonzero(per_sample) >= min(2, len(logged))
    return 2**lowest if recurs else 0.0


def _unlogged(values: Floats, scale: Scale, pseudocount: float) -> Floats:
    amounts = values.astype(np.float64)
    if scale != "log":
        return amounts
    with np.errstate(over="ignore"):
        amounts = np.maximum(np.exp2(amounts) - pseudocount, 0)
    # Too large for single precision, in which the checks will see it.
    amounts[amounts > np.finfo(np.float32).max] = np.inf
    return amounts


def _reads_per_unit(source: Layer, unit: Unit, amounts: Floats, usual: Floats) -> Floats:
    """Per sample, the factor from CPM or the like to counts. A model of counts divides it out again.

    The smallest value of a whole profile is one read, so a shallow library is still seen to be one. Where
    the values are no multiples of their smallest, the depth is unknown and taken to be the usual one.
    """
    factors = _to_usual_level(amounts, usual)
    for row, values in enumerate(source.values):
        profile = _unlogged(values, source.scale, unit.pseudocount)
        detected = profile[(profile > 0) & np.isfinite(profile)]
        if detected.size and _shows_single_reads(detected / detected.min()):
            factors[row] = 1 / detected.min()
    return factors


def _shows_single_reads(multiples: Floats) -> bool:
    # Only the first few multiples survive a file's rounding. Five that are whole are no chance.
    few = np.unique(multiples[multiples < 10.5])
    return len(few) >= 5 and are_whole(few[None])


def _per_million(counts: Layer, amounts: Floats, usual: Floats) -> Floats:
    """Per sample, the factor from counts to CPM. A file with part of the genes does not show the total."""
    totals = np.asarray(np.nansum(counts.values, axis=1, dtype=np.float64))
    lacking = np.isnan(amounts) @ usual
    is_whole = (lacking <= NEGLIGIBLE_READS * usual.sum()) & (totals > 0)
    factors = _to_usual_level(amounts, usual)
    factors[is_whole] = MILLION / totals[is_whole]
    return factors


def _to_usual_level(amounts: Floats, usual: Floats) -> Floats:
    """Per sample, the median ratio of the usual values to its own, as in DESeq's size factors."""
    factors = np.ones(len(amounts))
    for row, sample in enumerate(amounts):
        both = (sample > 0) & np.isfinite(sample) & (usual > 0)
        if both.any():
            factors[row] = np.median(usual[both] / sample[both])
    return factors
