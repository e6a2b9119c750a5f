"""A known number of animals in an arena, before a fixed camera. docs/arena.md describes the method."""

import itertools
import math
from collections.abc import Callable, Iterable

import cv2
import numpy as np

from bgseg.core.arrays import Image, Mask, Shape
from bgseg.core.errors import BgsegError, ParameterError, option
from bgseg.core.frames import Frame
from bgseg.detection.boxes import Box
from bgseg.kernels import components
from bgseg.segmentation import sampling
from bgseg.segmentation.config import AUTO, SegmentationConfig
from bgseg.segmentation.regions import watched_area
from bgseg.segmentation.scaling import Scaling
from bgseg.tracking.arena.animal import ALONE, HIDDEN, NEW, PARTED
from bgseg.tracking.arena.background import MedianBackgroundModel, median_of
from bgseg.tracking.arena.bodies import bodies_of
from bgseg.tracking.arena.calibration import TargetStatistics, look_of
from bgseg.tracking.arena.changes import largest
from bgseg.tracking.arena.dead_band import centres_for, steady
from bgseg.tracking.arena.fixed_count import FixedCountTracker
from bgseg.tracking.arena.ghosts import clear_ghosts
from bgseg.tracking.arena.spots import like_animals, paint_over, spots_in, stirring
from bgseg.tracking.config import TrackOutputConfig

MOST_PIXELS = 2200 * 1100  # without a scale, larger frames are reduced: the samples must fit in memory
GRAINY = 20.0  # above this tolerance of the noise, frames are smoothed
SPARE_BLOBS = 100  # looked at in a frame, beyond two for each animal
SPECK, HAND = 0.1, 6.0  # a blob has more than this of the least animal's area, and less than this of all
LEARNING_INTERVAL, LEARNING_RATE = 1.0, 0.25  # seconds, and how far the background then follows the frame
MARGIN = 1.0  # around an animal nothing is learnt, in sides of its area
STREAM_SAMPLES = 7  # a stream's animals are surveyed anew after 1, 2, 4 ... seconds
CONFIDENCE = {NEW: 0.0, HIDDEN: 0.0, PARTED: 0.5, ALONE: 1.0}


