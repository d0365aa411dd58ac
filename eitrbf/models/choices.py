"""The paper's choices for an RBF network, and which of them have an effect. Quick to import."""

from typing import Annotated, Literal

from pydantic import Field

from eitrbf.data.settings import Positive, Strict

Reg = Literal["none", "tikhonov", "lasso", "enet", "augment"]
Width = Literal["fixed", "variable"]
Radial = Literal["gaussian", "exponential", "matern", "multiquadric", "inverse_multiquadric", "thin_plate"]
Count = Annotated[int, Field(ge=1, strict=True)]
Penalty = Annotated[float, Field(ge=0, le=1e12, strict=True)]

PAPER_K = {"none": 300, "tikhonov": 1000, "lasso": 1000, "enet": 1000, "augment": 300}
PAPER_LAM = {"tikhonov": 1e-7, "lasso": 1.6, "enet": 0.8}
PAPER_LAM2 = 0.4
AUGMENT_LEVELS = (0.02, 0.06, 0.10)


class NetworkChoices(Strict):
    """The parameters of `RBFRegressor`, which explains them."""

    k: Count | None = None
    width: Width = "fixed"
    b: Positive = 1.0
    reg: Reg = "tikhonov"
    lam: Penalty | Literal["auto"] | None = None
    lam2: Penalty | Literal["half"] = PAPER_LAM2
    radial: Radial = "gaussian"
    intercept: bool = True

    def in_effect(self, most_centres: int) -> dict[str, object]:
        """With defaults filled in, and without those that change nothing."""
        chosen = self.model_dump(include=set(NetworkChoices.model_fields))
        chosen["k"] = self.k or min(PAPER_K[self.reg], most_centres)
        chosen["lam"] = PAPER_LAM.get(self.reg) if self.lam is None else self.lam
        unused = {"b": self.width != "fixed", "lam": self.reg not in PAPER_LAM, "lam2": self.reg != "enet"}
        return {name: value for name, value in chosen.items() if not unused.get(name)}
