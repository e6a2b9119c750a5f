"""OpenCV's MOG2 and KNN, for comparison. Their shadows count as background."""

import random
from abc import abstractmethod
from dataclasses import dataclass

import cv2

from bgseg.core.arrays import Array, Image, Mask
from bgseg.core.params import Boolean, ConfigSection, Number, param
from bgseg.segmentation.subtractors.base import BackgroundSubtractor


@dataclass(frozen=True)
class OpenCvParams(ConfigSection):
    history: int = param("history", 500, Number(1, 100_000, whole=True), "frames that the model remembers")
    shadows: bool = param("shadows", True, Boolean(), "tell shadows from objects")
    learning_rate: float | str = param(
        "learning_rate", "auto", Number(0, 1, word="auto"), "auto follows from history"
    )


@dataclass(frozen=True)
class Mog2Params(OpenCvParams):
    var_threshold: float = param(
        "var_threshold", 16, Number(1, 1000), "squared Mahalanobis distance at which a pixel matches"
    )


@dataclass(frozen=True)
class KnnParams(OpenCvParams):
    dist2_threshold: float = param(
        "dist2_threshold", 400, Number(1, 10_000), "squared colour distance at which a pixel matches"
    )


class OpenCvMethod[P: OpenCvParams](BackgroundSubtractor[P]):
    is_opencv = True
    idle_rate = 0.0

    @abstractmethod
    def create(self) -> cv2.BackgroundSubtractor: ...

    def allocate(self) -> None:
        self._subtractor, self._seeds = self.create(), random.Random(0)

    def start(self, image: Image) -> None:
        self.step(image, 0)

    def step(self, image: Image, elapsed: float) -> Mask:
        rate = self.params.learning_rate
        return self._apply(image, -1 if isinstance(rate, str) else rate)

    def peek(self, image: Image, elapsed: float) -> Mask:
        return self._apply(image, self.idle_rate)

    def _apply(self, image: Image, rate: float) -> Mask:
        # KNN draws on its thread's generator, which other models and other threads would leave in any state.
        cv2.setRNGSeed(self._seeds.getrandbits(31))
        marks = self._subtractor.apply(image, None, rate)
        return cv2.threshold(marks, 254, 255, cv2.THRESH_BINARY)[1]

    def background(self) -> Array:
        return self._subtractor.getBackgroundImage()


class Mog2(OpenCvMethod[Mog2Params]):
    params_type = Mog2Params

    def create(self) -> cv2.BackgroundSubtractor:
        p = self.params
        return cv2.createBackgroundSubtractorMOG2(p.history, p.var_threshold, p.shadows)


class Knn(OpenCvMethod[KnnParams]):
    params_type = KnnParams
    idle_rate = 1e-7  # at 0 its intervals overflow, and it learns every frame

    def create(self) -> cv2.BackgroundSubtractor:
        p = self.params
        return cv2.createBackgroundSubtractorKNN(p.history, p.dist2_threshold, p.shadows)
