"""HTTP bodies, proxies, and interruption of blocked network calls."""

import signal
import socket
import threading
from pathlib import Path

import cv2
import pytest

from tests.helpers import ffmpeg, free_port, read_masks, read_rows, start_cli, texture, wait_until
from tests.media import servers
from tests.media.network_helpers import FRAME_COUNT, encode_video, read_stream, write_hls

CHUNKED = {"Transfer-Encoding": "chunked"}


@pytest.mark.parametrize("trailer", [b"", b"--f\r\n", b"--f--\r\n"])
@pytest.mark.parametrize("has_length", [True, False])
def test_multipart_mjpeg_is_not_damage(has_length, trailer):
    jpeg = cv2.imencode(".jpg", texture((48, 64)))[1].tobytes()
    jpeg = jpeg[:2] + b"\xff\xfe\x00\x08\r\n--x\n" + jpeg[2:]  # a comment that resembles a delimiter
    length_header = b"Content-Length: %d\r\n" % len(jpeg) * has_length
    part = b"--f\r\nContent-Type: image/jpeg\r\n%b\r\n%b\r\n" % (length_header, jpeg)
    headers = {"Content-Type": "multipart/x-mixed-replace;boundary=f", **CHUNKED}
    with servers.web(lambda _: (headers, [part * 12 + trailer])) as url:
        assert read_stream(url) == (12, [])


def test_an_mp4_with_its_index_last_is_read_by_ranges():
    noise = ["-f", "lavfi", "-i", "testsrc=d=4:r=10:s=320x240,noise=alls=50:allf=t"]
    ffmpeg(*noise, "-c:v", "libx264", "-preset", "ultrafast", "-qp", 0, "a.mp4")
    ranges = []

    def create_response(request):
        ranges.append(request.headers["Range"])
        return servers.serve_file(request)

    with servers.serve_http(create_response) as url:
        assert read_stream(f"{url}/a.mp4") == (FRAME_COUNT, [])
    assert 2 <= len(ranges) <= 4


def test_requests_go_through_the_proxy(monkeypatch):
    write_hls()
    with servers.serve_http(servers.serve_file) as proxy_url:
        monkeypatch.setenv("http_proxy", proxy_url)
        monkeypatch.setenv("no_proxy", "")
        assert read_stream(f"http://127.0.0.1:{free_port()}/master.m3u8") == (FRAME_COUNT, [])


@pytest.mark.parametrize("scheme", ["http", "rtsp", "rtsps"])
def test_sigint_ends_a_blocked_connect(scheme):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        process = start_cli("run", f"{scheme}://127.0.0.1:{server.getsockname()[1]}/x", "-m", "mog2")
        with server.accept()[0]:
            process.send_signal(signal.SIGINT)
            stderr = process.communicate(timeout=4)[1]  # shorter than the socket timeout
    assert process.returncode == 130
    assert b"Traceback" not in stderr


def test_sigint_ends_a_blocked_read_with_valid_outputs():
    is_finished = threading.Event()

    def generate_body():
        yield encode_video("mpegts")
        is_finished.wait(60)

    with servers.web(lambda _: (CHUNKED, generate_body())) as url:
        process = start_cli("run", url, "-m", "mog2", "--stats", "s.csv", "-o", "m.mkv")
        wait_until(lambda: Path("s.csv").exists() and len(read_rows("s.csv")) >= FRAME_COUNT - 5)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=4)  # shorter than the socket timeout
        is_finished.set()
    assert process.returncode == 130
    assert len(read_masks("m.mkv")) == len(read_rows("s.csv"))


@pytest.mark.parametrize("is_chunked", [True, False])
def test_a_file_that_is_truncated_on_the_server_is_damage(is_chunked):
    ffmpeg("-i", "-", "-c", "copy", "a.mkv", feed=encode_video("mpegts"))
    data = Path("a.mkv").read_bytes()[:-3000]
    with servers.web(lambda _: (CHUNKED if is_chunked else {"Content-Length": len(data)}, [data])) as url:
        _, damage = read_stream(url)
    assert "cut short" in damage[0]
