"""Text as loggers and spreadsheets write it gives the same frames as a clean table."""

import numpy as np
import pytest

from eitrbf import InputError, read_frames
from eitrbf.readers.targets import read_targets

CHANNELS = [f"ch{number}" for number in range(1, 209)]
SHUFFLED = np.argsort(CHANNELS)  # ch1, ch10, ch100, ...


def line(values, delimiter=","):
    return delimiter.join(map(str, values)) + "\n"


def lines(rows, delimiter=",", before="", after=""):
    return "".join(
        before.format(n=n) + line(row, delimiter)[:-1] + after.format(n=n) + "\n"
        for n, row in enumerate(rows, 1)
    )


def blocks(series, marker, width=13):
    return "".join(
        marker.format(n=n) + lines(frame.reshape(-1, width), " ") for n, frame in enumerate(series, 1)
    )


WRITERS = {
    "a label": lambda v: lines(v, ", ", "magnitudes: "),
    "a label column": lambda v: lines(v, ", ", "frame {n}, "),
    "a label column of one word": lambda v: lines(v, ", ", "tank, "),
    "a serial monitor": lambda v: lines(v, " ", "10:00:0{n}.123 -> "),
    "a logger": lambda v: lines(v, ", ", "[2024-03-01 10:00:0{n}] INFO frame={n} data: [", "]"),
    "a semicolon at the end": lambda v: lines(v, after=";"),
    "angle brackets": lambda v: lines(v, ",", "<", ">"),
    "a checksum": lambda v: lines(v, ",", "$EIT,{n},", "*5A"),
    "labels that sound like totals": lambda v: (
        lines(v[:1], ",", "max depth,") + lines(v[1:], ",", "{n} min,")
    ),
    "labels that sound like phases": lambda v: lines(v[:1], ",", "empty,") + lines(v[1:], ",", "angle {n}0,"),
    "rows backwards, numbered last": lambda v: lines([[*row, n] for n, row in enumerate(v.T)][::-1]),
    "lists": lambda v: lines(v, ", ", "[", "]"),
    "messages between": lambda v: "start\n" + lines(v[:1]) + "temperature: 21.5\nok\n" + lines(v[1:]),
    "a letter before each block": lambda v: blocks(v, "s\n"),
    "a title before each block": lambda v: blocks(v, "--- Frame {n} ---\n"),
    "a time before each block": lambda v: blocks(v, "0.{n}\n"),
    "a title before each list": lambda v: blocks(v, "Frame {n}\n", 1),
    "a label before each drive": lambda v: lines(v.reshape(-1, 13), " ", "drive {n}: "),
    "a label before each value": lambda v: lines(v.reshape(-1, 1), " ", "V = "),
    "a repeated header": lambda v: "".join(line(CHANNELS) + line(frame) for frame in v),
    "a time": lambda v: lines(v, ",", "0.0{n},"),
    "a time and a current": lambda v: lines(v, ",", "0.0{n},", ",0.005"),
    "a numbered header with a name": lambda v: line(["time", *range(208)]) + lines(v, ",", "0.0{n},"),
    "a current beside columns": lambda v: lines(v.T, ",", after=",0.05{n}"),
    "a repeated last row": lambda v: lines(v.T) + line(v.T[-1]),
    "a total row": lambda v: lines(v, ",", "{n},") + line(["Total", *v.sum(axis=0)]),
    "a total and a mean": lambda v: (
        lines(v, ",", "f{n},") + line(["Sum", *v.sum(0)]) + line(["Mean", *v.mean(0)])
    ),
    "a total with no name": lambda v: lines(v) + line(v.sum(axis=0)) if len(v) > 1 else lines(v),
    "a total under columns": lambda v: lines(v.T, ",", "ch{n},") + line(["TOTAL", *v.sum(axis=1)]),
    "a total column": lambda v: line([*CHANNELS, "Total"]) + lines(np.column_stack([v, v.sum(axis=1)])),
    "columns backwards": lambda v: line(CHANNELS[::-1]) + lines(v[:, ::-1]),
    "columns backwards, commented": lambda v: "# " + line(CHANNELS[::-1], " ") + lines(v[:, ::-1], " "),
    "columns backwards, by number": lambda v: line(range(208, 0, -1)) + lines(v[:, ::-1]),
    "columns by the alphabet": lambda v: line(["t", *sorted(CHANNELS)]) + lines(v[:, SHUFFLED], ",", "{n},"),
    "rows backwards": lambda v: lines([[name, *row] for name, row in zip(CHANNELS, v.T, strict=True)][::-1]),
    "rows backwards, by number": lambda v: lines([[n, *row] for n, row in enumerate(v.T)][::-1]),
    "an empty column between frames": lambda v: lines(v.T, ",,"),
}


