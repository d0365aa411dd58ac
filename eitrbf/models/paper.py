"""The settings of the paper's network, and the values that the paper gives them. Quick to import."""

from typing import Annotated, Any, Literal

from pydantic import Field

from eitrbf.errors import InputError
from eitrbf.validation import Count, Positive, Strict

Reg = Literal["none", "tikhonov", "lasso", "enet", "augment"]
Width = Literal["fixed", "variable"]
Radial = Literal["gaussian", "exponential", "matern", "multiquadric", "inverse_multiquadric", "thin_plate"]
Penalty = Annotated[float, Field(ge=0, le=1e12, strict=True)]

PAPER_K = {"none": 300, "tikhonov": 1000, "lasso": 1000, "enet": 1000, "augment": 300}
SAMPLES_PER_CENTRE = 8  # The paper's ratio, which sets the default k on a small set.
# Calibrated to the paper's tables. They hold for its own data and hidden layer alone.
PAPER_LAM = {"tikhonov": 1e-7, "lasso": 1.6, "enet": 0.8}
PAPER_LAM2 = 0.4
AUGMENT_LEVELS = (0.02, 0.06, 0.10)


class NetworkKeys(Strict):
    """The parameters of `RBFRegressor`, which explains them. They are also keys of `conf/config.yaml`."""

    k: Count | None
    width: Width
    b: Positive
    reg: Reg
    lam: Penalty | Literal["auto"] | None
    lam2: Penalty | Literal["half"] | None
    radial: Radial | None
    intercept: bool


def paper_layer(reg: str) -> dict[str, Any]:
    return {"k": PAPER_K[reg], "width": "fixed", "b": 1, "radial": "gaussian", "intercept": True}


def default_k(k: int | None, most: int, samples: int) -> int:
    if k and k > samples:
        raise InputError(f"k={k} is above the number of training samples (n_samples={samples})")
    return k or min(most, max(2, samples // SAMPLES_PER_CENTRE), samples)
