"""Classical linear methods on a tank's relative changes, tuned on the simulations that the network sees."""

import numpy as np

from eitrbf.data.cache import Cache
from eitrbf.data.measured.change import Change, channel_units
from eitrbf.data.tanks import NOISE_LEVELS, Tank, with_noise
from eitrbf.models.baselines.calibration import calibrate
from eitrbf.models.baselines.inverses import Method, candidate_inverses
from eitrbf.models.baselines.linearisation import Linearisation
from eitrbf.models.tank.contrast import CONDUCTIVITY_LIMITS, paint_contrast
from eitrbf.physics.rings import ring_mesh
from eitrbf.seeds import generator

_TUNING_PHANTOMS = 1200
_RINGS = 14  # pyEIT inverts a matrix of triangles × triangles for every weight.


def classical_images(method: Method, tank: Tank, change: Change, seed: int, cache: Cache) -> np.ndarray:
    """(n, E) on the tank's mesh. The weight and gain have the least squared error at this noise level."""
    # Half decades, so that like measurements share a cache entry.
    noise = 10 ** (round(2 * np.log10(max(np.median(change.noise), NOISE_LEVELS[0]))) / 2)
    arrays = cache.arrays(
        f"tank-{method}", [tank.key, noise, seed], lambda: [{"matrix": _tuned(method, tank, noise, seed)}]
    )
    return np.maximum(1 + change.values.astype(np.float32) @ arrays["matrix"], CONDUCTIVITY_LIMITS[0])


def _tuned(method: Method, tank: Tank, noise: float, seed: int) -> np.ndarray:
    rng = generator(seed, "tank tuning")
    phantoms, changes = tank.simulate(_TUNING_PHANTOMS, rng)
    linearisation = Linearisation(tank.model, ring_mesh(_RINGS))
    contrasts, units = (
        paint_contrast(phantoms, linearisation.mesh),
        channel_units(linearisation.homogeneous[0]),
    )
    voltages = with_noise(changes, rng, noise)[0] * units
    least, best = np.inf, np.empty(0)
    for _, matrix in candidate_inverses(method, linearisation, units):
        error, calibration = calibrate(voltages @ matrix, contrasts, normalize=False)
        if error < least:
            least, best = error, calibration.gain * units[:, None] * matrix
    return (best @ linearisation.to_fine.T).astype(np.float32)
