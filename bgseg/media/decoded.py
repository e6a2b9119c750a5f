"""What the sources that PyAV decodes have in common."""

import math
from collections.abc import Generator, Iterable
from typing import Protocol, Self

import av

from bgseg.core.arrays import Array, Image
from bgseg.core.errors import BgsegError, option
from bgseg.core.frame_range import FrameRange
from bgseg.core.frames import Frame, Picture
from bgseg.core.limits import check_frame_size
from bgseg.media.conversion import DecodedPicture, Geometry, convert_frame, get_deep_format
from bgseg.media.decoder import VideoDecoder
from bgseg.media.source import DEFAULT_FPS, Source
from bgseg.media.timestamps import MAX_FPS, StreamInfo, TimestampNormalizer


class PacketListener(Protocol):
    """Receives an input's packets, for clips. All calls come from the thread that decodes."""

    def begin(self, decoder: VideoDecoder) -> None:
        """Called for each decoder, before its first packet. A stream has one for each connection."""

    def add_packet(self, packet: av.Packet) -> None:
        """Called with the packets of all streams, in the order of the container."""

    def add_frame(self, frame: Frame, decoded: av.VideoFrame, media_time: float) -> None:
        """Called with each frame, also those before the span. `decoded.opaque` is that of its packet.

        `media_time` is the frame's time from its timestamp, which a forced frame rate does not replace.
        """


class DecodedSource(Source):
    geometry: Geometry | None = None  # from the input's first frame
    packet_listener: PacketListener | None = None
    _decoder: VideoDecoder | None = None

    def part(self, span: FrameRange) -> Self:
        other = super().part(span)
        other.packet_listener = None
        other._decoder = None
        return other

    def attach_decoder(self, decoder: VideoDecoder) -> None:
        """Take the frame rate and the length from `decoder`, and connect it to `stop` and to the listener."""
        self._decoder = decoder
        if self.stopped:
            decoder.stop()
        if self.packet_listener:
            self.packet_listener.begin(decoder)
            decoder.on_packet = self.packet_listener.add_packet
        self.fps = self.forced_fps or min(decoder.info.fps or DEFAULT_FPS, MAX_FPS)
        self.time_scale = self.fps / (decoder.info.fps or self.fps)
        self.expected = self._estimate_frame_count(decoder.info)

    def create_frames(
        self,
        decoder: VideoDecoder,
        decoded_frames: Iterable[av.VideoFrame],
        first_number: int = 1,
        start_time: float | None = None,
        connection_time: float | None = None,
    ) -> Generator[Frame]:
        """Yield the frames of an attached `decoder`. See `TimestampNormalizer` for the last two arguments."""
        normalizer = TimestampNormalizer(decoder.info, self.fps, start_time, connection_time)
        for number, (decoded, time) in enumerate(normalizer.assign_times(decoded_frames), first_number):
            if number == first_number and not (decoder.info.fps or self.forced_fps or connection_time):
                self.report(f"it has no frame rate, so {DEFAULT_FPS:g} is used; {option('fps')} sets another")
            geometry = self.geometry or self.initialize_geometry(decoder, decoded)
            if (decoded.height, decoded.width) != geometry.coded_shape:
                self.report(
                    f"the size changes to {decoded.width}x{decoded.height}; frames keep the first size"
                )
            frame_time = (number - 1) / self.forced_fps if self.forced_fps else time
            frame = Frame(self._create_picture(decoded, geometry), number, frame_time)
            if self.packet_listener:
                self.packet_listener.add_frame(frame, decoded, time)
            yield frame

    def initialize_geometry(self, decoder: VideoDecoder, decoded: av.VideoFrame) -> Geometry:
        self.geometry = Geometry.from_frame(decoded, decoder.stream)
        check_frame_size(self.geometry.shape, self.name)
        ratio = float(decoder.stream.sample_aspect_ratio or 1)
        self.sample_aspect_ratio = 1 / ratio if self.geometry.is_transposed else ratio
        return self.geometry

    def _create_picture(self, decoded: av.VideoFrame, geometry: Geometry) -> Picture | Image:
        if deep_format := get_deep_format(decoded):
            image = convert_frame(decoded, geometry, deep_format)
            return self.in_8_bits(image, lambda: self._sample_deep_images(image))
        self.report_unused_levels()
        return DecodedPicture(decoded, geometry)

    def _sample_deep_images(self, first_image: Array) -> Iterable[Array]:
        """Return the images from which `levels` are found. An input that is read once has only its first."""
        return [first_image]

    def report_errors(self, decoder: VideoDecoder, frames: Iterable[Frame]) -> Generator[Frame]:
        """Yield `frames`, and report the damage that `decoder` has met when the caller stops taking them."""
        last_number = 0
        try:
            for frame in frames:
                last_number = frame.number
                yield frame
        finally:
            if last_number and decoder.error and not self.stopped:
                self.report_damage(
                    f"damaged or cut short ({decoder.error}); read as far as frame {last_number}, "
                    "and some may be lost"
                )
        if not last_number and not self.stopped:
            raise BgsegError(f"{self.name}: cannot be read: {decoder.error or 'it holds no frames'}")

    def _estimate_frame_count(self, info: StreamInfo) -> int | None:
        first, last = (
            p.value * self.fps + 1 if p.is_time else p.value for p in (self.span.start, self.span.end)
        )
        last = min(last, info.duration * (info.fps or self.fps) if info.duration else math.inf)
        return max(round(last - max(first, 1) + 1), 1) if math.isfinite(last) else None

    def stop(self) -> None:
        super().stop()
        if self._decoder:
            self._decoder.stop()
