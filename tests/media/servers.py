"""Servers on loopback that behave as cameras and recorders do."""

import contextlib
import hashlib
import http.server
import itertools
import re
import shutil
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.helpers import free_port, wait_until


@contextlib.contextmanager
def running(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield server.server_address[1]
    finally:
        server.shutdown()
        server.server_close()


def enable_tls(server):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("camera.pem", "camera.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)


@contextlib.contextmanager
def web(answer, is_secure=False):
    """`answer(path)` gives the headers and an iterable of the body's parts."""
    with serve_http(lambda request: (200, *answer(request.path)), is_secure) as url:
        yield url


@contextlib.contextmanager
def serve_http(create_response, is_secure=False):
    """`create_response(request)` returns the status, the headers and an iterable of body chunks.

    A list as a header's value repeats the header.
    """

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            status, headers, parts = create_response(self)
            self.send_response(status)
            for key, value in {"Connection": "close", **headers}.items():
                for item in value if isinstance(value, list) else [value]:
                    self.send_header(key, item)
            self.end_headers()
            is_chunked = "Transfer-Encoding" in headers
            with contextlib.suppress(OSError):
                for part in parts:
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(part), part) if is_chunked else part)
                self.wfile.write(b"0\r\n\r\n" * is_chunked)

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if is_secure:
        enable_tls(server)
    with running(server) as port:
        yield f"http{'s' * is_secure}://127.0.0.1:{port}"


def serve_file(request):
    """Return the response for a file in the working directory, with support for ranges."""
    path = Path(urlsplit(request.path).path[1:])
    if not path.is_file():
        return 404, {"Content-Length": 0}, []
    data = path.read_bytes()
    if match := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", "")):
        data = data[int(match[1]) : int(match[2] or len(data)) + 1]
    return 206 if match else 200, {"Content-Length": len(data), "Accept-Ranges": "bytes"}, [data]


def certificate(name):
    """Self-signed, for a name that is not the address, as a camera's is."""
    create_certificate(name, "IPC-0042")


def create_certificate(name, common_name, *options):
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", f"{name}.key"]
    command = [
        "openssl",
        "req",
        "-x509",
        *key,
        "-subj",
        f"/CN={common_name}",
        *options,
        "-out",
        f"{name}.pem",
    ]
    subprocess.run(command, check=True, capture_output=True)


def create_certificate_chain(subject_alt_name):
    """Write the CA to ca.pem, the leaf that it signed to leaf.pem, and both to camera.pem."""
    create_certificate("ca", "Test CA", "-addext", "keyUsage=keyCertSign")
    extensions = ["-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName={subject_alt_name}"]
    create_certificate("camera", "IPC-0042", "-CA", "ca.pem", "-CAkey", "ca.key", *extensions)
    shutil.copy("camera.pem", "leaf.pem")
    Path("camera.pem").write_text(Path("leaf.pem").read_text() + Path("ca.pem").read_text())


def verify_digest(authorization, method, algorithm, password):
    """Return whether `authorization` answers a challenge with realm "camera", nonce "abc" and qop "auth"."""
    fields = {key: value.strip('"') for key, value in re.findall(r'(\w+)=("[^"]*"|[^,\s]+)', authorization)}
    hash_name = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}[
        algorithm.removesuffix("-sess")
    ]

    def hash_values(*values):
        return hashlib.new(hash_name, ":".join(values).encode()).hexdigest()

    client_nonce = fields.get("cnonce", "")
    secret = hash_values("me", "camera", password)
    if algorithm.endswith("-sess"):
        secret = hash_values(secret, "abc", client_nonce)
    request_hash = hash_values(method, fields.get("uri", ""))
    expected = hash_values(secret, "abc", fields.get("nc", ""), client_nonce, "auth", request_hash)
    return fields.get("response") == expected


