"""The ingredients of `TunedRBF`. `conf/model/rbf_tuned.yaml` says what each does."""

from typing import Annotated, Any

from pydantic import Field

from eitrbf.data.settings import Positive
from eitrbf.errors import InputError
from eitrbf.models.choices import SAMPLES_PER_CENTRE, Count, ModelChoices, Radial

Whitening = Annotated[float, Field(ge=0, le=1)]
_DEFAULT_K = 600


class TunedChoices(ModelChoices):
    k: Count | None = None
    radial: Radial | None = None
    width_scale: Positive = 0.5
    whitening: Whitening = 0.6
    read_noise: bool = True
    copies: int = Field(2, ge=1, le=100, strict=True)
    symmetry: bool = True
    second_stage: bool = True
    clip: bool = True

    def in_effect(self, samples: int) -> dict[str, Any]:
        if samples < 20:
            raise InputError(f"rbf_tuned needs 20 training samples or more, not {samples}")
        if self.k and self.k > samples:
            raise InputError(f"k={self.k} is above the number of training samples (n_samples={samples})")
        k = self.k or min(_DEFAULT_K, samples // SAMPLES_PER_CENTRE)
        return self.model_dump() | {"k": k, "radial": self.radial or "matern"}

    def bytes_needed(self, samples: int, outputs: int) -> float:
        # Three sets of Gram matrices over the frequencies, and a batch of features.
        k = self.in_effect(samples)["k"]
        return 8 * 3 * 64 * k**2 + 4 * 2 * 3200 * 32 * k
