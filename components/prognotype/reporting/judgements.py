"""What a number says against its threshold. Templates use these as filters, and compare nothing."""

from prognotype.artifacts.findings import ALPHA, CHANCE_C
from prognotype.artifacts.results import Row

NEAR_CHANCE = 0.06
MEMORISED_P = 0.001


def significant(p: float | None) -> bool:
    """Whether a p-value was computed and is below 0.05."""
    return p is not None and p < ALPHA


def rivals(shuffled_p: float | None, observed_p: float = 1) -> bool:
    """Whether a fit to shuffled outcomes is highly significant, with half the observed log p or more."""
    return shuffled_p is not None and shuffled_p < MEMORISED_P and shuffled_p**2 <= observed_p


def side(lower: float, upper: float, above: str, below: str, across: str, null: float = 0) -> str:
    """The words for where an interval lies against ``null``."""
    return above if lower > null else below if upper < null else across


def against_chance(c: Row) -> str:
    """What a C and its interval say, as the end of a sentence."""
    if c["lower"] <= CHANCE_C and abs(c["c_index"] - CHANCE_C) <= NEAR_CHANCE:
        return "near 0.5, which is chance"
    words = "better than", "no better than", "not clearly different from"
    return f"{side(c['lower'], c['upper'], *words, null=CHANCE_C)} chance (0.5)"


JUDGEMENTS = (significant, rivals, side, against_chance)
