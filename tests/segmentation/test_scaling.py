import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bgseg.segmentation.scaling import Scaling
from tests.helpers import texture

sides = st.integers(1, 40)


@given(sides, sides, st.integers(20, 400))
def test_reducing_takes_the_mean_of_blocks(rows, columns, most_pixels):
    image, scaling = texture((rows, columns), contrast=80), Scaling((rows, columns), 1, most_pixels)
    side = int(np.ceil(np.sqrt(rows * columns / most_pixels)))
    padded = np.pad(image, ((0, -rows % side), (0, -columns % side), (0, 0)), "edge")
    expected = padded.reshape(scaling.shape[0], side, scaling.shape[1], side, 3).mean((1, 3))
    assert np.abs(scaling.reduce(image, 1) - expected).max() <= 0.501
    assert scaling.enlarge(np.full(scaling.shape, 255, np.uint8)).sum() == 255 * rows * columns
    assert scaling.enlarge_picture(scaling.reduce(image, 1)).shape == image.shape


@given(sides, sides, st.integers(1, 18), st.booleans())
def test_a_scale_gives_what_opencv_does(rows, columns, side, is_whole):
    full = rows * side + 1 - is_whole, columns * side
    image, scaling = texture(full, contrast=80), Scaling(full, 1 / side)
    small = scaling.reduce(image, 1)
    assert np.array_equal(small, cv2.resize(image, scaling.shape[::-1], interpolation=cv2.INTER_AREA))
    mask = (small[..., 0] > 170) * np.uint8(255)
    assert np.array_equal(scaling.enlarge(mask) > 0, cv2.resize(mask, full[::-1]) > 127)


@given(sides, sides, st.integers(2, 16))
def test_approximate_scaling_averages_two_rows_of_each_block(rows, columns, side):
    full = rows * side, columns * side
    image = texture(full, contrast=80)
    blocks = image.reshape(rows, side, columns, side, 3)
    expected = blocks[:, [side // 4, 3 * side // 4]].mean((1, 3))
    assert np.abs(Scaling(full, 1 / side, is_approximate=True).reduce(image, 1) - expected).max() <= 0.501
