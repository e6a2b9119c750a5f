import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

import bgseg
from bgseg.segmentation.cleanup import clean, parse_steps
from tests.helpers import iou, moving_square, segment

FRAMES, TRUTH = moving_square()
SHARES = ["8%,21%,47%,25%", "8%,20 53%,20 53%,81% 8%,81 %"]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (None, "NoneType"),
        (np.zeros((4, 4), np.float32), "float32"),
        (np.zeros((4, 4, 2), np.uint8), "shape"),
        (np.zeros((0, 4), np.uint8), "shape"),
        (np.zeros(4, np.uint8), "shape"),
        (np.zeros((4, 4), np.uint8), "4x4 but the model is for 64x48"),
    ],
)
def test_a_wrong_frame_is_refused_and_harms_nothing(frame, message):
    model = bgseg.create()
    model.apply(FRAMES[0])
    with pytest.raises(ValueError, match=message):
        model.apply(frame)
    assert np.array_equal(segment(model, FRAMES[1:]), segment(bgseg.create(), FRAMES)[1:])


def test_strided_and_read_only_frames_are_frames():
    views = [np.asfortranarray(frame[::-1])[::-1] for frame in FRAMES]
    for view in views:
        view.flags.writeable = False
    assert np.array_equal(segment(bgseg.create(), views), segment(bgseg.create(), FRAMES))


def test_limits_are_named():
    with pytest.raises(bgseg.BgsegError, match="8K"):
        bgseg.create().apply(np.zeros((1, 9000), np.uint8))
    with pytest.raises(bgseg.BgsegError, match="call apply first"):
        bgseg.create().background()


def test_a_model_too_large_for_the_machine_is_refused(monkeypatch):
    monkeypatch.setattr("os.sysconf", lambda name: 100)
    with pytest.raises(bgseg.BgsegError, match="memory"):
        bgseg.create().apply(FRAMES[0])


def test_scale_keeps_input_pixels():
    frames, truth = moving_square(30, (97, 131), side=40, first=20, speed=5)
    model = bgseg.create(scale=0.5)
    assert iou(segment(model, frames), truth) > 0.5
    assert model.background().shape == frames[0].shape


def test_regions_limit_the_mask_and_exclusion_wins():
    stencil = np.zeros((48, 64), np.uint8)
    stencil[:, 20:25] = 1
    cv2.imwrite("stencil.png", stencil)
    allowed = np.zeros((48, 64), np.uint8)
    allowed[10:40, 5:35] = 255
    allowed[:, 20:25] = 0
    expected = segment(bgseg.create(), FRAMES) & allowed
    assert expected.any()
    for roi in (
        "5,10,30,30",
        (5, 10, 30, 30),
        "5,10 34,10 34,39 5,39",
        ["5, 10, 30, 10", "5,20,30,20"],
        SHARES,
    ):
        for exclude in ("stencil.png", stencil):
            assert np.array_equal(segment(bgseg.create(roi=roi, exclude=exclude), FRAMES), expected)


@pytest.mark.parametrize(
    "regions",
    [
        {"roi": "100,100,5,5"},
        {"roi": "1,1,0,5"},
        {"roi": "0,0 5,5 9,9"},
        {"exclude": "0,0,64,48"},
        {"roi": "1,2,3"},
    ],
    ids=str,
)
def test_an_empty_or_malformed_region_is_refused(regions):
    with pytest.raises(bgseg.ParameterError, match="region"):
        bgseg.create(**regions).apply(FRAMES[0])


@given(
    arrays(bool, st.tuples(st.integers(1, 24), st.integers(1, 24)), fill=st.nothing()),
    st.sampled_from([3, 5, 9]),
)
def test_cleanup_agrees_with_scipy(mask, size):
    def erode(m):
        return ndimage.minimum_filter(m, size, mode="nearest")

    def dilate(m):
        return ndimage.maximum_filter(m, size, mode="nearest")

    labels = ndimage.label(mask, np.ones((3, 3)))[0]
    expected = {
        f"median:{size}": ndimage.median_filter(mask.view(np.uint8), size, mode="nearest"),
        f"erode:{size}": erode(mask),
        f"dilate:{size}": dilate(mask),
        f"open:{size}": dilate(erode(mask)),
        f"close:{size},erode:{size}": erode(erode(dilate(mask))),
        "fill": ndimage.binary_fill_holes(mask),
        f"min-area:{size}": mask & (np.bincount(labels.ravel())[labels] >= size),
    }
    for steps, result in expected.items():
        assert np.array_equal(clean(mask * np.uint8(255), parse_steps(steps)), result * np.uint8(255)), steps


def count_foreground(_=None):
    frames = moving_square(6, (300, 400), side=80)[0]
    return int(segment(bgseg.create("afabs-choquet", threads=2), frames).sum())


@pytest.mark.filterwarnings("ignore:.*fork")
def test_models_run_side_by_side_and_after_a_fork():
    expected = count_foreground()
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(count_foreground, range(3))) == {expected}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_foreground).get(60) == expected
