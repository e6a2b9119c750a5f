"""A clip holds its event, whatever the container."""

import errno
import json
import os
import threading
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import bgseg
from bgseg.analytics.events import CompletedEvent, Event
from bgseg.cli import cli as commands
from bgseg.core.errors import BgsegError
from bgseg.media import open_source
from bgseg.media.clips import writer
from bgseg.pipeline.config import resolve
from bgseg.sinks import clips
from tests.helpers import cli, ffmpeg, names, read_masks, read_rows, walks, write_video, write_walks
from tests.media import servers

X264 = "-c:v libx264 -preset veryfast -crf 18 -pix_fmt yuv420p -sc_threshold 0 -b_strategy 0"
X265 = "-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=0:scenecut=0"
SOUND = "-f lavfi -i sine=d=12"


def numbered(count=120):
    """Each frame shows its index in seven bars."""
    bits = (np.arange(count)[:, None] >> np.arange(7)) & 1
    return [np.repeat(np.tile(40 + 170 * row, (32, 1)), 16, 1).astype(np.uint8) for row in bits]


def index_of(image):
    return int((image[16, 8:112:16, 1] > 128) @ (1 << np.arange(7)))


def indices(clip):
    return [index_of(frame.image) for frame in bgseg.read(clip)]


def write_numbered(name, options, images=None, fps=10):
    ffmpeg(
        "-i", write_video("n.mkv", numbered() if images is None else images, fps=fps), *options.split(), name
    )
    return name


def record_event(inputs, first, last, on_frame=lambda frame: None, **values):
    """Pass consecutive inputs to `Clips`, with an event between these frame positions. Return its error."""
    recorder = clips.Clips(0, Path("scratch"))
    errors = []
    start_time = None
    origin = 0
    frame_count = 0
    try:
        for name in inputs:
            source = open_source(name, resolve(values=values).reading)
            recorder.begin(source)
            for frame in source:
                index = frame_count + frame.number - 1
                time = origin + frame.time
                start_time = time if index == first else start_time
                if index == last:
                    event = Event(first + 1, last + 1, start_time, time, time - start_time, 1, 0, 0, 1, 1)
                    recorder.add(
                        CompletedEvent(event, frame, []), Path("clip.mp4"), lambda *row: errors.append(row[2])
                    )
                recorder.advance(frame, origin, start_time if index <= last else None)
                on_frame(frame)
            recorder.wait_for_writes()
            origin = time + 1 / source.fps
            frame_count += frame.number
        recorder.finish()
    finally:
        recorder.discard()
    (error,) = errors
    return error


def cut(name, first, last, **values):
    """Return the frame indices in the clip of an event from `first` to `last`. `name` may list several."""
    assert record_event(name.split(), first, last, **values) == ""
    assert index_of(cv2.resize(cv2.imread("clip.jpg"), (112, 32))) == last
    with av.open("clip.mp4") as container:
        assert not any(packet.is_discard for packet in container.demux(video=0))
    clip = bgseg.read("clip.mp4")
    frame_indices = [index_of(frame.image) for frame in clip]
    assert clip.damage == []
    return frame_indices


def inclusive_range(first, last):
    return list(range(first, last + 1))


def loudness(clip):
    return np.frombuffer(ffmpeg("-i", clip, "-f", "s16le", "-"), np.int16).std()


def is_copy(clip, original):
    def packets(path):
        listing = ffmpeg("-i", path, "-map", "0:v", "-c", "copy", "-f", "rawvideo", "-")
        return listing[-300:] if path == clip else listing

    return packets(clip)[-12:] in packets(original)


