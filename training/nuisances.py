"""Whatever changes in a view and is no object. Each function makes an effect that paints on the scene."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from bgseg.core.arrays import Array, Shape
from training.textures import Field, between, colour, grain, over, region, tinted

Effect = Callable[[Array, int], None]


def _strength(random: Generator) -> Callable[[int], float]:
    """Steady, in gusts, or waking after a calm."""
    depth, rhythm, phase = random.choice([0, 0.4, 0.9]), random.uniform(0.03, 0.15), random.uniform(0, 7)
    waking, sleeping = (random.uniform(5, 35), 50) if random.random() < 0.2 else (0, np.inf)
    return lambda time: float(
        (1 + depth * np.sin(rhythm * time + phase)) * (1 if waking <= time < sleeping else 0.1)
    )


def water(random: Generator, ground: Array) -> Effect:
    """Ripples, a swell, and at times the foam of surf. It also flattens the ground where it lies."""
    shape = ground.shape[:2]
    where = region(random, shape) if random.random() < 0.7 else np.ones(shape, np.float32)
    ground += (
        where[..., None]
        * np.float32(random.choice([0.3, 0.9, 1]))
        * (colour(random, 1.1) * 0.7 + 45 - ground)
    )
    cell, stretch, drift = between(random, 1, 5), between(random, 1, 7), random.normal(0, (0.7, 0.3))
    ripples = Field(random, shape, (cell * stretch, cell), between(random, 0.5, 10), drift)
    swell = Field(
        random, shape, (4 * cell * stretch, 3 * cell), between(random, 4, 30), drift * random.uniform(-2, 2)
    )
    height, share, foam = (
        between(random, 3, 45),
        random.uniform(0, 0.8),
        random.choice([0, 0, 0, random.uniform(-1.5, 2.5)]),
    )
    tint, strength = np.float32(1 + random.normal(0, 0.08, 3)), _strength(random)

    def paint(scene: Array, time: int) -> None:
        small, large = ripples.at(time), swell.at(time)
        waves = small + share * large + foam * np.clip(2 * large + 0.6 * small - 1.5, 0, 1.5)
        scene += tinted(np.float32(waves * where), height * max(strength(time), 0.1) ** 0.7 * tint)

    return paint


def leaves(random: Generator, ground: Array) -> Effect:
    shape, cell = ground.shape[:2], between(random, 1.5, 9)
    light = 1 + between(random, 0.1, 0.6) * grain(random, shape, between(random, 1.2, 5))
    crown = (colour(random, 2.5) * 0.6 + np.float32((10, 35, 20)) * random.uniform(0, 2)) * light.clip(0.1)[
        ..., None
    ]
    alpha = np.clip(
        3 * (grain(random, shape, cell) + between(random, 2, 5) * region(random, shape) - 2.4), 0, 1
    )
    layer, reach = np.float32(np.dstack([crown * alpha[..., None], alpha])), between(random, 0.3, 5)
    size, memory = between(random, 8, 90), between(random, 1, 10)
    winds, strength = [Field(random, shape, (size, size), memory) for _ in range(2)], _strength(random)
    rows, columns = np.indices(shape, np.float32)

    def paint(scene: Array, time: int) -> None:
        across, down = (wind.at(time) * (reach * strength(time)) for wind in winds)
        moved = cv2.remap(
            layer, columns + across, rows + 0.6 * down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
        )
        scene[:] = over(scene, moved)

    return paint


def screen(random: Generator, ground: Array) -> Effect:
    """A monitor's rolling bar, or a burnt-in clock."""
    left, top = (int(random.uniform(0.05, 0.7) * side) for side in ground.shape[1::-1])
    width, height, speed = random.integers(15, 60), random.integers(12, 45), random.uniform(1, 15)
    is_clock, ink, size, tick = (
        random.random() < 0.6,
        random.choice([10.0, 245.0]),
        between(random, 0.2, 0.9),
        between(random, 0.03, 1),
    )

    def paint(scene: Array, time: int) -> None:
        if is_clock:
            digits = np.zeros(scene.shape[:2], np.uint8)
            cv2.putText(
                digits, f"12:{4817 + int(tick * time)}", (left, top + 14), 0, size, 255, 1 + (size > 0.5)
            )
            scene[digits > 127] = ink
        else:
            part = scene[top : top + height, left : left + width]
            part *= np.where((np.arange(len(part)) + speed * time) % (1.3 * height) < height / 3, 1.8, 0.7)[
                :, None, None
            ]

    return paint


