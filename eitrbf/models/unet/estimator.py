"""Training, predicting and saving. The names of the two classes, and of their parameters, are in saved models."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import torch
from pydantic import Field
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA
from torch import nn

from eitrbf.arrays import finite_array
from eitrbf.models.blocks import linear_inverse
from eitrbf.models.task import Task
from eitrbf.models.unet.network import SIDE, SUBPIXELS, Network, UNetLayers
from eitrbf.physics.pixels import pixel_matrix, to_pixels
from eitrbf.progress import progress
from eitrbf.validation import Count, Positive, checked_fields

_FRAMES_AT_A_TIME = 64  # In `predict`. More would not stay in the processor's cache.
_SAMPLE = 2000  # Frames that set the scale of the inputs.
_WARM_UP = 0.1  # The share of the steps in which the learning rate rises.
_WEIGHT_DECAY = 0.05
_LARGEST_GRADIENT = 1.0
_LEARNT_IMAGES = 4  # That the dense layer of `FCUNet` gives.
_WHITENING = 0.3  # Of its inputs: 0 would keep the principal components' sizes, and 1 make them equal.


@dataclass(eq=False, repr=False, kw_only=True)
class _Trained(RegressorMixin, BaseEstimator):
    """AdamW with a cosine schedule, on the MSE that is scored. A subclass says how a frame becomes pixels."""

    channels: Annotated[int, Field(ge=1, le=1024, strict=True)]
    epochs: Count
    batch: Count
    learning_rate: Positive
    random_state: int
    takes_training_noise = False  # It makes its own.

    def __post_init__(self) -> None:
        checked_fields(type(self), self.get_params(), "model.")

    def fit(self, X: np.ndarray, Y: np.ndarray, task: Task) -> Self:
        rng = np.random.default_rng(self.random_state)
        torch.manual_seed(self.random_state)
        epochs = task.epochs(Y, rng)
        frames, images = next(epochs)
        centre, matrix = self.input_map(frames[:_SAMPLE], task)
        to_mesh = pixel_matrix(task.geometry.image_mesh, SIDE * SUBPIXELS).tocoo()
        scale = float(np.sqrt(images.var(axis=0).mean())) or 1.0
        fixed = {"centre": centre, "matrix": matrix, "mean": images.mean(axis=0), "scale": np.array(scale)}
        fixed |= {"triangles": to_mesh.row, "pixels": to_mesh.col, "shares": to_mesh.data}
        fixed["limits"] = np.array([Y.min(), Y.max()], float)
        network = self._network(fixed)

        batches = max(1, len(Y) // self.batch)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
        shares = np.arange(1, self.epochs * batches + 1) / (self.epochs * batches + 1)
        rates = iter(self.learning_rate * np.minimum(shares / _WARM_UP, 1) * np.cos(np.pi / 2 * shares) ** 2)
        for _ in progress(range(self.epochs), "Training"):
            frames, images = next(epochs)
            for rows in np.array_split(rng.permutation(len(Y)), batches):
                loss = nn.functional.mse_loss(network(_tensor(frames[rows])), _tensor(images[rows]))
                optimiser.zero_grad()
                (loss / scale**2).backward()
                nn.utils.clip_grad_norm_(network.parameters(), _LARGEST_GRADIENT)
                optimiser.param_groups[0]["lr"] = float(next(rates))
                optimiser.step()
        self.network_ = network.eval()
        return self

    @torch.inference_mode()
    def predict(self, X: np.ndarray) -> np.ndarray:
        blocks = _tensor(finite_array(X, "frames")).split(_FRAMES_AT_A_TIME)
        images = torch.cat([self.network_(block) for block in blocks])
        return images.clip(*self.network_.get_buffer("limits")).cpu().numpy()

    def save(self, folder: Path) -> None:
        (folder / "parameters.json").write_text(json.dumps(self.get_params()))
        state = self.network_.state_dict()
        np.savez(folder / "state.npz", **{name: tensor.cpu().numpy() for name, tensor in state.items()})

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls(**json.loads((folder / "parameters.json").read_text()))
        with np.load(folder / "state.npz", allow_pickle=False) as file:
            state = dict(file)
        fixed = {name: array for name, array in state.items() if not name.startswith("layers.")}
        model.network_ = model._network(fixed).eval()
        model.network_.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
        return model

    def _network(self, fixed: dict[str, np.ndarray]) -> Network:
        return Network(self.layers(fixed["matrix"].shape[1]), fixed).to(_device())

    def input_map(self, frames: np.ndarray, task: Task) -> tuple[np.ndarray, np.ndarray]:
        """The centre (M,) and the matrix (M, inputs) that give the layers inputs of about unit size."""
        raise NotImplementedError

    def layers(self, inputs: int) -> nn.Module:
        """From those inputs to (SIDE × SUBPIXELS)² pixels."""
        raise NotImplementedError


@dataclass(eq=False, repr=False, kw_only=True)
class UNet(_Trained):
    """Sharpens linear images. It gets one for each of the `weights`, so that some suit the frame's noise."""

    weights: Annotated[list[Positive], Field(min_length=1, max_length=32)]
    needs_simulator = True
    uses_physics = True

    def input_map(self, frames: np.ndarray, task: Task) -> tuple[np.ndarray, np.ndarray]:
        matrices = []
        for weight in self.weights:
            inverse = linear_inverse(task, weight)
            in_pixels = to_pixels(inverse.matrix, task.geometry.image_mesh, SIDE)
            matrices.append(in_pixels.reshape(len(in_pixels), -1) / inverse.predict(frames).std())
        return inverse.reference, np.hstack(matrices)

    def layers(self, inputs: int) -> nn.Module:
        return UNetLayers(len(self.weights), self.channels)


@dataclass(eq=False, repr=False, kw_only=True)
class FCUNet(_Trained):
    """Knows no physics: a dense layer learns to turn the frame's first principal `components` into pixels."""

    components: Count

    def input_map(self, frames: np.ndarray, task: Task) -> tuple[np.ndarray, np.ndarray]:
        analysis = PCA(min(self.components, *frames.shape), svd_solver="full").fit(frames)
        variances = analysis.explained_variance_
        matrix = analysis.components_.T / np.maximum(variances, 1e-8 * variances[0]) ** (_WHITENING / 2)
        return analysis.mean_, matrix / ((frames - analysis.mean_) @ matrix).std()

    def layers(self, inputs: int) -> nn.Module:
        return nn.Sequential(
            nn.Linear(inputs, _LEARNT_IMAGES * SIDE**2), UNetLayers(_LEARNT_IMAGES, self.channels)
        )


def _device() -> torch.device:
    """A GPU, if there is one."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32, device=_device())
