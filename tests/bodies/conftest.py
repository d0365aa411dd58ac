from pathlib import Path

import numpy as np
import pytest

from eitrbf import Electrodes, ForwardModel, Mesh, Protocol


class Corner:
    """An L with uneven electrodes, on a square grid. It shares only the solver with the code under test."""

    OUTLINE = np.array([(0, 0), (120, 0), (120, 50), (60, 50), (60, 100), (0, 100)])
    PLACES = np.array(
        [
            (10, 0),
            (40, 0),
            (64, 0),
            (100, 0),
            (120, 14),
            (120, 38),
            (104, 50),
            (76, 50),
            (60, 68),
            (60, 90),
            (36, 100),
            (10, 100),
            (0, 70),
            (0, 30),
        ]
    )
    WIDTH = 4
    METAL = (28, 70, 11, 50.0)  # x, y, radius, conductivity
    PLASTIC = (88, 24, 12, 0.02)

    def __init__(self):
        x, y = np.mgrid[0:121, 0:101]
        number = np.arange(x.size).reshape(x.shape)
        squares = np.stack([number[:-1, :-1], number[1:, :-1], number[1:, 1:], number[:-1, 1:]], axis=-1)
        squares = squares[(x[:-1, :-1] < 60) | (y[:-1, :-1] < 50)]
        used, triangles = np.unique(np.vstack([squares[:, :3], squares[:, [0, 2, 3]]]), return_inverse=True)
        self.mesh = Mesh(np.column_stack([x.ravel(), y.ravel()])[used], triangles.reshape(-1, 3))
        wall = np.unique(self.mesh.boundary[0])
        under = np.linalg.norm(self.mesh.nodes[wall] - self.PLACES[:, None], axis=2) <= self.WIDTH / 2
        self.electrodes = Electrodes([wall[each] for each in under], 1.5)

        count = len(self.PLACES)
        rows = [
            (source, (source + skip) % count, plus, (plus + 1) % count)
            for skip in (1, 4)
            for source in range(count)
            for plus in range(count)
        ]
        self.rows = np.random.default_rng(0).permutation([row for row in rows if len(set(row)) == 4]) + 1

    def frame(self, *objects, protocol=None):
        if protocol is None:
            source, sink, plus, minus = np.eye(len(self.PLACES))[self.rows.T - 1]
            protocol = Protocol((source - sink).T, plus - minus, np.arange(len(self.rows)))
        conductivity = np.ones(len(self.mesh.triangles))
        for x, y, radius, value in objects:
            conductivity[np.hypot(*(self.mesh.centroids - (x, y)).T) < radius] = value
        voltages = ForwardModel(self.mesh, self.electrodes, protocol).voltages(conductivity)
        return voltages * (1 + 1e-3 * np.random.default_rng(len(objects)).standard_normal(len(voltages)))

    def write(self, folder):
        widths = np.full((len(self.PLACES), 1), self.WIDTH)
        for name, header, table in [
            ("outline", "x,y", self.OUTLINE),
            ("electrodes", "x,y,width", np.hstack([self.PLACES, widths])),
            ("protocol", "source,sink,plus,minus", self.rows),
            ("empty", "", [self.frame()]),
            ("filled", "", [self.frame(self.METAL, self.PLASTIC)]),
        ]:
            np.savetxt(Path(folder) / f"{name}.csv", table, "%.8g", ",", header=header, comments="")


@pytest.fixture(scope="session")
def corner():
    return Corner()


@pytest.fixture
def files(eitrbf, corner):
    """The corner's files in the working folder, and the keys that name them."""
    corner.write(".")
    return [f"data.{key}={key}.csv" for key in ("outline", "electrodes", "protocol")]
