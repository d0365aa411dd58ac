"""Learned reconstruction for electrical impedance tomography: simulate, fit, compare, image."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `eitrbf --help` does not wait for Numba and scikit-learn.
_HOMES = {
    "Electrodes": "physics.electrodes",
    "ForwardModel": "physics.forward",
    "InputError": "errors",
    "Mesh": "physics.mesh",
    "Protocol": "physics.protocol",
    "RBFRegressor": "models.rbf",
    "evaluate": "experiment.evaluate",
    "from_pixels": "physics.pixels",
    "jacobian": "models.blocks",
    "linear_image": "models.blocks",
    "linear_inverse": "models.blocks",
    "load_model": "api",
    "load_results": "api",
    "pixel_matrix": "physics.pixels",
    "plot_image": "report.pictures",
    "simulate": "cli.functions",
    "read_frames": "readers.files",
    "reconstruct": "cli.functions",
    "ring_mesh": "physics.rings",
    "ring_with_electrodes": "physics.rings",
    "skip_protocol": "physics.protocol",
    "to_pixels": "physics.pixels",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'eitrbf' has no attribute {name!r}")
    return getattr(import_module(f"eitrbf.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
