"""Footage of more than 8 bits, stacks of pages, and odd colours."""

import json
import struct
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import bgseg
from bgseg.core import limits
from bgseg.media import pictures, tiff
from bgseg.media.levels import find_levels, mapped
from tests.helpers import GROUND, cli, ffmpeg, iou, moving_square, read_masks, read_rows, write_folder


def thermal(count=40):
    """Hundredths of a kelvin: a scene within two degrees, and a body that is three warmer."""
    rng, (_, masks) = np.random.default_rng(0), moving_square(count, first=20)
    scene = 29200 + 2 * GROUND[:48, :64, 0].astype(int)
    return [
        (scene + rng.normal(0, 3, scene.shape) + 300 * (mask > 0)).astype(np.uint16) for mask in masks
    ], masks


def write_deep(path, frames, pixels="gray16le", stored="gray16le"):
    size = "{1}x{0}".format(*frames[0].shape)
    source = ["-f", "rawvideo", "-pix_fmt", pixels, "-s", size, "-i", "-"]
    ffmpeg(*source, "-c:v", "ffv1", "-pix_fmt", stored, path, feed=np.stack(frames).tobytes())
    return path


def images(path, **values):
    return np.array([frame.image for frame in bgseg.read(path, **values)])


def test_narrow_values_give_the_same_masks_as_a_folder_a_video_and_a_stack():
    frames, truth = thermal()
    tifffile.imwrite("stack.tif", np.stack(frames), photometric="minisblack")
    inputs = write_folder("f", frames), write_deep("v.mkv", frames), "stack.tif"
    for index, path in enumerate(inputs):
        assert "stretched as by --levels 29" in cli("run", path, "-o", f"m{index}").stderr
        assert np.array_equal(read_masks(f"m{index}"), read_masks("m0"))
        assert np.array_equal(images(path, start=30), images("f")[29:])
    assert iou(read_masks("m0"), truth) > 0.85
    with open("v.mkv", "rb") as pipe:
        cli("run", "-", "-o", "piped", stdin=pipe)
    assert iou(read_masks("piped"), truth) > 0.85


def test_twelve_bits_in_sixteen_keep_their_own_scale():
    colour = np.array(moving_square()[0])
    deep = colour.astype(np.uint16) << 4
    assert np.array_equal(images(write_deep("c.mkv", deep, "bgr48le", "gbrp16le")), colour)
    assert np.array_equal(images(write_deep("g.mkv", deep[..., 1]))[..., 0], colour[..., 1])


@pytest.mark.parametrize("kind", ["float32", "float64", "int16"])
def test_floats_and_signed_values(kind):
    frames, truth = thermal()
    degrees = [((frame - 29500.0) / (1 if kind == "int16" else 100)).astype(kind) for frame in frames]
    for frame in degrees[: 40 * (kind != "int16")]:
        frame[0, :2] = np.nan, np.inf
    cli("run", write_folder("f", degrees, "{}.tif"), "-o", "m")
    assert iou(read_masks("m"), truth) > 0.85


def test_levels_can_be_given_and_an_empty_scene_shares_them():
    frames, truth = thermal()
    write_folder("f", frames[20:])
    assert np.array_equal(images("f", levels=(29000, 30024))[..., 0], (np.array(frames[20:]) - 29000) // 4)
    cv2.imwrite("empty.png", frames[0])
    cli("run", "f", "--empty-scene", "empty.png", "--levels", "29000,30024", "-o", "m")
    assert iou(read_masks("m")[0], truth[20]) > 0.85
    assert "no effect" in cli("run", write_folder("plain", [GROUND]), "--levels", "0,99").stderr
    assert "the first below the second" in cli("run", "f", "--levels", "5,1", status=2).stderr


@given(st.integers(0, 60000), st.integers(1, 6), st.integers(0, 5000), st.booleans())
def test_a_scene_gets_levels_with_room_above_whatever_passes_through_it(low, gain, heat, is_shut):
    frames = [low + gain * GROUND[..., 0].astype(np.float32) for _ in range(20)]
    frames[9][:30, :30] += heat
    frames[0] *= not is_shut
    scene = mapped(frames[1], levels := find_levels(frames)[0])
    assert (
        np.ptp(scene) >= 40 and levels.low <= np.percentile(frames[1], 0.5) and np.percentile(scene, 99) < 250
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bigtiff": True},
        {"byteorder": ">"},
        {"compression": "zlib", "rowsperstrip": 7},
        {"tile": (32, 32)},
    ],
    ids=str,
)
def test_each_page_is_a_frame(options, monkeypatch):
    frames = np.array(moving_square()[0])
    tifffile.imwrite("stack.tif", frames[..., ::-1], photometric="rgb", **options)
    assert np.array_equal(images("stack.tif"), frames)
    decode_page = mock.create_autospec(tifffile.TiffPage.asarray, side_effect=tifffile.TiffPage.asarray)
    monkeypatch.setattr(tifffile.TiffPage, "asarray", decode_page)
    assert np.array_equal(images("stack.tif", start=len(frames)), frames[-1:])
    assert decode_page.call_count == 1
    monkeypatch.setattr(limits, "MAX_SIDE", 63)
    with pytest.raises(bgseg.BgsegError, match="64x48 is over the limit"):
        images("stack.tif")
    assert decode_page.call_count == 1


