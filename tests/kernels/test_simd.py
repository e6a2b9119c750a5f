"""Each operation on lanes, against numpy."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bgseg.kernels import simd
from bgseg.kernels.jit import kernel
from bgseg.kernels.simd import (
    LANES,
    broadcast,
    in_16_bits,
    load,
    load_uint,
    maximum,
    minimum,
    mul_high,
    reduce_any,
    reduce_sum,
    select,
    sqrt,
    square_high,
    store,
    store_masked,
)
from tests.helpers import ROOT

TYPES = [np.float32, np.uint8, np.int16, np.uint16]
floats = arrays(np.float32, LANES, elements=st.integers(-4000, 4000).map(lambda n: n / 8))


@kernel
def copy(source, start, target, to):
    store(load(source, start), target, to)


@kernel
def copy_within(source, target, to):
    store_masked(load(source), target, to)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_whole_range_is_loaded_and_stored_at_any_offset(dtype):
    limits = np.iinfo(np.int16 if dtype is np.float32 else dtype)
    values = np.linspace(limits.min, limits.max, LANES).astype(dtype)
    wide, back = np.zeros(LANES, np.float32), np.full(LANES + 8, 7, dtype)
    copy(np.pad(values, (3, 0)), 3, wide, 0)
    copy(wide, 0, back, 5)
    assert np.array_equal(wide, values) and np.array_equal(back, np.pad(values, (5, 3), constant_values=7))


@pytest.mark.parametrize("dtype", TYPES[1:])
def test_a_narrow_store_rounds_halves_to_even(dtype):
    values = np.arange(LANES, dtype=np.float32) / 4 - (2 if dtype is np.int16 else 0.25)
    copy(values, 0, out := np.zeros(LANES, dtype), 0)
    assert np.array_equal(out, np.rint(values))


def test_a_narrow_store_wraps_what_does_not_fit():
    copy(np.arange(250, 250 + LANES, dtype=np.float32), 0, out := np.zeros(LANES, np.uint8), 0)
    assert out.tolist() == [*range(250, 256), *range(10)]


@pytest.mark.parametrize("dtype", TYPES)
def test_store_within_stops_at_the_end(dtype):
    values = np.arange(1, LANES + 1, dtype=np.float32)
    for room in range(LANES + 2):
        memory = np.zeros(3 * LANES, dtype)
        copy_within(values, memory[: 2 + room], 2)
        assert np.array_equal(np.trim_zeros(memory[2:]), values[:room]) and not memory[:2].any()


@kernel
def calculate(first, second, out):
    a, b = load(first), load(second)
    running = broadcast(3)
    running += a
    running *= 2
    results = (a + b, a - 1, 2 * b, a / (abs(b) + 1), sqrt(abs(a)), minimum(a, b), maximum(a, 0.5), running)
    for row in range(len(results)):
        store(results[row], out[row])
    return reduce_sum(a)


@given(floats, floats)
def test_arithmetic(a, b):
    out = np.zeros((8, LANES), np.float32)
    assert calculate(a, b, out) == a.sum()
    expected = a + b, a - 1, 2 * b, a / (abs(b) + 1), abs(a) ** 0.5, np.minimum(a, b), a.clip(0.5), 2 * a + 6
    np.testing.assert_allclose(out, expected, 1e-6)


@kernel
def compare(first, second, out):
    a, b = load(first), load(second)
    flags = (a < b, a <= b, a > b, a >= 0, a == b, a != b, (a > 0) & (b > 0), (a > 0) | ~(b > 0))
    for row in range(len(flags)):
        store(select(flags[row], 1, b), out[row])
    return reduce_any(a == b)


@given(floats, floats)
def test_comparisons(a, b):
    out = np.zeros((8, LANES), np.float32)
    assert compare(a, b, out) == (a == b).any()
    flags = a < b, a <= b, a > b, a >= 0, a == b, a != b, (a > 0) & (b > 0), (a > 0) | ~(b > 0)
    assert np.array_equal(out, np.where(flags, 1, b))


@kernel
def calculate_whole(first, second, out):
    a, b = load_uint(first, 0, LANES), load_uint(second, 0, LANES)
    low = in_16_bits(load_uint(first.view(np.uint8), 0, LANES))
    results = (
        a - b,
        a * 3 >> 2,
        mul_high(a, b),
        square_high((a >> 1) - (b >> 1)),
        minimum(a, b),
        select(a > 9, b, 7),
        low,
    )
    for row in range(len(results)):
        store(results[row], out[row])
    store(broadcast(a | b), out[-1])


@given(arrays(np.uint16, LANES), arrays(np.uint16, LANES))
def test_whole_numbers(a, b):
    calculate_whole(a, b, out := np.zeros((8, LANES), np.uint16))
    x, y = a.astype(int), b.astype(int)
    products = x * y >> 16, (x // 2 - y // 2) ** 2 >> 16
    others = np.minimum(a, b), np.where(a > 9, b, 7), a.view(np.uint8)[:LANES], a | b
    assert np.array_equal(out, [a - b, a * 3 >> 2, *products, *others])


@pytest.mark.parametrize(
    "source", [np.zeros(LANES), np.zeros(2 * LANES, np.float32)[::2]], ids=["f8", "strided"]
)
def test_an_array_that_lanes_cannot_hold_is_refused(source):
    with pytest.raises(Exception, match="lanes need a contiguous array"):
        copy(source, 0, np.zeros(LANES, np.float32), 0)


@given(st.integers(1, 5), st.integers(1, 50))
def test_chunks_hold_a_plane(rows, columns):
    plane = np.arange(rows * columns).reshape(rows, columns)
    chunked = simd.to_chunks(plane)
    assert chunked.shape == (rows, simd.chunks(columns), LANES)
    assert np.array_equal(simd.from_chunks(chunked, plane.shape), plane)


OVERRUNS = """
import numpy as np, pytest
from tests.kernels.test_simd import copy, copy_within, kernel
row = np.zeros(20, np.float32)
copy(row, 4, row, 4), copy_within(row, row, 20)
index = kernel(lambda array, at: array[at])
for call, *arguments in (
    (copy, row, 5, row, 0), (copy, row, 0, row, -1), (copy_within, row, row, 21), (index, row, 20)
):
    pytest.raises(IndexError, call, *arguments)
"""


def test_bounds_can_be_checked():
    environment = {**os.environ, "BGSEG_CHECK_BOUNDS": "1", "PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "-c", OVERRUNS], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
