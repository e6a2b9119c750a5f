"""Timestamps, orientation, aspect ratio, colour spaces and damage, as real video files have them."""

import json
import os
import pickle
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path
from unittest import mock

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bgseg
from bgseg.core.frames import downsample
from bgseg.media import colour, conversion
from tests.helpers import COMMAND, GROUND, cli, ffmpeg, read_rows, texture, walks, write_video, write_walks

H264 = ("-c:v", "libx264", "-preset", "veryfast", "-crf", 14, "-pix_fmt", "yuv420p")
FRAMES = [texture((48, 64), seed) for seed in range(30)]


def read_times(path, **options):
    return [frame.time for frame in bgseg.read(path, **options)]


def read_first_image(path):
    return next(iter(bgseg.read(path))).image


def read_damage(path, **options):
    source = bgseg.read(path, **options)
    assert list(source)
    return source.damage


def write_with_timestamps(path, expression):
    """Write FRAMES with the times in seconds that `expression` gives for frame index N."""
    timing = ("-vf", f"settb=1/1000,setpts=round(({expression})/TB)", "-fps_mode", "passthrough")
    return write_video(path, FRAMES, *H264, "-bf", 0, *timing, "-enc_time_base", "1/1000")


@pytest.mark.parametrize("suffix", ["ts", "mkv", "mp4", "flv"])
def test_a_gap_in_the_timestamps_is_kept(suffix):
    path = write_with_timestamps(f"gap.{suffix}", r"N/25+600*gte(N\,10)")
    assert read_times(path) == pytest.approx([index / 25 + 600 * (index >= 10) for index in range(30)])


def test_one_wrong_timestamp_shifts_no_later_frame():
    data = bytearray(write_with_timestamps("a.ts", "N/25").read_bytes())
    position = -1
    for _ in range(11):
        position = data.index(b"\0\0\1\xe0", position + 1)
    data[position + 10] ^= 0x04  # bit 24 of the PTS, which is 186 s
    Path("a.ts").write_bytes(data)
    assert read_times("a.ts") == pytest.approx(np.arange(30) / 25, abs=0.001)


@pytest.mark.parametrize("suffix", ["avi", "mkv", "mp4"])
@pytest.mark.parametrize("fps", ["1000", "30000/1001", "1/60"])
def test_masks_keep_the_frame_rate(fps, suffix):
    write_video("in.mp4", FRAMES, *H264, fps=fps)
    cli("run", "in.mp4", "-m", "mog2", "-o", f"mask.{suffix}")
    expected = np.arange(30) / float(Fraction(fps))
    assert read_times("in.mp4") == pytest.approx(expected)
    assert read_times(f"mask.{suffix}") == pytest.approx(expected, abs=0.0006)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize(
    "encoder",
    [(*H264, "-x264-params", "open-gop=1"), ("-c:v", "libx265", "-x265-params", "log-level=0")],
    ids=["h264", "hevc"],
)
def test_a_late_start_in_an_open_gop_is_exact_and_no_damage(encoder, suffix):
    images = [frame.image for frame in walks(3, 9, 14, seconds=18)]
    path = write_video(f"a.{suffix}", images, *encoder, "-pix_fmt", "yuv420p", "-g", 24, fps=10)
    whole = list(bgseg.read(path))
    for start in (120, 121, 122, 143, 180):
        source = bgseg.read(path, start=start)
        frames = list(source)
        assert [frame.number for frame in frames] == list(range(start, 181))
        assert [frame.time for frame in frames] == pytest.approx([frame.time for frame in whole[start - 1 :]])
        assert np.array_equal(frames[0].image, whole[start - 1].image)
        assert source.damage == []