@pytest.fixture
def series(lab):
    return np.array([lab.frame(lab.METAL), lab.frame(), lab.frame(lab.PLASTIC)])


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "a.txt").write_text(text, encoding="utf-8")
        return read_frames(tmp_path / "a.txt", **options).voltages

    return read


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_same_frames(series, read, writer, count):
    np.testing.assert_array_equal(read(WRITERS[writer](series[:count])), series[:count])


@pytest.mark.parametrize("header", ["Magnitude,Phase\n", "|V| (mV),phi [deg]\n", "Voltage,Angle\n", ""])
@pytest.mark.parametrize("degrees", [-10, 3, 40, -170])
@pytest.mark.parametrize("unit", [1, 100, 1e4])
def test_magnitudes_and_phases(series, read, header, degrees, unit):
    phases = degrees + np.random.default_rng(0).normal(0, 0.2, 208)
    np.testing.assert_allclose(
        np.abs(read(header + lines(np.c_[unit * series[0], phases]))), unit * series[:1]
    )


@pytest.mark.parametrize(("name", "half_turn"), [("Phase", 180), ("phase_rad", np.pi)])
def test_phases_give_the_signs(lab, read, name, half_turn):
    frame = lab.frame(lab.METAL, skip=4)
    voltages = read(f"mag,{name}\n" + lines(np.c_[np.abs(frame), half_turn * (frame < 0)]), drive_skip=4)
    np.testing.assert_allclose(voltages, [frame], atol=1e-12)


def test_headed_parts_need_no_guess(series, read):
    np.testing.assert_allclose(read("Re,Im\n" + lines(np.c_[series[0], series[0]])), series[:1] * (1 + 1j))


@pytest.mark.parametrize("lost", ["nan," * 207 + "nan", "0," * 207 + "0", "," * 207, "0.1,0.2,0.3"])
@pytest.mark.parametrize("place", [0, 1, 3])
def test_a_lost_frame_keeps_its_place(series, read, lost, place):
    rows = lines(series).splitlines()
    rows.insert(place, lost)
    voltages = read(line(["n", *CHANNELS]) + "".join(f"{n},{row}\n" for n, row in enumerate(rows)))
    np.testing.assert_array_equal(np.delete(voltages, place, axis=0), series)
    assert not (np.abs(voltages[place]) > 0).any()


def test_a_block_that_lacks_a_line_is_refused(series, read):
    rows = blocks(series, "s\n").splitlines(keepends=True)
    with pytest.raises(InputError, match="line 17 has 's'"):
        read("".join(rows[:5] + rows[6:]))


def test_targets_as_spreadsheets_save_them(tmp_path):
    def read(text):
        (tmp_path / "targets.csv").write_text(text)
        return read_targets(tmp_path / "targets.csv", ["1_1"])

    clean = read("case,kind,shape,x,y,size\n1_1,resistive,circle,-0.5,0.25,0.2\n")
    assert (
        read("sep=;\nTank A\n\nCase;Kind;Shape;X;Y;Size\n;;;;;\n1_1;Resistive;Circle;-0,5;0,25;0,2\n")
        == clean
    )
    with pytest.raises(InputError, match="more cells than the header"):
        read("case,kind,shape,x,y,size\n1_1,resistive,circle,0,1,1,0,0,2\n")
    for shape in ("circel", "disc", "circle.", ""):
        with pytest.raises(InputError, match=r"line 2.* shape"):
            read(f"case,kind,shape,x,y,size\n1_1,resistive,{shape},0,0,0.2\n")


@pytest.mark.parametrize(("header", "count"), [("", 3), (line(["Time (s)", *CHANNELS[:-1]]), 1)])
def test_a_time_does_not_stand_in_for_a_missing_channel(series, read, header, count):
    with pytest.raises(InputError, match=r"whole frames|do not look like"):
        read(header + lines(np.c_[0.02 * np.arange(count), series[:count, :-1]]))


def test_electrode_numbers_out_of_order_are_refused(series, read):
    rows = [
        [d, d % 16 + 1, p, p % 16 + 1] for d in range(1, 17) for p in range(1, 17) if 1 < (p - d) % 16 < 15
    ]
    table = np.c_[rows, series[0]]
    np.testing.assert_array_equal(read(lines(table)), series[:1])
    for spoilt in (table[::-1], np.roll(table, -52, axis=0)):
        with pytest.raises(InputError, match="Sort the rows"):
            read(lines(spoilt))


def test_frames_with_shuffled_numbers_stay_in_their_order(series, read):
    frames = np.tile(series, (3, 1))
    text = "".join(
        line([f"pos{n}", *frame]) for n, frame in zip([5, 3, 8, 1, 9, 2, 7, 4, 6], frames, strict=True)
    )
    np.testing.assert_array_equal(read(text), frames)


def test_decibels_are_refused(series, read):
    with pytest.raises(InputError, match="decibels"):
        read(lines(20 * np.log10(series / 100)))
