"""Input that has broken other tools."""

import socket
from pathlib import Path

import cv2
import numpy as np
import pytest

import bgseg
from bgseg.core.frames import downsample
from tests.helpers import (
    cli,
    ffmpeg,
    moving_square,
    names,
    read_masks,
    read_rows,
    texture,
    write_video,
)

FRAMES = moving_square(40)[0]
H264 = ("-c:v", "libx264", "-pix_fmt", "yuv420p", "-g", "10")


def images(path, **options):
    return np.array([frame.image for frame in bgseg.read(path, **options)])


def numbers(path, **options):
    return [frame.number for frame in bgseg.read(path, **options)]


def test_variable_frame_rate_keeps_each_frame_and_its_time():
    write_video(
        "v.mkv",
        FRAMES,
        "-vf",
        "settb=1/1000,setpts=N*N*3+N*20",
        "-fps_mode",
        "passthrough",
        "-enc_time_base",
        "1/1000",
        "-c:v",
        "ffv1",
    )
    expected = [(n * n * 3 + n * 20) / 1000 for n in range(40)]
    cli("run", "v.mkv", "--stats", "s.csv", "--overlay", "o.mkv")
    assert [float(row["time"]) for row in read_rows("s.csv")] == pytest.approx(expected)
    for output in ("v_mask.mkv", "o.mkv"):
        assert [frame.time for frame in bgseg.read(output)] == pytest.approx(expected)


def test_a_rotated_video_is_upright():
    write_video("flat.mov", FRAMES, "-c:v", "png")
    ffmpeg("-display_rotation", 90, "-i", "flat.mov", "-c", "copy", "phone.mov")
    assert np.array_equal(images("phone.mov"), np.rot90(FRAMES, axes=(1, 2)))


def test_cover_art_sound_and_other_tracks_are_passed_over(clip):
    cv2.imwrite("cover.png", texture((10, 10)))
    sources = [
        "-f",
        "lavfi",
        "-i",
        "sine=d=0.1",
        "-i",
        "cover.png",
        "-i",
        clip,
        "-f",
        "lavfi",
        "-i",
        "testsrc=d=2",
    ]
    maps = [part for index in range(4) for part in ("-map", index)]
    ffmpeg(*sources, *maps, "-c:v", "mpeg4", "-c:v:0", "png", "-disposition:v:0", "attached_pic", "many.mp4")
    assert images("many.mp4").shape == (20, 48, 64, 3)


@pytest.mark.parametrize("pixel_format", ["gray", "yuva444p", "yuv444p10le", "gray16le"])
@pytest.mark.parametrize("shape", [(49, 65), (1, 33)], ids=str)
def test_pixel_formats_and_odd_sizes(pixel_format, shape):
    grey = [texture(shape, seed)[..., 0] for seed in range(3)]
    write_video("v.mkv", grey, "-c:v", "ffv1", "-pix_fmt", pixel_format, "-vf", "setfield=tff")
    assert np.abs(images("v.mkv")[..., 1].astype(int) - grey).max() <= 2


def test_a_video_and_its_frames_as_images_are_the_same():
    write_video("v.mp4", FRAMES, *H264)
    Path("frames").mkdir()
    ffmpeg("-i", "v.mp4", "frames/%d.png")
    assert np.array_equal(images("v.mp4"), images("frames"))


@pytest.mark.parametrize("name", ["v.mkv", "v.avi", "v.ts", "v.mp4"])
def test_a_file_cut_short_keeps_its_frames_and_says_so(name):
    frames = [texture((96, 128), seed) for seed in range(40)]
    data = write_video(name, frames, *H264, "-movflags", "+faststart").read_bytes()
    cut = data.rindex(b"00dc", 0, len(data) // 2) if name == "v.avi" else len(data) // 2
    Path(name).write_bytes(data[:cut])
    assert "cut short" in cli("run", name, "-o", "out", status=3).stderr
    assert 10 <= len(names("out")) < 40


def test_damage_in_the_middle_does_not_end_the_video():
    data = bytearray(write_video("v.ts", [texture((96, 128), s) for s in range(40)], *H264).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2000] = bytes(2000)
    Path("v.ts").write_bytes(data)
    cli("run", "v.ts", "-o", "out", status=3)
    assert len(names("out")) >= 35


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"some notes\n" * 99, "not a video"), (None, "no video stream")],
    ids=["empty", "text", "sound"],
)
def test_what_is_no_video_leaves_no_output(content, cause):
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", "x.mkv") if content is None else Path("x.mkv").write_bytes(
        content
    )
    message = cli("run", "x.mkv", "-o", "a/b", "-o", "m.mkv", "--stats", "s.csv", status=1).stderr
    assert cause in message and message.count("\n") == 1
    assert names() == ["x.mkv"]


