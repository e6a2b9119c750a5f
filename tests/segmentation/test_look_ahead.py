"""Finding the background before the first mask, and segmenting without learning."""

import pickle
import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bgseg
from bgseg.core.frames import as_frames
from bgseg.core.subsampling import subsample_exponentially
from bgseg.segmentation import sampling
from tests.helpers import (
    as_run,
    cli,
    iou,
    moving_square,
    noisy,
    read_masks,
    segment,
    texture,
    write_folder,
    write_video,
)
from tests.segmentation.test_methods import every_method, own_methods

GROUND = texture((96, 160), grain=2, mean=130, contrast=18)


def visit(places):
    """A figure at each of these columns in turn; None is an empty frame."""
    rng, frames, truth = np.random.default_rng(0), [], np.zeros((len(places), 96, 160), bool)
    for mask, x in zip(truth, places, strict=True):
        mask[25:75, x : (x or 0) + 22] = x is not None
        frames.append(noisy(np.where(mask[..., None], np.uint8((40, 50, 170)), GROUND), rng))
    return frames, truth


WAYS = {
    "walks from the first frame": list(range(10, 130, 2)),
    "stands for most of the time, and leaves": [20] * 90 + list(range(20, 130, 4)),
    "comes, and sits for most of the time": [None] * 3 + list(range(0, 70, 5)) + [70] * 100,
}


@pytest.mark.parametrize("way", WAYS)
def test_every_mask_is_right_from_the_first(way):
    frames, truth = visit(WAYS[way])
    masks = as_run(frames, fps=10)
    assert min(iou(mask, true) for mask, true in zip(masks, truth, strict=True) if true.any()) > 0.85


def test_with_no_look_ahead_no_later_frame_counts():
    frames = visit(WAYS["walks from the first frame"])[0]
    write_video("in.mkv", frames)
    cli("run", "in.mkv", "--set", "look_ahead=0")
    assert np.array_equal(read_masks("in_mask.mkv"), segment(bgseg.create(), frames))


def test_nothing_past_the_span_is_read_and_the_end_changes_no_mask():
    frames = visit(WAYS["walks from the first frame"])[0]
    rest = iter(frames)
    bgseg.create(look_ahead=1).prime(rest)
    assert len(list(rest)) == len(frames) - 26
    cli("run", write_folder("in", frames), "--start", 4, "--end", 9, "-o", "out")
    assert np.array_equal(read_masks("out"), as_run(frames[3:])[:6])


@pytest.mark.parametrize("count", [0, 1, 2, 3, 4])
def test_an_input_of_hardly_any_frames(count):
    assert not as_run([GROUND] * count).any()


def test_samples_after_a_cut_are_passed_over():
    frames, truth = visit([None] * 5 + list(range(10, 100, 6)))
    masks = as_run(frames + [texture((96, 160), 5, 2, 130, 18)] * 100)
    assert iou(masks[: len(truth)], truth) > 0.9


def test_samples_from_a_shaking_camera_are_lined_up():
    wide, rng = texture((120, 180), grain=3, contrast=40), np.random.default_rng(1)
    frames = [wide[8 + dy :, 8 + dx :][:96, :160] for dy, dx in [(0, 0), *rng.integers(-5, 6, (60, 2))]]
    model = bgseg.create()
    model.prime(frames)
    assert np.abs(model.background().astype(int) - frames[0])[8:-8, 8:-8].mean() < 2


