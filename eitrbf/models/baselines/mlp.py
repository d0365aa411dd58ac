"""scikit-learn's multilayer perceptron as a baseline."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neural_network import MLPRegressor

from eitrbf.models.choices import Count, ModelChoices
from eitrbf.models.estimator import Reconstructor
from eitrbf.models.task import Task
from eitrbf.models.tuned.choices import TunedChoices
from eitrbf.models.tuned.encoder import Encoder
from eitrbf.models.tuned.inputs import Inputs
from eitrbf.progress import progress
from eitrbf.seeds import generator

_MOST_NOISE = 0.1
_BATCH = 128


@dataclass(frozen=True, eq=False)
class Perceptron:
    """ReLU layers between a standardised input and a scaled output."""

    encoder: Encoder | None
    input_mean: np.ndarray
    input_scale: np.ndarray
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    output_mean: np.ndarray
    output_scale: float

    def predict(self, frames: np.ndarray) -> np.ndarray:
        inputs = self.encoder(frames) if self.encoder else frames
        values = ((inputs - self.input_mean) / self.input_scale).astype(self.weights[0].dtype)
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = (np.maximum(values, 0) if layer else values) @ weights + biases
        return self.output_mean + self.output_scale * values


class MLP(Reconstructor):
    """Default Adam on batches of 128, with fresh noise of 0 to 10% in each epoch.

    With `tuned_inputs` it sees what `rbf_tuned` sees: its encoded inputs at the test noise levels,
    and each phantom turned and mirrored at random in each epoch.
    """

    class Choices(ModelChoices):
        hidden: list[Count]
        epochs: Count
        tuned_inputs: bool

    def __init__(
        self,
        hidden: tuple[int, ...] = (512, 512),
        epochs: int = 100,
        tuned_inputs: bool = False,
        random_state: int = 0,
    ) -> None:
        self.hidden, self.epochs, self.tuned_inputs, self.random_state = (
            hidden,
            epochs,
            tuned_inputs,
            random_state,
        )

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        images = self._training_set(X, y)[1]
        rng = generator(self.random_state, "mlp")
        tuned = TunedChoices()
        inputs = (
            Inputs(task, tuned.whitening, tuned.read_noise, tuned.symmetry) if self.tuned_inputs else None
        )

        def epoch() -> tuple[np.ndarray, np.ndarray]:
            if inputs:
                return inputs.moved_at_random(rng)
            return task.instrument.measure(task.exact, rng.uniform(0, _MOST_NOISE, len(images)), rng), images

        sample, _ = epoch()
        # Encoded inputs keep their relative sizes, which are what the encoding is for.
        mean, scale = (
            sample.mean(axis=0),
            np.sqrt(sample.var(axis=0).mean(keepdims=True)) if inputs else sample.std(axis=0),
        )
        scale = np.where(scale > 0, scale, 1)
        output_mean, output_scale = images.mean(axis=0), float(np.sqrt(images.var(axis=0).mean())) or 1.0
        # A generator, since a plain seed would shuffle every epoch alike.
        shuffling = np.random.RandomState(rng.integers(2**32))
        network = MLPRegressor(
            hidden_layer_sizes=self.hidden, batch_size=min(_BATCH, len(images)), random_state=shuffling
        )
        for _ in progress(range(self.epochs), "Training"):
            noisy, truths = epoch()
            # Single precision trains nearly twice as fast, to the same error.
            scaled = (noisy - mean) / scale, (truths - output_mean) / output_scale
            network.partial_fit(*(array.astype(np.float32) for array in scaled))
        layers = tuple(network.coefs_), tuple(network.intercepts_)
        self.predictor_ = Perceptron(
            inputs.encoder if inputs else None, mean, scale, *layers, output_mean, output_scale
        )
        return self
