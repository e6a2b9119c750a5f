"""bgseg's own method. Each stage is a module here; docs/methods/adaptive.md explains the design."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bgseg.core import homography
from bgseg.core.arrays import Array, Image, Mask
from bgseg.core.params import ConfigSection, Number, Seconds, param
from bgseg.kernels import parallel
from bgseg.segmentation.subtractors.adaptive import (
    ghosts,
    holes,
    initialization,
    input_features,
    light,
    modes,
    network,
    scene,
    specks,
    view,
)
from bgseg.segmentation.subtractors.adaptive.modes import DISTANCE_SCALE, Model, Motion
from bgseg.segmentation.subtractors.adaptive.motion_compensation import MotionCompensator
from bgseg.segmentation.subtractors.adaptive.view import FIXED_POINT_SCALE, Y
from bgseg.segmentation.subtractors.base import BackgroundSubtractor

LESSON_SECONDS = 0.15  # the background changes slowly, so it need not learn from every frame
LONGEST_LESSON = 0.25  # one frame is one sample, however long it stood
FIRST_LESSONS = 8  # these come with every frame
RECALLED_LESSONS = 80  # what a remembered view counts as
NOISE_HISTORY = 4.0
FIRST_FRAME_SECONDS, KNOWN_SECONDS = 0.5, 5.0  # what a first frame counts as, and a background that was found
GHOST_RATIO = (0, 3), (2, 3)  # by the scene's age: a background that was only glimpsed is easier to doubt
TRUSTED_SECONDS = 10.0  # an older ghost may only be hidden, as a reflection is by someone who passes
CHANGED = 1.5 * DISTANCE_SCALE
PIXELS_PER_THREAD = 80_000
SAFE_BORDER = np.ones((5, 5), np.uint8)
MOTION_ARRAY_NAMES = ("previous", "change", "usual", "still")  # of the fields of `Motion` in a saved model
PROGRESS = np.dtype(
    [*((name, np.float64) for name in ("age", "unlearnt", "log_gain")), ("lessons", np.int64)]
)


@dataclass(frozen=True)
class AdaptiveParams(ConfigSection):
    sensitivity: float = param(
        "sensitivity", 1, Number(0.25, 4), "higher finds fainter objects, and more noise"
    )
    absorption_time: float = param(
        "hold", 120, Number(0.5, 3600), "seconds for which an object that stops stays foreground"
    )
    max_megapixels: float = param(
        "detail", 0.24, Number(0.02, 9), "most megapixels that are examined; higher finds smaller objects"
    )
    initialization_seconds: float = param(
        "look_ahead",
        20,
        Seconds(0, 3600),
        "seconds of a stored input that are sampled before the first mask; 0 is causal",
    )


class Adaptive(BackgroundSubtractor[AdaptiveParams]):
    params_type = AdaptiveParams
    is_soft = follows_camera = keeps_time = spares_a_core = True

    @classmethod
    def most_pixels(cls, params: AdaptiveParams) -> float:
        return params.max_megapixels * 1e6

    @classmethod
    def get_initialization_seconds(cls, params: AdaptiveParams) -> float:
        return params.initialization_seconds

    def allocate(self) -> None:
        self.grid = grid = view.Grid(self.shape)
        remember = self.remember
        self._model = Model(
            remember("modes", (modes.MODES, 3, *grid.padded), np.int16),
            remember("weights", (modes.MODES, *grid.padded), np.float32),
            remember("noise", (3, *grid.padded), np.int16),
        )
        self._motion = Motion._make(remember(name, grid.padded, np.int16) for name in MOTION_ARRAY_NAMES)
        self._covered = remember("covered", grid.padded, np.uint8)
        self._progress = remember("progress", (1,), PROGRESS)[0]
        self._watch = scene.SceneChangeDetector(remember("watch", (1,), scene.WATCH))
        self._footing = scene.RelocalizationState(remember("footing", (1,), scene.FOOTING))
        self.follower = MotionCompensator(remember, grid, self._model, self._motion, self._covered)
        self._camera, self._views = self.follower.camera, self.follower.views
        self._frame = self.follower.frame

        helpers = max(min(self.threads, self.shape[0] * self.shape[1] // PIXELS_PER_THREAD), 1)
        self._bands, self._inside = parallel.split(self.shape, helpers), grid.inside
        self._evidence, self._ghosts = grid.plane(np.uint8), grid.plane(np.uint8)
        self.network = network.Network(grid.tiles, self.threads)

    def start(self, image: Image, seconds: float = FIRST_FRAME_SECONDS, is_moving: bool = False) -> None:
        self._forget_frame(homography.IDENTITY, is_moving)
        self._views.begin_scene()
        modes.seed(self._model, self.follower.take(image), self.grid.computed, seconds)
        self._motion.previous[:], self._motion.usual[:] = self._frame[Y], self._model.modes[0, Y]
        self._motion.still[:] = 0
        self._progress["age"], self._progress["lessons"] = seconds, 0

    def prime(self, samples: Sequence[Image], spacing: float, empty: Image | None) -> None:
        kept = list(self._lined_up(samples)) if len(samples) >= 3 else []
        if len(kept) < 3:
            return self.start(samples[0]) if empty is None else self.start(empty, KNOWN_SECONDS)
        picture, noise = initialization.survey([lined for *_, lined in kept])
        self.start(picture if empty is None else empty, KNOWN_SECONDS)
        self._model.noise[self._inside] = FIXED_POINT_SCALE * np.multiply.outer((1, 0.4, 0.5), noise)
        self._progress["lessons"] = 2 * len(kept) + FIRST_LESSONS
        # Backwards, to end in the first frame's light. What stood in only most samples goes as a ghost.
        for sample, pose, _ in (*reversed(kept), kept[0]):
            self._segment(sight := self._look_aside(sample, LONGEST_LESSON, pose))
            self._learn(sight, min(spacing, LONGEST_LESSON))
        self._watch.reset()
        self._camera.reset()

    def _lined_up(self, samples: Sequence[Image]) -> Iterator[tuple[Image, Array, Image]]:
        """Those that show the first one's scene, each with its pose and a copy in that place and light."""
        self.start(samples[0])
        choice = initialization.SampleSelector(samples[0])
        for sample in samples:
            self._look_aside(sample, 0, self._camera.pose)
            log_gain, hidden = self._progress["log_gain"], self.follower.hidden[self._inside]
            if np.count_nonzero(hidden) > (1 - initialization.LEAST_SHOWN) * hidden.size:
                return
            warp, may_serve = self._camera.warp, choice.may_serve(self._camera, self._watch.agreement)
            if may_serve and abs(log_gain) < scene.LARGEST_LOG_GAIN:
                lined = light.relit(warp.to_model(sample) if warp else sample, -log_gain)
                if choice.is_same_scene(cv2.copyTo(samples[0], hidden, lined)):
                    yield sample, self._camera.pose, lined

    def step(self, image: Image, elapsed: float) -> Mask:
        progress = self._progress
        progress["age"] += elapsed
        progress["unlearnt"] += elapsed
        self.follower.align(image, self._gain(), self._progress["age"], elapsed)
        self.follower.carry(image, progress["age"], elapsed)
        self.motion = self._camera.motion
        sight = self._keep_to_scene(image, self._look(image, elapsed), elapsed)
        self.is_blind = sight is None
        if sight is None:
            return np.zeros(self.shape, np.uint8)
        soft, seconds = self._segment(sight), float(progress["unlearnt"])
        is_due = seconds >= LESSON_SECONDS or progress["lessons"] < FIRST_LESSONS
        if is_due and not self.follower.is_smeared:
            self._learn(sight, seconds)
        return self.follower.to_frame(soft)

    def peek(self, image: Image, elapsed: float) -> Mask:
        with self.unchanged(*(name for name in self.state if not name.startswith("view"))):
            soft = self._segment(self._look_aside(image, elapsed, self._camera.pose))
            return np.zeros_like(soft) if self._camera.is_lost else self.follower.to_frame(soft)

    def _look_aside(self, image: Image, elapsed: float, guess: Array) -> modes.CompensatedFrame:
        """At a frame that the model is not carried along with."""
        self._camera.reset(guess)
        self.follower.align(image, self._gain(), self._progress["age"], elapsed)
        return self._look(image, elapsed)

    def _gain(self) -> float:
        return math.exp(self._progress["log_gain"])

    def _keep_to_scene(
        self, image: Image, sight: modes.CompensatedFrame, elapsed: float
    ) -> modes.CompensatedFrame | None:
        """Change the model if the scene has changed. None while no model fits."""
        watch, footing, still = self._watch, self._footing, self._motion.still[self._inside]
        if (watch.unfamiliar or footing.is_sought) and self._recognises(image):
            sight = self._look(image, 0)
        if footing.is_sought:
            footing.note_frame(image, self._camera.is_lost, elapsed)
            if self._camera.is_lost:
                self.start(image, is_moving=footing.is_sought)
            return None
        if watch.is_new_scene(still, elapsed):
            is_moving = self._camera.is_lost or bool(np.mean(still > 0) < scene.STANDING)
            self._views.store(self._model, self._progress["age"])
            self.start(image, is_moving=is_moving)
            footing.seek(is_moving)
            return None
        return None if watch.sudden else sight

    def _recognises(self, image: Image) -> bool:
        """Go back to an earlier view if it fits better, as when a light is switched on again."""
        progress, is_makeshift = self._progress, self._footing.is_sought
        found = self._views.recognise(image, None if is_makeshift else self.follower.background(self._gain()))
        if not found:
            return False
        if not is_makeshift:
            self._views.store(self._model, progress["age"], found[0])
        progress["age"], progress["lessons"] = self._views.enter(found[0], self._model), RECALLED_LESSONS
        self._forget_frame(found[1], self._camera.is_lost or is_makeshift)
        self._camera.follow(image, self.follower.background(1), True, 0)
        self.follower.carry(image, progress["age"], 0)
        self.motion = None
        return True

    def _look(self, image: Image, elapsed: float) -> modes.CompensatedFrame:
        """Bring an aligned frame to the model's place and light, and compare the two."""
        progress, model, inside = self._progress, self._model, self._inside
        self.follower.place(image, self._gain(), elapsed)
        lit = light.measure(self._frame, model.modes[0], self._covered, progress["log_gain"])
        progress["log_gain"] = lit.log_gain
        numbers = map(np.float32, (lit.red_cast, lit.blue_cast, self.params.sensitivity))
        sight = modes.CompensatedFrame(self._frame, lit.gains, self.follower.leeway, *numbers)
        if elapsed:
            modes.follow(self._frame[Y], np.float32(1000 * elapsed), self._motion)
            if progress["lessons"] < FIRST_LESSONS:
                modes.assume_camera_noise(model, self._frame, inside)
        parallel.parallel_for(modes.compare, self._bands, sight, model, self._evidence)
        sample = self._evidence[inside][::9, ::9]
        changed = np.count_nonzero(sample > CHANGED) / sample.size
        self._camera.doubt(changed)
        self._watch.note_frame(
            changed, lit, self._frame[inside], model.modes[0][inside], self._camera.is_lost
        )
        return sight

    def _segment(self, sight: modes.CompensatedFrame) -> Mask:
        """The soft mask, in the model's place."""
        tiles = input_features.active_tiles(self._evidence[self.grid.tiled], self._covered[self.grid.tiled])
        shares = [(share,) for share in self.network.shares(tiles)]
        parallel.parallel_for(
            input_features.describe,
            shares,
            sight,
            self._model,
            self._motion,
            self._evidence,
            self.network.input,
        )
        prior = input_features.prior(
            self._evidence[self.grid.tiled], self._frame[self._inside], self.params.sensitivity
        )
        soft = self.network(tiles, prior)
        holes.fill(soft)
        specks.add(soft, self._evidence[self._inside])
        soft = soft[: self.shape[0], : self.shape[1]]
        cv2.dilate(soft, SAFE_BORDER, self._covered[self._inside])
        return soft

    def _learn(self, sight: modes.CompensatedFrame, seconds: float) -> None:
        progress, model, inside = self._progress, self._model, self._inside
        # A room gone dark would pass for one large ghost, and the lit room would be forgotten.
        differing = view.above(self._evidence[inside], 255 if self._watch.unfamiliar else CHANGED)
        ratio, still = float(np.interp(progress["age"], *GHOST_RATIO)), self._motion.still[inside]
        self._ghosts[inside] = ghosts.find(differing, still, self._frame, model.modes[0], ratio)
        if abs(progress["log_gain"]) > light.NOTABLE_LOG_GAIN:
            light.adopt(model.modes, self._frame[Y], self._covered, progress["log_gain"])
            sight = sight._replace(gains=sight.gains * np.float32(math.exp(progress["log_gain"])))
            progress["log_gain"] = 0
        worth, gain = min(seconds, LONGEST_LESSON), math.exp(-progress["log_gain"])
        noise_rate = max(worth / NOISE_HISTORY, 1 / (progress["lessons"] + 2))
        kept = progress["age"] > TRUSTED_SECONDS
        numbers = map(
            np.float32, (seconds, self.params.absorption_time, worth / modes.HISTORY, noise_rate, gain, kept)
        )
        lesson = modes.UpdateParams._make((*numbers, self._covered, self._ghosts, self.follower.hidden))
        parallel.parallel_for(modes.learn, self._bands, sight, model, self._motion, lesson)
        view.extend(model.modes[0, Y], model.weights[0])
        progress["lessons"], progress["unlearnt"] = progress["lessons"] + 1, 0

    def _forget_frame(self, pose: Array, is_moving: bool) -> None:
        self._covered[:] = 0
        self._watch.reset()
        self.follower.reset(pose, is_moving)
        self._progress["unlearnt"] = self._progress["log_gain"] = 0

    def background(self) -> Array:
        planes = [
            cv2.addWeighted(plane, 1 / FIXED_POINT_SCALE, plane, 0, middle, dtype=cv2.CV_8U)
            for plane, middle in zip(self._model.modes[0][self._inside], (0, 128, 128), strict=True)
        ]
        return cv2.cvtColor(cv2.merge(planes), cv2.COLOR_YCrCb2BGR)
