"""Frames from a video file."""

import contextlib
import itertools
from collections.abc import Generator, Iterator
from pathlib import Path

import av

from bgseg.core.arrays import Array
from bgseg.core.errors import BgsegError
from bgseg.core.frame_range import FrameRange, Timecode
from bgseg.core.frames import Frame
from bgseg.core.subsampling import subsample_exponentially
from bgseg.media.conversion import Geometry, convert_frame, get_deep_format
from bgseg.media.decoded import DecodedSource
from bgseg.media.decoder import VideoDecoder, explain_open_errors, open_container
from bgseg.media.integrity import find_container_error
from bgseg.media.listing import IMAGE_SUFFIXES
from bgseg.media.seeking import MIN_SKIPPED_FRAMES, SeekPoint, find_seek_point


class VideoFile(DecodedSource):
    def __init__(self, path: Path, span: FrameRange, fps: float | None) -> None:
        super().__init__(str(path), path, span, fps)
        self._path = path
        if not path.stat().st_size:
            raise BgsegError(f"{path}: the file is empty")
        if path.suffix.lower() in IMAGE_SUFFIXES:
            raise BgsegError(f"{path}: cannot be read: it is not a video (for images, give their folder)")

    def frames(self) -> Generator[Frame]:
        if point := self._find_seek_point():
            with self._open_decoder() as decoder:
                self.attach_decoder(decoder)
                decoded = self._decode(decoder, point.packet_index)
                # An open GOP's leading frames need the previous GOP, so drop them and their errors.
                keyframe = next((f for f in decoded if f.pts is None or f.pts >= point.pts), None)
                if keyframe and keyframe.pts == point.pts:
                    decoder.error = None
                    decoded = itertools.chain([keyframe], decoded)
                    yield from self.report_errors(decoder, self.create_frames(decoder, decoded, *point[2:]))
                    return
        with self._open_decoder() as decoder:
            self.attach_decoder(decoder)
            yield from self.report_errors(decoder, self.create_frames(decoder, self._decode(decoder)))

    @contextlib.contextmanager
    def _open_decoder(self) -> Iterator[VideoDecoder]:
        with explain_open_errors(self.name, self._has_mp4_signature):
            container = open_container(self._path)
        with container:
            yield VideoDecoder(container, self.name)

    def _has_mp4_signature(self) -> bool:
        with self._path.open("rb") as file:
            return file.read(8).endswith(b"ftyp")

    def _decode(self, decoder: VideoDecoder, first_packet_index: int = 0) -> Iterator[av.VideoFrame]:
        on_packet = decoder.on_packet
        decoder.on_packet = None  # skipped packets are not buffered for clips
        packets = decoder.demux()
        for _ in itertools.islice(packets, first_packet_index):
            pass
        decoder.on_packet = on_packet
        yield from decoder.decode(packets)
        if not decoder.error and not self.stopped:
            with self._path.open("rb") as file:
                decoder.error = find_container_error(decoder, file, self._path.stat().st_size)

    def _find_seek_point(self) -> SeekPoint | None:
        start = self.span.start
        if start.is_time and self.forced_fps:
            start = Timecode(int(start.value * self.forced_fps) + 1)
        if start.value <= (0 if start.is_time else MIN_SKIPPED_FRAMES):
            return None
        with self._open_decoder() as decoder:
            self._decoder = decoder
            if result := find_seek_point(decoder, start):
                self.initialize_geometry(decoder, result[1])
        return result[0] if result else None

    def _sample_deep_images(self, first_image: Array) -> Iterator[Array]:
        with self._open_decoder() as decoder:
            for decoded in subsample_exponentially(itertools.takewhile(lambda _: not self.stopped, decoder)):
                if self.geometry and (deep_format := get_deep_format(decoded)):
                    yield convert_frame(decoded, self.geometry, deep_format)


class MaskVideoFile(VideoFile):
    """A video of masks or ground truth. Each `image` is grey, or BGRA if the video has an alpha channel."""

    def _create_picture(self, decoded: av.VideoFrame, geometry: Geometry) -> Array:
        layout = decoded.format
        has_alpha = layout.has_palette or any(component.is_alpha for component in layout.components)
        return convert_frame(decoded, geometry, "bgra" if has_alpha else "gray")
