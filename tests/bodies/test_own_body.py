"""A body of one's own, from its files to an image and a benchmark."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eitrbf import (
    ForwardModel,
    InputError,
    Mesh,
    Protocol,
    evaluate,
    load_model,
    read_frames,
    reconstruct,
    simulate,
    skip_protocol,
)
from eitrbf.readers.change import compare
from eitrbf.readers.sensor import read_sensor

PAGE = (Path(__file__).parents[2] / "docs/own-body.md").read_text(encoding="utf-8")
OPTIONS = [word for key in ("outline", "electrodes", "protocol") for word in (f"--{key}", f"{key}.csv")]
QUICK = ["data.train=1500", "data.image_rings=12"]
SMALL = ["data.train=100", "data.test=4", "data.image_rings=6"]


def assert_places(lab, file, metal, plastic, within):
    saved = np.load(file)
    mesh = Mesh(saved["nodes"], saved["triangles"])
    for sign, place in [(1, metal), (-1, plastic)]:
        assert np.linalg.norm(lab.centre(mesh, saved["conductivity"][0], sign) - place[:2]) < within


def test_the_manuals_page(eitrbf, files, corner, lab):
    for block in re.findall(r"^```(?:python|yaml)\n(# \S+\n.*?)^```", PAGE, re.DOTALL | re.MULTILINE):
        path = Path(block.splitlines()[0].removeprefix("# "))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block)
    printed = ""
    for line in re.findall(r"^eitrbf (.*)", PAGE.replace("\\\n", ""), re.MULTILINE):
        words = shlex.split(line, comments=True)
        sizes = {
            "run": [*QUICK, "data.test=50"],
            "dataset": SMALL,
            "reconstruct": [f"--set={each}" for each in QUICK],
        }
        if "RUN_ID" in words:
            words[words.index("RUN_ID")] = eitrbf.results().query("model == 'rbf_tuned'").run_id.iloc[0]
            sizes = {}
        printed += eitrbf(*words, *sizes.get(words[0], []))
    assert "14 electrodes, 28 drives, 294 values" in printed
    assert "Quality: good" in printed
    assert_places(lab, "images/conductivity.npz", corner.METAL, corner.PLASTIC, 1.5)
    assert_places(lab, "again/conductivity.npz", corner.METAL, corner.PLASTIC, 6)
    np.testing.assert_allclose(np.load("images/conductivity.npz")["electrodes"], corner.PLACES, atol=1e-9)
    np.testing.assert_allclose(np.ptp(np.load("corner.npz")["nodes"], axis=0), (120, 100))
    assert Image.open("setup.png").size == Image.open("images/setup.png").size
    assert list(Path("runs/artifacts").glob("*/artifacts/setup.png"))
    errors = eitrbf.results().query("split == 'test'").groupby(["data", "model"]).mse.mean()
    for data in ("tank", "layers"):
        assert errors[data, "rbf_tuned"] < 0.8 * errors[data, "noser"]

    names = {}
    exec(
        re.findall(r"^```python\n(import eitrbf.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[0].replace(
            "**body)", f"**body, settings={QUICK})"
        ),
        names,
    )
    np.testing.assert_array_equal(
        names["result"].conductivity, np.load("images/conductivity.npz")["conductivity"]
    )


def test_frames_that_do_not_fit_the_set_up(eitrbf, files, corner):
    command = ["reconstruct", "filled.csv", "--reference", "empty.csv", "--out", "out"]
    assert "needs --protocol" in eitrbf(*command, *OPTIONS[:4], code=2)
    assert "leave out --direction" in eitrbf(*command, *OPTIONS, "--direction", "clockwise", code=2)
    assert "leave out --electrode-width" in eitrbf(*command, *OPTIONS, "--electrode-width", 3, code=2)
    assert "leave out the skips" in eitrbf(*command, *OPTIONS, "--drive-skip", 3, code=2)
    assert "no real instrument's errors" in eitrbf(*command, "--data", "paper", code=2)
    for rows, cause in [
        (corner.rows[1:], "which has 293 values"),
        (corner.rows[::-1], "do not look like those"),
    ]:
        np.savetxt("protocol.csv", rows, "%d", ",")
        assert cause in eitrbf(*command, *OPTIONS, code=2)
    assert not Path("out").exists()


def test_a_pattern_that_drives_all_electrodes_at_once(eitrbf, corner, lab):
    angles = 2 * np.pi * np.arange(14)[:, None] / 14 * np.arange(1, 8)
    currents = np.hstack([np.cos(angles), np.sin(angles[:, :-1])])
    protocol = Protocol(currents, np.tile(np.eye(14), (13, 1)), np.arange(13).repeat(14))
    np.savez("pattern.npz", currents=currents, sense=protocol.sense, drive=protocol.drive)
    frames = [corner.frame(*objects, protocol=protocol) for objects in ([corner.METAL, corner.PLASTIC], [])]
    result = reconstruct(
        *frames, outline=corner.mesh, electrodes=corner.PLACES, protocol="pattern.npz", settings=QUICK
    )
    result.save("out.npz")
    assert_places(lab, "out.npz", corner.METAL, corner.PLASTIC, 4)


def test_values_on_driven_electrodes_are_left_out(corner):
    pairs = [(one + 1, (one + 1) % 14 + 1) for one in range(14)]
    rows = np.array([(sink, source, *pair) for source, sink in pairs for pair in pairs])
    voltages = corner.frame(protocol=skip_protocol(14, keep_driven=True))
    frames = read_frames(voltages, outline=corner.OUTLINE, electrodes=corner.PLACES, protocol=rows)
    np.testing.assert_array_equal(frames.voltages[0], voltages[[len(set(row)) == 4 for row in rows]])


def test_a_protocol_of_negative_values_is_not_taken_for_magnitudes(corner):
    rows = [(d, d % 14 + 1, p, p % 14 + 1) for d in range(1, 15) for p in range(1, 15)]
    oil = (60, 1e4, 1e4 - 15, 0.1)
    frames = [corner.frame(*objects, protocol=skip_protocol(14)) for objects in ([oil], [])]
    body = {"outline": corner.OUTLINE, "electrodes": corner.PLACES}
    positive, negative = (
        compare(*(read_frames(frame, **body, protocol=protocol) for frame in frames)).values
        for protocol in (None, [row for row in rows if len(set(row)) == 4])
    )
    np.testing.assert_allclose(negative, -positive, atol=1e-5)


def test_the_tiny_voltages_of_a_narrow_channel_are_no_fault():
    outline = [(0, 0), (1000, 0), (1000, 80), (0, 80)]
    x = np.arange(60, 1000, 125)
    places = [*((each, 0) for each in x), *((each, 80) for each in x[::-1])]
    model = ForwardModel(
        *read_sensor(outline, places, None).body(16).with_electrodes(50, 0.05), skip_protocol()
    )
    rod = np.hypot(*(model.mesh.centroids - (1, 0)).T) < 0.15
    frames = model.voltages([np.where(rod, 0.1, 1), np.ones(len(rod))])
    frames += 1e-4 * frames.max() * np.random.default_rng(0).standard_normal(frames.shape)
    change = compare(*(read_frames(frame, outline=outline, electrodes=places) for frame in frames))
    assert change.alive.all() and change.noise[0] < 0.02


def test_an_even_ring_on_an_outline_runs_either_way(eitrbf, lab):
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    circle = np.array([100, 50]) + 10 * np.column_stack([np.cos(angles), np.sin(angles)])
    for clockwise, x in [(True, 104.5), (False, 95.5)]:
        frames = lab.frame(lab.PLASTIC), lab.frame()
        result = reconstruct(
            *frames, outline=circle, clockwise=clockwise, method="noser", settings=["data.train=200"]
        )
        np.testing.assert_allclose(lab.centre(result.mesh, result.conductivity[0], -1), (x, 53), atol=0.6)


def test_a_saved_model_refuses_another_set_up(files, corner, configured):
    evaluate(configured("noser"), simulate("data=tank", *SMALL, *files)).model.save("model.npz")
    model = load_model("model.npz")
    assert "csv" not in str(model.setup)
    assert reconstruct("filled.csv", "empty.csv", model=model, outline="outline.csv").mesh.nodes.max() == 120
    with pytest.raises(InputError, match="has another electrodes"):
        reconstruct("filled.csv", "empty.csv", model=model, electrodes=corner.PLACES[::-1])


def test_runs_are_ranked_together_only_if_their_files_hold_the_same(eitrbf, files):
    run = ["run", "data=tank", *SMALL, "test_noise=[0.01]"]
    eitrbf(*run, "model=mean", "data.outline=outline.csv")
    Path("copy.csv").write_bytes(Path("outline.csv").read_bytes())
    eitrbf(*run, "model=noser", "data.outline=copy.csv")
    Path("outline.csv").write_text("x,y\n0,0\n2,0\n2,1\n0,1")
    assert "Skipping" not in eitrbf(*run, "model=mean", "data.outline=outline.csv")
    Path("other.csv").write_text("x,y\n0,0\n3,0\n3,1\n0,1")
    eitrbf(*run, "model=bp", "data.outline=other.csv")
    eitrbf("export", "--out", "out")
    assert "first of 2 methods" in Path("out/section.tex").read_text()
    assert "data.outline=other.csv" in Path("out/leaderboard.csv").read_text()


DRAWING = """
import numpy as np

