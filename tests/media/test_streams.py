"""How streams keep time, and how they end."""

import contextlib
import itertools
import json
import signal
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

import bgseg
from tests.helpers import FFMPEG, cli, ffmpeg, read_rows, start_cli, wait_until, walks, write_walks
from tests.media import servers
from tests.media.test_clips import X264, is_copy, loudness, red_frames

CHUNKED = {"Transfer-Encoding": "chunked"}


def encoded(*options, seconds=4):
    return ffmpeg("-i", write_walks("n.mkv", 1, seconds=seconds), *options, "-")


def count(address, most=200, **values):
    source = bgseg.read(address, retry=values.pop("retry", 2), **values)
    return len(list(itertools.islice(source, most))), source.damage


def test_an_mjpeg_camera_is_timed_by_arrival():
    def pictures():
        began = time.monotonic()
        for frame in walks(2, seconds=5, fps=5):
            time.sleep(max(began + frame.time - time.monotonic(), 0))
            jpeg = cv2.imencode(".jpg", frame.image)[1].tobytes()
            yield b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)

    with servers.web(
        lambda _: ({"Content-Type": "multipart/x-mixed-replace;boundary=f", **CHUNKED}, pictures())
    ) as url:
        times = [frame.time for frame in bgseg.read(url)]
    assert len(times) == 25 and np.median(abs(times - np.arange(25) / 5)) < 0.25


@pytest.mark.parametrize("framing", ["length", "ranges", "chunked", "closed"])
@pytest.mark.parametrize("kind", ["webm", "mp4"])
def test_a_stored_file_is_read_once(kind, framing):
    if kind == "mp4":  # with its index at the end, and too long for ffmpeg's buffer
        ffmpeg("-i", write_walks("n.mkv", 1, seconds=4), "-c:v", "libx264", "-qp", 0, "a.mp4")
    data = (
        Path("a.mp4").read_bytes() if kind == "mp4" else encoded("-c:v", "libvpx", "-live", 1, "-f", "webm")
    )
    headers = {"length": {"Content-Length": len(data)}, "chunked": CHUNKED, "closed": {}}.get(framing)
    if headers is None:
        import flask
        from werkzeug.serving import make_server

        Path("a.bin").write_bytes(data)
        app = flask.Flask("files", static_folder=Path.cwd(), static_url_path="")
        with servers.running(make_server("127.0.0.1", 0, app, threaded=True)) as port:
            assert count(f"http://127.0.0.1:{port}/a.bin") == (40, [])
        return
    with servers.web(lambda _: (headers, [data])) as url:
        assert count(url) == (40, [])


