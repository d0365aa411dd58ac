"""The files of instruments and of MATLAB and Octave, written here from their descriptions."""

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from eitrbf import InputError, read_frames

HALF = [(drive, pair) for drive in range(14) for pair in range(drive + 2, 16) if (drive, pair) != (0, 15)]


@pytest.fixture
def cases(lab):
    return [(), (lab.METAL,), (lab.PLASTIC,)]


@pytest.fixture
def series(lab, cases):
    return np.array([lab.frame(*objects) for objects in cases])


def squares(lab, cases):
    """(n, drives, pairs)"""
    return np.array([lab.frame(*objects, driven=True) for objects in cases]).reshape(-1, 16, 16)


def assert_reads(frames, wanted):
    np.testing.assert_allclose(frames.voltages, wanted, rtol=1e-5)


@pytest.mark.parametrize("is_half", [False, True])
def test_goe_mf(lab, cases, series, tmp_path, is_half):
    values = squares(lab, cases)
    if is_half:
        values = np.triu(values)
    records = np.ones((3, 256), "<f4")
    records[:, :208] = np.hstack([np.roll(values[:, d], -d, axis=1)[:, 2:15] for d in range(16)])
    (tmp_path / "a.get").write_bytes(records.tobytes() + bytes(100))  # It was cut short.
    frames = read_frames(tmp_path / "a.get", frame_rate=13)
    assert_reads(frames, series)
    assert (frames.is_half, frames.rate) == (is_half, 13)


def test_a_protocol_goes_before_the_order_of_a_format(tmp_path, lab):
    rows = [[d, d + 1, d + p, d + p + 1] for d in range(16) for p in range(2, 15)]
    table = np.array(rows) % 16 + 1
    voltages = squares(lab, [()])[0, table[:, 0] - 1, table[:, 2] - 1]
    (tmp_path / "a.get").write_bytes(np.pad(voltages, (0, 48)).astype("<f4").tobytes())
    frames = read_frames(tmp_path / "a.get", protocol=table)
    np.testing.assert_allclose(frames.voltages, [voltages], rtol=1e-6)


def test_sheffield_and_other_half_frames(lab, cases, series, tmp_path):
    half = squares(lab, cases)[:, *np.transpose(HALF)]
    for listed in (
        half,
        half.T,
        half.ravel(),
        squares(lab, cases)[:, *np.transpose(sorted(h[::-1] for h in HALF))],
    ):
        assert_reads(read_frames(listed), series)
    gains = np.array([849, 213, 87, 45, 28, 21, 19, 21, 28, 45, 87, 213, 849])
    (half / gains[[pair - drive - 2 for drive, pair in HALF]]).astype("<f4").tofile(tmp_path / "a.RAW")
    assert_reads(read_frames(tmp_path / "a.RAW"), series)


def test_draeger(lab, cases, series, tmp_path):
    header = "---Draeger EIT-Software---\r\nPatient: Müller\r\nFramerate [Hz]:    20\r\n".encode("latin-1")
    body = b""
    for objects in cases:
        values = np.zeros(600)
        values[:208] = lab.frame(*objects, start=2)
        values[322:530] = -0.2 * values[:208]
        body += (np.float64(45000.5).tobytes() + values.tobytes()).ljust(5495, b"x")
    for version in (51, 32):
        (tmp_path / f"{version}.eit").write_bytes(
            np.array([version, len(header)], "<u4").tobytes() + header + body
        )
    frames = read_frames(tmp_path / "51.eit")
    assert_reads(frames, series * (0.00098242 + 0.2 * 0.00019607))
    assert frames.rate == 20 and "ller" not in str(frames.notes)
    with pytest.raises(InputError, match="format 32"):
        read_frames(tmp_path / "32.eit")
    (tmp_path / "a.bin").write_bytes(body)
    with pytest.raises(InputError, match="holds images"):
        read_frames(tmp_path / "a.bin")


@pytest.mark.parametrize(("mode", "skip"), [(2, 0), (3, 2), (4, 4)])
def test_sciospec_differential_modes(lab, tmp_path, mode, skip):
    lines = [
        "18",
        "2",
        "name",
        "date",
        "1e4",
        "1e4",
        "0",
        "1",
        "0.01",
        "30.0",
        "0",
        "1",
        "1",
        str(mode),
        *"1111",
    ]
    wanted = []
    for drive, potentials in enumerate(lab.potentials(lab.METAL, skip=skip)):
        differences = potentials - np.roll(potentials, -skip - 1)
        ends = {drive, (drive + skip + 1) % 16}
        lines += [
            f"{drive + 1} {(drive + skip + 1) % 16 + 1}",
            "\t".join(f"{value}\t0.0" for value in differences),
        ]
        wanted += [differences[pair] for pair in range(16) if not ends & {pair, (pair + skip + 1) % 16}]
    (tmp_path / "a.eit").write_text("\n".join(lines))
    frames = read_frames(tmp_path / "a.eit")
    assert_reads(frames, [wanted])
    assert frames.rate == 30
    with pytest.raises(InputError, match="states its own pattern"):
        read_frames(tmp_path / "a.eit", drive_skip=1)


