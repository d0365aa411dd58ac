"""Outlines, electrodes and protocols as people write them, and the meshes that are made of them."""

from pathlib import Path

import meshio
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from scipy.io import savemat

from eitrbf import ForwardModel, InputError, Mesh, ring_mesh, ring_with_electrodes, simulate, skip_protocol
from eitrbf.readers.sensor import read_sensor

SQUARE = np.array([(0, 0), (4.5, 0), (4.5, 3), (0, 3)])
SMALL = ["data=smoke", "data.train=20", "data.test=4", "data.triple=2"]


def wall_of(outline):
    return read_sensor(outline, None, None).key


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n0,0\n4.5,0\n4.5,3\n0,3\n",
        "\ufeffX;Y\r\n0;0\r\n4,5;0\r\n\r\n4,5;3\r\n0;3\r\n0;0\r\n;\r\n",
        "My sensor, from above\n\ny (cm)\tname\tx (cm)\n3\ta\t0\n3\tb\t4.5\n0\tc\t4.5\n0\td\t0\nEnd\n",
        "# x y\n4.5 3\n0 3\n# the bottom\n0 0\n2 0\n4.5 0\n",
        "x,y\nmm,mm\n0,0\n4.5,0\n4.5,3\n0,3",
        "0,0\n4.5,0\n4.5,3\n0,3",
    ],
)
def test_an_outline_in_any_spelling_start_or_direction(tmp_path, text):
    (tmp_path / "outline.csv").write_text(text, encoding="utf-8", newline="")
    assert wall_of(tmp_path / "outline.csv") == wall_of(SQUARE)


@pytest.mark.parametrize("name", ["mesh.msh", "mesh.vtu", "mesh.stl", "mesh.npz", "mesh.mat", "corners.xlsx"])
def test_a_mesh_or_a_workbook_stands_in_for_the_outline(tmp_path, name):
    path = tmp_path / name
    triangles = np.array([(0, 1, 2), (0, 2, 3)])
    if path.suffix == ".npz":
        np.savez(path, nodes=SQUARE, triangles=triangles)
    elif path.suffix == ".mat":
        savemat(path, {"nodes": SQUARE, "triangles": triangles + 1})
    elif path.suffix == ".xlsx":
        book = Workbook()
        for row in [["x", "y"], *SQUARE.tolist()]:
            book.active.append(row)
        book.save(path)
    else:
        mesh = meshio.Mesh(np.column_stack([SQUARE, np.zeros(4)]), [("triangle", triangles)])
        mesh.write(path, "gmsh" if path.suffix == ".msh" else None)
    assert wall_of(path) == wall_of(SQUARE)


def test_too_large_an_outline_is_not_called_a_recording(tmp_path):
    with pytest.raises(InputError, match=r"100,001 corners.* Simplify"):
        wall_of(np.zeros((100_001, 2)))
    with (tmp_path / "outline.csv").open("wb") as file:
        file.truncate(2**25)
    with pytest.raises(InputError, match=r"the limit is .* the right file"):
        wall_of(tmp_path / "outline.csv")


