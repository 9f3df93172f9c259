"""Reads the column that says whether the event happened."""

import re
from collections.abc import Sequence

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.errors import InputError
from prognotype.readers.problems import listing, quoted
from prognotype.readers.tabular.cells import value_key, words
from prognotype.readers.tabular.tables import Table

FLAGS = dict.fromkeys(("1", "true", "yes", "y", "t"), 1) | dict.fromkeys(("0", "false", "no", "n", "f"), 0)
EVENT_WORDS = (
    *("dead", "deceased", "died", "death", "event", "progressed", "progression"),
    *("recurred", "recurrence", "relapse", "relapsed", "recurred/progressed"),
)
CENSORED_WORDS = (
    *("alive", "living", "censored", "censor", "no event", "lost to follow-up", "no progression"),
    *("norecurrence", "no recurrence", "no relapse", "diseasefree", "disease free"),
)
WORDS = dict.fromkeys(EVENT_WORDS, 1) | dict.fromkeys(CENSORED_WORDS, 0)


def read_event(
    table: Table, column: str, event_values: Sequence[str], censored_values: Sequence[str]
) -> Floats:
    """1 for the event, 0 for none, NaN where unknown."""
    keys = table.text(column).map(_key)
    levels = sorted(set(keys) - {""})
    if event_values:
        coding = _stated_coding(table, column, levels, event_values, censored_values)
    else:
        coding = _usual_coding(table, column, levels)
    unknown = ~keys.isin([*coding, ""])
    table.refuse(column, unknown, "is no known status. Correct it, or set `event_value` and `censored_value`")
    return np.asarray(keys.map(coding), float)


def _key(value: str) -> str:
    """Without the gloss in ``DOD (dead of disease)``."""
    return value_key(re.sub(r"(?<=\w) \(.*\)$", "", value))


def _meaning(key: str) -> int | None:
    """What a word means, or cBioPortal's ``1:DECEASED``. A bare flag has no meaning of its own."""
    label = re.fullmatch(r"([01]): ?(.+)", key)
    return WORDS.get(label[2], int(label[1])) if label else WORDS.get(key)


def _usual_coding(table: Table, column: str, levels: list[str]) -> dict[str, int]:
    flags = {key: FLAGS[key] for key in levels if key in FLAGS}
    coding = flags | {key: meaning for key in levels if (meaning := _meaning(key)) is not None}
    inverse_name = any(
        w.startswith("cens") or w in ("cnsr", "alive", "living", "survived") for w in words(column)
    )
    if not coding or (flags and inverse_name) or ("2" in levels and "0" not in levels):
        raise InputError(
            f"{table.address}: column {quoted(column)} holds {listing(levels) or 'no values'}, which leaves "
            "open what the event is. Say which value means the event with `event_value:`."
        )
    return coding


def _stated_coding(
    table: Table, column: str, levels: list[str], event_values: Sequence[str], censored_values: Sequence[str]
) -> dict[str, int]:
    events = dict.fromkeys(map(_key, event_values), 1)
    if not any(key in levels for key in events):
        raise InputError(
            f"{table.address}: column {quoted(column)} never holds the `event_value` "
            f"{listing(event_values)}. It holds {listing(levels)}."
        )
    others = [key for key in levels if key not in events]
    if censored_values:
        return dict.fromkeys(map(_key, censored_values), 0) | events
    # One other value can only mean no event. Among several, one may be a slip or another kind of event.
    return {key: 0 for key in others if len(others) == 1 or _meaning(key) == 0} | events
