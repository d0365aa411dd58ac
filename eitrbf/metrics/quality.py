"""How far an image can be trusted, in figures and in words."""

from dataclasses import dataclass

import numpy as np

from eitrbf.instruments.tank import relative_change
from eitrbf.physics.geometry import Geometry
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.overlap import transfer_matrix
from eitrbf.physics.protocol import disc_frame
from eitrbf.readers.change import Change, dead_electrodes

_NO_CHANGE = 1e-4  # Less than the best instruments resolve.
_NAMED_CHANNELS = 6


@dataclass(frozen=True, eq=False)
class Quality:
    change: Change
    # (n,): ‖measured − a × simulated change‖ / ‖measured change‖ at the best a ≥ 0. The factor is free
    # because images understate the conductivity of metal.
    misfit: np.ndarray
    gain: np.ndarray  # (n,): the factor between frame and reference that the objects do not account for

    @classmethod
    def of(cls, change: Change, conductivity: np.ndarray, mesh: Mesh, tank: Geometry) -> "Quality":
        """Simulates the images (n, E) on `mesh`, and compares them with what was measured."""
        voltages = tank.simulator.voltages(conductivity @ transfer_matrix(mesh, tank.simulator.mesh).T)
        predicted, factor = relative_change(voltages, tank.reference, disc_frame(tank.protocol))
        measured = change.values * change.alive
        simulated = predicted * change.alive
        norms = np.linalg.norm(measured, axis=1) * np.linalg.norm(simulated, axis=1)
        cosine = (np.vecdot(measured, simulated) / (norms + 1e-300)).clip(0, 1)
        misfit = np.where(change.size < _NO_CHANGE, 0, np.sqrt(1 - cosine**2))
        return cls(change, misfit, change.factor / factor)

    @property
    def noise_share(self) -> np.ndarray:
        """(n,): the noise over the change, both as RMS."""
        return np.minimum(self.change.noise / np.maximum(self.change.size, _NO_CHANGE), 1)

    @property
    def verdict(self) -> str:
        noise = np.median(self.noise_share)
        misfit = np.median(self.misfit)
        if self.change.size.max() < _NO_CHANGE:
            return "no change. The frames equal the reference."
        if noise > 0.7:
            return "mostly noise. The tank may be unchanged, and the image may show nothing real."
        if misfit > max(0.5, 1.5 * noise):
            return "poor. The image does not explain the data. Check the reference, wiring and method."
        if self.change.alive.mean() < 0.5:
            return "poor. Most channels are dead, so objects near them may be missing or misplaced."
        if noise > 0.25 or np.median(self.change.noise) > 0.05 or (self.change.reciprocity > 0.1).any():
            return "noisy. Trust only large, strong features."
        if self.change.alive.mean() < 0.9:
            return "fair. The image is vague near the dead channels."
        if misfit > 0.3:
            return "fair. Places are more certain than sizes and values."
        return "good."

    def lines(self) -> list[str]:
        """For several frames, each figure is their median."""
        change = self.change
        reference = change.reciprocity[0]
        frames = np.median(change.reciprocity[1:])
        lines = [
            f"Reciprocity error: {reference:.1%} in the reference, {frames:.1%} in the frames"
            if np.isfinite(reference + frames)
            else "Reciprocity error: unknown, since no value has a reciprocal",
            f"Dead channels: {self._dead_channels()}",
        ]
        if change.size.max() >= _NO_CHANGE:
            size = np.median(change.size)
            noise = np.median(change.noise)
            lines += [
                f"Change from the reference: {size:.1%}, with {noise:.2%} noise",
                f"The image explains {max(0, 1 - np.median(self.misfit) ** 2):.0%} of the change "
                f"(misfit {np.median(self.misfit):.2f})",
            ]
        return [*lines, f"Quality: {self.verdict}"]

    def _dead_channels(self) -> str:
        protocol = self.change.protocol
        dead = np.asarray(~self.change.alive.all(axis=0))
        if not dead.any():
            return "none"
        driven = protocol.driven != 0
        read = protocol.sense != 0
        electrodes = dead_electrodes(protocol, self.change.alive).sum(axis=0) > 0
        others = np.flatnonzero(dead & ~(driven | read)[:, electrodes].any(axis=1))
        names = [f"electrode {_numbers(electrodes, ', ')}"] if electrodes.any() else []
        names += [
            f"drive {_numbers(driven[m], '-')} pair {_numbers(read[m], '-')}"
            for m in others[:_NAMED_CHANNELS]
        ]
        if len(others) > _NAMED_CHANNELS:
            names.append("...")
        return f"{dead.sum()} of {len(dead)}, left out ({'; '.join(names)})"


def _numbers(electrodes: np.ndarray, separator: str) -> str:
    return separator.join(map(str, np.flatnonzero(electrodes) + 1))
