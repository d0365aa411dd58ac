"""A simulated laboratory. It shares only the forward solver with the code under test."""

from functools import cache

import numpy as np
import pytest

from eitrbf import ForwardModel, Protocol, ring_with_electrodes


class Lab:
    # x, y, radius, conductivity
    PLASTIC = (0.45, 0.3, 0.2, 0.01)
    METAL = (-0.35, -0.35, 0.2, 100.0)

    @staticmethod
    @cache
    def potentials(*objects, electrodes=16, skip=0):
        """(drives, electrodes), with the current going in at electrode d and out at d + skip + 1."""
        identity = np.eye(electrodes)
        currents = identity - np.roll(identity, skip + 1, axis=0)
        protocol = Protocol(
            currents, np.tile(identity, (electrodes, 1)), np.arange(electrodes).repeat(electrodes)
        )
        mesh, ring = ring_with_electrodes(32, electrodes, 100 / electrodes, 0.05)
        conductivity = np.ones(len(mesh.triangles))
        for x, y, radius, value in objects:
            conductivity[np.hypot(*(mesh.centroids - (x, y)).T) < radius] = value
        return ForwardModel(mesh, ring, protocol).voltages(conductivity).reshape(electrodes, electrodes)

    def frame(self, *objects, electrodes=16, skip=0, start=None, step=1, driven=False):
        """Each drive's pairs from the first electrode, or from `start` electrodes after the drive."""
        values = []
        for drive, potentials in enumerate(self.potentials(*objects, electrodes=electrodes, skip=skip)):
            for place in range(electrodes):
                pair = place if start is None else (drive + step * (start + place)) % electrodes
                ends = [pair, (pair + 1) % electrodes]
                if driven or not {drive, (drive + skip + 1) % electrodes} & set(ends):
                    values.append(potentials[ends[1]] - potentials[ends[0]])
        return np.array(values)

    def sciospec(self, *objects, gains=(1,), spare_channels=0):
        """The text of a .eit file, with a frequency for each gain."""
        lines = ["4", "2", "Frame_1", "2020.07.08. 14:20:15.492"]
        for drive, potentials in enumerate(self.potentials(*objects)):
            lines.append(f"{drive + 1} {(drive + 1) % 16 + 1}")
            for gain in gains:
                channels = np.append(potentials * gain + 0.5j, np.zeros(spare_channels))
                lines.append("\t".join(map(str, channels.view(float))))
        return "\n".join(lines) + "\n"

    def kit4(self, *objects):
        """The variables of a KIT4 file, with the adjacent drives and those that skip one."""
        identity = np.eye(16)
        pairs = identity - np.roll(identity, 1, axis=0)
        currents = np.hstack([pairs, identity - np.roll(identity, 2, axis=0)])
        potentials = np.vstack([self.potentials(*objects), self.potentials(*objects, skip=1)])
        return {"CurrentPattern": 2 * currents, "MeasPattern": pairs, "Uel": 2 * (potentials @ pairs).T}

    @staticmethod
    def centre(mesh, image, sign):
        """Of the region that reaches half of the largest change of that sign."""
        change = sign * (image - 1)
        return np.average(mesh.centroids, axis=0, weights=mesh.areas * (change > change.max() / 2))


@pytest.fixture(scope="session")
def lab():
    return Lab()


@pytest.fixture(scope="session")
def tank_runs(tmp_path_factory):
    """One folder for all tests, so that the network is trained once."""
    return tmp_path_factory.mktemp("tank") / "runs"
