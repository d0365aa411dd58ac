"""scikit-learn's multilayer perceptron as a baseline."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neural_network import MLPRegressor

from eitrbf.defaults import defaults
from eitrbf.models.method import Method
from eitrbf.models.task import Task, spread_levels
from eitrbf.models.tuned.encoder import Encoder
from eitrbf.models.tuned.inputs import Inputs
from eitrbf.physics.mesh import loose_triangles
from eitrbf.progress import progress
from eitrbf.seeds import generator
from eitrbf.validation import Count

_BATCH = 128
Epoch = Callable[[], tuple[np.ndarray, np.ndarray]]  # Gives fresh inputs, and their images.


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
        if self.tuned_inputs:
            inputs = Inputs(task, defaults("model/rbf_tuned")["whitening"], read_noise=True, symmetry=True)
            encoder = inputs.encoder
            epoch = _moved_epoch(inputs, images, rng)
        else:
            encoder = None
            epoch = _plain_epoch(task, images, rng)

        sample, _ = epoch()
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
            noisy, truths = epoch()
            # Single precision trains nearly twice as fast, to the same error.
            scaled = (noisy - mean) / scale, (truths - output_mean) / output_scale
            network.partial_fit(*(array.astype(np.float32) for array in scaled))
        layers = tuple(network.coefs_), tuple(network.intercepts_)
        self.predictor_ = Perceptron(encoder, mean, scale, *layers, output_mean, output_scale)
        return self


def _plain_epoch(task: Task, images: np.ndarray, rng: np.random.Generator) -> Epoch:
    def epoch() -> tuple[np.ndarray, np.ndarray]:
        levels = spread_levels(task.test_noise, rng.random(len(images)))
        return task.instrument.measure(task.exact, levels, rng), images

    return epoch


def _moved_epoch(inputs: Inputs, images: np.ndarray, rng: np.random.Generator) -> Epoch:
    corners = inputs.task.geometry.image_mesh.corners
    painters = {
        move: inputs.task.painter(images, loose_triangles(move.origins(corners))) for move in inputs.operators
    }

    def epoch() -> tuple[np.ndarray, np.ndarray]:
        groups = dict(zip(painters, np.array_split(rng.permutation(len(images)), len(painters)), strict=True))
        noisy = [inputs.noisy(rows, rng, move) for move, rows in groups.items()]
        return np.vstack(noisy), np.vstack([painters[move](rows) for move, rows in groups.items()])

    return epoch