def clouds(random: Generator, ground: Array) -> Effect:
    """Their soft shadows drift over the ground, or they themselves over the sky."""
    shape, cell = ground.shape[:2], between(random, 15, 150)
    field = Field(
        random, shape, (1.8 * cell, cell), between(random, 15, 150), random.normal(0, (1.2, 0.4)) * cell / 60
    )
    depth = between(random, 0.04, 0.3) * (region(random, shape) if random.random() < 0.5 else 1)
    sharpness, tint = between(random, 0.7, 3), np.float32(1 + random.uniform(0, 0.3) * np.array([-1, 0, 0.6]))

    def paint(scene: Array, time: int) -> None:
        scene *= 1 + tinted(np.float32(np.tanh(sharpness * field.at(time)) * depth), tint)

    return paint


def sun(random: Generator, ground: Array) -> Effect:
    """The sun comes out, or a lamp is switched: some surfaces brighten, and others stay in the shade."""
    shape, grey = ground.shape[:2], cv2.GaussianBlur(ground.mean(2), (0, 0), between(random, 0.5, 3))
    facing = np.tanh((grey - np.quantile(grey, random.uniform(0.2, 0.8))) / 10) / 2 + 0.5
    lit = cv2.GaussianBlur(region(random, shape), (0, 0), between(random, 0.7, 12))
    lit = [facing, lit, facing * lit, 1 - facing * lit][random.integers(4)][..., None]
    lit = np.float32(lit * random.uniform(-0.5, 0.7) * (1 + random.uniform(0, 0.2) * np.array([-1, 0, 0.6])))
    moment, duration = random.uniform(3, 40), between(random, 0.3, 30)

    def paint(scene: Array, time: int) -> None:
        scene *= 1 + lit * float(np.tanh((time - moment) / duration) / 2 + 0.5)

    return paint


def mains_flicker(random: Generator, ground: Array) -> Effect:
    rows, depth, speed = (
        np.arange(len(ground)) / between(random, 4, 30),
        between(random, 0.02, 0.15),
        random.uniform(0.1, 2),
    )

    def paint(scene: Array, time: int) -> None:
        scene *= np.float32(1 + depth * np.sin(rows + speed * time))[:, None, None]

    return paint


def _brighten(scene: Array, marks: Array, blur: float, level: float) -> None:
    scene += tinted(cv2.GaussianBlur(marks, (0, 0), blur), [1 / 255] * 3) * (level - scene)


def rain(random: Generator, ground: Array) -> Effect:
    """Streaks that each last one frame."""
    shape: Shape = ground.shape[:2]
    count, length, slant = between(random, 0.3, 120), between(random, 4, 50), random.normal(0, 0.3)
    opacity, blur, width = (
        between(random, 25, 255),
        between(random, 0.4, 1.5),
        int(random.choice([1, 1, 2, 3])),
    )
    if random.random() < 0.25:  # drops just in front of the lens
        width, blur, length, count = (
            int(random.integers(3, 11)),
            between(random, 1, 3),
            between(random, 10, 70),
            between(random, 3, 20),
        )

    def paint(scene: Array, _: int) -> None:
        marks = np.zeros(shape, np.uint8)
        for x, y, size, alpha in random.random(
            (random.poisson(count / width / max(length / 15, 1)), 4)
        ).tolist():
            start, fall = (int(x * shape[1]), int((1.2 * y - 0.2) * shape[0])), length * (0.4 + size)
            cv2.line(
                marks,
                start,
                (int(start[0] + slant * fall), int(start[1] + fall)),
                opacity * (0.2 + 0.8 * alpha),
                width,
                cv2.LINE_AA,
            )
        _brighten(scene, marks, blur, 240)

    return paint


def insects(random: Generator, ground: Array) -> Effect:
    """Lit by the camera's own lamp, too near to be sharp, and gone in a few frames."""
    shape: Shape = ground.shape[:2]
    blur, rate = between(random, 0.8, 4), between(random, 0.15, 1)
    flights = [
        (
            random.uniform(0, 50),
            random.random(2) * shape[::-1],
            random.normal(0, 25, 2),
            between(random, 25, 200),
            int(between(random, 1, 4 * blur)),
        )
        for _ in range(int(35 * rate))
    ]

    def paint(scene: Array, time: int) -> None:
        marks = np.zeros(shape, np.uint8)
        for moment, place, velocity, opacity, width in flights:
            if abs(time - moment) < 3:
                steps = time - moment + np.linspace(0, 0.8, 5)[:, None]
                trail = place + velocity * steps + 3 * np.sin(steps * (3, 4) + moment)
                cv2.polylines(marks, [np.int32(trail)], False, opacity, width)
        _brighten(scene, marks, blur, 250)

    return paint


# Each with the share of the scenes that have it.
BEHIND = {water: 0.3, leaves: 0.27, screen: 0.12}
LIGHT = {clouds: 0.22, sun: 0.25, mains_flicker: 0.03}
IN_FRONT = {rain: 0.12, insects: 0.05}
