"""The sizes of input that are read, far above those of an experiment."""

from eitrbf.errors import InputError

MOST_FILE_BYTES = 200 * 2**20
MOST_UNPACKED_BYTES = 2**30
MOST_VALUES = 10_000_000  # 48,000 frames of 208 values


def check_size(size: int, most: int, unit: str) -> None:
    if size > most:
        raise InputError(f"it holds {size:,} {unit}, and the limit is {most:,}. Split the recording")
