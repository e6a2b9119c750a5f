"""Converting a decoded frame to upright arrays, on request."""

import platform
import struct
import threading
from typing import NamedTuple, Self

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ChromaLocation, ColorRange, VideoReformatter
from av.video.stream import VideoStream

from bgseg.core.arrays import Array, Image, Shape
from bgseg.core.frames import Picture, downsample
from bgseg.media import colour

PLANAR_8_BIT_FORMATS = {f"yuv{full}{layout}p" for full in ("", "j") for layout in (420, 422, 444)}
MAX_KERNEL_FACTOR = 64  # the sum of two rows of a block must fit 16 bits
# Only on x86 does libswscale compute planar RGB and packed BGR with the same rounding.
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_UNSUPPORTED_COLORSPACES = (colour.YCGCO, colour.BT2020_CONSTANT_LUMINANCE, colour.ICTCP)


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.reformatter = VideoReformatter()  # it caches its tables, and is not thread-safe


_thread_state = _ThreadState()


class Geometry(NamedTuple):
    """How an input's decoded frames become upright images of one size. The steps are in field order."""

    coded_shape: Shape  # frames of another size are scaled to this
    crop: tuple[int, int, int, int]  # pixels to remove at the top, bottom, left and right
    is_transposed: bool
    flips_rows: bool
    flips_columns: bool

    @classmethod
    def from_frame(cls, frame: av.VideoFrame, stream: VideoStream) -> Self:
        """Read the container's cropping, and the display matrix, from the container or an SEI message."""
        top, bottom, left, right = struct.unpack(
            "<4I", stream.cctx.coded_side_data.get("frame_cropping", bytes(16))
        )
        is_valid_crop = top + bottom < frame.height and left + right < frame.width
        matrix = frame.side_data.get("DISPLAYMATRIX")
        # The matrix maps (x, y) to (a x + c y, b x + d y).
        a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        is_transposed = abs(b) > abs(a)
        return cls(
            (frame.height, frame.width),
            (top, bottom, left, right) if is_valid_crop else (0, 0, 0, 0),
            is_transposed,
            flips_rows=(b if is_transposed else d) < 0,
            flips_columns=(c if is_transposed else a) < 0,
        )

    @property
    def shape(self) -> Shape:
        top, bottom, left, right = self.crop
        rows = self.coded_shape[0] - top - bottom
        columns = self.coded_shape[1] - left - right
        return (columns, rows) if self.is_transposed else (rows, columns)

    def crop_image(self, image: Array) -> Array:
        top, bottom, left, right = self.crop
        return image[top : len(image) - bottom, left : image.shape[1] - right]

    def orient(self, image: Array) -> Array:
        """Return `image` upright and contiguous."""
        if self.is_transposed:
            image = cv2.transpose(image)
        if self.flips_rows or self.flips_columns:
            image = cv2.flip(image, -1 if self.flips_rows and self.flips_columns else int(self.flips_columns))
        return np.ascontiguousarray(image)


def get_deep_format(frame: av.VideoFrame) -> str | None:
    """Return the format that keeps all bits of deep grey or RGB, or None. YUV has a fixed range."""
    layout = frame.format
    if layout.name in PLANAR_8_BIT_FORMATS or layout.is_bayer or layout.components[0].bits <= 8:
        return None
    if layout.is_rgb:
        return "bgr48le"
    if len(layout.components) > 2:
        return None
    return "grayf32le" if layout.name.startswith(("grayf", "yaf")) else "gray16le"


def convert_frame(frame: av.VideoFrame, geometry: Geometry, pixel_format: str = "bgr24") -> Array:
    """Return a new upright array of `frame` in a packed `pixel_format`."""
    if pixel_format == "bgr24" and frame.colorspace in _UNSUPPORTED_COLORSPACES and _is_yuv(frame):
        planes = _read_code_values(frame, geometry.coded_shape)
        image = colour.convert_to_bgr(planes, frame.colorspace, frame.color_trc, _is_full_range(frame))
    else:
        rows, columns = geometry.coded_shape
        is_resized = geometry.coded_shape != (frame.height, frame.width)
        frame.chroma_location = ChromaLocation.UNSPECIFIED  # as the ffmpeg command has it
        converted = _thread_state.reformatter.reformat(
            frame,
            columns,
            rows,
            pixel_format,
            src_colorspace=None if frame.colorspace in colour.LUMA_WEIGHTS else "DEFAULT",
            interpolation="AREA" if is_resized else "BICUBIC",
            threads=1,
        )
        # The decoder may still use an unconverted frame as a reference.
        image = converted.to_ndarray(copy=True if converted is frame else None)
    return geometry.orient(geometry.crop_image(image))


def _is_yuv(frame: av.VideoFrame) -> bool:
    return len(frame.planes) >= 3 and not frame.format.is_rgb


def _is_full_range(frame: av.VideoFrame) -> bool:
    return frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")


def _read_code_values(frame: av.VideoFrame, shape: Shape) -> Array:
    """Return the planes, interleaved at `shape`, as float32 on the 8-bit scale."""
    extra_bits = frame.format.components[0].bits - 8
    planes = []
    for plane in frame.planes[:3]:
        samples = np.frombuffer(plane, np.uint16 if extra_bits else np.uint8).reshape(plane.height, -1)
        planes.append(cv2.resize(samples[:, : plane.width].astype(np.float32) / 2**extra_bits, shape[::-1]))
    return cv2.merge(planes)


class DecodedPicture(Picture):
    def __init__(self, frame: av.VideoFrame, geometry: Geometry) -> None:
        super().__init__(geometry.shape, lambda: convert_frame(frame, geometry))
        self._frame = frame
        self._geometry = geometry

    def extract_channel(self, channel: int) -> Array:
        """Converting to planar RGB takes a third of the time of converting to BGR and extracting."""
        frame = self._frame
        is_420 = frame.format.name in ("yuv420p", "yuvj420p") and frame.colorspace in colour.LUMA_WEIGHTS
        is_aligned = frame.width % 16 == 0 and frame.height % 2 == 0
        is_resized = self._geometry.coded_shape != (frame.height, frame.width)
        if not (_IS_X86 and is_420 and is_aligned) or is_resized:
            return super().extract_channel(channel)
        plane = _thread_state.reformatter.reformat(frame, format="gbrp", threads=1).planes[(1, 0, 2)[channel]]
        samples = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
        return self._geometry.orient(self._geometry.crop_image(samples))

    def downsample(self, shape: Shape) -> Image:
        """Reduce the Y, Cb and Cr planes first, so that no full-size image is needed."""
        frame = self._frame
        geometry = self._geometry
        is_planar = frame.format.name in PLANAR_8_BIT_FORMATS and frame.colorspace in colour.LUMA_WEIGHTS
        # `downsample` samples rows of the upright image, so it must run after any step that moves rows.
        if not is_planar or any(geometry.crop) or geometry.is_transposed or geometry.flips_rows:
            return super().downsample(shape)
        planes = [self._downsample_plane(plane, shape) for plane in frame.planes]
        matrix = colour.get_yuv_to_bgr_matrix(frame.colorspace, _is_full_range(frame))
        return geometry.orient(cv2.transform(cv2.merge(planes), matrix))

    def _downsample_plane(self, plane: VideoPlane, shape: Shape) -> Array:
        from bgseg.kernels.blocks import downsample_plane  # imports numba, which plain reading does not need

        samples = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)
        factor, remainder = divmod(plane.width, shape[1])
        if remainder or factor > MAX_KERNEL_FACTOR:
            return downsample(samples[:, : plane.width], shape)
        return downsample_plane(samples, factor, shape)
