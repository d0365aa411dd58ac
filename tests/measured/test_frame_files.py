"""Each kind of file, as people save it, damaged, and fuzzed."""

import contextlib
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.io import savemat

from eitrbf import InputError, read_frames
from eitrbf.readers.devices import sciospec_frames
from eitrbf.readers.tables import table_listing
from eitrbf.readers.targets import read_targets
from eitrbf.readers.text import text_rows

fuzz = settings(max_examples=150)  # tests/conftest.py seeds them.


def text_table(text):
    return table_listing(text_rows(io.StringIO(text, newline=None))).values


def as_text(table, delimiter=",", cell="{!r}"):
    return "".join(delimiter.join(cell.format(value) for value in row) + "\n" for row in table.tolist())


SAVERS = {
    "commas": lambda t: as_text(t).encode(),
    "padded": lambda t: as_text(t, "  , ").encode(),
    "aligned": lambda t: as_text(t, " ", "{:30.18e}").encode(),
    "German Excel": lambda t: ("sep=;\r\nSpannung µV\r\n" + as_text(t, ";").replace(".", ",")).encode(
        "cp1252"
    ),
    "decimal commas and spaces": lambda t: as_text(t, " ").replace(".", ",").encode(),
    "quoted decimal commas": lambda t: as_text(t, ",", '"{!r}"').replace(".", ",").encode(),
    "Unicode text": lambda t: as_text(t, "\t").replace("\n", "\r\n").encode("utf-16"),
    "mark and trailing delimiters": lambda t: as_text(t).replace("\n", ",\n").encode("utf-8-sig"),
    "title, units and footer": lambda t: f"# 16 electrodes\nTank A\n\nV,V\n-,-\n{as_text(t)}\nend\n".encode(),
    "dates": lambda t: "".join(f"2024-03-01 10:00:00,{line}\n" for line in as_text(t).splitlines()).encode(),
}


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("shape", [(1, 208), (208, 1), (16, 13)])
def test_text(lab, tmp_path, saver, shape):
    frame = lab.frame(lab.METAL)
    (tmp_path / "frame.csv").write_bytes(SAVERS[saver](frame.reshape(shape)))
    np.testing.assert_array_equal(read_frames(tmp_path / "frame.csv").voltages, [frame])


def test_complex_and_missing_cells():
    table = text_table("1+2i;(3-4j);5 - 6i\n#DIV/0!;;NA\n7;8;9")
    np.testing.assert_array_equal(table, [[1 + 2j, 3 - 4j, 5 - 6j], [np.nan] * 3, [7, 8, 9]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n4,oops,6\n7,8,9", "line 2 has 'oops'"),
        ("1.5,2,3\n4,5,6\n7,8,9\n1", "line 4 has 1 cells"),
        ("1.5;1,234\n2.5;3", "one decimal mark"),
        ("1.5;(0.25)\n2.5;(0.75)", r"line 1 has '\(0.25\)'"),
        ("1.5;1,234.5\n2.5;2,234.5", "line 1 has '1,234.5'"),
        ("only,words", "no numbers"),
        ("\0\1\2", "not text"),
    ],
)
def test_bad_text_names_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        text_table(text)


def save_workbook(path, variables):
    book = openpyxl.Workbook()
    book.active.append(["notes", 2024])
    for name, values in variables.items():
        sheet = book.create_sheet(name)
        for row in [["Tank A"], [], *values.reshape(16, 13).T.tolist()]:
            sheet.append([None, *row])
    book.save(path)


CONTAINERS = {".mat": savemat, ".npz": lambda path, named: np.savez(path, **named), ".xlsx": save_workbook}