class ArenaTracker:
    """Call `prime` once, and then `update` with every frame."""

    def __init__(self, count: int, shaping: SegmentationConfig, report: Callable[[str], None]) -> None:
        TrackOutputConfig(objects=count)  # refuses too many: the work of a frame grows with their square
        self._count, self._shaping, self._report = count, shaping, report
        self._floor: MedianBackgroundModel | None = None
        self._look: TargetStatistics | None = None
        self._is_grainy = self._has_warned = False
        self._recent: list[Image] | None = []  # of a stream, while its animals are being surveyed
        self._time = self._learnt = self._surveyed = -math.inf

    def prime(self, samples: Iterable[Frame]) -> None:
        """Find the background and the animals' looks in thinned frames of the whole recording."""
        frames = iter(samples)
        if (first := next(frames, None)) is None:
            self._empty_scene()
            return
        self._measure(first.image.shape[:2])
        frames = itertools.chain([first], frames)
        images = sampling.take(frames, math.inf, lambda picture: self._reduced(picture.image).copy()).images
        floor = self._start(images)
        self._recent = None
        if self._shaping.empty_scene:
            look = look_of(images, floor, self._count)
        else:
            look = self._clear_animals(floor, images)
        self._adopt(floor, look)
        self._report_missing()

    def update(self, frame: Frame) -> list[Box]:
        """The boxes of ids 1 to `count`."""
        if self._floor is None:
            self._empty_scene()
            self._measure(frame.image.shape[:2])
        if frame.image.shape[:2] != self._scaling.full:
            raise BgsegError(f"frame {frame.number} has another size than those before it")
        floor = self._floor or self._start([self._reduced(frame.image).copy()])
        image = self._reduced(frame.image)
        seconds = max(frame.time - self._time, 0.0) if math.isfinite(self._time) else 0.0
        self._time = frame.time
        self._survey_stream(floor, image)
        if self._look:
            self._follow(floor, self._look, image, seconds)
        steady(self._centres, self._herd.animals, float(frame.time))
        return self._boxes(frame)

    def background(self) -> Image:
        if self._floor is None:
            return self._empty_scene().copy()
        return self._scaling.enlarge_picture(self._floor.picture)

    def _empty_scene(self) -> Image:
        if not self._shaping.empty_scene:
            raise ParameterError(
                f"{option('objects')} finds the background in the whole recording, and a stream or a pipe "
                f"cannot be read twice; give {option('empty_scene')}, or record it to a file first"
            )
        return self._shaping.empty_scene.image

    def _measure(self, shape: Shape) -> None:
        scale, empty = self._shaping.scale, self._shaping.empty_scene
        if empty:
            empty.check_shape(shape)
        self._scaling = Scaling(shape, 1, MOST_PIXELS) if scale == AUTO else Scaling(shape, scale)
        self._watched = watched_area(self._shaping.roi, self._shaping.exclude, shape)
        if self._watched is not None:
            small = cv2.resize(self._watched, self._scaling.shape[::-1], interpolation=cv2.INTER_AREA)
            self._watched = cv2.threshold(small, int(small.max()) // 2, 255, cv2.THRESH_BINARY)[1]
        self._herd, self._centres = (
            FixedCountTracker(self._count, self._scaling.shape),
            centres_for(self._count),
        )

    def _reduced(self, image: Image) -> Image:
        small = self._scaling.reduce(np.ascontiguousarray(image), 1)
        return cv2.blur(small, (3, 3)) if self._is_grainy else small

    def _start(self, images: list[Image]) -> MedianBackgroundModel:
        """The first background. The images are relit, and smoothed if need be, in place."""
        empty = self._shaping.empty_scene
        floor = MedianBackgroundModel(
            self._reduced(empty.image) if empty else median_of(images[::3]), self._watched
        )
        for image in images:
            image[:] = floor.relit(image)
        floor.measure_noise(images)
        if floor.noise > GRAINY:
            self._is_grainy = True
            for image in (floor.picture, *images):
                image[:] = cv2.blur(image, (3, 3))
        if not empty:
            floor.picture = median_of(images)
        floor.measure_noise(images)
        self._floor = floor
        return floor

    def _clear_animals(self, floor: MedianBackgroundModel, images: list[Image]) -> TargetStatistics | None:
        """Take the animals that rest out of the background."""
        clear_ghosts(images, floor, self._count)
        spots = spots_in(floor, self._count)
        guessed = stirring(spots, images, floor, self._count)
        paint_over(guessed, floor)
        look = look_of(images, floor, self._count)
        if missing := self._count - (len(look.areas) if look else 0):
            still = like_animals(spots_in(floor, self._count), look, missing)
            paint_over(still, floor)
            look, guessed = look_of(images, floor, self._count), guessed + still
        if guessed:
            self._report(
                "an object seems never to leave its place, so it was picked out by its looks; "
                f"to be sure, give {option('empty_scene')}"
            )
        return look

    def _adopt(self, floor: MedianBackgroundModel, look: TargetStatistics | None) -> None:
        self._look = look = look.parted(self._count) if look else self._look
        if look:
            floor.tolerate(look.tolerances(floor.picture, floor.noise))
            self._herd.expect(look)
        else:  # whatever comes into view later is surveyed then
            self._recent = []

    def _report_missing(self) -> None:
        found = len(self._look.areas) if self._look else 0
        if found < self._count and not self._has_warned:
            self._has_warned = True
            hint = (
                "" if self._shaping.empty_scene else f", or give {option('empty_scene')} if one never moves"
            )
            self._report(
                f"only {found} of the {self._count} objects were found, and one that is not seen "
                f"has confidence 0; check {option('objects')}{hint}"
            )

    def _survey_stream(self, floor: MedianBackgroundModel, image: Image) -> None:
        if self._recent is None or self._time < self._surveyed + 2 ** max(len(self._recent) - 2, 0):
            return
        self._surveyed = self._time
        self._recent.append(floor.relit(image))
        self._adopt(floor, look_of(self._recent, floor, self._count))
        if len(self._recent) == STREAM_SAMPLES:
            self._recent = None
        if self._recent is None or not self._look:
            self._report_missing()

    def _follow(
        self, floor: MedianBackgroundModel, look: TargetStatistics, image: Image, seconds: float
    ) -> None:
        gains = floor.gains(image)
        mask = floor.differences(image, gains)
        blobs, usual = components.find(mask), self._herd.animals["usual_area"]
        areas = blobs.areas * (blobs.areas < HAND * usual.sum())
        chosen = largest(areas, 2 * self._count + SPARE_BLOBS, SPECK * usual.min())
        self._herd.follow(bodies_of(blobs, chosen, image, floor.picture, gains, look.contrast), seconds)
        if self._time >= self._learnt + LEARNING_INTERVAL and self._recent is None:
            self._learnt = self._time
            floor.learn(image, LEARNING_RATE, self._spared(mask))

    def _spared(self, mask: Mask) -> Mask:
        """What must stay out of the background. While an animal is in doubt, any blob may be it."""
        animals = self._herd.animals
        spared = cv2.dilate(mask, np.ones((5, 5))) if animals["doubt"].any() else np.zeros_like(mask)
        boxes = animals[["left", "top", "right", "bottom", "usual_area"]].tolist()
        for left, top, right, bottom, area in boxes:
            margin = MARGIN * math.sqrt(area) + 2
            corners = (int(left - margin), int(top - margin)), (int(right + margin), int(bottom + margin))
            cv2.rectangle(spared, *corners, 255, cv2.FILLED)
        return spared

    def _boxes(self, frame: Frame) -> list[Box]:
        (rows, columns), (down, across) = self._scaling.full, self._scaling.zoom
        animals = self._herd.animals[["left", "top", "right", "bottom", "area", "state"]].tolist()
        boxes = []
        for id, (animal, centre) in enumerate(zip(animals, self._centres.tolist(), strict=True), 1):
            left, top, right, bottom, area, state = animal
            x, y = max(left * across, 0), max(top * down, 0)
            sides = x, y, min(right * across, columns) - x, min(bottom * down, rows) - y
            body = min(centre[0] * across, columns), min(centre[1] * down, rows), area * across * down
            boxes.append(Box.around(frame, id, sides, CONFIDENCE[state], body))
        return boxes