@pytest.mark.parametrize("flip", [[], ["-display_hflip"], ["-display_vflip"]], ids=str)
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_frames_are_oriented_as_ffmpeg_shows_them(degrees, flip):
    write_video("plain.mov", [texture((96, 128), grain=4)], *H264)
    ffmpeg("-display_rotation", degrees, *flip, "-i", "plain.mov", "-c", "copy", "a.mov")
    ffmpeg("-i", "a.mov", "expected.png")
    expected = cv2.imread("expected.png")
    (frame,) = bgseg.read("a.mov")
    shape = (frame.shape[0] // 4, frame.shape[1] // 4)
    assert cv2.absdiff(frame.picture.downsample(shape), downsample(expected, shape)).mean() < 2
    assert np.array_equal(frame.image, expected)


def test_an_sei_orientation_holds_for_every_frame():
    orientation = "h264_metadata=display_orientation=insert:rotate=90"
    write_video("plain.h264", FRAMES, *H264)
    ffmpeg("-i", "plain.h264", "-c", "copy", "-bsf:v", orientation, "a.h264")
    expected = [np.rot90(frame.image) for frame in bgseg.read("plain.h264")]
    assert np.array_equal([frame.image for frame in bgseg.read("a.h264")], expected)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_outputs_keep_the_sample_aspect_ratio(suffix):
    write_video("in.mp4", FRAMES, *H264, "-vf", "setsar=16/11")
    cli("run", "in.mp4", "-m", "mog2", "-o", f"mask.{suffix}", "--overlay", f"overlay.{suffix}")
    for name in ("mask", "overlay"):
        with av.open(f"{name}.{suffix}") as container:
            assert container.streams.video[0].sample_aspect_ratio == Fraction(16, 11)


def test_distances_in_real_units_allow_for_the_sample_aspect_ratio():
    ffmpeg("-i", write_walks("square.mkv", 1, seconds=4), "-vf", "setsar=2", "-c:v", "ffv1", "wide.mkv")
    (square,) = bgseg.track("square.mkv", units="10px/cm").summary
    (wide,) = bgseg.track("wide.mkv", units="10px/cm").summary
    assert wide["distance"] == pytest.approx(2 * square["distance"], rel=0.001)


def test_concatenated_jpeg_files_are_a_video_but_one_image_is_not():
    Path("a.mjpeg").write_bytes(b"".join(cv2.imencode(".jpg", image)[1].tobytes() for image in FRAMES))
    assert read_times("a.mjpeg", fps=2) == pytest.approx(np.arange(30) / 2)
    cv2.imwrite("a.jpg", FRAMES[0])
    assert "for images, give their folder" in cli("run", "a.jpg", status=1).stderr


def encode_bt2020(light):
    return np.where(light < 0.018, 4.5 * light, 1.099 * light**0.45 - 0.099)


def encode_pq(light):
    power = light**0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def to_constant_luminance(red, green, blue):
    luma = encode_bt2020(0.2627 * red + 0.6780 * green + 0.0593 * blue)
    blue_difference = encode_bt2020(blue) - luma
    red_difference = encode_bt2020(red) - luma
    return (
        luma,
        blue_difference / np.where(blue_difference <= 0, 1.9404, 1.5816),
        red_difference / np.where(red_difference <= 0, 1.7184, 0.9936),
    )


def to_ictcp(red, green, blue):
    long = encode_pq((1688 * red + 2146 * green + 262 * blue) / 4096)
    medium = encode_pq((683 * red + 2951 * green + 462 * blue) / 4096)
    short = encode_pq((99 * red + 309 * green + 3688 * blue) / 4096)
    return (
        (long + medium) / 2,
        (6610 * long - 13613 * medium + 7003 * short) / 4096,
        (17933 * long - 17390 * medium - 543 * short) / 4096,
    )


@pytest.mark.parametrize(
    ("matrix", "convert", "encode"), [(10, to_constant_luminance, encode_bt2020), (14, to_ictcp, encode_pq)]
)
def test_colour_spaces_that_libswscale_refuses(matrix, convert, encode):
    light = np.random.default_rng(0).uniform(0.05, 0.9, (3, 32, 48))
    luma, *chroma = convert(*light)
    planes = np.rint([64 + 876 * luma, *(512 + 896 * plane for plane in chroma)]).astype("<u2")
    source = ("-f", "rawvideo", "-pix_fmt", "yuv444p10le", "-s", "48x32", "-i", "-")
    tags = ("-bsf:v", f"h264_metadata=matrix_coefficients={matrix}")
    ffmpeg(*source, "-c:v", "libx264", "-qp", 0, *tags, "a.h264", feed=planes.tobytes())
    expected = 255 * np.dstack(encode(light)[::-1])
    assert np.abs(read_first_image("a.h264") - expected).max() < 3


@pytest.mark.parametrize(
    "tags",
    ["matrix_coefficients=3", "matrix_coefficients=12", "colour_primaries=0:transfer_characteristics=3"],
)
def test_reserved_colour_tags_count_as_unspecified(tags):
    write_video("plain.h264", FRAMES[:2], *H264)
    ffmpeg("-i", "plain.h264", "-c", "copy", "-bsf:v", f"h264_metadata={tags}", "a.h264")
    assert np.array_equal(read_first_image("a.h264"), read_first_image("plain.h264"))


@given(
    st.sampled_from(sorted(conversion.PLANAR_8_BIT_FORMATS)),
    st.sampled_from([1, 2, 6, 9]),
    st.integers(2, 6),
    st.integers(0, 1),
)
def test_downsampling_planes_matches_downsampling_the_image(pixel_format, colorspace, factor, extra):
    image = texture((16 * factor + extra, 24 * factor + extra), grain=2 * factor)
    frame = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format=pixel_format)
    frame.colorspace = colorspace
    picture = conversion.DecodedPicture(frame, conversion.Geometry(image.shape[:2], (0,) * 4, *[False] * 3))
    assert cv2.absdiff(picture.downsample((16, 24)), downsample(picture.image, (16, 24))).mean() < 2


