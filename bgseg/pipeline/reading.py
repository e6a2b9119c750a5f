"""Reducing large frames as soon as they are read; and further for events, which need no fine outlines."""

import functools
import itertools
import math
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from bgseg.core.arrays import Image, Shape
from bgseg.core.frame_range import FrameRange, Timecode
from bgseg.core.frames import Frame, Picture, downsample
from bgseg.core.threads import QUEUE_DEPTH, read_ahead
from bgseg.media.source import Source
from bgseg.pipeline.config import PipelineConfig
from bgseg.segmentation.config import AUTO
from bgseg.segmentation.scaling import Scaling
from bgseg.segmentation.segmenter import scaling_of
from bgseg.segmentation.subtractors import method_class

LEAST_OBJECT, LEAST_FRAME = 28, 320 * 180  # in reduced pixels
MAX_LOOK_AHEAD_BYTES = 250_000_000
MAX_QUEUE_BYTES = 64_000_000  # lets decoding go on while a run of frames is examined
MAX_FULL_SIZE_FRAMES = 8


def event_scale(recipe: PipelineConfig, shape: Shape) -> float:
    """Unless a scale is given, reduce a large frame as far as the least object allows."""
    if recipe.shaping.scale != AUTO:
        return recipe.shaping.scale
    pixels = shape[0] * shape[1]
    least = recipe.tracks.min_area.pixels(pixels)
    most = max(math.isqrt(int(min(least / LEAST_OBJECT, pixels / LEAST_FRAME))), 1)
    whole = (factor for factor in range(most, most // 2, -1) if math.gcd(*shape) % factor == 0)
    return 1 / next(whole, most)  # whole blocks are quicker to average


def reduction(recipe: PipelineConfig, shape: Shape) -> Scaling | None:
    """The model's own, if objects are large enough in its pixels to be followed there."""
    scale = event_scale(recipe, shape)
    scaling = scaling_of(recipe.replacing(scale=scale).settings, shape, is_approximate=True)
    least = recipe.tracks.min_area.pixels(shape[0] * shape[1]) / math.prod(scaling.zoom)
    return scaling if recipe.shaping.scale == AUTO and scale < 1 and least >= LEAST_OBJECT / 2 else None


def _prefetch(source: Source, frames: Generator[Frame], **options: Any) -> Generator[Frame]:
    return read_ahead(frames, source.stop, **options) if source.runs_ahead else frames


def read_converted(source: Source, get_scaling: Callable[[Shape], Scaling | None]) -> Generator[Frame]:
    """Return the frames of `source`, which a reader thread converts for a model, or else to BGR."""
    get_scaling = functools.cache(get_scaling)

    def convert_frames() -> Generator[Frame]:
        with closing(iter(source)) as frames:
            for frame in frames:
                scaling = get_scaling(frame.shape) or Scaling(frame.shape)
                scaling.convert(frame.picture)
                yield frame

    return _prefetch(source, convert_frames())


def _load_image(source: Source, number: int) -> Image:
    with closing(iter(source.part(FrameRange(Timecode(number))))) as frames:
        return next(frames).image


def _release_full_size(frame: Frame, source: Source, scaling: Scaling) -> Frame:
    """Return a frame that holds only its downsampled image, and reads the full one again on request."""
    scaling.convert(frame.picture)
    picture = _DownsampledPicture(frame.shape, functools.partial(_load_image, source, frame.number))
    picture.conversions = frame.picture.conversions
    return frame._replace(image=picture)


class _DownsampledPicture(Picture):
    is_released = True

    def downsample(self, shape: Shape) -> Image:
        return downsample(next(iter(self.conversions.values())), shape)


def read_for_events(
    source: Source, recipe: PipelineConfig, set_look_ahead: Callable[[list[Frame]], None] | None
) -> Generator[Frame]:
    """Yield the frames of `source`. Those of a stored input are read far ahead, and wait downsampled.

    Args:
        set_look_ahead: Receives the frames of the first `look_ahead` seconds if they fit the buffer, which
            saves decoding them twice.
    """
    if not source.is_stored or not source.runs_ahead:
        yield from _prefetch(source, iter(source))
        return
    get_scaling = functools.cache(functools.partial(reduction, recipe))
    yielded_count = 0

    def compact_waiting_frames() -> Generator[Frame]:
        with closing(iter(source)) as frames:
            for index, frame in enumerate(frames):
                scaling = get_scaling(frame.shape)
                must_wait = index - yielded_count > MAX_FULL_SIZE_FRAMES
                yield _release_full_size(frame, source, scaling) if scaling and must_wait else frame

    def get_load(frame: Frame) -> float:
        scaling = get_scaling(frame.shape)
        return 3 * math.prod(scaling.shape) / MAX_QUEUE_BYTES if scaling else 1 / QUEUE_DEPTH

    seconds = method_class(recipe.method).get_initialization_seconds(recipe.params)
    buffered: deque[Frame] = deque()
    with closing(_prefetch(source, compact_waiting_frames(), get_load=get_load)) as frames:
        if set_look_ahead and seconds and source.span.end == FrameRange.end:
            for frame in frames:
                buffered.append(frame)
                scaling = get_scaling(frame.shape)
                if not scaling or len(buffered) * 3 * math.prod(scaling.shape) > MAX_LOOK_AHEAD_BYTES:
                    break
                if frame.time - buffered[0].time >= seconds:
                    set_look_ahead(list(buffered))
                    break
            else:
                set_look_ahead(list(buffered))
        for frame in itertools.chain((buffered.popleft() for _ in range(len(buffered))), frames):
            yielded_count += 1
            yield frame
