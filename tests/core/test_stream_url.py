"""No password is shown, however it is typed and wherever it is given."""

import base64
import http.server
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bgseg
from bgseg.core.stream_url import StreamUrl
from tests.helpers import cli, free_port, write_sequence

LOGINS = ["admin:hunter2 words@", "admin:hunter2#words@", "admin:12/hunter2?words@", "admin:hunter2@words@"]
TAILS = [
    "/x?loginpas=hunter2",
    "/x?a=1&b=hunter2 words",
    "/user=admin_password=hunter2_channel=1",
    "/?hunter2",
]


def is_clean(text):
    return "hunter2" not in text and "words" not in text


@pytest.mark.parametrize("scheme", ["http://", "rtsp://"])
@pytest.mark.parametrize(("login", "tail"), [*((login, "/x") for login in LOGINS), *(("", t) for t in TAILS)])
def test_a_stream_that_fails_shows_no_secret(scheme, login, tail):
    source = bgseg.read(f"{scheme}{login}127.0.0.1:{free_port()}{tail}", retry=0)
    assert is_clean(source.name + repr(vars(source)))
    with pytest.raises(bgseg.BgsegError, match="refused") as failure:
        list(source)
    assert is_clean(str(failure.value))


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "rtmp://{}"],
        ["run", "rtsp:/{}"],
        ["run", "{}"],
        ["run", "clip.mkv", "http://{}"],
        ["run", "clip.mkv", "-o", "rtsp://{}"],
        ["run", "clip.mkv", "--roi=http://{}"],
        ["run", "clip.mkv", "--start", "http://{}"],
        ["evaluate", "http://{}", "clip.mkv"],
        ["batch", "http://{}", "-o", "out"],
    ],
    ids=" ".join,
)
def test_an_address_in_the_wrong_place_shows_no_secret(arguments, clip):
    secret = "admin:hunter2 words@127.0.0.1/x?key=hunter2"
    status = 1 if len(arguments) == 2 or "batch" in arguments else 2
    assert is_clean(cli(*(word.format(secret) for word in arguments), status=status).stderr)


@pytest.fixture
def camera(clip):
    """It serves the clip only to the user `admin` with the password `hunter2 #words`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            known = (
                self.headers["Authorization"] == f"Basic {base64.b64encode(b'admin:hunter2 #words').decode()}"
            )
            data = clip.read_bytes() if known else b""
            self.send_response(200 if known else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://admin:hunter2 #words@127.0.0.1:{server.server_port}/v?loginpas=hunter2"
        server.shutdown()


def test_no_report_or_table_holds_a_secret(camera):
    done = cli("compare", camera, f"{camera}b", write_sequence("s"), "-m", "mog2")
    assert "60 frames" in done.stderr and "admin:***@" in Path("report.html").read_text()
    assert is_clean(done.stdout + done.stderr + Path("report.html").read_text().split("<script")[1])
    done = cli("compare", camera, "--truth", "s", "-m", "mog2", "-o", "scored.html")
    assert "run 'http://admin:***@" in done.stdout and is_clean(done.stdout + done.stderr)
    done = cli("batch", camera, "s", "-o", "out", "-m", "mog2", "--json", status=3)
    tables = "".join(file.read_text() for file in Path("out").rglob("*.[cjy]s*"))
    assert "admin:***@" in tables and is_clean(done.stdout + done.stderr + tables)


@given(st.text("ab #?/@:&=%é", max_size=6), st.text("ab #?/@:&=%é", max_size=6))
def test_any_password_is_masked(before, after):
    address = StreamUrl(f"rtsp://admin:{before}hunter2{after}@127.0.0.1/x?p=words")
    assert is_clean(f"{address} {address!r} {address.hide(address.reveal())}")


@pytest.mark.parametrize(
    ("login", "expected"),
    [("me@", ("me", "a%20b/c")), ("me:typed@", ("me", "typed")), ("me:@", ("me", "")), ("", None)],
)
def test_the_environment_gives_only_a_missing_password(login, expected, monkeypatch):
    monkeypatch.setenv("BGSEG_STREAM_PASSWORD", "a%20b/c")
    assert StreamUrl(f"rtsp://{login}127.0.0.1/x").reveal_login() == expected


def test_the_password_from_the_environment_is_masked(monkeypatch):
    monkeypatch.setenv("BGSEG_STREAM_PASSWORD", "hunter2 words")
    address = StreamUrl("rtsp://me@127.0.0.1/x")
    assert is_clean(f"{address!r} {address.hide(address.reveal())} {address.hide('hunter2 words')}")
