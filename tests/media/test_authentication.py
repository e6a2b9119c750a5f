"""Logins over HTTP and RTSP, and where credentials are sent."""

import base64
import logging
import re
from pathlib import Path

import pytest

import bgseg
from tests.media import servers
from tests.media.network_helpers import FRAME_COUNT, add_login, encode_video, read_stream, write_hls

DIGEST_CASES = [
    (["MD5"], "auth"),
    (["MD5-sess"], "auth"),
    (["SHA-256"], "auth"),
    (["SHA-512-256", "SHA-256"], "auth"),
    (["SHA-512-256", "MD5"], "auth"),
]
QOP_LIST_CASE = (["MD5"], "auth-int, auth")
RTSP_QOP_XFAIL = pytest.mark.xfail(strict=True, reason="FFmpeg omits qop if auth-int precedes auth")


def create_challenges(authorization, method, algorithms, qop):
    """Return no challenges if `authorization` is valid."""
    if any(servers.verify_digest(authorization, method, algorithm, "s3cr/t") for algorithm in algorithms):
        return []
    return [f'Digest realm="camera", nonce="abc", algorithm={name}, qop="{qop}"' for name in algorithms]


@pytest.mark.parametrize(("algorithms", "qop"), [*DIGEST_CASES, QOP_LIST_CASE], ids=str)
def test_http_digest_login(algorithms, qop):
    write_hls()

    def create_response(request):
        if challenges := create_challenges(request.headers.get("Authorization", ""), "GET", algorithms, qop):
            return 401, {"WWW-Authenticate": ['Basic realm="camera"', *challenges]}, []
        return servers.serve_file(request)

    with servers.serve_http(create_response) as url:
        assert read_stream(add_login(f"{url}/master.m3u8", "me:s3cr%2Ft")) == (FRAME_COUNT, [])
        with pytest.raises(bgseg.BgsegError, match="401"):
            read_stream(add_login(f"{url}/master.m3u8", "me:wrong"))


@pytest.mark.parametrize(
    ("algorithms", "qop"), [*DIGEST_CASES, pytest.param(*QOP_LIST_CASE, marks=RTSP_QOP_XFAIL)], ids=str
)
def test_rtsp_digest_login_with_the_password_from_the_environment(algorithms, qop, monkeypatch):
    def get_challenges(request):
        authorization = "".join(re.findall("Authorization: (.*)", request))
        return create_challenges(authorization, request.split()[0], algorithms, qop)

    monkeypatch.setenv("BGSEG_STREAM_PASSWORD", "s3cr/t")
    with servers.recorder(encode_video("h264"), says_bye=True, get_challenges=get_challenges) as url:
        assert read_stream(add_login(url, "me")) == (FRAME_COUNT, [])
        with pytest.raises(bgseg.BgsegError, match="401"):
            read_stream(add_login(url, "me:wrong"))


@pytest.mark.parametrize("path", ["/redirect", "/v.m3u8"])
def test_credentials_go_to_no_other_origin(path):
    write_hls()
    authorizations = []

    def create_foreign_response(request):
        authorizations.append(request.headers["Authorization"])
        return 401, {"WWW-Authenticate": 'Basic realm="camera"'}, []

    def create_response(request):
        if request.headers["Authorization"] != f"Basic {base64.b64encode(b'me:s3cret').decode()}":
            return 401, {"WWW-Authenticate": 'Basic realm="camera"'}, []
        if request.path == "/redirect":
            return 302, {"Location": foreign_url}, []
        return servers.serve_file(request)

    with (
        servers.serve_http(create_foreign_response) as foreign_url,
        servers.serve_http(create_response) as url,
    ):
        Path("v.m3u8").write_text(re.sub(r"v\d\.ts", rf"{foreign_url}/\g<0>", Path("v.m3u8").read_text()))
        with pytest.raises(bgseg.BgsegError, match="401"):
            read_stream(add_login(url + path, "me:s3cret"))
    assert set(authorizations) == {None}


def test_no_library_logs_the_query(caplog):
    write_hls()
    with caplog.at_level(logging.DEBUG), servers.serve_http(servers.serve_file) as url:
        read_stream(f"{url}/v.m3u8?token=hunter2")
    assert "hunter2" not in caplog.text
