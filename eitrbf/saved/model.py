"""Fitted models as `.npz` files of plain arrays, with no pickle. docs/python-api.md gives the format.

A *predictor* is a dataclass with `predict(frames)`, whose fields are arrays, JSON values or other classes in
`_KINDS`. Or it is a user's model, which `own.py` packs. The names in `_KINDS` and the names of those fields are
the format: changing one needs a new FORMAT and a migration like `format1.py`. A new kind needs none, and
nor does a field whose default describes the older files.
"""

import json
import zipfile
import zlib
from contextlib import nullcontext
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.arrays import finite_array
from eitrbf.errors import InputError
from eitrbf.files import replacing
from eitrbf.instruments.instrument import unit_rows
from eitrbf.models.own import OwnModel, checked_images, estimate
from eitrbf.phantoms.contrast import Quantity
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.protocol import Protocol
from eitrbf.physics.sensor import Sensor
from eitrbf.saved import format1, format3, own

FORMAT = 4
MOST_BYTES = 8 * 2**30
# A file can name only these classes. They load on demand, so a network does not wait for a baseline.
_KINDS = {
    "model": "eitrbf.saved.model:SavedModel",
    "mesh": "eitrbf.physics.mesh:Mesh",
    "protocol": "eitrbf.physics.protocol:Protocol",
    "hidden_layer": "eitrbf.models.network.layer:HiddenLayer",
    "network": "eitrbf.models.network.layer:Network",
    "encoder": "eitrbf.models.tuned.encoder:Encoder",
    "tuned_network": "eitrbf.models.tuned.predictor:TunedNetwork",
    "cascade": "eitrbf.models.network.cascade:Cascade",
    "shared_cascade": "eitrbf.models.tuned.predictor:SharedCascade",
    "perceptron": "eitrbf.models.baselines.mlp:Perceptron",
    "constant": "eitrbf.models.baselines.mean:Constant",
    "calibration": "eitrbf.models.baselines.calibration:Calibration",
    "linear_inverse": "eitrbf.models.baselines.calibration:LinearInverse",
    "affine": "eitrbf.models.tuned.predictor:Affine",
    "linearisation": "eitrbf.models.baselines.linearisation:Linearisation",
    "forward_model": "eitrbf.physics.forward:ForwardModel",
    "tall_model": "eitrbf.physics.tall:TallModel",
    "sensor": "eitrbf.physics.sensor:Sensor",
    "wall": "eitrbf.physics.wall:Wall",
    "electrodes": "eitrbf.physics.electrodes:Electrodes",
    "scaling": "eitrbf.instruments.instrument:Scaling",
    "instrument": "eitrbf.instruments.instrument:Instrument",
    "shape_sampler": "eitrbf.models.shape_fit.predictor:ShapeSampler",
    "shape_prior": "eitrbf.models.shape_fit.prior:Prior",
    "room": "eitrbf.models.shape_fit.room:Room",
    "finite_elements": "eitrbf.models.shape_fit.finite_elements:FiniteElements",
    "boundary_elements": "eitrbf.models.shape_fit.boundary_elements:BoundaryElements",
    "ktc_whitener": "eitrbf.instruments.ktc2023.whitening:Whitener",
    "ktc_electronics": "eitrbf.instruments.ktc2023.electronics:Electronics",
    "total_variation": "eitrbf.models.baselines.total_variation:TotalVariationInverse",
}
_KIND_OF = {path: kind for kind, path in _KINDS.items()}


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A predictor and the set-up that it was fitted for."""

    predictor: Any
    mesh: Mesh  # of the images
    protocol: Protocol | None  # None for a user's own arrays,
    reference: np.ndarray  # (M,): the simulated voltages with no inclusion, or those arrays' mean frame
    normalize: bool  # The run's setting.
    setup: dict[str, Any]  # The fields of `eitrbf.datasets.settings.Setup`, where they describe the data.
    quantity: Quantity = "conductivity"
    sensor: Sensor | None = None  # The outline, electrodes and protocol, as the user stated them.

    @property
    def tells_uncertainty(self) -> bool:
        return getattr(self.predictor, "tells_uncertainty", False)

    def predict(self, frames: ArrayLike, missing: np.ndarray | None = None, return_std: bool = False) -> Any:
        """(M,) -> (E,), or (n, M) -> (n, E), for frames as the data set gives them. Voltages are normalised here
        if the model needs that. `missing`, of the same shape, marks the values that were filled in.

        With `return_std`, a model that `tells_uncertainty` also gives the standard deviation of each element.
        """
        if return_std and not self.tells_uncertainty:
            raise InputError("return_std needs a model that tells its uncertainty, as shape_fit does")
        array = finite_array(frames, "frames")
        values = len(self.reference)
        if array.shape[-1:] != (values,) or array.ndim > 2:
            raise InputError(
                f"this model takes frames of shape ({values},) or (n, {values}), not {array.shape}"
            )
        batch = np.atleast_2d(array)
        if self.normalize and self.quantity == "conductivity":
            if not batch.any(axis=1).all():
                raise InputError("a frame of zeros cannot be normalised")
            batch = unit_rows(batch)
        images, variances = estimate(
            self.predictor, batch.copy(), None if missing is None else np.atleast_2d(missing)
        )
        checked_images(images, (len(batch), len(self.mesh.triangles)))
        shape = (*array.shape[:-1], images.shape[1])
        if return_std and variances is not None:
            return images.reshape(shape), np.sqrt(variances).reshape(shape)
        return images.reshape(shape)

    def save(self, file: Path | str | BinaryIO) -> None:
        arrays: dict[str, Any] = {}
        header = {"format": FORMAT, "model": _flatten(self, "model", arrays)}
        with replacing(Path(file)) if isinstance(file, Path | str) else nullcontext(file) as opened:
            np.savez(opened, header=json.dumps(header), **arrays)


def load(
    file: Path | str | BinaryIO, name: str | None = None, trust_code: bool = False, is_checked: bool = False
) -> SavedModel:
    """`name` stands for the file in messages. `eitrbf.load_model` explains `trust_code`.

    Unless the file `is_checked` already, the model is tried on one frame.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise InputError(f"it unpacks to more than {MOST_BYTES >> 30} GB")
        if not isinstance(file, Path | str):
            file.seek(0)
        with np.load(file, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].item())
            if header["format"] > FORMAT:
                raise InputError(
                    f"it has format {header['format']} and this eitrbf reads {FORMAT}: upgrade eitrbf"
                )
            model = _restore(header["model"], arrays, header["format"], trust_code)
        if not is_checked and model.quantity != "classes":  # A shape search would take seconds.
            model.predict(model.reference)  # Parts that do not fit each other fail here.
    except (InputError, OSError) as error:
        raise InputError(f"cannot load the model {name or file}: {error}") from error
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"the model {name or file} is damaged, or was not saved by eitrbf ({error})"
        ) from error
    return model


