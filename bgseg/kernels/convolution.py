"""A convolution in 16-bit integers, over chosen tiles of a picture.

Lanes hold sixteen output channels of one cell. Inputs come in pairs, since processors multiply and add
two 16-bit values in one step. Integers make the result the same on every machine.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bgseg.core.arrays import Array
from bgseg.kernels.jit import jit_inline, kernel
from bgseg.kernels.simd import LANES
from bgseg.kernels.vectors import INT, LanesType, Row, call, filled, indices, multiply_on_x86, target_has

WEIGHT_BITS = 12  # a weight of 1 is 2 ** 12
# Cells that are summed at once: enough to keep the multipliers busy, and no more than the registers hold.
GROUP = 8 if target_has("avx512bw") else 6
SOURCE, CONTEXT, TARGET = range(3)
_SUMS = types.UniTuple(LanesType(types.int32, LANES), GROUP)
_MULTIPLY_ADD = {"avx512bw": "avx512.pmaddw.d.512", "avx2": "avx2.pmadd.wd", "sse2": "sse2.pmadd.wd"}


class Layer(NamedTuple):
    """Places are flat indices: of pairs in the source, and of values in the context and the target."""

    weights: Array  # int16 (block of sixteen channels, tap, channel, 2)
    bias: Array  # int32 by channel, in the scale of the sums
    taps: Array  # from a cell's place in the source to each pair that it reads
    corners: Array  # (tile, 3): the SOURCE, CONTEXT and TARGET places of each tile's first cell
    cells: Array  # (cell, 3): from there to each of its cells, of which there are 2 ** cell_bits
    cell_bits: int
    floor: int  # 0 for a ReLU


def _pair_sums(builder: Any, a: Any, b: Any) -> Any:
    """a[2i] * b[2i] + a[2i + 1] * b[2i + 1]"""
    if sums := multiply_on_x86(builder, _MULTIPLY_ADD, INT, a, b):
        return sums
    products = builder.mul(*(builder.sext(v, ir.VectorType(INT, 2 * LANES)) for v in (a, b)))
    even, odd = (builder.shuffle_vector(products, products, indices(range(i, 2 * LANES, 2))) for i in (0, 1))
    return builder.add(even, odd)


def _places(target: Any, builder: Any, kind: Any, places: Any, offset: Any) -> Iterator[Any]:
    array = target.make_array(kind)(target, builder, places)
    return (builder.add(builder.load(builder.gep(array.data, [INT(k)])), offset) for k in range(GROUP))


@intrinsic
def _begin(_: Any, bias: Any, context: Any, places: Any, channel: Any) -> Any:
    """The sums' start in each cell of a group: sixteen channels' bias, plus their context."""

    def emit(target: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, row = (
            Row(target, builder, values[0], bias).load(values[3], LANES),
            Row(target, builder, values[1], context),
        )
        added = (
            builder.sext(row.load(at, LANES), first.type)
            for at in _places(target, builder, places, *values[2:])
        )
        sums = [builder.add(first, builder.shl(own, indices([WEIGHT_BITS] * LANES))) for own in added]
        return target.make_tuple(builder, _SUMS, sums)

    return _SUMS(bias, context, places, types.intp), emit


@intrinsic
def _add(_: Any, sums: Any, weights: Any, source: Any, places: Any, step: Any) -> Any:
    """Add one pair of each cell's source, times each channel's two weights for it."""

    def emit(target: Any, builder: Any, signature: Any, values: Any) -> Any:
        factors, row = (
            Row(target, builder, values[1], weights).load(None, 2 * LANES),
            Row(target, builder, values[2], source),
        )
        results = []
        for k, at in enumerate(_places(target, builder, places, *values[3:])):
            pair = builder.bitcast(row.load(builder.add(at, at), 2), ir.VectorType(INT, 1))
            spread = builder.bitcast(builder.shuffle_vector(pair, pair, indices([0] * LANES)), factors.type)
            results.append(
                builder.add(builder.extract_value(values[0], k), _pair_sums(builder, factors, spread))
            )
        return target.make_tuple(builder, _SUMS, results)

    return _SUMS(_SUMS, weights, source, places, types.intp), emit


@intrinsic
def _finish(_: Any, sums: Any, floor: Any, out: Any, places: Any, channel: Any) -> Any:
    """Store the sums in the scale of the source, kept between `floor` and the most that 16 bits hold."""

    def emit(target: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = Row(target, builder, values[2], out)
        floors = filled(builder, values[1], ir.VectorType(row.element, LANES))
        for k, at in enumerate(list(_places(target, builder, places, *values[3:]))):
            result = builder.ashr(builder.extract_value(values[0], k), indices([WEIGHT_BITS] * LANES))
            for name, limit in (("smax", -(2**15)), ("smin", 2**15 - 1)):
                result = call(builder, f"llvm.{name}.v16i32", result.type, result, indices([limit] * LANES))
            row.store(
                call(builder, "llvm.smax.v16i16", floors.type, builder.trunc(result, floors.type), floors), at
            )
        return target.get_dummy_value()

    return types.none(_SUMS, types.intp, out, places, types.intp), emit


@jit_inline
def _place(layer: Layer, tiles: Array, cell: int) -> tuple[int, int, int]:
    """The last group is filled up with the last cell."""
    index = np.uintp(min(cell, (len(tiles) << layer.cell_bits) - 1))
    tile, within = np.uintp(tiles[index >> np.uintp(layer.cell_bits)]), index & np.uintp(len(layer.cells) - 1)
    corner, offset = layer.corners[tile], layer.cells[within]
    return corner[SOURCE] + offset[SOURCE], corner[CONTEXT] + offset[CONTEXT], corner[TARGET] + offset[TARGET]


@kernel
def convolve(layer: Layer, source: Array, context: Array, target: Array, at: Array, tiles: Array) -> None:
    """target = max(weights * source + bias + context, floor), in these tiles. `at` is scratch space."""
    for first in range(0, len(tiles) << layer.cell_bits, GROUP):
        for k in range(GROUP):
            at[SOURCE, k], at[CONTEXT, k], at[TARGET, k] = _place(layer, tiles, first + k)
        for block in range(len(layer.weights)):
            sums = _begin(layer.bias, context, at[CONTEXT], block * LANES)
            for tap in range(len(layer.taps)):
                sums = _add(sums, layer.weights[block, tap], source, at[SOURCE], layer.taps[tap])
            _finish(sums, layer.floor, target, at[TARGET], block * LANES)
