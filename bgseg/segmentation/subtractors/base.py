"""What every method provides."""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from bgseg.core.arrays import Array, Image, Mask, Shape, aligned_zeros
from bgseg.core.errors import ParameterError
from bgseg.core.limits import check_memory
from bgseg.core.params import ConfigSection
from bgseg.kernels import parallel

Remember = Callable[
    [str, tuple[int, ...], DTypeLike], Array
]  # `BackgroundSubtractor.remember`, for a method's stages


class BackgroundSubtractor[P: ConfigSection](ABC):
    """A background model for frames of one size.

    Frames arrive as read-only, contiguous BGR arrays of that size, so kernels need no checks.
    Whatever lasts from frame to frame is an array made by `remember`.
    """

    params_type: ClassVar[type[ConfigSection]]
    is_opencv: ClassVar[bool] = False  # such a model is hidden from us, and runs in OpenCV's threads
    is_soft: ClassVar[bool] = False  # its masks are probabilities, from 0 to 255
    follows_camera: ClassVar[bool] = False
    keeps_time: ClassVar[bool] = False  # it learns by the second, so frames can be left out
    spares_a_core: ClassVar[bool] = (
        False  # it is as quick as a decoder, whose core its threads would fight for
    )
    default_cleanup: ClassVar[str] = "none"

    def __init__(self, params: P, shape: Shape, threads: int) -> None:
        self.params = params
        self.shape = shape
        self.threads = threads
        self.state: dict[str, Array] = {}
        # Of the last frame, for a method that follows the camera: the homography from the frame before, if
        # the camera moved, and whether the mask is empty because the frame could not be lined up.
        self.motion: Array | None = None
        self.is_blind = False
        self.allocate()

    @classmethod
    def most_pixels(cls, params: Any) -> float:
        """Larger frames are reduced before the method sees them."""
        return math.inf

    @classmethod
    def get_initialization_seconds(cls, params: Any) -> float:
        """Return the seconds of a stored input from which the first background is estimated."""
        return 0

    @classmethod
    def only_channel(cls, params: Any) -> int | None:
        """If it reads only one of blue, green and red. Its frames may then hold that one alone."""
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a new model with the same state. Copied one by one, views would lose their arrays."""
        if self.is_opencv:
            raise ParameterError("OpenCV keeps this model to itself, so it cannot be copied or pickled")
        return type(self), (self.params, self.shape, self.threads), self.state

    def __setstate__(self, state: dict[str, Array]) -> None:
        for name, array in self.state.items():
            array[...] = state[name]

    def remember(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """A new array of zeros that is part of the model's state."""
        held = sum(array.nbytes for array in self.state.values())
        check_memory(held + math.prod(shape) * np.dtype(dtype).itemsize)
        self.state[name] = aligned_zeros(shape, dtype)
        return self.state[name]

    def row_bands(self) -> list[tuple[int, int]]:
        return parallel.split(self.shape, self.threads)

    @abstractmethod
    def allocate(self) -> None:
        """Make the state and the working memory."""

    @abstractmethod
    def start(self, image: Image) -> None:
        """Set the model from the first frame, in which nothing can be seen to move."""

    @abstractmethod
    def step(self, image: Image, elapsed: float) -> Mask:
        """Return a new mask for a frame that came `elapsed` seconds after the last, and learn from it."""

    def prime(self, samples: Sequence[Image], spacing: float, empty: Image | None) -> None:
        """In place of `start`: from a picture of the empty scene, or from samples `spacing` seconds apart."""
        self.start(samples[0] if empty is None else empty)

    def peek(self, image: Image, elapsed: float) -> Mask:
        """Like `step`, but leave the model as it is."""
        with self.unchanged(*self.state):
            return self.step(image, elapsed)

    @contextlib.contextmanager
    def unchanged(self, *names: str) -> Iterator[None]:
        before = {name: self.state[name].copy() for name in names}
        try:
            yield
        finally:
            for name, array in before.items():
                self.state[name][...] = array

    @abstractmethod
    def background(self) -> Array:
        """The learnt background as a uint8 picture, BGR or grey."""
