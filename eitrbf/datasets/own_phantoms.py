"""From `data.phantoms` to the user's function."""

from functools import partial

from eitrbf.datasets.settings import ScoredBySimulation
from eitrbf.errors import InputError
from eitrbf.phantoms.own import OwnPhantoms
from eitrbf.physics.sensor import Body
from eitrbf.sources import locate, source_fingerprint, targets_of


def own_phantoms(data: ScoredBySimulation, body: Body) -> OwnPhantoms | None:
    if data.phantoms is None:
        return None
    arguments = dict(data.phantoms)
    target = arguments.pop("_target_", None)
    arguments.pop("_partial_", None)  # Hydra's word for what is done here anyway.
    if not isinstance(target, str) or not callable(locate(target)):
        raise InputError("data.phantoms needs _target_, the dotted path of a function of points and rng")
    return OwnPhantoms(target, partial(locate(target), **arguments), body.in_units)


def phantoms_key(data: ScoredBySimulation) -> object:
    """Changes with a user's function, and with its arguments."""
    return data.phantoms and [data.phantoms, source_fingerprint(targets_of(data.phantoms))]
