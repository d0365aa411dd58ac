"""scikit-learn's multilayer perceptron as a baseline."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neural_network import MLPRegressor

from eitrbf.defaults import defaults
from eitrbf.models.method import Method
from eitrbf.models.task import Task
from eitrbf.models.tuned.encoder import Encoder
from eitrbf.models.tuned.inputs import Inputs
from eitrbf.progress import progress
from eitrbf.seeds import generator
from eitrbf.validation import Count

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


@dataclass(eq=False, repr=False, kw_only=True)
class MLP(Method):
    """Default Adam on batches of 128, with fresh noise over the range of the test noise in each epoch.

    With `tuned_inputs` it sees what `rbf_tuned` sees: its encoded inputs, and each phantom turned and
    mirrored at random in each epoch.
    """

    hidden: list[Count]
    epochs: Count
    tuned_inputs: bool
    random_state: int

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        images = self._training_images(X, y)
        rng = generator(self.random_state, "mlp")
        encoder = None
        epochs = task.epochs(images, rng, symmetry=self.tuned_inputs)
        if self.tuned_inputs:
            whitening = defaults("model/rbf_tuned")["whitening"]
            encoder = Inputs(task, whitening, read_noise=True, symmetry=True).encoder
            epochs = ((encoder(frames), truths) for frames, truths in epochs)

        sample, _ = next(epochs)
        mean = sample.mean(axis=0)
        # Encoded inputs keep their relative sizes, which are what the encoding is for.
        scale = np.sqrt(sample.var(axis=0).mean(keepdims=True)) if encoder else sample.std(axis=0)
        scale = np.where(scale > 0, scale, 1)
        output_mean = images.mean(axis=0)
        output_scale = float(np.sqrt(images.var(axis=0).mean())) or 1.0
        # A generator, since a plain seed would shuffle every epoch alike.
        shuffling = np.random.RandomState(rng.integers(2**32))
        network = MLPRegressor(
            hidden_layer_sizes=self.hidden, batch_size=min(_BATCH, len(images)), random_state=shuffling
        )
        for _ in progress(range(self.epochs), "Training"):
            noisy, truths = next(epochs)
            # Single precision trains nearly twice as fast, to the same error.
            scaled = (noisy - mean) / scale, (truths - output_mean) / output_scale
            network.partial_fit(*(array.astype(np.float32) for array in scaled))
        layers = tuple(network.coefs_), tuple(network.intercepts_)
        self.predictor_ = Perceptron(encoder, mean, scale, *layers, output_mean, output_scale)
        return self
