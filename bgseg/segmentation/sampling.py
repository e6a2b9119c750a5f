"""Evenly spaced samples of the first seconds of an input whose length is not known, in flat memory."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from bgseg.core import subsampling
from bgseg.core.arrays import Image, Shape
from bgseg.core.frames import Frame, Picture


class Samples(NamedTuple):
    images: list[Image]
    interval: float  # seconds between the first two frames
    step: int  # frames from one sample to the next


def take(frames: Iterable[Frame], seconds: float, reduce: Callable[[Picture], Image]) -> Samples:
    """From frames that are already thinned. It stops at one of another size."""
    images: list[Image] = []
    step, start, interval = 1, 0.0, 0.0
    shape: Shape | None = None
    for index, frame in zip(subsampling.indices(), frames, strict=False):
        time = frame.time
        start, shape = (start, shape) if index else (time, frame.shape)
        if round(time - start, 3) >= seconds or frame.shape != shape:
            break
        interval = time - start if index == 1 else interval
        if subsampling.step_at(index) > step:
            images, step = images[::2], 2 * step
        images.append(reduce(frame.picture))
    return Samples(images, interval, step)
