"""How large an input may be. Each limit lies well above real use, and is checked while reading."""

from prognotype.core.errors import InputError

MAX_FEATURES = 2_000_000
MAX_SAMPLES = 50_000
MAX_VALUES = 2_000_000_000
MAX_TABLE_CELLS = 30_000_000
MAX_LINES = 5_000_000
MAX_LINE_CHARACTERS = 64_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000
MAX_SHEET_CELLS = 100_000_000
MAX_DOWNLOAD_BYTES = 20_000_000_000
MAX_STUDY_BYTES = 200_000
MAX_STUDY_VALUES = 50_000

# Copy number, the most repetitive real data, packs about 50 to 1.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 32_000_000


def check_limit(address: str, count: int, limit: int, what: str) -> None:
    """Refuse a count of ``what`` that is over its limit."""
    if count > limit:
        raise InputError(f"{address}: more than {limit:,} {what}, which is the limit.")


def check_shape(address: str, rows: int, columns: int) -> None:
    """Refuse a matrix that is too large whichever way round it lies."""
    check_limit(address, max(rows, columns), MAX_FEATURES, "features")
    check_limit(address, min(rows, columns), MAX_SAMPLES, "samples")
    check_limit(address, rows * columns, MAX_VALUES, "values")


def check_expansion(address: str, packed: int, unpacked: int) -> None:
    """Refuse a packed file that has grown more than real data does. Sizes are in bytes."""
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{address}: unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If it is real data, give the unpacked file."
        )
