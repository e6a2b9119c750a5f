"""Objects on their ways."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from bgseg.core.arrays import Array, Shape
from training import figures
from training.lighting import Lighting
from training.textures import between, lay_on, part_covered, tinted


class Stock(NamedTuple):
    """What scenes are made from."""

    pictures: Sequence[Array]
    cut_outs: Sequence[Array] = ()  # real objects, as poses


class Thing:
    """It is in view around frame `moment`. It may stop there, stand there from the start, or appear there."""

    def __init__(
        self, random: Generator, place: Array, poses: list[Array], moment: float, pace: float
    ) -> None:
        self.poses = [pose[:, ::-1].copy() for pose in poses] if random.random() < 0.5 else poses
        heading = random.uniform(0, 2 * np.pi)
        self._velocity = (
            np.array([math.cos(heading), 0.6 * math.sin(heading)]) * pace * between(random, 0.5, 2)
        )
        self._place = place
        habit = random.choice(["pass", "stop", "leave", "appear", "wander"], p=[0.6, 0.2, 0.07, 0.04, 0.09])
        self._rest = (
            (-math.inf, moment)
            if habit == "leave"
            else (moment, moment + between(random, 10, 300) * (habit != "pass"))
        )
        self._born = moment if habit == "appear" else -math.inf
        self._sway = len(poses[0]) * (
            random.uniform(0.2, 0.8) if habit == "wander" else random.choice([0, 0.005, 0.02])
        )
        self._rhythm, self._phase = random.uniform(0.03, 0.3, 2), random.uniform(0, 7, 2)
        self._growth = random.choice([0, 0, 1]) * random.uniform(
            0.002, 0.008
        )  # nearer, when lower in the view
        self._tilt, self._gait = random.choice([0, 0.05, 0.4]) * random.normal(), between(random, 0.2, 1.2)

    def at(self, time: int) -> tuple[Array, Array] | None:
        """Its pose, and the affine map from there to the scene."""
        if time < self._born:
            return None
        walked = min(time - self._rest[0], 0) + max(time - self._rest[1], 0)
        offset = self._velocity * walked + self._sway * np.sin(self._rhythm * time + self._phase) * (1, 0.5)
        pose, zoom = (
            self.poses[int(walked * self._gait) % len(self.poses)],
            math.exp(np.clip(self._growth * offset[1], -1, 1)),
        )
        placing = cv2.getRotationMatrix2D(
            (pose.shape[1] / 2, pose.shape[0] / 2), math.degrees(self._tilt), zoom
        )
        placing[:, 2] += self._place + offset - (pose.shape[1] / 2, pose.shape[0] / 2)
        return pose, placing


class Crowd:
    """All the objects of a scene, under one sun."""

    def __init__(
        self,
        random: Generator,
        ground: Array,
        view: Shape,
        stock: Stock,
        frames: int,
        span: int,
        is_grey: bool,
    ) -> None:
        """They come at one rate over `span` frames, of which the first `frames` are all seen."""
        self._shape = shape = ground.shape[:2]
        size = between(
            random, *[(22, 110), (2.5, 7), (7, 22), (110, 260)][random.choice(4, p=[0.68, 0.14, 0.1, 0.08])]
        )
        pace = between(random, 0.35, 4) * max(size / 45, 1) * (5 if random.random() < 0.1 else 1)
        crossing, usual = (view[1] + size) / pace, figures.any_kind(random)
        in_view = between(random, 1.2, 3 + 120 / (size + 10)) * (3 if random.random() < 0.1 else 1)
        moments = [
            random.uniform(0.2, 1) * frames,
            *random.uniform(
                -0.3 * crossing, frames, min(random.poisson(in_view * (0.2 + frames / crossing)), 14)
            ),
        ]
        moments += (
            list(random.uniform(frames + crossing / 2, span + crossing, random.integers(4)))
            if span > frames
            else []
        )
        faintness = random.uniform(0.4, 0.85) if random.random() < 0.08 else 0
        blur = between(random, 0.6, 1 + size / 30) if random.random() < 0.1 else 0
        mean, smear = ground.mean((0, 1)), min(round(pace * random.choice([0, 0, 0.2, 0.6])), int(size / 6))
        is_plain = random.random() < (0.5 if is_grey else 0.03)
        # Some differ so little that the ground's own grain seems to show through them.
        tint = random.normal(0, 8, 3) * (not is_grey) + between(random, 6, 30) * (
            is_grey or random.random() < 0.15
        )
        self._sheer = tint if random.random() < 0.08 else None
        self._things = []
        for moment in moments:
            height, kind = (
                round(size * between(random, 0.65, 1.4)),
                usual if random.random() < 0.7 else figures.any_kind(random),
            )
            if size < 7:
                poses = figures.speck(random, height)
            elif stock.cut_outs and random.random() < 0.5:
                cut_out = stock.cut_outs[random.integers(len(stock.cut_outs))]
                zoom = max(min(height / len(cut_out), 2), 4 / min(cut_out.shape[:2]))
                poses = [
                    cv2.resize(
                        cut_out[..., [*random.permutation(3), 3]],
                        None,
                        fx=zoom,
                        fy=zoom,
                        interpolation=cv2.INTER_AREA,
                    )
                ]
            else:
                poses = figures.poses(random, kind, height, stock.pictures)
            if (
                is_plain
            ):  # birds, and anything on an infrared camera: only the outline tells it from shade or light
                level = mean * random.choice(
                    [random.uniform(0.4, 0.8), random.uniform(1.15, 1.7)]
                ) + random.normal(0, 4, 3)
                poses = _blended(poses, np.minimum(level, 250), random.uniform(0.55, 0.92), blur, smear)
            else:
                level = mean * random.uniform(0.7, 1.35) + random.normal(0, 5, 3)
                poses = _blended(poses, level, faintness * random.uniform(0.7, 1), blur, smear)
            place = (np.add(shape, view) / 2 * random.uniform(-0.45, 0.45, 2) + np.divide(shape, 2))[::-1]
            self._things.append(Thing(random, place, poses, moment, pace))
        self._lighting = Lighting(random, shape, size, is_grey, not is_plain and self._sheer is None)

    def draw(self, scene: Array, time: int) -> Array:
        """Paint them on the scene. Returns how much of each pixel they cover."""
        shape, cover = self._shape, np.zeros(self._shape, np.float32)
        seen = [found for thing in self._things if (found := thing.at(time)) and _is_near(*found, shape)]
        self._lighting.draw(scene, seen, time)
        for pose, placing in sorted(seen, key=lambda found: found[1][1, 2] + len(found[0])):
            if placed := part_covered(pose, placing, shape):
                if self._sheer is None:
                    lay_on(scene, *placed)
                else:
                    scene[placed[1]] += tinted(placed[0][..., 3], self._sheer)
                np.maximum(cover[placed[1]], placed[0][..., 3], out=cover[placed[1]])
        return cover


def _is_near(pose: Array, placing: Array, shape: Shape) -> bool:
    (x, y), (rows, columns) = placing @ (pose.shape[1] / 2, pose.shape[0] / 2, 1), pose.shape[:2]
    return (
        abs(x - shape[1] / 2) < shape[1] / 2 + columns + rows / 2
        and abs(y - shape[0] / 2) < shape[0] / 2 + rows
    )


def _blended(poses: list[Array], ground: Array, faintness: float, blur: float, smear: int) -> list[Array]:
    """Drawn towards a colour, out of focus, and smeared by their motion."""
    for pose in poses:
        pose[..., :3] += faintness * (pose[..., 3:] * ground - pose[..., :3])
    margin = round(2 * blur) + smear
    poses = [
        cv2.blur(np.pad(pose, ((margin, margin), (margin, margin), (0, 0))), (smear + 1, 1)) for pose in poses
    ]
    return [cv2.GaussianBlur(pose, (0, 0), blur) for pose in poses] if blur else poses
