"""What counts as the same text, and what counts as no value."""

import re
import unicodedata

MISSING = frozenset(
    {"", ".", "?", "--", "'--", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "unknown", "missing"}
    | {"not available", "not applicable", "not reported", "not evaluated"}
    | {"[not available]", "[not applicable]", "[not evaluated]", "[not submitted]", "[not reported]"}
    | {"[unknown]", "[discrepancy]", "[pending]", "[completed]"}
    | {"#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
)
# These can be categories, as in "inflammation: none" or "receptor: -", but never numbers.
MISSING_NUMBER = MISSING | {"-", "none", "nd", "n.d.", "filtered", "no data"}
NAME_PUNCTUATION = r"[\s._#-]"


def tidy(text: str) -> str:
    """Text without stray spaces or invisible characters."""
    if text.isascii() and text.isprintable() and "  " not in text:
        return text.strip()
    spaced = " ".join(unicodedata.normalize("NFC", text).split())
    return "".join(c for c in spaced if c.isprintable() or c in "\u200c\u200d").strip()


def name_key(name: str) -> str:
    """Equal for ``OS.time``, ``os_time`` and ``OS time``, as R and spreadsheets respell a column."""
    return re.sub(NAME_PUNCTUATION, "", tidy(name).casefold())


def value_key(value: str) -> str:
    """Equal for ``Dead`` and ``DEAD``, and for ``1`` and ``1.0``. Empty for a missing value."""
    value = unicodedata.normalize("NFKC", tidy(value)).casefold()
    if value in MISSING:
        return ""
    if re.fullmatch(r"-?\d([.,]0+)?e[+-]?0+|-?\d+[.,]0+", value):
        return re.split(r"[.,e]", value)[0]
    return value


def phrase(name: str) -> str:
    """A column's name as lower-case words: ``os months`` for ``OS_MONTHS``, or ``survival days``."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def words(name: str) -> set[str]:
    """The words of a column's name."""
    return set(phrase(name).split())
