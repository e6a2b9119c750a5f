"""Intensity, and the homogeneity, energy and mean of the co-occurrence matrix around each pixel.

No pixel gets a matrix of its own. Each unordered pair of grey levels has a row of counts, one per
column, that slides down the frame; adding neighbouring columns gives the count in each window.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Image, Lanes, Real, aligned_zeros, read_only
from bgseg.core.errors import ParameterError
from bgseg.core.params import Choice, ConfigSection, Number, Window, param
from bgseg.kernels.jit import jit_inline, jit_internal, kernel
from bgseg.kernels.simd import (
    LANES,
    broadcast,
    chunks,
    in_16_bits,
    load,
    load_uint,
    maximum,
    minimum,
    reduce_any,
    select,
    store,
    sum_of_run,
)
from bgseg.segmentation.features.channels import CHANNELS, read_padded_channel
from bgseg.segmentation.fuzzy import Four, store_four

STEP = 64  # columns that are counted at once


@dataclass(frozen=True)
class TextureParams(ConfigSection):
    region_size: tuple[int, int] = param(
        "region_size", (9, 9), Window(31), "window in which texture is measured"
    )
    l: int = param("l", 4, Number(2, 32, whole=True), "grey levels of the co-occurrence matrix")  # noqa: E741
    d: int = param("d", 2, Number(1, 30, whole=True), "distance between the two pixels of a pair")
    theta: int = param("theta", 135, Choice((0, 45, 90, 135)), "angle of a pair, in degrees")
    channel: str = param("channel", "green", Choice(CHANNELS), "the channel that is read")

    @property
    def pair_extent(self) -> tuple[int, int]:
        """How many rows and columns apart the ends of a pair are."""
        return (0 if self.theta == 0 else self.d), (0 if self.theta == 90 else self.d)

    def check(self) -> None:
        if any(extent >= side for extent, side in zip(self.pair_extent, self.region_size, strict=True)):
            rows, columns = self.region_size
            raise ParameterError(
                f"region_size {rows}x{columns} holds no pair at d {self.d} and theta {self.theta}; "
                "enlarge region_size or reduce d"
            )


class Geometry(NamedTuple):
    """Of the window, and of the pairs in it."""

    channel: int
    levels: int
    reach: int  # rows above the window's centre
    margin: int  # columns to its left
    rise: int  # rows between a pair's ends
    top_column: int  # where the upper and lower ends stand in their bounding box
    bottom_column: int
    box_rows: int  # how many rows and columns of pairs fit in the window
    box_columns: int

    @classmethod
    def of(cls, params: TextureParams) -> Geometry:
        (rows, columns), (rise, run) = params.region_size, params.pair_extent
        ends = (run, 0) if params.theta == 45 else (0, run)
        channel = CHANNELS.index(params.channel)
        return cls(channel, params.l, rows // 2, columns // 2, rise, *ends, rows - rise, columns - run)


class Counter(NamedTuple):
    """The working memory of one thread's sliding window."""

    geometry: Geometry
    weights: Array
    grey: Array  # the window's rows of the channel, as a ring
    codes: Array  # the window's rows of pair codes, as a ring, and a spare row
    columns: Array  # (code, x): pairs in one column of the window
    present: Array  # (x // STEP, code): whether those columns hold any
    occurring: Array  # the codes in STEP neighbouring windows
    windows: Array  # (code's place in `occurring`, x): pairs in each of those windows


def _pair_weights(geometry: Geometry) -> Array:
    """(code, 3): what one pair adds to homogeneity and mean, and its share of energy."""
    pairs = geometry.box_rows * geometry.box_columns
    high, low = np.tril_indices(geometry.levels)  # in the order of their codes
    # The matrix is symmetric, so a pair of unequal levels puts half of itself in each of two cells.
    weights = 1 / (1 + (high - low) ** 2), (high + low) / 2, np.where(high == low, 1, 0.5) / pairs
    return (np.stack(weights, axis=1) / pairs).astype(np.float32)


