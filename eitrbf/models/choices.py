"""Schemas for the parameters of models, and the paper's choices. Quick to import."""

from typing import Annotated, Any, Literal

from pydantic import Field

from eitrbf.data.settings import Positive, Strict
from eitrbf.errors import InputError

Reg = Literal["none", "tikhonov", "lasso", "enet", "augment"]
Width = Literal["fixed", "variable"]
Radial = Literal["gaussian", "exponential", "matern", "multiquadric", "inverse_multiquadric", "thin_plate"]
Count = Annotated[int, Field(ge=1, le=10**9, strict=True)]
Penalty = Annotated[float, Field(ge=0, le=1e12, strict=True)]

PAPER_K = {"none": 300, "tikhonov": 1000, "lasso": 1000, "enet": 1000, "augment": 300}
PAPER_LAM = {"tikhonov": 1e-7, "lasso": 1.6, "enet": 0.8}
PAPER_LAM2 = 0.4
AUGMENT_LEVELS = (0.02, 0.06, 0.10)
SAMPLES_PER_CENTRE = 8  # The paper's ratio, which sets a run's default k on a small set.


class ModelChoices(Strict):
    """A model class with a subclass of this as its `Choices` is checked before a sweep starts."""

    def in_effect(self, samples: int) -> dict[str, Any]:
        """The parameters for a run on so many samples: defaults filled in, those with no effect left out."""
        return self.model_dump()

    @property
    def takes_training_noise(self) -> bool:
        """False for a model that ignores the training frames or makes its own noisy ones."""
        return False

    def bytes_needed(self, samples: int, outputs: int) -> float:
        """Memory for a fit, beyond the training set."""
        return 0


class NetworkChoices(ModelChoices):
    """The parameters of `RBFRegressor`, which explains them."""

    k: Count | None = None
    width: Width = "fixed"
    b: Positive = 1.0
    reg: Reg = "tikhonov"
    lam: Penalty | Literal["auto"] | None = None
    lam2: Penalty | Literal["half"] = PAPER_LAM2
    radial: Radial | None = None
    intercept: bool = True

    def in_effect(self, samples: int, samples_per_centre: int = SAMPLES_PER_CENTRE) -> dict[str, Any]:
        chosen = self.model_dump()
        chosen["k"] = self.k or min(PAPER_K[self.reg], max(1, samples // samples_per_centre))
        chosen["radial"] = self.radial or "gaussian"
        chosen["lam"] = PAPER_LAM.get(self.reg) if self.lam is None else self.lam
        if chosen["k"] > samples:
            raise InputError(f"k={self.k} is above the number of training samples (n_samples={samples})")
        if self.width == "variable" and chosen["k"] < 2:
            raise InputError(f"width=variable needs k of 2 or more, not 1 (n_samples={samples})")
        if self.reg in PAPER_LAM and self.lam == "auto" and samples < 5:
            raise InputError(f"lam=auto needs five training samples or more (n_samples={samples})")
        unused = {"b": self.width != "fixed", "lam": self.reg not in PAPER_LAM, "lam2": self.reg != "enet"}
        return {name: value for name, value in chosen.items() if not unused.get(name)}

    @property
    def takes_training_noise(self) -> bool:
        return self.reg != "augment"

    def bytes_needed(self, samples: int, outputs: int) -> float:
        k = self.in_effect(samples)["k"]
        return 8 * k * (4 * k + 5 * outputs + 3 * min(samples, 2048))
