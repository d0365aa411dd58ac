"""Arrays in every layout give the same frames, and other arrays are refused."""

import numpy as np
import pytest

from eitrbf import ForwardModel, InputError, read_frames, ring_with_electrodes, skip_protocol


@pytest.mark.parametrize("electrodes", [8, 16, 32])
@pytest.mark.parametrize("start", [None, 0, 2])
@pytest.mark.parametrize("driven", [False, True])
def test_order_is_found(lab, electrodes, start, driven):
    frames = read_frames(lab.frame(lab.METAL, electrodes=electrodes, start=start, driven=driven))
    np.testing.assert_array_equal(frames.voltages, [lab.frame(lab.METAL, electrodes=electrodes)])
    assert ("fixed" if start is None else "rotating") in frames.notes[0]


SHAPES = {
    "rows": lambda v: v,
    "columns": lambda v: v.T,
    "one list": np.ravel,
    "drive on each row": lambda v: v.reshape(-1, 13),
    "drive in each column": lambda v: v.reshape(-1, 13).T,
    "stacked tables": lambda v: v.reshape(-1, 16, 13).transpose(0, 2, 1).reshape(-1, 16),
    "frames first": lambda v: v.reshape(-1, 16, 13),
    "frames last": lambda v: v.reshape(-1, 16, 13).T,
    "counter and time": lambda v: np.column_stack([np.arange(len(v)), 0.1 + np.arange(len(v)) / 7, v]),
    "time last": lambda v: np.column_stack([v, 0.1 + np.arange(len(v)) / 7]),
    "channel numbers": lambda v: np.column_stack([np.arange(208), 1e4 * v.T]) / np.r_[1, [1e4] * len(v)],
    "drive and pair": lambda v: np.column_stack([*np.divmod(np.arange(208), 13), v.T]),
    "numbered header": lambda v: np.vstack([np.arange(208), v]),
    "empty column": lambda v: np.insert(v, 100, np.nan, axis=1),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("start", [None, 2])
def test_shape_is_found(lab, shape, start):
    cases = [(), (lab.METAL,), (lab.PLASTIC,)]
    listed = np.array([lab.frame(*objects, start=start) for objects in cases])
    np.testing.assert_allclose(
        read_frames(SHAPES[shape](listed)).voltages, [lab.frame(*case) for case in cases]
    )


@pytest.mark.parametrize("count", [13, 16, 208, 256])
def test_a_frame_count_that_is_also_a_size(lab, count):
    cases = [(lab.METAL,), (lab.PLASTIC,)] * 128
    listed = np.array([lab.frame(*objects, start=2) for objects in cases[:2]] * 128)[:count]
    wanted = np.array([lab.frame(*objects) for objects in cases[:2]] * 128)[:count]
    for array in (listed, listed.T):
        np.testing.assert_array_equal(read_frames(array).voltages, wanted)


@pytest.mark.parametrize(
    "split",
    [
        lambda v: v,
        lambda v: v.view(float),
        lambda v: v.T.copy().view(float),
        lambda v: np.hstack([v.real, v.imag]),
        lambda v: np.stack([v.real, v.imag], axis=2),
    ],
)
def test_real_and_imaginary_parts(lab, split):
    listed = np.array([lab.frame(start=2), *[lab.frame(lab.METAL, start=2)] * 2]) * (1 - 0.6j)
    wanted = np.array([lab.frame(), *[lab.frame(lab.METAL)] * 2]) * (1 - 0.6j)
    np.testing.assert_array_equal(read_frames(split(listed)).voltages, wanted)


def test_the_complex_option_overrules_the_guess(lab):
    frame = lab.frame()
    assert len(read_frames(np.column_stack([frame, frame]))) == 2
    assert len(read_frames(np.column_stack([frame, frame]), is_complex=True)) == 1
    assert len(read_frames(np.column_stack([frame, -frame]), is_complex=False)) == 2


def test_potentials(lab):
    frames = read_frames(lab.potentials(lab.METAL) + 3)
    np.testing.assert_allclose(np.abs(frames.voltages[0]), np.abs(lab.frame(lab.METAL)), rtol=1e-9)


def test_an_object_that_fills_the_tank(lab):
    drum = (0.0, 0.1, 0.7, 0.01)
    np.testing.assert_array_equal(read_frames(lab.frame(drum, start=2)).voltages, [lab.frame(drum)])


@pytest.mark.parametrize("skip", [1, 4, 7])
@pytest.mark.parametrize("driven", [False, True])
def test_another_pattern_needs_its_option(lab, skip, driven):
    listed = lab.frame(lab.METAL, skip=skip, driven=driven)
    with pytest.raises(InputError, match=f"--drive-skip {skip} --sense-skip 0"):
        read_frames(listed)
    np.testing.assert_array_equal(
        read_frames(listed, drive_skip=skip).voltages, [lab.frame(lab.METAL, skip=skip)]
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda v, empty: v[:200], "200 values do not make whole frames"),
        (lambda v, empty: np.insert(v, 90, 0.01), "209 values do not make whole frames"),
        (lambda v, empty: np.random.default_rng(0).permutation(v), "do not look like a circular tank"),
        (lambda v, empty: v - empty, "not differences"),
        (lambda v, empty: 0 * v, "do not look like"),
        (lambda v, empty: v * np.nan, "do not look like"),
        (lambda v, empty: v[:0], "whole frames"),
        (lambda v, empty: v.astype(str), "must hold numbers"),
        (lambda v, empty: np.broadcast_to(v, (1_000_000, 208)), "limit is 200,000,000"),
    ],
)
def test_what_is_no_frame_is_refused(lab, spoil, message):
    with pytest.raises(InputError, match=message):
        read_frames(spoil(lab.frame(lab.METAL), lab.frame()))


