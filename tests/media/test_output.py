"""The pictures that bgseg encodes itself, against OpenCV's and ffmpeg's reading of them."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bgseg
from bgseg.media.pictures import palette_png
from bgseg.media.yuv import as_i420
from tests.helpers import cli, write_folder


@given(st.integers(1, 9), st.integers(1, 70))
def test_i420_follows_bt_709(rows, columns):
    image = np.random.default_rng(columns).integers(0, 256, (rows, columns, 3), np.uint8)
    even = np.pad(image, ((0, rows % 2), (0, columns % 2), (0, 0)), mode="edge")
    blue, green, red = np.moveaxis(even / 255, 2, 0)
    luma = 0.0722 * blue + 0.7152 * green + 0.2126 * red
    colours = (blue - luma) / 1.8556, (red - luma) / 1.5748
    means = (plane.reshape(len(plane) // 2, 2, -1, 2).mean((1, 3)) for plane in colours)
    expected = np.concatenate([16 + 219 * luma, *(128 + 224 * mean for mean in means)], axis=None)
    assert np.abs(as_i420(image) - expected).max() < 1


@pytest.mark.parametrize("colour", [(0, 0, 255), (40, 200, 30), (255, 255, 255), (3, 3, 3)])
def test_an_mp4_keeps_its_colours(colour):
    write_folder("in", [np.full((33, 47, 3), colour, np.uint8)] * 3)
    cli("run", "in", "-m", "mog2", "--start", 2, "--exclude", "1,1,50,50", "--overlay", "seen.mp4")
    images = np.array([frame.image for frame in bgseg.read("seen.mp4")])
    assert images.shape == (2, 34, 48, 3) and np.abs(images[:, 8:, 8:] - np.array(colour)).max() <= 4


@given(st.integers(1, 9), st.integers(1, 70))
def test_a_palette_png_holds_its_colours(rows, columns):
    rng = np.random.default_rng(columns)
    palette, indices = rng.integers(0, 256, (5, 3), np.uint8), rng.integers(0, 5, (rows, columns), np.uint8)
    picture = cv2.imdecode(np.frombuffer(palette_png(indices, palette), np.uint8), cv2.IMREAD_COLOR)
    assert np.array_equal(picture, palette[indices])