@pytest.mark.parametrize(
    ("name", "options", "keyframe_index"),  # None if the clip is encoded
    [
        ("a.mp4", f"{SOUND} {X264} -g 25 -bf 3", 50),
        ("a.mp4", f"{X264} -g 1", 59),
        ("a.mkv", f"{SOUND} {X264} -g 30 -x264-params open-gop=1 -c:a libopus", 30),
        ("a.mkv", f"{SOUND} {X265}:keyint=20", 40),
        ("a.ts", f"{SOUND} {X265}:keyint=20", 40),
        ("a.ts", f"{SOUND} {X264} -g 100 -c:a aac", None),
        ("a.ts", f"{SOUND} {X264} -g 7 -bf 0 -vf setpts=PTS+3/TB -fps_mode passthrough", 56),
        ("a.flv", f"{SOUND} {X264} -g 40 -c:a aac", 40),
        ("a.avi", f"{SOUND} {X264} -g 40 -bf 0 -c:a pcm_mulaw", 40),
        ("a.webm", f"{SOUND} -c:v libvpx-vp9 -pix_fmt yuv420p -deadline realtime -g 50", 50),
        ("a.mkv", "-c:v libaom-av1 -pix_fmt yuv420p -cpu-used 8 -g 50 -keyint_min 50", 50),
        ("a.mp4", f"{X264} -pix_fmt yuv444p -g 25", None),
        ("a.mkv", f"{X264} -g 10 -bf 0 -intra-refresh 1", None),
        ("a.avi", f"{SOUND} -c:v mjpeg", None),
        ("a.avi", f"{SOUND} -c:v mpeg4 -bf 2", None),
        ("a.avi", f"{SOUND} -c:v rawvideo -pix_fmt bgr24", None),
        ("a.mkv", f"{SOUND} -c:v ffv1 -pix_fmt gray16le", None),
        ("a.ts", f"{SOUND} -c:v mpeg2video -bf 2 -strict -1", None),
        ("a.webm", f"{SOUND} -c:v libvpx -g 50", None),
        ("a.h264", f"{X264} -g 50 -bf 0", 50),
        ("a.y4m", "-pix_fmt yuv420p", None),
        ("a.gif", "", None),
    ],
)
def test_a_clip_has_exactly_its_frames(name, options, keyframe_index):
    write_numbered(name, options)
    frame_indices = cut(name, 59, 83)
    assert frame_indices == inclusive_range(keyframe_index or 59, frame_indices[-1])
    assert 83 <= frame_indices[-1] < (88 if keyframe_index else 84)
    assert not keyframe_index or is_copy("clip.mp4", name)
    assert SOUND not in options or loudness("clip.mp4") > 1000
    assert cut(name, 0, 5)[:6] == inclusive_range(0, 5)
    assert cut(name, 115, 119)[-5:] == inclusive_range(115, 119)


@pytest.mark.parametrize(("first", "expected_first"), [(50, 0), (51, 51)])
def test_a_clip_is_encoded_if_its_keyframe_is_over_5_seconds_early(first, expected_first):
    write_numbered("a.mp4", f"{X264} -g 100 -bf 0")
    assert cut("a.mp4", first, 60) == inclusive_range(expected_first, 60)
    assert len(read_masks("clip.mp4")) == 61 - expected_first


@pytest.mark.parametrize(
    ("name", "options", "expected_first"),
    [
        ("a.avi", X264, 30),
        ("a.h264", X264, 30),
        ("a.h265", X265, 30),
        ("a.mpg", "-c:v mpeg2video -bf 2 -strict -1", 59),
    ],
)
def test_b_frames_without_timestamps_keep_their_order(name, options, expected_first):
    frame_indices = cut(write_numbered(name, f"{options} -g 30"), 59, 83)
    assert frame_indices == inclusive_range(expected_first, frame_indices[-1])
    assert 83 <= frame_indices[-1] < 88
    assert read_times("clip.mp4") == pytest.approx(np.arange(len(frame_indices)) / 10, abs=1e-3)


def read_times(path):
    return [frame.time for frame in bgseg.read(path)]


@pytest.mark.parametrize("sound", ["", SOUND])
def test_a_clock_that_starts_again(sound):
    write_numbered("1.ts", f"{sound} {X264} -t 6", numbered()[:60])
    write_numbered("2.ts", f"{sound} {X264} -t 6", numbered()[60:])
    Path("a.ts").write_bytes(Path("1.ts").read_bytes() + Path("2.ts").read_bytes())
    assert cut("a.ts", 50, 70)[:71] == inclusive_range(0, 70)
    assert not sound or find_audible_intervals("clip.mp4")[-1][1] > 7
    assert cut("a.ts", 90, 99)[:40] == inclusive_range(60, 99)