def test_frames_are_chosen_from_one_with_both_ends(lab):
    listed = lab.frame() * np.arange(10, 15)[:, None] / 10
    for frame, rows in [(2, [1]), ("2:4", [1, 2, 3]), ("4:", [3, 4]), (":1", [0])]:
        np.testing.assert_array_equal(read_frames(listed, frame=frame).voltages, listed[rows])
    for frame in (0, 6, "3:2", "last", "-1", ""):
        with pytest.raises(InputError, match="from 1 to 5"):
            read_frames(listed, frame=frame)


@pytest.mark.parametrize("count", [2, 4, 16])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_any_axis_may_count_the_frames(lab, count, axis):
    cases = [(lab.METAL,), (lab.PLASTIC,)] * (count // 2)
    squares = np.array([lab.frame(*objects, driven=True) for objects in cases]).reshape(count, 16, 16)
    wanted = [lab.frame(*objects) for objects in cases]
    np.testing.assert_allclose(read_frames(np.moveaxis(squares, 0, axis)).voltages, wanted, rtol=1e-9)


def test_lost_frames_keep_their_places(lab):
    series = np.outer([0, np.nan, 1, 0, np.nan, np.nan, 1, 0], lab.frame())
    for wanted in (series, series[:-1]):
        for listed in (wanted, wanted.T):
            np.testing.assert_array_equal(read_frames(listed).voltages, wanted)


@pytest.mark.parametrize("start", [None, 2])
def test_gains_left_in(lab, start):
    def listed(*objects):
        return lab.frame(*objects, start=start) / lab.frame(start=start) * gains

    gains = np.random.default_rng(0).lognormal(8, 0.3, 208)
    frames = read_frames(np.array([listed(), listed(lab.METAL)])).voltages
    np.testing.assert_allclose(frames[1] / frames[0], lab.frame(lab.METAL) / lab.frame())
    # One frame alone cannot show its order.
    with pytest.raises(InputError, match="state the order with --order"):
        read_frames(listed())
    order = "fixed" if start is None else "rotating"
    np.testing.assert_array_equal(read_frames(listed(), order=order).voltages, frames[:1])


def test_what_is_stated_is_obeyed(lab):
    rotating = lab.frame(lab.METAL, start=2)
    np.testing.assert_array_equal(read_frames(rotating, order="fixed").voltages, [rotating])
    with pytest.raises(InputError, match="whole frames in columns"):
        read_frames(np.array([rotating] * 3), frames_in="columns")


@pytest.mark.parametrize("skips", [(1, 1), (2, 2), (3, 0), (3, 3), (5, 5), (7, 0), (7, 7)])
@pytest.mark.parametrize("form", [np.positive, np.abs])
@pytest.mark.parametrize("rotating", [False, True])
def test_advice_works_when_followed(skips, form, rotating):
    body = ring_with_electrodes(16, 16, 7.0)
    empty, listed = (
        form(ForwardModel(*body, skip_protocol(16, *skips, rotating=turning)).voltages(np.ones(1024)))
        for turning in (False, rotating)
    )
    with pytest.raises(InputError, match="pass --drive-skip {} --sense-skip {}$".format(*skips)):
        read_frames(np.tile(listed, 4))
    frames = read_frames(np.tile(listed, 4), drive_skip=skips[0], sense_skip=skips[1])
    np.testing.assert_allclose(frames.voltages, [empty] * 4, atol=1e-6)
