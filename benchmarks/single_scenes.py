"""Drawn scenes and a drawn camera for one chosen object. The scenes need scikit-image."""

import zlib

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.single_footage import Clip
from bgseg.core.arrays import Array, Image
from training import figures
from training.textures import between, grain, over, photographs, surface

HARDSHIPS = (
    "moving camera",
    "fast motion",
    "occlusion",
    "size",
    "rotation",
    "light",
    "look-alikes",
    "blur",
    "new look",
)
SCENES, FRAMES, VIEW = 12, 100, (300, 400)  # of each hardship, of each scene, and rows and columns
MIDDLE = np.array(VIEW[::-1]) / 2
NOISE = 3  # grey levels
SMEAR = 0.4  # of a frame's motion, while the shutter is open


def _sway(random: Generator, reach: float, period: float) -> Array:
    """A smooth random course from 0, which turns back about every half `period` frames."""
    waves = [
        np.sin(2 * np.pi * np.arange(FRAMES) / (period * between(random, 0.6, 1.6)) + phase)
        for phase in (0, np.pi * random.integers(2))
    ]
    return reach * random.choice([-1, 1]) * (0.7 * waves[0] + 0.3 * waves[1])


def _wander(random: Generator, across: float, down: float, period: float) -> Array:
    return np.stack([_sway(random, across, period), _sway(random, down, period)], 1)


def _placed(picture: Array, centre: Array, zoom: float, degrees: float = 0, border: int = 0) -> Array:
    middle = (np.array(picture.shape[1::-1]) - 1) / 2
    placing = cv2.getRotationMatrix2D(middle.tolist(), degrees, zoom)
    placing[:, 2] += centre - middle
    return cv2.warpAffine(picture, placing, VIEW[::-1], borderMode=border)


def _blurred(picture: Array, length: Array) -> Array:
    return cv2.blur(picture, (1 + 2 * (abs(length) // 2).astype(int)).tolist())


def _recorded(random: Generator, view: Array, is_grey: bool) -> Image:
    image = np.uint8((view + NOISE * random.standard_normal(view.shape, np.float32)).clip(0, 255))
    return cv2.merge([cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)] * 3) if is_grey else image


def _face(random: Generator) -> Array:
    """A face, in effect: all detail, and no change of outline."""
    oval = cv2.ellipse(np.zeros((60, 48), np.float32), ((24, 30), (47, 59), 0), 1, -1)
    return np.float32(
        np.dstack([surface(random, oval.shape, photographs(), "photo"), oval]) * oval[..., None]
    )


def drawn(hardship: str, index: int) -> Clip:
    """A figure before a photograph or clutter. Each scene has a little of most hardships, and much of one."""
    random, pictures = np.random.default_rng([HARDSHIPS.index(hardship), index]), photographs()

    def amount(name: str, much: float, little: float) -> float:
        return much if hardship == name else little

    ground = np.float32(surface(random, (450, 600), pictures, random.choice(["photo", "clutter"])))
    poses = figures.poses(random, figures.any_kind(random), round(between(random, 40, 90)), pictures)
    if index % 6 >= 4:
        poses = [_face(random)]
    rows, columns = poses[0].shape[:2]
    path = MIDDLE + _wander(random, 110, 60, amount("fast motion", 28, 130))
    shake = random.normal(0, amount("moving camera", 4, 0.3), path.shape)
    pan = _wander(random, amount("moving camera", 250, 20), amount("moving camera", 80, 20), 70)
    zooms = 2 ** _sway(random, amount("size", 1.3, 0.2), 190)
    turns = _sway(random, amount("rotation", 50, 6), 120)
    gains, shade = 2 ** (_sway(random, amount("light", 1.2, 0.1), 60) - 0.3), grain(random, VIEW, 120)
    others = [
        (MIDDLE + _wander(random, 150, 40, 110) + offset, np.float32([*random.uniform(0.8, 1.2, 3), 1]))
        for offset in ((-90, 10), (90, -10), (0, 70))
        if hardship == "look-alikes"
    ]
    screen = np.ones((round(1.3 * rows), round(random.uniform(0.6, 1.4) * columns), 4), np.float32)
    screen[..., :3] = surface(random, screen.shape[:2], pictures)
    meeting, pace = random.integers(30, 60), random.choice([-1, 1]) * random.uniform(2, 5)
    smears, steps = _wander(random, 18, 12, 25), np.diff(path + shake, axis=0, prepend=path[:1])
    if hardship == "new look":
        other_side = np.float32(surface(random, (rows, columns), pictures, "photo"))
    images, truth = [], []
    for t in range(FRAMES):
        view = _placed(ground, MIDDLE + pan[t] + shake[t], zooms[t] ** 0.5, border=cv2.BORDER_REFLECT)
        for way, tint in others:
            view = over(view, _placed(poses[(t // 2 + 3) % len(poses)] * tint, way[t], zooms[t]))
        pose = poses[t // 2 % len(poses)].copy()
        if hardship == "new look":
            turned = 0.7 * np.clip((t - meeting + 15) / 6, 0, 1)
            pose[..., :3] += turned * (other_side * pose[..., 3:] - pose[..., :3])
        figure = _placed(pose, path[t] + shake[t], zooms[t], turns[t])
        truth.append(cv2.boundingRect(np.uint8(figure[..., 3] > 0.5)))
        view = over(view, _blurred(figure, SMEAR * steps[t]))
        if hardship == "occlusion":
            view = over(view, _placed(screen, path[t] + (pace * (t - meeting), 0), 1))
        if hardship == "blur":
            view = _blurred(view, smears[t])
        light = gains[t] * 2 ** (amount("light", 0.5, 0.05) * np.roll(shade, 3 * t, 1))
        images.append(_recorded(random, view * np.float32(light)[..., None], index % 3 == 2))
    return Clip(f"Drawn: {hardship}", f"{hardship} {index}", index % 2 == 1, images, np.array(truth, float))


def hand_held(clip: Clip) -> Clip:
    """The start of a real clip, through a camera that swings, shakes, rolls, zooms and changes exposure."""
    random = np.random.default_rng(zlib.crc32(clip.name.encode()))
    path = MIDDLE + _wander(random, 70, 40, 25) + random.normal(0, 2, (FRAMES, 2))
    zooms, turns = 2 ** _sway(random, 1.1, 150), _sway(random, 12, 60)
    gains, is_grey = np.float32(2 ** (_sway(random, 1.2, 90) - 0.4)), random.random() < 0.5
    images, truth, steps = [], [], np.diff(path, axis=0, prepend=path[:1])
    for t, (image, box) in enumerate(zip(clip.images[:FRAMES], clip.truth, strict=False)):
        centre, size = box[:2] + box[2:] / 2, box[2:] * zooms[t]
        placing = cv2.getRotationMatrix2D((centre - 0.5).tolist(), turns[t], zooms[t])
        placing[:, 2] += path[t] - centre
        view = cv2.warpAffine(image, placing, VIEW[::-1], borderMode=cv2.BORDER_REPLICATE)
        images.append(_recorded(random, gains[t] * _blurred(view, SMEAR * steps[t]), is_grey))
        truth.append([*(path[t] - size / 2), *size])
    return Clip("Real, drawn camera", f"hand-held {clip.name}", clip.is_held_out, images, np.array(truth))
