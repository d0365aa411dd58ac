"""The paper's RBF network as a scikit-learn estimator."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from eitrbf.errors import InputError
from eitrbf.fingerprint import array_digest
from eitrbf.models import paper
from eitrbf.models.method import Method
from eitrbf.models.network.kmeans import kmeans
from eitrbf.models.network.layer import HiddenLayer
from eitrbf.models.network.readout import fit_readout, lambda_path
from eitrbf.models.task import Conditions
from eitrbf.resources import require_memory
from eitrbf.seeds import generator
from eitrbf.threads import row_blocks
from eitrbf.validation import Count, Positive, checked_fields

_HELD_OUT = 0.2
_MOST_HELD_OUT = 5000


@dataclass(eq=False, repr=False)
class RBFRegressor(Method):
    """y = W φ(x) + intercept, with φ_j = exp(−‖x − c_j‖² / 2b_j²) at k-means centres c_j.

    Parameters
    ----------
    k : the number of centres. None takes the paper's for `reg`, or an eighth of the samples if fewer.
    width : "fixed" sets b_j = b. "variable" sets b_j = b × max_i ‖c_j − c_i‖ / √(2k).
    reg : what is added to the loss Σ‖y − Wφ‖². "none": nothing. "tikhonov": λ‖W‖². "lasso":
        λ Σ|W_ij|. "enet": λ Σ|W_ij| + λ₂‖W‖². "augment": nothing, but each third of the inputs
        gets its own level of noise. The loss is a sum: with n samples, scikit-learn's alpha is λ
        for Ridge and λ / 2n for Lasso.
    lam : λ. "auto" takes the best on a fifth of the samples, held out. None is "auto" too, unless `task` is
        the paper's data and the hidden layer is the paper's: then it is the λ calibrated to its tables.
    lam2 : λ₂, or "half" for λ / 2. None is the calibrated one in that same case, and otherwise "half".
    radial : None for the Gaussian, or a function from `RADIAL_FUNCTIONS`.
    intercept : whether to fit one. It is never penalised.

    Attributes
    ----------
    centres_ (k, d), widths_ (k,), coef_ (outputs, k), intercept_ (outputs,) : the network.
    lam_ : the λ used. lam_path_ : the held-out MSE of each λ tried, with lam="auto".
    converged_ : False if a sparse fit, or the search for its λ, met the limit of work before the optimum.
    diagnostics_ : the sparsity, and for a sparse fit its objective and duality gap.
    """

    k: Count | None = None
    width: paper.Width = "fixed"
    b: Positive = 1.0
    reg: paper.Reg = "tikhonov"
    lam: paper.Penalty | Literal["auto"] | None = None
    lam2: paper.Penalty | Literal["half"] | None = None
    radial: paper.Radial | None = None
    intercept: bool = True
    random_state: Any = 0

    def in_effect(self, samples: int, is_paper: bool) -> dict[str, Any]:
        chosen = checked_fields(type(self), self.get_params())
        chosen["k"] = paper.default_k(self.k, paper.PAPER_K[self.reg], samples)
        chosen["radial"] = self.radial or "gaussian"
        is_calibrated = is_paper and paper.paper_layer(self.reg).items() <= chosen.items()
        if self.lam is None:
            chosen["lam"] = paper.PAPER_LAM.get(self.reg) if is_calibrated else "auto"
        if self.lam2 is None:
            chosen["lam2"] = paper.PAPER_LAM2 if is_calibrated else "half"
        if self.reg not in paper.PAPER_LAM:
            del chosen["lam"]
        if self.reg != "enet":
            del chosen["lam2"]
        if self.width == "variable" and chosen["k"] < 2:
            raise InputError(f"width=variable needs k of 2 or more, not 1 (n_samples={samples})")
        if chosen.get("lam") == "auto" and samples < 5:
            raise InputError(f"lam=auto needs five training samples or more (n_samples={samples})")
        return chosen

    def bytes_needed(self, samples: int, outputs: int) -> float:
        k = paper.default_k(self.k, paper.PAPER_K[self.reg], samples)
        squares, by_output = (7, 12) if self.reg in ("lasso", "enet") else (4, 5)  # Arrays of those sizes.
        return 8 * k * (squares * k + by_output * outputs + 3 * min(samples, 2048))

    @property
    def takes_training_noise(self) -> bool:
        return self.reg != "augment"

    @property
    def uses_task(self) -> bool:
        return self.reg == "augment" or (self.reg in paper.PAPER_LAM and self.lam in (None, "auto"))

    def fit(self, X: ArrayLike, y: ArrayLike, task: Conditions | None = None) -> Self:
        """X is (n, d), y is (n,) or (n, outputs). `task` says which noise `augment` and "auto" add."""
        inputs, targets = validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=np.float64)
        self._single_output = targets.ndim == 1
        targets = np.asarray(targets, float).reshape(len(inputs), -1)
        task = task or Conditions(exact=inputs)
        chosen = self.in_effect(len(inputs), task.is_paper)
        require_memory(self.bytes_needed(*targets.shape), f"k={chosen['k']}")
        seed = int(check_random_state(self.random_state).randint(2**31))

        if self.reg == "augment":
            levels = generator(seed, "thirds").permutation(np.resize(paper.AUGMENT_LEVELS, len(inputs)))
            inputs = task.instrument.measure(task.exact, levels, generator(seed, "augment"))
        self.lam_ = chosen.get("lam", 0.0)
        self.diagnostics_ = {}
        found_minimum = True
        if self.lam_ == "auto":
            self.lam_path_, found_minimum = self._search(inputs, targets, chosen, task, seed)
            self.lam_ = self.diagnostics_["lam"] = min(self.lam_path_, key=self.lam_path_.__getitem__)
        layer = self._hidden_layer(inputs, chosen["k"], task, seed)
        penalties = _penalties(chosen, self.lam_)
        readout = fit_readout(
            layer, (inputs, targets), penalties, self.intercept, task.cache, chosen.get("lam") == "auto"
        )

        self.centres_ = layer.centres
        self.widths_ = layer.widths
        self.coef_ = readout.network.weights.T
        self.intercept_ = readout.network.intercept
        self.predictor_ = readout.network.pruned()
        self.diagnostics_ |= {"sparsity": float(np.mean(self.coef_ == 0)), **readout.certificate}
        self.converged_ = readout.converged and found_minimum
        if not self.converged_:
            goal = "the optimum" if found_minimum else "a smaller λ, which may be better"
            message = f"at lam={self.lam_:g}, {goal} cannot be reached within the limit of work"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        # scikit-learn's checks take longer than one frame does, so plain finite arrays pass by.
        plain = type(X) is np.ndarray and X.dtype == np.float64 and not hasattr(self, "feature_names_in_")
        inputs: Any = X
        if not (plain and hasattr(self, "predictor_") and self._is_batch(inputs)):
            check_is_fitted(self, "predictor_")
            inputs = validate_data(self, X, reset=False, dtype=np.float64)
        outputs = self.predictor_.predict(inputs)
        return outputs[:, 0] if self._single_output else outputs

    def _is_batch(self, array: np.ndarray) -> bool:
        return array.shape[1:] == (self.n_features_in_,) and len(array) > 0 and bool(np.isfinite(array).all())

    def _hidden_layer(self, inputs: np.ndarray, k: int, task: Conditions, seed: int) -> HiddenLayer:
        def build() -> list[dict[str, np.ndarray]]:
            return [{"centres": kmeans(inputs, k, generator(seed, "k-means"))}]

        content = task.cache.folder and array_digest(inputs)
        centres = np.array(task.cache.arrays("centres", [content, k, seed], build)["centres"])
        if self.width == "fixed":
            return HiddenLayer(centres, np.full(k, float(self.b)), self.radial or "gaussian")
        farthest = np.concatenate([cdist(centres[rows], centres).max(axis=1) for rows in row_blocks(k, 1000)])
        if not farthest.all():
            raise InputError("width=variable needs samples that differ")
        return HiddenLayer(centres, self.b * farthest / np.sqrt(2 * k), self.radial or "gaussian")

    def _search(
        self, inputs: np.ndarray, targets: np.ndarray, chosen: dict[str, Any], task: Conditions, seed: int
    ) -> tuple[dict[float, float], bool]:
        rng = generator(seed, "held out")
        count = min(int(_HELD_OUT * len(inputs)), _MOST_HELD_OUT)
        held, kept = map(np.sort, np.split(rng.permutation(len(inputs)), [count]))
        copies = [task.instrument.measure(task.exact[held], level, rng) for level in task.test_noise]
        layer = self._hidden_layer(inputs[kept], min(chosen["k"], len(kept)), task, seed)
        training = inputs[kept], targets[kept]
        return lambda_path(
            layer, training, (copies, targets[held]), partial(_penalties, chosen), self.intercept
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        # The width is the user's to choose; it is not fitted to the data.
        tags.regressor_tags.poor_score = True
        return tags


def _penalties(chosen: dict[str, Any], lam: float) -> tuple[float, float]:
    """The weights of the L1 norm and of the squared L2 norm."""
    if chosen["reg"] == "enet":
        return lam, lam / 2 if chosen["lam2"] == "half" else chosen["lam2"]
    return (lam, 0.0) if chosen["reg"] == "lasso" else (0.0, lam)