def test_a_hole_in_a_mesh_stays_a_hole():
    disc = ring_mesh(10)
    ring = Mesh(disc.nodes, disc.triangles[np.hypot(*disc.centroids.T) > 0.3])
    body = read_sensor(ring, None, None).body(16)
    assert np.hypot(*body.in_units(body.mesh(20).centroids).T).min() > 0.28


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        ("outline", "x,y\n0,0\n120,100\n120,0\n0,100", r"crosses or touches itself at \(60, 50\)"),
        ("outline", "x,y\n0,0\n1,1\n2,2", "on one line"),
        ("outline", "x,y\n0,0\n1000,0\n1000,1\n0,1", "too thin"),
        ("outline", "a,b\n0,0\n1,0\n1,1", "names the columns x, y"),
        ("outline", "x (mm),y (cm)\n0,0\n1,0\n1,1", "cm and mm"),
        ("outline", "x,y\n0,0\n1,5,0\n1,1", "decimal mark"),
        ("outline", "x,y\n0,0\n1,?\n1,1", "line 3 has '\\?' for y"),
        ("outline", "x,y\n0,0\n#N/A,0\n1,1\n0,1", "line 3 has '#N/A' for x"),
        ("electrodes", ("width", "width (degrees)"), "a column in degrees"),
        ("electrodes", ("10,0,4", "10,9,4"), r"electrode 1 at \(10, 9\) is 9 off"),
        ("electrodes", ("10,0,4", "37,0,4"), "electrodes 1 and 2 overlap"),
        ("electrodes", ("10,0,4", "10,0,0"), "line 2 has a width"),
        ("electrodes", ("10,0,4", "10,0,"), "line 2 has '' for width"),
        ("electrodes", ("10,0,4\n", ""), "names electrode 14, and they are counted from 1 to 13"),
        ("protocol", ("minus\n", "minus\n0,1,2,3\n"), "line 2 names electrode 0"),
        ("protocol", ("minus\n", "minus\n1,2,3,3\n"), "line 2 has one electrode at both ends"),
    ],
)
def test_a_fault_is_named_before_any_work(files, key, text, cause):
    path = Path(f"{key}.csv")
    path.write_text(text if isinstance(text, str) else path.read_text().replace(*text, 1))
    with pytest.raises(InputError, match=cause):
        simulate("data=tank", *files)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("data=tank data.protocol=protocol.csv data.drive_skip=1", "the skips"),
        ("data=tank data.protocol=protocol.csv data.electrodes=16", "a protocol for 14 electrodes"),
        ("data=tank data.protocol=protocol.csv data.electrodes=20", "has 14 electrodes"),
        ("data=tank data.electrodes=electrodes.csv", "needs its outline"),
        (
            "data.outline=outline.csv data.electrodes=electrodes.csv data.electrode_width=2",
            "gives their widths",
        ),
        ("data.outline=outline.csv data.radius=[0.34,0.35] data.shapes=[polygon]", "do not fit in the body"),
        ("data=chest data.outline=outline.csv", "two lungs and a heart"),
        ("data=tank data.outline=empty.csv", "needs a header"),
    ],
)
def test_settings_that_do_not_fit_the_files(eitrbf, files, words, cause):
    assert cause in eitrbf("run", *words.split(), code=2)
    assert not Path("runs").exists()


def test_numbered_electrodes_may_come_in_any_order(files, corner):
    rows = [f"{number},{y},{x}" for number, (x, y) in enumerate(corner.PLACES, 1)]
    Path("numbered.csv").write_text("\n".join(["Electrode,Y,X", *reversed(rows)]))
    np.testing.assert_array_equal(read_sensor(corner.OUTLINE, "numbered.csv", None).places, corner.PLACES)


def test_the_voltages_are_those_of_another_mesh(files, corner):
    geometry = simulate(
        *SMALL, *files, "data.contact_impedance=0.03", "data.current=1", "data.rings=48"
    ).geometry
    assert np.linalg.norm(geometry.reference - corner.frame()) < 0.01 * np.linalg.norm(corner.frame())
    np.testing.assert_allclose(geometry.in_units(geometry.body.places), corner.PLACES, atol=1e-9)


def test_uneven_electrodes_on_a_disc_in_any_unit():
    shifts = np.random.default_rng(0).uniform(-5, 5, 16)
    angles = np.radians(22.5 * np.arange(16) + shifts)
    places = np.array([7, -2]) + 30 * np.column_stack([np.sin(angles), np.cos(angles)])
    meshed = read_sensor(None, places, None).body(16, 4.0).with_electrodes(40, 0.03)
    ours, rings = (
        ForwardModel(*parts, skip_protocol()).voltages(np.ones(len(parts[0].triangles)))
        for parts in (meshed, ring_with_electrodes(48, 16, 4.0, 0.03, shifts=shifts))
    )
    np.testing.assert_allclose(ours, rings, rtol=0.01)


@given(st.lists(st.floats(0.25, 1), min_size=4, max_size=40), st.integers(6, 64), st.integers(4, 30))
def test_any_star_is_meshed_whole_with_electrodes_of_the_right_length(radii, count, rings):
    corners = radii * np.exp(2j * np.pi * np.arange(len(radii)) / len(radii))
    body = read_sensor(np.column_stack([corners.real, corners.imag]), None, None).body(count)
    mesh, electrodes = body.with_electrodes(rings, 0.03)
    assert shapely.union_all(shapely.polygons(mesh.corners)).area == pytest.approx(mesh.areas.sum())
    assert mesh.areas.sum() == pytest.approx(np.pi, rel=1 / rings)
    owners = electrodes.owners(mesh)
    lengths = np.bincount(owners[owners >= 0], mesh.edge_lengths(mesh.boundary[0][owners >= 0]))
    assert np.median(lengths) == pytest.approx(body.wall.length / count / 3, rel=0.05)
    assert np.isfinite(
        ForwardModel(mesh, electrodes, skip_protocol(count)).voltages(np.ones(len(mesh.areas)))
    ).all()


def test_the_thorax_takes_any_ring():
    dataset = simulate(
        "data=thorax", *SMALL[1:], "data.electrodes=24", "data.shifted=[displaced]", "data.shifted_size=2"
    )
    assert dataset.frames("displaced").shape == (2, 24 * 21)
