"""Opening a container with PyAV, and decoding its first video stream."""

import contextlib
import itertools
import zlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from bgseg.core import paths
from bgseg.core.errors import BgsegError
from bgseg.core.limits import MAX_PIXELS, check_frame_size
from bgseg.core.threads import available_cores
from bgseg.media.timestamps import StreamInfo

# Playlists, concat lists and image patterns are left out: they make FFmpeg open other files.
ALLOWED_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,live_flv,asf,ogg,mxf,nut,ivf,yuv4mpegpipe,h264,hevc,m4v,obu,"
    "av1,vc1,h263,mjpeg,jpeg_pipe,mpjpeg,gif,apng,dv,dhav,rm,wtv,cine,ser,mp3,wav,flac,aac"
)
# For pipes and streams, where a long probe would delay the first frame.
LOW_LATENCY_OPTIONS = {"analyzeduration": "200000", "fpsprobesize": "3"}
MAX_DECODER_THREADS = 16
MAX_REORDER_FRAMES = 48  # packets between one's decoding and the output of its frame, with all threads
MIN_PICTURE_BYTES = 32  # a smaller packet may hold only a marker
_REVERSED_BITS = bytes(int(f"{value:08b}"[::-1], 2) for value in range(256))
_SIZE_LIMIT = {"max_pixels": str(2 * MAX_PIXELS)}  # bounds memory; `check_frame_size` has the exact limit


def open_container(file: Any, options: dict[str, str] | None = None, **arguments: Any) -> InputContainer:
    """Open a `Path`, a URL or a file object. `options` are the demuxer's, and `arguments` go to `av.open`."""
    defaults = {"format_whitelist": ALLOWED_FORMATS, "protocol_whitelist": "file", "fflags": "-genpts"}
    file = paths.absolute(file) if isinstance(file, Path) else file
    return av.open(file, "r", options=_SIZE_LIMIT, container_options=defaults | (options or {}), **arguments)


@contextlib.contextmanager
def explain_open_errors(name: str, has_mp4_signature: Callable[[], bool] = bool) -> Iterator[None]:
    """Turn PyAV's errors from `open_container` into a BgsegError that names the input and the cause."""
    try:
        yield
    except av.FFmpegError as error:
        cause = error.strerror
        if isinstance(error, av.error.InvalidDataError | EOFError) and has_mp4_signature():
            cause = "it has no index, as when a recording is cut off before it is closed"
        elif isinstance(error, av.error.InvalidDataError | EOFError):
            cause = "it is not a video, or its header is damaged"
        elif isinstance(error, av.error.ArgumentError):  # its format is not in ALLOWED_FORMATS
            cause = "it is not a video (playlists are not followed; for images, give their folder)"
        raise BgsegError(f"{name}: cannot be read: {cause}") from None


