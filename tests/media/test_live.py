"""Standard input and output, streams on loopback, and late starts."""

import contextlib
import json
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import bgseg
from bgseg.core.frame_range import Timecode
from bgseg.media.decoder import VideoDecoder, open_container
from bgseg.media.seeking import find_seek_point
from tests.helpers import (
    COMMAND,
    FFMPEG,
    PARK,
    cli,
    ffmpeg,
    free_port,
    moving_square,
    names,
    read_masks,
    read_rows,
    segment,
    start_cli,
    wait_until,
    write_long_video,
    write_sequence,
)

FRAMES = moving_square(40, first=15)[0]


def test_from_a_pipe_to_a_pipe(clip):
    piped = subprocess.run(
        [*COMMAND, "run", "-", "-o", "-"], input=clip.read_bytes(), capture_output=True, check=True
    )
    masks = np.frombuffer(ffmpeg("-i", "-", "-f", "rawvideo", "-", feed=piped.stdout), np.uint8)
    assert np.array_equal(masks.reshape(20, 48, 64), segment(bgseg.create(), moving_square()[0]))


def test_masks_leave_while_the_pipe_is_still_open(clip):
    with start_cli("run", "-", "-o", "out", stdin=subprocess.PIPE) as process:
        process.stdin.write(ffmpeg("-i", clip, "-f", "yuv4mpegpipe", "-pix_fmt", "yuv444p", "-"))
        process.stdin.flush()
        wait_until(Path("out/bin000020.png").exists)
        process.stdin.close()
    assert process.returncode == 0


def test_a_closed_pipe_ends_the_command_quietly():
    with start_cli(
        "run", write_long_video("long.mkv", 500), "-o", "-", "-q", stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.read(9) == b"YUV4MPEG2"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_a_closed_pipe_costs_the_other_outputs_nothing():
    arguments = "run", write_long_video("long.mkv", 50), "-o", "-", "-o", "full.mkv"
    with start_cli(*arguments, stdout=subprocess.PIPE) as process:
        process.stdout.read(100)
        process.stdout.close()
        assert b"1000 frames" in process.stderr.read()
    assert process.returncode == 0 and len(read_masks("full.mkv")) == 1000


def test_a_closed_pipe_hides_no_failure():
    sequence = write_sequence("s")
    with start_cli(
        "run", sequence, "--truth", sequence, "-m", "mog2", "--min-f", 1, stdout=subprocess.PIPE
    ) as process:
        process.stdout.close()
        process.stderr.read()
    assert process.returncode == 4


@contextlib.contextmanager
def camera(port, *options):
    sending = [
        "-c:v",
        "mpeg2video",
        "-q:v",
        "3",
        "-g",
        "5",
        "-f",
        "mpegts",
        "-listen",
        "1",
        f"http://127.0.0.1:{port}/live",
    ]
    with subprocess.Popen(
        [*FFMPEG, *options, "-i", PARK / "input.mp4", *sending], stdin=subprocess.DEVNULL
    ) as server:
        try:
            yield server
        finally:
            server.kill()


def test_a_stream_that_ends_is_read_whole_with_its_events():
    with camera(port := free_port()):
        found = json.loads(
            cli("events", f"http://127.0.0.1:{port}/live", "--clips", "clips", "--json").stdout
        )
    assert found["frames"] == 250 and len(found["events"]) == 1
    assert len(read_masks(found["events"][0]["clip"])) == 250


def rows():
    return len(read_rows("s.csv")) if Path("s.csv").exists() else 0


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["drop", "stall"])
def test_a_lost_stream_is_retried_and_its_password_is_not_shown(fault):
    address = f"http://me:s3cr%40t@127.0.0.1:{(port := free_port())}/live"
    with camera(port, "-re", "-stream_loop", "-1") as server:
        process = start_cli("run", address, "-m", "mog2", "--stats", "s.csv", "--retry", 3)
        wait_until(lambda: rows() > 10)
        server.send_signal(fault)
        messages = process.stderr.readline()
        assert b"lost after" in messages
    before = rows()
    with camera(port, "-re", "-stream_loop", "-1"):
        wait_until(lambda: rows() > before + 20)
    messages += process.communicate(timeout=60)[1]
    assert process.returncode == 3 and b"did not come back" in messages
    assert len(read_masks("stream_mask.mkv")) == rows()
    assert (np.diff([float(row["time"]) for row in read_rows("s.csv")]) > 0).all()
    assert b"s3cr" not in messages + b"".join(Path(name).read_bytes() for name in names())


def test_a_stream_that_outruns_its_reader_drops_the_oldest_frames(caplog):
    with camera(port := free_port(), "-re", "-t", "5"):
        numbers = [time.sleep(0.15) or frame.number for frame in bgseg.read(f"http://127.0.0.1:{port}/live")]
    assert numbers == sorted(numbers) and numbers[-1] == 125
    assert int(re.search(r"dropped (\d+) frames", caplog.text)[1]) == 125 - len(numbers) > 0


def test_an_address_that_does_not_answer():
    message = cli("run", f"rtsp://me:hunter2@127.0.0.1:{free_port()}/x", "--retry", 0, status=1).stderr
    assert "refused" in message and "hunter2" not in message and not names()


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts", "v.avi"])
def test_a_late_start_gives_the_frames_of_a_full_reading(name):
    ffmpeg("-stream_loop", 1, "-i", PARK / "input.mp4", "-s", "80x60", "-c:v", "libx264", "-g", 40, name)
    whole = list(bgseg.read(name))
    if name == "v.mp4":
        with open_container(Path(name)) as container:
            assert find_seek_point(VideoDecoder(container, name), Timecode(333))
    for start in (333, f"{whole[332].time}s"):
        late = list(bgseg.read(name, start))
        assert [frame[1:] for frame in late] == [frame[1:] for frame in whole[332:]]
        assert np.array_equal(late[0].image, whole[332].image)