def _class_path(value: object) -> str:
    return f"{type(value).__module__}:{type(value).__name__}"


def _flatten(value: Any, name: str, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if isinstance(value, tuple):
        return {"items": [_flatten(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]}
    if isinstance(value, OwnModel):
        arrays[name] = np.frombuffer(own.packed(value, MOST_BYTES // 2), np.uint8)
        return {"own": name}
    if _class_path(value) not in _KIND_OF:
        return {"value": value}
    names = signature(type(value)).parameters
    fields = {field: _flatten(getattr(value, field), f"{name}.{field}", arrays) for field in names}
    return {"kind": _KIND_OF[_class_path(value)], "fields": fields}


def _restore(node: dict[str, Any], arrays: Any, version: int, trust_code: bool) -> Any:
    if "array" in node:
        return arrays[node["array"]]
    if "own" in node:
        return own.unpacked(arrays[node["own"]].tobytes(), MOST_BYTES, trust_code)
    if "items" in node:
        return tuple(_restore(item, arrays, version, trust_code) for item in node["items"])
    if "value" in node:
        return node["value"]
    if node["kind"] not in (*_KINDS, *format3.SEARCHES):
        raise InputError(f"it holds a {node['kind']!r}, which this eitrbf does not know: upgrade eitrbf")
    fields = {name: _restore(field, arrays, version, trust_code) for name, field in node["fields"].items()}
    if version == 1:
        fields = format1.upgraded(node["kind"], fields)
    if node["kind"] in format3.SEARCHES:
        return format3.SEARCHES[node["kind"]](**fields)
    return resolve_name(_KINDS[node["kind"]])(**fields)
