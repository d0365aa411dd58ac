"""The paper's RBF network as a scikit-learn estimator."""

import hashlib
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from eitrbf.errors import InputError
from eitrbf.models.choices import AUGMENT_LEVELS, PAPER_LAM2, NetworkChoices
from eitrbf.models.kmeans import kmeans
from eitrbf.models.network import HiddenLayer
from eitrbf.models.readout import fit_readout, lambda_path
from eitrbf.models.task import Conditions
from eitrbf.resources import require_memory
from eitrbf.seeds import generator
from eitrbf.threads import row_blocks
from eitrbf.validation import validated

_HELD_OUT = 0.2
_MOST_HELD_OUT = 5000


class RBFRegressor(RegressorMixin, BaseEstimator):
    """y = W φ(x) + intercept, with φ_j = exp(−‖x − c_j‖² / 2b_j²) at k-means centres c_j.

    Parameters
    ----------
    k : the number of centres. None takes the paper's for `reg`, or one for each sample if fewer.
    width : "fixed" sets b_j = b. "variable" sets b_j = max_i ‖c_j − c_i‖ / √(2k).
    reg : what is added to the loss Σ‖y − Wφ‖². "none": nothing. "tikhonov": λ‖W‖². "lasso":
        λ Σ|W_ij|. "enet": λ Σ|W_ij| + λ₂‖W‖². "augment": nothing, but each third of the inputs
        gets its own level of noise. The loss is a sum: with n samples, scikit-learn's alpha is λ
        for Ridge and λ / 2n for Lasso.
    lam : λ. None takes our default for `reg`. "auto" takes the best on a fifth of the samples, held out.
    lam2 : λ₂, or "half" for λ / 2.
    radial : None for the Gaussian, or a function from `RADIAL_FUNCTIONS`.
    intercept : whether to fit one. It is never penalised.

    Attributes
    ----------
    centres_ (k, d), widths_ (k,), coef_ (outputs, k), intercept_ (outputs,) : the network.
    lam_ : the λ used. lam_path_ : the held-out MSE of each λ tried, with lam="auto".
    converged_ : False if a sparse fit met its limit of work before the optimum.
    diagnostics_ : the sparsity, and for a sparse fit its objective and duality gap.
    """

    Choices = NetworkChoices

    def __init__(
        self,
        k: int | None = None,
        width: str = "fixed",
        b: float = 1.0,
        reg: str = "tikhonov",
        lam: float | str | None = None,
        lam2: float | str = PAPER_LAM2,
        radial: str | None = None,
        intercept: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.k, self.width, self.b, self.radial = k, width, b, radial
        self.reg, self.lam, self.lam2, self.intercept = reg, lam, lam2, intercept
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, task: Conditions | None = None) -> Self:
        """X is (n, d), y is (n,) or (n, outputs). `task` says which noise `augment` and "auto" add."""
        choices = validated(
            NetworkChoices, {name: getattr(self, name) for name in NetworkChoices.model_fields}
        )
        inputs, targets = validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=np.float64)
        self._single_output = targets.ndim == 1
        targets = np.asarray(targets, float).reshape(len(inputs), -1)
        chosen = choices.in_effect(len(inputs), samples_per_centre=1)
        require_memory(choices.bytes_needed(*targets.shape), f"k={chosen['k']}")
        k, lam = chosen["k"], chosen.get("lam", 0.0)
        task = task or Conditions(exact=inputs)
        seed = int(check_random_state(self.random_state).randint(2**31))

        if self.reg == "augment":
            levels = generator(seed, "thirds").permutation(np.resize(AUGMENT_LEVELS, len(inputs)))
            inputs = task.instrument.measure(task.exact, levels, generator(seed, "augment"))
        if lam == "auto":
            self.lam_path_ = self._search(inputs, targets, k, task, seed)
            lam = min(self.lam_path_, key=self.lam_path_.__getitem__)
        layer = self._hidden_layer(inputs, k, task, seed)
        readout = fit_readout(layer, inputs, targets, *self._penalties(lam), self.intercept)

        network = readout.network
        self.centres_, self.widths_, self.lam_, self.converged_ = (
            layer.centres,
            layer.widths,
            lam,
            readout.converged,
        )
        self.coef_, self.intercept_ = network.weights.T, network.intercept
        self.predictor_ = network.pruned()
        self.diagnostics_ = {"sparsity": float(np.mean(network.weights == 0)), **readout.certificate}
        self.diagnostics_ |= {"lam": lam} if self.lam == "auto" and "lam" in chosen else {}
        if not self.converged_:
            message = f"lam={lam:g} is too small to reach the optimum within the limit of work"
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

    def _penalties(self, lam: float) -> tuple[float, float]:
        lam2 = lam / 2 if self.lam2 == "half" else float(self.lam2)
        return {"tikhonov": (0.0, lam), "lasso": (lam, 0.0), "enet": (lam, lam2)}.get(self.reg, (0.0, 0.0))

    def _hidden_layer(self, inputs: np.ndarray, k: int, task: Conditions, seed: int) -> HiddenLayer:
        def build() -> list[dict[str, np.ndarray]]:
            return [{"centres": kmeans(inputs, k, generator(seed, "k-means"))}]

        content = task.cache.folder and hashlib.sha256(np.ascontiguousarray(inputs).data).hexdigest()
        centres = np.array(task.cache.arrays("centres", [content, inputs.shape, k, seed], build)["centres"])
        if self.width == "fixed":
            return HiddenLayer(centres, np.full(k, float(self.b)), self.radial or "gaussian")
        farthest = np.concatenate([cdist(centres[rows], centres).max(axis=1) for rows in row_blocks(k, 1000)])
        if not farthest.all():
            raise InputError("width=variable needs samples that differ")
        return HiddenLayer(centres, farthest / np.sqrt(2 * k), self.radial or "gaussian")

    def _search(self, inputs: np.ndarray, targets: np.ndarray, k: int, task: Conditions, seed: int) -> dict:
        rng = generator(seed, "held out")
        count = min(int(_HELD_OUT * len(inputs)), _MOST_HELD_OUT)
        held, kept = map(np.sort, np.split(rng.permutation(len(inputs)), [count]))
        training = inputs[kept], targets[kept]
        held_out = (
            (task.instrument.measure(task.exact[held], level, rng), targets[held])
            for level in task.test_noise
        )
        layer = self._hidden_layer(training[0], min(k, len(kept)), task, seed)
        return lambda_path(layer, training, held_out, self._penalties, self.intercept)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.regressor_tags.poor_score = (
            True  # The width is the user's to choose; it is not fitted to the data.
        )
        return tags
