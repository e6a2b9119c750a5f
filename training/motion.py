"""How a camera moves: it shakes, pans, tilts or zooms, behind a lens that bends straight lines."""

import cv2
import numpy as np
from numpy.random import Generator

from bgseg.core.arrays import Array, Shape
from training.textures import between

ROOM = {"shake": (16, 16), "pan": (28, 72), "zoom": (28, 36)}  # of the scene, to each side of the view


class Motion:
    def __init__(self, random: Generator, view: Shape, kind: str) -> None:
        self._random, self.room = random, ROOM[kind]
        is_hand_held = kind != "shake" and random.random() < 0.3
        self._shake = between(random, 0.15, 9) if kind == "shake" else between(random, 0.2, 2) * is_hand_held
        self._jolt, self._steadiness = np.zeros(3), random.uniform(0, 0.9)
        self._roll = between(random, 0.02, 0.3)
        # The far end of its sweep: x, y and the logarithm of the zoom.
        self._sweep = (
            random.choice([-1, 1], 3)
            * {
                "shake": (0, 0, 0),
                "pan": (60, 18 * random.random() ** 2, 0),
                "zoom": (8 * random.random(), 5 * random.random(), 0.26),
            }[kind]
        )
        self._rhythm, self._phase = (
            between(random, 0.005, 0.1 if kind == "pan" else 0.05),
            random.uniform(0, 7),
        )
        self._starts = random.uniform(0, 25) * (random.random() < 0.4)
        self._stops = self._starts + (random.uniform(5, 25) if random.random() < 0.25 else np.inf)
        self._focal, self._shutter = between(random, 220, 900), random.choice([0, random.uniform(0, 0.8)])
        self._exposure = random.uniform(0, 1)  # of the time between two frames
        rows, columns = np.indices(view, np.float32)
        grid = np.dstack([columns - (view[1] - 1) / 2, rows - (view[0] - 1) / 2])
        # The view is a part of a larger frame, so the lens's axis may lie anywhere.
        offsets = (grid - random.normal(0, 60, 2)) / 250
        radii = (offsets**2).sum(axis=2, keepdims=True)
        self._grid = np.float32(
            grid + 250 * offsets * radii * random.choice([0, random.uniform(-0.02, 0.08)])
        )
        self._vignette = np.float32(np.exp(-random.uniform(0, 0.3) * radii)).repeat(3, axis=2)
        self._before: Array | None = None

    def _pose(self, time: int) -> Array:
        """x, y, the logarithm of the zoom, and the roll in degrees."""
        jolt = self._random.normal(0, self._shake, 3) * (1, 1, self._roll)
        self._jolt = self._steadiness * self._jolt + np.sqrt(1 - self._steadiness**2) * jolt
        swept = self._sweep * np.sin(self._rhythm * np.clip(time, self._starts, self._stops) + self._phase)
        return np.r_[swept[:2] + self._jolt[:2].clip(-16, 16), swept[2], self._jolt[2]]

    def _places(self, time: int) -> tuple[Array, Array]:
        """Where each pixel looks, from the middle of the scene; and the move since the last frame."""
        x, y, zoom, roll = pose = self._pose(time)
        move = (pose - (pose if self._before is None else self._before))[:2].clip(-12, 12)
        self._before = pose
        turn = np.vstack([cv2.getRotationMatrix2D((0, 0), roll, np.exp(zoom)), (0, 0, 1)])
        turn[:2, 1] += self._shutter * move / 300  # the lower rows are read later
        aim = np.array([[1, 0, x], [0, 1, y], [-x / self._focal**2, -y / self._focal**2, 1]])
        return cv2.perspectiveTransform(self._grid, aim @ turn), move

    def shoot(self, scene: Array, cover: Array, time: int) -> tuple[Array, Array]:
        places, move = self._places(time)
        places += np.float32([(scene.shape[1] - 1) / 2, (scene.shape[0] - 1) / 2])
        scene, cover = (
            cv2.remap(p, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT) for p in (scene, cover)
        )
        return cv2.filter2D(scene, -1, _smear(self._exposure * move)) * self._vignette, cover


def _smear(motion: Array) -> Array:
    kernel, end = np.zeros((9, 9), np.uint8), np.clip(motion / 2, -4, 4)
    cv2.line(kernel, np.int32(16 * (4 - end)), np.int32(16 * (4 + end)), 255, 1, cv2.LINE_8, 4)
    return np.float32(kernel / kernel.sum())


def any_motion(random: Generator, view: Shape, shares: dict[str, float]) -> Motion | None:
    kind = random.choice([*shares, ""], p=[*shares.values(), 1 - sum(shares.values())])
    return Motion(random, view, kind) if kind else None