def test_a_playlist_opens_no_other_file_or_address(clip):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        Path("a.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        )
        Path("b.mp4").write_text(f"ffconcat version 1.0\nfile {clip}\n")
        for name in ("a.m3u8", "b.mp4"):
            assert "not a video" in cli("run", name, status=1).stderr
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_video_that_changes_size_keeps_its_first():
    parts = [write_video(f"{s}.ts", [texture((s, 64))] * 10, *H264).read_bytes() for s in (48, 32)]
    Path("both.h264").write_bytes(
        b"".join(ffmpeg("-i", "-", "-c", "copy", "-f", "h264", "-", feed=p) for p in parts)
    )
    assert "size changes to 64x32" in cli("run", "both.h264").stderr
    assert read_masks("both_mask.mkv").shape == (20, 48, 64)


@pytest.mark.parametrize(
    "name", ["a b é.mkv", "[R][0@0].mkv", "%03d.mkv", "12:30:00.mkv", "-x.mkv", "concat:a.mkv"]
)
def test_names_are_literal(name, clip):
    clip.rename(name)
    cli("run", name)
    assert len(images(f"{name[:-4]}_mask.mkv")) == 20


@pytest.mark.parametrize(
    ("start", "end"), [(6, 11), ("0.2s", "0.4s"), ("00:00:00.19", "0:00.41"), ("6", "0.4s")]
)
def test_start_and_end_are_included(start, end, clip, folder):
    assert numbers(clip, start=start, end=end) == numbers(folder, start=start, end=end) == list(range(6, 12))


def test_a_span_without_frames_is_an_error(clip):
    assert "no frame" in cli("run", clip, "--start", 99, status=1).stderr
    assert "comes after" in cli("run", clip, "--start", 9, "--end", 3, status=2).stderr
    assert "12.5s" in cli("run", clip, "--start", "1.5", status=2).stderr


def test_fps_sets_the_times(clip, folder):
    for path in (clip, folder):
        assert [frame.time for frame in bgseg.read(path, fps=2, end=3)] == [0, 0.5, 1]


def test_a_video_over_the_limit_is_refused():
    write_video("wide.mkv", [np.zeros((2, 8200), np.uint8)])
    assert "8K" in cli("run", "wide.mkv", status=1).stderr


@pytest.mark.parametrize("pixels", ["yuv420p", "yuvj420p", "yuv444p", "yuv420p10le", "gray"])
def test_conversions_agree_with_whole_frames_though_the_size_changes(pixels, caplog):
    coding = "-c:v", "libx264", "-preset", "ultrafast", "-pix_fmt", pixels
    images = [texture((rows, 702), grain=6) for rows in (578, 320)]
    Path("both.h264").write_bytes(
        b"".join(write_video("a.h264", [i] * 3, *coding).read_bytes() for i in images)
    )
    pictures = [frame.picture for frame in bgseg.read("both.h264")]
    assert caplog.text.count("size changes") == 1
    assert "changes to 702x320" in caplog.text
    for picture, whole in zip(pictures, bgseg.read("both.h264"), strict=True):
        assert picture.shape == whole.image.shape[:2]
        assert np.array_equal(picture.extract_channel(1), whole.image[..., 1])
        assert cv2.absdiff(picture.downsample((96, 117)), downsample(whole.image, (96, 117))).mean() < 2
