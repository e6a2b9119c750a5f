import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import graycomatrix, graycoprops

import bgseg
from bgseg.kernels.jit import kernel
from bgseg.kernels.simd import store
from bgseg.segmentation import fuzzy
from bgseg.segmentation.features.cooccurrence import TextureParams, describe
from tests.helpers import PARK, iou, moving_square, segment, texture
from tests.segmentation.naive import afabs as naive


def test_features_agree_with_scikit_image():
    image = texture((20, 23), contrast=70)
    features = describe(image, TextureParams())
    levels = np.pad(image[..., 1] // 64, 4, mode="reflect")
    for y, x in np.ndindex(20, 23):
        matrix = graycomatrix(
            levels[y : y + 9, x : x + 9], [8**0.5], [np.pi / 4], 4, symmetric=True, normed=True
        )
        expected = [graycoprops(matrix, name)[0, 0] for name in ("homogeneity", "ASM", "mean")]
        assert features[:, y, x] == pytest.approx([image[y, x, 1], *expected], abs=1e-5)


odd = st.integers(1, 15).map(lambda n: 2 * n + 1)


@given(
    st.integers(1, 20), st.integers(1, 40), odd, odd, st.integers(2, 32), st.integers(1, 2), st.integers(0, 3)
)
def test_features_agree_with_the_definition(rows, columns, high, wide, levels, d, angle):
    image = texture((rows, columns), rows, contrast=70)
    values = {"region_size": (high, wide), "l": levels, "d": d, "theta": 45 * angle}
    expected = naive.texture_features(image[..., 1], **values)
    np.testing.assert_allclose(
        np.moveaxis(describe(image, TextureParams(**values)), 0, 2), expected, atol=2e-4
    )


def test_luma_is_opencvs_grey():
    image = texture((30, 50), contrast=90)
    assert (
        describe(image, TextureParams(channel="luma"))[0] == cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    ).all()


def test_lambda_of_the_paper():
    assert fuzzy.solve_lambda((0.45, 0.25, 0.15, 0.25)) == pytest.approx(-0.24213, abs=1e-5)


@kernel
def integrate(h, ones, integral, out):
    store(fuzzy.agreement(fuzzy.load_four(h), fuzzy.load_four(ones), integral), out)


@given(st.lists(st.floats(0.05, 0.9), min_size=3, max_size=4), st.booleans(), st.integers(0, 99))
def test_integrals_agree_with_sorting(mu, sugeno, seed):
    h, out = np.random.default_rng(seed).random((4, 16), np.float32), np.empty(16, np.float32)
    integrate(h, np.ones_like(h), fuzzy.integral(mu, sugeno), out)
    np.testing.assert_allclose(out, naive.integral(h[: len(mu)].T.astype(float), mu, sugeno), atol=1e-5)


@pytest.mark.parametrize("sugeno", [False, True])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"r": 1},
        {"r": 16, "TB": 0.55},
        {"r": 6, "l": 8, "theta": 45, "alpha_w": 0.05},
        {"region_size": (17, 21), "d": 3, "theta": 0, "TP": 0.85},
        {"l": 2, "region_size": (3, 5), "d": 1, "theta": 90, "mu": (0.25,) * 4, "TP": 0.8},
        {"init": "identical", "alpha_b": 0.3},
        {"decision": "best"},
    ],
    ids=str,
)
def test_masks_agree_with_the_definition(sugeno, changes):
    frames = moving_square(40, (37, 53))[0]
    model = bgseg.create("afabs-sugeno" if sugeno else "afabs-choquet", **changes)
    assert iou(segment(model, frames), naive.masks(frames, sugeno, **changes)) >= 0.99


def test_masks_agree_with_the_definition_on_the_example():
    frames = [frame.image[40:171:2, ::3] for frame in bgseg.read(PARK / "input.mp4")]
    assert iou(segment(bgseg.create("afabs-choquet"), frames), naive.masks(frames)) >= 0.99


def test_long_black_video_leaves_no_denormal_numbers():
    model = bgseg.create("afabs-choquet", alpha_w=0.5, alpha_b=0.5)
    segment(model, moving_square(5)[0] + [np.zeros((48, 64), np.uint8)] * 400)
    assert model.method.state["models"].view(np.float32).min() >= np.finfo(np.float32).tiny
