"""Chooses among the quantities that providers report side by side for each sample."""

from collections.abc import Sequence

from prognotype.core.errors import InputError
from prognotype.core.study import LayerSpec
from prognotype.readers.problems import listing
from prognotype.readers.tabular.cells import name_key

BY_SCALE = {
    "counts": ("unstranded", "read_count", "raw_count", "raw_counts"),
    "linear": (
        "tpm_unstranded",
        "reads_per_million_miRNA_mapped",
        "normalized_count",
        "scaled_estimate",
        "RPKM",
        "copy_number",
    ),
    "beta": ("Beta_value",),
    "log": ("protein_expression",),
}


class SeveralQuantities(InputError):
    def __init__(self, address: str, offered: list[str]) -> None:
        super().__init__(address, offered)
        self.address, self.offered = address, offered

    def __str__(self) -> str:
        return f"{self.address}: name the quantity to read with `value:` from {listing(self.offered, 12)}."


def choose_quantity(address: str, offered: Sequence[str], spec: LayerSpec) -> str:
    """The study's ``value``, or else the quantity that is on the declared scale."""
    own = {name_key(name): name for name in offered}
    if len(own) == 1 and not spec.value:
        return offered[0]
    for wanted in [spec.value] if spec.value else BY_SCALE.get(spec.scale, ()):
        if name_key(wanted) in own:
            return own[name_key(wanted)]
    raise SeveralQuantities(address, list(own.values()))
