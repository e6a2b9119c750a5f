"""What every method promises."""

import copy
import os
import pickle
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

import bgseg
from bgseg.pipeline.config import fields_of, resolve
from bgseg.segmentation.subtractors import METHODS
from tests.helpers import as_run, cli, iou, moving_square, read_masks, segment, texture

OWN = [name for name in METHODS if name not in ("mog2", "knn")]
every_method = pytest.mark.parametrize("method", METHODS)
own_methods = pytest.mark.parametrize("method", OWN)


@every_method
@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 70), (70, 1), (2, 3), (49, 65), (1, 1500), (401, 703)], ids=str
)
def test_any_size_gives_a_binary_mask_of_that_size(method, shape):
    model = bgseg.create(method)
    masks = segment(model, [texture(shape, seed) for seed in (0, 0, 0, 1, 2, 0)])
    assert masks.shape == (6, *shape) and masks.dtype == np.uint8
    assert set(np.unique(masks)) <= {0, 255}
    assert model.background().shape == (*shape, 3)


@own_methods
@pytest.mark.parametrize(
    "scene", [texture((48, 64)), np.zeros((48, 64), np.uint8), np.full((9, 9), 255, np.uint8)]
)
def test_a_still_scene_is_empty_from_the_start(method, scene):
    assert not segment(bgseg.create(method), [scene] * 60).any()


@every_method
def test_a_moving_object_is_found_and_left_out_of_the_background(method):
    frames, truth = moving_square(70, (96, 128), side=28, first=50, speed=4)
    model = bgseg.create(method)
    assert iou(segment(model, frames)[50:], truth[50:]) > 0.4
    error = np.abs(model.background()[..., 1].astype(int) - frames[0][..., 1])
    assert error[truth[-1] > 0].mean() < 25


@own_methods
def test_grey_gives_the_masks_of_its_colour_copy(method):
    grey = [frame[..., 1] for frame in moving_square(30, first=15)[0]]
    model = bgseg.create(method)
    masks = segment(model, grey)
    assert masks.any() and model.background().shape == grey[0].shape
    assert (masks == segment(bgseg.create(method), [np.dstack([g] * 3) for g in grey])).all()


@own_methods
def test_thread_count_changes_nothing(method):
    frames = moving_square(20, (333, 701), side=200, first=14, speed=9)[0]
    one, *others = (as_run(frames, method, threads=threads) for threads in (1, 2, 7))
    assert one.any() and all((one == other).all() for other in others)


@own_methods
def test_the_command_gives_the_masks_of_the_api(method, clip):
    cli("run", clip, "-m", method)
    model = bgseg.create(method)
    model.prime(bgseg.read(clip))
    expected = [model.apply(frame.image, time=frame.time) for frame in bgseg.read(clip)]
    assert np.array_equal(read_masks("clip_mask.mkv"), expected)


@every_method
def test_frames_are_not_changed_and_masks_are_not_reused(method):
    frames = moving_square(16, first=12)[0]
    model, buffer, masks = bgseg.create(method), frames[0].copy(), []
    for frame in frames:
        buffer[:] = frame
        masks.append(model.apply(buffer))
        assert (buffer == frame).all()
    assert not any(np.shares_memory(a, b) for a, b in pairwise(masks))
    assert method == "knn" or np.array_equal(masks, segment(bgseg.create(method), frames))  # KNN is random


@own_methods
@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_on_like_its_original(method, clone):
    frames, model = moving_square(40, first=10)[0], bgseg.create(method, fps=10)
    segment(model, frames[:15])
    twin = clone(model)
    masks = segment(twin, frames[15:])
    assert masks.any() and np.array_equal(masks, segment(model, frames[15:]))


@every_method
def test_printed_defaults_load_again(method, tmp_path):
    (tmp_path / "p.yaml").write_text(cli("methods", method).stdout)
    assert resolve(config="p.yaml") == resolve(method)


def test_no_kernel_leaves_its_arrays():
    """The tests of sizes and threads once more, with every index checked."""
    wanted = "any_size or thread_count or moving_object"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", wanted]
    done = subprocess.run(
        command, env={**os.environ, "BGSEG_CHECK_BOUNDS": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:]


@every_method
def test_no_parameter_hides_a_shared_one(method):
    recipe = resolve(method)
    assert len(fields_of(method)) == sum(len(part.to_dict()) for part in recipe.parts)
