"""The physics of scenes in any body, by the data set's own simulator."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from eitrbf.instruments.instrument import Instrument, Observation, unit_rows
from eitrbf.models.shape_fit.model_error import Errors
from eitrbf.phantoms.contrast import Quantity, paint_contrast, paint_mixed
from eitrbf.phantoms.objects import to_phantoms
from eitrbf.phantoms.painting import paint
from eitrbf.physics.empty_body import empty_body
from eitrbf.physics.faults import fault_patterns
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.outlines import Scene
from eitrbf.physics.refine import refined_model

_STEPS = np.array([0.004, 0.004, 0.02, 0.02, 0.04, 0.04, 0.015])  # Of each value, for the derivatives.
_LEAST_CONDUCTIVITY = 1e-4  # Resistors that overlap would go below zero.
_LEAST_NOISE = 0.002  # A frame with none is taken to have so much, or the instrument's own least.
_HALVINGS = 2  # Of the triangles' sides, for the mesh's error,
_FINE_ENOUGH = 20_000  # unless it has so many.
_SPECK_EVERY = 3  # Of the empty body's points.
# A frame is reduced to the directions that objects and electrodes can change. The others show its noise.
_MOST_DIRECTIONS = 140
_MOST_SHARE = 0.75
_FEWEST_VALUES = 8
_NO_SIGNAL = 1e-7  # Of the strongest direction.


@dataclass(frozen=True, eq=False)
class FiniteElements:
    """A `Physics` whose signals are frames without noise."""

    simulator: ForwardModel
    instrument: Instrument
    mesh: Mesh
    quantity: Quantity
    electrode_errors: np.ndarray

    @classmethod
    def of(cls, simulator: ForwardModel, instrument: Instrument, mesh: Mesh, quantity: Quantity) -> Self:
        empty = simulator.voltages(np.ones(len(simulator.mesh.triangles)))
        errors = instrument.scaling(empty + fault_patterns(simulator)) - instrument.scaling(empty)
        return cls(simulator, instrument, mesh, quantity, errors)

    @cached_property
    def empty(self) -> np.ndarray:
        return self.instrument.scaling(self._empty_voltages)

    @cached_property
    def errors(self) -> Errors:
        body = empty_body(self.simulator, False)
        slopes = body.sensitivity(self.simulator.protocol)[:, ::_SPECK_EVERY]
        specks = self.instrument.scaling.slope(self._empty_voltages, slopes).T
        return Errors(body.points[::_SPECK_EVERY], specks, self.electrode_errors, self.instrument.model_error)

    def observe(self, frame: np.ndarray, missing: np.ndarray, level: float | None = None) -> Observation:
        """The level of the noise is read from the frame, unless it is given."""
        # The frame is unusable, but must not stop the others.
        if np.count_nonzero(~missing) < _FEWEST_VALUES:
            missing = np.zeros_like(missing)
        instrument = self.instrument
        scaling = instrument.scaling
        whole = frame if scaling.reference is None else frame + scaling.reference / scaling.units
        noise = instrument.floored_deviation(whole * scaling.units) / scaling.units
        own_errors = instrument.model_error * frame
        least = min(_LEAST_NOISE, instrument.least_noise)
        is_read = level is None
        if level is None:
            _, variance = self._directions(frame, ~missing / noise)
            own = np.mean((own_errors / noise) ** 2)
            level = max(np.sqrt(max(variance - own, variance / 4)), least)
        weights = ~missing / np.hypot(level * noise, own_errors)
        directions, variance = self._directions(frame, weights)
        if is_read:
            weights *= min(1 / np.sqrt(variance + 1e-300), level / least)
        if scaling.unit_norm or scaling.reference is not None:  # The overall gain is lost.
            directions = directions @ linalg.null_space([(whole * weights) @ directions])
        design = directions.T * weights
        if scaling.reference is not None:
            # Signals have the empty body's size, and this gives them the frame's.
            design *= np.linalg.norm(whole) / self._size(self._empty_voltages)
        return Observation(design @ frame, design)

    def signals(self, scenes: Scene) -> np.ndarray:
        return self.frames(scenes, self._empty_voltages)

    def frames(self, scenes: Scene, like: np.ndarray) -> np.ndarray:
        """Without noise. Where the overall gain is lost, they get the size of the voltages `like` (..., M).

        Otherwise a scene could shrink its residuals, noise and all, by lowering every voltage.
        """
        voltages = self._voltages(scenes, self.simulator)
        if self.instrument.scaling.reference is not None:
            voltages *= self._size(like) / self._size(voltages)
        return self.instrument.scaling(voltages)

    def slopes(self, scenes: Scene, signals: np.ndarray, free: np.ndarray) -> np.ndarray:
        rows, places, columns = np.nonzero(free)
        moved = scenes[rows]
        moved.values[np.arange(len(rows)), places, columns] += _STEPS[columns]
        return (self.signals(moved) - signals[rows]) / _STEPS[columns, None]

    def mesh_errors(self, scenes: Scene) -> np.ndarray:
        if self.quantity == "contrast":  # Tanks are painted with Maxwell's mixture.
            return np.zeros((len(scenes), len(self.empty)))
        return self.instrument.scaling(self._voltages(scenes, self._finer)) - self.signals(scenes)

    def images(self, scenes: Scene) -> np.ndarray:
        if self.quantity == "contrast":
            return paint_contrast(to_phantoms(scenes), self.mesh)
        return self.instrument.scaling(paint(to_phantoms(scenes), self.mesh))

    def changes(self, images: np.ndarray) -> np.ndarray:
        if self.quantity == "contrast":
            return images
        backgrounds = np.median(images, axis=1, keepdims=True)
        return (images - backgrounds) / (np.abs(backgrounds) + 1e-12)

    def _voltages(self, scenes: Scene, model: ForwardModel) -> np.ndarray:
        phantoms = to_phantoms(scenes)
        if self.quantity == "contrast":
            conductivities = paint_mixed(phantoms, model.mesh)
        else:
            conductivities = paint(phantoms, model.mesh)
            np.maximum(conductivities, _LEAST_CONDUCTIVITY, out=conductivities)
        return model.voltages(conductivities)

    def _size(self, voltages: np.ndarray) -> np.ndarray:
        return np.linalg.norm(voltages / self.instrument.scaling.units, axis=-1, keepdims=True)

    @cached_property
    def _finer(self) -> ForwardModel:
        model = self.simulator
        for _ in range(_HALVINGS):
            if len(model.mesh.triangles) < _FINE_ENOUGH:
                model = refined_model(model)
        return model

    def _directions(self, frame: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """An orthonormal basis (M, m) for weighted signals, and the weighted frame's variance outside it."""
        axes = self._axes[:, : int(_MOST_SHARE * np.count_nonzero(weights))] * weights[:, None]
        variances, turn = np.linalg.eigh(axes.T @ axes)
        kept = variances > _NO_SIGNAL * variances[-1]
        directions = axes @ (turn[:, kept] / np.sqrt(variances[kept]))
        outside = frame * weights - directions @ ((frame * weights) @ directions)
        return directions, outside @ outside / (np.count_nonzero(weights) - kept.sum())

    @cached_property
    def _axes(self) -> np.ndarray:
        """(M, at most _MOST_DIRECTIONS), the strongest first."""
        patterns = unit_rows(np.vstack([self.errors.specks, self.electrode_errors]) + 1e-300)
        whole = self._empty_voltages / self.instrument.scaling.units
        patterns = np.vstack([patterns, len(patterns) * unit_rows(whole)])
        _, sizes, axes = np.linalg.svd(patterns, full_matrices=False)
        return axes[sizes > _NO_SIGNAL * sizes[1]][:_MOST_DIRECTIONS].T

    @cached_property
    def _empty_voltages(self) -> np.ndarray:
        return self.simulator.voltages(np.ones(len(self.simulator.mesh.triangles)))
