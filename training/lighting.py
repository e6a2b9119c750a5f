"""The shadows, reflections and headlights of drawn objects."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from bgseg.core.arrays import Array, Shape
from training.textures import between, colour, grain, lay_on, part_covered, tinted


class Lighting:
    """What objects of about this `size` do to the ground: their shadows, reflections and headlights."""

    def __init__(self, random: Generator, shape: Shape, size: float, is_grey: bool, are_solid: bool) -> None:
        self._shape = shape
        self._depth = np.float32(
            random.choice([0, between(random, 0.08, 0.4), random.uniform(0.25, 0.8)], p=[0.1, 0.35, 0.55])
        )
        self._depth *= are_solid or random.random() < 0.25
        self._tint = np.float32(1 + random.uniform(-0.03, 0.15) * np.array([-1, 0, 0.6]))
        self._softness = random.choice([0.4, 0.7, 1.1, 1 + size / 25, 1 + size / 8])
        self._slant, self._length = (
            random.uniform(-1.8, 1.8),
            random.choice([-1, 1]) * between(random, 0.08, 0.8),
        )
        self._offset = (
            random.normal(0, (0.18, 0.1)) if random.random() < 0.4 else None
        )  # on a wall, or seen from above
        self._under = random.uniform(
            (-0.35, -0.9), (0.35, 0.8)
        )  # where the darkest shade lies, from the foot
        self._umbra = float(np.clip(random.uniform(0.6, 0.92) / (self._depth + 0.01), 1, 2))  # beneath a car
        # In shade, a codec keeps little of the ground's grain, and leaves a grain of its own.
        self._murk = np.float32(random.uniform(0.4, 1) * (random.random() < 0.45 and not is_grey))
        self._grain = between(random, 0.5, 4) * grain(random, shape, between(random, 1.2, 3.5))
        self._contact, self._mirror = (
            random.random() < 0.6,
            between(random, 0.06, 0.5) * (random.random() < 0.15),
        )
        self._beam = colour(random, 0.3) / 255 * between(random, 0.15, 2) if random.random() < 0.1 else None
        # Indoors, an object dims or brightens everything near it.
        self._ambient = random.choice([0, -1, 0.6], p=[0.55, 0.37, 0.08]) * between(random, 0.04, 0.35)
        self._throw, self._spread = random.normal(0, (0.7, 0.3)) * size, between(random, 1.5, 4 + size / 4)
        self._throw[1] -= random.uniform(0, 0.5) * size

    def draw(self, scene: Array, seen: Sequence[tuple[Array, Array]], time: int) -> None:
        """`seen` holds each object's pose and placing."""
        shape = self._shape
        shade, glare = np.zeros((2, *shape), np.float32)
        for pose, placing in seen:
            self._cast(pose, placing, scene, shade, glare)
        if seen and self._depth:
            shade = cv2.GaussianBlur(shade, (0, 0), min(self._softness, 7))
            if self._murk:
                detail = scene - cv2.bilateralFilter(scene, 5, 40, 2) - tinted(np.roll(self._grain, time, 1))
                scene -= detail * tinted(np.minimum(shade, 1), [self._murk] * 3)
            scene *= 1 - tinted(shade, self._depth * self._tint)
        if seen and (self._beam is not None or self._ambient):
            small = cv2.GaussianBlur(cv2.resize(glare, None, fx=0.25, fy=0.25), (0, 0), self._spread / 4)
            soft = cv2.resize(small, shape[::-1])
            if self._beam is None:
                scene *= 1 + tinted(soft, self._ambient * self._tint)
            else:
                scene += (scene + 20) * tinted(soft, self._beam)

    def _cast(self, pose: Array, placing: Array, scene: Array, shade: Array, glare: Array) -> None:
        height, width = pose.shape[:2]
        foot, zoom = placing @ (width / 2, height, 1), math.hypot(*placing[0, :2])

        def flattened(slant: float, length: float) -> Array:
            sole = 0.95 * height
            return placing @ ((1, -slant, slant * sole), (0, length, sole * (1 - length)), (0, 0, 1))

        thrown = flattened(self._slant, self._length)
        if self._offset is not None:
            thrown = placing + np.outer(self._offset * height, (0, 0, 1))
        if self._depth and (placed := part_covered(np.ascontiguousarray(pose[..., 3]), thrown, self._shape)):
            np.maximum(shade[placed[1]], placed[0], out=shade[placed[1]])
        if self._contact:
            wide = 0.5 * width if width > height else 0.2 * height
            axes = round(wide * zoom), round(0.22 * wide * zoom)
            cv2.ellipse(
                shade,
                np.int32(foot + np.multiply(self._under, axes)),
                axes,
                0,
                0,
                360,
                self._umbra if width > height else 1.1,
                -1,
            )
        if self._mirror and (placed := part_covered(pose, flattened(0, -0.9), self._shape)):
            lay_on(scene, cv2.blur(placed[0], (3, 7)) * self._mirror, placed[1])
        if self._beam is not None or self._ambient:
            cv2.ellipse(glare, np.int32(foot + self._throw), (width + 8, height // 2 + 5), 0, 0, 360, 1, -1)
