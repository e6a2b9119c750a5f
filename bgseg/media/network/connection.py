"""One connection to a network stream: opens its container and determines how it ended."""

import io
import math
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import av
import httpx2
from av.container import InputContainer

from bgseg.core.stream_url import StreamUrl
from bgseg.media.decoder import ALLOWED_FORMATS, LOW_LATENCY_OPTIONS, VideoDecoder, open_container
from bgseg.media.integrity import find_container_error
from bgseg.media.network.body import ChunkReader, RangeReader, iterate_body, iterate_range, peek_bytes
from bgseg.media.network.deadline import KEYFRAME_SECONDS, STALL_SECONDS, Deadline
from bgseg.media.network.hls import HlsLoader
from bgseg.media.network.multipart import add_part_lengths
from bgseg.media.network.session import HttpSession
from bgseg.media.network.tls import TlsConfig

UNBOUNDED_LENGTH = 2**31 - 1  # some cameras declare at least this Content-Length
HEAD_BYTES = 64
MP4_HEAD_BYTES = 4096
BYE_PROBE_SECONDS = 0.1
RTSPS_PORT = 322


class Connection(ExitStack):
    """Exiting the context closes the container and the sockets."""

    def __init__(self, address: StreamUrl, tls: TlsConfig, deadline: Deadline) -> None:
        super().__init__()
        self.is_file = False  # another connection would repeat the content
        self.start_time: float | None = None  # monotonic time at which a live HTTP body began
        self.segment_errors: list[Exception] = []
        self._address = address
        self._tls = tls
        self._deadline = deadline
        self.read_errors: list[Exception] = []
        self._hls: HlsLoader | None = None
        self._response: httpx2.Response | None = None
        self._head = b""  # the first bytes of its body
        self._is_delimited = False  # the HTTP body's framing declares its end

    def open_container(self) -> InputContainer:
        self._deadline.restart(KEYFRAME_SECONDS)
        self._container = self._open_rtsp() if self._address.scheme.startswith("rtsp") else self._open_http()
        return self._container

    def _open_input(self, file: Any, options: dict[str, str], **arguments: Any) -> InputContainer:
        options = LOW_LATENCY_OPTIONS | {"protocol_whitelist": "none"} | options
        return self.enter_context(open_container(file, options, timeout=self._deadline, **arguments))

    def _open_rtsp(self) -> InputContainer:
        options = {"rtsp_flags": "prefer_tcp", "timeout": str(round(STALL_SECONDS * 1e6))}
        options |= {"protocol_whitelist": "tcp,tls,rtp,udp", "format_whitelist": f"{ALLOWED_FORMATS},rtsp"}
        with tempfile.TemporaryDirectory() as directory:
            if self._address.scheme == "rtsps":
                url = urlsplit(self._address.reveal(login=False))
                ca_path = Path(directory, "ca.pem")
                options |= self._tls.create_ffmpeg_options(
                    url.hostname or "", url.port or RTSPS_PORT, ca_path
                )
            return self._open_input(self._address.reveal(), options)

    def _open_http(self) -> InputContainer:
        session = self.enter_context(closing(HttpSession(self._address, self._tls, self._deadline)))
        response = self._response = session.fetch_response(session.url)
        start_time = time.monotonic()
        head, chunks = peek_bytes(iterate_body(session, response), HEAD_BYTES)
        self._head = head
        content_type = response.headers.get("Content-Type", "").lower()
        if b"#EXTM3U" in head[:10] or "mpegurl" in content_type:
            self._hls = HlsLoader(session, self.read_errors.append, self.segment_errors.append)
            playlist = io.BytesIO(self._hls.parse_playlist(session.url, str(response.url), chunks))
            options = {
                "format_whitelist": f"{ALLOWED_FORMATS},hls",
                "http_persistent": "0",
                "http_multiple": "0",
            }
            playlist.name = session.url
            return self._open_input(playlist, options, format="hls", io_open=self._hls.open_resource)

        def create_reader(chunks: Iterator[bytes]) -> ChunkReader:
            return ChunkReader(chunks, self.read_errors.append)

        size = int(response.headers.get("Content-Length", 0))
        accepts_ranges = size > 0 and response.headers.get("Accept-Ranges") == "bytes"
        is_multipart = head.lstrip().startswith(b"--")
        self._is_delimited = size > 0 or "Transfer-Encoding" in response.headers
        self.is_file = (accepts_ranges or 0 < size < UNBOUNDED_LENGTH) and "multipart/" not in content_type
        if is_multipart:
            chunks = add_part_lengths(io.BufferedReader(create_reader(chunks)))
        elif self.is_file and accepts_ranges:
            file = RangeReader(
                create_reader(chunks),
                size,
                lambda start: create_reader(iterate_range(session, session.url, start)),
            )
            return self._open_input(file, {})
        elif head[4:8] == b"ftyp":
            head, chunks = peek_bytes(chunks, MP4_HEAD_BYTES)
            if b"moov" not in head.partition(b"mdat")[0]:  # the index is last, so the demuxer must seek
                self.is_file = self._is_delimited = True
                spool_file = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                self._deadline.restart(math.inf)
                shutil.copyfileobj(create_reader(chunks), spool_file)
                spool_file.seek(0)
                return self._open_input(spool_file, {})
        self.start_time = None if self.is_file else start_time
        return self._open_input(create_reader(chunks), {})

    def get_frame_timeout(self, fps: float | None) -> float:
        if self.is_file:
            return math.inf
        return KEYFRAME_SECONDS if self._hls else STALL_SECONDS + 2 / (fps or math.inf)

    def find_damage(self, decoder: VideoDecoder) -> str | None:
        """Return the damage in a container that `decoder` has read to its declared end."""
        if decoder.error or not self._response:
            return decoder.error
        size = int(self._response.headers.get("Content-Length", self._response.num_bytes_downloaded))
        return find_container_error(decoder, io.BytesIO(self._head), size)

    def has_declared_end(self, demux_error: Exception | None) -> bool:
        """Return whether the server ended the stream. Call it after the demuxer's last packet."""
        if self._hls:
            return self._hls.has_endlist
        if demux_error:
            return False
        if self._address.scheme.startswith("rtsp"):
            return self._has_received_bye()
        return self._is_delimited and not self.read_errors

    def _has_received_bye(self) -> bool:
        """FFmpeg reports EOF after a BYE and after a drop, but reads the socket again only after a drop.

        Such a read fails with a zero timeout if the microsecond clock has advanced, so it is repeated.
        """
        self._deadline.restart(0)
        end_time = time.monotonic() + BYE_PROBE_SECONDS
        try:
            while time.monotonic() < end_time:
                list(self._container.demux())
        except av.FFmpegError:
            return False
        return True