def test_a_stored_file_that_breaks_off_is_damaged_and_not_read_again():
    data = encoded(*X264.split(), "-f", "mpegts")
    with servers.web(lambda _: ({"Content-Length": len(data)}, [data[: len(data) * 3 // 4]])) as url:
        frames, damage = count(url)
    assert 0 < frames < 40 and "cut short" in damage[0]


@pytest.mark.parametrize("name", ["live.m3u8", "master.m3u8"])
def test_a_live_playlist_that_ends_is_over(name):
    hls = ["-g", 10, "-f", "hls", "-hls_time", 1, "-master_pl_name", "master.m3u8", "live.m3u8"]
    ffmpeg("-i", write_walks("n.mkv", 1, seconds=4), *X264.split(), "-b:v", "1M", *hls)
    requests = itertools.count()

    def answer(path):
        data = Path(path[1:]).read_bytes()
        if path == "/live.m3u8" and next(requests) < 3:
            data = data[: data.rindex(b"#EXTINF")]
        return {"Content-Length": len(data)}, [data]

    with servers.web(answer) as url:
        assert count(f"{url}/{name}") == (40, [])


def test_only_a_bye_ends_an_rtsp_recording():
    stream = encoded(*X264.split(), "-bf", 0, "-f", "h264")
    with servers.recorder(stream, says_bye=True) as url:
        assert count(url) == (40, [])
    with servers.recorder(stream, says_bye=False) as url:
        assert count(url, 60)[0] == 60


def test_null_packets_are_a_stall_and_a_new_size_is_named(caplog):
    parts = [encoded("-s", size, *X264.split(), "-bf", 0, "-f", "mpegts") for size in ("200x120", "100x60")]

    def body():
        yield parts.pop(0)
        while parts:
            yield b"\x47\x1f\xff\x10".ljust(188, b"\xff") * 20
            time.sleep(0.02)

    with servers.web(lambda _: (CHUNKED, body())) as url:
        shapes = [frame.image.shape for frame in bgseg.read(url, retry=5)]
    assert len(shapes) >= 78 and set(shapes) == {(120, 200, 3)}
    assert "no picture came for 5 s" in caplog.text and "the size changes to 100x60" in caplog.text


def test_https_takes_the_certificate_that_is_given():
    servers.certificate("camera")
    data = encoded(*X264.split(), "-f", "mpegts")
    with servers.web(lambda _: (CHUNKED, [data]), is_secure=True) as url:
        assert "--trust-certificate" in cli("run", url, status=1).stderr
        assert count(url, trust_certificate="camera.pem") == (40, [])
        assert "no certificate" in cli("run", url, "--trust-certificate", "n.mkv", status=2).stderr


@contextlib.contextmanager
def publishing(port):
    if not Path("a.mp4").exists():
        sound = ["-f", "lavfi", "-i", "sine=d=8"]
        ffmpeg("-i", write_walks("n.mkv", 3, seconds=8), *sound, *X264.split(), "-bf", 0, "-g", 10, "a.mp4")
    sending = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{port}/door"]
    with subprocess.Popen(
        [*FFMPEG, "-nostdin", "-re", "-stream_loop", "-1", "-i", "a.mp4", *sending]
    ) as camera:
        try:
            wait_until(lambda: reads(f"rtsp://me:s3cr@t@127.0.0.1:{port}/door"), 30)
            yield
        finally:
            camera.kill()


def reads(address):
    with contextlib.suppress(bgseg.BgsegError):
        return count(address, 1)[0]


def test_rtsp_with_a_password_a_drop_and_a_clip_with_sound():
    with servers.mediamtx() as (port, _):
        with publishing(port):
            said = cli("run", f"rtsp://me:wrong@127.0.0.1:{port}/door", status=1).stderr
            assert "401" in said and "wrong" not in said
            address = f"rtsp://me:s3cr@t@127.0.0.1:{port}/door"
            process = start_cli("events", address, "-m", "mog2", "-o", "e.csv", "--clips", "c", "--retry", 60)
            wait_until(lambda: Path("e.csv").exists() and len(read_rows("e.csv")) >= 2)
        before = len(read_rows("e.csv"))
        with publishing(port):
            wait_until(lambda: len(read_rows("e.csv")) >= before + 2)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 130 and "lost after" in said and "s3cr" not in said
    clips = [row["clip"] for row in read_rows("e.csv")]
    assert is_copy(clips[1], "a.mp4")
    for clip in (clips[1], clips[before + 1]):
        assert red_frames(clip) == 21 and loudness(clip) > 1000


def test_rtsps_is_verified_and_takes_the_certificate_that_is_given():
    with servers.mediamtx() as (port, secure_port), publishing(port):
        servers.certificate("other")
        command = [
            "run",
            f"rtsps://me:s3cr@t@127.0.0.1:{secure_port}/door",
            "-m",
            "mog2",
            "--end",
            5,
            "--json",
        ]
        assert "--trust-certificate" in cli(*command, status=1).stderr
        assert "is not" in cli(*command, "--trust-certificate", "other.pem", status=1).stderr
        assert json.loads(cli(*command, "--trust-certificate", "camera.pem").stdout)["frames"] == 5
