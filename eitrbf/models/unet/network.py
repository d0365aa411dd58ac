"""The network: from a frame to pixels, through a U-Net, and onto the mesh."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

SIDE = 32  # Pixels across the U-Net's input.
SUBPIXELS = 2  # Its output is so many times finer, since image meshes are.
_LEVELS = 3
_PLACE_CHANNELS = 2


def _convolutions(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class UNetLayers(nn.Module):
    """(n, `images` × SIDE²) -> (n, (SIDE × SUBPIXELS)²).

    Each level down has half the side and twice the `channels` of the one above (Ronneberger et al. 2015).
    """

    def __init__(self, images: int, channels: int) -> None:
        super().__init__()
        widths = [channels * 2**level for level in range(_LEVELS)]
        # Blur and noise depend on the place in the body, which convolutions cannot tell from the image alone.
        self.place = nn.Parameter(torch.zeros(1, _PLACE_CHANNELS, SIDE, SIDE))
        self.down = nn.ModuleList(
            map(_convolutions, [images + _PLACE_CHANNELS, *widths[:-1]], widths, strict=True)
        )
        self.widen = nn.ModuleList(nn.ConvTranspose2d(2 * each, each, 2, stride=2) for each in widths[-2::-1])
        self.up = nn.ModuleList(_convolutions(2 * each, each) for each in widths[-2::-1])
        self.last = nn.Sequential(nn.Conv2d(channels, SUBPIXELS**2, 1), nn.PixelShuffle(SUBPIXELS))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        images = pixels.reshape(len(pixels), -1, SIDE, SIDE)
        images = torch.cat([images, self.place.expand(len(pixels), -1, -1, -1)], dim=1)
        images = images.contiguous(memory_format=torch.channels_last)  # Convolutions are fastest so.
        skipped = []
        for convolutions in self.down[:-1]:
            skipped.append(convolutions(images))
            images = nn.functional.max_pool2d(skipped[-1], 2)
        images = self.down[-1](images)
        for widen, convolutions in zip(self.widen, self.up, strict=True):
            images = convolutions(torch.cat([widen(images), skipped.pop()], dim=1))
        return self.last(images).flatten(1)


class Network(nn.Module):
    """Frames (n, M) -> `layers`((frames − centre) @ matrix) -> images (n, E).

    `fixed` holds the arrays that are not learnt. Beside `centre` and `matrix`, they are the `mean` (E,) and the
    `scale` of the images, and the entries `triangles`, `pixels` and `shares` of the pixel matrix.
    """

    def __init__(self, layers: nn.Module, fixed: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.layers = layers
        for name, array in fixed.items():
            self.register_buffer(name, torch.tensor(array.astype("f4" if array.dtype.kind == "f" else "i8")))

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        fixed = dict(self.named_buffers(recurse=False))
        pixels = self.layers((frames - fixed["centre"]) @ fixed["matrix"])
        parts = pixels.T.contiguous().index_select(0, fixed["pixels"]) * fixed["shares"][:, None]
        images = parts.new_zeros(len(fixed["mean"]), len(frames)).index_add(0, fixed["triangles"], parts)
        return fixed["mean"] + fixed["scale"] * images.T
