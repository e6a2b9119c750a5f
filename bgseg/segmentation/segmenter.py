"""The object that turns frames into masks: reduce -> method -> enlarge -> clean-up -> regions."""

import contextlib
import copy
import dataclasses
import itertools
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bgseg.core import paths
from bgseg.core.arrays import Array, Image, Mask, Shape, read_only
from bgseg.core.errors import BgsegError, ParameterError
from bgseg.core.frames import Frame, Picture, as_bgr, as_frames
from bgseg.core.limits import check_frame_size
from bgseg.core.params import FPS, Number, parse_value
from bgseg.core.subsampling import subsample_exponentially
from bgseg.core.threads import MAX_THREADS, available_cores
from bgseg.media.source import Source
from bgseg.segmentation import model_file, sampling, subtractors
from bgseg.segmentation.cleanup import clean
from bgseg.segmentation.config import AUTO, SegmenterConfig
from bgseg.segmentation.regions import MaskRegion, watched_area
from bgseg.segmentation.scaling import Scaling
from bgseg.segmentation.subtractors.base import BackgroundSubtractor

THREADS = Number(1, MAX_THREADS, whole=True)
AREA = "watched_area"
FREE_TO_DIFFER = ("cleanup", "roi", "exclude", "empty_scene", "look_ahead")
TIMESTAMP_JITTER = 0.0015  # containers round times to milliseconds


