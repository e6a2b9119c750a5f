"""Frames, whose pixels are converted only when a stage asks for them."""

import functools
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from typing import Any

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image, Shape
from bgseg.core.errors import ParameterError


class Picture:
    """The pixels of a frame, in the form in which they were decoded. Subclasses convert other forms than BGR.

    Attributes:
        shape: The rows and columns of the upright frame.
        conversions: Results that are already computed, by a key that describes the conversion.
        is_released: Only a downsampled copy is in memory, so `image` must read the input again.
    """

    is_released = False

    def __init__(self, shape: Shape, load_image: Callable[[], Image]) -> None:
        self.shape = shape
        self.conversions: dict[Hashable, Array] = {}
        self._load_image = load_image

    @classmethod
    def from_image(cls, image: Image) -> Picture:
        picture = cls(image.shape[:2], lambda: image)
        picture.image = image
        return picture

    @functools.cached_property
    def image(self) -> Image:
        """The full-size BGR image."""
        return self._load_image()

    @property
    def has_image(self) -> bool:
        return "image" in vars(self)

    def extract_channel(self, channel: int) -> Array:
        """Return `image[..., channel]` as a contiguous array."""
        return cv2.extractChannel(self.image, channel)

    def downsample(self, shape: Shape) -> Image:
        """Return a BGR image of `shape` that is close to `downsample(image, shape)`."""
        return downsample(self.image, shape)


class Frame:
    """One image of an input, as `bgseg.read` gives it and `bgseg.track` and `bgseg.events` take it.

    Attributes:
        image: A uint8 BGR array. A video's frame is converted when this is first read.
        number: The frame number.
        time: Seconds from the start of the input.

    Example:
        >>> bgseg.Frame(numpy.zeros((48, 64, 3), numpy.uint8), number=1, time=0.0).image.shape
        (48, 64, 3)
    """

    __slots__ = ("number", "picture", "time")

    def __init__(self, image: Image | Picture, number: int, time: float) -> None:
        self.picture = image if isinstance(image, Picture) else Picture.from_image(image)
        self.number = number
        self.time = time

    @property
    def image(self) -> Image:
        return self.picture.image

    @property
    def shape(self) -> Shape:
        """The rows and columns of `image`, which need no conversion."""
        return self.picture.shape

    def __iter__(self) -> Iterator[Any]:
        return iter((self.image, self.number, self.time))

    def __getitem__(self, index: int | slice) -> Any:
        return tuple(self)[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return Frame, tuple(self)

    def __repr__(self) -> str:
        return f"Frame(shape={self.shape}, number={self.number}, time={self.time})"

    def _replace(self, **changes: Any) -> Frame:
        """Return a copy with another `image`, `number` or `time`, as a named tuple does."""
        fields: dict[str, Any] = {"image": self.picture, "number": self.number, "time": self.time}
        return Frame(**fields | changes)


def downsample(image: Array, shape: Shape) -> Array:
    """Reduce `image` to `shape` by averaging, of each block, all the columns but at most two rows.

    A large frame's noise is correlated between neighbouring rows, so further rows hardly reduce it.
    """
    sampled_row_count = 2 * shape[0]
    if len(image) > sampled_row_count:
        image = image[(2 * np.arange(sampled_row_count) + 1) * len(image) // (2 * sampled_row_count)]
    return cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA)


def as_bgr(image: Any) -> Image:
    """Any uint8 picture as a contiguous BGR array."""
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
        found = image.dtype if isinstance(image, np.ndarray) else type(image).__name__
        raise ParameterError(f"a frame must be a numpy array of dtype uint8, not {found}")
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        raise ParameterError(
            f"a frame must have shape (rows, columns) or (rows, columns, 3), not {image.shape}"
        )
    image = np.ascontiguousarray(image)
    if image.shape[2:] == (3,):
        return image
    return cv2.cvtColor(image, cv2.COLOR_BGRA2BGR if image.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR)


def is_one_picture(given: Any) -> bool:
    """An array that is a picture, and not a stack of them."""
    return isinstance(given, np.ndarray) and (given.ndim < 3 or given.shape[2:] in ((3,), (4,)))


def as_frames(items: Iterable[Any], fps: float) -> Generator[Frame]:
    """Plain arrays are numbered from 1. Anything with an `image`, a `number` and a `time` keeps them."""
    for index, item in enumerate(items):
        if isinstance(item, Frame) and not item.picture.has_image:  # so the caller has not modified it
            yield item
        elif hasattr(item, "image"):
            yield Frame(as_bgr(item.image), item.number, item.time)
        else:
            yield Frame(as_bgr(item), index + 1, index / fps)


def format_timecode(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"
