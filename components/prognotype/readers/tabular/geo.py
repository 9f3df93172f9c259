"""What a GEO series matrix says about its samples."""

import csv
import re
from collections import Counter

from prognotype.readers.tabular.cells import tidy

FIELDS = {"geo_accession": "sample", "title": "title", "source_name_ch1": "source", "platform_id": "platform"}


def sample_annotation(metadata: list[str]) -> list[tuple[str, list[str]]]:
    """Names and their columns: a few fixed fields, then each ``key: value`` characteristic of either channel.

    Characteristics are gathered by key, because their lines do not line up across samples. GEO's own
    ``status`` field is a release date and is left out. A key that a sample repeats gives repeated columns.
    """
    columns: dict[tuple[str, int], list[str]] = {}
    seen = Counter[tuple[str, int]]()
    channels: dict[str, str] = {}
    lines = (next(csv.reader([line], delimiter="\t")) for line in metadata if line.startswith("!Sample_"))
    rows = [(field.removeprefix("!Sample_"), cells) for field, *cells in lines]
    samples = max((len(cells) for _, cells in rows), default=0)
    for field, name in FIELDS.items():
        for cells in (cells for written, cells in rows if written == field):
            columns[name, 0], channels[name] = cells + [""] * (samples - len(cells)), ""
    for field, cells in rows:
        if not (match := re.fullmatch(r"characteristics_(ch\d)", field)):
            continue
        for sample, cell in enumerate(cells):
            key, colon, value = map(tidy, cell.partition(":"))
            if colon:
                name = key if channels.setdefault(key, match[1]) == match[1] else f"{key} ({match[1]})"
                columns.setdefault((name, seen[name, sample]), [""] * samples)[sample] = value
                seen[name, sample] += 1
    return [(name, cells) for (name, _), cells in columns.items()]