def make_counter(params: TextureParams, width: int) -> Counter:
    (rows, columns), geometry = params.region_size, Geometry.of(params)
    weights = _pair_weights(geometry)
    count_type = np.uint8 if max(geometry.box_rows * geometry.box_columns, len(weights)) < 256 else np.uint16
    pitch = -(-(width + columns) // STEP) * STEP
    return Counter(
        geometry,
        weights,
        grey=aligned_zeros((rows, pitch + STEP), np.uint8),
        codes=aligned_zeros((geometry.box_rows + 1, pitch), count_type),
        columns=aligned_zeros((len(weights), pitch + STEP), count_type),
        present=np.zeros((pitch // STEP + 1, len(weights)), np.uint8),
        occurring=np.zeros(len(weights), np.uintp),
        windows=aligned_zeros((len(weights), STEP), count_type),
    )


@jit_inline
def _pair_code(a: Lanes, b: Lanes, levels: int) -> Lanes:
    """The number of the unordered pair of these two bytes' grey levels."""
    high, low = in_16_bits(maximum(a, b)) * levels >> 8, in_16_bits(minimum(a, b)) * levels >> 8
    return (high * (high + 1) >> 1) + low


@jit_inline
def _features(intensity: Lanes, counts: Array, start: int, codes: Array, weights: Array, floor: Real) -> Four:
    """floor + (intensity, homogeneity, energy, mean). `counts` has a row for each of these codes."""
    homogeneity = energy = mean = broadcast(floor)
    for index in range(len(codes)):
        count, weight = load(counts[index], start), weights[codes[index]]
        homogeneity += weight[0] * count
        mean += weight[1] * count
        energy += weight[2] * count * count
    return intensity + floor, homogeneity, energy, mean


@jit_inline
def _slide_down(counter: Counter, image: Array, y: int) -> None:
    """Move the window so that row y is its last."""
    geometry, grey, codes, columns = counter.geometry, counter.grey, counter.codes, counter.columns
    bottom, top = grey[y % len(grey)], grey[(y - geometry.rise) % len(grey)]
    read_padded_channel(image, y, geometry.channel, geometry.margin, bottom)
    newest, oldest = codes[y % len(codes)], codes[(y + 1) % len(codes)]
    for x in range(0, len(newest), STEP):
        upper = load_uint(top, x + geometry.top_column, STEP)
        lower = load_uint(bottom, x + geometry.bottom_column, STEP)
        store(_pair_code(upper, lower, geometry.levels), newest, x)
        entering, leaving = load_uint(newest, x, STEP), load_uint(oldest, x, STEP)
        if reduce_any(entering != leaving):
            present = counter.present[x // STEP]
            for code in range(len(columns)):
                count = load_uint(columns[code], x, STEP)
                count = select(entering == code, count + 1, count)
                count = select(leaving == code, count - 1, count)
                store(count, columns[code], x)
                present[code] = reduce_any(count != 0)


@jit_inline
def _sum_across(counter: Counter, x: int) -> int:
    """Count the pairs in STEP windows. Returns how many codes occur in them, which is few of all."""
    found, here, after = 0, counter.present[x // STEP], counter.present[x // STEP + 1]
    for code in range(len(here)):
        counter.occurring[np.uintp(found)] = code
        found += here[code] | after[code]
    for index in range(found):
        column = counter.columns[counter.occurring[index]]
        store(sum_of_run(column, x, STEP, counter.geometry.box_columns, 1), counter.windows[index])
    return found


@jit_internal
def move_to(counter: Counter, image: Array, y: int, resume: bool) -> None:
    """Centre the windows on row y; with `resume`, from y - 1."""
    reach = counter.geometry.reach
    if not resume:
        counter.codes[:] = len(counter.weights)  # no pair has this code
        counter.columns[:] = 0
    for row in range(y + reach if resume else y - reach, y + reach + 1):
        _slide_down(counter, image, row)


@jit_inline
def describe_step(counter: Counter, y: int, x: int, floor: Real, out: Array) -> None:
    """Write the `_features` of STEP pixels from (y, x) on to the row `out`, shaped (chunks, 4, LANES)."""
    codes, grey = counter.occurring[: _sum_across(counter, x)], counter.grey[y % len(counter.grey)]
    for at in range(x, min(x + STEP, len(out) * LANES), LANES):
        intensity = load(grey, counter.geometry.margin + at)
        pixel = _features(intensity, counter.windows, at - x, codes, counter.weights, floor)
        store_four(pixel, out[np.uintp(at // LANES)])


@jit_internal
def describe_row(counter: Counter, image: Array, y: int, resume: bool, floor: Real, out: Array) -> None:
    move_to(counter, image, y, resume)
    for x in range(0, len(out) * LANES, STEP):
        describe_step(counter, y, x, floor, out)


@kernel
def _describe(counter: Counter, image: Array, floor: Real, out: Array) -> None:
    for y in range(len(image)):
        describe_row(counter, image, y, y > 0, floor, out[y])


def describe(image: Image, params: TextureParams, floor: float = 0.0) -> Array:
    """floor + the features of a whole frame, with shape (4, rows, columns)."""
    rows, width = image.shape[:2]
    out = np.empty((rows, chunks(width), 4, LANES), np.float32)
    _describe(make_counter(params, width), read_only(image), np.float32(floor), out)
    return np.moveaxis(out, 2, 0).reshape(4, rows, -1)[:, :, :width]