def test_stacks_in_a_folder_a_batch_and_a_cut_one():
    Path("d").mkdir()
    frames = moving_square()[0]
    cv2.imwritemulti("d/a1.tif", frames[:12])
    assert len(images("d")) == 12
    cv2.imwritemulti("d/a2.tif", frames[12:])
    assert np.array_equal(images("d"), frames)
    cli("batch", "d", "-o", "out")
    assert sorted(row["processed_frames"] for row in read_rows("out/summary.csv")) == ["12", "8"]
    assert "is an input" in cli("run", "d", "--background", "d/a1.tif", "--overwrite", status=2).stderr
    Path("cut.tif").write_bytes((data := Path("d/a1.tif").read_bytes())[: len(data) // 2])
    assert 4 < json.loads(cli("run", "cut.tif", "--json", status=3).stdout)["frames"] < 7


def test_a_tiff_that_ends_with_its_last_tag_still_declares_its_size():
    data = b"II*\0" + struct.pack("<IH", 8, 2) + struct.pack("<" + 2 * "HHII", 256, 4, 1, 9000, 257, 3, 1, 70)
    Path("1.tif").write_bytes(data)
    with pytest.raises(bgseg.BgsegError, match="9000x70 is over the limit"):
        pictures.decode_deep(Path("1.tif"))
    Path("1.tif").write_bytes(data[:-1])
    with pytest.raises(bgseg.BgsegError, match="not a readable image"):
        pictures.decode_deep(Path("1.tif"))


def test_a_thumbnail_is_no_page():
    with tifffile.TiffWriter("1.tif") as file:
        file.write(GROUND)
        file.write(GROUND[:9, :9], subfiletype=1)
    assert not tiff.is_stack(Path("1.tif"))


def test_ycgco_has_its_true_colours():
    blue, green, red = np.moveaxis(GROUND.astype(float), 2, 0)
    planes = [(red + 2 * green + blue) / 4, (2 * green - red - blue) / 4 + 128, (red - blue) / 2 + 128]
    source = [
        "-f",
        "rawvideo",
        "-pix_fmt",
        "yuv444p",
        "-s",
        "200x120",
        "-i",
        "-",
        "-c:v",
        "libx264",
        "-qp",
        0,
    ]
    tags = ["-bsf:v", "h264_metadata=matrix_coefficients=8:video_full_range_flag=1"]
    ffmpeg(*source, *tags, "y.h264", feed=np.rint(planes).astype(np.uint8).tobytes())
    assert abs(images("y.h264")[0] - GROUND.astype(int)).max() <= 4


@pytest.mark.parametrize("nothing", ["~", "null", "", "[]", "none"])
def test_yaml_has_many_words_for_no_region(nothing):
    keys = ("roi", "exclude", "empty_scene", "cleanup", "box", "line", "zone", "units", "levels", "objects")
    Path("p.yaml").write_text(
        "".join(f"{key}: {nothing}\n" for key in keys[: 2 if nothing == "[]" else None])
    )
    assert bgseg.create(config="p.yaml").settings.shaping.roi == ()
