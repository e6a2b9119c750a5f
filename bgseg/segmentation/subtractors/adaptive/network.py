"""The U-Net that turns the cues into a soft mask. `training/` makes its weights."""

import functools
from pathlib import Path

import numpy as np

from bgseg.core.arrays import Array, Shape
from bgseg.kernels.jit import kernel
from bgseg.kernels.layers import INPUT, PAD, TILE, Convolution, SparseConvNet
from bgseg.kernels.simd import LANES, load, maximum, minimum, store

WEIGHTS = Path(__file__).with_name("weights.npz")
BLOCK = 4  # the last layer's channels are the pixels of a block
ONE = 128  # an activation of 1
LAYERS = {
    "down2": Convolution(INPUT, 32, 2, 2),
    "down4": Convolution("down2", 32, 2, 2),
    "near4": Convolution("down4", 32, 3),
    "down8": Convolution("near4", 32, 2, 2),
    "near8": Convolution("down8", 32, 3),
    "down16": Convolution("near8", 32, 2, 2),
    "near16": Convolution("down16", 32, 3),
    "far16": Convolution("near16", 32, 3, dilation=2),
    "last16": Convolution("far16", 32, 3),
    "up8": Convolution("near8", 32, 1, context="last16"),
    "last8": Convolution("up8", 16, 3),
    "up4": Convolution("near4", 16, 1, context="last8"),
    "last4": Convolution("up4", 16, 3),
    "up2": Convolution("down2", 16, 1, context="last4"),
    "logits": Convolution("up2", BLOCK * BLOCK, 4, 2),
}


@functools.cache
def _weights(path: Path) -> dict[str, Array]:
    with np.load(path, allow_pickle=False) as stored:
        return dict(stored)


class Network(SparseConvNet):
    def __init__(self, tiles: Shape, threads: int) -> None:
        super().__init__(LAYERS, _weights(WEIGHTS), tiles, threads)

    def __call__(self, tiles: Array, prior: Array | float) -> Array:
        """Each pixel's probability, from 0 to 255, once `input` holds the cues in these tiles."""
        soft = np.zeros(self.input.shape[1:], np.uint8)
        priors = np.full(soft[::BLOCK, ::BLOCK].shape, prior, np.float32)
        _soften(self.run(tiles), priors, np.empty(LANES, np.uint8), soft, tiles)
        return soft


@kernel
def _soften(logits: Array, priors: Array, block: Array, soft: Array, tiles: Array) -> None:
    side, columns = TILE // BLOCK, soft.shape[1] // TILE
    for tile in tiles:
        for y in range(tile // columns * side, (tile // columns + 1) * side):
            for x in range(tile % columns * side, (tile % columns + 1) * side):
                # The logistic function is (1 + tanh(z / 2)) / 2, and this ratio is close to tanh.
                half = minimum(
                    maximum(0.5 * (load(logits[PAD + y, PAD + x]) * (1 / ONE) + priors[y, x]), -3), 3
                )
                store(127.5 + 127.5 * half * (27 + half * half) / (27 + 9 * half * half), block)
                for row in range(BLOCK):
                    for column in range(BLOCK):
                        soft[np.uintp(BLOCK * y + row), np.uintp(BLOCK * x + column)] = block[
                            BLOCK * row + column
                        ]
