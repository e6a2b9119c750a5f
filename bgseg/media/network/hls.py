"""Fetches playlists, keys and segments for FFmpeg's HLS demuxer."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import urljoin

from cryptography.hazmat.primitives import ciphers, padding

from bgseg.media.network.body import ChunkReader, iterate_body, iterate_range
from bgseg.media.network.session import HttpSession

MAX_PLAYLIST_BYTES = 10_000_000
_URI = re.compile(r'^[^#\s].*|(?<=[:,]URI=")[^"]+', re.MULTILINE)


class HlsLoader:
    """`on_loss` receives errors of playlists, and `on_damage` those of segments and keys."""

    def __init__(
        self,
        session: HttpSession,
        on_loss: Callable[[Exception], None],
        on_damage: Callable[[Exception], None],
    ) -> None:
        self.has_endlist = False
        self._session = session
        self._on_loss = on_loss
        self._on_damage = on_damage
        self._next_sequence_numbers: dict[str, int | None] = {session.url: None}  # by playlist URL
        self._gap_urls: set[str] = set()  # placeholders, with which MediaMTX pads a new playlist

    def open_resource(self, url: str, flags: int, options: dict[str, str]) -> ChunkReader:
        """PyAV's `io_open` callback. Every URL goes to the HTTP session, so no local file is opened."""
        if url in self._next_sequence_numbers:
            return ChunkReader(self._fetch_playlist(url), self._on_loss)
        if url in self._gap_urls:
            return ChunkReader(iter(()), self._on_damage)
        start = int(options.get("offset", 0))
        end = int(options.get("end_offset", 0)) or None
        chunks: Iterator[bytes] = iterate_range(self._session, re.sub("^crypto[+:]", "", url), start, end)
        if "key" in options:
            chunks = _decrypt_segment(chunks, bytes.fromhex(options["key"]), bytes.fromhex(options["iv"]))
        return ChunkReader(chunks, self._on_damage)

    def _fetch_playlist(self, url: str) -> Iterator[bytes]:
        response = self._session.fetch_response(url)
        yield self.parse_playlist(url, str(response.url), iterate_body(self._session, response))

    def parse_playlist(self, url: str, base_url: str, chunks: Iterator[bytes]) -> bytes:
        """Return the playlist with absolute URIs, since FFmpeg does not see the redirect to `base_url`."""
        content = bytearray()
        for chunk in chunks:
            content += chunk
            if len(content) > MAX_PLAYLIST_BYTES:
                raise ValueError(f"its playlist exceeds {MAX_PLAYLIST_BYTES} bytes")
        text = content.decode("utf-8-sig", "replace").replace("\r", "")
        text = _URI.sub(lambda match: urljoin(base_url, match[0].strip()), text)
        if "#EXT-X-STREAM-INF" in text:
            self._next_sequence_numbers |= dict.fromkeys(_URI.findall(text))
        elif match := re.search(r"#EXT-X-MEDIA-SEQUENCE:(\d+)", text):
            expected_number = self._next_sequence_numbers[url]
            if expected_number is not None and int(match[1]) > expected_number:
                self._on_damage(OSError(f"segment {expected_number} expired before it was listed"))
            self._next_sequence_numbers[url] = int(match[1]) + text.count("#EXTINF")
        self._gap_urls.update(re.findall(r"#EXT-X-GAP\s+(?:#.*\s+)*(\S+)", text))
        self.has_endlist |= "#EXT-X-ENDLIST" in text
        return text.encode()


def _decrypt_segment(chunks: Iterator[bytes], key: bytes, iv: bytes) -> Iterator[bytes]:
    decryptor = ciphers.Cipher(ciphers.algorithms.AES128(key), ciphers.modes.CBC(iv)).decryptor()
    unpadder = padding.PKCS7(128).unpadder()
    for chunk in chunks:
        yield unpadder.update(decryptor.update(chunk))
    yield unpadder.update(decryptor.finalize()) + unpadder.finalize()