def test_a_late_start_and_another_rate():
    write_numbered("a.mp4", f"{X264} -g 20", fps=5)
    assert cut("a.mp4", 90, 99, start="15s", end=100)[:20] == inclusive_range(80, 99)
    assert cut("a.mp4", 90, 99, fps=50)[:20] == inclusive_range(80, 99)
    assert read_times("clip.mp4")[:20] == pytest.approx(np.arange(20) / 5)


@pytest.mark.parametrize("last", range(114, 118))
def test_an_open_gop_after_a_seek_is_copied_up_to_any_end(last):
    write_numbered("a.mp4", f"{X264} -g 22 -x264-params open-gop=1")
    frame_indices = cut("a.mp4", 112, last, start=113, end=last + 1)
    assert frame_indices[: last - 109] == inclusive_range(110, last)
    assert frame_indices == sorted(frame_indices)


@pytest.mark.parametrize("options", [f"{X264} -g 2 -bf 0", "-c:v mjpeg"])
@pytest.mark.parametrize("fps", ["1/60", "1000"])
def test_extreme_frame_rates(fps, options):
    write_numbered("a.mov", options, fps=fps)
    assert cut("a.mov", 60, 63) == inclusive_range(60, 63)
    assert read_times("clip.mp4") == pytest.approx(np.arange(4) / float(Fraction(fps)))
    assert cut("a.mov", 60, 60) == [60]


def test_a_timestamp_gap_is_kept_inside_a_clip_but_not_before_it():
    write_numbered("a.ts", f"{X264} -g 50 -vf setpts=PTS+gte(N\\,60)*600/TB -fps_mode passthrough")
    assert cut("a.ts", 60, 70) == inclusive_range(60, 70)
    assert cut("a.ts", 55, 70)[:21] == inclusive_range(50, 70)
    assert read_times("clip.mp4")[9:11] == pytest.approx([0.9, 601])


@pytest.mark.parametrize(
    ("options", "second_options", "expected_first"),
    [(X264, "", 50), (X264, "-profile:v baseline", 55), (X265, "", 50), (X265, "-pix_fmt yuv420p10le", 55)],
)
@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_recordings_are_copied_into_one_clip_if_their_parameters_match(
    suffix, options, second_options, expected_first
):
    common = f"{SOUND} {options} -g 25 -c:a aac -t 6"
    write_numbered(f"1.{suffix}", common, numbered()[:60])
    write_numbered(f"2.{suffix}", f"{common} {second_options}", numbered()[60:])
    frame_indices = cut(f"1.{suffix} 2.{suffix}", 55, 119)
    assert frame_indices == inclusive_range(expected_first, 119)
    assert read_times("clip.mp4") == pytest.approx(np.arange(len(frame_indices)) / 10, abs=1e-3)
    assert find_audible_intervals("clip.mp4")[-1][1] == pytest.approx(len(frame_indices) / 10, abs=0.1)


@pytest.mark.parametrize("options", [X264, X265])
def test_frames_after_a_size_change_keep_the_first_size(options):
    write_numbered("1.ts", options, numbered()[:60])
    write_numbered("2.ts", f"{options} -s 224x64", numbered()[60:])
    Path("a.ts").write_bytes(Path("1.ts").read_bytes() + Path("2.ts").read_bytes())
    assert cut("a.ts", 40, 70) == inclusive_range(40, 70)


def decode_first_image(path):
    """Use ffmpeg as an independent reader. It applies the display matrix."""
    data = ffmpeg("-i", path, "-frames:v", 1, "-c:v", "bmp", "-f", "image2pipe", "-")
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)


def get_sample_aspect_ratio(path):
    source = bgseg.read(path)
    list(source)
    return source.sample_aspect_ratio