class VideoDecoder:
    """Demuxes and decodes the first video stream of `container`, which the caller closes.

    Attributes:
        error: The first sign of damage, if there was one. Decoding goes on after it.
        read_error: The exception that ended the demuxing early, if any.
        on_packet: Called with each packet of any stream, before it is decoded.
        packet_count: The number of video packets so far. Each one's index is its `opaque` and its frame's.
    """

    def __init__(self, container: InputContainer, name: str, is_low_latency: bool = False) -> None:
        streams = (s for s in container.streams.video if not s.disposition & Disposition.attached_pic)
        if (stream := next(streams, None)) is None:
            raise BgsegError(f"{name}: cannot be read: it has no video stream")
        if stream.cctx is None:
            raise BgsegError(f"{name}: cannot be read: its video codec is not supported")
        check_frame_size((stream.cctx.height, stream.cctx.width), name)
        self.container = container
        self.stream = stream
        self.info = StreamInfo.from_stream(container, stream)
        self.error: str | None = None
        self.read_error: Exception | None = None
        self.on_packet: Callable[[av.Packet], None] | None = None
        self.packet_count = 0
        self._is_stopped = False
        self._has_crc = False
        context = stream.cctx
        context.options = dict(_SIZE_LIMIT)
        context.copy_opaque = True
        context.thread_type = "SLICE" if is_low_latency else "AUTO"  # each frame thread delays by a frame
        context.thread_count = min(2 * available_cores() + 1, MAX_DECODER_THREADS)
        if context.name == "mjpeg":  # it has no flags for concealed errors, so it must raise them
            context.options["err_detect"] = "explode"

    def stop(self) -> None:
        """End the iteration at the next packet. Any thread may call this."""
        self._is_stopped = True

    def __iter__(self) -> Generator[av.VideoFrame]:
        return self.decode(self.demux())

    def demux(self) -> Generator[av.Packet]:
        """Yield the video packets."""
        stream_index = self.stream.index
        try:
            for packet in self.container.demux():
                if self._is_stopped:
                    return
                if not packet.size:  # PyAV's marker for the end of a stream
                    continue
                if packet.is_corrupt:
                    self._note_error("a packet is corrupt")
                is_video = packet.stream_index == stream_index
                if is_video:
                    packet.opaque = self.packet_count
                    self.packet_count += 1
                if self.on_packet:
                    self.on_packet(packet)
                if is_video:
                    yield packet
        except av.FFmpegError as error:
            self.read_error = error
            self._note_error(str(error.strerror))

    def decode(self, packets: Iterator[av.Packet]) -> Generator[av.VideoFrame]:
        """Yield the frames of `packets` in presentation order, then those that the decoder still holds."""
        pending: set[object] = set()  # the recent packets that have given no frame yet
        # MPEG-4 has packets without a frame, and so has any video that is coded as separate fields.
        has_frameless_packets = self.stream.cctx.name == "mpeg4"
        for packet in itertools.chain(packets, [None]):
            if self._is_stopped:
                return
            if packet and not packet.is_discard and packet.size >= MIN_PICTURE_BYTES:
                pending.add(self.packet_count - 1)
            has_frameless_packets |= self.packet_count - MAX_REORDER_FRAMES in pending
            pending.discard(self.packet_count - MAX_REORDER_FRAMES)
            for frame in self._decode_packet(packet):
                pending.discard(frame.opaque)
                yield frame
        # With frame threads, PyAV hides an error in the last packets, and drops the frames after it.
        max_delay = self.stream.cctx.thread_count + self.stream.cctx.reorder_depth
        last_packets = set(range(self.packet_count - max_delay, self.packet_count))
        if pending and not has_frameless_packets and pending <= last_packets:
            self._note_error("its last frames cannot be decoded")

    def _decode_packet(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        if packet and packet.is_corrupt and self.info.format_name == "mov":
            return []  # the file ends inside it; its error would cost the frames that the decoder holds
        if packet and self.stream.cctx.name == "ffv1":
            self._check_ffv1_crc(packet)
        try:
            frames = self.stream.decode(packet)
        except av.FFmpegError as error:
            self._note_error(f"a frame cannot be decoded: {error.strerror}")
            return self._conceal_jpeg(packet) if packet and self.stream.cctx.name == "mjpeg" else []
        if any(frame.is_corrupt or frame.decode_error_flags for frame in frames):
            self._note_error("a frame has decoding errors")
        return frames

    def _check_ffv1_crc(self, packet: av.Packet) -> None:
        """FFV1 conceals a wrong slice CRC and sets no flag. A packet of valid slices has remainder 0."""
        is_valid = zlib.crc32(bytes(packet).translate(_REVERSED_BITS), 0xFFFFFFFF) == 0xFFFFFFFF
        if self._has_crc and not is_valid:
            self._note_error("a frame has a wrong checksum")
        self._has_crc |= is_valid

    def _conceal_jpeg(self, packet: av.Packet) -> list[av.VideoFrame]:
        """Return what a tolerant decoder makes of a damaged JPEG, so that later frames keep their numbers."""
        context = av.CodecContext.create("mjpeg", "r")
        context.options = dict(_SIZE_LIMIT)
        context.copy_opaque = True
        with contextlib.suppress(av.FFmpegError):
            return context.decode(packet)
        return []

    def _note_error(self, cause: str) -> None:
        self.error = self.error or cause
