"""Arithmetic on sixteen pixels at once, inside kernels.

`load` gives sixteen neighbouring values of an array as float32 lanes. The usual operators work on
them lane by lane, and a plain number stands for sixteen of itself. A kernel so reads like the code
for one pixel, and is vector code on any processor. numba's own vectoriser gives up on a loop with
another inside it, such as one over a pixel's models. `load_uint` gives lanes of unsigned integers
instead, of which a register holds more.

There are no branches between lanes: `select` chooses. Bounds are checked only with BGSEG_CHECK_BOUNDS=1.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from bgseg.core.arrays import Array, Lanes, Shape
from bgseg.kernels.jit import jit_inline
from bgseg.kernels.vectors import (
    INT,
    LanesType,
    Row,
    alike,
    call,
    define,
    filled,
    indices,
    is_vector,
    is_whole,
    lanes_among,
    multiply_on_x86,
)

LANES = 16
_FLOATS, _FLOAT_VECTOR = LanesType(types.float32, LANES), ir.VectorType(ir.FloatType(), LANES)


def _builtin(result: Any, emit: Callable[..., Any], *patterns: Any) -> Callable[..., Any]:
    """Declare a function that exists only in kernels."""

    def declare(function: Callable[..., Any]) -> Callable[..., Any]:
        define(function, result, emit, *patterns)
        return function

    return declare


def _emit_spread(builder: Any, value: Any) -> Any:
    if is_vector(value) and is_whole(value.type):
        return builder.uitofp(value, _FLOAT_VECTOR)
    return filled(builder, value, _FLOAT_VECTOR)


def _emit_load(builder: Any, row: Row, start: Any = None) -> Any:
    values = row.load(start, LANES)
    if isinstance(row.dtype, types.Float):
        return values
    return (builder.sitofp if row.dtype.signed else builder.uitofp)(values, _FLOAT_VECTOR)


def _converted(builder: Any, value: Any, element: Any) -> Any:
    value = filled(builder, value, _FLOAT_VECTOR)
    if value.type.element == element:
        return value
    if not is_whole(value.type):
        # Adding 1.5 * 2**23 leaves the nearest whole number in a float32's low bits.
        shifted = builder.fadd(value, _FLOAT_VECTOR([1.5 * 2**23] * LANES))
        value = builder.bitcast(shifted, ir.VectorType(INT, LANES))
    resize = builder.trunc if element.width < value.type.element.width else builder.zext
    return resize(value, ir.VectorType(element, value.type.count))


def _emit_store(builder: Any, value: Any, row: Row, start: Any = None) -> None:
    row.store(_converted(builder, value, row.element), start)


def _emit_store_within(builder: Any, value: Any, row: Row, start: Any) -> None:
    row.check(start, 0)
    room = builder.sub(row.size, start)
    with builder.if_else(builder.icmp_signed(">=", room, room.type(LANES)), likely=True) as (whole, part):
        with whole:
            _emit_store(builder, value, row, start)
        with part, cgutils.for_range(builder, room) as lane:
            element = builder.extract_element(_converted(builder, value, row.element), lane.index)
            builder.store(element, builder.gep(row.data, [builder.add(start, lane.index)]))


def _emit_pick(builder: Any, condition: Any, a: Any, b: Any) -> Any:
    if not is_vector(a) and not is_vector(b):
        a = _emit_spread(builder, a)
    return builder.select(condition, *alike(builder, a, b))


def _emit_total(builder: Any, value: Any) -> Any:
    for half in (8, 4, 2, 1):
        swapped = builder.shuffle_vector(value, value, indices([i ^ half for i in range(LANES)]))
        value = builder.fadd(value, swapped)
    return builder.extract_element(value, INT(0))


def _emit_anywhere(builder: Any, condition: Any) -> Any:
    bits = builder.bitcast(condition, ir.IntType(condition.type.count))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _emit_prefetch(builder: Any, row: Row, start: Any) -> None:
    address = builder.bitcast(builder.gep(row.data, [start]), cgutils.voidptr_t)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, INT(0), INT(2), INT(1))


def _upper_product(builder: Any, a: Any, b: Any, is_signed: bool = False) -> Any:
    name = "pmulh.w" if is_signed else "pmulhu.w"
    if product := multiply_on_x86(
        builder, {x86: f"{x86}.{name}" for x86 in ("avx2", "sse2")}, a.type.element, a, b
    ):
        return product
    wide, widen = ir.VectorType(INT, a.type.count), builder.sext if is_signed else builder.zext
    product = builder.mul(widen(a, wide), widen(b, wide))
    return builder.trunc(builder.lshr(product, indices([16] * wide.count)), a.type)


_ANY, _ARRAY, _INDEX = types.Type, types.Array, types.Integer


@_builtin(_FLOATS, _emit_load, (_ARRAY,), (_ARRAY, _INDEX))
def load(array: Any, start: int = 0) -> Lanes:
    """Sixteen values of a contiguous array of float32, or of 8- or 16-bit integers."""


@_builtin(
    lambda array, _, count: LanesType(array.dtype, count.literal_value),
    lambda _, row, start, count: row.load(start, count.constant),
    (_ARRAY, _INDEX, types.IntegerLiteral),
)
def load_uint(array: Any, start: int, count: int) -> Lanes:
    """A constant count of unsigned integers, in the array's own type. Their arithmetic wraps around."""