@contextlib.contextmanager
def recorder(
    stream,
    says_bye,
    audio_intervals=(),
    before_frame=lambda index: None,
    get_challenges=None,
    is_secure=False,
):
    """Plays H.264 of one slice a frame by RTSP, with timestamps for 10 fps. Then it says BYE, or hangs up.

    A G.711 track has packets only within `audio_intervals`, which are (start, end) in seconds.
    `before_frame(index)` can delay a frame; otherwise all are sent at once.
    `get_challenges(request)` returns the WWW-Authenticate values for a request that is not authorized.
    """
    sdp = b"v=0\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:1\r\n"
    if audio_intervals:
        sdp += b"m=audio 0 RTP/AVP 0\r\na=rtpmap:0 PCMU/8000\r\na=control:2\r\n"
    square_wave = (b"\x20" * 10 + b"\xa0" * 10) * 40  # 0.1 s

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.url = b"rtsp://127.0.0.1:%d/recording" % self.server.server_address[1]
            while request := b"\n".join(iter(lambda: self.rfile.readline().strip(b"\r\n"), b"")):
                body, number = sdp * request.startswith(b"DESCRIBE"), re.search(rb"CSeq: (\d+)", request)
                if number and get_challenges and (challenges := get_challenges(request.decode())):
                    headers = "".join(
                        f"WWW-Authenticate: {challenge}\r\n" for challenge in challenges
                    ).encode()
                    self.wfile.write(
                        b"RTSP/1.0 401 Unauthorized\r\nCSeq: %b\r\n%b\r\n" % (number[1], headers)
                    )
                    continue
                if number and b"TEARDOWN" not in request:
                    head = b"RTSP/1.0 200 OK\r\nCSeq: %b\r\nContent-Length: %d\r\n" % (number[1], len(body))
                    if channels := re.search(rb"interleaved=\d-\d", request):
                        head += b"Transport: RTP/AVP/TCP;unicast;%b\r\n" % channels[0]
                    if request.startswith(b"PLAY"):  # gives both tracks the same time origin
                        head += b"RTP-Info: url=%b/1;rtptime=1,url=%b/2;rtptime=1\r\n" % (self.url, self.url)
                    self.wfile.write(head + b"Session: 1\r\n\r\n" + body)
                if request.startswith(b"PLAY"):
                    self.play()

        def play(self):
            frame_index = 0
            audio_sequence_numbers = itertools.count()
            for index, unit in enumerate(re.split(b"\0?\0\0\1", stream)[1:]):
                is_picture = unit[0] & 31 in (1, 5)
                if is_picture:
                    before_frame(frame_index)
                header = struct.pack(">BBHII", 128, 96 + 128 * is_picture, index, 1 + 9000 * frame_index, 1)
                self.send(0, header + unit)
                if is_picture and any(start <= frame_index / 10 < end for start, end in audio_intervals):
                    sequence_number = next(audio_sequence_numbers)
                    header = struct.pack(">BBHII", 128, 0, sequence_number, 1 + 800 * frame_index, 2)
                    self.send(2, header + square_wave)
                frame_index += is_picture
            if says_bye:
                report = struct.pack(">BBHI20x", 128, 200, 6, 1)
                for channel in (1, 3) if audio_intervals else (1,):
                    self.send(channel, report + struct.pack(">BBHI", 129, 203, 1, 1))
            else:
                self.connection.shutdown(socket.SHUT_WR)

        def send(self, channel, packet):
            self.wfile.write(struct.pack(">cBH", b"$", channel, len(packet)) + packet)

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    if is_secure:
        enable_tls(server)
    with running(server) as port:
        yield f"rtsp{'s' * is_secure}://127.0.0.1:{port}/recording"


MEDIAMTX = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspsAddress: 127.0.0.1:{secure_port}
rtspTransports: [tcp]
rtspEncryption: optional
rtspServerKey: camera.key
rtspServerCert: camera.pem
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}]}}
  - {{user: me, pass: "s3cr@t", permissions: [{{action: read}}]}}
paths: {{all_others: }}
"""


@contextlib.contextmanager
def mediamtx():
    """Gives its plain port and its secure one."""
    if not shutil.which("mediamtx"):
        pytest.skip("RTSP is not tested against a real server, since there is no mediamtx on PATH")
    certificate("camera")
    port, secure_port = free_port(), free_port()
    Path("mediamtx.yml").write_text(MEDIAMTX.format(port=port, secure_port=secure_port))

    def listens():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", secure_port))

    with subprocess.Popen(["mediamtx", "mediamtx.yml"]) as server:
        try:
            wait_until(listens, 20)
            yield port, secure_port
        finally:
            server.kill()