def half(points, rng, value=3.0):
    return np.where(points[:, 0] > rng.uniform(20, 50), value, 1.0)

def unseeded(points, rng):
    return 1 + np.random.default_rng().random(len(points))

def outside(points, rng):
    return np.where(points[:, 0] < -1, 2, 1)

def negative(points, rng):
    return -half(points, rng)

def scalar(points, rng):
    return 2.0
"""


def test_the_working_folder_is_importable_only_where_a_setting_names_code_in_it(eitrbf):
    before = list(sys.path)
    simulate("data=tank", *SMALL)
    assert sys.path == before


def test_own_phantoms_are_painted_and_measured(files, corner):
    Path("drawings.py").write_text(DRAWING)
    words = [
        *files,
        *SMALL,
        "data.phantoms={_target_:drawings.half,value:2}",
        "normalize=false",
        "data.shifted=[fine]",
    ]
    dataset = simulate(*words, "data.shifted_size=4", "data.current=1", "data.contact_impedance=0.03")
    test = dataset.splits["test"]
    mesh = dataset.geometry.image_mesh
    share = (test.images[0] - 1) @ mesh.areas / mesh.areas.sum()
    edge = 90 * (1 - share)  # The L has the area 9000, and is 100 high up to x = 60.
    expected = corner.frame((1e6 + edge, 50, 1e6, 2.0))
    assert np.linalg.norm(test.voltages[0] - expected) < 0.03 * np.linalg.norm(expected)
    np.testing.assert_array_equal(dataset.splits["fine"].images, test.images)
    assert "triple" not in dataset.splits


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("{_target_:faulty.unseeded}", "only from its rng"),
        ("{_target_:faulty.outside}", "x from 0 to 120"),
        ("{_target_:faulty.negative}", "must be positive"),
        ("{_target_:faulty.scalar}", "for each point"),
        ("{_target_:faulty.half,size:2}", "unexpected keyword"),
        ("{_target_:faulty.absent}", "cannot import"),
        ("{value:2}", "needs _target_"),
        ("{_target_:faulty.half} data.radius=[0.1,0.2]", "radius can have no effect"),
    ],
)
def test_a_faulty_function_is_named(eitrbf, files, words, cause):
    Path("faulty.py").write_text(DRAWING)
    assert cause in eitrbf("run", *files, *f"data.phantoms={words}".split(), code=2)


def test_the_shared_rectangle(eitrbf, outside_data, lab):
    folder = outside_data / "rectangle"
    options = [folder / word if word.endswith(".csv") else word for word in OPTIONS]
    eitrbf(
        "reconstruct", folder / "filled.csv", "--reference", folder / "empty.csv", *options, "--out", "out"
    )
    assert_places(lab, "out/conductivity.npz", (40, 60), (120, 30), 1)