@pytest.mark.parametrize("ending", CONTAINERS)
def test_variables(lab, tmp_path, ending):
    path, rod = tmp_path / f"tank{ending}", lab.frame(lab.METAL)
    CONTAINERS[ending](path, {"rod": rod})
    np.testing.assert_allclose(read_frames(path).voltages, [rod])
    CONTAINERS[ending](path, {"empty": lab.frame(), "rod": rod})
    np.testing.assert_allclose(read_frames(path, "rod").voltages, [rod])
    for variable in (None, "misspelt"):
        with pytest.raises(InputError, match=r"(?=.*--variable)(?=.*'empty', 'rod')"):
            read_frames(path, variable)
    whole = path.read_bytes()
    for content in (b"", b"1,2,3", whole[:100], whole[: len(whole) // 2], whole[:-30]):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"empty|damaged"):
            read_frames(path, "rod")


def test_mat_structs(lab, tmp_path):
    savemat(tmp_path / "a.mat", {"run": {"volts": lab.frame(), "hertz": 1e4}, "title": "tank"})
    np.testing.assert_array_equal(read_frames(tmp_path / "a.mat", "run.volts").voltages, [lab.frame()])


def test_npy_is_read_but_never_unpickled(lab, tmp_path):
    np.save(tmp_path / "a.npy", lab.frame())
    np.testing.assert_array_equal(read_frames(tmp_path / "a.npy").voltages, [lab.frame()])
    np.save(tmp_path / "b.npy", lab.frame().astype(object))
    np.savez(tmp_path / "b.npz", frame=lab.frame().astype(object))
    for name in ("b.npy", "b.npz"):
        with pytest.raises(InputError, match="Python objects"):
            read_frames(tmp_path / name)


def test_missing_and_huge_files(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_frames(tmp_path / "a.csv")
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(2**33)
    with pytest.raises(InputError, match="bytes, and the limit"):
        read_frames(tmp_path / "a.csv")


def test_sciospec(lab, tmp_path):
    path, frame = tmp_path / "a.eit", lab.frame(lab.METAL)
    text = lab.sciospec(lab.METAL, gains=(1, 2j), spare_channels=16)
    path.write_text(text)
    np.testing.assert_allclose(read_frames(path).voltages, [-frame, -2j * frame], atol=1e-12)
    np.testing.assert_allclose(read_frames(path, frequency=2).voltages, [-2j * frame], atol=1e-12)
    for cut in (text[:-200], "\n".join(text.splitlines()[:-1]), "\n".join(text.splitlines()[:-3])):
        with pytest.raises(InputError, match="cut short"):
            sciospec_frames(cut)


def test_a_folder_is_read_in_natural_order(lab, tmp_path):
    for number in (10, 2, 1.5, 1.25, 1):
        np.savetxt(tmp_path / f"frame_{number}.txt", number * lab.frame())
    np.testing.assert_allclose(read_frames(tmp_path).voltages, np.outer([1, 1.25, 1.5, 2, 10], lab.frame()))


def test_kit4_and_ktc_state_their_own_protocol(lab, tmp_path):
    variables = lab.kit4(lab.METAL)
    savemat(tmp_path / "kit4.mat", variables)
    frames = read_frames(tmp_path / "kit4.mat")
    np.testing.assert_allclose(np.abs(frames.voltages), [2 * lab.frame(lab.METAL)])
    assert frames.clockwise

    currents, pairs, values = variables.values()
    savemat(
        tmp_path / "ktc.mat", {"Inj": currents[:, 16:], "Mpat": pairs, "Uel": values[:, 16:].T.reshape(-1, 1)}
    )
    frames = read_frames(tmp_path / "ktc.mat")
    np.testing.assert_allclose(frames.voltages, [-2 * lab.frame(lab.METAL, skip=1)])
    assert not frames.clockwise

    savemat(tmp_path / "kit4.mat", variables | {"Uel": values[:, :5]})
    with pytest.raises(InputError, match="must have a value for each"):
        read_frames(tmp_path / "kit4.mat")


WORDS = [
    "1",
    "-2.5",
    "3,5",
    "1e999",
    "nan",
    "2i",
    "16",
    "x",
    '"',
    "#",
    "(",
    ")",
    ";",
    ",",
    " ",
    "\t",
    "\n",
    "\n",
    "²",
]
scraps = st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=40).map("".join)


@fuzz
@given(scraps)
@example('"' + "1" * 200_000)
def test_fuzzed_text(text):
    with contextlib.suppress(InputError):
        table = text_table(text)
        assert table.ndim == 2
        read_frames(table)


@fuzz
@given(st.integers(0, 12_000), st.integers(0, 700), scraps)
def test_fuzzed_sciospec(lab, start, length, scrap):
    text = lab.sciospec()
    with contextlib.suppress(InputError):
        assert sciospec_frames(text[:start] + scrap + text[start + length :]).voltages.ndim == 2


@fuzz
@given(scraps)
def test_fuzzed_targets(tmp_path_factory, scrap):
    path = tmp_path_factory.getbasetemp() / "fuzzed_targets.csv"
    path.write_bytes(f"case,kind,shape,x,y,size\n1_1,resistive,circle,{scrap}".encode())
    with contextlib.suppress(InputError):
        read_targets(path, ["1_1"])


@given(
    arrays.arrays(
        st.sampled_from([np.float64, np.float16, np.complex64, np.int8, np.uint64]),
        st.lists(st.sampled_from([0, 1, 2, 5, 8, 40, 41]), max_size=3).map(tuple),
    )
)
@pytest.mark.filterwarnings("error")
def test_fuzzed_arrays(array):
    with contextlib.suppress(InputError):
        read_frames(array)
