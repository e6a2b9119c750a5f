import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bgseg.kernels.majority import majority


@given(st.integers(1, 20), st.integers(1, 300), st.integers(0, 20), st.floats(0.3, 1))
def test_the_majority_is_the_median(rows, columns, reach, share):
    mask = (np.random.default_rng(columns).random((rows, columns)) < share) * np.uint8(255)
    assert np.array_equal(
        majority(mask, 2 * reach + 1), ndimage.median_filter(mask, 2 * reach + 1, mode="nearest")
    )
