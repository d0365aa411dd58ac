"""The changes that a tank usually shows. They fill few of a frame's directions, so the rest tell of errors."""

from functools import cached_property, lru_cache

import numpy as np
from scipy import linalg

from eitrbf.arrays import frozen
from eitrbf.instruments.instrument import Filler, channel_units
from eitrbf.physics.empty_body import EmptyBody, disc_at, ideal_disc
from eitrbf.physics.protocol import Protocol
from eitrbf.physics.reciprocity import Reciprocity

_BLOB = 0.1  # Changes are sums of Gaussians of this width, in radii.
_ERROR = 0.05  # Of each value, against the RMS of a change: noise, and all that a flat disc leaves out.
_WEAKEST_SHARE = 0.25
_MOST_IN_WEAKEST = 0.1  # Against the RMS of a change.
_SMOOTH_AXES = 12


def usual_changes(protocol: Protocol, body: EmptyBody | None = None) -> UsualChanges:
    """With no body, those of the ideal disc."""
    return _remembered(protocol, body or ideal_disc(len(protocol.currents)))


class UsualChanges:
    """A Gaussian model of the values that `relative_change` gives, with an RMS of 1."""

    def __init__(self, protocol: Protocol, body: EmptyBody) -> None:
        self.protocol = protocol
        self.body = body
        self.is_disc = body is ideal_disc(len(protocol.currents))
        self.expected = frozen(body.frame(protocol))
        self.units = channel_units(self.expected)
        in_units = self.expected / self.units
        self.has_both_signs = bool(in_units.min() < -_ERROR and in_units.max() > _ERROR)

    @cached_property
    def reciprocity(self) -> Reciprocity:
        return Reciprocity(self.protocol, self.units)

    @cached_property
    def sensitivity(self) -> np.ndarray:
        """(M, P): the change for a unit of conductivity × area at each of the body's points."""
        return self.body.sensitivity(self.protocol) / self.units[:, None]

    @cached_property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The principal axes (M, r), and the variance (r,) along each, which falls."""
        points = self.body.points
        blobs = np.exp(-0.5 * (np.abs(points[:, None] - points) / _BLOB) ** 2)
        changes = self.sensitivity @ blobs
        axes, sizes, _ = np.linalg.svd(changes, full_matrices=False)
        return axes, sizes**2 * len(axes) / (sizes @ sizes)

    @cached_property
    def smooth(self) -> np.ndarray:
        """(M, 12): orthonormal directions that hold most of what objects change, and little of what electrodes
        do. An overall gain changes none of them.
        """
        gain_first, _ = np.linalg.qr(
            np.column_stack([self.expected / self.units, self.axes[0][:, :_SMOOTH_AXES]])
        )
        return gain_first[:, 1:]

    @cached_property
    def covariance(self) -> np.ndarray:
        """(M, M), with the errors."""
        axes, variances = self.axes
        return (axes * variances) @ axes.T + _ERROR**2 * np.eye(len(axes))

    @cached_property
    def filler(self) -> Filler:
        return Filler(self.covariance)

    @cached_property
    def strangeness(self) -> np.ndarray:
        """(M, M): x @ this @ x is the squared size of the part of a change x that no tank explains."""
        axes, variances = self.axes
        return np.eye(len(axes)) - (axes * (variances / (variances + _ERROR**2))) @ axes.T

    @cached_property
    def weakest(self) -> np.ndarray:
        """(M, s): orthonormal directions that obey reciprocity, and that a tank changes least."""
        basis = self.reciprocity.basis
        _, directions = np.linalg.eigh(basis.T @ self.covariance @ basis)
        return basis @ directions[:, : max(1, int(_WEAKEST_SHARE * basis.shape[1]))]

    @cached_property
    def shows_noise(self) -> bool:
        """Whether a frame has so many values that the `weakest` directions hold little else."""
        variances = np.vecdot(self.weakest.T @ self.covariance, self.weakest.T)
        return bool(variances.mean() < _MOST_IN_WEAKEST**2)

    @cached_property
    def confuses_mirror_images(self) -> bool:
        """Whether each point of a disc gives the change of its mirror image through the centre or in some axis."""
        if not self.is_disc:
            return False
        count = len(self.protocol.currents)
        points = np.array([0.6, 0.4, 0.7]) * np.exp(1j * np.array([0.3, 2.2, 4.6]))
        # An axis of symmetry passes through an electrode, or halfway between two.
        images = [-points, *(-points.conj() * np.exp(2j * np.pi * axis / count) for axis in range(count))]
        own, *others = (disc_at(each, count).sensitivity(self.protocol) for each in (points, *images))
        return any(np.linalg.norm(other - own) < _ERROR * np.linalg.norm(own) for other in others)

    def with_signs(self, magnitudes: np.ndarray, base: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Voltages (n, M) of those magnitudes, whose change (V − base) / units is a likely one.

        An object can turn the sign of a small voltage. So the channels are taken from the largest down, and
        each gets the sign that those before it predict.
        """
        order, factor = self._by_size
        signed = np.empty_like(magnitudes)
        surprises = np.zeros(magnitudes.shape, order="F")
        for step, channel in enumerate(order):
            predicted = base[channel] + units[channel] * (surprises[:, :step] @ factor[step, :step])
            signed[:, channel] = np.copysign(magnitudes[:, channel], predicted)
            errors = np.where(magnitudes[:, channel] > 0, signed[:, channel] - predicted, 0)
            surprises[:, step] = errors / units[channel] / factor[step, step]
        return signed

    @cached_property
    def _by_size(self) -> tuple[np.ndarray, np.ndarray]:
        """The channels from the largest down, and the Cholesky factor of their covariance."""
        order = np.argsort(-np.abs(self.expected), kind="stable")
        return order, linalg.cholesky(self.covariance[np.ix_(order, order)], lower=True)


_remembered = lru_cache(maxsize=64)(UsualChanges)
