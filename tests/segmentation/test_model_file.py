"""Saved models."""

import json
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

import bgseg
from tests.helpers import (
    PARK,
    cli,
    iou,
    moving_square,
    read_masks,
    segment,
    write_video,
)
from tests.segmentation.test_methods import own_methods

FRAMES = moving_square(40, first=15)[0]


@own_methods
def test_two_halves_give_the_masks_of_the_whole(method):
    first = bgseg.create(method, fps=10, cleanup="median:3")
    masks = list(segment(first, FRAMES[:21]))
    first.save("model")
    masks += list(segment(bgseg.load("model", fps=10), FRAMES[21:]))
    assert np.array_equal(masks, segment(bgseg.create(method, fps=10, cleanup="median:3"), FRAMES))


def test_a_model_carries_over_to_the_next_file():
    for name, frames in (("whole", FRAMES), ("a", FRAMES[:23]), ("b", FRAMES[23:])):
        write_video(f"{name}.mkv", frames, fps="30000/1001")
    cli("run", "whole.mkv", "--set", "hold=1", "--set", "look_ahead=0.5")
    cli("run", "a.mkv", "--set", "hold=1", "--set", "look_ahead=0.5", "--save-model", "m.npz")
    cli("run", "b.mkv", "--load-model", "m.npz")
    assert np.array_equal(
        [*read_masks("a_mask.mkv"), *read_masks("b_mask.mkv")], read_masks("whole_mask.mkv")
    )
    assert np.load("m.npz", allow_pickle=False)["modes"].ndim == 4


def test_a_model_that_does_not_fit_is_refused(clip):
    cli("run", clip, "--save-model", "m", "-o", "first")
    data = Path("m").read_bytes()
    Path("cut").write_bytes(data[:-500])
    Path("flipped").write_bytes(data[:5000] + bytes([data[5000] ^ 1]) + data[5001:])
    with zipfile.ZipFile("future", "w") as archive:
        archive.writestr("bgseg.json", '{"format": 99}')
    for arguments, cause in (
        ([clip, "--load-model", "cut"], "damaged"),
        ([clip, "--load-model", "flipped"], "damaged"),
        ([clip, "--load-model", "future"], "newer"),
        ([clip, "--load-model", "m", "-m", "fch"], "method adaptive, not fch"),
        ([PARK, "--load-model", "m"], "320x240 but the model is for 64x48"),
    ):
        assert cause in cli("run", *arguments, status=1).stderr
    assert "cannot be saved" in cli("run", clip, "-m", "mog2", "--save-model", "x", status=2).stderr


def test_any_flipped_bit_is_noticed_or_harmless():
    model = bgseg.create("fusion-choquet")
    frames = [frame[:2, :3] for frame in FRAMES]
    segment(model, frames)
    model.save("good")
    data = Path("good").read_bytes()
    for bit in range(8 * len(data)):
        Path("bad").write_bytes((int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)))
        try:
            loaded = bgseg.load("bad")
        except bgseg.BgsegError as error:
            assert "damaged" in str(error)
        else:
            assert np.array_equal(loaded.background(), model.background())


def test_a_model_keeps_a_region_that_was_an_image():
    area = np.zeros((48, 64), bool)
    area[:, :30] = True
    model = bgseg.create(roi=area)
    segment(model, FRAMES[:20])
    model.save("model")
    masks = segment(bgseg.load("model"), FRAMES[20:])
    assert masks.any() and np.array_equal(masks, segment(model, FRAMES[20:]))


def test_a_model_of_format_1_goes_on_with_its_background():
    """The file is bgseg 0.1's `adaptive` after six seconds of this scene, and the picture its background."""
    stored, model = (
        Path(__file__).with_name("data"),
        bgseg.load(Path(__file__).with_name("data") / "format1.npz", fps=10),
    )
    assert model.settings.params.absorption_time == 30
    assert np.array_equal(model.background(), cv2.imread(str(stored / "format1.png")))
    empty, frames = (np.array(moving_square(n, first=at)[0])[:, :24, :40] for n, at in ((60, 99), (10, 0)))
    segment(fresh := bgseg.create(fps=10), empty)
    assert iou(segment(model, frames), segment(fresh, frames)) > 0.85
    model.save("again")
    assert np.array_equal(bgseg.load("again").background(), model.background())


@pytest.mark.parametrize("method", ["afabs-choquet", "lbp-som", "fch", "fusion-sugeno"])
def test_the_other_methods_state_is_that_of_format_1(method):
    model = bgseg.create(method)
    segment(model, FRAMES[:20])
    model.save("new")
    with zipfile.ZipFile("new") as new, zipfile.ZipFile("old", "w") as old:
        header = json.loads(new.read("bgseg.json")) | {"format": 1}
        del header["settings"]["empty_scene"]
        for name in new.namelist():
            old.writestr(name, json.dumps(header) if name == "bgseg.json" else new.read(name))
    assert np.array_equal(segment(bgseg.load("old"), FRAMES[20:]), segment(model, FRAMES[20:]))
