"""Patient and sample ids. They are text, and TCGA's barcodes are the only ones with a meaning."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

BARCODE = re.compile(
    r"TCGA[-._ ]([A-Z0-9]{2})[-._ ]([A-Z0-9]{4})(?:[-._ ](\d\d)[A-Z]?(?:[-._ ].*)?)?", re.IGNORECASE
)


class Barcode(NamedTuple):
    """The parts of a TCGA barcode: the patient, and two digits for the kind of tissue."""

    patient: str
    sample_type: str | None


def parse_barcode(label: str) -> Barcode | None:
    """A TCGA barcode of any length and punctuation, or None for another id."""
    match = BARCODE.fullmatch(label)
    return Barcode(f"TCGA-{match[1]}-{match[2]}".upper(), match[3]) if match else None


def patient_id(label: str) -> str:
    """A barcode's patient, or any other id as it is."""
    barcode = parse_barcode(label)
    return barcode.patient if barcode else label


def loose_id(label: str) -> str:
    """Equal across letter case, and across R's respellings: ``X7.a`` for ``7/a``, ``1e+05`` for 100000."""
    if label[:1].isalpha() and label[0] not in "xX" and label.isalnum():
        return label.casefold()
    loose = re.sub(r"^x(?=[\d_-])", "", re.sub(r"\W", "-", label.casefold()))
    power = re.fullmatch(r"([1-9])e-(0[5-9]|1\d)", loose)
    return power[1] + "0" * int(power[2]) if power else loose


class KnownIds:
    """Finds ids as they are written, and otherwise by a loose spelling that fits just one of them."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._exact = set(ids)
        spellings = Counter(map(loose_id, self._exact))
        self._loose = {key: name for name in self._exact if spellings[key := loose_id(name)] == 1}

    def match(self, labels: Sequence[str]) -> list[str | None]:
        """The known id of each label, or None."""
        if not self._exact:
            return [None] * len(labels)
        # Beside an exact "a1", a label "A1" is someone else.
        claimed = self._exact.intersection(labels)

        def find(label: str) -> str | None:
            if label in claimed:
                return label
            respelled = self._loose.get(loose_id(label))
            return None if respelled in claimed else respelled

        return [find(label) for label in labels]
