"""Which reader takes which file."""

from pathlib import Path

from eitrbf.errors import InputError
from eitrbf.readers import containers, matlab, monitors
from eitrbf.readers.devices import kuopio_frames, sciospec_frames
from eitrbf.readers.frames import Frames
from eitrbf.readers.limits import MOST_BYTES, check_size
from eitrbf.readers.listing import Listing
from eitrbf.readers.tables import table_listing
from eitrbf.readers.text import open_text, text_rows

ENDINGS = (".csv", ".tsv", ".txt", ".dat", ".log", ".eit", ".get", ".raw", ".mat", ".npy", ".npz", ".xlsx")
_MOST_SCIOSPEC_BYTES = 200 * 2**20  # It holds one frame.


def read_file(path: Path, variable: str | None, option_prefix: str, may_pair: bool) -> Frames | Listing:
    """Frames if the file states its own protocol. `table_listing` explains `may_pair`."""
    if not path.is_file():
        raise InputError("there is no such file")
    if not path.stat().st_size:
        raise InputError("it is empty")
    check_size(path.stat().st_size, MOST_BYTES, "bytes")
    ending = path.suffix.lower()
    option = f"{option_prefix}variable"
    if ending in (".xlsx", ".xlsm"):
        return table_listing(containers.sheet_rows(path, variable, option), may_pair)
    if ending in (".mat", ".npy", ".npz") or matlab.is_octave_text(path):
        arrays = containers.numpy_arrays(path) if ending in (".npy", ".npz") else matlab.mat_arrays(path)
        return kuopio_frames(arrays, variable) or Listing(containers.chosen_array(arrays, variable, option))
    if variable is not None:
        raise InputError(f"this kind of file has no variables. Choose a part of it with {option_prefix}frame")
    if ending == ".get":
        return monitors.goe_mf(path)
    if ending == ".raw" and not _is_text(path):
        return monitors.sheffield(path)
    if ending == ".eit" and monitors.is_draeger(path):
        return monitors.draeger(path)
    if ending == ".bin" and not _is_text(path):
        raise InputError(
            "it is not text. A Dräger .bin file holds images, and the voltages are in the .eit file"
        )
    with open_text(path) as file:
        if ending == ".eit":
            check_size(path.stat().st_size, _MOST_SCIOSPEC_BYTES, "bytes")
            return sciospec_frames(file.read())
        return table_listing(text_rows(file), may_pair)


def _is_text(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(400).isascii()
