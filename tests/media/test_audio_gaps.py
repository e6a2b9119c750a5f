"""A clip covers its event when the audio stops, pauses or starts late. These tests use only the command."""

import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import bgseg
from tests.helpers import FFMPEG, cli, ffmpeg, read_rows, start_cli, walks, write_video
from tests.media import servers

FPS = 10
DURATION_SECONDS = 32
EVENT_START_SECONDS = 16  # the event lasts 2 s, and the default padding is 2 s
EXPECTED_INDICES = list(range(12 * FPS, 20 * FPS + 1))  # from the last keyframe before 14 s
BURST_FRAME_COUNT = 21 * FPS
INDEX_BITS = 9
BAR_WIDTH = 16
AUDIO_INTERVALS = {  # (start, end) in seconds
    "stops_before_clip": [(0, 12)],
    "stops_before_padding": [(0, 13.5)],
    "stops_in_event": [(0, 17)],
    "pauses_over_clip": [(0, 12), (26, 32)],
    "pauses_in_event": [(0, 16), (18, 32)],
    "resumes_before_clip": [(0, 2), (13.5, 32)],
    "starts_before_clip": [(8, 32)],
    "starts_in_event": [(17, 32)],
    "starts_after_clip": [(26, 32)],
}
EVENT_OPTIONS = ["-m", "mog2", "--exclude", "0,0,200,24", "--clips", "clips", "-o", "events.csv"]


@pytest.fixture(scope="module")
def video_path(tmp_path_factory):
    """H.264 without audio. Each frame shows its index as bars in the excluded region."""
    images = [frame.image for frame in walks(EVENT_START_SECONDS, seconds=DURATION_SECONDS, fps=FPS)]
    for index, image in enumerate(images):
        bits = (index >> np.arange(INDEX_BITS)) & 1
        image[:16, : INDEX_BITS * BAR_WIDTH] = np.repeat(40 + 170 * bits, BAR_WIDTH)[:, None]
    encoder = "-c:v libx264 -preset veryfast -crf 20 -pix_fmt yuv420p -g 30 -bf 0 -sc_threshold 0"
    return write_video(tmp_path_factory.mktemp("video") / "video.mp4", images, *encoder.split(), fps=FPS)


@pytest.fixture(params=AUDIO_INTERVALS)
def audio_case(request):
    return request.param


def mux_audio(video_path, audio_case, output_name):
    condition = "+".join(f"between(pts*tb,{start},{end})" for start, end in AUDIO_INTERVALS[audio_case])
    inputs = ["-i", video_path, "-f", "lavfi", "-i", f"sine=d={DURATION_SECONDS}"]
    # Dropping encoded packets leaves gaps in the timestamps of the audio.
    drop_filter = f"noise=drop='not({condition})'"
    ffmpeg(*inputs, "-c:v", "copy", "-c:a", "aac", "-bsf:a", drop_filter, output_name)
    return Path(output_name)


def split_mpegts_by_frame(path):
    """Split before each transport packet that starts a PES packet of the video, whose PID is 0x100."""
    data = path.read_bytes()
    offsets = [offset for offset in range(0, len(data), 188) if data[offset + 1 : offset + 3] == b"\x41\0"]
    return [data[start:end] for start, end in zip([0, *offsets[1:]], [*offsets[1:], None], strict=True)]


def wait_before_frame(index):
    """Slow the input down until the row exists, so that the clip is cut while the input is open."""
    if index >= BURST_FRAME_COUNT and not (Path("events.csv").exists() and read_rows("events.csv")):
        time.sleep(0.2)


def throttle_frames(chunks):
    for index, chunk in enumerate(chunks):
        wait_before_frame(index)
        yield chunk


def decode_index(image):
    bits = image[8, BAR_WIDTH // 2 :: BAR_WIDTH, 1][:INDEX_BITS] > 128
    return int(bits @ (1 << np.arange(INDEX_BITS)))


def assert_clip_covers_event(audio_case):
    (row,) = read_rows("events.csv")
    assert int(row["start_frame"]) == EVENT_START_SECONDS * FPS + 1
    frames = list(bgseg.read(row["clip"]))
    indices = [decode_index(frame.image) for frame in frames]
    assert indices == EXPECTED_INDICES
    assert frames[-1].time - frames[0].time == pytest.approx(8, abs=0.05)
    if any(start < 19 and end > 15 for start, end in AUDIO_INTERVALS[audio_case]):
        assert has_audible_audio(row["clip"])


def has_audible_audio(clip_path):
    decoding = subprocess.run([*FFMPEG, "-nostdin", "-i", clip_path, "-f", "s16le", "-"], capture_output=True)
    samples = np.frombuffer(decoding.stdout, np.int16)
    return samples.size > 0 and samples.std() > 1000


@pytest.mark.parametrize("input_name", ["input.mp4", "input.mkv", "input.ts"])
def test_clip_from_file_covers_event(input_name, video_path, audio_case):
    cli("events", mux_audio(video_path, audio_case, input_name), *EVENT_OPTIONS)
    assert_clip_covers_event(audio_case)


def test_clip_from_pipe_covers_event(video_path, audio_case):
    chunks = split_mpegts_by_frame(mux_audio(video_path, audio_case, "input.ts"))
    with start_cli("events", "-", *EVENT_OPTIONS, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.writelines(throttle_frames(chunks))
        stderr = process.communicate(timeout=60)[1]
    assert process.returncode == 0, stderr
    assert_clip_covers_event(audio_case)


def test_clip_from_http_stream_covers_event(video_path, audio_case):
    chunks = split_mpegts_by_frame(mux_audio(video_path, audio_case, "input.ts"))
    with servers.web(lambda _: ({"Transfer-Encoding": "chunked"}, throttle_frames(chunks))) as url:
        cli("events", url, *EVENT_OPTIONS)
    assert_clip_covers_event(audio_case)


def test_clip_from_rtsp_stream_covers_event(video_path, audio_case):
    stream = ffmpeg("-i", video_path, "-c", "copy", "-f", "h264", "-")
    with servers.recorder(stream, True, AUDIO_INTERVALS[audio_case], wait_before_frame) as url:
        cli("events", url, *EVENT_OPTIONS)
    assert_clip_covers_event(audio_case)
