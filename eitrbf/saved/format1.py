"""The parts of a format 1 model file that have changed since."""

from typing import Any

import numpy as np


def upgraded(kind: str, fields: dict[str, Any]) -> dict[str, Any]:
    if kind == "tuned_network":  # Each triangle had one sector.
        fields["sectors"] = fields.pop("turns")
        fields |= {name: fields[name][:, None] for name in ("sector", "cell")}
        fields["shares"] = np.ones(fields["cell"].shape)
    if kind == "total_variation":  # It held the settings of its simulator, and each channel's noise.
        from eitrbf.cache import Cache
        from eitrbf.datasets.settings import Setup
        from eitrbf.datasets.setups import setup_geometry
        from eitrbf.instruments.instrument import Scaling
        from eitrbf.models.baselines.linearisation import Linearisation

        geometry = setup_geometry(Setup(**fields.pop("setup")), Cache())
        body = geometry.simulator, geometry.image_mesh, geometry.image_mesh
        scaling = Scaling(fields.pop("normalize"))
        whitening = np.diag(1 / fields.pop("noise"))
        fields |= {"linearisation": Linearisation(*body, scaling, whitening), "gives_contrast": False}
    return fields