@pytest.mark.parametrize("gop_size", [20, 100], ids=["copied", "encoded"])
@pytest.mark.parametrize("is_sei", [False, True])
@pytest.mark.parametrize(
    ("degrees", "flip"), [(0, ""), (90, ""), (180, ""), (270, ""), (0, "h"), (0, "v"), (90, "h"), (90, "v")]
)
def test_a_clip_keeps_orientation_and_sample_aspect_ratio(degrees, flip, is_sei, gop_size):
    image = np.zeros((32, 64, 3), np.uint8)
    image[:16, :32] = (40, 40, 200)
    write_numbered("plain.mp4", f"{X264} -g {gop_size} -bf 0 -vf setsar=2", [image] * 70)
    if is_sei:
        sei = f"h264_metadata=display_orientation=insert:rotate={degrees}"
        sei += {"": "", "h": ":flip=horizontal", "v": ":flip=vertical"}[flip]
        ffmpeg("-i", "plain.mp4", "-c", "copy", "-bsf:v", sei, "a.mp4")
    else:
        flip_options = [f"-display_{flip}flip"] * bool(flip)
        ffmpeg("-display_rotation", degrees, *flip_options, "-i", "plain.mp4", "-c", "copy", "a.mp4")
    assert record_event(["a.mp4"], 62, 65) == ""
    assert len(read_times("clip.mp4")) == (6 if gop_size == 20 else 4)
    expected = decode_first_image("a.mp4")
    assert cv2.absdiff(decode_first_image("clip.mp4"), expected).mean() < 3
    ratio = get_sample_aspect_ratio("a.mp4")
    assert ratio == (0.5 if degrees % 180 else 2)
    assert get_sample_aspect_ratio("clip.mp4") == ratio
    assert cv2.imread("clip.jpg").shape[:2] == (expected.shape[0], expected.shape[1] * ratio)


def find_audible_intervals(path):
    """Return (start, end) in seconds, for a player that ignores gaps in the audio timestamps."""
    samples = np.frombuffer(ffmpeg("-i", path, "-ac", 1, "-ar", 8000, "-f", "s16le", "-"), np.int16)
    is_audible = samples[: len(samples) // 80 * 80].reshape(-1, 80).std(axis=1) > 500
    return np.flatnonzero(np.diff(np.r_[False, is_audible, False])).reshape(-1, 2) / 100


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", f"{X264} -c:a aac"),
        ("a.ts", f"{X264} -c:a aac -pes_payload_size 0"),
        ("a.mkv", f"{X264} -c:a libopus"),
        ("a.mkv", "-c:v mjpeg -c:a pcm_s16le -ar 6000 -ac 6"),
        ("a.mkv", "-c:v huffyuv -c:a mp2"),
    ],
)
@pytest.mark.parametrize(
    ("condition", "expected"),
    [("1", [(2, 3)]), ("lt(T,7.5)", [(2, 2.5)]), ("gt(T,6)", [(2, 3)]), ("lt(T,5.5)+gt(T,6.5)", [(2, 3)])],
    ids=["continuous", "stops", "starts_late", "pauses"],
)
def test_audio_is_in_sync(condition, expected, name, options):
    tone = "-f lavfi -i aevalsrc=sin(3000*t)/2*between(t\\,7\\,8):d=12"
    kept_packets = condition.replace("T", "pts*tb")
    write_numbered(name, f"{tone} {options} -g 25 -bsf:a noise=drop='not({kept_packets})'")
    assert cut(name, 50, 90)[0] == 50
    assert find_audible_intervals("clip.mp4") == pytest.approx(np.array(expected), abs=0.06)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
@pytest.mark.parametrize("audio_start", [0, 7.2], ids=["in the probe", "after the probe"])
def test_aac_is_copied(name, audio_start):
    write_numbered(name, f"{SOUND} {X264} -g 25 -c:a aac -bsf:a noise=drop='lt(pts*tb,{audio_start})'")
    cut(name, 80, 110)
    with av.open("clip.mp4") as container:
        payloads = [bytes(packet) for packet in container.demux(audio=0)]
    original = ffmpeg("-analyzeduration", "20M", "-i", name, "-map", "0:a", "-c", "copy", "-f", "data", "-")
    assert all(payload in original for payload in payloads)
    assert find_audible_intervals("clip.mp4") == pytest.approx(
        np.array([(0, len(indices("clip.mp4")) / 10)]), abs=0.06
    )