class Segmenter:
    """A background model for one camera. `bgseg.create` makes one, and the first frame fixes its size.

    Use it from one thread at a time. It can be copied and pickled, unless its method is one of OpenCV's.

    Example:
        >>> model = bgseg.create()
        >>> masks = [model.apply(frame.image) for frame in bgseg.read("examples/park/input.mp4", end=3)]
        >>> masks[-1].shape, model.background().shape
        ((240, 320), (240, 320, 3))
    """

    _is_approximate = False

    def __init__(
        self, settings: SegmenterConfig, threads: int | None = None, fps: float | None = None
    ) -> None:
        scale = 1 if settings.shaping.scale == AUTO else settings.shaping.scale
        self.settings = dataclasses.replace(
            settings, shaping=dataclasses.replace(settings.shaping, scale=scale)
        )
        self.threads = available_cores() if threads is None else parse_value("threads", THREADS, threads)
        self.fps = parse_value("fps", FPS, 25 if fps is None else fps)
        self._kind = subtractors.method_class(settings.method)
        self.shape: Shape | None = None
        self.method: BackgroundSubtractor[Any] | None = None
        self.grey = False
        self.last_time: float | None = None
        self.interval = 0.0
        self._area: Mask | None = None
        self._origin: Path | None = None
        self._soft: Mask | None = None  # the last frame's, at the working size

    def prime(self, frames: Iterable[Frame] | Iterable[Array]) -> None:
        """Find the background before the first mask, as `bgseg run` does for a stored input.

        It samples the first `look_ahead` seconds. Then give `apply` the same frames, from the first.
        It does nothing for a stream, a loaded model, or a method that does not look ahead.

        Args:
            frames: What `bgseg.read` gives, or any iterable of `Frame` or of arrays.

        Example:
            >>> model, frames = bgseg.create(), bgseg.read("examples/park/input.mp4")
            >>> model.prime(frames)
            >>> masks = [model.apply(frame.image, frame.time) for frame in frames]
        """
        if self.method and not self._origin:
            raise BgsegError("the model has already started; call prime once, before apply")
        if self.method or not (seconds := self._kind.get_initialization_seconds(self.settings.params)):
            return
        with contextlib.closing(
            frames.samples() if isinstance(frames, Source) else (f for f in frames)
        ) as items:
            if (first := next(items, None)) is None:
                return
            is_grey = _is_grey(first)
            every = as_frames(itertools.chain([first], items), self.fps)
            first = next(every)
            method = self._prepare(first.shape)
            every = (frame for frame in itertools.chain([first], every))
            samples = sampling.take(
                every if isinstance(frames, Source) else subsample_exponentially(every), seconds, self._kept
            )
        interval = max(round(samples.interval or 1 / self.fps, 3), 0.001)
        self._start(method, is_grey, samples.images, interval * samples.step)
        self.interval = interval

    def _kept(self, picture: Picture) -> Image:
        """Reduced, and safe from a caller who fills the same buffer again."""
        small = self._scaling.convert(picture, self.threads)
        return read_only(small.copy()) if small.shape[:2] == picture.shape else small

    def _start(
        self, method: BackgroundSubtractor[Any], is_grey: bool, samples: list[Image], spacing: float = 0
    ) -> None:
        shape, empty = self._scaling.full, self.settings.shaping.empty_scene
        if empty:
            empty.check_shape(shape)
        method.prime(samples, spacing, self._kept(Picture.from_image(empty.image)) if empty else None)
        self.shape, self.method, self.grey = shape, method, is_grey

    def apply(self, image: Array, time: float | None = None, learn: bool = True) -> Mask:
        """Find the objects in a frame, and learn from it.

        Args:
            image: A uint8 array, BGR or grey. It is neither changed nor kept.
            time: The frame's time in seconds. Without it, frames are 1 / fps apart.
            learn: With False the model stays exactly as it is.

        Returns:
            A new uint8 mask of the frame's size: 255 for objects, and 0 elsewhere.

        Example:
            >>> int(bgseg.create().apply(numpy.zeros((48, 64), numpy.uint8)).max())
            0
        """
        return self._mask_from(self._examine(Picture.from_image(as_bgr(image)), time, learn, _is_grey(image)))

    def apply_to_frame(self, frame: Frame, learn: bool = True) -> Mask:
        """As `apply`, but convert only what the method needs of `frame`."""
        return self._mask_from(self._examine(frame.picture, frame.time, learn))

    def _examine(self, picture: Picture, time: float | None, learn: bool, is_grey: bool = False) -> Mask:
        """The method's own mask, at the working size."""
        self._check_shape(picture.shape)
        if time is not None and not math.isfinite(time):
            raise ParameterError(f"time must be a number of seconds, not {time}")
        has_background = self.method or self.settings.shaping.empty_scene
        if not has_background and not learn:
            raise BgsegError("there is no background yet; call prime, or apply with learn=True, first")
        if self.method is None:
            self._start(self._prepare(picture.shape), is_grey, [self._kept(picture)])
        assert self.method
        small = self._scaling.convert(picture, self.threads)
        interval = self._interval_to(time)
        if has_background:
            self._soft = self.method.step(small, interval) if learn else self.method.peek(small, interval)
        else:
            self._soft = np.zeros(self.method.shape, np.uint8)
        if learn:
            self.last_time = None if time is None else float(time)
            self.interval = interval if has_background else 0.0
        return self._soft

    def _mask_from(self, soft: Mask) -> Mask:
        assert self.method
        mask = clean(self._scaling.enlarge(soft, self.method.is_soft), self.settings.shaping.cleanup)
        return mask if self._area is None else mask & self._area

    def confidence(self) -> Mask:
        """The last frame's soft mask, from 0 to 255. Above 127 it is the mask before its clean-up.

        Only `adaptive` has shades between the two, apart from those of a reduced scale.

        Example:
            >>> model = bgseg.create()
            >>> _ = model.apply(numpy.zeros((48, 64), numpy.uint8))
            >>> model.confidence().shape
            (48, 64)
        """
        if self._soft is None:
            raise BgsegError("there is no mask yet; call apply first")
        soft = self._scaling.enlarge_picture(self._soft)
        return soft if self._area is None else soft & self._area

    @property
    def camera_motion(self) -> Array | None:
        """The homography from the frame before the last to the last, if the method saw the camera move."""
        motion = self.method.motion if self.method else None
        return None if motion is None else self._scaling.enlarge_motion(motion)

    @property
    def is_blind(self) -> bool:
        """Whether the last mask is empty because its frame could not be aligned with the background."""
        return bool(self.method and self.method.is_blind)

    def background(self) -> Array:
        """The learnt background at the frames' size: BGR for colour frames, and grey for grey ones.

        Example:
            >>> model = bgseg.create()
            >>> _ = model.apply(numpy.full((48, 64), 90, numpy.uint8))
            >>> int(model.background().mean())
            90
        """
        if self.method is None:
            raise BgsegError("there is no background yet; call apply first")
        picture = self._scaling.enlarge_picture(as_bgr(self.method.background()))
        return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if self.grey else picture

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model with its settings, so that `bgseg.load` can go on exactly where it stands.

        A file at `path` is replaced once the new one is whole. OpenCV's methods cannot be saved.

        Example:
            >>> model = bgseg.create()
            >>> _ = model.apply(numpy.zeros((48, 64), numpy.uint8))
            >>> model.save("model.npz")
        """
        self.check_can_save()
        if self.method is None:
            raise BgsegError("there is no model to save yet; call apply first")
        settings, state, shaping = (
            self.settings.to_dict() | {"empty_scene": None},
            dict(self.method.state),
            self.settings.shaping,
        )
        if self._area is not None and any(isinstance(r, MaskRegion) for r in shaping.roi + shaping.exclude):
            # A mask image may be gone when the model is loaded.
            settings, state[AREA] = settings | {"roi": AREA, "exclude": []}, self._area
        header: dict[str, Any] = {"settings": settings, "shape": self.shape, "grey": self.grey}
        header |= {"time": self.last_time, "interval": self.interval}
        model_file.write(paths.direct(paths.local(path)), header, state)

    def restore(self, path: Path) -> None:
        """Take over a saved model of the same method and parameters. Clean-up and regions may differ."""
        self.check_can_save()
        header = model_file.read_header(path)
        saved = header["settings"]
        for key, value in self.settings.to_dict().items():
            if key not in FREE_TO_DIFFER and saved.get(key) != value:
                raise BgsegError(
                    f"{path}: was saved with {key} {saved.get(key)}, not {value}; use the same settings"
                )
        method = self._prepare(header["shape"])
        if header["format"] < model_file.FORMAT:
            from bgseg.segmentation.migration import read_old_state  # imports the `adaptive` method

            read_old_state(path, self.settings.method, method)
        else:
            model_file.read_state(path, method.state)
        self.method, self.shape, self.grey = method, header["shape"], header["grey"]
        self.last_time, self.interval, self._origin = header["time"], header["interval"], path

    def __copy__(self) -> Segmenter:
        """Two segmenters that shared one model would each spoil the other's masks."""
        return copy.deepcopy(self)

    def take_over_opencv_threads(self) -> None:
        """For a process that is ours. OpenCV's idle threads spin, which only its own methods repay."""
        cv2.setNumThreads(self.threads if self._kind.is_opencv else 1)

    def check_can_save(self) -> None:
        if self._kind.is_opencv:
            raise ParameterError(
                f"OpenCV keeps the model of {self.settings.method} to itself, so it cannot be saved or loaded"
            )

    def _check_shape(self, shape: Shape) -> None:
        if self.shape and self.shape != shape:
            sizes = f"{shape[1]}x{shape[0]} but the model is for {self.shape[1]}x{self.shape[0]}"
            if self._origin:
                raise BgsegError(f"{self._origin}: the frames are {sizes}; leave the model out")
            raise ParameterError(f"the frame is {sizes}; use a new model for each size")

    def _prepare(self, shape: Shape) -> BackgroundSubtractor[Any]:
        """Check that frames of this size can be taken, and make an empty model for them."""
        check_frame_size(shape, "the frame")
        shaping = self.settings.shaping
        self._area = watched_area(shaping.roi, shaping.exclude, shape)
        self._scaling = scaling_of(self.settings, shape, self._is_approximate)
        return self._kind(self.settings.params, self._scaling.shape, self.threads)

    def _interval_to(self, time: float | None) -> float:
        elapsed = 1 / self.fps if time is None else self.interval or 1 / self.fps
        # A clock that starts again, as in the next file of a recording, keeps the pace.
        if time is not None and self.last_time is not None and time > self.last_time:
            elapsed = time - self.last_time
        if self.interval and abs(elapsed - self.interval) <= TIMESTAMP_JITTER:
            return self.interval
        return max(round(float(elapsed), 3), 0.001)


def scaling_of(settings: SegmenterConfig, shape: Shape, is_approximate: bool = False) -> Scaling:
    method = subtractors.method_class(settings.method)
    most_pixels = method.most_pixels(settings.params)
    return Scaling(
        shape, settings.shaping.scale, most_pixels, is_approximate, method.only_channel(settings.params)
    )


def _is_grey(item: Any) -> bool:
    """Return whether `item`, an array or a frame, has one channel. This converts no decoded frame."""
    if isinstance(item, Frame) and not item.picture.has_image:
        return False
    return np.shape(getattr(item, "image", item))[2:] in ((), (1,))


def saved_values(path: Path) -> dict[str, Any]:
    """The settings that a model was saved with, as a recipe takes them."""
    header = model_file.read_header(path)
    saved = header["settings"]
    if saved.get("roi") == AREA:
        saved["roi"] = np.empty(header["shape"], np.uint8)
        model_file.read_state(path, {AREA: saved["roi"]})
    return saved