def test_struct_and_cell_arrays(series, tmp_path):
    records = np.array([(frame, 0.1 * n) for n, frame in enumerate(series)], [("v", object), ("t", object)])
    cells = np.empty(3, object)
    cells[:] = [series[0][:, None], np.empty((0, 0)), series[2][:, None]]
    mixed = np.empty(2, object)
    mixed[:] = ["tank", series.T]
    savemat(tmp_path / "a.mat", {"run": records, "cells": cells, "mixed": mixed})
    assert_reads(read_frames(tmp_path / "a.mat", "run.v"), series)
    assert_reads(read_frames(tmp_path / "a.mat", "cells"), series * [[1], [np.nan], [1]])
    assert_reads(read_frames(tmp_path / "a.mat", "mixed{2}"), series)


def write_version_7_3(path, fill):
    """As MATLAB does: HDF5 behind a header, with each array's axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        fill(file)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def test_version_7_3(series, tmp_path):
    def add(group, name, values, kind="double"):
        dataset = group.create_dataset(name, data=values)
        dataset.attrs["MATLAB_class"] = np.bytes_(kind)
        return dataset

    def fill(file):
        add(file, "plain", series)
        add(file, "complex", (series * (1 + 0.1j)).view([("real", float), ("imag", float)]))
        file.create_group("run").attrs["MATLAB_class"] = np.bytes_("struct")
        add(file["run"], "v", series)
        items = [add(file.require_group("#refs#"), str(n), frame[None]).ref for n, frame in enumerate(series)]
        add(file, "cells", np.array([items], h5py.ref_dtype), "cell")

    write_version_7_3(tmp_path / "a.mat", fill)
    for name, factor in {"plain": 1, "complex": 1 + 0.1j, "run.v": 1, "cells": 1}.items():
        assert_reads(read_frames(tmp_path / "a.mat", name), series * factor)


def test_version_7_3_reads_no_other_file(series, tmp_path):
    series.tofile(tmp_path / "private.bin")
    fills = [
        lambda file: file.create_dataset(
            "v", series.shape, float, external=[(tmp_path / "private.bin", 0, 4992)]
        ),
        lambda file: file.update(v=h5py.ExternalLink(tmp_path / "other.h5", "v")),
    ]
    for fill in fills:
        write_version_7_3(tmp_path / "a.mat", fill)
        with pytest.raises(InputError, match="link to data elsewhere"):
            read_frames(tmp_path / "a.mat")


@pytest.mark.parametrize("ending", [".mat", ".txt"])
def test_octave_text(series, tmp_path, ending):
    def matrix(name, rows, kind="matrix", cell="{!r}".format):
        lines = "".join(" " + " ".join(map(cell, row)) + "\n" for row in rows.tolist())
        return f"# name: {name}\n# type: {kind}\n# rows: {len(rows)}\n# columns: {rows.shape[1]}\n{lines}\n\n"

    block = series.reshape(3, 16, 13)
    parts = [
        "# Created by Octave 8.4.0, Mon Jan 01 10:00:00 2024 UTC <user@example>\n",
        "# name: title\n# type: string\n# elements: 1\n# length: 4\ntank\n\n\n",
        matrix("empty", series[:1].T),
        matrix("z", series, "complex matrix", "({0!r},{0!r})".format),
        "# name: block\n# type: matrix\n# ndims: 3\n 3 16 13\n"
        + "".join(f" {v}\n" for v in block.ravel("F")),
        "# name: run\n# type: scalar struct\n# ndims: 2\n 1 1\n# length: 2\n# name: f\n# type: scalar\n5\n",
        matrix("v", series),
        "# name: cells\n# type: cell\n# rows: 1\n# columns: 3\n",
        *(matrix("<cell-element>", frame[None]) for frame in series),
    ]
    path = tmp_path / f"a{ending}"
    path.write_text("".join(parts))
    for name, wanted in {
        "empty": series[:1],
        "z": series * (1 + 1j),
        "block": series,
        "run.v": series,
    }.items():
        assert_reads(read_frames(path, name), wanted)
    assert_reads(read_frames(path, "cells"), series)
    path.write_text("".join(parts)[:-900])
    with pytest.raises(InputError, match="damaged"):
        read_frames(path, "cells")
