import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from bgseg.kernels import components


@given(arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 50))))
def test_components_agree_with_scipy(mask):
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    found = components.find(mask * np.uint8(255))
    assert found.areas.tolist() == np.bincount(labels.ravel(), minlength=count + 1)[1:].tolist()
    assert found.boxes.tolist() == [
        [x.start, y.start, x.stop, y.stop] for y, x in ndimage.find_objects(labels)
    ]
