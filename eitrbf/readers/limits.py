"""The sizes of input that are read. An hour at 50 frames a second is within them, also with 32 electrodes."""

from eitrbf.errors import InputError

MOST_BYTES = 5 * 2**30  # Of a file, also when it is unpacked.
MOST_VALUES = 200_000_000  # 960,000 frames of 208 values
MOST_WORDS = 2_000_000  # Cells of a table that hold text.


def check_size(size: int, most: int, unit: str, advice: str = "Split the recording") -> None:
    if size > most:
        raise InputError(f"it holds {size:,} {unit}, and the limit is {most:,}. {advice}")