def test_a_pipe_that_starts_between_keyframes_is_copied():
    write_numbered("a.ts", f"{X264} -g 40 -bf 0")
    data = Path("a.ts").read_bytes()
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[data[len(data) // 188 // 6 * 188 :]]).start()
    assert record_event(["pipe"], 50, 60) == ""  # the first decoded frame has index 40
    assert indices("clip.mp4") == inclusive_range(80, 100)


@pytest.mark.parametrize("values", [{}, {"start": 100}])
def test_what_no_clip_needs_leaves_the_disk(values):
    write_numbered("a.h264", f"{X264} -g 2", fps=2)
    file_counts = []

    def count_files(_):
        file_counts.append(len(list(Path("scratch").rglob("[0-9]*"))))

    assert record_event(["a.h264"], 115, 119, count_files, **values) == ""
    assert 5 <= max(file_counts) < 20
    assert not Path("scratch").exists()


def test_a_buffer_write_error_fails_only_the_clips_that_need_it(monkeypatch):
    open_path = Path.open

    def open_or_fail(path, mode="r", *arguments, **options):
        if path.name == "2" and mode == "wb":
            raise OSError(errno.ENOSPC, "No space left on device")
        return open_path(path, mode, *arguments, **options)

    write_numbered("a.mp4", f"{X264} -g 10 -bf 0")
    monkeypatch.setattr(Path, "open", open_or_fail)
    assert record_event(["a.mp4"], 30, 70).endswith("has no clip: No space left on device")
    assert not Path("clip.mp4").exists()
    assert cut("a.mp4", 110, 119) == inclusive_range(110, 119)


def test_a_clip_fails_if_the_start_of_its_event_was_evicted(monkeypatch):
    evict = clips.ClipSource.evict
    monkeypatch.setattr(clips.ClipSource, "evict", lambda source, time: evict(source, time + 6))
    error = record_event([write_numbered("a.mp4", f"{X264} -g 10")], 10, 110)
    assert error.endswith("do not cover the event")
    assert not Path("clip.mp4").exists()


def red_frames(clip):
    return sum((frame.image[70, :, 2] > frame.image[70, :, 0] + 80.0).any() for frame in bgseg.read(clip))


def test_sound_that_starts_first_shifts_neither_events_nor_clips():
    late = ["-vf", "setpts=PTS+3/TB", "-fps_mode", "passthrough"]
    ffmpeg("-i", write_walks("n.mkv", 5), *SOUND.split(), *X264.split(), *late, "a.ts")
    (plain,) = json.loads(cli("events", "a.ts", "--json").stdout)["events"]
    with open("a.ts", "rb") as pipe:
        (piped,) = json.loads(cli("events", "-", "--clips", "c", "--json", stdin=pipe).stdout)["events"]
    assert plain["start_time"] == piped["start_time"] == 5
    assert red_frames(piped["clip"]) == 21 and loudness(piped["clip"]) > 1000
    assert names("c") == ["stream_event0001.jpg", "stream_event0001.mp4"]


def test_a_clock_of_ticks_is_no_frame_rate():
    ticks = ["-bsf:v", "h264_metadata=tick_rate=2000000"]
    write_video("a.h264", [frame.image for frame in walks(5)], *X264.split(), *ticks)
    done = cli("events", "a.h264", "--clips", "c", "--json")
    (event,) = json.loads(done.stdout)["events"]
    assert (event["start_frame"], event["start_time"]) == (51, 2) and "--fps" in done.stderr
    assert red_frames(event["clip"]) == 21


def test_a_bare_stream_has_the_rate_of_its_header():
    write_video("a.h264", numbered(20), *X264.split(), fps=10)
    source = bgseg.read("a.h264")
    assert [frame.time for frame in source] == pytest.approx(np.arange(20) / 10)
    assert source.fps == 10


def test_a_clip_that_fails_costs_only_itself(monkeypatch):
    write_clip = clips.write_clip
    calls = []

    def fail_first(*arguments):
        calls.append(arguments)
        if len(calls) == 1:
            raise BgsegError("clip.mp4: No space left on device")
        write_clip(*arguments)

    monkeypatch.setattr(clips, "write_clip", fail_first)
    write_walks("in.mkv", 1, 8)
    threads = cv2.getNumThreads()
    status = commands.main(["events", "in.mkv", "--clips", "c", "-o", "e.csv"], standalone_mode=False)
    cv2.setNumThreads(threads)
    first, second = read_rows("e.csv")
    assert status == 3 and not first["clip"] and len(read_masks(second["clip"])) == 60


@pytest.mark.parametrize("kept_packets", [slice(1, None), slice(-1), slice(-15)])
def test_clip_that_lacks_event_frames_fails(kept_packets, monkeypatch, caplog):
    def truncate_packets(function):
        return lambda *arguments: list(function(*arguments))[kept_packets]

    monkeypatch.setattr(writer, "copy_video", truncate_packets(writer.copy_video))
    monkeypatch.setattr(writer, "encode_video", truncate_packets(writer.encode_video))
    ffmpeg("-i", write_walks("n.mkv", 5), *X264.split(), "-bf", 0, "in.mp4")
    arguments = ["events", "in.mp4", "-m", "mog2", "--padding", "0", "--clips", "c", "-o", "e.csv"]
    thread_count = cv2.getNumThreads()
    status = commands.main(arguments, standalone_mode=False)
    cv2.setNumThreads(thread_count)
    (row,) = read_rows("e.csv")
    assert status == 3
    assert row["clip"] == ""
    assert names("c") == ["in_event0001.jpg"]
    assert "expected at least 21" in caplog.text


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", f"{X264} -g 25 -bf 3"), ("a.avi", "-c:v huffyuv"), ("frames/%d.png", "-compression_level 1")],
)
def test_large_frames_give_whole_clips_and_the_picture_of_the_peak(name, options):
    images = [cv2.resize(frame.image, (1000, 600)) for frame in walks(1, seconds=4)]
    for index, image in enumerate(images):
        image[:32, :112] = numbered()[index][..., None]
    os.mkdir("frames")
    ffmpeg("-i", write_video("n.mkv", images, fps=10), *options.split(), name)
    given = name.split("/")[0], "--fps", 10, "--exclude", "0,0,130,50", "--padding", 0.5, "--json"
    (event,) = json.loads(cli("events", *given, "--clips", "c").stdout)["events"]
    assert [event["start_frame"], event["end_frame"]] == [11, 31]
    first = 0 if name == "a.mp4" else 5  # a copy starts at its keyframe
    assert indices(event["clip"])[: 36 - first] == list(range(first, 36))
    cli("events", *given, "--clips", "seen", "--overlay", "o.mp4")  # which needs whole frames
    fetched, kept = (cv2.imread(str(next(Path(folder).glob("*.jpg")))) for folder in ("c", "seen"))
    assert fetched.shape == (600, 1000, 3) and cv2.absdiff(fetched, kept).max() < 30


@pytest.mark.parametrize(("second_options", "expected_first"), [("", 50), ("-profile:v baseline", 55)])
def test_an_event_that_spans_connections_has_one_clip(second_options, expected_first):
    options = f"{SOUND} {X264} -g 25 -bf 0 -c:a aac -t 6"
    write_numbered("1.ts", options, numbered()[:60])
    write_numbered("2.ts", f"{options} {second_options}", numbered()[60:])
    bodies = iter([Path("1.ts").read_bytes(), Path("2.ts").read_bytes()])
    with servers.web(lambda _: ({}, [next(bodies, b"")])) as url:
        assert cut(url, 55, 100, end=111) == inclusive_range(expected_first, 100)
    assert read_times("clip.mp4") == pytest.approx(np.arange(101 - expected_first) / 10, abs=1e-3)
    assert loudness("clip.mp4") > 1000