@given(
    st.sampled_from(["yuv420p", "yuvj420p"]),
    st.sampled_from(sorted(colour.LUMA_WEIGHTS)),
    st.integers(0, 2),
    st.tuples(st.integers(1, 20), st.integers(1, 9)),
    st.tuples(*[st.booleans()] * 3),
)
def test_one_channel_equals_that_of_the_image(pixel_format, colorspace, color_range, size, orientation):
    shape = (2 * size[0], 16 * size[1])
    samples = np.random.default_rng(size).integers(0, 256, (3 * size[0], shape[1]), np.uint8)
    frame = av.VideoFrame.from_ndarray(samples, pixel_format)
    frame.colorspace = colorspace
    frame.color_range = color_range
    picture = conversion.DecodedPicture(frame, conversion.Geometry(shape, (0,) * 4, *orientation))
    assert np.array_equal(
        np.dstack([picture.extract_channel(channel) for channel in range(3)]), picture.image
    )


def test_events_convert_no_frame_at_full_size():
    write_video("a.mp4", [cv2.resize(GROUND, (1280, 720))] * 100, *H264)
    with mock.patch.object(conversion, "convert_frame", side_effect=AssertionError):
        assert list(bgseg.events("a.mp4")) == []


def test_a_frame_can_be_modified_and_pickled():
    frames = list(bgseg.read(write_walks("a.mkv", 1, seconds=4)))
    assert len(list(bgseg.events(pickle.loads(pickle.dumps(frames))))) == 1
    for frame in frames:
        frame.image[40:100] = 0
    assert list(bgseg.events(frames)) == []


def test_a_refusal_states_the_size_of_the_video():
    write_video("huge.mkv", [np.zeros((5000, 9000), np.uint8)], "-c:v", "png")
    assert "9000x5000 is over the limit" in cli("events", "huge.mkv", status=1).stderr


ENCODINGS = {
    "h264.mp4": (*H264, "-g", 10, "-movflags", "+faststart"),
    "h264.mkv": (*H264, "-g", 10),
    "h264.flv": (*H264, "-g", 10),
    "h264.avi": (*H264, "-g", 10),
    "hevc.mp4": ("-c:v", "libx265", "-x265-params", "log-level=0", "-movflags", "+faststart"),
    "live.webm": ("-c:v", "libvpx", "-live", 1),
    "mjpeg.avi": ("-c:v", "mjpeg"),
    "mpeg4.avi": ("-c:v", "mpeg4", "-bf", 2),
    "ffv1.mkv": ("-c:v", "ffv1", "-level", 3),
    "png.mkv": ("-c:v", "png"),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_truncated_and_overwritten_files_are_damage_and_intact_ones_are_not(name):
    data = write_video(name, [texture((96, 128), seed) for seed in range(40)], *ENCODINGS[name]).read_bytes()
    assert read_damage(name) == []
    middle = 2 * len(data) // 3
    length = len(data) // 20
    for damaged in (data[:middle], data[:middle] + bytes(length) + data[middle + length :]):
        Path(name).write_bytes(damaged)
        assert len(read_damage(name)) == 1
    assert read_damage(name, end=3) == []


def test_a_truncated_pipe_is_damage():
    data = write_video("a.mkv", FRAMES).read_bytes()
    command = [*COMMAND, "run", "-", "-m", "mog2", "--json"]
    result = subprocess.run(command, input=data[: len(data) // 2], capture_output=True, check=False)
    assert result.returncode == 3
    assert json.loads(result.stdout)["frames"] == 14


def test_a_damaged_jpeg_in_a_video_keeps_its_frame_number():
    images = [cv2.imencode(".jpg", image)[1].tobytes() for image in FRAMES]
    images[9] = images[9][:-600] + b"\xff\xd9"
    Path("a.mjpeg").write_bytes(b"".join(images))
    cli("run", "a.mjpeg", "-m", "mog2", "--stats", "stats.csv", status=3)
    assert len(read_rows("stats.csv")) == 30


def test_a_late_start_keeps_the_palette():
    source = ("-f", "lavfi", "-i", "testsrc2=size=64x48:duration=6")
    ffmpeg(*source, "-c:v", "rawvideo", "-pix_fmt", "pal8", "a.avi")
    expected = list(bgseg.read("a.avi"))[129]
    actual = next(iter(bgseg.read("a.avi", start=130)))
    assert np.array_equal(actual.image, expected.image)


def test_zero_padding_after_a_gif_is_not_damage():
    ffmpeg("-f", "lavfi", "-i", "testsrc2=size=64x48:duration=1", "a.gif")
    content = Path("a.gif").read_bytes()
    Path("padded.gif").write_bytes(content + bytes(500))
    Path("truncated.gif").write_bytes(content[: len(content) // 2] + bytes(500))
    assert not read_damage("padded.gif")
    assert read_damage("truncated.gif")


@pytest.mark.skipif(sys.platform == "win32", reason="O_NONBLOCK is POSIX")
def test_non_blocking_standard_input_is_read_to_its_end():
    content = write_video("a.ts", FRAMES, *H264).read_bytes()
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(read_descriptor, False)
    script = "import bgseg; source = bgseg.read('-'); print(flush=True); print(len(list(source)))"
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=read_descriptor, stdout=subprocess.PIPE) as process:
        os.close(read_descriptor)
        with open(write_descriptor, "wb") as pipe:
            process.stdout.readline()
            time.sleep(0.5)  # so that the first read finds the pipe empty
            pipe.write(content)
        assert int(process.stdout.read()) == len(FRAMES)
