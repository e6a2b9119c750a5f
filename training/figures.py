"""What objects look like: a few poses each, as BGRA pictures whose colours are multiplied by their alpha."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from bgseg.core.arrays import Array
from training.textures import between, colour, grain, surface, tinted

POSES = 8
Point = Sequence[float]


class Pen:
    """Draws in units of the figure's height, with x counted from its middle."""

    def __init__(self, height: int, aspect: float) -> None:
        self.canvas, self._height = np.zeros((height + 2, round(height * aspect) + 2, 4), np.uint8), height

    def _at(self, point: Point) -> tuple[int, int]:
        return round(16 * (point[0] * self._height + self.canvas.shape[1] / 2)), round(
            16 * (point[1] * self._height + 1)
        )

    def polygon(self, points: Sequence[Point], paint: Array) -> None:
        cv2.fillPoly(
            self.canvas, [np.array(list(map(self._at, points)))], (*paint.tolist(), 255), cv2.LINE_AA, 4
        )

    def oval(self, centre: Point, radii: Point, paint: Array, is_ring: bool = False) -> None:
        axes = [round(16 * radius * self._height) for radius in radii]
        width = max(self._height // 30, 1) if is_ring else -1
        cv2.ellipse(
            self.canvas, self._at(centre), axes, 0, 0, 360, (*paint.tolist(), 255), width, cv2.LINE_AA, 4
        )

    def limb(self, points: Sequence[Point], width: float, paint: Array) -> None:
        line, thickness = np.array(list(map(self._at, points))), max(round(width * self._height) - 1, 1)
        cv2.polylines(self.canvas, [line], False, (*paint.tolist(), 255), thickness, cv2.LINE_AA, 4)


Figure = tuple[float, Callable[[Pen, float], None]]  # its aspect, and how to draw it in a phase of its gait


def _person(random: Generator) -> Figure:
    coat, trousers, hair, shoes, extra = (colour(random, darkness) for darkness in (1.8, 2.6, 5, 3, 2))
    trousers = coat if random.random() < 0.15 else trousers
    skin = np.float32((120, 150, 200)) * random.uniform(0.35, 1.15)
    stride, build, lean = random.uniform(0.03, 0.26), random.uniform(0.085, 0.15), random.normal(0, 0.04)
    has_bag, has_print, has_sleeves, rides = random.random(4) < (0.25, 0.3, 0.7, 0.08)

    def draw(pen: Pen, phase: float) -> None:
        for side in (-1, 1):
            swing = side * stride * np.sin(phase)
            knee, foot = (0.05 * side + 0.6 * swing + 0.02, 0.73), (0.05 * side + swing, 0.95)
            pen.limb([(0.045 * side, 0.52), knee, foot], 0.75 * build, trousers * (1 + 0.1 * side))
            pen.oval((foot[0] + 0.015, 0.97), (0.05, 0.025), shoes)
            if rides:
                pen.oval((0.25 * side, 0.83), (0.16, 0.16), shoes, is_ring=True)
        pen.polygon(
            [
                (lean - build, 0.18),
                (lean, 0.14),
                (lean + build, 0.18),
                (0.9 * build, 0.55),
                (-0.9 * build, 0.55),
            ],
            coat,
        )
        if has_print:
            pen.oval((lean / 2, 0.32), (0.5 * build, 0.08), extra)
        for side in (-1, 1):
            swing = -0.8 * side * stride * np.sin(phase)
            elbow, hand = (side * (build + 0.02) + swing / 2, 0.36), (side * (build + 0.01) + swing, 0.5)
            pen.limb([elbow, hand], 0.045, coat * 0.9 if has_sleeves else skin)
            pen.limb([(lean + side * build * 0.9, 0.2), elbow], 0.06, coat * (1 + 0.12 * side))
            pen.oval(hand, (0.022, 0.028), skin)
        if has_bag:
            pen.oval((build + 0.04, 0.3 + stride), (0.06, 0.1), extra)
        pen.oval((1.5 * lean, 0.075), (0.058, 0.072), hair)
        pen.oval((1.5 * lean + 0.012, 0.1), (0.042, 0.052), skin)

    return 0.9, draw


def _vehicle(random: Generator) -> Figure:
    """From the side if it is long, and from the front and above if it is not."""
    paint, glass, tyres, lamps = (
        colour(random, 1.1),
        colour(random, 4),
        colour(random, 14),
        colour(random, 0.3),
    )
    half, skew = between(random, 0.45, 1.6), random.normal(0, 0.2)
    roof, waist, back = random.uniform(0.5, 0.97), random.uniform(0.3, 0.5), random.uniform(0.5, 0.97)
    shine, panes = random.uniform(0.7, 1.4, 2), random.integers(1, 4)
    wheel = random.uniform(0.14, 0.21) * (half > 0.8 and random.random() < 0.7)  # seen whole, from the side

    def draw(pen: Pen, _: float) -> None:
        def polygon(points: Sequence[Point], tint: Array) -> None:
            pen.polygon([(x * half + skew * (y - 0.5), y) for x, y in points], tint)

        for side in (-1, 1):
            pen.oval((0.68 * side * half + 0.35 * skew, 0.86), (0.13, 0.14), tyres)
        polygon([(-0.85, 0.7), (0.85, 0.7), (0.8, 0.86), (-0.8, 0.86)], tyres)
        polygon([(-back, waist), (-0.85 * back, 0.02), (0.85 * roof, 0.02), (roof, waist)], paint * shine[0])
        polygon(
            [(-1, 0.8), (-1, waist + 0.1), (-back, waist), (roof, waist), (1, waist + 0.12), (0.98, 0.8)],
            paint,
        )
        polygon([(-0.97, 0.68), (0.97, 0.68), (0.95, 0.82), (-0.97, 0.82)], paint * 0.6 * shine[1])
        edges = np.linspace(-0.85 * back, 0.85 * roof, panes + 1)
        for left, right in pairwise(edges):
            polygon(
                [(left + 0.08, 0.14), (right - 0.08, 0.14), (right - 0.02, waist), (left + 0.02, waist)],
                glass,
            )
        for side in (-1, 1):
            pen.oval((0.8 * side * half + 0.1 * skew, 0.62), (0.08, 0.04), lamps)
            if wheel:
                pen.oval((0.62 * side * half + 0.35 * skew, 1 - wheel), (wheel, wheel), tyres)

    return 2 * half + abs(skew) + 0.1, draw


def _animal(random: Generator) -> Figure:
    fur, head, length, neck = (
        colour(random),
        colour(random),
        random.uniform(0.3, 0.7),
        random.uniform(0.1, 0.4),
    )
    hips = np.linspace(-0.6, 0.6, random.choice([2, 4])) * length * random.uniform(0.2, 1)
    legs = between(random, 0.025, 0.1)

    def draw(pen: Pen, phase: float) -> None:
        for index, hip in enumerate(hips):
            pen.limb([(hip, 0.55), (hip + 0.12 * np.sin(phase + 3 * index), 0.97)], legs, fur * 0.8)
        pen.oval((0, 0.48), (length, 0.2), fur)
        pen.limb([(0.7 * length, 0.42), (length, neck)], 0.12, fur)
        pen.oval((length + 0.04, neck), (0.12, 0.09), (fur + head) / 2)

    return 2 * length + 0.4, draw


def _boat(random: Generator) -> Figure:
    hull, half = colour(random, 1.3), random.uniform(1, 2.5)
    crew = [
        (random.uniform(-0.7, 0.7) * half, colour(random), colour(random)) for _ in range(random.integers(4))
    ]

    def draw(pen: Pen, phase: float) -> None:
        for x, coat, head in crew:
            pen.oval((x, 0.5), (0.16, 0.28), coat)
            pen.oval((x, 0.14), (0.09, 0.11), head)
            pen.limb([(x, 0.4), (x + 0.4 * np.sin(phase), 0.9)], 0.06, head)
        pen.polygon([(-half, 0.6), (0, 0.68), (half, 0.6), (0.85 * half, 0.98), (-0.85 * half, 0.98)], hull)

    return 2 * half + 0.1, draw


def _lump(random: Generator) -> Figure:
    """Anything else: a box, a disc, or a few rounded parts."""
    aspect, paint, form = between(random, 0.5, 2), colour(random, 1.3), random.random()
    parts = [
        (
            random.uniform(-1, 1, 2),
            random.uniform(0.6, 1, 7),
            paint * random.uniform(0.6, 1.3) if form < 0.8 else colour(random),
        )
        for _ in range(random.integers(1, 6))
    ]

    def draw(pen: Pen, phase: float) -> None:
        if form < 0.22:
            return pen.polygon([(-aspect / 2, 0), (aspect / 2, 0), (aspect / 2, 1), (-aspect / 2, 1)], paint)
        if form < 0.32:
            return pen.oval((0, 0.5), (aspect / 2, 0.5), paint)
        angles, reach = np.linspace(0, 2 * np.pi, 30), 0.48 if len(parts) == 1 else 0.3
        for (x, y), knots, tint in parts:
            radii = reach * np.interp(angles, np.arange(7) * 2 * np.pi / 7, knots, period=2 * np.pi)
            radii *= 1 + 0.04 * np.sin(2 * angles + phase)
            across, down = (
                (0.5 - reach) * x + radii * np.cos(angles),
                (0.5 - reach) * y + radii * np.sin(angles),
            )
            pen.polygon(np.stack([aspect * across, 0.5 + down], axis=1), tint)

    return aspect, draw


KINDS = {_person: 0.42, _vehicle: 0.26, _animal: 0.1, _boat: 0.04, _lump: 0.18}


def speck(random: Generator, height: int) -> list[Array]:
    """Something so far off that it has no shape."""
    pose = np.ones((max(height, 2), max(round(height * between(random, 0.6, 1.6)), 2), 4), np.float32)
    pose[..., :3] = colour(random, 1.2)
    return [np.pad(pose, ((1, 1), (1, 1), (0, 0)))]


def any_kind(random: Generator) -> Callable[[Generator], Figure]:
    return list(KINDS)[random.choice(len(KINDS), p=list(KINDS.values()))]


def poses(
    random: Generator, kind: Callable[[Generator], Figure], height: int, pictures: Sequence[Array]
) -> list[Array]:
    aspect, draw = kind(random)
    height = max(round(height / max(aspect, 1) ** 0.7), 3)
    pens = [Pen(height, aspect) for _ in range(1 if kind is _vehicle else POSES)]
    for index, pen in enumerate(pens):
        draw(pen, 2 * np.pi * index / POSES)
    shape = pens[0].canvas.shape[:2]
    folds = 1 + between(random, 0.03, 0.25) * grain(random, shape, max(height / between(random, 3, 25), 1))
    # Real objects are full of detail: prints, checks, seams, highlights and reflections.
    pattern, share = (
        surface(random, shape, pictures),
        random.choice([0, 0.2, 0.5, 0.9], p=[0.3, 0.25, 0.25, 0.2]),
    )
    for _ in range(random.choice([0, 1, 2, 3])):
        detail = surface(random, shape, pictures, random.choice(["photo", "clutter"])).mean(2)
        if random.random() < 0.25:
            rows, columns = np.indices(shape) / between(random, 0.5, 3)
            detail = np.float32(np.sin(rows) * random.random() + np.sin(columns) * random.random())
        where = 1 if random.random() < 0.5 else grain(random, shape, max(height / 3, 1)) > 0
        folds *= np.exp(
            random.uniform(0.08, 0.45)
            * where
            * ((detail - detail.mean()) / (detail.std() + 1e-3)).clip(-2, 2)
        )
    painted = []
    for pen in pens:
        pose = np.float32(pen.canvas)
        pose[..., 3] /= 255
        pose[..., :3] = (1 - share) * pose[..., :3] * tinted(folds) + share * pattern * tinted(pose[..., 3])
        pose[..., :3] = np.minimum(pose[..., :3], 270 * tinted(pose[..., 3]))
        painted.append(pose)
    return painted
