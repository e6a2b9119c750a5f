import cv2
import numpy as np
import pytest

import bgseg
from bgseg.segmentation.features import fuzzy_colours
from bgseg.segmentation.subtractors.fch import dynamic_threshold
from bgseg.segmentation.subtractors.fusion import THRESHOLDS
from tests.helpers import iou, moving_square, noisy, segment, texture
from tests.segmentation.naive import others as naive

FRAMES = moving_square(40, (37, 53), side=18, first=14)[0]


@pytest.mark.parametrize("sugeno", [False, True])
@pytest.mark.parametrize("features", THRESHOLDS)
def test_fusion_agrees_with_the_definition(features, sugeno):
    threshold = THRESHOLDS[features][sugeno] + 0.0123
    model = bgseg.create(
        "fusion-sugeno" if sugeno else "fusion-choquet", features=features, threshold=threshold
    )
    assert iou(segment(model, FRAMES), naive.fusion_masks(FRAMES, features, sugeno, threshold)) >= 0.99


@pytest.mark.parametrize("features", ["rgb", "ohta", "ycbcr"])
def test_fusion_gives_back_its_background(features):
    model = bgseg.create("fusion-choquet", features=features)
    model.apply(FRAMES[0])
    assert np.array_equal(model.background(), FRAMES[0])


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"colour": 0, "shadows": False},
        {"points": 12, "radius": 3.5, "k": 0, "training": 3},
        {"radius": 8, "k": 7},
    ],
    ids=str,
)
def test_lbp_som_agrees_with_the_definition(changes):
    model = bgseg.create("lbp-som", light=False, **changes)
    assert iou(segment(model, FRAMES), naive.lbp_som_masks(FRAMES, **changes)) >= 0.98


@pytest.mark.parametrize(("switch", "where"), [("shadows", np.s_[20:50, 20:60]), ("light", np.s_[:])])
def test_lbp_som_sees_no_object_in_less_light(switch, where):
    scene = texture((96, 128), grain=3, mean=170, contrast=20)
    dimmed = scene.copy()
    dimmed[where] = scene[where] * 0.55
    frames = [scene] * 15 + [dimmed]
    others = {"shadows": False, "light": False}
    on, off = (
        segment(bgseg.create("lbp-som", **others | {switch: value}), frames)[-1] for value in (True, False)
    )
    assert off[where].mean() > 200 and on[where].mean() < off[where].mean() / 2


@pytest.mark.parametrize("window", [1, 5, 31])
def test_fch_agrees_with_the_definition(window):
    table = fuzzy_colours.memberships(16, 1.9).astype(float) / fuzzy_colours.WHOLE
    model = bgseg.create("fch", window=window, threshold=0.85, cleanup="none")
    assert iou(segment(model, FRAMES), naive.fch_masks(FRAMES, table, window, 0.85)) >= 0.99


def test_memberships_are_a_fixed_point_of_fuzzy_c_means():
    shares = fuzzy_colours.memberships(16, 1.9).astype(float) / fuzzy_colours.WHOLE
    lab = cv2.cvtColor(np.float32(fuzzy_colours.fine_colours()[None] / 255), cv2.COLOR_BGR2Lab)[0]
    centres = (shares**1.9).T @ lab / (shares**1.9).sum(0)[:, None]
    closeness = np.linalg.norm(lab[:, None] - centres, axis=2) ** (-2 / 0.9)
    assert np.abs(closeness / closeness.sum(1, keepdims=True) - shares).mean() < 0.002


@pytest.mark.parametrize("objects", [0.01, 0.3, 0.8])
def test_the_dynamic_threshold_parts_two_peaks(objects):
    levels = np.arange(256)
    histogram = (1 - objects) * np.exp(-(((levels - 245) / 4) ** 2)) + objects / 3 * np.exp(
        -(((levels - 120) / 12) ** 2)
    )
    assert 150 < dynamic_threshold(histogram) < 235


@pytest.mark.parametrize("sigma", [1, 4, 10])
def test_fch_leaves_a_noisy_empty_scene_empty(sigma):
    rng, scene = np.random.default_rng(0), texture((96, 128), grain=4)
    assert not segment(bgseg.create("fch"), [noisy(scene, rng, sigma) for _ in range(30)]).any()
