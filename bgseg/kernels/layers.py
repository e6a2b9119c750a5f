"""A stack of convolutions that runs only in chosen tiles. Every layer is zero outside them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Shape, aligned_zeros
from bgseg.kernels import parallel
from bgseg.kernels.convolution import GROUP, TARGET, Layer, convolve
from bgseg.kernels.jit import kernel
from bgseg.kernels.simd import LANES, broadcast, store

TILE = 16  # pixels
PAD = 2  # cells around each layer
TILES_PER_THREAD = 300
INPUT = "input"  # its layer has size and stride 2


class Convolution(NamedTuple):
    """Each but the last is followed by a ReLU."""

    source: str
    channels: int  # a multiple of 16
    size: int
    stride: int = 1
    dilation: int = 1
    context: str | None = None  # a layer of half the resolution, which is added before the ReLU

    @property
    def padding(self) -> int:
        return self.dilation * (self.size - self.stride) // 2


def _places(array: Array, rows: Array, columns: Array) -> Array:
    return (rows * array.shape[1] + columns).ravel() * array.shape[2]


class SparseConvNet:
    """`weights` has each layer's int16 (channel, source channel, row, column), and its int32 `NAME_bias`."""

    def __init__(
        self, layers: Mapping[str, Convolution], weights: Mapping[str, Array], tiles: Shape, threads: int
    ) -> None:
        planes = weights[next(iter(layers))].shape[1]
        self.input = aligned_zeros((planes, tiles[0] * TILE, tiles[1] * TILE), np.int16)
        self.active = np.zeros(0, np.intp)
        self._tiles, self._scratch = tiles, np.empty((threads, 3, GROUP), np.intp)
        self._outputs: dict[str, Array] = {}  # each is (row, column, channel)
        self._steps = [
            self._lay_out(name, layer, weights, name == [*layers][-1]) for name, layer in layers.items()
        ]

    def _lay_out(
        self, name: str, layer: Convolution, stored: Mapping[str, Array], is_last: bool
    ) -> tuple[Layer, Array, Array, Array]:
        weights, source = stored[name], self._outputs.get(layer.source, self.input)
        if layer.source == INPUT:  # these are planes, so a pair is two pixels side by side
            grid, side, steps = source[0].reshape(source.shape[1], -1, 2), TILE // 2, (2, 1)
            taps = np.add.outer(np.arange(len(source)) * grid.size, (0, source.shape[2]))
        else:
            grid, steps = source, (layer.stride, layer.stride)
            side = (len(source) - 2 * PAD) // self._tiles[0] // layer.stride
            window = np.indices((layer.size, layer.size)) * layer.dilation + PAD - layer.padding
            taps = np.add.outer(_places(source, *window), range(0, source.shape[2], 2))
            weights = weights.transpose(0, 2, 3, 1)
        shape = (*(side * count + 2 * PAD for count in self._tiles), layer.channels)
        self._outputs[name] = target = aligned_zeros(shape, np.int16)
        context = self._outputs.get(layer.context or "", np.zeros((1, 1, layer.channels), np.int16))

        def places(cells: Array, pad: int) -> Array:
            rows, columns = cells
            read = _places(grid, rows * steps[0], columns * steps[1]) // 2
            added = _places(context, rows // 2 + pad, columns // 2 + pad) * bool(layer.context)
            return np.stack([read, added, _places(target, rows + pad, columns + pad)], axis=1)

        blocks = aligned_zeros((layer.channels // LANES, taps.size, LANES, 2), np.int16)
        blocks[:] = weights.reshape(-1, LANES, taps.size, 2).swapaxes(1, 2)
        corners, cells = places(np.indices(self._tiles) * side, PAD), places(np.indices((side, side)), 0)
        bits, floor = len(cells).bit_length() - 1, -(2**15) if is_last else 0
        laid_out = Layer(blocks, stored[f"{name}_bias"], taps.ravel() // 2, corners, cells, bits, floor)
        return laid_out, source.ravel(), context.ravel(), target.ravel()

    def shares(self, tiles: Array) -> list[Array]:
        """The tiles, parted among the threads that are worth waking."""
        count = min(len(self._scratch), len(tiles) // TILES_PER_THREAD)
        return np.array_split(tiles, count) if count > 1 else [tiles]

    def run(self, tiles: Array) -> Array:
        """The last layer, with its PAD, once `input` is filled in these tiles."""
        is_stale = np.zeros(self._tiles[0] * self._tiles[1], bool)
        is_stale[self.active], is_stale[tiles], self.active = True, False, tiles
        stale, work = np.flatnonzero(is_stale), list(zip(self._scratch, self.shares(tiles), strict=False))
        for layer, source, context, target in self._steps:
            if len(stale):
                _clear(layer.corners, layer.cells, len(layer.bias), target, stale)
            parallel.parallel_for(convolve, work, layer, source, context, target)
        return next(reversed(self._outputs.values()))


@kernel
def _clear(corners: Array, cells: Array, channels: int, target: Array, tiles: Array) -> None:
    for tile in tiles:
        for cell in range(len(cells)):
            for channel in range(0, channels, LANES):
                store(broadcast(0), target, corners[tile, TARGET] + cells[cell, TARGET] + channel)
