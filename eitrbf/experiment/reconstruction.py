"""The images of measured frames, with all that is known of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from eitrbf.experiment.breathing import Breathing
from eitrbf.experiment.summary import breathing_lines, frame_lines, quality_lines
from eitrbf.metrics.verdict import Quality
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.sensor import Body


@dataclass(frozen=True, eq=False)
class Reconstruction:
    mesh: Mesh  # x right and y up, in the unit of the user's outline or electrodes, and otherwise in radii.
    conductivity: np.ndarray  # (n, E), relative to the reference. NaN in a frame that is unusable.
    body: Body
    method: str
    quality: Quality
    notes: tuple[str, ...]
    first: int  # The number that the first frame has in its file.
    rate: float | None  # Frames a second, if known.
    breathing: Breathing | None = None  # Of a chest.
    advice: tuple[str, ...] = ()  # The summary's last lines.
    uncertainty: np.ndarray | None = None  # (n, E): the conductivity's standard deviation, if known.

    def summary(self) -> str:
        """What was read, what was assumed and how good the images are."""
        lines = [*self.notes, *frame_lines(self.quality, self.first)]
        if self.breathing:
            lines += breathing_lines(self.breathing)
        if self.breathing and self.breathing.quality:
            lines += quality_lines(self.breathing.quality, self.first)
        else:
            lines += quality_lines(self.quality, self.first)
        return "\n".join([*lines, *self.advice])

    @property
    def electrodes(self) -> np.ndarray:
        """(L, 2): the middle of each."""
        return self.body.in_units(self.body.places)

    @property
    def times(self) -> np.ndarray:
        """(n,): the seconds since the file's first frame. NaN if the frame rate is not known."""
        return (self.first - 1 + np.arange(len(self.conductivity))) / (self.rate or np.nan)

    def save(self, file: Path | str | BinaryIO) -> None:
        change = self.quality.change
        figures = self.quality.figures
        of_frames = {
            "misfit": figures.misfit,
            "gain": figures.gain,
            "noise": change.noise,
            "reciprocity": change.reciprocity,
        }
        arrays: dict[str, Any] = {
            "nodes": self.mesh.nodes,
            "triangles": self.mesh.triangles,
            "conductivity": self.conductivity,
            "electrodes": self.electrodes,
            "quality": self.quality.words,
            "time": self.times,
            "dead": ~change.alive,
            **{name: np.where(change.usable, values, np.nan) for name, values in of_frames.items()},
        }
        if self.uncertainty is not None:
            arrays["uncertainty"] = self.uncertainty
        np.savez(file, **arrays, **(self.breathing.arrays() if self.breathing else {}))