@given(st.integers(1, 700))
def test_samples_are_few_and_evenly_spaced(count):
    frames = as_frames((np.full((1, 2), (n // 256, n % 256), np.uint8) for n in range(count)), 25)
    taken = [
        256 * int(image[0, 0, 0]) + int(image[0, 1, 0])
        for image in sampling.take(subsample_exponentially(frames), 20, lambda picture: picture.image).images
    ]
    step = taken[1] if count > 1 else 1
    assert taken == list(range(0, min(count, 500), step)) and min(count, 24) <= len(taken) <= 48


@pytest.mark.parametrize("kind", [write_video, write_folder])
@pytest.mark.parametrize("values", [{}, {"fps": 7}, {"start": 30, "end": 40}], ids=str)
def test_a_source_that_passes_over_frames_gives_the_same_samples(kind, values):
    frames = [np.full((4, 4), (n // 256, n % 256, 0, 0), np.uint8) for n in range(800)]
    source = bgseg.read(kind("in.mkv" if kind is write_video else "in", frames), **values)
    quick, plain = (
        [(f.image.tobytes(), *f[1:]) for f in read]
        for read in (source.samples(), subsample_exponentially(source.ahead()))
    )
    assert quick == plain and len(quick) > 140


def test_memory_does_not_grow_with_the_span():
    def peak(count):
        tracemalloc.start()
        bgseg.create(look_ahead=3600).prime(GROUND.copy() for _ in range(count))
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(48)
    assert peak(48 * 64)[0] < 1.2 * peak(48)[0]


def test_a_model_is_primed_once_and_a_loaded_one_not_at_all():
    frames = moving_square()[0]
    model = bgseg.create()
    segment(model, frames[:5])
    with pytest.raises(bgseg.BgsegError, match="before apply"):
        model.prime(frames)
    model.save("m")
    (loaded := bgseg.load("m")).prime(frames)
    assert np.array_equal(segment(loaded, frames[5:]), segment(model, frames[5:]))


@pytest.mark.parametrize("options", [[], ["--set", "look_ahead=0"], ["-m", "fusion-choquet"]], ids=str)
def test_an_empty_scene_reveals_what_never_moves(options):
    frames, truth = visit([60] * 30)
    cv2.imwrite("empty.png", GROUND)
    cli("run", write_video("in.mkv", frames), "--empty-scene", "empty.png", *options)
    assert min(map(iou, read_masks("in_mask.mkv"), truth, strict=True)) > 0.85


def test_an_empty_scene_that_does_not_fit_is_refused(clip):
    cv2.imwrite("empty.png", GROUND)
    assert (
        "160x96 but the frames are 64x48" in cli("run", clip, "--empty-scene", "empty.png", status=2).stderr
    )
    assert "no such image" in cli("run", clip, "--empty-scene", "other.png", status=2).stderr
    assert (
        "is an input"
        in cli(
            "run", clip, "--empty-scene", "empty.png", "--background", "empty.png", "--overwrite", status=2
        ).stderr
    )


@every_method
def test_without_learning_an_object_is_found_for_ever(method):
    (empty, *_), _ = visit([None])
    (frame,), (truth,) = visit([60])
    model = bgseg.create(method, **({"hold": 1} if method == "adaptive" else {}))
    segment(model, [noisy(empty, np.random.default_rng(seed)) for seed in range(60)])
    before = model.background()
    masks = [model.apply(frame, learn=False) for _ in range(100)]
    assert iou(masks[-1], truth) > 0.5 and np.array_equal(model.background(), before)


@own_methods
def test_without_learning_a_model_stays_exactly_as_it_is(method):
    frames, model = moving_square(30)[0], bgseg.create(method)
    with pytest.raises(bgseg.BgsegError, match="no background yet"):
        model.apply(frames[0], learn=False)
    segment(model, frames[:4])
    twin = pickle.loads(pickle.dumps(model))
    for frame in (frames[20], texture((48, 64), 4)):
        model.apply(frame, 99, learn=False)
    assert all(np.array_equal(array, twin.method.state[name]) for name, array in model.method.state.items())
    assert np.array_equal(segment(model, frames[4:]), segment(twin, frames[4:]))


def test_the_soft_mask_is_written_and_its_upper_half_is_the_mask(clip):
    cli("run", clip, "-o", "m", "--confidence", "soft.mkv", "--exclude", "0,0,9,48")
    cli("run", clip, "--confidence", "soft", "--exclude", "0,0,9,48")
    soft = read_masks("soft")
    assert np.array_equal(read_masks("soft.mkv"), soft) and len(np.unique(soft)) > 20
    assert np.array_equal(soft > 127, read_masks("m") > 0)