@_builtin(
    lambda value: LanesType(types.uint16, value.count),
    lambda builder, value: _converted(builder, value, ir.IntType(16)),
    (LanesType,),
)
def in_16_bits(value: Lanes) -> Lanes:
    """Bytes, or float32 lanes rounded, as whole lanes of 16 bits."""


@_builtin(lanes_among, _upper_product, (LanesType, LanesType))
def mul_high(value: Lanes, share: Lanes) -> Lanes:
    """value * share // 65536, for whole lanes of 16 bits."""


@_builtin(lanes_among, lambda builder, a: _upper_product(builder, a, a, is_signed=True), (LanesType,))
def square_high(difference: Lanes) -> Lanes:
    """difference ** 2 // 65536, for the difference of two whole lanes of 16 bits that are below 32768."""


@_builtin(types.none, _emit_store, (_ANY, _ARRAY), (_ANY, _ARRAY, _INDEX))
def store(value: Lanes, array: Any, start: int = 0) -> None:
    """The reverse of `load`. Values must fit the array's type; for integers they are rounded."""


@_builtin(types.none, _emit_store_within, (_ANY, _ARRAY, _INDEX))
def store_masked(value: Lanes, array: Any, start: int) -> None:
    """Like `store`, but leave out the lanes that lie past the end of the array."""


@_builtin(_FLOATS, _emit_spread, (types.Number,), (LanesType,))
def broadcast(number: Any) -> Lanes:
    """One number in every lane, to start a variable that will hold lanes; or whole lanes as float32."""


@_builtin(lambda _, a, b: lanes_among(a, b) or _FLOATS, _emit_pick, (_ANY, _ANY, _ANY))
def select(condition: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """a where the condition holds, and b elsewhere."""


@_builtin(types.float32, _emit_total, (LanesType,))
def reduce_sum(value: Lanes) -> Any:
    """The sum of the lanes."""


@_builtin(types.boolean, _emit_anywhere, (LanesType,))
def reduce_any(condition: Lanes) -> Any:
    """Whether the condition holds in any lane."""


@_builtin(_FLOATS, lambda builder, value: call(builder, "llvm.sqrt.v16f32", value.type, value), (LanesType,))
def sqrt(value: Lanes) -> Lanes:
    """The square root."""


@_builtin(types.none, _emit_prefetch, (_ARRAY, _INDEX))
def prefetch(array: Any, index: int) -> None:
    """Start to fetch an element from memory. The index may lie outside the array."""


@_builtin(types.none, lambda builder: builder.fence("seq_cst", "singlethread"), ())
def compiler_barrier() -> None:
    """Make later loads come from memory. LLVM would keep the values, in more registers than AVX2 has."""


@jit_inline
def minimum(a: Lanes, b: Lanes) -> Lanes:
    return select(a < b, a, b)


@jit_inline
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return select(a > b, a, b)


@jit_inline
def sum_of_run(array: Any, start: int, count: int, length: int, stride: int) -> Lanes:
    """For each of `count` whole lanes, the sum of `length` values that lie `stride` apart."""
    total = load_uint(array, start, count)
    for index in range(1, length):
        total += load_uint(array, start + index * stride, count)
    return total


def chunks(width: int) -> int:
    """How many sets of lanes cover a row."""
    return -(-width // LANES)


def to_chunks(plane: Array) -> Array:
    """(rows, columns) -> (rows, chunks, LANES). The padding repeats the last column."""
    return np.pad(plane, ((0, 0), (0, -plane.shape[1] % LANES)), mode="edge").reshape(len(plane), -1, LANES)


def from_chunks(chunked: Array, shape: Shape) -> Array:
    return chunked.reshape(shape[0], -1)[:, : shape[1]]
